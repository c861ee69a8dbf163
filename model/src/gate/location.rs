//! The gate's outcome for one location.

use std::time::Duration;

use super::evidence::{CollectorAnswer, LiveRecord, LocationEvidence, RecordLookup};
use super::rollout::{RolloutCheck, assessment};
use super::terms::GateTerms;
use crate::api::GateOutcome::{Absent, Installed, Missing, Passed, Unknown};
use crate::api::{GateLocation, NO_ANSWER};
use crate::link::ConfirmedWorkload;
use crate::observation::Observation;
use crate::record::Judgement;
use crate::time::Timestamp;

/// The pin of a location whose cluster had no such workload when it was first asked.
const PIN_ABSENT: &str = "none";
/// The pin of one that has the workload, and not yet the target. It must not drop out by being deleted and made again.
pub(super) const PIN_EARLIER_VERSION: &str = "earlier";
/// Kubernetes dates an edit to the second, and a collector knows its cluster's clock about as well.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

// What is said of a workload that a location lacks, in a gate on one or on several.
pub(super) const MISSING_IN_FIRST_RELEASE: &str =
    "a first release must reach every selected location; if it is not meant to run here, select fewer";
pub(super) const EXPECTED_HERE: &str = "it is expected here, and has not been reported";
pub(super) const NO_SUCH_WORKLOAD: &str = "there is no such workload here";
pub(super) const DOES_NOT_RUN_HERE: &str = "it does not run here";

/// Whether a workload was edited, and not just made, after the caller began to wait. That may have been a rollback.
fn was_edited_during_wait(read: &ConfirmedWorkload, terms: &GateTerms) -> bool {
    let edited = read.edited_ms_ago.filter(|_| read.generation > 1).map(Duration::from_millis);
    edited.zip(terms.waited).is_some_and(|(ago, waited)| ago.saturating_add(CLOCK_SLACK) < waited)
}

impl LocationEvidence<'_> {
    fn live_record(&self) -> Option<LiveRecord<'_>> {
        if let RecordLookup::Live(record) = self.record { Some(record) } else { None }
    }

    /// Whether it had a version of the workload before the target; `None` if it has no live record.
    pub(super) fn had_earlier_version(&self, terms: &GateTerms) -> Option<bool> {
        let LiveRecord { judged: Judgement { observation, memo, .. }, timeline, .. } = self.live_record()?;
        let was_updated = timeline.has_earlier_version() || memo.wanted_number(observation) > 1;
        Some(was_updated || !observation.previous.is_empty() || self.missing_target(terms, observation).is_some())
    }

    /// Its outcome, and whether the gate must wait for it: its collector gave no answer, and its record has not passed.
    pub(super) fn assess(&self, terms: &GateTerms, first_release: bool, now: Timestamp) -> (GateLocation, bool) {
        let record = self.live_record();
        let observation = record.map(|it| &it.judged.observation);
        let mut pin = self.pin.unwrap_or_default().to_owned();
        let from_record = match self.record {
            RecordLookup::Unseen(why) => assessment(Unknown, "NotSeen", why),
            RecordLookup::Absent if self.expected => assessment(Missing, "Missing", EXPECTED_HERE),
            RecordLookup::Absent if terms.everywhere || self.pin.is_some_and(|pin| pin != PIN_ABSENT) => {
                assessment(Missing, "Missing", NO_SUCH_WORKLOAD)
            }
            RecordLookup::Absent if first_release => assessment(Missing, "Missing", MISSING_IN_FIRST_RELEASE),
            RecordLookup::Absent => assessment(Absent, "Absent", DOES_NOT_RUN_HERE),
            RecordLookup::Live(record) => RolloutCheck { evidence: self, terms, record, now }.assess(),
        };
        let why_unconfirmed = self.why_unconfirmed(terms, observation).filter(|_| from_record.0 != Unknown);
        if why_unconfirmed.is_none() && from_record.0 != Unknown && self.pinned().is_none() {
            pin = match observation {
                Some(it) if self.missing_target(terms, it).is_none() => it.template.to_string(),
                Some(_) => PIN_EARLIER_VERSION.to_owned(),
                None if terms.target.current && pin.is_empty() => PIN_ABSENT.to_owned(),
                None => pin,
            };
        }
        let unfinished = !matches!(from_record.0, Passed | Installed | Absent);
        let awaited = why_unconfirmed.is_some() && unfinished;
        let (outcome, code, message) = why_unconfirmed.map_or(from_record, |why| assessment(Unknown, NO_ANSWER, why));
        let location = GateLocation {
            name: self.name.clone(),
            outcome,
            code: code.into(),
            message,
            kind: record.map(|it| it.kind.clone()).unwrap_or_default(),
            version: observation.map(|it| it.wanted.label.to_string()).unwrap_or_default(),
            ready: observation.map_or(0, |it| it.wanted.ready),
            desired: observation.and_then(|it| it.desired).unwrap_or(0),
            pin,
            members: Vec::new(),
        };
        (location, awaited)
    }

    /// Why the stored record cannot be trusted to match the cluster.
    fn why_unconfirmed(&self, terms: &GateTerms, stored: Option<&Observation>) -> Option<&str> {
        let is_first_reading = terms.target.current && self.pin.is_none();
        match self.answer {
            CollectorAnswer::Unanswered(why) => Some(why),
            _ if is_first_reading && self.reread_at().is_none() => {
                Some("its collector has not read the workload afresh")
            }
            _ if is_first_reading && self.confirmed().is_some_and(|read| was_edited_during_wait(read, terms)) => Some(
                "it was edited after the wait began and before it could be read, so which version was meant is not known",
            ),
            CollectorAnswer::Answered { workload, .. } => {
                let committed = match (workload, stored) {
                    (Some(read), Some(Observation { uid, template, generation, .. })) => {
                        (&read.uid, &read.template) == (uid, template) && *generation >= read.generation
                    }
                    (read, stored) => read.is_none() && stored.is_none(),
                };
                (!committed).then_some("its record is not of the workload that its collector just read")
            }
            CollectorAnswer::NotAsked => None,
        }
    }
}
