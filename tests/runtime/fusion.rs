//! How many kernels a program becomes, and how much memory lies between them.

use tensorlift::{Backend, DType, Engine, Input, Tensor, s};

use super::{dense, engines};

/// The kernels and the bytes of temporaries, with each input named by a letter.
fn planned(text: &str, shapes: &[(&str, &[usize])]) -> (usize, usize) {
    let engine = Engine::builder().backend(Backend::Interp).build().unwrap();
    let inputs: Vec<_> = shapes.iter().map(|&(name, _)| (name, DType::F32)).collect();
    let layouts: Vec<_> = shapes.iter().map(|(_, shape)| dense(shape)).collect();
    let plan = engine.compile(text, &inputs).unwrap().explain(&layouts).unwrap().plan;
    let temporaries = plan.lines().last().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
    (plan.lines().filter(|line| line.starts_with("kernel ")).count(), temporaries)
}

#[test]
fn row_programs_written_by_hand_are_one_kernel() {
    let programs = [
        "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)",
        "e = exp(x - max(x, axis=1)[:, None]); e / sum(e, axis=1)[:, None]",
        "h = x + r; d = h - mean(h, axis=-1, keepdims=True); d / sqrt(mean(d*d, axis=-1, keepdims=True) + 1e-5) * g + g",
        "h = x + r; h, h * rsqrt(mean(h*h, axis=-1, keepdims=True) + 1e-6) * g",
        "m = max(x, axis=-1, keepdims=True); squeeze(m, -1) + log(sum(exp(x - m), axis=-1))",
        "sum((x - r)**2, axis=-1)",
        "sum(x*r, axis=-1) / sqrt(sum(x*x, axis=-1) * sum(r*r, axis=-1))",
        "mean(x, axis=-1), var(x, axis=-1), min(x, axis=-1), argmax(x, axis=-1)",
        "-sum(r * log_softmax(x), axis=-1)",
        "softmax(layer_norm(gelu(x + g), g, g))",
    ];
    for (program, columns) in
        programs.iter().flat_map(|program| [3, 30, 1000, 50_000].map(|columns| (program, columns)))
    {
        let shapes: [(_, &[usize]); 3] = [("x", &[40, columns]), ("r", &[40, columns]), ("g", &[columns])];
        assert_eq!(planned(program, &shapes), (1, 0), "{program} on rows of {columns}");
    }
}

#[test]
fn views_of_computed_values_fuse() {
    let programs = [
        "exp(x).T + tanh(x).T",
        "(exp(x) + g).reshape(-1) * 2",
        "h = gelu(x + g); h[:, :32] * h[:, 32:]",
        "tanh(x + g).reshape(8, 8, 4, 16).transpose(0, 2, 1, 3)[::-1]",
        "a = exp(x); a + 1, a * g, x - g",
        "concat([sin(x), cos(x)], axis=1)",
    ];
    for program in programs {
        assert_eq!(planned(program, &[("x", &[64, 64]), ("g", &[64])]), (1, 0), "{program}");
    }
}

#[test]
fn a_costly_value_under_a_broadcast_is_computed_once() {
    let shapes: [(_, &[usize]); 2] = [("x", &[500, 64]), ("g", &[64])];
    assert_eq!(planned("x * exp(g)", &shapes), (2, 256));
    assert_eq!(planned("x * (1 + g)", &shapes), (1, 0));
    assert_eq!(planned("x * exp(g[0])", &shapes), (1, 0));
}

#[test]
fn a_long_sum_stores_only_its_blocks() {
    let (_, bytes) = planned("sum(exp(x))", &[("x", &[1_000_003])]);
    assert_eq!(bytes, (1_000_003usize.div_ceil(1024) * 4).next_multiple_of(64));
}

#[test]
fn dead_temporaries_are_reused() {
    let layers = "x = tanh(x @ w); ".repeat(20) + "x";
    assert_eq!(planned(&layers, &[("x", &[64, 64]), ("w", &[64, 64])]), (40, 2 * 64 * 64 * 4));
}

