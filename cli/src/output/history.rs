//! Transitions as rows.

use adsum_model::api::{History, Transition, TransitionEvent, VersionInfo};
use adsum_model::time::short_age;

use super::table::{Cell, Table, Tone};

/// As many characters of a commit as Git needs in a large repository.
const SHORT_COMMIT: usize = 12;

pub(crate) fn table(history: &History, with_workload: bool, wide: bool) -> Table {
    let mut table =
        Table::new(["TIME", "WHEN", "LOCATION", "WORKLOAD", "EVENT", "VERSION", "TOOK", "IMAGES", "DETAIL"]);
    table.rows.extend(history.items.iter().map(
        |Transition { time, location, namespace, workload, detail, .. }| {
            let (word, tone) = event_label(detail.event);
            // Once for each version is enough.
            let opens = wide
                || matches!(
                    detail.event,
                    TransitionEvent::Seen
                        | TransitionEvent::Started
                        | TransitionEvent::RolledBack
                        | TransitionEvent::Ready
                );
            let state =
                detail.state.filter(|_| detail.event == TransitionEvent::Seen).map(|state| state.as_str().to_owned());
            let details =
                [state, Some(detail.message.clone()), detail.version.as_ref().filter(|_| opens).map(provenance)];
            vec![
                Cell::new(time.to_seconds()),
                Cell::new(format!("{} ago", short_age(history.time.since(*time)))),
                Cell::new(location.as_str()),
                Cell::or_dash(
                    namespace.as_ref().zip(workload.as_ref()).map(|(namespace, name)| format!("{namespace}/{name}")),
                ),
                Cell::new(word).toned(tone),
                Cell::or_dash(detail.version.as_ref().map(VersionInfo::name)),
                Cell::or_dash(
                    detail.duration_seconds.map(|seconds| short_age(std::time::Duration::from_secs(seconds))),
                ),
                Cell::or_dash(detail.version.as_ref().map(|version| version.images.join(","))),
                Cell::new(Vec::from_iter(details.into_iter().flatten().filter(|it| !it.is_empty())).join("; ")),
            ]
        },
    ));
    let table = table.without(if wide { &["WHEN"] } else { &["TIME", "IMAGES"] });
    if with_workload { table } else { table.without(&["WORKLOAD"]) }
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

fn event_label(event: TransitionEvent) -> (&'static str, Tone) {
    match event {
        TransitionEvent::Seen => ("first seen", Tone::Plain),
        TransitionEvent::Started => ("started", Tone::Busy),
        TransitionEvent::RolledBack => ("rolled back", Tone::Warning),
        TransitionEvent::Ready => ("ready", Tone::Good),
        TransitionEvent::Stopped => ("stopped", Tone::Bad),
        TransitionEvent::Paused => ("paused", Tone::Warning),
        TransitionEvent::Resumed => ("resumed", Tone::Busy),
        TransitionEvent::Degraded => ("degraded", Tone::Warning),
        TransitionEvent::Down => ("down", Tone::Bad),
        TransitionEvent::Recovered => ("recovered", Tone::Good),
        TransitionEvent::Idle => ("idle", Tone::Plain),
        TransitionEvent::Suspended => ("suspended", Tone::Plain),
        TransitionEvent::Deleted => ("deleted", Tone::Plain),
        TransitionEvent::WentSilent => ("went silent", Tone::Unknown),
        TransitionEvent::Expired => ("expired", Tone::Unknown),
        TransitionEvent::CameBack => ("came back", Tone::Plain),
        TransitionEvent::Replaced => ("replaced", Tone::Warning),
        TransitionEvent::Retired => ("retired", Tone::Plain),
        TransitionEvent::Other => ("other", Tone::Faint),
    }
}
