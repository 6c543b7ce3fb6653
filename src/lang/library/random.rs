//! Random arrays. A session draws the same ones each time that it is started.

use super::{
    builtin::{Builtin, function},
    make::{Sizes, or_f32},
};
use crate::{
    dtype::DType,
    lang::{
        argument::Shape,
        context::Context,
        diagnostic::{Fault, Outcome},
        literal,
        object::{Module, Object},
    },
    tensor::{Literal, Tensor},
};

type Draw = fn(&[usize], DType, u64) -> Tensor;

pub(super) fn functions() -> Vec<Builtin> {
    let standard = |draw: Draw| {
        move |context: &mut Context, sizes: Sizes, dtype: Option<DType>, seed: Option<u64>| {
            draw(&sizes.0, sizes.dtype(dtype), seed.unwrap_or_else(|| context.next_seed()))
        }
    };
    let data = [
        function("rand(*shape, dtype='f32', seed=None)", "Uniform values in [0, 1).", standard(Tensor::rand)),
        function("randn(*shape, dtype='f32', seed=None)", "Standard normal values.", standard(Tensor::randn))
            .alias(&["standard_normal"]),
        function(
            "uniform(low=0.0, high=1.0, shape=None, dtype='f32')",
            "Uniform values between two bounds.",
            |context: &mut Context, low: f64, high: f64, shape, dtype| {
                scaled(context, Tensor::rand, shape, high - low, low).cast(or_f32(dtype))
            },
        ),
        function(
            "normal(loc=0.0, scale=1.0, shape=None, dtype='f32')",
            "Normal values with this mean and standard deviation.",
            |context: &mut Context, mean, deviation, shape, dtype| {
                scaled(context, Tensor::randn, shape, deviation, mean).cast(or_f32(dtype))
            },
        ),
        function(
            "randint(low, high=None, shape=None, dtype='i64')",
            "Uniform integers from `low` to before `high`, or from 0 if there is one bound.",
            integers,
        )
        .alias(&["integers"]),
    ];
    let seeding = [
        function("seed(seed=0)", "Starts the random arrays afresh from a seed.", |context: &mut Context, seed: u64| {
            context.draws = (seed, 0);
            Object::None
        }),
        function(
            "default_rng(seed=None)",
            "Calls `seed`, and gives `np.random`: a session has one stream.",
            |context: &mut Context, seed: Option<u64>| {
                context.draws = seed.map_or(context.draws, |seed| (seed, 0));
                Object::Module(Module::Random)
            },
        ),
    ];
    data.into_iter().map(Builtin::makes_data).chain(seeding).collect()
}

fn scaled(context: &mut Context, draw: Draw, Shape(shape): Shape, scale: f64, offset: f64) -> Tensor {
    draw(&shape, DType::F64, context.next_seed()) * scale + offset
}

fn integers(
    context: &mut Context,
    low: i128,
    high: Option<i128>,
    Shape(shape): Shape,
    dtype: DType,
) -> Outcome<Tensor> {
    let (low, high) = high.map_or((0, low), |high| (low, high));
    if low >= high || dtype.is_float() {
        return Err(Fault::new(format!("randint: there is no integer of {dtype} from {low} to before {high}")));
    }
    for bound in [low, high - 1] {
        literal::convert(Literal::Int(bound), dtype)?;
    }
    // An f64 has too few bits for the widest ranges, so two make one word.
    let mut half = || (Tensor::rand(&shape, DType::F64, context.next_seed()) * 2f64.powi(32)).cast(DType::U64);
    let word = half() << 32 | half();
    let offset = u64::try_from(high - low).map_or_else(|_| word.clone(), |count| word.mul_hi(count));
    Ok((offset + low as u64).cast(dtype))
}
