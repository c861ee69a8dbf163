//! What the history keeps of a state that a record has left, so that the fleet can be shown as it was.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Judgement;
use crate::observation::{Batch, Container, Observation, Origin, Version};
use crate::reason::Reason;
use crate::release::{ReleaseMembership, ReleaseRef};
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;
use crate::verdict::{State, Verdict, judge};

/// As much of a judgement as the matrix and the overview read. This is a stored format: a new field needs a default.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PastJudgement {
    state: State,
    reason: Reason,
    #[serde(skip_serializing_if = "is_default")]
    message: Text,
    #[serde(skip_serializing_if = "is_default")]
    serves_nothing: bool,
    /// It runs to completion, and no schedule starts it.
    #[serde(skip_serializing_if = "is_default")]
    unscheduled: bool,
    desired: Option<u32>,
    /// The wanted one first.
    versions: Vec<PastVersion>,
    system: Option<Text>,
    release: Option<ReleaseRef>,
}

/// Its label, revision and ready replicas, and each container's name and image.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct PastVersion(Text, u64, u32, Vec<(Text, Text)>);

impl From<&Judgement> for PastJudgement {
    fn from(Judgement { observation, verdict, serves_nothing, .. }: &Judgement) -> Self {
        let version = |it: &Version| {
            let images = it.own_containers().map(|container| (container.name.clone(), container.image.clone()));
            PastVersion(it.label.clone(), it.revision, it.ready, images.collect())
        };
        Self {
            state: verdict.state,
            reason: verdict.reason.clone(),
            message: verdict.message.clone(),
            serves_nothing: *serves_nothing,
            unscheduled: observation.unscheduled().is_some(),
            desired: observation.desired.filter(|_| !observation.count_unknown),
            versions: observation.versions().map(version).collect(),
            system: observation.system().cloned(),
            release: observation.release().map(|it| it.of.clone()),
        }
    }
}

impl PastJudgement {
    /// For a time of which this says nothing. It stays in its system and its release, so that no filter hides it.
    pub fn not_kept(self) -> Self {
        let message = Text::new_static("the history does not say what its state was then");
        Self { reason: Reason::NOT_KEPT, message, system: self.system, release: self.release, ..Self::default() }
    }
}

/// The verdict is the one that was reached then, since too little is kept to judge again.
impl From<PastJudgement> for Judgement {
    fn from(past: PastJudgement) -> Self {
        let PastJudgement { state, reason, message, serves_nothing, system, release, .. } = past;
        let mut versions = past.versions.into_iter().map(|PastVersion(label, revision, ready, images)| {
            let containers = images.into_iter().map(|(name, image)| Container { name, image, ..Container::default() });
            Version { label, revision, ready, containers: containers.collect(), ..Version::default() }
        });
        let release = release
            .map(|of| Box::new(ReleaseMembership { of, chart: None, hook: false, comes_first: false, kept: false }));
        let is_member = system.is_some() || release.is_some();
        let observation = Observation {
            desired: past.desired,
            wanted: versions.next().unwrap_or_default(),
            previous: versions.collect(),
            batch: past.unscheduled.then(Box::<Batch>::default),
            origin: is_member.then(|| Origin { system, release, ..Origin::default() }.into()),
            ..Observation::default()
        };
        let (_, memo) = judge(&observation, None, Timestamp::default());
        Self { observation, verdict: Verdict { state, reason, message }, memo, serves_nothing }
    }
}
