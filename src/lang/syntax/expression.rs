//! Expressions, with Python's precedence.

use super::{Operator, Passing, Step, lexer::Kind, parser::Parser, word};
use crate::{
    lang::{
        diagnostic::{Fault, Outcome, Span},
        object::Object,
    },
    ops::{BOp, UOp},
};

const COMPARISON: u8 = 1;

/// The operator with this symbol, and how tightly it binds.
pub(super) fn operator(symbol: &str) -> Option<(Operator, u8)> {
    let (op, level) = match symbol {
        "==" => (BOp::Eq, COMPARISON),
        "!=" => (BOp::Ne, COMPARISON),
        "<" => (BOp::Lt, COMPARISON),
        "<=" => (BOp::Le, COMPARISON),
        ">" => (BOp::Gt, COMPARISON),
        ">=" => (BOp::Ge, COMPARISON),
        "|" => (BOp::BitwiseOr, 2),
        "^" => (BOp::BitwiseXor, 3),
        "&" => (BOp::BitwiseAnd, 4),
        "<<" => (BOp::BitwiseLeftShift, 5),
        ">>" => (BOp::BitwiseRightShift, 5),
        "+" => (BOp::Add, 6),
        "-" => (BOp::Sub, 6),
        "*" => (BOp::Mul, 7),
        "/" => (BOp::TrueDivide, 7),
        "//" => (BOp::FloorDivide, 7),
        "%" => (BOp::Remainder, 7),
        "@" => return Some((Operator::Matmul, 7)),
        "**" => (BOp::Pow, 8),
        _ => return None,
    };
    Some((Operator::Scalar(op), level))
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Outcome<()> {
        self.nested(Self::operators)
    }

    fn operators(&mut self) -> Outcome<()> {
        let mut operand = self.span();
        self.signed()?;
        let mut compared = false;
        // An operator waits here, with the start of its left operand, until a looser one comes.
        let mut waiting: Vec<(Operator, u8, Span)> = Vec::new();
        loop {
            let next = operator(self.word());
            let level = next.map_or(0, |(_, level)| level);
            while let Some((operator, _, left)) = waiting.pop_if(|(_, own, _)| *own >= level) {
                self.emit(Step::Binary(operator), left);
                operand = left;
            }
            let Some((operator, _)) = next else { return Ok(()) };
            if level == COMPARISON && std::mem::replace(&mut compared, true) {
                return Err(self.chained_comparison());
            }
            self.advance();
            waiting.push((operator, level, std::mem::replace(&mut operand, self.span())));
            self.signed()?;
        }
    }

    fn chained_comparison(&self) -> Fault {
        let help = "write (a < x) & (x < b), with the brackets: `&` and `|` bind tighter than comparisons";
        Fault::new("comparisons do not chain").help(help).at(self.span())
    }

    /// `-x ** -y`: a power binds tighter than a sign on its left, and looser than one on its right.
    fn signed(&mut self) -> Outcome<()> {
        let start = self.span();
        let step = match self.word() {
            "-" => Step::Unary(UOp::Neg),
            "+" => Step::Unary(UOp::Positive),
            "~" => Step::Unary(UOp::BitwiseNot),
            _ => {
                self.suffixed()?;
                if self.word() != "**" {
                    return Ok(());
                }
                Step::Binary(Operator::Scalar(BOp::Pow))
            }
        };
        self.advance();
        self.nested(Self::signed)?;
        self.emit(step, start);
        Ok(())
    }

    fn suffixed(&mut self) -> Outcome<()> {
        let start = self.span();
        self.atom()?;
        loop {
            let step = match self.word() {
                "(" => self.arguments()?,
                "[" => self.subscript().map(|()| Step::Index)?,
                "." => {
                    self.advance();
                    Step::Attribute(self.name()?)
                }
                _ => return Ok(()),
            };
            self.emit(step, start);
        }
    }

    fn atom(&mut self) -> Outcome<()> {
        let start = self.span();
        let step = if self.eat("(") {
            let items = self.separated(Self::expression)?;
            self.expect(")")?;
            if items == (1, false) {
                return Ok(());
            }
            Step::Tuple(items.0)
        } else if self.eat("[") {
            let (count, _) = self.separated(Self::expression)?;
            self.expect("]").map(|()| Step::List(count))?
        } else {
            self.leaf()?
        };
        self.emit(step, start);
        Ok(())
    }

    fn leaf(&mut self) -> Outcome<Step> {
        Ok(match self.constant()? {
            Some(value) => Step::Push(value),
            None => Step::Load { path: self.name()?, called: self.word() == "(" },
        })
    }

    /// The value of the next token, if it has one by itself.
    pub(super) fn constant(&mut self) -> Outcome<Option<Object>> {
        let value = match (self.kind(), self.word()) {
            (Kind::Number, word) => word::number(word).map(Object::Number),
            (Kind::String, word) => word::unquote(word).map(|text| Object::Text(text.into())),
            (_, word @ ("True" | "False")) => Ok((word == "True").into()),
            (_, "None") => Ok(Object::None),
            (_, "...") => Ok(Object::Ellipsis),
            _ => return Ok(None),
        };
        let value = value.map_err(|fault| fault.at(self.span()))?;
        self.advance();
        Ok(Some(value))
    }

    fn arguments(&mut self) -> Outcome<Step> {
        self.advance();
        let mut arguments = Vec::new();
        self.separated(|parser| {
            let start = parser.span();
            let passing = parser.passing(matches!(arguments.last(), Some((Passing::Keyword(_), _))))?;
            parser.expression()?;
            arguments.push((passing, parser.since(start)));
            Ok(())
        })?;
        self.expect(")").map(|()| Step::Call(arguments.into()))
    }

    fn passing(&mut self, after_keyword: bool) -> Outcome<Passing> {
        if self.second_word() == "=" {
            let name = self.name()?;
            self.advance();
            Ok(Passing::Keyword(name))
        } else if after_keyword {
            Err(Fault::new("a positional argument follows a keyword argument").at(self.span()))
        } else {
            Ok(if self.eat("*") { Passing::Spread } else { Passing::Position })
        }
    }

    pub(super) fn subscript(&mut self) -> Outcome<()> {
        self.advance();
        self.one_or_tuple(Self::slice)?;
        self.expect("]")
    }

    /// An expression, or `start:stop:step` with any part left out.
    fn slice(&mut self) -> Outcome<()> {
        let start = self.span();
        if self.word() == ":" {
            self.code.push((Step::Push(Object::None), start));
        } else {
            self.expression()?;
        }
        if self.word() == ":" {
            for _ in 0..2 {
                if self.eat(":") && !matches!(self.word(), ":" | "," | "]") {
                    self.expression()?;
                } else {
                    self.emit(Step::Push(Object::None), start);
                }
            }
            self.emit(Step::Slice, start);
        }
        Ok(())
    }
}
