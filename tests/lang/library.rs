//! Indexing and the built-in functions, against NumPy's answers.

use std::sync::{Arc, Mutex};

use tensorlift::{DType, Engine, Graph, ScalarOp, Tensor, lang::Session};

use super::{check, session, show};

#[test]
fn indexing_is_numpys() {
    check(
        "m[::-1, 1:, None] => i64 [[[4], [5]], [[1], [2]]]
        split(m, 3, axis=-1)[2] => i64 [[2], [5]]
        split(m, 2, axis=1) => error: split: an axis of 3 does not divide into 2 equal parts
        onnx.Pow(bf16([-1]), 257) => bf16 [-1.0]
        onnx.Pow(f32([-1]), 16777217) => f32 [-1.0]
        onnx.Pow(i8([1, -1]), 200) => i8 [1, 1]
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
