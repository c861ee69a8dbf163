//! Which members of a release have what is looked for, and what holds up the rest.

use std::collections::BTreeSet;
use std::time::Duration;

use super::commit::Commit;
use super::criterion::{Criterion, Holders};
use super::evidence::{MemberEvidence, ReleaseEvidence, SyncEvidence};
use super::hooks::Hook;
use super::sync::Obstacle;
use crate::api::Stage;
use crate::names::WorkloadKey;
use crate::release::Chart;

/// A member's change may reach the aggregator this long before the tool's word that it has begun.
const REPORT_SLACK: Duration = Duration::from_secs(2);

/// Whether a member has what is looked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Arrival {
    /// It is not meant to.
    Unchanged,
    Arrived,
    /// It waits for this.
    Awaited(String),
}

impl Arrival {
    pub(crate) fn awaited(&self) -> Option<&str> {
        if let Self::Awaited(what) = self { Some(what) } else { None }
    }
}

/// How far one release has got in one location.
pub struct Progress<'e> {
    /// The release.
    pub release: &'e ReleaseEvidence<'e>,
    pub(crate) obstacle: Option<Obstacle>,
    /// The selected members that are no hooks.
    pub(crate) members: Vec<(&'e MemberEvidence<'e>, Arrival)>,
    /// Those of the latest attempt, unless that is known to be for something else.
    pub(crate) hooks: Vec<Hook<'e>>,
    /// What its tool has applied, and the location lacks.
    pub(crate) missing: Vec<&'e WorkloadKey>,
    /// Its tool says whether it has what is looked for.
    pub(super) is_decided: bool,
}

fn is_of_a_subchart(member: &MemberEvidence<'_>, of_release: Option<Chart<'_>>) -> bool {
    member.chart().zip(of_release).is_some_and(|(own, of_release)| own.name != of_release.name)
}

/// A subchart's member never gets the version of its release's chart.
fn awaiting(criterion: &Criterion, member: &MemberEvidence<'_>, of_release: Option<Chart<'_>>) -> Arrival {
    Arrival::Awaited(match criterion {
        Criterion::ChartVersion(_) if is_of_a_subchart(member, of_release) => {
            format!("its release to reach {criterion}")
        }
        _ => criterion.instead_of(member),
    })
}

/// Whether a hook is known to be for a criterion, or known not to be.
fn tie(criterion: &Criterion, hook: &MemberEvidence<'_>, own_chart: Option<&str>) -> Option<bool> {
    let would_have_it = match criterion {
        Criterion::ChartVersion(_) => hook.chart().is_some_and(|chart| own_chart.is_none_or(|own| own == chart.name)),
        Criterion::Commit(_) => hook.commit().is_some(),
        Criterion::Image(_) => criterion.has_repository_of(hook),
        Criterion::Version(_) | Criterion::Annotation(..) => false,
    };
    let has_it = criterion.is_on(hook, own_chart);
    (has_it || would_have_it).then_some(has_it)
}

/// Why no member is annotated with a commit, if any waits for it.
fn without_commit(progress: &Progress<'_>, commit: &Commit) -> Option<Obstacle> {
    let mut awaited = progress.members.iter().filter(|(_, arrival)| arrival.awaited().is_some()).peekable();
    awaited.peek()?;
    let annotated = awaited.filter_map(|(member, _)| Some((member.key, member.commit()?)));
    Some(match (annotated.min_by_key(|(_, at)| !commit.follows(at)), progress.release.why_without_tool()) {
        (Some((key, at)), _) => Obstacle::at_other_commit(&key.short_name(), at, commit),
        (None, Some(why)) => Obstacle::new(Stage::NotSeen, format!("{why}, and no workload names a commit")),
        (None, None) => Obstacle::new(Stage::CannotTell, "no workload names a commit, so adsum cannot tell".to_owned()),
    })
}

