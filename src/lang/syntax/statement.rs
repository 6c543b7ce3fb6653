//! Statements: assignments, definitions, imports and bare expressions.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{
    Code, Definition, Operator, Parameter, Signature, Step, Takes, expression::operator, lexer::Kind, parser::Parser,
    refusal,
};
use crate::{
    lang::{
        diagnostic::{Fault, Outcome, quoted},
        object::{Module, Object},
    },
    tensor::Literal,
};

const MAX_PARAMETERS: usize = 64;

/// A program's code. It leaves a value on the stack if its last statement is an expression.
pub(in crate::lang) fn parse(text: &str) -> Outcome<Code> {
    let mut parser = Parser::new(text)?;
    let mut has_value = false;
    loop {
        while parser.kind() == Kind::Break {
            parser.advance();
        }
        if parser.kind() == Kind::End {
            return Ok(parser.code);
        }
        if has_value {
            parser.code.push((Step::Discard, parser.span()));
        }
        has_value = parser.statement()?;
        if !parser.ends_statement() {
            return Err(parser.unexpected());
        }
    }
}

pub(in crate::lang) fn parse_signature(text: &str) -> Outcome<Signature> {
    Parser::new(text)?.signature()
}

/// What the next assignment in a statement is.
enum Assignment {
    Plain,
    Augmented(Operator),
}

