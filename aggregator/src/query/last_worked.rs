//! The last version to work where a workload is not ready, and names that tell it from the one that is wanted.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{LastWorked, VersionInfo};
use adsum_model::version_names::numbered;
use adsum_model::{Judgement, LocationName, RolloutTimeline, RunStatus, Text, Timestamp, Version, VersionNames};

use crate::grouping::grouped;

/// A live record that is not ready, or is short of replicas for a known cause.
pub(super) struct UnreadyRecord<'a> {
    pub(super) location: &'a LocationName,
    pub(super) judged: &'a Judgement,
    pub(super) timeline: &'a RolloutTimeline,
}

struct WorkedVersion<'a> {
    location: &'a LocationName,
    info: VersionInfo,
    name: Text,
    serves: bool,
    until: Option<Timestamp>,
    of_runs: bool,
}

/// The name of each record's wanted version, and the versions that last worked.
pub(super) fn versions<'a>(records: &[UnreadyRecord<'a>]) -> (BTreeMap<&'a LocationName, Text>, Vec<LastWorked>) {
    let mut names = VersionNames::among(records.iter().map(|record| &record.judged.observation));
    let last_working = records.iter().filter_map(|record| record.timeline.last_working.as_ref());
    last_working.for_each(|it| names.add_info(&it.version));
    let mut wanted = BTreeMap::new();
    let mut worked = Vec::new();
    for record in records {
        let (name, earlier) = record.versions(&names);
        let earlier = if record.judged.observation.batch.is_some() { record.last_to_succeed(earlier) } else { earlier };
        worked.extend(earlier);
        wanted.insert(record.location, name);
    }
    // Revisions are counted in each location, so what fails in one may have the number of what worked in another.
    let elsewhere = worked.iter().filter(|it| it.name.contains('#') && wanted[it.location] != it.name);
    let clashing: BTreeSet<Text> = elsewhere.map(|it| it.name.clone()).collect();
    for (location, name) in wanted.iter_mut().filter(|(_, name)| clashing.contains(*name)) {
        *name = format!("{name} in {location}").into();
    }

    let alike = grouped(worked.into_iter().map(|it| ((it.name.clone(), it.info.commit.clone()), it)));
    let each = alike.into_iter().map(|((name, _), alike)| {
        let first = &alike[0].info;
        LastWorked {
            version: VersionInfo { display_name: (name != first.label).then(|| name.into()), ..first.clone() },
            locations: alike.iter().map(|it| it.location.clone()).collect(),
            still_serving: alike.iter().filter(|it| it.serves).map(|it| it.location.clone()).collect(),
            until: alike.iter().filter_map(|it| it.until).max(),
            of_runs: alike.iter().all(|it| it.of_runs),
        }
    });
    (wanted, each.collect())
}

impl<'a> UnreadyRecord<'a> {
    fn versions(&self, names: &VersionNames<'_>) -> (Text, Option<WorkedVersion<'a>>) {
        let &Self { location, judged: Judgement { observation, verdict, memo, serves_nothing }, timeline } = self;
        let wanted = names.of(observation, &observation.wanted);
        if verdict.state.is_settled() {
            return (wanted, None);
        }
        let Some(worked) = &timeline.last_working else {
            // For a rollout that had begun before anybody looked, what still serves is all that there is to go by.
            let works = |it: &&Version| it.serves() && !memo.has_failed_its_check(it) && observation.batch.is_none();
            let Some(serving) = observation.previous.iter().find(works) else { return (wanted, None) };
            let info = VersionInfo::of(serving);
            let name = names.of(observation, serving);
            let serves = !serves_nothing;
            return (wanted, Some(WorkedVersion { location, info, name, serves, until: None, of_runs: false }));
        };
        let has_its_images = |version: &&Version| {
            version.label == worked.version.label
                && version.own_containers().map(|it| it.image.as_str()).eq(&worked.version.images)
        };
        // A record that was stored without the template is taken to mean the version that has its images.
        let is_wanted = worked.template.map_or(has_its_images(&&observation.wanted), |it| it == observation.template);
        let mut alike = Vec::from_iter(observation.previous.iter().filter(has_its_images));
        if alike.iter().any(|it| it.revision == worked.revision) {
            alike.retain(|it| it.revision == worked.revision);
        }
        let name = names.of_info(&worked.version);
        let (wanted, name) = match worked.template {
            _ if is_wanted => (wanted.clone(), wanted),
            Some(template) if name == names.of_images(&observation.wanted) => {
                let revision = memo.wanted_number(observation);
                (
                    numbered(&name, revision, observation.template, [worked.revision].into_iter()),
                    numbered(&name, worked.revision, template, [revision].into_iter()),
                )
            }
            _ => (wanted, name),
        };
        let works = |it: &Version| it.serves() && !memo.has_failed_its_check(it);
        let serves = if is_wanted { works(&observation.wanted) } else { alike.into_iter().any(works) };
        // Its replicas may be ready behind a route or a certificate that lets no request through.
        let serves = serves && !serves_nothing;
        let info = VersionInfo::clone(&worked.version);
        (wanted, Some(WorkedVersion { location, info, name, serves, until: Some(worked.until), of_runs: false }))
    }

    /// A workload of runs serves nothing, and last worked when a run last succeeded. `known` is from its timeline.
    fn last_to_succeed(&self, known: Option<WorkedVersion<'a>>) -> Option<WorkedVersion<'a>> {
        let &Self { location, judged: Judgement { verdict, memo, .. }, .. } = self;
        let mut runs = memo.runs().map(|kept| &kept.run).filter(|_| !verdict.state.is_settled());
        let run = runs.find(|run| run.status == RunStatus::Successful && !run.label.is_empty());
        let (info, name) = match known {
            Some(known) if run.is_none_or(|run| run.label == known.info.label) => (known.info, known.name),
            _ => (VersionInfo { label: run?.label.to_string(), ..VersionInfo::default() }, run?.label.clone()),
        };
        Some(WorkedVersion {
            location,
            info,
            name,
            serves: false,
            until: run.and_then(|it| it.finished),
            of_runs: true,
        })
    }
}
