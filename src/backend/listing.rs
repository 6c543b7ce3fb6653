//! A nest's compiled forms, as text.
#![forbid(unsafe_code)]

use super::{Backend, Generator, cranelift};
use crate::{error::Result, plan::nest::Nest};

pub(crate) struct Listing {
    pub clif: String,
    pub assembly: String,
}

/// Both parts are empty for the interpreter. A wide back end need not be one that this CPU has.
pub(crate) fn listing(nest: &Nest, backend: Backend) -> Result<Listing> {
    let backend = if backend == Backend::Auto { backend.resolve()? } else { backend };
    let list = || match backend.generator()? {
        None => Ok(Listing { clif: String::new(), assembly: String::new() }),
        Some(Generator::Cranelift(isa)) => {
            let function = cranelift::lowered(nest, isa);
            let clif = function.to_string();
            #[cfg(target_arch = "x86_64")]
            let assembly = disassemble(&cranelift::compile(function, isa)?);
            #[cfg(not(target_arch = "x86_64"))]
            let assembly = cranelift::assembly(function, isa)?;
            Ok(Listing { clif, assembly })
        }
        #[cfg(target_arch = "x86_64")]
        Some(Generator::Wide(target)) => {
            let lowered = super::wide::lowered(nest, target);
            let assembly = disassemble(&super::wide::compile(&lowered, target)?);
            Ok(Listing { clif: lowered.function.to_string(), assembly })
        }
    };
    list().map_err(|cause| backend.error(cause))
}

#[cfg(target_arch = "x86_64")]
fn disassemble(code: &super::MachineCode) -> String {
    use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);

    let (mut text, mut end) = (String::new(), code.bytes.len());
    for instruction in Decoder::with_ip(64, &code.bytes[code.entry..], code.entry as u64, DecoderOptions::NONE) {
        // Cranelift puts its constants after the code, and pads with zeros up to them.
        let at = instruction.ip() as usize;
        if code.bytes[at.min(end)..end].iter().all(|&byte| byte == 0) {
            break;
        }
        if instruction.is_ip_rel_memory_operand() && instruction.ip_rel_memory_address() as usize > at {
            end = end.min(instruction.ip_rel_memory_address() as usize);
        }
        text += &format!("{at:#6x}  ");
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}
