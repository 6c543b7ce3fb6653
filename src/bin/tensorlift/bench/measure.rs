//! Times one workload on several back ends, and checks that their answers agree.

use std::time::{Duration, Instant};

use tensorlift::{AlignedBuffer, Backend, Constant, Engine, Layout, Math};

use super::{
    report::Progress,
    timing::{median, steady},
    workload::{Operands, Workload},
};
use crate::{
    failure::{Failure, Outcome},
    signals,
    text::count,
};

const COMPILES: usize = 7;

/// Fewer compilations are timed if they take this long together, with the arrays that they make.
const COMPILING: Duration = Duration::from_millis(200);

/// The length of a round in timing a cache hit.
const HIT_ROUND_NS: f64 = 0.5e6;

/// A way to run a workload.
#[derive(Clone, Copy)]
pub struct Variant {
    pub backend: Backend,
    pub math: Math,
}

pub struct Row {
    pub name: String,
    pub backend: Backend,
    pub kernels: usize,
    pub compile_ns: f64,
    pub cache_hit_ns: f64,
    pub run_ns: f64,
    /// For libm beside vector math: the largest difference, as a share of the largest value.
    pub libm_difference: Option<f64>,
}

pub struct Comparison {
    pub elements: usize,
    /// Read and written by one call.
    pub bytes: usize,
    pub threads: usize,
    pub rows: Vec<Row>,
}

impl Comparison {
    /// The first variant's answers are the ones that the others must give.
    pub fn measure(workload: &Workload, operands: &Operands, variants: &[Variant], round_ns: f64) -> Outcome<Self> {
        let (threads, elements) = (workload.engine().threads(), operands.elements());
        let inputs: Vec<_> = operands.inputs.iter().map(AlignedBuffer::buffer).collect();
        let mut reference: Option<Vec<AlignedBuffer>> = None;
        let mut rows = Vec::new();
        for &Variant { backend, math } in variants {
            let is_libm_row = math != variants[0].math;
            let name = if is_libm_row { format!("{backend}+libm") } else { backend.to_string() };
            let _progress = Progress::show(&format!("timing {name} on {} elements", count(elements)));

            let (mut compiles, start) = (Vec::new(), Instant::now());
            let (engine, mut call) = loop {
                let engine = Engine::builder().backend(backend).math(math).threads(threads).build()?;
                signals::watch(&engine);
                let (call, time) = workload.compile(&engine, operands)?;
                compiles.push(time);
                if compiles.len() == COMPILES || start.elapsed() > COMPILING {
                    break (engine, call);
                }
            };
            let cache_hit_ns = steady(HIT_ROUND_NS, || operands.prepare(&engine, workload.graph.clone()).map(drop))?;

            let allocate = |(dtype, layout): (_, &Layout)| AlignedBuffer::new(&engine, dtype, layout.span(), |_| {});
            let outputs = workload.graph.output_dtypes().zip(&operands.output_layouts).map(allocate);
            let mut outputs = outputs.collect::<Result<Vec<_>, _>>()?;
            let mut buffers: Vec<_> = outputs.iter_mut().map(AlignedBuffer::buffer_mut).collect();
            let run_ns = steady(round_ns, || call.run(&inputs, &mut buffers))?;

            let pairs = reference.iter().flatten().zip(&outputs);
            let libm_difference = is_libm_row.then(|| pairs.clone().map(relative_difference).fold(0.0, f64::max));
            if let Some((index, want, got)) = pairs.filter(|_| !is_libm_row).flat_map(differences).next() {
                let first = variants[0].backend;
                return Err(Failure::new(format!("at element {index}, {first} gave {want} but {name} gave {got}")));
            }
            reference.get_or_insert(outputs);
            let (kernels, compile_ns) = (call.kernels(), median(&mut compiles));
            rows.push(Row { name, backend, kernels, compile_ns, cache_hit_ns, run_ns, libm_difference });
        }

        let read = operands.inputs.iter().zip(&operands.input_layouts);
        let read = read.map(|(input, layout)| layout.count().min(layout.span()) * input.dtype().size());
        let bytes = read.chain(reference.iter().flatten().map(|output| output.as_ref().len())).sum();
        Ok(Self { elements, bytes, threads, rows })
    }

    pub fn per_element(&self, row: &Row) -> f64 {
        row.run_ns / self.elements.max(1) as f64
    }
}

fn elements(buffer: &AlignedBuffer) -> impl Iterator<Item = Constant> {
    buffer.as_ref().chunks(buffer.dtype().size()).filter_map(|bytes| Constant::from_le_bytes(buffer.dtype(), bytes))
}

/// The elements whose bits differ. All NaNs count as one.
fn differences((want, got): (&AlignedBuffer, &AlignedBuffer)) -> impl Iterator<Item = (usize, Constant, Constant)> {
    let searched = if want.as_ref() == got.as_ref() { 0 } else { usize::MAX };
    let pairs = elements(want).zip(elements(got)).take(searched).enumerate().map(|(index, (a, b))| (index, a, b));
    pairs.filter(|(_, a, b)| a != b && !(a.get::<f64>().is_nan() && b.get::<f64>().is_nan()))
}

fn relative_difference((want, got): (&AlignedBuffer, &AlignedBuffer)) -> f64 {
    let gaps = differences((want, got)).map(|(_, a, b)| (a.get::<f64>() - b.get::<f64>()).abs());
    let largest_gap = gaps.map(|gap| if gap.is_nan() { f64::INFINITY } else { gap }).reduce(f64::max);
    let sizes = elements(want).map(|value| value.get::<f64>().abs()).filter(|size| size.is_finite());
    largest_gap.map_or(0.0, |gap| gap / sizes.fold(f64::MIN_POSITIVE, f64::max))
}

#[cfg(test)]
mod tests {
    use tensorlift::{DType, Engine};

    use super::*;

    #[test]
    fn only_nans_may_differ_in_their_bits() {
        let buffer = |values: [f32; 3]| {
            let fill = |bytes: &mut [u8]| bytes.copy_from_slice(values.map(f32::to_le_bytes).as_flattened());
            AlignedBuffer::new(&Engine::new(), DType::F32, 3, fill).unwrap()
        };
        let pair = (&buffer([f32::NAN, 0.0, 8.0]), &buffer([-f32::NAN, -0.0, 7.0]));
        assert_eq!(differences(pair).map(|(index, ..)| index).collect::<Vec<_>>(), [1, 2]);
        assert_eq!(relative_difference(pair), 0.125);
    }
}
