//! `load` and `save`.

use super::builtin::{Builtin, function};
use crate::{
    io::{self, TensorFile},
    lang::{
        context::Context,
        diagnostic::{Fault, Outcome},
        object::Object,
        syntax::Name,
    },
    tensor::Tensor,
};

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        function(
            "load(path, name=None)",
            "An array of a .npy, .npz or .safetensors file. With several and no name, the file, to index by name.",
            load,
        )
        .makes_data(),
        function(
            "save(path, *arrays, **named)",
            "Writes arrays to a file, by their keywords or as out0, out1, ... The extension picks the format.",
            save,
        )
        .alias(&["savez"]),
    ]
}

fn check_allowed(context: &Context) -> Outcome<()> {
    if context.tracing {
        return Err(Fault::new("a kernel cannot use files").help("give it the array as an input"));
    }
    Ok(())
}

fn load(context: &mut Context, path: Name, name: Option<Name>) -> Outcome<Object> {
    check_allowed(context)?;
    let file = TensorFile::open(&context.engine, &*path)?;
    Ok(match name {
        Some(name) => file.get(&name)?.into(),
        None if file.names().count() == 1 => file.only()?.into(),
        None => Object::File(file.into()),
    })
}

fn save(context: &mut Context, path: Name, arrays: Vec<Tensor>, named: Vec<(Name, Tensor)>) -> Outcome<Object> {
    check_allowed(context)?;
    let numbered = arrays.into_iter().enumerate().map(|(at, array)| (format!("out{at}").into(), array));
    let all: Vec<_> = numbered.chain(named).collect();
    if all.is_empty() {
        return Err(Fault::new("save: there is nothing to write").help("write save('x.npy', x)"));
    }
    Ok(io::save(&context.engine, &*path, &all).map(|()| Object::None)?)
}
