//! A container that waits for its image.

use std::time::Duration;

use adsum_model::reason::Reason;

use super::finding::Finding;
use super::pod::{PodContext, TRANSIENT_ALLOWANCE};
use crate::context::Author;
use crate::objects::{EventCause, PodContainer, PullFault, WaitingState};

/// The kubelet warns of a missing pull Secret at every attempt, but holds some of its Events back.
const SECRET_WARNING_LAG: Duration = Duration::from_secs(900);

pub(super) fn pull_problem(pod_ctx: &PodContext<'_>, container: &PodContainer, wait: &WaitingState) -> Option<Finding> {
    let finding = |reason, what: &str, transient: bool| {
        let definite = !transient || pod_ctx.unready_for(TRANSIENT_ALLOWANCE);
        Finding::new(reason, format!("image {} {what}", container.spec.image), definite)
    };
    match wait.reason.as_str() {
        "InvalidImageName" => return Some(finding(Reason::IMAGE_INVALID, "is not a valid name", false)),
        "ErrImageNeverPull" => {
            return Some(finding(Reason::IMAGE_NOT_FOUND, "is not on the node, and may not be pulled", false));
        }
        _ if wait.is_for_an_image() => {}
        _ => return None,
    }
    let reported = pod_ctx.container_events(container).find_map(|event| match &event.cause {
        EventCause::Pull(fault) => Some((fault, event.last_seen)),
        _ => None,
    });
    let secret = pod_ctx.container_events(container).find_map(|event| match &event.cause {
        EventCause::PullSecret(names) if reported.is_none_or(|(_, at)| at <= event.last_seen + SECRET_WARNING_LAG) => {
            Some(format!("its pull Secret {names} is missing"))
        }
        _ => None,
    });
    Some(match (wait.pull_fault.as_ref().or(reported.map(|(fault, _)| fault)), secret) {
        (Some(PullFault::WrongPlatform), _) => {
            finding(Reason::IMAGE_WRONG_PLATFORM, "has no build for its node's architecture or platform", false)
        }
        (Some(PullFault::Missing), None) => finding(Reason::IMAGE_NOT_FOUND, "was not found", false),
        (Some(PullFault::Missing), Some(secret)) => {
            finding(Reason::IMAGE_NOT_FOUND, &format!("was not found, and {secret}"), false)
        }
        (Some(PullFault::Denied), None) => {
            let what = "cannot be pulled: the registry denies access, or has no such repository";
            Finding { lacks_event: reported.is_none(), ..finding(Reason::IMAGE_PULL_DENIED, what, false) }
        }
        (Some(PullFault::Denied), Some(secret)) => finding(
            Reason::IMAGE_PULL_DENIED,
            &format!("cannot be pulled: the registry denies access, and {secret}"),
            false,
        ),
        (Some(fault @ (PullFault::Transient(why) | PullFault::Other(why))), _) => {
            let transient = matches!(fault, PullFault::Transient(_)) || wait.reason == "RegistryUnavailable";
            finding(Reason::IMAGE_PULL_FAILED, "cannot be pulled", transient).quoting(why, Author::Cluster)
        }
        (None, None) => finding(Reason::IMAGE_PULL_BACK_OFF, "cannot be pulled", true),
        (None, Some(secret)) => finding(Reason::IMAGE_PULL_BACK_OFF, &format!("cannot be pulled, and {secret}"), true),
    })
}
