//! The scalar ops: one row each, with its name, dtypes, parameters, expansion and error bound.
#![forbid(unsafe_code)]

mod table;

use std::fmt;

pub(crate) use table::op_table;

use crate::{
    dtype::DType,
    error::{ErrorKind, Result},
    math,
    prim::Val,
};

/// Any scalar op.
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

struct Row<const N: usize> {
    kind: Kind,
    expand: for<'a> fn([Val<'a>; N]) -> Val<'a>,
}

macro_rules! constructors {
    ($($name:ident $kind:ident),*) => {$(
        const fn $name<const N: usize>(expand: for<'a> fn([Val<'a>; N]) -> Val<'a>) -> Row<N> {
            Row { kind: Kind::$kind, expand }
        }
    )*};
}
constructors!(arithmetic Arithmetic, test Test, bitwise Bitwise, float Float);

struct Facts {
    name: &'static str,
    doc: &'static str,
    operands: &'static [&'static str],
    params: &'static [Param],
    kind: Kind,
    expand: for<'a> fn(&[Val<'a>]) -> Val<'a>,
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
                        name: stringify!($name),
                        doc: concat!($($doc),*),
                        operands: &[$(stringify!($operand)),*],
                        params: &[$($(Param { name: stringify!($param), default: $default }),*)?],
                        kind: $row.kind,
                        expand: |args| ($row.expand)(std::array::from_fn(|index| args[index])),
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
        self.facts().name.trim_start_matches("r#")
    }

    /// Other names, such as NumPy's.
    pub fn aliases(self) -> &'static [&'static str] {
        &[]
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

    /// The result's dtype for operands of `dtype`, or an error if the op does not take that dtype.
    pub fn result_dtype(self, dtype: DType) -> Result<DType> {
        match self.kind() {
            Kind::Test => Ok(DType::Bool),
            Kind::Bitwise if dtype.is_float() => {
                Err(ErrorKind::UnsupportedDType { op: self.name(), dtype, accepted: "integers" }.into())
            }
            _ => Ok(dtype),
        }
    }

    pub(crate) fn kind(self) -> Kind {
        self.facts().kind
    }

    /// About how many additions it is worth on `dtype`. The planner recomputes only what is cheap.
    pub(crate) fn cost(self, _dtype: DType) -> u32 {
        if self.kind() == Kind::Float { 16 } else { 1 }
    }

    /// The op as primitives, on any dtype that it takes. `args` are the operands and then the parameters.
    pub(crate) fn expand<'a>(self, args: &[Val<'a>]) -> Val<'a> {
        if self == TOp::Where.into() {
            return (self.facts().expand)(args);
        }
        let dtype = args[0].dtype();
        let working = match self.kind() {
            Kind::Float => dtype.compute_float(),
            _ if dtype.is_half() => DType::F32,
            _ if dtype == DType::Bool => DType::U8,
            _ => dtype,
        };
        let args: Vec<_> = args.iter().map(|arg| arg.cast(working)).collect();
        let result = (self.facts().expand)(&args);
        if self.kind() == Kind::Test { result } else { result.cast(dtype) }
    }
}

impl fmt::Display for ScalarOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
