//! One workload's causes, grouped across the fleet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{Cause, Detail, LastWorked, Release, Standing, Unseen, Why};
use adsum_model::course::Course;
use adsum_model::freshness::Freshness;
use adsum_model::names::{LocationName, WorkloadRef};
use adsum_model::observation::{Observation, Version};
use adsum_model::reason::Reason;
use adsum_model::record::Judged;
use adsum_model::text::count;
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;

use super::grouped;
use crate::roster::Policy;
use crate::view::{Selection, View, listed};

/// A live record that is not ready, or is short of replicas for a known cause.
struct Case<'a> {
    location: &'a LocationName,
    judged: &'a Judged,
    course: &'a Course,
}

pub(crate) fn answer(
    view: &View,
    selection: &Selection,
    workload: &WorkloadRef,
    policy: &Policy,
    now: Timestamp,
) -> Why {
    let (mut states, mut cases) = (BTreeMap::new(), Vec::new());
    let mut unseen = selection.unseen(view, policy, now);
    for (location, entry) in view.everywhere(workload, |name| selection.has_location(name)) {
        let Some(entry) = entry.filter(|entry| selection.has_entry(entry)) else { continue };
        let currency = listed(location, entry, policy.at(now));
        let state = entry.state_under(currency);
        *states.entry(Standing::Of(state)).or_default() += 1;
        match &entry.judged {
            _ if state == State::Unknown => {
                let obstacle = currency.filter(|it| it.freshness != Freshness::Live).map(|it| it.obstacle);
                let message = obstacle.or(entry.unreadable.as_deref()).unwrap_or("its record is not current");
                crate::view::note_unseen(&mut unseen, &location.name, message);
            }
            Some(judged) if state != State::Ready || is_held_short(judged) => {
                cases.push(Case { location: &location.name, judged, course: &entry.course })
            }
            _ => {}
        }
    }
    let mut missing: Vec<_> = selection.missing(view).into_iter().map(|it| it.location).collect();
    missing.dedup();
    states.extend((!missing.is_empty()).then_some((Standing::Missing, missing.len() as u32)));
    let causes = causes(&cases);
    Why {
        workload: workload.to_string(),
        summary: summary(&causes, &states, &missing, &unseen),
        not_serving: cases.iter().filter(|it| serves_nothing(it.judged)).map(|it| it.location.clone()).collect(),
        last_worked: last_worked(&cases),
        suggestions: if states.is_empty() { selection.suggestions(view, policy.at(now)) } else { Vec::new() },
        states,
        causes,
        missing,
        unseen,
        time: now,
    }
}

/// A workload stays `ready` while a step up in scale waits, as for a node.
fn is_held_short(judged: &Judged) -> bool {
    !judged.is_whole() && judged.observation.wanted.problem.is_some()
}

fn reason(Judged { observation, verdict, .. }: &Judged) -> &Reason {
    observation
        .wanted
        .problem
        .as_ref()
        .filter(|_| verdict.state == State::Ready)
        .map_or(&verdict.reason, |it| &it.reason)
}

/// Each location is counted once.
fn summary(causes: &[Cause], states: &BTreeMap<Standing, u32>, missing: &[LocationName], unseen: &[Unseen]) -> String {
    let is_seen = |name: &&LocationName| unseen.binary_search_by(|it| it.location.cmp(name)).is_err();
    let judged = states.iter().filter(|(it, _)| !matches!(it, Standing::Missing | Standing::Of(State::Unknown)));
    let with_a_cause: usize = causes.iter().map(|cause| cause.locations.len()).sum();
    let fine = judged.map(|(_, number)| *number).sum::<u32>().saturating_sub(with_a_cause as u32);
    let rest = [
        (missing.iter().filter(is_seen).count() as u32, "missing"),
        (unseen.len() as u32, "not seen"),
        (fine, "ready"),
    ];
    let caused = causes.iter().map(|cause| (cause.locations.len() as u32, cause.reason.in_words()));
    let parts = caused.chain(rest.map(|(number, words)| (number, words.to_owned()))).filter(|(number, _)| *number > 0);
    let said = parts.enumerate().map(|(position, (number, words))| match position {
        0 => format!("{}: {words}", count(number, "location")),
        _ => format!("{number}: {words}"),
    });
    Some(Vec::from_iter(said).join("; "))
        .filter(|_| !states.is_empty() || !unseen.is_empty())
        .unwrap_or("no location has it".into())
}

