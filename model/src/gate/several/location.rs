//! The outcome of a gate on several workloads in one location: a row for each, and the worst of those.

use std::collections::BTreeMap;
use std::time::Duration;

use super::demands::{Demands, must_stay};
use super::evidence::{MembersAnswer, SeveralLocation, Subject};
use super::pins::MemberPins;
use super::rows::{self, row};
use crate::api::GateOutcome::{Absent, Failed, Installed, Missing, Passed, Pending, Unknown};
use crate::api::{AWAITING_TARGET, GateLocation, GateMember, GateOutcome, HOLDING, NO_ANSWER, Stage};
use crate::delivery::{Arrival, MemberEvidence, Progress, SAME_RELEASE};
use crate::gate::evidence::{LiveRecord, LocationEvidence, RecordLookup};
use crate::gate::location::{
    DOES_NOT_RUN_HERE, EXPECTED_HERE, MISSING_IN_FIRST_RELEASE, NO_SUCH_WORKLOAD, PIN_EARLIER_VERSION,
};
use crate::gate::terms::{GateTarget, GateTerms};
use crate::names::{Kind, WorkloadRef};
use crate::text::count;
use crate::time::Timestamp;

/// Helm applies one object after another, and nothing says when it has done. A new workload follows within this time.
const QUIET_PERIOD: Duration = Duration::from_secs(5);

pub(super) struct LocationCheck<'a> {
    location: &'a SeveralLocation<'a>,
    releases: &'a [Progress<'a>],
    terms: &'a GateTerms,
    demands: &'a Demands<'a>,
    now: Timestamp,
    given: MemberPins,
    pins: MemberPins,
    rows: Vec<GateMember>,
    /// A workload's collector gave no answer, and its record has not passed.
    is_awaited: bool,
}

/// The order in which rows decide a location's outcome. A workload that waits for the target is the effect of the others.
fn urgency(row: &GateMember) -> impl Ord + use<> {
    let is_release_unseen = row.outcome == Unknown && rows::is_of_a_release(row);
    let position = [Failed, Missing, Pending, Unknown, Passed, Installed].iter().position(|it| *it == row.outcome);
    let says_little = [Stage::Applying.code(), AWAITING_TARGET, HOLDING].iter().position(|it| *it == row.code);
    (row.outcome != Failed, !is_release_unseen, position, says_little)
}

