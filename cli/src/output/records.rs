//! Records as rows.

use std::collections::{BTreeMap, HashMap, HashSet};

use adsum_model::api::{MissingWorkload, Unseen};
use adsum_model::record::VersionStatus;
use adsum_model::{LocationName, Record, State, Timestamp, WorkloadKey, first_few, short_age};
use unicode_width::UnicodeWidthStr;

use super::table::{Cell, GAP, Table, Tone};

const BAR_WIDTH: u64 = 10;
const MAX_NOTES: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) wide: bool,
    /// The rows can be of several workloads.
    pub(crate) with_workload: bool,
    /// Each version gets a line with a progress bar.
    pub(crate) bars: bool,
}

/// Whether it and its owner, or one of its parts, have one name.
fn shares_its_name(record: &Record) -> bool {
    record.status.owner.iter().chain(&record.status.parts).any(|related| related.name == record.workload)
}

/// Each workload's name, with its kind if another of these has the same name.
pub(crate) fn workload_names(keys: impl IntoIterator<Item = WorkloadKey>) -> Vec<String> {
    let keys = Vec::from_iter(keys);
    let mut kinds = HashMap::<_, HashSet<_>>::new();
    for key in &keys {
        kinds.entry((&key.namespace, &key.name)).or_default().insert(&key.kind);
    }
    let name = |key: &WorkloadKey| match kinds[&(&key.namespace, &key.name)].len() {
        1 => format!("{}/{}", key.namespace, key.name),
        _ => key.qualified_name(),
    };
    keys.iter().map(name).collect()
}

/// The same for records, which also know of an owner or a part that has their name.
pub(crate) fn record_names(records: &[Record]) -> Vec<String> {
    let names = workload_names(records.iter().map(Record::key)).into_iter().zip(records);
    names.map(|(name, it)| if shares_its_name(it) { it.key().qualified_name() } else { name }).collect()
}

impl Layout {
    /// With a column for the workload, if these records could not be told apart without it.
    pub(super) fn fit_for<'a>(self, records: impl IntoIterator<Item = &'a Record>) -> Self {
        Self { with_workload: self.with_workload || records.into_iter().any(shares_its_name), ..self }
    }

    pub(super) fn empty_table(self) -> Table {
        let workload: &[&str] = if self.with_workload { &["WORKLOAD"] } else { &[] };
        let wide: &[&str] =
            if self.wide { &["KIND", "SERVING", "RESTARTS", "STRATEGY", "IMAGES", "ENDPOINT", "REASON"] } else { &[] };
        Table::new([workload, &["LOCATION", "STATE", "VERSIONS", "SEEN"], wide, &["MESSAGE"]].concat())
    }

    pub(crate) fn table(self, records: &[Record], now: Timestamp) -> Table {
        let mut kinds = BTreeMap::new();
        for record in records {
            *kinds.entry((&record.namespace, &record.workload, &record.name)).or_insert(0) += 1;
        }
        let layout = Self { with_workload: self.with_workload || kinds.len() < records.len(), ..self };
        layout.empty_table().with_rows(records.iter().map(|record| {
            let mut row = layout.row(record, record.status.state, now);
            if kinds[&(&record.namespace, &record.workload, &record.name)] > 1 {
                row[0] = Cell::new(record.key().qualified_name());
            }
            row
        }))
    }

    /// `state` is the record's own, unless the client has reason to doubt it.
    pub(super) fn row(self, record: &Record, state: State, now: Timestamp) -> Vec<Cell> {
        let status = &record.status;
        let mut row = Vec::new();
        if self.with_workload {
            row.push(Cell::new(match shares_its_name(record) {
                true => record.key().qualified_name(),
                false => format!("{}/{}", record.namespace, record.workload),
            }));
        }
        row.extend([
            Cell::new(&record.name),
            Cell::new(if record.removed { "removed" } else { state.as_str() }).toned(tone(state)),
            match status.job_executions {
                // Replicas come and go with its runs, so their counts say nothing.
                Some(_) => Cell::or_dash(status.versions.first().map(label)),
                None => self.versions(&status.versions, state),
            },
            Cell::or_dash(status.confirmed_at.map(|confirmed| short_age(now.since(confirmed)))),
        ]);
        if self.wide {
            let containers = || status.versions.iter().flat_map(|version| version.containers.values());
            let restarts: u64 = containers().filter_map(|it| it.restarts.as_ref()).map(|it| u64::from(it.count)).sum();
            let wanted = status.versions.first().map(|version| version.containers.values());
            row.extend([
                Cell::new(&record.workload_kind.0),
                Cell::or_dash(status.job_executions.is_none().then_some(status.serving)),
                Cell::new(restarts),
                Cell::or_dash(status.strategy.as_ref().map(|strategy| &strategy.name)),
                Cell::or_dash(wanted.map(|all| Vec::from_iter(all.map(|it| it.image.as_str())).join(","))),
                Cell::or_dash(status.endpoint.as_ref()),
                Cell::new(&status.reason.0),
            ]);
        }
        row.push(Cell::new(
            status.why_stale().map_or(status.message.clone(), |why| format!("{}: {why}", status.message)),
        ));
        row
    }

    fn versions(self, versions: &[VersionStatus], state: State) -> Cell {
        let labels = versions.iter().map(label);
        let old_data = if state == State::Unknown { Tone::Faint } else { Tone::Plain };
        if !self.bars || versions.is_empty() {
            let each: Vec<String> = labels.zip(versions).map(|(label, it)| format!("{label} {}", counts(it))).collect();
            return Cell::or_dash((!each.is_empty()).then(|| each.join(", "))).toned(old_data);
        }
        // Old replicas are drawn against the number wanted too, so that their bar empties as the new one fills.
        let full = versions.iter().map(|version| version.desired_scale).max().unwrap_or(0);
        Cell::stacked(labels.zip(versions).enumerate().map(|(position, (label, version))| {
            let tone = if position == 0 && state != State::Unknown { tone(state) } else { old_data };
            (format!("{} {label} {}", bar(version.replicas_ready, full), counts(version)), tone)
        }))
    }
}

