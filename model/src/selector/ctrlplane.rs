//! Ctrlplane's JSON conditions, as far as they can speak of a location.

use serde_json::{Map, Value};

use super::{Expression, Field, InvalidSelector, MAX_DEPTH, Test};
use crate::text::{Text, excerpt, json_error};

pub(super) fn json(text: &str) -> Result<Value, InvalidSelector> {
    serde_json::from_str(text).map_err(|error| InvalidSelector {
        position: format!("at line {}, column {}", error.line(), error.column()),
        fault: format!("not JSON: {}", json_error(&error).split(" at line ").next().unwrap_or_default()),
    })
}

pub(super) fn parse(value: &Value) -> Result<Expression, InvalidSelector> {
    condition(value, "$", 1)
}

struct Node<'a> {
    fields: &'a Map<String, Value>,
    path: &'a str,
}

fn condition(value: &Value, path: &str, depth: usize) -> Result<Expression, InvalidSelector> {
    let Some(fields) = value.as_object() else {
        let or_text = if depth == 1 { "a label selector such as env=prod, or " } else { "" };
        let fault = format!("expected {or_text}an object with a type");
        return Err(InvalidSelector { position: format!("at {path}"), fault });
    };
    let node = Node { fields, path };
    match node.text("type")? {
        "comparison" => node.comparison(depth),
        "metadata" => {
            node.only(&["key", "value"])?;
            let label = Field::Label(node.filled("key")?);
            match node.operator()? {
                "null" => Ok(Expression::Holds(label, Test::Exists).negated()),
                _ => Ok(Expression::Holds(label, node.test(node.text("value")?.into())?)),
            }
        }
        about @ ("name" | "identifier" | "kind") => {
            node.only(&["value"])?;
            let field = if about == "kind" { Field::Kind } else { Field::Name };
            Ok(Expression::Holds(field, node.test(node.filled("value")?)?))
        }
        _ => Err(node.fault("type", "expected comparison, metadata, name, identifier or kind")),
    }
}

impl Node<'_> {
    fn fault(&self, field: &str, fault: &str) -> InvalidSelector {
        InvalidSelector { position: format!("at {}.{}", self.path, excerpt(field)), fault: fault.into() }
    }

    /// A field that is passed over, such as a `not` in the wrong place, would select the wrong locations.
    fn only(&self, own: &[&str]) -> Result<(), InvalidSelector> {
        let known = |field: &str| ["type", "operator"].contains(&field) || own.contains(&field);
        match self.fields.keys().find(|field| !known(field)) {
            Some(field) => Err(self.fault(field, &format!("this type has only operator, {}", own.join(" and ")))),
            None => Ok(()),
        }
    }

    fn text(&self, field: &str) -> Result<&str, InvalidSelector> {
        self.fields.get(field).and_then(Value::as_str).ok_or_else(|| self.fault(field, "expected a string"))
    }

    fn filled(&self, field: &str) -> Result<Text, InvalidSelector> {
        match self.text(field)? {
            "" => Err(self.fault(field, "it cannot be empty")),
            text => Ok(text.into()),
        }
    }

    fn operator(&self) -> Result<&str, InvalidSelector> {
        if self.fields.contains_key("operator") { self.text("operator") } else { Ok("equals") }
    }

    fn test(&self, value: Text) -> Result<Test, InvalidSelector> {
        Ok(match self.operator()? {
            "equals" => Test::OneOf(vec![value]),
            "starts-with" => Test::StartsWith(value),
            "ends-with" => Test::EndsWith(value),
            "contains" => Test::Contains(value),
            _ => return Err(self.fault("operator", "expected equals, starts-with, ends-with or contains")),
        })
    }

    fn comparison(&self, depth: usize) -> Result<Expression, InvalidSelector> {
        if depth > MAX_DEPTH {
            return Err(self.fault("conditions", &format!("comparisons can be nested {MAX_DEPTH} deep")));
        }
        self.only(&["conditions", "not"])?;
        let inner = self.fields.get("conditions").and_then(Value::as_array);
        let inner = inner.ok_or_else(|| self.fault("conditions", "expected a list"))?.iter().enumerate();
        let inner = inner.map(|(at, it)| condition(it, &format!("{}.conditions[{at}]", self.path), depth + 1));
        let joined = match self.operator()? {
            "and" => Expression::All(inner.collect::<Result<_, _>>()?),
            "or" => Expression::Any(inner.collect::<Result<_, _>>()?),
            _ => return Err(self.fault("operator", "expected and, or or")),
        };
        match self.fields.get("not").map_or(Some(false), Value::as_bool) {
            Some(true) => Ok(joined.negated()),
            Some(false) => Ok(joined),
            None => Err(self.fault("not", "expected true or false")),
        }
    }
}
