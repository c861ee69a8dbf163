//! Workloads that the fleet file expects, and the locations that lack them.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::names::{LocationName, WorkloadRef};

use super::{Name, View, name_meant};
use crate::state::{Location, Plan};

/// A plan, with its expectations by name.
#[derive(Default)]
pub(super) struct Planned {
    pub(super) plan: Plan,
    /// Each workload as it is written, with the position of its expectation.
    pub(super) by_name: BTreeMap<Name, Vec<(WorkloadRef, usize)>>,
}

impl From<Plan> for Planned {
    fn from(plan: Plan) -> Self {
        let mut by_name: BTreeMap<Name, Vec<_>> = BTreeMap::new();
        for (position, expectation) in plan.expectations.iter().enumerate() {
            for workload in &expectation.workloads {
                by_name.entry(name_meant(workload)).or_default().push((workload.clone(), position));
            }
        }
        Self { plan, by_name }
    }
}

impl View {
    pub(crate) fn plan(&self) -> &Plan {
        &self.planned.plan
    }

    /// The workloads of a name that are expected in a location.
    pub(crate) fn expected<'a>(
        &'a self,
        name: &Name,
        location: &'a Location,
    ) -> impl Iterator<Item = &'a WorkloadRef> + use<'a> {
        let (plan, all) = (self.plan(), self.planned.by_name.get(name).into_iter().flatten());
        all.filter(|(_, position)| plan.applies(&plan.expectations[*position], location)).map(|(workload, _)| workload)
    }

    /// Where a workload of this name is expected and has no entry, by location.
    pub(crate) fn lacking(&self, name: &Name) -> Vec<(&Location, &WorkloadRef)> {
        let mut found = Vec::new();
        for site in self.planned.by_name.get(name).into_iter().flat_map(|_| self.sites.values()) {
            let lacking = self.expected(name, &site.location).filter(|workload| site.resolve(workload).is_none());
            found.extend(BTreeSet::from_iter(lacking).into_iter().map(|workload| (site.location.as_ref(), workload)));
        }
        found
    }

    /// All that a location lacks. It is worked out again only after a workload has come or gone, or the plan changed.
    pub(crate) fn missing_in(&self, name: &LocationName) -> &[WorkloadRef] {
        let Some(site) = self.sites.get(name) else { return &[] };
        site.missing.get_or_init(|| {
            let plan = self.plan();
            let expected = plan.expectations.iter().filter(|it| plan.applies(it, &site.location));
            let lacking = expected.flat_map(|it| &it.workloads).filter(|workload| site.resolve(workload).is_none());
            BTreeSet::from_iter(lacking).into_iter().cloned().collect()
        })
    }
}
