//! What a GitOps tool's status says of a revision: whether it was applied, and if not, why.

use super::commit::Commit;
use super::criterion::Criterion;
use super::evidence::SyncEvidence;
use crate::api::Stage;
use crate::release::{Revision, SyncPhase, SyncStatus, Tool, short_commit};
use crate::text::after_colon;
use crate::time::Timestamp;

/// What keeps a release from its workloads.
#[derive(Clone, Debug)]
pub(crate) struct Obstacle {
    pub(crate) stage: Stage,
    pub(crate) message: String,
    /// Since when it is known, by the aggregator's clock.
    pub(crate) since: Timestamp,
    /// It may be about another revision than the one that is looked for.
    pub(crate) is_uncertain: bool,
}

impl Obstacle {
    pub(super) fn new(stage: Stage, message: String) -> Self {
        Self { stage, message, since: Timestamp::default(), is_uncertain: false }
    }

    /// For a location that is at another commit, and has no fault.
    pub(super) fn at_other_commit(subject: &str, at: &str, sought: &Commit) -> Self {
        let at_short = short_commit(at);
        let short = sought.short();
        match sought.follows(at) {
            true => Self::new(Stage::NotPickedUp, format!("{subject} is at {at_short}")),
            false => Self::new(
                Stage::CannotTell,
                format!("{subject} is at {at_short}, and adsum cannot tell whether that contains {short}"),
            ),
        }
    }
}

