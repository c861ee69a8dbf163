//! `adsum why`.

use adsum_model::WorkloadRef;
use adsum_model::api::Why;

use super::empty::{self, no_records};
use super::selection::{PastFlag, SelectionFlags};
use super::status;
use crate::output::{self, Format, why};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum why shop/checkout
  adsum why --env prod
  adsum why checkout -n shop --env prod -o json")]
pub(crate) struct Arguments {
    /// The workload. Without one, this is `adsum status`
    #[arg(value_name = "NS/NAME")]
    workload: Option<WorkloadRef>,
    /// How to print. wide names every location
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    selection: SelectionFlags,
}

pub(crate) async fn run(Arguments { workload, output: format, selection }: Arguments) -> anyhow::Result<()> {
    let Some(workload) = workload else {
        return status::run(status::Arguments { workload, past: PastFlag::default(), output: format, selection }).await;
    };
    let (filter, endpoint) = selection.open(Some(&workload))?;
    let answer: Why = endpoint.get("/v1/why", &filter).await?;
    output::print_data(format, &answer)?;
    if answer.states.is_empty() && answer.deleted.as_ref().is_none_or(Vec::is_empty) {
        empty::note(&no_records(&filter), &endpoint, &filter, &answer.unseen).await;
    } else if format.is_table() {
        output::print_lines(&why::lines(&answer, format == Format::Wide))?;
    }
    output::note_unseen(&answer.unseen);
    Ok(())
}
