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

#[test]
fn every_type_builds() {
    assert!(Graph::onnx_op_types().is_sorted() && Graph::supports_onnx("PRelu") && !Graph::supports_onnx("Conv"));
    for op_type in Graph::onnx_op_types() {
        let attributes = match op_type {
            "BitShift" => vec![("direction", text("LEFT"))],
            "Cast" => vec![("to", Int(1))],
            _ => vec![],
        };
        let inputs: [&[_]; 3] = [&[Some(I32)], &[Some(I32); 2], &[Some(Bool), Some(I32), Some(I32)]];
        assert!(inputs.iter().any(|inputs| Graph::onnx(op_type, inputs, &attributes).is_ok()), "{op_type}");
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
