//! Borrowed memory, with its dtype checked at run time.

use std::{borrow::Cow, marker::PhantomData, mem::MaybeUninit, slice};

use crate::{
    dtype::{DType, Scalar},
    graph::Layout,
    plan::Input,
};

/// The elements behind a [`Buffer`] or [`BufferMut`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Raw {
    pub address: *mut u8,
    pub len: usize,
    pub dtype: DType,
    pub is_initialised: bool,
}

// SAFETY: this stands for a slice of scalars, whose borrow is tracked by the type that holds it.
unsafe impl Send for Raw {}
// SAFETY: as above.
unsafe impl Sync for Raw {}

/// Where a buffer that was checked against a plan starts.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Address(pub *mut u8);

// SAFETY: it is followed only during the run that borrows its buffer.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

/// A `&[T]` of any [`Scalar`]. Make one with `From`, as the example of [`Call`](super::Call) does.
#[derive(Clone, Copy, Debug)]
pub struct Buffer<'a>(pub(super) Raw, PhantomData<&'a [u8]>);

/// A `&mut [T]` of any [`Scalar`]. Make one with `From`, or over memory that holds no values yet:
///
/// ```
/// use tensorlift::{BufferMut, DType, Engine, UOp, View, ViewMut};
///
/// let mut y = Vec::<i8>::with_capacity(3);
/// let spare = BufferMut::uninit(&mut y.spare_capacity_mut()[..3]);
/// Engine::new().op(UOp::Neg, DType::I8, &[])?.run(&[View::new(&[1i8, 2, 3])], &mut [ViewMut::new(spare)])?;
/// // SAFETY: the run succeeded, so it wrote all three.
/// unsafe { y.set_len(3) };
/// assert_eq!(y, [-1, -2, -3]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Debug)]
pub struct BufferMut<'a>(pub(super) Raw, PhantomData<&'a mut [u8]>);

impl Buffer<'_> {
    /// `len` elements of a host's untyped storage.
    ///
    /// # Safety
    /// `address` is aligned to `dtype`. Each of the `len` elements that a kernel's layout names is valid,
    /// and is not written while the buffer lives.
    #[inline]
    pub unsafe fn from_raw(dtype: DType, address: *const u8, len: usize) -> Self {
        Self(Raw { address: address.cast_mut(), len, dtype, is_initialised: true }, PhantomData)
    }
}

impl<'a> BufferMut<'a> {
    /// Memory that holds no values yet. A run that succeeds has written every element that its layout names.
    pub fn uninit<T: Scalar>(elements: &'a mut [MaybeUninit<T>]) -> Self {
        // SAFETY: the slice is borrowed exclusively for 'a.
        unsafe { Self::from_raw(T::DTYPE, elements.as_mut_ptr().cast(), elements.len(), false) }
    }

    /// `len` elements of a host's untyped storage. Those that no layout names may belong to another buffer.
    ///
    /// # Safety
    /// As for [`Buffer::from_raw`], and nothing else reads those elements. They hold values if `is_initialised`.
    #[inline]
    pub unsafe fn from_raw(dtype: DType, address: *mut u8, len: usize, is_initialised: bool) -> Self {
        Self(Raw { address, len, dtype, is_initialised }, PhantomData)
    }
}

impl<'a, T: Scalar> From<&'a [T]> for Buffer<'a> {
    fn from(elements: &'a [T]) -> Self {
        // SAFETY: the slice is borrowed for 'a.
        unsafe { Self::from_raw(T::DTYPE, elements.as_ptr().cast(), elements.len()) }
    }
}

impl<'a, T: Scalar> From<&'a mut [T]> for BufferMut<'a> {
    fn from(elements: &'a mut [T]) -> Self {
        // SAFETY: the slice is borrowed exclusively for 'a, and kernels write only valid values of `T`.
        unsafe { Self::from_raw(T::DTYPE, elements.as_mut_ptr().cast(), elements.len(), true) }
    }
}

