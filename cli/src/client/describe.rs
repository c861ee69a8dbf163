//! `adsum describe` and `adsum runs`: one workload, in depth.

use adsum_model::{Kind, Record, WorkloadRef};
use anyhow::bail;

use super::deployments::{Listing, fetch, note_gaps};
use super::selection::SelectionFlags;
use crate::output::{self, Format, description, records, runs};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The workload
    #[arg(value_name = "NS/NAME")]
    pub(super) workload: WorkloadRef,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list())]
    pub(super) output: Format,
    #[command(flatten)]
    pub(super) selection: SelectionFlags,
}

pub(crate) async fn describe(Arguments { workload, selection, output: format }: Arguments) -> anyhow::Result<()> {
    let (filter, endpoint) = selection.open(Some(&workload))?;
    let list = fetch(&endpoint, &filter).await?;
    match format {
        Format::Table | Format::Wide => description::print(&list.items, list.time)?,
        Format::Name => output::print_names(format, records::record_names(&list.items))?,
        _ => output::print_data(format, &Listing::of(&list.items, &list))?,
    }
    note_gaps(&endpoint, &filter, &list).await;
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
    output::print_names(format, rows.iter().map(|row| &row.run.name))?;
    if rows.is_empty() && !list.items.is_empty() {
        output::note(format!("No runs of {workload} yet."));
    }
    note_gaps(&endpoint, &asked, &list).await;
    Ok(())
}
