//! Transitions as rows.

use std::collections::HashSet;
use std::time::Duration;

use adsum_model::api::{History, Transition, TransitionDetail, TransitionEvent as Event, VersionInfo};
use adsum_model::{Kind, LocationName, Reason, Text, WorkloadKey, first_few, short_age};

use super::table::{Cell, Table, Tone};
use crate::times::LocalTime;

/// As many characters of a commit as Git needs in a large repository.
const SHORT_COMMIT: usize = 12;

/// A transition in words. One alert or silence of several locations is one row.
pub(super) struct Row<'a> {
    pub(super) transition: &'a Transition,
    pub(super) locations: Vec<&'a LocationName>,
    pub(super) workload: Option<String>,
    pub(super) event: (&'static str, Tone),
    pub(super) took: Option<String>,
    pub(super) detail: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Columns {
    pub(crate) workload: bool,
    /// The time of day, in place of the age.
    pub(crate) time: bool,
    pub(crate) wide: bool,
}

/// The namespaces and names that workloads of several kinds have.
fn shared_names(history: &History) -> HashSet<(Text, Text)> {
    let keys = HashSet::<WorkloadKey>::from_iter(history.items.iter().filter_map(Transition::key));
    let mut seen = HashSet::new();
    keys.into_iter().map(|key| (key.namespace, key.name)).filter(|name| !seen.insert(name.clone())).collect()
}

/// Newest first.
pub(super) fn rows<'a>(history: &'a History, local: &LocalTime, wide: bool) -> Vec<Row<'a>> {
    let shared_names = shared_names(history);
    let is_one = |one: &Transition, other: &Transition| {
        one.detail.event.is_of_alerts()
            && (one.time, one.key(), &one.detail) == (other.time, other.key(), &other.detail)
    };
    let row = |alike: &'a [Transition]| {
        let transition @ Transition { detail, .. } = &alike[0];
        Row {
            transition,
            locations: alike.iter().rev().map(|it| &it.location).collect(),
            workload: transition.key().map(|key| {
                match shared_names.contains(&(key.namespace.clone(), key.name.clone())) {
                    true => key.qualified_name(),
                    false => format!("{}/{}", key.namespace, key.name),
                }
            }),
            event: event_label(detail, transition.workload_kind.as_ref()),
            took: detail.duration_seconds.map(|seconds| short_age(Duration::from_secs(seconds))),
            detail: in_words(detail, local, wide),
        }
    };
    history.items.chunk_by(is_one).map(row).collect()
}

fn in_words(detail: &TransitionDetail, local: &LocalTime, wide: bool) -> String {
    let is_first = detail.event == Event::Seen;
    // Once for each version is enough, and a change by hand is told by its fields.
    let opens = wide || detail.event.opens_a_version() || detail.event == Event::Ready;
    let version = detail.version.as_ref().filter(|_| opens && !is_restart(detail));
    let parts = [
        detail.state.filter(|_| is_first).map(|state| state.as_str().to_owned()),
        Some(detail.message.clone()),
        detail.change.as_ref().filter(|_| is_first).map(|change| {
            let time = change.time().map(|time| format!(" at {}", local.show(time))).unwrap_or_default();
            format!("last changed{time}: {change}")
        }),
        detail.until.map(|until| format!("until {}", local.show(until))),
        detail.comment.clone(),
        version.map(provenance),
    ];
    Vec::from_iter(parts.into_iter().flatten().filter(|it| !it.is_empty())).join("; ")
}

fn is_restart(detail: &TransitionDetail) -> bool {
    detail.event == Event::Started && detail.change.as_ref().is_some_and(|change| change.is_restart())
}

