//! `adsum wait`: asks the gate until it gives a verdict, or the time is up.

mod flags;
mod manifest;

use std::time::Duration;

use adsum_model::api::{
    AWAITING_TARGET, Gate, GateLocation, GateQuery, GateVerdict, NO_RUN_DUE, NameType, Pins, UnknownName,
};
use adsum_model::gate::GateTerms;
use adsum_model::spelling::{did_you_mean, is_one_slip};
use adsum_model::{Reason, short_age};
use adsum_transport::{Endpoint, EndpointError};
use tokio::time::{Instant, sleep, timeout};

pub(crate) use self::flags::Arguments;
use super::checkout::Checkout;
use crate::exit::Exit;
use crate::output::gate::Progress;

/// The gate gives collectors 8 s in all.
const ANSWER_DEADLINE: Duration = Duration::from_secs(12);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// The gate is told the timeout only after this, so that a run which was just started by hand is seen first.
const NEW_RUN_DELAY: Duration = Duration::from_secs(2);
/// While only unknown locations are in the way, each question may cost every other cluster a read.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(5);
/// How long something that was just applied is given to make the workload.
const TYPO_DELAY: Duration = Duration::from_secs(10);

/// Only the verdict decides the exit code. Write errors are ignored, since a broken pipe would exit with 0.
pub(crate) async fn run(arguments: Arguments) -> Result<(), Exit> {
    let mut query = arguments.query()?;
    let Arguments { output, subject, target, pass, selection, .. } = arguments;
    let limit = pass.timeout;
    let mut checkout = match &target.commit {
        Some(commit) => Some(Checkout::of(commit).await.map_err(Exit::usage)?),
        None => None,
    };
    query.commit = checkout.as_ref().map(|checkout| checkout.commit.clone());
    let hold = GateTerms::new(&query, !subject.file.is_empty()).map_err(Exit::usage)?.hold;
    if hold.is_some_and(|hold| !hold.is_zero() && hold >= limit) {
        return Err(Exit::usage("--hold must be shorter than --timeout"));
    }
    let endpoint = selection.connection.for_client().map_err(Exit::usage)?;
    let mut pins = Pins { workloads: manifest::read(&subject.file)?, ..Pins::default() };
    let started = Instant::now();
    let mut progress = Progress::new(output);
    let mut pause = POLL_INTERVAL;
    let mut told = Vec::new();
    let mut is_mistyped = false;
    let last = loop {
        let is_last = started.elapsed() >= limit;
        query.waited = Some(format!("{}ms", started.elapsed().as_millis()));
        if is_last {
            // A location that is failing when the time is up has failed.
            query.patience.get_or_insert_with(|| "0s".to_owned());
        }
        let asked = Instant::now();
        let answer = ask(&endpoint, &query, &pins).await?;
        if let Some((checkout, gate)) = checkout.as_mut().zip(answer.as_ref().ok())
            && checkout.learn(&gate.other_commits).await
        {
            // The answer was given without that knowledge.
            (query.later, query.earlier) = checkout.later_and_earlier();
            continue;
        }
        let verdict = answer.as_ref().ok().map(|gate| gate.verdict);
        let left = limit.saturating_sub(started.elapsed());
        let has_code = |code: &str| answer.iter().flat_map(|gate| &gate.locations).any(|it| it.code == code);
        if let Some(gate) = answer.as_ref().ok().filter(|_| !is_last && started.elapsed() >= TYPO_DELAY)
            && has_a_typo(&endpoint, &query, gate, target.current).await
        {
            is_mistyped = true;
            break answer;
        }
        if query.timeout.is_none() && has_code(&Reason::AWAITING_RUN.0) {
            let has_shown = started.elapsed() >= NEW_RUN_DELAY.min(limit);
            query.timeout = has_shown.then(|| format!("{}ms", limit.as_millis()));
        } else if matches!(verdict, Some(GateVerdict::Passed | GateVerdict::Failed))
            || has_code(NO_RUN_DUE)
            || is_last
            || (left.is_zero() && verdict != Some(GateVerdict::Pending))
        {
            break answer;
        }
        for UnknownName { message, .. } in answer.iter().flat_map(|gate| &gate.unknown_names) {
            if !told.contains(message) {
                progress.note(&format!("{message} Waiting, in case it is new."));
                told.push(message.clone());
            }
        }
        progress.show(answer.as_ref(), started.elapsed());
        if let Ok(gate) = answer {
            // It stays the same workload, even if another namespace comes to have its name.
            if !query.workload.is_empty() {
                query.workload = gate.workload;
            }
            pins.pins.extend(gate.locations.into_iter().filter(|it| !it.pin.is_empty()).map(|it| (it.name, it.pin)));
        }
        pause =
            if verdict == Some(GateVerdict::Unknown) { (pause * 5 / 4).min(MAX_POLL_INTERVAL) } else { POLL_INTERVAL };
        // A gate on hundreds of workloads in hundreds of locations must leave the aggregator time for other work.
        sleep(pause.max(asked.elapsed().min(MAX_POLL_INTERVAL)).min(left)).await;
    };
    let gate = last.map_err(Exit::cannot_tell)?;
    progress.finish(&gate, started.elapsed());
    let reason = explained(&gate);
    let Gate { verdict, workload, .. } = gate;
    let limit = short_age(limit);
    match verdict {
        GateVerdict::Passed => Ok(()),
        GateVerdict::Failed => Err(Exit::failed(format!("{workload} failed: {reason}"))),
        GateVerdict::Pending if is_mistyped => Err(Exit::timed_out(format!("gave up on {workload}: {reason}"))),
        GateVerdict::Pending => Err(Exit::timed_out(format!("{workload} timed out after {limit}: {reason}"))),
        GateVerdict::Unknown => Err(Exit::cannot_tell(format!("{workload}: {reason}"))),
    }
}

