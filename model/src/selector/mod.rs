//! Which locations are meant: a Kubernetes label selector, or the JSON conditions that Ctrlplane once used.

mod ctrlplane;
mod kubernetes;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::labels::Labels;
use crate::names::LocationName;
use crate::text::Text;

/// The longest selector, in either form.
pub const MAX_BYTES: usize = 4_096;
/// The most comparisons that the JSON form may have one inside another.
const MAX_DEPTH: usize = 8;
/// What a location's `kind` is to Ctrlplane.
pub const RESOURCE_KIND: &str = "kubernetes-cluster";

/// A selector that cannot be used, and the position of the error.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("bad selector, {position}: {fault}")]
pub struct InvalidSelector {
    position: String,
    fault: String,
}

fn check_length(written: &str) -> Result<(), InvalidSelector> {
    if written.len() > MAX_BYTES {
        let fault = format!("it is {} bytes long, and the limit is {MAX_BYTES}", written.len());
        return Err(InvalidSelector { position: format!("past byte {MAX_BYTES}"), fault });
    }
    Ok(())
}

#[derive(Clone, Debug, PartialEq)]
enum Expression {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    /// False if the field is a label that the location lacks.
    Holds(Field, Test),
}

#[derive(Clone, Debug, PartialEq)]
enum Field {
    Label(Text),
    Name,
    Kind,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Exists,
    OneOf(Vec<Text>),
    StartsWith(Text),
    EndsWith(Text),
    Contains(Text),
    Above(i64),
    Below(i64),
}

impl Expression {
    fn negated(self) -> Self {
        Self::Not(self.into())
    }

    fn wanted_labels(&self) -> Vec<(&str, Option<&str>)> {
        match self {
            Self::All(conditions) | Self::Any(conditions) => conditions.iter().flat_map(Self::wanted_labels).collect(),
            Self::Holds(Field::Label(key), Test::OneOf(values)) => {
                values.iter().map(|value| (key.as_str(), Some(value.as_str()))).collect()
            }
            Self::Holds(Field::Label(key), _) => vec![(key.as_str(), None)],
            Self::Not(_) | Self::Holds(..) => Vec::new(),
        }
    }

    fn holds(&self, name: &str, labels: &Labels) -> bool {
        match self {
            Self::All(conditions) => conditions.iter().all(|it| it.holds(name, labels)),
            Self::Any(conditions) => conditions.iter().any(|it| it.holds(name, labels)),
            Self::Not(condition) => !condition.holds(name, labels),
            Self::Holds(Field::Label(key), test) => labels.get(key).is_some_and(|value| test.passes(value)),
            Self::Holds(Field::Name, test) => test.passes(name),
            Self::Holds(Field::Kind, test) => test.passes(RESOURCE_KIND),
        }
    }
}

impl Test {
    fn passes(&self, value: &str) -> bool {
        match self {
            Self::Exists => true,
            Self::OneOf(values) => values.iter().any(|it| it == value),
            Self::StartsWith(start) => value.starts_with(start.as_str()),
            Self::EndsWith(end) => value.ends_with(end.as_str()),
            Self::Contains(part) => value.contains(part.as_str()),
            Self::Above(bound) => value.parse().is_ok_and(|number: i64| number > *bound),
            Self::Below(bound) => value.parse().is_ok_and(|number: i64| number < *bound),
        }
    }
}

/// A selector. It is kept as it was written, and the JSON form as its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct Selector {
    written: String,
    /// Aggregators compare a digest of their alert rules' `Debug` form, so the names within a selector must stay.
    condition: Expression,
}

impl Selector {
    /// Whether it selects a location.
    pub fn matches(&self, name: &LocationName, labels: &Labels) -> bool {
        self.condition.holds(name.as_str(), labels)
    }

    /// The keys that it looks for in a location, each with a value if it names one.
    pub fn wanted_labels(&self) -> Vec<(&str, Option<&str>)> {
        self.condition.wanted_labels()
    }

    /// As it was written.
    pub fn as_str(&self) -> &str {
        &self.written
    }
}

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, InvalidSelector> {
        check_length(text)?;
        if text.trim_start().starts_with('{') {
            return ctrlplane::json(text)?.try_into();
        }
        Ok(Self { condition: kubernetes::parse(text)?, written: text.trim().to_owned() })
    }
}

impl TryFrom<Value> for Selector {
    type Error = InvalidSelector;

    fn try_from(value: Value) -> Result<Self, InvalidSelector> {
        if let Value::String(text) = &value {
            return text.parse();
        }
        let condition = ctrlplane::parse(&value)?;
        let written = value.to_string();
        check_length(&written)?;
        Ok(Self { written, condition })
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.written
    }
}
