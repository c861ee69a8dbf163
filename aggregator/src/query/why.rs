//! One workload's causes, grouped across the fleet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{Cause, Deletion, Filter, StateOrMissing, Why};
use adsum_model::template::NOT_COMPARABLE;
use adsum_model::{
    Freshness, Judgement, LocationName, Observation, Reason, RelatedWorkload, State, Text, WorkloadRef, count,
};

use super::causes::details;
use super::error::QueryResult;
use super::last_worked::{self, UnreadyRecord};
use super::reader::Reader;
use super::releases::{Gathered, delivery_faults, stage_groups};
use super::workload::{LocationStatus, by_location};
use super::{deletions, diff, shared_traits};
use crate::grouping::grouped;
use crate::selection::{SelectedView, note_unseen};

const MAX_RELATED: usize = 50;
const MAX_CHANGES: usize = 5;

pub(crate) async fn explain(reader: &Reader, filter: &Filter) -> QueryResult<Why> {
    let (selection, workload) = reader.select_workload(filter)?;
    let mut why = selection.read(&reader.shared, |it| from_view(it, &workload, &by_location(it, &workload)));
    add_deletions(&mut why, deletions::recent(reader, &selection, &workload).await);
    Ok(why)
}

/// The part of the answer that is in memory. [`add_deletions`] completes it.
pub(super) fn from_view(selected: SelectedView<'_>, workload: &WorkloadRef, statuses: &[LocationStatus<'_>]) -> Why {
    let mut states = BTreeMap::new();
    let mut unready = Vec::new();
    let mut last_known = Vec::new();
    let mut unseen = selected.unseen();
    for &LocationStatus { location, state, entry, proof, .. } in statuses {
        *states.entry(state).or_default() += 1;
        let StateOrMissing::Of(state) = state else { continue };
        let Some(entry) = entry else { continue };
        let obstacle = proof.filter(|it| it.freshness != Freshness::Live).map(|it| it.obstacle);
        // A record that is seen well may still show nothing to judge it by.
        let is_seen = proof.is_some() && obstacle.is_none() && entry.unreadable.is_none();
        let lacks_evidence = |judged: &Judgement| is_seen && judged.verdict.state == State::Unknown;
        match &entry.judged {
            judged if state == State::Unknown && !judged.as_ref().is_some_and(lacks_evidence) => {
                let why = obstacle.or(entry.unreadable.as_deref());
                note_unseen(&mut unseen, &location.name, why.unwrap_or("its record is not current"));
                let troubled = judged.iter().filter(|it| it.verdict.state.is_trouble());
                last_known.extend(troubled.map(|judged| UnreadyRecord {
                    location: &location.name,
                    judged,
                    timeline: &entry.timeline,
                }));
            }
            Some(judged)
                if state != State::Ready || is_held_short(judged) || judged.troubled_certificate().is_some() =>
            {
                unready.push(UnreadyRecord { location: &location.name, judged, timeline: &entry.timeline })
            }
            _ => {}
        }
    }
    let (wanted, last_worked) = last_worked::versions(&unready);
    let seen = statuses.iter().filter(|it| it.state != StateOrMissing::Of(State::Unknown));
    let seen = Vec::from_iter(seen.filter_map(|it| Some((&**it.location, it.entry?.judged.as_ref()?))));
    let changed = unready
        .iter()
        .filter(|it| !it.judged.verdict.state.is_settled() && it.timeline.change(&it.judged.observation).is_some());
    let mut changes = diff::changes(changed.map(|it| (it.location, it.judged, it.timeline)));
    changes.truncate(MAX_CHANGES);
    let kinds = BTreeSet::from_iter(statuses.iter().filter_map(|it| Some(&it.entry?.key)));
    Why {
        shared: shared_traits::find(&seen),
        changes,
        compare: pair_to_compare(&seen),
        workload: workload.to_string(),
        summary: String::new(),
        causes: causes(&unready, &wanted),
        kinds: kinds.iter().filter(|_| kinds.len() > 1).map(|key| key.qualified_name()).collect(),
        last_known: causes(&last_known, &last_worked::versions(&last_known).0),
        not_serving: unready.iter().filter(|it| it.judged.serves_nothing).map(|it| it.location.clone()).collect(),
        last_worked,
        owners: related(statuses, |it| it.owner().map_or(&[], std::slice::from_ref)),
        parts: related(statuses, Observation::parts),
        delivery: stage_groups(delivery_faults(Gathered::if_in_a_release(
            selected.selection,
            selected.policy,
            selected,
        ))),
        missing: statuses.iter().filter(|it| it.lacks_expected).map(|it| it.location.name.clone()).collect(),
        deleted: None,
        suggestions: if states.is_empty() { selected.suggestions() } else { Vec::new() },
        states,
        unseen,
        time: selected.now,
    }
}

