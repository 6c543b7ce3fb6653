//! The values of one vector of columns, or of one row, with the slow sides that its lanes need.

use cranelift_codegen::{
    ir::{InstBuilder, Value},
    packed_option::PackedOption,
};
use smallvec::SmallVec;

use super::{
    Shift,
    emit::{Count, Emitter},
    kernel::Kernel,
    schedule::Sides,
};
use crate::{
    dtype::DType,
    prim::{Id, Level, Prim, Program},
};

/// What has been computed, by instruction. Constants are not kept: they are made where they are used.
#[derive(Clone, Default)]
pub(super) struct Values(Vec<PackedOption<Value>>);

impl Values {
    pub(super) fn new(program: &Program) -> Self {
        Self(vec![None.into(); program.len()])
    }

    pub(super) fn get(&self, id: Id) -> Value {
        self.0[id.index()].expect("operands are computed first")
    }

    pub(super) fn set(&mut self, id: Id, value: Value) {
        self.0[id.index()] = value.into();
    }
}

/// How a loop reads a uniform or row value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// In every lane. A mask is made for lanes of this size.
    Lanes(usize),
    Scalar,
}

/// The state of a careful computation.
#[derive(Clone, Copy)]
pub(super) struct Care {
    /// The mask of the lanes that stand for real elements.
    active: Value,
    pub stay: Option<Stay>,
    /// How many slow sides this is within.
    depth: usize,
}

/// How long the careful loop goes on before it tries the hot loop again.
#[derive(Clone, Copy)]
pub(super) struct Stay {
    pub until: Value,
    pub column: Value,
    pub end: Value,
}

impl Care {
    pub(super) fn new(active: Value, stay: Option<Stay>) -> Self {
        Self { active, stay, depth: 0 }
    }
}

/// Slow sides within this many others get no branch. What is computed in a branch is lost after it, so unbounded
/// nesting could repeat work exponentially.
const DEEPEST_BRANCH: usize = 2;

impl Kernel<'_, '_> {
    /// A value in the current lanes. `size` is the lane size that a mask is wanted for.
    pub(super) fn operand(&mut self, values: &Values, id: Id, size: usize) -> Value {
        let inst = &self.program[id];
        match inst.constant() {
            Some(constant) => self.emit.constant(constant),
            None if inst.level == Level::Element || self.setup.is_none() => values.get(id),
            None if inst.dtype == DType::Bool => self.spread(id, Form::Lanes(size)),
            None => self.spread(id, Form::Lanes(inst.dtype.size())),
        }
    }

    pub(super) fn spread(&mut self, id: Id, form: Form) -> Value {
        let (scalar, dtype) = (self.scalars.get(id), self.program[id].dtype);
        let make = |emit: &mut Emitter| match form {
            Form::Scalar => emit.first_lane(scalar),
            Form::Lanes(size) if dtype == DType::Bool => emit.broadcast_mask(scalar, size),
            Form::Lanes(_) => emit.broadcast(scalar, dtype),
        };
        let setup = self.setup.as_mut().expect("only loops spread values");
        *setup.spread.entry((id, form)).or_insert_with(|| self.emit.within(setup.block, make))
    }

    /// An instruction that is a function of its operands' lanes.
    pub(super) fn apply(&mut self, values: &Values, id: Id) -> Value {
        let program = self.program;
        let (prim, dtype) = (program[id].prim, program[id].dtype);
        let mut args: SmallVec<[Id; 3]> = program[id].args().into();
        match (prim, &mut args[..]) {
            (Prim::Shl | Prim::Shr, &mut [x, count]) => return self.shift(values, prim, x, count),
            // Cranelift overwrites the first factor on x86, and the newer one is the likelier to be dead.
            (Prim::Fma, [a, b, _]) if (program[*a].level, *a) < (program[*b].level, *b) => std::mem::swap(a, b),
            _ => {}
        }
        let from = program[args[args.len() - 1]].dtype;
        let size = if from == DType::Bool { self.emit.widest() } else { from.size() };
        let args: SmallVec<[Value; 3]> = args.into_iter().map(|arg| self.operand(values, arg, size)).collect();
        self.emit.apply(prim, from, dtype, &args)
    }

