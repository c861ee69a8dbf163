//! Joins what an operator or a scaler says with what the pods show. The pods outrank both.

use super::state::{State, Verdict};
use super::wording::{part_of, sentence};
use crate::observation::{Health, Observation, Operator};
use crate::reason::Reason;
use crate::text::Text;

impl Health {
    /// The state and the reason that it gives where the pods have no trouble.
    pub(super) fn verdict(self, of_pods: State) -> (State, Reason) {
        match self {
            Self::Ready => (State::Ready, Reason::READY),
            Self::Completed => (State::Ready, Reason::COMPLETED),
            Self::Deploying => (State::Deploying, Reason::OPERATOR_WORKING),
            Self::NotReady if of_pods == State::Deploying => (State::Deploying, Reason::OPERATOR_WORKING),
            Self::Paused => (State::Paused, Reason::PAUSED),
            Self::Degraded => (State::Degraded, Reason::OPERATOR_FAILURE),
            Self::NotReady | Self::Failed => (State::Failed, Reason::OPERATOR_FAILURE),
            Self::Down => (State::Down, Reason::OPERATOR_FAILURE),
            Self::Idle => (State::Idle, Reason::SCALED_TO_ZERO),
            Self::Suspended => (State::Suspended, Reason::SUSPENDED),
            Self::Unknown => (State::Unknown, Reason::NO_EVIDENCE),
        }
    }
}

fn severity(state: State) -> Option<usize> {
    [State::Degraded, State::Failed, State::Down].iter().position(|it| *it == state)
}

fn joined(first: &str, second: &str) -> Text {
    Vec::from_iter([first, second].into_iter().filter(|it| !it.is_empty())).join("; ").into()
}

pub(super) fn with_operator(of_pods: Verdict, observation: &Observation, operator: &Operator) -> Verdict {
    let Operator { health, message: said, .. } = operator;
    let (state, reason) = health.verdict(of_pods.state);
    let has_cause = observation.wanted.problem.as_ref().is_some_and(|problem| problem.definite);
    let is_at_rest = matches!(health, Health::Idle | Health::Suspended | Health::Completed);
    if is_at_rest && !has_cause {
        return Verdict { state, reason, message: sentence(observation, [Some(said.to_string())]) };
    }
    if *health == Health::Ready {
        return of_pods;
    }
    if of_pods.state.is_trouble() && (has_cause || !state.is_trouble()) {
        let is_worse = *health != Health::NotReady && severity(state) > severity(of_pods.state);
        let state = if is_worse { state } else { of_pods.state };
        return Verdict { state, reason: of_pods.reason, message: joined(&of_pods.message, said) };
    }
    let state = if severity(of_pods.state) > severity(state) { of_pods.state } else { state };
    let rest = match observation.controller.observed {
        true => of_pods.message,
        false => sentence(observation, []),
    };
    let owner = part_of(observation).filter(|_| state.is_trouble() && !of_pods.state.is_trouble());
    Verdict { state, reason, message: joined(&joined(said, &rest), &owner.unwrap_or_default()) }
}

/// A workload that rests at zero is not woken by a scaler that fails.
pub(super) fn with_scaler(verdict: Verdict, observation: &Observation) -> Verdict {
    let Some(fault) = observation.autoscaler.as_ref().and_then(|it| it.fault.as_deref()) else { return verdict };
    let (state, rest) = match verdict.state {
        State::Idle => (State::Failed, sentence(observation, [Some("nothing starts it from zero".to_owned())])),
        State::Ready => (State::Degraded, verdict.message),
        _ => return Verdict { message: joined(&verdict.message, fault), ..verdict },
    };
    Verdict { state, reason: Reason::SCALER_FAILING, message: joined(fault, &rest) }
}

/// Where nothing says how many replicas are wanted, having none is neither an outage nor a rest.
pub(super) fn without_pods(verdict: Verdict, observation: &Observation, had_replicas: bool) -> Verdict {
    let has_ended = observation.operator.as_ref().is_some_and(|it| it.health == Health::Completed);
    let is_empty = observation.pods_only && observation.batch.is_none() && !verdict.state.is_trouble();
    let is_lost = had_replicas && verdict.state == State::Ready && !has_ended;
    if observation.desired.is_some() || !(is_empty || is_lost) {
        return verdict;
    }
    let said = "its replicas have gone, and nothing says whether any is wanted";
    Verdict { state: State::Unknown, reason: Reason::NO_PODS, message: said.into() }
}
