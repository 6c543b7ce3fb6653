//! The operands on which ops are tried.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use tensorlift::{Constant, DType, ScalarOp, TOp, UOp};

/// One value for each element.
pub type Column = Vec<Constant>;

/// The bits of each op's worst input, as the sweep of every `f32` found it.
#[rustfmt::skip]
const WORST_F32: &[(&str, u32)] = &[
    ("powi", 0x2534c800), ("exp", 0x40a7d5fa), ("exp2", 0xbe71ceb5), ("expm1", 0x3ecab648),
    ("exp_nonpositive", 0xc0bb2813), ("log", 0x3fa451e8), ("log2", 0x3fb4f48f), ("log10", 0x3f933364),
    ("log1p", 0x3ed4367b), ("rsqrt", 0x002032fe), ("cbrt", 0x6de3ccac), ("sin", 0x4860a927),
    ("cos", 0x4879b3f5), ("tan", 0x4786d252), ("asin", 0x3f00101f), ("acos", 0xbf003df1),
    ("atan", 0x3f936fb6), ("sinh", 0x3ec98a0f), ("cosh", 0x41004b31), ("tanh", 0x3dfff258),
    ("asinh", 0x3eb5502a), ("acosh", 0x3f87cb37), ("atanh", 0x3e302b27), ("erf", 0x3d5fbcf6),
    ("deg2rad", 0x03e51ff0), ("rad2deg", 0x0023ba7b), ("sigmoid", 0xc280ed1d), ("log_sigmoid", 0x3fa11d1b),
    ("logit", 0x3ed4107d), ("softplus", 0xbfa11d1b), ("softsign", 0x44ffebff), ("silu", 0xc27f1052),
    ("mish", 0xc0d8d779), ("gelu", 0x3d7f354b), ("gelu_tanh", 0x3efe6a93), ("hardswish", 0x3ffff4a6),
    ("angle", 0x80000001), ("selu", 0xbc10a67c), ("elu", 0xbb7df5ff), ("celu", 0xbb7df5ff),
    ("leaky_relu", 0x95200000), ("hardsigmoid", 0x40000000), ("scaled_tanh", 0x3dfff258), ("swish", 0x3ffe45fd),
    ("erfc", 0x40a1ab7f), ("erfinv", 0x3f7e7e65), ("gamma", 0xbf9f594f), ("lgamma", 0x40eadf44),
    ("digamma", 0x3efd7a44), ("i0", 0x4297b414), ("sinc", 0x412797f2),
];

/// The values at which ops change their behaviour.
pub fn edges(dtype: DType) -> Column {
    let mut values: Column = if dtype.is_float() {
        let (least, epsilon) = (Constant::from_bits(dtype, 1).get::<f64>(), dtype.epsilon().get::<f64>());
        let limits = [least, least / epsilon, 0.5 - epsilon / 4.0, 1.0 + epsilon, 1.0 / epsilon + 1.0];
        let sizes = [0.0, 0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 7.0, 100.0, dtype.highest().get(), f64::INFINITY];
        let signed = limits.into_iter().chain(sizes).flat_map(|size| [size, -size]);
        signed.chain([f64::NAN]).map(|x| Constant::new(x).cast(dtype)).collect()
    } else {
        let (width, highest) = (u64::from(dtype.bits()), dtype.highest().bits());
        let sizes = [0, 1, 2, 3, 7, width - 1, width, width + 1, 100, highest / 2 + 1, highest - 1, highest];
        let signed = sizes.into_iter().flat_map(|size| [size, size.wrapping_neg()]);
        signed.map(|bits| Constant::from_bits(dtype, bits)).chain([dtype.lowest()]).collect()
    };
    values.sort_by_key(|value| value.bits());
    values.dedup();
    values
}

/// A value from any binade, or from a range where programs live or routines go wrong.
pub fn random(dtype: DType, rng: &mut Rng) -> Constant {
    if dtype == DType::Bool {
        return rng.bool().into();
    }
    if !dtype.is_float() {
        let size = rng.u64(..) >> (64 - dtype.bits()) >> rng.u32(..dtype.bits());
        return Constant::from_bits(dtype, if rng.u8(..3) == 0 { size.wrapping_neg() } else { size });
    }
    let (sign, unit) = (if rng.bool() { 1.0 } else { -1.0 }, rng.f64());
    let size = match rng.usize(..12) {
        pool @ ..7 => unit * [1.0, 1.0, 4.0, 12.0, 110.0, 760.0, 1e5][pool],
        7 => libm::exp2(80.0 * unit - 40.0),
        8 => 1.0 + (rng.f64() - 0.5) * libm::exp2(-40.0 * unit),
        9 => f64::from(rng.u32(..4000)) * FRAC_PI_2,
        10 => f64::from(rng.u32(..40)) / 2.0,
        _ => return Constant::from_bits(dtype, rng.u64(..)),
    };
    Constant::new(sign * size).cast(dtype)
}

