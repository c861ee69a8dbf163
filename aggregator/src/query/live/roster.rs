//! The roster as a console shows it: a summary on every page, and a list on its own.

use std::collections::BTreeSet;

use adsum_model::access::Grant;
use adsum_model::api::{Location, RosterPage, RosterSummary, WorkloadCounts};
use adsum_model::freshness::Freshness;

use super::paged;
use super::search::Search;
use crate::alerts::{AlertReader, silences};
use crate::query::locations::placed;
use crate::selection::Selection;
use crate::state::{self, SharedView};

const PAGE: usize = 50;

/// Counting workloads is the costly part, and is left for the locations that are shown.
fn uncounted(shared: &SharedView, location: &state::Location, grant: &Grant) -> Location {
    location.summary(|it| grant.sees_namespace(it), WorkloadCounts::default(), &shared.policy, shared.now())
}

pub(super) fn summary(shared: &SharedView, grant: &Grant, faults: Vec<String>) -> RosterSummary {
    let view = shared.read();
    let visible = || view.locations().filter(|location| view.is_visible_to(grant, &location.name));
    let all: Vec<Location> = visible().map(|location| uncounted(shared, location, grant)).collect();
    let environments: BTreeSet<_> =
        visible().flat_map(|location| view.fleet_config().environments_of(location)).collect();
    RosterSummary {
        locations: all.len(),
        troubled: all.iter().filter(|it| !it.message.is_empty()).count(),
        samples: all.iter().filter(|it| it.sample).count(),
        environments: environments.into_iter().map(ToString::to_string).collect(),
        faults,
    }
}

pub(super) fn page(
    shared: &SharedView,
    grant: &Grant,
    selection: &Selection,
    search: &Search,
    page: usize,
) -> RosterPage {
    let view = shared.read();
    let is_found = |location: &state::Location, it: &Location| {
        let mut texts: Vec<String> = it.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        texts.extend(view.fleet_config().environments_of(location).map(ToString::to_string));
        texts.extend([&it.collector_version, &it.kubernetes_version].into_iter().flatten().cloned());
        search.finds(texts.iter().map(String::as_str).chain([it.name.as_str()]))
    };
    let selected = view.locations().filter(|location| selection.lists_location(&view, &location.name));
    let mut found: Vec<_> = selected.map(|location| (location, uncounted(shared, location, grant))).collect();
    found.retain(|(location, it)| search.is_empty() || is_found(location, it));
    found.sort_by_key(|(_, it)| (it.freshness == Freshness::Live, it.message.is_empty()));
    let (paging, range) = paged(found.len(), PAGE, page);
    let (shown, now) = (|| found[range.clone()].iter().map(|(location, _)| location), shared.now());
    let (alerts, alert_count) = AlertReader::new(&view, selection, &shared.policy, now).most_urgent(PAGE);
    RosterPage {
        paging,
        items: shown().map(|it| placed(shared, &view, it, grant)).collect(),
        alerts,
        alert_count,
        silenced: shown().filter_map(|it| Some((it.name.clone(), silences::until(&view, it, now)?))).collect(),
    }
}
