//! What locations and workloads are called.

use std::fmt;
use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::text::{Text, scrub};

/// A name that breaks its rules.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what it means")]
pub enum InvalidName {
    #[error("{0:?} is not a location name: use up to 63 lower-case letters, digits and dashes, such as eu-west-1")]
    Location(Text),
    #[error("{0:?} is not a namespace: use up to 63 lower-case letters, digits and dashes")]
    Namespace(Text),
    #[error("{0:?} is not an environment name: use up to 63 lower-case letters, digits and dashes, such as prod")]
    Environment(Text),
    #[error("{0:?} is not a workload: write NAMESPACE/NAME, or NAMESPACE/KIND:NAME")]
    Workload(Text),
}

pub(crate) fn is_label(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=63).contains(&text.len()) && text.bytes().all(allowed) && !text.starts_with('-') && !text.ends_with('-')
}

pub(crate) fn is_word(text: &str) -> bool {
    (1..=253).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// Checks a namespace's name.
pub fn namespace(text: &str) -> Result<Text, InvalidName> {
    if is_label(text) { Ok(text.into()) } else { Err(InvalidName::Namespace(scrub(text))) }
}

/// Checks an environment's name.
pub fn environment(text: &str) -> Result<Text, InvalidName> {
    if is_label(text) { Ok(text.into()) } else { Err(InvalidName::Environment(scrub(text))) }
}

/// The name of a location: a DNS label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, Display)]
#[serde(try_from = "Text")]
#[schema(value_type = String)]
pub struct LocationName(Text);

impl LocationName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&LocationName> for Text {
    fn from(name: &LocationName) -> Self {
        name.0.clone()
    }
}

impl TryFrom<Text> for LocationName {
    type Error = InvalidName;

    fn try_from(text: Text) -> Result<Self, InvalidName> {
        if is_label(&text) { Ok(Self(text)) } else { Err(InvalidName::Location(scrub(&text))) }
    }
}

impl FromStr for LocationName {
    type Err = InvalidName;

    /// People type a space after each comma of a list.
    fn from_str(text: &str) -> Result<Self, InvalidName> {
        Text::from(text.trim()).try_into()
    }
}

/// A kind of workload. The set is open, so that a newer collector can report a kind to an older aggregator.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, Display)]
#[schema(value_type = String, examples("Deployment"))]
pub struct Kind(pub Text);

#[expect(missing_docs, reason = "the names say it")]
impl Kind {
    pub const DEPLOYMENT: Self = Self(Text::new_inline("Deployment"));
    pub const STATEFUL_SET: Self = Self(Text::new_inline("StatefulSet"));
    pub const DAEMON_SET: Self = Self(Text::new_inline("DaemonSet"));
    pub const ROLLOUT: Self = Self(Text::new_inline("Rollout"));
    pub const KNATIVE_SERVICE: Self = Self(Text::new_inline("KnativeService"));
    pub const CRON_JOB: Self = Self(Text::new_inline("CronJob"));

    pub const JOB: Self = Self(Text::new_inline("Job"));
    pub const REPLICA_SET: Self = Self(Text::new_inline("ReplicaSet"));
    pub const POD: Self = Self(Text::new_inline("Pod"));

    /// How many of the known kinds come before custom ones. Each of those has a scope of its own.
    const MAIN: usize = 6;

    /// In the order in which a bare name resolves, each with kubectl's short name.
    const KNOWN: [(Self, &str); 9] = [
        (Self::DEPLOYMENT, "deploy"),
        (Self::STATEFUL_SET, "sts"),
        (Self::DAEMON_SET, "ds"),
        (Self::ROLLOUT, "ro"),
        (Self::KNATIVE_SERVICE, "ksvc"),
        (Self::CRON_JOB, "cj"),
        (Self::JOB, "job"),
        (Self::REPLICA_SET, "rs"),
        (Self::POD, "po"),
    ];

    /// This kind's rank when a bare name fits several; the lowest wins.
    pub fn rank(&self) -> usize {
        let position = Self::KNOWN.iter().position(|(kind, _)| kind == self);
        position.map_or(Self::MAIN, |position| position + usize::from(position >= Self::MAIN))
    }

    /// Whether it is a Deployment or the like. Records of all other kinds share the scope of [`Self::POD`].
    pub fn is_main(&self) -> bool {
        self.rank() < Self::MAIN
    }

    /// The kind that `word` means: a known one, or else a custom one of that name.
    pub fn of_word(word: &str) -> Self {
        Self::known(word).unwrap_or_else(|| Self(word.into()))
    }

    /// The kind of this release that a person who typed `word` means.
    pub fn known(word: &str) -> Option<Self> {
        Self::all_known().find(|kind| kind.is_named(word))
    }

    /// The kinds that are built in.
    pub fn all_known() -> impl Iterator<Item = Self> {
        Self::KNOWN.into_iter().map(|(kind, _)| kind)
    }

    /// Whether a person who typed `word` means this kind: any case, the plural, or the short name.
    pub fn is_named(&self, word: &str) -> bool {
        word.eq_ignore_ascii_case(&self.0)
            || word.strip_suffix('s').is_some_and(|singular| singular.eq_ignore_ascii_case(&self.0))
            || Self::KNOWN.iter().any(|(kind, short)| kind == self && word == *short)
    }
}

/// A workload, the same in every location. Keys sort by namespace, then name, then kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct WorkloadKey {
    pub namespace: Text,
    pub name: Text,
    pub kind: Kind,
}

