//! Sessions and kernels, as a Rust caller sees them.

use std::thread;

use tensorlift::{DType, Engine, Graph, Layout, Tensor, View, ViewMut, lang::Session};

use super::{session, show};

#[test]
fn a_failed_program_changes_nothing() {
    let (mut failed, mut fresh) = (session(), session());
    failed.run("v = 0; del m; w = randn(2); f(x) = x; nothing").unwrap_err();
    assert_eq!(failed.variables(), fresh.variables());
    assert_eq!(failed.help("f"), None);
    assert_eq!(show(&mut failed, "randn(2)"), show(&mut fresh, "randn(2)"));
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