/// A location that fails and one that works, on the same version if there is one, as `between` takes them. There is
/// nothing to compare if both are known to have the same template.
fn pair_to_compare(seen: &[shared_traits::Judged<'_>]) -> Option<String> {
    let comparable = || seen.iter().filter(|(_, it)| it.observation.template_spec().is_some());
    let (fails, failing) = comparable().find(|(_, it)| it.verdict.state.is_trouble())?;
    let ready = comparable().filter(|(_, it)| it.verdict.state == State::Ready);
    let (works, working) =
        ready.min_by_key(|(_, it)| it.observation.wanted.label != failing.observation.wanted.label)?;
    let [one, other] = [failing, working].map(|it| it.observation.template_spec().map(|spec| &spec.fields));
    let is_same = one == other && one.is_some_and(|fields| fields.iter().all(|it| it.hidden != NOT_COMPARABLE));
    (!is_same).then(|| format!("{},{}", fails.name, works.name))
}

/// The workloads that `pick` names in any location.
fn related(statuses: &[LocationStatus<'_>], pick: fn(&Observation) -> &[RelatedWorkload]) -> Vec<String> {
    let judged = statuses.iter().filter_map(|it| Some((&it.entry?.key.namespace, it.entry?.judged.as_ref()?)));
    let all =
        BTreeSet::from_iter(judged.flat_map(|(namespace, it)| std::iter::repeat(namespace).zip(pick(&it.observation))));
    all.into_iter().take(MAX_RELATED).map(|(namespace, it)| it.in_namespace(namespace).qualified_name()).collect()
}

/// A workload stays `ready` while a step up in scale waits, as for a node.
fn is_held_short(judged: &Judgement) -> bool {
    !judged.is_fully_up() && judged.observation.wanted.problem.is_some()
}

fn reason(judged @ Judgement { observation, verdict, .. }: &Judgement) -> &Reason {
    let of_certificate = || judged.troubled_certificate()?.certificate_problem();
    let problem =
        observation.wanted.problem.as_deref().or_else(of_certificate).filter(|_| verdict.state == State::Ready);
    problem.map_or(&verdict.reason, |it| &it.reason)
}

/// Adds the deletions, which are `None` if the history cannot be read, and the summary that counts them.
pub(super) fn add_deletions(why: &mut Why, deleted: Option<Vec<Deletion>>) {
    why.deleted = deleted;
    why.summary = summary(why);
}

/// Each location is counted once.
fn summary(Why { causes, states, missing, deleted, unseen, .. }: &Why) -> String {
    let is_seen = |name: &&LocationName| unseen.binary_search_by(|it| it.location.cmp(name)).is_err();
    let judged =
        states.iter().filter(|(it, _)| !matches!(it, StateOrMissing::Missing | StateOrMissing::Of(State::Unknown)));
    let with_a_cause: BTreeSet<_> = causes.iter().flat_map(|cause| &cause.locations).collect();
    let unready = causes.iter().filter(|cause| cause.state != State::Unknown).map(|cause| cause.locations.len() as u32);
    let ready = judged.map(|(_, number)| *number).sum::<u32>().saturating_sub(unready.sum());
    let expected: BTreeSet<_> = missing.iter().collect();
    let gone = deleted.iter().flatten().map(|it| &it.location).filter(|it| is_seen(it) && !expected.contains(it));
    let rest = [
        (missing.iter().filter(|it| is_seen(it) && !with_a_cause.contains(it)).count() as u32, "missing"),
        (gone.count() as u32, "deleted"),
        (unseen.len() as u32, "not seen"),
        (ready, "ready"),
    ];
    let caused = causes.iter().map(|cause| (cause.locations.len() as u32, cause.reason.in_words()));
    let parts = caused.chain(rest.map(|(number, words)| (number, words.to_owned()))).filter(|(number, _)| *number > 0);
    let phrases = parts.enumerate().map(|(position, (number, words))| match position {
        0 => format!("{}: {words}", count(number, "location")),
        _ => format!("{number}: {words}"),
    });
    Some(Vec::from_iter(phrases).join("; ")).filter(|it| !it.is_empty()).unwrap_or("no location has it".into())
}

fn causes(records: &[UnreadyRecord<'_>], wanted: &BTreeMap<&LocationName, Text>) -> Vec<Cause> {
    let by_reason = grouped(records.iter().map(|record| (&reason(record.judged).0, record)));
    let cause = |(reason, alike): (&Text, Vec<&UnreadyRecord<'_>>)| {
        let states = alike.iter().map(|record| record.judged.verdict.state);
        let versions: BTreeSet<_> = alike.iter().map(|record| wanted[record.location].to_string()).collect();
        Cause {
            state: states.min_by_key(|state| StateOrMissing::Of(*state).urgency()).unwrap_or(State::Unknown),
            reason: Reason(reason.clone()),
            locations: alike.iter().map(|record| record.location.clone()).collect(),
            versions: versions.into_iter().collect(),
            details: details(alike.iter().map(|record| (record.location, record.judged))),
        }
    };
    let mut causes: Vec<Cause> = by_reason.into_iter().map(cause).collect();
    causes.sort_by_key(|cause| Reverse(cause.state.is_trouble()));
    causes
}