impl<'a> LocationCheck<'a> {
    pub(super) fn new(
        location: &'a SeveralLocation<'a>,
        releases: &'a [Progress<'a>],
        terms: &'a GateTerms,
        demands: &'a Demands<'a>,
        now: Timestamp,
    ) -> Self {
        let given = MemberPins::parse(location.pin.unwrap_or_default());
        let pins = MemberPins::default();
        Self { location, releases, terms, demands, now, given, pins, rows: Vec::new(), is_awaited: false }
    }

    /// Its outcome, and whether the gate must wait for it however many locations may be unknown.
    pub(super) fn assess(mut self) -> (GateLocation, bool) {
        if let Some(why) = &self.location.unseen {
            return (self.whole(Unknown, Stage::NotSeen.code(), why.clone()), false);
        }
        self.releases.iter().for_each(|release| self.add_release(release));
        self.add_missing();
        self.rows.sort_by_cached_key(urgency);
        let is_unfinished = self.rows.first().is_some_and(|worst| ![Passed, Installed].contains(&worst.outcome));
        if let MembersAnswer::Unanswered(why) = self.location.answer {
            return (self.whole(Unknown, NO_ANSWER, why.to_string()), self.is_awaited || self.has_own_cause());
        }
        let mut location = match self.rows.first() {
            Some(worst) if is_unfinished => {
                self.whole(worst.outcome, &worst.code, format!("{}: {}", worst.workload, worst.message))
            }
            Some(_) if self.releases.iter().all(|it| it.members.is_empty()) => {
                self.whole(Pending, AWAITING_TARGET, "its hooks have run, and none of its workloads is here".to_owned())
            }
            Some(_) if let Some(why) = self.why_unsettled() => self.whole(Pending, HOLDING, why),
            Some(_) => self.whole(Passed, "Ready", format!("{} passed", count(self.rows.len() as u32, "workload"))),
            None if self.releases.is_empty() => self.without_any(),
            None => {
                self.whole(Pending, Stage::Applied.code(), "it was applied, and no workload of it is seen".to_owned())
            }
        };
        let is_read = self.location.answer.reread_at().is_some() && self.rows.iter().all(|it| it.code != NO_ANSWER);
        if is_read || self.location.pin.is_some() || !self.terms.target.current {
            location.pin = self.pins.to_string();
        }
        self.rows.sort_by_key(|it| (!rows::is_of_a_release(it), it.workload.clone()));
        let sum = |count: fn(&GateMember) -> u32| self.rows.iter().map(count).fold(0, u32::saturating_add);
        (location.ready, location.desired) = (sum(|it| it.ready), sum(|it| it.desired));
        (GateLocation { members: self.rows, ..location }, self.is_awaited)
    }

    /// Whether something is in the way that does not rest on its collector's answer.
    fn has_own_cause(&self) -> bool {
        self.rows.iter().any(|it| [Failed, Missing, Pending].contains(&it.outcome))
    }

    fn whole(&self, outcome: GateOutcome, code: &str, message: String) -> GateLocation {
        let version = if let [only] = self.releases { only.revision() } else { String::new() };
        let pin = self.location.pin.unwrap_or_default().to_owned();
        let name = self.location.name.clone();
        let kind = Kind::default();
        let members = Vec::new();
        GateLocation { name, outcome, code: code.into(), message, kind, version, ready: 0, desired: 0, pin, members }
    }

    /// A location that has none of the workloads.
    fn without_any(&self) -> GateLocation {
        let missing = |message: &str| self.whole(Missing, "Missing", message.to_owned());
        if self.terms.everywhere || !self.given.is_empty() {
            missing("none of its workloads is here")
        } else if self.demands.is_first_release {
            missing(MISSING_IN_FIRST_RELEASE)
        } else {
            self.whole(Absent, "Absent", DOES_NOT_RUN_HERE.to_owned())
        }
    }

    /// How long ago, by its cluster's clock, something happened there; nothing until its collector has been asked.
    fn age(&self, time: Option<Timestamp>) -> Option<Duration> {
        let MembersAnswer::Answered { time: now, .. } = self.location.answer else { return None };
        Some(now.since(time?))
    }

    fn is_recent(&self, time: Option<Timestamp>) -> bool {
        self.age(time).is_some_and(|age| age < self.terms.hold.map_or(QUIET_PERIOD, |hold| hold.min(QUIET_PERIOD)))
    }

    fn why_unsettled(&self) -> Option<String> {
        let is_unsettled = |progress: &Progress<'_>| match progress.release.syncs.as_slice() {
            [] => self.demands.subject != Subject::Named && self.is_recent(progress.release.last_applied()),
            // The workloads must have been read after the tool said that it had applied them.
            syncs => {
                self.location.answer.reread_at().is_some_and(|read| syncs.iter().any(|it| it.memo.phase_since > read))
            }
        };
        let is_unsettled = self.releases.iter().any(|it| is_unsettled(it) || self.has_just_run_a_hook(it));
        is_unsettled.then(|| "it has only just been applied, and more of it may follow".to_owned())
    }

    fn has_just_run_a_hook(&self, progress: &Progress<'_>) -> bool {
        let ended = progress.hooks.iter().filter_map(|hook| hook.kept.run.finished).max();
        progress.release.syncs.is_empty() && self.is_recent(ended)
    }

    fn add_release(&mut self, progress: &Progress<'_>) {
        let Self { terms, now, .. } = *self;
        let hooks = Vec::from_iter(progress.hooks.iter().filter_map(|hook| rows::of_hook(hook, terms, now)));
        // A hook's own record says more than the tool does.
        let has_failed_hook = hooks.iter().any(|it| it.code == Stage::HookFailed.code());
        let obstacle = progress.obstacle.as_ref().filter(|it| !has_failed_hook || it.stage != Stage::HookFailed);
        self.rows.extend(hooks);
        self.rows.extend(obstacle.map(|it| rows::of_obstacle(rows::title(progress.release), it, terms, now)));
        // What a workload has now is not yet the version that was meant.
        let is_on_its_way = terms.target.current
            && (progress.obstacle.as_ref().is_some_and(|it| it.stage != Stage::NotSeen)
                || progress.hooks.iter().any(|hook| hook.is_running() || hook.has_failed())
                || self.has_just_run_a_hook(progress));
        for (member, arrival) in &progress.members {
            self.add_member(progress, member, arrival, is_on_its_way);
        }
    }

    /// At rest, only a workload that the release has changed has anything to prove.
    fn may_rest(&self, progress: &Progress<'_>, member: &MemberEvidence<'_>, arrival: &Arrival) -> bool {
        let created = member.observation().and_then(|it| it.wanted.created);
        let is_older =
            created.zip(progress.release.last_applied()).is_some_and(|(made, last)| made + SAME_RELEASE < last);
        self.terms.allow_idle || *arrival == Arrival::Unchanged || is_older
    }

    fn add_member(
        &mut self,
        progress: &Progress<'_>,
        member: &MemberEvidence<'_>,
        arrival: &Arrival,
        is_on_its_way: bool,
    ) {
        let workload = WorkloadRef::from(member.key);
        let pin = self.given.get(&workload).or(self.location.pin.map(|_| PIN_EARLIER_VERSION));
        let is_unpinned = pin.is_none_or(|pin| pin == PIN_EARLIER_VERSION);
        let awaited = arrival.awaited().or((is_on_its_way && is_unpinned).then_some("the rest of the release"));
        let MemberEvidence { key, timeline, live_since, watched_since, .. } = *member;
        let record = match (&member.unseen, member.judged) {
            (None, Some(judged)) => RecordLookup::Live(LiveRecord {
                kind: &key.kind,
                judged,
                timeline,
                run: None,
                live_since,
                watched_since,
            }),
            (why, _) => RecordLookup::Unseen(why.as_deref().unwrap_or_default()),
        };
        let answer = &self.location.answer.about(Some(key));
        let name = self.location.name;
        let evidence =
            LocationEvidence { name, record, confirmed_at: None, expected: false, answer, pin, awaited, held_up: None };
        let terms = GateTerms {
            target: GateTarget { criteria: Vec::new(), current: self.terms.target.current },
            allow_idle: self.may_rest(progress, member, arrival),
            is_one_of_several: true,
            ..*self.terms
        };
        let (GateLocation { outcome, code, mut message, version, ready, desired, pin, .. }, is_awaited) =
            evidence.assess(&terms, false, self.now);
        if *arrival == Arrival::Unchanged && outcome == Passed {
            message = if message.is_empty() { "unchanged".to_owned() } else { format!("unchanged; {message}") };
        }
        let was_required = self.given.required().any(|it| *it == workload);
        let is_required = awaited.is_none() && *arrival == Arrival::Arrived && progress.release.syncs.is_empty();
        self.pins.set(workload, pin, (is_required || was_required) && must_stay(member));
        self.is_awaited |= is_awaited;
        self.rows.push(GateMember { workload: key.short_name(), outcome, code, message, version, ready, desired });
    }

    /// The workloads that it must have, with why.
    fn demanded(&self) -> BTreeMap<WorkloadRef, String> {
        let SeveralLocation { lacking, expected, .. } = self.location;
        let mut demanded = BTreeMap::new();
        if !self.releases.is_empty() {
            let of_others = self.demands.of_location(self.releases).into_iter();
            demanded.extend(of_others.map(|(key, other)| (key.into(), format!("it is not here, and {other} has it"))));
            demanded.extend(lacking.iter().map(|it| (it.clone(), NO_SUCH_WORKLOAD.to_owned())));
        }
        // What is expected somewhere may be what the release is about to drop.
        for (workload, is_expected) in *expected {
            let is_meant = self.releases.is_empty() || lacking.contains(workload);
            match is_expected {
                true if is_meant => drop(demanded.insert(workload.clone(), EXPECTED_HERE.into())),
                true => {}
                false => drop(demanded.remove(workload)),
            }
        }
        demanded.extend(self.given.required().map(|it| (it.clone(), "it was deleted during the wait".to_owned())));
        for progress in self.releases {
            let tool = progress.release.id.as_ref().map_or("", |(_, tool)| tool.program());
            demanded.extend(
                progress.missing.iter().map(|key| ((*key).into(), format!("{tool} lists it, and it is not here"))),
            );
        }
        demanded
    }

    fn add_missing(&mut self) {
        let members = || self.releases.iter().flat_map(|it| &it.release.members).filter(|it| it.selected);
        let present = Vec::from_iter(members().map(|it| WorkloadRef::from(it.key)));
        for (workload, why) in self.demanded().into_iter().filter(|(it, _)| !present.contains(it)) {
            if let Some(pin) = self.given.get(&workload) {
                self.pins.set(workload.clone(), pin.to_owned(), self.given.required().any(|it| *it == workload));
            }
            let is_deployment = workload.kind.as_deref().is_some_and(|kind| Kind::DEPLOYMENT.is_named(kind));
            let shown = WorkloadRef { kind: workload.kind.filter(|_| !is_deployment), ..workload };
            self.rows.push(row(shown.to_string(), Missing, "Missing", why));
        }
    }
}
