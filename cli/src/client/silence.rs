//! `adsum silence`.

use std::time::Duration;

use adsum_model::api::{Filter, NewSilence, Silence, SilenceList};
use adsum_model::{LocationName, first_few, parse_duration, printable};
use adsum_transport::EndpointError;
use anyhow::{bail, ensure};

use super::empty;
use super::selection::LocationFlags;
use crate::exit::Exit;
use crate::output::{self, Format, alerts};
use crate::times::LocalTime;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum silence eu-1 --for 2h --comment 'control plane upgrade'
  adsum silence shop/web --for 1h --env prod
  adsum silence -l tier=edge --for 30m
  adsum silence list
  adsum silence end 3f9c01d27a6b")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// The locations to silence, or one workload as NAMESPACE/NAME
    #[arg(value_name = "LOCATION|WORKLOAD", value_delimiter = ',')]
    named: Vec<String>,
    /// The workload's namespace
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// How long it lasts, such as 2h
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    length: Option<Duration>,
    /// Why
    #[arg(short, long, value_name = "TEXT")]
    comment: Option<String>,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list(), global = true)]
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

/// Tells a workload, which has a namespace, from the locations.
fn subject(named: Vec<String>, namespace: Option<String>) -> Result<(Option<String>, Vec<LocationName>), Exit> {
    let (workloads, locations): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|it| namespace.is_some() || it.contains('/'));
    let workload = match (&workloads[..], namespace) {
        ([], None) => None,
        ([only], None) => Some(only.clone()),
        ([only], Some(namespace)) if !only.contains('/') => Some(format!("{namespace}/{only}")),
        _ => return Err(Exit::usage("name one workload, as NAMESPACE/NAME, and any locations with --location")),
    };
    Ok((workload, locations.iter().map(|it| it.parse()).collect::<Result<_, _>>().map_err(Exit::usage)?))
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { action, named, namespace, length, comment, output: format, selection } = arguments;
    let (workload, named) = subject(named, namespace)?;
    let (locations, selector, env) = selection.with(named);
    let picks = workload.is_some() || !locations.is_empty() || selector.is_some() || env.is_some();
    match action {
        Some(_) if picks || length.is_some() || comment.is_some() => {
            let fix = "for a location of that name, use --location";
            bail!(Exit::usage(format!("list and end take no locations and no length; {fix}")))
        }
        Some(Action::List) => {
            let list: SilenceList = selection.connection.for_client()?.get("/v1/silences", &()).await?;
            output::print(format, &list, || alerts::silences(&list))?;
            output::print_names(format, list.items.iter().map(|it| &it.id))?;
            if list.items.is_empty() {
                output::note("No silences.");
            }
            Ok(())
        }
        Some(Action::End { id }) => {
            let is_id = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            ensure!(is_id, "that is not a silence's id; `adsum silence list` shows the ids");
            let ended: Silence = selection.connection.for_client()?.delete(&format!("/v1/silences/{id}")).await?;
            output::print_names(format, [&ended.id])?;
            output::print_done(format, &ended, &format!("Ended the silence {}.", ended.id))
        }
        None => {
            let Some(length) = length.filter(|_| picks) else {
                bail!(Exit::usage("say what to silence and for how long, as in `adsum silence eu-1 --for 2h`"));
            };
            let comment = comment.unwrap_or_default();
            let request = NewSilence { workload, locations, selector, env, for_seconds: length.as_secs(), comment };
            let endpoint = selection.connection.for_client()?;
            let made = endpoint.post::<Silence>("/v1/silences", &request).await;
            if matches!(made, Err(EndpointError::Refused(_))) {
                let filter = Filter {
                    workload: request.workload,
                    selector: request.selector,
                    env: request.env,
                    ..Filter::default()
                };
                empty::note("", &endpoint, &filter, &[]).await;
            }
            let made = made?;
            let workload = made.workload.as_ref().map(|it| format!("{it} in ")).unwrap_or_default();
            let names = first_few(&made.locations);
            let until = LocalTime::now().show(made.until);
            output::print_names(format, [&made.id])?;
            output::print_done(format, &made, &format!("Silenced {workload}{names} until {until}."))?;
            if format.is_table() {
                output::say(format!("To end it sooner: adsum silence end {}", printable(&made.id)));
            }
            Ok(())
        }
    }
}
