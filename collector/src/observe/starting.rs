//! What keeps a pod from starting, where none of its containers says: the scheduler, volumes, the network, a long pull.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::reason::Reason;
use adsum_model::text::first_few;

use super::diagnosis::{Finding, Patient};
use super::exits::title;
use crate::objects::resource::{CLAIMS, EVENTS};
use crate::objects::{Cause, Phase, Placement, PodContainer, Role, Warning};

/// How long a pod may take over a step of its start before that is worth a word.
const SETTING_UP: Duration = Duration::from_secs(30);
/// The same for a pull, which an Event vouches for.
const SHORT_PULL: Duration = Duration::from_secs(10);
/// How the scheduler says that it waits for a claim.
const OF_CLAIMS: [&str; 3] =
    ["unbound immediate PersistentVolumeClaims", "VolumeBinding", "persistent volumes to bind"];
/// The reasons with which a container waits when nothing is wrong.
const ORDINARY_WAITS: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

impl Patient<'_> {
    /// What keeps the pod from a node, or its node from starting a container.
    pub(super) fn before_containers(&self) -> Option<Finding> {
        if let Some(placement) = &self.pod.placement {
            return self.unbound_claim(placement).or_else(|| self.unplaced(placement));
        }
        // Volumes come first, then the sandbox, then the images. An Event of a later step ends those before it.
        let newest = self.newest_step()?;
        match &newest.cause {
            Cause::Pulling => self.pulling(newest),
            Cause::Pulled => self.in_post_start_hook(newest),
            Cause::Sandbox(why) if !self.pod.set_up => {
                Some(self.passing(Reason::SANDBOX_FAILED, format!("its node cannot set it up: {why}")))
            }
            Cause::VolumeSource(_) | Cause::Volume(_) | Cause::Unmounted(_) if !self.pod.set_up => self.unmounted(),
            _ => None,
        }
    }

    fn newest_step(&self) -> Option<&Warning> {
        use Cause::{Pulled, Pulling, Sandbox, Unmounted, Volume, VolumeSource};
        let is_step = |it: &&Warning| {
            matches!(it.cause, VolumeSource(_) | Volume(_) | Unmounted(_) | Sandbox(_) | Pulling | Pulled)
        };
        self.warnings.iter().copied().find(is_step)
    }

    fn unmounted(&self) -> Option<Finding> {
        let findings = self.warnings.iter().filter_map(|warning| match &warning.cause {
            Cause::VolumeSource(why) => Some((0, Finding::definite(Reason::CONFIG_ERROR, why.to_string()))),
            Cause::Volume(why) => Some((1, self.passing(Reason::VOLUME_UNAVAILABLE, why.to_string()))),
            Cause::Unmounted(names) => {
                let message = format!("its node cannot attach or mount volume {}", names.replace(' ', ", "));
                Some((2, self.passing(Reason::VOLUME_UNAVAILABLE, message)))
            }
            _ => None,
        });
        findings.min_by_key(|(vagueness, _)| *vagueness).map(|(_, finding)| finding)
    }

    /// The container that an Event is about, if it still waits.
    fn waiting(&self, event: &Warning) -> Option<&PodContainer> {
        let mut waiting = self.pod.containers.iter().filter(|it| matches!(it.phase, Phase::Waiting(_)));
        waiting.find(|it| event.container.as_ref().is_none_or(|name| *name == it.spec.name))
    }

    /// The kubelet calls a container running only once its hook has returned.
    fn in_post_start_hook(&self, pulled: &Warning) -> Option<Finding> {
        let container = self.waiting(pulled).filter(|it| it.spec.has_post_start_hook)?;
        let message = format!("{} has its image, and its postStart hook has not returned", title(container));
        self.family.time.ended(pulled.last_seen + SETTING_UP).then(|| self.passing(Reason::INITIALIZING, message))
    }

    fn pulling(&self, event: &Warning) -> Option<Finding> {
        let message = format!("still pulling image {}", self.waiting(event)?.spec.image);
        self.family.time.ended(event.last_seen + SHORT_PULL).then(|| self.passing(Reason::PULLING_IMAGE, message))
    }

    /// With `WaitForFirstConsumer` the scheduler waits for the volume without a word.
    fn unbound_claim(&self, placement: &Placement) -> Option<Finding> {
        let blames_a_claim = |why: &Text| OF_CLAIMS.iter().any(|words| why.contains(words));
        if placement.claims.is_empty() || !placement.refusal.as_ref().is_none_or(blames_a_claim) {
            return None;
        }
        let told = placement.claims.iter().filter_map(|claim| Some((claim, self.claims_event(claim)?)));
        let (message, lacks_event) = match told.min_by_key(|(_, cause)| !matches!(cause, Cause::ClaimFailed(_))) {
            Some((claim, Cause::ClaimFailed(why))) => (format!("claim {claim} has no volume: {why}"), false),
            Some((claim, Cause::ClaimWaits(what))) if self.unready_for(SETTING_UP) => {
                (format!("claim {claim} has no volume yet: {what}"), false)
            }
            _ => {
                let why = placement.refusal.as_ref()?;
                (format!("cannot be scheduled with claim {}: {why}", first_few(&placement.claims)), true)
            }
        };
        Some(Finding { lacks_event, ..self.passing(Reason::VOLUME_UNAVAILABLE, message) })
    }

    /// A claim goes on saying that it waits between its failures, so a failure counts until it has its volume.
    fn claims_event(&self, claim: &Text) -> Option<&Cause> {
        let events = self.family.index.events_about(&(&CLAIMS, self.meta.namespace.clone(), claim.clone()));
        let newest = events.first()?;
        let of_this_claim = events.iter().filter(|event| event.about == newest.about).map(|event| &event.cause);
        let unbound = of_this_claim.take_while(|cause| !matches!(cause, Cause::ClaimProvisioned));
        unbound.min_by_key(|cause| !matches!(cause, Cause::ClaimFailed(_)))
    }

    fn unplaced(&self, placement: &Placement) -> Option<Finding> {
        let Placement { refusal, scheduler, gates, only_node, claims } = placement;
        let on_node = only_node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        let message = match refusal {
            _ if !gates.is_empty() => format!("waiting for scheduling gate {}", first_few(gates)),
            Some(why) => format!("cannot be scheduled{on_node}: {why}"),
            None if !self.unready_for(SETTING_UP) => return None,
            None if claims.is_empty() => format!("scheduler {scheduler} has not taken it up, and may not be running"),
            None => {
                format!("scheduler {scheduler} has not placed it, and may be waiting for claim {}", first_few(claims))
            }
        };
        let lacks_event = refusal.is_none() && gates.is_empty() && !claims.is_empty();
        Some(Finding { lacks_event, ..self.passing(Reason::UNSCHEDULABLE, message) })
    }

    /// The last resort: a pod that is not ready is named, with whatever is known of it.
    pub(super) fn unexplained(&self) -> Option<Finding> {
        let running = self.pod.containers.iter().all(|it| it.ready || it.spec.role == Role::Init);
        if let Some(gate) = self.pod.unmet_gate.as_ref().filter(|_| running) {
            return Some(self.passing(Reason::READINESS_GATE, format!("waiting for readiness gate {gate}")));
        }
        if let Some((container, reason)) = self.pod.containers.iter().find_map(unknown_wait) {
            return Some(
                self.passing(Reason::NOT_READY, format!("{} is waiting, for the reason {reason}", title(container))),
            );
        }
        let step = self.newest_step();
        let since = self.unready_since.max(self.pod.scheduled.max(step.map(|it| it.last_seen)).unwrap_or_default());
        let deadline = self.family.deadline();
        if !self.unready_for(deadline) && !self.family.time.ended(since + SETTING_UP) {
            return None;
        }
        let name = &self.meta.name;
        let on_node = self.pod.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        let unstarted = self.pod.containers.iter().any(|it| matches!(it.phase, Phase::Waiting(_)));
        let message = if running {
            // Only the node controller writes that, when the kubelet has gone quiet.
            format!("replica {name}{on_node} is not ready although its containers were, so its node may be lost")
        } else if !unstarted {
            format!("replica {name}{on_node} is not ready, and nothing says why")
        } else if self.family.outlook.sees(&EVENTS, &self.meta.namespace) {
            format!("replica {name} has not started{on_node}, and no Event says why")
        } else {
            format!("replica {name} has not started{on_node}, and the Events that may say why are not seen")
        };
        Some(Finding { lacks_event: unstarted && step.is_none(), ..self.passing(Reason::NOT_READY, message) })
    }
}

fn unknown_wait(container: &PodContainer) -> Option<(&PodContainer, &Text)> {
    match &container.phase {
        Phase::Waiting(wait) if !ORDINARY_WAITS.contains(&wait.reason.as_str()) => Some((container, &wait.reason)),
        _ => None,
    }
}
