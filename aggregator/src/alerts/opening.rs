//! Which symptoms fire now, and which of them are one alert.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use adsum_model::api::AlertKind;
use adsum_model::labels::Labels;
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

use super::environments::Environments;
use super::judge::Revised;
use super::silences;
use super::symptoms::{Examination, Symptom};
use crate::grouping::grouped;
use crate::secrets;
use crate::state::alerts::{Complaint, Episode, Member, Outcome, in_common};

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

pub(super) struct Opening<'a> {
    pub(super) examination: Examination<'a>,
    pub(super) environments: &'a Environments<'a>,
    pub(super) revised: &'a mut Revised,
    pub(super) not_before: Timestamp,
}

impl<'a> Opening<'a> {
    /// Returns the symptoms that are held back, each with the time at which it is really due.
    pub(super) fn open(mut self, symptoms: Vec<Symptom>) -> Vec<Symptom> {
        let Examination { view, now, .. } = self.examination;
        let mut silenced = HashMap::new();
        let mut by_complaint = BTreeMap::<_, Vec<_>>::new();
        for mut symptom in symptoms.into_iter().filter(|it| it.due.is_some()) {
            let location = &symptom.location;
            let until = silenced.entry(location.name.clone()).or_insert_with(|| silences::until(view, location, now));
            symptom.due = symptom.due.max(*until).max(Some(self.not_before));
            by_complaint.entry((symptom.complaint.urgency(), symptom.complaint.clone())).or_default().push(symptom);
        }
        let is_silenced = |it: &Symptom| silenced.get(&it.location.name).is_some_and(Option::is_some);
        let mut open = HashMap::<_, Vec<_>>::new();
        view.ledger.open.values().for_each(|it| open.entry(&it.complaint).or_default().push(it));
        let mut room = MAX_OPEN.saturating_sub(view.ledger.open.len()).min(MAX_NEW_WORKLOADS);
        let mut held = Vec::new();
        for ((_, complaint), symptoms) in by_complaint {
            let (due, mut waiting): (Vec<_>, Vec<_>) =
                symptoms.into_iter().partition(|it| it.due <= Some(now) && !it.fading);
            let open = open.get(&complaint).map_or(&[][..], Vec::as_slice);
            match complaint {
                _ if due.is_empty() => {}
                Complaint::Unseen => self.unseen(due, &mut waiting, open, is_silenced),
                Complaint::Conflict => due.into_iter().for_each(|it| self.fire(AlertKind::Conflict, vec![it], &[])),
                Complaint::Workload { kind, .. } => {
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
            held.extend(waiting.into_iter().filter(|it| !it.fading && it.leaves.is_none()));
        }
        held
    }

    fn stays_open(&self, episode: &Episode) -> bool {
        self.revised.get(&episode.id).is_none_or(|it| it.resolved.is_none())
    }

    fn are_alike(&self, one: &LocationName, other: &LocationName) -> bool {
        self.environments.of(one) == self.environments.of(other)
    }

    /// No group is empty.
    fn by_environment(&self, symptoms: Vec<Symptom>) -> Vec<Vec<Symptom>> {
        let groups = grouped(symptoms.into_iter().map(|it| (self.environments.of(&it.location.name), it)));
        groups.into_iter().map(|(_, alike)| alike).collect()
    }

    /// Joining sends nothing, so it is only for a location to which the alert would have been routed anyway. Returns
    /// the others.
    fn join_any(&mut self, episodes: &[&Episode], mut symptoms: Vec<Symptom>) -> Vec<Symptom> {
        for episode in episodes {
            let Some(anchor) = self.environments.anchor(episode).filter(|_| self.stays_open(episode)) else { continue };
            let fits =
                |it: &mut Symptom| episode.is_true_of(&it.location) && self.are_alike(&it.location.name, &anchor.name);
            let joining = Vec::from_iter(symptoms.extract_if(.., fits));
            if !joining.is_empty() {
                self.join(episode, joining);
            }
        }
        symptoms
    }

    /// Whether a location is about to be due that lacks some of these ones' labels, and so could not join their alert.
    /// Its labels must not decide the alert's before then, since it may recover.
    fn awaits_others(&self, due: &[Symptom], waiting: &[Symptom], is_silenced: impl Fn(&Symptom) -> bool) -> bool {
        let Examination { policy, now, .. } = self.examination;
        let latest = due.iter().filter_map(|it| it.due).min().map(|first| first + policy.thresholds.silent_after());
        let labels = in_common(due.iter().map(|it| &it.location.labels));
        let close = waiting.iter().filter(|it| Some(now) < it.due && it.due <= latest && !is_silenced(it));
        let mut alike = close.filter(|it| self.are_alike(&it.location.name, &due[0].location.name));
        alike.any(|it| in_common([&labels, &it.location.labels].into_iter()) != labels)
    }

    /// The labels of a workload's earlier alerts, once there are so many that the next should take in all the rest.
    fn labels_to_share(&self, first: &Symptom, open: &[&Episode]) -> Vec<Labels> {
        let is_alike = |name: &LocationName| self.are_alike(name, &first.location.name);
        let earlier = open.iter().filter(|it| self.environments.anchor(it).is_some_and(|it| is_alike(&it.name)));
        Some(Vec::from_iter(earlier.map(|it| it.labels.clone()))).filter(|it| it.len() >= MAX_ALIKE).unwrap_or_default()
    }

    fn unseen(
        &mut self,
        due: Vec<Symptom>,
        waiting: &mut Vec<Symptom>,
        open: &[&Episode],
        is_silenced: impl Fn(&Symptom) -> bool,
    ) {
        let Examination { view, rules, policy, now } = self.examination;
        let silent_after = policy.thresholds.silent_after();
        let window = silent_after * TOGETHER;
        let is_growing = |it: &&Episode| it.kind == AlertKind::Fleet && now.since(it.grown) <= window;
        let mut due = self.join_any(&Vec::from_iter(open.iter().copied().filter(is_growing)), due);
        if due.is_empty() {
            return;
        }
        let is_close = |it: &Symptom| it.due <= Some(now + window) && !is_silenced(it);
        let many = rules.many(view.locations().count());
        let (fading, lapsed): (Vec<_>, Vec<_>) = waiting.iter().filter(|it| is_close(it)).partition(|it| it.fading);
        let can_wait = due.iter().all(|it| it.due > Some(now - silent_after));
        if !fading.is_empty() && due.len() + lapsed.len() + fading.len() >= many && can_wait {
            // Proofs are not all of one age, so locations that were cut off at once turn silent one after another.
            waiting.extend(due);
        } else if due.len() + lapsed.len() >= many {
            due.extend(waiting.extract_if(.., |it| is_close(it) && !it.fading));
            for alike in self.by_environment(due) {
                match &alike[..] {
                    [only] if only.due > Some(now) => waiting.extend(alike),
                    [only] => self.fire(only.ailment.kind, alike, &[]),
                    _ => self.fire(AlertKind::Fleet, alike, &[]),
                }
            }
        } else {
            due.into_iter().for_each(|it| self.fire(it.ailment.kind, vec![it], &[]));
        }
    }

    /// The alert has the labels that its locations have in common, with each other and with `others`.
    fn fire(&mut self, kind: AlertKind, symptoms: Vec<Symptom>, others: &[Labels]) {
        let Some(first) = symptoms.first() else { return };
        let now = self.examination.now;
        let episode = Episode {
            id: secrets::random_hex::<8>().into(),
            kind,
            complaint: first.complaint.clone(),
            labels: in_common(symptoms.iter().map(|it| &it.location.labels).chain(others)),
            members: BTreeMap::new(),
            fired: now,
            grown: now,
            revised: now,
            resolved: None,
            relapses: self.relapses(&first.complaint, &symptoms),
            told: BTreeSet::new(),
            summaries: BTreeMap::new(),
        };
        self.join(&episode, symptoms);
    }

    fn join(&mut self, episode: &Episode, symptoms: Vec<Symptom>) {
        let Examination { view, now, .. } = self.examination;
        let resolved = self.resolved(&episode.complaint);
        for symptom in symptoms {
            // Trouble that began in other namespaces the last time is not this trouble coming back.
            let began_alike = |it: &Member| {
                it.origin.is_empty()
                    || (!symptom.origin.is_empty() && symptom.origin.iter().all(|name| it.origin.contains(name)))
            };
            let relapsed = resolved.iter().filter_map(|it| self.relapse_from(it, &symptom)).any(began_alike);
            let Symptom { location, ailment, since, origin, leaves, .. } = symptom;
            if let Some(left) = leaves.and_then(|id| view.ledger.open.get(&id)) {
                let left = self.revised.entry(left.id.clone()).or_insert_with(|| left.clone());
                left.members.remove(&location.name);
                let is_over = left.affected().next().is_none();
                left.resolved = is_over.then_some(now);
            }
            let member = Member { since, joined: Some(now), origin, relapsed, ailment, recovering: false, left: None };
            let joined = self.revised.entry(episode.id.clone()).or_insert_with(|| episode.clone());
            joined.grown = now;
            joined.members.insert(location.name.clone(), member);
        }
    }

    fn resolved(&self, complaint: &Complaint) -> Vec<&'a Episode> {
        self.examination.view.ledger.resolved.values().filter(|it| it.complaint == *complaint).collect()
    }

    /// The location's part in a resolved episode, if this is that trouble coming back.
    fn relapse_from(&self, episode: &'a Episode, symptom: &Symptom) -> Option<&'a Member> {
        let member = episode.members.get(&symptom.location.name)?;
        let ended = member.left.filter(|(outcome, _)| *outcome == Outcome::Recovered).and(episode.resolved)?;
        (symptom.since.since(ended) < self.examination.policy.thresholds.silent_after() * RELAPSE).then_some(member)
    }

    /// Of several locations, the median: one bad link does not make a whole fleet a flapping one.
    fn relapses(&self, complaint: &Complaint, symptoms: &[Symptom]) -> u32 {
        let alike = self.resolved(complaint);
        let own = |symptom| {
            let earlier = alike.iter().filter(|it| self.relapse_from(it, symptom).is_some());
            earlier.map(|it| it.relapses.saturating_add(1)).max()
        };
        let mut each: Vec<_> = symptoms.iter().map(own).collect();
        each.sort_unstable();
        each.get(each.len().saturating_sub(1) / 2).copied().flatten().unwrap_or(0)
    }
}
