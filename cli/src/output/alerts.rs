//! Alerts, their receivers and silences, as tables.

use adsum_model::api::{Alert, AlertList, AlertStatus, HeldAlert, Receiver, Severity, SilenceList, SilenceSummary};
use adsum_model::{Timestamp, after_colon, first_few, short_age};

use super::table::{Cell, Table, Tone};
use crate::times::LocalTime;

/// The most locations that wait for one kind of alert and still get a row each.
const MAX_ALIKE: usize = 10;
pub(crate) const NO_RECEIVER: &str =
    "the aggregator has no receiver, so alerts reach nobody; give it --alert-webhook, --alert-slack or --alertmanager";

/// Those that fire, then those that are about to, then the resolved.
pub(crate) fn table(list: &AlertList, wide: bool) -> Table {
    let rows = |status| list.items.iter().filter(move |it| it.status == status).map(|it| row(it, list.time, wide));
    let all =
        rows(AlertStatus::Firing).chain(held_rows(&list.held, list.time, wide)).chain(rows(AlertStatus::Resolved));
    Table::new(["ID", "STATUS", "KIND", "FOR", "LABELS", "MESSAGE"]).with_rows(all).without_if(!wide, &["ID", "LABELS"])
}

fn row(alert: &Alert, now: Timestamp, wide: bool) -> Vec<Cell> {
    let marks = [
        (true, "firing"),
        (alert.flapping, "flapping"),
        (alert.recovering, "recovering"),
        (alert.silenced_until.is_some(), "silenced"),
    ];
    let tone = match alert.severity {
        _ if alert.recovering => Tone::Busy,
        Severity::Critical => Tone::Bad,
        Severity::Warning => Tone::Warning,
    };
    let status = match alert.resolved_at {
        Some(resolved) => Cell::new(format!("resolved {}", resolved.ago(now))).toned(Tone::Faint),
        None => Cell::new(Vec::from_iter(marks.into_iter().filter_map(|(is, word)| is.then_some(word))).join(", "))
            .toned(tone),
    };
    let notes = alert.silence.as_ref().map(silenced).into_iter().chain(wide.then(|| alert.url.clone()));
    vec![
        Cell::new(&alert.id),
        status,
        Cell::new(alert.kind.as_str()),
        Cell::or_dash(alert.resolved_at.is_none().then(|| short_age(now.since(alert.since)))),
        Cell::dash_if_empty(&alert.labels),
        Cell::stacked([(alert.message.clone(), Tone::Plain)].into_iter().chain(notes.map(|it| (it, Tone::Faint)))),
    ]
}

/// Unless all are asked for, those that are alike in many locations share a row.
fn held_rows(held: &[HeldAlert], now: Timestamp, all: bool) -> Vec<Vec<Cell>> {
    let mut groups: Vec<Vec<&HeldAlert>> = Vec::new();
    for one in held {
        let key = |it: &HeldAlert| (it.kind, it.silenced_until.is_some(), it.silence.clone());
        match groups.iter_mut().find(|group| key(group[0]) == key(one) && group[0].workload == one.workload) {
            Some(group) => group.push(one),
            None => groups.push(vec![one]),
        }
    }
    let rows = groups.into_iter().flat_map(|mut group| {
        group.sort_by_key(|it| it.due);
        let is_shared = !all && (group[0].workload.is_some() || group.len() > MAX_ALIKE);
        Vec::from_iter(group.chunks(if is_shared { group.len() } else { 1 }).map(|it| held_row(it[0], &it[1..], now)))
    });
    rows.collect()
}

