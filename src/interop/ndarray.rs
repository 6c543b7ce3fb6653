//! Kernels and tensors on [`ndarray`] arrays of any rank, order and strides. Nothing here copies elements.
//!
//! | From | To | By |
//! |---|---|---|
//! | `&array`, `ArrayView` | [`View`] | `try_from` |
//! | `&mut array`, `ArrayViewMut`, also of `MaybeUninit` | [`ViewMut`] | `try_from` |
//! | a kernel's result | `Array` | [`Kernel::to_array`] |
//! | `Array` | [`Tensor`] | `from` |
//! | [`Tensor`] | `ArrayView` | [`Tensor::as_array`] |
//!
//! A conversion fails only past [`MAX_RANK`](crate::MAX_RANK) or the limit on a shape's size.
//!
//! ```
//! use ndarray::{Array2, array, s};
//! use tensorlift::{BOp, DType, Engine};
//!
//! let add = Engine::new().op(BOp::Add, DType::I32, &[])?;
//! let (x, row) = (array![[1, 2], [3, 4]], array![10, 20]);
//! let mut y = Array2::<i32>::zeros((2, 2));
//! add.run(&[x.t().try_into()?, row.slice(s![..;-1]).try_into()?], &mut [(&mut y).try_into()?])?;
//! assert_eq!(y, array![[21, 13], [22, 14]]);
//! # Ok::<(), tensorlift::Error>(())
//! ```

use std::{mem::MaybeUninit, sync::Arc};

use ndarray::{
    Array, ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Axis, Data, DataMut, Dimension, IxDyn, ShapeBuilder,
};

use crate::{
    allocation,
    dtype::Scalar,
    error::{Error, Result},
    graph::Layout,
    runtime::{Buffer, BufferMut, Kernel, View, ViewMut},
    tensor::Tensor,
};

/// The layout from the element with the lowest address.
fn layout_of(shape: &[usize], strides: &[isize]) -> Result<Layout> {
    let before = |(&size, &stride): (&usize, &isize)| size.saturating_sub(1) * stride.min(0).unsigned_abs();
    Layout::new(shape, strides, shape.iter().zip(strides).map(before).sum())
}

fn dimension<D: Dimension>(op: &'static str, sizes: &[usize]) -> Result<D> {
    let refusal = || Error::argument(op, format!("shape {sizes:?} does not have {} axes", D::NDIM.unwrap_or(0)));
    D::from_dimension(&IxDyn(sizes)).ok_or_else(refusal)
}

impl<'a, T: Scalar, D: Dimension> TryFrom<ArrayView<'a, T, D>> for View<'a> {
    type Error = Error;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self> {
        let layout = layout_of(array.shape(), array.strides())?;
        let lowest = array.as_ptr().wrapping_sub(layout.offset());
        // SAFETY: the layout names the view's own elements, which are borrowed for 'a. Those between them may be
        // another view's, so no slice is made.
        let buffer = unsafe { Buffer::from_raw(T::DTYPE, lowest.cast(), layout.span()) };
        Ok(Self::with_layout(buffer, layout))
    }
}

/// # Safety
/// `Element` is `T`, or it is `MaybeUninit<T>` and `is_initialised` is false.
unsafe fn output<'a, T: Scalar, Element, D: Dimension>(
    mut array: ArrayViewMut<'a, Element, D>,
    is_initialised: bool,
) -> Result<ViewMut<'a>> {
    let layout = layout_of(array.shape(), array.strides())?;
    let lowest = array.as_mut_ptr().wrapping_sub(layout.offset());
    // SAFETY: the layout names the view's own elements, which are borrowed exclusively for 'a.
    let buffer = unsafe { BufferMut::from_raw(T::DTYPE, lowest.cast(), layout.span(), is_initialised) };
    Ok(ViewMut::with_layout(buffer, layout))
}

impl<'a, T: Scalar, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a> {
    type Error = Error;

    fn try_from(array: ArrayViewMut<'a, T, D>) -> Result<Self> {
        // SAFETY: the elements are `T`.
        unsafe { output::<T, _, _>(array, true) }
    }
}

impl<'a, T: Scalar, D: Dimension> TryFrom<ArrayViewMut<'a, MaybeUninit<T>, D>> for ViewMut<'a> {
    type Error = Error;

    fn try_from(array: ArrayViewMut<'a, MaybeUninit<T>, D>) -> Result<Self> {
        // SAFETY: the elements are `MaybeUninit<T>`, and are marked so.
        unsafe { output::<T, _, _>(array, false) }
    }
}

impl<'a, T: Scalar, D: Dimension> TryFrom<&'a ArrayRef<T, D>> for View<'a> {
    type Error = Error;

    fn try_from(array: &'a ArrayRef<T, D>) -> Result<Self> {
        array.view().try_into()
    }
}

impl<'a, T: Scalar, S: Data<Elem = T>, D: Dimension> TryFrom<&'a ArrayBase<S, D>> for View<'a> {
    type Error = Error;

    fn try_from(array: &'a ArrayBase<S, D>) -> Result<Self> {
        array.view().try_into()
    }
}