impl WorkloadKey {
    /// From its parts.
    pub fn new(namespace: &str, name: &str, kind: Kind) -> Self {
        Self { namespace: namespace.into(), name: name.into(), kind }
    }

    /// A key with an empty kind. It sorts before every workload of this namespace and name.
    pub fn without_kind(namespace: &str, name: &str) -> Self {
        Self::new(namespace, name, Kind::default())
    }

    /// Whether each part is safe to put in a URL.
    pub fn is_valid(&self) -> bool {
        is_label(&self.namespace) && is_word(&self.name) && is_word(&self.kind.0)
    }

    /// The shortest name that can mean no other workload of the namespace.
    pub fn unambiguous_name(&self) -> String {
        match self.kind.rank() {
            _ if self.kind.0.is_empty() => self.name.to_string(),
            0 => self.name.to_string(),
            _ => format!("{}:{}", self.kind.0.to_ascii_lowercase(), self.name),
        }
    }

    /// The same with its namespace.
    pub fn short_name(&self) -> String {
        format!("{}/{}", self.namespace, self.unambiguous_name())
    }

    /// A name that means no other kind, even where this one is absent. What no location has reported may have no kind.
    pub fn qualified_name(&self) -> String {
        WorkloadRef::from(self).to_string()
    }
}

/// A qualified name as people type it. A bare name means a Deployment first.
pub fn as_typed(workload: &str) -> String {
    workload.replacen("/deployment:", "/", 1)
}

/// A workload as a person names it: `[NAMESPACE/][KIND:]NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Text", into = "String")]
#[expect(missing_docs, reason = "the names say it")]
pub struct WorkloadRef {
    /// Any namespace if absent.
    pub namespace: Option<Text>,
    pub kind: Option<Text>,
    pub name: Text,
}

impl WorkloadRef {
    /// Whether `key` is a workload that this could mean.
    pub fn fits(&self, key: &WorkloadKey) -> bool {
        key.name == self.name
            && self.namespace.as_ref().is_none_or(|namespace| key.namespace == *namespace)
            && self.kind.as_ref().is_none_or(|kind| key.kind.is_named(kind))
    }
}

impl FromStr for WorkloadRef {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let (namespace, rest) = text.split_once('/').map_or((None, text), |(namespace, rest)| (Some(namespace), rest));
        let (kind, name) = rest.split_once(':').map_or((None, rest), |(kind, name)| (Some(kind), name));
        if ![namespace, kind, Some(name)].into_iter().flatten().all(is_word) {
            return Err(InvalidName::Workload(scrub(text)));
        }
        Ok(Self { namespace: namespace.map(Text::from), kind: kind.map(Text::from), name: name.into() })
    }
}

impl TryFrom<Text> for WorkloadRef {
    type Error = InvalidName;

    fn try_from(text: Text) -> Result<Self, InvalidName> {
        text.parse()
    }
}

impl From<&WorkloadKey> for WorkloadRef {
    fn from(key: &WorkloadKey) -> Self {
        let kind = Some(key.kind.0.to_ascii_lowercase().into()).filter(|kind: &Text| !kind.is_empty());
        Self { namespace: Some(key.namespace.clone()), kind, name: key.name.clone() }
    }
}

impl From<WorkloadRef> for String {
    fn from(workload: WorkloadRef) -> Self {
        workload.to_string()
    }
}

impl fmt::Display for WorkloadRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(namespace) = &self.namespace {
            write!(f, "{namespace}/")?;
        }
        if let Some(kind) = &self.kind {
            write!(f, "{kind}:")?;
        }
        f.write_str(&self.name)
    }
}

/// The workloads that one proof of freshness covers: a kind, in one namespace or in all.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    /// The kind.
    pub kind: Kind,
    /// All namespaces if absent.
    pub namespace: Option<Text>,
}

impl Scope {
    /// Whether its kind and its namespace are well-formed names.
    pub fn is_valid(&self) -> bool {
        is_word(&self.kind.0) && self.namespace.as_deref().is_none_or(is_label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_fits_by_any_spelling_of_the_kind() {
        let key = WorkloadKey { namespace: "shop".into(), name: "db".into(), kind: Kind::STATEFUL_SET };
        let fits = |text: &str| text.parse::<WorkloadRef>().unwrap().fits(&key);
        assert!(["db", "shop/db", "shop/sts:db", "shop/StatefulSet:db", "statefulsets:db"].into_iter().all(fits));
        assert!(!["bank/db", "shop/deploy:db", "shop/db2"].into_iter().any(fits));
    }

    #[test]
    fn malformed_names_are_refused() {
        for text in ["", "shop/", "/web", "a/b/c", "shop/:web", "shop/we b"] {
            assert!(text.parse::<WorkloadRef>().is_err(), "{text}");
        }
        for text in ["", "EU", "-a", "a_b", "a/b", &"a".repeat(64)] {
            assert!(text.parse::<LocationName>().is_err(), "{text}");
        }
    }
}
