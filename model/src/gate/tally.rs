//! From each location's outcome to one verdict.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::terms::GateTerms;
use crate::api::{Gate, GateCounts, GateLocation, GateOutcome, GateVerdict, NO_RUN_DUE, Unseen};
use crate::text::{count, first_few};
use crate::time::Timestamp;

/// The most causes that a reason names.
const MAX_CAUSES: usize = 3;

/// Each location comes with whether the gate must wait for it, however many may be unknown.
pub(super) fn tally(
    workload: &str,
    terms: &GateTerms,
    assessed: impl Iterator<Item = (GateLocation, bool)>,
    oldest_proof: Option<Timestamp>,
    now: Timestamp,
) -> Gate {
    let (locations, awaited): (Vec<_>, Vec<_>) = assessed.unzip();
    let awaited = awaited.contains(&true);
    let with = |outcome| locations.iter().filter(|it| it.outcome == outcome).count() as u32;
    let counts = GateCounts {
        passed: with(GateOutcome::Passed),
        pending: with(GateOutcome::Pending),
        failed: with(GateOutcome::Failed),
        unknown: with(GateOutcome::Unknown),
        missing: with(GateOutcome::Missing),
        absent: with(GateOutcome::Absent),
    };
    let counted = locations.len() as u32 - counts.absent;
    // However much is tolerated, some location has to pass.
    let verdict = match counts {
        GateCounts { failed, .. } if failed > terms.max_failed.of(counted) => GateVerdict::Failed,
        _ if locations.iter().any(|it| it.code == NO_RUN_DUE) => GateVerdict::Unknown,
        GateCounts { pending: 1.., .. } | GateCounts { missing: 1.., .. } => GateVerdict::Pending,
        GateCounts { unknown, .. } if awaited || unknown > terms.max_unknown.of(counted) => GateVerdict::Unknown,
        GateCounts { passed: 1.., .. } => GateVerdict::Passed,
        GateCounts { unknown: 1.., .. } => GateVerdict::Unknown,
        GateCounts { failed: 1.., .. } => GateVerdict::Failed,
        GateCounts { absent: 1.., .. } => GateVerdict::Pending,
        _ => GateVerdict::Unknown,
    };
    let reason = match counted {
        0 if locations.is_empty() => "no location is selected".to_owned(),
        0 => format!("no selected location has {workload}"),
        _ => reason(verdict, &locations, format!("{} of {} passed", counts.passed, count(counted, "location"))),
    };
    let unknown = locations.iter().filter(|it| it.outcome == GateOutcome::Unknown);
    Gate {
        passed: verdict == GateVerdict::Passed,
        verdict,
        reason,
        fresh: counts.unknown == 0 && !locations.is_empty(),
        age_seconds: oldest_proof.map_or(0, |oldest| now.since(oldest).as_secs()),
        workload: workload.to_owned(),
        counts,
        unseen: unknown.map(|it| Unseen { location: it.name.clone(), message: it.message.clone() }).collect(),
        locations,
        other_commits: Vec::new(),
        unknown_names: Vec::new(),
        time: now,
    }
}

/// The tally, and then the causes: first those that decided, and of those the most common.
fn reason(verdict: GateVerdict, locations: &[GateLocation], tally: String) -> String {
    let mut by_cause: BTreeMap<(GateOutcome, &str), Vec<&GateLocation>> = BTreeMap::new();
    for location in locations.iter().filter(|it| !matches!(it.outcome, GateOutcome::Passed | GateOutcome::Absent)) {
        by_cause.entry((location.outcome, &location.code)).or_default().push(location);
    }
    let mut causes: Vec<Vec<&GateLocation>> = by_cause.into_values().collect();
    let decided = |outcome| match verdict {
        GateVerdict::Failed => outcome == GateOutcome::Failed,
        GateVerdict::Unknown => outcome == GateOutcome::Unknown,
        _ => matches!(outcome, GateOutcome::Pending | GateOutcome::Missing),
    };
    causes.sort_by_key(|alike| {
        let no_run_due = verdict == GateVerdict::Unknown && alike[0].code == NO_RUN_DUE;
        Reverse((no_run_due, decided(alike[0].outcome), alike.len()))
    });
    let said = causes.iter().take(MAX_CAUSES).map(|alike| {
        let names = first_few(alike.iter().map(|it| it.name.as_str()));
        format!("{} in {names}: {}", alike[0].outcome.as_str(), alike[0].message)
    });
    let more = (causes.len() > MAX_CAUSES).then(|| count((causes.len() - MAX_CAUSES) as u32, "more cause"));
    std::iter::once(tally).chain(said).chain(more).collect::<Vec<_>>().join("; ")
}
