//! Random programs, layouts and sizes: every back end against the naive reference and the interpreter.
#![no_main]

use std::sync::LazyLock;

use tensorlift::{Engine, Math};

#[path = "../../tests/differential"]
mod differential {
    pub mod check;
    pub mod choices;
    pub mod naive;
    pub mod program;
    pub mod storage;
}
use differential::{check, choices::Choices, program::Style};

static ENGINES: LazyLock<[Vec<Engine>; 2]> = LazyLock::new(|| [Math::Vector, Math::Libm].map(check::engines));

libfuzzer_sys::fuzz_target!(|input: (u64, &[u8])| {
    let mut choices = Choices::new(input.1, input.0);
    let limit = choices.pick(&[80, 80, 300, 300, 1200, 3000]);
    let style = Style { limit, has_structure: !choices.one_in(4), is_exact: !choices.one_in(4) };
    let engines = &ENGINES[usize::from(choices.one_in(8))];
    check::check(&mut choices, style, engines).unwrap_or_else(|fault| panic!("{fault}"));
});
