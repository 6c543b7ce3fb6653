//! `docs/language.md` is true and whole.

use tensorlift::{Engine, ScalarOp, lang::Session};

use super::show;

const MANUAL: &str = include_str!("../../docs/language.md");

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
