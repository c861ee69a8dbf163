//! Alerts, their receivers and silences, as tables.

use adsum_model::api::{Alert, AlertList, AlertStatus, HeldAlert, Receiver, Severity, Silence, SilenceList};
use adsum_model::text::some_of;
use adsum_model::time::{Timestamp, short_age};

use super::table::{Cell, Table, Tone};

pub(crate) const NO_RECEIVER: &str =
    "the aggregator has no receiver, so alerts reach nobody; give it --alert-webhook, --alert-slack or --alertmanager";

/// Those that fire, then those that are about to, then the resolved.
pub(crate) fn table(list: &AlertList, wide: bool) -> Table {
    let mut table = Table::new(["ID", "STATUS", "KIND", "FOR", "LABELS", "MESSAGE"]);
    let rows = |status| list.items.iter().filter(move |it| it.status == status).map(|it| row(it, list.time, wide));
    table.rows.extend(rows(AlertStatus::Firing));
    table.rows.extend(list.held.iter().map(|it| held_row(it, list.time)));
    table.rows.extend(rows(AlertStatus::Resolved));
    table.without(if wide { &[] } else { &["ID", "LABELS"] })
}

fn row(alert: &Alert, now: Timestamp, wide: bool) -> Vec<Cell> {
    let status = match (alert.resolved_at, alert.silenced_until) {
        (Some(resolved), _) => Cell::new(format!("resolved {} ago", short_age(now.since(resolved)))).toned(Tone::Faint),
        (None, Some(_)) => Cell::new("firing, silenced").toned(Tone::Unknown),
        (None, None) => Cell::new(if alert.flapping { "firing, flapping" } else { "firing" })
            .toned(if alert.severity == Severity::Critical { Tone::Bad } else { Tone::Warning }),
    };
    let link = wide.then_some((alert.url.as_str(), Tone::Faint));
    vec![
        Cell::new(&alert.id),
        status,
        Cell::new(alert.kind.as_str()),
        Cell::new(short_age(alert.resolved_at.unwrap_or(now).since(alert.since))),
        Cell::dash_if_empty(alert.labels.to_string()),
        Cell::stacked([(alert.message.as_str(), Tone::Plain)].into_iter().chain(link)),
    ]
}

fn held_row(held: &HeldAlert, now: Timestamp) -> Vec<Cell> {
    let status = match held.silenced_until {
        Some(until) => Cell::new(format!("silenced for {}", short_age(until.since(now)))).toned(Tone::Unknown),
        None => Cell::new(format!("fires in {}", short_age(held.due.since(now)))).toned(Tone::Busy),
    };
    let (kind, age) = (Cell::new(held.kind.as_str()), Cell::new(short_age(now.since(held.since))));
    vec![Cell::new("-"), status, kind, age, Cell::new("-"), Cell::new(&held.message)]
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
    let mut table = Table::new(["RECEIVER", "AT", "RESULT"]);
    table.rows.extend(receivers.iter().map(|Receiver { name, origin, error, .. }| {
        let result =
            error.as_ref().map_or(Cell::new("delivered").toned(Tone::Good), |why| Cell::new(why).toned(Tone::Bad));
        vec![Cell::new(name), Cell::new(origin), result]
    }));
    table
}

pub(crate) fn silences(SilenceList { items, time }: &SilenceList) -> Table {
    let mut table = Table::new(["ID", "ENDS IN", "SELECTS", "LOCATIONS", "BY", "COMMENT"]);
    table.rows.extend(items.iter().map(|Silence { id, locations, selector, env, until, by, comment, .. }| {
        let selects = env.iter().map(|env| format!("env {env}")).chain(selector.clone());
        vec![
            Cell::new(id),
            Cell::new(short_age(until.since(*time))),
            Cell::dash_if_empty(Vec::from_iter(selects).join(", ")),
            Cell::dash_if_empty(some_of(locations)),
            Cell::new(by),
            Cell::new(comment),
        ]
    }));
    table
}
