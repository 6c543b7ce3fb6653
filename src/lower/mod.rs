//! A loop nest as Cranelift IR, for a given target and vector width.
//!
//! `legalize` rewrites the program into primitives that the target has. `kernel`, `pass` and `hot` build the loops
//! around it, `body` fills them as `schedule`, `stages` and `unroll` plan, and `emit` writes each primitive.
#![forbid(unsafe_code)]

mod body;
mod emit;
mod fold;
mod hot;
mod intrinsic;
mod kernel;
mod legalize;
mod pass;
mod prefetch;
mod schedule;
mod stages;
mod tail;
mod target;
mod unroll;

use cranelift_codegen::{ir::Function, isa::CallConv};

pub(crate) use intrinsic::{CALL_STRIDE, Intrinsic, Shift};
pub(crate) use target::Target;

use crate::plan::nest::Nest;

/// A function `(operands: *const Operand, rows, columns)`, for at least one row and one column.
pub(crate) struct Lowered {
    pub function: Function,
    /// What each of the function's imports stands for, by index.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only the wide back end has any"))]
    pub intrinsics: Vec<Intrinsic>,
}

pub(crate) fn lower(nest: &Nest, target: Target, convention: CallConv) -> Lowered {
    let nest = legalize::legalize(nest, target);
    let mut function = Function::new();
    function.signature.call_conv = convention;
    let intrinsics = kernel::build(&nest, emit::Emitter::new(&mut function, target));
    Lowered { function, intrinsics }
}