fn label(version: &VersionStatus) -> &str {
    if version.label.is_empty() { &version.name } else { version.display_name.as_ref().unwrap_or(&version.label) }
}

fn counts(version: &VersionStatus) -> String {
    match (version.desired_scale, version.terminating) {
        (0, terminating @ 1..) => format!("{terminating} terminating"),
        (desired, _) => format!("{}/{desired}", version.replicas_ready),
    }
}

/// Rounded so that the bar is empty only at none, and full only at all.
pub(super) fn bar(ready: u32, of: u32) -> String {
    let filled = match ready {
        0 => 0,
        _ if ready >= of => BAR_WIDTH,
        _ => (u64::from(ready) * BAR_WIDTH / u64::from(of)).max(1),
    };
    (0..BAR_WIDTH).map(|cell| if cell < filled { '█' } else { '░' }).collect()
}

pub(super) fn tone(state: State) -> Tone {
    match state {
        State::Ready => Tone::Good,
        State::Deploying => Tone::Busy,
        State::Degraded | State::Paused => Tone::Warning,
        State::Failed | State::Down => Tone::Bad,
        State::Idle | State::Suspended => Tone::Plain,
        State::Unknown => Tone::Unknown,
    }
}

/// One sentence for each reason why locations cannot be seen.
pub(crate) fn unseen_notes(unseen: &[Unseen]) -> Vec<String> {
    let mut by_cause: BTreeMap<(bool, &str), Vec<&str>> = BTreeMap::new();
    for it in unseen {
        by_cause.entry((it.never_connected(), &it.message)).or_default().push(it.location.as_str());
    }
    let sentence =
        |((_, cause), names): (&(bool, &str), &Vec<&str>)| format!("Not seen: {}: {cause}", first_few(names));
    let overflow = (by_cause.len() > MAX_NOTES).then(|| "Not seen: others, which `adsum locations` lists".to_owned());
    by_cause.iter().take(MAX_NOTES).map(sentence).chain(overflow).collect()
}

pub(crate) fn missing_note(missing: &[MissingWorkload]) -> Option<String> {
    let each = missing.iter().map(|it| format!("{} in {}", it.workload, it.location));
    (!missing.is_empty()).then(|| format!("Missing: {}", first_few(each)))
}

/// Rows for a pipe, one line for each change. Columns widen when they must, since what was written cannot move.
pub(crate) struct Log {
    layout: Layout,
    widths: Vec<usize>,
    /// What each record's last line said, its age aside.
    said: HashMap<(WorkloadKey, LocationName), String>,
}

impl Log {
    pub(crate) fn new(layout: Layout) -> Self {
        Self { layout, widths: Vec::new(), said: HashMap::new() }
    }

    pub(crate) fn lines(&mut self, changed: &[Record], now: Timestamp) -> String {
        if self.widths.is_empty() {
            self.layout = self.layout.fit_for(changed);
        }
        let layout = self.layout;
        let texts = |row: Vec<Cell>| Vec::from_iter(row.into_iter().flat_map(|cell| cell.lines).map(|(text, _)| text));
        let mut rows = Vec::new();
        for record in changed {
            let key = (record.key(), record.name.clone());
            let ageless = Timestamp::default();
            let summary = texts(layout.row(record, record.status.state, ageless)).concat();
            let before = if record.removed { self.said.remove(&key) } else { self.said.insert(key, summary.clone()) };
            if before != Some(summary) {
                rows.push(texts(layout.row(record, record.status.state, now)));
            }
        }
        if self.widths.is_empty() && !rows.is_empty() {
            rows.splice(..0, layout.empty_table().rows.into_iter().map(texts));
            // Room for the longest state and for two versions, so that the usual rollout stays aligned.
            let usual = |heading: &String| match heading.as_str() {
                "STATE" => 9,
                "VERSIONS" => 20,
                _ => 0,
            };
            self.widths = rows[0].iter().map(usual).collect();
        }
        for row in &rows {
            self.widths.iter_mut().zip(row).for_each(|(width, text)| *width = text.width().max(*width));
        }
        let padded = |(text, width): (&String, &usize)| text.clone() + &" ".repeat(width - text.width() + GAP);
        let line =
            |row: &Vec<_>| format!("{}\n", String::from_iter(row.iter().zip(&self.widths).map(padded)).trim_end());
        rows.iter().map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_is_full_or_empty_only_when_it_is_so() {
        let filled = |(ready, of)| bar(ready, of).matches('█').count();
        assert_eq!([(0, 0), (0, 6), (1, 450), (3, 6), (448, 450), (6, 6), (7, 6)].map(filled), [0, 0, 1, 5, 9, 10, 10]);
    }
}
