//! Whether a session is allowed here, and which pod and container it goes to.
//!
//! Only a pod that the workload owns can be chosen, whatever the aggregator asks for.

use adsum_model::link::Refusal;
use adsum_model::session::{Action, ChosenReplica, ReplicaChoice, SessionSpec, code};
use adsum_model::{Reason, Text, WorkloadKey, excerpt, first_few};

use super::Sessions;
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::objects::{ContainerRole, ObjectMeta, PodContainer};
use crate::observe::{WorkloadPod, parts_of, workload_pods};
use crate::settings::Settings;

/// What makes a pod its workload's.
#[derive(PartialEq)]
pub(super) enum PodOwner {
    /// The UID of its controller.
    Controller(Text),
    /// The record that it would have alone.
    Group(WorkloadKey),
}

impl PodOwner {
    pub(super) fn of(pod: &ObjectMeta) -> Option<Self> {
        let controller = pod.owner.as_ref().map(|owner| Self::Controller(owner.uid.clone()));
        controller.or_else(|| pod.membership.as_ref().map(|it| Self::Group(it.key.clone())))
    }
}

pub(crate) struct ChosenPod {
    pub(crate) target: ChosenReplica,
    pub(super) owner: Option<PodOwner>,
    /// The container's last run ended in the problem that the pod has.
    pub(super) crashed: bool,
}

fn no_replica(message: String) -> Refusal {
    Refusal::new(code::NO_REPLICA, message)
}

fn allow(action: &Action, settings: &Settings) -> Result<(), Refusal> {
    let (allowed, flag) = match action {
        Action::Logs(_) => (settings.allow_logs, "--allow-logs"),
        Action::Other => return Err(Refusal::new(code::BAD_REQUEST, "the collector is too old for this; upgrade it")),
        _ => (settings.allow_exec, "--allow-exec"),
    };
    let verb = action.verb();
    let fix = "only the cluster's owner can turn it on, by starting its collector with";
    let why = match settings.sample {
        true => format!("{verb} needs a running pod, and {} is a recording", settings.location),
        false => format!("{verb} is off in {}; {fix} {flag}", settings.location),
    };
    if allowed { Ok(()) } else { Err(Refusal::new(code::NOT_ALLOWED, why)) }
}

impl Sessions<'_> {
    /// The pod and container that a session would go to.
    pub(crate) fn choose(&self, SessionSpec { workload, choice, action }: &SessionSpec) -> Result<ChosenPod, Refusal> {
        let Self { settings, kinds, cache, .. } = *self;
        allow(action, settings)?;
        let unavailable = |why: Text| {
            Refusal::new(code::LOCATION_UNAVAILABLE, format!("cannot choose a replica in {}: {why}", settings.location))
        };

        let state = &cache.state.lock();
        let snapshot = ClusterSnapshot::live(state, settings);
        state.require_visible(workload).map_err(unavailable)?;
        let subject =
            kinds.recorded(&snapshot, workload).ok_or_else(|| unavailable("the workload no longer exists".into()))?;
        let (ctx, versions) = kinds.resolve(&snapshot, &subject).map_err(unavailable)?;
        let mut pods = workload_pods(&ctx, &versions);
        // A custom resource is reached through the pods of the workloads that it has made.
        let parts = parts_of(kinds, &snapshot, &subject);
        for (_, part) in parts.iter().filter(|(key, _)| state.require_visible(key).is_ok()) {
            pods.extend(kinds.resolve(&snapshot, part).iter().flat_map(|(ctx, versions)| workload_pods(ctx, versions)));
        }
        let whose = format!("{}/{} in {}", workload.namespace, workload.name, settings.location);
        if pods.is_empty() && versions.batch.is_some() {
            return Err(no_replica(format!("no run of {whose} has a pod, and Kubernetes keeps no log without one")));
        }
        let mut replicas = filter_by_choice(pods, choice, &whose)?;

        // Each sort is stable, and the wanted version, or the newest run, is first already.
        match action {
            Action::Logs(_) => {
                replicas.sort_by_key(|it| (it.meta.deleted, it.problem.as_ref().map_or(2, |it| u8::from(!it.definite))))
            }
            _ => replicas.sort_by_key(|it| (it.pod.finished, !it.ready, it.looping, it.meta.deleted)),
        }
        let mut obstacle = None;
        for replica in &replicas {
            match container(&ctx, replica, choice, action) {
                Ok(container) => return Ok(chosen(replica, container, action, obstacle)),
                Err(why) => obstacle = obstacle.or(Some(why)),
            }
        }
        Err(no_replica(obstacle.unwrap_or_else(|| format!("{whose} has no replica"))))
    }
}

