//! `adsum diff`.

use adsum_model::WorkloadRef;
use adsum_model::api::Diff;

use super::empty::{self, no_records};
use super::selection::{Query, SelectionFlags};
use crate::output::{self, Format, diff};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum diff shop/checkout
  adsum diff shop/checkout --location us-1
  adsum diff shop/checkout --between staging,prod")]
pub(crate) struct Arguments {
    /// The workload
    #[arg(value_name = "NS/NAME")]
    workload: WorkloadRef,
    /// Compare two locations or environments, and not the wanted version with the one before
    #[arg(long, value_name = "A,B", value_parser = two_places)]
    between: Option<String>,
    /// How to print. wide names every location
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    selection: SelectionFlags,
}

fn two_places(text: &str) -> Result<String, &'static str> {
    match Vec::from_iter(text.split(',').map(str::trim))[..] {
        [one, other] if !one.is_empty() && !other.is_empty() && one != other => Ok(format!("{one},{other}")),
        _ => Err("name two locations or environments, as in staging,prod"),
    }
}

pub(crate) async fn run(Arguments { workload, between, output: format, selection }: Arguments) -> anyhow::Result<()> {
    let (filter, endpoint) = selection.open(Some(&workload))?;
    let answer: Diff = endpoint.get("/v1/diff", &Query::of(&filter, "between", between)).await?;
    output::print_data(format, &answer)?;
    let mut sides = answer.comparison.iter().flat_map(|comparison| &comparison.sides);
    if answer.changes.is_empty() && sides.all(|side| side.locations.is_empty() && side.without_template.is_empty()) {
        empty::note(&no_records(&filter), &endpoint, &filter, &answer.unseen).await;
    } else if format.is_table() {
        diff::print(&answer, format == Format::Wide)?;
    }
    output::note_unseen(&answer.unseen);
    Ok(())
}
