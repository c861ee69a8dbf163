//! DaemonSets: the controller decides how many replicas are wanted, and does not name the wanted revision.

use adsum_model::Text;
use serde::Deserialize;

use super::revisioned::{self, Strategy};
use super::{Family, Lineup, Workload, WorkloadKind};
use crate::objects::{Body, Parts, Read, Template};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    min_ready_seconds: u32,
    update_strategy: Strategy,
    template: Template,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: u64,
    desired_number_scheduled: u32,
    updated_number_scheduled: u32,
    number_ready: u32,
}

#[derive(Debug)]
struct DaemonSet {
    observed: bool,
    template_generation: Option<u32>,
    strategy: Strategy,
    status: Status,
}

pub(crate) fn read(json: &str) -> Read {
    let Parts { metadata, spec, status } = serde_json::from_str::<Parts<Spec, Status>>(json)?;
    let set = DaemonSet {
        observed: status.observed_generation >= metadata.generation,
        template_generation: metadata.annotations.template_generation.as_ref().and_then(|number| number.parse().ok()),
        strategy: spec.update_strategy,
        status,
    };
    let workload = Workload::new(&metadata, spec.template, spec.min_ready_seconds, set);
    Ok((metadata, Body::Workload(workload.into())))
}

impl WorkloadKind for DaemonSet {
    fn line_up<'a>(&self, family: &Family<'a>) -> Result<Lineup<'a>, Text> {
        let Status { desired_number_scheduled: desired, updated_number_scheduled: updated, number_ready, .. } =
            self.status;
        let owned = family.owned(family.object)?;
        let wanted = revisioned::hash_of_template(family, &owned).or_else(|| {
            // A pod adopted from an earlier DaemonSet of this name counted its edits from 1 too.
            let mut own = owned.pods.iter().filter(|(meta, _)| meta.created >= family.object.meta.created);
            let edit = self.template_generation?;
            own.find(|(_, pod)| pod.template_generation == Some(edit)).map(|(_, pod)| pod.revision_hash.clone())
        });
        // Zero means that no node matches only once the controller has looked.
        let desired = Some(desired).filter(|desired| self.observed || *desired > 0);
        let lineup =
            revisioned::line_up(family, owned, wanted.as_ref()).counted(desired, self.observed, updated, number_ready);
        Ok(Lineup { hold: self.strategy.hold(&lineup), per_node: true, ..lineup })
    }
}
