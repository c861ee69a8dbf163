//! How a rule names a field, alone or inside a text.

use std::borrow::Cow;
use std::str::FromStr;

use adsum_model::{Text, excerpt};
use serde_json::Value;

/// No more of a field than this is compared or quoted.
pub(super) const MAX_VALUE_BYTES: usize = 2_000;

/// Such as `status.conditions[Ready].status`.
#[derive(Clone, Debug)]
pub(super) struct Path(Vec<Text>);

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = |why: &str| format!("{:?} is not a path: {why}", excerpt(text));
        let is_name = |it: &str| !it.is_empty() && it.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
        let mut steps = Vec::new();
        let mut rest = format!(".{text}");
        while !rest.is_empty() {
            let (step, after) = match rest.strip_prefix('[') {
                Some(inside) => inside.split_once(']').ok_or_else(|| wrong("a [ is not closed"))?,
                None => {
                    let named = rest.strip_prefix('.').unwrap_or_default();
                    let split = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
                    Some(split).filter(|(name, _)| is_name(name)).ok_or_else(|| wrong("write it as status.phase"))?
                }
            };
            if step.is_empty() || step.contains(['*', '?', '"', '\'', '=']) || step.parse::<i64>().is_ok() {
                return Err(wrong("in brackets goes an item's type or name, as in status.conditions[Ready].status"));
            }
            steps.push(Text::from(step));
            rest = after.to_owned();
        }
        match ["metadata", "spec", "status"].contains(&steps[0].as_str()) {
            true => Ok(Self(steps)),
            false => Err(wrong("it must start with metadata, spec or status")),
        }
    }
}

fn find<'a>(object: &'a Value, steps: &[Text]) -> &'a Value {
    steps.iter().fold(object, |value, step| match value {
        // Some operators add a condition for each change, and keep the old ones.
        Value::Array(items) => {
            items.iter().rfind(|it| it["type"] == **step || it["name"] == **step).unwrap_or(&Value::Null)
        }
        _ => &value[step.as_str()],
    })
}

/// A string, a number or a boolean as text.
pub(super) fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text[..text.floor_char_boundary(MAX_VALUE_BYTES)].into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// Some operators write their numbers as strings.
pub(super) fn number_of(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

pub(super) fn is_present(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => text_of(value).is_some(),
    }
}

impl Path {
    /// The field, or null.
    pub(super) fn find<'a>(&self, object: &'a Value) -> &'a Value {
        find(object, &self.0)
    }

    /// The condition that the field is a part of.
    pub(super) fn condition<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        let position = self.0.iter().position(|step| step == "conditions")?;
        Some(find(object, self.0.get(..position + 2)?)).filter(|it| it["type"].is_string())
    }

    pub(super) fn is_of_status(&self) -> bool {
        self.0[0] == "status"
    }

    pub(super) fn last_step(&self) -> &str {
        self.0.last().map_or("", Text::as_str)
    }
}

/// A text in which each `{path}` stands for a field.
#[derive(Debug)]
pub(super) struct TextTemplate(Vec<(String, Option<Path>)>);

impl FromStr for TextTemplate {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Self, String> {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once('{') {
            let (path, after) = rest.split_once('}').ok_or("a { is not closed")?;
            pieces.push((before.to_owned(), Some(path.parse()?)));
            text = after;
        }
        pieces.push((text.to_owned(), None));
        Ok(Self(pieces))
    }
}

impl TextTemplate {
    /// A field that is absent is left out.
    pub(super) fn fill(&self, object: &Value) -> String {
        let field = |path: &Option<Path>| path.as_ref().and_then(|it| text_of(it.find(object))).unwrap_or_default();
        self.0.iter().map(|(before, path)| format!("{before}{}", field(path))).collect()
    }

    pub(super) fn has_every_field(&self, object: &Value) -> bool {
        self.0.iter().flat_map(|(_, path)| path).all(|path| text_of(path.find(object)).is_some())
    }
}
