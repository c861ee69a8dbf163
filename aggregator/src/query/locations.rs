//! A location with its workloads counted, as far as a token may see them.

use adsum_model::access::Grant;
use adsum_model::api::Location;

use crate::Core;
use crate::state::{self, View};

pub(crate) fn summary(core: &Core, view: &View, location: &state::Location, grant: &Grant) -> Location {
    let (sees, now) = (|namespace: &str| grant.sees_namespace(namespace), core.clock.now());
    location.summary(sees, view.counts(&location.name, sees, core.policy.at(now)), &core.policy, now)
}

/// The same with its place in the plan, which the metrics have no need of.
pub(crate) fn placed(core: &Core, view: &View, location: &state::Location, grant: &Grant) -> Location {
    let environments = view.plan().environments_of(location).map(ToString::to_string).collect();
    let missing = view.missing_in(&location.name).iter().filter_map(|workload| workload.namespace.as_ref());
    let mut placed = Location { environments, ..summary(core, view, location, grant) };
    placed.workloads.missing = missing.filter(|namespace| grant.sees_namespace(namespace)).count() as u32;
    placed
}
