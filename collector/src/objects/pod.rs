//! A pod.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::{ImageId, Text, Timestamp, first_few, scrub};
use serde::Deserialize;

use super::pull::PullFault;
use super::quoted::{Explanation, ProgramOutput, Quoted};
use super::raw::{Condition, List, RawMetadata, RawObject, ReadResult, nullable, parse};
use super::resource::CLAIMS;
use super::scheduling::Scheduling;
use super::template::{ContainerRole, ContainerSpec, PodSpec, declared_version, without_login};

/// How the kubelet says that its own caches are not ready.
const TRANSIENT_KUBELET_ERRORS: [&str; 2] = ["failed to sync ", "services have not yet been read"];

/// Why a node ends a pod or turns it away through no fault of the pod's.
const NODE_CONDITION_REASONS: [&str; 9] = [
    "Evicted",
    "Terminated",
    "Shutdown",
    "Node",
    "Preempt",
    "OutOf",
    "UnexpectedAdmissionError",
    "DeadlineExceeded",
    "TopologyAffinityError",
];

pub(crate) struct Pod {
    pub(crate) node: Option<Text>,
    /// Which revision of its StatefulSet or DaemonSet made it.
    pub(crate) revision_hash: Text,
    /// Which edit of its DaemonSet's template made it.
    pub(crate) template_generation: Option<u32>,
    /// Shared with the other pods of its owner.
    pub(crate) declared_version: Option<Arc<Text>>,
    /// Succeeded, failed or evicted: no longer a replica.
    pub(crate) finished: bool,
    pub(crate) failed: bool,
    /// Its restart policy lets it end.
    pub(crate) runs_to_completion: bool,
    /// Set if its node ended it or turned it away.
    pub(crate) eviction: Option<Box<Eviction>>,
    /// The pod has an IP address, so its Services can list it.
    pub(crate) has_ip: bool,
    /// From its Ready condition, which covers readiness gates and lost nodes as the containers' flags do not.
    pub(crate) ready: bool,
    pub(crate) readiness_changed: Option<Timestamp>,
    /// The pod is not ready now, and was earlier.
    pub(crate) was_ready: bool,
    /// The pod has, or had, its volumes and its network.
    pub(crate) set_up: bool,
    /// Present only while the pod has no node.
    pub(crate) scheduling: Option<Box<Scheduling>>,
    /// When it got its node.
    pub(crate) scheduled: Option<Timestamp>,
    /// The first of its readiness gates that is not met, with what its condition says.
    pub(crate) unmet_gate: Option<Box<Explanation>>,
    pub(crate) deletion: Option<Box<Deletion>>,
    pub(crate) containers: Box<[PodContainer]>,
    /// The index of the container that kubectl uses by default.
    pub(crate) default_container: Option<u8>,
}

impl Pod {
    pub(crate) fn is_rejected(&self) -> bool {
        self.eviction.as_ref().is_some_and(|eviction| eviction.kind == EvictionKind::Rejected)
    }

    pub(crate) fn has_run(&self) -> bool {
        self.containers.iter().any(PodContainer::has_run)
    }

    pub(crate) fn ready_since(&self) -> Option<Timestamp> {
        self.readiness_changed.filter(|_| self.ready)
    }

    /// Whether the pod has ended and was deleted, and only a finalizer keeps it.
    pub(crate) fn is_held(&self) -> bool {
        self.finished && self.deletion.as_ref().is_some_and(|deletion| deletion.finalizers.is_some())
    }
}

pub(crate) struct Eviction {
    pub(crate) kind: EvictionKind,
    pub(crate) why: Quoted,
}

#[derive(PartialEq)]
pub(crate) enum EvictionKind {
    /// The node lacked memory or disk.
    Pressure,
    /// Anything else that is no fault of the pod's, such as a shutdown or a preemption.
    NodeCondition,
    /// The node rejected the pod for its spec, so another like it will fare no better.
    Rejected,
}

