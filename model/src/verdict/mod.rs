//! From facts to a verdict.
//!
//! [`judge`] is a pure function of an observation and a small [`Memo`]. Judging the same observation again with the
//! memo that came out gives the same verdict, which is why a restart of either side changes nothing.

mod checks;
mod conditions;
mod cron;
mod dropped_cause;
mod exposure;
mod kept_check;
mod operator;
mod run_history;
mod runs;
mod scale_to_zero;
mod state;
#[cfg(test)]
mod tests;
mod wording;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

pub use self::checks::CHECKED_STEPS;
use self::checks::{ChecksMemo, Earlier};
use self::conditions::ConditionTimes;
pub(crate) use self::conditions::NOT_SEEN;
pub use self::conditions::{Condition, ConditionStatus, NOT_APPLICABLE};
use self::exposure::{DnsMemo, ExposureProblem, Impact};
pub use self::kept_check::KeptCheck;
pub use self::run_history::KeptRun;
use self::run_history::RunHistory;
pub use self::state::{State, Verdict};
use crate::digest::Digest;
use crate::observation::{Dns, Exposure, Health, Observation, Problem, Version};
use crate::reason::Reason;
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;

/// What must be remembered between observations, because Kubernetes forgets it. It is stored with the record.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Memo {
    uid: Text,
    template: Digest,
    /// The wanted version was once fully up. This tells a lost replica from an unfinished rollout.
    came_up: bool,
    /// Its route and host name have yet to let it be ready.
    #[serde(default, skip_serializing_if = "is_default")]
    unreached: bool,
    /// What DNS last said of its host name.
    lookup: Option<DnsMemo>,
    /// The Gateway of its route is in the cluster, or was.
    #[serde(default, skip_serializing_if = "is_default")]
    had_gateway: bool,
    /// A Service has led to the wanted version.
    #[serde(default, skip_serializing_if = "is_default")]
    had_service: bool,
    /// What the checks of its hosts last found.
    checks: Option<Box<ChecksMemo>>,
    /// Its runs, which may outlive their Jobs.
    history: Option<Box<RunHistory>>,
    /// A cause that Kubernetes drops between attempts, or when its Event expires.
    dropped_cause: Option<Box<Problem>>,
    /// That cause is why the wanted version could not be started from zero replicas.
    #[serde(default, skip_serializing_if = "is_default")]
    start_failed: bool,
    /// A request could at some time have woken the wanted version.
    #[serde(default, skip_serializing_if = "is_default")]
    was_routed: bool,
    /// It has had replicas, so having none is not how it is meant to be. Only kept where no count is known.
    #[serde(default, skip_serializing_if = "is_default")]
    had_replicas: bool,
    steps: ConditionTimes,
}

impl Memo {
    /// The wanted version's problem, with a cause that Kubernetes has since dropped put back.
    pub fn problem<'a>(&'a self, observation: &'a Observation) -> Option<Cow<'a, Problem>> {
        match self.history.as_ref().zip(observation.batch.as_ref()) {
            Some((history, batch)) => history.failure(batch).map(Cow::Owned),
            None => self.dropped_cause.as_deref().or(observation.wanted.problem.as_deref()).map(Cow::Borrowed),
        }
    }

    /// Gives the workload and its wanted template other identifiers.
    pub(crate) fn rename(&mut self, uid: &Text, template: Digest) {
        self.history.iter_mut().for_each(|history| history.rename(template));
        self.uid = uid.clone();
        self.template = template;
    }

    /// The result that stands for each check of its hosts.
    pub fn checks(&self) -> &[KeptCheck] {
        self.checks.as_ref().map_or(&[], |checks| &checks.kept)
    }

