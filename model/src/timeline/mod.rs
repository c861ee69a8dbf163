//! How a record came to be as it is, and the transitions on its way.
//!
//! A [`RolloutTimeline`] is stored beside the verdict's memo, and changes no verdict. The gate takes its times from it, and
//! the history its entries.

mod changes;
mod identity;
mod lasting_trouble;
mod runs;
mod scaling;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use self::changes::KeptChanges;
use self::scaling::ScalingLog;
use crate::api::{TransitionDetail, TransitionEvent, VersionInfo};
use crate::digest::Digest;
use crate::observation::Observation;
use crate::provenance::Provenance;
use crate::reason::Reason;
use crate::record::{Judgement, Record};
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;
use crate::verdict::State;

/// A version that failed later has still worked if it was fully up for this long.
const MIN_WORKING_TIME: Duration = Duration::from_secs(60);
/// How many earlier templates a rollback is recognised among.
const REMEMBERED_TEMPLATES: usize = 10;

/// What is remembered of a record's past. This is a stored format: a new field needs a default.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RolloutTimeline {
    /// When its template became the wanted one.
    pub version_since: Timestamp,
    /// Since when it has been fully up, or not, with this template and these restarts.
    pub steady_since: Timestamp,
    /// Since when it has been in trouble, or out of it, with this template.
    pub trouble_since: Timestamp,
    /// It was in trouble when it was first seen, so `trouble_since` is only when that was.
    #[serde(skip_serializing_if = "is_default")]
    pub found_in_trouble: bool,
    /// When trouble left nothing serving, if nothing has served since, whatever was rolled out meanwhile.
    pub outage_since: Option<Timestamp>,
    /// Since when it has had its state and its template, or else when it last had a transition. The aggregator sets
    /// it. A record that adsum's first release stored has none.
    #[serde(skip_serializing_if = "is_default")]
    pub state_since: Timestamp,
    /// The last version that worked before `steady_since`.
    #[serde(rename = "worked", skip_serializing_if = "Option::is_none")]
    pub last_working: Option<Box<WorkingVersion>>,
    /// What was wrong with the version before this one when it was replaced.
    pub abandoned: Option<Box<Text>>,
    /// Its rollout was seen to start, and has not yet been ready.
    #[serde(skip_serializing_if = "is_default")]
    rolling: bool,
    /// `steady_since` is only when it was first seen.
    #[serde(skip_serializing_if = "is_default")]
    found_steady: bool,
    /// Spaces out the transitions of a workload with many runs. It is in seconds since 1970, to be small.
    #[serde(skip_serializing_if = "is_default")]
    runs_logged_until: u32,
    /// The state that the history last told of, where the record may have left it without a transition.
    #[serde(skip_serializing_if = "is_default")]
    logged: State,
    /// The settled state that this version has left, if it has had one. It is then not being rolled out.
    #[serde(skip_serializing_if = "is_default")]
    pub left: State,
    /// Newest first.
    #[serde(skip_serializing_if = "is_default")]
    earlier: Box<[Digest]>,
    provenance: Option<Box<Provenance>>,
    changes: Option<Box<KeptChanges>>,
    scaling: Option<Box<ScalingLog>>,
    /// Those that the history has been given for its present trouble.
    #[serde(skip_serializing_if = "is_default")]
    logged_reasons: Box<[Reason]>,
    /// The history has been told that nothing serves beside its failed version.
    #[serde(skip_serializing_if = "is_default")]
    logged_outage: bool,
}

/// A version that was up.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct WorkingVersion {
    #[serde(rename = "release")]
    pub version: Arc<VersionInfo>,
    pub template: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: u64,
    /// When it was replaced, or stopped being fully up.
    pub until: Timestamp,
}

impl Judgement {
    fn restarts(&self) -> u32 {
        let counts = self.observation.wanted.containers.iter().filter_map(|it| it.restarts.as_ref());
        counts.fold(0, |sum, restarts| sum.saturating_add(restarts.count))
    }

