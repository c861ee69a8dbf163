//! Which symptoms fire now, and which of them are one alert.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use adsum_model::api::AlertKind;
use adsum_model::time::Timestamp;

use super::episode::{Complaint, Episode, Member, Outcome, in_common};
use super::judge::Revised;
use super::silences;
use super::symptoms::{Examination, Symptom};
use crate::tokens;

/// Locations whose alerts are due within this many times `--silent-after` of each other fell together.
const TOGETHER: u32 = 2;
/// Trouble that is back within this many times `--silent-after` is a relapse.
const RELAPSE: u32 = 30;
/// Past this, further workloads wait. Locations never do.
const MAX_OPEN: usize = 10_000;
/// Bounds a round's commit. The rest open in the next.
const MAX_NEW_WORKLOADS: usize = 250;

pub(super) struct Opening<'a> {
    pub(super) examination: Examination<'a>,
    pub(super) revised: &'a mut Revised,
    pub(super) not_before: Timestamp,
}

impl Opening<'_> {
    /// Returns the symptoms that are held back, each with the time at which it is really due.
    pub(super) fn open(mut self, symptoms: Vec<Symptom>) -> Vec<Symptom> {
        let Examination { view, now, .. } = self.examination;
        let (mut silenced, mut by_complaint) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        for mut symptom in symptoms.into_iter().filter(|it| it.due.is_some()) {
            let location = &symptom.location;
            let until = silenced.entry(location.name.clone()).or_insert_with(|| silences::until(view, location, now));
            symptom.due = symptom.due.max(*until).max(Some(self.not_before));
            by_complaint.entry(symptom.complaint.clone()).or_default().push(symptom);
        }
        let is_silenced = |it: &Symptom| silenced.get(&it.location.name).is_some_and(Option::is_some);
        let open: HashMap<_, _> = view.ledger.open.values().map(|it| (&it.complaint, it)).collect();
        let (mut room, mut held) = (MAX_OPEN.saturating_sub(view.ledger.open.len()).min(MAX_NEW_WORKLOADS), Vec::new());
        for (complaint, symptoms) in by_complaint {
            let (due, mut waiting): (Vec<_>, Vec<_>) =
                symptoms.into_iter().partition(|it| it.due <= Some(now) && !it.fading);
            match complaint {
                _ if due.is_empty() => {}
                Complaint::Unseen => self.unseen(due, &mut waiting, is_silenced),
                Complaint::Conflict => due.into_iter().for_each(|it| self.fire(AlertKind::Conflict, vec![it])),
                Complaint::Workload { kind, .. } => match open.get(&complaint).filter(|it| self.stays_open(it)) {
                    Some(episode) => self.join(episode, due),
                    None if room == 0 => waiting.extend(due),
                    None => {
                        room -= 1;
                        self.fire(kind, due);
                    }
                },
            }
            held.extend(waiting.into_iter().filter(|it| !it.fading));
        }
        held
    }

    fn stays_open(&self, episode: &Episode) -> bool {
        self.revised.get(&episode.id).is_none_or(|it| it.resolved.is_none())
    }

    fn unseen(&mut self, mut due: Vec<Symptom>, waiting: &mut Vec<Symptom>, is_silenced: impl Fn(&Symptom) -> bool) {
        let Examination { view, rules, policy, now } = self.examination;
        let silent_after = policy.thresholds.silent_after();
        let window = silent_after * TOGETHER;
        let is_growing = |it: &&Episode| it.kind == AlertKind::Fleet && now.since(it.grown) <= window;
        for fleet in view.ledger.open.values().filter(is_growing) {
            // Joining sends nothing, so it is only for a location to which the alert's labels would have led anyway.
            let is_alike =
                |it: &mut Symptom| fleet.labels.iter().all(|(key, value)| it.location.labels.get(key) == Some(value));
            let joining = Vec::from_iter(due.extract_if(.., |it| self.stays_open(fleet) && is_alike(it)));
            if !joining.is_empty() {
                self.join(fleet, joining);
            }
        }
        if due.is_empty() {
            return;
        }
        let is_close = |it: &Symptom| it.due <= Some(now + window) && !is_silenced(it);
        let (close, many) = (waiting.iter().filter(|it| is_close(it)), rules.many(view.locations().count()));
        let (fading, lapsed): (Vec<_>, Vec<_>) = close.partition(|it| it.fading);
        let can_wait = due.iter().all(|it| it.due > Some(now - silent_after));
        if !fading.is_empty() && due.len() + lapsed.len() + fading.len() >= many && can_wait {
            // Proofs are not all of one age, so locations that were cut off at once turn silent one after another.
            waiting.extend(due);
        } else if due.len() + lapsed.len() >= many {
            due.extend(waiting.extract_if(.., |it| is_close(it) && !it.fading));
            self.fire(AlertKind::Fleet, due);
        } else {
            due.into_iter().for_each(|it| self.fire(it.ailment.kind, vec![it]));
        }
    }

    fn fire(&mut self, kind: AlertKind, symptoms: Vec<Symptom>) {
        let (Some(first), now) = (symptoms.first(), self.examination.now) else { return };
        let episode = Episode {
            id: tokens::random_hex::<8>().into(),
            kind,
            complaint: first.complaint.clone(),
            labels: in_common(symptoms.iter().map(|it| &it.location.labels)),
            members: BTreeMap::new(),
            fired: now,
            grown: now,
            revised: now,
            resolved: None,
            relapses: self.relapses(&first.complaint, &symptoms),
            told: BTreeSet::new(),
        };
        self.join(&episode, symptoms);
    }

    fn join(&mut self, episode: &Episode, symptoms: Vec<Symptom>) {
        let episode = self.revised.entry(episode.id.clone()).or_insert_with(|| episode.clone());
        episode.grown = self.examination.now;
        for Symptom { location, ailment, since, .. } in symptoms {
            episode.members.insert(location.name.clone(), Member { since, ailment, recovering: false, left: None });
        }
    }

    /// Of several locations, the median: one bad link does not make a whole fleet a flapping one.
    fn relapses(&self, complaint: &Complaint, symptoms: &[Symptom]) -> u32 {
        let Examination { view, policy, .. } = self.examination;
        let is_relapse = |episode: &Episode, symptom: &Symptom| {
            let left = episode.members.get(&symptom.location.name).and_then(|member| member.left);
            let ended = left.filter(|(outcome, _)| *outcome == Outcome::Recovered).and(episode.resolved);
            ended.is_some_and(|ended| symptom.since.since(ended) < policy.thresholds.silent_after() * RELAPSE)
        };
        let alike: Vec<_> = view.ledger.resolved.values().filter(|it| it.complaint == *complaint).collect();
        let own =
            |symptom| alike.iter().filter(|it| is_relapse(it, symptom)).map(|it| it.relapses.saturating_add(1)).max();
        let mut each: Vec<_> = symptoms.iter().map(own).collect();
        each.sort_unstable();
        each.get(each.len().saturating_sub(1) / 2).copied().flatten().unwrap_or(0)
    }
}
