//! `load` and `save`.

use super::builtin::{Builtin, function};
use crate::{
    io::{self, Format, TensorFile},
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
            "The array of a .npy file. Of a .npz or .safetensors file, the named array, or the file to index by name.",
            load,
        )
        .makes_data(),
        function(
            "save(path, *arrays, **named)",
            "Writes arrays to a file, by their keywords or as out0, out1, ... The extension picks the format.",
            |context: &mut Context, path, arrays, named| save(context, path, "out", arrays, named),
        ),
        function(
            "savez(path, *arrays, **named)",
            "As `save`, with NumPy's names: arr_0, arr_1, ...",
            |context: &mut Context, path, arrays, named| save(context, path, "arr_", arrays, named),
        ),
        function("keys(file)", "The names of the arrays in a file that `load` gave.", |file: Object| match file {
            Object::File(file) => Object::list(file.names()),
            other => Err(other.is_not("a file of arrays")),
        }),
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
        None if file.format() == Format::Npy => file.only()?.into(),
        None => Object::File(file.into()),
    })
}

fn save(
    context: &mut Context,
    path: Name,
    prefix: &str,
    arrays: Vec<Tensor>,
    named: Vec<(Name, Tensor)>,
) -> Outcome<Object> {
    check_allowed(context)?;
    let numbered = arrays.into_iter().enumerate().map(|(at, array)| (format!("{prefix}{at}").into(), array));
    let all: Vec<_> = numbered.chain(named).collect();
    if all.is_empty() {
        return Err(Fault::new("save: there is nothing to write").help("write save('x.npy', x)"));
    }
    context.force_all(&all.iter().map(|(_, array)| array).collect::<Vec<_>>())?;
    Ok(io::save(&context.engine, &*path, &all).map(|()| Object::None)?)
}
