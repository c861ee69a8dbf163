//! Gathers the gate's evidence, from the view and from the collectors.
//!
//! A record is live for a minute after its last proof, which is too long to act on. So no verdict that ends a wait is
//! given before each collector has read the workload afresh. One that is merely pending costs the clusters nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{Gate, GateVerdict, Pins};
use adsum_model::freshness::Freshness;
use adsum_model::gate::{self, CollectorAnswer, GateTerms, LiveRecord, LocationEvidence, RecordLookup};
use adsum_model::link::{ConfirmRequest, Question, ReplyBody};
use adsum_model::names::{Kind, LocationName, WorkloadRef};
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;
use futures::future::join_all;

use crate::link::Links;
use crate::selection::Selection;
use crate::state::{
    FreshnessPolicy, Location, NOT_CONNECTED, RecordEntry, STILL_READING, SharedView, freshness_proof, namespaced_name,
};

/// Collectors are asked at most twice, and delivery tools give a request 10 s.
const DEADLINE: Duration = Duration::from_secs(4);

/// One selected location, as of one moment.
struct Place {
    location: Arc<Location>,
    entry: Option<Arc<RecordEntry>>,
    expected: bool,
    /// Why nothing that it holds counts.
    unseen: Option<String>,
    confirmed_at: Option<Timestamp>,
    live_since: Timestamp,
    watched_since: Timestamp,
}

impl Place {
    fn new(
        location: &Arc<Location>,
        entry: Option<&Arc<RecordEntry>>,
        namespace: &str,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> Self {
        let freshness_proof = entry.and_then(|it| freshness_proof(location, it, policy.at(now)));
        let unseen = match (entry, freshness_proof) {
            _ if location.is_contested() => Some("two collectors claim this location".to_owned()),
            (Some(entry), Some(it)) if it.freshness == Freshness::Live && entry.incarnation == location.incarnation => {
                entry.unreadable.as_ref().map(ToString::to_string)
            }
            (_, Some(it)) if it.freshness == Freshness::Live => Some(it.obstacle.to_owned()),
            (_, Some(it)) => Some(format!("{}: {}", it.freshness.as_str(), it.obstacle)),
            (Some(_), None) => Some(STILL_READING.to_owned()),
            (None, None) => {
                location.unseen(|it| namespace.is_empty() || it == namespace, policy, now).map(|it| it.message)
            }
        };
        Self {
            location: location.clone(),
            entry: entry.cloned(),
            expected: false,
            unseen,
            confirmed_at: freshness_proof.and_then(|it| it.confirmed_at),
            live_since: freshness_proof.map_or(now, |it| it.since),
            watched_since: entry.and_then(|it| location.watched_since(&it.key, policy.at(now))).unwrap_or(now),
        }
    }

    fn held(&self) -> RecordLookup<'_> {
        let record = self.entry.as_ref().and_then(|entry| Some((entry, entry.judged.as_ref()?)));
        match (&self.unseen, record) {
            (Some(why), _) => RecordLookup::Unseen(why),
            (None, Some((entry, judged))) => RecordLookup::Live(LiveRecord {
                kind: &entry.key.kind,
                judged,
                timeline: &entry.timeline,
                live_since: self.live_since,
                watched_since: self.watched_since,
            }),
            (None, None) => RecordLookup::Absent,
        }
    }
}

struct Inquiry<'a> {
    shared: &'a SharedView,
    links: &'a Links,
    selection: &'a Selection,
    workload: &'a WorkloadRef,
    terms: &'a GateTerms,
    pins: &'a Pins,
    answers: BTreeMap<LocationName, CollectorAnswer>,
}

/// A name that several kinds have in one location. Whichever the gate took, another could be the one that was meant.
#[derive(Debug, thiserror::Error)]
#[error("several workloads in {location} have that name; choose one of {choices}")]
pub(crate) struct SharedName {
    location: LocationName,
    choices: String,
}

pub(crate) async fn answer(
    shared: &SharedView,
    links: &Links,
    selection: &Selection,
    workload: &WorkloadRef,
    terms: &GateTerms,
    pins: &Pins,
) -> Result<Gate, SharedName> {
    let mut inquiry = Inquiry { shared, links, selection, workload, terms, pins, answers: BTreeMap::new() };
    let (current, annotated) = (terms.target.current, terms.target.annotation().is_some());
    let now = shared.now();
    let first = |place: &Place| match place.held() {
        _ if current && pin(pins, &place.location.name).is_none() => Some(true),
        RecordLookup::Live(record) if annotated || record.needs_times(terms, now) => Some(false),
        _ => None,
    };
    inquiry.ask(first).await;
    inquiry.check_name()?;
    let gate = inquiry.decide(&CollectorAnswer::NotAsked);
    if !matches!(gate.verdict, GateVerdict::Passed | GateVerdict::Failed) {
        return Ok(gate);
    }
    inquiry.ask(|_| Some(true)).await;
    inquiry.check_name()?;
    Ok(inquiry.decide(&CollectorAnswer::Unanswered("it came into sight too late to be asked".into())))
}

