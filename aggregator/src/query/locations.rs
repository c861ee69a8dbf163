//! A location with its workloads counted, as far as a token may see them.

use adsum_model::access::Grant;
use adsum_model::api::Location;

use crate::state::{self, SharedView, View};

pub(crate) fn summary(shared: &SharedView, view: &View, location: &state::Location, grant: &Grant) -> Location {
    let (sees, now) = (|namespace: &str| grant.sees_namespace(namespace), shared.now());
    location.summary(sees, view.counts(&location.name, sees, shared.policy.at(now)), &shared.policy, now)
}

/// The same with its place in the plan, which the metrics have no need of.
pub(crate) fn placed(shared: &SharedView, view: &View, location: &state::Location, grant: &Grant) -> Location {
    let environments = view.fleet_config().environments_of(location).map(ToString::to_string).collect();
    let missing = view.missing_in(&location.name).iter().filter_map(|workload| workload.namespace.as_ref());
    let mut placed = Location { environments, ..summary(shared, view, location, grant) };
    placed.workloads.missing = missing.filter(|namespace| grant.sees_namespace(namespace)).count() as u32;
    placed
}
