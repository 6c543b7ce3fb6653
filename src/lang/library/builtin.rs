//! One row of the table of functions: a signature, a line of help, and a Rust closure with typed parameters.

use std::{borrow::Cow, sync::OnceLock};

use crate::{
    error,
    lang::{
        argument::Argument,
        call::{Arguments, Given},
        context::Context,
        diagnostic::{Fault, Outcome},
        object::Object,
        syntax::{Signature, parse_signature},
    },
    tensor::{Literal, Tensor},
};

type Text = Cow<'static, str>;
type Run = Box<dyn Fn(&mut Call) -> Outcome<Object> + Send + Sync>;

pub(in crate::lang) struct Builtin {
    pub signature: Text,
    pub(super) doc: &'static str,
    pub(super) aliases: &'static [&'static str],
    makes_data: bool,
    parsed: OnceLock<Outcome<Signature>>,
    run: Run,
}

/// A call whose arguments are matched to the parameters.
pub(super) struct Call<'a> {
    pub context: &'a mut Context,
    signature: &'a Signature,
    arguments: &'a [Given],
    next: usize,
}

impl Call<'_> {
    pub fn remaining(&self) -> usize {
        self.arguments.len() - self.next
    }

    pub fn next<T: Argument>(&mut self) -> Outcome<T> {
        let (given, parameter) = (&self.arguments[self.next], &self.signature.parameters[self.next]);
        self.next += 1;
        let about = || format!("{}, argument `{}`", self.signature.name, parameter.name);
        T::of(&given.value, self.context).map_err(|fault| given.blame(fault.about(&about())))
    }
}

/// A function whose closure takes one [`Argument`] for each parameter, after a `&mut Context` if it needs one.
pub(super) fn function<Types>(signature: &'static str, doc: &'static str, body: impl Body<Types>) -> Builtin {
    Builtin::new(signature.into(), doc, move |call| body.run(call))
}

impl Builtin {
    pub(super) fn new(
        signature: Text,
        doc: &'static str,
        run: impl Fn(&mut Call) -> Outcome<Object> + Send + Sync + 'static,
    ) -> Self {
        Self { signature, doc, aliases: &[], makes_data: false, parsed: OnceLock::new(), run: Box::new(run) }
    }

    pub(super) fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Its result is an input of the computation, and not a part of it.
    pub(super) fn makes_data(self) -> Self {
        Self { makes_data: true, ..self }
    }

    pub fn name(&self) -> &str {
        self.signature.split_once('(').map_or(&self.signature, |(name, _)| name)
    }

    pub fn call(&self, arguments: Arguments, context: &mut Context) -> Outcome<Object> {
        let signature = self.parsed.get_or_init(|| parse_signature(&self.signature)).as_ref().map_err(Fault::clone)?;
        let arguments = &arguments.bind(signature, &self.signature)?;
        let run = |context: &mut Context| (self.run)(&mut Call { context, signature, arguments, next: 0 })?.checked();
        if self.makes_data { context.making(run) } else { run(context) }
    }
}

/// What a closure may return.
pub(super) trait Returned {
    fn object(self) -> Outcome<Object>;
}

macro_rules! returned {
    ($($type:ty),*) => {$(
        impl Returned for $type {
            fn object(self) -> Outcome<Object> {
                Ok(self.into())
            }
        }
    )*};
}
returned!(Object, Tensor, Literal, usize);

impl<T: Returned> Returned for Outcome<T> {
    fn object(self) -> Outcome<Object> {
        self?.object()
    }
}

impl<T: Returned> Returned for error::Result<T> {
    fn object(self) -> Outcome<Object> {
        self?.object()
    }
}

/// `Types` only keeps the implementations apart.
pub(super) trait Body<Types>: Send + Sync + 'static {
    fn run(&self, call: &mut Call) -> Outcome<Object>;
}

macro_rules! bodies {
    () => {};
    ($first:ident $($rest:ident)*) => {
        bodies!(@one $first $($rest)*);
        bodies!($($rest)*);
    };
    (@one $($type:ident)*) => {
        impl<Closure, R: Returned, $($type: Argument),*> Body<($($type,)*)> for Closure
        where
            Closure: Fn($($type),*) -> R + Send + Sync + 'static,
        {
            fn run(&self, call: &mut Call) -> Outcome<Object> {
                self($(call.next::<$type>()?),*).object()
            }
        }

        impl<Closure, R: Returned, $($type: Argument),*> Body<fn($($type),*)> for Closure
        where
            Closure: Fn(&mut Context, $($type),*) -> R + Send + Sync + 'static,
        {
            #[allow(non_snake_case)]
            fn run(&self, call: &mut Call) -> Outcome<Object> {
                $(let $type = call.next()?;)*
                self(call.context, $($type),*).object()
            }
        }
    };
}
bodies!(A B C D E);
