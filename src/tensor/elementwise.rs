//! Scalar ops on tensors: promotion, and a method for each row of the op table.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Arg, Args, Literal, Operand, Tensor};
use crate::{
    dtype::{Constant, DType},
    error::{Error, Result},
    graph::Lanewise,
    ops::{BOp, Kind, ScalarOp, TOp, UOp, op_table},
};

type Operands = SmallVec<[Operand; 3]>;

impl Tensor {
    /// Any scalar op, on its operands and then its parameters. The operands are promoted and broadcast.
    ///
    /// Parameters that are left out or absent take their defaults. An absent bound of `clamp` is open.
    ///
    /// ```
    /// use tensorlift::{DType, ScalarOp, Tensor};
    ///
    /// let bytes = Tensor::from(vec![0u8, 128, 255]);
    /// let divide = ScalarOp::from_name("divide").unwrap();
    /// assert_eq!(Tensor::scalar_op(divide, [bytes.into(), 255.into()]).dtype()?, DType::F32);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    #[track_caller]
    pub fn scalar_op(op: impl Into<ScalarOp>, args: impl IntoIterator<Item = Operand>) -> Self {
        let mut operands = Operands::new();
        args.into_iter().for_each(|arg| operands.push(arg));
        Self::defer(build(op.into(), &mut operands))
    }

    /// The values in another dtype, as [`Scalar::cast`](crate::Scalar::cast) gives them.
    #[track_caller]
    pub fn cast(&self, dtype: DType) -> Self {
        if self.dtype().is_ok_and(|own| own == dtype) {
            self.clone()
        } else {
            Self::apply(Lanewise::Cast(dtype), [self])
        }
    }

    /// The same bits as another dtype of that size.
    #[track_caller]
    pub fn bitcast(&self, dtype: DType) -> Self {
        Self::apply(Lanewise::Bitcast(dtype), [self])
    }
}

fn build(op: ScalarOp, args: &mut Operands) -> Result<Tensor> {
    let (name, arity, params) = (op.name(), op.operands().len(), op.params());
    if !(arity..=arity + params.len()).contains(&args.len()) {
        let cause =
            format!("it takes {arity} operands and up to {} parameters, not {} in all", params.len(), args.len());
        return Err(Error::argument(name, cause));
    }
    if op == TOp::Clamp.into() && args[1..].iter().any(|bound| matches!(bound, Operand::Absent)) {
        return open_clamp(args);
    }
    if matches!(op, ScalarOp::BOp(BOp::LogicalAnd | BOp::LogicalOr | BOp::LogicalXor) | ScalarOp::UOp(UOp::LogicalNot))
    {
        args.iter_mut().for_each(reduce_to_truth);
    }
    let conditions = usize::from(op == TOp::Where.into());
    let dtype = operand_dtype(op.kind(), &args[conditions..arity])?;
    if let ScalarOp::BOp(op) = op
        && let Some(answer) = compare_out_of_range(op, args, dtype)?
    {
        return Ok(answer);
    }
    let (mut given, mut typed) = (args.iter_mut().map(|arg| std::mem::replace(arg, Operand::Absent)), Args::new());
    for (index, operand) in given.by_ref().take(arity).enumerate() {
        typed.push(operand.into_arg(name, if index < conditions { DType::Bool } else { dtype })?);
    }
    for param in params {
        typed.push(given.next().unwrap_or(Operand::Absent).or(param.default).into_arg(name, dtype.compute_float())?);
    }
    if matches!(op, ScalarOp::BOp(BOp::Pow) | ScalarOp::UOp(UOp::Powi))
        && let Some(exponent) = typed[1].value()
        && let Some(small) = (-1..=4).find(|&small| f64::from(small) == exponent.get::<f64>())
    {
        typed[1] = Arg::Constant(Constant::new(small).cast(dtype.compute_float()));
        return Tensor::lazy(UOp::Powi.into(), typed);
    }
    Tensor::lazy(op.into(), typed)
}

