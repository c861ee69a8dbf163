//! Records that stand in a watch's JSON for what its table says in notes: a location that cannot be seen and has no
//! record to show it, and a workload that is expected and was not reported.
//!
//! They have the shape of any other record, so a script that looks for what is not `ready` finds them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use adsum_model::api::{Filter, Unseen};
use adsum_model::{Freshness, LocationName, Record, Timestamp, WorkloadKey, WorkloadRef};

use super::mirror::{Mirror, RecordKey, record_key};
use super::state_filter::StateFilter;

/// A location's records turn unknown, or live, a moment apart from the heartbeat that says so.
const SETTLING: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Placeholders {
    printed: BTreeMap<RecordKey, Record>,
    /// The unseen locations whose records were printed as expired, which has said it all.
    expired: BTreeSet<LocationName>,
    /// Since when each location has been unseen with no record to show it.
    unshown: BTreeMap<LocationName, Timestamp>,
}

fn key(workload: Option<&str>, namespace: Option<&str>) -> WorkloadKey {
    let workload = workload.and_then(|text| text.parse::<WorkloadRef>().ok());
    let own = workload.as_ref().and_then(|it| it.namespace.as_deref());
    WorkloadKey::without_kind(own.or(namespace).unwrap_or_default(), workload.as_ref().map_or("", |it| &it.name))
}

impl Placeholders {
    /// The removals of the placeholders that these records replace.
    pub(super) fn replace_by(&mut self, changed: &[Record]) -> Vec<Record> {
        let expired = changed.iter().filter(|record| record.status.freshness == Freshness::Expired);
        self.expired.extend(expired.map(|record| record.name.clone()));
        let record_keys =
            changed.iter().map(|it| (WorkloadKey::without_kind(&it.namespace, &it.workload), it.name.clone()));
        record_keys.filter_map(|key| self.printed.remove(&key)).map(Record::into_removal).collect()
    }

    /// After a heartbeat: the removals of the placeholders that no longer apply, and then the new placeholders.
    pub(super) fn changes(&mut self, mirror: &Mirror, filter: &Filter, states: &StateFilter) -> Vec<Record> {
        let asked = key(filter.workload.as_deref(), filter.namespace.as_deref());
        let unseen = self
            .unshown(mirror, states)
            .into_iter()
            .map(|it| Record::unseen(&it.location, &it.message, &asked, mirror.now()));
        let missing = mirror.missing.iter();
        let missing = missing.map(|it| Record::missing(&it.location, &key(Some(&it.workload), None), mirror.now()));
        let current = unseen.chain(missing).map(|record| (record_key(&record), record));

        let mut before = std::mem::replace(&mut self.printed, current.collect());
        let is_new = |(key, now): &(&RecordKey, &Record)| {
            before.remove(*key).is_none_or(|was| was.status.message != now.status.message)
        };
        let new: Vec<Record> = self.printed.iter().filter(is_new).map(|(_, record)| record.clone()).collect();
        before.into_values().map(Record::into_removal).chain(new).collect()
    }

    fn unshown<'a>(&mut self, mirror: &'a Mirror, states: &StateFilter) -> Vec<&'a Unseen> {
        let unseen: BTreeSet<_> = mirror.unseen.iter().map(|it| &it.location).collect();
        // For each that has a record: whether one of them shows it.
        let mut shown = BTreeMap::<&LocationName, bool>::new();
        let printed = mirror.records.values().filter(|record| unseen.contains(&record.name) && states.lists(record));
        for Record { name, status, .. } in printed {
            *shown.entry(name).or_default() |= status.internal.sync_failed;
        }
        self.expired.retain(|location| unseen.contains(location));
        let now = mirror.now();
        let earlier = std::mem::take(&mut self.unshown);
        let lacking = unseen.into_iter().filter(|it| shown.get(it) != Some(&true) && !self.expired.contains(*it));
        self.unshown = lacking.map(|it| (it.clone(), earlier.get(it).copied().unwrap_or(now))).collect();
        let is_due = |it: &&Unseen| {
            let since = self.unshown.get(&it.location);
            since.is_some_and(|since| !shown.contains_key(&it.location) || now.since(*since) >= SETTLING)
        };
        mirror.unseen.iter().filter(is_due).collect()
    }
}
