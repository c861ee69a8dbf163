//! One workload's objects in, one observation out.

mod diagnosis;
mod endpoint;
mod images;
mod version;

use adsum_model::Text;
use adsum_model::api::{ReplicaList, VersionedReplica};
use adsum_model::observation::{Autoscaler, Observation, Problem};
use adsum_model::time::Timestamp;

use crate::clock::Allowances;
use crate::index::Index;
use crate::kinds::Family;
use crate::objects::{Body, Object, Resource};

/// The most replicas in the answer to a request, which must fit one message.
const MAX_REPLICAS_IN_REPLY: usize = 2_500;

fn family<'a>(index: &'a Index, object: &'a Object, time: &'a Allowances) -> Result<Family<'a>, Text> {
    match &object.body {
        Body::Workload(workload) => Ok(Family { object, workload, index, time }),
        Body::Unreadable(why) => Err(why.clone()),
        _ => Err("not a workload".into()),
    }
}

/// Observes a workload, or says which of its objects cannot be read.
pub(crate) fn observe(index: &Index, object: &Object, domain: &str, time: &Allowances) -> Result<Observation, Text> {
    let family = family(index, object, time)?;
    let mut lineup = family.line_up()?;
    let mut wanted = version::summarise(&family, &lineup.wanted);
    wanted.problem =
        telling(wanted.problem.take(), lineup.problem.take()).or_else(|| lineup.stall(&family).map(Box::new));
    Ok(Observation {
        uid: object.meta.uid.clone(),
        generation: family.workload.generation,
        template: family.workload.template.digest,
        desired: lineup.desired,
        controller: lineup.controller,
        wanted,
        previous: lineup.previous.iter().map(|cohort| version::summarise(&family, cohort)).collect(),
        hold: lineup.hold.map(Box::new),
        paused: lineup.paused,
        suspended: family.workload.suspended,
        per_node: lineup.per_node,
        autoscaler: autoscaler(index, object).map(Box::new),
        endpoint: endpoint::find(&family, domain),
    })
}

/// A pod's own problem says more than a passed deadline does, so the deadline only makes it definite.
fn telling(of_pods: Option<Box<Problem>>, of_controller: Option<Problem>) -> Option<Box<Problem>> {
    match (of_pods, of_controller) {
        (Some(pods), Some(controller)) if !pods.definite && controller.definite => {
            let only_late = controller.reason == adsum_model::reason::Reason::DEADLINE_EXCEEDED;
            Some(Box::new(if only_late { Problem { definite: true, ..*pods } } else { controller }))
        }
        (pods, controller) => pods.or(controller.map(Box::new)),
    }
}

fn autoscaler(index: &Index, workload: &Object) -> Option<Autoscaler> {
    let kind = workload.resource.workload_kind()?;
    index.all(Resource::Autoscalers, Some(&workload.meta.namespace)).find_map(|object| match &object.body {
        Body::Scaler(it) if it.scales.kind == kind && it.scales.name == workload.meta.name => {
            Some(it.autoscaler.clone())
        }
        _ => None,
    })
}

/// A workload's replicas, beyond the few that an observation names.
pub(crate) fn replicas(index: &Index, object: &Object, now: Timestamp) -> Result<ReplicaList, Text> {
    let time = Allowances::at(now);
    let lineup = family(index, object, &time)?.line_up()?;
    let mut items = Vec::new();
    for mut cohort in std::iter::once(lineup.wanted).chain(lineup.previous) {
        cohort.pods.sort_by_key(|(meta, _)| &meta.name);
        items.extend(cohort.pods.iter().map(|(meta, pod)| VersionedReplica {
            replica: version::replica(index, meta, pod),
            version: cohort.name.to_string(),
        }));
    }
    let total = items.len();
    items.truncate(MAX_REPLICAS_IN_REPLY);
    Ok(ReplicaList { items, total })
}