pub fn operand_dtypes(op: ScalarOp, dtype: DType) -> Vec<DType> {
    let is_condition = |index| op == TOp::Where.into() && index == 0;
    (0..op.operands().len()).map(|index| if is_condition(index) { DType::Bool } else { dtype }).collect()
}

/// Every case, where there are at most 2^16. Otherwise every mix of edges, seeded samples, and each 16-bit value.
pub fn operands(op: ScalarOp, dtype: DType) -> Vec<Column> {
    let dtypes = operand_dtypes(op, dtype);
    let mut rng = Rng::with_seed(0x5eed);
    // These overflow or cancel as their formulas do, so the bound is for moderate operands.
    if dtype.is_float() && [UOp::Affine.into(), TOp::Lerp.into()].contains(&op) {
        let mut moderate = || Constant::new(20.0 * rng.f64() - 10.0).cast(dtype);
        return dtypes.iter().map(|_| (0..4001).map(|_| moderate()).collect()).collect();
    }
    if dtype != DType::Bool && dtypes.iter().map(|dtype| dtype.bits()).sum::<u32>() <= 16 {
        let every = |dtype: DType| (0..1 << dtype.bits()).map(|bits| Constant::from_bits(dtype, bits)).collect();
        return mixes(dtypes.into_iter().map(every).collect());
    }
    let corners = |dtype| edges(dtype).into_iter().step_by(if dtypes.len() == 3 { 2 } else { 1 }).collect();
    let mut columns = mixes(dtypes.iter().map(|&dtype| corners(dtype)).collect());
    for (column, &own) in columns.iter_mut().zip(&dtypes) {
        column.extend((0..if dtype == DType::F32 { 20_011 } else { 4001 }).map(|_| random(own, &mut rng)));
        if dtype.size() == 2 {
            let start = column.len();
            column.extend((0..1 << 16).map(|bits| Constant::from_bits(own, bits)));
            rng.shuffle(&mut column[start..]);
        }
    }
    let worst = WORST_F32.iter().filter(|&&(name, _)| name == op.name() && dtype == DType::F32);
    columns[0].extend(worst.map(|&(_, bits)| Constant::from_bits(dtype, bits.into())));
    columns
}

/// Columns that pair each value of each set with each value of the others.
pub fn mixes(sets: Vec<Column>) -> Vec<Column> {
    let len: usize = sets.iter().map(Vec::len).product();
    let mut run = len;
    let spread = |set: Column| {
        run /= set.len();
        (0..len).map(|index| set[index / run % set.len()]).collect()
    };
    sets.into_iter().map(spread).collect()
}

/// The defaults, and then other values. Each is rounded as the op will round it.
pub fn params(op: ScalarOp, dtype: DType) -> Vec<Vec<f64>> {
    let mut sets = vec![op.params().iter().map(|param| param.default).collect::<Vec<_>>()];
    if op == UOp::Powi.into() {
        sets.extend([-2.0, -1.0, 0.0, 0.5, 1.0, 3.0, 4.0, 300.0].map(|n| vec![n]));
    } else if !op.params().is_empty() {
        let mut others = vec![[1.75, 0.625], [-1.7, 3.3], [0.001, -0.1], [-0.1, 1000.0], [3e5, 1e-5], [-1e-6, 1e6]];
        // These two cancel as their formula does, and the other dtypes go through the same code.
        if !dtype.is_float() || [UOp::Affine, UOp::Hardsigmoid].map(ScalarOp::from).contains(&op) {
            others.truncate(1);
        }
        sets.extend(others.iter().map(|pair| pair[..op.params().len()].to_vec()));
    }
    sets.iter_mut().flatten().for_each(|value| *value = Constant::new(*value).cast(dtype.compute_float()).get());
    sets
}
