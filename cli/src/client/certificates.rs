//! `adsum certificates`.

use adsum_model::WorkloadRef;
use adsum_model::api::CertificateList;

use super::empty::{self, filter_text};
use super::selection::{Query, SelectionFlags};
use crate::output::{self, Format, certificates};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum certificates
  adsum certificates shop/checkout --env prod
  adsum certificates --limit 5000 -o json")]
pub(crate) struct Arguments {
    /// Only the hosts of this workload
    #[arg(value_name = "NS/NAME")]
    workload: Option<WorkloadRef>,
    /// The most certificates to show
    #[arg(long, value_name = "N", default_value = "500", value_parser = clap::value_parser!(u32).range(1..=50_000))]
    limit: u32,
    /// How to print. wide names all locations and workloads, and gives exact times
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list())]
    output: Format,
    #[command(flatten)]
    selection: SelectionFlags,
}

pub(crate) async fn run(Arguments { workload, limit, output: format, selection }: Arguments) -> anyhow::Result<()> {
    let (filter, endpoint) = selection.open(workload.as_ref())?;
    let answer: CertificateList = endpoint.get("/v1/certificates", &Query::of(&filter, "limit", Some(limit))).await?;
    output::print(format, &answer, || certificates::of_fleet(&answer, format == Format::Wide))?;
    output::print_names(format, answer.items.iter().map(|it| &it.certificate.host))?;
    if answer.items.is_empty() {
        let of = filter.workload.as_ref().map(|workload| format!(" of {workload}")).unwrap_or_default();
        let sentence = format!("No certificate{of} is known{}.", filter_text(&filter));
        empty::note(&sentence, &endpoint, &filter, &answer.unseen).await;
    } else if answer.total > answer.items.len() {
        output::note(format!(
            "These are the first {} of {}; raise --limit for more.",
            answer.items.len(),
            answer.total
        ));
    }
    output::note_unseen(&answer.unseen);
    Ok(())
}
