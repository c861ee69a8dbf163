//! A table that is redrawn in place, and stays on the screen afterwards.

use std::io::{self, IsTerminal, Write};

use adsum_model::{Record, State, Timestamp, printable};
use clap::builder::styling::Reset;
use crossterm::cursor::MoveToPreviousLine;
use crossterm::queue;
use crossterm::terminal::{Clear, ClearType, DisableLineWrap, EnableLineWrap};
use textwrap::core::display_width;

use super::records::Layout;
use super::table::{Table, Tone, between_words};

const USUAL_SIZE: (usize, usize) = (80, 24);

#[derive(Default)]
pub(crate) struct Screen {
    lines_drawn: u16,
}

impl Screen {
    /// One, if standard output can be drawn on.
    pub(crate) fn if_terminal() -> Option<Self> {
        (io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")).then(Self::default)
    }

    /// As many of these sentences as fit.
    pub(crate) fn draw_lines(&mut self, lines: &[(String, Tone)]) -> io::Result<()> {
        let (columns, rows) = super::terminal_size().unwrap_or(USUAL_SIZE);
        let mut lines = super::wrapped(lines, columns);
        lines.truncate(rows.saturating_sub(1).max(1));
        self.replace_with(&lines, columns)
    }

    /// As much of a table's start as fits above a sentence.
    pub(crate) fn draw_table(&mut self, table: Table, sentence: &str) -> io::Result<()> {
        let (columns, rows) = super::terminal_size().unwrap_or(USUAL_SIZE);
        let sentence = printable(sentence);
        let height = rows.saturating_sub(1).max(1);
        let mut below = if sentence.is_empty() { Vec::new() } else { between_words(&sentence, columns) };
        below.truncate(height.div_ceil(2));
        let lines = table.lines(Some(columns)).take(height - below.len());
        self.replace_with(&Vec::from_iter(lines.chain(below.into_iter().map(String::from))), columns)
    }

    /// While `cut_off`, every record is drawn as unknown.
    pub(crate) fn draw(
        &mut self,
        layout: Layout,
        mut records: Vec<&Record>,
        now: Timestamp,
        cut_off: bool,
        notes: &[String],
    ) -> io::Result<()> {
        let (columns, rows) = super::terminal_size().unwrap_or(USUAL_SIZE);
        let tone = if cut_off { Tone::Bad } else { Tone::Unknown };
        let wrapped =
            |note: &String| Vec::from_iter(between_words(&printable(note), columns).iter().map(|it| tone.paint(it)));
        let notes: Vec<String> = notes.iter().flat_map(wrapped).collect();
        // The last row is the cursor's: what scrolls off the top cannot be drawn over.
        let height = rows.saturating_sub(1).max(1);
        let room = height.saturating_sub(notes.len());

        let layout = layout.fit_for(records.iter().copied());
        let render = |records: &[&Record]| {
            let state = |record: &Record| if cut_off { State::Unknown } else { record.status.state };
            let rows = records.iter().take(room).map(|record| layout.row(record, state(record), now));
            layout.empty_table().with_rows(rows).render(Some(columns))
        };
        let mut lines = if records.is_empty() { Vec::new() } else { render(&records).concat() };
        if lines.len() > room {
            records.sort_by_key(|record| urgency(record.status.state));
            let mut used = 1;
            let fitting = render(&records).into_iter().take_while(|row| {
                used += row.len();
                used <= room
            });
            let fitting: Vec<Vec<String>> = fitting.collect();
            let hidden = records.len() - fitting.len().saturating_sub(1);
            lines = fitting.concat();
            let more = format!("… and {hidden} more, troubled ones first; name a workload or pass -n");
            lines.push(Tone::Faint.paint(&more));
        }
        lines.extend(notes);
        lines.truncate(height);
        self.replace_with(&lines, columns)
    }

    /// Each frame restores the one mode that it sets, so there is nothing to undo however the process ends.
    fn replace_with(&mut self, lines: &[String], columns: usize) -> io::Result<()> {
        let coloured = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let mut frame = Vec::new();
        queue!(frame, DisableLineWrap)?;
        if self.lines_drawn > 0 {
            queue!(frame, MoveToPreviousLine(self.lines_drawn))?;
        }
        for line in lines.iter().map(|line| clipped(line, columns)) {
            let line = if coloured { line } else { anstream::adapter::strip_str(&line).to_string() };
            writeln!(frame, "{}{line}", Clear(ClearType::UntilNewLine))?;
        }
        queue!(frame, Clear(ClearType::FromCursorDown), EnableLineWrap)?;
        self.lines_drawn = u16::try_from(lines.len()).unwrap_or(u16::MAX);
        let mut stdout = io::stdout().lock();
        stdout.write_all(&frame)?;
        stdout.flush()
    }
}

/// A terminal that does not wrap keeps overwriting its last column, which would turn `29s` into `2s`.
fn clipped(line: &str, columns: usize) -> String {
    if display_width(line) <= columns {
        return line.to_owned();
    }
    let mut ends = line.char_indices().map(|(end, _)| end);
    let kept = ends.rfind(|&end| display_width(&line[..end]) < columns).unwrap_or(0);
    format!("{}{Reset}…", &line[..kept])
}

fn urgency(state: State) -> u8 {
    match state {
        State::Down => 0,
        State::Failed => 1,
        State::Degraded => 2,
        State::Deploying => 3,
        State::Unknown => 4,
        State::Paused => 5,
        State::Ready | State::Idle | State::Suspended => 6,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_cut_says_so() {
        let line = format!("{}  29s", Tone::Good.paint("ready"));
        let shown = |columns| anstream::adapter::strip_str(&clipped(&line, columns)).to_string();
        assert_eq!([10, 9, 6, 3].map(shown), ["ready  29s", "ready  2…", "ready…", "re…"]);
    }
}
