//! What a credential allows.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use utoipa::ToSchema;

use crate::names::LocationName;

/// What a token may do. Each of `reader`, `operator` and `admin` includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Reports for one location, and reads nothing.
    Collector,
    /// Reads records and locations.
    Reader,
    /// Also reaches into replicas: logs, exec and port-forward. It may silence alerts.
    Operator,
    /// Also manages tokens and the fleet, and reads the audit log.
    Admin,
}

impl Role {
    /// The word, as in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut roles = [Self::Collector, Self::Reader, Self::Operator, Self::Admin].into_iter();
        roles.find(|role| role.as_str() == text).ok_or("the roles are collector, reader, operator and admin")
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

    pub fn is_unlimited(&self) -> bool {
        self.locations.is_empty() && self.namespaces.is_empty()
    }

    pub fn sees_location(&self, location: &LocationName) -> bool {
        self.locations.is_empty() || self.locations.contains(location)
    }

    pub fn sees_namespace(&self, namespace: &str) -> bool {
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
