//! Printing as NumPy's `print` does: aligned, wrapped, and with the middle of a large array left out.

use std::fmt;

use super::{Data, Literal, Tensor};
use crate::dtype::{Constant, DType};

const LINE_WIDTH: usize = 75;
/// A larger array shows only the ends of each axis.
const MOST_IN_FULL: usize = 1000;
const AT_EACH_END: usize = 3;
/// The ends alone are too many at a high rank. Past this, an outer axis shows only its first entry.
const MOST_SHOWN: usize = 10_000;
const DEFAULT_PRECISION: usize = 8;

/// Evaluates the tensor and prints it as NumPy does. `{:.3}` gives at most three digits after the point.
/// A tensor that cannot be evaluated prints its error.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_symbolic() {
            return fmt::Debug::fmt(self, f);
        }
        match self.evaluated() {
            Err(error) => write!(f, "error: {error}"),
            Ok(data) if data.layout.shape().is_empty() => {
                f.write_str(&scalar(data.storage.get(data.layout.offset()), f.precision()))
            }
            Ok(data) if data.layout.count() == 0 => f.write_str("[]"),
            Ok(data) => array(f, data),
        }
    }
}

/// The dtype, shape and state. Nothing is evaluated.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.dtype(), self.known_shape()) {
            (Err(error), _) => write!(f, "Tensor(failed: {error})"),
            (Ok(dtype), None) => write!(f, "Tensor({dtype}, symbolic)"),
            (Ok(dtype), Some(shape)) if self.is_evaluated() => write!(f, "Tensor({dtype}{shape:?})"),
            (Ok(dtype), Some(shape)) => write!(f, "Tensor({dtype}{shape:?}, lazy)"),
        }
    }
}

/// A value on its own, as Python writes it.
pub(super) fn scalar(value: Constant, precision: Option<usize>) -> String {
    let magnitude = value.get::<f64>().abs();
    if !value.dtype().is_float() || !magnitude.is_finite() {
        return word(value);
    }
    let limit = if value.dtype() == DType::F64 { 1e16 } else { positional_limit(value.dtype()) };
    let scientific = magnitude != 0.0 && !(1e-4..limit).contains(&magnitude);
    match Digits::new(value, scientific, precision.unwrap_or(usize::MAX)) {
        Digits { whole, fraction, exponent: None } => format!("{whole}.{fraction:0<1}"),
        Digits { whole, fraction, exponent: Some(exponent) } => {
            format!("{whole}{}{fraction}e{exponent:+03}", if fraction.is_empty() { "" } else { "." })
        }
    }
}

fn array(f: &mut fmt::Formatter<'_>, data: &Data) -> fmt::Result {
    let axes = shown_indices(data.layout.shape());
    let mut positions = vec![data.layout.offset()];
    for (indices, &stride) in axes.iter().zip(data.layout.strides()) {
        let along =
            |&start: &usize| indices.iter().flatten().map(move |&at| start.wrapping_add_signed(at as isize * stride));
        positions = positions.iter().flat_map(along).collect();
    }
    let values: Vec<_> = positions.into_iter().map(|position| data.storage.get(position)).collect();
    let cells = match data.storage.dtype() {
        dtype if dtype.is_float() => floats(&values, dtype, f.precision().unwrap_or(DEFAULT_PRECISION)),
        DType::Bool => values.into_iter().map(|value| format!("{:>5}", word(value))).collect(),
        _ => values.into_iter().map(word).collect(),
    };
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    nested(f, &axes, 0, &mut cells.iter().map(|cell| format!("{cell:>width$}")))
}

/// For each axis the indices that are printed, with `None` where some are left out.
fn shown_indices(shape: &[usize]) -> Vec<Vec<Option<usize>>> {
    let (elide, mut shown) = (shape.iter().product::<usize>() > MOST_IN_FULL, 1);
    let indices = |&size: &usize| {
        let kept = if elide { size.min(2 * AT_EACH_END) } else { size };
        if shown * kept > MOST_SHOWN {
            return vec![Some(0), None];
        }
        shown *= kept;
        if kept == size {
            return (0..size).map(Some).collect();
        }
        (0..AT_EACH_END).map(Some).chain([None]).chain((size - AT_EACH_END..size).map(Some)).collect()
    };
    let mut axes: Vec<_> = shape.iter().rev().map(indices).collect();
    axes.reverse();
    axes
}

