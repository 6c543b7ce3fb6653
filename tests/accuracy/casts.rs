//! Each cast and bitcast, judged by its rule and not by another conversion.

use fastrand::Rng;
use rayon::prelude::*;
use tensorlift::{Constant, DType, Graph, Lanewise, Math};

use crate::{
    real::Real,
    run::{BACKENDS, run},
    samples::{self, Column},
    wide::Wide,
};

fn operands(dtype: DType) -> Column {
    if dtype.size() <= 2 {
        return (0..1 << dtype.bits()).map(|bits| Constant::from_bits(dtype, bits)).collect();
    }
    let (mut rng, mut values) = (Rng::with_seed(3), samples::edges(dtype));
    for _ in 0..2000 {
        // Clearing low bits makes ties for narrower dtypes, and the next value is just past one.
        let bits = samples::random(dtype, &mut rng).bits();
        let low = rng.u32(..dtype.bits() - 4);
        let cut = (bits >> low | 1) << low;
        values.extend([bits, cut, cut.wrapping_add(1)].map(|bits| Constant::from_bits(dtype, bits)));
    }
    values
}

fn integer(x: Constant) -> i128 {
    let spare = 128 - x.dtype().bits();
    if x.dtype().is_signed_int() { i128::from(x.bits()) << spare >> spare } else { x.bits().into() }
}

fn exactly(x: Constant) -> Wide {
    if x.dtype().is_float() {
        return x.get::<f64>().into();
    }
    let near = integer(x) as f64;
    Wide::from(near) + (integer(x) - near as i128) as f64
}

/// Whether no neighbour of `got` is nearer to `x`, or as near and even. Infinity is one step past the highest value.
fn is_nearest(x: Wide, got: Constant) -> bool {
    let (dtype, sign) = (got.dtype(), x.nearest());
    let (size, highest) = (got.bits() & u64::MAX >> (65 - dtype.bits()), dtype.highest().bits());
    let finite = |bits| exactly(Constant::from_bits(dtype, bits));
    let value = |bits| if bits > highest { finite(highest) * 2.0 - finite(highest - 1) } else { finite(bits) };
    let above_middle = |lower| (x.times_sign(sign) * 2.0 - value(lower) - value(lower + 1)).nearest();
    let is_within = |excess: f64| excess < 0.0 || excess == 0.0 && size % 2 == 0;
    got.get::<f64>().is_sign_negative() == sign.is_sign_negative()
        && size <= highest + 1
        && (size > highest || is_within(above_middle(size)))
        && (size == 0 || is_within(-above_middle(size - 1)))
}

fn is_cast_of(x: Constant, got: Constant) -> bool {
    let (near, to) = (exactly(x).nearest(), got.dtype());
    match to {
        DType::Bool => got.bits() == u64::from(near != 0.0),
        _ if to.is_float() && near.is_nan() => got.get::<f64>().is_nan(),
        _ if to.is_float() => is_nearest(exactly(x), got),
        _ if x.dtype().is_float() => integer(got) == (near as i128).clamp(integer(to.lowest()), integer(to.highest())),
        _ => (integer(got) - integer(x)) % (1 << to.bits()) == 0,
    }
}

#[test]
fn every_cast_keeps_its_rule_on_every_back_end() {
    DType::ALL.into_par_iter().for_each(|from| {
        let xs = operands(from);
        let results = |op, backend| {
            Graph::of(op, from, &[]).map(|graph| run(backend, Math::Vector, &graph, &[(&xs, vec![xs.len()])]))
        };
        for (to, &backend) in DType::ALL.into_iter().flat_map(|to| BACKENDS.iter().map(move |backend| (to, backend))) {
            for (&x, got) in xs.iter().zip(results(Lanewise::Cast(to), backend).unwrap()) {
                assert!(got.dtype() == to && is_cast_of(x, got), "{x:?} became {got:?} on {backend}");
            }
            if from.size() == to.size() && ![from, to].contains(&DType::Bool) {
                let kept = results(Lanewise::Bitcast(to), backend).unwrap();
                assert!(xs.iter().zip(kept).all(|(x, got)| x.bits() == got.bits()), "{from} as {to} on {backend}");
            }
        }
    });
}

#[test]
fn the_judge_of_casts_sees_each_kind_of_fault() {
    let tie = Constant::new(16_777_217i32);
    assert!(is_cast_of(tie, 16_777_216f32.into()) && !is_cast_of(tie, 16_777_218f32.into()));
    assert!(!is_cast_of((-1e-300).into(), 0f32.into()) && !is_cast_of(1e300.into(), f32::MAX.into()));
    assert!(!is_cast_of(300.5.into(), 44u8.into()) && !is_cast_of(300.into(), 255u8.into()));
}
