//! ONNX's elementwise operators, as graphs.

use super::{Graph, Lanewise, NodeId};
use crate::{
    dtype::{Constant, DType},
    error::{Error, Result},
    ops::{BOp, ScalarOp, TOp, UOp},
};

/// The value of an ONNX node's attribute.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Attribute {
    Int(i64),
    Float(f64),
    String(String),
}

/// How an operator is built.
#[derive(Clone, Copy)]
enum Recipe {
    /// The op of this name, whose parameters are the attributes.
    Op(&'static str),
    Custom(fn(&mut Node) -> Result<NodeId>),
}

use Recipe::{Custom, Op};

#[rustfmt::skip]
const OPERATORS: &[(&str, Recipe)] = &[
    ("Abs", Op("abs")), ("Acos", Op("acos")), ("Acosh", Op("acosh")), ("Add", Op("add")), ("And", Op("logical_and")),
    ("Asin", Op("asin")), ("Asinh", Op("asinh")), ("Atan", Op("atan")), ("Atanh", Op("atanh")),
    ("BitShift", Custom(bit_shift)), ("BitwiseAnd", Op("bitwise_and")), ("BitwiseNot", Op("bitwise_not")),
    ("BitwiseOr", Op("bitwise_or")), ("BitwiseXor", Op("bitwise_xor")),
    ("Cast", Custom(cast)), ("Ceil", Op("ceil")), ("Celu", Op("celu")), ("Clip", Custom(clip)), ("Cos", Op("cos")),
    ("Cosh", Op("cosh")), ("Div", Op("div")), ("Elu", Op("elu")), ("Equal", Op("eq")), ("Erf", Op("erf")),
    ("Exp", Op("exp")), ("Floor", Op("floor")), ("Gelu", Custom(gelu)), ("Greater", Op("gt")),
    ("GreaterOrEqual", Op("ge")), ("HardSigmoid", Op("hardsigmoid")), ("HardSwish", Op("hardswish")),
    ("Identity", Op("positive")), ("IsInf", Custom(is_inf)), ("IsNaN", Op("isnan")), ("LeakyRelu", Op("leaky_relu")),
    ("Less", Op("lt")), ("LessOrEqual", Op("le")), ("Log", Op("log")),
    ("Max", Custom(|node| node.combine(BOp::Maximum, false))), ("Mean", Custom(|node| node.combine(BOp::Add, true))),
    ("Min", Custom(|node| node.combine(BOp::Minimum, false))), ("Mish", Op("mish")), ("Mod", Custom(modulo)),
    ("Mul", Op("mul")), ("Neg", Op("neg")), ("Not", Op("logical_not")), ("Or", Op("logical_or")),
    ("PRelu", Custom(prelu)), ("Pow", Custom(pow)), ("Reciprocal", Op("reciprocal")), ("Relu", Op("relu")),
    ("Round", Op("round")), ("Selu", Op("selu")), ("Shrink", Op("shrink")), ("Sigmoid", Op("sigmoid")),
    ("Sign", Op("sign")), ("Sin", Op("sin")), ("Sinh", Op("sinh")), ("Softplus", Op("softplus")),
    ("Softsign", Op("softsign")), ("Sqrt", Op("sqrt")), ("Sub", Op("sub")),
    ("Sum", Custom(|node| node.combine(BOp::Add, false))), ("Swish", Op("swish")), ("Tan", Op("tan")),
    ("Tanh", Op("tanh")), ("ThresholdedRelu", Op("thresholded_relu")), ("Where", Op("where")),
    ("Xor", Op("logical_xor")),
];

impl Graph {
    /// The graph of one ONNX node, with ONNX's own defaults and result dtype.
    ///
    /// `inputs` has `None` for each optional input that is absent. The graph's inputs are the others, in order.
    ///
    /// ```
    /// use tensorlift::{Attribute, DType, Graph};
    ///
    /// let leaky = Graph::onnx("LeakyRelu", &[Some(DType::F16)], &[("alpha", Attribute::Float(0.1))])?;
    /// assert!(leaky.output_dtypes().eq([DType::F16]));
    ///
    /// let at_most = Graph::onnx("Clip", &[Some(DType::I8), None, Some(DType::I8)], &[])?;
    /// assert_eq!(at_most.input_dtypes().len(), 2);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    pub fn onnx(op_type: &str, inputs: &[Option<DType>], attributes: &[(&str, Attribute)]) -> Result<Self> {
        let Some(&(op_type, recipe)) = OPERATORS.iter().find(|(known, _)| *known == op_type) else {
            let known = Self::onnx_op_types().collect::<Vec<_>>().join(" ");
            return Err(Error::argument("onnx", format!("{op_type:?} is not supported\nhelp: these are: {known}")));
        };
        let mut graph = Self::new();
        let inputs = inputs.iter().map(|dtype| dtype.map(|dtype| graph.input(dtype))).collect();
        let mut node = Node { op_type, graph, inputs, attributes, known: Vec::new() };
        let result = match recipe {
            Op(name) => node.plain(ScalarOp::from_name(name).expect("the operators name ops of the table"))?,
            Custom(build) => build(&mut node)?,
        };
        node.check_attributes()?;
        node.graph.output(result).map(|()| node.graph)
    }

