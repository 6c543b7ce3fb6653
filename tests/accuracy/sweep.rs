//! Every `f32` through each inexact op of one operand.

use std::{array, env};

use rayon::prelude::*;
use tensorlift::{Backend, DType, Math, ScalarOp, View, ViewMut};

use crate::{chosen_ops, inexact::true_value, measure::Ruler, run, samples};

/// Neighbouring floats. They share a sign and an exponent, so they are evenly spaced.
const RUN: usize = 256;
/// How closely, in ULPs, a parabola must follow the reference to stand in for it.
const FIT: f64 = 0.001;

struct Sweep {
    op: ScalarOp,
    ruler: Ruler,
    /// The operand, and then the default parameters.
    args: Vec<f64>,
    worst: f64,
    worst_input: f32,
}

impl Sweep {
    fn new(op: ScalarOp) -> Self {
        let args = [0.0].into_iter().chain(samples::params(op, DType::F32).swap_remove(0)).collect();
        Self { op, ruler: Ruler::new(op, DType::F32), args, worst: 0.0, worst_input: 0.0 }
    }

    fn judge(&mut self, x: f32, got: f32) {
        self.args[0] = x.into();
        let [error] = self.ruler.errors(&self.args, [got.into()]);
        if error > self.worst || error.is_nan() {
            (self.worst, self.worst_input) = (error, x);
        }
    }

    /// Judges each input that a parabola through the reference cannot show to be better than the worst so far.
    fn judge_run(&mut self, xs: &[f32; RUN], results: &[f32; RUN]) {
        let (mut unit, mut floor) = (f64::INFINITY, f64::INFINITY);
        let [start, middle, end, quarter, three_quarters] = [0, 127, 254, 64, 192].map(|index| {
            self.args[0] = xs[index].into();
            let value = true_value::<f64>(self.op, &self.args);
            let (own_unit, own_floor) = self.ruler.unit_and_floor(&self.args, value);
            (unit, floor) = (unit.min(own_unit), floor.min(own_floor));
            value
        });
        let (slope, bend) = ((middle - start) / 127.0, (end - 2.0 * middle + start) / (2.0 * 127.0 * 127.0));
        let parabola = |index: f64| start + index * (slope + (index - 127.0) * bend);
        let fits =
            [(64.0, quarter), (192.0, three_quarters)].map(|(at, value)| (parabola(at) - value).abs() < FIT * unit);
        let slack = if fits == [true; 2] { (self.worst * unit).max(floor) - 2.0 * FIT * unit } else { -1.0 };

        // Outside the op's domain or the range of f32, there is nothing to interpolate.
        let is_off_scale = |got: f32| {
            let agrees = |value: f64| value.is_nan() && got.is_nan() || got.is_infinite() && value as f32 == got;
            [start, middle, end, quarter, three_quarters].into_iter().all(agrees)
        };
        if is_off_scale(results[0]) && results.iter().all(|got| got.is_nan() && start.is_nan() || *got == results[0]) {
            return;
        }
        let cleared: [bool; RUN] =
            array::from_fn(|at| (f64::from(results[at]) - parabola(f64::from(at as i32))).abs() < slack);
        if cleared != [true; RUN] {
            (0..RUN).filter(|&at| !cleared[at]).for_each(|at| self.judge(xs[at], results[at]));
        }
    }
}

/// The worst error in ULPs and its input, over one run in every `stride` from run `offset` on.
fn sweep(op: ScalarOp, math: Math, stride: usize, offset: usize) -> (f64, f32) {
    let mut sweep = Sweep::new(op);
    let kernel = run::engine(Backend::Auto.resolve().unwrap(), math).op(op, DType::F32, &[]).unwrap();
    let mut starts = (0..=u32::MAX).step_by(RUN).skip(offset).step_by(stride).peekable();
    let (mut xs, mut results) = (Vec::new(), Vec::new());
    while starts.peek().is_some() {
        xs.clear();
        xs.extend(starts.by_ref().take(16).map(|start| array::from_fn(|at| f32::from_bits(start + at as u32))));
        results.resize(xs.len(), [0.0; RUN]);
        kernel.run(&[View::new(xs.as_flattened())], &mut [ViewMut::new(results.as_flattened_mut())]).unwrap();
        xs.iter().zip(&results).for_each(|(xs, results)| sweep.judge_run(xs, results));
    }
    (sweep.worst, sweep.worst_input)
}

fn check(math: Math, stride: usize, offset: usize) {
    let is_swept = |op: &ScalarOp| op.operands().len() == 1 && op.max_ulp() > 0.0;
    let is_over = |&op: &ScalarOp| {
        let (worst, input) = sweep(op, math, stride, offset);
        println!("{op:<18}{worst:>6.2} ULP of {:<4} at {input:e} ({:#010x})", op.max_ulp(), input.to_bits());
        !(..=op.max_ulp()).contains(&worst)
    };
    let ops: Vec<_> = chosen_ops().into_iter().filter(is_swept).collect();
    assert!(!ops.is_empty(), "only inexact ops of one operand are swept");
    let over: Vec<_> = ops.into_par_iter().filter(is_over).collect();
    assert!(over.is_empty(), "over their bounds: {over:?}");
}

#[test]
#[ignore = "takes minutes"]
fn sweep_every_f32() {
    let math = if env::var("MATH").is_ok_and(|math| math == "libm") { Math::Libm } else { Math::Vector };
    let count = |name, default| env::var(name).map_or(default, |text| text.parse().expect("a count"));
    check(math, count("STRIDE", 1), count("OFFSET", 0));
}

#[test]
fn runs_from_every_binade_of_f32_keep_their_bounds() {
    check(Math::Vector, 4099, 0);
}

#[test]
fn one_bad_result_in_a_run_is_found() {
    let op = ScalarOp::from_name("exp").unwrap();
    for (start, bad, least) in [(1f32, 2.719, 50.0), (1.0, f32::NAN, f64::INFINITY), (100.0, 1e38, 1e6)] {
        let xs = array::from_fn(|at| f32::from_bits(start.to_bits() + at as u32));
        let (mut sweep, mut results) = (Sweep::new(op), xs.map(|x| f64::from(x).exp() as f32));
        sweep.judge_run(&xs, &results);
        assert!(sweep.worst <= 0.5);
        results[3] = bad;
        sweep.judge_run(&xs, &results);
        assert!(sweep.worst >= least && sweep.worst_input == xs[3], "{bad} was missed");
    }
}
