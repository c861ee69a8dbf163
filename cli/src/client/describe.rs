//! `adsum describe` and `adsum runs`: one workload, in depth.

use adsum_model::WorkloadRef;
use adsum_model::api::Filter;
use anyhow::ensure;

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
    // A bare name would resolve to a Deployment of the same name.
    let cron = WorkloadRef { kind: workload.kind.clone().or(Some("cronjob".into())), ..workload.clone() };
    let mut list = fetch(&endpoint, &Filter { workload: Some(cron.to_string()), ..asked.clone() }).await?;
    if list.items.is_empty() {
        list = fetch(&endpoint, &asked).await?;
    }
    if let Some(record) = list.items.first() {
        let has_runs = record.workload_kind.is_named("cronjob");
        let kind = &record.workload_kind;
        ensure!(has_runs, "{workload} is a {kind}, and only a CronJob has runs; try `adsum describe {workload}`");
    }
    let rows = runs::rows(&list.items);
    output::print(format, &Listing::of(&rows, &list), || runs::table(&rows, list.time, format == Format::Wide))?;
    if rows.is_empty() && !list.items.is_empty() {
        output::note(format!("No runs of {workload} yet."));
    }
    note_gaps(&list, &asked);
    Ok(())
}
