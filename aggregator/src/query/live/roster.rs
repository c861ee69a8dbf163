//! The roster as a console shows it: a summary in every view, and a list in a view of its own.

use std::collections::BTreeSet;

use adsum_model::access::Grant;
use adsum_model::api::{Location, RosterPage, RosterSummary};
use adsum_model::freshness::Freshness;

use super::paging::page_range;
use crate::alerts::{AlertReader, silences};
use crate::query::locations::{describe, without_counts};
use crate::query::search::Search;
use crate::selection::{SelectedView, Selection};
use crate::state::{self, SharedView};

const PAGE: usize = 50;

pub(super) fn summary(shared: &SharedView, grant: &Grant, faults: Vec<String>) -> RosterSummary {
    let view = shared.read();
    let visible = || view.locations().filter(|location| view.is_visible_to(grant, &location.name));
    let all: Vec<Location> = visible().map(|location| without_counts(shared, location, grant)).collect();
    let environments: BTreeSet<_> = visible().flat_map(|it| view.fleet_config().environments_of(it)).collect();
    RosterSummary {
        locations: all.len(),
        troubled: all.iter().filter(|it| !it.message.is_empty()).count(),
        samples: all.iter().filter(|it| it.sample).count(),
        environments: environments.into_iter().map(ToString::to_string).collect(),
        faults,
    }
}

pub(super) fn page(shared: &SharedView, selection: &Selection, search: &Search, page: usize) -> RosterPage {
    let view = shared.read();
    let selected = SelectedView::new(shared, &view, selection);
    let is_found = |location: &state::Location, it: &Location| {
        let mut texts: Vec<String> = it.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        texts.extend(view.fleet_config().environments_of(location).map(ToString::to_string));
        texts.extend([&it.collector_version, &it.kubernetes_version].into_iter().flatten().cloned());
        search.finds(|| texts.iter().map(String::as_str).chain([it.name.as_str()]))
    };
    let mut found = Vec::from_iter(selected.locations().map(|it| (it, without_counts(shared, it, selection.grant()))));
    found.retain(|(location, it)| search.is_empty() || is_found(location, it));
    found.sort_by_key(|(_, it)| (it.freshness == Freshness::Live, it.message.is_empty()));
    let (paging, range) = page_range(found.len(), PAGE, page);
    let shown = || found[range.clone()].iter().map(|(location, _)| location);
    let now = selected.now;
    let (alerts, alert_count) = AlertReader::new(&view, selection, &shared.policy, now).most_urgent(PAGE);
    RosterPage {
        paging,
        items: shown().map(|it| describe(shared, &view, it, selection.grant())).collect(),
        alerts,
        alert_count,
        silenced: shown().filter_map(|it| Some((it.name.clone(), silences::until(&view, it, now)?))).collect(),
    }
}
