//! The ops of a graph, and the dtypes that they take.

use std::sync::Arc;

use super::{Axes, ViewOp};
use crate::{
    dtype::{Constant, DType},
    error::{Error, ErrorKind, Result},
    ops::{BOp, ScalarOp, TOp, UOp},
    prim::Val,
};

/// What a node of a [`Graph`](super::Graph) computes. Operands share a dtype, and nothing is promoted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Op {
    /// The graph's input with this index.
    Input(usize),
    /// A value of rank 0 that is compiled into the code.
    Constant(Constant),
    /// An op on each element of its operands, which broadcast.
    Lanewise(Lanewise),
    /// The operand, rearranged.
    View(ViewOp),
    /// Combines the elements along `axes`. With `keepdims` those axes stay, with size 1.
    Reduce { reduction: Reduction, axes: Axes, keepdims: bool },
    /// The number of the operand's elements along `axes`, as a value of rank 0. The operand is not read.
    Count { axes: Axes, dtype: DType },
    /// Running sums along an axis.
    Cumsum { axis: isize },
    /// NumPy's `a @ b`.
    Matmul,
    /// Joins one or more operands along an axis.
    Concat { axis: isize },
    /// Surrounds the first operand with the second, which has rank 0.
    /// There is a width before and after for each axis, or one pair for all.
    Pad { widths: Arc<[(usize, usize)]> },
    /// Picks from the first operand along an axis. The second holds integers; negative ones count from the end.
    Take { axis: isize },
}

/// An op whose every result depends on one element of each operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanewise {
    /// A row of the op table. Its parameters follow its operands, in the dtype [`DType::compute_float`].
    Scalar(ScalarOp),
    /// The value in another dtype, as [`Scalar::cast`](crate::Scalar::cast) gives it.
    Cast(DType),
    /// The same bits as another dtype of that size.
    Bitcast(DType),
}

/// How [`Op::Reduce`] combines elements. The dtype stays, except that positions are `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum. Integers wrap, bools are or-ed, and 16-bit floats accumulate in `f32`.
    Sum,
    /// `Sum`, for weights from 0 to 1, as in a softmax. It rounds only once on a short row, which `Sum` adds in order.
    /// With an infinite element it may be NaN.
    WeightSum,
    /// The product, like `Sum`. Bools are and-ed.
    Prod,
    /// The largest, or NaN if there is one.
    Max,
    /// The smallest, or NaN if there is one.
    Min,
    /// The largest that is not NaN, with either zero as `+0`. Of no such floats, it is minus infinity.
    /// It is cheaper than `Max`, and all that a softmax needs.
    NanMax,
    /// The row-major position, among the reduced axes, of the first largest or the first NaN.
    ArgMax,
    /// The position of the first smallest or the first NaN.
    ArgMin,
}

impl Reduction {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::WeightSum => "weight_sum",
            Self::Prod => "prod",
            Self::Max => "max",
            Self::Min => "min",
            Self::NanMax => "nanmax",
            Self::ArgMax => "argmax",
            Self::ArgMin => "argmin",
        }
    }
}

impl Lanewise {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Scalar(op) => op.name(),
            Self::Cast(_) => "cast",
            Self::Bitcast(_) => "bitcast",
        }
    }

    /// The op as primitives.
    pub(crate) fn expand<'a>(self, args: &[Val<'a>]) -> Val<'a> {
        match self {
            Self::Scalar(op) => op.expand(args),
            Self::Cast(to) => args[0].cast(to),
            Self::Bitcast(to) => args[0].bitcast(to),
        }
    }

    /// About how many additions it is worth, on operands of `dtype`.
    pub(crate) fn cost(self, dtype: DType) -> u32 {
        match self {
            Self::Scalar(op) => op.cost(dtype),
            Self::Cast(to) if to.is_half() || dtype.is_float() && to.is_int() => 4,
            Self::Cast(_) => 1,
            Self::Bitcast(_) => 0,
        }
    }

    pub(crate) fn result_dtype(self, args: &[DType]) -> Result<DType> {
        let name = self.name();
        let op = match self {
            Self::Scalar(op) => op,
            Self::Cast(to) => return exactly(name, args).map(|[_]| to),
            Self::Bitcast(to) => {
                let [from] = exactly(name, args)?;
                let fits = from.size() == to.size() && (from == DType::Bool) == (to == DType::Bool);
                let refusal = || Error::argument(name, format!("{from} and {to} are not numbers of one size"));
                return fits.then_some(to).ok_or_else(refusal);
            }
        };
        check_count(name, op.operands().len() + op.params().len(), args)?;
        let (mut operands, params) = args.split_at(op.operands().len());
        if op == TOp::Where.into() {
            if operands[0] != DType::Bool {
                return Err(Error::argument(name, format!("the condition is {}, not bool", operands[0])));
            }
            operands = &operands[1..];
        }
        let dtype = shared(name, operands)?;
        if let Some(param) = params.iter().find(|&&param| param != dtype.compute_float()) {
            return Err(Error::argument(
                name,
                format!("on {dtype}, parameters are {}, not {param}", dtype.compute_float()),
            ));
        }
        op.result_dtype(dtype)
    }
}

