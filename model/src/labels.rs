//! A location's labels. They follow Kubernetes' rules, so that its selectors can name every one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::names::is_label;
use crate::text::{Text, excerpt};

/// The most labels that a location can have.
const MAX_LABELS: usize = 64;

/// A label that breaks its rules.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what it means")]
pub enum InvalidLabel {
    #[error(
        "{0:?} is not a label key: use up to 63 letters, digits, dashes, dots and underscores, \
         with a letter or digit at each end, after an optional DOMAIN/"
    )]
    Key(Text),
    #[error(
        "{0:?} is not a label value: use up to 63 letters, digits, dashes, dots and underscores, \
         with a letter or digit at each end"
    )]
    Value(Text),
    #[error("a location can have {MAX_LABELS} labels")]
    TooMany,
}

fn is_name(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    let allowed = |c: char| plain(c) || "-_.".contains(c);
    text.len() <= 63 && text.starts_with(plain) && text.ends_with(plain) && text.chars().all(allowed)
}

/// Checks a key.
pub fn key(text: &str) -> Result<Text, InvalidLabel> {
    let valid = match text.split_once('/') {
        Some((domain, name)) => domain.len() <= 253 && domain.split('.').all(is_label) && is_name(name),
        None => is_name(text),
    };
    if valid { Ok(text.into()) } else { Err(InvalidLabel::Key(excerpt(text))) }
}

/// Checks a value, which may be empty.
pub fn value(text: &str) -> Result<Text, InvalidLabel> {
    if text.is_empty() || is_name(text) { Ok(text.into()) } else { Err(InvalidLabel::Value(excerpt(text))) }
}

/// Keys and their values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "BTreeMap<Text, Text>")]
#[schema(value_type = BTreeMap<String, String>)]
pub struct Labels(BTreeMap<Text, Text>);

#[expect(missing_docs, reason = "the names say it")]
impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(Text::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, name: &str, text: &str) -> Result<(), InvalidLabel> {
        if self.0.len() >= MAX_LABELS && !self.0.contains_key(name) {
            return Err(InvalidLabel::TooMany);
        }
        self.0.insert(key(name)?, value(text)?);
        Ok(())
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    pub fn retain(&mut self, keep: impl Fn(&str, &str) -> bool) {
        self.0.retain(|key, value| keep(key, value));
    }
}

impl TryFrom<BTreeMap<Text, Text>> for Labels {
    type Error = InvalidLabel;

    fn try_from(given: BTreeMap<Text, Text>) -> Result<Self, InvalidLabel> {
        let mut labels = Self::default();
        given.iter().try_for_each(|(key, value)| labels.set(key, value))?;
        Ok(labels)
    }
}

impl std::fmt::Display for Labels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&Vec::from_iter(self.iter().map(|(key, value)| format!("{key}={value}"))).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_values_follow_kubernetes() {
        assert!(["env", "Env_2.a", "example.com/tier"].into_iter().all(|it| key(it).is_ok()));
        assert!(["", "-a", "a b", "/a", "a/", "Example.com/a", "a/b/c", "é"].into_iter().all(|it| key(it).is_err()));
        assert!(value("").is_ok() && value("a/b").is_err() && value(&"a".repeat(64)).is_err());
    }

    #[test]
    fn a_full_set_takes_a_new_value_and_no_new_key() {
        let mut labels = Labels::default();
        (0..MAX_LABELS).for_each(|number| labels.set(&format!("k{number}"), "v").unwrap());
        assert_eq!([labels.set("k0", "w"), labels.set("new", "v")], [Ok(()), Err(InvalidLabel::TooMany)]);
    }
}