fn held_row(held: &HeldAlert, alike: &[&HeldAlert], now: Timestamp) -> Vec<Cell> {
    let status = match held.silenced_until {
        Some(until) => Cell::new(format!("silenced for {}", short_age(until.since(now)))).toned(Tone::Unknown),
        None => Cell::new(format!("fires in {}", short_age(held.due.since(now)))).toned(Tone::Busy),
    };
    let kind = Cell::new(held.kind.as_str());
    let age = Cell::new(short_age(now.since(held.since)));
    let also = (!alike.is_empty())
        .then(|| (format!("also in {}", first_few(alike.iter().map(|it| &it.location))), Tone::Faint));
    let message = [(held.message.clone(), Tone::Plain)].into_iter().chain(also);
    let message = message.chain(held.silence.as_ref().map(|it| (silenced(it), Tone::Faint)));
    vec![Cell::new("-"), status, kind, age, Cell::new("-"), Cell::stacked(message)]
}

pub(crate) fn silenced(SilenceSummary { until, by, comment }: &SilenceSummary) -> String {
    let why = after_colon(comment);
    format!("silenced by {by} until {}{why}", LocalTime::now().show(*until))
}

/// Why alerts may not be getting to anybody.
pub(crate) fn notes(list: &AlertList) -> Vec<String> {
    let failing = list.receivers.iter().flatten().filter_map(|Receiver { name, origin, waiting, error }| {
        Some(format!("cannot send alerts to {name} at {origin}: {}; {waiting} waiting", error.as_ref()?))
    });
    let nobody = list.receivers.as_ref().filter(|all| all.is_empty()).map(|_| NO_RECEIVER.to_owned());
    list.fault.iter().cloned().chain(failing).chain(nobody).map(|note| format!("Note: {note}.")).collect()
}

pub(crate) fn tried(receivers: &[Receiver]) -> Table {
    Table::new(["RECEIVER", "AT", "RESULT"]).with_rows(receivers.iter().map(|it| {
        let (result, tone) = it.error.as_deref().map_or(("delivered", Tone::Good), |why| (why, Tone::Bad));
        vec![Cell::new(&it.name), Cell::new(&it.origin), Cell::new(result).toned(tone)]
    }))
}

pub(crate) fn silences(SilenceList { items, time }: &SilenceList) -> Table {
    Table::new(["ID", "ENDS IN", "SELECTS", "LOCATIONS", "BY", "COMMENT"]).with_rows(items.iter().map(|it| {
        let env = it.env.as_ref().map(|env| format!("env {env}"));
        let selects = [it.workload.clone(), env, it.selector.clone()].into_iter().flatten();
        vec![
            Cell::new(&it.id),
            Cell::new(short_age(it.until.since(*time))),
            Cell::dash_if_empty(Vec::from_iter(selects).join(", ")),
            Cell::dash_if_empty(first_few(&it.locations)),
            Cell::new(&it.by),
            Cell::new(&it.comment),
        ]
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn messages(locations: u32, kind: &str, all: bool) -> Vec<String> {
        let workload = json!({"namespace": "shop", "name": "web", "kind": "Deployment", "reason": "NotReady"});
        let held = |number| {
            let name = format!("eu-{number}");
            let time = Timestamp::default();
            let workload = (kind == "down").then_some(&workload);
            json!({"kind": kind, "message": name, "location": name, "workload": workload, "since": time, "due": time})
        };
        let held: Vec<HeldAlert> = serde_json::from_value((1..=locations).map(held).collect()).unwrap();
        let message = |row: Vec<Cell>| Vec::from_iter(row[5].lines.iter().map(|(text, _)| text.as_str())).join("; ");
        held_rows(&held, Timestamp::default(), all).into_iter().map(message).collect()
    }

    #[test]
    fn a_workload_or_a_crowd_of_locations_that_has_yet_to_fire_is_one_row() {
        assert_eq!(messages(2, "down", false), ["eu-1; also in eu-2"]);
        assert_eq!(messages(2, "silent", false), ["eu-1", "eu-2"]);
        assert_eq!(messages(500, "silent", false), ["eu-1; also in eu-2, eu-3, eu-4, eu-5, eu-6 and 494 more"]);
        assert_eq!(messages(500, "silent", true).len(), 500);
    }
}
