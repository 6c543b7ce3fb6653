//! The scalar ops: one row each, with its name, dtypes, parameters, expansion and error bound.
#![forbid(unsafe_code)]

mod row;
mod table;

use std::{array, fmt};

pub(crate) use row::Kind;
use row::{Traits, activation, arithmetic, bitwise, elementary, float, special, test};
use smallvec::SmallVec;
pub(crate) use table::op_table;

use crate::{
    dtype::DType,
    error::{ErrorKind, Result},
    math::{
        self,
        division::{self, Toward},
        exact, integer,
    },
    prim::Val,
};

/// Any scalar op.
///
/// ```
/// use tensorlift::{DType, ScalarOp, UOp};
///
/// let op = ScalarOp::from_name("arcsin").unwrap();
/// assert_eq!((op, op.max_ulp()), (UOp::Asin.into(), 3.5));
/// assert!(ScalarOp::from(UOp::Popcount).result_dtype(DType::F32).is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ScalarOp {
    UOp(UOp),
    BOp(BOp),
    TOp(TOp),
}

/// A named number that tunes an op, such as the `alpha` of `elu`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Param {
    /// Its keyword.
    pub name: &'static str,
    /// Its value when none is given.
    pub default: f64,
}

struct Facts {
    name: &'static str,
    doc: &'static str,
    operands: &'static [&'static str],
    params: &'static [Param],
    traits: Traits,
    expand: for<'a> fn(&[Val<'a>]) -> Val<'a>,
}

/// `where` is a keyword, so its method is `r#where`.
const fn unraw(name: &'static str) -> &'static str {
    if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }
}

macro_rules! define_ops {
    ($($(#[$meta:meta])* $enum:ident {
        $($(#[doc = $doc:literal])* $variant:ident $name:ident($($operand:ident),* $(; $($param:ident = $default:expr),*)?) = $row:expr;)*
    })*) => {
        $(
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $enum { $($(#[doc = $doc])* $variant,)* }

            impl From<$enum> for ScalarOp {
                fn from(op: $enum) -> Self {
                    Self::$enum(op)
                }
            }
        )*

        impl ScalarOp {
            /// Every op.
            pub const ALL: &[Self] = &[$($(Self::$enum($enum::$variant),)*)*];

            fn facts(self) -> &'static Facts {
                match self {
                    $($(Self::$enum($enum::$variant) => &const { Facts {
                        name: unraw(stringify!($name)),
                        doc: concat!($($doc),*),
                        operands: &[$(stringify!($operand)),*],
                        params: &[$($(Param { name: stringify!($param), default: $default }),*)?],
                        traits: $row.traits,
                        expand: |args| {
                            let row = const { $row };
                            let expand = if args[0].dtype().is_int() { row.on_ints } else { row.on_floats };
                            expand(array::from_fn(|index| args[index]))
                        },
                    } },)*)*
                }
            }
        }
    };
}
op_table!(define_ops);

impl ScalarOp {
    /// The op with this name or alias.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name() == name || op.aliases().contains(&name))
    }

    /// The name in programs and messages.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// Other names, such as NumPy's.
    pub fn aliases(self) -> &'static [&'static str] {
        self.facts().traits.aliases
    }

    /// What it computes, in a sentence or two.
    pub fn doc(self) -> &'static str {
        self.facts().doc.trim()
    }

    /// The names of its operands.
    pub fn operands(self) -> &'static [&'static str] {
        self.facts().operands
    }

    /// Its parameters. In a graph they follow the operands, in the dtype [`DType::compute_float`].
    pub fn params(self) -> &'static [Param] {
        self.facts().params
    }

    /// The most by which an `f32` or `f64` result misses the true value, in units in the last place.
    /// It is zero for an exact op, whose result is defined bit for bit.
    pub fn max_ulp(self) -> f64 {
        self.facts().traits.ulp
    }

    /// Whether its two operands can be swapped without changing a bit, a NaN's aside.
    pub fn is_commutative(self) -> bool {
        self.facts().traits.commutative
    }

    /// The result's dtype for operands of `dtype`, or an error if the op does not take that dtype.
    pub fn result_dtype(self, dtype: DType) -> Result<DType> {
        let takes_bool = self.facts().traits.takes_bool;
        match self.kind() {
            Kind::Test => Ok(DType::Bool),
            Kind::Bitwise if dtype.is_float() || dtype == DType::Bool && !takes_bool => {
                let accepted = if takes_bool { "integers and bool" } else { "integers" };
                Err(ErrorKind::UnsupportedDType { op: self.name(), dtype, accepted }.into())
            }
            _ => Ok(dtype),
        }
    }

    pub(crate) fn kind(self) -> Kind {
        self.facts().traits.kind
    }

    /// About how many additions it is worth on `dtype`. The planner recomputes only what is cheap.
    pub(crate) fn cost(self, dtype: DType) -> u32 {
        let cost = self.facts().traits.cost;
        match self.working_dtype(dtype) {
            DType::F64 if self.max_ulp() > 0.0 => cost * 3 / 2,
            working if working != dtype => cost + 2,
            _ => cost,
        }
    }

    /// The dtype in which the expansion is given operands of `dtype`.
    fn working_dtype(self, dtype: DType) -> DType {
        match self.kind() {
            _ if dtype.is_half() && self.facts().traits.takes_halves => dtype,
            kind if dtype.is_float() || kind == Kind::Float => dtype.compute_float(),
            Kind::Arithmetic | Kind::Test if dtype == DType::Bool => DType::U8,
            _ => dtype,
        }
    }

    /// The op as primitives, on any dtype that it takes. `args` are the operands and then the parameters.
    pub(crate) fn expand<'a>(self, args: &[Val<'a>]) -> Val<'a> {
        if self == TOp::Where.into() {
            return (self.facts().expand)(args);
        }
        let dtype = args[0].dtype();
        let working = self.working_dtype(dtype);
        let (operands, params) = args.split_at(self.operands().len());
        if dtype == DType::Bool
            && working != dtype
            && let Some(unknown) = operands.iter().position(|operand| operand.constant().is_none())
        {
            return self.expand_by_cases(args, unknown);
        }
        let operands = operands.iter().map(|operand| operand.cast(working));
        let params = params.iter().map(|param| param.cast(dtype.compute_float()));
        let result = (self.facts().expand)(&operands.chain(params).collect::<SmallVec<[_; 3]>>());
        if self.kind() == Kind::Test {
            result
        } else if dtype == DType::BF16 && self.facts().traits.lossless {
            (result.unsigned_bits() >> 16).cast(DType::U16).bitcast(dtype)
        } else {
            result.cast(dtype)
        }
    }

    /// Tries a bool operand both ways. So every op on bools folds to its truth table, and stays in mask registers.
    fn expand_by_cases<'a>(self, args: &[Val<'a>], index: usize) -> Val<'a> {
        let mask = args[index];
        let [yes, no] = [true, false].map(|value| {
            let mut args = SmallVec::<[_; 3]>::from_slice(args);
            args[index] = mask.lit(value);
            self.expand(&args)
        });
        if yes.id() == no.id() {
            yes
        } else if yes.id() == (!no).id() {
            mask ^ no
        } else if yes.constant() == Some(true.into()) {
            mask | no
        } else {
            mask.select(yes, no)
        }
    }
}

impl fmt::Display for ScalarOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
