//! The rule for a kind that has none of its own. It goes by the words that operators use, and in doubt is not `ready`.

use std::collections::BTreeMap;

use adsum_model::{Health, Timestamp};
use serde_json::Value;

use super::path::{is_present, number_of, text_of};
use super::rule::Reading;
use super::vocabulary::{
    FAULT, FAULT_PHASES, REST, WARNING_PHASES, WORK, ends_in, has_any, is_negated, names_a_failure, names_a_fault,
    names_a_good, words,
};

/// The last words of the fields of a status that hold a phase.
const PHASE_FIELDS: &[&str] = &["health", "phase", "state", "status"];
/// The beginnings of words in the names of fields that hold an error, or count some.
const ERROR_FIELDS: &[&str] = &["err", "exhaust", "fail"];
/// Fields with these words tell of the past, or of a setting.
const PAST_FIELDS: &[&str] = &["histor", "last", "limit", "policy", "previous", "recent", "threshold", "time", "total"];
/// How many mappings deep a fault is looked for.
const MAX_DEPTH: usize = 4;

/// What one condition or field tells of. The most serious comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Work,
    /// Something that should be so is not, and nothing says whether that is a fault.
    Lack,
    Rest,
    Fault,
}

fn words_of(value: &Value) -> Vec<String> {
    words(&text_of(value).unwrap_or_default())
}

fn truth(condition: &Value) -> Option<bool> {
    text_of(&condition["status"])?.to_ascii_lowercase().parse().ok()
}

fn is_main(condition: &Value) -> bool {
    text_of(&condition["type"])
        .is_some_and(|it| it.eq_ignore_ascii_case("ready") || it.eq_ignore_ascii_case("available"))
}

fn sign_of_condition(condition: &Value) -> Option<Sign> {
    let subject = words_of(&condition["type"]);
    let reason = words_of(&condition["reason"]);
    let message = words_of(&condition["message"]);
    let is_bad = names_a_fault(&subject);
    let is_good = !is_bad && (is_negated(&subject) || names_a_good(&subject));
    // Knative marks as `Info` what has no bearing on readiness.
    let is_aside = condition["severity"] == "Info" && !is_main(condition);
    match truth(condition) {
        Some(true) if is_bad && has_any(&reason, WORK) && !names_a_fault(&reason) => Some(Sign::Work),
        Some(true) if is_bad || names_a_fault(&reason) => Some(Sign::Fault),
        Some(true) if !is_good && has_any(&subject, REST) => Some(Sign::Rest),
        // A Deployment, and whatever copies it, stays `Progressing` when it is done.
        Some(true) => {
            let is_done = has_any(&reason, &["available", "complete", "succe", "ready"]);
            let verb = subject.iter().rev().find(|word| !["down", "in", "out", "up"].contains(&word.as_str()));
            (!is_good && !is_done && has_any(verb.map_or(&[], std::slice::from_ref), WORK)).then_some(Sign::Work)
        }
        _ if is_bad || is_aside => None,
        None if is_good => Some(Sign::Work),
        _ if names_a_failure(&reason) => Some(Sign::Fault),
        _ if !is_good => None,
        _ if is_main(condition) && has_any(&message[..message.len().min(1)], &["error", "failed", "unable"]) => {
            Some(Sign::Fault)
        }
        _ if has_any(&reason, REST) => Some(Sign::Rest),
        _ if has_any(&reason, WORK) || (has_any(&message, WORK) && !has_any(&message, FAULT)) => Some(Sign::Work),
        _ if !is_main(condition) && has_any(&reason, &["completed", "disabled", "skipped", "succeeded"]) => None,
        _ => Some(Sign::Lack),
    }
}

fn sign_of_phase(phase: &Value) -> Option<Sign> {
    let words = words_of(phase);
    match () {
        () if names_a_failure(&words) || ends_in(&words, FAULT_PHASES) => Some(Sign::Fault),
        () if names_a_fault(&words) || ends_in(&words, WARNING_PHASES) => Some(Sign::Lack),
        () if has_any(&words, REST) => Some(Sign::Rest),
        () => (has_any(&words, WORK) || words == ["unknown"] || words == ["scheduled"]).then_some(Sign::Work),
    }
}

