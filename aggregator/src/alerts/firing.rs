//! Which problems fire now, and how they are grouped into alerts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use adsum_model::Labels;
use adsum_model::api::AlertKind;

use super::context::{EvaluationContext, UpdatedAlerts, ViewAt};
use super::environments::Environments;
use super::problems::DetectedProblem;
use super::silences;
use crate::grouping::grouped;
use crate::secrets;
use crate::state::Location;
use crate::state::alerts::{AlertCondition, AlertMember, LeaveReason, StoredAlert, common_labels};

/// Locations whose alerts are due within this many times `--silent-after` of each other went silent together.
const GROUP_WINDOW: u32 = 2;
/// A problem that is back within this many times `--silent-after` is a relapse.
const RELAPSE_WINDOW: u32 = 30;
/// With this many open alerts, further ones for workloads stay pending. Those for locations always fire.
const MAX_OPEN: usize = 10_000;
/// Bounds the commit of one evaluation. The rest fire in the next.
const MAX_NEW_WORKLOADS: usize = 250;
/// Once a workload has this many alerts for one reason in one environment, the next has only the labels that they all
/// share. Otherwise a label with a different value in each location would make an alert for each.
const MAX_ALIKE: usize = 5;

pub(super) struct Firing<'a> {
    pub(super) context: EvaluationContext<'a>,
    pub(super) environments: &'a Environments<'a>,
    pub(super) updated: &'a mut UpdatedAlerts,
}

impl<'a> Firing<'a> {
    /// Returns the problems that stay pending, with silences and the grace period counted into when they are due.
    pub(super) fn fire_due(mut self, problems: Vec<DetectedProblem>) -> Vec<DetectedProblem> {
        let ViewAt { view, now, .. } = self.context.at;
        let mut by_condition = BTreeMap::<_, Vec<_>>::new();
        let mut silenced_locations = HashMap::new();
        for mut problem in problems.into_iter().filter(|it| it.due.is_some()) {
            let location = &problem.location;
            let look_up = || silences::until(view, location, now);
            let of_workload =
                problem.condition.workload().and_then(|key| silences::of_workload(view, location, key, now));
            let of_location = *silenced_locations.entry(location.name.clone()).or_insert_with(look_up);
            let until = of_location.max(of_workload.map(|it| it.until));
            problem.is_silenced = until.is_some();
            problem.due = problem.due.max(until).max(Some(self.context.grace_until));
            by_condition.entry((problem.condition.priority(), problem.condition.clone())).or_default().push(problem);
        }
        let mut open = HashMap::<_, Vec<_>>::new();
        view.alerts.open.values().for_each(|it| open.entry(&it.condition).or_default().push(it));
        let mut room = MAX_OPEN.saturating_sub(view.alerts.open.len()).min(MAX_NEW_WORKLOADS);
        let mut pending = Vec::new();
        for ((_, condition), problems) in by_condition {
            let (due, mut waiting): (Vec<_>, Vec<_>) =
                problems.into_iter().partition(|it| it.due <= Some(now) && !it.still_live);
            let open = open.get(&condition).map_or(&[][..], Vec::as_slice);
            match condition {
                _ if due.is_empty() => {}
                AlertCondition::Unseen => self.fire_unseen(due, &mut waiting, open),
                AlertCondition::Conflict => self.fire_each(due),
                AlertCondition::Workload { kind, .. } => {
                    let unjoined = self.join_any(open, due);
                    for group in self.by_environment(unjoined) {
                        if room == 0 || self.awaits_others(&group, &waiting) {
                            waiting.extend(group);
                            continue;
                        }
                        room -= 1;
                        let other_labels = self.labels_to_share(&group[0], open);
                        self.fire(kind, group, &other_labels);
                    }
                }
            }
            pending.extend(waiting.into_iter().filter(|it| !it.still_live && it.moves_from.is_none()));
        }
        pending
    }