    /// The op types that [`Graph::onnx`] takes, in alphabetical order.
    pub fn onnx_op_types() -> impl ExactSizeIterator<Item = &'static str> {
        OPERATORS.iter().map(|&(op_type, _)| op_type)
    }

    /// Whether [`Graph::onnx`] takes this op type.
    pub fn supports_onnx(op_type: &str) -> bool {
        Self::onnx_op_types().any(|known| known == op_type)
    }
}

/// An ONNX node on its way to a graph.
struct Node<'a> {
    op_type: &'static str,
    graph: Graph,
    inputs: Vec<Option<NodeId>>,
    attributes: &'a [(&'a str, Attribute)],
    /// The attributes that were looked for. Any other is an error.
    known: Vec<&'static str>,
}

impl<'a> Node<'a> {
    fn error(&self, cause: String) -> Error {
        Error::argument(self.op_type, cause)
    }

    fn attribute(&mut self, name: &'static str) -> Option<&'a Attribute> {
        self.known.push(name);
        self.attributes.iter().find(|(given, _)| *given == name).map(|(_, value)| value)
    }

    fn check_attributes(&self) -> Result<()> {
        for (index, (name, _)) in self.attributes.iter().enumerate() {
            if !self.known.contains(name) {
                let known = if self.known.is_empty() { "none".into() } else { self.known.join(", ") };
                return Err(self.error(format!("there is no attribute {name:?}\nhelp: it takes {known}")));
            }
            if self.attributes[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(self.error(format!("the attribute {name} is given twice")));
            }
        }
        Ok(())
    }

    fn number(&mut self, name: &'static str) -> Result<Option<f64>> {
        match self.attribute(name) {
            None => Ok(None),
            Some(&Attribute::Float(value)) => Ok(Some(value)),
            Some(&Attribute::Int(value)) => Ok(Some(value as f64)),
            Some(Attribute::String(text)) => Err(self.error(format!("{name} must be a number, not {text:?}"))),
        }
    }

    fn flag(&mut self, name: &'static str, default: bool) -> Result<bool> {
        match self.attribute(name) {
            None => Ok(default),
            Some(&Attribute::Int(value @ (0 | 1))) => Ok(value == 1),
            Some(_) => Err(self.error(format!("{name} must be 0 or 1"))),
        }
    }

    /// What goes with the attribute's text among `choices`.
    fn choice<T: Copy>(&mut self, name: &'static str, choices: &[(&str, T)], default: Option<T>) -> Result<T> {
        let chosen = match self.attribute(name) {
            None => default,
            Some(Attribute::String(text)) => choices.iter().find(|(word, _)| word == text).map(|&(_, value)| value),
            Some(_) => None,
        };
        let words = || choices.iter().map(|(word, _)| format!("{word:?}")).collect::<Vec<_>>().join(" or ");
        chosen.ok_or_else(|| self.error(format!("{name} must be {}", words())))
    }

    /// The first `count` inputs, which must be present. Up to `optional` more may follow.
    fn required(&self, count: usize, optional: usize) -> Result<Vec<NodeId>> {
        if !(count..=count + optional).contains(&self.inputs.len()) {
            let wanted = if optional == 0 { count.to_string() } else { format!("{count} to {}", count + optional) };
            let plural = if count + optional == 1 { "" } else { "s" };
            return Err(self.error(format!("it takes {wanted} input{plural}, not {}", self.inputs.len())));
        }
        let present = |index: usize| self.inputs[index].ok_or_else(|| self.error(format!("input {index} is absent")));
        (0..count).map(present).collect()
    }

    fn constant(&mut self, value: f64, dtype: DType) -> NodeId {
        self.graph.constant(Constant::new(value).cast(dtype))
    }

    fn cast(&mut self, x: NodeId, to: DType) -> Result<NodeId> {
        if self.graph.dtype(x)? == to { Ok(x) } else { self.graph.apply(Lanewise::Cast(to), &[x]) }
    }

    fn plain(&mut self, op: impl Into<ScalarOp>) -> Result<NodeId> {
        let op = op.into();
        let mut args = self.required(op.operands().len(), 0)?;
        let dtype = self.graph.dtype(args[0])?.compute_float();
        for param in op.params() {
            // ONNX's defaults are ours, rounded to f32.
            let value = self.number(param.name)?.unwrap_or((param.default as f32).into());
            args.push(self.constant(value, dtype));
        }
        self.graph.apply(op, &args)
    }

    /// `op` over one or more inputs, divided by their number for a `mean`. 16-bit floats round once.
    fn combine(&mut self, op: BOp, mean: bool) -> Result<NodeId> {
        let inputs = self.required(self.inputs.len().max(1), 0)?;
        let dtypes = self.graph.input_dtypes();
        let dtype = super::op::shared(self.op_type, dtypes)?;
        let working = if mean || dtype.is_half() { dtype.compute_float() } else { dtype };
        let mut total = self.cast(inputs[0], working)?;
        for &input in &inputs[1..] {
            let input = self.cast(input, working)?;
            total = self.graph.apply(op, &[total, input])?;
        }
        if mean {
            let count = self.constant(inputs.len() as f64, working);
            total = self.graph.apply(BOp::TrueDivide, &[total, count])?;
        }
        self.cast(total, dtype)
    }
}

fn bit_shift(node: &mut Node) -> Result<NodeId> {
    let op = node.choice("direction", &[("LEFT", BOp::BitwiseLeftShift), ("RIGHT", BOp::BitwiseRightShift)], None)?;
    node.plain(op)
}

fn cast(node: &mut Node) -> Result<NodeId> {
    use DType::*;
    #[rustfmt::skip]
    const CODES: [(i64, DType); 13] = [
        (1, F32), (2, U8), (3, I8), (4, U16), (5, I16), (6, I32), (7, I64),
        (9, Bool), (10, F16), (11, F64), (12, U32), (13, U64), (16, BF16),
    ];
    let given = node.attribute("to");
    let Some(&(_, to)) = CODES.iter().find(|&&(code, _)| given == Some(&Attribute::Int(code))) else {
        let codes = CODES.map(|(code, dtype)| format!("{code} ({dtype})")).join(", ");
        return Err(node.error(format!("to must be one of {codes}")));
    };
    // These two bear only on the 8-bit floats.
    node.flag("saturate", true)?;
    node.choice("round_mode", &[("up", ()), ("down", ()), ("nearest", ())], Some(()))?;
    node.cast(node.required(1, 0)?[0], to)
}

/// The bounds are optional inputs, or attributes as they were before opset 11.
fn clip(node: &mut Node) -> Result<NodeId> {
    let x = node.required(1, 2)?[0];
    let dtype = node.graph.dtype(x)?;
    let mut bound = |index: usize, name| match (node.inputs.get(index).copied().flatten(), node.number(name)?) {
        (Some(_), Some(_)) => Err(node.error(format!("{name} is given as an input and as an attribute"))),
        (input, value) => Ok(input.or(value.map(|value| node.constant(value, dtype)))),
    };
    match (bound(1, "min")?, bound(2, "max")?) {
        (Some(low), Some(high)) => node.graph.apply(TOp::Clamp, &[x, low, high]),
        (Some(low), None) => node.graph.apply(BOp::ClampMin, &[x, low]),
        (None, Some(high)) => node.graph.apply(BOp::ClampMax, &[x, high]),
        (None, None) => Ok(x),
    }
}

fn gelu(node: &mut Node) -> Result<NodeId> {
    let op = node.choice("approximate", &[("none", UOp::Gelu), ("tanh", UOp::GeluTanh)], Some(UOp::Gelu))?;
    node.plain(op)
}

fn is_inf(node: &mut Node) -> Result<NodeId> {
    match (node.flag("detect_negative", true)?, node.flag("detect_positive", true)?) {
        (true, true) => node.plain(UOp::IsInf),
        (true, false) => node.plain(UOp::IsNegInf),
        (false, true) => node.plain(UOp::IsPosInf),
        // False, in the shape of the input.
        (false, false) => node.required(1, 0).and_then(|x| node.graph.apply(BOp::Lt, &[x[0], x[0]])),
    }
}

fn modulo(node: &mut Node) -> Result<NodeId> {
    let op = if node.flag("fmod", false)? { BOp::Fmod } else { BOp::Remainder };
    node.plain(op)
}

/// On integers this stays in integers, where our own `prelu` would go through a float.
fn prelu(node: &mut Node) -> Result<NodeId> {
    let inputs = node.required(2, 0)?;
    let (x, dtype) = (inputs[0], node.graph.dtype(inputs[0])?);
    if dtype.is_float() {
        return node.plain(BOp::Prelu);
    }
    let zero = node.constant(0.0, dtype);
    let (negative, sloped) = (node.graph.apply(BOp::Lt, &[x, zero])?, node.graph.apply(BOp::Mul, &inputs)?);
    node.graph.apply(TOp::Where, &[negative, sloped, x])
}

/// The exponent may be of any dtype. The result has the base's.
fn pow(node: &mut Node) -> Result<NodeId> {
    let inputs = node.required(2, 0)?;
    let (base, exponent) = (node.graph.dtype(inputs[0])?, node.graph.dtype(inputs[1])?);
    let power = match (base.is_float(), exponent.is_float()) {
        (false, false) => whole_power(node, inputs[0], inputs[1])?,
        (true, _) => power_in(node, [inputs[0], inputs[1]], base.compute_float().promote(exponent.compute_float())?)?,
        // A float power a hair under an integer would truncate to the one below, so whole exponents stay exact.
        (false, true) => {
            let whole = node.cast(inputs[1], DType::I64)?;
            let powers = [whole_power(node, inputs[0], whole)?, power_in(node, [inputs[0], inputs[1]], DType::F64)?];
            let [exact, rounded] = [node.cast(powers[0], base)?, node.cast(powers[1], base)?];
            let (wide, back) = (node.cast(inputs[1], DType::F64)?, node.cast(whole, DType::F64)?);
            let (size, saturated) = (node.graph.apply(UOp::Abs, &[wide])?, node.graph.constant(i64::MAX as f64));
            let tests = [node.graph.apply(BOp::Eq, &[back, wide])?, node.graph.apply(BOp::Lt, &[size, saturated])?];
            let is_whole = node.graph.apply(BOp::LogicalAnd, &tests)?;
            node.graph.apply(TOp::Where, &[is_whole, exact, rounded])?
        }
    };
    node.cast(power, base)
}

fn power_in(node: &mut Node, [base, exponent]: [NodeId; 2], dtype: DType) -> Result<NodeId> {
    let args = [node.cast(base, dtype)?, node.cast(exponent, dtype)?];
    node.graph.apply(BOp::Pow, &args)
}

/// No dtype holds both a `u64` and a signed integer, but their wrapped power is the same in `u64`.
fn whole_power(node: &mut Node, base: NodeId, exponent: NodeId) -> Result<NodeId> {
    let exponent_dtype = node.graph.dtype(exponent)?;
    if let Ok(shared) = node.graph.dtype(base)?.promote(exponent_dtype) {
        return power_in(node, [base, exponent], shared);
    }
    let (power, zero) = (power_in(node, [base, exponent], DType::U64)?, node.constant(0.0, exponent_dtype));
    let (is_negative, base) = (node.graph.apply(BOp::Lt, &[exponent, zero])?, node.cast(base, DType::U64)?);
    let reciprocal = node.graph.apply(UOp::Reciprocal, &[base])?;
    node.graph.apply(TOp::Where, &[is_negative, reciprocal, power])
}
