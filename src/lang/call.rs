//! Python's rules for matching arguments to parameters.

use super::{
    diagnostic::{Fault, Outcome, Span, quoted},
    object::Object,
    syntax::{Name, Signature, Takes},
};

/// Keywords from NumPy and PyTorch, each with the parameter that it stands for where there is none of its own name.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("x", &["a", "input", "object"]),
    ("axis", &["dim", "dims", "axes"]),
    ("axes", &["dims"]),
    ("keepdims", &["keepdim"]),
    ("shape", &["size", "newshape"]),
    ("low", &["min", "a_min"]),
    ("high", &["max", "a_max"]),
    ("alpha", &["negative_slope"]),
    ("ddof", &["correction"]),
    ("g", &["weight", "gamma"]),
    ("b", &["bias", "beta"]),
    ("eps", &["epsilon"]),
    ("constant_values", &["value"]),
    ("fill_value", &["value"]),
];

/// An argument, and where it was written.
pub(super) struct Given {
    pub value: Object,
    pub span: Option<Span>,
}

impl Given {
    pub fn implied(value: Object) -> Self {
        Self { value, span: None }
    }

    /// Points the fault at this argument.
    pub fn blame(&self, fault: Fault) -> Fault {
        self.span.into_iter().fold(fault, Fault::at)
    }
}

#[derive(Default)]
pub(super) struct Arguments {
    pub positional: Vec<Given>,
    pub keywords: Vec<(Name, Given)>,
}

impl Arguments {
    /// One argument for each parameter. `*rest` gets a tuple, and `**keywords` a tuple of pairs.
    /// `header` is the signature as text, for messages.
    pub fn bind(self, signature: &Signature, header: &str) -> Outcome<Vec<Given>> {
        let (function, parameters) = (&signature.name, &signature.parameters);
        let refuse = |cause: String| Fault::new(format!("{function}() {cause}")).help(format!("it is {header}"));
        let (count, mut positional) = (self.positional.len(), self.positional.into_iter());
        let mut slots = Vec::with_capacity(parameters.len());
        for parameter in parameters {
            slots.push(match parameter.takes {
                Takes::One(_) => positional.next(),
                Takes::Rest if positional.len() > 0 => {
                    Some(Given::implied(Object::tuple(positional.by_ref().map(|given| given.value))?))
                }
                _ => None,
            });
        }
        if let Some(extra) = positional.next() {
            let most = count - positional.len() - 1;
            let plural = if most == 1 { "" } else { "s" };
            return Err(extra.blame(refuse(format!("takes at most {most} argument{plural}, not {count}"))));
        }
        let takes_any = parameters.iter().any(|parameter| matches!(parameter.takes, Takes::Keywords));
        let mut others = Vec::new();
        for (keyword, given) in self.keywords {
            match position(signature, &keyword, takes_any) {
                Some(at) if slots[at].is_some() => {
                    return Err(given.blame(refuse(format!("got {} twice", quoted(&parameters[at].name)))));
                }
                Some(at) if matches!(parameters[at].takes, Takes::Rest) => {
                    slots[at] = Some(Given { value: Object::tuple([given.value])?, ..given });
                }
                Some(at) => slots[at] = Some(given),
                None if takes_any => others.push(Object::tuple([Object::Text(keyword), given.value])?),
                None => {
                    let fault = given.blame(refuse(format!("has no parameter {}", quoted(&keyword))));
                    return Err(match &*keyword {
                        "out" => fault.help("assign the result, as in y = exp(x)"),
                        _ => fault.suggest(&keyword, parameters.iter().map(|parameter| &parameter.name)),
                    });
                }
            }
        }
        let fill = slots.into_iter().zip(parameters).map(|(slot, parameter)| match (slot, &parameter.takes) {
            (Some(given), _) => Ok(given),
            (None, Takes::One(Some(default))) => Ok(Given::implied(default.clone())),
            (None, Takes::One(None)) => Err(refuse(format!("needs its argument {}", quoted(&parameter.name)))),
            (None, Takes::Rest) => Object::tuple(Vec::<Object>::new()).map(Given::implied),
            (None, Takes::Keywords) => Object::tuple(others.drain(..)).map(Given::implied),
        });
        fill.collect()
    }
}

/// The parameter that a keyword names. Where any keyword is welcome, only plain parameters go by name.
fn position(signature: &Signature, keyword: &str, takes_any: bool) -> Option<usize> {
    let named = |name: &str| {
        let mut parameters = signature.parameters.iter();
        parameters
            .position(|parameter| &*parameter.name == name && (!takes_any || matches!(parameter.takes, Takes::One(_))))
    };
    let mut synonyms = SYNONYMS.iter().filter(|(_, others)| others.contains(&keyword));
    named(keyword).or_else(|| synonyms.find_map(|(name, _)| named(name)))
}
