//! Seeded short forms of the `text` fuzzer.

use tensorlift::ScalarOp;

use super::{any_text, session};

#[test]
fn random_text_never_panics() {
    const SYNTAX: &str = "( ) ( ) [ ] [ ] , , : ; \n = += + - * ** / // % @ & ~ << < == . ... ' ` \\ # v m t v.T np. \
                          0 1 -1 2.5 1e 0x None True sum f32 f del import as for é \u{feff}";
    let (base, mut random, words) =
        (any_text::eager_session(), fastrand::Rng::with_seed(1), Vec::from_iter(SYNTAX.split(' ')));
    let mut accepted = 0;
    for _ in 0..100_000 {
        let text: String = (0..random.usize(1..9)).map(|_| words[random.usize(..words.len())]).collect();
        let check = std::panic::AssertUnwindSafe(|| any_text::check(&base, &text));
        accepted += usize::from(std::panic::catch_unwind(check).unwrap_or_else(|_| panic!("{text:?}")));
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