fn filter_by_choice<'a>(
    mut replicas: Vec<WorkloadPod<'a>>,
    choice: &ReplicaChoice,
    whose: &str,
) -> Result<Vec<WorkloadPod<'a>>, Refusal> {
    let lacks = |what: &str, asked: &Text, mut present: Vec<&Text>| {
        present.sort();
        present.dedup();
        let present = if present.is_empty() { "none".to_owned() } else { first_few(present) };
        no_replica(format!("{whose} has no {what} {}; it has {present}", excerpt(asked)))
    };
    if let Some(name) = &choice.replica {
        if replicas.iter().all(|it| it.meta.name != *name) {
            return Err(lacks("replica", name, replicas.iter().map(|it| &it.meta.name).collect()));
        }
        replicas.retain(|it| it.meta.name == *name);
    }
    if let Some(version) = &choice.version {
        let has_it = |it: &WorkloadPod<'_>| it.label == *version || it.version == *version;
        if !replicas.iter().any(has_it) {
            let what = if choice.replica.is_some() { "such replica of version" } else { "replica of version" };
            return Err(lacks(what, version, replicas.iter().map(|it| &it.label).collect()));
        }
        replicas.retain(has_it);
    }
    Ok(replicas)
}

/// The container to use in a pod, or why the pod is of no use for the action.
fn container<'a>(
    ctx: &WorkloadContext<'_>,
    replica: &WorkloadPod<'a>,
    choice: &ReplicaChoice,
    action: &Action,
) -> Result<&'a PodContainer, String> {
    let pod = replica.pod;
    let name = &replica.meta.name;
    let named = |name: &Text| pod.containers.iter().find(|it| it.spec.name == *name);
    let at_fault = replica.problem.as_ref().filter(|_| matches!(action, Action::Logs(_)));
    let container = match &choice.container {
        Some(asked) => named(asked).ok_or_else(|| {
            let present = first_few(pod.containers.iter().map(|it| &it.spec.name));
            format!("replica {name} has no container {}; it has {present}", excerpt(asked))
        })?,
        // A webhook may have put a sidecar before the template's own containers.
        None => {
            let mut own = ctx.template.containers.iter().filter(|it| it.role == ContainerRole::Main);
            at_fault
                .and_then(|problem| named(problem.container.as_ref()?))
                .or_else(|| pod.containers.get(usize::from(pod.default_container?)))
                .or_else(|| own.find_map(|it| named(&it.name)))
                .or(pod.containers.first())
                .ok_or_else(|| format!("replica {name} has no container"))?
        }
    };
    let lack = match action {
        _ if ctx.is_on_dead_node(pod) => "cannot be reached",
        Action::Logs(logs) if logs.previous == Some(true) && container.latest_exit().is_none() => {
            return Err(format!("container {} of {name} has no previous run", container.spec.name));
        }
        Action::Logs(_) if !container.has_run() => "has no log yet",
        Action::Logs(_) => return Ok(container),
        _ if pod.finished => "has ended",
        Action::Exec(_) if !container.is_running() => "is not running",
        Action::PortForward { .. } | Action::Connection { .. } if !pod.has_ip => "has not started",
        _ => return Ok(container),
    };
    let cause = replica.problem.as_ref().map(|problem| format!(": {}", problem.message)).unwrap_or_default();
    Err(match action {
        Action::PortForward { .. } | Action::Connection { .. } => format!("replica {name} {lack}{cause}"),
        _ => format!("container {} of {name} {lack}{cause}", container.spec.name),
    })
}

fn chosen(
    replica: &WorkloadPod<'_>,
    container: &PodContainer,
    action: &Action,
    passed_over: Option<String>,
) -> ChosenPod {
    let is_logs = matches!(action, Action::Logs(_));
    let (init, others): (Vec<_>, Vec<_>) = replica.pod.containers.iter().partition(|it| it.is_init());
    let name = |container: &PodContainer| container.spec.name.clone();
    let crashed = replica.problem.as_ref().is_some_and(|problem| {
        problem.container.as_ref() == Some(&container.spec.name)
            && ![Reason::NOT_READY, Reason::INITIALIZING].contains(&problem.reason)
    });
    let target = ChosenReplica {
        replica: replica.meta.name.clone(),
        container: container.spec.name.clone(),
        containers: others.into_iter().map(name).collect(),
        init_containers: init.into_iter().filter(|it| is_logs || it.is_running()).map(name).collect(),
        version: replica.label.clone(),
        ready: replica.ready,
        problem: replica.problem.as_ref().map(|problem| problem.message.clone()),
        note: passed_over.filter(|_| is_logs).map(Text::from),
        previous: false,
        restarted: false,
    };
    ChosenPod { target, owner: PodOwner::of(replica.meta), crashed }
}
