//! `adsum describe` and `adsum runs`: one workload, in depth.

use adsum_model::api::{Filter, RecordList};
use adsum_model::names::{LocationName, WorkloadRef};
use anyhow::ensure;

use super::Connection;
use super::deployments::{absence, fetch};
use crate::output::records::unseen_notes;
use crate::output::{self, Format, description, runs};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The workload
    #[arg(value_name = "NS/NAME")]
    workload: WorkloadRef,
    /// Only this location; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    location: Vec<LocationName>,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

fn filter(workload: &WorkloadRef, locations: &[LocationName]) -> Filter {
    let locations: Vec<&str> = locations.iter().map(LocationName::as_str).collect();
    let location = (!locations.is_empty()).then(|| locations.join(","));
    Filter { namespace: None, workload: Some(workload.to_string()), location }
}

fn note_gaps(list: &RecordList, filter: &Filter) {
    if list.items.is_empty() {
        output::note(&absence(filter, &list.suggestions));
    }
    unseen_notes(&list.unseen).iter().for_each(|note| output::note(note));
}

pub(crate) async fn describe(
    Arguments { workload, location, output: format, connection }: Arguments,
) -> anyhow::Result<()> {
    let filter = filter(&workload, &location);
    let list = fetch(&connection.for_client()?, &filter).await?;
    match format {
        Format::Table | Format::Wide => description::print(&list.items, list.time)?,
        _ => output::print(format, &list.items, Default::default)?,
    }
    note_gaps(&list, &filter);
    Ok(())
}

pub(crate) async fn runs(
    Arguments { workload, location, output: format, connection }: Arguments,
) -> anyhow::Result<()> {
    let (endpoint, asked) = (connection.for_client()?, filter(&workload, &location));
    // A bare name would resolve to a Deployment of the same name.
    let cron = WorkloadRef { kind: workload.kind.clone().or(Some("cronjob".into())), ..workload.clone() };
    let mut list = fetch(&endpoint, &filter(&cron, &location)).await?;
    if list.items.is_empty() {
        list = fetch(&endpoint, &asked).await?;
    }
    if let Some(record) = list.items.first() {
        let (has_runs, kind) = (record.workload_kind.answers_to("cronjob"), &record.workload_kind);
        ensure!(has_runs, "{workload} is a {kind}, and only a CronJob has runs; try `adsum describe {workload}`");
    }
    let rows = runs::rows(&list.items);
    output::print(format, &rows, || runs::table(&rows, list.time, format == Format::Wide))?;
    if rows.is_empty() && !list.items.is_empty() {
        output::note(&format!("No runs of {workload} yet."));
    }
    note_gaps(&list, &asked);
    Ok(())
}
