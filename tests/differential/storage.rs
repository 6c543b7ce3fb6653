//! An array laid out in a buffer of its Rust type, among elements that no kernel may touch.

use tensorlift::{Buffer, BufferMut, Constant, DType, Layout, Scalar, View, ViewMut, bf16, f16};

use super::naive::{Array, indices};

trait Elements {
    fn buffer(&self) -> Buffer<'_>;
    fn buffer_mut(&mut self) -> BufferMut<'_>;
    fn constants(&self) -> Vec<Constant>;
}

impl<T: Scalar> Elements for Vec<T> {
    fn buffer(&self) -> Buffer<'_> {
        self.into()
    }

    fn buffer_mut(&mut self) -> BufferMut<'_> {
        self.into()
    }

    fn constants(&self) -> Vec<Constant> {
        self.iter().copied().map(Constant::new).collect()
    }
}

pub struct Storage {
    elements: Box<dyn Elements>,
    layout: Layout,
}

fn positions(layout: &Layout) -> impl Iterator<Item = usize> {
    let step = |(&at, stride): (&usize, &isize)| at as isize * stride;
    indices(layout.shape())
        .map(move |index| layout.offset().wrapping_add_signed(index.iter().zip(layout.strides()).map(step).sum()))
}

impl Storage {
    /// Every element of the buffer that the layout does not name is one, and there are some past its end.
    pub fn new(array: &Array, layout: &Layout) -> Self {
        let mut values = vec![array.dtype.one(); layout.span() + 3];
        positions(layout).zip(&array.values).for_each(|(position, &value)| values[position] = value);
        macro_rules! collect {
            ($($type:ty),*) => {
                match array.dtype {
                    $(dtype if dtype == <$type>::DTYPE => Box::new(values.iter().map(|value| value.get()).collect::<Vec<$type>>()) as Box<dyn Elements>,)*
                    other => unreachable!("{other} has a Rust type"),
                }
            };
        }
        Self {
            elements: collect!(bf16, f16, f32, f64, u8, u16, u32, u64, i8, i16, i32, i64, bool),
            layout: layout.clone(),
        }
    }

    pub fn blank(dtype: DType, layout: &Layout) -> Self {
        Self::new(&Array { dtype, shape: layout.shape().to_vec(), values: Vec::new() }, layout)
    }

    pub fn view(&self) -> View<'_> {
        View::with_layout(self.elements.buffer(), &self.layout)
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut::with_layout(self.elements.buffer_mut(), &self.layout)
    }

    /// The array, after checking that nothing around it was written.
    pub fn array(&self) -> Array {
        let mut all = self.elements.constants();
        let dtype = all[0].dtype();
        let values =
            positions(&self.layout).map(|position| std::mem::replace(&mut all[position], dtype.one())).collect();
        assert!(all.iter().all(|&value| value == dtype.one()), "an element outside {} was written", self.layout);
        Array { dtype, shape: self.layout.shape().to_vec(), values }
    }
}
