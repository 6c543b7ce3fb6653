//! The scalar ops, from their own table, and the other functions that work element by element.

use super::builtin::{Builtin, function};
use crate::{
    dtype::DType,
    graph::{Attribute, Graph},
    lang::{
        argument::Argument,
        context::Context,
        diagnostic::{Fault, Outcome},
        index::nonzero,
        object::Object,
        operator::scalar,
        syntax::Name,
    },
    ops::{BOp, ScalarOp, TOp, UOp},
    tensor::{Literal, Operand, Tensor},
};

pub(super) fn functions() -> Vec<Builtin> {
    let (round_op, where_op) = (ScalarOp::from(UOp::Round), ScalarOp::from(TOp::Where));
    let plain = ScalarOp::ALL.iter().copied().filter(|&op| op != round_op && op != where_op);
    let others = [
        function("round(x, decimals=0)", "The nearest number with so many decimals, with ties to even.", round)
            .alias(round_op.aliases()),
        function(
            "where(condition, a=None, b=None)",
            "`a` where the condition holds, else `b`. With neither, it is `nonzero`.",
            |context: &mut Context, condition: Object, a: Operand, b: Operand| match (a, b) {
                (Operand::Absent, Operand::Absent) => Object::tuple(nonzero(&condition.to_tensor(None)?, context)?),
                (a, b) => scalar(TOp::Where, &[condition.to_operand()?, a, b], context),
            },
        ),
        function(
            "cast(x, dtype)",
            "The values in another dtype. Floats truncate and saturate to integers, and integers wrap.",
            |x: Tensor, dtype: DType| x.cast(dtype),
        )
        .alias(&["astype", "to"]),
        function("bitcast(x, dtype)", "The same bits as another dtype of that size.", |x: Tensor, dtype: DType| {
            x.bitcast(dtype)
        })
        .alias(&["view"]),
        function(
            "isclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)",
            "`abs(a - b) <= atol + rtol * abs(b)`.",
            close,
        ),
        function(
            "allclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)",
            "Whether `isclose` holds throughout.",
            |a, b, rtol, atol, equal_nan| close(a, b, rtol, atol, equal_nan).all(.., false),
        ),
        function("array_equal(a, b)", "Whether the shapes and all the elements are equal.", |a: Tensor, b: Tensor| {
            let same_shape = a.shape()? == b.shape()?;
            Outcome::Ok(if same_shape { a.eq(&b).all(.., false) } else { Tensor::constant(false) })
        }),
        function(
            "onnx(op_type, *inputs, **attributes)",
            "An ONNX operator, written as `onnx.LeakyRelu(x, alpha=0.1)`. `None` is an absent input.",
            onnx,
        ),
    ];
    plain.map(scalar_function).chain(others).collect()
}

fn scalar_function(op: ScalarOp) -> Builtin {
    let is_bound = |at| at > 0 && op == TOp::Clamp.into();
    let operands = op.operands().iter().enumerate();
    let operands = operands.map(|(at, &name)| if is_bound(at) { format!("{name}=None") } else { name.into() });
    let params = op.params().iter().map(|param| format!("{}={}", param.name, param.default));
    let signature = format!("{op}({})", operands.chain(params).collect::<Vec<_>>().join(", "));
    let builtin = Builtin::new(signature.into(), op.doc(), move |call| {
        let operands = (0..call.remaining()).map(|_| call.next()).collect::<Outcome<Vec<Operand>>>()?;
        scalar(op, &operands, call.context)
    });
    builtin.alias(op.aliases())
}

/// Scales by an exact power of ten, as NumPy does.
fn round(context: &mut Context, x: Object, decimals: i64) -> Outcome<Object> {
    let dtype = x.to_tensor(None)?.dtype()?;
    if decimals == 0 || decimals > 0 && !dtype.is_float() {
        return scalar(UOp::Round, &[x.to_operand()?], context);
    }
    let scale = Operand::Literal(Literal::Float(10f64.powi(decimals.unsigned_abs().min(308) as i32)));
    let (there, back) = if decimals > 0 { (BOp::Mul, BOp::TrueDivide) } else { (BOp::TrueDivide, BOp::Mul) };
    let wide = if let Object::Number(_) = x { x } else { x.to_tensor(Some(dtype.compute_float()))?.into() };
    let scaled = scalar(there, &[wide.to_operand()?, scale.clone()], context)?;
    let rounded = scalar(UOp::Round, &[scaled.to_operand()?], context)?;
    Ok(match scalar(back, &[rounded.to_operand()?, scale], context)? {
        Object::Tensor(tensor) => tensor.cast(dtype).into(),
        Object::Number(number) if dtype.is_int() => Literal::Int(number.to_f64() as i128).into(),
        number => number,
    })
}

fn close(a: Tensor, b: Tensor, rtol: Operand, atol: Operand, equal_nan: bool) -> Tensor {
    let (a, b) = (a.cast(DType::F64), b.cast(DType::F64));
    let near = (&a - &b).abs().le(b.abs().mul(rtol).add(atol)) & b.isfinite() | a.eq(&b);
    if equal_nan { near | a.isnan() & b.isnan() } else { near }
}

impl Argument for Attribute {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        Ok(match *object {
            Object::Text(ref text) => Self::String(text.to_string()),
            Object::Number(Literal::Float(value)) => Self::Float(value),
            Object::Number(Literal::Bool(value)) => Self::Int(value.into()),
            Object::Number(_) => Self::Int(i64::of(object, context)?),
            _ => return Err(object.is_not("a number or a string")),
        })
    }
}

/// ONNX promotes nothing. A bare number takes the dtype of the last tensor, if it is of that kind.
fn onnx(op_type: Name, inputs: Vec<Object>, attributes: Vec<(Name, Attribute)>) -> Outcome<Tensor> {
    let dtype_of = |input: &Object| if let Object::Tensor(tensor) = input { tensor.dtype().ok() } else { None };
    let mut shared = inputs.iter().rev().find_map(dtype_of);
    if let ("Pow", [_, Object::Number(exponent)]) = (&*op_type, &inputs[..]) {
        // An exponent need not fit the base's dtype, and must keep its parity.
        let is_small = exponent.to_f64().abs() <= f64::from(1 << f32::MANTISSA_DIGITS);
        shared = shared.filter(|dtype| dtype.is_float() && is_small).map(DType::compute_float);
    }
    let typed = |input: &Object| match input {
        Object::None => Ok(None),
        Object::Number(Literal::Int(_)) => input.to_tensor(shared.filter(|&dtype| dtype != DType::Bool)).map(Some),
        Object::Number(Literal::Float(_)) => input.to_tensor(shared.filter(|dtype| dtype.is_float())).map(Some),
        _ => input.to_tensor(None).map(Some),
    };
    let inputs = inputs.iter().map(typed).collect::<Outcome<Vec<_>>>()?;
    let dtypes: Vec<_> = inputs.iter().map(|input| input.as_ref().and_then(|tensor| tensor.dtype().ok())).collect();
    let attributes: Vec<_> = attributes.iter().map(|(name, value)| (&**name, value.clone())).collect();
    let graph = Graph::onnx(&op_type, &dtypes, &attributes).map_err(|error| match Graph::supports_onnx(&op_type) {
        true => Fault::from(error),
        false => Fault::from(error).suggest(&op_type, Graph::onnx_op_types()),
    })?;
    Ok(Tensor::call(&graph, inputs.iter().flatten())?.remove(0))
}
