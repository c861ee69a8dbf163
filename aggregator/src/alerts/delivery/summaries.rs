//! A flood of alerts as a few messages, for receivers that take one alert in a request.
//!
//! A summary is made of what waits in one receiver's queue, so a receiver that keeps up is sent none. To the receiver it
//! is an alert like any other, with an id that fires and later resolves. Each episode notes the summary that told of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use adsum_model::Text;
use adsum_model::api::{Alert, AlertKind, AlertStatus, SummarisedAlert};
use adsum_model::text::{MAX_CHARS, capped, first_few};
use adsum_model::time::Timestamp;

use super::{Numbering, ReceiverFormat};
use crate::alerts::environments::Environments;
use crate::alerts::evaluator::Revised;
use crate::alerts::render::{MAX_DETAILS, for_receivers};
use crate::grouping::grouped;
use crate::secrets;
use crate::state::alerts::{AlertChange, Delivery, ReceiverId, StoredAlert, common_labels};
use crate::state::{FreshnessPolicy, View};

/// More alike than this are a flood.
pub(super) const FLOOD: usize = 10;
/// Keeps a body under the 100 kB that many servers take.
const MAX_SUMMARISED: usize = 100;
/// Once no more than this still fire, each is sent by itself, so that they do not keep the summary open.
const STRAGGLERS: usize = 3;

/// One alert that stands for several, which are of one kind. `status` is that of all but a few stragglers.
fn summary(id: &str, status: AlertStatus, alerts: &[&Alert], now: Timestamp) -> Option<Alert> {
    let first = alerts.first()?;
    let locations = BTreeSet::from_iter(alerts.iter().flat_map(|it| &it.locations));
    let names = alerts.iter().filter_map(|it| it.workload.as_ref()).map(|it| format!("{}/{}", it.namespace, it.name));
    let workloads = BTreeSet::from_iter(names);
    let number = alerts.len();
    let places = first_few(&locations);
    let message = match (status, first.kind) {
        (AlertStatus::Firing, AlertKind::Conflict) => format!("{number} alerts: two collectors claim {places}"),
        (AlertStatus::Firing, AlertKind::Down) => {
            format!("{number} alerts: {} down in {places}", first_few(&workloads))
        }
        (AlertStatus::Firing, _) => format!("{number} alerts: {} failed in {places}", first_few(&workloads)),
        (AlertStatus::Resolved, _) => match alerts.iter().filter(|it| it.status == AlertStatus::Firing).count() {
            0 => format!("{number} alerts in {places} are over"),
            open => format!("{} of {number} alerts in {places} are over; the rest go on separately", number - open),
        },
    };
    let details: BTreeMap<_, _> = alerts.iter().rev().flat_map(|it| &it.details).map(|it| (&it.location, it)).collect();
    let item = |it: &&Alert| SummarisedAlert {
        id: it.id.clone(),
        message: capped(&it.message, MAX_CHARS).into_owned(),
        workload: it.workload.clone(),
    };
    Some(Alert {
        id: id.to_owned(),
        status,
        kind: first.kind,
        severity: first.severity,
        message,
        location: None,
        locations: locations.iter().copied().cloned().collect(),
        labels: common_labels(alerts.iter().map(|it| &it.labels)),
        details: details.into_values().take(MAX_DETAILS).cloned().collect(),
        workload: None,
        summarises: alerts.iter().map(item).collect(),
        since: alerts.iter().map(|it| it.since).min()?,
        fired_at: alerts.iter().map(|it| it.fired_at).min()?,
        resolved_at: (status == AlertStatus::Resolved).then_some(now),
        flapping: false,
        recovering: false,
        silenced_until: None,
        url: "/?view=locations".to_owned(),
    })
}

