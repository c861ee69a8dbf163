//! `adsum releases`.

use adsum_model::ReleaseName;
use adsum_model::api::{Filter, ReleaseList};

use super::empty::{self, filter_text};
use super::matrix::By;
use super::selection::{Query, SelectionFlags};
use super::{environments, pages};
use crate::exit::Exit;
use crate::output::{self, Format, releases};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum releases
  adsum releases --by env
  adsum releases shop/shop --location eu-1
  adsum releases --env prod -o json")]
pub(crate) struct Arguments {
    /// Only this release, with its members
    #[arg(value_name = "NS/NAME")]
    name: Option<ReleaseName>,
    /// What each row is about
    #[arg(long, value_name = "WHAT", default_value = "location")]
    by: By,
    /// How to print. wide gives every location a row
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list())]
    output: Format,
    #[command(flatten)]
    selection: SelectionFlags,
}

pub(crate) async fn run(Arguments { name, by, output: format, selection }: Arguments) -> anyhow::Result<()> {
    let (mut filter, endpoint) = selection.open(None)?;
    if let Some(name) = name.map(|name| name.to_string())
        && filter.release.replace(name).is_some()
    {
        return Err(Exit::usage("the release is named twice; leave out --release").into());
    }
    let page = async |after: Option<String>| {
        endpoint.get::<ReleaseList>("/v1/releases", &Query::of(&filter, "after", after)).await
    };
    let answer = pages::all(page, |it| (&mut it.items, &mut it.unseen, &mut it.next)).await?;
    let wide = format == Format::Wide;
    output::print(format, &answer, || releases::table(&answer.items, matches!(by, By::Env), wide))?;
    output::print_names(format, answer.items.iter().map(|it| &it.name))?;
    let members = releases::members(&answer.items, wide);
    if format.is_table() && members.rows.len() > 1 {
        output::print_lines(&[Default::default()])?;
        output::print(format, &(), || members)?;
    }
    if answer.items.is_empty() {
        let name = filter.release.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        let sentence = format!("No release{name}{}.", filter_text(&Filter { release: None, ..filter.clone() }));
        empty::note(&sentence, &endpoint, &filter, &answer.unseen).await;
    } else if matches!(by, By::Env) {
        environments::note_ungrouped(&endpoint, &filter).await;
    }
    releases::unmapped_notes(&answer.unmapped).for_each(output::note);
    output::note_unseen(&answer.unseen);
    Ok(())
}
