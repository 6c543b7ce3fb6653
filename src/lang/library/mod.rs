//! The built-in functions and constants.

mod builtin;
mod elementwise;
#[cfg(feature = "io")]
mod file;
mod join;
mod linalg;
mod make;
mod python;
mod random;
mod reduce;
mod view;

use std::{f64::consts, sync::LazyLock};

pub(super) use builtin::Builtin;
use rustc_hash::FxHashMap;

use super::{
    argument::dtype_named,
    diagnostic::{Fault, quoted},
    object::{Module, Object},
};
use crate::{dtype::DType, tensor::Literal};

/// What a function does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Help {
    /// Its name.
    pub name: String,
    /// How it is called, with the defaults: `softmax(x, axis=-1)`.
    pub signature: String,
    /// A sentence or two. For a user's function, its definition.
    pub doc: String,
}

static FUNCTIONS: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let groups = [
        elementwise::functions(),
        make::functions(),
        random::functions(),
        view::functions(),
        join::functions(),
        reduce::functions(),
        linalg::functions(),
        python::functions(),
        #[cfg(feature = "io")]
        file::functions(),
    ];
    groups.into_iter().flatten().collect()
});

static BY_NAME: LazyLock<FxHashMap<&str, &Builtin>> = LazyLock::new(|| {
    let names = |builtin: &'static Builtin| builtin.aliases.iter().copied().chain([builtin.name()]);
    FUNCTIONS.iter().flat_map(|builtin| names(builtin).map(move |name| (name, builtin))).collect()
});

const CONSTANTS: [(&str, f64); 3] = [("pi", consts::PI), ("inf", f64::INFINITY), ("nan", f64::NAN)];

/// These need a prefix, so that a variable `e` that was never set is an error.
const PREFIXED: [(&str, f64); 5] = [
    ("e", consts::E),
    ("tau", consts::TAU),
    ("euler_gamma", consts::EULER_GAMMA),
    ("Inf", f64::INFINITY),
    ("NaN", f64::NAN),
];

/// What NumPy has and we do not, with what to write instead.
const ABSENT: &[(&[&str], &str)] = &[
    (
        &["sort", "argsort", "median", "percentile", "quantile", "unique"],
        "nothing sorts; there are min, max and argmax",
    ),
    (&["einsum", "tensordot"], "write it with `@`, or with a broadcast product and sum(x, axis)"),
    (&["inv", "solve", "det", "eig", "eigh", "svd", "qr", "cholesky"], "of linear algebra there are `@`, dot and norm"),
    (&["fft", "complex64", "complex128", "imag"], "there are no complex dtypes"),
    (&["vectorize", "apply_along_axis", "map"], "a function such as f(x) = 2 * x applies to a whole array as it is"),
    (&["cumprod"], "for positive x, write exp(cumsum(log(x)))"),
    (&["average"], "write mean(x), or sum(x * w) / sum(w) with weights"),
    (&["inner"], "write a @ b.T"),
    (&["column_stack"], "write stack([a, b], axis=1) for vectors, and hstack([a, b]) for matrices"),
    (&["set_printoptions", "printoptions"], "write round(x, 3) for fewer digits, and x.tolist() for every element"),
    (&["interp"], "between two points, write y0 + (y1 - y0) * clip((x - x0) / (x1 - x0), 0, 1)"),
    (&["savez_compressed"], "write savez(path, ...), which does not compress"),
    (&["fill"], "write x[...] = value"),
    (&["torch", "jnp", "jax", "tf"], "write exp(x) or np.exp(x)"),
    (&["true", "false", "null"], "write True, False or None"),
    #[cfg(not(feature = "io"))]
    (&["load", "save", "savez"], "files need the crate's `io` feature"),
];

fn constant(table: &[(&str, f64)], name: &str) -> Option<Object> {
    table.iter().find(|(own, _)| *own == name).map(|&(_, value)| Literal::Float(value).into())
}

/// What a name means when no variable has it.
pub(super) fn global(name: &str) -> Option<Object> {
    (BY_NAME.get(name).copied().map(Object::Builtin))
        .or_else(|| constant(&CONSTANTS, name))
        .or_else(|| (name == "newaxis").then_some(Object::None))
        .or_else(|| Module::named(name).map(Object::Module))
        .or_else(|| dtype_named(name).ok().map(Object::DType))
}

/// `np.name`.
pub(super) fn member(module: Module, name: &str) -> Option<Object> {
    match (module, name) {
        (Module::Random, "random") => global("rand"),
        _ => global(name).or_else(|| constant(&PREFIXED, name)),
    }
}

/// Adds to the fault of an unknown name what the user may have meant.
pub(super) fn missing(name: &str, fault: Fault) -> Fault {
    match ABSENT.iter().find(|(names, _)| names.contains(&name)) {
        Some((_, advice)) => Fault::new(format!("{} is not supported", quoted(name))).help(*advice),
        None if constant(&PREFIXED, name).is_some() => fault.help(format!("the constant is np.{name}")),
        None => fault.suggest(name, names()),
    }
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let dtypes = DType::ALL.into_iter().flat_map(|dtype| [dtype.name(), dtype.numpy_name()]);
    let constants = CONSTANTS.into_iter().map(|(name, _)| name).chain(["True", "False", "None", "newaxis"]);
    BY_NAME.keys().copied().chain(dtypes).chain(constants)
}

pub(super) fn helps() -> impl Iterator<Item = Help> {
    FUNCTIONS.iter().map(describe)
}

pub(super) fn help(path: &str) -> Option<Help> {
    let mut parts = path.split('.');
    let first = global(parts.next()?)?;
    match parts.try_fold(first, super::attribute::get).ok()? {
        Object::Builtin(builtin) | Object::Method(builtin, _) => Some(describe(builtin)),
        Object::DType(dtype) => {
            let doc = format!("A number, a nested list or an array, converted to {}.", dtype.numpy_name());
            Some(Help { name: dtype.to_string(), signature: format!("{dtype}(x)"), doc })
        }
        _ => None,
    }
}

fn describe(builtin: &Builtin) -> Help {
    let doc = match builtin.aliases {
        [] => builtin.doc.into(),
        aliases => format!("{} Also named {}.", builtin.doc, aliases.join(", ")),
    };
    Help { name: builtin.name().into(), signature: builtin.signature.to_string(), doc }
}
