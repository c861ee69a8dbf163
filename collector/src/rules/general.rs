//! The rule for a kind that has none of its own. It goes by the words that operators use, and in doubt is not `ready`.

use std::collections::BTreeMap;

use adsum_model::Health;
use serde_json::Value;

use super::path::{is_present, number_of, text_of};
use super::rule::Reading;

/// The beginnings of words that tell of a fault.
#[rustfmt::skip]
const FAULT: &[&str] = &[
    "abort", "backoff", "bad", "block", "broken", "cannot", "conflict", "corrupt", "crash", "critical", "deadline",
    "degrad", "denied", "disconnect", "err", "exceed", "exception", "exhaust", "expired", "fail", "fallback", "fatal",
    "fault", "forbidden", "inconsistent", "incompatible", "insufficient", "invalid", "lost", "misconfig", "missing",
    "offline", "pressure", "problem", "recoverable", "refus", "reject", "stall", "stuck", "terminal", "timeout",
    "unable", "unauth", "unavail", "unhealthy", "unreach", "unready", "unrecover", "unschedul", "unsupported",
];
/// Those that tell of a fault only as a whole phase or health.
const FAULT_PHASES: &[&str] = &["red", "down"];
const WARNING_PHASES: &[&str] = &["amber", "warn", "warning", "yellow"];
/// Those that tell of work under way.
#[rustfmt::skip]
const WORK: &[&str] = &[
    "applying", "await", "bootstrapping", "building", "configuring", "creating", "deleting", "deploying",
    "initializing", "initialising", "installing", "issuing", "migrating", "pending", "preparing", "processing",
    "progress", "provisioning", "reconciling", "restarting", "restoring", "rolling", "scaling", "starting",
    "stopping", "syncing", "terminating", "updating", "upgrading", "wait",
];
const REST: &[&str] = &["hibernat", "paused", "stopped", "suspend"];
/// The last words of conditions that should be true.
#[rustfmt::skip]
const GOOD: &[&str] = &[
    "accepted", "admitted", "applied", "approved", "available", "bound", "configured", "connected", "created",
    "deployed", "established", "health", "healthy", "initialized", "installed", "ok", "online", "programmed",
    "provisioned", "quorum", "reachable", "ready", "reconciled", "refs", "released", "resolved", "running",
    "succeeded", "success", "successful", "sync", "synced", "synchronized", "valid", "validated", "verified",
];
/// The last words of the fields of a status that hold a phase.
const PHASE_FIELDS: &[&str] = &["health", "phase", "state", "status"];
const ERROR_FIELDS: [&str; 6] = ["error", "errors", "errorMessage", "errorReason", "failureMessage", "failureReason"];

/// The words of `DiskFull`, `NOT_READY` or `in progress`, in lower case.
fn words(value: &Value) -> Vec<String> {
    let text = text_of(value).unwrap_or_default();
    let letters = Vec::from_iter(text.chars());
    let mut spaced = String::new();
    for (position, letter) in letters.iter().enumerate() {
        let is_lower = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|it| it.is_lowercase());
        if letter.is_uppercase() && (is_lower(position.checked_sub(1)) || is_lower(Some(position + 1))) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn has_any(words: &[String], starts: &[&str]) -> bool {
    words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
}

fn is_negated(words: &[String]) -> bool {
    words.iter().any(|word| ["no", "not", "without"].contains(&word.as_str()))
}

/// Such as `Degraded`, `DiskFull` or `NotReady`, and unlike `NoErrors` or `FailoverEnabled`.
fn names_a_fault(words: &[String]) -> bool {
    let mut own = words.iter().filter(|word| !["failover", "failback"].contains(&word.as_str()));
    let is_fault = own.any(|word| FAULT.iter().any(|start| word.starts_with(start)))
        || words.last().is_some_and(|it| it == "full");
    match is_negated(words) {
        true => !is_fault && words.last().is_some_and(|last| GOOD.contains(&last.as_str()) || last == "found"),
        false => is_fault,
    }
}

/// What one condition or field tells of. The most serious comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Work,
    /// Something that should be so is not, and nothing says whether that is a fault.
    Lack,
    Rest,
    Fault,
}

