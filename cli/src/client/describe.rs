//! `adsum describe` and `adsum runs`: one workload, in depth.

use adsum_model::{Kind, Record, WorkloadRef};
use anyhow::bail;

use super::deployments::{Listing, fetch, note_gaps};
use super::selection::SelectionFlags;
use crate::output::{self, Format, description, runs};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The workload
    #[arg(value_name = "NS/NAME")]
    pub(super) workload: WorkloadRef,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub(super) output: Format,
    #[command(flatten)]
    pub(super) selection: SelectionFlags,
}

pub(crate) async fn describe(Arguments { workload, selection, output: format }: Arguments) -> anyhow::Result<()> {
    let (filter, endpoint) = selection.open(Some(&workload))?;
    let list = fetch(&endpoint, &filter).await?;
    match format {
        Format::Table | Format::Wide => description::print(&list.items, list.time)?,
        _ => output::print_data(format, &Listing::of(&list.items, &list))?,
    }
    note_gaps(&list, &filter);
    Ok(())
}

pub(crate) async fn runs(Arguments { workload, selection, output: format }: Arguments) -> anyhow::Result<()> {
    let (asked, endpoint) = selection.open(Some(&workload))?;
    let mut list = fetch(&endpoint, &asked).await?;
    let other_kind = list.items.first().map(|record| record.workload_kind.clone());
    let may_have_runs =
        |it: &Record| it.status.job_executions.is_some() || [Kind::CRON_JOB, Kind::JOB].contains(&it.workload_kind);
    list.items.retain(may_have_runs);
    if let Some(kind) = other_kind.filter(|_| list.items.is_empty()) {
        bail!("{workload} is a {kind}, which has no runs; try `adsum describe {workload}`");
    }
    let rows = runs::rows(&list.items);
    output::print(format, &Listing::of(&rows, &list), || runs::table(&rows, list.time, format == Format::Wide))?;
    if rows.is_empty() && !list.items.is_empty() {
        output::note(format!("No runs of {workload} yet."));
    }
    note_gaps(&list, &asked);
    Ok(())
}