/// The latest condition of each type.
fn conditions(status: &Value) -> Vec<&Value> {
    let listed = match &status["conditions"] {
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
    fields(status).chain(nested).filter(|(name, value)| is_phase(name, value)).collect()
}

fn is_phase(name: &str, value: &Value) -> bool {
    // A field such as `terraformState` holds a document, and any secret.
    let is_words = value.as_str().is_some_and(|text| !text.contains(['{', '=']));
    is_words && ends_in(&words(name), PHASE_FIELDS)
}

fn describe_field(name: &str, value: &Value) -> String {
    format!("{name} is {}", text_of(value).unwrap_or("set".into()))
}

/// The worst phase or condition among what a status lists, such as a connector's tasks, if it tells of trouble.
fn trouble_within(value: &Value, depth: usize) -> Option<(Sign, String)> {
    let worst = |found: Vec<(Sign, String)>| found.into_iter().rev().max_by_key(|(sign, _)| *sign);
    if let Some(items) = value.as_array() {
        return worst(items.iter().filter(|it| it.is_object()).filter_map(|it| trouble_within(it, depth)).collect());
    }
    let depth = depth.checked_sub(1)?;
    let of_condition = |it: &Value| {
        let sign = sign_of_condition(it).filter(|sign| *sign == Sign::Fault || (*sign == Sign::Lack && is_main(it)))?;
        Some((sign, describe_condition(it)))
    };
    let of_field = |(name, field): (&String, &Value)| match name.as_str() {
        "conditions" => worst(conditions(value).into_iter().filter_map(of_condition).collect()),
        _ if has_any(&words(name), PAST_FIELDS) => None,
        _ if is_phase(name, field) => {
            let sign = sign_of_phase(field).filter(|sign| matches!(sign, Sign::Fault | Sign::Lack))?;
            Some((sign, describe_field(name, field)))
        }
        _ => trouble_within(field, depth).map(|(sign, said)| (sign, format!("{name}: {said}"))),
    };
    worst(value.as_object()?.iter().filter_map(of_field).collect())
}

/// Such as `lastError: no quota`, `failedTasks: 1` or `healthy: false`.
fn sign_of_field(name: &str, value: &Value) -> Option<Sign> {
    let name = words(name);
    if value == false {
        return ["applied", "available", "healthy", "ready", "synced", "valid"]
            .iter()
            .any(|it| name == [*it])
            .then_some(Sign::Lack);
    }
    let is_time = value.as_str().is_some_and(|text| text.parse::<Timestamp>().is_ok());
    let is_past = is_time || (has_any(&name, PAST_FIELDS) && !ends_in(&name, &["error", "message"]));
    let is_set = is_present(value) && number_of(value) != Some(0.0);
    (has_any(&name, ERROR_FIELDS) && names_a_fault(&name) && is_set && !is_past).then_some(Sign::Fault)
}

fn signs(object: &Value, conditions: &[&Value]) -> Vec<(Sign, String)> {
    let status = &object["status"];
    let mut signs =
        Vec::from_iter(conditions.iter().filter_map(|it| Some((sign_of_condition(it)?, describe_condition(it)))));
    signs.extend(
        phases(status).into_iter().filter_map(|(name, it)| Some((sign_of_phase(it)?, describe_field(name, it)))),
    );
    let fields = status.as_object().into_iter().flatten();
    signs.extend(fields.filter_map(|(name, it)| Some((sign_of_field(name, it)?, describe_field(name, it)))));
    let worst = signs.iter().map(|(sign, _)| *sign).max();
    signs.extend(trouble_within(status, MAX_DEPTH).filter(|(sign, _)| Some(*sign) > worst));
    let unavailable = status["unavailableReplicas"].as_u64().filter(|count| *count > 0);
    signs.extend(
        unavailable.map(|_| (Sign::Work, describe_field("unavailableReplicas", &status["unavailableReplicas"]))),
    );
    let switches = ["suspend", "suspended", "paused"].into_iter().filter(|name| object["spec"][name] == true);
    signs.extend(switches.map(|name| (Sign::Rest, describe_field(name, &object["spec"][name]))));
    for (name, word) in [("readyReplicas", "ready"), ("availableReplicas", "available"), ("updatedReplicas", "updated")]
    {
        let short =
            status[name].as_u64().zip(object["spec"]["replicas"].as_u64()).filter(|(have, wanted)| have < wanted);
        signs.extend(short.map(|(have, wanted)| (Sign::Work, format!("{have} of {wanted} replicas are {word}"))));
    }
    signs
}

pub(super) fn read(object: &Value) -> Reading {
    let conditions = conditions(&object["status"]);
    let main = || conditions.iter().copied().filter(|it| is_main(it));
    let says_ready = main().next().is_some() && main().all(|it| truth(it) == Some(true));
    let mut signs = signs(object, &conditions);
    // A lack is explained by work that is under way.
    let has_work = signs.iter().any(|(sign, _)| *sign == Sign::Work);
    signs.sort_by_key(|(sign, _)| std::cmp::Reverse(*sign));
    let health = match signs.first().map(|(sign, _)| *sign) {
        Some(Sign::Fault) if says_ready => Health::Degraded,
        Some(Sign::Lack) if says_ready && !has_work => Health::Degraded,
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
    let is_plain = |text: &str| text.chars().all(|it| it.is_alphabetic() || " _-<>".contains(it));
    let mut phases = phases(&object["status"]).into_iter().filter(|(_, value)| value.as_str().is_some_and(is_plain));
    phases.find_map(|(name, value)| Some(format!("{name} is {}", text_of(value)?))).unwrap_or_default()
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
