//! Joins a verdict with its freshness. Old data is turned into `unknown` here and nowhere else.

use super::{Container, Internal, Judged, LastKnown, Link, Record, Resources, Status, Version};
use crate::freshness::{Currency, Freshness, STALE_MESSAGE};
use crate::names::{LocationName, WorkloadKey};
use crate::observation::{self, Problem};
use crate::reason::Reason;
use crate::text::count;
use crate::time::Timestamp;
use crate::verdict::{Condition, State, Truth};

const FRESH: &str = "Fresh";

/// Which record is being rendered.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    /// The aggregator's `--org`.
    pub org: &'a str,
    /// The location.
    pub location: &'a LocationName,
    /// The workload.
    pub key: &'a WorkloadKey,
    /// When it last changed.
    pub modified: Timestamp,
}

impl State {
    /// The state shown for data of this freshness.
    pub fn shown(self, freshness: Freshness) -> Self {
        if freshness == Freshness::Live || self == Self::Suspended { self } else { Self::Unknown }
    }
}

impl Freshness {
    /// The freshness shown for a record in this state: a suspended one is never stale.
    pub fn shown(self, state: State) -> Self {
        if self == Self::Stale && state == State::Suspended { Self::Silent } else { self }
    }
}

impl Subject<'_> {
    /// The record, from the last observation that could be read and the reason why a later one could not.
    pub fn record(self, judged: Option<&Judged>, unreadable: Option<&str>, currency: Currency<'_>) -> Record {
        let mut status = judged.map_or_else(|| Status::unknown(Reason::UNREADABLE, ""), Status::of);
        status.join(unreadable, currency, self.modified);
        self.with(status)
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
            last_modified: self.modified,
            removed: false,
            links: vec![
                Link { rel: "self".into(), href: format!("{workload}/deployment/{}", self.location) },
                Link { rel: "workload".into(), href: workload },
            ],
            status,
        }
    }
}

impl Record {
    /// Makes a live record silent, for a client that can no longer hear of it.
    pub fn fall_silent(&mut self, since: Timestamp, obstacle: &str) {
        let status = &mut self.status;
        let currency = Currency { freshness: Freshness::Silent, confirmed_at: status.confirmed_at, since, obstacle };
        status.conditions.retain(|condition| condition.subject != FRESH);
        status.join(None, currency, self.last_modified);
    }

    /// What a client shows for a record that is missing from a new snapshot.
    pub fn into_removal(self) -> Self {
        let status = Status::unknown(Reason::REMOVED, "it was deleted, or expired, while the stream was away");
        Self { removed: true, status, ..self }
    }
}

impl Status {
    fn unknown(reason: Reason, message: &str) -> Self {
        Self {
            state: State::Unknown,
            reason,
            message: message.into(),
            ready: false,
            deploying: false,
            serving: 0,
            freshness: Freshness::Live,
            confirmed_at: None,
            last_known: None,
            endpoint: None,
            desired_scale: None,
            autoscaler: None,
            last_processed_version: None,
            expected_deployment_version: None,
            internal: Internal { sync_failed: true },
            conditions: Vec::new(),
            versions: Vec::new(),
        }
    }

    fn of(Judged { observation, verdict, memo }: &Judged) -> Self {
        let wanted = Version {
            ready: verdict.ready(),
            desired_scale: observation.desired.unwrap_or(0),
            ..version(&observation.wanted, memo.problem(observation))
        };
        let previous = observation.previous.iter().map(|old| version(old, old.problem.as_deref()));
        let target = observation.autoscaler.as_ref().and_then(|autoscaler| autoscaler.target);
        Self {
            state: verdict.state,
            ready: verdict.ready(),
            deploying: verdict.deploying(),
            serving: observation.serving(),
            endpoint: observation.endpoint.as_ref().map(ToString::to_string),
            desired_scale: target.or(observation.desired).filter(|_| verdict.state != State::Suspended),
            autoscaler: observation.autoscaler.as_deref().cloned(),
            last_processed_version: Some(observation.controller.revision),
            expected_deployment_version: Some(observation.wanted.revision),
            internal: Internal { sync_failed: false },
            conditions: memo.conditions().collect(),
            versions: std::iter::once(wanted).chain(previous).collect(),
            ..Self::unknown(verdict.reason.clone(), &verdict.message)
        }
    }

