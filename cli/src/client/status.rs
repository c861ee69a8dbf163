//! `adsum status`.

use adsum_model::WorkloadRef;
use adsum_model::api::FleetStatus;

use super::empty::{self, subject_text};
use super::selection::{PastFlag, Query, SelectionFlags, as_flags};
use crate::output::{self, Format, status};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum status
  adsum status --env prod -n shop
  adsum status --at 'yesterday 14:05'")]
pub(crate) struct Arguments {
    /// Only this workload
    #[arg(value_name = "NS/NAME")]
    pub(super) workload: Option<WorkloadRef>,
    #[command(flatten)]
    pub(super) past: PastFlag,
    /// How to print. wide shows more of each section
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub(super) output: Format,
    #[command(flatten)]
    pub(super) selection: SelectionFlags,
}

pub(crate) async fn run(Arguments { workload, past, output: format, selection }: Arguments) -> anyhow::Result<()> {
    let at = past.time()?;
    let (filter, endpoint) = selection.open(workload.as_ref())?;
    let answer: FleetStatus = endpoint.get("/v1/status", &Query::of(&filter, "at", at)).await?;
    output::print_data(format, &answer)?;
    if format.is_table() {
        let selected = subject_text(&filter);
        let flags = filter.workload.as_ref().map(|it| format!(" {it}")).unwrap_or_default() + &as_flags(&filter);
        let wide = format == Format::Wide;
        status::print(&answer, status::Options { selected: &selected, flags: &flags, is_past: at.is_some(), wide })?;
    }
    if answer.overview.states.is_empty() {
        empty::note("", &endpoint, &filter, &answer.unseen).await;
    }
    Ok(())
}