impl Parser<'_> {
    /// Whether it was an expression.
    fn statement(&mut self) -> Outcome<bool> {
        match (self.word(), self.assignment()) {
            ("import" | "from", _) => self.import()?,
            ("pass", None) => self.advance(),
            ("del", None) => self.delete()?,
            (_, None) => return self.one_or_tuple(Self::expression).map(|()| true),
            (word, Some(_)) if word != "(" && self.second_word() == "(" => self.definition()?,
            (_, Some(Assignment::Plain)) => self.assign()?,
            (_, Some(Assignment::Augmented(operator))) => {
                let store = self.apart(|parser| parser.place(Some(operator)))?;
                self.assignment_sign()?;
                self.one_or_tuple(Self::expression)?;
                self.code.extend(store);
            }
        }
        Ok(false)
    }

    /// Looks ahead, outside brackets, to the end of the statement.
    fn assignment(&self) -> Option<Assignment> {
        let mut depth = 0;
        for (_, word) in self.ahead().take_while(|&(kind, _)| kind != Kind::Break) {
            match word {
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                _ if depth > 0 => {}
                _ if word != "True" && word != "False" && word != "None" && refusal::is_reserved(word) => break,
                _ => {
                    if let Some(assignment) = assignment_of(word) {
                        return Some(assignment);
                    }
                }
            }
        }
        None
    }

    fn assignment_sign(&mut self) -> Outcome<()> {
        if assignment_of(self.word()).is_none() {
            return Err(self.not_a_place());
        }
        self.advance();
        Ok(())
    }

    fn not_a_place(&self) -> Fault {
        let fault = Fault::new("only names and indexed names can be assigned to");
        fault.help("to compare, write `==`").at(self.span())
    }

    /// `a = b, c = value`.
    fn assign(&mut self) -> Outcome<()> {
        let mut targets = Vec::new();
        while let Some(Assignment::Plain) = self.assignment() {
            targets.push(self.apart(|parser| parser.targets(false))?);
            self.assignment_sign()?;
        }
        self.one_or_tuple(Self::expression)?;
        for _ in 1..targets.len() {
            self.code.push((Step::Duplicate, self.span()));
        }
        self.code.extend(targets.into_iter().flatten());
        Ok(())
    }

    fn targets(&mut self, is_list: bool) -> Outcome<()> {
        let (start, first) = (self.span(), self.code.len());
        let (count, comma) = self.separated(|parser| {
            let closer = match parser.word() {
                "(" => ")",
                "[" => "]",
                _ => return parser.place(None),
            };
            parser.advance();
            parser.nested(|parser| parser.targets(closer == "]"))?;
            if parser.eat(closer) { Ok(()) } else { Err(parser.not_a_place()) }
        })?;
        if count == 0 {
            return Err(self.not_a_place());
        }
        if comma || is_list {
            self.code.insert(first, (Step::Unpack(count), self.since(start)));
        }
        Ok(())
    }

    /// `name[i][j]`.
    fn place(&mut self, operator: Option<Operator>) -> Outcome<()> {
        let start = self.span();
        let name = self.name().map_err(|_| self.not_a_place())?;
        let mut indices = 0;
        while self.word() == "[" {
            self.subscript()?;
            indices += 1;
        }
        self.emit(Step::Store { name, indices, operator }, start);
        Ok(())
    }

    fn delete(&mut self) -> Outcome<()> {
        self.advance();
        let name = |parser: &mut Self| {
            let start = parser.span();
            parser.name().map(|name| parser.emit(Step::Delete(name), start))
        };
        self.separated(name).map(drop)
    }

    fn definition(&mut self) -> Outcome<()> {
        let start = self.span();
        let signature = self.signature()?;
        let header_length = self.since(start).bytes().len();
        let is_keywords = |parameter: &Parameter| matches!(parameter.takes, Takes::Keywords);
        if signature.name.contains('.') || signature.parameters.iter().any(is_keywords) || !self.eat("=") {
            let fault = Fault::new("a call cannot be assigned to").at(self.since(start));
            return Err(fault.help("to define a function, write f(x, a=1) = a * x"));
        }
        let body = self.apart(|parser| parser.one_or_tuple(Self::expression))?;
        let text = self.text[self.since(start).bytes()].into();
        self.emit(Step::Define(Arc::new(Definition { signature, body, text, header_length })), start);
        Ok(())
    }

    fn signature(&mut self) -> Outcome<Signature> {
        let name = self.name()?;
        self.expect("(")?;
        let (mut parameters, mut names) = (Vec::new(), FxHashSet::default());
        let listed = self.separated(|parser| {
            let start = parser.span();
            let parameter = parser.parameter()?;
            if !names.insert(parameter.name.clone()) {
                return Err(Fault::new(format!("two parameters are named {}", quoted(&parameter.name))).at(start));
            }
            parameters.push(parameter);
            Ok(())
        });
        let help = "parameters are names, with plain numbers or strings as defaults: f(x, a=1) = a * x";
        listed.and_then(|_| self.expect(")")).map_err(|fault| fault.help(help))?;
        if parameters.len() > MAX_PARAMETERS {
            return Err(Fault::limit("the number of parameters", MAX_PARAMETERS).at(self.span()));
        }
        Ok(Signature { name, parameters })
    }

    fn parameter(&mut self) -> Outcome<Parameter> {
        let starred = if self.eat("**") { Some(Takes::Keywords) } else { self.eat("*").then_some(Takes::Rest) };
        let name = self.name()?;
        let takes = match starred {
            Some(takes) => takes,
            None if self.eat("=") => Takes::One(Some(match (self.eat("-"), self.constant()?) {
                (false, Some(value)) => value,
                (true, Some(Object::Number(Literal::Int(value)))) => Object::Number(Literal::Int(-value)),
                (true, Some(Object::Number(Literal::Float(value)))) => Object::Number(Literal::Float(-value)),
                _ => return Err(self.unexpected()),
            })),
            None => Takes::One(None),
        };
        Ok(Parameter { name, takes })
    }

    /// Every function is there already, so an import does no more than give a second name.
    fn import(&mut self) -> Outcome<()> {
        let prefix = if self.eat("from") { self.module()? + "." } else { String::new() };
        self.expect("import")?;
        if !prefix.is_empty() && self.eat("*") {
            return Ok(());
        }
        let item = |parser: &mut Self| {
            let start = parser.span();
            let path = if prefix.is_empty() { parser.module()? } else { format!("{prefix}{}", parser.name()?) };
            parser.emit(Step::Load { path: path.into(), called: true }, start);
            let alias = parser.eat("as").then(|| parser.name()).transpose()?;
            let store = |name| Step::Store { name, indices: 0, operator: None };
            parser.emit(alias.filter(|name| &**name != "np").map_or(Step::Discard, store), start);
            Ok(())
        };
        if self.separated(item)?.0 == 0 { Err(self.unexpected()) } else { Ok(()) }
    }

    fn module(&mut self) -> Outcome<String> {
        let (span, path) = (self.span(), self.name()?);
        if path.split('.').next().and_then(Module::named).is_none() {
            let fault = Fault::new(format!("there is no module {}", quoted(&path))).at(span);
            return Err(fault.help("the functions need no import: write exp(x) or np.exp(x)"));
        }
        Ok(path.to_string())
    }
}

fn assignment_of(symbol: &str) -> Option<Assignment> {
    match symbol.strip_suffix('=')? {
        "" => Some(Assignment::Plain),
        "<" | ">" => None,
        rest => operator(rest).map(|(operator, _)| Assignment::Augmented(operator)),
    }
}
