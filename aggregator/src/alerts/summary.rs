//! One notification that stands for many alerts. To a receiver it is an alert like any other, with an id that fires
//! and later resolves.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{Alert, AlertKind, AlertStatus, SummarisedAlert};
use adsum_model::text::MAX_CHARS;
use adsum_model::{Labels, Timestamp, capped, first_few};

use super::render::MAX_DETAILS;
use crate::state::alerts::common_labels;

/// A firing alert without a location or a workload, from which summaries and test alerts are made.
pub(super) fn blank_alert(id: String, kind: AlertKind, message: String, now: Timestamp) -> Alert {
    Alert {
        id,
        status: AlertStatus::Firing,
        kind,
        severity: kind.severity(),
        message,
        location: None,
        locations: Vec::new(),
        labels: Labels::default(),
        details: Vec::new(),
        workload: None,
        summarises: Vec::new(),
        since: now,
        fired_at: now,
        resolved_at: None,
        flapping: false,
        recovering: false,
        silenced_until: None,
        silence: None,
        url: "/?view=locations".to_owned(),
    }
}

/// The alerts are all of one kind. A few of those in a resolved summary may still fire.
pub(super) fn summarise(id: &str, status: AlertStatus, alerts: &[&Alert], now: Timestamp) -> Option<Alert> {
    let kind = alerts.first()?.kind;
    let locations = BTreeSet::from_iter(alerts.iter().flat_map(|it| &it.locations));
    let names = alerts.iter().filter_map(|it| it.workload.as_ref()).map(|it| format!("{}/{}", it.namespace, it.name));
    let workloads = BTreeSet::from_iter(names);
    let count = alerts.len();
    let named = first_few(&locations);
    let message = match (status, kind) {
        (AlertStatus::Firing, AlertKind::Conflict) => format!("{count} alerts: two collectors claim {named}"),
        (AlertStatus::Firing, AlertKind::Certificate) => {
            format!("{count} alerts: certificates are needed for {} in {named}", first_few(&workloads))
        }
        (AlertStatus::Firing, _) => format!("{count} alerts: {} {} in {named}", first_few(&workloads), kind.as_str()),
        (AlertStatus::Resolved, _) => match alerts.iter().filter(|it| it.status == AlertStatus::Firing).count() {
            0 => format!("{count} alerts in {named} are over"),
            open => format!("{} of {count} alerts in {named} are over; the rest go on separately", count - open),
        },
    };
    let details: BTreeMap<_, _> = alerts.iter().rev().flat_map(|it| &it.details).map(|it| (&it.location, it)).collect();
    let item = |it: &&Alert| SummarisedAlert {
        id: it.id.clone(),
        message: capped(&it.message, MAX_CHARS).into_owned(),
        workload: it.workload.clone(),
    };
    Some(Alert {
        status,
        locations: locations.iter().copied().cloned().collect(),
        labels: common_labels(alerts.iter().map(|it| &it.labels)),
        details: details.into_values().take(MAX_DETAILS).cloned().collect(),
        summarises: alerts.iter().map(item).collect(),
        since: alerts.iter().map(|it| it.since).min()?,
        fired_at: alerts.iter().map(|it| it.fired_at).min()?,
        resolved_at: (status == AlertStatus::Resolved).then_some(now),
        ..blank_alert(id.to_owned(), kind, message, now)
    })
}
