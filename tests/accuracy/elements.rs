//! A typed buffer whose dtype is chosen at run time. The benchmark of the ops uses it too.

use tensorlift::{Buffer, BufferMut, Constant, DType, Scalar, bf16, f16};

pub trait Elements {
    fn buffer(&self) -> Buffer<'_>;
    fn buffer_mut(&mut self) -> BufferMut<'_>;
    fn values(&self) -> Vec<Constant>;
}

/// The elements start on a cache line, as a tensor's do.
struct Aligned<T> {
    padded: Vec<T>,
    start: usize,
}

impl<T: Scalar> Elements for Aligned<T> {
    fn buffer(&self) -> Buffer<'_> {
        self.padded[self.start..].into()
    }

    fn buffer_mut(&mut self) -> BufferMut<'_> {
        (&mut self.padded[self.start..]).into()
    }

    fn values(&self) -> Vec<Constant> {
        self.padded[self.start..].iter().map(|&value| value.into()).collect()
    }
}

/// `values`, cast to `dtype`.
pub fn elements(dtype: DType, values: &[Constant]) -> Box<dyn Elements> {
    fn typed<T: Scalar>(values: &[Constant]) -> Box<dyn Elements> {
        let mut padded = Vec::<T>::with_capacity(values.len() + 64);
        let start = padded.as_ptr().align_offset(64);
        padded.resize(start, T::default());
        padded.extend(values.iter().map(|value| value.get::<T>()));
        Box::new(Aligned { padded, start })
    }
    let make = match dtype {
        DType::BF16 => typed::<bf16>,
        DType::F16 => typed::<f16>,
        DType::F32 => typed::<f32>,
        DType::F64 => typed::<f64>,
        DType::U8 => typed::<u8>,
        DType::U16 => typed::<u16>,
        DType::U32 => typed::<u32>,
        DType::U64 => typed::<u64>,
        DType::I8 => typed::<i8>,
        DType::I16 => typed::<i16>,
        DType::I32 => typed::<i32>,
        DType::I64 => typed::<i64>,
        DType::Bool => typed::<bool>,
    };
    make(values)
}
