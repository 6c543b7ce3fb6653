//! The back end that Cranelift lacks: its IR at 256 and 512 bits, to AVX2 and AVX-512.
//!
//! It knows instructions, never ops or loop forms. It takes only the IR that `lower` writes, in the order written.
#![forbid(unsafe_code)]

mod allocate;
mod assembler;
mod encode;
mod forms;
mod frame;
mod machine;
mod select;

use cranelift_codegen::isa::CallConv;

use super::MachineCode;
use crate::{
    lower::{Lowered, Target, lower},
    plan::nest::Nest,
};

/// Why this CPU cannot run code for `target`, if it cannot.
pub(super) fn check(target: Target) -> Result<(), String> {
    macro_rules! missing {
        ($($feature:tt),*) => { [$((!is_x86_feature_detected!($feature)).then_some($feature)),*] };
    }
    let avx2 = missing!("avx2", "fma", "f16c");
    let avx512 = missing!("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd");
    let needed = if target == Target::Avx512 { &avx512[..] } else { &avx2[..] };
    match needed.iter().flatten().next() {
        Some(feature) => Err(format!("this CPU lacks {feature}")),
        None if cfg!(unix) => Ok(()),
        None => Err("it needs the System V calling convention".into()),
    }
}

pub(super) fn lowered(nest: &Nest, target: Target) -> Lowered {
    lower(nest, target, CallConv::SystemV)
}

pub(super) fn compile(lowered: &Lowered, target: Target) -> Result<MachineCode, String> {
    let function = select::select(lowered, target);
    allocate::allocate(&function, target, |allocation| encode::encode(&function, allocation, target))?
        .map_err(|error| error.to_string())
}
