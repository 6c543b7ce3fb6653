//! The System V calling convention: entering, leaving, and calling out.

use iced_x86::{
    Code::*,
    OpKind,
    Register::{self, *},
};

use super::{
    assembler::{Assembler, Operand, Result},
    forms,
};
use crate::{backend::callout::call_lanes, lower::Target};

const CALLEE_SAVED: [Register; 5] = [RBX, R12, R13, R14, R15];
const CALLER_SAVED: [Register; 9] = [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11];

/// The stack pointer is a multiple of this within a kernel.
pub(super) const ALIGNMENT: usize = 64;

/// The stack is touched at least this often as it grows, so that it cannot step over its guard page.
const PROBE_STEP: usize = 2048;

pub(super) fn vector_register(number: usize, bytes: usize) -> Register {
    [XMM0, YMM0, ZMM0][bytes / 32] + number as u32
}

/// `bytes` is a multiple of [`ALIGNMENT`].
pub(super) fn enter(code: &mut Assembler, bytes: usize) -> Result {
    code.emit(Push_r64, &[RBP.into()])?;
    code.emit(Mov_r64_rm64, &[RBP.into(), RSP.into()])?;
    CALLEE_SAVED.iter().try_for_each(|&register| code.emit(Push_r64, &[register.into()]))?;
    code.emit(And_rm64_imm32, &[RSP.into(), Operand::signed(-(ALIGNMENT as i32))])?;
    for done in (0..bytes).step_by(PROBE_STEP) {
        if done > 0 {
            code.emit(Mov_rm64_r64, &[Operand::stack(0), RAX.into()])?;
        }
        code.emit(Sub_rm64_imm32, &[RSP.into(), Operand::signed(PROBE_STEP.min(bytes - done) as i32)])?;
    }
    Ok(())
}

pub(super) fn leave(code: &mut Assembler) -> Result {
    code.emit(Lea_r64_m, &[RSP.into(), Operand::Memory(RBP, Option::None, -8 * CALLEE_SAVED.len() as i32)])?;
    CALLEE_SAVED.iter().rev().chain(&[RBP]).try_for_each(|&register| code.emit(Pop_r64, &[register.into()]))?;
    code.emit(VEX_Vzeroupper, &[])?;
    code.emit(Retnq, &[])
}

/// A function that calls `call_lanes` and keeps every register, so that a rare call spills nothing in a loop.
pub(super) fn trampoline(code: &mut Assembler, target: Target) -> Result {
    let (evex, bytes) = (target == Target::Avx512, target.vector_bytes());
    let vectors = (0..target.vector_registers()).map(|number| {
        (vector_register(number, bytes), bytes, [forms::STORE, forms::LOAD].map(|form| form.code(evex, bytes)))
    });
    let words = CALLER_SAVED.map(|register| (register, 8, [Mov_rm64_r64, Mov_r64_rm64]));
    let masks = (1..if evex { 8 } else { 1 }).map(|number| (K0 + number, 8, [VEX_Kmovq_m64_kr, VEX_Kmovq_kr_km64]));
    let mut size = 0;
    let place = |(register, bytes, codes): (Register, usize, _)| {
        size += bytes;
        (register.into(), Operand::stack(size - bytes), codes)
    };
    let saved: Vec<_> = vectors.chain(words).chain(masks).map(place).collect();
    // The return address is on the stack already.
    let size = Operand::signed((size + 8).next_multiple_of(ALIGNMENT) as i32 - 8);

    code.emit(Sub_rm64_imm32, &[RSP.into(), size])?;
    saved.iter().try_for_each(|&(register, slot, [store, _])| code.emit(store, &[slot, register]))?;
    code.emit(VEX_Vzeroupper, &[])?;
    code.emit(Mov_r64_imm64, &[RAX.into(), Operand::Immediate(OpKind::Immediate64, call_lanes as *const () as i64)])?;
    code.emit(Call_rm64, &[RAX.into()])?;
    saved.iter().try_for_each(|&(register, slot, [_, load])| code.emit(load, &[register, slot]))?;
    code.emit(Add_rm64_imm32, &[RSP.into(), size])?;
    code.emit(Retnq, &[])
}
