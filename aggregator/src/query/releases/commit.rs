//! Where a commit is serving, and where it is stuck.

use adsum_model::api::{CommitLocation, Filter, Stage, Where, WhereQuery};
use adsum_model::count;
use adsum_model::delivery::{Commit, Criterion, TargetSearch};

use super::gather::Gathered;
use super::stage_groups;
use crate::grouping::by_key;
use crate::query::Reader;
use crate::query::error::QueryResult;
use crate::selection::note_unseen;

/// A location is as far as the least far of its releases. Where it has several, the cause names its own.
fn least_far(mut releases: Vec<CommitLocation>) -> Option<CommitLocation> {
    releases.sort_by_key(|it| it.stage);
    let differ = releases.iter().any(|it| (it.stage, &it.message) != (releases[0].stage, &releases[0].message));
    let mut first = releases.into_iter().next()?;
    let is_of_a_workload = first.stage.is_done() || [Stage::Failed, Stage::RollingOut].contains(&first.stage);
    if let Some(release) =
        first.release.as_ref().filter(|it| differ && !is_of_a_workload && !first.message.contains(*it))
    {
        first.message = format!("{release}: {}", first.message);
    }
    Some(first)
}

/// It may take long, so it must not run on an async thread.
pub(crate) fn locate(reader: &Reader, filter: &Filter, query: &WhereQuery) -> QueryResult<Where> {
    let commit = Commit::new(&query.commit, query.later.as_deref(), query.earlier.as_deref())?;
    let selection = &reader.select_resolved(filter)?;
    let policy = &reader.shared.policy;
    let (gathered, mut unseen) =
        selection.read(&reader.shared, |it| (Gathered::with(selection, policy, it, None), it.unseen_releases()));
    let releases = gathered.releases();
    let elsewhere = Vec::from_iter(gathered.unmapped_syncs());
    let search = TargetSearch::with_unmapped(&releases, &elsewhere, &[Criterion::Commit(commit.clone())]);
    let each = search.of_commit().into_iter().map(|it| it.commit_location()).map(|it| (it.name.clone(), it));
    let locations = Vec::from_iter(by_key(each).into_values().filter_map(least_far));
    let unmapped = gathered.unmapped(|sync| search.may_get_the_commit(sync));
    for release in &releases {
        if let Some((name, tool)) = release.unseen_tool() {
            note_unseen(
                &mut unseen,
                release.location,
                &format!("{tool} {name} cannot be seen, and may have the commit"),
            );
        }
    }
    unseen.retain(|it| !locations.iter().any(|known| known.name == it.location && known.stage == Stage::NotSeen));

    let serving = locations.iter().filter(|it| it.stage == Stage::Serving).count();
    let short = commit.short();
    let summary = match locations.len() as u32 {
        0 if search.knows_the_repository() => format!("no location that can be seen has {short}"),
        0 => format!("no location that can be seen has {short}, or any other commit"),
        all => format!("{short} is serving in {serving} of {}", count(all, "location")),
    };
    let others = locations.iter().filter(|it| it.stage != Stage::Serving);
    Ok(Where {
        commit: query.commit.clone(),
        summary,
        everywhere: !locations.is_empty()
            && locations.iter().all(|it| it.stage.is_done())
            && unseen.is_empty()
            && unmapped.is_empty(),
        groups: stage_groups(others.map(|it| (it.name.clone(), it.stage, it.message.clone()))),
        locations,
        other_commits: search.other_commits(),
        unseen,
        unmapped,
        time: gathered.now,
    })
}
