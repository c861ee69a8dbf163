//! `adsum matrix`.

use adsum_model::api::{Axis, Matrix, MatrixQuery, NO_ENVIRONMENT, StateOrMissing};
use adsum_model::{ImagePattern, WorkloadKey, WorkloadRef};

use super::list_item;
use super::selection::{PastFlag, Query, SelectionFlags, joined};
use super::{empty, environments, pages};
use crate::output::{self, Format, matrix, records};
use crate::times::LocalTime;

const PAGE: usize = 1_000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum matrix
  adsum matrix --by env --system shop
  adsum matrix --image shop/checkout:2.3.9
  adsum matrix --env prod --state failed,down,missing
  adsum matrix --drift -o json
  adsum matrix --at 'yesterday 14:05'")]
pub(crate) struct Arguments {
    /// Only this workload
    #[arg(value_name = "NS/NAME")]
    workload: Option<WorkloadRef>,
    /// What the columns are
    #[arg(long, value_name = "WHAT", default_value = "location")]
    by: By,
    /// Only where a workload is in this state, or is missing; may be repeated
    #[arg(long, value_name = "STATE", value_delimiter = ',', value_parser = list_item::one_of(StateOrMissing::BY_URGENCY.map(StateOrMissing::as_str)))]
    state: Vec<String>,
    /// Only where this image runs or is wanted: NAME, NAME:TAG or NAME@sha256:DIGEST
    #[arg(long, value_name = "REF")]
    image: Option<ImagePattern>,
    /// Only workloads that have drifted
    #[arg(long)]
    drift: bool,
    #[command(flatten)]
    past: PastFlag,
    /// How to print. wide is always a grid
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list())]
    output: Format,
    #[command(flatten)]
    selection: SelectionFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum By {
    Location,
    #[value(alias = "environment")]
    Env,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { workload, by, state, image, drift, past, output: format, selection } = arguments;
    let at = past.time()?;
    let (filter, endpoint) = selection.open(workload.as_ref())?;
    let asked = MatrixQuery {
        by: if matches!(by, By::Env) { Axis::Environment } else { Axis::Location },
        state: joined(&state),
        image: image.as_ref().map(ToString::to_string),
        drift: Some(drift),
        at,
        limit: Some(PAGE),
        after: None,
    };
    let page = async |after| {
        let own = MatrixQuery { after, ..asked.clone() };
        endpoint.get::<Matrix>("/v1/matrix", &Query { filter: &filter, own }).await
    };
    let answer = pages::all(page, |it| (&mut it.items, &mut it.unseen, &mut it.next)).await?;
    let filtered = asked.state.is_some() || asked.image.is_some();
    if at.is_some() && format.is_table() {
        output::print_done(format, &answer, &format!("As adsum knew it at {}", LocalTime::now().show(answer.time)))?;
    }
    output::print(format, &answer, || matrix::table(&answer, filtered, format == Format::Wide))?;
    let keys = answer.items.iter().map(|it| WorkloadKey::new(&it.namespace, &it.workload, it.workload_kind.clone()));
    output::print_names(format, records::workload_names(keys))?;
    if format.is_table() {
        output::print_lines(&[matrix::causes(&answer), matrix::drift(&answer)].concat())?;
    }
    if answer.items.is_empty() {
        let sentence = match (answer.columns.is_empty(), at) {
            (true, Some(_)) => "adsum knew of no such location then.",
            (true, None) => "No location is selected.",
            (false, _) if answer.unseen.is_empty() => "Nothing matches.",
            (false, _) => "Nothing that can be seen matches.",
        };
        let near = match &image {
            Some(image) => empty::images_near(image, &endpoint).await,
            None => String::new(),
        };
        empty::note(&format!("{sentence}{near}"), &endpoint, &filter, &answer.unseen).await;
    }
    if at.is_none() && answer.columns.iter().any(|column| column.name == NO_ENVIRONMENT) {
        environments::note_ungrouped(&endpoint, &filter).await;
    }
    if drift && at.is_some() {
        output::note("Only versions were compared, since digests and templates of the past are not kept.");
    }
    output::note_unseen(&answer.unseen);
    Ok(())
}
