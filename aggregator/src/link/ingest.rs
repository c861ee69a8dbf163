//! Reports in, changes out.

use std::collections::BTreeMap;
use std::sync::Arc;

use adsum_model::api::{TransitionDetail, TransitionEvent};
use adsum_model::link::{MAX_OBSERVATION_BYTES, Report, ReportBody};
use adsum_model::{
    Digest, Judgement, LocationName, Observation, RolloutTimeline, Text, Timestamp, WorkloadKey, json_error, scrub,
};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{Decision, Links, refuse};
use crate::state::{Before, Change, HistoryEntry, Location, RecordEntry, View, interning};

/// A report on a workload that exists.
pub(super) struct Update {
    digest: Digest,
    observed: Result<(Observation, Box<RawValue>), Text>,
}

/// The last report on each workload; `None` for one that was deleted.
pub(super) type Updates = BTreeMap<WorkloadKey, Option<Box<Update>>>;

/// Parses reports, away from the writer's thread. A bad one costs only its own record.
pub(super) fn read(location: &LocationName, mut reports: Vec<Report>) -> Updates {
    let sent = reports.len();
    reports.retain(|report| report.key.is_valid());
    if reports.len() < sent {
        tracing::warn!(%location, "passed over {} reports whose names no workload can have", sent - reports.len());
    }
    let update = |report: Report| {
        let digest = Digest::of(report.content().as_bytes());
        let observed = match report.body {
            ReportBody::Observation(json) => parse_report(&json).map(|it| (interning::share(it), json)),
            ReportBody::Unreadable(why) => Err(scrub(&why)),
            ReportBody::Deleted => return (report.key, None),
        };
        (report.key, Some(Box::new(Update { digest, observed })))
    };
    reports.into_iter().map(update).collect()
}

pub(super) fn parse_report<T: DeserializeOwned>(json: &RawValue) -> Result<T, Text> {
    if json.get().len() > MAX_OBSERVATION_BYTES {
        return Err("its collector's report is too large".into());
    }
    serde_json::from_str(json.get()).map_err(|error| {
        format!("cannot read its collector's report: {}; a newer aggregator may", json_error(&error)).into()
    })
}

pub(super) fn decide(links: &Links, view: &View, location: &Location, updates: Updates, now: Timestamp) -> Decision {
    let most_records = links.limits.records_per_location;
    let name = &location.name;
    let incarnation = location.incarnation;
    let is_current = |key| view.entry(name, key).is_some_and(|it| it.incarnation == incarnation);
    let deleted = updates.iter().filter(|(key, update)| update.is_none() && is_current(*key)).count();
    let mut held = view.entries(name).len() - deleted;
    let mut changes = Vec::with_capacity(updates.len());
    for (key, update) in updates {
        let before = view.entry(name, &key);
        let current = before.filter(|before| before.incarnation == incarnation);
        let Some(update) = update else {
            let deletion = current.and_then(|it| Some(it.timeline.deletion(it.judged.as_ref()?)));
            changes.extend(history(name, (&key, now), Vec::from_iter(deletion), current));
            changes.extend(current.map(|_| Change::RecordDeleted { location: name.clone(), key }));
            continue;
        };
        let Update { digest, observed } = *update;
        if current.is_some_and(|current| current.digest == digest) {
            continue;
        }
        held += usize::from(before.is_none());
        if before.is_none() && held > most_records as usize {
            let message = format!(
                "a location can hold {most_records} records; split it with --namespace, or raise the aggregator's --records-per-location"
            );
            return Err(refuse("too_many_records", message));
        }
        let mut last = before.and_then(|before| Some((&before.timeline, before.judged.as_ref()?)));
        let migrated = last
            .zip(observed.as_ref().ok())
            .and_then(|((timeline, last), (after, _))| timeline.with_identity_of(last, after));
        last = migrated.as_ref().map(|(timeline, last)| (timeline, last)).or(last);
        let (judged, json, unreadable) = match observed {
            Ok((observation, json)) => {
                (Some(Judgement::new(observation, last.map(|(_, it)| &it.memo), now)), Some(json), None)
            }
            Err(why) => (last.map(|(_, it)| it.clone()), None, Some(why.as_str().into())),
        };
        let (timeline, steps) = match judged.as_ref().filter(|_| unreadable.is_none()) {
            Some(judged) => {
                let watched = location.watched_since(&key, links.shared.policy.at(now)).is_some();
                RolloutTimeline::update(last, judged, watched, now)
            }
            None => (before.map(|before| before.timeline.clone()).unwrap_or_default(), Vec::new()),
        };
        let timeline = interning::share_timeline(timeline);
        let mut entry =
            RecordEntry { key, incarnation, digest, modified: now, number: 0, judged, unreadable, timeline };
        let has_same_template =
            last.map(|(_, it)| it.observation.template) == entry.judged.as_ref().map(|it| it.observation.template);
        let unchanged =
            current.filter(|it| has_same_template && it.state() == entry.state() && steps.iter().all(is_scaling));
        entry.timeline.state_since = unchanged.map_or(now, |it| it.state_since());
        changes.extend(history(name, (&entry.key, now), steps, before));
        changes.push(Change::Record { location: name.clone(), entry: entry.into(), json });
    }
    Ok(changes)
}

fn is_scaling(step: &TransitionDetail) -> bool {
    step.event == TransitionEvent::Scaled
}

/// The rows for one report. The first that tells of the record's state keeps what that was.
fn history(
    location: &LocationName,
    (key, time): (&WorkloadKey, Timestamp),
    steps: Vec<TransitionDetail>,
    before: Option<&Arc<RecordEntry>>,
) -> impl Iterator<Item = Change> {
    let first = steps.iter().position(|step| !is_scaling(step));
    steps.into_iter().enumerate().map(move |(position, detail)| {
        let before = (Some(position) == first)
            .then(|| before.map_or(Before::Absent, |it| Before::Record(Box::new((&**it).into()))));
        Change::Transition(
            HistoryEntry { location: location.clone(), key: Some(key.clone()), time, detail, before }.into(),
        )
    })
}
