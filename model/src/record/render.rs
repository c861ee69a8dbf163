//! Joins a verdict with its freshness. Old data is turned into `unknown` here and nowhere else.

use super::versions::{execution, versions};
use super::{Internal, Judgement, LastKnown, Record, RelatedLink, Status};
use crate::freshness::{Freshness, FreshnessProof, STALE_MESSAGE};
use crate::names::{LocationName, WorkloadKey};
use crate::reason::Reason;
use crate::time::Timestamp;
use crate::verdict::{Condition, ConditionStatus, NOT_SEEN, State};

const FRESH: &str = "Fresh";

/// Which record is being rendered.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct RecordIdentity<'a> {
    /// The aggregator's `--org`.
    pub org: &'a str,
    pub location: &'a LocationName,
    pub key: &'a WorkloadKey,
    pub modified: Timestamp,
}

impl State {
    /// The state shown for data of this freshness.
    pub fn shown(self, freshness: Freshness) -> Self {
        if freshness == Freshness::Live || self == Self::Suspended { self } else { Self::Unknown }
    }

    /// The state shown in an answer that also counts records which have expired, or were never proved.
    pub fn under(self, proof: Option<FreshnessProof<'_>>) -> Self {
        let listed = proof.filter(|it| it.freshness != Freshness::Expired);
        listed.map_or(Self::Unknown, |it| self.shown(it.freshness))
    }
}

impl Freshness {
    /// The freshness shown for a record in this state: a suspended one is never stale.
    pub fn shown(self, state: State) -> Self {
        if self == Self::Stale && state == State::Suspended { Self::Silent } else { self }
    }
}

impl RecordIdentity<'_> {
    /// The record, from the last observation that could be read and the reason why a later one could not.
    pub fn record(self, judged: Option<&Judgement>, unreadable: Option<&str>, proof: FreshnessProof<'_>) -> Record {
        let mut status = judged.map_or_else(|| Status::unknown(Reason::UNREADABLE, ""), Status::of);
        status.join(unreadable, proof, self.modified);
        self.with(status).belonging_as(judged)
    }

    /// The record of objects that were saved earlier. Nothing proves them current, and nothing is claimed to.
    pub fn saved(self, judged: Result<&Judgement, &str>) -> Record {
        let mut status = judged.map_or_else(|why| Status::unknown(Reason::UNREADABLE, why), Status::of);
        let message = "judged from saved objects, as of when they were saved";
        status.conditions.push(fresh_condition(ConditionStatus::Unknown, NOT_SEEN, message, self.modified));
        self.with(status).belonging_as(judged.ok())
    }

    /// The record that tells a stream that this one has left the list, as deleted or as expired.
    pub fn removal(self, expired: bool) -> Record {
        let status = if expired {
            let message = "the location has been silent for so long that the record expired";
            Status { freshness: Freshness::Expired, ..Status::unknown(Reason::EXPIRED, message) }
        } else {
            Status::unknown(Reason::DELETED, "the workload was deleted")
        };
        Record { removed: true, ..self.with(status) }
    }

    fn with(self, status: Status) -> Record {
        let workload = format!("/org/{}/gvc/{}/workload/{}", self.org, self.key.namespace, self.key.unambiguous_name());
        Record {
            kind: "deployment".into(),
            name: self.location.clone(),
            namespace: self.key.namespace.to_string(),
            workload: self.key.name.to_string(),
            workload_kind: self.key.kind.clone(),
            system: None,
            release: None,
            last_modified: self.modified,
            removed: false,
            links: vec![
                RelatedLink { rel: "self".into(), href: format!("{workload}/deployment/{}", self.location) },
                RelatedLink { rel: "workload".into(), href: workload },
            ],
            status,
        }
    }
}

impl Record {
    fn belonging_as(self, judged: Option<&Judgement>) -> Self {
        let observation = judged.map(|it| &it.observation);
        let system = observation.and_then(|it| it.system()).map(ToString::to_string);
        let release = observation.and_then(|it| it.release()?.of.presumed_name()).map(|it| it.to_string());
        Self { system, release, ..self }
    }

    /// Stands for whatever a location that cannot be seen may have. The key's parts are empty where any would fit.
    pub fn unseen(location: &LocationName, message: &str, key: &WorkloadKey, now: Timestamp) -> Self {
        let status = Status { freshness: Freshness::Silent, ..Status::unknown(Reason(NOT_SEEN.into()), message) };
        Self::placeholder(location, key, status, now)
    }

    /// Stands for a workload that is expected in a location.
    pub fn missing(location: &LocationName, key: &WorkloadKey, now: Timestamp) -> Self {
        Self::placeholder(location, key, Status::unknown(Reason("Missing".into()), "expected, and not reported"), now)
    }

    fn placeholder(location: &LocationName, key: &WorkloadKey, status: Status, modified: Timestamp) -> Self {
        Self { links: Vec::new(), ..RecordIdentity { org: "", location, key, modified }.with(status) }
    }

