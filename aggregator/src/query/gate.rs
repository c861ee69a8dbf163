//! Gathers the gate's evidence, from the view and from the collectors.
//!
//! A record is live for a minute after its last proof, which is too long to act on. So no verdict that ends a wait is
//! given before each collector has read the workload again. A verdict of `pending` costs the clusters nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{Gate, GateQuery, GateVerdict, Pins};
use adsum_model::gate::{self, CollectorAnswer, GateTerms, LiveRecord, LocationEvidence, RecordLookup};
use adsum_model::link::{ConfirmRequest, Question, ReplyBody};
use adsum_model::{Freshness, Kind, LocationName, Text, Timestamp, WorkloadKey, WorkloadRef, scrub};
use futures::future::join_all;

use super::error::{QueryError, QueryResult};
use super::reader::Reader;
use crate::selection::{SelectedView, Selection};
use crate::state::{Location, NOT_CONNECTED, RecordEntry, STILL_READING, freshness_proof, namespaced_name};

/// Collectors are asked at most twice, and delivery tools give a request 10 s.
const DEADLINE: Duration = Duration::from_secs(4);

pub(crate) async fn decide(reader: &Reader, query: &GateQuery, pins: &Pins) -> QueryResult<Gate> {
    let terms = GateTerms::try_from(query)?;
    if terms.target.current && query.namespace.is_none() && !query.workload.contains('/') {
        return Err(QueryError::CurrentWithoutNamespace);
    }
    let (selection, workload) = reader.select_workload(&query.filter())?;
    selection.read(&reader.shared, |selected| validate(selected, &workload))?;
    let mut check = GateCheck { reader, selection, workload, terms: &terms, pins, answers: BTreeMap::new() };
    let is_annotated = terms.target.annotation().is_some();
    let now = reader.shared.now();
    let needed_first = |it: &GateLocation| match it.lookup() {
        _ if terms.target.current && pin(pins, &it.location.name).is_none() => Some(ReadFrom::ApiServer),
        RecordLookup::Live(record) if is_annotated || record.needs_times(&terms, now) => Some(ReadFrom::Cache),
        _ => None,
    };
    check.ask(needed_first).await?;
    let gate = check.decide(&CollectorAnswer::NotAsked);
    if !matches!(gate.verdict, GateVerdict::Passed | GateVerdict::Failed) {
        return Ok(gate);
    }
    check.ask(|_| Some(ReadFrom::ApiServer)).await?;
    Ok(check.decide(&CollectorAnswer::Unanswered("it came into sight too late to be asked".into())))
}

fn validate(selected: SelectedView<'_>, workload: &WorkloadRef) -> QueryResult<()> {
    match &workload.kind {
        Some(word) if Kind::known(word).is_none() && selected.entries(None).next().is_none() => {
            Err(QueryError::UnknownKind(word.clone()))
        }
        _ if selected.selection.may_exceed_its_token(selected.view) => Err(QueryError::GateExceedsToken),
        _ => Ok(()),
    }
}

fn pin<'a>(Pins { pins }: &'a Pins, location: &LocationName) -> Option<&'a str> {
    pins.get(location).map(String::as_str).filter(|pin| !pin.is_empty())
}

/// Where a collector is to read the workload.
#[derive(PartialEq)]
enum ReadFrom {
    Cache,
    ApiServer,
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
        let unseen = match (entry, proof) {
            _ if location.is_contested() => Some("two collectors claim this location".to_owned()),
            (Some(entry), Some(it)) if it.freshness == Freshness::Live && entry.incarnation == location.incarnation => {
                entry.unreadable.as_ref().map(ToString::to_string)
            }
            (_, Some(it)) if it.freshness == Freshness::Live => Some(it.obstacle.to_owned()),
            (_, Some(it)) => Some(format!("{}: {}", it.freshness.as_str(), it.obstacle)),
            (Some(_), None) => Some(STILL_READING.to_owned()),
            (None, None) => location.unseen(|it| name.0.is_empty() || it == name.0, policy, now).map(|it| it.message),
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
    /// An operator's resource or a Job often has the name of the Deployment that it goes with, which is then meant.
    fn require_one_kind(&self) -> QueryResult<()> {
        let view = self.reader.shared.read();
        let kinds = view.kinds_of(&namespaced_name(&self.workload));
        let kinds = Vec::from_iter(kinds.filter(|(key, _)| self.workload.fits(key)));
        let mut by_location: BTreeMap<&LocationName, Vec<&WorkloadKey>> = BTreeMap::new();
        for (key, entries) in kinds.iter().filter(|_| kinds.len() > 1) {
            for (name, entry) in entries.iter().filter(|(name, _)| self.selection.has_location(name)) {
                // What a replaced cluster left behind does not count.
                if view.location(name).is_some_and(|location| location.incarnation == entry.incarnation) {
                    by_location.entry(name).or_default().push(key);
                }
            }
        }
        for (location, keys) in by_location {
            let first = keys.iter().map(|key| key.kind.rank()).min();
            let rivals = keys.iter().filter(|key| key.kind.is_main() || Some(key.kind.rank()) == first);
            let names = Vec::from_iter(rivals.map(|key| key.qualified_name()));
            if names.len() > 1 {
                return Err(QueryError::SeveralKinds(location.clone(), names.join(", ")));
            }
        }
        Ok(())
    }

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
        self.require_one_kind()
    }

    async fn ask_one(&self, asked: &GateLocation, source: ReadFrom) -> (LocationName, CollectorAnswer) {
        let location = &asked.location.name;
        let group = asked.entry.as_ref().filter(|_| asked.run.is_some());
        let workload = group.map_or_else(|| self.workload.clone(), |it| WorkloadRef::from(&it.key));
        let reread = source == ReadFrom::ApiServer;
        let request = ConfirmRequest { workload, reread, annotation: self.terms.target.annotation() };
        let asked_at = self.reader.shared.now();
        let reply = self.reader.sources.links.ask(location, Question::Confirm(request), DEADLINE).await;
        let answer = match reply.map(|reply| reply.body) {
            Ok(ReplyBody::Confirmed(found)) => {
                CollectorAnswer::Answered { workload: found.workload, reread_at: reread.then_some(asked_at) }
            }
            Ok(ReplyBody::Failed { error, .. }) => CollectorAnswer::Unanswered(scrub(&error)),
            Ok(_) => CollectorAnswer::Unanswered("its collector gave no answer".into()),
            Err(why) => CollectorAnswer::Unanswered(why.to_string().into()),
        };
        (location.clone(), answer)
    }

    /// `unasked` stands for the answer of each connected collector that has given none.
    fn decide(&self, unasked: &CollectorAnswer) -> Gate {
        let (known, unknown, now) = self.locations();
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
            }
        });
        let unknown = unknown.iter().map(|name| {
            let record = RecordLookup::Unseen("no such location");
            LocationEvidence { name, record, confirmed_at: None, expected: false, answer: unasked, pin: None }
        });
        let mut evidence: Vec<LocationEvidence<'_>> = known.chain(unknown).collect();
        evidence.sort_by_key(|it| it.name);
        gate::decide(&self.workload.to_string(), self.terms, &evidence, now)
    }
}
