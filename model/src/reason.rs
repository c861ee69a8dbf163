//! Stable codes for causes. The set is open: a code from a newer collector passes through unchanged.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Text;

/// A stable code for a cause. Clients must expect codes that they do not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = String, examples("ContainerExited"))]
pub struct Reason(pub Text);

macro_rules! reasons {
    ($($constant:ident $code:literal $meaning:literal;)*) => {
        impl Reason {
            $(#[doc = $meaning] pub const $constant: Self = Self(Text::new_static($code));)*

            /// Every code of this release.
            pub const ALL: &[&str] = &[$($code),*];
        }
    };
}

reasons! {
    READY "Ready" "The wanted version is up.";
    ROLLING_OUT "RollingOut" "Replicas of the wanted version are on their way.";
    AWAITING_CONTROLLER "AwaitingController" "The controller has not acted on the latest edit.";
    MIN_READY_SECONDS "MinReadySeconds" "Replicas are ready, and must stay so for a while.";
    NO_READY_REPLICAS "NoReadyReplicas" "No replica serves, and none says why.";

    CONTAINER_EXITED "ContainerExited" "A container exited.";
    OUT_OF_MEMORY "OutOfMemory" "A container ran out of memory.";
    CANNOT_START "CannotStart" "The runtime could not start a container.";
    CONFIG_ERROR "ConfigError" "A container's configuration cannot be resolved.";
    IMAGE_INVALID "ImageInvalid" "An image's name does not parse.";
    IMAGE_NOT_FOUND "ImageNotFound" "An image does not exist.";
    IMAGE_PULL_DENIED "ImagePullDenied" "The registry refused the credentials.";
    IMAGE_PULL_FAILED "ImagePullFailed" "A pull failed for another reason.";
    IMAGE_PULL_BACK_OFF "ImagePullBackOff" "A pull failed, and Kubernetes no longer says why.";
    PODS_REFUSED "PodsRefused" "Quota or admission refused the pods.";
    UNSCHEDULABLE "Unschedulable" "No node can take a replica.";
    NOT_READY "NotReady" "A replica did not become ready in the time allowed.";
    BLOCKED "Blocked" "A replica of another version is in the way.";
    DEADLINE_EXCEEDED "DeadlineExceeded" "The rollout made no progress before its deadline.";

    PAUSED "Paused" "The rollout is paused.";
    PARTITIONED "Partitioned" "The rollout has reached its partition.";
    ON_DELETE "OnDelete" "Old pods wait to be deleted by hand.";
    SCALED_TO_ZERO "ScaledToZero" "No replica is wanted.";
    ON_DEMAND "OnDemand" "No replica is wanted until an autoscaler wakes the workload.";
    NO_MATCHING_NODES "NoMatchingNodes" "No node is meant to run the workload.";
    SUSPENDED "Suspended" "The workload is suspended.";

    UNREADABLE "Unreadable" "The workload's objects could not be read.";
    SILENT "Silent" "The location has not proved its data current.";
    STALE "Stale" "The location has been silent for long.";
    DELETED "Deleted" "The workload was deleted.";
    REMOVED "Removed" "The record left the list while a client's stream was away.";
    EXPIRED "Expired" "The location has been silent for so long that the record was withdrawn.";
}

impl Reason {
    /// Whether this says why an image pull failed.
    pub fn explains_a_pull(&self) -> bool {
        [Self::IMAGE_NOT_FOUND, Self::IMAGE_PULL_DENIED, Self::IMAGE_PULL_FAILED].contains(self)
    }
}