impl Op {
    /// The name in programs and messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Input(_) => "input",
            Self::Constant(_) => "constant",
            Self::Lanewise(op) => op.name(),
            Self::View(view) => view.name(),
            Self::Reduce { reduction, .. } => reduction.name(),
            Self::Count { .. } => "count",
            Self::Cumsum { .. } => "cumsum",
            Self::Matmul => "matmul",
            Self::Concat { .. } => "concat",
            Self::Pad { .. } => "pad",
            Self::Take { .. } => "take",
        }
    }

    /// The result's dtype for operands of these dtypes, or why the op does not take them.
    pub fn result_dtype(&self, args: &[DType]) -> Result<DType> {
        let name = self.name();
        match self {
            Self::Input(_) => Err(Error::argument(name, "an input is made by Graph::input")),
            Self::Constant(value) => exactly(name, args).map(|[]| value.dtype()),
            Self::Lanewise(op) => op.result_dtype(args),
            Self::Reduce { reduction: Reduction::ArgMax | Reduction::ArgMin, .. } => {
                exactly(name, args).map(|[_]| DType::I64)
            }
            Self::View(_) | Self::Reduce { .. } | Self::Cumsum { .. } => exactly(name, args).map(|[dtype]| dtype),
            Self::Count { dtype, .. } => exactly(name, args).map(|[_]| *dtype),
            Self::Matmul | Self::Pad { .. } => shared(name, &exactly::<2>(name, args)?),
            Self::Concat { .. } => shared(name, args),
            Self::Take { .. } => match exactly(name, args)? {
                [dtype, indices] if indices.is_int() => Ok(dtype),
                [_, indices] => Err(Error::argument(name, format!("the indices are {indices}, not integers"))),
            },
        }
    }
}

fn check_count(op: &'static str, wanted: usize, args: &[DType]) -> Result<()> {
    if args.len() == wanted {
        return Ok(());
    }
    Err(Error::argument(op, format!("it takes {wanted} operands and parameters, not {}", args.len())))
}

fn exactly<const N: usize>(op: &'static str, args: &[DType]) -> Result<[DType; N]> {
    check_count(op, N, args).map(|()| std::array::from_fn(|index| args[index]))
}

pub(super) fn shared(op: &'static str, args: &[DType]) -> Result<DType> {
    let &left = args.first().ok_or_else(|| Error::argument(op, "it needs at least one operand"))?;
    match args.iter().find(|&&right| right != left) {
        Some(&right) => Err(ErrorKind::MixedDTypes { op, left, right }.into()),
        None => Ok(left),
    }
}

macro_rules! scalar_ops {
    ($($type:ty),*) => {$(
        impl From<$type> for Lanewise {
            fn from(op: $type) -> Self {
                Self::Scalar(op.into())
            }
        }

        impl From<$type> for Op {
            fn from(op: $type) -> Self {
                Self::Lanewise(op.into())
            }
        }
    )*};
}
scalar_ops!(ScalarOp, UOp, BOp, TOp);

impl From<Lanewise> for Op {
    fn from(op: Lanewise) -> Self {
        Self::Lanewise(op)
    }
}

impl From<ViewOp> for Op {
    fn from(view: ViewOp) -> Self {
        Self::View(view)
    }
}