#[test]
fn growing_temporaries_reuse_dead_ones() {
    let appends = format!("y = x; {}y", "y = concat([y, x]); ".repeat(300));
    let (_, bytes) = planned(&appends, &[("x", &[1024])]);
    assert!(bytes <= 4 * 300 * 4096, "{bytes}");
}

#[test]
fn a_broadcast_matrix_is_converted_once() {
    let shapes: [(_, &[usize]); 2] = [("q", &[200, 1, 64]), ("k", &[1, 64, 64])];
    let (_, bytes) = planned("f16(q) @ broadcast_to(f16(k), (200, 64, 64))", &shapes);
    assert!(bytes <= 4 * (2 * 200 * 64 + 64 * 64), "{bytes}");
}

#[test]
fn free_ops_fill_a_kernel_too() {
    let casts = "x = bitcast(bitcast(bitcast(x, 'u32'), 'i32'), 'f32'); ".repeat(5000) + "x";
    assert!(planned(&casts, &[("x", &[8])]).0 > 30);
}

#[test]
fn streams_that_alternate_in_memory_keep_their_places() {
    for (engine, strands) in engines().flat_map(|engine| [2, 3, 4].map(|strands| (engine.clone(), strands))) {
        // Rows that merge, rows with a gap between them, and rows laid end to end.
        for (rows, columns, gap) in [(3, 5001, 0), (7, 77, 1), (100, 33, 0)] {
            let width = (columns + gap) * strands;
            let x = Tensor::arange(0, rows * width, 1, DType::F32).reshape(&[rows, width]).eval().unwrap();
            let offsets = Tensor::arange(0, columns, 1, DType::F32).eval().unwrap();
            let strand = |first| x.slice(s![.., first..columns * strands;strands as isize]) - &offsets;
            let y = Tensor::stack((0..strands).rev().map(strand), -1).eval_on(&engine).unwrap();
            let wanted = (0..rows * columns * strands).map(|at| {
                let (row, column) = (at / strands / columns, at / strands % columns);
                (row * width + column * strands + (strands - 1 - at % strands) - column) as f32
            });
            assert!(y.to_vec::<f32>().unwrap().into_iter().eq(wanted), "{strands} in {rows} by {columns}");
        }
    }
}

#[test]
fn only_an_input_that_would_be_overwritten_is_saved() {
    let kernel = Engine::new().compile("a[::-1], b + 1", &[("a", DType::I32), ("b", DType::I32)]).unwrap();
    let places = [0, 1].map(Input::InPlace);
    let mut call = kernel.prepare(&places, &[dense(&[3]), dense(&[2])]).unwrap();
    let (mut a, mut b) = ([1, 2, 3], [4, 5]);
    call.run(&[], &mut [(&mut a).into(), (&mut b).into()]).unwrap();
    assert_eq!((a, b, call.kernels()), ([3, 2, 1], [5, 6], 3));
}

#[test]
fn a_batch_of_tiny_matrices_is_one_loop() {
    let [a, b] = [[300, 2, 3], [300, 3, 4]].map(|shape| (Tensor::rand(&shape, DType::F32, 1) * 9).floor());
    let (graph, inputs) = Tensor::graph([a.eval().unwrap().matmul(b.eval().unwrap())]).unwrap();
    let layouts: Vec<_> = inputs.iter().map(|input| dense(input.shape().unwrap())).collect();
    assert!(!Engine::new().kernel(graph).explain(&layouts).unwrap().plan.contains("matmul"));
    let one_by_one = (0..300).map(|at| a.slice(s![at]).matmul(b.slice(s![at])));
    assert_eq!(a.matmul(&b).to_vec::<f32>().unwrap(), Tensor::stack(one_by_one, 0).to_vec::<f32>().unwrap());

    let deepest = Tensor::ones(&[&[256][..], &[1; 29], &[2, 2]].concat(), DType::F32).eval().unwrap();
    assert_eq!(deepest.matmul(&deepest).to_vec::<f32>().unwrap(), [2.0; 1024]);
}
