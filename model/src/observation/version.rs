//! One version of a workload, and its containers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::IntoStaticStr;
use utoipa::ToSchema;

use super::{Problem, Replicas};
use crate::image_id::ImageId;
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;

/// The part that a version plays in a canary or blue-green rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum VersionRole {
    /// The last one to be promoted.
    Stable,
    /// On trial, with a share of the requests.
    Canary,
    /// On trial, behind a Service of its own.
    Preview,
    /// One that this release does not know.
    #[serde(other)]
    Other,
}

impl VersionRole {
    /// The word, as in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// One pod template and its replicas.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Version {
    /// The name of its ReplicaSet or revision.
    pub name: Text,
    pub revision: u64,
    /// What people call it: its version label, or else its first image's tag.
    pub label: Text,
    pub created: Option<Timestamp>,
    /// Pods that are neither finished nor terminating.
    pub active: u32,
    pub ready: u32,
    /// Ready pods that have been so for `minReadySeconds`.
    pub available: u32,
    /// Ready pods that are between two crashes, as far as can be told.
    #[serde(skip_serializing_if = "is_default")]
    pub looping: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub terminating: u32,
    pub role: Option<VersionRole>,
    /// The percentage of requests meant for it, where its controller splits them.
    pub traffic: Option<u8>,
    /// The worst thing wrong with it.
    pub problem: Option<Box<Problem>>,
    /// The template's containers, then injected ones, then its init containers.
    pub containers: Arc<[Container]>,
    pub replicas: Replicas,
}

impl Version {
    /// Whether it has a ready replica that is not just between two crashes.
    pub fn serves(&self) -> bool {
        self.ready > self.looping
    }

    /// The containers of its template that keep running.
    pub fn own_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().filter(|container| !container.injected && !container.init)
    }
}

/// One container, over all replicas of a version.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Container {
    pub name: Text,
    /// Its image, as the template has it.
    pub image: Text,
    /// Its image in the pods, if a webhook rewrote it.
    #[serde(rename = "runningImage", skip_serializing_if = "Option::is_none")]
    pub running_image: Option<Text>,
    /// What its pods turned out to run: the first few that differ, sorted.
    #[serde(rename = "imageIds", skip_serializing_if = "is_default")]
    pub image_ids: Box<[ImageId]>,
    /// The platforms that each of those runs on, such as `linux/arm64`, where the nodes can be seen.
    #[serde(skip_serializing_if = "is_default")]
    pub platforms: Box<[(ImageId, Text)]>,
    /// Active pods that have it.
    pub replicas: u32,
    /// Those in which it is ready.
    pub ready: u32,
    /// Requested CPU, in millicores.
    #[serde(skip_serializing_if = "is_default")]
    pub cpu: u32,
    /// Requested memory, in MiB.
    #[serde(skip_serializing_if = "is_default")]
    pub memory: u32,
    /// It is in the pods but not in the template.
    #[serde(skip_serializing_if = "is_default")]
    pub injected: bool,
    /// It is an init container of the template, and no sidecar. Only its name and images are filled in.
    #[serde(skip_serializing_if = "is_default")]
    pub init: bool,
    pub restarts: Option<Box<Restarts>>,
}

/// A container's restarts over all replicas, and how its latest run ended.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restarts {
    /// How many.
    pub count: u32,
    /// When the latest run ended.
    pub last_restart_time: Option<Timestamp>,
    /// Its exit code.
    pub exit_code: Option<i32>,
    /// The runtime's word for it, such as `OOMKilled`.
    #[schema(value_type = Option<String>)]
    pub reason: Option<Text>,
}
