//! Matrix products of the shapes at which their division into blocks changes.

use tensorlift::{DType, Engine, Result, Tensor, s};

/// Batch, `m`, `k` and `n`.
const SHAPES: [[usize; 4]; 10] = [
    [1, 2, 64, 48],
    [1, 16, 384, 384],
    [3, 17, 70, 205],
    [1, 96, 601, 97],
    [1, 97, 200, 385],
    [1, 800, 33, 130],
    [2, 401, 700, 5],
    [1, 1, 300, 1025],
    [1, 1025, 300, 1],
    [1, 130, 1100, 193],
];

/// The same elements in row-major order, in column-major order, and reversed in memory.
fn layouts(x: &Tensor) -> Result<[Tensor; 3]> {
    let turned = x.swapaxes(1, 2).contiguous().eval()?.swapaxes(1, 2);
    Ok([x.eval()?, turned, x.slice(s![.., ..;-1, ..;-1]).contiguous().eval()?.slice(s![.., ..;-1, ..;-1])])
}

#[test]
fn products_are_right_and_the_same_on_any_threads() -> Result<()> {
    let (alone, shared) = (Engine::new(), Engine::builder().threads(3).build()?);
    for [batch, m, k, n] in SHAPES {
        for dtype in [DType::F32, DType::F64] {
            let (a, b) = (Tensor::rand(&[batch, m, k], dtype, 1), Tensor::rand(&[batch, k, n], dtype, 2));
            let expected =
                (a.cast(DType::F64).expand_dims(3) * b.cast(DType::F64).expand_dims(1)).sum(2, false).eval()?;
            let (a, b) = (layouts(&a)?, layouts(&b)?);
            for (a, b) in a.iter().flat_map(|a| b.iter().map(move |b| (a, b))) {
                let product = a.matmul(b).eval_on(&alone)?;
                assert!(
                    product.as_bytes()? == a.matmul(b).eval_on(&shared)?.as_bytes()?,
                    "{m}x{k}x{n}: threads differ"
                );
                // The terms are positive, so each addition errs by at most half an ulp of the total.
                let error = (product / &expected - 1.0).abs().flatten().max(0, false).item::<f64>()?;
                assert!(error <= k as f64 * dtype.epsilon().get::<f64>(), "{m}x{k}x{n} in {dtype}: off by {error}");
            }
        }
    }
    Ok(())
}