    /// What its route or a host is still waiting for, which does not undo `ready`. This is its reason and its message.
    pub(crate) fn awaited(&self, observation: &Observation) -> Option<(Reason, String)> {
        let exposure = observation.exposure.as_deref()?;
        let waiting = exposure::obstacles(exposure, self).filter(|it| it.impact == Impact::Waits);
        let is_looked_up = exposure.gates && exposure.fault.is_none() && exposure.dns == Dns::Pending;
        let lookup = exposure.host.as_ref().filter(|_| is_looked_up);
        let lookup = lookup.map(|host| (Reason::AWAITING_DNS, format!("waiting for DNS for host {host}")));
        waiting
            .map(|it| (it.reason, it.message))
            .chain(lookup)
            .chain(self.checks().iter().filter_map(KeptCheck::awaited_result))
            .next()
    }

    /// Whether its route, or every one of its hosts, fails in a way that no client gets past.
    pub(crate) fn is_unreachable(&self, exposure: &Exposure) -> bool {
        exposure::obstacles(exposure, self).any(|it| it.impact >= Impact::Stops)
    }

    /// Whether a version failed its request's check while it was the wanted one.
    pub fn has_failed_its_check(&self, version: &Version) -> bool {
        self.checks.as_ref().is_some_and(|checks| checks.failed_versions.contains(&version.name))
    }

    /// Whether a version has replicas for requests, and nothing is known to keep requests from being served by them.
    pub(crate) fn is_served_by(&self, observation: &Observation, version: &Version) -> bool {
        observation.is_served_by(version)
            && !self.has_failed_its_check(version)
            && !observation.exposure.as_ref().is_some_and(|exposure| self.is_unreachable(exposure))
    }

    /// Its runs, newest first.
    pub fn runs(&self) -> impl Iterator<Item = &KeptRun> {
        self.history.iter().flat_map(|history| &history.runs)
    }

    /// Whether a cron workload is `failed` only for runs of earlier versions, which its next run may put right.
    pub(crate) fn fails_by_earlier_runs(&self, observation: &Observation) -> bool {
        let of_batch = self.history.as_ref().zip(observation.batch.as_ref());
        of_batch.is_some_and(|(history, batch)| history.fails_by_earlier_runs(batch))
    }

    /// The wanted version's number: its revision, or for a cron workload the generation at which it was first seen.
    pub fn wanted_number(&self, observation: &Observation) -> u64 {
        self.history.as_ref().map_or(observation.wanted.revision, |history| history.version)
    }
}

/// Judges an observation, given what was remembered from the one before.
pub fn judge(observation: &Observation, memo: Option<&Memo>, now: Timestamp) -> (Verdict, Memo) {
    let same_workload = memo.filter(|memo| memo.uid == observation.uid);
    let same_version = same_workload.filter(|memo| memo.template == observation.template);
    let exposure = observation.exposure.as_deref();
    let lookup = exposure.and_then(|exposure| DnsMemo::of(exposure, same_workload));
    let came_up = came_up(observation, same_version);
    let was_reached = came_up && same_version.is_some_and(|memo| memo.came_up && !memo.unreached);
    let earlier = Earlier {
        memo: same_workload.and_then(|memo| memo.checks.as_deref()),
        is_same_version: same_version.is_some(),
        was_reached,
        is_known: same_workload.is_some(),
    };
    let checks = ChecksMemo::of(observation, earlier, now);
    let earlier_runs = same_workload.and_then(|memo| memo.history.as_deref());
    let history = observation.batch.as_ref().map(|batch| Box::new(RunHistory::of(observation, batch, earlier_runs)));
    let restored = dropped_cause::of(observation, same_version.and_then(|memo| memo.dropped_cause.as_deref()));
    let failed_start = scale_to_zero::failure(observation, restored.as_ref(), same_version);
    let mut memo = Memo {
        uid: observation.uid.clone(),
        template: observation.template,
        came_up,
        unreached: false,
        lookup,
        had_gateway: exposure.is_some_and(|exposure| exposure::had_gateway(exposure, same_workload)),
        had_service: exposure.is_some_and(|it| it.routed == Some(true))
            || same_version.is_some_and(|it| it.had_service),
        checks: checks.map(Box::new),
        history,
        start_failed: failed_start.is_some(),
        dropped_cause: failed_start.or(restored).map(Box::new),
        was_routed: scale_to_zero::was_routed(observation, same_version),
        had_replicas: had_replicas(
            observation,
            if observation.operator.is_some() { same_version } else { same_workload },
        ),
        steps: ConditionTimes::default(),
    };
    let obstacle = exposure.and_then(|exposure| exposure::obstacle(exposure, &memo, was_reached));
    memo.unreached = obstacle.as_ref().is_some_and(|obstacle| obstacle.holds_back(was_reached));
    memo.steps = ConditionTimes::of(observation, &memo, same_workload.map(|memo| &memo.steps), now);
    let verdict = match (&observation.batch, &memo.history) {
        (Some(batch), Some(history)) if batch.schedule.is_some() => history.scheduled_verdict(observation, batch),
        (Some(batch), Some(history)) => history.unscheduled_verdict(observation, batch),
        _ => operator::with_scaler(of_replicas(observation, &memo, obstacle.as_ref()), observation),
    };
    let verdict = match &observation.operator {
        Some(operator) => operator::with_operator(verdict, observation, operator),
        None => verdict,
    };
    let mut verdict = operator::without_pods(verdict, observation, memo.had_replicas);
    if verdict.state == State::Suspended {
        verdict.message = Text::new_static(state::SUSPENDED_MESSAGE);
    }
    (verdict, memo)
}