    fn shift(&mut self, values: &Values, prim: Prim, x: Id, count: Id) -> Value {
        let dtype = self.program[x].dtype;
        let shift = match prim {
            Prim::Shl => Shift::Left,
            _ if dtype.is_signed_int() => Shift::Arithmetic,
            _ => Shift::Logical,
        };
        let count = match self.program[count].constant() {
            Some(constant) => Count::Constant(constant.bits() as u32),
            None if self.program[count].level == Level::Element || self.emit.target.shifts_by_lane(dtype) => {
                Count::Lanes(self.operand(values, count, dtype.size()))
            }
            None if self.setup.is_some() => Count::Shared(self.spread(count, Form::Scalar)),
            None => Count::Shared(self.emit.first_lane(values.get(count))),
        };
        let x = self.operand(values, x, dtype.size());
        self.emit.shift(shift, x, count)
    }

    /// Where `value` lies, or will, at a column of an operand.
    pub(super) fn address(&mut self, operand: u32, column: Value, value: Id) -> Value {
        let start = self.row_start(operand);
        self.emit.element(start, column, self.program[value].dtype)
    }

    /// Computes `roots`, with the slow side of each `Rare` that an active lane needs. In a loop, the loads must be
    /// among `values` already.
    pub(super) fn compute_carefully(&mut self, values: &mut Values, roots: &[Id], care: &mut Care) {
        let (program, in_loop) = (self.program, self.setup.is_some());
        let sides = if care.depth < DEEPEST_BRANCH { Sides::Fast } else { Sides::Both };
        let known = |id: Id| values.0[id.index()].is_some() || in_loop && program[id].level < Level::Element;
        for id in self.scheduler.order(roots, sides, known) {
            let dtype = program[id].dtype;
            let value = match (program[id].prim, program[id].args()) {
                (Prim::Load(operand), _) => {
                    let address = self.row_start(operand);
                    self.emit.load(dtype, address, 0)
                }
                (Prim::Folded(index), _) => self.folded[&index],
                (Prim::Rare, _) if sides == Sides::Fast => self.rare(values, id, care),
                (Prim::Call(callout), &[mask, a, b]) => {
                    let mask = self.active_lanes(values, mask, care);
                    let args = [a, b].map(|arg| self.operand(values, arg, dtype.size()));
                    self.emit.call_out(callout, dtype, mask, args)
                }
                _ => self.apply(values, id),
            };
            values.set(id, value);
            self.emit.forget_constants();
        }
    }

    fn active_lanes(&mut self, values: &Values, mask: Id, care: &Care) -> Value {
        // The builder has removed whatever had a mask that is never set.
        if self.program[mask].constant().is_some() {
            return care.active;
        }
        let mask = self.operand(values, mask, self.emit.widest());
        self.emit.combine(Prim::And, DType::Bool, mask, care.active)
    }

    fn rare(&mut self, values: &Values, id: Id, care: &mut Care) -> Value {
        let &[mask, slow, fast] = self.program[id].args() else { unreachable!("a `Rare` has three operands") };
        let with_stay = |value, stay: Option<Value>| [value].into_iter().chain(stay).collect::<Vec<_>>();
        let (slow_side, join) = (self.emit.block(), self.emit.block());
        let fast = self.operand(values, fast, self.program[id].dtype.size());
        let mask = self.active_lanes(values, mask, care);
        let any = self.emit.any(mask);
        self.emit.branch(any, (slow_side, &[]), (join, &with_stay(fast, care.stay.map(|stay| stay.until))));

        self.emit.enter_cold(slow_side);
        let mut values = values.clone();
        self.compute_carefully(&mut values, &[slow], &mut Care { stay: None, depth: care.depth + 1, ..*care });
        let patched = self.apply(&values, id);
        // Rare lanes come in runs, so the next vector is done with care too.
        let until = care.stay.map(|stay| {
            let after_next = self.emit.advance(stay.column, 2 * self.emit.lanes);
            self.emit.ins().umin(after_next, stay.end)
        });
        self.emit.jump((join, &with_stay(patched, until)));

        let joined = if care.depth == 0 { self.emit.enter(join) } else { self.emit.enter_cold(join) };
        if let Some(stay) = &mut care.stay {
            stay.until = joined[1];
        }
        joined[0]
    }
}
