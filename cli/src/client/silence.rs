//! `adsum silence`.

use std::time::Duration;

use adsum_model::api::{NewSilence, Silence, SilenceList};
use adsum_model::{LocationName, first_few, parse_duration};
use anyhow::{bail, ensure};

use super::selection::LocationFlags;
use crate::exit::Exit;
use crate::output::{self, Format, alerts};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum silence eu-1 --for 2h --comment 'control plane upgrade'
  adsum silence -l tier=edge --for 30m
  adsum silence list
  adsum silence end 3f9c01d27a6b")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// The locations to silence
    #[arg(value_name = "LOCATION", value_delimiter = ',')]
    named: Vec<LocationName>,
    /// How long it lasts, such as 2h
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    length: Option<Duration>,
    /// Why
    #[arg(short, long, value_name = "TEXT")]
    comment: Option<String>,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", global = true)]
    output: Format,
    #[command(flatten)]
    selection: LocationFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the silences that have not ended
    List,
    /// End a silence now
    End {
        /// Its id, from `adsum silence list`
        id: String,
    },
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { action, named, length, comment, output: format, selection } = arguments;
    let (locations, selector, env) = selection.with(named);
    let picks = !locations.is_empty() || selector.is_some() || env.is_some();
    match action {
        Some(_) if picks || length.is_some() || comment.is_some() => {
            let fix = "for a location of that name, use --location";
            bail!(Exit::usage(format!("list and end take no locations and no length; {fix}")))
        }
        Some(Action::List) => {
            let list: SilenceList = selection.connection.for_client()?.get("/v1/silences", &()).await?;
            output::print(format, &list, || alerts::silences(&list))?;
            if list.items.is_empty() {
                output::note("No silences.");
            }
            Ok(())
        }
        Some(Action::End { id }) => {
            let is_id = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            ensure!(is_id, "that is not a silence's id; `adsum silence list` shows the ids");
            let ended: Silence = selection.connection.for_client()?.delete(&format!("/v1/silences/{id}")).await?;
            output::print_done(format, &ended, &format!("Ended the silence {}.", ended.id))
        }
        None => {
            let Some(length) = length.filter(|_| picks) else {
                bail!(Exit::usage("say what to silence and for how long, as in `adsum silence eu-1 --for 2h`"));
            };
            let comment = comment.unwrap_or_default();
            let request = NewSilence { locations, selector, env, for_seconds: length.as_secs(), comment };
            let made: Silence = selection.connection.for_client()?.post("/v1/silences", &request).await?;
            let names = first_few(&made.locations);
            let until = made.until.to_seconds();
            let done = format!("Silenced {names} until {until}. To end it sooner: adsum silence end {}", made.id);
            output::print_done(format, &made, &done)
        }
    }
}
