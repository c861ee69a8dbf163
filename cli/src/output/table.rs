//! Columns without borders. The last column holds prose, and is wrapped to fit a terminal. If that is not enough,
//! so are the widest of the others, and then the last ones move to lines below their row.

use std::borrow::Cow;

use adsum_model::printable;
use clap::builder::styling::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

pub(super) const GAP: usize = 2;
/// With less room than this beside the other columns, prose goes on lines of its own.
const NARROWEST_PROSE: usize = 24;
/// No column is wrapped to less than this.
const NARROWEST_COLUMN: usize = 10;
const INDENT: usize = 4;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Heading,
    Good,
    Busy,
    Warning,
    Bad,
    Unknown,
    Faint,
}

impl Tone {
    pub(crate) fn paint(self, text: &str) -> String {
        let style = match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Busy => AnsiColor::Cyan.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
            Self::Unknown => AnsiColor::Magenta.on_default(),
            Self::Faint => Style::new().dimmed(),
        };
        format!("{style}{text}{style:#}")
    }
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub(super) lines: Vec<(String, Tone)>,
}

impl Cell {
    pub(crate) fn new(text: impl ToString) -> Self {
        Self::stacked([(text.to_string(), Tone::Plain)])
    }

    pub(crate) fn or_dash(text: Option<impl ToString>) -> Self {
        text.map_or_else(|| Self::new("-"), Self::new)
    }

    pub(crate) fn dash_if_empty(text: impl ToString) -> Self {
        Self::or_dash(Some(text.to_string()).filter(|text| !text.is_empty()))
    }

    pub(crate) fn stacked(lines: impl IntoIterator<Item = (impl AsRef<str>, Tone)>) -> Self {
        Self { lines: lines.into_iter().map(|(text, tone)| (printable(text.as_ref()).into_owned(), tone)).collect() }
    }

    pub(crate) fn toned(mut self, tone: Tone) -> Self {
        self.lines.iter_mut().for_each(|line| line.1 = tone);
        self
    }

    pub(super) fn width(&self) -> usize {
        self.lines.iter().map(|(text, _)| text.width()).max().unwrap_or(0)
    }

    fn wrapped(&self, width: usize) -> Self {
        let wrap = |(text, tone): &(String, Tone)| {
            between_words(text, width).into_iter().map(|line| (line.into_owned(), *tone)).collect::<Vec<_>>()
        };
        Self { lines: self.lines.iter().filter(|(text, _)| !text.is_empty()).flat_map(wrap).collect() }
    }
}

#[derive(Default)]
pub(crate) struct Table {
    /// The heading, then the body.
    pub(crate) rows: Vec<Vec<Cell>>,
    /// It has no prose, and is as wide as it is.
    pub(super) unwrapped: bool,
}

impl Table {
    pub(crate) fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self::default()
            .with_rows([headings.into_iter().map(|heading| Cell::new(heading).toned(Tone::Heading)).collect()])
    }

    pub(crate) fn with_rows(mut self, rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        self.rows.extend(rows);
        self
    }

    fn widths(&self) -> Vec<usize> {
        let widest = |column: usize| self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        (0..self.rows.first().map_or(0, Vec::len)).map(widest).collect()
    }

    /// With nothing wrapped.
    pub(crate) fn width(&self) -> usize {
        span(&self.widths())
    }

    /// Without the columns that have these headings.
    pub(crate) fn without(mut self, headings: &[&str]) -> Self {
        let is_kept = |heading: &Cell| !heading.lines.iter().any(|(text, _)| headings.contains(&text.as_str()));
        let kept: Vec<bool> = self.rows.first().into_iter().flatten().map(is_kept).collect();
        for row in &mut self.rows {
            let mut kept = kept.iter();
            row.retain(|_| kept.next() == Some(&true));
        }
        self
    }

    /// Without them only if `hidden`.
    pub(crate) fn without_if(self, hidden: bool, headings: &[&str]) -> Self {
        if hidden { self.without(headings) } else { self }
    }

    /// All of its lines; none if it has no body.
    pub(crate) fn lines(&self, columns: Option<usize>) -> impl Iterator<Item = String> + use<> {
        if self.rows.len() > 1 { self.render(columns) } else { Vec::new() }.into_iter().flatten()
    }

    /// The lines of each row.
    pub(crate) fn render(&self, columns: Option<usize>) -> Vec<Vec<String>> {
        let columns = columns.filter(|_| !self.unwrapped);
        let mut widths = self.widths();
        widths.pop();
        if let Some(columns) = columns {
            widths = self.narrowed(widths, columns);
        }
        let room = columns.map(|columns| columns.saturating_sub(widths.iter().map(|width| width + GAP).sum()));
        // A name or an image that is broken over two lines cannot be copied.
        let is_whole_in = |prose: &Cell, room: usize| {
            let mut words = prose.lines.iter().flat_map(|(text, _)| text.split(' ')).map(UnicodeWidthStr::width);
            words.all(|width| width <= room || width + INDENT > columns.unwrap_or_default())
        };
        let fit = |(it, &width): (&Cell, &usize)| if it.width() > width { it.wrapped(width) } else { it.clone() };
        let render = |(position, row): (usize, &Vec<Cell>)| {
            let cells = &Vec::from_iter(row.iter().zip(&widths).map(fit));
            match (room.zip(columns), &row[widths.len()..]) {
                (None, [prose]) => side_by_side(cells, &widths, prose),
                (Some((room @ NARROWEST_PROSE.., _)), [prose]) if is_whole_in(prose, room) => {
                    side_by_side(cells, &widths, &prose.wrapped(room))
                }
                (_, rest) => {
                    let below = if position == 0 { Cell::default() } else { self.folded(rest) };
                    let below = below.wrapped(columns.unwrap_or_default().saturating_sub(INDENT));
                    let below = below.lines.iter().map(|(text, tone)| format!("{:INDENT$}{}", "", tone.paint(text)));
                    side_by_side(cells, &widths, &Cell::default()).into_iter().chain(below).collect()
                }
            }
        };
        self.rows.iter().enumerate().map(render).collect()
    }

    /// The widths of as many columns as fit once the widest are wrapped between words.
    fn narrowed(&self, mut widths: Vec<usize>, columns: usize) -> Vec<usize> {
        let longest_word = |column: usize| {
            let words = self.rows.iter().flat_map(|row| &row[column].lines).flat_map(|(text, _)| text.split(' '));
            words.map(UnicodeWidthStr::width).max().unwrap_or(0).max(NARROWEST_COLUMN).min(widths[column]).min(columns)
        };
        let mut least: Vec<usize> = (0..widths.len()).map(longest_word).collect();
        while span(&least) > columns && least.pop().is_some() {
            widths.pop();
        }
        while span(&widths) > columns
            && let Some((widest, _)) = widths.iter_mut().zip(&least).filter(|(width, least)| **width > **least).max()
        {
            *widest -= 1;
        }
        widths
    }

    /// The last cells of a row, for the lines below it. All but the prose are named by their headings.
    fn folded(&self, cells: &[Cell]) -> Cell {
        let Some(((prose, cells), headings)) = cells.split_last().zip(self.rows.first()) else {
            return Cell::default();
        };
        let headings = headings[headings.len() - 1 - cells.len()..].iter().flat_map(|it| it.lines.first());
        let named = cells.iter().zip(headings).flat_map(|(cell, (heading, _))| {
            let filled = cell.lines.iter().filter(|(text, _)| text != "-");
            filled.map(move |(text, tone)| (format!("{}: {text}", heading.to_lowercase()), *tone))
        });
        Cell { lines: named.chain(prose.lines.iter().cloned()).collect() }
    }
}

