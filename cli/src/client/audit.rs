//! `adsum audit`.

use std::time::Duration;

use adsum_model::api::AuditLog;
use adsum_model::names::WorkloadRef;
use adsum_model::time::parse_duration;

use super::pages;
use super::selection::{LocationFlags, Query};
use crate::connection::Connection;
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
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    /// Only the token with this id
    #[arg(long, value_name = "ID", help_heading = "Selecting")]
    token: Option<String>,
    /// Only this namespace
    #[arg(short, long, value_name = "NS", help_heading = "Selecting")]
    namespace: Option<String>,
    #[command(flatten)]
    location_flags: LocationFlags,
    #[command(flatten)]
    connection: Connection,
}

#[derive(serde::Serialize)]
struct TokenQuery {
    token: Option<String>,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { workload, since, limit, output: format, token, namespace, location_flags, connection } = arguments;
    token.as_deref().map(super::tokens::check_id).transpose()?;
    let filter = location_flags.filter(workload.as_ref(), namespace)?;
    let endpoint = connection.for_client()?;
    let limit = limit as usize;
    let query = Query { filter: &filter, own: TokenQuery { token } };
    let log = pages::newest::<AuditLog>(&endpoint, &query, since, limit).await?;
    output::print_answer(format, &log, || audit::table(&log, format == Format::Wide))?;
    if log.next.is_some() {
        output::note("There are earlier ones; raise --limit.");
    } else if log.items.is_empty() {
        output::note(&format!("No attempts{}.", super::deployments::filter_text(&filter)));
    }
    Ok(())
}
