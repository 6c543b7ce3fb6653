//! Instruction selection. It runs backwards, so that it knows at each instruction which values are still needed:
//! one that every user has folded into itself, such as a load or an address, is never computed.

mod facts;
mod fusion;
mod operands;
mod scalar;
mod vector;

use cranelift_codegen::{
    entity::{EntitySet, SecondaryMap},
    ir::{self, BlockCall, Opcode, StackSlot, Value},
};
use iced_x86::Code;
use regalloc2::Block;
use rustc_hash::FxHashMap;

use super::machine::{Arg, BasicBlock, Function, Kind};
use crate::lower::{Lowered, Target};
use facts::Facts;

struct Selector<'a> {
    ir: &'a ir::Function,
    facts: Facts<'a>,
    evex: bool,
    out: Function,
    /// The instruction being selected.
    current: ir::Inst,
    needed: EntitySet<Value>,
    pool: FxHashMap<&'a [u8], i32>,
    slots: SecondaryMap<StackSlot, i32>,
}

/// Where one of the machine's blocks comes from.
#[derive(Clone, Copy)]
enum Origin {
    Block(ir::Block),
    /// The allocator needs a block on each edge from a branch that carries arguments or meets another.
    Edge(ir::Inst, BlockCall),
}

pub(super) fn select(lowered: &Lowered, target: Target) -> Function {
    let ir = &lowered.function;
    let evex = target == Target::Avx512;
    let mut out = Function { vregs: ir.dfg.num_values(), vector_bytes: target.vector_bytes(), ..Default::default() };
    let mut slots = SecondaryMap::new();
    for (slot, data) in ir.sized_stack_slots.iter() {
        slots[slot] = out.stack as i32;
        out.stack += (data.size as usize).next_multiple_of(target.vector_bytes());
    }
    let origins = lay_out(ir, &mut out);
    let mut selector = Selector {
        ir,
        facts: Facts::gather(lowered, evex),
        evex,
        out,
        current: ir::Inst::from_u32(0),
        needed: EntitySet::with_capacity(ir.dfg.num_values()),
        pool: FxHashMap::default(),
        slots,
    };
    for (index, &origin) in origins.iter().enumerate().rev() {
        selector.block(index, origin);
    }

    let mut out = selector.out;
    out.instructions.reverse();
    let count = out.instructions.len();
    for block in &mut out.blocks {
        block.instructions = count - block.instructions.end..count - block.instructions.start;
    }
    out
}

/// Makes the machine's blocks and links them.
fn lay_out(ir: &ir::Function, out: &mut Function) -> Vec<Origin> {
    let (dfg, layout) = (&ir.dfg, &ir.layout);
    let last = |block| layout.last_inst(block).expect("a block ends in a branch");
    let exits = |block| dfg.insts[last(block)].branch_destination(&dfg.jump_tables, &dfg.exception_tables);
    let goal = |call: &BlockCall| call.block(&dfg.value_lists);
    let mut entries = SecondaryMap::<ir::Block, u32>::new();
    layout.blocks().flat_map(exits).for_each(|call| entries[goal(call)] += 1);
    let needs_block =
        |from, call: &BlockCall| exits(from).len() > 1 && (entries[goal(call)] > 1 || call.len(&dfg.value_lists) > 0);

    let (mut origins, mut indices) = (Vec::new(), SecondaryMap::<ir::Block, usize>::new());
    for block in layout.blocks() {
        indices[block] = origins.len();
        origins.push(Origin::Block(block));
        let edges = exits(block).iter().filter(|call| needs_block(block, call));
        origins.extend(edges.map(|&call| Origin::Edge(last(block), call)));
    }
    out.blocks.resize_with(origins.len(), BasicBlock::default);
    let link = |blocks: &mut [BasicBlock], from: usize, to: usize| {
        blocks[from].successors.push(Block::new(to));
        blocks[to].predecessors.push(Block::new(from));
    };
    for block in layout.blocks() {
        let (own, mut edge) = (indices[block], indices[block]);
        out.blocks[own].cold = layout.is_cold(block);
        for call in exits(block) {
            let mut from = own;
            if needs_block(block, call) {
                edge += 1;
                out.blocks[edge].cold = layout.is_cold(block) || layout.is_cold(goal(call));
                link(&mut out.blocks, own, edge);
                from = edge;
            }
            link(&mut out.blocks, from, indices[goal(call)]);
        }
    }
    origins
}

impl Selector<'_> {
    fn block(&mut self, index: usize, origin: Origin) {
        let (ir, start) = (self.ir, self.out.instructions.len());
        match origin {
            Origin::Edge(branch, call) => self.in_order(branch, |selector| selector.jump(index, call)),
            Origin::Block(block) => {
                for inst in ir.layout.block_insts(block).rev() {
                    let result = ir.dfg.inst_results(inst).first().copied();
                    if result.is_none_or(|result| self.needed.contains(result)) {
                        self.in_order(inst, |selector| selector.instruction(index, result));
                    }
                }
                let parameters = ir.dfg.block_params(block).iter().map(|&parameter| self.name(parameter));
                if index == 0 {
                    let parameters: Vec<Arg> = parameters.map(Arg::Def).collect();
                    self.out.push(Kind::Enter, &parameters);
                } else {
                    self.out.blocks[index].parameters = parameters.map(|parameter| parameter.vreg).collect();
                }
            }
        }
        self.out.blocks[index].instructions = start..self.out.instructions.len();
    }

    /// Lets `write` go forwards, within a list that is being written backwards.
    fn in_order(&mut self, inst: ir::Inst, write: impl FnOnce(&mut Self)) {
        let start = self.out.instructions.len();
        self.current = inst;
        write(self);
        self.out.instructions[start..].reverse();
    }

    fn instruction(&mut self, block: usize, result: Option<Value>) {
        let dfg = &self.ir.dfg;
        let (data, args) = (dfg.insts[self.current], dfg.inst_args(self.current));
        match (data, result) {
            (ir::InstructionData::Jump { destination, .. }, _) => self.jump(block, destination),
            _ if data.opcode() == Opcode::Brif => self.branch(args[0]),
            _ if data.opcode() == Opcode::Return => self.out.push(Kind::Return, &[]),
            (ir::InstructionData::Store { offset, .. }, _) => self.store(args[0], args[1], offset.into()),
            (_, None) => self.effect(args),
            (_, Some(result)) if self.facts.is_mask(result) => self.mask(data, args, result),
            (_, Some(result)) if dfg.value_type(result).is_vector() => self.vector(data, args, result),
            (_, Some(result)) => self.scalar(data, args, result),
        }
    }

    fn jump(&mut self, block: usize, call: BlockCall) {
        let values = call.args(&self.ir.dfg.value_lists).filter_map(|argument| argument.as_value());
        self.out.blocks[block].arguments = values.map(|value| self.reg(value).vreg).collect();
        self.out.push(Kind::Jump, &[]);
    }

    fn push(&mut self, code: Code, args: &[Arg]) {
        self.out.push(Kind::Plain(code), args);
    }
}
