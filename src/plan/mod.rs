//! The planner: a graph and layouts in, fused loop nests out. It is pure.
#![forbid(unsafe_code)]

pub(crate) mod nest;
