//! A workload's causes, as paragraphs.

use adsum_model::api::{Cause, ChangeGroup, Deletion, LastWorked, StageGroup, Why};
use adsum_model::{LocationName, Timestamp, after_colon, count, first_few, short_age};

use super::history::provenance;
use super::records::tone;
use super::table::Tone;
use super::{listed, releases};

const MAX_DETAILS: usize = 3;

type Line = (String, Tone);

struct Writer {
    all_names: bool,
    now: Timestamp,
}

pub(crate) fn lines(why: &Why, all_names: bool) -> Vec<Line> {
    let writer = Writer { all_names, now: why.time };
    let mut closing = Vec::from_iter(why.shared.iter().map(|it| (it.message.clone(), Tone::Warning)));
    closing.extend(why.changes.iter().flat_map(|group| writer.changed(group)));
    if !why.not_serving.is_empty() {
        closing.push((format!("Nothing serves in {}", writer.names(&why.not_serving)), Tone::Bad));
    }
    for StageGroup { stage, message, locations } in &why.delivery {
        let line = format!("Its release is held up in {} ({}): {message}", writer.names(locations), stage.in_words());
        closing.push((line, releases::tone(*stage)));
    }
    if !why.missing.is_empty() {
        closing.push((format!("Expected, and not reported, in {}", writer.names(&why.missing)), Tone::Warning));
    }
    match why.deleted.as_deref() {
        Some(deleted) => closing.extend(writer.deleted(deleted)),
        None => closing.push(("The history cannot be read, so a recent deletion would not show".into(), Tone::Unknown)),
    }
    closing.extend(why.last_known.iter().map(|cause| writer.last_known(cause)));
    closing.extend(why.last_worked.iter().map(|worked| writer.worked(worked)));
    for (heading, names) in [("Part of", &why.owners), ("Its parts:", &why.parts)] {
        closing.extend((!names.is_empty()).then(|| (format!("{heading} {}", first_few(names)), Tone::Plain)));
    }
    if !why.kinds.is_empty() {
        let line = format!("Several kinds have this name. To ask about one: {}", why.kinds.join(" or "));
        closing.push((line, Tone::Warning));
    }
    if let Some(between) = &why.compare {
        closing.push((
            format!("To compare with where it works: adsum diff {} --between {between}", why.workload),
            Tone::Faint,
        ));
    }
    let opening = vec![(format!("{} in {}", why.workload, why.summary), Tone::Heading)];
    let paragraphs =
        std::iter::once(opening).chain(why.causes.iter().map(|cause| writer.cause(cause))).chain([closing]);
    Vec::from_iter(paragraphs.filter(|lines| !lines.is_empty())).join(&Line::default())
}

impl Writer {
    fn names(&self, names: &[LocationName]) -> String {
        listed(names, self.all_names)
    }

    fn cause(&self, Cause { state, reason, locations, versions, details }: &Cause) -> Vec<Line> {
        let many = count(locations.len() as u32, "location");
        let versions = first_few(versions);
        let mut lines = vec![(format!("{many}: {} ({versions} {})", reason.in_words(), state.as_str()), tone(*state))];
        let shown = if self.all_names { details.len() } else { details.len().min(MAX_DETAILS) };
        for detail in &details[..shown] {
            let said = after_colon(&detail.message);
            lines.push((format!("  {}{said}", self.names(&detail.locations)), Tone::Plain));
        }
        if shown < details.len() {
            lines.push((format!("  and {} more, which -o wide shows", details.len() - shown), Tone::Faint));
        }
        lines
    }

    fn last_known(&self, Cause { state, reason, locations, versions, .. }: &Cause) -> Line {
        let what = format!("{} {}: {}", first_few(versions), state.as_str(), reason.in_words());
        (format!("When last seen in {}: {what}", self.names(locations)), Tone::Unknown)
    }

    fn changed(&self, ChangeGroup { locations, summary, time, change, earlier, .. }: &ChangeGroup) -> Vec<Line> {
        let verb = if change.as_ref().is_some_and(|it| it.rollback) { "Rolled back" } else { "Changed" };
        let ago = |time: Option<Timestamp>| time.map(|time| format!(" {}", time.ago(self.now))).unwrap_or_default();
        let before =
            earlier.iter().map(|change| (format!("  and before that{}: {change}", ago(change.time())), Tone::Plain));
        std::iter::once((format!("{verb}{} in {}: {summary}", ago(*time), self.names(locations)), Tone::Plain))
            .chain(before)
            .collect()
    }

    fn deleted(&self, deleted: &[Deletion]) -> Option<Line> {
        let age = short_age(self.now.since(deleted.iter().map(|it| it.time).max()?));
        let names = self.names(&Vec::from_iter(deleted.iter().map(|it| it.location.clone())));
        let last = if deleted.len() > 1 { "the last " } else { "" };
        Some((format!("Deleted in {names}, {last}{age} ago"), Tone::Warning))
    }

    fn worked(&self, LastWorked { version, locations, still_serving, until, of_runs }: &LastWorked) -> Line {
        let from =
            Some(provenance(version)).filter(|it| !it.is_empty()).map(|it| format!(" ({it})")).unwrap_or_default();
        if *of_runs {
            let ago = until.map(|time| format!(", {}", time.ago(self.now))).unwrap_or_default();
            return (format!("Last good run: {}{from} in {}{ago}", version.name(), self.names(locations)), Tone::Plain);
        }
        let latest = if locations.len() > 1 { " at the latest" } else { "" };
        let until = until.map(|until| format!(", until {}{latest}", until.ago(self.now))).unwrap_or_default();
        let serving = match still_serving.len() {
            0 => String::new(),
            all if all == locations.len() => "; it still serves there".to_owned(),
            _ => format!("; it still serves in {}", self.names(still_serving)),
        };
        (format!("Last worked: {}{from} in {}{until}{serving}", version.name(), self.names(locations)), Tone::Plain)
    }
}