fn had_replicas(observation: &Observation, memo: Option<&Memo>) -> bool {
    match observation.desired {
        Some(desired) => desired > 0 && (observation.count_unknown || observation.operator.is_some()),
        None => memo.is_some_and(|memo| memo.had_replicas),
    }
}

fn of_replicas(observation: &Observation, memo: &Memo, obstacle: Option<&ExposureProblem>) -> Verdict {
    let problem = memo.problem(observation);
    let (mut state, mut reason) = classify(observation, problem.as_deref(), memo.came_up);
    if reason == Reason::ON_DEMAND {
        if let Some(failure) = problem.as_ref().filter(|_| memo.start_failed) {
            (state, reason) = (State::Failed, failure.reason.clone());
        } else if observation.on_demand && !memo.was_routed {
            (state, reason) = (State::Deploying, waiting_reason(observation));
        }
    }
    let up = matches!(state, State::Ready | State::Degraded);
    // A route or a host name changes the state only if the replicas alone would give a better one.
    let decided = obstacle.and_then(|obstacle| match obstacle.impact {
        Impact::Breaks if up || state == State::Deploying || reason == Reason::ON_DEMAND => Some(State::Failed),
        Impact::Fails | Impact::Stops if up && memo.unreached => Some(State::Failed),
        Impact::Stops if up => Some(State::Down),
        Impact::Stops if reason == Reason::ON_DEMAND => Some(State::Failed),
        Impact::Waits if up && memo.unreached => Some(State::Deploying).filter(|_| state == State::Ready),
        Impact::Fails | Impact::Degrades if state == State::Ready => Some(State::Degraded),
        _ => None,
    });
    if state == State::Degraded && memo.unreached {
        state = State::Failed;
    }
    let message = match decided.zip(obstacle) {
        Some((decided, obstacle)) => {
            (state, reason) = (decided, obstacle.reason.clone());
            wording::of_exposure(observation, obstacle, problem.as_deref())
        }
        None => wording::message(observation, memo, state, &reason, problem.as_deref(), obstacle),
    };
    if state == State::Paused
        && let Some(fault) = fault_of_previous(observation)
        && !observation.versions().any(|it| observation.is_served_by(it))
    {
        (state, reason) = (State::Down, fault.reason.clone());
    }
    Verdict { state, reason, message }
}

/// The first definite problem of a version that the wanted one was to replace.
fn fault_of_previous(observation: &Observation) -> Option<&Problem> {
    observation.previous.iter().filter_map(|version| version.problem.as_deref()).find(|problem| problem.definite)
}

