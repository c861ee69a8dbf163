//! The roster as a console shows it: a summary in every view, and a list in a view of its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use adsum_model::api::{HeldAlert, LinkState, Location, RosterPage, RosterSummary};

use super::paging::page_range;
use crate::alerts::{AlertReader, LastEvaluation, silences};
use crate::query::Reader;
use crate::query::locations::{describe, without_counts};
use crate::query::search::{Search, contains};
use crate::query::status::own_faults;
use crate::selection::SelectedView;
use crate::state;

const PAGE: usize = 50;

pub(super) fn summary(reader: &Reader) -> RosterSummary {
    let faults = own_faults(reader);
    reader.read_all(|selected| {
        let SelectedView { view, selection, policy, now, .. } = selected;
        let all = Vec::from_iter(selected.locations().map(|it| without_counts(selected, it)));
        let environments = selected.locations().flat_map(|it| view.fleet_config().environments_of(it));
        RosterSummary {
            locations: all.len(),
            troubled: all.iter().filter(|it| !it.message.is_empty()).count(),
            alerts: AlertReader::new(view, selection, policy, now).firing_kinds().len(),
            samples: all.iter().filter(|it| it.sample).count(),
            environments: BTreeSet::from_iter(environments).into_iter().map(ToString::to_string).collect(),
            faults,
        }
    })
}

/// What the locations view shows of a location, beside what every search finds it by.
fn is_in_row(it: &Location, word: &str) -> bool {
    let link = match it.link {
        LinkState::Connected => "connected",
        LinkState::Disconnected => "disconnected",
        LinkState::Never => "never connected",
    };
    let versions = [&it.collector_version, &it.kubernetes_version].into_iter().flatten().map(String::as_str);
    let labels = it.labels.iter().flat_map(|(key, value)| [key, value]);
    let freshness = it.confirmed_at.map(|_| it.freshness.as_str());
    [link, &it.message].into_iter().chain(freshness).chain(versions).chain(labels).any(|text| contains(text, word))
}

pub(super) fn page(
    selected: SelectedView<'_>,
    evaluation: &LastEvaluation,
    search: &Search,
    page: usize,
    alert_page: usize,
) -> RosterPage {
    let SelectedView { view, selection, policy, now, .. } = selected;
    let mut found = Vec::from_iter(selected.locations().map(|it| (it, without_counts(selected, it))));
    let words_of = |(location, it): &(&Arc<state::Location>, Location)| {
        search.found_in_location(view, location) | search.found(|word| is_in_row(it, word))
    };
    let words = HashMap::<_, _>::from_iter(found.iter().map(|it| (&it.0.name, words_of(it))));
    found.retain(|(_, it)| search.finds(words[&it.name], |_| false));
    found.sort_by_key(|(_, it)| it.urgency());
    let (paging, range) = page_range(found.len(), PAGE, page);
    let shown = || found[range.clone()].iter().map(|(location, _)| location);

    let alerts = AlertReader::new(view, selection, policy, now);
    let (mut firing, left_out) = alerts.most_urgent(|kind, workload, location, cause| {
        let in_workload = workload.map(|key| search.found_in_workload(key)).unwrap_or_default();
        let before = in_workload | words.get(location).copied().unwrap_or_default();
        search.finds(before, |word| contains(kind.as_str(), word) || contains(cause, word))
    });
    let (alert_paging, alert_range) = page_range(firing.len(), PAGE, alert_page);
    let is_silenced = |it: &HeldAlert| {
        let in_location = words.get(&it.location).copied().unwrap_or_default();
        it.silence.is_some() && search.finds(in_location, |word| contains(&it.message, word))
    };
    RosterPage {
        paging,
        silenced_alerts: alerts.pending(evaluation).filter(is_silenced).take(PAGE).collect(),
        items: shown().map(|it| describe(selected, it)).collect(),
        alerts: alerts.render_in_order(firing.drain(alert_range), "."),
        alert_count: alert_paging.total,
        alert_paging,
        alerts_left_out: left_out,
        silenced: shown().filter_map(|it| Some((it.name.clone(), silences::until(view, it, now)?))).collect(),
    }
}