impl Eviction {
    fn of(Status { phase, reason, message, .. }: &Status) -> Option<Box<Self>> {
        let kind = match reason.as_str() {
            _ if phase != "Failed" || reason.is_empty() => return None,
            "Evicted" => EvictionKind::Pressure,
            _ if NODE_CONDITION_REASONS.iter().any(|start| reason.starts_with(start)) => EvictionKind::NodeCondition,
            _ => EvictionKind::Rejected,
        };
        Some(Self { kind, why: Quoted::new(if message.is_empty() { reason } else { message }) }.into())
    }
}

pub(crate) struct Deletion {
    pub(crate) requested: Timestamp,
    /// When its grace period ends.
    pub(crate) due: Timestamp,
    pub(crate) finalizers: Option<Text>,
}

impl Deletion {
    fn of(metadata: &RawMetadata, own_grace_seconds: u32) -> Option<Box<Self>> {
        let due = metadata.deletion_timestamp?;
        let grace =
            metadata.deletion_grace_period_seconds.map_or(own_grace_seconds, |it| it.clamp(0, i32::MAX.into()) as u32);
        // Every Job's pod has this one, until it has been counted.
        let finalizers = metadata.finalizers.iter().filter(|name| *name != "batch.kubernetes.io/job-tracking");
        let finalizers = Some(scrub(&first_few(finalizers))).filter(|names| !names.is_empty());
        Some(Self { requested: due - Duration::from_secs(grace.into()), due, finalizers }.into())
    }
}

pub(crate) struct PodContainer {
    /// Shared with the other pods of its owner.
    pub(crate) spec: Arc<ContainerSpec>,
    pub(crate) image_id: Option<ImageId>,
    pub(crate) ready: bool,
    pub(crate) restarts: u32,
    pub(crate) state: ContainerState,
    pub(crate) last_exit: Option<Box<Exit>>,
}

pub(crate) enum ContainerState {
    Waiting(Box<WaitingState>),
    Running { since: Option<Timestamp> },
    Ended(Box<Exit>),
}

#[derive(Default)]
pub(crate) struct WaitingState {
    pub(crate) reason: Text,
    /// Kept only for reasons whose message holds nothing but names.
    pub(crate) message: Quoted,
    pub(crate) start_fault: Option<StartFault>,
    pub(crate) pull_fault: Option<PullFault>,
}

impl WaitingState {
    pub(crate) fn is_for_an_image(&self) -> bool {
        ["ImagePullBackOff", "ErrImagePull", "RegistryUnavailable", "ImageInspectError", "SignatureValidationFailed"]
            .contains(&self.reason.as_str())
    }

    pub(crate) fn is_transient_kubelet_error(&self) -> bool {
        TRANSIENT_KUBELET_ERRORS.iter().any(|start| self.message.unredacted().starts_with(start))
    }
}

pub(crate) struct Exit {
    pub(crate) code: i32,
    pub(crate) reason: Text,
    pub(crate) started: Option<Timestamp>,
    pub(crate) finished: Option<Timestamp>,
    /// Its termination message.
    pub(crate) output: Option<ProgramOutput>,
    pub(crate) start_fault: Option<StartFault>,
}

/// Why the runtime could not start a container. Its message quotes commands and variables, so it is not kept.
#[derive(Clone, Copy)]
pub(crate) enum StartFault {
    CommandNotFound,
    NotPermitted,
    /// The kernel cannot run its program.
    WrongFormat,
    Hook,
    /// The runtime was busy, and the kubelet will ask again.
    Transient,
    Other,
}

impl StartFault {
    fn of(state: &RawState) -> Option<Self> {
        let says = |words| state.message.contains(words);
        match state.reason.as_str() {
            _ if says("exec format error") && state.message.lines().count() == 1 => Some(Self::WrongFormat),
            "PostStartHookError" | "PreStartHookError" | "PreCreateHookError" => Some(Self::Hook),
            "StartError" | "ContainerCannotRun" | "RunContainerError" | "CreateContainerError" => {
                Some(if says("executable file not found") || (says("exec: ") && says("no such file")) {
                    Self::CommandNotFound
                } else if says("context deadline exceeded") || says("is reserved for") {
                    Self::Transient
                } else if says("permission denied") {
                    Self::NotPermitted
                } else {
                    Self::Other
                })
            }
            _ => None,
        }
    }
}

