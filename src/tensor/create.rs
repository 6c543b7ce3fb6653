//! Making tensors.

use std::{f64::consts::TAU, sync::Arc};

use super::{Args, Literal, Node, Operand, Tensor, storage::Storage};
use crate::{
    allocation,
    dtype::{Constant, DType, Scalar, with_scalar},
    error::{Error, ErrorKind, Result},
    graph::{Layout, Op},
};

impl Tensor {
    /// Takes elements in row-major order, without a copy.
    #[track_caller]
    pub fn from_vec<T: Scalar>(elements: Vec<T>, shape: &[usize]) -> Self {
        let layout = dense_layout(shape, elements.len());
        Self::defer(layout.map(|layout| Self::stored(Storage::from_vec(elements), layout)))
    }

    /// Copies elements in row-major order.
    #[track_caller]
    pub fn from_slice<T: Scalar>(elements: &[T], shape: &[usize]) -> Self {
        match allocation::collect(elements.iter().copied()) {
            Ok(copy) => Self::from_vec(copy, shape),
            Err(error) => Self::defer(Err(error)),
        }
    }

    /// Casts elements in row-major order to a dtype that is known only at run time.
    #[track_caller]
    pub fn from_constants(dtype: DType, shape: &[usize], elements: impl IntoIterator<Item = Constant>) -> Self {
        let elements = &mut elements.into_iter();
        Self::defer(with_scalar!(dtype, T => collect(shape, elements.map(Constant::get::<T>))))
    }

    /// Shares little-endian bytes that something else owns, such as a mapped file. The layout counts elements from
    /// `byte_offset`. The bytes are copied only if they are not aligned, or are bools other than 0 and 1.
    #[track_caller]
    pub fn from_bytes(
        owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
        byte_offset: usize,
        dtype: DType,
        layout: Layout,
    ) -> Self {
        let storage = Storage::from_bytes(owner, byte_offset, dtype, layout.span()).unwrap_or_else(|| {
            let needed = byte_offset.saturating_add(layout.span() * dtype.size());
            Err(Error::argument("from_bytes", format!("{dtype}{layout} needs {needed} bytes, and there are fewer")))
        });
        Self::defer(storage.map(|storage| Self::stored(storage, layout)))
    }

    /// One value of rank 0, which is handed to the code when it runs. Unlike a bare Rust scalar, it keeps its dtype.
    pub fn scalar(value: impl Into<Constant>) -> Self {
        Self::stored(Storage::from_constant(value.into()), Layout::scalar())
    }

    /// One value of rank 0, which is compiled into the code.
    pub fn constant(value: impl Into<Constant>) -> Self {
        Self::defer(Self::lazy(Op::Constant(value.into()), Args::new()))
    }

    /// All zeros. It takes no memory unless it is itself evaluated.
    #[track_caller]
    pub fn zeros(shape: &[usize], dtype: DType) -> Self {
        Self::full(shape, Literal::Int(0), dtype)
    }

    /// All ones. It takes no memory unless it is itself evaluated.
    #[track_caller]
    pub fn ones(shape: &[usize], dtype: DType) -> Self {
        Self::full(shape, Literal::Int(1), dtype)
    }

    /// `value`, cast to `dtype` and broadcast to `shape`.
    #[track_caller]
    pub fn full(shape: &[usize], value: impl Into<Operand>, dtype: DType) -> Self {
        Self::defer(value.into().into_tensor("full", dtype)).broadcast_to(shape)
    }

    /// `start`, `start + step` and so on, short of `stop`. With no dtype it is `i64`, or `f64` if an argument is a float.
    #[track_caller]
    pub fn arange(
        start: impl Into<Literal>,
        stop: impl Into<Literal>,
        step: impl Into<Literal>,
        dtype: impl Into<Option<DType>>,
    ) -> Self {
        Self::defer(arange([start.into(), stop.into(), step.into()], dtype.into()))
    }

    /// `count` evenly spaced values from `start`. With `endpoint` the last is `stop`. Integers are rounded down.
    #[track_caller]
    pub fn linspace(start: f64, stop: f64, count: usize, endpoint: bool, dtype: DType) -> Self {
        let steps = count.saturating_sub(endpoint.into());
        let step = (stop - start) / steps as f64;
        let value = |index| match index {
            0 => start,
            _ if index == steps => stop,
            _ => index as f64 * step + start,
        };
        let round = |value: f64| if dtype.is_int() { value.floor() } else { value };
        Self::defer(generate(&[count], dtype, |index| round(value(index))))
    }

    /// Ones on a diagonal and zeros elsewhere. Diagonal 0 is the main one, and 1 lies above it.
    #[track_caller]
    pub fn eye(rows: usize, columns: usize, diagonal: isize, dtype: DType) -> Self {
        let value = |index| (index % columns) as isize - (index / columns) as isize == diagonal;
        Self::defer(generate(&[rows, columns], dtype, |index| value(index).into()))
    }

