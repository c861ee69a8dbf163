//! Transitions as rows.

use std::collections::{HashMap, HashSet};

use adsum_model::api::{History, Transition, TransitionEvent as Event, VersionInfo};
use adsum_model::{Kind, short_age};

use super::table::{Cell, Table, Tone};

/// As many characters of a commit as Git needs in a large repository.
const SHORT_COMMIT: usize = 12;

pub(crate) fn table(history: &History, with_workload: bool, wide: bool) -> Table {
    let table = Table::new(["TIME", "WHEN", "LOCATION", "WORKLOAD", "EVENT", "VERSION", "TOOK", "IMAGES", "DETAIL"]);
    let mut kinds = HashMap::<_, HashSet<_>>::new();
    for Transition { namespace, workload, workload_kind, .. } in &history.items {
        kinds.entry((namespace, workload)).or_default().insert(workload_kind);
    }
    let row = |transition @ Transition { time, location, namespace, workload, detail, .. }: &Transition| {
        let (word, tone) = event_label(detail.event, transition.workload_kind == Some(Kind::JOB));
        let name = transition.key().map(|key| match kinds[&(namespace, workload)].len() {
            1 => format!("{}/{}", key.namespace, key.name),
            _ => key.qualified_name(),
        });
        // Once for each version is enough.
        let opens = wide || matches!(detail.event, Event::Seen | Event::Started | Event::RolledBack | Event::Ready);
        let state = detail.state.filter(|_| detail.event == Event::Seen).map(|state| state.as_str().to_owned());
        let details = [state, Some(detail.message.clone()), detail.version.as_ref().filter(|_| opens).map(provenance)];
        vec![
            Cell::new(time.to_seconds()),
            Cell::new(format!("{} ago", short_age(history.time.since(*time)))),
            Cell::new(location),
            Cell::or_dash(name),
            Cell::new(word).toned(tone),
            Cell::or_dash(detail.version.as_ref().map(VersionInfo::name)),
            Cell::or_dash(detail.duration_seconds.map(|seconds| short_age(std::time::Duration::from_secs(seconds)))),
            Cell::or_dash(detail.version.as_ref().map(|version| version.images.join(","))),
            Cell::new(Vec::from_iter(details.into_iter().flatten().filter(|it| !it.is_empty())).join("; ")),
        ]
    };
    let with_workload = with_workload || kinds.values().any(|kinds| kinds.len() > 1);
    let table = table.with_rows(history.items.iter().map(row)).without_if(!with_workload, &["WORKLOAD"]);
    table.without(if wide { &["WHEN"] } else { &["TIME", "IMAGES"] })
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

fn event_label(event: Event, is_job: bool) -> (&'static str, Tone) {
    match event {
        Event::Ready if is_job => ("completed", Tone::Good),
        Event::Stopped if is_job => ("failed", Tone::Bad),
        Event::Seen => ("first seen", Tone::Plain),
        Event::Started => ("started", Tone::Busy),
        Event::RolledBack => ("rolled back", Tone::Warning),
        Event::Ready => ("ready", Tone::Good),
        Event::Stopped => ("stopped", Tone::Bad),
        Event::Paused => ("paused", Tone::Warning),
        Event::Resumed => ("resumed", Tone::Busy),
        Event::Degraded => ("degraded", Tone::Warning),
        Event::Down => ("down", Tone::Bad),
        Event::Recovered => ("recovered", Tone::Good),
        Event::Idle => ("idle", Tone::Plain),
        Event::Suspended => ("suspended", Tone::Plain),
        Event::Deleted => ("deleted", Tone::Plain),
        Event::WentSilent => ("went silent", Tone::Unknown),
        Event::Expired => ("expired", Tone::Unknown),
        Event::CameBack => ("came back", Tone::Plain),
        Event::Replaced => ("replaced", Tone::Warning),
        Event::Retired => ("retired", Tone::Plain),
        Event::Other => ("other", Tone::Faint),
    }
}