    /// No group is empty.
    fn by_environment(&self, problems: Vec<DetectedProblem>) -> Vec<Vec<DetectedProblem>> {
        let groups = grouped(problems.into_iter().map(|it| (self.environments.of(&it.location.name), it)));
        groups.into_iter().map(|(_, group)| group).collect()
    }

    /// Adds problems to the open alerts that fit them, and returns the rest. Joining sends no notification, so an alert
    /// fits only if receivers would have routed the location's own alert the same way.
    fn join_any(&mut self, open: &[&StoredAlert], mut problems: Vec<DetectedProblem>) -> Vec<DetectedProblem> {
        for alert in open {
            let stays_open = self.updated.get(&alert.id).is_none_or(|it| it.resolved.is_none());
            let Some(member) = self.environments.representative(alert).filter(|_| stays_open) else { continue };
            let joining = Vec::from_iter(problems.extract_if(.., |it| {
                alert.labels_match(&it.location) && self.environments.are_same(&it.location, member)
            }));
            if !joining.is_empty() {
                self.join(alert, joining);
            }
        }
        problems
    }

    /// Whether another location is about to be due that lacks some of this group's labels, and so could not join its
    /// alert later. The group waits for it, since it may yet recover, and must then not affect the alert's labels.
    fn awaits_others(&self, group: &[DetectedProblem], waiting: &[DetectedProblem]) -> bool {
        let at = self.context.at;
        let latest = group.iter().filter_map(|it| it.due).min().map(|first| first + at.silent_after());
        let labels = common_labels(group.iter().map(|it| &it.location.labels));
        let soon = waiting.iter().filter(|it| Some(at.now) < it.due && it.due <= latest && !it.is_silenced);
        let mut alike = soon.filter(|it| self.environments.are_same(&it.location, &group[0].location));
        alike.any(|it| common_labels([&labels, &it.location.labels].into_iter()) != labels)
    }

    /// The labels of a workload's open alerts in this environment, if there are [`MAX_ALIKE`] of them.
    fn labels_to_share(&self, first: &DetectedProblem, open: &[&StoredAlert]) -> Vec<Labels> {
        let is_alike = |it: &Location| self.environments.are_same(it, &first.location);
        let alike = open.iter().filter(|it| self.environments.representative(it).is_some_and(is_alike));
        let labels = Vec::from_iter(alike.map(|it| it.labels.clone()));
        if labels.len() >= MAX_ALIKE { labels } else { Vec::new() }
    }

    /// Fires one fleet alert for each environment if many locations are unseen together, and otherwise one for each.
    fn fire_unseen(&mut self, due: Vec<DetectedProblem>, waiting: &mut Vec<DetectedProblem>, open: &[&StoredAlert]) {
        let now = self.context.at.now;
        let silent_after = self.context.at.silent_after();
        let window = silent_after * GROUP_WINDOW;
        let is_growing = |it: &&StoredAlert| it.kind == AlertKind::Fleet && now.since(it.last_joined) <= window;
        let mut due = self.join_any(&Vec::from_iter(open.iter().copied().filter(is_growing)), due);
        if due.is_empty() {
            return;
        }
        let is_due_soon = |it: &DetectedProblem| it.due <= Some(now + window) && !it.is_silenced;
        let (still_live, silent): (Vec<_>, Vec<_>) =
            waiting.iter().filter(|it| is_due_soon(it)).partition(|it| it.still_live);
        let threshold = self.context.fleet_threshold();
        let can_wait = due.iter().all(|it| it.due > Some(now - silent_after));
        if !still_live.is_empty() && due.len() + silent.len() + still_live.len() >= threshold && can_wait {
            // Proofs differ in age, so locations that were cut off at the same moment turn silent one after another.
            waiting.extend(due);
        } else if due.len() + silent.len() >= threshold {
            due.extend(waiting.extract_if(.., |it| is_due_soon(it) && !it.still_live));
            for group in self.by_environment(due) {
                match &group[..] {
                    [only] if only.due > Some(now) => waiting.extend(group),
                    [_] => self.fire_each(group),
                    _ => self.fire(AlertKind::Fleet, group, &[]),
                }
            }
        } else {
            self.fire_each(due);
        }
    }