/// A near miss alone is no typo, since the wait may have begun before a first deployment. It is one if `--current` says
/// that the workload has been applied, or if the near name has the very target that is awaited.
async fn has_a_typo(endpoint: &Endpoint, query: &GateQuery, gate: &Gate, is_current: bool) -> bool {
    let unknown = gate.unknown_names.iter().filter(|_| gate.verdict == GateVerdict::Pending && gate.fresh);
    let mut slips = unknown.filter(|it| matches!(it.of, NameType::Workload | NameType::Release));
    let slip = slips.find_map(|it| Some((it.of, it.suggestions.iter().find(|near| is_one_slip(&it.name, near))?)));
    match slip {
        Some(_) if is_current => true,
        Some((NameType::Workload, near)) => {
            let of_near = GateQuery { workload: near.clone(), ..query.clone() };
            let has_target = |it: &GateLocation| !it.version.is_empty() && it.code != AWAITING_TARGET;
            matches!(ask(endpoint, &of_near, &Pins::default()).await, Ok(Ok(gate)) if gate.locations.iter().any(has_target))
        }
        _ => false,
    }
}

/// The gate's reason, and what may have been mistyped.
fn explained(Gate { reason, unknown_names, .. }: &Gate) -> String {
    let said = |it: &UnknownName| match reason.contains(&it.name) {
        true => did_you_mean(&it.suggestions),
        false => format!(" {}", it.message),
    };
    let hints = String::from_iter(unknown_names.iter().map(said));
    if hints.is_empty() { reason.clone() } else { format!("{reason}.{hints}") }
}

/// The inner error is one that may pass, as when the aggregator restarts.
async fn ask(endpoint: &Endpoint, query: &GateQuery, pins: &Pins) -> Result<Result<Gate, String>, Exit> {
    match timeout(ANSWER_DEADLINE, endpoint.post_with_query("/v1/gate", query, pins)).await {
        Err(_) => Ok(Err("the aggregator does not answer".to_owned())),
        Ok(Err(EndpointError::Refused(refusal))) if refusal.is_final() => Err(match refusal.code.as_str() {
            "bad_request" | "unknown_environment" => Exit::usage(refusal.message),
            _ => Exit::cannot_tell(refusal.message),
        }),
        Ok(answer) => Ok(answer.map_err(|error| error.to_string())),
    }
}
