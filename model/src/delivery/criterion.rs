//! What shows that a workload has a version, and which of those that lack it are meant to get it.
//!
//! Nothing in a cluster says what a release will change before it does. So a member that lacks a criterion is taken to be
//! waiting for it if it resembles those that have it, and otherwise to be left unchanged.

use std::collections::BTreeSet;

use derive_more::Display;

use super::commit::Commit;
use super::evidence::{MemberEvidence, ReleaseEvidence};
use crate::digest::Digest;
use crate::image::{ImagePattern, ImageReference};
use crate::names::WorkloadKey;
use crate::observation::{Container, Version};
use crate::release::{Chart, ReleaseName, Revision};
use crate::text::Text;

/// One thing that a version must have.
#[derive(Clone, Debug, Display)]
pub enum Criterion {
    /// Its GitOps tool has applied this commit, or it is annotated with it.
    #[display("commit {}", _0.short())]
    Commit(Commit),
    /// Its GitOps tool has applied this version of a chart, or it is labelled with it.
    #[display("chart version {_0}")]
    ChartVersion(Text),
    /// This is its label, or its first image's tag.
    #[display("version {_0}")]
    Version(Text),
    /// One of its containers has this image.
    #[display("image {_0}")]
    Image(ImagePattern),
    /// Its template has an annotation: the key, and the digest of the key with its value.
    #[display("annotation {_0} to have that value")]
    Annotation(Text, Digest),
}

fn containers(version: &Version) -> impl Iterator<Item = &Container> {
    version.containers.iter().filter(|container| !container.injected)
}

fn first_image(version: &Version) -> Option<ImageReference<'_>> {
    version.own_containers().next().map(|first| ImageReference::of(&first.image))
}

/// The repository of its first image, and whether it has no label but that image's tag.
fn repository(version: &Version) -> Option<(&str, bool)> {
    first_image(version).map(|image| (image.repository, image.tag == Some(&version.label)))
}

impl Criterion {
    /// The annotation that a collector is asked about.
    pub fn annotation(&self) -> Option<Digest> {
        if let Self::Annotation(_, digest) = self { Some(*digest) } else { None }
    }

    /// Whether a pod template has it. `annotations` are those that its collector has found.
    pub(crate) fn is_on_template(&self, version: &Version, annotations: &[Digest]) -> bool {
        match self {
            Self::Version(asked) => {
                *asked == version.label || first_image(version).is_some_and(|it| it.tag == Some(asked))
            }
            Self::Image(image) => containers(version).any(|it| image.is_all_of(it)),
            Self::Annotation(_, digest) => annotations.contains(digest),
            Self::Commit(_) | Self::ChartVersion(_) => false,
        }
    }

    /// Whether it is one that a GitOps tool's revision can have.
    pub fn is_of_releases(&self) -> bool {
        matches!(self, Self::Commit(_) | Self::ChartVersion(_))
    }

    pub(super) fn is_in_revision(&self, revision: &Revision) -> bool {
        match self {
            Self::Commit(commit) => commit.is_in_revision(revision),
            Self::ChartVersion(asked) => revision.chart_versions.iter().any(|it| Chart::is_version(it, asked)),
            _ => false,
        }
    }

    /// `own_chart` is the release's, if it is known. A subchart may have the same version by chance.
    pub(super) fn is_on(&self, member: &MemberEvidence<'_>, own_chart: Option<&str>) -> bool {
        match self {
            Self::Commit(commit) => member.commit().is_some_and(|it| commit.is_in(it)),
            Self::ChartVersion(asked) => member.chart().is_some_and(|chart| {
                own_chart.is_none_or(|own| own == chart.name) && Chart::is_version(chart.version, asked)
            }),
            _ => member.observation().is_some_and(|it| self.is_on_template(&it.wanted, member.annotations)),
        }
    }

    /// The criterion, with what a member that lacks it has in its place.
    pub(super) fn instead_of(&self, member: &MemberEvidence<'_>) -> String {
        let own = match self {
            Self::Commit(_) | Self::Annotation(..) => None,
            Self::ChartVersion(_) => member.chart().filter(|_| !self.is_on(member, None)).map(|it| it.to_string()),
            _ => member.observation().map(|it| it.name_of(&it.wanted).to_string()).filter(|it| !it.is_empty()),
        };
        own.map_or_else(|| self.to_string(), |own| format!("{self}; it has {own}"))
    }