    fn fire_each(&mut self, problems: Vec<DetectedProblem>) {
        problems.into_iter().for_each(|it| self.fire(it.detail.kind, vec![it], &[]));
    }

    /// Fires one alert, with the labels that its locations share with each other and with `other_labels`.
    fn fire(&mut self, kind: AlertKind, problems: Vec<DetectedProblem>, other_labels: &[Labels]) {
        let Some(first) = problems.first() else { return };
        let now = self.context.at.now;
        let alert = StoredAlert {
            id: secrets::random_hex::<8>().into(),
            kind,
            condition: first.condition.clone(),
            labels: common_labels(problems.iter().map(|it| &it.location.labels).chain(other_labels)),
            members: BTreeMap::new(),
            fired: now,
            last_joined: now,
            updated: now,
            resolved: None,
            relapses: self.relapses(&first.condition, &problems),
            notified: BTreeSet::new(),
            summaries: BTreeMap::new(),
        };
        self.join(&alert, problems);
    }

    fn join(&mut self, alert: &StoredAlert, problems: Vec<DetectedProblem>) {
        let ViewAt { view, now, .. } = self.context.at;
        let resolved = self.resolved_with(&alert.condition);
        for problem in problems {
            // A problem that began in other namespaces the last time is not the same one coming back.
            let began_alike = |AlertMember { first_namespaces: before, .. }: &AlertMember| {
                let these = &problem.first_namespaces;
                before.is_empty() || (!these.is_empty() && these.iter().all(|name| before.contains(name)))
            };
            let relapsed = resolved.iter().filter_map(|it| self.relapse_from(it, &problem)).any(began_alike);
            let DetectedProblem { location, detail, since, first_namespaces, moves_from, .. } = problem;
            if let Some(former) = moves_from.and_then(|id| view.alerts.open.get(&id)) {
                let former = self.edit(former);
                former.members.remove(&location.name);
                former.resolve_if_over(now);
            }
            let joined = Some(now);
            let member = AlertMember {
                since,
                joined,
                first_namespaces,
                relapsed,
                detail,
                recovering: false,
                ended_by: None,
                left: None,
            };
            let alert = self.edit(alert);
            alert.last_joined = now;
            alert.members.insert(location.name.clone(), member);
        }
    }

    fn edit(&mut self, alert: &StoredAlert) -> &mut StoredAlert {
        self.updated.entry(alert.id.clone()).or_insert_with(|| alert.clone())
    }

    fn resolved_with(&self, condition: &AlertCondition) -> Vec<&'a StoredAlert> {
        self.context.at.view.alerts.resolved.values().filter(|it| it.condition == *condition).collect()
    }

    /// The location's member of a resolved alert, if the problem is a relapse from that.
    fn relapse_from(&self, alert: &'a StoredAlert, problem: &DetectedProblem) -> Option<&'a AlertMember> {
        let member = alert.members.get(&problem.location.name)?;
        let ended = member.left.filter(|(reason, _)| *reason == LeaveReason::Recovered).and(alert.resolved)?;
        (problem.since.since(ended) < self.context.at.silent_after() * RELAPSE_WINDOW).then_some(member)
    }

    /// The median of the locations' counts, so that one bad link does not mark a whole fleet as flapping.
    fn relapses(&self, condition: &AlertCondition, problems: &[DetectedProblem]) -> u32 {
        let resolved = self.resolved_with(condition);
        let count = |problem| {
            let earlier = resolved.iter().filter(|it| self.relapse_from(it, problem).is_some());
            earlier.map(|it| it.relapses.saturating_add(1)).max()
        };
        let mut counts: Vec<_> = problems.iter().map(count).collect();
        counts.sort_unstable();
        counts.get(counts.len().saturating_sub(1) / 2).copied().flatten().unwrap_or(0)
    }
}
