//! The roster as a console shows it: a summary on every page, and a list on its own.

use std::collections::BTreeSet;

use adsum_model::access::Grant;
use adsum_model::api::{Location, RosterPage, RosterSummary, WorkloadCounts};
use adsum_model::freshness::Freshness;

use super::paged;
use super::search::Search;
use crate::alerts::{reading, silences};
use crate::query::locations::placed;
use crate::selection::Selection;
use crate::{Core, state};

const PAGE: usize = 50;

/// Counting workloads is the costly part, and is left for the locations that are shown.
fn uncounted(core: &Core, location: &state::Location, grant: &Grant) -> Location {
    location.summary(|it| grant.sees_namespace(it), WorkloadCounts::default(), &core.policy, core.clock.now())
}

pub(super) fn summary(core: &Core, grant: &Grant) -> RosterSummary {
    // The error may quote any part of the file.
    let fleet_file = core.fleet_file.lock().fault.clone().filter(|_| grant.is_unlimited());
    let fleet_file =
        fleet_file.map(|why| format!("the fleet file was refused, and the last good one is in force: {why}"));
    let store = core.writer.failure().as_ref().map(ToString::to_string);

    let view = core.view.read();
    let receivers = core.alerting.post.routes.iter().filter(|_| grant.is_unlimited()).map(|it| it.shown(&view.ledger));
    let receivers = receivers.filter_map(|it| Some(format!("alerts are not reaching {}: {}", it.name, it.error?)));
    let visible = || view.locations().filter(|location| view.concerns(grant, &location.name));
    let all: Vec<Location> = visible().map(|location| uncounted(core, location, grant)).collect();
    let environments: BTreeSet<_> = visible().flat_map(|location| view.plan().environments_of(location)).collect();
    RosterSummary {
        locations: all.len(),
        troubled: all.iter().filter(|it| !it.message.is_empty()).count(),
        samples: all.iter().filter(|it| it.sample).count(),
        environments: environments.into_iter().map(ToString::to_string).collect(),
        faults: store.into_iter().chain(fleet_file).chain(receivers).collect(),
    }
}

pub(super) fn page(core: &Core, grant: &Grant, selection: &Selection, search: &Search, page: usize) -> RosterPage {
    let view = core.view.read();
    let is_found = |location: &state::Location, it: &Location| {
        let mut texts: Vec<String> = it.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        texts.extend(view.plan().environments_of(location).map(ToString::to_string));
        texts.extend([&it.collector_version, &it.kubernetes_version].into_iter().flatten().cloned());
        search.finds(texts.iter().map(String::as_str).chain([it.name.as_str()]))
    };
    let selected = view.locations().filter(|location| selection.lists_location(&view, &location.name));
    let mut found: Vec<_> = selected.map(|location| (location, uncounted(core, location, grant))).collect();
    found.retain(|(location, it)| search.is_empty() || is_found(location, it));
    found.sort_by_key(|(_, it)| (it.freshness == Freshness::Live, it.message.is_empty()));
    let (paging, range) = paged(found.len(), PAGE, page);
    let (shown, now) = (|| found[range.clone()].iter().map(|(location, _)| location), core.clock.now());
    let (alerts, alert_count) = reading::Reader { view: &view, selection, policy: &core.policy, now }.most_urgent(PAGE);
    RosterPage {
        paging,
        items: shown().map(|it| placed(core, &view, it, grant)).collect(),
        alerts,
        alert_count,
        silenced: shown().filter_map(|it| Some((it.name.clone(), silences::until(&view, it, now)?))).collect(),
    }
}
