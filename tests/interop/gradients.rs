//! A backward pass through a fused op is right or an error.

use candle_core::{DType as Candle, Device::Cpu, Result, Tensor, Var};
use tensorlift::{DType, interop::candle::Fused};

use crate::{
    assert_refused,
    candle::{assert_close, fused, random},
    kernel,
};

fn variable(shape: &[usize], seed: u64) -> Var {
    Var::from_tensor(&random(shape, seed)).unwrap()
}

fn derivative(names: &str, program: &str) -> tensorlift::Kernel {
    kernel(&format!("{names} dy"), DType::F32, program)
}

#[test]
fn without_a_derivative_any_tracked_input_makes_backward_fail() -> Result<()> {
    let (op, plain) = (fused("a b c d e f", "a + b + c + d + e + f, a * f"), random(&[3], 1));
    for tracked in 1..1 << 6 {
        let derived = (variable(&[3], 2).as_tensor() * 2.0)?;
        let arguments = [0, 1, 2, 3, 4, 5].map(|at| if tracked >> at & 1 == 1 { &derived } else { &plain } as _);
        for output in op.apply_all(&arguments)? {
            assert_refused((output + &derived)?.sum_all()?.backward(), "no derivative");
        }
    }
    assert!(!op.apply_all(&[&plain as _; 6])?[0].track_op());
    Ok(())
}

#[test]
fn gradients_match_candles_own() -> Result<()> {
    const NAMES: &str = "a b c d e f k";
    let op = fused(NAMES, "tanh(a * b + c) * d + e * f * k, a * f").with_backward([
        derivative(
            NAMES,
            "t = tanh(a * b + c); u = dy * d * (1 - t * t); u * b, u * a, u, dy * t, dy * f * k, dy * e * k",
        ),
        derivative(NAMES, "z = 0 * dy; dy * f, z, z, z, z, dy * a"),
    ])?;
    let shapes: [&[usize]; 6] = [&[4, 5], &[5], &[4, 1], &[], &[4, 5], &[1, 5]];
    let variables: Vec<_> = shapes.iter().zip(1..).map(|(shape, seed)| variable(shape, seed)).collect();
    for tracked in 1..1 << 6 {
        let is_tracked = |at: usize| tracked >> at & 1 == 1;
        let input = |at: usize| if is_tracked(at) { variables[at].as_tensor().clone() } else { variables[at].detach() };
        let [a, b, c, d, e, f] = std::array::from_fn(input);
        let loss = |y: &Tensor, z: &Tensor| (y.sqr()? + (z * y)?)?.sum_all()?.backward();

        let y = a.broadcast_mul(&b)?.broadcast_add(&c)?.tanh()?.broadcast_mul(&d)?;
        let expected = loss(&(y + (e.broadcast_mul(&f)? * 0.5)?)?, &a.broadcast_mul(&f)?)?;
        let outputs = op.apply_all(&[&a, &b, &c, &d, &e, &f, &0.5])?;
        let got = loss(&outputs[0], &outputs[1])?;
        for variable in (0..6).filter(|&at| is_tracked(at)).map(|at| &variables[at]) {
            assert_close(got.get(variable).unwrap(), expected.get(variable).unwrap(), 1e-4);
        }
    }
    Ok(())
}

#[test]
fn one_variable_in_two_places_gets_both_gradients() -> Result<()> {
    let (op, x) = (fused("a b", "a * b").with_backward([derivative("a b", "dy * b, dy * a")])?, variable(&[5], 1));
    assert_close(op.apply(&[&x, &x])?.sum_all()?.backward()?.get(&x).unwrap(), &(x.as_tensor() * 2.0)?, 0.0);
    Ok(())
}

#[test]
fn a_half_gradient_is_summed_in_f32() -> Result<()> {
    let op = Fused::new(kernel("b x", DType::BF16, "x + b"))?.with_backward([kernel("b x dy", DType::BF16, "dy")])?;
    let (x, b) = (Tensor::zeros((1024, 2), Candle::BF16, &Cpu)?, Var::zeros(2, Candle::BF16, &Cpu)?);
    let gradients = op.apply(&[&b, &x])?.backward()?;
    assert_close(gradients.get(&b).unwrap(), &(b.ones_like()? * 1024.0)?, 0.0);
    Ok(())
}

#[test]
fn a_partial_derivative_fails_where_it_is_missing() -> Result<()> {
    let op = fused("a b", "a * b, a + b").with_backward([derivative("a b", "dy * b")])?;
    let (a, b) = (variable(&[5], 1), variable(&[5], 2));
    let outputs = op.apply_all(&[&a, &b])?;
    assert_refused(outputs[0].backward(), "input 1: it tracks gradients");
    assert_refused(outputs[1].backward(), "no derivative");
    assert_refused(fused("a", "a").with_backward([kernel("a", DType::F32, "a")]), "kernel 0 takes");
    assert_refused(fused("a", "a").with_backward([derivative("a", "dy"), derivative("a", "dy")]), "2 kernels");
    Ok(())
}

#[test]
fn a_gradient_smaller_than_its_input_is_refused() -> Result<()> {
    let op = fused("x b", "sum(x + b)").with_backward([derivative("x b", "dy, dy")])?;
    assert_refused(op.apply(&[&variable(&[4, 5], 1), &variable(&[5], 2)])?.backward(), "gave shape []");
    Ok(())
}

#[test]
fn an_update_in_place_drops_no_gradient() -> Result<()> {
    let (step, w) = (fused("w g", "w - g"), variable(&[5], 1));
    let derived = w.sqr()?;
    assert_refused(step.apply_into(&[&w, &derived], &[&w]), "detach");
    assert_refused(step.apply_into(&[&1, &1], &[&derived]), "part of a backward pass");
    let expected = (w.as_tensor() - &derived)?;
    step.apply_into(&[&w, &derived.detach()], &[&w])?;
    assert_close(&w, &expected, 0.0);

    let (x, y) = (random(&[5], 2), random(&[5], 3));
    assert_refused(fused("w x", "w, w * x").apply_into(&[&w, &x], &[&w, &y]), "input 0: it tracks gradients");
    fused("w x", "w - x, x").apply_into(&[&w, &x], &[&w, &y])?;
    assert_close(&y, &x, 0.0);
    Ok(())
}
