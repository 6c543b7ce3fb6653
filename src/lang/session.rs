//! Programs run one after another on the same variables.

use std::{
    sync::{Arc, LazyLock, atomic::Ordering},
    time::Duration,
};

use super::{
    context::Context,
    diagnostic::Diagnostic,
    library::{self, Help},
    machine::Machine,
    object::Object,
    scope::{Binding, Globals, Scope, backticks},
    syntax::{self, Definition},
    value::Value,
};
use crate::{error::Result, float_env::DefaultFloatEnv, runtime::Engine, tensor::Tensor};

/// Variables, user functions and an engine. A clone shares the tensors, and goes on by itself.
///
/// ```
/// use tensorlift::{Engine, Tensor, lang::Session};
///
/// let mut session = Session::new(Engine::new());
/// session.bind("x", Tensor::from_vec(vec![-1f32, 2.0, 3.0], &[3]));
/// session.run("twice(v) = 2 * v")?;
/// let value = session.run("twice(relu(x)).sum()")?.unwrap();
/// assert_eq!(value.tensors()?[0].item::<f32>()?, 10.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Session {
    globals: Globals,
    pub(super) context: Context,
}

impl Session {
    /// A session with no variables.
    pub fn new(engine: Engine) -> Self {
        Self { globals: Globals::default(), context: Context::new(engine) }
    }

    /// The engine that evaluates what a program has to read, and whose [`Math`](crate::Math) its numbers follow.
    pub fn engine(&self) -> &Engine {
        &self.context.engine
    }

    /// Changes the engine and keeps the variables.
    pub fn set_engine(&mut self, engine: Engine) {
        self.context.engine = engine;
    }

    /// Sets a variable. Any name will do: [`quote_name`](super::quote_name) tells how a program writes it.
    pub fn bind(&mut self, name: &str, value: impl Into<Value>) {
        self.globals.variables.insert(name.into(), Binding::Ready(value.into().0));
    }

    /// Sets a variable that `load` reads when a program first uses it. An error stops only such programs.
    pub fn bind_lazy(&mut self, name: &str, load: impl FnOnce() -> Result<Tensor> + Send + 'static) {
        self.globals.variables.insert(name.into(), Binding::Deferred(Arc::new(LazyLock::new(Box::new(load)))));
    }

    /// A variable's value. `None` if there is no such variable, or it cannot be read.
    pub fn get(&self, name: &str) -> Option<Value> {
        self.globals.variables.get(name)?.read().ok().map(Value)
    }

    /// Gives `printer` each line that `print` writes. Without one, the lines are dropped.
    pub fn on_print(&mut self, printer: impl Fn(&str) + Send + Sync + 'static) {
        self.context.printer = Some(Arc::new(printer));
    }

    /// Whether `ones`, `full` and the like give data at once, and so become inputs of a graph and not its constants.
    pub fn set_data_mode(&mut self, on: bool) {
        self.context.data_mode = on;
    }

    /// How long the last program that ran to its end took to make arrays and read files.
    pub fn making_time(&self) -> Duration {
        self.context.making_time
    }

    /// Whether that program had to compute elements on its way, as for `x.sum().item()`, `x[x > 0]` or `print(x + 1)`.
    /// Such work is not in the graph of its result.
    pub fn computed_early(&self) -> bool {
        self.context.computed_early.load(Ordering::Relaxed)
    }

    /// Runs a program, and gives the value of its last statement if that has one.
    ///
    /// Tensors are evaluated only where the program needs their elements. After an error, the variables and functions
    /// are as they were.
    pub fn run(&mut self, text: &str) -> Result<Option<Value>, Diagnostic> {
        let _environment = DefaultFloatEnv::enter();
        let code = syntax::parse(text).map_err(|fault| self.advise_backticks(text, fault.into()))?;
        let context = Context { making_time: Duration::ZERO, computed_early: Arc::default(), ..self.context.clone() };
        let mut machine = Machine::new(Scope::new(&mut self.globals), context);
        let result = machine.run(&code, &[])?;
        machine.scope.commit();
        self.context = machine.context;
        Ok((!matches!(result, Object::None)).then_some(Value(result)))
    }

    /// Bad syntax may be a variable's name, such as `0.weight`.
    fn advise_backticks(&self, text: &str, mut fault: Diagnostic) -> Diagnostic {
        let covers = |name: &str| name.len() >= fault.span.len().max(1) && text[fault.span.start..].starts_with(name);
        let names = self.globals.variables.keys().map(|name| &**name);
        if let Some(odd) = names.filter(|&name| covers(name) && syntax::quote_name(name) != name).max() {
            fault.help = Some(backticks(odd));
        }
        fault
    }

    /// Evaluates a value's tensors together, and prints it as Python and NumPy do.
    pub fn show(&self, value: &Value) -> Result<String> {
        let _environment = DefaultFloatEnv::enter();
        Tensor::eval_all_on(Object::tensors_in(std::slice::from_ref(&value.0)), self.engine())?;
        Ok(value.0.to_string())
    }

    /// Evaluates the tensors of all variables together, so that they let go of their history.
    pub fn eval_variables(&self) -> Result<()> {
        let ready = |binding: &Binding| if let Binding::Ready(object) = binding { Some(object.clone()) } else { None };
        let values: Vec<_> = self.globals.variables.values().filter_map(ready).collect();
        Tensor::eval_all_on(Object::tensors_in(&values), self.engine())
    }

    /// Each variable's name and [summary](Value::summary), sorted. It reads and evaluates nothing.
    pub fn variables(&self) -> Vec<(&str, String)> {
        let summary = |binding: &Binding| match binding {
            Binding::Deferred(tensor) if LazyLock::get(tensor).is_none() => "not read yet".into(),
            _ => binding.read().map_or_else(|error| error.kind().to_string(), |object| Value(object).summary()),
        };
        let mut all: Vec<_> = self.globals.variables.iter().map(|(name, value)| (&**name, summary(value))).collect();
        all.sort();
        all
    }

    /// Every function, the user's too, sorted by name.
    pub fn functions(&self) -> Vec<Help> {
        let built_in = library::helps().filter(|help| !self.globals.functions.contains_key(&*help.name));
        let mut all: Vec<_> = self.globals.functions.values().map(|own| describe(own)).chain(built_in).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    /// What a function or dtype does. The name may be an alias, or have a prefix such as `np.`.
    pub fn help(&self, name: &str) -> Option<Help> {
        self.globals.functions.get(name).map(|own| describe(own)).or_else(|| library::help(name))
    }

    /// Every name that a program can use, as it would write it, sorted.
    pub fn names(&self) -> Vec<String> {
        let own = self.globals.variables.keys().chain(self.globals.functions.keys());
        let mut all: Vec<_> =
            own.map(|name| syntax::quote_name(name)).chain(library::names().map(Into::into)).collect();
        all.sort();
        all.dedup();
        all
    }
}

fn describe(definition: &Definition) -> Help {
    let (name, signature) = (definition.signature.name.to_string(), definition.header().into());
    Help { name, signature, doc: definition.text.clone() }
}
