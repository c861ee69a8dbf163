//! Which symptoms fire now, and which of them are one alert.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use adsum_model::api::AlertKind;
use adsum_model::labels::Labels;
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

use super::environments::Environments;
use super::evaluator::Revised;
use super::problems::{DetectedProblem, Examination};
use super::silences;
use crate::grouping::grouped;
use crate::secrets;
use crate::state::alerts::{AlertCondition, AlertMember, LeaveReason, StoredAlert, common_labels};

/// Locations whose alerts are due within this many times `--silent-after` of each other fell together.
const TOGETHER: u32 = 2;
/// Trouble that is back within this many times `--silent-after` is a relapse.
const RELAPSE: u32 = 30;
/// Past this, further workloads wait. Locations never do.
const MAX_OPEN: usize = 10_000;
/// Bounds a round's commit. The rest open in the next.
const MAX_NEW_WORKLOADS: usize = 250;
/// Once a workload has this many alerts for one cause in one environment, the next has only the labels that they all
/// share. Otherwise a label that each location has its own value of would make an alert for each.
const MAX_ALIKE: usize = 5;

pub(super) struct Firing<'a> {
    pub(super) examination: Examination<'a>,
    pub(super) environments: &'a Environments<'a>,
    pub(super) revised: &'a mut Revised,
    pub(super) not_before: Timestamp,
}

impl<'a> Firing<'a> {
    /// Returns the symptoms that are held back, each with the time at which it is really due.
    pub(super) fn open(mut self, problems: Vec<DetectedProblem>) -> Vec<DetectedProblem> {
        let Examination { view, now, .. } = self.examination;
        let mut silenced = HashMap::new();
        let mut by_complaint = BTreeMap::<_, Vec<_>>::new();
        for mut problem in problems.into_iter().filter(|it| it.due.is_some()) {
            let location = &problem.location;
            let until = silenced.entry(location.name.clone()).or_insert_with(|| silences::until(view, location, now));
            problem.due = problem.due.max(*until).max(Some(self.not_before));
            by_complaint.entry((problem.condition.urgency(), problem.condition.clone())).or_default().push(problem);
        }
        let is_silenced = |it: &DetectedProblem| silenced.get(&it.location.name).is_some_and(Option::is_some);
        let mut open = HashMap::<_, Vec<_>>::new();
        view.alerts.open.values().for_each(|it| open.entry(&it.condition).or_default().push(it));
        let mut room = MAX_OPEN.saturating_sub(view.alerts.open.len()).min(MAX_NEW_WORKLOADS);
        let mut held = Vec::new();
        for ((_, condition), problems) in by_complaint {
            let (due, mut waiting): (Vec<_>, Vec<_>) =
                problems.into_iter().partition(|it| it.due <= Some(now) && !it.still_live);
            let open = open.get(&condition).map_or(&[][..], Vec::as_slice);
            match condition {
                _ if due.is_empty() => {}
                AlertCondition::Unseen => self.unseen(due, &mut waiting, open, is_silenced),
                AlertCondition::Conflict => {
                    due.into_iter().for_each(|it| self.fire(AlertKind::Conflict, vec![it], &[]))
                }
                AlertCondition::Workload { kind, .. } => {
                    let unjoined = self.join_any(open, due);
                    for alike in self.by_environment(unjoined) {
                        if room == 0 || self.awaits_others(&alike, &waiting, is_silenced) {
                            waiting.extend(alike);
                            continue;
                        }
                        room -= 1;
                        let others = self.labels_to_share(&alike[0], open);
                        self.fire(kind, alike, &others);
                    }
                }
            }
            held.extend(waiting.into_iter().filter(|it| !it.still_live && it.leaves.is_none()));
        }
        held
    }

    fn stays_open(&self, episode: &StoredAlert) -> bool {
        self.revised.get(&episode.id).is_none_or(|it| it.resolved.is_none())
    }

