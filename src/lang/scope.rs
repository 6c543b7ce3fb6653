//! Variables and user functions, and what a name means.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::{
    attribute,
    context::Context,
    diagnostic::{Fault, Outcome, quoted},
    library,
    object::Object,
    syntax::{Definition, Name, quote_name},
};
use crate::{error::Result, tensor::Tensor};

type Loader = Box<dyn FnOnce() -> Result<Tensor> + Send>;

#[derive(Clone)]
pub(super) enum Binding {
    Ready(Object),
    /// Read when it is first used.
    Deferred(Arc<LazyLock<Result<Tensor>, Loader>>),
}

impl Binding {
    pub fn read(&self) -> Result<Object> {
        match self {
            Self::Ready(object) => Ok(object.clone()),
            Self::Deferred(tensor) => LazyLock::force(tensor).clone().map(Object::Tensor),
        }
    }
}

/// Functions are kept apart from variables, so that `sum = sum(x)` hides nothing.
#[derive(Clone, Default)]
pub(super) struct Globals {
    pub variables: FxHashMap<Name, Binding>,
    pub functions: FxHashMap<Name, Arc<Definition>>,
}

/// The globals as one program sees them. Its changes lie on top until it has run to its end.
pub(super) struct Scope<'a> {
    globals: &'a mut Globals,
    /// `None` for a variable that was deleted.
    variables: FxHashMap<Name, Option<Binding>>,
    functions: FxHashMap<Name, Arc<Definition>>,
}

pub(super) type Locals = [(Name, Object)];

impl<'a> Scope<'a> {
    pub fn new(globals: &'a mut Globals) -> Self {
        Self { globals, variables: FxHashMap::default(), functions: FxHashMap::default() }
    }

    pub fn commit(self) {
        self.globals.functions.extend(self.functions);
        for (name, binding) in self.variables {
            match binding {
                Some(binding) => self.globals.variables.insert(name, binding),
                None => self.globals.variables.remove(&name),
            };
        }
    }

    fn binding(&self, name: &str) -> Option<&Binding> {
        self.variables.get(name).map_or_else(|| self.globals.variables.get(name), Option::as_ref)
    }

    pub fn variable(&self, name: &str, context: &mut Context) -> Outcome<Object> {
        match self.binding(name) {
            Some(Binding::Ready(object)) => Ok(object.clone()),
            Some(deferred) => context.making(|_| Ok(deferred.read()?)),
            None => Err(self.unknown(name, false, &[])),
        }
    }

    /// A new name with a dot must not look like an attribute of something that exists.
    pub fn check_assignable(&self, name: &str) -> Outcome<()> {
        if let Some((owner, _)) = name.split_once('.')
            && self.binding(name).is_none()
            && (self.binding(owner).is_some() || library::global(owner).is_some())
        {
            let fault = Fault::new("an attribute cannot be assigned to");
            return Err(fault.help("assign to the variable, as in x = x.reshape(2, 3)"));
        }
        Ok(())
    }

    pub fn assign(&mut self, name: &Name, value: Object) {
        self.variables.insert(name.clone(), Some(Binding::Ready(value)));
    }

    pub fn delete(&mut self, name: &Name) -> Outcome<()> {
        self.binding(name).ok_or_else(|| self.unknown(name, false, &[]))?;
        self.variables.insert(name.clone(), None);
        Ok(())
    }

    pub fn define(&mut self, definition: &Arc<Definition>) {
        let name = &definition.signature.name;
        if matches!(self.binding(name), Some(Binding::Ready(object)) if object.is_callable()) {
            self.variables.insert(name.clone(), None);
        }
        self.functions.insert(name.clone(), definition.clone());
    }

    /// The longest start of a dotted path that has a meaning, with the other parts as its attributes.
    pub fn resolve(&self, path: &str, called: bool, locals: &Locals, context: &mut Context) -> Outcome<Object> {
        for end in std::iter::once(path.len()).chain(path.rmatch_indices('.').map(|(at, _)| at)) {
            let Some(object) = self.named(&path[..end], called && end == path.len(), locals, context)? else {
                continue;
            };
            let found = path[end..].split('.').skip(1).try_fold(object, attribute::get);
            return found.map_err(|fault| fault.suggest(path, self.variable_names().filter(|name| name.contains('.'))));
        }
        Err(self.unknown(path, called, locals))
    }

    /// A variable comes first, unless the name is called and the variable is no function.
    fn named(&self, name: &str, called: bool, locals: &Locals, context: &mut Context) -> Outcome<Option<Object>> {
        let function = || {
            let own = self.functions.get(name).or_else(|| self.globals.functions.get(name));
            own.cloned().map(Object::Function).or_else(|| library::global(name))
        };
        let local = locals.iter().find(|(local, _)| &**local == name).map(|(_, object)| object);
        let variable = match (local, self.binding(name)) {
            (Some(object), _) | (None, Some(Binding::Ready(object))) => object.clone(),
            (None, Some(_)) if called && let Some(function) = function() => function,
            (None, Some(_)) => self.variable(name, context)?,
            (None, None) => return Ok(function()),
        };
        Ok(if called && !variable.is_callable() { function().or(Some(variable)) } else { Some(variable) })
    }

    fn variable_names(&self) -> impl Iterator<Item = &str> {
        let names = self.variables.keys().chain(self.globals.variables.keys());
        names.map(|name| &**name).filter(|name| self.binding(name).is_some())
    }

    fn unknown(&self, path: &str, called: bool, locals: &Locals) -> Fault {
        // `x.sum()` for a misspelt `x` is about `x`, and `layers.9.weight` is about all of it.
        let first = path.split('.').next().unwrap_or(path);
        let is_a_start = |name: &str| name.strip_prefix(first).is_some_and(|rest| rest.starts_with('.'));
        let name = if self.variable_names().any(is_a_start) { path } else { first };
        let what = if called && name == path { "function" } else { "name" };
        let fault = library::missing(name, Fault::new(format!("unknown {what} {}", quoted(name))));
        if let Some(odd) = self.variable_names().filter(|odd| odd.starts_with(path) && quote_name(odd) != *odd).min() {
            return fault.help(backticks(odd));
        }
        let functions = self.functions.keys().chain(self.globals.functions.keys());
        let others = functions.chain(locals.iter().map(|(name, _)| name)).map(|name| &**name);
        fault.suggest(name, others.chain(self.variable_names().filter(|_| what == "name")))
    }
}

/// Advice on how to write this name.
pub(super) fn backticks(name: &str) -> String {
    format!("a name that is not plain goes in backticks: {}", quote_name(name))
}
