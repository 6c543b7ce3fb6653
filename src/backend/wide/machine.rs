//! Selected instructions on virtual registers, in the form that the register allocator reads.

use std::ops::Range;

use iced_x86::Code;
use regalloc2::{Block, Inst, InstRange, Operand, PReg, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

/// AVX-512's mask registers take the class that x86 has no other use for.
pub(super) const MASK: RegClass = RegClass::Float;

/// A virtual register, and how much of it an instruction names.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reg {
    pub vreg: VReg,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Base {
    Register(VReg),
    /// The start of the stack slots.
    Stack,
    /// The start of the constants.
    Pool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub base: Base,
    /// With its scale.
    pub index: Option<(VReg, u8)>,
    pub offset: i32,
}

/// An operand, in Intel's order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Arg {
    Def(Reg),
    Use(Reg),
    /// Read from a register, or straight from where it was spilled.
    Any(Reg),
    /// Written over the second.
    Tied(Reg, Reg),
    Memory(Address),
    /// The lanes to write. Others keep their value.
    Merge(Reg),
    /// The lanes to write. Others become zero.
    Zero(Reg),
    Byte(u8),
    Signed(i32),
    Word(i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Plain(Code),
    /// Defines the function's parameters.
    Enter,
    /// Calls `call_lanes`. Every register survives.
    Call,
    Jump,
    /// To the first successor if the first code's condition holds. The second code is its opposite.
    Branch(Code, Code),
    Return,
}

#[derive(Debug)]
pub(super) struct Instruction {
    pub kind: Kind,
    /// Within [`Function::args`].
    pub args: Range<usize>,
    /// Within [`Function::operands`].
    pub operands: Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct BasicBlock {
    pub instructions: Range<usize>,
    pub parameters: Vec<VReg>,
    /// For the successor, if this block ends in a jump.
    pub arguments: Vec<VReg>,
    pub successors: SmallVec<[Block; 2]>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub cold: bool,
}

#[derive(Debug, Default)]
pub(super) struct Function {
    pub blocks: Vec<BasicBlock>,
    pub instructions: Vec<Instruction>,
    pub args: Vec<Arg>,
    pub operands: Vec<Operand>,
    pub vregs: usize,
    pub pool: Vec<u8>,
    /// The bytes of the stack slots that the IR asked for.
    pub stack: usize,
    pub vector_bytes: usize,
}

/// Where System V passes the first words: `rdi`, `rsi`, `rdx`, `rcx`.
const ARGUMENT_REGISTERS: [usize; 4] = [7, 6, 2, 1];

impl Function {
    pub(super) fn push(&mut self, kind: Kind, args: &[Arg]) {
        let (first_arg, first_operand) = (self.args.len(), self.operands.len());
        let operands = &mut self.operands;
        for (position, &arg) in args.iter().enumerate() {
            let passed_in = || PReg::new(ARGUMENT_REGISTERS[position], RegClass::Int);
            match arg {
                Arg::Def(reg) if kind == Kind::Enter => operands.push(Operand::reg_fixed_def(reg.vreg, passed_in())),
                Arg::Use(reg) if kind == Kind::Call => operands.push(Operand::reg_fixed_use(reg.vreg, passed_in())),
                Arg::Def(reg) => operands.push(Operand::reg_def(reg.vreg)),
                Arg::Use(reg) | Arg::Merge(reg) | Arg::Zero(reg) => operands.push(Operand::reg_use(reg.vreg)),
                Arg::Any(reg) => operands.push(Operand::any_use(reg.vreg)),
                Arg::Tied(new, old) => {
                    let next = operands.len() - first_operand + 1;
                    operands.extend([Operand::reg_reuse_def(new.vreg, next), Operand::reg_use(old.vreg)]);
                }
                Arg::Memory(Address { base, index, .. }) => {
                    if let Base::Register(base) = base {
                        operands.push(Operand::reg_use(base));
                    }
                    operands.extend(index.map(|(index, _)| Operand::reg_use(index)));
                }
                Arg::Byte(_) | Arg::Signed(_) | Arg::Word(_) => {}
            }
        }
        self.args.extend_from_slice(args);
        let (args, operands) = (first_arg..self.args.len(), first_operand..self.operands.len());
        self.instructions.push(Instruction { kind, args, operands });
    }
}

/// The bytes of one of the allocator's spill slots.
pub(super) const SPILL_UNIT: usize = 8;

impl regalloc2::Function for Function {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let range = &self.blocks[block.index()].instructions;
        InstRange::new(Inst::new(range.start), Inst::new(range.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].parameters
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.instructions[inst.index()].kind == Kind::Return
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].kind, Kind::Jump | Kind::Branch(..))
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.instructions[inst.index()].operands.clone()]
    }

    fn inst_clobbers(&self, _: Inst) -> PRegSet {
        PRegSet::empty()
    }

    fn num_vregs(&self) -> usize {
        self.vregs
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Vector { self.vector_bytes / SPILL_UNIT } else { 1 }
    }
}
