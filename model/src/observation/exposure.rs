//! How requests reach a workload: its route, and its host name.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{HostCheck, Problem};
use crate::serde_support::is_default;
use crate::text::Text;

/// How requests reach a workload that has a Service or a route, or might.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Exposure {
    /// What carries its requests, such as `ingress web`. Empty if nothing was found.
    #[serde(skip_serializing_if = "is_default")]
    pub via: Text,
    /// Whether that leads to a ready replica; absent if it cannot be seen.
    pub routed: Option<bool>,
    /// What is wrong with it. One that is not definite is a wait, for an address or for the Service's endpoints.
    pub fault: Option<Box<Problem>>,
    pub other_fault: Option<Box<Problem>>,
    #[serde(skip_serializing_if = "is_default")]
    pub routes_unseen: bool,
    /// Its route enters at a Gateway of this cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub has_gateway: bool,
    /// The Gateway that its route names, in a cluster that has none at all. It may be kept in another.
    pub absent_gateway: Option<Text>,
    /// The name that DNS must know. Addresses and names inside the cluster are not such names.
    pub host: Option<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub dns: Dns,
    /// The wait for an address and for DNS has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub overdue: bool,
    /// What it means if the route still has no address when the wait ends.
    #[serde(skip_serializing_if = "is_default")]
    pub address_need: AddressNeed,
    /// The workload has been in use behind this route for longer than the wait. Unset while the host resolves.
    #[serde(skip_serializing_if = "is_default")]
    pub established: bool,
    /// The route and the host name count towards the state.
    #[serde(skip_serializing_if = "is_default")]
    pub gates: bool,
    /// The workload's address for all locations.
    pub global: Option<Text>,
    /// The checks of all its hosts. They count towards the state, whatever `gates` says.
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Box<[HostCheck]>,
    /// How many hosts lead to it, checked or not. Unset if none has a check.
    #[serde(skip_serializing_if = "is_default")]
    pub hosts: u32,
}

/// How sure it is that a route without an address carries no requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AddressNeed {
    /// It should have one, and nothing says why it has none.
    Expected,
    /// Its controller says that it has failed, or has not given the answer that its API demands.
    Required,
    /// Its controller may be one that writes no address.
    #[default]
    #[serde(other)]
    Optional,
}

/// What DNS said of a host name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Dns {
    Pending,
    Resolves,
    Missing,
    /// It timed out or failed, which says nothing of the name.
    NoAnswer,
    #[default]
    #[serde(other)]
    Unchecked,
}
