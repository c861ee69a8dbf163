//! Rules that say what a custom resource's status means.
//!
//! A rule is a list of tests on named fields, and no program. It has no loop, so it cannot hang a collector.

mod file;
mod general;
mod path;
mod rule;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use adsum_model::yaml::Fault;
use adsum_model::{Text, excerpt};
use derive_more::Display;

pub(crate) use self::rule::{Reading, Rule};

static SHIPPED: LazyLock<Vec<(KindName, Arc<Rule>)>> =
    LazyLock::new(|| file::parse(include_bytes!("shipped.yaml")).expect("a test parses the shipped rules"));

/// A kind of custom resource, written as `KIND.GROUP`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[display("{kind}.{group}")]
pub struct KindName {
    pub(crate) kind: Text,
    pub(crate) group: Text,
}

/// Text that names no kind.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a kind: write KIND.GROUP, such as Cluster.postgresql.cnpg.io")]
pub struct InvalidKindName(Text);

impl FromStr for KindName {
    type Err = InvalidKindName;

    fn from_str(text: &str) -> Result<Self, InvalidKindName> {
        let (kind, group) = text.trim().split_once('.').unwrap_or_default();
        let is_word =
            |it: &str| (1..=63).contains(&it.len()) && it.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        let is_valid = is_word(kind) && group.len() < 190 && group.split('.').all(is_word);
        let name = || Self { kind: kind.into(), group: group.to_ascii_lowercase().into() };
        is_valid.then(name).ok_or_else(|| InvalidKindName(excerpt(text)))
    }
}

/// The kinds of custom resource to read, each with its rule.
#[derive(Clone, Debug)]
pub struct Rules(BTreeMap<KindName, KindRule>);

#[derive(Clone, Debug, Default)]
pub(crate) struct KindRule {
    pub(crate) rule: Arc<Rule>,
    /// A person asked for this kind, so a cluster that lacks it is worth a word.
    pub(crate) is_requested: bool,
}

impl Rules {
    /// The rules that come with adsum.
    pub fn shipped() -> Self {
        let unrequested = |(name, rule): (KindName, Arc<Rule>)| (name, KindRule { rule, is_requested: false });
        Self(SHIPPED.iter().cloned().map(unrequested).collect())
    }

    /// Asks for a kind. Unless it has a rule, it gets the general one.
    pub fn add_kind(&mut self, name: KindName) {
        self.0.entry(name).or_default().is_requested = true;
    }

    /// Adds the kinds of a file, whose rules replace any others for them.
    pub fn add_file(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        let rules = file::parse(bytes)?.into_iter();
        self.0.extend(rules.map(|(name, rule)| (name, KindRule { rule, is_requested: true })));
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&KindName, &KindRule)> {
        self.0.iter()
    }
}
