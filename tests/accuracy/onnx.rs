//! ONNX's names, defaults and result dtypes.

use tensorlift::{
    Attribute::{self, Float, Int},
    Backend, Constant,
    DType::{self, *},
    Graph, Math,
};

use crate::{run::run, samples::Column};

type Values<'a> = (DType, &'a [f64]);

fn text(word: &str) -> Attribute {
    Attribute::String(word.into())
}

#[track_caller]
fn check(op_type: &str, attributes: &[(&str, Attribute)], inputs: &[Option<Values>], wanted: Values) {
    let column = |(dtype, values): Values| values.iter().map(|&x| Constant::new(x).cast(dtype)).collect::<Column>();
    let dtypes: Vec<_> = inputs.iter().map(|input| input.map(|(dtype, _)| dtype)).collect();
    let graph = Graph::onnx(op_type, &dtypes, attributes).unwrap();
    let columns: Vec<_> = inputs.iter().flatten().copied().map(column).collect();
    let inputs: Vec<_> = columns.iter().map(|column| (&column[..], vec![column.len()])).collect();
    assert_eq!(run(Backend::Interp, Math::Vector, &graph, &inputs), column(wanted), "{op_type}");
}

type Formula = fn(f64, f64) -> f64;

/// A dtype that the type takes, and what ONNX defines it as.
fn definition(op_type: &str) -> Option<(DType, Formula)> {
    let on = |dtype, function: Formula| Some((dtype, function));
    fn sigmoid(x: f64) -> f64 {
        1.0 / (1.0 + (-x).exp())
    }
    match op_type {
        "Abs" => on(F64, |x, _| x.abs()),
        "Acos" => on(F64, |x, _| x.acos()),
        "Acosh" => on(F64, |x, _| x.acosh()),
        "Add" | "Sum" => on(F64, |x, y| x + y),
        "And" => on(Bool, |x, y| x.min(y)),
        "Asin" => on(F64, |x, _| x.asin()),
        "Asinh" => on(F64, |x, _| x.asinh()),
        "Atan" => on(F64, |x, _| x.atan()),
        "Atanh" => on(F64, |x, _| x.atanh()),
        "BitwiseAnd" => on(I32, |x, y| (x as i32 & y as i32).into()),
        "BitwiseNot" => on(I32, |x, _| -1.0 - x),
        "BitwiseOr" => on(I32, |x, y| (x as i32 | y as i32).into()),
        "BitwiseXor" => on(I32, |x, y| (x as i32 ^ y as i32).into()),
        "Ceil" => on(F64, |x, _| x.ceil()),
        "Celu" | "Elu" => on(F64, |x, _| if x > 0.0 { x } else { x.exp_m1() }),
        "Cos" => on(F64, |x, _| x.cos()),
        "Cosh" => on(F64, |x, _| x.cosh()),
        "Div" => on(F64, |x, y| x / y),
        "Equal" => on(F64, |x, y| (x == y).into()),
        "Erf" => on(F64, |x, _| libm::erf(x)),
        "Exp" => on(F64, |x, _| x.exp()),
        "Floor" => on(F64, |x, _| x.floor()),
        "Gelu" => on(F64, |x, _| x * (1.0 + libm::erf(x / 2f64.sqrt())) / 2.0),
        "Greater" => on(F64, |x, y| (x > y).into()),
        "GreaterOrEqual" => on(F64, |x, y| (x >= y).into()),
        "HardSigmoid" => on(F64, |x, _| (0.2 * x + 0.5).clamp(0.0, 1.0)),
        "HardSwish" => on(F64, |x, _| x * (x / 6.0 + 0.5).clamp(0.0, 1.0)),
        "Identity" => on(F64, |x, _| x),
        "IsInf" => on(F64, |x, _| x.is_infinite().into()),
        "IsNaN" => on(F64, |x, _| x.is_nan().into()),
        "LeakyRelu" => on(F64, |x, _| if x < 0.0 { 0.01 * x } else { x }),
        "Less" => on(F64, |x, y| (x < y).into()),
        "LessOrEqual" => on(F64, |x, y| (x <= y).into()),
        "Log" => on(F64, |x, _| x.ln()),
        "Max" => on(I32, f64::max),
        "Mean" => on(F64, f64::midpoint),
        "Min" => on(I32, f64::min),
        "Mish" => on(F64, |x, _| x * x.exp().ln_1p().tanh()),
        "Mul" => on(F64, |x, y| x * y),
        "Neg" => on(F64, |x, _| -x),
        "Not" => on(Bool, |x, _| 1.0 - x),
        "Or" => on(Bool, f64::max),
        "PRelu" => on(F64, |x, y| if x < 0.0 { y * x } else { x }),
        "Pow" => on(F64, f64::powf),
        "Reciprocal" => on(F64, |x, _| 1.0 / x),
        "Relu" => on(F64, |x, _| if x < 0.0 { 0.0 } else { x }),
        "Round" => on(F64, |x, _| x.round_ties_even()),
        "Selu" => on(F64, |x, _| 1.050_701 * if x > 0.0 { x } else { 1.673_263 * x.exp_m1() }),
        "Shrink" => on(F64, |x, _| if x.abs() <= 0.5 { 0.0 } else { x }),
        "Sigmoid" => on(F64, |x, _| sigmoid(x)),
        "Sign" => on(F64, |x, _| if x == 0.0 { x } else { x.signum() }),
        "Sin" => on(F64, |x, _| x.sin()),
        "Sinh" => on(F64, |x, _| x.sinh()),
        "Softplus" => on(F64, |x, _| x.exp().ln_1p()),
        "Softsign" => on(F64, |x, _| x / (1.0 + x.abs())),
        "Sqrt" => on(F64, |x, _| x.sqrt()),
        "Sub" => on(F64, |x, y| x - y),
        "Swish" => on(F64, |x, _| x * sigmoid(x)),
        "Tan" => on(F64, |x, _| x.tan()),
        "Tanh" => on(F64, |x, _| x.tanh()),
        "ThresholdedRelu" => on(F64, |x, _| if x <= 1.0 { 0.0 } else { x }),
        "Xor" => on(Bool, |x, y| (x - y).abs()),
        _ => None,
    }
}