impl<'e> Progress<'e> {
    /// Before any criterion is looked at.
    pub(super) fn new(release: &'e ReleaseEvidence<'e>) -> Self {
        let mut selected = Vec::from_iter(release.workloads().filter(|member| member.selected));
        // Of those that wait, the first is quoted, and a subchart's says least.
        let chart = release.chart();
        selected.sort_by_key(|member| is_of_a_subchart(member, chart));
        Self {
            release,
            obstacle: None,
            members: selected.into_iter().map(|member| (member, Arrival::Unchanged)).collect(),
            hooks: release.latest_hooks(),
            missing: Vec::new(),
            is_decided: false,
        }
    }

    /// Without a tool's word, the members show whether they have the criterion, which is one of `all`.
    pub(super) fn follow_members(
        &mut self,
        criterion: &Criterion,
        holders: &Holders<'_>,
        all: &[(Criterion, Holders<'_>)],
    ) {
        let release = self.release;
        let own_chart = release.chart_for(criterion);
        let has_holder = release.workloads().any(|it| criterion.is_on(it, own_chart));
        let has_some_image = |it: &MemberEvidence<'_>| all.iter().any(|(criterion, _)| criterion.has_repository_of(it));
        // Whoever names a workload expects it to have the version. Of several images, it has those that are its own.
        let is_bound = |member: &MemberEvidence<'_>| match criterion {
            _ if member.named.is_none() => false,
            Criterion::Image(_) => !has_some_image(member),
            _ => !criterion.is_of_releases() || release.id.is_none(),
        };
        let is_expected = |member: &MemberEvidence<'_>| {
            holders.expect(criterion, member, has_holder && release.id.is_some()) && !release.is_left_over(member)
        };
        let chart = release.chart();
        let has_yet_to_begin = holders.is_empty() || (!has_holder && holders.expect_in(criterion, release));
        for (member, arrival) in &mut self.members {
            let own = match criterion.is_on(member, own_chart) {
                true => Arrival::Arrived,
                false if has_yet_to_begin || is_bound(member) || is_expected(member) => {
                    awaiting(criterion, member, chart)
                }
                false => Arrival::Unchanged,
            };
            *arrival = own.max(arrival.clone());
        }
        let has_arrived = has_holder && self.members.iter().all(|(_, arrival)| arrival.awaited().is_none());
        self.hooks.retain_mut(|hook| {
            let tie = tie(criterion, hook.member, own_chart);
            let is_of_a_later_commit = matches!(criterion, Criterion::Commit(_))
                && release.workloads().all(|it| it.commit() != hook.member.commit());
            hook.is_uncertain |= tie.is_none() && !has_holder;
            hook.is_later |= has_arrived && hook.comes_first() && (tie.is_none() || is_of_a_later_commit);
            tie != Some(false) && !(hook.is_rolled_back && has_holder)
        });
        if let Criterion::Commit(commit) = criterion
            && !has_holder
        {
            self.obstacle = self.obstacle.take().or_else(|| without_commit(self, commit));
        }
    }

