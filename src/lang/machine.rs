//! Runs postfix code.

use super::{
    attribute,
    call::{Arguments, Given},
    context::Context,
    diagnostic::{Fault, Outcome, Span},
    index,
    object::{Object, Sequence},
    operator,
    scope::{Locals, Scope},
    syntax::{Code, Definition, Name, Operator, Passing, Step},
};
use crate::allocation;

/// How deep user functions may call each other.
const MAX_CALL_DEPTH: usize = 64;

/// How many steps one program may take inside user functions. A few lines can call for 2^64.
const MAX_EXPANSION: usize = 2_000_000;

pub(super) struct Machine<'a> {
    pub scope: Scope<'a>,
    pub context: Context,
    stack: Vec<Object>,
    depth: usize,
    expansion: usize,
}

impl<'a> Machine<'a> {
    pub fn new(scope: Scope<'a>, context: Context) -> Self {
        Self { scope, context, stack: Vec::new(), depth: 0, expansion: 0 }
    }

    /// The value of the code's last statement, or `Object::None`.
    pub fn run(&mut self, code: &Code, locals: &Locals) -> Outcome<Object> {
        let base = self.stack.len();
        for (step, span) in code {
            self.step(step, locals).map_err(|fault| fault.at(*span))?;
        }
        Ok(if self.stack.len() > base { self.pop() } else { Object::None })
    }

    fn pop(&mut self) -> Object {
        self.stack.pop().expect("the parser puts operands before each step")
    }

    fn pop_several(&mut self, count: usize) -> Vec<Object> {
        self.stack.split_off(self.stack.len() - count)
    }

    fn step(&mut self, step: &Step, locals: &Locals) -> Outcome<()> {
        let value = match *step {
            Step::Push(ref value) => value.clone(),
            Step::Load { ref path, called } => self.scope.resolve(path, called, locals, &mut self.context)?,
            Step::Attribute(ref path) => path.split('.').try_fold(self.pop(), attribute::get)?,
            Step::Unary(op) => operator::unary(op, self.pop(), &self.context)?,
            Step::Binary(operator) => {
                let (right, left) = (self.pop(), self.pop());
                operator::binary(operator, left, right, &self.context)?
            }
            Step::Tuple(count) => Object::tuple(self.pop_several(count))?,
            Step::List(count) => Object::list(self.pop_several(count))?,
            Step::Slice => index::slice(&self.pop_several(3), &self.context)?,
            Step::Index => {
                let (index, target) = (self.pop(), self.pop());
                index::get(&target, &index, &mut self.context)?
            }
            Step::Call(ref passing) => {
                let (arguments, callee) = (self.arguments(passing)?, self.pop());
                self.call(&callee, arguments)?
            }
            Step::Duplicate => self.stack[self.stack.len() - 1].clone(),
            Step::Unpack(count) => return self.unpack(count),
            Step::Store { ref name, indices, operator } => return self.store(name, indices as usize, operator),
            Step::Delete(ref name) => return self.scope.delete(name),
            Step::Define(ref definition) => {
                self.scope.define(definition);
                return Ok(());
            }
            Step::Discard => {
                self.pop();
                return Ok(());
            }
        };
        self.stack.push(value);
        Ok(())
    }

    fn unpack(&mut self, count: usize) -> Outcome<()> {
        let value = self.pop();
        match value.length()? {
            length if length == count => value.items().map(|items| self.stack.extend(items.into_iter().rev())),
            length => Err(Fault::new(format!("{} of {length} cannot be assigned to {count} names", value.kind()))),
        }
    }

    /// Values never change: `x[i][j] = v` makes a new `x[i]`, and from that a new `x`.
    fn store(&mut self, name: &Name, indices: usize, operator: Option<Operator>) -> Outcome<()> {
        self.scope.check_assignable(name)?;
        let (indices, mut value) = (self.pop_several(indices), self.pop());
        let mut owners = Vec::new();
        for level in 0..indices.len() + usize::from(operator.is_some()) {
            owners.push(match owners.last() {
                None => self.scope.variable(name, &mut self.context)?,
                Some(owner) => index::get(owner, &indices[level - 1], &mut self.context)?,
            });
        }
        // Once the variable lets go of a list, that can change where it lies. After a fault, none of this is kept.
        self.scope.assign(name, Object::None);
        if let Some(operator) = operator
            && let Some(old) = owners.pop()
        {
            value = operator::augmented(operator, old, value, &self.context)?;
        }
        for (owner, index) in owners.into_iter().zip(&indices).rev() {
            value = index::set(owner, index, value, &self.context)?;
        }
        self.scope.assign(name, value);
        Ok(())
    }

    fn arguments(&mut self, passing: &[(Passing, Span)]) -> Outcome<Arguments> {
        let mut arguments = Arguments::default();
        for (value, (passing, span)) in self.pop_several(passing.len()).into_iter().zip(passing) {
            let given = |value| Given { value, span: Some(*span) };
            match passing {
                Passing::Position => arguments.positional.push(given(value)),
                Passing::Spread => {
                    let items = value.items().map_err(|fault| fault.at(*span))?;
                    Sequence::check_length(arguments.positional.len() + items.len())?;
                    allocation::reserve(&mut arguments.positional, items.len())?;
                    arguments.positional.extend(items.into_iter().map(given));
                }
                Passing::Keyword(name) => arguments.keywords.push((name.clone(), given(value))),
            }
        }
        Ok(arguments)
    }

    fn call(&mut self, callee: &Object, mut arguments: Arguments) -> Outcome<Object> {
        match callee {
            Object::Builtin(builtin) => builtin.call(arguments, &mut self.context),
            Object::Method(builtin, first) => {
                arguments.positional.insert(0, Given::implied(Object::clone(first)));
                builtin.call(arguments, &mut self.context)
            }
            &Object::DType(dtype) => match (&arguments.positional[..], &arguments.keywords[..]) {
                ([only], []) => {
                    only.value.to_tensor(Some(dtype)).map(Object::Tensor).map_err(|fault| only.blame(fault))
                }
                _ => Err(Fault::new(format!("{dtype}() takes one argument")).help(format!("write {dtype}([1, 2])"))),
            },
            Object::Function(definition) => self.expand(definition, arguments),
            other => {
                let fault = Fault::new(format!("{} cannot be called", other.kind()));
                Err(fault.help("index with x[i], multiply with `*`, and write x.shape with no brackets"))
            }
        }
    }

    fn expand(&mut self, definition: &Definition, arguments: Arguments) -> Outcome<Object> {
        if self.depth == MAX_CALL_DEPTH {
            let help = "a function cannot call itself; to reach a built-in one of the same name, write np.name(x)";
            return Err(Fault::limit("the depth of calls", MAX_CALL_DEPTH).help(help));
        }
        self.expansion += definition.body.len();
        if self.expansion > MAX_EXPANSION {
            return Err(Fault::limit("the number of steps inside functions", MAX_EXPANSION));
        }
        let signature = &definition.signature;
        let names = signature.parameters.iter().map(|parameter| parameter.name.clone());
        let values = arguments.bind(signature, definition.header())?.into_iter().map(|given| given.value);
        self.depth += 1;
        let result = self.run(&definition.body, &names.zip(values).collect::<Vec<_>>());
        self.depth -= 1;
        result.map_err(|fault| fault.inside(&signature.name))
    }
}
