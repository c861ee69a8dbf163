//! `adsum logs`.

use std::io::IsTerminal;
use std::mem::take;
use std::time::Duration;

use adsum_model::encoding::Utf8Stream;
use adsum_model::session::{Action, Logs};
use adsum_model::{Text, first_few, parse_duration, printable};
use anstream::adapter::StripBytes;
use bytes::Bytes;

use super::{IfSeveral, ReplicaFlags, stdio};
use crate::connection::Connection;
use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "Unless told, it reads the failing replica and container, and after a crash the run that crashed.
Of the locations that --env or -l selects, it takes the one where the workload is worst off.

Examples:
  adsum logs shop/checkout --location us-1
  adsum logs shop/checkout --env prod
  adsum logs shop/checkout --location eu-1 -f --tail 20
  adsum logs shop/report --location eu-1 --replica report-29471040-x7k2p"
)]
pub(crate) struct Arguments {
    /// Go on until the container ends
    #[arg(short, long)]
    follow: bool,
    /// Read the last run that ended
    #[arg(short, long)]
    previous: bool,
    /// Read the present run, even after a crash
    #[arg(long, conflicts_with = "previous")]
    current: bool,
    /// Only this many last lines
    #[arg(long, value_name = "N")]
    tail: Option<u32>,
    /// Only this last stretch of time, such as 10m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    since: Option<Duration>,
    /// Begin each line with its time
    #[arg(long)]
    timestamps: bool,
    /// Do not say which replica was chosen
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    target: ReplicaFlags,
    /// This container [default: the failing one, else the workload's first]
    #[arg(short, long, value_name = "NAME", help_heading = "Selecting")]
    container: Option<Text>,
    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { follow, previous, current, tail, since, timestamps, quiet, target, container, connection } =
        arguments;
    let since_seconds = since.map(|since| u32::try_from(since.as_secs()).unwrap_or(u32::MAX));
    let previous = (previous || current).then_some(previous);
    let logs = Logs { follow, previous, prefer_crashed: false, tail, since_seconds, timestamps };
    let target = target.resolve(container, connection, IfSeveral::TakeTheWorst).await?;
    if !quiet && !target.passed_over.is_empty() {
        output::note(format!("Chose {}. For {}, pass --location.", target.location, first_few(&target.passed_over)));
    }
    let (chosen, _input, output) = target.open(Action::Logs(logs)).await?;
    if !quiet {
        chosen.note.iter().for_each(|note| output::note(format!("Passed over: {note}")));
        let what = match (chosen.previous, chosen.restarted) {
            (true, true) => "Previous run of",
            (true, false) => "Last run of",
            (false, _) => "Log of",
        };
        let problem = chosen.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
        output::note(format!("{what} container {} of {}{problem}", chosen.container, target.describe(&chosen)));
    }
    let mut filter = std::io::stdout().is_terminal().then(LogFilter::default);
    stdio::print(output, |data| filter.as_mut().map_or(data.clone(), |filter| filter.printable_text(&data))).await?;
    if follow && !chosen.previous && !quiet {
        output::note("The container has ended.");
    }
    Ok(())
}

/// The ways in which a program goes back to write over its line, other than a carriage return.
const RETURNS: [&str; 4] = ["\x08", "\x1b[G", "\x1b[0G", "\x1b[1G"];

/// Anyone who can reach a program can often write to its log, so a terminal is not given that to obey. What would write
/// over a line gets a line of its own.
#[derive(Default)]
struct LogFilter {
    text: Utf8Stream,
    escapes: StripBytes,
    line_has_text: bool,
    has_returned: bool,
}

impl LogFilter {
    fn printable_text(&mut self, data: &[u8]) -> Bytes {
        let mut shown = String::with_capacity(data.len());
        let text = RETURNS.iter().fold(self.text.decode(data), |text, it| text.replace(it, "\r"));
        for part in text.split_inclusive(['\r', '\n']) {
            let words =
                Vec::from_iter(self.escapes.strip_next(part.trim_end_matches(['\r', '\n']).as_bytes())).concat();
            if !words.is_empty() {
                if take(&mut self.has_returned) && self.line_has_text {
                    shown.push('\n');
                }
                self.line_has_text = true;
                shown += &Vec::from_iter(String::from_utf8_lossy(&words).split('\t').map(printable)).join("\t");
            }
            self.has_returned |= part.ends_with('\r');
            if part.ends_with('\n') {
                // A sequence that is never closed must not hide the lines after it.
                self.escapes = StripBytes::new();
                self.line_has_text = false;
                shown.push('\n');
            }
        }
        shown.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(pieces: &[&[u8]], expected: &str) {
        let mut filter = LogFilter::default();
        let shown = Vec::from_iter(pieces.iter().map(|piece| filter.printable_text(piece))).concat();
        assert_eq!(String::from_utf8(shown).unwrap(), expected);
    }

    #[test]
    fn a_terminal_gets_a_logs_text_and_none_of_its_commands() {
        check(&[b"\x1b[3", b"1mred\x1b[0m\t\xc3", b"\xa9\r\n\x1b]0;title\nnext\xc2\x9b\n"], "red\té\n\nnext\u{fffd}\n");
    }

    #[test]
    fn each_step_of_a_progress_line_gets_a_line() {
        check(&[b"\r10%\r", b"\x1b[K20%\x08\x08\x0830%\x1b[2K\x1b[1G40%\r", b"\ndone\n"], "10%\n20%\n30%\n40%\ndone\n");
    }
}
