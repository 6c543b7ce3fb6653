//! Programs at and past the limits.

use std::thread;

use tensorlift::{
    Backend, Engine, Tensor,
    lang::{MAX_PROGRAM_BYTES, Session},
};

use super::{refusal, session, show};

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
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
            format!("l = []\n{}[len(l)]", "l += [0]\n".repeat(N)),
            format!("l = [0] * {N}\n{}l[7:8]", "l[7] += 1\n".repeat(N)),
            format!("x{} * {N}", ".T".repeat(N)),
        ] {
            assert_eq!(show(&mut session, &text), format!("[{N}]"), "{}", &text[..20]);
        }
    });
}

#[test]
fn reading_a_number_after_each_step_does_not_repeat_the_steps() {
    let mut session = session();
    session.run("short = v + 1; y = short").unwrap();
    session.run(&"y = y + (y.sum().item() > 0)\n".repeat(2000)).unwrap();
    let tensor = |name| session.get(name).unwrap().as_tensor().unwrap().clone();
    assert!(Tensor::graph([tensor("y")]).unwrap().0.to_string().lines().count() < 200);
    assert!(!tensor("short").is_evaluated());
    assert_eq!(show(&mut session, "y"), "[2002. 1999. 2004.]");
}