pub(crate) fn table(history: &History, columns: Columns) -> Table {
    let local = LocalTime::now();
    let row = |Row {
                   transition: Transition { time, detail, .. },
                   locations,
                   workload,
                   event: (word, tone),
                   took,
                   detail: words,
               }| {
        vec![
            Cell::new(if columns.time { local.show(*time) } else { time.to_seconds() }),
            Cell::new(time.ago(history.time)),
            Cell::new(first_few(locations)),
            Cell::or_dash(workload),
            Cell::new(word).toned(tone),
            Cell::or_dash(detail.version.as_ref().map(VersionInfo::name)),
            Cell::or_dash(took),
            Cell::or_dash(detail.version.as_ref().map(|version| version.images.join(","))),
            Cell::new(words),
        ]
    };
    let table = Table::new(["TIME", "WHEN", "LOCATION", "WORKLOAD", "EVENT", "VERSION", "TOOK", "IMAGES", "DETAIL"]);
    let with_workload = columns.workload || !shared_names(history).is_empty();
    let table = table.with_rows(rows(history, &local, columns.wide).into_iter().map(row));
    let table = table.without_if(!with_workload, &["WORKLOAD"]).without_if(!columns.wide, &["IMAGES"]);
    table.without(&[if columns.wide || columns.time { "WHEN" } else { "TIME" }])
}

/// A version's commit and change cause; empty if it has neither.
pub(super) fn provenance(version: &VersionInfo) -> String {
    let commit = version.commit.as_deref().map(|commit| match commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        true => format!("commit {commit:.SHORT_COMMIT$}"),
        false => format!("commit {commit}"),
    });
    let commit = commit.or_else(|| version.edited.then(|| "changed without a new commit".to_owned()));
    Vec::from_iter(commit.into_iter().chain(version.change_cause.clone())).join(": ")
}

fn event_label(detail: &TransitionDetail, kind: Option<&Kind>) -> (&'static str, Tone) {
    let is_cron = kind == Some(&Kind::CRON_JOB);
    let has_runs = is_cron || kind == Some(&Kind::JOB) || kind == Some(&Kind::POD);
    match detail.event {
        Event::Started if is_restart(detail) => ("restarted", Tone::Busy),
        Event::Started if is_cron => ("scheduled", Tone::Busy),
        Event::Ready if detail.reason == Some(Reason::COMPLETED) => ("completed", Tone::Good),
        // Only a rollout that was seen to start has a duration. A version that was up can fail too.
        Event::Stopped if has_runs || detail.duration_seconds.is_none() => ("failed", Tone::Bad),
        Event::Seen => ("first seen", Tone::Plain),
        Event::Started => ("started", Tone::Busy),
        Event::RolledBack => ("rolled back to", Tone::Warning),
        Event::Ready => ("ready", Tone::Good),
        Event::Stopped => ("stopped", Tone::Bad),
        Event::Paused => ("paused", Tone::Warning),
        Event::Serving => ("serving again", Tone::Busy),
        Event::Resumed => ("resumed", Tone::Busy),
        Event::Degraded => ("degraded", Tone::Warning),
        Event::Down => ("down", Tone::Bad),
        Event::Cause => ("cause", Tone::Bad),
        Event::Scaled => ("scaled", Tone::Plain),
        Event::Recovered => ("recovered", Tone::Good),
        Event::Idle => ("idle", Tone::Plain),
        Event::Suspended => ("suspended", Tone::Plain),
        Event::Deleted => ("deleted", Tone::Plain),
        Event::WentSilent => ("went silent", Tone::Unknown),
        Event::Expired => ("expired", Tone::Unknown),
        Event::CameBack => ("came back", Tone::Plain),
        Event::Replaced => ("replaced", Tone::Warning),
        Event::Retired => ("retired", Tone::Plain),
        Event::AlertFired => ("alert fired", Tone::Bad),
        Event::AlertResolved => ("alert resolved", Tone::Good),
        Event::Silenced => ("silenced", Tone::Warning),
        Event::SilenceEnded => ("silence ended", Tone::Plain),
        Event::Other => ("other", Tone::Faint),
    }
}
