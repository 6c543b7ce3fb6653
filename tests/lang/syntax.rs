//! Operators, numbers, statements and names.

use tensorlift::{
    Engine, ErrorKind, Tensor,
    lang::{Session, open_brackets, quote_name},
};

use super::{check, session, show};

#[test]
fn precedence_is_pythons() {
    check(
        "1 + 2 * 3 => 7
        10 - 4 - 3 => 3
        2 ** 3 ** 2 => 512
        -2 ** 2 => -4
        2 ** -1 => 0.5
        2 ** -1 * 4 => 2.0
        -2 ** -2 => -0.25
        ~5 + 1 => -5
        --+3 => 3
        7 // 2 * 2 => 6
        -7 // 2 => -4
        -7 % 3 => 2
        7 % -3 => -2
        12 / 3 / 2 => 2.0
        1 << 2 + 1 => 8
        6 & 3 << 1 => 6
        1 | 6 ^ 3 & 5 => 7
        1 | 2 == 3 => True
        1 + 2 * 3 - 4 << 1 | 1 => 7
        2 * v @ v => f32 28.0
        -v[0] ** 2 => f32 -1.0",
    );
}

#[test]
fn numbers_are_exact_and_have_no_dtype() {
    check(
        "1_000 + 0xfF + 0b11 + 0o17 + 0x_e+1 => 1288
        .5 + 5. + 1e-3 * 1E+3 + 1_0.0_0 => 16.5
        2**64 - 1 => 18446744073709551615
        (-1) ** (2**100 + 1) => -1
        1 // 0, 1 % 0, 1 / 0, 1.0 // 0.1 => (0, 0, inf, 9.0)
        u64(18446744073709551615) => u64 18446744073709551615
        i64(-9223372036854775808) => i64 -9223372036854775808
        i32([1]) * -2**31 => i32 [-2147483648]
        i64([2]) + 9007199254740993 => i64 [9007199254740995]
        bitcast(f32(-0.0), 'u32') => u32 2147483648
        bitcast(bf16(1e-40), 'u16') => u16 1
        f16(nan) => f16 nan
        f16([4]) * (1/4) * sqrt(4) * cos(2*pi) => f16 [2.0]
        u8(2.9), bool(2), bool([0, 0.5]) => (2, True, [False  True])
        sin(2.0) == sin(f64([2.0])) => bool [True]
        v / len(v) * v.size * float(v[0]) > 2 => bool [False, False, True]
        max(2, 3.5), int(-2.7), round(2.567, 2), round(1250, -2) => (3.5, -2, 2.57, 1200)
        iinfo(i8).min, np.finfo(np.float16).tiny == 2**-14 => (-128, True)",
    );
}

#[test]
fn statements_and_functions() {
    check(
        "a, (b, [c]) = 1, (2, [3]); c, b, a => (3, 2, 1)
        a = b = 2; a, b = a + 1, a; a, b, => (3, 2)
        a, b = m; b => i64 [3, 4, 5]
        a = 1; a += 0.5; a **= 2; a => 2.25
        v *= f64([2]); v => f32 [2.0, -4.0, 6.0]
        w = v; v[0] = 9; w => f32 [1.0, -2.0, 3.0]
        l = [1, [2, 3]]; l[1][-1] += 1; l + [0] * 2 => [1, [2, 4], 0, 0]
        a = [1, [2]]; b = a; a += [3]; a[0] = a; c = a; a[1][0] = 4; b, c[1], a => ([1, [2]], [2], [[1, [2], 3], [4], 3])
        f(x, a=-2, *r) = a * x + len(r); f(3), f(a=1, x=3), f(*[1, 2, 3, 4]) => (-6, 3, 4)
        f(x) = x + k; k = 1; g(k) = f(k); g(10) => 11
        twice(f, x) = f(f(x)); twice(square, 3) => 81
        relu(x) = np.relu(x) + 1; relu(-5) => 1
        exp = 0; exp(exp) => 1.0
        f = neg; f(x) = x; f(1) => 1
        import numpy as xp; from scipy.special import expit as s; xp.abs(-1), s(0) => (1, 0.5)
        from numpy import *; import numpy as np; np.e == math.e, np.newaxis => (True, None)
        t.shape[::-1] + (1,), t.shape == (2, 3, 4), v.dtype != 'float32' => ((4, 3, 2, 1), True, False)
        'a\\'\\u0007' => 'a\\'\\u{7}'",
    );
}

#[test]
fn an_editors_habits_make_no_difference() {
    let text = "# header\n\nx = [1, # one\n     2,\n]\n  y = 1 + \\\n 2;\nf32(x) * y\n\n";
    for text in [text.into(), text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{text}")] {
        assert_eq!(show(&mut session(), &text), "[3. 6.]");
    }
    let open = ["f(1, [", "[[1], # ]\n", "1 + \\", "1 + \\\r\n"].map(|text| open_brackets(text).unwrap());
    assert_eq!(open, ["([", "[", "", ""]);
    assert!(!["", "1 +", "'('", "(]", "1 # \\", "1 + \\\n2"].into_iter().any(|text| open_brackets(text).is_some()));
}

#[test]
fn any_name_can_be_bound_and_used() {
    let mut session = session();
    let names =
        ["model.layers.0.weight", "v.T", "np", "dense/kernel:0", "", "0", "for", "None", "a`\\\n b", "重み", "a."];
    for (value, name) in (0i64..).zip(names) {
        session.bind(name, Tensor::from(vec![value]));
        assert_eq!(show(&mut session, &format!("{}.T.sum()", quote_name(name))), value.to_string(), "{name}");
    }
    assert_eq!(quote_name(names[0]), names[0]);
    assert!(session.run("model.layers.0.wieght").unwrap_err().to_string().contains(names[0]));
    assert!(session.run("dense/kernel").unwrap_err().to_string().contains("`dense/kernel:0`"));

    session.bind_lazy("exp", || Err(ErrorKind::UnknownDType { name: "F8".into() }.into()));
    assert_eq!(show(&mut session, "exp(0)"), "1.0");
    assert_eq!(session.run("1 + exp").unwrap_err().span, 4..7);
}

#[test]
fn bare_bools_and_fill_values_follow_python() {
    check(
        "True + True, (1 > 0) + (2 > 0), -True, +True, False - True, True * True, True << True => (2, 2, -1, 1, -1, 1, 2)
        True & False, True | False, True ^ True, ~True, True > False => (False, True, False, False, True)
        (v > 0) + True => bool [True, True, True]
        full(1, True) => bool [True]
        full(1, 2**24) + full(1, 0) => f32 [16777216.0]
        full(1, -inf) => f32 [-inf]
        full(1, 2**24 + 1, 'i64') => i64 [16777217]
        full(1, i32(2**24 + 1)) => i32 [16777217]
        float('inf'), float(' -1.5'), float(v[1]) => (inf, -1.5, -2.0)",
    );
}

#[test]
fn a_masked_shift_keeps_the_bits_that_the_mask_names() {
    let text = "x = i8([-128, -1, 100]); (x >> 4) & 15, (x >> 4) & 31, (x >> 4) & 7, (x >> 9) & 1";
    assert_eq!(show(&mut Session::new(Engine::new()), text), "([ 8 15  6], [24 31  6], [0 7 6], [1 1 0])");
}