    /// Adds what is known of its age.
    fn join(&mut self, unreadable: Option<&str>, currency: Currency<'_>, modified: Timestamp) {
        (self.freshness, self.confirmed_at) = (currency.freshness, currency.confirmed_at);
        if unreadable.is_some() || currency.freshness != Freshness::Live {
            if self.state != State::Unknown {
                self.last_known = Some(LastKnown { state: self.state, message: self.message.clone() });
            }
            self.obscure(unreadable, currency, modified);
        }
        self.conditions.push(fresh_condition(currency));
    }

    /// Withdraws every claim about the present. The counts and the two booleans stay as last seen.
    fn obscure(&mut self, unreadable: Option<&str>, currency: Currency<'_>, modified: Timestamp) {
        self.internal.sync_failed = true;
        for condition in &mut self.conditions {
            condition.status = Truth::Unknown;
            condition.reason = "NotSeen".into();
            condition.last_transition_time = if unreadable.is_some() { modified } else { currency.since };
        }
        if unreadable.is_none() && self.state.shown(currency.freshness) == State::Suspended {
            self.freshness = self.freshness.shown(self.state);
            return;
        }
        self.state = State::Unknown;
        (self.reason, self.message) = match currency.freshness {
            Freshness::Live => (Reason::UNREADABLE, unreadable.unwrap_or_default().into()),
            Freshness::Silent => (Reason::SILENT, currency.obstacle.into()),
            Freshness::Stale | Freshness::Expired => (Reason::STALE, STALE_MESSAGE.into()),
        };
    }
}

fn fresh_condition(currency: Currency<'_>) -> Condition {
    let (status, reason) = match currency.freshness {
        Freshness::Live => (Truth::True, "Confirmed"),
        _ => (Truth::False, "Unconfirmed"),
    };
    Condition { subject: FRESH.into(), status, reason: reason.into(), last_transition_time: currency.since }
}

fn version(seen: &observation::Version, problem: Option<&Problem>) -> Version {
    let terminating = (seen.terminating > 0).then(|| format!("{} terminating", count(seen.terminating, "replica")));
    let zone = seen.replicas.first().and_then(|first| first.zone.as_ref());
    let shared_zone = zone.filter(|_| seen.replicas.iter().all(|replica| replica.zone.as_ref() == zone));
    Version {
        name: seen.name.to_string(),
        workload: seen.revision,
        label: seen.label.to_string(),
        created: seen.created,
        ready: seen.active > 0 && seen.ready == seen.active && !problem.is_some_and(|problem| problem.definite),
        message: problem.map(|problem| problem.message.to_string()).or(terminating).unwrap_or_default(),
        zone: shared_zone.map(ToString::to_string).unwrap_or_default(),
        desired_scale: seen.active,
        replicas_ready: seen.ready,
        terminating: seen.terminating,
        containers: seen.containers.iter().map(|seen| (seen.name.to_string(), container(seen, problem))).collect(),
        replicas: seen.replicas.to_vec(),
    }
}

fn container(seen: &observation::Container, problem: Option<&Problem>) -> Container {
    let own_problem = problem.filter(|problem| problem.container.as_ref() == Some(&seen.name));
    Container {
        name: seen.name.to_string(),
        image: seen.image.to_string(),
        ready: seen.replicas > 0 && seen.ready == seen.replicas && !own_problem.is_some_and(|problem| problem.definite),
        message: own_problem.map(|problem| problem.message.to_string()).unwrap_or_default(),
        injected: seen.injected,
        resources: Resources {
            replicas: seen.replicas,
            replicas_ready: seen.ready,
            cpu: seen.cpu,
            memory: seen.memory,
        },
        restarts: seen.restarts.as_deref().cloned(),
    }
}
