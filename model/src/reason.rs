//! Stable codes for causes. The set is open: a code from a newer collector passes through unchanged.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::Text;

/// A stable code for a cause. Clients must expect codes that they do not know.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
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
    INITIALIZING "Initializing" "An init container has not finished.";
    PULLING_IMAGE "PullingImage" "A node is still pulling an image.";
    AWAITING_STEP "AwaitingStep" "The controller has steps left, which need no person.";
    NO_READY_REPLICAS "NoReadyReplicas" "No replica serves, and none says why.";

    CONTAINER_EXITED "ContainerExited" "A container exited.";
    OUT_OF_MEMORY "OutOfMemory" "A container ran out of memory.";
    CANNOT_START "CannotStart" "The runtime could not start a container.";
    CONFIG_ERROR "ConfigError" "A container's configuration cannot be resolved.";
    VOLUME_UNAVAILABLE "VolumeUnavailable" "A volume cannot be attached or mounted.";
    SANDBOX_FAILED "SandboxFailed" "The node cannot set a pod up, as when it has no address to give.";
    IMAGE_INVALID "ImageInvalid" "An image's name does not parse.";
    IMAGE_NOT_FOUND "ImageNotFound" "An image does not exist.";
    IMAGE_WRONG_PLATFORM "ImageWrongPlatform" "An image has no build for its node's architecture or operating system.";
    IMAGE_PULL_DENIED "ImagePullDenied" "The registry refused the credentials.";
    IMAGE_PULL_FAILED "ImagePullFailed" "A pull failed for another reason.";
    IMAGE_PULL_BACK_OFF "ImagePullBackOff" "A pull failed, and Kubernetes no longer says why.";
    PODS_REFUSED "PodsRefused" "Quota or admission refused the pods.";
    REJECTED_BY_NODE "RejectedByNode" "A node will not run the pods as they are written.";
    UNSCHEDULABLE "Unschedulable" "No node can take a replica.";
    NOT_READY "NotReady" "A replica did not become ready in the time allowed.";
    READINESS_GATE "ReadinessGate" "A replica's readiness gate is not met.";
    NODE_NOT_READY "NodeNotReady" "A replica's node is not ready.";
    EVICTED "Evicted" "Replicas were evicted, or turned away by their node.";
    BLOCKED "Blocked" "A replica of another version is in the way.";
    DEADLINE_EXCEEDED "DeadlineExceeded" "The rollout made no progress before its deadline.";
    INVALID_SPEC "InvalidSpec" "The controller rejects the workload's spec.";
    ABORTED "Aborted" "The rollout was aborted.";
    CONTROLLER_FAILURE "ControllerFailure" "The controller says that the rollout failed, for a cause of its own.";

    AWAITING_ADDRESS "AwaitingAddress" "The route has no address, or has not been accepted.";
    ROUTE_REJECTED "RouteRejected" "The route's controller rejects it, or cannot find what it refers to.";
    PORT_MISSING "PortMissing" "A route names a port that the Service lacks, or a Service one that the pods lack.";
    NO_ENDPOINTS "NoEndpoints" "A route's Service is missing, or leads to none of the ready replicas.";
    AWAITING_DNS "AwaitingDns" "The host name does not resolve yet.";
    HOST_NOT_FOUND "HostNotFound" "The host name does not resolve.";
    AWAITING_CERTIFICATE "AwaitingCertificate" "A host's certificate is being issued, or has yet to be checked.";
    CERTIFICATE_STUCK "CertificateStuck" "cert-manager has not issued a certificate in the time allowed.";
    CERTIFICATE_FAILED "CertificateFailed" "cert-manager says that a certificate could not be issued.";
    CERTIFICATE_EXPIRED "CertificateExpired" "A host's certificate has expired.";
    CERTIFICATE_INVALID "CertificateInvalid" "A host's certificate is for another name or not valid yet, or it has none.";
    CERTIFICATE_EXPIRING "CertificateExpiring" "A host's certificate is about to expire, and its renewal is overdue.";
    AWAITING_ANSWER "AwaitingAnswer" "The wanted version has yet to answer its check.";
    NOT_ANSWERING "NotAnswering" "A check gets another status than expected, or none in time.";
    SOME_REQUESTS_FAIL "SomeRequestsFail" "A check passes and fails by turns.";

    BACKOFF_LIMIT "BackoffLimit" "A run failed as often as it may.";
    RUN_DEADLINE "RunDeadline" "A run took longer than it may.";
    RUN_FAILED "RunFailed" "A run failed for another reason.";
    RUN_REMOVED "RunRemoved" "A run was deleted before it ended.";
    RUN_HELD_OPEN "RunHeldOpen" "A run's work has ended, and a sidecar keeps its pod running.";
    RUN_HANGING "RunHanging" "A run takes far longer than usual, and no later one has ended.";
    RUN_MISSED "RunMissed" "A run that was due has not started.";
    RUNS_REPLACED "RunsReplaced" "Each run is replaced by the next before it ends.";
    SCHEDULE_BLOCKED "ScheduleBlocked" "A run that does not end keeps the next ones from starting.";
    SCHEDULE_REJECTED "ScheduleRejected" "The controller cannot use the schedule or its time zone.";
    SCHEDULE_UNREADABLE "ScheduleUnreadable" "adsum cannot read the schedule or its time zone.";
    AWAITING_RUN "AwaitingRun" "No run of the wanted version has been seen to succeed or fail.";
    OUTCOME_UNKNOWN "OutcomeUnknown" "A run's Job went while nobody watched.";

    RUNNING "Running" "A Job or a pod has yet to end.";
    COMPLETED "Completed" "A Job or a pod has ended well.";
    OPERATOR_FAILURE "OperatorFailure" "A custom resource's status tells of a fault.";
    OPERATOR_WORKING "OperatorWorking" "A custom resource's status says that its operator is not done.";
    NO_EVIDENCE "NoEvidence" "A custom resource's status says neither that it works nor that it does not.";
    NO_PODS "NoPods" "Its pods have gone, and nothing says whether any is wanted.";
    MIXED_VERSIONS "MixedVersions" "Replicas run different versions, and none is being replaced.";
    SCALER_FAILING "ScalerFailing" "KEDA cannot read what it scales the workload by.";
    PAUSED "Paused" "The rollout is paused.";
    PARTITIONED "Partitioned" "The rollout has reached its partition.";
    ON_DELETE "OnDelete" "Old pods wait to be deleted by hand.";
    AWAITING_PROMOTION "AwaitingPromotion" "A canary, preview or revision waits for a person to give it traffic.";
    SCALED_TO_ZERO "ScaledToZero" "No replica is wanted.";
    ON_DEMAND "OnDemand" "No replica is wanted until an autoscaler wakes the workload.";
    NO_MATCHING_NODES "NoMatchingNodes" "No node is meant to run the workload.";
    SUSPENDED "Suspended" "The workload is suspended.";

    UNREADABLE "Unreadable" "The workload's objects could not be read.";
    SILENT "Silent" "The location has not proved its data current.";
    STALE "Stale" "The location has been silent for long.";
    NOT_KEPT "NotKept" "The history does not say what the state was at the time asked about.";
    DELETED "Deleted" "The workload was deleted.";
    REMOVED "Removed" "The record is not in a stream's new snapshot.";
    EXPIRED "Expired" "The location has been silent for so long that the record was withdrawn.";
}

impl Reason {
    /// Whether this means that the controller will not go on, whatever the pods do.
    pub fn stops_the_controller(&self) -> bool {
        [Self::INVALID_SPEC, Self::ABORTED].contains(self)
    }

    /// Whether a container ended: it exited, or ran out of memory.
    pub fn is_crash(&self) -> bool {
        [Self::CONTAINER_EXITED, Self::OUT_OF_MEMORY].contains(self)
    }

    /// Whether waiting cannot help, since only another edit can.
    pub(crate) fn cannot_heal(&self) -> bool {
        self.stops_the_controller() || *self == Self::IMAGE_INVALID
    }

    /// The code as words: `image pull denied`.
    pub fn in_words(&self) -> String {
        let spaced = self.0.chars().flat_map(|c| c.is_ascii_uppercase().then_some(' ').into_iter().chain([c]));
        spaced.collect::<String>().trim().to_lowercase().replace("dns", "DNS")
    }

    /// Whether this says why an image pull failed.
    pub(crate) fn explains_a_pull(&self) -> bool {
        [Self::IMAGE_NOT_FOUND, Self::IMAGE_WRONG_PLATFORM, Self::IMAGE_PULL_DENIED, Self::IMAGE_PULL_FAILED]
            .contains(self)
    }
}
