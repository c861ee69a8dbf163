//! A gate's progress, and its verdict.

use std::io::Write;
use std::time::Duration;

use adsum_model::api::{AWAITING_TARGET, Gate, GateLocation, GateMember, GateOutcome, TARGET_REPLACED};
use adsum_model::{Digest, printable, short_age};

use super::records::bar;
use super::screen::Screen;
use super::table::{Cell, Table, Tone};
use super::{Format, note};

/// CI systems end a job that says nothing for long.
const SAY_AGAIN_AFTER: Duration = Duration::from_secs(30);

pub(crate) struct Progress {
    format: Format,
    /// Absent in a pipe, where each change is a line on standard error.
    screen: Option<Screen>,
    /// The digest of the last such line, and when it was written.
    said: Option<(Digest, Duration)>,
}

impl Progress {
    pub(crate) fn new(format: Format) -> Self {
        Self { format, screen: Screen::if_terminal().filter(|_| format.is_table()), said: None }
    }

    /// Says something that stays above the table.
    pub(crate) fn note(&mut self, text: &str) {
        if let Some(screen) = &mut self.screen {
            let _ = screen.draw_table(Table::default(), "");
        }
        note(text);
    }

    /// Shows an answer that does not end the wait, or why there is no answer.
    pub(crate) fn show(&mut self, answer: Result<&Gate, &String>, waited: Duration) {
        let summary = |it: &GateLocation| format!("{}{:?}{}{}{}", it.name, it.outcome, it.code, it.version, it.ready);
        let (summary, line) = match answer {
            Ok(gate) => (gate.locations.iter().map(summary).collect(), format!("{}{}", gate.reason, replicas(gate))),
            Err(why) => (why.clone(), format!("{why} (will keep trying)")),
        };
        let summary = Digest::of(summary.as_bytes());
        let line = format!("Waiting ({}): {line}", short_age(waited));
        if let Some(screen) = &mut self.screen {
            let _ = screen.draw_table(answer.map(|gate| table(gate, true)).unwrap_or_default(), &line);
        } else if self.said.is_none_or(|(said, at)| said != summary || waited - at >= SAY_AGAIN_AFTER) {
            note(&line);
            self.said = Some((summary, waited));
        }
    }

    pub(crate) fn finish(&mut self, gate: &Gate, waited: Duration) {
        if let Some(screen) = &mut self.screen {
            let _ = screen.draw_table(Table::default(), "");
        }
        let _ = super::print(self.format, gate, || table(gate, self.format == Format::Wide));
        if gate.passed && self.format.is_table() {
            let line = format!("{} passed after {}: {}", gate.workload, short_age(waited), gate.reason);
            let _ = writeln!(anstream::stdout(), "{}", Tone::Good.paint(&printable(&line)));
        }
    }
}

/// A row for each workload in a location, or one for the location if it has nothing to say of each.
fn rows(location: &GateLocation) -> Vec<GateMember> {
    let GateLocation { outcome, code, message, version, ready, desired, members, .. } = location.clone();
    let is_explained = members.iter().any(|member| member.outcome == outcome || outcome == GateOutcome::Passed);
    let own = GateMember { workload: String::new(), outcome, code, message, version, ready, desired };
    let own = if members.is_empty() { own } else { GateMember { desired: 0, ..own } };
    (!is_explained).then_some(own).into_iter().chain(members).collect()
}

/// The replicas of another version, or of old data, would read as progress.
fn has_the_target(row: &GateMember) -> bool {
    row.outcome != GateOutcome::Unknown && ![AWAITING_TARGET, TARGET_REPLACED].contains(&row.code.as_str())
}

/// The target's replicas, over the locations that have it.
fn replicas(gate: &Gate) -> String {
    let rolling = gate.locations.iter().flat_map(rows).filter(|it| has_the_target(it) && it.desired > 0);
    match rolling.fold((0_u64, 0_u64), |(ready, of), it| (ready + u64::from(it.ready), of + u64::from(it.desired))) {
        (_, 0) => String::new(),
        (ready, desired) => format!(" [{ready}/{desired} replicas]"),
    }
}

/// What is in the way comes first. Of a large fleet, what has passed is only counted unless `all` is set.
fn table(gate: &Gate, all: bool) -> Table {
    const FEW_LOCATIONS: usize = 20;
    const FEW_ROWS: usize = 100;
    let mut locations = Vec::from_iter(gate.locations.iter().filter(|it| it.outcome != GateOutcome::Absent));
    locations.sort_by_key(|it| (it.outcome == GateOutcome::Passed, it.outcome));
    let mut shown = Vec::from_iter(locations.iter().flat_map(|it| rows(it).into_iter().map(|row| (&it.name, row))));
    if !all && (gate.locations.len() > FEW_LOCATIONS || shown.len() > FEW_ROWS) {
        shown.retain(|(_, row)| ![GateOutcome::Passed, GateOutcome::Installed].contains(&row.outcome));
    }
    let is_of_one = shown.iter().all(|(_, row)| row.workload.is_empty());
    let table = Table::new(["LOCATION", "WORKLOAD", "OUTCOME", "VERSION", "READY", "MESSAGE"]);
    let table = table.with_rows(shown.into_iter().map(|(location, it)| {
        let tone = match it.outcome {
            GateOutcome::Passed => Tone::Good,
            GateOutcome::Installed => Tone::Plain,
            GateOutcome::Pending | GateOutcome::Absent => Tone::Busy,
            GateOutcome::Missing => Tone::Warning,
            GateOutcome::Failed => Tone::Bad,
            GateOutcome::Unknown => Tone::Unknown,
        };
        let counted = it.desired > 0 && has_the_target(&it);
        vec![
            Cell::new(location),
            Cell::dash_if_empty(&it.workload),
            Cell::new(it.outcome.as_str()).toned(tone),
            Cell::dash_if_empty(&it.version),
            Cell::or_dash(counted.then(|| format!("{} {}/{}", bar(it.ready, it.desired), it.ready, it.desired))),
            Cell::new(&it.message),
        ]
    }));
    table.without_if(is_of_one, &["WORKLOAD"])
}
