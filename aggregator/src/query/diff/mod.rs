//! What changed in a workload's template, and what differs between two places.

mod comparison;

use adsum_model::api::{ChangeGroup, Diff, Filter};
use adsum_model::template::TemplateChange;
use adsum_model::{Judgement, LocationName, RolloutTimeline, WorkloadRef};

use super::error::QueryResult;
use super::reader::Reader;
use super::workload::{LocationStatus, by_location};
use crate::grouping::grouped;
use crate::selection::{SelectedView, note_unseen};

/// A location's record of the workload.
pub(super) type Reported<'a> = (&'a LocationName, &'a Judgement, &'a RolloutTimeline);

pub(crate) fn read(reader: &Reader, filter: &Filter, between: Option<&str>) -> QueryResult<Diff> {
    let (selection, workload) = reader.select_workload(filter)?;
    selection.read(&reader.shared, |selected| {
        let mut diff = from_view(selected, &workload, &by_location(selected, &workload), between)?;
        if let Some(comparison) = &diff.comparison {
            let sides = comparison.sides.iter().map(|side| comparison::locations_of(selected, &side.name));
            let compared = sides.collect::<QueryResult<Vec<_>>>()?;
            diff.unseen.retain(|it| compared.iter().any(|side| side.contains(&it.location)));
            diff.changes.clear();
        }
        Ok(diff)
    })
}

pub(super) fn from_view(
    selected: SelectedView<'_>,
    workload: &WorkloadRef,
    statuses: &[LocationStatus<'_>],
    between: Option<&str>,
) -> QueryResult<Diff> {
    let mut unseen = selected.unseen();
    let mut records = Vec::new();
    for (name, entry) in statuses.iter().filter_map(|it| Some((&it.location.name, it.entry?))) {
        entry.unreadable.iter().for_each(|why| note_unseen(&mut unseen, name, why));
        records.extend(entry.judged.as_ref().map(|judged| (name, judged, &entry.timeline)));
    }
    let comparison = between.map(|names| comparison::of(selected, &records, names)).transpose()?;
    Ok(Diff {
        workload: workload.to_string(),
        suggestions: if statuses.is_empty() { selected.suggestions() } else { Vec::new() },
        changes: changes(records),
        comparison,
        unseen,
        time: selected.now,
    })
}

fn without_times(mut change: TemplateChange) -> TemplateChange {
    change.authors_mut().for_each(|author| author.time = None);
    change
}

fn summary((_, Judgement { observation, .. }, timeline): Reported<'_>) -> String {
    match (timeline.change(observation), &observation.spec) {
        (Some(change), _) => change.to_string(),
        (None, None) => "its collector is too old to say what changed; upgrade it".to_owned(),
        (None, Some(_)) if observation.template_spec().is_none() => {
            "it has no pod template of its own to compare".to_owned()
        }
        (None, Some(_)) if timeline.has_earlier_version() => {
            "what changed is not known, since its cluster no longer has the template before".to_owned()
        }
        (None, Some(_)) => "no earlier version is known".to_owned(),
    }
}

/// The locations that changed alike, the most common change first.
pub(super) fn changes<'a>(records: impl IntoIterator<Item = Reported<'a>>) -> Vec<ChangeGroup> {
    let alike = grouped(records.into_iter().map(|record @ (_, Judgement { observation, .. }, timeline)| {
        let all = timeline.change(observation).into_iter().chain(timeline.earlier_changes().to_vec());
        ((&observation.wanted.label, summary(record), Vec::from_iter(all.map(without_times))), record)
    }));
    let group = |((label, summary, _), records): ((&adsum_model::Text, String, _), Vec<Reported<'_>>)| {
        let (_, first, timeline) = records[0];
        let times = records.iter().filter_map(|(_, judged, timeline)| {
            Some(timeline.change(&judged.observation)?.time().unwrap_or(timeline.version_since))
        });
        ChangeGroup {
            locations: records.iter().map(|(location, ..)| (*location).clone()).collect(),
            version: label.to_string(),
            summary,
            time: times.min(),
            change: timeline.change(&first.observation),
            earlier: timeline.earlier_changes().to_vec(),
        }
    };
    alike.into_iter().map(group).collect()
}
