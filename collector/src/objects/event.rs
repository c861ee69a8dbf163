//! The Events that hold a cause which no status does. Nearly all are Warnings. All other Events are dropped.

use adsum_model::{Text, Timestamp, scrub};
use serde::Deserialize;

use super::pull::PullFault;
use super::quoted::{Explanation, ProgramOutput, Quoted};
use super::raw::{RawMetadata, ReadResult, TypedRef, nullable, parse};
use super::resource::CLAIMS;
use super::revision::without_pod_name;

pub(crate) struct Event {
    /// The UID of the object that it is about, since StatefulSets use their pods' names again.
    pub(crate) about: Text,
    pub(crate) container: Option<Text>,
    pub(crate) last_seen: Timestamp,
    pub(crate) cause: EventCause,
}

#[derive(Debug)]
pub(crate) enum EventCause {
    /// A volume needs a Secret, a ConfigMap or a key that does not exist.
    VolumeSource(Explanation),
    Volume(Explanation),
    /// The kubelet's summary, which has the volumes' names and no cause.
    Unmounted(Text),
    Sandbox(Quoted),
    Pull(PullFault),
    /// The pull Secrets that the kubelet cannot get.
    PullSecret(Text),
    Pulling,
    /// The image is on the node, whether or not it had to be pulled.
    Pulled,
    /// Why a claim has no volume.
    ClaimFailed(Quoted),
    /// What a claim is waiting for.
    ClaimWaits(Quoted),
    ClaimProvisioned,
    Eviction(Quoted),
    /// Why the node cannot stop a pod.
    Kill(Quoted),
    /// A Service or an Ingress cannot be given its load balancer.
    LoadBalancer(Text),
    /// A postStart hook failed. The message holds the program's output, and is not kept.
    Hook,
    Probe {
        probe: &'static str,
        result: Option<Text>,
        output: Option<ProgramOutput>,
        /// The probe itself is wrong, so waiting will not make it pass.
        misconfigured: bool,
    },
    /// A Rollout's controller cannot set the routes or their weights.
    TrafficRouting(Quoted),
    /// A CronJob's controller cannot use its schedule or its time zone.
    Schedule(Quoted),
    /// Why it did not start a run that was due.
    NotStarted(&'static str),
    /// A controller could not create a pod. A StatefulSet says which.
    CreateFailure {
        why: Quoted,
        pod: Option<Text>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawEvent {
    metadata: RawMetadata,
    #[serde(alias = "regarding")]
    involved_object: TypedRef,
    #[serde(rename = "type")]
    severity: Text,
    reason: Text,
    #[serde(alias = "note")]
    message: String,
    #[serde(alias = "deprecatedLastTimestamp")]
    last_timestamp: Option<Timestamp>,
    event_time: Option<Timestamp>,
    #[serde(deserialize_with = "nullable")]
    series: Series,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Series {
    last_observed_time: Option<Timestamp>,
}

pub(super) fn read(json: &str) -> ReadResult<Option<Event>> {
    let event: RawEvent = parse(json)?;
    let mut metadata = event.metadata;
    let involved = event.involved_object;
    let is_about_claim = involved.kind == CLAIMS.kind;
    let cause = match (event.severity.as_str(), event.reason.as_str()) {
        (_, reason) if is_about_claim => claim_cause(reason, &event.message),
        ("Normal", "Pulling") => Some(EventCause::Pulling),
        ("Normal", "Pulled") => Some(EventCause::Pulled),
        ("Normal", _) => None,
        (_, reason) => cause(reason, &event.message),
    };
    let Some(cause) = cause else { return Ok((metadata, None)) };
    let last_seen = event.last_timestamp.max(event.series.last_observed_time).max(event.event_time);
    let event = Event {
        about: involved.uid.clone(),
        container: between(&involved.field_path, "{", "}").map(Text::from),
        last_seen: last_seen.or(metadata.creation_timestamp).unwrap_or_default(),
        cause,
    };
    if is_about_claim {
        metadata.refer_to(&CLAIMS, None, involved.name);
    } else {
        metadata.subject = Some(involved);
    }
    Ok((metadata, Some(event)))
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn cause(reason: &str, message: &str) -> Option<EventCause> {
    match reason {
        "FailedMount" | "FailedAttachVolume" | "FailedMapVolume" => volume(message),
        "FailedCreatePodSandBox" | "NetworkNotReady" | "FailedCreatePodContainer" | "FailedPrepareDynamicResources" => {
            Some(EventCause::Sandbox(innermost(message)))
        }
        "Failed" => {
            let (image, why) = message.strip_prefix("Failed to pull image \"")?.split_once("\": ")?;
            PullFault::of(why, image).map(EventCause::Pull)
        }
        "VolumePermissionChangeInProgress" => {
            let summary = "its node is still changing the ownership of a volume's files, for fsGroup".into();
            Some(EventCause::Volume(Explanation { summary, detail: None }))
        }
        "FailedToRetrieveImagePullSecret" => Some(EventCause::PullSecret(scrub(between(message, "(", ")")?))),
        "Evicted" => Some(EventCause::Eviction(Quoted::new(message))),
        "FailedKillPod" => Some(EventCause::Kill(innermost(message))),
        "Unhealthy" => probe(message),
        "FailedPostStartHook" => Some(EventCause::Hook),
        "FailedCreate" => refusal(message),
        "UnknownTimeZone" | "UnparseableSchedule" | "UnParseableCronJobSchedule" | "InvalidSchedule" => {
            Some(EventCause::Schedule(Quoted::new(message)))
        }
        "TrafficRoutingError" | "WeightVerifyError" => Some(EventCause::TrafficRouting(Quoted::new(message))),
        "MissSchedule" => Some(EventCause::NotStarted("its controller came after startingDeadlineSeconds")),
        "FailedNeedsStart" => Some(EventCause::NotStarted("its controller cannot tell whether to start one")),
        _ if refuses_a_load_balancer(reason) => Some(EventCause::LoadBalancer(scrub(message))),
        _ => None,
    }
}

fn claim_cause(reason: &str, message: &str) -> Option<EventCause> {
    match reason {
        "ProvisioningFailed" | "FailedBinding" | "VolumeMismatch" | "ClaimLost" | "ClaimMisbound" => {
            Some(EventCause::ClaimFailed(Quoted::new(message)))
        }
        // The advice that follows the first sentence is the same for all.
        "ExternalProvisioning" | "Provisioning" => {
            Some(EventCause::ClaimWaits(Quoted::new(message.split(". ").next()?)))
        }
        "ProvisioningSucceeded" => Some(EventCause::ClaimProvisioned),
        _ => None,
    }
}

/// What the runtime said, without the wrapping of the call to it.
fn innermost(message: &str) -> Quoted {
    Quoted::new(message.rsplit("desc = ").next().unwrap_or_default())
}

fn volume(message: &str) -> Option<EventCause> {
    if let Some(names) = between(message, "unmounted volumes=[", "]") {
        return Some(EventCause::Unmounted(scrub(names)));
    }
    let (name, rest) = message.split_once("for volume \"")?.1.split_once('"')?;
    // A mount's command line can hold a password.
    let why = rest.trim_start_matches([' ', ':']).split("Mounting command").next()?.trim();
    let missing = why.contains("\" not found") && (why.contains("secret \"") || why.contains("configmap \""));
    Some(if missing || why.contains("references non-existent") {
        EventCause::VolumeSource(Explanation::new(&format!("volume {name} cannot be mounted"), &Quoted::new(why)))
    } else {
        EventCause::Volume(Explanation::new(&format!("volume {name} is not available"), &Quoted::new(why)))
    })
}

/// What follows "failed: " may be a program's own output, so only fixed words and a number are taken from it.
fn probe(message: &str) -> Option<EventCause> {
    const OUTCOMES: [(&str, &str); 6] = [
        ("connection refused", "connection refused"),
        ("connection reset", "connection reset"),
        ("no route to host", "no route to host"),
        ("timeout", "timed out"),
        ("timed out", "timed out"),
        ("deadline exceeded", "timed out"),
    ];
    const MISCONFIGURED: [(&str, &str); 2] = [
        ("executable file not found in $PATH", "its command was not found"),
        ("server gave HTTP response to HTTPS client", "the port does not speak HTTPS"),
    ];
    let (first_word, rest) = message.split_once(" probe ")?;
    let probe = ["readiness", "liveness", "startup"].into_iter().find(|it| it.eq_ignore_ascii_case(first_word))?;
    let text = rest.split_once(':').map_or("", |(_, text)| text.trim());
    let status =
        text.strip_prefix("HTTP probe failed with statuscode: ").and_then(|it| it.get(..3)?.parse::<u16>().ok());
    let among = |outcomes: &[(&str, &'static str)]| {
        outcomes.iter().find(|(words, _)| text.contains(words)).map(|(_, text)| Text::new_static(text))
    };
    let mistake = among(&MISCONFIGURED).filter(|_| status.is_none());
    let misconfigured = mistake.is_some();
    let result = status.map(|status| format!("HTTP {status}").into()).or(mistake).or_else(|| among(&OUTCOMES));
    let output = ProgramOutput::of(text).filter(|_| result.is_none());
    Some(EventCause::Probe { probe, result, output, misconfigured })
}

fn refusal(message: &str) -> Option<EventCause> {
    const TRANSIENT: [&str; 5] =
        ["already exists", "is being deleted", "etcdserver", "Timeout: ", "the object has been modified"];
    // A webhook that cannot be reached refuses pods for as long as that lasts, and a policy may say anything.
    let from_admission = message.contains("webhook") || message.contains("denied request");
    if TRANSIENT.iter().any(|words| message.contains(words)) && !from_admission {
        return None;
    }
    // A StatefulSet says the same of the pod that needs the claim.
    if message.to_lowercase().starts_with("create claim ") {
        return None;
    }
    let preambles = ["Error creating: ", "Error creating job: ", " error: "];
    let why = preambles.iter().find_map(|words| Some(message.split_once(words)?.1));
    let pod = between(message, " Pod ", " in StatefulSet").map(Text::from);
    Some(EventCause::CreateFailure { why: without_pod_name(why.unwrap_or(message)), pod })
}

/// Whether an Event with this reason says why a Service or an Ingress gets no address.
fn refuses_a_load_balancer(reason: &str) -> bool {
    // From MetalLB, AWS (two) and Google's Ingress controller (two). Other providers' reasons contain `LoadBalancer`.
    const REASONS: [&str; 5] = ["AllocationFailed", "FailedBuildModel", "FailedDeployModel", "Sync", "Translate"];
    REASONS.contains(&reason) || reason.contains("LoadBalancer")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(reason: &str, message: &str) -> String {
        format!("{:?}", cause(reason, message))
    }

    #[test]
    fn a_probes_output_is_reduced_to_fixed_words() {
        let http = read("Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 500\nhunter2");
        assert!(http.contains("HTTP 500") && !http.contains("hunter2"), "{http}");
        let exec = read("Unhealthy", "Liveness probe failed: db://hunter2 connection refused");
        assert!(
            exec.contains("liveness") && exec.contains("connection refused") && !exec.contains("hunter2"),
            "{exec}"
        );
    }

    #[test]
    fn only_a_missing_source_is_a_volumes_definite_fault() {
        let mount = |why: &str| read("FailedMount", &format!(r#"MountVolume.SetUp failed for volume "v" : {why}"#));
        assert!(mount(r#"secret "db" not found"#).starts_with("Some(VolumeSource("));
        assert!(mount("references non-existent config key: a").starts_with("Some(VolumeSource("));
        assert!(mount("failed to sync secret cache: timed out waiting for the condition").starts_with("Some(Volume("));
        assert!(!mount("mount failed\nMounting command: mount -o password=hunter2").contains("hunter2"));
    }

    #[test]
    fn a_create_that_lost_a_race_is_no_refusal() {
        let race = r#"create Pod db-0 in StatefulSet db failed error: pods "db-0" already exists"#;
        assert_eq!(read("FailedCreate", race), "None");
        assert_ne!(read("FailedCreate", "Error creating: policy denied request: a lease already exists"), "None");
        assert!(read("FailedCreate", &race.replace("already exists", "is forbidden")).contains(r#"pod: Some("db-0")"#));
    }
}
