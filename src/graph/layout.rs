//! Where the elements of a tensor lie in a buffer.

use std::{
    borrow::Cow,
    fmt,
    hash::{Hash, Hasher},
};

use smallvec::SmallVec;

use crate::error::{Error, ErrorKind, Result};

/// The most axes that a tensor may have.
pub const MAX_RANK: usize = 32;

/// The most elements that a shape may span, so that no byte offset overflows.
pub(crate) const MAX_ELEMENTS: usize = isize::MAX as usize / 16;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// A shape, with strides and an offset in elements. Element `i` lies at `offset + Σ i[axis] * strides[axis]`.
///
/// ```
/// use tensorlift::Layout;
///
/// let reversed_columns = Layout::new(&[2, 3], &[3, -1], 2)?;
/// assert_eq!((reversed_columns.count(), reversed_columns.span()), (6, 6));
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Clone, Debug, Default, Eq)]
pub struct Layout {
    pub(crate) shape: Shape,
    pub(crate) strides: Strides,
    pub(crate) offset: usize,
}

/// A shape or strides. For the usual ranks it is built in registers, which `collect` and `from_slice` are not.
#[inline]
pub(super) fn per_axis<T: Default>(rank: usize, value: impl Fn(usize) -> T) -> SmallVec<[T; 4]> {
    match rank {
        ..=4 => SmallVec::from_buf_and_len(
            std::array::from_fn(|axis| if axis < rank { value(axis) } else { T::default() }),
            rank,
        ),
        _ => (0..rank).map(value).collect(),
    }
}

/// Refuses a shape past the limits. Empty axes count as 1, so that every stride fits too.
pub(crate) fn check_shape(shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_RANK {
        return Err(ErrorKind::Limit { what: format!("a rank of {}", shape.len()), limit: MAX_RANK }.into());
    }
    match shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1))) {
        Some(..=MAX_ELEMENTS) => Ok(()),
        _ => Err(ErrorKind::Limit { what: format!("the size of shape {shape:?}"), limit: MAX_ELEMENTS }.into()),
    }
}

impl Layout {
    /// Any layout. Strides may be zero or negative, but no element may lie before the buffer's start.
    pub fn new(shape: &[usize], strides: &[isize], offset: usize) -> Result<Self> {
        let refuse = |cause| {
            Err(Error::argument("layout", format!("shape {shape:?} with strides {strides:?} from {offset} {cause}")))
        };
        check_shape(shape)?;
        if shape.len() != strides.len() {
            return refuse("does not have one stride for each axis");
        }
        if shape.contains(&0) {
            return Ok(Self::dense(shape));
        }
        let reach = |(&size, &stride): (&usize, &isize)| (size as i128 - 1) * stride as i128;
        let reaches = shape.iter().zip(strides).map(reach);
        if offset as i128 + reaches.clone().filter(|&reach| reach < 0).sum::<i128>() < 0 {
            return refuse("reaches before the start of the buffer");
        }
        if offset as i128 + reaches.filter(|&reach| reach > 0).sum::<i128>() >= MAX_ELEMENTS as i128 {
            return refuse("reaches past the end of any buffer");
        }
        // The stride of an axis of one element is never used, and so was not bounded above.
        let strides = shape.iter().zip(strides).map(|(&size, &stride)| if size == 1 { 0 } else { stride }).collect();
        Ok(Self { shape: shape.into(), strides, offset })
    }

    /// Row-major order from the start of the buffer.
    pub fn contiguous(shape: &[usize]) -> Result<Self> {
        check_shape(shape).map(|()| Self::dense(shape))
    }

    /// The layout of a single value, of rank 0.
    pub fn scalar() -> Self {
        Self::default()
    }