fn causes(cases: &[Case<'_>]) -> Vec<Cause> {
    let by_reason = grouped(cases.iter().map(|case| (&reason(case.judged).0, case)));
    let cause = |(reason, alike): (&adsum_model::Text, Vec<&Case<'_>>)| {
        let states = alike.iter().map(|case| case.judged.verdict.state);
        let versions: BTreeSet<_> = alike.iter().map(|case| case.judged.observation.wanted.label.to_string()).collect();
        let said = alike.iter().map(|case| (words(case.judged), case.location));
        let details = grouped(said.map(|(words, location)| (gist(&words), (words, location))));
        let detail = |(_, same): (_, Vec<(String, &LocationName)>)| Detail {
            message: same[0].0.clone(),
            locations: same.iter().map(|(_, location)| (*location).clone()).collect(),
        };
        Cause {
            state: states.min_by_key(|state| Standing::Of(*state).urgency()).unwrap_or(State::Unknown),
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

/// The cause alone, without what still serves, which differs from place to place.
fn words(Judged { observation, verdict, memo }: &Judged) -> String {
    let problem =
        memo.problem(observation).filter(|problem| problem.reason == verdict.reason || verdict.state == State::Ready);
    problem.map_or_else(|| verdict.message.to_string(), |problem| problem.message.to_string())
}

/// A message without its counts and made-up names. An exit code, or a name in quotes, is part of the cause.
fn gist(message: &str) -> String {
    let message =
        message.rsplit_once(", ").filter(|(_, last)| last.contains(" restart")).map_or(message, |(cause, _)| cause);
    let words = || message.split(' ');
    let telling = |(before, word): &(&str, &str)| {
        *before == "code" || word.contains('"') || !word.contains(|c: char| c.is_ascii_digit())
    };
    std::iter::once("").chain(words()).zip(words()).filter(telling).map(|(_, word)| word).collect()
}

pub(crate) fn serves_nothing(Judged { observation, verdict, .. }: &Judged) -> bool {
    let route = observation.exposure.as_ref().filter(|exposure| exposure.gates);
    let broken = route.and_then(|exposure| exposure.fault.as_ref()).is_some_and(|fault| fault.definite);
    let is_meant_to = observation.cron.is_none() && !matches!(verdict.state, State::Idle | State::Suspended);
    is_meant_to && (broken || !observation.versions().any(|version| observation.is_served_by(version)))
}

fn last_worked(cases: &[Case<'_>]) -> Vec<LastWorked> {
    let of = |case: &Case<'_>| {
        let observation: &Observation = &case.judged.observation;
        // For a rollout that had begun before anybody looked, what still serves is all that there is to go by.
        let (release, until) = match &case.course.worked {
            Some(worked) => (worked.release.clone(), Some(worked.until)),
            None => (Release::of(observation.previous.iter().find(|version| version.serves())?), None),
        };
        let is_it = |version: &Version| version.own_containers().map(|it| it.image.as_str()).eq(&release.images);
        let serving = observation.versions().any(|version| version.serves() && is_it(version));
        Some(((release.version.clone(), release.commit.clone()), (release, case.location.clone(), serving, until)))
    };
    let unfinished =
        cases.iter().filter(|case| !matches!(case.judged.verdict.state, State::Ready | State::Idle | State::Suspended));
    let each = grouped(unfinished.filter_map(of)).into_iter().map(|(_, alike)| LastWorked {
        release: alike[0].0.clone(),
        locations: alike.iter().map(|(_, location, ..)| location.clone()).collect(),
        still_serving: alike.iter().filter(|(_, _, serving, _)| *serving).map(|(_, it, ..)| it.clone()).collect(),
        until: alike.iter().filter_map(|(.., until)| *until).max(),
    });
    each.collect()
}

#[cfg(test)]
mod tests {
    use super::gist;

    #[test]
    fn counts_and_made_up_names_do_not_split_a_cause_and_exit_codes_do() {
        let exit = "container app exited with code 1";
        assert_eq!(gist(exit), gist(&format!("{exit}, 14 restarts")));
        assert_eq!(gist("replica web-5d9-x2: 0/3 nodes"), gist("replica web-77c-k1: 0/12 nodes"));
        assert_ne!(gist(exit), gist(&format!("{exit}37")));
        assert_ne!(gist(r#"secret "db-1" not found"#), gist(r#"secret "db-2" not found"#));
    }
}
