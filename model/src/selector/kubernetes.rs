//! The syntax of `kubectl -l`: requirements, separated by commas.

use super::{Expression, Field, InvalidSelector, Test};
use crate::labels::{self, InvalidLabel};
use crate::text::{Text, printable};

/// How much of the selector an error quotes on each side of its position.
const QUOTED_CHARS: usize = 24;

struct Parser<'a> {
    text: &'a str,
    /// In bytes.
    at: usize,
}

pub(super) fn parse(text: &str) -> Result<Expression, InvalidSelector> {
    let mut parser = Parser { text, at: 0 };
    let mut requirements = Vec::new();
    loop {
        requirements.push(parser.requirement()?);
        if parser.rest().is_empty() {
            return Ok(Expression::All(requirements));
        }
        parser.expect(",", "a comma, or the end")?;
    }
}

impl<'a> Parser<'a> {
    /// What is left, from its first character that is no space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn fault(&self, fault: &str) -> InvalidSelector {
        let (before, after) = self.text.split_at(self.at);
        let column = before.chars().count() + 1;
        let before: String = before.chars().skip(column.saturating_sub(QUOTED_CHARS + 1)).collect();
        let after: String = after.chars().take(QUOTED_CHARS).collect();
        let is_cel = self.text.contains("resource.") && self.text.contains(['"', '\'', '[']);
        let fault = if is_cel { "CEL is not read; write a label selector, such as env=prod" } else { fault };
        let position = format!("at column {column} of `{}`", printable(&format!("{before}▸{after}")));
        InvalidSelector { position, fault: fault.into() }
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        self.at += if found { symbol.len() } else { 0 };
        found
    }

    fn expect(&mut self, symbol: &str, what: &str) -> Result<(), InvalidSelector> {
        if self.take(symbol) { Ok(()) } else { Err(self.fault(&format!("expected {what}"))) }
    }

    /// The next word, which may be empty. It is not passed.
    fn word(&mut self) -> &'a str {
        self.rest().split(|c: char| c.is_whitespace() || "=!(),<>".contains(c)).next().unwrap_or_default()
    }

    fn checked(&mut self, check: fn(&str) -> Result<Text, InvalidLabel>) -> Result<Text, InvalidSelector> {
        let word = check(self.word()).map_err(|error| self.fault(&error.to_string()))?;
        self.at += word.len();
        Ok(word)
    }

    fn number(&mut self) -> Result<i64, InvalidSelector> {
        let word = self.word();
        let number = labels::value(word).ok().and_then(|it| it.parse().ok());
        let number = number.ok_or_else(|| self.fault("expected a whole number"))?;
        self.at += word.len();
        Ok(number)
    }

    fn set(&mut self) -> Result<Test, InvalidSelector> {
        self.expect("(", "values in brackets, such as (eu,us)")?;
        let mut values = vec![self.checked(labels::value)?];
        while !self.take(")") {
            self.expect(",", "a comma or a closing bracket")?;
            values.push(self.checked(labels::value)?);
        }
        Ok(Test::OneOf(values))
    }

    fn requirement(&mut self) -> Result<Expression, InvalidSelector> {
        let lacks = self.take("!");
        if self.word().is_empty() {
            return Err(self.fault("expected a label key, as in env=prod"));
        }
        let key = self.checked(labels::key)?;
        let (negated, test) = if lacks || self.rest().is_empty() || self.rest().starts_with(',') {
            (lacks, Test::Exists)
        } else if let Some(sign) = ["==", "=", "!="].into_iter().find(|sign| self.take(sign)) {
            (sign == "!=", Test::OneOf(vec![self.checked(labels::value)?]))
        } else if self.take(">") {
            (false, Test::Above(self.number()?))
        } else if self.take("<") {
            (false, Test::Below(self.number()?))
        } else if let word @ ("in" | "notin") = self.word() {
            self.at += word.len();
            (word == "notin", self.set()?)
        } else {
            return Err(self.fault("expected =, !=, in, notin, <, > or a comma"));
        };
        let condition = Expression::Holds(Field::Label(key), test);
        Ok(if negated { condition.negated() } else { condition })
    }
}