/// The dtype that every operand is brought to.
fn operand_dtype(kind: Kind, operands: &[Operand]) -> Result<DType> {
    let numbers = || operands.iter().filter_map(Operand::number);
    let wants_float = kind == Kind::Float || numbers().any(|number| matches!(number, Literal::Float(_)));
    Ok(match Operand::promoted(operands)? {
        Some(dtype) if wants_float => dtype.to_float(),
        None if wants_float => DType::F64,
        None | Some(DType::Bool) if numbers().any(|number| matches!(number, Literal::Int(_))) => DType::I64,
        dtype => dtype.unwrap_or(DType::Bool),
    })
}

fn open_clamp(args: &mut Operands) -> Result<Tensor> {
    let op = match args[1..] {
        [Operand::Absent, Operand::Absent] => UOp::Positive.into(),
        [Operand::Absent, _] => BOp::ClampMax.into(),
        _ => BOp::ClampMin.into(),
    };
    let x = args.remove(0);
    args.retain(|bound| !matches!(bound, Operand::Absent));
    args.insert(0, x);
    build(op, args)
}

/// Only a number's truth matters to a logical op, so it need not fit the tensor's dtype.
fn reduce_to_truth(operand: &mut Operand) {
    if let Operand::Literal(number) | Operand::Scalar(number) = operand {
        *number = Literal::Bool(number.to_f64() != 0.0);
    }
}

/// The true answer of a comparison with an integer that `dtype` cannot hold. `None` for anything else.
fn compare_out_of_range(op: BOp, args: &[Operand], dtype: DType) -> Result<Option<Tensor>> {
    let holds = match op {
        BOp::Eq => Ordering::is_eq,
        BOp::Ne => Ordering::is_ne,
        BOp::Lt => Ordering::is_lt,
        BOp::Le => Ordering::is_le,
        BOp::Gt => Ordering::is_gt,
        BOp::Ge => Ordering::is_ge,
        _ => return Ok(None),
    };
    let overflows = |number: Literal| {
        matches!(number, Literal::Int(_))
            && !number.to_constant(dtype).is_ok_and(|value| value.get::<f64>().is_finite())
    };
    if !args.iter().filter_map(Operand::number).any(overflows) {
        return Ok(None);
    }
    if dtype.is_float() {
        let widened = args.iter().map(|arg| arg.clone().into_arg(ScalarOp::from(op).name(), DType::F32));
        return Tensor::lazy(op.into(), widened.collect::<Result<_>>()?).map(Some);
    }
    // Every element lies on the same side of such an integer as zero does.
    let value = |operand: &Operand| match operand.number() {
        Some(Literal::Int(value)) => Ok(value),
        Some(Literal::Bool(value)) => Ok(value.into()),
        _ => operand.clone().into_arg(ScalarOp::from(op).name(), dtype).map(|_| 0),
    };
    let answer = holds(value(&args[0])?.cmp(&value(&args[1])?));
    let Some(tensor) = args.iter().find(|arg| arg.number().is_none()) else {
        return Ok(Some(Tensor::constant(answer)));
    };
    // A test that always has this answer, and takes the tensor's shape without knowing it.
    let test = if answer { UOp::IsFinite } else { UOp::IsNan };
    build(test.into(), &mut Operands::from_iter([tensor.clone()])).map(Some)
}

macro_rules! define_methods {
    ($($(#[$meta:meta])* $enum:ident {
        $($(#[doc = $doc:literal])* $variant:ident
            $name:ident($own:ident $(, $operand:ident)* $(; $($param:ident = $default:expr),*)?) = $row:expr;)*
    })*) => {
        /// A method for each scalar op, whose first operand is the tensor.
        /// The other operands and the parameters are tensors or numbers.
        impl Tensor {
            $($(
                $(#[doc = $doc])*
                #[doc = concat!("\n\n`self` is `", stringify!($own), "`.")]
                $($(#[doc = concat!("`", stringify!($param), "` is ", stringify!($default), " if it is `None`.")])*)?
                #[track_caller]
                pub fn $name(&self $(, $operand: impl Into<Operand>)* $($(, $param: impl Into<Operand>)*)?) -> Self {
                    Self::scalar_op($enum::$variant, [self.into() $(, $operand.into())* $($(, $param.into())*)?])
                }
            )*)*
        }
    };
}
op_table!(define_methods);
