//! What is wrong with one pod, in the words that a colleague would use.

use std::time::Duration;

use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_model::time::{Timestamp, short_age};

use super::exits::{cannot_start, exited, loops, settling, title};
use super::images;
use crate::kinds::Family;
use crate::objects::resource::{EVENTS, PODS};
use crate::objects::{Cause, Meta, Phase, Pod, PodContainer, Role, StartFault, Wait, Warning};

/// How long a probe may fail beyond its own delay and thresholds.
const PROBE_ALLOWANCE: Duration = Duration::from_secs(60);
/// How long a pod may take to get its volumes and its network before that is worth a word.
const SETTING_UP: Duration = Duration::from_secs(30);
/// How long a registry or the kubelet's cache may have a hiccup.
const HICCUP_ALLOWANCE: Duration = Duration::from_secs(120);

pub(super) struct Diagnosis {
    pub(super) problem: Problem,
    /// Its last run was short, so being up now says little.
    pub(super) looping: bool,
}

/// A problem before it is tied to a container.
pub(super) struct Finding {
    pub(super) reason: Reason,
    pub(super) message: String,
    pub(super) definite: bool,
}

impl Finding {
    pub(super) fn definite(reason: Reason, message: String) -> Self {
        Self { reason, message, definite: true }
    }

    pub(super) fn about(self, container: Option<&PodContainer>) -> Diagnosis {
        let Self { reason, message, definite } = self;
        Diagnosis {
            problem: Problem {
                reason,
                message: message.into(),
                definite,
                container: container.map(|it| it.spec.name.clone()),
            },
            looping: definite && container.is_some_and(loops),
        }
    }
}

impl Diagnosis {
    /// For a pod whose node is not ready. Its controller replaces it, so that is definite only if no other is left.
    pub(super) fn stranded(pod: &Pod, definite: bool) -> Self {
        let message = format!("node {} is not ready", pod.node.as_deref().unwrap_or_default());
        Finding { reason: Reason::NODE_NOT_READY, message, definite }.about(None)
    }
}

/// A pod, with the Warnings about it.
pub(super) struct Patient<'a> {
    pub(super) family: &'a Family<'a>,
    meta: &'a Meta,
    pod: &'a Pod,
    /// Newest first.
    warnings: Vec<&'a Warning>,
    unready_since: Timestamp,
}

pub(super) fn diagnose<'a>(family: &'a Family<'a>, meta: &'a Meta, pod: &'a Pod) -> Option<Diagnosis> {
    // Events outlive what they tell of, so a pod that is well is not looked into.
    if pod.ready && pod.containers.iter().all(|it| it.last_exit.is_none() && (it.ready || it.spec.role == Role::Init)) {
        return None;
    }
    let patient = Patient::new(family, meta, pod);
    let worst = worst(pod.containers.iter().filter_map(|it| Some(patient.examine(it)?.about(Some(it)))));
    if worst.is_some() || pod.ready {
        return worst;
    }
    patient.before_containers().or_else(|| patient.unexplained()).map(|finding| finding.about(None))
}

/// Whether a pod that is not ready is only taking the time that it is allowed.
pub(crate) fn is_starting(family: &Family<'_>, meta: &Meta, pod: &Pod) -> bool {
    let only_slow = |it: &Problem| !it.definite && [Reason::NOT_READY, Reason::INITIALIZING].contains(&it.reason);
    !family.is_stranded(pod) && diagnose(family, meta, pod).is_none_or(|diagnosis| only_slow(&diagnosis.problem))
}

pub(super) fn rejection(why: &str) -> Finding {
    let why = why.trim_start_matches("Pod was rejected: ").trim_end_matches('.');
    Finding::definite(Reason::REJECTED_BY_NODE, format!("its node rejects it: {why}"))
}

pub(super) fn worst(diagnoses: impl Iterator<Item = Diagnosis>) -> Option<Diagnosis> {
    diagnoses.min_by_key(|diagnosis| !diagnosis.problem.definite)
}

impl<'a> Patient<'a> {
    pub(super) fn new(family: &'a Family<'a>, meta: &'a Meta, pod: &'a Pod) -> Self {
        let warnings = family.index.warnings(&(&PODS, meta.namespace.clone(), meta.name.clone()), &meta.uid);
        Self {
            family,
            meta,
            pod,
            warnings,
            unready_since: pod.readiness_changed.max(meta.created).unwrap_or(family.time.now),
        }
    }

    fn unready_for(&self, allowance: Duration) -> bool {
        self.family.time.ended(self.unready_since + allowance)
    }

    /// Named at once, and definite at the deadline.
    fn passing(&self, reason: Reason, message: String) -> Finding {
        Finding { reason, message, definite: self.unready_for(self.family.workload.deadline) }
    }

    /// What keeps the pod from a node, or its node from starting any container.
    pub(super) fn before_containers(&self) -> Option<Finding> {
        if let Some(why) = &self.pod.unschedulable {
            return Some(
                self.passing(Reason::UNSCHEDULABLE, format!("cannot be scheduled: {}", why.trim_end_matches('.'))),
            );
        }
        let of_setting_up = self.warnings.iter().filter(|_| !self.pod.set_up).filter_map(|it| match &it.cause {
            Cause::VolumeSource(why) => Some(Finding::definite(Reason::CONFIG_ERROR, why.to_string())),
            Cause::Volume(why) => Some(self.passing(Reason::VOLUME_UNAVAILABLE, why.to_string())),
            Cause::Sandbox(why) => {
                Some(self.passing(Reason::SANDBOX_FAILED, format!("its node cannot set it up: {why}")))
            }
            _ => None,
        });
        // A sandbox is tried only once every volume is there.
        let findings: Vec<Finding> = of_setting_up.collect();
        let past_volumes = findings.first().is_some_and(|newest| newest.reason == Reason::SANDBOX_FAILED);
        findings.into_iter().min_by_key(|finding| !past_volumes && finding.reason != Reason::CONFIG_ERROR)
    }

