//! Releases for tests, described by what their members and their tools have reported.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{MemberEvidence, ReleaseEvidence, SyncEvidence};
use crate::digest::Digest;
use crate::names::{Kind, LocationName, WorkloadKey};
use crate::observation::{Batch, Observation, Problem, Run, RunStatus, Schedule};
use crate::reason::Reason;
use crate::record::Judgement;
use crate::release::{ReleaseMembership, ReleaseName, SyncMemo, SyncStatus, Tool};
use crate::time::Timestamp;
use crate::timeline::RolloutTimeline;

pub(crate) fn at(second: u64) -> Timestamp {
    Timestamp::default() + Duration::from_secs(1_000_000 + second)
}

/// A workload in the namespace `shop`, with each of its reports at its second.
#[derive(Clone)]
pub(crate) struct Member {
    key: WorkloadKey,
    reports: Vec<(u64, Observation)>,
}

/// A Deployment of the release `shop/shop` that has been ready since second 0. Its image is `NAME:TAG`.
pub(crate) fn deployment(name: &str, tag: &str, chart: &str) -> Member {
    let member = Member { key: WorkloadKey::new("shop", name, Kind::DEPLOYMENT), reports: Vec::new() };
    member.then(0, tag, chart)
}

/// A hook with no chart label, which began at this second and took four.
pub(crate) fn hook(name: &str, second: u64, status: RunStatus) -> Member {
    let member = Member { key: WorkloadKey::new("shop", name, Kind::JOB), reports: Vec::new() };
    let exit = Problem::new(Reason::CONTAINER_EXITED, "container app exited with code 1", false);
    let finished = status.is_finished().then(|| at(second + 4));
    let cause = (status == RunStatus::Failed).then(|| exit.into());
    let run =
        Run { name: name.into(), uid: name.into(), status, started: at(second), finished, cause, ..Run::default() };
    member.then(second + 4, "any", "").release(|it| it.hook = true).with(|it| {
        it.desired = None;
        it.batch = Some(Batch { runs: vec![Run { template: Some(it.template), ..run }], ..Batch::default() }.into());
    })
}

impl Member {
    /// It is applied again, and is ready at once.
    pub(crate) fn then(mut self, second: u64, tag: &str, chart: &str) -> Self {
        let revision = self.reports.len() + 1;
        let of = json!({"tool": "Helm", "namespace": "shop", "name": "shop"});
        let container = json!({"name": "app", "image": format!("{}:{tag}", self.key.name)});
        let observation = json!({
            "uid": "u", "generation": revision, "template": Digest::of(tag.as_bytes()), "desired": 2,
            "controller": {"observed": true, "updated": 2, "ready": 2},
            "wanted": {"label": tag, "revision": revision, "created": at(second), "active": 2, "ready": 2, "available": 2, "containers": [container]},
            "origin": {"release": {"of": of, "chart": Some(chart).filter(|it| !it.is_empty())}}, "applied": at(second),
        });
        self.reports.push((second, serde_json::from_value(observation).unwrap()));
        self
    }

    /// Alters its last report.
    pub(crate) fn with(mut self, alter: impl FnOnce(&mut Observation)) -> Self {
        alter(&mut self.reports.last_mut().unwrap().1);
        self
    }

    pub(crate) fn release(self, alter: impl FnOnce(&mut ReleaseMembership)) -> Self {
        self.with(|it| alter(Arc::make_mut(it.origin.as_mut().unwrap()).release.as_mut().unwrap()))
    }

    pub(crate) fn coming_first(self) -> Self {
        self.release(|it| it.comes_first = true)
    }

    pub(crate) fn commit(self, commit: &str) -> Self {
        self.with(|it| Arc::make_mut(it.origin.as_mut().unwrap()).commit = Some(commit.into()))
    }

    pub(crate) fn rolling(self) -> Self {
        self.with(|it| (it.wanted.ready, it.wanted.available, it.controller.ready) = (1, 1, 1))
    }

    pub(crate) fn crashing(self) -> Self {
        self.rolling()
            .with(|it| it.wanted.problem = Some(Problem::new(Reason::CONTAINER_EXITED, "it broke", true).into()))
    }