    /// A transition into its present state. The timeline fills in the version.
    fn transition(&self, event: TransitionEvent, took: Option<Duration>) -> TransitionDetail {
        TransitionDetail {
            event,
            state: Some(self.verdict.state).filter(|_| event != TransitionEvent::Deleted),
            reason: Some(self.verdict.reason.clone()).filter(|_| event.has_cause()),
            message: if event.has_cause() { self.verdict.message.to_string() } else { String::new() },
            version: None,
            template: Some(self.observation.template),
            revision: self.memo.wanted_number(&self.observation),
            system: self.observation.system().map(ToString::to_string),
            member_of: self.observation.release().map(|it| it.of.clone()),
            duration_seconds: took.map(|took| took.as_secs()),
            ..TransitionDetail::default()
        }
    }
}

impl RolloutTimeline {
    /// For a workload that already existed when its location was first read.
    pub fn first_seen(judged: &Judgement, now: Timestamp) -> Self {
        let version_since = judged.observation.wanted.created.map_or(now, |created| created.min(now));
        let found_in_trouble = judged.verdict.state.is_trouble();
        let found = Self { found_steady: true, found_in_trouble, ..Self::default() };
        Self { version_since, steady_since: now, trouble_since: now, ..found }
    }

    /// Since when its replicas have been as they are, as far as can be told without asking its collector.
    pub(crate) fn unchanged_since(&self) -> Timestamp {
        if self.found_steady { self.version_since } else { self.steady_since }
    }

    /// Whether its version was at rest with no replicas, and has not been ready since.
    pub fn starts_from_zero(&self) -> bool {
        matches!(self.left, State::Idle | State::Suspended)
    }