macro_rules! from_owners {
    ($($owner:ty $(, const $n:ident)?;)*) => {$(
        impl<'a, T: Scalar $(, const $n: usize)?> From<&'a $owner> for Buffer<'a> {
            fn from(elements: &'a $owner) -> Self {
                elements[..].into()
            }
        }

        impl<'a, T: Scalar $(, const $n: usize)?> From<&'a mut $owner> for BufferMut<'a> {
            fn from(elements: &'a mut $owner) -> Self {
                (&mut elements[..]).into()
            }
        }
    )*};
}
from_owners! {
    Vec<T>;
    [T; N], const N;
}

/// A tensor that a kernel reads: a buffer and a layout.
///
/// ```
/// use tensorlift::{BOp, DType, Engine, Layout, View, ViewMut};
///
/// let add = Engine::new().op(BOp::Add, DType::I32, &[])?;
/// let (x, mut y) = ([1, 2, 3], [0; 3]);
/// let reversed = View::with_layout(&x, Layout::new(&[3], &[-1], 2)?);
/// add.run(&[reversed, View::scalar(&10)], &mut [ViewMut::new(&mut y)])?;
/// assert_eq!(y, [13, 12, 11]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct View<'a>(Input<(Buffer<'a>, Cow<'a, Layout>)>);

/// A tensor that a kernel writes: a buffer, and a layout in which no two elements coincide.
///
/// ```
/// use tensorlift::{DType, Engine, Layout, UOp, View, ViewMut};
///
/// let mut y = [0; 4];
/// let odd_places = ViewMut::with_layout(&mut y, Layout::new(&[2], &[2], 1)?);
/// Engine::new().op(UOp::Square, DType::I32, &[])?.run(&[View::new(&[3, 4])], &mut [odd_places])?;
/// assert_eq!(y, [0, 9, 0, 16]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Debug)]
pub struct ViewMut<'a> {
    pub(super) buffer: BufferMut<'a>,
    pub(super) layout: Cow<'a, Layout>,
}

impl<'a> View<'a> {
    /// The whole buffer, as a vector.
    pub fn new(buffer: impl Into<Buffer<'a>>) -> Self {
        let buffer = buffer.into();
        Self::with_layout(buffer, Layout::dense(&[buffer.0.len]))
    }

    /// A run-time scalar.
    pub fn scalar<T: Scalar>(value: &'a T) -> Self {
        Self::with_layout(slice::from_ref(value), Layout::scalar())
    }

    /// The elements that a `Layout` or `&Layout` names. A kernel checks that they lie in the buffer.
    pub fn with_layout(buffer: impl Into<Buffer<'a>>, layout: impl Into<Cow<'a, Layout>>) -> Self {
        Self(Input::Buffer((buffer.into(), layout.into())))
    }

    /// What the output with this index holds before the run.
    pub fn in_place(output: usize) -> Self {
        Self(Input::InPlace(output))
    }

    /// The layout, unless the view is in place.
    pub fn layout(&self) -> Option<&Layout> {
        if let Input::Buffer((_, layout)) = &self.0 { Some(layout) } else { None }
    }

    #[inline]
    pub(super) fn input(&self) -> Input<&Layout> {
        self.0.as_ref().map(|(_, layout)| &**layout)
    }

    /// Not public: a view from an adapter may own only the elements that its layout names.
    #[inline]
    pub(super) fn buffer(&self) -> Option<&Buffer<'a>> {
        if let Input::Buffer((buffer, _)) = &self.0 { Some(buffer) } else { None }
    }
}

impl<'a> ViewMut<'a> {
    /// The whole buffer, as a vector.
    pub fn new(buffer: impl Into<BufferMut<'a>>) -> Self {
        let buffer = buffer.into();
        let layout = Layout::dense(&[buffer.0.len]);
        Self::with_layout(buffer, layout)
    }

    /// The elements that a `Layout` or `&Layout` names. A kernel checks that they lie in the buffer.
    pub fn with_layout(buffer: impl Into<BufferMut<'a>>, layout: impl Into<Cow<'a, Layout>>) -> Self {
        Self { buffer: buffer.into(), layout: layout.into() }
    }
}
