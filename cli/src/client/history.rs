//! `adsum history`.

use std::time::Duration;

use adsum_model::api::History;
use adsum_model::{Timestamp, WorkloadRef, name_versions, parse_duration};
use serde::Serialize;

use super::empty::{self, subject_text};
use super::pages;
use super::selection::{Query, SelectionFlags};
use crate::output::history::Columns;
use crate::output::{self, Format, history, post_mortem, records};
use crate::times::LocalTime;

const DEFAULT_LIMIT: u32 = 50;
/// Whoever names a period, or writes a post-mortem, wants all of it.
const LIMIT_OF_A_PERIOD: u32 = 10_000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum history shop/checkout
  adsum history --location eu-1 --since 2h
  adsum history -n shop --env prod --limit 500 -o json
  adsum history shop/checkout --from 'yesterday 14:00' --to 15:30 -o markdown")]
pub(crate) struct Arguments {
    /// Only this workload, and what happened to its locations
    #[arg(value_name = "NS/NAME")]
    workload: Option<WorkloadRef>,
    /// Only this last stretch of time, such as 2h
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with_all = ["from", "to"])]
    since: Option<Duration>,
    /// Only from this time on, such as 14:05, 'yesterday 9pm' or '2026-12-31 14:05 UTC'. TZ sets the zone
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    from: Option<String>,
    /// Only up to this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    to: Option<String>,
    /// The most transitions to show [default: 50, or 10000 with --from or -o markdown]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// How to print. markdown is for a post-mortem
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: HistoryFormat,
    #[command(flatten)]
    selection: SelectionFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum HistoryFormat {
    Table,
    Wide,
    Json,
    Yaml,
    Name,
    #[value(alias = "md")]
    Markdown,
}

#[derive(Serialize)]
struct Period {
    from: Option<Timestamp>,
    to: Option<Timestamp>,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { workload, since, from, to, limit, output: asked, selection } = arguments;
    let local = LocalTime::now();
    let from = from.map(|text| local.past("--from", &text)).transpose()?;
    let to = to.map(|text| local.end("--to", &text, from)).transpose()?;
    let format = match asked {
        HistoryFormat::Table => Some(Format::Table),
        HistoryFormat::Wide => Some(Format::Wide),
        HistoryFormat::Json => Some(Format::Json),
        HistoryFormat::Yaml => Some(Format::Yaml),
        HistoryFormat::Name => Some(Format::Name),
        HistoryFormat::Markdown => None,
    };
    let limit = limit.unwrap_or(if from.is_some() || format.is_none() { LIMIT_OF_A_PERIOD } else { DEFAULT_LIMIT });
    let (filter, endpoint) = selection.open(workload.as_ref())?;
    let read = async |own: Period, since, limit| {
        let query = Query { filter: &filter, own };
        pages::newest(&endpoint, "/v1/history", &query, since, limit, |it: &mut History| (&mut it.items, &mut it.next))
            .await
    };
    let mut answer = read(Period { from, to }, since, limit).await?;
    let Some(format) = format else {
        let subject = subject_text(&filter);
        if answer.items.is_empty() {
            empty::note("", &endpoint, &filter, &answer.unseen).await;
        }
        let from = from.or(since.map(|since| answer.time - since));
        // An outage may have begun before the period.
        if let Some(from) = from.filter(|_| answer.next.is_none()) {
            let before = Period { from: None, to: Some(from - Duration::from_millis(1)) };
            answer.items.extend(read(before, None, LIMIT_OF_A_PERIOD).await?.items);
        }
        name_versions(&mut answer.items);
        return output::write_answer(&post_mortem::markdown(&answer, &subject, (from, to)));
    };
    // Two versions of one label may have come in different pages.
    name_versions(&mut answer.items);
    let mut namespaces = answer.items.iter().filter_map(|it| it.namespace.as_ref());
    let workload = workload.is_none() || namespaces.next().is_some_and(|first| namespaces.any(|it| it != first));
    let columns = Columns { workload, time: from.or(to).is_some(), wide: format == Format::Wide };
    output::print(format, &answer, || history::table(&answer, columns))?;
    output::print_names(format, records::workload_names(answer.items.iter().filter_map(|it| it.key())))?;
    let bounds =
        [(" from ", from), (" to ", to)].map(|(word, time)| time.map(|time| word.to_owned() + &local.show(time)));
    let period = String::from_iter(bounds.into_iter().flatten());
    if answer.next.is_some() {
        output::note("There are earlier ones; raise --limit.");
    } else if answer.items.is_empty() {
        let sentence = format!("No transitions{}{period}.", subject_text(&filter));
        empty::note(&sentence, &endpoint, &filter, &answer.unseen).await;
    } else if answer.items.iter().all(|it| it.workload.is_none()) {
        // What happened to the locations is listed for any namespace, even one that is mistyped.
        empty::note("", &endpoint, &filter, &answer.unseen).await;
    }
    answer
        .kept_since
        .iter()
        .for_each(|time| output::note(format!("Nothing is kept from before {}.", local.show(*time))));
    output::note_unseen(&answer.unseen);
    Ok(())
}
