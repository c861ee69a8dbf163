//! What a credential allows.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use utoipa::ToSchema;

use crate::names::LocationName;

/// What a token may do. Each of `reader`, `logs`, `operator` and `admin` includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Reports for one location, and reads nothing.
    Collector,
    /// Reads records and locations.
    Reader,
    /// Also reads replicas' logs.
    Logs,
    /// Also runs commands in replicas, forwards their ports, and silences alerts.
    Operator,
    /// Also manages tokens and the fleet, and reads the audit log.
    Admin,
}

impl Role {
    /// Those that read, from the lowest.
    pub const READING: [Self; 4] = [Self::Reader, Self::Logs, Self::Operator, Self::Admin];

    /// The word, as in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether it may do all that `needed` may. Nobody but a location's own collector reports for it, not even an admin.
    pub(crate) fn includes(self, needed: Self) -> bool {
        self == needed || (self > needed && needed != Self::Collector)
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut roles = Self::READING.into_iter().chain([Self::Collector]);
        roles.find(|role| role.as_str() == text).ok_or("the roles are collector, reader, logs, operator and admin")
    }
}

/// A role and its limits. An empty list is no limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    /// The role.
    pub role: Role,
    /// The locations that it is limited to. A collector has exactly one.
    #[serde(default)]
    pub locations: Vec<LocationName>,
    /// The namespaces that it is limited to.
    #[serde(default)]
    pub namespaces: Vec<String>,
}

#[expect(missing_docs, reason = "the names say it")]
impl Grant {
    pub fn unlimited(role: Role) -> Self {
        Self { role, locations: Vec::new(), namespaces: Vec::new() }
    }

    pub fn sees_location(&self, location: &LocationName) -> bool {
        self.locations.is_empty() || self.locations.contains(location)
    }

    fn sees_namespace(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|allowed| allowed == namespace)
    }

    /// Whether `other` reaches nothing that this does not.
    pub fn contains(&self, other: &Self) -> bool {
        fn within<T: PartialEq>(inner: &[T], outer: &[T]) -> bool {
            outer.is_empty() || (!inner.is_empty() && inner.iter().all(|item| outer.contains(item)))
        }
        other.role <= self.role
            && within(&other.locations, &self.locations)
            && within(&other.namespaces, &self.namespaces)
    }
}

/// Where a caller may act in one role: wherever any of its grants reaches.
///
/// That it sees a location and sees a namespace does not mean that it sees that namespace in that location. So whatever
/// is shown of a workload must have passed [`sees`](Self::sees).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access(Vec<Grant>);

impl FromIterator<Grant> for Access {
    fn from_iter<I: IntoIterator<Item = Grant>>(grants: I) -> Self {
        Self(grants.into_iter().collect())
    }
}

/// All that some lists name, or nothing if one of them is no limit.
fn union<'a, T: Clone + Ord + 'a>(lists: impl Iterator<Item = &'a Vec<T>>) -> Option<Vec<T>> {
    let lists: Option<Vec<_>> = lists.map(|list| (!list.is_empty()).then_some(list)).collect();
    Some(BTreeSet::from_iter(lists?.into_iter().flatten()).into_iter().cloned().collect())
}

/// Each name of a limit. With no limit there is one `None`, which stands for a name that no grant lists.
fn each<T>(limit: &[T]) -> impl Iterator<Item = Option<&T>> {
    limit.iter().map(Some).chain(limit.is_empty().then_some(None))
}

#[expect(missing_docs, reason = "the names say it")]
impl Access {
    pub fn unlimited() -> Self {
        Self(vec![Grant::unlimited(Role::Reader)])
    }

    pub fn grants(&self) -> &[Grant] {
        &self.0
    }

    pub fn is_unlimited(&self) -> bool {
        self.covers(None, None)
    }

    pub fn sees(&self, location: &LocationName, namespace: &str) -> bool {
        self.covers(Some(location), Some(namespace))
    }

    pub fn sees_some_of(&self, location: &LocationName) -> bool {
        self.0.iter().any(|grant| grant.sees_location(location))
    }

    pub fn sees_all_of(&self, location: &LocationName) -> bool {
        self.covers(Some(location), None)
    }

    pub fn sees_somewhere(&self, namespace: &str) -> bool {
        self.0.iter().any(|grant| grant.sees_namespace(namespace))
    }

    /// `None` asks about every location or every namespace, including those that are yet to come.
    pub fn covers(&self, location: Option<&LocationName>, namespace: Option<&str>) -> bool {
        self.0.iter().any(|grant| {
            location.map_or(grant.locations.is_empty(), |it| grant.sees_location(it))
                && namespace.map_or(grant.namespaces.is_empty(), |it| grant.sees_namespace(it))
        })
    }

    /// Whether a grant reaches nothing that this does not.
    pub fn contains(&self, Grant { locations, namespaces, .. }: &Grant) -> bool {
        each(locations).all(|location| each(namespaces).all(|it| self.covers(location, it.map(String::as_str))))
    }

    /// The locations in which it sees a namespace, or any namespace; nothing if that is all of them.
    pub fn locations(&self, namespace: Option<&str>) -> Option<Vec<LocationName>> {
        let seeing = self.0.iter().filter(|grant| namespace.is_none_or(|it| grant.sees_namespace(it)));
        union(seeing.map(|grant| &grant.locations))
    }

    /// The namespaces that it sees somewhere; nothing if that is all of them.
    pub fn namespaces(&self) -> Option<Vec<String>> {
        union(self.0.iter().map(|grant| &grant.namespaces))
    }
}
