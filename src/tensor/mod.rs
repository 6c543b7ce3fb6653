//! The lazy NumPy-like [`Tensor`]. Promotion, literals and composites live here, for Rust and for text alike.
#![deny(unsafe_code)]

mod assign;
mod combine;
mod create;
mod display;
mod elementwise;
mod evaluate;
mod history;
mod linearize;
mod node;
mod normalize;
mod operand;
mod operators;
mod read;
mod reduce;
#[allow(unsafe_code)]
mod storage;
mod trace;
mod views;

use std::{panic::Location, sync::Arc};

use node::{Arg, Args, Data, Node};
pub use operand::{Literal, Operand};

use crate::{
    dtype::DType,
    error::{Error, Result},
    graph::Op,
};

#[cfg(doctest)]
#[doc = include_str!("../../docs/tensors.md")]
struct Manual;

/// An array that is computed when it is needed, so that the ops that lead to it fuse into few kernels.
///
/// A tensor is an immutable handle, and cloning it copies no elements. Ops never panic: one that fails gives a tensor
/// that holds the error and the caller's line. Later ops pass it on, and whatever returns a [`Result`] reports it.
///
/// ```
/// use tensorlift::Tensor;
///
/// let x = Tensor::from_vec(vec![1f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3]);
/// let centered = &x - x.mean(-1, true);
/// let y = (centered * 2.0).relu().sum(-1, false);
/// assert_eq!(y.shape()?, [2]);
///
/// let error = (&x + &y).exp().check().unwrap_err();
/// assert!(error.to_string().starts_with("cannot add shapes [2, 3] and [2]"));
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a tensor is lazy, and holds any error that made it"]
pub struct Tensor(Result<Arc<Node>, Arc<Error>>);

impl Tensor {
    /// The error of the first op that failed on the way to this tensor, if one did. Nothing is evaluated.
    pub fn check(&self) -> Result<()> {
        self.node().map(drop)
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> Result<DType> {
        self.node().map(|node| node.dtype)
    }

    /// The size of each axis. It is known without evaluating, except in a [`trace`](Self::trace).
    #[track_caller]
    pub fn shape(&self) -> Result<&[usize]> {
        self.shape_for("shape")
    }

    /// Whether the elements are in memory.
    pub fn is_evaluated(&self) -> bool {
        self.data().is_some()
    }

    /// Whether it depends on an input of a [`trace`](Self::trace), and so has neither shape nor elements.
    pub fn is_symbolic(&self) -> bool {
        self.0.as_ref().is_ok_and(|node| node.shape.is_none())
    }

    #[inline]
    fn node(&self) -> Result<&Arc<Node>> {
        self.0.as_ref().map_err(|error| Error::clone(error))
    }

    fn data(&self) -> Option<&Data> {
        self.0.as_ref().ok()?.data()
    }

    fn known_shape(&self) -> Option<&[usize]> {
        self.0.as_ref().ok()?.shape.as_deref()
    }

    #[track_caller]
    fn shape_for(&self, op: &'static str) -> Result<&[usize]> {
        let cause = "the tensor stands for an input of a kernel, and has no shape or elements until that runs";
        let location = Location::caller();
        self.node()?.shape.as_deref().ok_or_else(|| Error::argument(op, cause).at(location))
    }

    /// Keeps an error for later, with the caller's line unless it has one.
    #[track_caller]
    pub(crate) fn defer(result: Result<Self>) -> Self {
        match result {
            Ok(tensor) => tensor,
            Err(error) => Self(Err(Arc::new(error.at(Location::caller())))),
        }
    }

    #[inline]
    fn lazy(op: Op, args: Args) -> Result<Self> {
        Node::lazy(op, args).map(|node| Self(Ok(node)))
    }

    fn of(node: Node) -> Self {
        Self(Ok(Arc::new(node)))
    }

    /// An op of the graph on tensors as they are, with no promotion.
    #[track_caller]
    fn apply<'a>(op: impl Into<Op>, tensors: impl IntoIterator<Item = &'a Self>) -> Self {
        let args: Result<Args> = tensors.into_iter().map(|tensor| tensor.node().cloned().map(Arg::Node)).collect();
        Self::defer(args.and_then(|args| Self::lazy(op.into(), args)))
    }

    /// The tensor in the dtype that `choose` gives for its own.
    #[track_caller]
    fn cast_by(&self, choose: impl FnOnce(DType) -> DType) -> Self {
        match &self.0 {
            Ok(node) => self.cast(choose(node.dtype)),
            Err(_) => self.clone(),
        }
    }
}

impl AsRef<Self> for Tensor {
    fn as_ref(&self) -> &Self {
        self
    }
}
