//! Workloads that the fleet file expects, and the locations that lack them.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::{Kind, LocationName, WorkloadKey, WorkloadRef};

use super::{NamespacedName, View, namespaced_name};
use crate::state::{FleetConfig, Location};

/// The fleet's configuration, with its expectations indexed by name.
#[derive(Clone, Default)]
pub(super) struct IndexedFleetConfig {
    pub(super) config: FleetConfig,
    /// Each workload as it is written, with the position of its expectation.
    pub(super) by_name: BTreeMap<NamespacedName, Vec<(WorkloadRef, usize)>>,
}

impl From<FleetConfig> for IndexedFleetConfig {
    fn from(config: FleetConfig) -> Self {
        let mut by_name: BTreeMap<NamespacedName, Vec<_>> = BTreeMap::new();
        for (position, expectation) in config.expectations.iter().enumerate() {
            for workload in &expectation.workloads {
                by_name.entry(namespaced_name(workload)).or_default().push((workload.clone(), position));
            }
        }
        Self { config, by_name }
    }
}

/// The key that stands for an expected workload while it has no record. It has a kind only if one was written.
pub(crate) fn expected_key(workload: &WorkloadRef) -> WorkloadKey {
    let (namespace, name) = namespaced_name(workload);
    WorkloadKey { namespace, name, kind: workload.kind.as_deref().map(Kind::of_word).unwrap_or_default() }
}

impl View {
    pub(crate) fn fleet_config(&self) -> &FleetConfig {
        &self.indexed_config.config
    }

    /// The workloads of a name that are expected in a location.
    pub(crate) fn expected<'a>(
        &'a self,
        name: &NamespacedName,
        location: &'a Location,
    ) -> impl Iterator<Item = &'a WorkloadRef> + use<'a> {
        let config = self.fleet_config();
        let all = self.indexed_config.by_name.get(name).into_iter().flatten();
        all.filter(|(_, position)| config.applies(&config.expectations[*position], location))
            .map(|(workload, _)| workload)
    }

    /// Where a workload of this name is expected and has no entry, by location.
    pub(crate) fn missing_locations(&self, name: &NamespacedName) -> Vec<(&Location, &WorkloadRef)> {
        let mut found = Vec::new();
        for index in self.indexed_config.by_name.get(name).into_iter().flat_map(|_| self.by_location.values()) {
            let lacking = self.expected(name, &index.location).filter(|workload| index.resolve(workload).is_none());
            found.extend(BTreeSet::from_iter(lacking).into_iter().map(|workload| (index.location.as_ref(), workload)));
        }
        found
    }

    /// All that a location lacks. It is worked out again only after a workload has come or gone, or the fleet file changed.
    pub(crate) fn missing_in(&self, name: &LocationName) -> &[WorkloadRef] {
        let Some(index) = self.by_location.get(name) else { return &[] };
        index.missing.get_or_init(|| {
            let config = self.fleet_config();
            let expected = config.expectations.iter().filter(|it| config.applies(it, &index.location));
            let lacking = expected.flat_map(|it| &it.workloads).filter(|workload| index.resolve(workload).is_none());
            BTreeSet::from_iter(lacking).into_iter().cloned().collect()
        })
    }
}
