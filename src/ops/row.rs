//! What a row of the table says of its op.

use crate::prim::Val;

/// How an op treats the dtypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Has a meaning of its own on floats and integers.
    Arithmetic,
    /// As `Arithmetic`, giving `bool`.
    Test,
    /// Refused on floats.
    Bitwise,
    /// Computed in float. `Tensor` and the text language promote integers to a float first.
    Float,
}

/// An op as primitives. It is given its operands and then its parameters.
type Expansion<const N: usize> = for<'a> fn([Val<'a>; N]) -> Val<'a>;

pub(super) struct Row<const N: usize> {
    pub traits: Traits,
    pub on_floats: Expansion<N>,
    pub on_ints: Expansion<N>,
}

/// The part of a row that does not depend on the number of arguments.
#[derive(Clone, Copy)]
pub(super) struct Traits {
    pub kind: Kind,
    pub aliases: &'static [&'static str],
    pub ulp: f64,
    pub cost: u32,
    pub commutative: bool,
    pub takes_bool: bool,
    pub takes_halves: bool,
    pub lossless: bool,
}

const fn row<const N: usize>(kind: Kind, expand: Expansion<N>) -> Row<N> {
    let takes_bool = !matches!(kind, Kind::Bitwise);
    let traits = Traits {
        kind,
        aliases: &[],
        ulp: 0.0,
        cost: 1,
        commutative: false,
        takes_bool,
        takes_halves: false,
        lossless: false,
    };
    Row { traits, on_floats: expand, on_ints: expand }
}

pub(super) const fn arithmetic<const N: usize>(expand: Expansion<N>) -> Row<N> {
    row(Kind::Arithmetic, expand)
}

pub(super) const fn test<const N: usize>(expand: Expansion<N>) -> Row<N> {
    row(Kind::Test, expand)
}

pub(super) const fn bitwise<const N: usize>(expand: Expansion<N>) -> Row<N> {
    row(Kind::Bitwise, expand)
}

pub(super) const fn float<const N: usize>(expand: Expansion<N>) -> Row<N> {
    row(Kind::Float, expand)
}

pub(super) const fn elementary<const N: usize>(expand: Expansion<N>) -> Row<N> {
    float(expand).ulp(3.5).cost(20)
}

pub(super) const fn activation<const N: usize>(expand: Expansion<N>) -> Row<N> {
    float(expand).ulp(6.0).cost(24)
}

pub(super) const fn special<const N: usize>(expand: Expansion<N>) -> Row<N> {
    float(expand).ulp(16.0).cost(48)
}

impl<const N: usize> Row<N> {
    /// The meaning on integers, where it is not the same code as on floats.
    pub(super) const fn ints(mut self, expand: Expansion<N>) -> Self {
        self.on_ints = expand;
        self
    }

    /// Lets a bitwise op take `bool`, as one bit.
    pub(super) const fn and_bools(mut self) -> Self {
        self.traits.takes_bool = true;
        self
    }

    /// Hands the expansion 16-bit floats as they are, and not widened to `f32`.
    pub(super) const fn own_bits(mut self) -> Self {
        self.traits.takes_halves = true;
        self
    }

    /// The result has no more significant bits than the operands, so narrowing it needs no rounding.
    pub(super) const fn lossless(mut self) -> Self {
        self.traits.lossless = true;
        self
    }

    pub(super) const fn alias(mut self, names: &'static [&'static str]) -> Self {
        self.traits.aliases = names;
        self
    }

    /// The bound on the error in `f32` and `f64`.
    pub(super) const fn ulp(mut self, bound: f64) -> Self {
        self.traits.ulp = bound;
        self
    }

    /// About how many simple vector instructions it takes.
    pub(super) const fn cost(mut self, instructions: u32) -> Self {
        self.traits.cost = instructions;
        self
    }

    /// Swapping the operands changes no bit, a NaN's aside.
    pub(super) const fn commutative(mut self) -> Self {
        self.traits.commutative = true;
        self
    }
}