    /// The object at `position` says whether the criterion was applied. Those that it delivers must then be up to date.
    pub(super) fn follow_tool(&mut self, criterion: &Criterion, holders: &Holders<'_>, position: usize) {
        let release = self.release;
        let deciding = &release.syncs[position];
        let below = &release.syncs[..position];
        let own = deciding.obstacle_to(criterion).filter(|_| below.is_empty() || !deciding.has_applied(criterion));
        let is_handed_down = own.is_none();
        let obstacle = own.or_else(|| below.iter().rev().find_map(SyncEvidence::obstacle_to_newest));
        let stage = obstacle.as_ref().map(|it| it.stage);
        let is_tried = matches!(stage, Some(Stage::Applying | Stage::SyncFailed | Stage::HookFailed))
            && (is_handed_down || (below.is_empty() && deciding.is_trying(criterion)));
        let began = release.syncs[0].memo.tried_since - REPORT_SLACK;
        let own_chart = release.own_chart();
        let chart = release.chart();
        let is_changed_by_attempt = |member: &MemberEvidence<'_>| {
            let would_say_so = matches!(criterion, Criterion::ChartVersion(_))
                && member.chart().is_some()
                && !is_of_a_subchart(member, chart);
            member.timeline.version_since >= began && !would_say_so
        };
        for (member, arrival) in &mut self.members {
            let has_other_chart = matches!(criterion, Criterion::ChartVersion(_))
                && !criterion.is_on(member, own_chart)
                && holders.expect(criterion, member, false);
            let own = match stage {
                None | Some(Stage::Drifted) if release.is_left_over(member) => Arrival::Unchanged,
                None | Some(Stage::Drifted) if !has_other_chart => Arrival::Arrived,
                _ if is_tried && (criterion.is_on(member, own_chart) || is_changed_by_attempt(member)) => {
                    Arrival::Arrived
                }
                _ => awaiting(criterion, member, chart),
            };
            *arrival = own.max(arrival.clone());
        }
        self.is_decided = true;
        self.hooks.retain(|_| is_tried || (stage.is_none() && !(below.is_empty() && deciding.has_moved_on(criterion))));
        self.obstacle = self.obstacle.take().or(obstacle);
    }

    /// What a manifest gives for each workload. With no criterion at all, what a member has now is what is looked for.
    pub(super) fn add_named_criteria(&mut self, has_no_other: bool) {
        let lacking =
            |member: &MemberEvidence<'e>| member.named.into_iter().flatten().find(|it| !it.is_on(member, None));
        for (member, arrival) in &mut self.members {
            let own = match lacking(member) {
                Some(criterion) => Arrival::Awaited(criterion.instead_of(member)),
                None if has_no_other && !self.release.is_left_over(member) => Arrival::Arrived,
                None => Arrival::Unchanged,
            };
            *arrival = own.max(arrival.clone());
        }
        let is_awaited = self.members.iter().any(|(it, _)| lacking(it).is_some());
        self.hooks.retain_mut(|hook| {
            hook.is_uncertain |= is_awaited;
            lacking(hook.member).is_none() && !(hook.is_rolled_back && has_no_other && !is_awaited)
        });
    }

    /// Members of one chart that differ in its version show a release of which only a part has been applied.
    pub(super) fn await_newest_charts(&mut self) {
        let release = self.release;
        let names = BTreeSet::from_iter(release.workloads().filter_map(|it| Some(it.chart()?.name)));
        let newest = Vec::from_iter(names.into_iter().filter_map(|name| release.newest_of_chart(name)));
        for (member, arrival) in self.members.iter_mut().filter(|(_, it)| it.awaited().is_none()) {
            let newer = member.chart().and_then(|own| newest.iter().find(|it| it.name == own.name && **it != own));
            if let Some(newer) = newer.filter(|_| release.id.is_some() && !release.is_left_over(member)) {
                *arrival = Arrival::Awaited(Criterion::ChartVersion(newer.version.into()).instead_of(member));
            }
        }
    }

    /// The tool cannot say whether it has what is looked for, but its trouble is the likely cause of a wait.
    pub(super) fn add_cause_from_tool(&mut self, is_newest: bool) {
        let is_awaited = self.members.iter().any(|(_, arrival)| arrival.awaited().is_some());
        let has_arrived = self.members.iter().any(|(_, arrival)| *arrival == Arrival::Arrived);
        let syncs = &self.release.syncs;
        let obstacle = match syncs.first() {
            _ if is_awaited && !is_newest => syncs.iter().find_map(SyncEvidence::obstacle_to_any_newer),
            Some(own) if is_newest => own.obstacle_to_newest(),
            // The workloads have it, so only the attempt that brought it is of interest.
            Some(own) => own.attempt().filter(|_| own.unseen.is_none()),
            None => None,
        };
        let obstacle = obstacle.map(|it| Obstacle { is_uncertain: !is_newest && !has_arrived, ..it });
        // Without the tool, the workloads still show whether they have it.
        self.obstacle = obstacle.filter(|it| is_newest || it.stage != Stage::NotSeen).or(self.obstacle.take());
    }

    pub(super) fn find_missing(&mut self) {
        let release = self.release;
        let is_applied = self.obstacle.as_ref().is_none_or(|it| it.stage == Stage::Drifted);
        let is_whole = release.members.iter().all(|member| member.selected && member.named.is_none());
        let inventory = release.inventory().filter(|_| is_applied && is_whole).into_iter().flatten();
        self.missing = inventory.filter(|key| !release.members.iter().any(|it| it.stands_for(key))).collect();
    }
}