fn truth(condition: &Value) -> Option<bool> {
    text_of(&condition["status"])?.to_ascii_lowercase().parse().ok()
}

fn is_main(condition: &Value) -> bool {
    text_of(&condition["type"])
        .is_some_and(|it| it.eq_ignore_ascii_case("ready") || it.eq_ignore_ascii_case("available"))
}

fn sign_of_condition(condition: &Value) -> Option<Sign> {
    let subject = words(&condition["type"]);
    let reason = words(&condition["reason"]);
    let message = words(&condition["message"]);
    let is_bad = names_a_fault(&subject);
    let is_good = !is_bad && (is_negated(&subject) || subject.last().is_some_and(|it| GOOD.contains(&it.as_str())));
    // Knative marks as `Info` what has no bearing on readiness.
    let is_aside = condition["severity"] == "Info" && !is_main(condition);
    match truth(condition) {
        Some(true) if is_bad && has_any(&reason, WORK) && !names_a_fault(&reason) => Some(Sign::Work),
        Some(true) if is_bad || names_a_fault(&reason) => Some(Sign::Fault),
        Some(true) if !is_good && has_any(&subject, REST) => Some(Sign::Rest),
        // A Deployment, and whatever copies it, stays `Progressing` when it is done.
        Some(true) => {
            let is_done = has_any(&reason, &["available", "complete", "succe", "ready"]);
            (!is_good && !is_done && subject.last().is_some_and(|it| WORK.iter().any(|work| it.starts_with(work))))
                .then_some(Sign::Work)
        }
        _ if is_bad || is_aside => None,
        None if is_good => Some(Sign::Work),
        _ if names_a_fault(&reason) && !is_negated(&reason) => Some(Sign::Fault),
        _ if !is_good => None,
        _ if has_any(&reason, REST) => Some(Sign::Rest),
        _ if has_any(&reason, WORK) || (has_any(&message, WORK) && !has_any(&message, FAULT)) => Some(Sign::Work),
        _ if !is_main(condition) && has_any(&reason, &["disabled", "skipped"]) => None,
        _ => Some(Sign::Lack),
    }
}

fn sign_of_phase(phase: &Value) -> Option<Sign> {
    let words = words(phase);
    match () {
        () if names_a_fault(&words) && is_negated(&words) => Some(Sign::Lack),
        () if names_a_fault(&words) || words.last().is_some_and(|it| FAULT_PHASES.contains(&it.as_str())) => {
            Some(Sign::Fault)
        }
        () if words.last().is_some_and(|it| WARNING_PHASES.contains(&it.as_str())) => Some(Sign::Lack),
        () if has_any(&words, REST) => Some(Sign::Rest),
        () => (has_any(&words, WORK) || words == ["unknown"]).then_some(Sign::Work),
    }
}

/// The latest condition of each type.
fn conditions(object: &Value) -> Vec<&Value> {
    let listed = match &object["status"]["conditions"] {
        Value::Array(items) => Vec::from_iter(items),
        other => other.as_object().into_iter().flat_map(|it| it.values()).collect(),
    };
    let mut latest = BTreeMap::new();
    for condition in listed {
        let time = |it: &Value| it["lastTransitionTime"].as_str().map(str::to_owned);
        let held = latest.entry(condition["type"].as_str()).or_insert(condition);
        if time(condition) >= time(held) {
            *held = condition;
        }
    }
    latest.into_values().collect()
}

/// The fields of a status, and of the mappings in it, that hold a phase.
fn phases(status: &Value) -> Vec<(&String, &Value)> {
    let fields = |value| Value::as_object(value).into_iter().flatten();
    let nested = fields(status).flat_map(|(_, value)| fields(value));
    let is_phase = |name: &str| words(&name.into()).last().is_some_and(|it| PHASE_FIELDS.contains(&it.as_str()));
    fields(status).chain(nested).filter(|(name, value)| value.is_string() && is_phase(name)).collect()
}

