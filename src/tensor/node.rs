//! What a tensor points to: an op on other nodes, until its elements take the op's place.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use smallvec::SmallVec;

use super::storage::Storage;
use crate::{
    dtype::{Constant, DType},
    error::Result,
    graph::{Lanewise, Layout, Op, Shape},
    runtime::View,
};

/// The data is set before the recipe is taken, so a node always has at least one of them.
pub(super) struct Node {
    pub dtype: DType,
    /// `None` for what depends on an input of a trace.
    pub shape: Option<Shape>,
    data: OnceLock<Box<Data>>,
    recipe: Mutex<Option<Recipe>>,
}

pub(super) struct Data {
    pub storage: Storage,
    pub layout: Layout,
    /// A row-major copy, made when a strided view is first asked for a slice.
    pub dense: OnceLock<Storage>,
}

pub(super) struct Recipe {
    pub op: Op,
    pub args: Args,
}

pub(super) type Args = SmallVec<[Arg; 3]>;

/// An operand in the dtype that its op takes. Single values need no node of their own.
#[derive(Clone)]
pub(super) enum Arg {
    Node(Arc<Node>),
    /// Compiled into the code.
    Constant(Constant),
    /// Handed to the code when it runs.
    Scalar(Constant),
}

impl Node {
    #[inline]
    pub fn lazy(op: Op, args: Args) -> Result<Arc<Self>> {
        let (mut dtypes, mut shapes) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
        for arg in &args {
            dtypes.push(arg.dtype());
            arg.shape().into_iter().for_each(|shape| shapes.push(shape));
        }
        let dtype = op.result_dtype(&dtypes)?;
        let shape = if shapes.len() == args.len() { Some(op.result_shape(&shapes)?) } else { None };
        drop(shapes);
        Ok(Arc::new(Self { dtype, shape, data: OnceLock::new(), recipe: Mutex::new(Some(Recipe { op, args })) }))
    }

    pub fn placeholder(index: usize, dtype: DType) -> Self {
        let recipe = Recipe { op: Op::Input(index), args: Args::new() };
        Self { dtype, shape: None, data: OnceLock::new(), recipe: Mutex::new(Some(recipe)) }
    }

    pub fn stored(storage: Storage, layout: Layout) -> Self {
        let (dtype, shape) = (storage.dtype(), Some(layout.shape.clone()));
        Self { dtype, shape, data: Data::new(storage, layout).into(), recipe: Mutex::new(None) }
    }

    pub fn data(&self) -> Option<&Data> {
        self.data.get().map(Box::as_ref)
    }

    /// Shows the recipe to `read`, unless the node has its data.
    pub fn with_recipe<T>(&self, read: impl FnOnce(&Recipe) -> T) -> Option<T> {
        if self.data().is_some() {
            return None;
        }
        self.recipe.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(read)
    }

    /// Keeps the elements and lets go of the history. When threads race, the first one's elements stay.
    #[inline]
    pub fn fulfil(&self, storage: Storage, layout: Layout) {
        self.data.get_or_init(|| Data::new(storage, layout));
        let history = self.recipe.lock().unwrap_or_else(PoisonError::into_inner).take();
        drop(history);
    }

    /// Moves the operands to `orphans`.
    fn release_into(&mut self, orphans: &mut SmallVec<[Arg; 4]>) {
        if let Some(recipe) = self.recipe.get_mut().unwrap_or_else(PoisonError::into_inner) {
            while let Some(arg) = recipe.args.pop() {
                orphans.push(arg);
            }
        }
    }
}

/// A loop in place of the recursion that would overflow the stack on a long chain.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = SmallVec::new();
        self.release_into(&mut orphans);
        while let Some(orphan) = orphans.pop() {
            if let Arg::Node(node) = orphan
                && let Some(last) = &mut Arc::into_inner(node)
            {
                last.release_into(&mut orphans);
            }
        }
    }
}

impl Data {
    fn new(storage: Storage, layout: Layout) -> Box<Self> {
        Box::new(Self { storage, layout, dense: OnceLock::new() })
    }

    pub fn view(&self) -> View<'_> {
        View::with_layout(self.storage.buffer(), &self.layout)
    }
}

impl Arg {
    pub fn dtype(&self) -> DType {
        match self {
            Self::Node(node) => node.dtype,
            Self::Constant(value) | Self::Scalar(value) => value.dtype(),
        }
    }

    pub fn shape(&self) -> Option<&[usize]> {
        match self {
            Self::Node(node) => node.shape.as_deref(),
            Self::Constant(_) | Self::Scalar(_) => Some(&[]),
        }
    }

    pub fn value(&self) -> Option<Constant> {
        if let Self::Constant(value) | Self::Scalar(value) = *self { Some(value) } else { None }
    }

    /// A node in the dtype `to`.
    #[inline]
    pub fn cast(node: Arc<Node>, to: DType) -> Result<Self> {
        if node.dtype == to {
            return Ok(Self::Node(node));
        }
        Node::lazy(Lanewise::Cast(to).into(), Args::from_iter([Self::Node(node)])).map(Self::Node)
    }
}
