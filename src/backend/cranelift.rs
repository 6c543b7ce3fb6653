//! Cranelift's own code generator, at 128 bits.
#![forbid(unsafe_code)]

use std::{cell::RefCell, sync::OnceLock};

use cranelift_codegen::{
    CompiledCode, Context, FinalizedRelocTarget,
    binemit::Reloc,
    ir::{ExternalName, Function, LibCall},
    isa::{self, OwnedTargetIsa, TargetIsa},
    settings::{self, Configurable},
};
use target_lexicon::Architecture;

use super::{MachineCode, callout::call_lanes};
use crate::{
    lower::{Target, lower},
    plan::nest::Nest,
};

thread_local! {
    /// The compiler's buffers, kept from one kernel to the next.
    static CONTEXT: RefCell<Context> = RefCell::new(Context::new());
}

/// The code generator for this CPU, or why there is none.
pub(super) fn host() -> Result<&'static dyn TargetIsa, String> {
    static HOST: OnceLock<Result<OwnedTargetIsa, String>> = OnceLock::new();
    HOST.get_or_init(|| configure(cranelift_native::builder()?)).as_deref().map_err(String::clone)
}

pub(super) fn configure(builder: isa::Builder) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let settings = [
        // The IR is already shared, hoisted and ordered for latency. The optimiser would undo the order.
        ("opt_level", "none"),
        ("enable_verifier", if super::IS_CHECKING { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ];
    settings.iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    let isa = builder.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())?;
    match isa.triple().architecture {
        Architecture::X86_64 if !isa.has_round() => Err("this CPU lacks sse4.1".into()),
        Architecture::X86_64 | Architecture::Aarch64(_) => Ok(isa),
        other => Err(format!("it has no vector code for {other}")),
    }
}

pub(super) fn lowered(nest: &Nest, isa: &dyn TargetIsa) -> Function {
    let target = if isa.triple().architecture == Architecture::X86_64 { Target::Sse } else { Target::Portable };
    lower(nest, target, isa.default_call_conv()).function
}

pub(super) fn compile(function: Function, isa: &dyn TargetIsa) -> Result<MachineCode, String> {
    generate(function, isa, false, link)?
}

/// The assembly, in Cranelift's own words.
#[cfg(not(target_arch = "x86_64"))]
pub(super) fn assembly(function: Function, isa: &dyn TargetIsa) -> Result<String, String> {
    generate(function, isa, true, |code| code.vcode.clone().unwrap_or_default())
}

fn generate<T>(
    function: Function,
    isa: &dyn TargetIsa,
    with_text: bool,
    then: impl FnOnce(&CompiledCode) -> T,
) -> Result<T, String> {
    CONTEXT.with_borrow_mut(|context| {
        context.clear();
        context.func = function;
        context.set_disasm(with_text);
        context.compile(isa, &mut Default::default()).map(then).map_err(|error| format!("{:?}", error.inner))
    })
}

/// Fills in the addresses of the functions that the code calls.
fn link(code: &CompiledCode) -> Result<MachineCode, String> {
    // A CPU without fused multiply-add gets the same bits from these.
    extern "C" fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
        a.mul_add(b, c)
    }
    extern "C" fn fma_f64(a: f64, b: f64, c: f64) -> f64 {
        a.mul_add(b, c)
    }

    let mut bytes = code.code_buffer().to_vec();
    for relocation in code.buffer.relocs() {
        let address = match (relocation.kind, &relocation.target) {
            (Reloc::Abs8, FinalizedRelocTarget::ExternalName(name)) => match name {
                ExternalName::LibCall(LibCall::FmaF32) => fma_f32 as *const (),
                ExternalName::LibCall(LibCall::FmaF64) => fma_f64 as *const (),
                ExternalName::TestCase(_) => call_lanes as *const (),
                other => return Err(format!("the code calls {other:?}")),
            },
            other => return Err(format!("the code needs the relocation {other:?}")),
        };
        let address = address as i64 + relocation.addend;
        bytes[relocation.offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
    }
    Ok(MachineCode { bytes, entry: 0 })
}
