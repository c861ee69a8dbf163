//! Each release in each of its locations.

use std::collections::BTreeMap;

use adsum_model::api::{Filter, Release, ReleaseList, ReleaseLocation, Unmapped, Unseen};
use adsum_model::delivery::{ReleaseEvidence, TargetSearch};
use adsum_model::{ReleaseName, Timestamp, Tool};

use super::gather::Gathered;
use crate::grouping::by_key;
use crate::query::Reader;
use crate::query::error::{QueryError, QueryResult};
use crate::selection::Selection;

/// A page ends with the release that takes it past so many locations.
const LOCATIONS_PER_PAGE: usize = 5_000;

/// The selected releases, by name. Where one is asked for, it has its members and steps.
pub(crate) struct Releases {
    pub(crate) items: Vec<Release>,
    pub(crate) unseen: Vec<Unseen>,
    pub(crate) unmapped: Vec<Unmapped>,
    pub(crate) time: Timestamp,
}

/// A release that is asked for keeps the name that it was asked for by.
fn shown_name(release: &ReleaseEvidence<'_>, asked: Option<&ReleaseName>) -> Option<(ReleaseName, Tool)> {
    let (own, tool) = release.id.clone()?;
    let of_sync = release.syncs.iter().take(1).flat_map(|it| it.status.helm.iter().chain([it.name]));
    let of_members = release.members.iter().filter_map(|it| it.membership()?.of.helm.as_ref());
    Some((of_sync.chain(of_members).find(|name| Some(*name) == asked).cloned().unwrap_or(own), tool))
}

fn release(name: &ReleaseName, each: Vec<(Tool, ReleaseLocation)>) -> Release {
    let tool = each[0].0;
    let mut locations = Vec::from_iter(each.into_iter().map(|(_, location)| location));
    locations.sort_by_key(|it| it.stage);
    let mut stages = BTreeMap::new();
    let mut revisions = BTreeMap::new();
    for location in &locations {
        *stages.entry(location.stage).or_default() += 1;
        if !location.revision.is_empty() {
            *revisions.entry(location.revision.clone()).or_default() += 1;
        }
    }
    Release { name: name.to_string(), tool, stages, revisions, locations }
}

/// It may take long, so it must not run on an async thread.
pub(crate) fn all(reader: &Reader, selection: &Selection) -> Releases {
    let policy = &reader.shared.policy;
    let (gathered, unseen) =
        selection.read(&reader.shared, |it| (Gathered::with(selection, policy, it, None), it.unseen_releases()));
    let releases = gathered.releases();
    let search = TargetSearch::new(&releases, &[]);
    let asked = selection.release().map(|filter| &filter.name);
    let each = releases.iter().filter_map(|release| {
        let (name, tool) = shown_name(release, asked)?;
        let (_, environments) = &gathered.locations[release.location];
        let summary = Some(search.progress(release))
            .filter(|it| !it.is_gone())?
            .summary(environments.clone(), asked == Some(&name));
        Some((name, (tool, summary)))
    });
    let items = by_key(each).into_iter().map(|(name, each)| release(&name, each)).collect();
    Releases { items, unseen, unmapped: gathered.unmapped(|_| true), time: gathered.now }
}

pub(crate) fn page(reader: &Reader, filter: &Filter, after: Option<&str>) -> QueryResult<ReleaseList> {
    let after: Option<ReleaseName> = after.map(str::parse).transpose().map_err(|_| QueryError::BadPage)?;
    let selection = reader.select_resolved(filter)?;
    let Releases { mut items, unseen, unmapped, time } = all(reader, &selection);
    let suggestions = if items.is_empty() { selection.read(&reader.shared, |it| it.suggestions()) } else { Vec::new() };
    items.retain(|it| it.name.parse().ok() > after);
    let mut listed = 0;
    let fills_the_page = |release: &Release| {
        listed += release.locations.len();
        listed > LOCATIONS_PER_PAGE
    };
    let last = items.iter().position(fills_the_page).filter(|last| last + 1 < items.len());
    items.truncate(last.map_or(items.len(), |last| last + 1));
    let next = last.map(|last| items[last].name.clone());
    Ok(ReleaseList { items, next, unseen, unmapped, suggestions, time })
}
