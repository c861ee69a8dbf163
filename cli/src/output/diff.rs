//! What changed in a template, and what differs between two places, as tables of fields.

use adsum_model::api::{ChangeGroup, ComparedSide, Comparison, Diff, FieldValue};
use adsum_model::template::{FieldChange, TemplateChange};
use adsum_model::{LocationName, Timestamp, count, first_few};

use super::table::{Cell, Table, Tone};
use super::{listed, print_indented, print_lines};
use crate::times::LocalTime;

/// So many different changes are shown, unless all are asked for.
const MAX_GROUPS: usize = 5;

pub(crate) fn print(diff: &Diff, wide: bool) -> anyhow::Result<()> {
    if let Some(comparison) = &diff.comparison {
        return print_comparison(&diff.workload, comparison, wide);
    }
    let shown = if wide { diff.changes.len() } else { diff.changes.len().min(MAX_GROUPS) };
    for (position, ChangeGroup { locations, version, summary, time, change, earlier }) in
        diff.changes[..shown].iter().enumerate()
    {
        let subject = format!("{} in {}", diff.workload, listed(locations, wide));
        let ago = time.map(|time| format!(", {}", time.ago(diff.time))).unwrap_or_default();
        let heading = match change {
            Some(change) if change.fields.is_empty() || change.is_restart() => {
                format!("{subject}{ago}: {version}, {summary}")
            }
            Some(change) if change.rollback => format!("{subject}{ago}: rolled back to {version}"),
            Some(change) if change.from == version => format!("{subject}{ago}: changed, and still called {version}"),
            Some(change) => format!("{subject}{ago}: {} → {version}", change.from),
            None => format!("{subject}: {version}, and {summary}"),
        };
        print_lines(&Vec::from_iter(
            (position > 0).then(Default::default).into_iter().chain([(heading, Tone::Heading)]),
        ))?;
        change.iter().try_for_each(print_fields)?;
        for change in earlier {
            print_lines(&[("Before that:".to_owned(), Tone::Plain)])?;
            print_fields(change)?;
        }
    }
    let more = diff.changes.len() - shown;
    print_lines(&Vec::from_iter(
        (more > 0).then(|| (format!("and {}, which -o wide shows", count(more as u32, "other change")), Tone::Faint)),
    ))
}

fn print_fields(change: &TemplateChange) -> anyhow::Result<()> {
    let local = LocalTime::now();
    let row = |field: &FieldChange| {
        let time: Option<Timestamp> = field.by.as_ref().and_then(|author| author.time);
        vec![
            Cell::or_dash(field.by.as_ref().map(|author| &author.manager)),
            Cell::or_dash(time.map(|time| local.show(time))),
            Cell::new(format!("{} {}", field.name().in_words(change.several_containers), field.in_words(usize::MAX))),
        ]
    };
    let omitted = (change.omitted > 0)
        .then(|| vec![Cell::default(), Cell::default(), Cell::new(format!("and {} more", change.omitted))]);
    print_indented(&Table::new(["BY", "TIME", "CHANGE"]).with_rows(change.fields.iter().map(row).chain(omitted)), true)
}

fn print_comparison(workload: &str, comparison: &Comparison, wide: bool) -> anyhow::Result<()> {
    let Comparison { sides, differences, not_compared, why_not_compared } = comparison;
    let mut notes = Vec::new();
    for ComparedSide { name, locations, without_template } in sides {
        if !without_template.is_empty() {
            let why = "the collector is too old, or the workload has no pod template of its own";
            notes.push((format!("Not compared: {}: {why}", listed(without_template, wide)), Tone::Unknown));
        } else if locations.is_empty() {
            notes.push((format!("Not compared: no record of {workload} can be seen in {name}"), Tone::Unknown));
        }
    }
    if let Some(why) = why_not_compared {
        notes.push((format!("Hidden values were not compared: {}; {why}", listed(not_compared, wide)), Tone::Unknown));
    }
    let between = Vec::from_iter(sides.iter().map(|side| side.name.as_str()));
    if sides.iter().all(|side| !side.locations.is_empty()) {
        let finding = match differences.len() {
            0 if notes.is_empty() => "no field differs".to_owned(),
            0 => "no field that could be compared differs".to_owned(),
            1 => "1 field differs".to_owned(),
            several => format!("{several} fields differ"),
        };
        print_lines(&[(format!("{workload} between {}: {finding}", between.join(" and ")), Tone::Heading)])?;
    }
    let rows = differences
        .iter()
        .map(|it| std::iter::once(Cell::new(&it.field)).chain(it.values.iter().map(|values| cell(values))).collect());
    print_indented(&Table::new(std::iter::once("FIELD").chain(between)).with_rows(rows), true)?;
    print_lines(&notes)
}

fn cell(values: &[FieldValue]) -> Cell {
    let located = |locations: &[LocationName]| match locations.len() {
        _ if values.len() == 1 => String::new(),
        ..=2 => format!(" in {}", first_few(locations)),
        several => format!(" in {several} locations"),
    };
    Cell::stacked(values.iter().map(|FieldValue { value, locations, edited_by }| {
        let edited = edited_by.as_ref().map(|manager| format!(" [edited by {manager}]")).unwrap_or_default();
        let tone = if edited.is_empty() { Tone::Plain } else { Tone::Warning };
        (format!("{}{}{edited}", value.as_deref().unwrap_or("(not set)"), located(locations)), tone)
    }))
}
