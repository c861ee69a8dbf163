//! Reads a file of rules, and refuses a wrong one with its line.

use std::sync::Arc;

use adsum_model::yaml::{Entries, Fault, at, document, given};
use adsum_model::{Health, Text, excerpt};
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
use wildmatch::WildMatch;

use super::KindName;
use super::path::{Path, text_of};
use super::rule::{Bound, PartLabels, Rule, StateRule, Test};

/// With the cap on a field's length, these bound the work that one resource takes.
const MAX_KINDS: usize = 200;
const MAX_STATES: usize = 40;
const MAX_TESTS: usize = 10;
const MAX_PATTERNS: usize = 20;
const MAX_TEXT_BYTES: usize = 300;
const MAX_TEST_BYTES: usize = 4_000;

const STATES: [(&str, Health); 11] = [
    ("ready", Health::Ready),
    ("completed", Health::Completed),
    ("deploying", Health::Deploying),
    ("notReady", Health::NotReady),
    ("paused", Health::Paused),
    ("degraded", Health::Degraded),
    ("failed", Health::Failed),
    ("down", Health::Down),
    ("idle", Health::Idle),
    ("suspended", Health::Suspended),
    ("unknown", Health::Unknown),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    kinds: Vec<WrittenKind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WrittenKind {
    kind: Spanned<String>,
    version: Option<Spanned<Value>>,
    replicas: Option<Spanned<String>>,
    part_labels: Option<Spanned<Entries<String>>>,
    #[serde(default)]
    runs: bool,
    #[serde(default, deserialize_with = "given")]
    states: Option<Vec<WrittenState>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenState {
    state: Spanned<String>,
    when: Entries<Value>,
    message: Option<Spanned<String>>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Vec<(KindName, Arc<Rule>)>, Fault> {
    let mut rules: Vec<(KindName, Arc<Rule>)> = Vec::new();
    for written in document::<Document>(bytes)?.kinds {
        let name: KindName = at(&written.kind, written.kind.value.parse())?;
        if rules.iter().any(|(other, _)| *other == name) {
            return at(&written.kind, Err(format!("{name} is listed twice")));
        }
        at(&written.kind, at_most(rules.len() + 1, MAX_KINDS, "kinds in a file"))?;
        rules.push((name, rule(written)?.into()));
    }
    Ok(rules)
}

fn at_most(number: usize, limit: usize, what: &str) -> Result<(), String> {
    if number <= limit { Ok(()) } else { Err(format!("there can be {limit} {what}")) }
}

fn parsed<T: std::str::FromStr<Err = String>>(text: &str) -> Result<T, String> {
    at_most(text.len(), MAX_TEXT_BYTES, "bytes in a text")?;
    text.parse()
}

/// One value, or a list of them.
fn each<T>(value: &Value, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    at_most(items.len(), MAX_PATTERNS, "values in a list")?;
    let no_value = "a value is missing; to test for an absent field, write {present: false}";
    let all: Vec<T> = items.iter().map(|it| read(&text_of(it).ok_or(no_value)?)).collect::<Result<_, _>>()?;
    if all.is_empty() { Err("this list is empty".into()) } else { Ok(all) }
}

fn rule(WrittenKind { kind, version, replicas, part_labels, runs, states }: WrittenKind) -> Result<Rule, Fault> {
    if states.as_ref().is_some_and(Vec::is_empty) {
        return at(&kind, Err("its states are empty; leave the key out to use the general rule"));
    }
    let states = states.unwrap_or_default();
    at(&kind, at_most(states.len(), MAX_STATES, "states in a rule"))?;
    let bytes = states.iter().flat_map(|state| &state.when.0).map(|(_, test)| test.to_string().len()).sum();
    at(&kind, at_most(bytes, MAX_TEST_BYTES, "bytes of tests in a rule"))?;
    Ok(Rule {
        states: states.into_iter().map(state).collect::<Result<_, _>>()?,
        version: version.map(|it| at(&it, each(&it.value, parsed))).transpose()?.unwrap_or_default(),
        replicas: replicas.map(|it| at(&it, parsed(&it.value))).transpose()?,
        part_labels: part_labels.map(|it| at(&it, labels(&it.value))).transpose()?,
        runs,
    })
}

fn labels(Entries(written): &Entries<String>) -> Result<PartLabels, String> {
    at_most(written.len(), MAX_TESTS, "labels")?;
    let pairs = written.iter().map(|(key, value)| (Text::from(&key.value), Text::from(value)));
    let (named, others): (Vec<_>, Vec<_>) = pairs.partition(|(_, value)| value.contains('{'));
    match &named[..] {
        [(name, value)] if value == "{name}" => Ok(PartLabels { name: name.clone(), others }),
        _ => Err("exactly one label must have the value \"{name}\"".into()),
    }
}

fn state(WrittenState { state, when: Entries(when), message }: WrittenState) -> Result<StateRule, Fault> {
    let known = || Vec::from_iter(STATES.map(|(name, _)| name)).join(", ");
    let found = STATES.iter().find(|(name, _)| *name == state.value);
    let &(_, health) =
        at(&state, found.ok_or_else(|| format!("{:?} is not a state; they are {}", excerpt(&state.value), known())))?;
    at(&state, at_most(when.len(), MAX_TESTS, "fields under `when`"))?;
    let mut all = Vec::new();
    for (key, value) in &when {
        let path: Path = at(key, parsed(&key.value))?;
        all.extend(at(key, tests(value))?.into_iter().map(|test| (path.clone(), test)));
    }
    // These pass on a resource that has no status at all.
    let needs_nothing = |(path, test): &(Path, Test)| match test {
        _ if !path.is_of_status() => true,
        Test::AtLeast(Bound::Number(bound)) => *bound <= 0.0,
        test => matches!(test, Test::Present(false) | Test::Below(_)),
    };
    if all.is_empty() || (matches!(health, Health::Ready | Health::Completed) && all.iter().all(needs_nothing)) {
        return at(
            &state,
            Err(format!("{} needs evidence: under `when`, test a field that is there in its status", state.value)),
        );
    }
    let message = message.map(|it| at(&it, parsed(&it.value))).transpose()?;
    Ok(StateRule { health, tests: all, message })
}

fn tests(value: &Value) -> Result<Vec<Test>, String> {
    let pattern = |text: &str| {
        at_most(text.len(), MAX_TEXT_BYTES, "bytes in a text").map(|()| WildMatch::new_case_insensitive(text))
    };
    let Some(operators) = value.as_object().filter(|it| !it.is_empty()) else {
        return Ok(vec![Test::AnyOf(each(value, pattern)?)]);
    };
    let bound = |value: &Value| match value {
        Value::String(path) => parsed(path).map(Bound::Field),
        _ => value.as_f64().map(Bound::Number).ok_or("compare with a number or a path".to_owned()),
    };
    let test = |(name, operand): (&String, &Value)| match name.as_str() {
        "not" => each(operand, pattern).map(Test::NoneOf),
        "present" => operand.as_bool().map(Test::Present).ok_or("present is true or false".to_owned()),
        "below" => bound(operand).map(Test::Below),
        "atLeast" => bound(operand).map(Test::AtLeast),
        "equals" => parsed(operand.as_str().ok_or("equals takes a text in quotes")?).map(Test::Equals),
        _ => Err(format!("{:?} is not a test; they are not, present, below, atLeast and equals", excerpt(name))),
    };
    operators.iter().map(test).collect()
}
