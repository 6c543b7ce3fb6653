//! Every stage from a graph to machine code, as text.
#![forbid(unsafe_code)]

use std::fmt;

use super::Kernel;
use crate::{
    backend::listing,
    error::Result,
    float_env::DefaultFloatEnv,
    graph::Layout,
    plan::{Input, Plan, Step},
};

/// What a kernel becomes for some layouts. The texts are for people, and may change between releases.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Explanation {
    /// The graph as it was built.
    pub graph: String,
    /// The graph after folding.
    pub folded: String,
    /// The kernels, and why each ends where it does.
    pub plan: String,
    /// Each kernel's ops, expanded into primitives.
    pub primitives: String,
    /// Each kernel's Cranelift IR. The interpreter has none.
    pub clif: String,
    /// Each kernel's machine code. The interpreter has none.
    pub assembly: String,
}

impl Kernel {
    /// Explains a run on inputs of these layouts, into contiguous outputs.
    pub fn explain(&self, inputs: &[Layout]) -> Result<Explanation> {
        let _environment = DefaultFloatEnv::enter();
        let shapes = self.output_shapes(&inputs.iter().map(Layout::shape).collect::<Vec<_>>())?;
        let outputs: Vec<_> = shapes.iter().map(|shape| Layout::dense(shape)).collect();
        let folded = self.graph().folded(self.engine.math());
        let plan = Plan::new(&folded, &inputs.iter().cloned().map(Input::from).collect::<Vec<_>>(), &outputs)?;
        let (graph, folded) = (self.graph().to_string(), folded.to_string());
        let mut all = Explanation { graph, folded, plan: plan.to_string(), ..Explanation::default() };
        for (index, step) in plan.steps.iter().enumerate() {
            let Step::Loops(loops) = step else { continue };
            for sweep in &loops.sweeps {
                let (nest, _) = sweep.body.expand(self.engine.math());
                let listing = listing(&nest, self.engine.backend())?;
                let stages = [&mut all.primitives, &mut all.clif, &mut all.assembly];
                for (stage, text) in stages.into_iter().zip([nest.to_string(), listing.clif, listing.assembly]) {
                    if !text.is_empty() {
                        *stage += &format!("; kernel {index}\n{text}");
                    }
                }
            }
        }
        Ok(all)
    }
}

impl Explanation {
    /// The title and text of each stage, in order.
    pub fn stages(&self) -> [(&'static str, &str); 6] {
        [
            ("graph", &self.graph),
            ("folded graph", &self.folded),
            ("kernels", &self.plan),
            ("primitives", &self.primitives),
            ("Cranelift IR", &self.clif),
            ("assembly", &self.assembly),
        ]
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stages().into_iter().try_for_each(|(title, text)| writeln!(f, "== {title} ==\n{text}"))
    }
}
