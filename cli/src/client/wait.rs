//! `adsum wait`: asks the gate until it gives a verdict, or the time is up.

use std::time::Duration;

use adsum_model::api::{Filter, Gate, GateQuery, GateVerdict, NO_RUN_DUE, Pins};
use adsum_model::gate::GateTerms;
use adsum_model::{Reason, WorkloadRef, parse_duration, short_age};
use adsum_transport::{Endpoint, EndpointError};
use tokio::time::{Instant, sleep, timeout};

use super::selection::{LocationFlags, joined};
use crate::exit::Exit;
use crate::output::Format;
use crate::output::gate::Progress;

/// The gate gives collectors 8 s in all.
const ANSWER_DEADLINE: Duration = Duration::from_secs(12);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// The gate is told the timeout only after this, so that a run which was just started by hand is seen first.
const NEW_RUN_DELAY: Duration = Duration::from_secs(2);
/// While only unknown locations are in the way, each question may cost every other cluster a read.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 passed, 1 failed, 2 usage, 3 timed out, 4 cannot tell.

Examples:
  kubectl apply -f web.yaml && adsum wait shop/web --current --location eu-1
  adsum wait shop/web --image shop/web:2.4.0 --env prod
  adsum wait web -n shop --annotation example.com/commit=$GIT_SHA -l tier=edge --max-unknown 5%")]
pub(crate) struct Arguments {
    /// The workload
    #[arg(value_name = "NS/NAME")]
    workload: WorkloadRef,
    /// How to print the verdict
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    pass: PassFlags,
    /// The workload's namespace
    #[arg(short, long, value_name = "NS", help_heading = "Selecting")]
    namespace: Option<String>,
    #[command(flatten)]
    selection: LocationFlags,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(next_help_heading = "Target (all that are given must hold)")]
struct TargetFlags {
    /// The template has this image, by its digest or a tag other than latest; may be repeated
    #[arg(long, value_name = "REF")]
    image: Vec<String>,
    /// The template's app.kubernetes.io/version label, or its first image's tag, is this
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// The template has this annotation
    #[arg(long, value_name = "K=V")]
    annotation: Option<String>,
    /// Whatever each cluster holds now, read afresh. Use it straight after kubectl apply
    #[arg(long)]
    current: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Passing")]
struct PassFlags {
    /// ready: every wanted replica is up. done: and no other version has a pod left
    #[arg(long, value_name = "STAGE", default_value = "ready", value_parser = ["ready", "done"])]
    until: String,
    /// Every replica must then stay up for this long [default: until each has been up for 15s]
    #[arg(long, value_name = "TIME")]
    hold: Option<String>,
    /// How long a failure is given to heal [default: 20s]
    #[arg(long, value_name = "TIME")]
    patience: Option<String>,
    /// When to give up. With 0s it asks once
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
    /// How many locations may be out of sight, such as 2 or 5% [default: 0]
    #[arg(long, value_name = "N")]
    max_unknown: Option<String>,
    /// How many may have failed [default: 0]
    #[arg(long, value_name = "N")]
    max_failed: Option<String>,
    /// Let a location pass that has the target and wants no replica, or whose CronJob has yet to start a run of it
    #[arg(long)]
    allow_idle: bool,
    /// Every selected location must have the workload, as they must in a first release, or if named with --location
    #[arg(long)]
    everywhere: bool,
}

fn query(filter: Filter, target: TargetFlags, pass: PassFlags) -> GateQuery {
    GateQuery {
        workload: filter.workload.unwrap_or_default(),
        namespace: filter.namespace,
        location: filter.location,
        selector: filter.selector,
        env: filter.env,
        image: joined(&target.image),
        version: target.version,
        annotation: target.annotation,
        current: Some(target.current),
        until: Some(pass.until),
        hold: pass.hold,
        patience: pass.patience,
        max_unknown: pass.max_unknown,
        max_failed: pass.max_failed,
        allow_idle: Some(pass.allow_idle),
        everywhere: Some(pass.everywhere),
        ..GateQuery::default()
    }
}

/// Only the verdict decides the exit code. Write errors are ignored, since a broken pipe would exit with 0.
pub(crate) async fn run(arguments: Arguments) -> Result<(), Exit> {
    let Arguments { workload, output, target, pass, namespace, selection } = arguments;
    let limit = pass.timeout;
    let mut query = query(selection.filter(Some(&workload), namespace)?, target, pass);
    if GateTerms::try_from(&query).map_err(Exit::usage)?.hold.is_some_and(|hold| !hold.is_zero() && hold >= limit) {
        return Err(Exit::usage("--hold must be shorter than --timeout"));
    }
    let endpoint = selection.connection.for_client().map_err(Exit::usage)?;
    let started = Instant::now();
    let mut pins = Pins::default();
    let mut progress = Progress::new(output);
    let mut pause = POLL_INTERVAL;
    let last = loop {
        let is_last = started.elapsed() >= limit;
        query.waited = Some(format!("{}ms", started.elapsed().as_millis()));
        if is_last {
            // A location that is failing when the time is up has failed.
            query.patience.get_or_insert_with(|| "0s".to_owned());
        }
        let answer = ask(&endpoint, &query, &pins).await?;
        let verdict = answer.as_ref().ok().map(|gate| gate.verdict);
        let left = limit.saturating_sub(started.elapsed());
        let has_code = |code: &str| answer.iter().flat_map(|gate| &gate.locations).any(|it| it.code == code);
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
        progress.show(answer.as_ref(), started.elapsed());
        if let Ok(gate) = answer {
            // It stays the same workload, even if another namespace comes to have its name.
            query.workload = gate.workload;
            pins.pins.extend(gate.locations.into_iter().filter(|it| !it.pin.is_empty()).map(|it| (it.name, it.pin)));
        }
        pause =
            if verdict == Some(GateVerdict::Unknown) { (pause * 5 / 4).min(MAX_POLL_INTERVAL) } else { POLL_INTERVAL };
        sleep(pause.min(left)).await;
    };
    let gate = last.map_err(Exit::cannot_tell)?;
    progress.finish(&gate, started.elapsed());
    let Gate { verdict, workload, reason, .. } = gate;
    let limit = short_age(limit);
    match verdict {
        GateVerdict::Passed => Ok(()),
        GateVerdict::Failed => Err(Exit::failed(format!("{workload} failed: {reason}"))),
        GateVerdict::Pending => Err(Exit::timed_out(format!("{workload} timed out after {limit}: {reason}"))),
        GateVerdict::Unknown => Err(Exit::cannot_tell(format!("{workload}: {reason}"))),
    }
}

/// The inner error is one that may pass, as when the aggregator restarts.
async fn ask(endpoint: &Endpoint, query: &GateQuery, pins: &Pins) -> Result<Result<Gate, String>, Exit> {
    match timeout(ANSWER_DEADLINE, endpoint.post_with_query("/v1/gate", query, pins)).await {
        Err(_) => Ok(Err("the aggregator does not answer".to_owned())),
        Ok(Err(EndpointError::Refused(refusal))) if refusal.status < 429 => Err(match refusal.code.as_str() {
            "bad_request" | "unknown_environment" => Exit::usage(refusal.message),
            _ => Exit::cannot_tell(refusal.message),
        }),
        Ok(answer) => Ok(answer.map_err(|error| error.to_string())),
    }
}
