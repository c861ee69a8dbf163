//! What reaches the terminal. Text from a cluster is made printable here, whatever the servers did to it.

pub(crate) mod alerts;
pub(crate) mod audit;
pub(crate) mod certificates;
pub(crate) mod commit;
pub(crate) mod description;
pub(crate) mod diff;
pub(crate) mod gate;
pub(crate) mod history;
pub(crate) mod matrix;
pub(crate) mod post_mortem;
pub(crate) mod records;
pub(crate) mod releases;
pub(crate) mod runs;
pub(crate) mod screen;
pub(crate) mod status;
pub(crate) mod table;
pub(crate) mod why;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};

use adsum_model::api::Unseen;
use adsum_model::{first_few, printable};
use anyhow::anyhow;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use self::table::{Table, Tone};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Table,
    Wide,
    Json,
    Yaml,
    /// Only lists take it.
    #[value(skip)]
    Name,
}

impl Format {
    /// Parses `-o` for a command that lists things.
    pub(crate) fn of_a_list() -> impl TypedValueParser<Value = Self> {
        PossibleValuesParser::new(["table", "wide", "json", "yaml", "name"]).map(|word| Self::named(&word))
    }

    pub(crate) fn named(word: &str) -> Self {
        clap::ValueEnum::from_str(word, false).unwrap_or(Self::Name)
    }

    pub(crate) fn is_table(self) -> bool {
        matches!(self, Self::Table | Self::Wide)
    }
}

pub(crate) fn print_list(format: Format, items: &impl Serialize, table: impl FnOnce() -> Table) -> anyhow::Result<()> {
    print(format, &BTreeMap::from([("items", items)]), table)
}

/// Prints an answer whole, or its table. An empty table prints nothing.
pub(crate) fn print(format: Format, answer: &impl Serialize, table: impl FnOnce() -> Table) -> anyhow::Result<()> {
    write_answer(&render(format, answer, table)?)
}

pub(crate) fn render(format: Format, answer: &impl Serialize, table: impl FnOnce() -> Table) -> anyhow::Result<String> {
    Ok(match format {
        Format::Json => escaped(&serde_json::to_string_pretty(answer)?) + "\n",
        Format::Yaml => serde_saphyr::to_string(answer)?,
        Format::Name => String::new(),
        Format::Table | Format::Wide => table().lines(terminal_size().unzip().0).map(|line| line + "\n").collect(),
    })
}

/// Prints a text that holds a new token. Since that is shown only once, a closed pipe is a failure here.
pub(crate) fn print_token(text: &str, id: &str) -> anyhow::Result<()> {
    let lost = |error| anyhow!("cannot print the new token: {error}; remove it with `adsum token revoke {id}`");
    std::io::stdout().write_all(text.as_bytes()).map_err(lost)
}

/// With `-o name`, prints each name once, on a line of its own.
pub(crate) fn print_names(format: Format, names: impl IntoIterator<Item = impl ToString>) -> anyhow::Result<()> {
    if format != Format::Name {
        return Ok(());
    }
    let mut printed = HashSet::new();
    let names = names.into_iter().map(|it| it.to_string()).filter(|it| printed.insert(it.clone()));
    write_answer(&printable_lines(names))
}

pub(crate) fn printable_lines(lines: impl Iterator<Item = impl AsRef<str>>) -> String {
    lines.map(|line| printable(line.as_ref()).into_owned() + "\n").collect()
}

/// A reader that has had enough does not end the command, whose exit code must still say whether it succeeded.
pub(crate) fn write_answer(text: &str) -> anyhow::Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints an answer as JSON or YAML, and nothing in another format.
pub(crate) fn print_data(format: Format, answer: &impl Serialize) -> anyhow::Result<()> {
    print(format, answer, Table::default)
}

/// Prints what was changed, or says it in a sentence.
pub(crate) fn print_done(format: Format, answer: &impl Serialize, sentence: &str) -> anyhow::Result<()> {
    if format.is_table() { print_lines(&[(sentence.to_owned(), Tone::Plain)]) } else { print_data(format, answer) }
}

/// Prints sentences, wrapped to fit a terminal.
pub(crate) fn print_lines(lines: &[(String, Tone)]) -> anyhow::Result<()> {
    let wrapped = wrapped(lines, terminal_size().map_or(usize::MAX, |(columns, _)| columns));
    write_answer(&String::from_iter(wrapped.into_iter().map(|line| line + "\n")))
}

/// A table's lines, indented to stand below a heading; none if it has no body.
fn indented(table: &Table, with_headings: bool) -> String {
    let rows = table.render(terminal_size().map(|(columns, _)| columns.saturating_sub(2)));
    let shown = rows.iter().skip(usize::from(!with_headings)).filter(|_| rows.len() > 1);
    shown.flatten().map(|line| format!("  {line}\n")).collect()
}

fn print_indented(table: &Table, with_headings: bool) -> anyhow::Result<()> {
    write_answer(&indented(table, with_headings))
}

/// All of them, or the first few.
fn listed(items: &[impl Display], all: bool) -> String {
    if all { Vec::from_iter(items.iter().map(ToString::to_string)).join(", ") } else { first_few(items) }
}

fn wrapped(lines: &[(String, Tone)], columns: usize) -> Vec<String> {
    let each = |(line, tone): &(String, Tone)| {
        // A line with columns goes on below its last, unless that leaves too little room.
        let last_column = line.rfind("  ").map(|gap| gap + 2).filter(|start| *start < columns / 3);
        let indent = " ".repeat(last_column.unwrap_or(0).max(4));
        let options = textwrap::Options::new(columns).subsequent_indent(&indent);
        let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
        Vec::from_iter(textwrap::wrap(&printable(line), options).iter().map(|it| tone.paint(it)))
    };
    lines.iter().flat_map(each).collect()
}

/// JSON escapes only the first 32 control codes, and a terminal obeys the rest too.
pub(crate) fn escaped(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}' => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => safe.push(c),
        }
    }
    safe
}

/// Says something beside the output, where it cannot spoil a pipe.
pub(crate) fn note(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", printable(text.as_ref()));
}

/// Prints a line for whoever started the command. A closed output is no reason to stop serving, or to fail.
pub(crate) fn say(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub(crate) fn note_unseen(unseen: &[Unseen]) {
    records::unseen_notes(unseen).iter().for_each(note);
}

/// Columns and rows, if the output is a terminal that knows them.
fn terminal_size() -> Option<(usize, usize)> {
    let size = std::io::stdout().is_terminal().then(crossterm::terminal::size)?.ok();
    size.filter(|(columns, rows)| *columns > 0 && *rows > 0).map(|(columns, rows)| (columns.into(), rows.into()))
}
