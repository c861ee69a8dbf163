//! What reaches the terminal. Text from a cluster is made printable here, whatever the servers did to it.

pub(crate) mod description;
pub(crate) mod records;
pub(crate) mod runs;
pub(crate) mod screen;
pub(crate) mod table;

use std::io::{IsTerminal, Write};

use adsum_model::text::printable;
use serde::Serialize;

use self::table::Table;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Table,
    Wide,
    Json,
    Yaml,
}

#[derive(Serialize)]
struct Items<'a, T> {
    items: &'a [T],
}

/// Prints a list. An empty table prints nothing.
pub(crate) fn print<T: Serialize>(format: Format, items: &[T], table: impl FnOnce() -> Table) -> anyhow::Result<()> {
    let text = match format {
        Format::Json => escaped(&serde_json::to_string_pretty(&Items { items })?) + "\n",
        Format::Yaml => yaml(&Items { items })?,
        _ if items.is_empty() => String::new(),
        _ => table()
            .render(terminal_size().map(|(columns, _)| columns))
            .concat()
            .iter()
            .map(|line| format!("{line}\n"))
            .collect(),
    };
    Ok(anstream::stdout().write_all(text.as_bytes())?)
}

pub(crate) fn json_line(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(escaped(&serde_json::to_string(value)?))
}

pub(crate) fn yaml(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

/// JSON escapes only the first 32 control codes, and a terminal obeys the rest too.
fn escaped(json: &str) -> String {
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
pub(crate) fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}

/// Columns and rows, if the output is a terminal that knows them.
fn terminal_size() -> Option<(usize, usize)> {
    let size = std::io::stdout().is_terminal().then(crossterm::terminal::size)?.ok();
    size.filter(|(columns, rows)| *columns > 0 && *rows > 0).map(|(columns, rows)| (columns.into(), rows.into()))
}