    /// Makes a live record silent, for a client that can no longer hear of it.
    pub fn mark_silent(&mut self, since: Timestamp, obstacle: &str) {
        let status = &mut self.status;
        let proof = FreshnessProof { freshness: Freshness::Silent, confirmed_at: status.confirmed_at, since, obstacle };
        status.conditions.retain(|condition| condition.subject != FRESH);
        status.join(None, proof, self.last_modified);
    }

    /// What a client shows for a record that is missing from a new snapshot.
    pub fn into_removal(self) -> Self {
        let message = "it is no longer in the list: deleted, expired, retired or no longer selected";
        Self { removed: true, status: Status::unknown(Reason::REMOVED, message), ..self }
    }
}

impl Status {
    /// Why a stale record is not being proven, which its fixed message cannot say.
    pub fn why_stale(&self) -> Option<&str> {
        let fresh = self.conditions.iter().find(|it| it.subject == FRESH && self.reason == Reason::STALE)?;
        Some(fresh.message.as_str()).filter(|why| !why.is_empty())
    }

    fn unknown(reason: Reason, message: &str) -> Self {
        let internal = Internal { sync_failed: true };
        Self { reason, message: message.into(), freshness: Freshness::Live, internal, ..Self::default() }
    }

    fn of(judged: &Judgement) -> Self {
        let Judgement { observation, verdict, memo, .. } = judged;
        let global = observation.exposure.as_ref().and_then(|exposure| exposure.global.as_ref());
        let target = observation.autoscaler.as_ref().and_then(|autoscaler| autoscaler.target);
        let wanted_count = observation.desired.filter(|_| !observation.count_unknown);
        Self {
            state: verdict.state,
            ready: verdict.ready(),
            deploying: verdict.deploying(),
            serving: observation.serving(),
            endpoint: observation.endpoint.as_ref().map(ToString::to_string),
            global_endpoint: global.map(ToString::to_string),
            certificates: judged.certificates().collect(),
            strategy: observation.strategy.as_deref().cloned(),
            counts_only: observation.counts_only,
            pods_only: observation.pods_only,
            owner: observation.owner().cloned(),
            parts: observation.parts().to_vec(),
            desired_scale: target.or(wanted_count).filter(|_| verdict.state != State::Suspended),
            autoscaler: observation.autoscaler.as_deref().cloned(),
            last_processed_version: Some(match observation.batch {
                Some(_) => memo.wanted_number(observation),
                None => observation.controller.revision,
            }),
            expected_deployment_version: Some(memo.wanted_number(observation)),
            internal: Internal { sync_failed: false },
            conditions: memo.conditions(observation),
            versions: versions(judged),
            schedule: observation.batch.as_ref().and_then(|batch| batch.schedule.clone()),
            job_executions: observation.batch.as_ref().map(|_| memo.runs().map(execution).collect()),
            ..Self::unknown(verdict.reason.clone(), &verdict.message)
        }
    }

    /// Adds what is known of its age.
    fn join(&mut self, unreadable: Option<&str>, proof: FreshnessProof<'_>, modified: Timestamp) {
        self.freshness = proof.freshness;
        self.confirmed_at = proof.confirmed_at;
        if unreadable.is_some() || proof.freshness != Freshness::Live {
            if self.state != State::Unknown {
                self.last_known = Some(LastKnown { state: self.state, message: self.message.clone() });
            }
            self.mark_unknown(unreadable, proof, modified);
        }
        self.conditions.push(match proof.freshness {
            Freshness::Live => fresh_condition(ConditionStatus::True, "Confirmed", "", proof.since),
            _ => fresh_condition(ConditionStatus::False, "Unconfirmed", proof.obstacle, proof.since),
        });
    }

    /// Marks the state and the conditions as unknown. The counts and the versions stay as last seen.
    fn mark_unknown(&mut self, unreadable: Option<&str>, proof: FreshnessProof<'_>, modified: Timestamp) {
        self.internal.sync_failed = true;
        for condition in &mut self.conditions {
            condition.status = ConditionStatus::Unknown;
            condition.reason = NOT_SEEN.into();
            condition.message.clear();
            condition.last_transition_time = if unreadable.is_some() { modified } else { proof.since };
        }
        self.certificates.iter_mut().for_each(|certificate| certificate.mark_unknown(""));
        if unreadable.is_none() && self.state.shown(proof.freshness) == State::Suspended {
            self.freshness = self.freshness.shown(self.state);
            return;
        }
        self.state = State::Unknown;
        self.ready = false;
        (self.reason, self.message) = match proof.freshness {
            Freshness::Live => (Reason::UNREADABLE, unreadable.unwrap_or_default().into()),
            Freshness::Silent => (Reason::SILENT, proof.obstacle.into()),
            Freshness::Stale | Freshness::Expired => (Reason::STALE, STALE_MESSAGE.into()),
        };
    }
}

fn fresh_condition(status: ConditionStatus, reason: &str, message: &str, last_transition_time: Timestamp) -> Condition {
    Condition { subject: FRESH.into(), status, reason: reason.into(), message: message.into(), last_transition_time }
}