    /// Uniform values from 0 up to but not including 1. A seed gives the same values on every machine.
    #[track_caller]
    pub fn rand(shape: &[usize], dtype: DType, seed: u64) -> Self {
        // On this grid the dtype holds every value exactly, so none rounds up to 1.
        let grid = dtype.epsilon().get::<f64>() / 2.0;
        Self::defer(random("rand", shape, dtype, seed, |source| (source.uniform() / grid) as u64 as f64 * grid))
    }

    /// Normal values with mean 0 and variance 1. A seed gives the same values on every machine.
    #[track_caller]
    pub fn randn(shape: &[usize], dtype: DType, seed: u64) -> Self {
        let mut spare = None;
        Self::defer(random("randn", shape, dtype, seed, |source| {
            spare.take().unwrap_or_else(|| {
                // Box and Muller: two uniform values give two normal ones.
                let radius = (-2.0 * libm::log(1.0 - source.uniform())).sqrt();
                let (sin, cos) = libm::sincos(TAU * source.uniform());
                spare = Some(radius * sin);
                radius * cos
            })
        }))
    }

    pub(super) fn stored(storage: Storage, layout: Layout) -> Self {
        Self::of(Node::stored(storage, layout))
    }
}

/// A tensor of rank 1, without a copy.
impl<T: Scalar> From<Vec<T>> for Tensor {
    fn from(elements: Vec<T>) -> Self {
        let shape = [elements.len()];
        Self::from_vec(elements, &shape)
    }
}

fn dense_layout(shape: &[usize], given: usize) -> Result<Layout> {
    let layout = Layout::contiguous(shape)?;
    if layout.count() != given {
        return Err(Error::argument("tensor", format!("shape {shape:?} has {} elements, not {given}", layout.count())));
    }
    Ok(layout)
}

fn collect<T: Scalar>(shape: &[usize], items: impl Iterator<Item = T>) -> Result<Tensor> {
    let mut elements = allocation::with_capacity(Layout::contiguous(shape)?.count())?;
    elements.extend(items);
    let layout = dense_layout(shape, elements.len())?;
    Ok(Tensor::stored(Storage::from_vec(elements), layout))
}

/// Casts the value for each row-major index.
fn generate(shape: &[usize], dtype: DType, value: impl FnMut(usize) -> f64) -> Result<Tensor> {
    let values = (0..Layout::contiguous(shape)?.count()).map(value);
    with_scalar!(dtype, T => collect(shape, values.map(Scalar::cast::<T>)))
}

fn arange(bounds: [Literal; 3], dtype: Option<DType>) -> Result<Tensor> {
    let refuse = |cause| Err(Error::argument("arange", cause));
    let [start, stop, step] = bounds.map(Literal::to_f64);
    if step == 0.0 {
        return refuse("the step is zero");
    }
    if bounds.iter().any(|bound| matches!(bound, Literal::Float(_))) {
        let count = ((stop - start) / step).ceil();
        if count.is_nan() || count == f64::INFINITY {
            return refuse("the range has no end");
        }
        // NumPy's step: the distance between the first two values as they are rounded.
        let step = start + step - start;
        return generate(&[count as usize], dtype.unwrap_or(DType::F64), |index| start + index as f64 * step);
    }
    let [start, stop, step] =
        bounds.map(|bound| if let Literal::Int(int) = bound { int } else { bound.to_f64() as i128 });
    let distance = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
    let count = usize::try_from(distance.div_ceil(step.unsigned_abs())).unwrap_or(usize::MAX);
    let (count, dtype) = (Layout::contiguous(&[count])?.count(), dtype.unwrap_or(DType::I64));
    let value = |index: usize| start.wrapping_add(step.wrapping_mul(index as i128));
    // If both ends fit a 64-bit integer, every value between them does.
    let wide = if dtype.is_int() { dtype } else { DType::I64 };
    for end in [0, count.saturating_sub(1)].into_iter().take(count) {
        Literal::Int(value(end)).to_constant(wide)?;
    }
    with_scalar!(dtype, T => collect(&[count], (0..count).map(|index| (value(index) as i64).cast::<T>())))
}

fn random(
    op: &'static str,
    shape: &[usize],
    dtype: DType,
    seed: u64,
    mut draw: impl FnMut(&mut SplitMix) -> f64,
) -> Result<Tensor> {
    if !dtype.is_float() {
        return Err(ErrorKind::UnsupportedDType { op, dtype, accepted: "floats" }.into());
    }
    // Mixed once, so that seeds a fixed distance apart do not give shifted copies of one stream.
    let mut source = SplitMix(SplitMix(seed).next());
    generate(shape, dtype, |_| draw(&mut source))
}

/// The SplitMix64 generator. It is written out so that no update of a dependency changes what a seed gives.
struct SplitMix(u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn uniform(&mut self) -> f64 {
        (self.next() >> 11) as f64 * (f64::EPSILON / 2.0)
    }
}
