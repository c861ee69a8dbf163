//! What all locations together show of what is looked for.

use std::collections::BTreeSet;

use super::commit::Commit;
use super::criterion::{Criterion, Holders};
use super::evidence::{MemberEvidence, ReleaseEvidence, SyncEvidence};
use super::progress::{Arrival, Progress};
use crate::release::{ReleaseName, Tool};
use crate::text::Text;

const MAX_OTHER_COMMITS: usize = 100;

/// What is looked for, with what all locations together show of it. With no criterion, that is the newest of each release.
pub struct TargetSearch<'e> {
    releases: &'e [ReleaseEvidence<'e>],
    criteria: Vec<(Criterion, Holders<'e>)>,
    /// The repositories that the commit is known to be in, and the releases that come from it.
    repositories: BTreeSet<&'e str>,
    names: BTreeSet<&'e ReleaseName>,
}

/// The host and path of a URL, which are the same over SSH and HTTPS.
fn repository_key(url: &str) -> &str {
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    address.trim_end_matches('/').trim_end_matches(".git")
}

fn commits<'e>(sync: &'e SyncEvidence<'_>) -> impl Iterator<Item = &'e Text> {
    sync.status.revisions().chain(&sync.memo.earlier).flat_map(|revision| &revision.commits)
}

fn repositories<'e>(sync: &'e SyncEvidence<'_>) -> impl Iterator<Item = &'e str> {
    sync.status.source.iter().flat_map(|source| &source.repositories).map(|url| repository_key(url))
}

/// A tool that went from one commit to this one shows that the first does not contain it.
fn predecessors<'e>(commit: &Commit, sync: &'e SyncEvidence<'_>) -> Vec<&'e Text> {
    let from_it_on = sync.status.revisions().chain(&sync.memo.earlier).skip_while(|it| !commit.is_in_revision(it));
    from_it_on.filter(|it| !commit.is_in_revision(it)).flat_map(|it| &it.commits).collect()
}

