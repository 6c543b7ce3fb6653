//! The text language, through `Session` and `Graph::parse`.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use tensorlift::{
    Backend, DType, Engine, ErrorKind, Graph, Layout, ScalarOp, Tensor, View, ViewMut,
    lang::{Diagnostic, MAX_PROGRAM_BYTES, Session, is_incomplete, quote_name},
};

const MANUAL: &str = include_str!("../docs/language.md");

fn session() -> Session {
    let mut session = Session::new(Engine::new());
    session.run("v = f32([1, -2, 3]); m = arange(6).reshape(2, 3); t = arange(24).reshape(2, 3, 4)").unwrap();
    session
}

/// What the REPL would print.
fn show(session: &mut Session, text: &str) -> String {
    match session.run(text) {
        Ok(Some(value)) => session.show(&value).unwrap_or_else(|error| format!("error: {}", error.kind())),
        Ok(None) => String::new(),
        Err(fault) => format!("error: {}", fault.message),
    }
}

/// Each line is a program, `=>`, and what it gives. An array is written as its dtype and nested lists.
#[track_caller]
fn check(table: &str) {
    let (base, mut wrong) = (session(), Vec::new());
    for line in table.trim().lines() {
        let ((text, want), mut session) = (line.trim().split_once(" => ").unwrap(), base.clone());
        let got = match session.run(text) {
            Ok(Some(ref value)) if let Some(tensor) = value.as_tensor() => {
                session.bind("result", tensor.clone());
                format!("{} {}", tensor.dtype().unwrap(), show(&mut session, "tolist(result)"))
            }
            _ => show(&mut base.clone(), text),
        };
        if got != want {
            wrong.push(format!("{text}\n     got {got}\n    want {want}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[track_caller]
fn refusal(text: &str) -> Diagnostic {
    session().run(text).unwrap_err()
}

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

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
fn indexing_is_numpys() {
    check(
        "m[::-1, 1:, None] => i64 [[[4], [5]], [[1], [2]]]
        t[..., -1][1, :2**100] => i64 [15, 19, 23]
        v[argmax(v)] => f32 3.0
        v[:argmax(v)] => f32 [1.0, -2.0]
        v[[]] => f32 []
        m[:, [2, 0]] => i64 [[2, 0], [5, 3]]
        m[[[0], [-1]], [0, -1]] => i64 [[0, 2], [3, 5]]
        t[:, [0, 2], [1, 3]] => i64 [[1, 11], [13, 23]]
        t[[0, 1], :, [1, 3]] => i64 [[1, 5, 9], [15, 19, 23]]
        t[1, :, [0, 3]] => i64 [[12, 16, 20], [15, 19, 23]]
        t[..., v > 0, 0] => i64 [[0, 8], [12, 20]]
        t[m > 3, 1:3] => i64 [[17, 18], [21, 22]]
        m[m % 2 == 1] => i64 [1, 3, 5]
        m[where(m > 3)] => i64 [4, 5]
        m[[0], [3]] => i64 error: take: index 3 is out of range for an axis of size 3
        m[0] = 1.9; m => i64 [[1, 1, 1], [3, 4, 5]]
        m[1][::2] += [10, 20]; m => i64 [[0, 1, 2], [13, 4, 25]]
        v[v > 0] = [7, 8]; v => f32 [7.0, -2.0, 8.0]
        v[v > 0] *= 2; v => f32 [2.0, -2.0, 6.0]
        v[[0, 2, 0]] = [4, 5, 6]; v => f32 [6.0, -2.0, 5.0]
        m[:, v > 0] = -1; m => i64 [[-1, 1, -1], [-1, 4, -1]]",
    );
}

#[test]
fn numpy_habits() {
    check(
        "np.array([[1, 2.5], [True, 4]]).T => f64 [[1.0, 1.0], [2.5, 4.0]]
        f16([v[0], 2]) => f16 [1.0, 2.0]
        m.reshape(3, -1).transpose(1, 0).astype(int).sum(dim=1, keepdim=True) => i64 [[6], [9]]
        zeros((1, 2), np.uint8) + ones(2, 1, dtype='u8') => u8 [[1, 1], [1, 1]]
        zeros(()), randn(*m.shape).shape, np.random.random((2,)).shape => (0.0, (2, 3), (2,))
        full_like(m[0], 2.5) + ones_like(m[0]) => i64 [3, 3, 3]
        arange(1, 2, 0.5) => f64 [1.0, 1.5]
        logspace(0, 2, 3) => f32 [1.0, 10.0, 100.0]
        np.clip(v, a_max=2).clip(min=-1) => f32 [1.0, -1.0, 2.0]
        leaky_relu(v, alpha=0.5) => f32 [1.0, -1.0, 3.0]
        onnx.Clip(v, None, 2) => f32 [1.0, -2.0, 2.0]
        onnx.Mod(i8([-7]), 3, fmod=1) => i8 [-1]
        np.linalg.norm([[3, -4], [0, 1]], axis=1), norm(v, 1), norm(v, inf), norm(v, 0) => ([5. 1.], 6.0, 3.0, 3.0)
        dot(m, t) => i64 [[[20, 23, 26, 29], [56, 59, 62, 65]], [[56, 68, 80, 92], [200, 212, 224, 236]]]
        np.dot(v, 2), v.dot(v), vdot(m, m), trace(m) => ([ 2. -4.  6.], 14.0, 55, 4)
        outer([1, 2], [3, 4]) => i64 [[3, 4], [6, 8]]
        diag(m, 1), diag(m, -1), diag(m, 9) => ([1 5], [3], [])
        diag([1, 2], -1) => i64 [[0, 0, 0], [1, 0, 0], [0, 2, 0]]
        tril(m) - triu(m, 1) => i64 [[0, -1, -2], [3, 4, -5]]
        tile([1, 2], (2, 2)) => i64 [[1, 2, 1, 2], [1, 2, 1, 2]]
        repeat(m, 2, axis=1)[1] => i64 [3, 3, 4, 4, 5, 5]
        roll(m, 1) => i64 [[5, 0, 1], [2, 3, 4]]
        pad(m, ((1, 0), (0, 1)), constant_values=9) => i64 [[9, 9, 9, 9], [0, 1, 2, 9], [3, 4, 5, 9]]
        pad(m[0], (3, 2), 'reflect'), pad(m[0], 2, 'symmetric') => ([1 2 1 0 1 2 1 0], [1 0 0 1 2 2 1])
        pad(m[0], 1, 'edge'), pad(m[0], 1, mode='wrap') => ([0 0 1 2 2], [2 0 1 2 0])
        vstack([m[0], m])[:, 0], hstack([m, m])[0], append(m[0], [7]) => ([0 0 3], [0 1 2 0 1 2], [0 1 2 7])
        split(arange(4), 2), split(arange(4), [1]) => (([0 1], [2 3]), ([0], [1 2 3]))
        stack(meshgrid([1, 2, 3], [4, 5])) => i64 [[[1, 2, 3], [1, 2, 3]], [[4, 4, 4], [5, 5, 5]]]
        moveaxis(t, 0, -1).shape, t.mT.shape, t.ndim, t.nbytes => ((3, 4, 2), (2, 4, 3), 3, 192)
        diff([1, 4, 9, 16], 2), ptp(v), count_nonzero(m), sum(u8([200, 100]), dtype='u8') => ([2 2], 5.0, 5, 44)
        x = f32([[1, nan, 3], [nan] * 3]); nansum(x), nanmean(x), nanmax(x, 1), nanmin(x) => (4.0, 2.0, [ 3. nan], 1.0)
        isclose([1, 1, inf, 1, nan], [1 + 1e-6, 1.1, inf, inf, nan]) => bool [True, False, True, False, False]
        allclose(nan, nan, equal_nan=True), array_equal(m, m), array_equal(m, m.T) => (True, True, False)
        all(randn(9) != randn(9)), all(randn(9, seed=1) == randn(9, seed=1)) => (True, True)
        seed(3); a = rand(9); all(a == np.random.default_rng(3).random(9)) => bool True
        r = randint(-2, 3, size=1000); r.min(), r.max() => (-2, 2)
        u = uniform(2, 3, 1000); all((u >= 2) & (u <= 3)), abs(normal(5, 2, 9999).std() - 2) < 0.1 => (True, True)",
    );
}

#[test]
fn every_scalar_op_is_there_under_each_name() {
    for &op in ScalarOp::ALL {
        let dtype = if op.result_dtype(DType::F32).is_ok() { DType::F32 } else { DType::I32 };
        let x = Tensor::from(vec![1i32, 2, 3]).cast(dtype);
        let want = Tensor::scalar_op(op, op.operands().iter().map(|_| x.clone().into()));
        let keywords = op.params().iter().map(|param| format!("{}={}", param.name, param.default));
        let arguments: Vec<_> = op.operands().iter().map(|name| format!("{name}=x")).chain(keywords).collect();
        let mut session = Session::new(Engine::new());
        session.bind("x", x);
        for name in op.aliases().iter().chain([&op.name()]) {
            let got = session.run(&format!("np.{name}({})", arguments.join(", "))).unwrap().unwrap();
            assert_eq!(Tensor::graph(got.tensors().unwrap()).unwrap().0, Tensor::graph([&want]).unwrap().0, "{name}");
        }
    }
}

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
fn a_failed_program_changes_nothing() {
    let (mut failed, mut fresh) = (session(), session());
    failed.run("v = 0; del m; w = randn(2); f(x) = x; nothing").unwrap_err();
    assert_eq!(failed.variables(), fresh.variables());
    assert_eq!(failed.help("f"), None);
    assert_eq!(show(&mut failed, "randn(2)"), show(&mut fresh, "randn(2)"));
}

#[test]
fn an_editors_habits_make_no_difference() {
    let text = "# header\n\nx = [1, # one\n     2,\n]\n  y = 1 + \\\n 2;\nf32(x) * y\n\n";
    for text in [text.into(), text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{text}")] {
        assert_eq!(show(&mut session(), &text), "[3. 6.]");
    }
    assert!(["f(1,", "[[1], # ]\n", "1 + \\", "1 + \\\r\n"].into_iter().all(is_incomplete));
    assert!(!["", "1 +", "'('", "(]", "1 # \\", "1 + \\\n2"].into_iter().any(is_incomplete));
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
fn programs_stay_lazy_and_data_mode_makes_inputs() {
    for (data_mode, inputs) in [(false, 0), (true, 2)] {
        let mut session = Session::new(Engine::new());
        session.set_data_mode(data_mode);
        let tensors =
            session.run("x = ones(8); y = exp(x) * f32(2); y + full(8, 3)").unwrap().unwrap().tensors().unwrap();
        assert!(!tensors[0].is_evaluated());
        assert_eq!(Tensor::graph(tensors).unwrap().1.len(), inputs);
    }
}

#[test]
fn print_writes_inert_lines() {
    let (mut session, lines) = (session(), Arc::new(Mutex::new(Vec::new())));
    let sink = lines.clone();
    session.on_print(move |line| sink.lock().unwrap().push(line.to_owned()));
    assert!(session.run("print('sum:', v.sum(), v.shape); print('\\u001b', 1, sep='|')").unwrap().is_none());
    assert_eq!(*lines.lock().unwrap(), ["sum: 2.0 (3,)", "\\u{1b}|1"]);
}

#[cfg(feature = "io")]
#[test]
fn files_round_trip() {
    let (folder, mut session) = (tempfile::tempdir().unwrap(), session());
    let [one, two] = ["a.npy", "b.safetensors"].map(|name| format!("{:?}", folder.path().join(name)));
    session.run(&format!("save({one}, m[:, 1]); save({two}, v, row=m[1])")).unwrap();
    let text = format!("load({one}), load({two}, 'row'), load({two})['out0']");
    assert_eq!(show(&mut session, &text), "([1 4], [3 4 5], [ 1. -2.  3.])");
    assert!(Graph::parse(&format!("load({one})"), &[]).unwrap_err().message.contains("cannot use files"));
}

#[test]
fn text_becomes_a_kernel_for_any_shape() {
    let inputs = [("x", DType::F32), ("scale", DType::F32)];
    let kernel = Engine::new().compile("y = x - x.min(); y * scale + ones_like(x), sum(y)", &inputs).unwrap();
    for length in [1, 5] {
        let (x, mut y, mut total) = (&[1f32, 2.0, 3.0, 4.0, 5.0][..length], vec![0f32; length], [0f32]);
        let mut outputs = [ViewMut::new(&mut y[..]), ViewMut::with_layout(&mut total[..], Layout::scalar())];
        kernel.run(&[View::new(x), View::scalar(&2f32)], &mut outputs).unwrap();
        assert_eq!((&y[..], total[0]), (&[1.0, 3.0, 5.0, 7.0, 9.0][..length], (0..length).sum::<usize>() as f32));
    }
    for text in ["x.shape", "x[x > 0]", "x + [1, 2]", "y = x", "print(x); x", "'x'"] {
        assert!(Graph::parse(text, &inputs).is_err(), "{text}");
    }
    assert!(Graph::parse("x", &[inputs[0], inputs[0]]).is_err());
}

#[test]
fn limits_are_errors() {
    on_a_small_stack(|| {
        let nests = [("(", ")"), ("-", ""), ("1**", ""), ("abs(", ")"), ("m[0][", "]"), ("1|1^1&1<<1+1*(", ")")];
        for (open, close) in nests {
            let nest = |depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
            session().run(&nest(200)).unwrap();
            assert!(refusal(&nest(50_000)).message.contains("limit of 200"), "{open}");
        }
        let doubling: String = (0..60).map(|n| format!("f{}(x) = f{n}(f{n}(x))\n", n + 1)).collect();
        for (text, limit) in [
            (format!("{}a{} = 1", "[".repeat(999), "]".repeat(999)), 200),
            ("f(x) = f(x) + 1; f(1)".into(), 64),
            (format!("f0(x) = x\n{doubling}f60(1)"), 2_000_000),
            (format!("a = 1\n{}", "a = [a]\n".repeat(999)), 64),
            (format!("a = 1\n{}", "a = a, a\n".repeat(60)), 1 << 23),
            ("[0] * 2**100".into(), 1 << 23),
            ("list(zeros(2**40))".into(), 1 << 23),
            ("zeros([1] * 33)".into(), 32),
            (" ".repeat(MAX_PROGRAM_BYTES + 1), MAX_PROGRAM_BYTES),
        ] {
            let message = refusal(&text).message;
            assert!(message.ends_with(&format!("limit of {limit}")), "{message}");
        }
    });
}

#[test]
fn long_flat_programs_run() {
    on_a_small_stack(|| {
        const N: usize = 100_000;
        let mut session = Session::new(Engine::builder().backend(Backend::Interp).build().unwrap());
        session.run("x = i64([1])").unwrap();
        for text in [
            format!("x{}", "+x".repeat(N - 1)),
            format!("y = x * 0\n{}y", "y = y + 1\n".repeat(N)),
            format!("[{}1]", "1+".repeat(N - 1)),
            format!("sum([{}], keepdims=True)", "-1, 2,".repeat(N)),
            format!("[len([0]{})]", "+[0]".repeat(N - 1)),
            format!("x{} * {N}", ".T".repeat(N)),
        ] {
            assert_eq!(show(&mut session, &text), format!("[{N}]"), "{}", &text[..20]);
        }
    });
}

#[test]
fn random_text_never_panics() {
    const SYNTAX: &str = "( ) ( ) [ ] [ ] , , : ; \n = += + - * ** / // % @ & ~ << < == . ... ' ` \\ # v m t v.T np. \
                          0 1 -1 2.5 1e 0x None True sum f32 f del import as for é \u{feff}";
    let (base, mut random, words) = (session(), fastrand::Rng::with_seed(1), Vec::from_iter(SYNTAX.split(' ')));
    let mut accepted = 0;
    for _ in 0..100_000 {
        let text: String = (0..random.usize(1..9)).map(|_| words[random.usize(..words.len())]).collect();
        is_incomplete(&text);
        match base.clone().run(&text) {
            Ok(_) => accepted += 1,
            Err(fault) => assert!(text.get(fault.span).is_some(), "{text:?}"),
        }
    }
    assert!(accepted > 5000, "{accepted}");
}

#[test]
fn random_calls_never_panic() {
    const VALUES: [&str; 28] = [
        "v",
        "m",
        "t",
        "v > 0",
        "f16(2)",
        "zeros(0, 3)",
        "u8([2, 0])",
        "0",
        "1",
        "-1",
        "3",
        "2**63-1",
        "-2**63",
        "2**64",
        "-2**126*2",
        "0.5",
        "nan",
        "inf",
        "True",
        "None",
        "()",
        "(1, 0)",
        "(2**62, 4)",
        "[v, v]",
        "[[]]",
        "'i8'",
        "'wrap'",
        "exp",
    ];
    let (base, mut random) = (session(), fastrand::Rng::with_seed(2));
    let functions = base.functions().into_iter().map(|help| help.name).filter(|name| !name.starts_with("save"));
    let calls = functions.map(|name| (format!("{name}("), ")"));
    for (open, close) in calls.chain([("t[".into(), "]"), ("t[".into(), "] = 1; t")]) {
        for _ in 0..if ScalarOp::from_name(open.trim_end_matches('(')).is_some() { 30 } else { 600 } {
            let arguments: Vec<_> = (0..random.usize(..5)).map(|_| VALUES[random.usize(..VALUES.len())]).collect();
            let text = format!("{open}{}{close}", arguments.join(", "));
            let run = std::panic::AssertUnwindSafe(|| base.clone().run(&text).map(drop));
            assert!(std::panic::catch_unwind(run).is_ok(), "{text}");
        }
    }
}

#[test]
fn the_manuals_examples_run() {
    let blocks: Vec<_> = MANUAL.split("```pycon\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(blocks.len() >= 7);
    for block in blocks {
        let mut session = Session::new(Engine::new());
        for example in block.split(">>> ").skip(1) {
            let (text, want) = example.split_once('\n').unwrap();
            assert_eq!(show(&mut session, text), want.trim_end(), "{text}");
        }
    }
}

#[test]
fn the_manual_lists_every_function() {
    let session = Session::new(Engine::new());
    for help in session.functions() {
        assert!(ScalarOp::from_name(&help.name).is_some() || MANUAL.contains(&format!("`{}`", help.name)), "{help:?}");
        assert_eq!(session.help(&format!("np.{}", help.name)), Some(help));
    }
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

#[cfg(target_arch = "x86_64")]
#[test]
fn a_thread_that_flushes_subnormals_gets_the_same_numbers() {
    let answers = || {
        let programs = ["f64([1, 2]) * (1e-300 * 1e-10)", "f32([1, 2]) * 1e-40", "1e-310, f32(1e-40)"];
        let graph = Graph::parse("x * 1e-40", &[("x", DType::F32)]).unwrap();
        (programs.map(|text| show(&mut session(), text)), graph)
    };
    let flushing = thread::spawn(move || {
        let flush_to_zero = 0x9FC0u32;
        // SAFETY: this sets the modes of a thread that does no arithmetic of its own.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const flush_to_zero) };
        answers()
    });
    assert_eq!(flushing.join().unwrap(), answers());
}

#[test]
fn a_masked_shift_keeps_the_bits_that_the_mask_names() {
    let text = "x = i8([-128, -1, 100]); (x >> 4) & 15, (x >> 4) & 31, (x >> 4) & 7, (x >> 9) & 1";
    assert_eq!(show(&mut Session::new(Engine::new()), text), "([ 8 15  6], [24 31  6], [0 7 6], [1 1 0])");
}
