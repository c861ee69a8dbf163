//! What is known of one release in one location.

use std::borrow::Cow;

use super::criterion::Criterion;
use crate::digest::Digest;
use crate::names::{Kind, LocationName, WorkloadKey};
use crate::observation::Observation;
use crate::record::Judgement;
use crate::release::{Chart, ReleaseMembership, ReleaseName, SyncMemo, SyncStatus, Tool};
use crate::text::Text;
use crate::time::Timestamp;
use crate::timeline::RolloutTimeline;
use crate::verdict::State;

/// One member's record.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct MemberEvidence<'a> {
    pub key: &'a WorkloadKey,
    /// The last that could be read.
    pub judged: Option<&'a Judgement>,
    pub timeline: &'a RolloutTimeline,
    /// Why that is not current.
    pub unseen: Option<Cow<'a, str>>,
    pub modified: Timestamp,
    pub confirmed_at: Option<Timestamp>,
    pub live_since: Timestamp,
    pub watched_since: Timestamp,
    /// The question is about it. Other members only show what is going on around it.
    pub selected: bool,
    /// What it must have besides the question's criteria, if the caller has named it.
    pub named: Option<&'a [Criterion]>,
    /// The caller's manifest has it as a hook.
    pub named_as_hook: bool,
    /// Of the annotations that were asked about, those that its template has.
    pub annotations: &'a [Digest],
}

impl<'a> MemberEvidence<'a> {
    pub(crate) fn observation(&self) -> Option<&'a Observation> {
        self.judged.map(|judged| &judged.observation)
    }

    /// Its place in a release.
    pub fn membership(&self) -> Option<&'a ReleaseMembership> {
        self.observation()?.release()
    }

    pub(crate) fn chart(&self) -> Option<Chart<'a>> {
        Chart::of_label(self.membership()?.chart.as_ref()?)
    }

    pub(crate) fn commit(&self) -> Option<&'a Text> {
        self.timeline.commit_of(self.observation()?)
    }

    pub(crate) fn applied(&self) -> Option<Timestamp> {
        self.membership().and(self.observation()?.applied)
    }

    /// A Deployment that a chart installs as a hook has no run to wait for, and counts as any other member. So does a
    /// hook that the caller has named, which must have the version.
    pub(crate) fn is_hook(&self) -> bool {
        let is_marked = self.named_as_hook || (self.named.is_none() && self.membership().is_some_and(|it| it.hook));
        is_marked && self.observation().is_some_and(|it| it.unscheduled().is_some())
    }

    /// Its state as it is shown.
    pub(crate) fn state(&self) -> State {
        self.judged.filter(|_| self.unseen.is_none()).map_or(State::Unknown, |judged| judged.verdict.state)
    }

    /// Whether it is this workload, or holds it.
    pub(crate) fn stands_for(&self, key: &WorkloadKey) -> bool {
        let absorbed = self.observation().and_then(|it| it.origin.as_ref()?.absorbs.as_ref());
        self.key == key
            || (key.kind == Kind::DEPLOYMENT && key.namespace == self.key.namespace && absorbed == Some(&key.name))
    }
}

/// A GitOps tool's object.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct SyncEvidence<'a> {
    pub tool: Tool,
    pub name: &'a ReleaseName,
    /// The location that the object is in, which need not be the one that it delivers to.
    pub location: &'a LocationName,
    /// Without what the caller may not see.
    pub status: Cow<'a, SyncStatus>,
    pub memo: &'a SyncMemo,
    /// Why that is not current.
    pub unseen: Option<Cow<'a, str>>,
    pub confirmed_at: Option<Timestamp>,
}

/// One release in one location, or the workloads there that are in none.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct ReleaseEvidence<'a> {
    pub location: &'a LocationName,
    /// Its name, and what delivers it.
    pub id: Option<(ReleaseName, Tool)>,
    /// The object that delivers it, then the one that delivers that object, and so on.
    pub syncs: Vec<SyncEvidence<'a>>,
    pub members: Vec<MemberEvidence<'a>>,
    /// Why the location may have members that are not known.
    pub unseen: Option<String>,
}

impl<'a> ReleaseEvidence<'a> {
    /// Its name.
    pub fn name(&self) -> Option<&ReleaseName> {
        self.id.as_ref().map(|(name, _)| name)
    }

    /// The members that are no hooks.
    pub(crate) fn workloads(&self) -> impl Iterator<Item = &MemberEvidence<'a>> {
        self.members.iter().filter(|member| !member.is_hook())
    }

    /// When the tool last changed a member.
    pub(crate) fn last_applied(&self) -> Option<Timestamp> {
        self.workloads().filter_map(MemberEvidence::applied).max()
    }

    /// The oldest proof of those of its members and its tool's objects that are not current.
    pub(super) fn last_seen(&self) -> Option<Timestamp> {
        let members = self.members.iter().map(|it| (&it.unseen, it.confirmed_at));
        let all = members.chain(self.syncs.iter().map(|it| (&it.unseen, it.confirmed_at)));
        all.filter_map(|(unseen, confirmed_at)| confirmed_at.filter(|_| unseen.is_some())).min()
    }

    /// The workloads that its tool says that it has.
    pub(crate) fn inventory(&self) -> Option<&[WorkloadKey]> {
        self.syncs.first()?.status.inventory.as_deref()
    }

    /// Whether a member may have been dropped from the release, and so never gets its next version.
    pub(crate) fn is_left_over(&self, member: &MemberEvidence<'_>) -> bool {
        match self.inventory().filter(|_| member.key.kind.is_main()) {
            Some(inventory) => !inventory.iter().any(|key| member.stands_for(key)),
            None => member.membership().is_some_and(|it| it.kept),
        }
    }

    /// Its name and its GitOps tool, if that tool's object cannot be seen.
    pub fn unseen_tool(&self) -> Option<&(ReleaseName, Tool)> {
        self.id.as_ref().filter(|(_, tool)| *tool != Tool::Helm && self.syncs.is_empty())
    }

    /// That in words.
    pub(crate) fn why_without_tool(&self) -> Option<String> {
        self.unseen_tool().map(|(_, tool)| format!("its {tool} cannot be seen"))
    }

    /// The commit that it is at: the one that its tool applied, or else that of the member which changed last.
    pub(crate) fn commit(&self) -> Option<&Text> {
        let applied = self.syncs.iter().find_map(|sync| sync.status.applied.as_ref()?.commits.first());
        let annotated = self.workloads().filter_map(|it| Some((it.timeline.version_since, it.commit()?)));
        applied.or_else(|| annotated.max().map(|(_, commit)| commit))
    }
}