/// Wraps at spaces, and not at the dashes within names.
pub(super) fn between_words(text: &str, width: usize) -> Vec<Cow<'_, str>> {
    textwrap::wrap(text, textwrap::Options::new(width.max(1)).word_splitter(textwrap::WordSplitter::NoHyphenation))
}

fn span(widths: &[usize]) -> usize {
    widths.iter().map(|width| width + GAP).sum::<usize>().saturating_sub(GAP)
}

fn side_by_side(cells: &[Cell], widths: &[usize], last: &Cell) -> Vec<String> {
    let all = || cells.iter().chain([last]);
    let line = |number: usize| {
        let mut line = String::new();
        for (cell, width) in all().zip(widths.iter().chain([&0])) {
            let (text, tone) = cell.lines.get(number).map_or(("", Tone::Plain), |(text, tone)| (text, *tone));
            if !text.is_empty() {
                line.push_str(&tone.paint(text));
            }
            line.push_str(&" ".repeat(width.saturating_sub(text.width()) + GAP));
        }
        line.trim_end().to_owned()
    };
    (0..all().map(|cell| cell.lines.len()).max().unwrap_or(0)).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(name: &str, message: &str, columns: Option<usize>) -> Vec<String> {
        let mut table = Table::new(["NAME", "MESSAGE"]);
        table.rows.push(vec![Cell::new(name), Cell::new(message)]);
        table.render(columns).concat().iter().map(|line| anstream::adapter::strip_str(line).to_string()).collect()
    }

    #[test]
    fn prose_wraps_beside_the_columns_or_below_them() {
        let message = "container app exited with code 1";
        assert_eq!(lines("eu", message, None), ["NAME  MESSAGE", "eu    container app exited with code 1"]);
        assert_eq!(lines("eu", message, Some(31))[1..], ["eu    container app exited with", "      code 1"]);
        assert_eq!(lines("eu", message, Some(25)), ["NAME", "eu", "    container app exited", "    with code 1"]);
    }

    #[test]
    fn a_name_in_prose_stays_on_one_line() {
        assert_eq!(
            lines("eu", "not ready in zone eu-west-1-a", Some(32))[1..],
            ["eu    not ready in zone", "      eu-west-1-a"]
        );
        let image = "registry.example/shop/checkout:2.4.0";
        assert_eq!(lines("container app", image, Some(44))[1..], ["container app", &format!("    {image}")]);
    }

    #[test]
    fn a_column_that_cannot_fit_is_wrapped_and_loses_nothing() {
        assert_eq!(
            lines("3 ready, 1 deploying, 2 failed", "", Some(22)),
            ["NAME", "3 ready, 1 deploying,", "2 failed"]
        );
    }

    #[test]
    fn columns_that_still_do_not_fit_move_below_their_row() {
        let mut table = Table::new(["LOCATION", "LINK", "COLLECTOR", "KUBERNETES", "MESSAGE"]);
        table.rows.push(["store-114", "disconnected", "0.1.0", "-", "it is gone"].map(Cell::new).into());
        let lines = |columns| {
            Vec::from_iter(
                table.render(Some(columns)).concat().iter().map(|it| anstream::adapter::strip_str(it).to_string()),
            )
        };
        assert_eq!(lines(25), ["LOCATION   LINK", "store-114  disconnected", "    collector: 0.1.0", "    it is gone"]);
        assert!((5..80).all(|columns| lines(columns).iter().all(|line| line.len() <= columns)));
    }

    #[test]
    fn control_codes_are_shown_and_not_obeyed() {
        assert_eq!(lines("日本語", "a\x1b[2J\nb", None), ["NAME    MESSAGE", "日本語  a\u{fffd}[2J\u{fffd}b"]);
    }
}
