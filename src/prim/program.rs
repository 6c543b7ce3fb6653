//! A straight-line program of primitives.

use std::{fmt, ops::Index};

use super::Prim;
use crate::dtype::{Constant, DType};

/// An instruction's place in its program, and so the name of its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(pub(super) u32);

impl Id {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// How often a value changes. It is computed no more often than that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Level {
    Uniform,
    Row,
    Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inst {
    pub prim: Prim,
    pub dtype: DType,
    pub level: Level,
    pub(super) args: [Id; 3],
}

impl Inst {
    /// The operands that its value comes from when no lane is rare.
    pub(crate) fn fast_args(&self) -> &[Id] {
        if self.prim == Prim::Rare { &self.args[2..] } else { self.args() }
    }

    pub(crate) fn args(&self) -> &[Id] {
        &self.args[..self.prim.arity()]
    }

    pub(crate) fn constant(&self) -> Option<Constant> {
        let Prim::Const(bits) = self.prim else { return None };
        Some(Constant::from_bits(self.dtype, bits))
    }
}

/// Instructions, each after its operands. Some may be dead: [`Program::needed`] lists the others.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub(super) insts: Vec<Inst>,
}

impl Program {
    pub(crate) fn len(&self) -> usize {
        self.insts.len()
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (Id, &Inst)> {
        self.insts.iter().enumerate().map(|(index, inst)| (Id(index as u32), inst))
    }

    /// The instructions that `roots` need, in order.
    pub(crate) fn needed(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        self.needed_through(roots, |inst, need| inst.args().iter().copied().for_each(need))
    }

    /// As `needed`, where `operands` says which of an instruction's count.
    pub(crate) fn needed_through(
        &self,
        roots: impl IntoIterator<Item = Id>,
        mut operands: impl FnMut(&Inst, &mut dyn FnMut(Id)),
    ) -> Vec<Id> {
        let mut live = vec![false; self.len()];
        roots.into_iter().for_each(|root| live[root.index()] = true);
        let mut needed = Vec::new();
        for (id, inst) in self.iter().rev() {
            if live[id.index()] {
                needed.push(id);
                operands(inst, &mut |arg| live[arg.index()] = true);
            }
        }
        needed.reverse();
        needed
    }
}

impl Index<Id> for Program {
    type Output = Inst;

    fn index(&self, id: Id) -> &Inst {
        &self.insts[id.index()]
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.constant() {
            Some(constant) => write!(f, "{constant:?}"),
            None => {
                write!(f, "{}.{}", format!("{:?}", self.prim).to_lowercase(), self.dtype)?;
                self.args().iter().try_for_each(|arg| write!(f, " {arg}"))
            }
        }
    }
}