#[test]
fn every_type_computes_its_definition() {
    assert!(Graph::onnx_op_types().is_sorted() && Graph::supports_onnx("PRelu") && !Graph::supports_onnx("Conv"));
    let tested_below = Graph::onnx_op_types().filter(|op_type| definition(op_type).is_none());
    assert!(tested_below.eq(["BitShift", "Cast", "Clip", "Mod", "Where"]));
    for (op_type, (dtype, function)) in Graph::onnx_op_types().filter_map(|name| Some((name, definition(name)?))) {
        let columns = [[-0.75, 0.5, 2.5, 0.0, 6.0, f64::NAN], [2.0, 0.5, -1.0, 3.0, 0.0, 0.0]]
            .map(|values| values.map(|x| Constant::new(x).cast(dtype)));
        let graph = [2, 1].into_iter().find_map(|count| Graph::onnx(op_type, &vec![Some(dtype); count], &[]).ok());
        let graph = graph.unwrap();
        let inputs: Vec<_> = columns.iter().map(|column| (&column[..], vec![column.len()])).collect();
        let results = run(Backend::Interp, Math::Vector, &graph, &inputs[..graph.input_dtypes().len()]);
        for (at, got) in results.iter().map(|got| got.get::<f64>()).enumerate() {
            let wanted = function(columns[0][at].get(), columns[1][at].get());
            let agrees = got == wanted || (got - wanted).abs() < 1e-6 || got.is_nan() && wanted.is_nan();
            assert!(agrees, "{op_type} gives {got} at {at}, not {wanted}");
        }
    }
}

#[test]
fn attributes_choose_and_tune_the_op() {
    let (a, b) = (Some((I32, &[-7.0, 7.0][..])), Some((I32, &[2.0, -2.0][..])));
    check("Div", &[], &[a, b], (I32, &[-3.0, -3.0]));
    check("Mod", &[], &[a, b], (I32, &[1.0, -1.0]));
    check("Mod", &[("fmod", Int(1))], &[a, b], (I32, &[-1.0, 1.0]));
    check("PRelu", &[], &[a, b], (I32, &[-14.0, 7.0]));
    check("Cast", &[("to", Int(16)), ("saturate", Int(1))], &[a], (BF16, &[-7.0, 7.0]));
    check("BitShift", &[("direction", text("LEFT"))], &[Some((U8, &[3.0])), Some((U8, &[7.0]))], (U8, &[128.0]));
    check("BitShift", &[("direction", text("RIGHT"))], &[Some((U8, &[9.0])), Some((U8, &[2.0]))], (U8, &[2.0]));

    let x = Some((F64, &[-1.0, 2.0][..]));
    check("LeakyRelu", &[], &[x], (F64, &[(-0.01f32).into(), 2.0]));
    check("Shrink", &[("lambd", Float(1.5)), ("bias", Float(0.25))], &[x], (F64, &[0.0, 1.75]));
    check("Selu", &[], &[Some((F64, &[1.0]))], (F64, &[1.050_701_f32.into()]));

    let infinities = [Some((F16, &[f64::NEG_INFINITY, f64::NAN, f64::INFINITY][..]))];
    for (negative, positive) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let flags = [("detect_negative", Int(negative)), ("detect_positive", Int(positive))];
        check("IsInf", &flags, &infinities, (Bool, &[negative as f64, 0.0, positive as f64]));
    }
    let tanh_form = Graph::onnx("Gelu", &[Some(F32)], &[("approximate", text("tanh"))]).unwrap();
    assert_eq!(tanh_form, Graph::of(tensorlift::UOp::GeluTanh, F32, &[]).unwrap());
}

