//! The gate on one workload.

use std::collections::BTreeMap;
use std::sync::Arc;

use adsum_model::api::{Gate, GateQuery, GateVerdict, Pins};
use adsum_model::gate::{self, CollectorAnswer, GateTerms, LiveRecord, LocationEvidence, RecordLookup};
use adsum_model::link::{ConfirmRequest, Question, ReplyBody};
use adsum_model::{Kind, LocationName, Text, Timestamp, WorkloadRef};
use futures::future::join_all;

use super::asking::{DEADLINE, NO_ANSWER, ReadFrom, TOO_LATE, ask, pin};
use super::named::{require_one_kind, select};
use crate::query::Reader;
use crate::query::error::{QueryError, QueryResult};
use crate::query::releases::{Gathered, delivery_faults};
use crate::selection::{SelectedView, Selection};
use crate::state::{
    CONTESTED, Location, NOT_CONNECTED, RecordEntry, freshness_proof, namespaced_name, why_not_current,
};

pub(super) async fn decide(reader: &Reader, query: &GateQuery, terms: &GateTerms, pins: &Pins) -> QueryResult<Gate> {
    let (selection, workload) = select(reader, query, &query.workload)?;
    if selection.may_exceed_its_token(&reader.shared.read()) {
        return Err(QueryError::GateExceedsToken);
    }
    let mut check = GateCheck { reader, selection, workload, terms, pins, answers: BTreeMap::new() };
    let is_annotated = terms.target.annotation().is_some();
    let now = reader.shared.now();
    let needed_first = |it: &GateLocation| match it.lookup() {
        _ if terms.target.current && pin(pins, &it.location.name).is_none() => Some(ReadFrom::ApiServer),
        RecordLookup::Live(record) if is_annotated || record.needs_times(terms, now) => Some(ReadFrom::Cache),
        _ => None,
    };
    check.ask(needed_first).await?;
    let gate = check.decide(&CollectorAnswer::NotAsked);
    if !matches!(gate.verdict, GateVerdict::Passed | GateVerdict::Failed) {
        return Ok(gate);
    }
    check.ask(|_| Some(ReadFrom::ApiServer)).await?;
    Ok(check.decide(&CollectorAnswer::Unanswered(TOO_LATE)))
}

/// One selected location, as of one moment.
struct GateLocation {
    location: Arc<Location>,
    entry: Option<Arc<RecordEntry>>,
    /// The workload that was asked for, if the entry has it as one of its runs.
    run: Option<Text>,
    expected: bool,
    /// Why its data cannot be trusted.
    unseen: Option<String>,
    confirmed_at: Option<Timestamp>,
    live_since: Timestamp,
    watched_since: Timestamp,
}

impl GateLocation {
    fn new(
        selected: SelectedView<'_>,
        workload: &WorkloadRef,
        location: &Arc<Location>,
        entry: Option<&Arc<RecordEntry>>,
    ) -> Self {
        let SelectedView { view, policy, now, .. } = selected;
        let name = namespaced_name(workload);
        let proof = entry.and_then(|it| freshness_proof(location, it, selected.basis()));
        let unseen = match entry {
            _ if location.is_contested() => Some(CONTESTED.to_owned()),
            Some(it) => why_not_current(proof, it.incarnation == location.incarnation, it.unreadable.as_deref())
                .map(String::from),
            None => location.unseen(|it| name.0.is_empty() || it == name.0, policy, now).map(|it| it.message),
        };
        let kind = |it: &WorkloadRef| it.kind.as_deref().map(Kind::of_word);
        let is_meant =
            |it: &WorkloadRef| kind(it).zip(kind(workload)).is_none_or(|(one, other)| one.is_named(&other.0));
        Self {
            location: location.clone(),
            entry: entry.cloned(),
            run: entry.filter(|it| it.key.name != workload.name).map(|_| workload.name.clone()),
            expected: entry.is_none() && view.expected(&name, location).any(is_meant),
            unseen,
            confirmed_at: proof.and_then(|it| it.confirmed_at),
            live_since: proof.map_or(now, |it| it.since),
            watched_since: entry.and_then(|it| location.watched_since(&it.key, selected.basis())).unwrap_or(now),
        }
    }

    fn lookup(&self) -> RecordLookup<'_> {
        let record = self.entry.as_ref().and_then(|entry| Some((entry, entry.judged.as_ref()?)));
        match (&self.unseen, record) {
            (Some(why), _) => RecordLookup::Unseen(why),
            (None, Some((entry, judged))) => RecordLookup::Live(LiveRecord {
                kind: &entry.key.kind,
                judged,
                timeline: &entry.timeline,
                run: self.run.as_deref(),
                live_since: self.live_since,
                watched_since: self.watched_since,
            }),
            (None, None) => RecordLookup::Absent,
        }
    }
}