/// One level of brackets for each axis from `depth` on.
fn nested(
    f: &mut fmt::Formatter<'_>,
    axes: &[Vec<Option<usize>>],
    depth: usize,
    cells: &mut impl Iterator<Item = String>,
) -> fmt::Result {
    let (indent, inner_axes) = (depth + 1, axes.len() - depth - 1);
    let mut line = String::new();
    f.write_str("[")?;
    for (entry, index) in axes[depth].iter().enumerate() {
        if inner_axes > 0 {
            if entry > 0 {
                write!(f, "{}{:indent$}", "\n".repeat(inner_axes), "")?;
            }
            if index.is_some() { nested(f, axes, depth + 1, cells) } else { f.write_str("...") }?;
            continue;
        }
        let cell = index.and_then(|_| cells.next()).unwrap_or_else(|| "...".into());
        // The brackets that may close after the row take as much room as those that opened it.
        if entry > 0 && 2 * indent + line.len() + 1 + cell.len() > LINE_WIDTH {
            write!(f, "{}\n{:indent$}", std::mem::take(&mut line).trim_end(), "")?;
        } else if entry > 0 {
            line.push(' ');
        }
        line.push_str(&cell);
    }
    write!(f, "{line}]")
}

/// Floats with their points in line, all in scientific notation if their magnitudes call for it.
fn floats(values: &[Constant], dtype: DType, precision: usize) -> Vec<String> {
    let magnitudes =
        values.iter().map(|value| value.get::<f64>().abs()).filter(|&size| size.is_finite() && size != 0.0);
    let (least, most) = magnitudes.fold((f64::INFINITY, 0.0), |(least, most), size| (size.min(least), size.max(most)));
    let scientific =
        most >= positional_limit(dtype) || least < Constant::new(1e-4).cast(dtype).get() || most / least > 1e3;
    let finite = |&value: &Constant| value.get::<f64>().is_finite().then(|| Digits::new(value, scientific, precision));
    let digits: Vec<_> = values.iter().map(finite).collect();
    let places = digits.iter().flatten().map(|digits| digits.fraction.len()).max().unwrap_or(0);
    let is_wide = digits.iter().flatten().any(|digits| digits.exponent.is_some_and(|exponent| exponent.abs() >= 100));
    let exponent_width = 3 + usize::from(is_wide);
    let cell = |(digits, &value)| match digits {
        None => word(value),
        Some(Digits { whole, fraction, exponent: None }) => format!("{whole}.{fraction:<places$}"),
        Some(Digits { .. }) => {
            // As in NumPy, a value with fewer digits than the others is filled out with its true ones.
            let Digits { whole, fraction, exponent } = Digits::parse(&format!("{:.places$e}", value.get::<f64>()));
            format!("{whole}.{fraction:0<places$}e{:+0exponent_width$}", exponent.unwrap_or(0))
        }
    };
    digits.into_iter().zip(values).map(cell).collect()
}

/// From here on, positional notation would show digits that the dtype does not have.
fn positional_limit(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e8,
        DType::F32 => 1e6,
        _ => 1e3,
    }
}

/// An integer, a bool, or a float that is not finite.
fn word(value: Constant) -> String {
    match Literal::from(value) {
        Literal::Float(value) => value.to_string().to_lowercase(),
        other => other.to_string(),
    }
}

/// A finite float in decimal. The fraction does not end in a zero.
struct Digits {
    whole: String,
    fraction: String,
    exponent: Option<i32>,
}

impl Digits {
    /// The fewest digits that tell the value from its neighbours, and at most `precision` after the point.
    fn new(value: Constant, scientific: bool, precision: usize) -> Self {
        let (exact, shortest) = (value.get::<f64>(), shortest(value));
        let digits = Self::parse(&if scientific { format!("{shortest:e}") } else { format!("{shortest}") });
        if digits.fraction.len() <= precision {
            return digits;
        }
        Self::parse(&if scientific { format!("{exact:.precision$e}") } else { format!("{exact:.precision$}") })
    }

    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, ""));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Self { whole: whole.into(), fraction: fraction.trim_end_matches('0').into(), exponent: exponent.parse().ok() }
    }
}

/// The decimal with the fewest digits that rounds to `value` in its dtype.
fn shortest(value: Constant) -> f64 {
    let exact = value.get::<f64>();
    let mut candidates = (0..f32::DIGITS as usize + 3).filter_map(|places| format!("{exact:.places$e}").parse().ok());
    candidates.find(|&decimal: &f64| Constant::new(decimal).cast(value.dtype()) == value).unwrap_or(exact)
}