impl<'e> TargetSearch<'e> {
    /// Learns what it can of the criteria from these releases.
    pub fn new(releases: &'e [ReleaseEvidence<'e>], criteria: &[Criterion]) -> Self {
        Self::with_unmapped(releases, &[], criteria)
    }

    /// It also learns from objects that deliver to no known location.
    pub fn with_unmapped(
        releases: &'e [ReleaseEvidence<'e>],
        unmapped: &'e [SyncEvidence<'e>],
        criteria: &[Criterion],
    ) -> Self {
        let criteria = criteria.iter().map(|criterion| (criterion.clone(), Holders::of(criterion, releases))).collect();
        let mut search = Self { releases, criteria, repositories: BTreeSet::new(), names: BTreeSet::new() };
        for (criterion, holders) in &mut search.criteria {
            let Criterion::Commit(commit) = criterion else { continue };
            let syncs = releases.iter().flat_map(|release| &release.syncs).chain(unmapped);
            let earlier = syncs.flat_map(|sync| predecessors(commit, sync)).map(Text::as_str);
            let earlier = BTreeSet::from_iter(earlier.chain(holders.earlier.iter().copied()));
            commit.replaced.extend(earlier.into_iter().map(Text::from));
            let each = releases.iter().map(|it| (it.name(), &it.syncs[..])).chain([(None, unmapped)]);
            for (name, syncs) in each {
                let knowing = Vec::from_iter(syncs.iter().filter(|it| commits(it).any(|it| commit.knows(it))));
                search.repositories.extend(knowing.iter().flat_map(|sync| repositories(sync)));
                search.names.extend(knowing.iter().map(|sync| sync.name));
                search.names.extend(name.filter(|_| !knowing.is_empty()));
            }
        }
        search
    }

    fn commit(&self) -> Option<(&Commit, &Holders<'e>)> {
        self.criteria.iter().find_map(
            |(criterion, holders)| if let Criterion::Commit(it) = criterion { Some((it, holders)) } else { None },
        )
    }

    /// The commits of which it is not known whether they contain the one that is looked for.
    pub fn other_commits(&self) -> Vec<String> {
        let Some((commit, _)) = self.commit() else { return Vec::new() };
        let of_release = |release: &'e ReleaseEvidence<'e>| {
            let of_tools = release.syncs.iter().flat_map(|it| it.status.revisions()).flat_map(|it| &it.commits);
            of_tools.chain(release.members.iter().filter_map(MemberEvidence::commit))
        };
        // What was only inferred is asked about too, since a tool may have gone back from a later commit.
        let others = self.releases.iter().flat_map(of_release).filter(|it| Commit::is_hash(it) && !commit.is_given(it));
        BTreeSet::from_iter(others).into_iter().take(MAX_OTHER_COMMITS).map(ToString::to_string).collect()
    }

    fn comes_from_the_commits_repository(&self, sync: &SyncEvidence<'_>) -> bool {
        self.names.contains(sync.name) || repositories(sync).any(|it| self.repositories.contains(it))
    }

    fn has_annotation_of(&self, member: &MemberEvidence<'_>) -> bool {
        let Some((commit, holders)) = self.commit() else { return false };
        holders.has(member.key) || member.commit().is_some_and(|own| commit.knows(own))
    }

    /// Whether anything shows which repository the commit is in.
    pub fn knows_the_repository(&self) -> bool {
        !self.names.is_empty() || self.releases.iter().flat_map(|it| &it.members).any(|it| self.has_annotation_of(it))
    }

    /// Whether a tool's object follows the commit's repository, or may do.
    pub fn may_get_the_commit(&self, sync: &SyncEvidence<'_>) -> bool {
        if self.knows_the_repository() { self.comes_from_the_commits_repository(sync) } else { sync.follows_commits() }
    }

    /// How far the commit has got in each release that it is for. If nothing shows which those are, it may be for any
    /// that has a commit.
    pub fn of_commit(&self) -> Vec<Progress<'e>> {
        let is_known = self.knows_the_repository();
        let is_for = |release: &&ReleaseEvidence<'_>| match is_known {
            true => self.is_concerned(release),
            false => release.commit().is_some() || release.syncs.iter().any(SyncEvidence::follows_commits),
        };
        let mut all = Vec::from_iter(self.releases.iter().filter(is_for).map(|release| self.progress(release)));
        for progress in all.iter_mut().filter(|it| it.release.id.is_none()) {
            progress.members.retain(|(member, arrival)| *arrival != Arrival::Unchanged && member.commit().is_some());
        }
        all.retain(|it| it.is_decided || it.members.iter().any(|(_, arrival)| *arrival != Arrival::Unchanged));
        all
    }

    /// Whether a release comes from the commit's repository.
    fn is_concerned(&self, release: &ReleaseEvidence<'_>) -> bool {
        release.name().is_some_and(|name| self.names.contains(name))
            || release.syncs.iter().any(|sync| self.comes_from_the_commits_repository(sync))
            || release.members.iter().any(|member| member.selected && self.has_annotation_of(member))
    }

    /// Which of a release's objects can say whether a criterion was applied.
    fn deciding_sync(&self, release: &ReleaseEvidence<'_>, criterion: &Criterion) -> Option<usize> {
        let mut syncs = release.syncs.iter();
        match criterion {
            Criterion::ChartVersion(_) => {
                let names_charts = |it: &SyncEvidence<'_>| {
                    it.tool == Tool::HelmRelease || it.status.revisions().any(|it| !it.chart_versions.is_empty())
                };
                syncs.take(1).position(names_charts)
            }
            Criterion::Commit(_) => {
                syncs.position(|it| it.follows_commits() && self.comes_from_the_commits_repository(it)).or_else(|| {
                    let is_annotated = release.members.iter().any(|it| self.has_annotation_of(it));
                    release.syncs.iter().position(SyncEvidence::follows_commits).filter(|_| !is_annotated)
                })
            }
            _ => None,
        }
    }

    /// How far one of the releases has got.
    pub fn progress(&self, release: &'e ReleaseEvidence<'e>) -> Progress<'e> {
        let mut progress = Progress::new(release);
        for (criterion, holders) in &self.criteria {
            match self.deciding_sync(release, criterion) {
                Some(position) => progress.follow_tool(criterion, holders, position),
                None => progress.follow_members(criterion, holders, &self.criteria),
            }
        }
        progress.add_named_criteria(self.criteria.is_empty());
        if !self.criteria.iter().any(|(criterion, _)| matches!(criterion, Criterion::ChartVersion(_))) {
            progress.await_newest_charts();
        }
        if !progress.is_decided {
            let is_newest =
                self.criteria.is_empty() && release.members.iter().all(|it| it.named.is_none_or(<[_]>::is_empty));
            progress.add_cause_from_tool(is_newest);
        }
        progress.find_missing();
        progress
    }
}
