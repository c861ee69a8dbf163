//! `adsum audit`.

use std::time::Duration;

use adsum_model::api::AuditLog;
use adsum_model::{WorkloadRef, parse_duration};

use super::empty::{self, subject_text};
use super::pages;
use super::selection::{LocationFlags, Query};
use crate::output::{self, Format, audit};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum audit
  adsum audit shop/checkout --location eu-1 --since 24h
  adsum audit --token 3f9c01d27a6b -o json")]
pub(crate) struct Arguments {
    /// Only this workload
    #[arg(value_name = "NS/NAME")]
    workload: Option<WorkloadRef>,
    /// Only this last stretch of time, such as 24h
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    since: Option<Duration>,
    /// The most entries to show
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list())]
    output: Format,
    /// Only the token with this id
    #[arg(long, value_name = "ID", help_heading = "Selecting")]
    token: Option<String>,
    /// Only this namespace
    #[arg(short, long, value_name = "NS", help_heading = "Selecting")]
    namespace: Option<String>,
    #[command(flatten)]
    selection: LocationFlags,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { workload, since, limit, output: format, token, namespace, selection } = arguments;
    token.as_deref().map(super::tokens::check_id).transpose()?;
    let filter = selection.filter(workload.as_ref(), namespace)?;
    let endpoint = selection.connection.for_client()?;
    let query = Query::of(&filter, "token", token);
    let log =
        pages::newest(&endpoint, "/v1/audit", &query, since, limit, |it: &mut AuditLog| (&mut it.items, &mut it.next))
            .await?;
    output::print(format, &log, || audit::table(&log, format == Format::Wide))?;
    output::print_names(format, log.items.iter().map(|it| format!("{}/{}", it.namespace, it.workload)))?;
    if log.next.is_some() {
        output::note("There are earlier ones; raise --limit.");
    } else if log.items.is_empty() {
        empty::note(&format!("No attempts{}.", subject_text(&filter)), &endpoint, &filter, &[]).await;
    }
    Ok(())
}
