//! The history as Markdown: its outages with their causes, and then all of it in the order in which it happened.

use std::collections::BTreeMap;

use adsum_model::api::{History, Transition, TransitionDetail, TransitionEvent as Event, VersionInfo};
use adsum_model::{LocationName, Reason, State, Timestamp, first_few, printable, short_age};

use super::history::{Row, rows};
use super::records::unseen_notes;
use crate::times::LocalTime;

/// One workload's time in trouble in one location.
struct Spell<'a> {
    first: &'a Row<'a>,
    worst: State,
    causes: Vec<&'a TransitionDetail>,
    /// The last change or scaling before it.
    after: Option<&'a Row<'a>>,
    end: Option<Timestamp>,
}

/// Text from a cluster must make no link, tag, emphasis or column. An underscore within a word does none of that.
fn escaped(text: &str) -> String {
    let characters = Vec::from_iter(printable(text).chars());
    let is_within_a_word = |at: usize| {
        [at.wrapping_sub(1), at + 1].iter().all(|it| characters.get(*it).is_some_and(|it| it.is_alphanumeric()))
    };
    let mut safe = String::new();
    for (at, character) in characters.iter().enumerate() {
        if "\\`*[]<>|~&$".contains(*character) || (*character == '_' && !is_within_a_word(at)) {
            safe.push('\\');
        }
        safe.push(*character);
    }
    safe
}

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.map(|cell| escaped(&cell)).join(" | "));
    format!("{}|{}\n{}", line(headings.map(str::to_owned)), "---|".repeat(N), String::from_iter(rows.map(line)))
}

/// The rows must be oldest first.
fn spells<'a>(rows: &'a [Row<'a>]) -> Vec<Spell<'a>> {
    let mut spells: Vec<Spell<'a>> = Vec::new();
    let mut open = BTreeMap::new();
    let mut changes = BTreeMap::new();
    for row in rows.iter().filter(|row| !row.transition.detail.event.is_of_alerts()) {
        let Transition { time, location, detail, .. } = row.transition;
        let record = (location, row.transition.key());
        if detail.event == Event::Retired {
            let ended = open.extract_if(.., |(own, _): &(&LocationName, _), _| *own == location);
            ended.for_each(|(_, position): (_, usize)| spells[position].end = Some(*time));
        }
        if matches!(detail.event, Event::Started | Event::RolledBack | Event::Scaled) {
            changes.insert(record.clone(), row);
        }
        if let Some(state) = detail.state.filter(|state| state.is_trouble()) {
            let position = *open.entry(record.clone()).or_insert(spells.len());
            if position == spells.len() {
                spells.push(Spell {
                    first: row,
                    worst: state,
                    causes: Vec::new(),
                    after: changes.remove(&record),
                    end: None,
                });
            }
            let spell = &mut spells[position];
            spell.worst = if state == State::Down || detail.event == Event::Down { State::Down } else { spell.worst };
            if !detail.event.opens_a_version() || detail.event == Event::Seen {
                spell.causes.retain(|it| it.reason != Some(Reason::NO_READY_REPLICAS));
                let is_new = spell.causes.iter().all(|it| it.reason != detail.reason);
                let says_more = spell.causes.is_empty() || detail.reason != Some(Reason::NO_READY_REPLICAS);
                spell.causes.extend((is_new && says_more).then_some(detail));
            }
        } else if detail.event == Event::Deleted
            || detail.state.is_some_and(|it| it.is_settled() || it == State::Paused)
        {
            changes.retain(|other, _| *other != record || !open.contains_key(&record));
            open.remove(&record).into_iter().for_each(|position| spells[position].end = Some(*time));
        }
    }
    spells
}

/// `subject` follows `History`, and the period is what was asked for. Earlier entries only give outages their start.
pub(crate) fn markdown(history: &History, subject: &str, (from, to): (Option<Timestamp>, Option<Timestamp>)) -> String {
    let local = LocalTime::now();
    let mut rows = rows(history, &local, false);
    rows.reverse();
    let from = from.or(rows.first().map(|row| row.transition.time)).unwrap_or(history.time);
    let to = to.unwrap_or(history.time).min(history.time);
    let period = format!("From {} to {}.", local.show(from), local.show(to));
    let mut text = format!(
        "# History{}\n\n{period} Times are in {}, and say when adsum learnt of each event.\n",
        escaped(subject),
        escaped(&local.zone_at(to))
    );
    let kept = history.kept_since.map(|time| format!("Nothing is kept from before {}", local.show(time)));
    let cut = history.next.as_ref().map(|_| "Earlier events are left out; raise --limit".to_owned());
    let caveats = kept.into_iter().chain(cut).chain(unseen_notes(&history.unseen));
    text.extend(caveats.map(|caveat| format!("\n> {}.\n", escaped(&caveat))));
    let mut spells = spells(&rows);
    spells.retain(|spell| spell.end.is_none_or(|end| end >= from));
    let rows = &rows[rows.partition_point(|row| row.transition.time < from)..];
    if !spells.is_empty() {
        let each = spells.iter().map(|Spell { first, worst, causes, after, end }| {
            let began = first.transition.time;
            let lasted = end.map_or("not over by the end".to_owned(), |end| short_age(end.since(began)));
            let after = after.map(|row| {
                let version =
                    row.transition.detail.version.as_ref().filter(|_| row.transition.detail.scaling.is_none());
                let event = match version.map(VersionInfo::name) {
                    Some(name) if row.transition.detail.event == Event::RolledBack => {
                        format!("{} {name}:", row.event.0)
                    }
                    Some(name) => format!("{name} {}:", row.event.0),
                    None => row.event.0.to_owned(),
                };
                let change = format!("{event} {}", row.detail);
                format!(
                    "{} ({} earlier)",
                    change.trim_end_matches([' ', ':']),
                    short_age(began.since(row.transition.time))
                )
            });
            let place = first_few(&first.locations);
            [
                local.show(began),
                lasted,
                place,
                first.workload.clone().unwrap_or_default(),
                worst.as_str().into(),
                Vec::from_iter(causes.iter().map(|it| it.message.as_str())).join("; then "),
                after.unwrap_or_default(),
            ]
        });
        text += &format!(
            "\n## Outages and failures\n\n{}",
            table(["Began", "Lasted", "Location", "Workload", "State", "Cause", "Last change before"], each)
        );
    }
    let each = rows.iter().map(|Row { transition, locations, workload, event, took, detail }| {
        let event = took.as_ref().map_or(event.0.to_owned(), |took| format!("{} after {took}", event.0));
        let version = transition.detail.version.as_ref().map(VersionInfo::name).unwrap_or_default();
        [
            local.show(transition.time),
            first_few(locations),
            workload.clone().unwrap_or_default(),
            event,
            version.into(),
            detail.clone(),
        ]
    });
    match rows.is_empty() {
        true => text + "\nNothing changed in this period.\n",
        false => {
            text + &format!(
                "\n## Timeline\n\n{}",
                table(["Time", "Location", "Workload", "Event", "Version", "Detail"], each)
            )
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_from_a_cluster_makes_no_markup() {
        let hostile = "a|b <img src=x> [x](y) `z` *w* _v_ env DB_URL\u{1b}\n# h";
        let expected = "a\\|b \\<img src=x\\> \\[x\\](y) \\`z\\` \\*w\\* \\_v\\_ env DB_URL\u{fffd}\u{fffd}# h";
        assert_eq!(super::escaped(hostile), expected);
    }
}