    fn are_alike(&self, one: &LocationName, other: &LocationName) -> bool {
        self.environments.of(one) == self.environments.of(other)
    }

    /// No group is empty.
    fn by_environment(&self, problems: Vec<DetectedProblem>) -> Vec<Vec<DetectedProblem>> {
        let groups = grouped(problems.into_iter().map(|it| (self.environments.of(&it.location.name), it)));
        groups.into_iter().map(|(_, alike)| alike).collect()
    }

    /// Joining sends nothing, so it is only for a location to which the alert would have been routed anyway. Returns
    /// the others.
    fn join_any(&mut self, episodes: &[&StoredAlert], mut problems: Vec<DetectedProblem>) -> Vec<DetectedProblem> {
        for episode in episodes {
            let Some(representative) = self.environments.representative(episode).filter(|_| self.stays_open(episode))
            else {
                continue;
            };
            let fits = |it: &mut DetectedProblem| {
                episode.labels_match(&it.location) && self.are_alike(&it.location.name, &representative.name)
            };
            let joining = Vec::from_iter(problems.extract_if(.., fits));
            if !joining.is_empty() {
                self.join(episode, joining);
            }
        }
        problems
    }

    /// Whether a location is about to be due that lacks some of these ones' labels, and so could not join their alert.
    /// Its labels must not decide the alert's before then, since it may recover.
    fn awaits_others(
        &self,
        due: &[DetectedProblem],
        waiting: &[DetectedProblem],
        is_silenced: impl Fn(&DetectedProblem) -> bool,
    ) -> bool {
        let Examination { policy, now, .. } = self.examination;
        let latest = due.iter().filter_map(|it| it.due).min().map(|first| first + policy.thresholds.silent_after());
        let labels = common_labels(due.iter().map(|it| &it.location.labels));
        let close = waiting.iter().filter(|it| Some(now) < it.due && it.due <= latest && !is_silenced(it));
        let mut alike = close.filter(|it| self.are_alike(&it.location.name, &due[0].location.name));
        alike.any(|it| common_labels([&labels, &it.location.labels].into_iter()) != labels)
    }

    /// The labels of a workload's earlier alerts, once there are so many that the next should take in all the rest.
    fn labels_to_share(&self, first: &DetectedProblem, open: &[&StoredAlert]) -> Vec<Labels> {
        let is_alike = |name: &LocationName| self.are_alike(name, &first.location.name);
        let earlier =
            open.iter().filter(|it| self.environments.representative(it).is_some_and(|it| is_alike(&it.name)));
        Some(Vec::from_iter(earlier.map(|it| it.labels.clone()))).filter(|it| it.len() >= MAX_ALIKE).unwrap_or_default()
    }

    fn unseen(
        &mut self,
        due: Vec<DetectedProblem>,
        waiting: &mut Vec<DetectedProblem>,
        open: &[&StoredAlert],
        is_silenced: impl Fn(&DetectedProblem) -> bool,
    ) {
        let Examination { view, rules, policy, now } = self.examination;
        let silent_after = policy.thresholds.silent_after();
        let window = silent_after * TOGETHER;
        let is_growing = |it: &&StoredAlert| it.kind == AlertKind::Fleet && now.since(it.last_joined) <= window;
        let mut due = self.join_any(&Vec::from_iter(open.iter().copied().filter(is_growing)), due);
        if due.is_empty() {
            return;
        }
        let is_close = |it: &DetectedProblem| it.due <= Some(now + window) && !is_silenced(it);
        let many = rules.many(view.locations().count());
        let (still_live, lapsed): (Vec<_>, Vec<_>) =
            waiting.iter().filter(|it| is_close(it)).partition(|it| it.still_live);
        let can_wait = due.iter().all(|it| it.due > Some(now - silent_after));
        if !still_live.is_empty() && due.len() + lapsed.len() + still_live.len() >= many && can_wait {
            // Proofs are not all of one age, so locations that were cut off at once turn silent one after another.
            waiting.extend(due);
        } else if due.len() + lapsed.len() >= many {
            due.extend(waiting.extract_if(.., |it| is_close(it) && !it.still_live));
            for alike in self.by_environment(due) {
                match &alike[..] {
                    [only] if only.due > Some(now) => waiting.extend(alike),
                    [only] => self.fire(only.detail.kind, alike, &[]),
                    _ => self.fire(AlertKind::Fleet, alike, &[]),
                }
            }
        } else {
            due.into_iter().for_each(|it| self.fire(it.detail.kind, vec![it], &[]));
        }
    }

