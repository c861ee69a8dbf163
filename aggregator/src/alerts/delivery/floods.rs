//! Replaces a flood of queued notifications with a few summaries, for receivers that take one alert in a request.
//!
//! Only what waits in a receiver's queue is summarised, so a receiver that keeps up is sent no summary.

use std::collections::BTreeMap;

use adsum_model::api::{AlertKind, AlertStatus};
use adsum_model::{Text, Timestamp};

use super::order::Refusals;
use super::receiver_url::ReceiverFormat;
use super::receivers::ReceiverClient;
use crate::alerts::environments::Environments;
use crate::alerts::summary::summarise;
use crate::grouping::grouped;
use crate::secrets;
use crate::state::View;
use crate::state::alerts::{AlertChange, Delivery};

/// More similar alerts than this are a flood.
const FLOOD: usize = 10;
/// Keeps a body under the 100 kB that many servers take.
const MAX_SUMMARISED: usize = 100;

/// One alert's queued deliveries: its firing, its resolution, or both.
type Queued<'a> = Vec<&'a Delivery>;

/// The changes that put summaries in place of the floods in a receiver's queue. Deliveries that it has refused stay.
pub(super) fn replace(view: &View, receiver: &ReceiverClient, refusals: &Refusals, now: Timestamp) -> Vec<AlertChange> {
    let queue = view.alerts.queue(&receiver.id);
    // An Alertmanager takes many alerts in a request, and groups them itself.
    if receiver.url.format == ReceiverFormat::Alertmanager || queue.len() <= FLOOD {
        return Vec::new();
    }
    let mut by_alert = BTreeMap::<&str, Queued<'_>>::new();
    for delivery in queue.filter(|it| it.alert.summarises.is_empty()) {
        if delivery.alert.workload.is_some() || delivery.alert.kind == AlertKind::Conflict {
            by_alert.entry(&delivery.alert.id).or_default().push(delivery);
        }
    }
    // A program that was sent an alert's firing waits for a resolution with that id. People in a chat do not.
    let mut candidates = Vec::from_iter(by_alert.into_values().filter(|queued| {
        !refusals.contains_key(&queued[0].number)
            && (queued[0].alert.status == AlertStatus::Firing || receiver.url.format == ReceiverFormat::Slack)
    }));
    candidates.sort_by_key(|queued| queued[0].number);

    let environments = Environments::new(view);
    let group_key = |queued: &[&Delivery]| {
        let alert = &queued[0].alert;
        (alert.status, alert.kind, queued.len(), alert.locations.first().and_then(|it| environments.of(it)))
    };
    let mut changes = Vec::new();
    for (_, group) in grouped(candidates.into_iter().map(|queued| (group_key(&queued), queued))) {
        // Alerts with the same labels stay together if they can, so that their summary is routed as they would be.
        let by_labels = grouped(group.into_iter().map(|queued| (queued[0].alert.labels.to_string(), queued)));
        let (mut floods, few): (Vec<_>, Vec<_>) = by_labels.into_iter().map(|it| it.1).partition(|it| it.len() > FLOOD);
        floods.push(few.concat());
        for mut flood in floods.into_iter().filter(|it| it.len() > FLOOD) {
            flood.sort_by_key(|queued| queued[0].number);
            // The oldest may have arrived in a request whose answer was lost, and would then never be resolved.
            let rest = &flood[1..];
            for alerts in rest.chunks(rest.len().div_ceil(rest.len().div_ceil(MAX_SUMMARISED))) {
                changes.extend(replace_with_summary(view, alerts, now));
            }
        }
    }
    changes
}

/// The alerts all have deliveries of the same statuses. The summary's deliveries take the first alert's numbers.
fn replace_with_summary(view: &View, alerts: &[Queued<'_>], now: Timestamp) -> Vec<AlertChange> {
    let id = Text::from(secrets::random_hex::<8>());
    let mut changes = Vec::from_iter(alerts[1..].iter().flatten().map(|it| it.ended()));
    for (position, first) in alerts[0].iter().enumerate() {
        let each = Vec::from_iter(alerts.iter().map(|queued| &queued[position].alert));
        let ended = each.iter().filter_map(|it| it.resolved_at).max().unwrap_or(now);
        let summary = summarise(&id, first.alert.status, &each, ended);
        changes.extend(summary.map(|alert| AlertChange::Delivery(Delivery { alert, ..Delivery::clone(first) })));
    }
    for mut stored in alerts.iter().filter_map(|queued| view.alerts.open.get(queued[0].alert.id.as_str())).cloned() {
        stored.summaries.insert(alerts[0][0].receiver.clone(), id.clone());
        changes.push(AlertChange::Alert(stored));
    }
    changes
}
