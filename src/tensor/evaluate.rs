//! Running what tensors stand for.

use std::{
    cell::Cell,
    panic::Location,
    sync::{Arc, LazyLock},
};

use smallvec::SmallVec;

use super::{
    Arg, Node, Tensor,
    linearize::{Leaves, Linearizer},
    storage::{self, Storage},
};
use crate::{
    error::Result,
    graph::Layout,
    runtime::{Engine, View},
};

/// The memory of a graph with more nodes is given back, and not kept for the next evaluation.
const MOST_KEPT_NODES: usize = 1024;

static DEFAULT_ENGINE: LazyLock<Engine> =
    LazyLock::new(|| Engine::builder().threads(0).build().expect("the defaults hold everywhere"));

thread_local! {
    /// Taken out while in use, since a thread that waits for a run may be handed another evaluation.
    static SPARE: Cell<Option<Box<Linearizer>>> = const { Cell::new(None) };
}

/// Evaluation. An evaluated tensor, with all its clones, keeps its elements and lets go of the ops that made them.
impl Tensor {
    /// Computes the elements on a default engine, which is made on first use and runs on all cores.
    /// Gives the same tensor back.
    #[track_caller]
    pub fn eval(&self) -> Result<Self> {
        self.eval_on(&DEFAULT_ENGINE)
    }

    /// As [`eval`](Self::eval), on this engine.
    #[track_caller]
    pub fn eval_on(&self, engine: &Engine) -> Result<Self> {
        if !self.is_evaluated() {
            evaluate(&[(self.node()?, self.shape_for("eval")?)], engine, Location::caller())?;
        }
        Ok(self.clone())
    }

    /// Evaluates several tensors as one graph, so that what they share is computed once.
    ///
    /// ```
    /// use tensorlift::Tensor;
    ///
    /// let x = Tensor::from(vec![1f32, 2.0, 6.0]).square();
    /// let (total, largest) = (x.sum(.., false), x.max(.., false));
    /// Tensor::eval_all([&total, &largest])?;
    /// assert_eq!((total.item::<f32>()?, largest.item::<f32>()?), (41.0, 36.0));
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    #[track_caller]
    pub fn eval_all(tensors: impl IntoIterator<Item = impl AsRef<Self>>) -> Result<()> {
        Self::eval_all_on(tensors, &DEFAULT_ENGINE)
    }

    /// As [`eval_all`](Self::eval_all), on this engine.
    #[track_caller]
    pub fn eval_all_on(tensors: impl IntoIterator<Item = impl AsRef<Self>>, engine: &Engine) -> Result<()> {
        let tensors: SmallVec<[_; 4]> = tensors.into_iter().collect();
        let mut pending = SmallVec::<[_; 4]>::new();
        for tensor in tensors.iter().map(AsRef::as_ref).filter(|tensor| !tensor.is_evaluated()) {
            pending.push((tensor.node()?, tensor.shape_for("eval")?));
        }
        if pending.is_empty() { Ok(()) } else { evaluate(&pending, engine, Location::caller()) }
    }
}

fn evaluate(pending: &[(&Arc<Node>, &[usize])], engine: &Engine, caller: &'static Location) -> Result<()> {
    let mut linearizer = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
    for (node, _) in pending {
        linearizer.output(node, Leaves::Inputs).map_err(|error| error.at(caller))?;
    }
    run(&linearizer, pending, engine).map_err(|error| error.at(caller))?;
    if linearizer.graph.nodes().len() <= MOST_KEPT_NODES {
        linearizer.clear();
        // While the thread ends, there is no later evaluation to keep it for.
        let _ = SPARE.try_with(|spare| spare.set(Some(linearizer)));
    }
    Ok(())
}

// Lists are filled where they stand: `collect` would copy each whole on its way out.
fn run(
    Linearizer { graph, inputs, .. }: &Linearizer,
    pending: &[(&Arc<Node>, &[usize])],
    engine: &Engine,
) -> Result<()> {
    let (mut slots, mut layouts) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 2]>::new());
    inputs.iter().filter_map(Arg::value).for_each(|value| slots.push(storage::Slot::new(value)));
    pending.iter().for_each(|(_, shape)| layouts.push(Layout::dense(shape)));
    let (scalar, mut slots) = (Layout::scalar(), slots.iter());
    let mut views = SmallVec::<[_; 4]>::new();
    for input in inputs {
        views.push(match input {
            Arg::Node(node) => node.data().expect("an input has data").view(),
            _ => View::with_layout(slots.next().expect("each scalar has a slot").buffer(), &scalar),
        });
    }
    Storage::compute(engine, graph, &views, &layouts, |index, storage| {
        pending[index].0.fulfil(storage, Layout::dense(pending[index].1));
    })
}