    /// Whether it is an image, and the member has some version of that.
    pub(super) fn has_repository_of(&self, member: &MemberEvidence<'_>) -> bool {
        let Self::Image(image) = self else { return false };
        member.observation().is_some_and(|it| containers(&it.wanted).any(|it| image.is_repository_of(&it.image)))
    }
}

/// What the members that have a criterion, in any location, show of the others that are meant to.
#[derive(Default)]
pub(super) struct Holders<'a> {
    keys: BTreeSet<&'a WorkloadKey>,
    releases: BTreeSet<&'a ReleaseName>,
    /// The versions or commits that they had before.
    pub(super) earlier: BTreeSet<&'a str>,
    charts: BTreeSet<&'a str>,
    /// See [`repository`]. Only those of holders that had an earlier version.
    repositories: BTreeSet<(&'a str, bool)>,
}

impl<'a> Holders<'a> {
    pub(super) fn of(criterion: &Criterion, releases: &'a [ReleaseEvidence<'a>]) -> Self {
        let mut holders = Self::default();
        for release in releases {
            let own_chart = release.chart_for(criterion);
            for member in release.workloads().filter(|it| criterion.is_on(it, own_chart)) {
                holders.add(criterion, member);
                holders.releases.extend(release.name());
            }
        }
        holders
    }

    fn add(&mut self, criterion: &Criterion, member: &MemberEvidence<'a>) {
        let Some(observation) = member.observation() else { return };
        self.keys.insert(member.key);
        self.charts.extend(member.chart().map(|chart| chart.name));
        let worked = member.timeline.last_working.as_ref().map(|it| &it.version);
        match criterion {
            Criterion::Commit(commit) => {
                self.earlier.extend(worked.and_then(|it| it.commit.as_deref()).filter(|it| !commit.is_in(it)));
            }
            _ => {
                let labels = observation.previous.iter().map(|it| &*it.label).chain(worked.map(|it| &*it.label));
                self.earlier.extend(labels.filter(|label| *label != observation.wanted.label));
            }
        }
        self.repositories.extend(repository(&observation.wanted).filter(|_| observation.wanted.revision > 1));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub(super) fn has(&self, key: &WorkloadKey) -> bool {
        self.keys.contains(key)
    }

    /// Whether a release that has no holder here is meant to get the criterion.
    pub(super) fn expect_in(&self, criterion: &Criterion, release: &ReleaseEvidence<'_>) -> bool {
        let Some(name) = release.name() else { return false };
        self.releases.contains(name)
            || release.workloads().any(|it| self.expect(criterion, it, false) && !release.is_left_over(it))
    }

    /// Whether a member that lacks the criterion is meant to get it. `is_beside_one` says that a holder is in its release.
    pub(super) fn expect(&self, criterion: &Criterion, member: &MemberEvidence<'_>, is_beside_one: bool) -> bool {
        let Some(wanted) = member.observation().map(|it| &it.wanted) else { return true };
        let resembles = match criterion {
            Criterion::ChartVersion(_) => member.chart().is_some_and(|chart| self.charts.contains(chart.name)),
            Criterion::Commit(_) => member
                .commit()
                .is_some_and(|own| self.earlier.contains(own.as_str()) || (self.earlier.is_empty() && is_beside_one)),
            Criterion::Version(_) => {
                let is_built_alike = |(name, by_tag): (&str, bool)| {
                    let is_alike = |&(other, other_by_tag): &(&str, bool)| {
                        other == name && (self.earlier.is_empty() || (by_tag && other_by_tag))
                    };
                    self.repositories.iter().any(is_alike)
                };
                self.earlier.contains(wanted.label.as_str()) || repository(wanted).is_some_and(is_built_alike)
            }
            Criterion::Image(_) => criterion.has_repository_of(member),
            Criterion::Annotation(..) => true,
        };
        resembles || self.has(member.key)
    }
}
