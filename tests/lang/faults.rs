//! What a diagnostic says, and where it points.

use super::{refusal, session};

#[test]
fn faults_have_a_place_and_advice() {
    for (text, place, said) in [
        ("1 + sigmod(v)", "sigmod", "did you mean `sigmoid`"),
        ("weights = 1; wieghts + 1", "wieghts", "did you mean `weights`"),
        ("v.shpe", "v.shpe", "did you mean `shape`"),
        ("v.sum(axes_=0)", "axes_=0", "no parameter `axes_`"),
        ("onnx.Rleu(v)", "onnx.Rleu(v)", "Relu"),
        ("2 * (v + m.T) - 1", "v + m.T", "cannot add shapes [3] and [3, 2]"),
        ("sum(v, axis=0.5)", "axis=0.5", "expected an integer"),
        ("exp(v, v)", "v", "takes at most 1 argument"),
        ("atan2(v)", "atan2(v)", "needs its argument `x`"),
        ("sum(v, 0, axis=0)", "axis=0", "`axis` twice"),
        ("max(v, v)", "max(v, v)", "maximum(a, b)"),
        ("v.sum + 1", "v.sum + 1", "x.sum()"),
        ("f(x) = x + y; 1 + f(2)", "f(2)", "in `f`: unknown name `y`"),
        ("v > 0 and v < 1", "and", "(a > 0) & (b > 0)"),
        ("not v", "not", "logical_not"),
        ("0 < v <= 1", "<=", "(a < x) & (x < b)"),
        ("for i in range(3): v += i", "for", "whole arrays"),
        ("[i for i in v]", "for", "whole arrays"),
        ("y = 1 if v else 2", "if", "where("),
        ("def f(x): return x", "def", "f(x) ="),
        ("g = lambda x: x", "lambda", "f(x) ="),
        ("import pandas", "pandas", "no module"),
        ("np.sort(v)", "np.sort", "not supported"),
        ("2v", "2v", "2 * x"),
        ("1__0", "1__0", "not a number"),
        ("exp(v", "(", "never closed"),
        ("v[0)", ")", "does not close"),
        ("'é", "'", "not closed"),
        ("v × 2", "×", "write `*`"),
        ("v +", "", "ends too soon"),
        ("v 2", "2", "operator or a comma"),
        ("v + 1 = 2", "+", "assigned"),
        ("v.shape = 3", "v.shape", "attribute"),
        ("m.T[0] += 1", "m.T[0]", "attribute"),
        ("a, b = v", "a, b", "2 names"),
        ("m += 0.5", "m", "does not fit in an array of i64"),
        ("v += m", "v", "does not fit in shape [3]"),
        ("u8([1, 256])", "[1, 256]", "256"),
        ("array([[1], [2, 3]])", "array([[1], [2, 3]])", "ragged"),
        ("m[:, m[0, :2] > 0]", "m[:, m[0, :2] > 0]", "mask of shape [2]"),
        ("10 ** 40", "10 ** 40", "128 bits"),
        ("`a\u{1b}[2J`", "`a\u{1b}[2J`", "`a\\u{1b}[2J`"),
    ] {
        let fault = refusal(text);
        assert_eq!(&text[fault.span.clone()], place, "{text}: {fault}");
        assert!(fault.to_string().contains(said), "{text}: {fault}");
    }
}

#[test]
fn habits_that_do_not_carry_over_get_advice() {
    for (text, said) in [
        ("np.full(2, 16777217)", "dtype='i64'"),
        ("full(2, 1e300)", "dtype='f64'"),
        ("full(2, 1e-300)", "dtype='f64'"),
        ("v.astype('f4')", "count bits, not bytes as NumPy's codes do: write 'f32'"),
        ("zeros(2, '<i8')", "write 'i64'"),
        ("max(3, 1, 2)", "maximum(a, b)"),
        ("max(-1, -2, 0)", "maximum(a, b)"),
        ("min(v[1], 0)", "minimum(a, b)"),
        ("np.average(v)", "mean(x)"),
        ("np.inner(v, v)", "a @ b.T"),
        ("np.column_stack([v, v])", "axis=1"),
        ("np.set_printoptions(precision=3)", "round("),
        ("np.interp(v, v, v)", "clip("),
        ("np.savez_compressed('a.npz', v)", "savez(path"),
        ("float('one')", "not a number"),
    ] {
        let fault = refusal(text).to_string();
        assert!(fault.contains(said), "{text}: {fault}");
    }
    let mut session = session();
    session.run("`0.weight` = v").unwrap();
    assert!(session.run("1 + 0.weight.T").unwrap_err().help.unwrap().ends_with("backticks: `0.weight`"));
}