impl SyncEvidence<'_> {
    fn at(&self, stage: Stage, message: String) -> Obstacle {
        Obstacle { since: self.memo.phase_since, ..Obstacle::new(stage, message) }
    }

    /// Such as `Application argocd/shop`.
    pub(super) fn title(&self) -> String {
        format!("{} {}", self.tool, self.name)
    }

    pub(super) fn why_unseen(&self) -> Option<Obstacle> {
        let Self { location, status, .. } = self;
        let message = match &self.unseen {
            Some(why) => format!("{} in {location} cannot be seen: {why}", self.title()),
            None if status.phase == SyncPhase::Unknown => {
                format!("the status of {} is not understood{}", self.title(), after_colon(&status.message))
            }
            None => return None,
        };
        Some(self.at(Stage::NotSeen, message))
    }

    /// Why no newer revision will be fetched.
    pub(super) fn why_not_fetching(&self) -> Option<Obstacle> {
        let status = &self.status;
        let program = self.tool.program();
        let message = match status.fetch_fault() {
            Some(fault) if self.tool == Tool::Application && status.phase == SyncPhase::NoSource => {
                format!("{program} cannot sync: {fault}")
            }
            // Argo CD has one condition for a repository that it cannot reach, and for manifests that it cannot render.
            Some(fault) if self.tool == Tool::Application => {
                format!("{program} cannot fetch or render its source: {fault}")
            }
            Some(fault) if self.tool == Tool::HelmRelease => format!("{program} cannot fetch the chart: {fault}"),
            Some(fault) => format!("{program} cannot fetch the repository: {fault}"),
            None if status.source.as_ref().is_some_and(|it| it.suspended) => {
                format!("the source of {} is suspended", self.title())
            }
            None => return None,
        };
        Some(Obstacle { since: self.memo.source_since, ..Obstacle::new(Stage::NotPickedUp, message) })
    }

    fn why_suspended(&self, stage: Stage) -> Option<Obstacle> {
        self.status.suspended.then(|| self.at(stage, format!("{} is suspended", self.title())))
    }

    /// The attempt that it last made, unless that ended well.
    pub(super) fn attempt(&self) -> Option<Obstacle> {
        let SyncStatus { phase, message, tried, .. } = &*self.status;
        let program = self.tool.program();
        let said = after_colon(message);
        let revision = tried.as_ref().map_or("it".to_owned(), ToString::to_string);
        Some(match phase {
            SyncPhase::Failed => self.at(Stage::SyncFailed, format!("{program} cannot apply {revision}{said}")),
            SyncPhase::HookFailed => self.at(Stage::HookFailed, message.to_string()),
            SyncPhase::Applying => self
                .why_suspended(Stage::NotApplied)
                .unwrap_or_else(|| self.at(Stage::Applying, format!("{program} is applying {revision}{said}"))),
            _ => return None,
        })
    }

    /// Why it has not begun on what it has fetched, or on an edit to its own object.
    fn why_not_begun(&self) -> Obstacle {
        let status = &self.status;
        let program = self.tool.program();
        let subject = match status.wanted() {
            Some(wanted) if !status.outdated => wanted.to_string(),
            _ => format!("the latest edit to {}", self.title()),
        };
        let stopped = self.why_suspended(Stage::NotApplied).or_else(|| self.why_not_fetching());
        stopped.unwrap_or_else(|| match status.phase {
            SyncPhase::Waiting => {
                self.at(Stage::NotApplied, format!("{program} waits{}", after_colon(&status.message)))
            }
            _ if status.manual && !status.outdated => {
                self.at(Stage::NotApplied, format!("{program} waits for someone to sync {subject}"))
            }
            _ => self.at(Stage::Applying, format!("{program} has yet to begin on {subject}")),
        })
    }

    fn drift(&self) -> Option<Obstacle> {
        let drift = self.status.drift.as_ref().filter(|drift| drift.workloads)?;
        Some(self.at(Stage::Drifted, format!("changed since {} applied it: {}", self.tool.program(), drift.objects)))
    }

    /// Why a revision that `fits` is not applied; nothing if it is. `None` in the error says that it was never fetched.
    fn position(&self, fits: impl Fn(&Revision) -> bool) -> Result<(), Option<Obstacle>> {
        let status = &self.status;
        let [wanted, tried, applied] =
            [status.wanted(), status.tried.as_ref(), status.applied.as_ref()].map(|it| it.is_some_and(&fits));
        // A failure to build, or to reach the cluster, may leave no revision behind.
        let is_attempted = tried || (status.tried.is_none() && (wanted || applied));
        let obstacle = match self.attempt().filter(|_| is_attempted) {
            _ if status.outdated && (wanted || tried || applied) => Some(self.why_not_begun()),
            Some(attempt) => Some(attempt),
            None if applied => self.drift(),
            None if wanted || tried => Some(self.why_not_begun()),
            None => return Err(None),
        };
        obstacle.map_or(Ok(()), |obstacle| Err(Some(obstacle)))
    }

    /// Why the newest revision that it has fetched is not applied, or why it fetches no newer one.
    pub(super) fn obstacle_to_newest(&self) -> Option<Obstacle> {
        self.why_unseen()
            .or_else(|| self.why_not_applied())
            .or_else(|| self.why_not_fetching().filter(|_| self.status.fetch_fault().is_some()))
    }

    /// What is in the way of any newer revision, in words.
    pub fn hold_up(&self) -> Option<String> {
        self.obstacle_to_any_newer().map(|it| it.message)
    }

    /// As [`Self::obstacle_to_newest`], or else that it is suspended.
    pub(super) fn obstacle_to_any_newer(&self) -> Option<Obstacle> {
        let stopped = || self.why_not_fetching().or_else(|| self.why_suspended(Stage::NotPickedUp));
        self.obstacle_to_newest().or_else(stopped)
    }

    /// Why the newest revision that it has fetched is not applied.
    pub(super) fn why_not_applied(&self) -> Option<Obstacle> {
        let newest = self.status.revisions().next();
        let position = self.position(|revision| Some(revision) == newest);
        position.err().map(|it| it.or_else(|| self.attempt()).unwrap_or_else(|| self.why_not_begun()))
    }

    /// Why no revision with this criterion is applied.
    pub(super) fn obstacle_to(&self, criterion: &Criterion) -> Option<Obstacle> {
        let position = || match self.has_moved_on(criterion) {
            true => self.drift().map(Some),
            false => self.position(|revision| criterion.is_in_revision(revision)).err(),
        };
        self.why_unseen()
            .or_else(|| position().map(|obstacle| obstacle.unwrap_or_else(|| self.why_not_fetched(criterion))))
    }

    /// Whether a revision with this criterion is applied, whatever else is wrong.
    pub(super) fn has_applied(&self, criterion: &Criterion) -> bool {
        self.unseen.is_none() && self.status.applied.as_ref().is_some_and(|it| criterion.is_in_revision(it))
    }

    /// Whether it has applied a revision with this criterion, and has since begun on another. That may contain the commit too.
    pub(super) fn has_moved_on(&self, criterion: &Criterion) -> bool {
        let SyncStatus { tried, applied, .. } = &*self.status;
        let is_another = tried.is_some() && tried != applied;
        self.has_applied(criterion)
            && is_another
            && (matches!(criterion, Criterion::Commit(_)) || !self.is_trying(criterion))
    }

    pub(super) fn is_trying(&self, criterion: &Criterion) -> bool {
        self.status.tried.as_ref().is_some_and(|it| criterion.is_in_revision(it))
    }

    /// Whether its revisions are commits.
    pub(super) fn follows_commits(&self) -> bool {
        self.status.source.as_ref().is_some_and(|it| it.git) || self.status.revisions().any(|it| !it.commits.is_empty())
    }

    fn why_not_fetched(&self, criterion: &Criterion) -> Obstacle {
        let program = self.tool.program();
        let stopped = self.why_not_fetching().or_else(|| self.why_suspended(Stage::NotPickedUp));
        stopped.unwrap_or_else(|| match (self.status.revisions().next(), criterion) {
            (Some(Revision { commits, .. }), Criterion::Commit(commit)) if !commits.is_empty() => {
                let at = commits.iter().find(|it| commit.follows(it)).unwrap_or(&commits[0]);
                Obstacle::at_other_commit(program, at, commit)
            }
            (Some(revision), _) => self.at(Stage::NotPickedUp, format!("{program} is at {revision}")),
            (None, _) => self.at(Stage::NotPickedUp, format!("{program} has fetched nothing yet")),
        })
    }
}
