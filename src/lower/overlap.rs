//! Reorders a loop's body so that independent chains overlap.
//!
//! Depth first, a long body is one chain after another, and the CPU cannot see far enough ahead to start the next.
//! This follows the same order, but fills each wait with later work while there are registers for it.

use smallvec::SmallVec;

use super::Target;
use crate::{
    dtype::DType,
    prim::{Id, Inst, Level, Prim, Program},
};

/// One instruction of the body. Others are named by their place in it.
#[derive(Clone, Default)]
struct Node {
    /// The registers that it reads, each named by the instruction that fills it.
    reads: SmallVec<[usize; 3]>,
    /// The instructions that read its register and are yet to come. A result of the body has one for ever.
    readers: usize,
    /// The instructions that cannot come before it, and the number that it waits for itself.
    followers: SmallVec<[usize; 2]>,
    waits_for: usize,
    latency: u32,
    needs_register: bool,
    is_load: bool,
    /// A load comes just before its first user. For those, the loads that come with this one.
    loads: SmallVec<[usize; 2]>,
    /// When its result is there, once it has a place.
    finished: Option<u32>,
}

/// Times are in these parts of a cycle.
const CYCLE: u32 = 10;
/// What one instruction takes of the CPU's vector units.
const ISSUE: u32 = 4;

/// An instruction's latency, roughly, on recent x86 and Arm cores. It is zero for what takes no instruction.
pub(super) fn cycles(inst: &Inst) -> u32 {
    use Prim::*;
    match inst.prim {
        Load(_) | Bitcast | Rare => 0,
        Div | Sqrt => 12,
        Mul | MulHi | Fma | Convert | Floor | Ceil | Trunc | RoundEven => 4,
        Add | Sub if inst.dtype.is_float() => 3,
        _ => 1,
    }
}

#[derive(Clone)]
pub(super) struct Overlap<'a> {
    body: &'a [Id],
    nodes: Vec<Node>,
    order: Vec<Id>,
    in_use: usize,
    most_in_use: usize,
}

impl<'a> Overlap<'a> {
    pub(super) fn new(
        program: &Program,
        body: &'a [Id],
        roots: &[Id],
        target: Target,
        is_loaded: impl Fn(Id) -> bool,
    ) -> Self {
        let mut places = vec![usize::MAX; program.len()];
        let (mut nodes, mut registers): (Vec<Node>, Vec<Option<usize>>) = (Vec::new(), Vec::new());
        for (place, &id) in body.iter().enumerate() {
            let (inst, is_load) = (&program[id], is_loaded(id));
            let (args, latency) = if is_load { (&[][..], 0) } else { (inst.fast_args(), CYCLE * cycles(inst)) };
            let mut node = Node { latency, is_load, ..Node::default() };
            for arg in args.iter().filter(|&&arg| program[arg].level == Level::Element).map(|arg| places[arg.index()]) {
                node.reads.extend(registers[arg].filter(|register| !node.reads.contains(register)));
                if nodes[arg].is_load {
                    node.loads.push(arg);
                } else {
                    nodes[arg].followers.push(place);
                    node.waits_for += 1;
                }
            }
            if !is_load && matches!(inst.prim, Prim::Bitcast | Prim::Rare) {
                registers.push(node.reads.pop());
            } else {
                registers.push(Some(place));
                node.needs_register = inst.dtype != DType::Bool || !target.has_mask_registers();
                node.reads.iter().for_each(|&register| nodes[register].readers += 1);
            }
            places[id.index()] = place;
            nodes.push(node);
        }
        let results = roots.iter().filter_map(|root| *registers.get(places[root.index()])?);
        results.for_each(|register| nodes[register].readers += 1);
        Self { body, nodes, order: Vec::new(), in_use: 0, most_in_use: 0 }
    }

    fn in_use_after(&self, place: usize) -> usize {
        let node = &self.nodes[place];
        let loaded = node.loads.iter().filter(|&&load| self.nodes[load].finished.is_none()).count();
        let freed =
            node.reads.iter().map(|&read| &self.nodes[read]).filter(|read| read.needs_register && read.readers == 1);
        self.in_use + loaded + usize::from(node.needs_register && node.readers > 0) - freed.count()
    }

    fn earliest(&self, place: usize) -> u32 {
        self.nodes[place].reads.iter().filter_map(|&read| self.nodes[read].finished).max().unwrap_or(0)
    }

    fn place(&mut self, place: usize, now: u32) {
        if self.nodes[place].finished.is_some() {
            return;
        }
        self.nodes[place].loads.clone().into_iter().for_each(|load| self.place(load, 0));
        self.in_use = self.in_use_after(place);
        self.most_in_use = self.most_in_use.max(self.in_use);
        self.order.push(self.body[place]);
        self.nodes[place].finished = Some(now + self.nodes[place].latency);
        self.nodes[place].reads.clone().into_iter().for_each(|read| self.nodes[read].readers -= 1);
    }

    /// The order for `copies` interleaved copies that aim at `registers` each, and the most that each then needs.
    pub(super) fn order(mut self, copies: usize, registers: usize) -> (Vec<Id>, usize) {
        let (loads, mut ready): (Vec<usize>, Vec<usize>) = (0..self.body.len())
            .filter(|&place| self.nodes[place].waits_for == 0)
            .partition(|&place| self.nodes[place].is_load);
        let mut now = 0;
        while !ready.is_empty() {
            let fits = |&index: &usize| index == 0 || self.in_use_after(ready[index]) <= registers;
            let soonest =
                (0..ready.len().min(LOOKAHEAD)).filter(fits).min_by_key(|&index| self.earliest(ready[index]).max(now));
            let next = ready.remove(soonest.unwrap_or(0));
            now = now.max(self.earliest(next));
            self.place(next, now);
            now += if self.nodes[next].latency > 0 { ISSUE * copies as u32 } else { 0 };
            for follower in std::mem::take(&mut self.nodes[next].followers) {
                self.nodes[follower].waits_for -= 1;
                if self.nodes[follower].waits_for == 0 {
                    ready.insert(ready.partition_point(|&other| other < follower), follower);
                }
            }
        }
        // These are stored or folded as they are.
        loads.into_iter().for_each(|load| self.place(load, 0));
        (self.order, self.most_in_use)
    }
}

/// The instructions that are considered at each step, which keeps the time linear.
const LOOKAHEAD: usize = 8;
