//! A verdict's message: the cause first, then what still serves.

use super::Memo;
use super::exposure::{ExposureProblem, Impact};
use super::state::State;
use crate::observation::{Observation, Problem, Version};
use crate::reason::Reason;
use crate::text::{Text, count};

pub(super) fn message(
    observation: &Observation,
    memo: &Memo,
    state: State,
    reason: &Reason,
    problem: Option<&Problem>,
    obstacle: Option<&ExposureProblem>,
) -> Text {
    let cause = problem.map(|problem| problem.message.to_string());
    let clauses = match state {
        State::Suspended => return Text::default(),
        State::Unknown => [cause, None, None],
        State::Idle => [Some(why_idle(reason).to_owned()), terminating(observation), None],
        State::Ready => [
            shortfall(observation),
            cause.or_else(|| lost_service(observation, memo)),
            observation.paused.then(|| "rollouts are paused".to_owned()),
        ],
        State::Degraded => [cause, shortfall(observation), None],
        State::Down => {
            let looping = observation.wanted.looping > 0;
            [cause, shortfall(observation), looping.then(|| "restarted, but not yet staying up".to_owned())]
        }
        State::Paused => {
            let hold = observation.hold.as_ref().map(|hold| hold.message.to_string());
            [hold, cause.or_else(|| previous_problem(observation)), serving(observation, memo)]
        }
        State::Failed => [cause, serving(observation, memo), None],
        State::Deploying => match observation.pending.as_ref().filter(|_| observation.controller.observed) {
            Some(pending) => [cause, Some(pending.message.to_string()), serving(observation, memo)],
            None => [cause.or_else(|| waiting_for(reason)), serving(observation, memo), None],
        },
    };
    // A wait for an address or for DNS is no news while the replicas are not up.
    let aside = obstacle.filter(|obstacle| state == State::Ready || obstacle.impact > Impact::Waits);
    let replica = problem.filter(|_| state != State::Idle).and_then(|it| see_replica(it.replica.as_ref(), &it.message));
    let owner = part_of(observation).filter(|_| state.is_trouble());
    sentence(observation, clauses.into_iter().chain([aside.map(|obstacle| obstacle.message.clone()), replica, owner]))
}

pub(super) fn part_of(observation: &Observation) -> Option<String> {
    observation.owner().map(|owner| format!("part of {owner}"))
}

/// The clause that names a replica, unless `said` names it already.
pub(super) fn see_replica(replica: Option<&Text>, said: &str) -> Option<String> {
    replica.filter(|name| !said.contains(name.as_str())).map(|name| format!("see replica {name}"))
}

/// For a state that the route or the host name decides.
pub(super) fn of_exposure(observation: &Observation, obstacle: &ExposureProblem, problem: Option<&Problem>) -> Text {
    let cause = problem.map(|problem| problem.message.to_string());
    sentence(observation, [Some(obstacle.message.clone()), cause, shortfall(observation)])
}

/// Joins clauses, and adds the observation's notes.
pub(super) fn sentence(observation: &Observation, clauses: impl IntoIterator<Item = Option<String>>) -> Text {
    let notes = observation.notes.iter().map(ToString::to_string);
    let unseen = if observation.batch.is_some() { "Jobs" } else { "pods" };
    let basis = match observation {
        Observation { counts_only: true, .. } => Some(format!("no {unseen} seen: judged from the controller's counts")),
        Observation { pods_only: true, count_unknown: true, .. } => {
            Some("judged from its pods alone, so the wanted count is not known".to_owned())
        }
        _ => None,
    };
    clauses.into_iter().flatten().chain(notes).chain(basis).collect::<Vec<_>>().join("; ").into()
}

/// A rollout that is held leaves an old version in charge, so its trouble is the workload's.
fn previous_problem(observation: &Observation) -> Option<String> {
    super::fault_of_previous(observation).map(|problem| format!("previous version: {}", problem.message))
}

/// This is no fault, since a blue-green switch moves a Service on purpose.
fn lost_service(observation: &Observation, memo: &Memo) -> Option<String> {
    (memo.had_service && observation.exposure.is_none()).then(|| "no Service leads to it any more".to_owned())
}

fn why_idle(reason: &Reason) -> &'static str {
    match reason {
        _ if *reason == Reason::NO_MATCHING_NODES => "no node matches",
        _ if *reason == Reason::ON_DEMAND => "scaled to zero; its autoscaler wakes it on demand",
        _ => "scaled to zero",
    }
}

fn waiting_for(reason: &Reason) -> Option<String> {
    (*reason == Reason::AWAITING_CONTROLLER).then(|| "waiting for the controller to pick up the change".to_owned())
}

fn terminating(observation: &Observation) -> Option<String> {
    let pods = observation.versions().fold(0_u32, |sum, version| sum.saturating_add(version.terminating));
    (pods > 0).then(|| format!("{} still terminating", count(pods, "replica")))
}

fn shortfall(observation: &Observation) -> Option<String> {
    let ready = observation.wanted.ready;
    let desired = observation.desired?;
    (ready < desired).then(|| format!("{ready} of {desired} ready"))
}

/// Counted from pods: a previous version is never assumed to serve.
fn serving(observation: &Observation, memo: &Memo) -> Option<String> {
    let serves = |it: &&Version| memo.is_served_by(observation, it);
    let fails_its_check = |it: &Version| it.serves() && memo.has_failed_its_check(it);
    // The word "previous" tells it from the wanted version, where its label would not.
    let shares_label = || observation.previous.iter().filter(serves).any(|it| it.label == observation.wanted.label);
    let still_up: Vec<Text> = observation.previous.iter().filter(serves).map(|it| observation.name_of(it)).collect();
    match &still_up[..] {
        [] if observation.previous.iter().any(fails_its_check) => {
            Some("the previous version is still up, but failed its check".to_owned())
        }
        [] if observation.wanted.ready > 0 => shortfall(observation),
        [] if observation.desired.is_none() && !observation.per_node => None,
        [] => Some("nothing is serving".to_owned()),
        [name] if name.is_empty() || shares_label() => Some("previous version still serving".to_owned()),
        [name] => Some(format!("previous version {name} still serving")),
        _ => Some(format!("previous versions {} still serving", still_up.join(", "))),
    }
}
