//! The names that a filter can have, and those in a filter that stand for nothing.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use utoipa::{IntoParams, ToSchema};

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NameType {
    /// A workload.
    Workload,
    /// A kind of workload.
    Kind,
    /// A namespace.
    Namespace,
    /// A value of `app.kubernetes.io/part-of`.
    System,
    /// A release.
    Release,
    /// An image, as the last part of its repository.
    Image,
    /// A location.
    Location,
    /// A location's label, as `KEY` or `KEY=VALUE`.
    Label,
    /// An environment.
    Environment,
}

impl NameType {
    /// The word, as in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Which names are asked for, beyond the usual filter.
#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NameQuery {
    /// What they stand for.
    #[param(inline)]
    pub of: NameType,
    /// Only those that begin with this. It may leave out a workload's namespace, or give its kind.
    #[serde(default)]
    #[param(required = false)]
    pub prefix: String,
}

/// Names, as a filter takes them.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NameList {
    /// In order. Of more than 2,000, only the first ones and the last are listed.
    pub items: Vec<String>,
    /// How many there are.
    pub total: usize,
}

/// A name in a filter that selects nothing which the token may see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UnknownName {
    /// What it should stand for.
    pub of: NameType,
    /// The name.
    pub name: String,
    /// Known names that are near it.
    pub suggestions: Vec<String>,
    /// Whole sentences that say so, and what may have been meant.
    pub message: String,
}

/// The names in a filter that select nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct UnknownNameList {
    /// Empty if each name is known, even if nothing has them all.
    pub items: Vec<UnknownName>,
}
