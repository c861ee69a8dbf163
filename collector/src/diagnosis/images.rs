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
    let definite = |reason, what: &str| Finding::definite(reason, format!("image {} {what}", container.spec.image));
    let transient =
        |reason, what: &str| Finding { definite: pod_ctx.unready_for(TRANSIENT_ALLOWANCE), ..definite(reason, what) };
    match wait.reason.as_str() {
        "InvalidImageName" => return Some(definite(Reason::IMAGE_INVALID, "is not a valid name")),
        "ErrImageNeverPull" => {
            return Some(definite(Reason::IMAGE_NOT_FOUND, "is not on the node, and may not be pulled"));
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
            Some(format!(", and its pull Secret {names} is missing"))
        }
        _ => None,
    });
    let and_secret = secret.as_deref().unwrap_or_default();
    Some(match wait.pull_fault.as_ref().or(reported.map(|(fault, _)| fault)) {
        Some(PullFault::WrongPlatform) => {
            definite(Reason::IMAGE_WRONG_PLATFORM, "has no build for its node's architecture or platform")
        }
        Some(PullFault::Missing) => definite(Reason::IMAGE_NOT_FOUND, &format!("was not found{and_secret}")),
        Some(PullFault::Denied) => {
            let rest = secret.as_deref().unwrap_or(", or has no such repository");
            let what = format!("cannot be pulled: the registry denies access{rest}");
            Finding {
                lacks_event: reported.is_none() && secret.is_none(),
                ..definite(Reason::IMAGE_PULL_DENIED, &what)
            }
        }
        Some(PullFault::Other(why)) if wait.reason != "RegistryUnavailable" => {
            definite(Reason::IMAGE_PULL_FAILED, "cannot be pulled").quoting(why, Author::Cluster)
        }
        Some(PullFault::Transient(why) | PullFault::Other(why)) => {
            transient(Reason::IMAGE_PULL_FAILED, "cannot be pulled").quoting(why, Author::Cluster)
        }
        None => transient(Reason::IMAGE_PULL_BACK_OFF, &format!("cannot be pulled{and_secret}")),
    })
}
