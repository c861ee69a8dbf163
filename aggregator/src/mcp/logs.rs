//! The tool `logs`. It is a session like any other, so it is authorised and audited in the same way.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{StateOrMissing, Unseen};
use adsum_model::link::Refusal;
use adsum_model::session::{Action, ChosenReplica, Logs, ReplicaChoice, SessionRequest, code};
use adsum_model::{LocationName, State, WorkloadRef, as_typed, capped, parse_duration};
use adsum_transport::{Packet, Tunnel};
use tokio::time::timeout;

use super::answer::{Answer, data, escaped, names, saying};
use super::server::ToolAnswer;
use super::tools::Arguments;
use crate::query::{QueryError, Reader};
use crate::selection::SelectedView;
use crate::sessions::{SessionAttempt, Sessions};
use crate::state::{LocatedEntry, freshness_proof};

/// Less than other answers have, since times and ids take under two bytes a token.
const MAX_BYTES: usize = 3_400;
const DEFAULT_TAIL: u32 = 50;
const MAX_TAIL: u32 = 500;
const MAX_LINE_CHARS: usize = 500;
/// Of the end of the log, while it is read.
const KEPT_BYTES: usize = 256 << 10;
const DEADLINE: Duration = Duration::from_secs(20);

struct Target {
    workload: WorkloadRef,
    location: LocationName,
    passed_over: Vec<LocationName>,
    unseen: Vec<Unseen>,
}

/// The location in which the workload is worst off. One that cannot be seen, or allows no logs, comes last.
fn choose(selected: SelectedView<'_>) -> Result<Target, QueryError> {
    let mut found = Vec::from_iter(selected.entries(None).filter(|it| selected.is_first_of_its_name(it)));
    found.sort_by_cached_key(|LocatedEntry { location, entry }| {
        let state = entry.state_under(freshness_proof(location, entry, selected.basis()));
        let trouble = if state.is_settled() { usize::MAX } else { StateOrMissing::Of(state).urgency() };
        (state == State::Unknown, !location.allows().iter().any(|it| it == "logs"), trouble)
    });
    let (first, others) = found.split_first().ok_or_else(|| QueryError::NoRecord(selected.why_no_record()))?;
    Ok(Target {
        workload: (&first.entry.key).into(),
        location: first.location.name.clone(),
        passed_over: others.iter().map(|it| it.location.name.clone()).collect(),
        unseen: selected.unseen(),
    })
}

/// Returns the end of the log.
async fn fetch(attempt: SessionAttempt) -> Result<(ChosenReplica, Vec<u8>), Refusal> {
    let mut session = attempt.open(std::future::pending()).await?;
    let (mut client, _other_end) = Tunnel::pair().await;
    let mut log = Vec::new();
    let keep = |packet| {
        if let Packet::Bytes(bytes) = packet {
            log.extend_from_slice(&bytes[1..]);
            log.drain(..log.len().saturating_sub(KEPT_BYTES));
        }
        Vec::new()
    };
    let ended = timeout(DEADLINE, session.relay(&mut client, |_| Ok(Vec::new()), keep)).await;
    let ended = ended.unwrap_or_else(|_| Err(Refusal::new(code::LINK_LOST, "the log did not arrive in time")));
    let picked = session.picked.clone();
    session.end(&ended).await;
    ended.map(|_| (picked, log))
}

/// As many of the last lines as fit.
fn last_lines(log: &str, mut room: usize) -> Vec<String> {
    let lines = log.lines().rev().map(|line| escaped(&capped(&line.replace('\t', " "), MAX_LINE_CHARS)));
    let mut lines = Vec::from_iter(lines.map_while(|line| {
        room = room.checked_sub(line.len() + 1)?;
        Some(line)
    }));
    lines.reverse();
    lines
}

pub(super) async fn read(reader: &Reader, sessions: Arc<Sessions>, arguments: &Arguments) -> ToolAnswer {
    let (selection, _) = reader.select_workload(&arguments.filter()).map_err(|error| error.to_string())?;
    let Target { workload, location, passed_over, unseen } =
        selection.read(&reader.shared, choose).map_err(|error| error.to_string())?;
    let since = arguments.since.as_deref().map(parse_duration).transpose()?;
    let logs = Logs {
        previous: arguments.previous,
        tail: Some(arguments.tail.unwrap_or(DEFAULT_TAIL).min(MAX_TAIL)),
        since_seconds: since.map(|since| u32::try_from(since.as_secs()).unwrap_or(u32::MAX)),
        ..Logs::default()
    };
    let choice =
        ReplicaChoice { replica: arguments.replica.clone(), container: arguments.container.clone(), version: None };
    let request = SessionRequest { workload: workload.clone(), choice, action: Action::Logs(logs) };
    let refused = |why: Refusal| format!("No log was read in {location}: {}", data(why.message));
    let attempt =
        SessionAttempt::new(sessions, reader.caller.clone(), "mcp", location.clone(), request).map_err(refused)?;
    // A task of its own ends the audit entry even if the caller leaves.
    let (picked, log) = tokio::spawn(fetch(attempt)).await.map_err(|error| error.to_string())?.map_err(refused)?;

    let run = if picked.previous { "the last run that ended" } else { "the present run" };
    let container = data(&picked.container);
    let replica = data(&picked.replica);
    let problem = saying(picked.problem.as_deref().unwrap_or_default());
    let headline = format!(
        "{} in {location}, {run} of container {container} of replica {replica}{problem}",
        as_typed(&workload.to_string())
    );
    let mut answer = Answer::new(headline, reader.shared.now(), &unseen);
    answer.note(match passed_over.is_empty() {
        true => "No other replica was read.".to_owned(),
        false => format!("No other replica was read. It also runs in {}.", names(&passed_over)),
    });
    let opening = answer.finish(reader.access());
    let log = String::from_utf8_lossy(&log);
    let lines = last_lines(&log, MAX_BYTES.saturating_sub(opening.len()));
    Ok(format!(
        "{opening}\n\nThe last {} of {} lines that were read:\n<data>\n{}\n</data>",
        lines.len(),
        log.lines().count(),
        lines.join("\n")
    ))
}
