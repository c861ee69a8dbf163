//! The roster as a console shows it: a summary in every view, and a list in a view of its own.

use std::collections::BTreeSet;

use adsum_model::Freshness;
use adsum_model::api::{Location, RosterPage, RosterSummary};

use super::paging::page_range;
use crate::alerts::{AlertReader, silences};
use crate::query::Reader;
use crate::query::locations::{describe, without_counts};
use crate::query::search::Search;
use crate::query::status::own_faults;
use crate::selection::SelectedView;
use crate::state;

const PAGE: usize = 50;

pub(super) fn summary(reader: &Reader) -> RosterSummary {
    let faults = own_faults(reader);
    reader.read_all(|selected| {
        let all = Vec::from_iter(selected.locations().map(|it| without_counts(selected, it)));
        let environments = selected.locations().flat_map(|it| selected.view.fleet_config().environments_of(it));
        RosterSummary {
            locations: all.len(),
            troubled: all.iter().filter(|it| !it.message.is_empty()).count(),
            samples: all.iter().filter(|it| it.sample).count(),
            environments: BTreeSet::from_iter(environments).into_iter().map(ToString::to_string).collect(),
            faults,
        }
    })
}

pub(super) fn page(selected: SelectedView<'_>, search: &Search, page: usize) -> RosterPage {
    let SelectedView { view, selection, policy, now, .. } = selected;
    let is_found = |location: &state::Location, it: &Location| {
        let mut texts: Vec<String> = it.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        texts.extend(view.fleet_config().environments_of(location).map(ToString::to_string));
        texts.extend([&it.collector_version, &it.kubernetes_version].into_iter().flatten().cloned());
        search.finds(|| texts.iter().map(String::as_str).chain([it.name.as_str()]))
    };
    let mut found = Vec::from_iter(selected.locations().map(|it| (it, without_counts(selected, it))));
    found.retain(|(location, it)| search.is_empty() || is_found(location, it));
    found.sort_by_key(|(_, it)| (it.freshness == Freshness::Live, it.message.is_empty()));
    let (paging, range) = page_range(found.len(), PAGE, page);
    let shown = || found[range.clone()].iter().map(|(location, _)| location);
    let (alerts, alert_count) = AlertReader::new(view, selection, policy, now).most_urgent(PAGE);
    RosterPage {
        paging,
        items: shown().map(|it| describe(selected, it)).collect(),
        alerts,
        alert_count,
        silenced: shown().filter_map(|it| Some((it.name.clone(), silences::until(view, it, now)?))).collect(),
    }
}
