//! Reports of GitOps tools' objects in, changes out.

use std::collections::BTreeMap;

use adsum_model::link::{Report, ReportBody};
use adsum_model::release::SyncMemo;
use adsum_model::{Digest, ReleaseName, SyncStatus, Text, Timestamp, WorkloadKey, scrub};

use super::ingest::parse_report;
use super::{Decision, Links, refuse};
use crate::state::{Change, Location, SyncEntry, View};

/// The last report on an object, with its digest; `None` if the object was deleted.
type Update = Option<(Digest, Result<SyncStatus, Text>)>;
pub(super) type SyncUpdates = BTreeMap<WorkloadKey, Update>;

pub(super) fn read(reports: Vec<Report>) -> SyncUpdates {
    let update = |Report { key, body }: Report| {
        let status = match body {
            ReportBody::Observation(json) => parse_report(&json),
            ReportBody::Unreadable(why) => Err(scrub(&why)),
            ReportBody::Deleted => return (key, None),
        };
        // Only what is understood is stored. Its own digest makes a collector send the rest again after an upgrade.
        let digest = Report::of_sync(key.clone(), status.as_ref().map_err(Clone::clone)).digest();
        (key, digest.map(|digest| (digest, status)))
    };
    reports.into_iter().filter(|report| report.key.is_valid()).map(update).collect()
}

pub(super) fn decide(
    links: &Links,
    view: &View,
    location: &Location,
    updates: SyncUpdates,
    now: Timestamp,
) -> Decision {
    let name = &location.name;
    let incarnation = location.incarnation;
    let most = links.limits.records_per_location as usize;
    let added = updates.iter().filter(|(key, update)| update.is_some() && view.sync(name, key).is_none()).count();
    if added > 0 && view.syncs_in(name).len() + added > most {
        let message = format!(
            "a location can hold {most} objects of GitOps tools; raise the aggregator's --records-per-location"
        );
        return Err(refuse("too_many_records", message));
    }
    let change = |(key, update): (WorkloadKey, Update)| {
        let before = view.sync(name, &key).filter(|before| before.incarnation == incarnation);
        let Some((digest, read)) = update else { return before.map(|before| Change::deleting(before)) };
        if before.is_some_and(|before| before.digest == digest) {
            return None;
        }
        let unreadable = read.as_ref().err().cloned();
        let status = read.ok().or_else(|| Some(before?.status.clone())).unwrap_or_default();
        let memo = SyncMemo::update(before.map(|it| (&it.memo, &it.status)), &status, now);
        let location = name.clone();
        let WorkloadKey { namespace, name, kind } = key;
        let name = ReleaseName { namespace, name };
        Some(Change::Sync(SyncEntry { location, kind, name, incarnation, digest, status, unreadable, memo }.into()))
    };
    Ok(updates.into_iter().filter_map(change).collect())
}