    /// As `contiguous`, for a shape that was checked before.
    #[inline]
    pub(crate) fn dense(shape: &[usize]) -> Self {
        let mut strides = per_axis(shape.len(), |_| 0);
        let mut step = 1;
        for (stride, &size) in strides.iter_mut().zip(shape).rev().filter(|(_, size)| **size > 1) {
            *stride = step as isize;
            step *= size;
        }
        Self { shape: per_axis(shape.len(), |axis| shape[axis]), strides, offset: 0 }
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The step along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Where the element with all indices zero lies.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The length of the shortest buffer that holds every element.
    pub fn span(&self) -> usize {
        let reach: usize = self.axes().map(|(size, stride)| size.saturating_sub(1) * stride.max(0) as usize).sum();
        if self.shape.contains(&0) { 0 } else { self.offset + reach + 1 }
    }

    /// Whether the elements follow each other in row-major order, from the offset on.
    pub fn is_contiguous(&self) -> bool {
        let mut step = 1;
        let follows = |(size, stride)| size == 1 || stride == std::mem::replace(&mut step, stride * size as isize);
        self.shape.contains(&0) || self.axes().rev().all(follows)
    }

    /// Whether two indices may name one element. True also of a few odd layouts whose axes interleave.
    pub(crate) fn may_overlap(&self) -> bool {
        let mut axes: SmallVec<[_; 4]> = self.axes().filter(|&(size, _)| size > 1).collect();
        axes.sort_by_key(|(_, stride)| stride.unsigned_abs());
        let mut reach = 0;
        let overlaps = |&(size, stride): &(usize, isize)| {
            let inner = reach;
            reach += (size - 1) * stride.unsigned_abs();
            stride.unsigned_abs() <= inner
        };
        self.count() > 0 && axes.iter().any(overlaps)
    }

    #[inline]
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator + Clone {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    pub(crate) fn from_axes(axes: impl IntoIterator<Item = (usize, isize)>, offset: usize) -> Self {
        let (shape, strides) = axes.into_iter().map(|(size, stride)| (size, if size > 1 { stride } else { 0 })).unzip();
        Self { shape, strides, offset }
    }

    /// Where the element with this row-major index lies.
    pub(crate) fn position(&self, mut index: usize) -> usize {
        self.axes().rev().fold(self.offset, |position, (size, stride)| {
            let digit = index % size;
            index /= size;
            position.wrapping_add_signed(digit as isize * stride)
        })
    }

    /// The same elements in the same order, on as few axes as can be.
    pub(crate) fn coalesced(&self) -> Self {
        let mut axes: SmallVec<[(usize, isize); 4]> = SmallVec::new();
        for (size, stride) in self.axes().filter(|&(size, _)| size != 1) {
            match axes.last_mut() {
                Some(outer) if outer.1 == stride * size as isize => *outer = (outer.0 * size, stride),
                _ => axes.push((size, stride)),
            }
        }
        Self::from_axes(axes, self.offset)
    }

    /// The same elements in the same order under a shape of the same count, unless that takes a copy.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        if self.count() == 0 {
            return Some(Self::dense(shape));
        }
        let merged = self.coalesced();
        let mut runs = merged.axes().rev();
        let (mut left, mut step) = (1, 0);
        let mut strides = Strides::from_elem(0, shape.len());
        for (stride, &size) in strides.iter_mut().zip(shape).rev().filter(|(_, size)| **size > 1) {
            if left == 1 {
                (left, step) = runs.next()?;
            }
            if left % size != 0 {
                return None;
            }
            (*stride, left, step) = (step, left / size, step * size as isize);
        }
        Some(Self { shape: shape.into(), strides, offset: self.offset })
    }

    /// Repeats axes of one element, and adds leading axes, to reach a shape that this one broadcasts to.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Self {
        let added = std::iter::repeat_n(0, shape.len() - self.shape.len());
        let own = self.axes().map(|(size, stride)| if size == 1 { 0 } else { stride });
        Self::from_axes(shape.iter().copied().zip(added.chain(own)), self.offset)
    }

    /// `count` elements of an axis, every `step` from `start`.
    pub(crate) fn narrowed(mut self, axis: usize, start: usize, count: usize, step: isize) -> Self {
        if count > 0 {
            self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
        self.shape[axis] = count;
        self.strides[axis] = if count > 1 { self.strides[axis] * step } else { 0 };
        self
    }
}

// Every cached run compares and hashes layouts. For so few axes, these loops beat the calls that `derive` makes.
impl PartialEq for Layout {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.offset == other.offset && self.axes().eq(other.axes())
    }
}

impl Hash for Layout {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.offset.hash(state);
        self.axes().for_each(|axis| axis.hash(state));
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.shape)?;
        if !self.is_contiguous() {
            write!(f, " by {:?}", self.strides)?;
        }
        if self.offset > 0 { write!(f, " from {}", self.offset) } else { Ok(()) }
    }
}

impl From<Layout> for Cow<'_, Layout> {
    #[inline]
    fn from(layout: Layout) -> Self {
        Cow::Owned(layout)
    }
}

impl<'a> From<&'a Layout> for Cow<'a, Layout> {
    #[inline]
    fn from(layout: &'a Layout) -> Self {
        Cow::Borrowed(layout)
    }
}