/// The changes that put summaries in place of the floods in a receiver's queue. Those that were `refused` stay as they are.
pub(super) fn condense(
    view: &View,
    receiver: &ReceiverId,
    format: ReceiverFormat,
    refused: &HashMap<u64, u32>,
    now: Timestamp,
) -> Vec<AlertChange> {
    let can_be_summarised = |it: &&Arc<Delivery>| {
        matches!(it.alert.kind, AlertKind::Down | AlertKind::Failed | AlertKind::Conflict)
            && it.alert.summarises.is_empty()
    };
    let mut by_alert = BTreeMap::<&str, Vec<&Delivery>>::new();
    for delivery in view.alerts.queue(receiver).filter(can_be_summarised) {
        by_alert.entry(&delivery.alert.id).or_default().push(delivery);
    }
    // A program that was sent an alert's firing waits for a resolution with that id. People in a chat do not.
    let mut candidates = Vec::from_iter(by_alert.into_values().filter(|own| {
        !refused.contains_key(&own[0].number)
            && (own[0].alert.status == AlertStatus::Firing || format == ReceiverFormat::Slack)
    }));
    candidates.sort_by_key(|own| own[0].number);

    let environments = Environments::new(view);
    let likeness = |own: &[&Delivery]| {
        let alert = &own[0].alert;
        (alert.status, alert.kind, own.len(), alert.locations.first().and_then(|it| environments.of(it)))
    };
    let mut changes = Vec::new();
    for (_, alike) in grouped(candidates.into_iter().map(|own| (likeness(&own), own))) {
        // Those with the same labels stay together if they can, so that their summary is routed as they would be.
        let by_labels = grouped(alike.into_iter().map(|own| (own[0].alert.labels.to_string(), own)));
        let (mut floods, few): (Vec<_>, Vec<_>) = by_labels.into_iter().map(|it| it.1).partition(|it| it.len() > FLOOD);
        floods.push(few.concat());
        for mut flood in floods.into_iter().filter(|it| it.len() > FLOOD) {
            flood.sort_by_key(|own| own[0].number);
            // The oldest may have arrived in a request whose answer was lost, and would then never be resolved.
            let rest = &flood[1..];
            for some in rest.chunks(rest.len().div_ceil(rest.len().div_ceil(MAX_SUMMARISED))) {
                changes.extend(replace(view, some, now));
            }
        }
    }
    changes
}

/// Each alert has the same deliveries: its firing, its resolution, or both. The summary's take the first one's numbers.
fn replace(view: &View, alerts: &[Vec<&Delivery>], now: Timestamp) -> Vec<AlertChange> {
    let id = Text::from(secrets::random_hex::<8>());
    let mut changes = Vec::from_iter(alerts[1..].iter().flatten().map(|it| it.ended()));
    for (position, first) in alerts[0].iter().enumerate() {
        let each = Vec::from_iter(alerts.iter().map(|own| &own[position].alert));
        let ended = each.iter().filter_map(|it| it.resolved_at).max().unwrap_or(now);
        let alert = summary(&id, first.alert.status, &each, ended);
        changes.extend(alert.map(|alert| AlertChange::Delivery(Delivery { alert, ..Delivery::clone(first) })));
    }
    for mut episode in alerts.iter().filter_map(|own| view.alerts.open.get(own[0].alert.id.as_str())).cloned() {
        episode.summaries.insert(alerts[0][0].receiver.clone(), id.clone());
        changes.push(AlertChange::Alert(episode));
    }
    changes
}

/// The resolutions of the summaries that a round ends. Their stragglers become episodes that the receiver has yet to
/// be told of.
pub(in crate::alerts) fn resolve(
    view: &View,
    policy: &FreshnessPolicy,
    revised: &mut Revised,
    numbering: &mut Numbering,
    now: Timestamp,
) -> Vec<Delivery> {
    let touched = revised.values().flat_map(|it| it.summaries.clone());
    let mut deliveries = Vec::new();
    for (receiver, id) in BTreeSet::from_iter(touched) {
        let stored = view.alerts.open.values().chain(view.alerts.resolved.values());
        let own = stored.filter(|it| it.summaries.get(&receiver) == Some(&id));
        let episodes = Vec::from_iter(own.map(|it| revised.get(&it.id).unwrap_or(it)));
        let open = Vec::from_iter(episodes.iter().copied().filter(|it| it.resolved.is_none()));
        let is_recovering = |it: &&StoredAlert| it.affected().all(|(_, member)| member.recovering);
        if open.len() > STRAGGLERS || open.iter().any(is_recovering) {
            continue;
        }
        let alerts = Vec::from_iter(episodes.iter().filter_map(|it| for_receivers(view, policy, it, now)));
        let alert = summary(&id, AlertStatus::Resolved, &Vec::from_iter(&alerts), now);
        deliveries.extend(alert.map(|alert| Delivery::new(receiver.clone(), numbering.next(), alert, now)));
        for mut straggler in Vec::from_iter(open.into_iter().cloned()) {
            straggler.summaries.remove(&receiver);
            straggler.notified.remove(&receiver);
            revised.insert(straggler.id.clone(), straggler);
        }
    }
    deliveries
}