fn pin<'a>(Pins { pins }: &'a Pins, location: &LocationName) -> Option<&'a str> {
    pins.get(location).map(String::as_str).filter(|pin| !pin.is_empty())
}

impl Inquiry<'_> {
    fn check_name(&self) -> Result<(), SharedName> {
        let view = self.shared.read();
        let kinds =
            Vec::from_iter(view.kinds_of(&namespaced_name(self.workload)).filter(|(key, _)| self.workload.fits(key)));
        let mut by_location: BTreeMap<&LocationName, Vec<String>> = BTreeMap::new();
        for (key, places) in kinds.iter().filter(|_| kinds.len() > 1) {
            for (name, entry) in places.iter().filter(|(name, _)| self.selection.has_location(name)) {
                // What a replaced cluster left is no rival.
                if view.location(name).is_some_and(|location| location.incarnation == entry.incarnation) {
                    by_location.entry(name).or_default().push(key.qualified_name());
                }
            }
        }
        let shared = by_location.into_iter().find(|(_, names)| names.len() > 1);
        shared.map_or(Ok(()), |(location, names)| {
            Err(SharedName { location: location.clone(), choices: names.join(", ") })
        })
    }

    fn places(&self) -> (Vec<Place>, Vec<LocationName>, Timestamp) {
        let (view, now, workload) = (self.shared.read(), self.shared.now(), self.workload);
        let name = namespaced_name(workload);
        let kind = |it: &WorkloadRef| it.kind.as_deref().map(Kind::known);
        let is_meant = |it: &WorkloadRef| kind(it).zip(kind(workload)).is_none_or(|(one, other)| one == other);
        let places = view.in_each_location(workload, |name| self.selection.lists_location(&view, name)).map(
            |(location, entry)| Place {
                expected: entry.is_none() && view.expected(&name, location).any(is_meant),
                ..Place::new(location, entry, &name.0, &self.shared.policy, now)
            },
        );
        (places.collect(), self.selection.unknown_locations(&view).cloned().collect(), now)
    }

    /// Asks each location in sight for which `how` says whether to read afresh, unless that has been done or has failed.
    async fn ask(&mut self, how: impl Fn(&Place) -> Option<bool>) {
        let open = |place: &&Place| {
            let answer = self.answers.get(&place.location.name);
            place.unseen.is_none() && matches!(answer, None | Some(CollectorAnswer::Answered { reread_at: None, .. }))
        };
        let (places, ..) = self.places();
        let asking =
            places.iter().filter(open).filter_map(|place| Some(self.ask_one(&place.location.name, how(place)?)));
        let answers = join_all(asking).await;
        self.answers.extend(answers);
    }

    async fn ask_one(&self, location: &LocationName, afresh: bool) -> (LocationName, CollectorAnswer) {
        let confirm = ConfirmRequest {
            workload: self.workload.clone(),
            reread: afresh,
            annotation: self.terms.target.annotation(),
        };
        let asked = self.shared.now();
        let reply = self.links.ask(location, Question::Confirm(confirm), DEADLINE).await;
        let answer = match reply.map(|reply| reply.body) {
            Ok(ReplyBody::Confirmed(found)) => {
                CollectorAnswer::Answered { workload: found.workload, reread_at: afresh.then_some(asked) }
            }
            Ok(ReplyBody::Failed { error, .. }) => CollectorAnswer::Unanswered(scrub(&error)),
            Ok(_) => CollectorAnswer::Unanswered("its collector gave no answer".into()),
            Err(why) => CollectorAnswer::Unanswered(why.to_string().into()),
        };
        (location.clone(), answer)
    }

    fn decide(&self, unasked: &CollectorAnswer) -> Gate {
        let (places, strangers, now) = self.places();
        let disconnected = CollectorAnswer::Unanswered(NOT_CONNECTED.into());
        let known = places.iter().map(|place| {
            let (name, otherwise) =
                (&place.location.name, if place.location.is_held() { unasked } else { &disconnected });
            LocationEvidence {
                name,
                record: place.held(),
                confirmed_at: place.confirmed_at,
                expected: place.expected,
                answer: self.answers.get(name).unwrap_or(otherwise),
                pin: pin(self.pins, name),
            }
        });
        let strangers = strangers.iter().map(|name| {
            let record = RecordLookup::Unseen("no such location");
            LocationEvidence { name, record, confirmed_at: None, expected: false, answer: unasked, pin: None }
        });
        let mut evidence: Vec<LocationEvidence<'_>> = known.chain(strangers).collect();
        evidence.sort_by_key(|it| it.name);
        gate::decide(&self.workload.to_string(), self.terms, &evidence, now)
    }
}