    pub(super) fn unexplained(&self) -> Option<Finding> {
        let running = self.pod.containers.iter().all(|it| it.ready || it.spec.role == Role::Init);
        if let Some(gate) = self.pod.unmet_gate.as_ref().filter(|_| running) {
            return Some(self.passing(Reason::READINESS_GATE, format!("waiting for readiness gate {gate}")));
        }
        let (outlook, deadline) = (self.family.outlook, self.family.workload.deadline);
        if !self.pod.set_up && !outlook.sees(&EVENTS, &self.meta.namespace) && self.unready_for(SETTING_UP) {
            let message =
                format!("replica {} has not started, and the Events that may say why are not seen", self.meta.name);
            return Some(self.passing(Reason::NOT_READY, message));
        }
        let message = || format!("replica {} is not ready after {}", self.meta.name, short_age(deadline));
        self.unready_for(deadline).then(|| Finding::definite(Reason::NOT_READY, message()))
    }

    fn examine(&self, container: &PodContainer) -> Option<Finding> {
        match &container.phase {
            Phase::Ended(exit) => exited(self, container, exit),
            Phase::Waiting(wait) => {
                let crashing =
                    || Finding::definite(Reason::CONTAINER_EXITED, format!("{} keeps crashing", title(container)));
                let unable = self.unable_to_start(container, wait);
                unable
                    .or_else(|| exited(self, container, container.last_exit.as_ref()?))
                    .or_else(|| (wait.reason == "CrashLoopBackOff").then(crashing))
            }
            Phase::Running { since } => {
                let since = since
                    .or(container.last_exit.as_ref().and_then(|exit| exit.finished))
                    .unwrap_or(self.family.time.now);
                // Held until it has stayed up longer than it last did, so that a crash loop reads as one state.
                let unsettled = container.last_exit.as_ref().filter(|it| !self.family.time.ended(since + settling(it)));
                unsettled.and_then(|exit| exited(self, container, exit)).or_else(|| match container.spec.role {
                    Role::Init => Some(self.passing(Reason::INITIALIZING, format!("waiting for {}", title(container)))),
                    _ => self.unready(container, since),
                })
            }
        }
    }

    pub(super) fn unable_to_start(&self, container: &PodContainer, wait: &Wait) -> Option<Finding> {
        let hiccup_over = || self.unready_for(HICCUP_ALLOWANCE);
        if wait.reason == "CreateContainerConfigError" {
            return Some(Finding {
                reason: Reason::CONFIG_ERROR,
                message: format!("{} cannot start: {}", title(container), wait.message),
                definite: !wait.is_kubelets_hiccup() || hiccup_over(),
            });
        }
        if let Some(fault) = wait.start_fault {
            let definite = !matches!(fault, StartFault::Hiccup) || hiccup_over();
            return Some(Finding { definite, ..cannot_start(container, fault) });
        }
        let finding = images::pull_problem(&container.spec.image, &wait.reason, &wait.message, hiccup_over)?;
        let said = self
            .warnings_of(container)
            .find_map(|it| if let Cause::Pull(said) = &it.cause { Some(said) } else { None });
        match said.filter(|_| finding.reason == Reason::IMAGE_PULL_BACK_OFF) {
            Some(said) => images::pull_problem(&container.spec.image, "ErrImagePull", said, hiccup_over),
            None => Some(finding),
        }
    }

    /// One that keeps being restarted by a probe is caught by its exits instead.
    fn unready(&self, container: &PodContainer, since: Timestamp) -> Option<Finding> {
        let failure = self.probe_failure(container, &["readiness", "startup"], |at| at >= since);
        let own = container.spec.probe_seconds.or(failure.as_ref().map(|_| 0)).filter(|_| !container.ready)?;
        let own = Duration::from_secs(own.into());
        let definite = self.family.time.ended((since + own).max(self.unready_since) + PROBE_ALLOWANCE);
        let verb = if definite { "does not pass" } else { "has yet to pass" };
        let (probe, result) = match failure {
            Some((probe, result)) => (probe, result),
            None => (if container.spec.has_readiness_probe { "readiness" } else { "startup" }, String::new()),
        };
        let message = format!("{} {verb} its {probe} probe{result}", title(container));
        Some(Finding { reason: Reason::NOT_READY, message, definite })
    }

    fn warnings_of(&self, container: &PodContainer) -> impl Iterator<Item = &'a Warning> {
        self.warnings.iter().copied().filter(|it| it.container.as_ref().is_none_or(|name| *name == container.spec.name))
    }

    pub(super) fn hook_failed(&self, container: &PodContainer, fits: impl Fn(Timestamp) -> bool) -> bool {
        self.warnings_of(container).any(|warning| matches!(warning.cause, Cause::Hook) && fits(warning.last_seen))
    }

    /// The latest failure of one of these probes at a fitting time: the probe, and what it got in brackets.
    pub(super) fn probe_failure(
        &self,
        container: &PodContainer,
        probes: &[&str],
        fits: impl Fn(Timestamp) -> bool,
    ) -> Option<(&'static str, String)> {
        self.warnings_of(container).filter(|it| fits(it.last_seen)).find_map(|warning| match &warning.cause {
            Cause::Probe { probe, result, output } if probes.contains(probe) => {
                let output = output.as_ref().and_then(|output| output.if_allowed(self.family.outlook.settings));
                Some((*probe, result.as_ref().or(output).map(|said| format!(" ({said})")).unwrap_or_default()))
            }
            _ => None,
        })
    }
}
