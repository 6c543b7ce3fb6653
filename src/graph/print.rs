//! A graph as text.

use std::fmt;

use super::{Graph, Lanewise, NodeId, Op};

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl Op {
    /// What follows the operands.
    fn settings(&self) -> Option<String> {
        Some(match self {
            Self::Constant(_) | Self::Lanewise(Lanewise::Scalar(_)) | Self::Matmul => return None,
            Self::Input(index) => index.to_string(),
            Self::Lanewise(Lanewise::Cast(to) | Lanewise::Bitcast(to)) => format!("'{to}'"),
            Self::View(view) => view.to_string(),
            Self::Reduce { axes, keepdims: true, .. } => format!("axis={axes}, keepdims=True"),
            Self::Reduce { axes, .. } | Self::Count { axes, .. } => format!("axis={axes}"),
            Self::Cumsum { axis } | Self::Concat { axis } | Self::Take { axis } => format!("axis={axis}"),
            Self::Pad { widths } => format!("{widths:?}"),
        })
    }
}

/// One line for each node. Constants are written where they are used.
impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: Vec<String> = Vec::with_capacity(self.nodes.len());
        let mut lines = 0;
        for node in &self.nodes {
            if let Op::Constant(value) = node.op {
                names.push(value.to_string());
                continue;
            }
            let args: Vec<_> =
                node.args.iter().map(|arg| names[arg.index()].clone()).chain(node.op.settings()).collect();
            writeln!(f, "%{lines}: {} = {}({})", node.dtype, node.op.name(), args.join(", "))?;
            names.push(format!("%{lines}"));
            lines += 1;
        }
        let outputs: Vec<_> = self.outputs.iter().map(|output| &*names[output.index()]).collect();
        writeln!(f, "return {}", outputs.join(", "))
    }
}
