//! Values as operands: registers, addresses, and loads or constants folded into their one user.

use cranelift_codegen::{
    entity::EntityRef,
    ir::{Inst, InstructionData, Opcode, Type, Value},
};
use iced_x86::Code;
use regalloc2::{RegClass, VReg};

use super::Selector;
use crate::backend::wide::machine::{Address, Arg, Base, MASK, Reg};

impl<'a> Selector<'a> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.ir.dfg.value_type(value)
    }

    pub(super) fn maker(&self, value: Value) -> Option<Inst> {
        self.ir.dfg.value_def(self.facts.source(value)).inst()
    }

    pub(super) fn definition(&self, value: Value) -> Option<InstructionData> {
        self.maker(value).map(|inst| self.ir.dfg.insts[inst])
    }

    /// True if an instruction of this block makes the value. Folding any other would repeat it in a loop.
    pub(super) fn is_local(&self, value: Value) -> bool {
        let layout = &self.ir.layout;
        self.maker(value).is_some_and(|inst| layout.inst_block(inst) == layout.inst_block(self.current))
    }

    /// The operands, if `opcode` makes the value in this block.
    pub(super) fn operands_of(&self, opcode: Opcode, value: Value) -> Option<&'a [Value]> {
        let inst = self.maker(value).filter(|&inst| self.ir.dfg.insts[inst].opcode() == opcode)?;
        self.is_local(value).then(|| self.ir.dfg.inst_args(inst))
    }

    /// True if the current instruction is the last to read the value.
    pub(super) fn dies(&self, value: Value) -> bool {
        self.is_local(value) && !self.needed.contains(self.facts.source(value))
    }

    pub(super) fn immediate(&self, value: Value) -> Option<i64> {
        let InstructionData::UnaryImm { imm, .. } = self.definition(value)? else { return None };
        Some(imm.bits())
    }

    pub(super) fn small_immediate(&self, value: Value) -> Option<i32> {
        self.immediate(value)?.try_into().ok()
    }

    pub(super) fn constant(&self, value: Value) -> Option<&'a [u8]> {
        let InstructionData::UnaryConst { constant_handle, .. } = self.definition(value)? else { return None };
        Some(self.ir.dfg.constants.get(constant_handle).as_slice())
    }

    /// The register that the value is written to.
    pub(super) fn name(&self, value: Value) -> Reg {
        let ty = self.type_of(value);
        let class = match () {
            () if self.facts.is_mask(value) => MASK,
            () if ty.is_vector() => RegClass::Vector,
            () => RegClass::Int,
        };
        Reg { vreg: VReg::new(self.facts.source(value).index(), class), bytes: ty.bytes() as usize }
    }

    /// The register that the value is read from. An integer constant is made anew for each use.
    pub(super) fn reg(&mut self, value: Value) -> Reg {
        let Some(immediate) = self.immediate(value) else {
            self.needed.insert(self.facts.source(value));
            return self.name(value);
        };
        let word = self.temporary(RegClass::Int, 8);
        match i32::try_from(immediate) {
            Ok(small) => self.push(Code::Mov_rm64_imm32, &[Arg::Def(word), Arg::Signed(small)]),
            Err(_) => self.push(Code::Mov_r64_imm64, &[Arg::Def(word), Arg::Word(immediate)]),
        }
        Reg { bytes: self.name(value).bytes, ..word }
    }

    pub(super) fn read(&mut self, value: Value) -> Arg {
        Arg::Use(self.reg(value))
    }

    pub(super) fn temporary(&mut self, class: RegClass, bytes: usize) -> Reg {
        self.out.vregs += 1;
        Reg { vreg: VReg::new(self.out.vregs - 1, class), bytes }
    }

    /// The address and offset of a load that the current instruction can make for itself, reading `bytes`.
    fn foldable_load(&self, value: Value, bytes: usize) -> Option<(Value, i32)> {
        let loaded = self.operands_of(Opcode::ScalarToVector, value).map_or(self.facts.source(value), |args| args[0]);
        let InstructionData::Load { arg, offset, .. } = self.definition(loaded)? else { return None };
        let unchanged = self.facts.same_epoch(self.maker(loaded)?, self.current);
        let fits = bytes <= self.type_of(loaded).bytes() as usize;
        (unchanged && fits && self.facts.has_one_use(value)).then(|| (arg, offset.into()))
    }

    /// `lower` says that a constant deserves a register by sharing it, or by making it outside the loop.
    fn foldable_constant(&self, value: Value) -> Option<&'a [u8]> {
        self.constant(value).filter(|_| self.facts.has_one_use(value) && self.is_local(value))
    }

    pub(super) fn is_foldable(&self, value: Value) -> bool {
        let bytes = self.type_of(value).bytes() as usize;
        self.foldable_constant(value).is_some() || self.foldable_load(value, bytes).is_some()
    }

    /// How much the value gains from being the operand that can be in memory. A long-lived one may be spilled.
    pub(super) fn wants_memory(&self, value: Value) -> u8 {
        if self.is_foldable(value) { 2 } else { u8::from(!self.is_local(value)) }
    }

    /// The value as a register or memory operand.
    pub(super) fn any(&mut self, value: Value) -> Arg {
        self.any_part(value, self.type_of(value).bytes() as usize)
    }

    /// As `any`, for an instruction that reads the low `bytes`.
    pub(super) fn any_part(&mut self, value: Value, bytes: usize) -> Arg {
        match (self.foldable_constant(value), self.foldable_load(value, bytes)) {
            (Some(constant), _) => self.pooled(constant),
            (_, Some((address, offset))) => self.memory(address, offset),
            _ => Arg::Any(self.reg(value)),
        }
    }

    pub(super) fn pooled(&mut self, constant: &'a [u8]) -> Arg {
        let pool = &mut self.out.pool;
        let offset = *self.pool.entry(constant).or_insert_with(|| {
            let offset = pool.len().next_multiple_of(constant.len());
            pool.resize(offset, 0);
            pool.extend_from_slice(constant);
            offset as i32
        });
        Arg::Memory(Address { base: Base::Pool, index: None, offset })
    }

    /// The memory at `address + offset`, with as much of the address's arithmetic as x86 can take in.
    pub(super) fn memory(&mut self, mut address: Value, mut offset: i32) -> Arg {
        let mut index = None;
        while let Some(&[base, addend]) = self.operands_of(Opcode::Iadd, address) {
            match self.small_immediate(addend) {
                Some(more) => offset += more,
                None if index.is_none() => index = Some(self.scaled(addend)),
                None => break,
            }
            address = base;
        }
        let base = match self.definition(address) {
            Some(InstructionData::StackAddr { stack_slot, offset: within, .. }) => {
                offset += self.slots[stack_slot] + i32::from(within);
                Base::Stack
            }
            _ => Base::Register(self.reg(address).vreg),
        };
        Arg::Memory(Address { base, index, offset })
    }

    fn scaled(&mut self, addend: Value) -> (VReg, u8) {
        let shifted = self.operands_of(Opcode::Ishl, addend).and_then(|args| Some((args[0], self.immediate(args[1])?)));
        let (index, shift) = shifted.filter(|&(_, shift)| shift <= 3).unwrap_or((addend, 0));
        (self.reg(index).vreg, 1 << shift)
    }
}
