//! The fleet's status on one screen. Each line begins with the command that says more of it.

use adsum_model::api::{
    AffectedWorkload, DeliveryProblem, FleetStatus, LocationProblem, RecentChange, RolloutSummary, SharedCause,
    StateOrMissing, TransitionEvent, WorkloadProblem,
};
use adsum_model::{LocationName, Timestamp, as_typed, count, first_few, short_age};

use super::records::{tone, unseen_notes};
use super::table::{Cell, Table, Tone};
use super::{print_indented, print_lines, releases};
use crate::times::LocalTime;

/// The lines of a section, so that all sections fit a screen.
const TROUBLE_LINES: usize = 6;
const OTHER_LINES: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    /// The selection in words, to follow `records`.
    pub(crate) selected: &'a str,
    /// The same as arguments, for a command that shows more of it.
    pub(crate) flags: &'a str,
    pub(crate) is_past: bool,
    pub(crate) wide: bool,
}

/// A command, and what it is about.
type Line = (String, String, Tone);

struct Writer<'a> {
    status: &'a FleetStatus,
    options: Options<'a>,
}

pub(crate) fn print(status: &FleetStatus, options: Options<'_>) -> anyhow::Result<()> {
    let writer = Writer { status, options };
    let mut has_begun = options.is_past || status.all_clear;
    if options.is_past {
        print_lines(&[(format!("As adsum knew it at {}", LocalTime::now().show(status.time)), Tone::Heading)])?;
    }
    if status.all_clear {
        print_lines(&writer.coverage())?;
    }
    for (heading, lines) in writer.sections().into_iter().filter(|(_, lines)| !lines.is_empty()) {
        let gap = std::mem::replace(&mut has_begun, true).then(Default::default);
        print_lines(&Vec::from_iter(gap.into_iter().chain([(heading.to_owned(), Tone::Heading)])))?;
        let rows = lines
            .into_iter()
            .map(|(command, text, tone)| vec![Cell::new(format!("adsum {command}")), Cell::new(text).toned(tone)]);
        print_indented(&Table::new(["", ""]).with_rows(rows), false)?;
    }
    if !status.all_clear {
        print_lines(&Vec::from_iter(has_begun.then(Default::default).into_iter().chain(writer.coverage())))?;
    }
    Ok(())
}

fn names(first: &[LocationName], all: usize) -> String {
    if all > first.len() { count(all as u32, "location") } else { first_few(first) }
}

fn state_tone(state: StateOrMissing) -> Tone {
    match state {
        StateOrMissing::Of(state) if !state.is_settled() => tone(state),
        _ => Tone::Warning,
    }
}