impl PodContainer {
    pub(crate) fn is_init(&self) -> bool {
        self.spec.role == ContainerRole::Init
    }

    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self.state, ContainerState::Waiting(_))
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(self.state, ContainerState::Running { .. })
    }

    pub(crate) fn has_run(&self) -> bool {
        self.last_exit.is_some() || !self.is_waiting()
    }

    /// How its latest finished run ended.
    pub(crate) fn latest_exit(&self) -> Option<&Exit> {
        match &self.state {
            ContainerState::Ended(exit) => Some(exit),
            _ => self.last_exit.as_deref(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Text,
    reason: Text,
    message: String,
    start_time: Option<Timestamp>,
    #[serde(rename = "podIP")]
    pod_ip: Text,
    conditions: List<Condition>,
    container_statuses: List<ContainerStatus>,
    init_container_statuses: List<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: Text,
    image: String,
    #[serde(rename = "imageID", deserialize_with = "nullable")]
    image_id: String,
    ready: bool,
    restart_count: u32,
    state: RawStates,
    last_state: RawStates,
}

#[derive(Default, Deserialize)]
struct RawStates {
    waiting: Option<RawState>,
    running: Option<RawState>,
    terminated: Option<RawState>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawState {
    reason: Text,
    message: String,
    exit_code: i32,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
}

impl RawState {
    fn exit(&self) -> Box<Exit> {
        // A container that never ran is said to have started in 1970.
        let real = |time: Option<Timestamp>| time.filter(|time| time.millis() > 0);
        Box::new(Exit {
            code: self.exit_code,
            reason: scrub(&self.reason),
            started: real(self.started_at),
            finished: real(self.finished_at),
            output: ProgramOutput::of(&self.message).filter(|_| self.exit_code != 0),
            start_fault: StartFault::of(self),
        })
    }

    /// Only messages known to hold names alone are quoted. Others hold expanded variables, and so Secrets' values.
    fn config_fault(&self) -> Quoted {
        const NAMES_ALONE: [&str; 5] =
            ["secret \"", "configmap \"", "couldn't find key ", "container has runAsNonRoot", "container's runAsUser"];
        if NAMES_ALONE.iter().chain(&TRANSIENT_KUBELET_ERRORS).any(|start| self.message.starts_with(start)) {
            Quoted::new(&self.message)
        } else if self.message.to_lowercase().contains("subpath") {
            Quoted::new("a volume's subPath cannot be used, and `kubectl describe pod` says why")
        } else {
            Quoted::new("the kubelet refused its configuration, and `kubectl describe pod` says why")
        }
    }

    fn wait(&self, image: &str) -> Box<WaitingState> {
        let mut wait =
            WaitingState { reason: scrub(&self.reason), start_fault: StartFault::of(self), ..WaitingState::default() };
        if self.reason == "CreateContainerConfigError" {
            wait.message = self.config_fault();
        } else if wait.is_for_an_image() {
            wait.pull_fault = PullFault::of(&self.message, image);
        }
        Box::new(wait)
    }
}

fn container(spec: ContainerSpec, status: &Status) -> PodContainer {
    let mut statuses = status.container_statuses.iter().chain(&*status.init_container_statuses);
    let unreported = ContainerStatus::default();
    let status = statuses.find(|status| status.name == spec.name).unwrap_or(&unreported);
    let state = match &status.state {
        RawStates { terminated: Some(state), .. } => ContainerState::Ended(state.exit()),
        RawStates { running: Some(state), .. } => ContainerState::Running { since: state.started_at },
        RawStates { waiting, .. } => {
            ContainerState::Waiting(waiting.as_ref().map(|state| state.wait(&spec.image)).unwrap_or_default())
        }
    };
    let last_exit = status.last_state.terminated.as_ref().map(RawState::exit);
    let image_id = ImageId::of_status(&status.image_id);
    PodContainer { spec: spec.into(), image_id, ready: status.ready, restarts: status.restart_count, state, last_exit }
}

fn unmet_gate(name: &str, condition: Option<&Condition>) -> Explanation {
    match condition {
        Some(condition) => Explanation::new(name, &Quoted::new(&condition.reason_and_message())),
        None => Explanation::new(&format!("{name}, which nothing has set"), &Quoted::default()),
    }
}

pub(super) fn read(json: &str) -> ReadResult<Pod> {
    let RawObject { mut metadata, spec, status } = parse::<RawObject<PodSpec, Status>>(json)?;
    let changed = |subject| status.conditions.find(subject)?.last_transition_time;
    let holds = |subject: &str| status.conditions.with_status(subject, "True").is_some();

    let mut specs: Vec<ContainerSpec> = spec.containers().collect();
    // A pod that was trimmed before it was saved may have a container in its status alone.
    let main = status.container_statuses.iter().map(|seen| (seen, ContainerRole::Main));
    for (seen, role) in main.chain(status.init_container_statuses.iter().map(|seen| (seen, ContainerRole::Init))) {
        if specs.iter().all(|spec| spec.name != seen.name) {
            let image = scrub(without_login(&seen.image));
            specs.push(ContainerSpec { name: scrub(&seen.name), image, role, ..ContainerSpec::default() });
        }
    }
    let containers: Box<[PodContainer]> = specs.into_iter().map(|spec| container(spec, &status)).collect();
    let readiness_changed = changed("Ready");
    let set_up = holds("PodReadyToStartContainers") || containers.iter().any(PodContainer::has_run);
    let placed = spec.node_name.is_some() || holds("PodScheduled") || !status.container_statuses.is_empty();
    let refusal = status.conditions.with_status("PodScheduled", "False");
    let unplaced = !placed || refusal.is_some();
    let scheduling = unplaced.then(|| Scheduling::read(json, refusal)).transpose()?.map(Box::new);
    for claim in scheduling.iter().flat_map(|scheduling| &scheduling.claims) {
        metadata.refer_to(&CLAIMS, None, claim.clone());
    }

    let gate = spec.readiness_gates.iter().map(|gate| &gate.condition_type).find(|gate| !holds(gate));
    let position = |name: &Text| containers.iter().position(|it| it.spec.name == *name)?.try_into().ok();
    let pod = Pod {
        revision_hash: metadata.labels.get("controller-revision-hash").cloned().unwrap_or_default(),
        template_generation: metadata.labels.get("pod-template-generation").and_then(|number| number.parse().ok()),
        declared_version: declared_version(&metadata.labels).map(Arc::new),
        finished: status.phase == "Succeeded" || status.phase == "Failed",
        failed: status.phase == "Failed",
        runs_to_completion: ["Never", "OnFailure"].contains(&spec.restart_policy.as_str()),
        eviction: Eviction::of(&status),
        has_ip: !status.pod_ip.is_empty(),
        ready: holds("Ready"),
        readiness_changed,
        // The kubelet first writes that a pod is not ready as it takes the pod on.
        was_ready: !holds("Ready")
            && status.start_time.is_some_and(|start| readiness_changed > Some(start + Duration::from_secs(5))),
        set_up,
        scheduling,
        scheduled: changed("PodScheduled"),
        unmet_gate: gate.map(|gate| Box::new(unmet_gate(gate, status.conditions.find(gate)))),
        deletion: Deletion::of(&metadata, spec.grace_seconds()),
        default_container: metadata.annotations.default_container.as_ref().and_then(position),
        containers,
        node: spec.node_name,
    };
    Ok((metadata, pod))
}
