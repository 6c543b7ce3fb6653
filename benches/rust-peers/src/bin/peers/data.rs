//! Inputs and outputs.

use std::ops::{Deref, DerefMut, Range};

use candle_core::{DType, Device, Shape, Tensor, WithDType};
use num_traits::AsPrimitive;

/// Elements that start on a cache line, and on huge pages where the system has them.
pub struct Aligned<T> {
    storage: Vec<T>,
    range: Range<usize>,
}

impl<T: Copy + Default> Aligned<T> {
    pub fn zeros(len: usize) -> Self {
        let mut storage = Vec::<T>::with_capacity(len + 64);
        #[cfg(target_os = "linux")]
        {
            let (first_page, bytes) = (storage.as_ptr().map_addr(|address| address & !4095), len * size_of::<T>());
            // SAFETY: the advice changes no contents.
            unsafe { libc::madvise(first_page.cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
        }
        storage.resize(len + 64, T::default());
        let start = storage.as_ptr().align_offset(64);
        Self { storage, range: start..start + len }
    }
}

impl<T: WithDType> Aligned<T> {
    pub fn tensor(&self, shape: impl Into<Shape>) -> Tensor {
        Tensor::from_slice(self, shape.into(), &Device::Cpu).expect("the shape fits")
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.storage[self.range.clone()]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.range.clone()]
    }
}

pub fn uniform<T: Copy + Default + 'static>(len: usize, low: f64, high: f64) -> Aligned<T>
where
    f64: AsPrimitive<T>,
{
    let mut elements = Aligned::zeros(len);
    elements.fill_with(|| (low + (high - low) * fastrand::f64()).as_());
    elements
}

/// A peer's result, in row-major order.
pub trait Values {
    fn values(&self) -> Vec<f64>;
}

impl<T: AsPrimitive<f64>> Values for Aligned<T> {
    fn values(&self) -> Vec<f64> {
        self.iter().map(|element| element.as_()).collect()
    }
}

impl<T: AsPrimitive<f64>, D: ndarray::Dimension> Values for ndarray::Array<T, D> {
    fn values(&self) -> Vec<f64> {
        self.iter().map(|element| element.as_()).collect()
    }
}

impl Values for f32 {
    fn values(&self) -> Vec<f64> {
        vec![f64::from(*self)]
    }
}

impl Values for Vec<f32> {
    fn values(&self) -> Vec<f64> {
        self.iter().copied().map(f64::from).collect()
    }
}

impl Values for Tensor {
    fn values(&self) -> Vec<f64> {
        self.to_dtype(DType::F64).and_then(|wide| wide.flatten_all()?.to_vec1()).expect("any tensor converts")
    }
}

impl<T: Values, const N: usize> Values for [T; N] {
    fn values(&self) -> Vec<f64> {
        self.iter().flat_map(Values::values).collect()
    }
}