fn came_up(observation: &Observation, memo: Option<&Memo>) -> bool {
    let Observation { wanted, controller, .. } = observation;
    // Replicas that serve for a good while between their ends have come up, even if nobody saw them do so.
    let ends_replicas =
        |problem: &Problem| wanted.looping == 0 && (problem.reason.is_crash() || problem.reason == Reason::EVICTED);
    let troubled = wanted.problem.as_ref().is_some_and(|problem| problem.definite && !ends_replicas(problem));
    let stopped = wanted.problem.as_ref().is_some_and(|problem| problem.reason.stops_the_controller());
    if stopped || observation.hold.is_some() {
        return false;
    }
    if observation.pending.is_some() {
        return memo.is_some_and(|memo| memo.came_up) && observation.desired != Some(0);
    }
    let desired = match observation.required() {
        Some(0) => return false,
        Some(required) => required,
        // Where replicas can be neither counted nor wanted, the controller's word is all that there is.
        None => {
            let has_fault = wanted.problem.as_ref().is_some_and(|problem| problem.definite);
            let is_unready = observation.operator.is_some() && (has_fault || (wanted.active > 0 && wanted.ready == 0));
            return controller.observed && controller.rolled_out && !troubled && !is_unready;
        }
    };
    // While an operator is at work, the replicas that are up may be those that it is about to replace.
    let is_at_work = observation.operator.as_ref().is_some_and(|operator| operator.health == Health::Deploying);
    let up = wanted.available.min(controller.updated).min(controller.ready);
    if controller.observed && !troubled && !is_at_work && up >= desired {
        return true;
    }
    // Another version is filling in, so this is a rollout, even if it returns to a template that was once up.
    // One with a share of the traffic of its own is not filling in.
    if wanted.ready < desired && observation.previous.iter().any(|it| it.active > 0 && it.traffic.is_none()) {
        return false;
    }
    // With nothing remembered, the rollout may have finished before anyone was watching.
    // A custom resource that had no replicas has yet to bring any up.
    memo.map_or(controller.rolled_out, |memo| memo.came_up && (memo.had_replicas || observation.operator.is_none()))
}

fn classify(observation: &Observation, problem: Option<&Problem>, came_up: bool) -> (State, Reason) {
    let wanted = &observation.wanted;
    let definite = problem.is_some_and(|problem| problem.definite);
    let cause_or = |otherwise: Reason| problem.map_or(otherwise, |problem| problem.reason.clone());
    let is_empty = observation.desired == Some(0);
    match (came_up, definite, &observation.hold) {
        _ if is_empty && observation.suspended => (State::Suspended, Reason::SUSPENDED),
        _ if is_empty && observation.per_node => (State::Idle, Reason::NO_MATCHING_NODES),
        _ if is_empty && observation.wakes_on_demand() => (State::Idle, Reason::ON_DEMAND),
        _ if is_empty => (State::Idle, Reason::SCALED_TO_ZERO),
        (true, ..) if observation.desired.is_none() => (State::Ready, Reason::READY),
        // A replica between two crashes does not lift `down`, or a crash loop would flicker.
        (true, ..) if !wanted.serves() => (State::Down, cause_or(Reason::NO_READY_REPLICAS)),
        (true, true, _) => (State::Degraded, cause_or(Reason::NOT_READY)),
        (true, false, _) => (State::Ready, Reason::READY),
        (false, true, _) => (State::Failed, cause_or(Reason::NOT_READY)),
        (false, false, Some(hold)) => (State::Paused, hold.reason.clone()),
        (false, false, None) => (State::Deploying, cause_or(waiting_reason(observation))),
    }
}

/// What a rollout with nothing wrong is waiting for.
fn waiting_reason(observation: &Observation) -> Reason {
    match (&observation.pending, observation.controller.observed) {
        (_, false) => Reason::AWAITING_CONTROLLER,
        (Some(pending), _) => pending.reason.clone(),
        (None, _) if observation.desired.is_none() => Reason::AWAITING_CONTROLLER,
        (None, _) => Reason::ROLLING_OUT,
    }
}