    /// Whether it was seen with another version.
    pub fn has_earlier_version(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Takes in a new judgement. `watched` says that the location was live, so what is new has only just happened.
    pub fn update(
        before: Option<(&Self, &Judgement)>,
        after: &Judgement,
        watched: bool,
        now: Timestamp,
    ) -> (Self, Vec<TransitionDetail>) {
        let update = Update { after, watched, now };
        let (mut timeline, mut transitions) = match before {
            None if !watched => (Self::first_seen(after, now), vec![after.transition(TransitionEvent::Seen, None)]),
            _ if after.observation.unscheduled().is_some() => update.of_runs(before),
            None => update.start(Self::default(), TransitionEvent::Started),
            Some((old, before)) if is_same_version(before, after) => update.continue_version(old, before),
            Some((old, before)) => update.replace_version(old, before),
        };
        if let Some((earlier, before)) = before {
            let was = &before.observation;
            let is = &after.observation;
            let returned = was.template != is.template && earlier.earlier.contains(&is.template);
            let known = earlier.provenance.as_deref().cloned().unwrap_or_default();
            timeline.provenance = known.update(was, is, returned).map(Box::new);
            timeline.changes = earlier.changes_after(before, after);
        }
        timeline.follow_outage(before.map(|(_, before)| before), after, now, &mut transitions);
        timeline.log_new_reason(after, &mut transitions);
        timeline.log_outage(before.map(|(_, before)| before), after, &mut transitions);
        if let Some((_, before)) = before.filter(|(_, before)| before.observation.uid == after.observation.uid) {
            // Waking from zero and going back to it are transitions too, and as frequent as any scaling.
            let is_due =
                transitions.iter().any(|it| it.state.is_some_and(State::is_trouble) || it.event.opens_a_version());
            transitions
                .splice(..0, ScalingLog::update(&mut timeline.scaling, (&before.observation, after), is_due, now));
        }
        for transition in &mut transitions {
            transition.created = before.is_none() && transition.event == TransitionEvent::Started;
            transition.version = Some(timeline.version_info(&after.observation));
            transition.change =
                transition.event.opens_a_version().then(|| timeline.change(&after.observation)).flatten();
        }
        (timeline, transitions)
    }

    /// The transition of a workload that is deleted.
    pub fn deletion(&self, last: &Judgement) -> TransitionDetail {
        let version = Some(self.version_info(&last.observation));
        TransitionDetail { version, ..last.transition(TransitionEvent::Deleted, None) }
    }

    /// The wanted version, without a commit or a change cause that an earlier one left behind.
    fn version_info(&self, observation: &Observation) -> VersionInfo {
        let mut info = VersionInfo::of(&observation.wanted);
        [info.commit, info.change_cause] = observation.commit_and_change_cause().map(|it| it.map(ToString::to_string));
        info.edited = self.drop_inherited(&mut info.commit, observation);
        self.drop_inherited(&mut info.change_cause, observation);
        info
    }

    /// The wanted version's commit, unless an earlier one left it behind.
    pub(crate) fn commit_of<'a>(&self, observation: &'a Observation) -> Option<&'a Text> {
        let [commit, _] = observation.commit_and_change_cause();
        commit
            .filter(|commit| !self.provenance.as_ref().is_some_and(|it| it.is_inherited(commit, observation.template)))
    }

    /// Gives a record's wanted version its change as it was first reported, and takes away a commit or a change cause
    /// that an earlier version left behind.
    pub fn correct_origin(&self, record: &mut Record, observation: &Observation) {
        if let Some(wanted) = record.status.versions.first_mut() {
            if self.changes.is_some() {
                wanted.changed = self.change(observation).map(|change| change.to_string());
            }
            self.drop_inherited(&mut wanted.commit, observation);
            self.drop_inherited(&mut wanted.change_cause, observation);
        }
    }

    fn drop_inherited(&self, value: &mut Option<String>, observation: &Observation) -> bool {
        let known = self.provenance.as_deref();
        value.take_if(|value| known.is_some_and(|it| it.is_inherited(value, observation.template))).is_some()
    }

    fn last_working_after(&self, judged: &Judgement, has_worked: bool, now: Timestamp) -> Option<Box<WorkingVersion>> {
        if !has_worked {
            return self.last_working.clone();
        }
        let Judgement { observation, memo, .. } = judged;
        let version = self.version_info(observation).into();
        let revision = memo.wanted_number(observation);
        Some(WorkingVersion { version, template: Some(observation.template), revision, until: now }.into())
    }
}

/// The arguments of [`RolloutTimeline::update`] that each of its cases needs.
struct Update<'a> {
    after: &'a Judgement,
    watched: bool,
    now: Timestamp,
}

type Updated = (RolloutTimeline, Vec<TransitionDetail>);

