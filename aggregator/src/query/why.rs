//! One workload's causes, grouped across the fleet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use adsum_model::Text;
use adsum_model::api::{Cause, CauseDetail, Deletion, StateOrMissing, Why};
use adsum_model::freshness::Freshness;
use adsum_model::names::{LocationName, WorkloadRef};
use adsum_model::reason::Reason;
use adsum_model::record::Judgement;
use adsum_model::text::count;
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;

use super::causes::{gist, words};
use super::last_worked::{self, Case};
use crate::grouping::grouped;
use crate::selection::Selection;
use crate::state::{FreshnessPolicy, View, listed, serves_nothing};

/// It has no deletions until [`add_deletions`] is called, since those need the store.
pub(crate) fn answer(
    view: &View,
    selection: &Selection,
    workload: &WorkloadRef,
    policy: &FreshnessPolicy,
    now: Timestamp,
) -> Why {
    let (mut states, mut cases) = (BTreeMap::new(), Vec::new());
    let mut unseen = selection.unseen(view, policy, now);
    for (location, entry) in view.worst_in_each_location(workload, |name| selection.has_location(name)) {
        let Some(entry) = entry.filter(|entry| selection.has_entry(entry)) else { continue };
        let freshness_proof = listed(location, entry, policy.at(now));
        let state = entry.state_under(freshness_proof);
        *states.entry(StateOrMissing::Of(state)).or_default() += 1;
        match &entry.judged {
            _ if state == State::Unknown => {
                let obstacle = freshness_proof.filter(|it| it.freshness != Freshness::Live).map(|it| it.obstacle);
                let unjudged = entry.judged.as_ref().map(|it| &it.verdict).filter(|it| it.state == State::Unknown);
                let own = entry.unreadable.as_deref().or(unjudged.map(|it| it.message.as_str()));
                let message = obstacle.or(own).unwrap_or("its record is not current");
                crate::selection::note_unseen(&mut unseen, &location.name, message);
            }
            Some(judged) if state != State::Ready || is_held_short(judged) => {
                cases.push(Case { location: &location.name, judged, timeline: &entry.timeline })
            }
            _ => {}
        }
    }
    let mut missing: Vec<_> = selection.missing(view).into_iter().map(|it| it.location).collect();
    missing.dedup();
    states.extend((!missing.is_empty()).then_some((StateOrMissing::Missing, missing.len() as u32)));
    let (wanted, last_worked) = last_worked::versions(&cases);
    let causes = causes(&cases, &wanted);
    let why = Why {
        workload: workload.to_string(),
        summary: String::new(),
        not_serving: cases.iter().filter(|it| serves_nothing(it.judged)).map(|it| it.location.clone()).collect(),
        last_worked,
        deleted: Some(Vec::new()),
        suggestions: if states.is_empty() { selection.suggestions(view, policy.at(now)) } else { Vec::new() },
        states,
        causes,
        missing,
        unseen,
        time: now,
    };
    Why { summary: summary(&why), ..why }
}

/// A workload stays `ready` while a step up in scale waits, as for a node.
fn is_held_short(judged: &Judgement) -> bool {
    !judged.is_fully_up() && judged.observation.wanted.problem.is_some()
}

fn reason(Judgement { observation, verdict, .. }: &Judgement) -> &Reason {
    observation
        .wanted
        .problem
        .as_ref()
        .filter(|_| verdict.state == State::Ready)
        .map_or(&verdict.reason, |it| &it.reason)
}

/// Nothing stands for a history that cannot be read.
pub(crate) fn add_deletions(why: &mut Why, deleted: Option<Vec<Deletion>>) {
    why.deleted = deleted;
    why.summary = summary(why);
}

/// Each location is counted once.
fn summary(Why { causes, states, missing, deleted, unseen, .. }: &Why) -> String {
    let is_seen = |name: &&LocationName| unseen.binary_search_by(|it| it.location.cmp(name)).is_err();
    let judged =
        states.iter().filter(|(it, _)| !matches!(it, StateOrMissing::Missing | StateOrMissing::Of(State::Unknown)));
    let with_a_cause: usize = causes.iter().map(|cause| cause.locations.len()).sum();
    let fine = judged.map(|(_, number)| *number).sum::<u32>().saturating_sub(with_a_cause as u32);
    let expected: BTreeSet<_> = missing.iter().collect();
    let gone = deleted.iter().flatten().map(|it| &it.location).filter(|it| is_seen(it) && !expected.contains(it));
    let rest = [
        (missing.iter().filter(is_seen).count() as u32, "missing"),
        (gone.count() as u32, "deleted"),
        (unseen.len() as u32, "not seen"),
        (fine, "ready"),
    ];
    let caused = causes.iter().map(|cause| (cause.locations.len() as u32, cause.reason.in_words()));
    let parts = caused.chain(rest.map(|(number, words)| (number, words.to_owned()))).filter(|(number, _)| *number > 0);
    let said = parts.enumerate().map(|(position, (number, words))| match position {
        0 => format!("{}: {words}", count(number, "location")),
        _ => format!("{number}: {words}"),
    });
    Some(Vec::from_iter(said).join("; ")).filter(|it| !it.is_empty()).unwrap_or("no location has it".into())
}

fn causes(cases: &[Case<'_>], wanted: &BTreeMap<&LocationName, Text>) -> Vec<Cause> {
    let by_reason = grouped(cases.iter().map(|case| (&reason(case.judged).0, case)));
    let cause = |(reason, alike): (&Text, Vec<&Case<'_>>)| {
        let states = alike.iter().map(|case| case.judged.verdict.state);
        let versions: BTreeSet<_> = alike.iter().map(|case| wanted[case.location].to_string()).collect();
        let details = grouped(alike.iter().map(|case| (gist(case.judged), (words(case.judged), case.location))));
        let detail = |(_, same): (_, Vec<(String, &LocationName)>)| CauseDetail {
            message: same[0].0.clone(),
            locations: same.iter().map(|(_, location)| (*location).clone()).collect(),
        };
        Cause {
            state: states.min_by_key(|state| StateOrMissing::Of(*state).urgency()).unwrap_or(State::Unknown),
            reason: Reason(reason.clone()),
            locations: alike.iter().map(|case| case.location.clone()).collect(),
            versions: versions.into_iter().collect(),
            details: details.into_iter().map(detail).collect(),
        }
    };
    let mut causes: Vec<Cause> = by_reason.into_iter().map(cause).collect();
    causes.sort_by_key(|cause| Reverse(cause.state.is_trouble()));
    causes
}