    pub(crate) fn scaled_to_zero(self) -> Self {
        self.with(|it| (it.desired, it.wanted.active, it.wanted.ready, it.wanted.available) = (Some(0), 0, 0, 0))
    }

    /// It becomes a CronJob that has yet to run.
    pub(crate) fn scheduled(mut self) -> Self {
        self.key.kind = Kind::CRON_JOB;
        self.scaled_to_zero()
            .with(|it| it.batch = Some(Batch { schedule: Some(Schedule::default()), ..Batch::default() }.into()))
    }
}

/// One release in one location.
pub(crate) struct Release {
    pub(crate) location: LocationName,
    id: Option<(ReleaseName, Tool)>,
    pub(crate) members: Vec<(WorkloadKey, Judgement, RolloutTimeline)>,
    syncs: Vec<(Tool, ReleaseName, SyncStatus, SyncMemo)>,
}

pub(crate) fn release(location: &str, members: impl IntoIterator<Item = Member>) -> Release {
    let judge = |Member { key, reports }| {
        let last =
            reports.into_iter().fold(None, |before: Option<(Judgement, RolloutTimeline)>, (second, observation)| {
                let judged = Judgement::new(observation, before.as_ref().map(|(it, _)| &it.memo), at(second));
                let (timeline, _) =
                    RolloutTimeline::update(before.as_ref().map(|(it, own)| (own, it)), &judged, true, at(second));
                Some((judged, timeline))
            });
        last.map(|(judged, timeline)| (key, judged, timeline))
    };
    let id = Some(("shop/shop".parse().unwrap(), Tool::Helm));
    Release {
        location: location.parse().unwrap(),
        id,
        members: members.into_iter().filter_map(judge).collect(),
        syncs: Vec::new(),
    }
}

/// The status of an object that has these commits as wanted, tried and applied, with the fields of `more` on top.
pub(crate) fn commits([wanted, tried, applied]: [&str; 3], more: Value) -> Value {
    let [wanted, tried, applied] = [wanted, tried, applied].map(|it| json!({"commits": [it]}));
    let source = json!({"repositories": ["https://git.example/fleet"], "git": true, "wanted": wanted});
    let mut status = json!({"source": source, "tried": tried, "applied": applied});
    for (field, value) in more.as_object().unwrap() {
        let within =
            if ["fault", "repositories"].contains(&field.as_str()) { &mut status["source"] } else { &mut status };
        within[field] = value.clone();
    }
    status
}

impl Release {
    /// Adds its own object, and after that each ancestor. The status was reported at second 100.
    pub(crate) fn by(mut self, tool: Tool, name: &str, status: Value) -> Self {
        let name: ReleaseName = name.parse().unwrap();
        let status: SyncStatus = serde_json::from_value(status).unwrap();
        if self.syncs.is_empty() {
            self.id = Some((name.clone(), tool));
        }
        let memo = SyncMemo::update(None, &status, at(100));
        self.syncs.push((tool, name, status, memo));
        self
    }

    pub(crate) fn named(self, id: Option<(&str, Tool)>) -> Self {
        Self { id: id.map(|(name, tool)| (name.parse().unwrap(), tool)), ..self }
    }

    pub(crate) fn evidence(&self) -> ReleaseEvidence<'_> {
        let members = self.members.iter().map(|(key, judged, timeline)| MemberEvidence {
            key,
            judged: Some(judged),
            timeline,
            unseen: None,
            modified: at(0),
            confirmed_at: None,
            live_since: at(0),
            watched_since: at(0),
            selected: true,
            named: None,
            named_as_hook: false,
            annotations: &[],
        });
        let location = &self.location;
        let syncs = self.syncs.iter().map(|(tool, name, status, memo)| SyncEvidence {
            tool: *tool,
            name,
            location,
            status: Cow::Borrowed(status),
            memo,
            unseen: None,
            confirmed_at: None,
        });
        ReleaseEvidence {
            location,
            id: self.id.clone(),
            syncs: syncs.collect(),
            members: members.collect(),
            unseen: None,
        }
    }
}
