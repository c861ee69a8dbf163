//! A container that waits for its image.

use std::time::Duration;

use adsum_model::reason::Reason;

use super::diagnosis::{Finding, HICCUP_ALLOWANCE, Patient};
use crate::objects::{Cause, PodContainer, PullFault, Wait};

/// The kubelet warns of a missing pull Secret at every attempt, but holds some of its Events back.
const SECRET_WARNING_LAG: Duration = Duration::from_secs(900);

pub(super) fn pull_problem(patient: &Patient<'_>, container: &PodContainer, wait: &Wait) -> Option<Finding> {
    let finding = |reason, what: &str, passing: bool| {
        let definite = !passing || patient.unready_for(HICCUP_ALLOWANCE);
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
    let told = patient.warnings_of(container).find_map(|warning| match &warning.cause {
        Cause::Pull(fault) => Some((fault, warning.last_seen)),
        _ => None,
    });
    let secret = patient.warnings_of(container).find_map(|warning| match &warning.cause {
        Cause::PullSecret(names) if told.is_none_or(|(_, at)| at <= warning.last_seen + SECRET_WARNING_LAG) => {
            Some(format!("its pull Secret {names} is missing"))
        }
        _ => None,
    });
    Some(match (wait.pull_fault.as_ref().or(told.map(|(fault, _)| fault)), secret) {
        (Some(PullFault::WrongPlatform), _) => {
            finding(Reason::IMAGE_WRONG_PLATFORM, "has no build for its node's architecture or platform", false)
        }
        (Some(PullFault::Missing), None) => finding(Reason::IMAGE_NOT_FOUND, "was not found", false),
        (Some(PullFault::Missing), Some(secret)) => {
            finding(Reason::IMAGE_NOT_FOUND, &format!("was not found, and {secret}"), false)
        }
        (Some(PullFault::Denied), None) => {
            let what = "cannot be pulled: the registry denies access, or has no such repository";
            Finding { lacks_event: told.is_none(), ..finding(Reason::IMAGE_PULL_DENIED, what, false) }
        }
        (Some(PullFault::Denied), Some(secret)) => finding(
            Reason::IMAGE_PULL_DENIED,
            &format!("cannot be pulled: the registry denies access, and {secret}"),
            false,
        ),
        (Some(fault @ (PullFault::Passing(why) | PullFault::Other(why))), _) => {
            let passing = matches!(fault, PullFault::Passing(_)) || wait.reason == "RegistryUnavailable";
            finding(Reason::IMAGE_PULL_FAILED, &format!("cannot be pulled: {why}"), passing)
        }
        (None, None) => finding(Reason::IMAGE_PULL_BACK_OFF, "cannot be pulled", true),
        (None, Some(secret)) => finding(Reason::IMAGE_PULL_BACK_OFF, &format!("cannot be pulled, and {secret}"), true),
    })
}