#[test]
fn inputs_may_be_absent_many_or_mixed() {
    let (x, one, three) = (Some((I8, &[0.0, 2.0, 4.0][..])), Some((I8, &[1.0][..])), Some((I8, &[3.0][..])));
    check("Clip", &[], &[x, one, three], (I8, &[1.0, 2.0, 3.0]));
    check("Clip", &[], &[x, None, three], (I8, &[0.0, 2.0, 3.0]));
    check("Clip", &[], &[x, one], (I8, &[1.0, 2.0, 4.0]));
    check("Clip", &[], &[x, None, None], (I8, &[0.0, 2.0, 4.0]));
    check("Clip", &[("max", Float(1.0))], &[x], (I8, &[0.0, 1.0, 1.0]));
    check("Max", &[], &[x, one, three], (I8, &[3.0, 3.0, 4.0]));
    check("Min", &[], &[x], (I8, &[0.0, 2.0, 4.0]));
    check("Sum", &[], &[x, one, three], (I8, &[4.0, 6.0, 8.0]));
    check("Mean", &[], &[Some((F16, &[60000.0][..])); 3], (F16, &[60000.0]));

    check("Pow", &[], &[Some((F16, &[-1.0])), Some((I32, &[16_777_217.0]))], (F16, &[-1.0]));
    check("Pow", &[], &[Some((I32, &[5.0, 10.0])), Some((F32, &[3.0, 0.5]))], (I32, &[125.0, 3.0]));
    check("Pow", &[], &[Some((I32, &[-2.0])), Some((U64, &[3.0]))], (I32, &[-8.0]));
    check("Pow", &[], &[Some((I32, &[-1.0])), Some((F32, &[1e30, f64::INFINITY, -3.0]))], (I32, &[1.0, 1.0, -1.0]));
    check("Pow", &[], &[Some((I32, &[0.0])), Some((F16, &[f64::NEG_INFINITY]))], (I32, &[f64::INFINITY]));
    check("Pow", &[], &[Some((U64, &[f64::MAX, 1.0])), Some((I8, &[-1.0]))], (U64, &[0.0, 1.0]));
    check("Pow", &[], &[Some((I64, &[3.0, -1.0])), Some((U64, &[2f64.powi(63)]))], (I64, &[1.0, 1.0]));
    check("Where", &[], &[Some((Bool, &[1.0, 0.0, 1.0])), x, three], (I8, &[0.0, 3.0, 4.0]));
}

#[test]
fn a_bad_node_is_refused_with_its_cause() {
    let x = Some(F32);
    let refuses = |op_type, inputs: &[_], attributes: &[_], cause| {
        let message = Graph::onnx(op_type, inputs, attributes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    };
    refuses("Conv", &[x], &[], "\"Conv\" is not supported");
    refuses("Elu", &[x], &[("beta", Float(1.0))], "no attribute \"beta\"\nhelp: it takes alpha");
    refuses("Elu", &[x], &[("alpha", Float(1.0)), ("alpha", Float(2.0))], "given twice");
    refuses("Elu", &[x], &[("alpha", text("big"))], "must be a number");
    refuses("Add", &[x], &[], "takes 2 inputs, not 1");
    refuses("Add", &[x, None], &[], "input 1 is absent");
    refuses("Sum", &[], &[], "takes 1 input, not 0");
    refuses("Sum", &[x, Some(F16)], &[], "f32 and f16");
    refuses("Mod", &[x, x], &[("fmod", Int(2))], "must be 0 or 1");
    refuses("Cast", &[x], &[("to", Int(8))], "to must be one of");
    refuses("BitShift", &[Some(U8); 2], &[], "\"LEFT\" or \"RIGHT\"");
}
