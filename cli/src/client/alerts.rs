//! `adsum alerts`.

use adsum_model::api::{Alert, AlertList, ReceiverList};
use anyhow::{bail, ensure};

use super::empty::{self, filter_text};
use super::selection::{LocationFlags, Query};
use crate::exit::Exit;
use crate::output::{self, Format, alerts};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum alerts
  adsum alerts --env prod --resolved
  adsum alerts test")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Also those that were resolved in the last seven days
    #[arg(long)]
    resolved: bool,
    /// How to print. name gives the workload or else the locations that each firing alert is about
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list(), global = true)]
    output: Format,
    /// Only what affects this namespace
    #[arg(short, long, value_name = "NS", help_heading = "Selecting")]
    namespace: Option<String>,
    #[command(flatten)]
    selection: LocationFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send every receiver a test alert, and fail if one does not take it
    Test,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { action, resolved, output: format, namespace, selection } = arguments;
    let filter = selection.filter(None, namespace)?;
    if let Some(Action::Test) = action {
        if resolved || filter != Default::default() {
            bail!(Exit::usage("a test goes to every receiver, and takes no filter"));
        }
        let tried: ReceiverList = selection.connection.for_client()?.post("/v1/alerts/test", &()).await?;
        output::print(format, &tried, || alerts::tried(&tried.items))?;
        output::print_names(format, tried.items.iter().map(|it| &it.name))?;
        ensure!(!tried.items.is_empty(), "{}", alerts::NO_RECEIVER);
        let failed = tried.items.iter().filter(|it| it.error.is_some()).count();
        ensure!(failed == 0, "the test did not reach {failed} of {}", tried.items.len());
        return Ok(());
    }
    let query = Query::of(&filter, "resolved", resolved);
    let endpoint = selection.connection.for_client()?;
    let list: AlertList = endpoint.get("/v1/alerts", &query).await?;
    output::print(format, &list, || alerts::table(&list, format == Format::Wide))?;
    output::print_names(format, list.items.iter().flat_map(subjects))?;
    if list.items.is_empty() && list.held.is_empty() && list.fault.is_none() {
        empty::note(&format!("No alerts{}.", filter_text(&filter)), &endpoint, &filter, &[]).await;
    } else if list.items.iter().all(|it| it.workload.is_none()) {
        // A location's alerts are listed for any namespace, even one that is mistyped.
        empty::note("", &endpoint, &filter, &[]).await;
    }
    alerts::notes(&list).iter().for_each(output::note);
    Ok(())
}

fn subjects(alert: &Alert) -> Vec<String> {
    match &alert.workload {
        Some(workload) => vec![format!("{}/{}", workload.namespace, workload.name)],
        None => alert.locations.iter().map(ToString::to_string).collect(),
    }
}
