//! How far a commit has got, as one line for each stage and cause.

use std::io::Write;

use adsum_model::api::{Stage, StageGroup, Where};
use adsum_model::{Timestamp, after_colon, count};

use super::releases::{tone, unmapped_notes};
use super::screen::Screen;
use super::table::Tone;
use super::{Format, escaped, listed, note, print_data, print_lines, records};

const MAX_GROUPS: usize = 20;

type Line = (String, Tone);

fn lines(answer: &Where, in_full: bool) -> Vec<Line> {
    let serving = answer.locations.iter().filter(|it| it.stage == Stage::Serving).map(|it| it.name.clone()).collect();
    let serving = StageGroup { stage: Stage::Serving, message: String::new(), locations: serving };
    let all = answer.groups.iter().chain([&serving].into_iter().filter(|it| in_full && !it.locations.is_empty()));
    let shown = Vec::from_iter(all.take(if in_full { usize::MAX } else { MAX_GROUPS }));
    let digits = shown.iter().map(|group| group.locations.len().to_string().len()).max().unwrap_or_default();
    let line = |StageGroup { stage, message, locations }: &StageGroup| {
        let names = listed(locations, in_full);
        let said = after_colon(message);
        (format!("{:>digits$}  {:<15}  {names}{said}", locations.len(), stage.in_words()), tone(*stage))
    };
    let left = answer.groups.len().saturating_sub(shown.len()) as u32;
    let more = (left > 0).then(|| (format!("and {}; -o wide shows them", count(left, "more cause")), Tone::Plain));
    let summary = (answer.summary.clone(), if answer.everywhere { Tone::Good } else { Tone::Heading });
    std::iter::once(summary).chain(shown.into_iter().map(line)).chain(more).collect()
}

fn notes(answer: &Where) -> Vec<String> {
    let cannot_tell = answer.locations.iter().any(|it| it.stage == Stage::CannotTell && it.commit.is_some());
    let hint = cannot_tell.then(|| "In a checkout that has both commits, git can tell.".to_owned());
    hint.into_iter().chain(unmapped_notes(&answer.unmapped)).chain(records::unseen_notes(&answer.unseen)).collect()
}

pub(crate) fn print(answer: &Where, format: Format) -> anyhow::Result<()> {
    print_data(format, answer)?;
    if format.is_table() {
        print_lines(&lines(answer, format == Format::Wide))?;
    }
    notes(answer).iter().for_each(note);
    Ok(())
}

/// Redraws the answer on a terminal, and elsewhere prints each one that differs from the last.
pub(crate) struct Watch {
    format: Format,
    screen: Option<Screen>,
    last: Option<Result<Where, String>>,
}

impl Watch {
    pub(crate) fn new(format: Format) -> Self {
        Self { format, screen: Screen::if_terminal().filter(|_| format.is_table()), last: None }
    }

    /// The error says why there is no answer. The last one is then taken off the screen, since it may no longer hold.
    pub(crate) fn show(&mut self, answer: Result<Where, String>) -> anyhow::Result<()> {
        let answer = answer.map_err(|why| format!("Cannot tell: {why} (will keep trying)"));
        let timeless = answer.clone().map(|answer| Where { time: Timestamp::default(), ..answer });
        let is_first = self.last.is_none();
        let has_changed = self.last.replace(timeless) != self.last;
        match (&answer, &mut self.screen) {
            (Ok(answer), Some(screen)) => {
                let notes = notes(answer).into_iter().map(|note| (note, Tone::Plain));
                screen
                    .draw_lines(&Vec::from_iter(lines(answer, self.format == Format::Wide).into_iter().chain(notes)))?;
            }
            (Err(why), Some(screen)) => screen.draw_lines(&[(why.clone(), Tone::Unknown)])?,
            _ if !has_changed => {}
            (Err(why), None) => note(why),
            (Ok(answer), None) if self.format == Format::Json => {
                writeln!(std::io::stdout(), "{}", escaped(&serde_json::to_string(answer)?))?;
            }
            (Ok(answer), None) => {
                if !is_first {
                    writeln!(std::io::stdout(), "{}", if self.format == Format::Yaml { "---" } else { "" })?;
                }
                print(answer, self.format)?;
            }
        }
        Ok(())
    }
}
