//! What keeps a pod from starting, where none of its containers says: the scheduler, volumes, the network, a long pull.

use std::time::Duration;

use adsum_model::{Reason, Text, first_few};

use super::finding::{Finding, display_name};
use super::pod::PodContext;
use crate::context::Author;
use crate::objects::{
    CLAIMS, ContainerState, EVENTS, Event, EventCause, Explanation, ObjectRef, PodContainer, Quoted, Scheduling,
};

/// How long one step of a pod's start may take before it is reported.
const STEP_ALLOWANCE: Duration = Duration::from_secs(30);
/// How long an image pull may take before it is reported.
const SHORT_PULL: Duration = Duration::from_secs(10);
/// How the scheduler says that it waits for a claim.
const CLAIM_PHRASES: [&str; 3] =
    ["unbound immediate PersistentVolumeClaims", "VolumeBinding", "persistent volumes to bind"];
/// The reasons with which a container waits when nothing is wrong.
const ORDINARY_WAITS: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

impl PodContext<'_> {
    /// What keeps the pod from a node, or its node from starting a container.
    pub(crate) fn before_containers(&self) -> Option<Finding> {
        if let Some(scheduling) = &self.pod.scheduling {
            return self.unbound_claim(scheduling).or_else(|| self.unscheduled(scheduling));
        }
        // Volumes come first, then the sandbox, then the images. An Event of a later step ends those before it.
        let newest = self.newest_step()?;
        match &newest.cause {
            EventCause::Pulling => self.pulling(newest),
            EventCause::Pulled => self.in_post_start_hook(newest),
            EventCause::Sandbox(why) if !self.pod.set_up => {
                Some(self.tentative(Reason::SANDBOX_FAILED, "its node cannot set it up").quoting(why, Author::Cluster))
            }
            EventCause::VolumeSource(_) | EventCause::Volume(_) | EventCause::Unmounted(_) if !self.pod.set_up => {
                self.unmounted()
            }
            _ => None,
        }
    }

    fn newest_step(&self) -> Option<&Event> {
        use EventCause::{Pulled, Pulling, Sandbox, Unmounted, Volume, VolumeSource};
        let is_step = |it: &&Event| {
            matches!(it.cause, VolumeSource(_) | Volume(_) | Unmounted(_) | Sandbox(_) | Pulling | Pulled)
        };
        self.events.iter().copied().find(is_step)
    }

    fn unmounted(&self) -> Option<Finding> {
        let is_late = || self.unready_for(self.ctx.deadline);
        let explained = |reason, why: &Explanation, definite| {
            Finding::new(reason, why.summary.as_str(), definite).quoting(&why.detail, Author::Cluster)
        };
        let findings = self.events.iter().filter_map(|event| match &event.cause {
            EventCause::VolumeSource(why) => Some((0, explained(Reason::CONFIG_ERROR, why, true))),
            EventCause::Volume(why) => Some((1, explained(Reason::VOLUME_UNAVAILABLE, why, is_late()))),
            EventCause::Unmounted(names) => {
                let message = format!("its node cannot attach or mount volume {}", names.replace(' ', ", "));
                Some((2, self.tentative(Reason::VOLUME_UNAVAILABLE, message)))
            }
            _ => None,
        });
        findings.min_by_key(|(vagueness, _)| *vagueness).map(|(_, finding)| finding)
    }

    /// The container that an Event is about, if it still waits.
    fn waiting(&self, event: &Event) -> Option<&PodContainer> {
        let mut waiting = self.pod.containers.iter().filter(|it| it.is_waiting());
        waiting.find(|it| event.container.as_ref().is_none_or(|name| *name == it.spec.name))
    }

    /// The kubelet calls a container running only once its hook has returned.
    fn in_post_start_hook(&self, pulled: &Event) -> Option<Finding> {
        let container = self.waiting(pulled).filter(|it| it.spec.has_post_start_hook)?;
        let message = format!("{} has its image, and its postStart hook has not returned", display_name(container));
        self.ctx.has_passed(pulled.last_seen + STEP_ALLOWANCE).then(|| self.tentative(Reason::INITIALIZING, message))
    }

    fn pulling(&self, event: &Event) -> Option<Finding> {
        let message = format!("still pulling image {}", self.waiting(event)?.spec.image);
        self.ctx.has_passed(event.last_seen + SHORT_PULL).then(|| self.tentative(Reason::PULLING_IMAGE, message))
    }

    /// With `WaitForFirstConsumer` the scheduler waits for the volume and reports nothing.
    fn unbound_claim(&self, scheduling: &Scheduling) -> Option<Finding> {
        let blames_a_claim = |why: &Quoted| CLAIM_PHRASES.iter().any(|words| why.unredacted().contains(words));
        if scheduling.claims.is_empty() || !scheduling.refusal.as_ref().is_none_or(blames_a_claim) {
            return None;
        }
        let reported = scheduling.claims.iter().filter_map(|claim| Some((claim, self.claims_event(claim)?)));
        let (message, why, lacks_event) =
            match reported.min_by_key(|(_, cause)| !matches!(cause, EventCause::ClaimFailed(_))) {
                Some((claim, EventCause::ClaimFailed(why))) => (format!("claim {claim} has no volume"), why, false),
                Some((claim, EventCause::ClaimWaits(what))) if self.unready_for(STEP_ALLOWANCE) => {
                    (format!("claim {claim} has no volume yet"), what, false)
                }
                _ => {
                    let why = scheduling.refusal.as_ref()?;
                    (format!("cannot be scheduled with claim {}", first_few(&scheduling.claims)), why, true)
                }
            };
        let finding = self.tentative(Reason::VOLUME_UNAVAILABLE, message).quoting(why, Author::Cluster);
        Some(Finding { lacks_event, ..finding })
    }

    /// A claim goes on saying that it waits between its failures, so a failure counts until it has its volume.
    fn claims_event(&self, claim: &Text) -> Option<&EventCause> {
        let events = self.ctx.index.events_by_name(&ObjectRef::new(&CLAIMS, &self.meta.namespace, claim));
        let newest = events.first()?;
        let of_this_claim = events.iter().filter(|event| event.about == newest.about).map(|event| &event.cause);
        let unbound = of_this_claim.take_while(|cause| !matches!(cause, EventCause::ClaimProvisioned));
        unbound.min_by_key(|cause| !matches!(cause, EventCause::ClaimFailed(_)))
    }

    fn unscheduled(&self, scheduling: &Scheduling) -> Option<Finding> {
        let Scheduling { refusal, scheduler, gates, only_node, claims } = scheduling;
        let on_node = only_node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        let message = match refusal {
            _ if !gates.is_empty() => format!("waiting for scheduling gate {}", first_few(gates)),
            Some(_) => format!("cannot be scheduled{on_node}"),
            None if !self.unready_for(STEP_ALLOWANCE) => return None,
            None if claims.is_empty() => format!("scheduler {scheduler} has not taken it up, and may not be running"),
            None => {
                format!("scheduler {scheduler} has not placed it, and may be waiting for claim {}", first_few(claims))
            }
        };
        let lacks_event = refusal.is_none() && gates.is_empty() && !claims.is_empty();
        let finding = Finding { lacks_event, ..self.tentative(Reason::UNSCHEDULABLE, message) };
        Some(finding.quoting(refusal.as_ref().filter(|_| gates.is_empty()), Author::Cluster))
    }

    /// The last resort: a pod that is not ready is named, with whatever is known of it.
    pub(crate) fn unexplained(&self) -> Option<Finding> {
        let running = self.pod.containers.iter().all(|it| it.ready || it.is_init());
        if let Some(gate) = self.pod.unmet_gate.as_ref().filter(|_| running) {
            let message = format!("waiting for readiness gate {}", gate.summary);
            return Some(self.tentative(Reason::READINESS_GATE, message).quoting(&gate.detail, Author::Controller));
        }
        for container in &self.pod.containers {
            if let ContainerState::Waiting(wait) = &container.state
                && !ORDINARY_WAITS.contains(&wait.reason.as_str())
            {
                let message = format!("{} is waiting, for the reason {}", display_name(container), wait.reason);
                // Some kubelets give a runtime's whole error as the reason.
                return Some(self.tentative(Reason::NOT_READY, self.ctx.quote_after_colon(message, Author::Cluster)));
            }
        }
        let step = self.newest_step();
        let since = self.unready_since.max(self.pod.scheduled.max(step.map(|it| it.last_seen)).unwrap_or_default());
        if !self.unready_for(self.ctx.deadline) && !self.ctx.has_passed(since + STEP_ALLOWANCE) {
            return None;
        }
        let name = &self.meta.name;
        let on_node = self.pod.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        let unstarted = self.pod.containers.iter().any(|it| it.is_waiting());
        let message = if running {
            // Only the node controller marks such a pod as not ready, when the kubelet has stopped reporting.
            format!("replica {name}{on_node} is not ready although its containers were, so its node may be lost")
        } else if !unstarted {
            format!("replica {name}{on_node} is not ready, and nothing says why")
        } else if self.ctx.sees(&EVENTS) {
            format!("replica {name} has not started{on_node}, and no Event says why")
        } else {
            format!("replica {name} has not started{on_node}, and the Events that may say why are not seen")
        };
        Some(Finding { lacks_event: unstarted && step.is_none(), ..self.tentative(Reason::NOT_READY, message) })
    }
}