/// One request to the gate, with what the collectors have answered so far.
struct GateCheck<'a> {
    reader: &'a Reader,
    selection: Selection,
    workload: WorkloadRef,
    terms: &'a GateTerms,
    pins: &'a Pins,
    answers: BTreeMap<LocationName, CollectorAnswer>,
}

impl GateCheck<'_> {
    /// The selected locations, the names that were asked for and are not known, and the time of both.
    fn locations(&self) -> (Vec<GateLocation>, Vec<LocationName>, Timestamp) {
        let view = self.reader.shared.read();
        let selected = SelectedView::new(&self.reader.shared, &view, &self.selection);
        let entries = view.in_each_location(&self.workload, |name| self.selection.lists_location(&view, name));
        let known = entries.map(|(location, entry)| {
            let entry = entry.or_else(|| view.resolve_run(&location.name, &self.workload));
            GateLocation::new(selected, &self.workload, location, entry)
        });
        (known.collect(), self.selection.unknown_locations(&view).cloned().collect(), selected.now)
    }

    /// Asks the collector of each location for which `source` gives one. It leaves out those that cannot be seen, have
    /// failed to answer, or have already read from their API server. An answer may bring a second kind to light.
    async fn ask(&mut self, source: impl Fn(&GateLocation) -> Option<ReadFrom>) -> QueryResult<()> {
        let may_be_asked = |it: &&GateLocation| {
            let answer = self.answers.get(&it.location.name);
            it.unseen.is_none() && matches!(answer, None | Some(CollectorAnswer::Answered { reread_at: None, .. }))
        };
        let (locations, ..) = self.locations();
        let asking = locations.iter().filter(may_be_asked);
        let answers = join_all(asking.filter_map(|it| Some(self.ask_one(it, source(it)?)))).await;
        self.answers.extend(answers);
        require_one_kind(&self.reader.shared.read(), &self.selection, &self.workload)
    }

    async fn ask_one(&self, asked: &GateLocation, source: ReadFrom) -> (LocationName, CollectorAnswer) {
        let location = &asked.location.name;
        let group = asked.entry.as_ref().filter(|_| asked.run.is_some());
        let workload = group.map_or_else(|| self.workload.clone(), |it| WorkloadRef::from(&it.key));
        let reread = source == ReadFrom::ApiServer;
        let request = ConfirmRequest { workload, reread, annotation: self.terms.target.annotation() };
        let asked_at = self.reader.shared.now();
        let answer = match ask(self.reader, location, Question::Confirm(request), DEADLINE).await {
            Ok(ReplyBody::Confirmed(found)) => {
                CollectorAnswer::Answered { workload: found.workload, reread_at: reread.then_some(asked_at) }
            }
            other => CollectorAnswer::Unanswered(other.err().unwrap_or(NO_ANSWER)),
        };
        (location.clone(), answer)
    }

    /// `unasked` stands for the answer of each connected collector that has given none.
    fn decide(&self, unasked: &CollectorAnswer) -> Gate {
        let (known, unknown, now) = self.locations();
        let selection = &self.selection;
        let shared = &self.reader.shared;
        let gathered = selection.read(shared, |it| Gathered::if_in_a_release(selection, &shared.policy, it));
        let faults = delivery_faults(gathered).into_iter();
        let faults =
            BTreeMap::from_iter(faults.map(|(name, stage, why)| (name, format!("{}: {why}", stage.in_words()))));
        let disconnected = CollectorAnswer::Unanswered(NOT_CONNECTED.into());
        let known = known.iter().map(|it| {
            let name = &it.location.name;
            LocationEvidence {
                name,
                record: it.lookup(),
                confirmed_at: it.confirmed_at,
                expected: it.expected,
                answer: self.answers.get(name).unwrap_or(if it.location.is_held() { unasked } else { &disconnected }),
                pin: pin(self.pins, name),
                awaited: None,
                held_up: faults.get(name).map(String::as_str),
            }
        });
        let unknown = unknown.iter().map(|name| {
            let record = RecordLookup::Unseen("no such location");
            LocationEvidence {
                name,
                record,
                confirmed_at: None,
                expected: false,
                answer: unasked,
                pin: None,
                awaited: None,
                held_up: None,
            }
        });
        let mut evidence: Vec<LocationEvidence<'_>> = known.chain(unknown).collect();
        evidence.sort_by_key(|it| it.name);
        gate::decide(&self.workload.to_string(), self.terms, &evidence, now)
    }
}