impl<'a, T: Scalar, D: Dimension> TryFrom<&'a mut ArrayRef<T, D>> for ViewMut<'a> {
    type Error = Error;

    fn try_from(array: &'a mut ArrayRef<T, D>) -> Result<Self> {
        array.view_mut().try_into()
    }
}

impl<'a, T: Scalar, S: DataMut<Elem = T>, D: Dimension> TryFrom<&'a mut ArrayBase<S, D>> for ViewMut<'a> {
    type Error = Error;

    fn try_from(array: &'a mut ArrayBase<S, D>) -> Result<Self> {
        array.view_mut().try_into()
    }
}

impl Kernel {
    /// Runs a kernel of one output into a new row-major array.
    ///
    /// ```
    /// use ndarray::{Array1, array};
    /// use tensorlift::{DType, Engine, UOp};
    ///
    /// let sqrt = Engine::new().op(UOp::Sqrt, DType::F64, &[])?;
    /// let roots: Array1<f64> = sqrt.to_array(&[array![[1.0, 4.0], [9.0, 16.0]].column(1).try_into()?])?;
    /// assert_eq!(roots, array![2.0, 4.0]);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    pub fn to_array<T: Scalar, D: Dimension>(&self, inputs: &[View]) -> Result<Array<T, D>> {
        const OP: &str = "to_array";
        let shapes: Option<Vec<_>> = inputs.iter().map(|input| input.layout().map(Layout::shape)).collect();
        let shapes = shapes.ok_or_else(|| Error::argument(OP, "a new array holds nothing to read in place"))?;
        let [shape] = &self.output_shapes(&shapes)?[..] else {
            let outputs = self.graph().output_dtypes().len();
            return Err(Error::argument(OP, format!("the kernel has {outputs} outputs, not 1")));
        };
        let (dimension, layout) = (dimension::<D>(OP, shape)?, Layout::contiguous(shape)?);
        let count = layout.count();
        let mut elements = allocation::with_capacity(count)?;
        self.run(
            inputs,
            &mut [ViewMut::with_layout(BufferMut::uninit(&mut elements.spare_capacity_mut()[..count]), layout)],
        )?;
        // SAFETY: the run succeeded, so it wrote every element.
        unsafe { elements.set_len(count) };
        Ok(Array::from_shape_vec(dimension, elements).expect("the shape has that many elements"))
    }
}

struct Elements<T>(Vec<T>);

impl<T: Scalar> AsRef<[u8]> for Elements<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// Takes over the array's memory, and keeps its strides.
impl<T: Scalar, D: Dimension> From<Array<T, D>> for Tensor {
    #[track_caller]
    fn from(array: Array<T, D>) -> Self {
        let (shape, strides) = (array.shape().to_vec(), array.strides().to_vec());
        let (elements, first) = array.into_raw_vec_and_offset();
        match Layout::new(&shape, &strides, first.unwrap_or(0)) {
            Ok(layout) => Self::from_bytes(Arc::new(Elements(elements)), 0, T::DTYPE, layout),
            Err(error) => Self::defer(Err(error)),
        }
    }
}

impl Tensor {
    /// The elements where they lie. A lazy tensor is evaluated first, on the default engine.
    ///
    /// ```
    /// use ndarray::array;
    /// use tensorlift::Tensor;
    ///
    /// let x = Tensor::from(array![[1f32, -2.0], [-3.0, 4.0]]);
    /// assert_eq!(x.relu().t().as_array::<f32, ndarray::Ix2>()?, array![[1.0, 0.0], [0.0, 4.0]]);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    pub fn as_array<T: Scalar, D: Dimension>(&self) -> Result<ArrayView<'_, T, D>> {
        const OP: &str = "as_array";
        let (dtype, shape) = (self.dtype()?, dimension::<D>(OP, self.shape()?)?);
        if dtype != T::DTYPE {
            return Err(Error::argument(OP, format!("the tensor is {dtype}, not {}", T::DTYPE)));
        }
        let (bytes, layout) = self.raw_parts()?;
        if layout.count() == 0 {
            return Ok(ArrayView::from_shape(shape, &[]).expect("an empty shape needs no elements"));
        }
        let steps: Vec<_> = layout.strides().iter().map(|stride| stride.unsigned_abs()).collect();
        let lowest = layout.offset() - layout_of(layout.shape(), layout.strides())?.offset();
        let lowest = bytes.as_ptr().cast::<T>().wrapping_add(lowest);
        // SAFETY: these are the layout's elements with each reversed axis turned round. A tensor's elements are
        // aligned, valid, inside its bytes and never written.
        let mut array = unsafe { ArrayView::from_shape_ptr(shape.strides(dimension(OP, &steps)?), lowest) };
        for (axis, _) in layout.strides().iter().enumerate().filter(|(_, stride)| **stride < 0) {
            array.invert_axis(Axis(axis));
        }
        Ok(array)
    }
}
