//! What must hold for any text. The fuzzer shares this.

use tensorlift::{
    Backend, Engine, Graph, Tensor,
    lang::{Diagnostic, Session, Value, open_brackets},
};

/// A session in which `v`, `m` and `t` are arrays of rank 1, 2 and 3.
pub fn session(engine: Engine) -> Session {
    let mut session = Session::new(engine);
    session.run("v = f32([1, -2, 3]); m = arange(6).reshape(2, 3); t = arange(24).reshape(2, 3, 4)").unwrap();
    session
}

/// It makes its arrays at once, so that a huge one is refused and not computed.
pub fn eager_session() -> Session {
    let mut session = session(Engine::builder().backend(Backend::Interp).build().unwrap());
    session.set_data_mode(true);
    session.on_print(|line| assert!(!line.contains('\u{1b}')));
    session
}

/// The text gives a value or a diagnostic. As a kernel, it gives the dtypes and shapes that it gives in a session.
///
/// Says whether the session took it. Text that might name a file function is only read as a kernel, which has no files.
pub fn check(base: &Session, text: &str) -> bool {
    open_brackets(text);
    let check_fault = |fault: Diagnostic| assert!(text.get(fault.span).is_some() && !fault.message.contains('\u{1b}'));
    let names = ["v", "m", "t"];
    let inputs = names.map(|name| base.get(name).unwrap().as_tensor().unwrap().clone());
    let dtypes: Vec<_> = names.into_iter().zip(inputs.iter().map(|input| input.dtype().unwrap())).collect();
    let graph = Graph::parse(text, &dtypes).map_err(check_fault);
    if ["load", "save", "\\u"].iter().any(|word| text.contains(word)) {
        return false;
    }

    let mut session = base.clone();
    let Ok(value) = session.run(text).map_err(check_fault) else {
        assert_eq!(session.variables(), base.variables());
        return false;
    };
    if let (Ok(graph), Some(Ok(wanted))) = (graph, value.as_ref().map(Value::tensors)) {
        let kinds = |tensors: &[Tensor]| Vec::from_iter(tensors.iter().map(|x| Value::from(x.clone()).summary()));
        assert_eq!(kinds(&Tensor::call(&graph, &inputs).unwrap()), kinds(&wanted));
    }
    if let Some(Ok(shown)) = value.map(|value| session.show(&value)) {
        assert!(!shown.is_empty() && !shown.contains('\u{1b}'));
    }
    true
}