fn signs(object: &Value, conditions: &[&Value]) -> Vec<(Sign, String)> {
    let status = &object["status"];
    let field = |name: &str, value: &Value| format!("{name} is {}", text_of(value).unwrap_or("set".into()));
    let mut signs =
        Vec::from_iter(conditions.iter().filter_map(|it| Some((sign_of_condition(it)?, describe_condition(it)))));
    signs.extend(phases(status).into_iter().filter_map(|(name, it)| Some((sign_of_phase(it)?, field(name, it)))));
    let errors =
        ERROR_FIELDS.iter().filter(|name| is_present(&status[name]) && status[name] != false && status[name] != 0);
    signs.extend(errors.map(|name| (Sign::Fault, field(name, &status[name]))));
    signs.extend((status["ready"] == false).then(|| (Sign::Lack, field("ready", &status["ready"]))));
    let switches = ["suspend", "suspended", "paused"].into_iter().filter(|name| object["spec"][name] == true);
    signs.extend(switches.map(|name| (Sign::Rest, field(name, &object["spec"][name]))));
    for (name, word) in [("readyReplicas", "ready"), ("availableReplicas", "available"), ("updatedReplicas", "updated")]
    {
        let short =
            status[name].as_u64().zip(object["spec"]["replicas"].as_u64()).filter(|(have, wanted)| have < wanted);
        signs.extend(short.map(|(have, wanted)| (Sign::Work, format!("{have} of {wanted} replicas are {word}"))));
    }
    signs
}

pub(super) fn read(object: &Value) -> Reading {
    let conditions = conditions(object);
    let main = || conditions.iter().copied().filter(|it| is_main(it));
    let says_ready = main().next().is_some() && main().all(|it| truth(it) == Some(true));
    let mut signs = signs(object, &conditions);
    // A lack is explained by work that is under way, unless the resource says that it is ready all the same.
    let has_work = signs.iter().any(|(sign, _)| *sign == Sign::Work);
    signs.sort_by_key(|(sign, _)| std::cmp::Reverse(*sign));
    let health = match signs.first().map(|(sign, _)| *sign) {
        Some(Sign::Fault | Sign::Lack) if says_ready => Health::Degraded,
        Some(Sign::Fault) => Health::Failed,
        Some(Sign::Rest) => Health::Suspended,
        _ if object["spec"]["replicas"] == 0 && main().next().is_some() => Health::Idle,
        _ if has_work => Health::Deploying,
        Some(_) => Health::NotReady,
        None if says_ready => Health::Ready,
        None => Health::Unknown,
    };
    let said = Vec::from_iter(signs.into_iter().take(3).map(|(_, said)| said)).join(", ");
    let message = if health == Health::Unknown { summary(object) } else { said };
    Reading { health, message, observed_generation: observed_generation(object, main()) }
}

/// What there is to say of a status that decides nothing.
pub(super) fn summary(object: &Value) -> String {
    let phases = phases(&object["status"]).into_iter();
    let phases = phases.filter_map(|(name, value)| Some(format!("{name} is {}", text_of(value)?)));
    Vec::from_iter(phases.take(1)).concat()
}

pub(super) fn describe_condition(condition: &Value) -> String {
    let text = |name: &str| text_of(&condition[name]);
    let reason = text("reason").map(|reason| format!(" ({reason})")).unwrap_or_default();
    let message =
        text("message").map(|message| format!(": {}", message.trim_end_matches(['.', ' ']))).unwrap_or_default();
    format!("{} is {}{reason}{message}", text("type").unwrap_or_default(), text("status").unwrap_or("Unknown".into()))
}

/// Zero is what an operator writes that does not keep count.
pub(super) fn observed_generation<'a>(object: &'a Value, conditions: impl Iterator<Item = &'a Value>) -> Option<u64> {
    let stated = conditions.chain([&object["status"]]).filter_map(|it| number_of(&it["observedGeneration"]));
    stated.map(|generation| generation as u64).filter(|generation| *generation > 0).min()
}
