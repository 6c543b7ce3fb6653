//! Lays out the allocated blocks and encodes them: constants, then hot blocks, cold ones and the trampoline.

use iced_x86::{Code, OpKind, Register};
use regalloc2::{Allocation, Block, Edit, Inst, InstOrEdit, Output, PReg, RegClass};
use smallvec::SmallVec;

use super::{
    assembler::{Assembler, Operand, Result},
    forms, frame,
    machine::{Address, Arg, Base, Function, Kind, MASK, SPILL_UNIT},
};
use crate::{backend::MachineCode, lower::Target};

struct Encoder<'a> {
    function: &'a Function,
    allocation: &'a Output,
    target: Target,
    code: Assembler,
    /// Where the spill slots start in the frame.
    spills: usize,
    /// For each block, the one that a jump to it can go to instead.
    forwards: Vec<usize>,
}

pub(super) fn encode(function: &Function, allocation: &Output, target: Target) -> Result<MachineCode> {
    let blocks = &function.blocks;
    let is_empty = |block: usize| {
        let mut steps = allocation.block_insts_and_edits(function, Block::new(block));
        matches!(steps.next(), Some(InstOrEdit::Inst(first)) if function.instructions[first.index()].kind == Kind::Jump)
    };
    let forward = |mut block: usize| {
        while is_empty(block) {
            block = blocks[block].successors[0].index();
        }
        block
    };
    let mut encoder = Encoder {
        function,
        allocation,
        target,
        code: Assembler::new(function.pool.clone(), blocks.len() + 1),
        spills: function.stack.next_multiple_of(frame::ALIGNMENT),
        forwards: (0..blocks.len()).map(forward).collect(),
    };
    let entry = encoder.code.position();

    let mut order: Vec<usize> = (0..blocks.len()).filter(|&block| encoder.forwards[block] == block).collect();
    order.sort_by_key(|&block| blocks[block].cold);
    for (position, &block) in order.iter().enumerate() {
        encoder.block(block, order.get(position + 1).copied())?;
    }
    if function.instructions.iter().any(|instruction| instruction.kind == Kind::Call) {
        encoder.code.bind(blocks.len());
        frame::trampoline(&mut encoder.code, target)?;
    }
    Ok(MachineCode { bytes: encoder.code.finish(), entry })
}

fn register(real: PReg, bytes: usize) -> Register {
    let number = real.hw_enc() as u32;
    match (real.class(), bytes) {
        (RegClass::Vector, _) => frame::vector_register(real.hw_enc(), bytes),
        (MASK, _) => Register::K0 + number,
        // `ah` to `bh` come between `bl` and `spl`.
        (_, 1) => Register::AL + if number < 4 { number } else { number + 4 },
        (_, 2) => Register::AX + number,
        (_, 4) => Register::EAX + number,
        _ => Register::RAX + number,
    }
}

impl Encoder<'_> {
    fn block(&mut self, block: usize, next: Option<usize>) -> Result {
        let function = self.function;
        let successors = function.blocks[block].successors.iter().map(|to| self.forwards[to.index()]);
        let successors: SmallVec<[usize; 2]> = successors.collect();
        let go = |code: &mut Assembler, to| if Some(to) == next { Ok(()) } else { code.jump(Code::Jmp_rel32_64, to) };

        self.code.bind(block);
        if block == 0 {
            let spilled = (self.allocation.num_spillslots * SPILL_UNIT).next_multiple_of(frame::ALIGNMENT);
            frame::enter(&mut self.code, self.spills + spilled)?;
        }
        for step in self.allocation.block_insts_and_edits(function, Block::new(block)) {
            let inst = match step {
                InstOrEdit::Inst(inst) => inst,
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    self.copy(from, to)?;
                    continue;
                }
            };
            match function.instructions[inst.index()].kind {
                Kind::Plain(code) => self.instruction(code, inst)?,
                Kind::Enter => {}
                Kind::Call => self.code.jump(Code::Call_rel32_64, function.blocks.len())?,
                Kind::Jump => go(&mut self.code, successors[0])?,
                Kind::Branch(_, unless) if Some(successors[0]) == next => self.code.jump(unless, successors[1])?,
                Kind::Branch(when, _) => {
                    self.code.jump(when, successors[0])?;
                    go(&mut self.code, successors[1])?;
                }
                Kind::Return => frame::leave(&mut self.code)?,
            }
        }
        Ok(())
    }

    fn place(&self, allocation: Allocation, bytes: usize) -> Operand {
        match (allocation.as_reg(), allocation.as_stack()) {
            (Some(real), _) => register(real, bytes).into(),
            (_, Some(slot)) => Operand::stack(self.spills + slot.index() * SPILL_UNIT),
            _ => unreachable!("every operand is allocated"),
        }
    }

    /// The allocator does not say how wide a value is, so the whole register moves.
    fn copy(&mut self, from: Allocation, to: Allocation) -> Result {
        let (evex, width) = (self.target == Target::Avx512, self.target.vector_bytes());
        let class = to.as_reg().or(from.as_reg()).expect("no move is from the stack to the stack").class();
        let (code, bytes) = match (class, to.is_reg()) {
            (RegClass::Vector, true) => (forms::MOVE.code(evex, width), width),
            (RegClass::Vector, false) => (forms::STORE.code(evex, width), width),
            (MASK, true) => (Code::VEX_Kmovq_kr_km64, 8),
            (MASK, false) => (Code::VEX_Kmovq_m64_kr, 8),
            (RegClass::Int, true) => (Code::Mov_r64_rm64, 8),
            (RegClass::Int, false) => (Code::Mov_rm64_r64, 8),
        };
        self.code.emit(code, &[self.place(to, bytes), self.place(from, bytes)])
    }

    fn instruction(&mut self, code: Code, inst: Inst) -> Result {
        // In the order that `Function::push` listed them.
        let mut allocations = self.allocation.inst_allocs(inst).iter().copied();
        let mut next = || allocations.next().expect("every operand is allocated");
        let whole = |allocation: Allocation| register(allocation.as_reg().expect("it asked for a register"), 8);
        let operand = |&arg: &Arg| match arg {
            Arg::Def(reg) | Arg::Use(reg) | Arg::Any(reg) => self.place(next(), reg.bytes),
            Arg::Tied(reg, _) => self.place([next(), next()][0], reg.bytes),
            Arg::Memory(Address { base, index, offset }) => {
                let base = match base {
                    Base::Register(_) => whole(next()),
                    Base::Stack => Register::RSP,
                    Base::Pool => Register::RIP,
                };
                Operand::Memory(base, index.map(|(_, scale)| (whole(next()), scale)), offset)
            }
            Arg::Merge(_) => Operand::Lanes(whole(next()), false),
            Arg::Zero(_) => Operand::Lanes(whole(next()), true),
            Arg::Byte(byte) => Operand::Immediate(OpKind::Immediate8, byte.into()),
            Arg::Signed(value) => Operand::signed(value),
            Arg::Word(value) => Operand::Immediate(OpKind::Immediate64, value),
        };
        let args = &self.function.args[self.function.instructions[inst.index()].args.clone()];
        let operands: SmallVec<[Operand; 5]> = args.iter().map(operand).collect();
        self.code.emit(code, &operands)
    }
}