impl Writer<'_> {
    fn sections(&self) -> Vec<(&'static str, Vec<Line>)> {
        let FleetStatus { overview, changes, faults, .. } = self.status;
        let (outages, others): (Vec<_>, Vec<_>) = overview.troubles.iter().partition(|it| it.outage);
        let (unseen, at_risk): (Vec<_>, Vec<_>) = overview.concerns.iter().partition(|it| it.unseen);
        let mut troubles = self.troubles(&others, overview.trouble_count - overview.troubles.len());
        troubles.extend(self.some(overview.deliveries.iter().map(delivery), overview.delivery_count, "releases"));
        troubles.extend(self.some(at_risk.iter().map(|it| self.concern(it)), at_risk.len(), "locations"));
        troubles
            .extend(faults.iter().map(|fault| ("doctor".into(), format!("the aggregator: {fault}"), Tone::Warning)));
        let history = self.history(self.options.flags.trim());
        let mut likeliest = Vec::from_iter(&changes.items);
        let troubled = || overview.troubles.iter().flat_map(|it| &it.workloads);
        // A deleted workload shows nowhere else.
        likeliest.sort_by_key(|change| {
            change.event != TransitionEvent::Deleted && !troubled().any(|it| it.workload == change.workload)
        });
        let mut changed = self.some(likeliest.into_iter().map(|it| self.change(it)), changes.items.len(), &history);
        if !changes.known {
            changed.push((history, "unknown: the history cannot be read for that hour".into(), Tone::Unknown));
        } else if changes.more {
            changed.retain(|(command, ..)| *command != history);
            changed.push((history, "there may be more".into(), Tone::Faint));
        }
        let rolling = self.as_of("matrix --state deploying,paused");
        vec![
            ("Outages", self.troubles(&outages, 0)),
            (
                "Not seen",
                self.some(
                    unseen.iter().map(|it| self.concern(it)),
                    overview.concern_count - at_risk.len(),
                    "locations",
                ),
            ),
            ("Other trouble", troubles),
            (
                "What the failures share",
                self.some(
                    overview.shared.iter().map(|it| self.shared(it)),
                    overview.shared.len(),
                    &self.as_of("status -o wide"),
                ),
            ),
            (
                "Rolling out",
                self.some(overview.rollouts.iter().map(|it| self.rollout(it)), overview.rollout_count, &rolling),
            ),
            (if self.options.is_past { "Changed in the hour before" } else { "Changed in the last hour" }, changed),
        ]
    }

    fn coverage(&self) -> Vec<(String, Tone)> {
        let FleetStatus { all_clear, overview, unseen, .. } = self.status;
        let mut states = Vec::from_iter(&overview.states);
        states.sort_by_key(|(state, _)| state.urgency());
        let records = format!("{}{}", count(overview.states.values().sum(), "record"), self.options.selected);
        let states =
            Vec::from_iter(states.iter().map(|(state, count)| format!("{count} {}", state.as_str()))).join(", ");
        let locations = count(overview.locations as u32, "location");
        let first = match all_clear {
            _ if states.is_empty() => {
                (format!("No records{}, so there is nothing to judge.", self.options.selected), Tone::Unknown)
            }
            true => (format!("All clear. This covers {records}, from {locations}: {states}."), Tone::Good),
            false => (format!("This covers {records}, from {locations}: {states}."), Tone::Plain),
        };
        let is_told = |message: &str| overview.concerns.iter().any(|it| it.message.contains(message));
        let untold = Vec::from_iter(unseen.iter().filter(|it| !is_told(&it.message)).cloned());
        let notes = unseen_notes(&untold).into_iter().map(|note| (note, Tone::Unknown));
        let of_releases = (self.options.is_past && *all_clear)
            .then(|| ("What Argo CD or Flux said then is not kept.".to_owned(), Tone::Faint));
        std::iter::once(first).chain(notes).chain(of_releases).collect()
    }

    /// The first few of `all` lines, and one that leads to the rest.
    fn some(&self, lines: impl Iterator<Item = Line>, all: usize, command: &str) -> Vec<Line> {
        let room = if self.options.wide { usize::MAX } else { OTHER_LINES + usize::from(all == OTHER_LINES + 1) };
        let mut lines = Vec::from_iter(lines.take(room));
        lines.extend(
            (all > lines.len()).then(|| (command.to_owned(), format!("and {} more", all - lines.len()), Tone::Faint)),
        );
        lines
    }

    /// The causes share the lines, so that a widespread one hides no other.
    fn troubles(&self, problems: &[&WorkloadProblem], unlisted: usize) -> Vec<Line> {
        let room = if self.options.wide { usize::MAX } else { TROUBLE_LINES };
        let mut left = room.saturating_sub(problems.len());
        let mut lines = Vec::new();
        for problem in problems.iter().take(room) {
            let shown = &problem.workloads[..problem.workloads.len().min(left + 1)];
            left -= shown.len().saturating_sub(1);
            lines.extend(shown.iter().map(|it| self.workload(problem, it)));
            let more = problem.records.saturating_sub(shown.iter().map(|it| it.location_count).sum());
            let all = count(problem.workload_count as u32, "workload");
            let rest = format!("and {more} more {}, of {all} in all: {}", problem.state.as_str(), problem.cause);
            let command = match problem.state {
                StateOrMissing::Of(state) if state.is_settled() => "certificates".to_owned(),
                state => format!("matrix --state {}", state.as_str()),
            };
            lines.extend((more > 0).then(|| (self.as_of(&command), rest, Tone::Faint)));
        }
        let more = problems.len().saturating_sub(room) + unlisted;
        let rest = format!("and {}", count(more as u32, "other cause"));
        lines.extend(
            (more > 0).then(|| (self.as_of("matrix --state down,failed,degraded,missing,unknown"), rest, Tone::Faint)),
        );
        lines
    }

    fn as_of(&self, command: &str) -> String {
        let at = self.options.is_past.then(|| format!(" --at {}", self.status.time.to_seconds()));
        format!("{command}{}{}", self.options.flags, at.unwrap_or_default())
    }

    fn history(&self, selection: &str) -> String {
        let period = if self.options.is_past {
            format!("--to {}", self.status.time.to_seconds())
        } else {
            "--since 1h".to_owned()
        };
        format!("history {selection} {period}").replace("  ", " ")
    }

    /// Only the history speaks of the past.
    fn about(&self, command: &str, workload: &str) -> String {
        if self.options.is_past {
            self.history(&as_typed(workload))
        } else {
            format!("{command} {}", as_typed(workload))
        }
    }

    fn lasted(&self, since: Option<Timestamp>) -> String {
        since.map(|since| format!(" for {}", short_age(self.status.time.since(since)))).unwrap_or_default()
    }

    fn workload(&self, WorkloadProblem { state, cause, .. }: &WorkloadProblem, it: &AffectedWorkload) -> Line {
        let message = if it.message.is_empty() { cause } else { &it.message };
        let is_said = state.as_str() == "down" || it.not_serving == 0 || message.contains("nothing is serving");
        let serving = if is_said { "" } else { "; nothing is serving" };
        let lasted = self.lasted(it.since);
        let or_more = if it.began_unseen { " or more" } else { "" };
        let locations = names(&it.locations, it.location_count);
        let text = format!("{} in {locations}{lasted}{or_more}: {message}{serving}", state.as_str());
        (self.about("why", &it.workload), text, state_tone(*state))
    }

    fn concern(&self, it: &LocationProblem) -> Line {
        let only = Vec::from_iter(it.locations.iter().map(LocationName::as_str)).join(",");
        let only = if it.location_count == it.locations.len() { format!("--location {only}") } else { String::new() };
        let command =
            if self.options.is_past { self.history(&only) } else { format!("locations {only}").trim().to_owned() };
        let records =
            if it.records > 0 { format!(" ({} unknown)", count(it.records as u32, "record")) } else { String::new() };
        let text = format!(
            "{}{}: {}{records}",
            names(&it.locations, it.location_count),
            self.lasted(it.confirmed_at),
            it.message
        );
        (command, text, if it.unseen { Tone::Unknown } else { Tone::Warning })
    }

    fn shared(&self, SharedCause { message, workloads, locations, .. }: &SharedCause) -> Line {
        let location = locations.first().map(|location| format!(" --location {location}")).unwrap_or_default();
        (
            self.about("describe", workloads.first().map_or("", String::as_str)) + &location,
            message.clone(),
            Tone::Warning,
        )
    }

    fn rollout(&self, it: &RolloutSummary) -> Line {
        let under_way = it.states.iter().filter(|(state, _)| ["deploying", "paused"].contains(&state.as_str()));
        let states = Vec::from_iter(under_way.map(|(state, number)| {
            let word =
                if it.from_zero && state.as_str() == "deploying" { "starting from zero" } else { state.as_str() };
            match number {
                1 if it.states.len() == 1 => format!("{word} in {}", it.location),
                _ => format!("{word} in {}", count(*number, "location")),
            }
        }));
        // The history keeps only the last count of each state.
        let ready = format!("{} of {} ready", it.ready, it.desired);
        let ready = Some(ready).filter(|ready| !self.options.is_past && !it.message.contains(ready));
        let detail =
            Vec::from_iter(ready.as_ref().into_iter().chain([&it.message]).filter(|it| !it.is_empty()).cloned());
        let colon = if detail.is_empty() { "" } else { ": " };
        let lasted = self.lasted(Some(it.since));
        let text = format!("{} {}{lasted}{colon}{}", it.version, states.join(" and "), detail.join("; "));
        (self.about("why", &it.workload), text.trim().to_owned(), Tone::Busy)
    }

    fn change(&self, it: &RecentChange) -> Line {
        let command =
            if matches!(it.event, TransitionEvent::Scaled | TransitionEvent::Deleted) { "history" } else { "diff" };
        let age = short_age(self.status.time.since(it.time));
        let when = if self.options.is_past { "before" } else { "ago" };
        (
            self.about(command, &it.workload),
            format!("{age} {when} in {}: {}", names(&it.locations, it.location_count), it.message),
            Tone::Plain,
        )
    }
}

fn delivery(DeliveryProblem { release, stage, message, locations, location_count }: &DeliveryProblem) -> Line {
    let text = format!("{} in {}: {message}", stage.in_words(), names(locations, *location_count));
    (format!("releases {release}"), text, releases::tone(*stage))
}