impl Update<'_> {
    fn replace_version(self, old: &RolloutTimeline, before: &Judgement) -> Updated {
        let was = &before.observation;
        let is = &self.after.observation;
        let older = is.wanted.created.zip(was.wanted.created).filter(|(is, was)| is != was).map(|(is, was)| is < was);
        let returned = was.template != is.template && older.unwrap_or(old.earlier.contains(&is.template));
        let earlier = old.earlier.iter().copied().filter(|it| *it != was.template);
        let earlier = std::iter::once(was.template).chain(earlier).take(REMEMBERED_TEMPLATES).collect();
        let cause = before.memo.problem(was).map_or(before.verdict.message.clone(), |it| it.message.clone());
        let abandoned = before.verdict.state.is_trouble().then(|| cause.into());
        let last_working = old.last_working_after(before, before.verdict.state == State::Ready, self.now);
        let event = if returned { TransitionEvent::RolledBack } else { TransitionEvent::Started };
        self.start(RolloutTimeline { earlier, abandoned, last_working, ..old.clone() }, event)
    }

    fn start(self, old: RolloutTimeline, event: TransitionEvent) -> Updated {
        let Self { after, watched, now } = self;
        let outcome = event_of(after.verdict.state).map(|outcome| after.transition(outcome, None));
        let mut timeline = RolloutTimeline { version_since: now, steady_since: now, trouble_since: now, ..old };
        timeline.found_steady = false;
        timeline.found_in_trouble = false;
        timeline.left = State::Unknown;
        // A new custom resource has no status yet.
        let is_unknown = after.verdict.state == State::Unknown;
        timeline.logged = if is_unknown { State::Deploying } else { State::Unknown };
        timeline.rolling = watched && (is_unknown || is_under_way(after.verdict.state));
        (timeline, std::iter::once(after.transition(event, None)).chain(outcome).collect())
    }

    fn continue_version(self, old: &RolloutTimeline, before: &Judgement) -> Updated {
        let Self { after, watched, now } = self;
        let was = before.verdict.state;
        let is = after.verdict.state;
        let mut timeline = old.clone();
        if before.is_fully_up() != after.is_fully_up()
            || after.restarts() > before.restarts()
            || (was != is && !is.is_trouble())
        {
            let proved = before.is_fully_up() && now.since(old.steady_since) >= MIN_WORKING_TIME;
            timeline.steady_since = now;
            timeline.last_working = old.last_working_after(before, proved, now);
            timeline.found_steady = false;
        }
        // A moment without evidence, as between two pods, neither ends a state nor begins it again.
        let was = if was == State::Unknown { old.logged } else { was };
        timeline.logged = if is == State::Unknown { was } else { State::Unknown };
        if was == is || is == State::Unknown {
            return (timeline, Vec::new());
        }
        if was.is_settled() || is.is_settled() {
            timeline.left = if is.is_settled() { State::Unknown } else { was };
        }
        if was.is_trouble() != is.is_trouble() {
            timeline.trouble_since = now;
            timeline.found_in_trouble = false;
        }
        // What is learnt after a silence happened at some time within it.
        let rolled_for = (watched && old.rolling).then(|| now.since(old.version_since));
        timeline.rolling &= is_under_way(is);
        let transition = match (is, event_of(is)) {
            (State::Ready, _) if was.is_trouble() && !old.rolling => {
                after.transition(TransitionEvent::Recovered, watched.then(|| now.since(old.trouble_since)))
            }
            (State::Ready, Some(event)) if watched && old.starts_from_zero() => {
                after.transition(event, Some(now.since(old.steady_since)))
            }
            (State::Ready | State::Failed | State::Paused, Some(event)) => after.transition(event, rolled_for),
            (_, event) => after.transition(event.unwrap_or(TransitionEvent::Resumed), None),
        };
        (timeline, vec![transition])
    }
}

fn is_under_way(state: State) -> bool {
    matches!(state, State::Deploying | State::Failed | State::Paused)
}

fn is_same_version(one: &Judgement, other: &Judgement) -> bool {
    (&one.observation.uid, one.observation.template) == (&other.observation.uid, other.observation.template)
}

/// The transition into a state that a rollout can end in.
fn event_of(state: State) -> Option<TransitionEvent> {
    Some(match state {
        State::Ready => TransitionEvent::Ready,
        State::Degraded => TransitionEvent::Degraded,
        State::Failed => TransitionEvent::Stopped,
        State::Down => TransitionEvent::Down,
        State::Paused => TransitionEvent::Paused,
        State::Idle => TransitionEvent::Idle,
        State::Suspended => TransitionEvent::Suspended,
        State::Deploying | State::Unknown => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_last_working_version_is_stored_as_the_first_release_stored_it() {
        let time = "2026-01-01T00:00:00.000Z";
        let worked = json!({"release": {"version": "2.3.9", "images": ["web:2.3.9"]}, "until": time});
        let stored = json!({"versionSince": time, "steadySince": time, "troubleSince": time, "worked": worked});
        let timeline: RolloutTimeline = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(timeline.last_working.as_ref().unwrap().version.label, "2.3.9");
        assert_eq!(serde_json::to_value(timeline).unwrap(), stored);
    }
}
