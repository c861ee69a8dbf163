//! The metrics that have series for namespaces and workloads. Each is capped, and keeps its most urgent series.

use std::collections::HashMap;

use adsum_model::api::StateOrMissing;
use adsum_model::{Freshness, Text, WorkloadKey};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::selection::SelectedView;
use crate::state::{expected_key, listed};

const MAX_NAMESPACE_SERIES: usize = 5_000;
const MAX_WORKLOAD_SERIES: usize = 1_000;

type Gauges = Family<Vec<(&'static str, String)>, Gauge>;

/// Records by state, environment and workload. For a whole namespace, the workload has no name and no kind.
#[derive(Default)]
struct Counts(HashMap<(StateOrMissing, Text, WorkloadKey), u32>);

impl Counts {
    /// A location counts in each of its environments, or under an empty name if it has none.
    fn add(&mut self, environments: &[&Text], state: StateOrMissing, key: &WorkloadKey, count: u32) {
        let none = environments.is_empty().then(Text::default);
        for environment in environments.iter().copied().cloned().chain(none) {
            *self.0.entry((state, environment, key.clone())).or_default() += count;
        }
    }

    /// Returns how many series were left out.
    fn write(self, gauges: &Gauges, max_series: usize) -> usize {
        let mut series = Vec::from_iter(self.0);
        series.sort_by(|(one, _), (other, _)| (one.0.urgency(), one).cmp(&(other.0.urgency(), other)));
        for ((state, environment, WorkloadKey { namespace, name, kind }), count) in series.iter().take(max_series) {
            let workload = [("workload", name), ("workload_kind", &kind.0)].into_iter().filter(|_| !name.is_empty());
            let names = [("environment", environment), ("namespace", namespace)].into_iter().chain(workload);
            let labels = names.map(|(key, value)| (key, value.to_string())).chain([("state", state.as_str().into())]);
            gauges.get_or_create(&labels.collect()).set((*count).into());
        }
        series.len().saturating_sub(max_series)
    }
}

/// The records of each namespace, and the workloads in trouble. What a location that is not seen last said is `unknown`
/// among the first, and is not among the second.
fn count(selected: SelectedView<'_>) -> (Counts, Counts) {
    let SelectedView { view, selection, policy, now, .. } = selected;
    let with_environments = |it| (it, Vec::from_iter(view.fleet_config().environments_of(it)));
    let environments = HashMap::<_, _>::from_iter(selected.locations().map(|it| (&it.name, with_environments(&**it))));
    let whole = |namespace: &str| WorkloadKey::without_kind(namespace, "");
    let mut of_namespaces = Counts::default();
    let mut in_trouble = Counts::default();
    for (name, (location, environments)) in &environments {
        let sees = |namespace: &str| selection.has_namespace(name, namespace);
        for (namespace, proof, state, count) in view.counts_by_proof(name, sees, selected.basis()) {
            of_namespaces.add(environments, StateOrMissing::Of(state.under(Some(proof))), &whole(namespace), count);
        }
        let missing = view.missing_in(name).iter().map(expected_key);
        for key in missing.filter(|it| sees(&it.namespace) && location.proves_absence_in(&it.namespace, policy, now)) {
            of_namespaces.add(environments, StateOrMissing::Missing, &whole(&key.namespace), 1);
            in_trouble.add(environments, StateOrMissing::Missing, &key, 1);
        }
    }
    for (name, entry) in view.unsettled().flat_map(|(_, entries)| entries.iter()) {
        let Some((location, environments)) = environments.get(name) else { continue };
        let is_live = || listed(location, entry, selected.basis()).is_some_and(|it| it.freshness == Freshness::Live);
        if entry.state().is_trouble() && selection.has_entry(name, entry) && is_live() {
            in_trouble.add(environments, StateOrMissing::Of(entry.state()), &entry.key, 1);
        }
    }
    (of_namespaces, in_trouble)
}

pub(super) fn register(registry: &mut Registry, selected: SelectedView<'_>) {
    let (of_namespaces, in_trouble) = count(selected);
    let omitted = Gauges::default();
    for (name, help, counts, max_series) in [
        ("namespace_records", "Records by environment, namespace and state", of_namespaces, MAX_NAMESPACE_SERIES),
        ("workload_trouble", "Locations in which a workload is in trouble or missing", in_trouble, MAX_WORKLOAD_SERIES),
    ] {
        let gauges = Gauges::default();
        let left_out = counts.write(&gauges, max_series);
        omitted.get_or_create(&vec![("metric", format!("adsum_{name}"))]).set(left_out as i64);
        registry.register(name, help, gauges);
    }
    registry.register("series_omitted", "Series that a metric leaves out, since it is at its cap", omitted);
}