    /// The alert has the labels that its locations have in common, with each other and with `others`.
    fn fire(&mut self, kind: AlertKind, problems: Vec<DetectedProblem>, others: &[Labels]) {
        let Some(first) = problems.first() else { return };
        let now = self.examination.now;
        let episode = StoredAlert {
            id: secrets::random_hex::<8>().into(),
            kind,
            condition: first.condition.clone(),
            labels: common_labels(problems.iter().map(|it| &it.location.labels).chain(others)),
            members: BTreeMap::new(),
            fired: now,
            last_joined: now,
            revised: now,
            resolved: None,
            relapses: self.relapses(&first.condition, &problems),
            notified: BTreeSet::new(),
            summaries: BTreeMap::new(),
        };
        self.join(&episode, problems);
    }

    fn join(&mut self, episode: &StoredAlert, problems: Vec<DetectedProblem>) {
        let Examination { view, now, .. } = self.examination;
        let resolved = self.resolved(&episode.condition);
        for problem in problems {
            // Trouble that began in other namespaces the last time is not this trouble coming back.
            let began_alike = |it: &AlertMember| {
                it.origin.is_empty()
                    || (!problem.origin.is_empty() && problem.origin.iter().all(|name| it.origin.contains(name)))
            };
            let relapsed = resolved.iter().filter_map(|it| self.relapse_from(it, &problem)).any(began_alike);
            let DetectedProblem { location, detail, since, origin, leaves, .. } = problem;
            if let Some(left) = leaves.and_then(|id| view.alerts.open.get(&id)) {
                let left = self.revised.entry(left.id.clone()).or_insert_with(|| left.clone());
                left.members.remove(&location.name);
                let is_over = left.affected().next().is_none();
                left.resolved = is_over.then_some(now);
            }
            let member =
                AlertMember { since, joined: Some(now), origin, relapsed, detail, recovering: false, left: None };
            let joined = self.revised.entry(episode.id.clone()).or_insert_with(|| episode.clone());
            joined.last_joined = now;
            joined.members.insert(location.name.clone(), member);
        }
    }

    fn resolved(&self, condition: &AlertCondition) -> Vec<&'a StoredAlert> {
        self.examination.view.alerts.resolved.values().filter(|it| it.condition == *condition).collect()
    }

    /// The location's part in a resolved episode, if this is that trouble coming back.
    fn relapse_from(&self, episode: &'a StoredAlert, problem: &DetectedProblem) -> Option<&'a AlertMember> {
        let member = episode.members.get(&problem.location.name)?;
        let ended = member.left.filter(|(outcome, _)| *outcome == LeaveReason::Recovered).and(episode.resolved)?;
        (problem.since.since(ended) < self.examination.policy.thresholds.silent_after() * RELAPSE).then_some(member)
    }

    /// Of several locations, the median: one bad link does not make a whole fleet a flapping one.
    fn relapses(&self, condition: &AlertCondition, problems: &[DetectedProblem]) -> u32 {
        let alike = self.resolved(condition);
        let own = |problem| {
            let earlier = alike.iter().filter(|it| self.relapse_from(it, problem).is_some());
            earlier.map(|it| it.relapses.saturating_add(1)).max()
        };
        let mut each: Vec<_> = problems.iter().map(own).collect();
        each.sort_unstable();
        each.get(each.len().saturating_sub(1) / 2).copied().flatten().unwrap_or(0)
    }
}
