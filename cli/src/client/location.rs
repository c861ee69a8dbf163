//! `adsum location`: changes to one location.

use adsum_model::api::{Location, Relabelling, Retirement};
use adsum_model::{Labels, LocationName, count, labels};

use super::enrolment;
use super::list_item;
use crate::connection::Connection;
use crate::exit::Exit;
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum location add eu-1 --label env=prod
  adsum location add store-114 -o json | jq -r .token
  adsum location label eu-1 env=prod region=eu
  adsum location label eu-1 canary-
  adsum location retire store-114")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", global = true)]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Put a location on the roster, and print its token, its Helm command and its entry for a fleet file
    Add(enrolment::Arguments),
    /// Set a location's labels, or take some off
    Label {
        /// The location
        name: LocationName,
        /// KEY=VALUE sets one, and KEY- takes it off
        #[arg(value_name = "LABEL", required = true, value_delimiter = ',', value_parser = list_item::any())]
        labels: Vec<String>,
    },
    /// Take a location and its records off the roster, and revoke its tokens
    Retire {
        /// The location
        name: LocationName,
    },
}

/// Labels written as `KEY=VALUE`.
pub(super) fn labels(written: &[String]) -> Result<Labels, Exit> {
    let mut labels = Labels::default();
    for text in written {
        let pair = text.split_once('=').ok_or_else(|| Exit::usage(format!("write the label {text:?} as KEY=VALUE")))?;
        labels.set(pair.0, pair.1).map_err(Exit::usage)?;
    }
    Ok(labels)
}

fn relabelling(written: Vec<String>) -> Result<Relabelling, Exit> {
    let (remove, set): (Vec<_>, Vec<_>) = written.into_iter().partition(|it| it.ends_with('-') && !it.contains('='));
    let remove = remove.iter().map(|key| labels::key(&key[..key.len() - 1]).map(String::from).map_err(Exit::usage));
    Ok(Relabelling { set: labels(&set)?, remove: remove.collect::<Result<_, _>>()? })
}

pub(crate) async fn run(Arguments { action, output: format, connection }: Arguments) -> anyhow::Result<()> {
    match action {
        Action::Add(arguments) => enrolment::add(arguments, format, connection).await,
        Action::Label { name, labels } => {
            let change = relabelling(labels)?;
            let location: Location =
                connection.for_client()?.patch(&format!("/v1/locations/{name}/labels"), &change).await?;
            let labels = if location.labels.is_empty() { "no labels".to_owned() } else { location.labels.to_string() };
            let environments = location.environments.join(", ");
            let within = if environments.is_empty() { "" } else { ", and is in " };
            output::print_done(format, &location, &format!("{name} has {labels}{within}{environments}."))
        }
        Action::Retire { name } => {
            let gone: Retirement = connection.for_client()?.post(&format!("/v1/locations/{name}/retire"), &()).await?;
            let records = count(gone.records as u32, "record");
            let tokens = count(gone.tokens as u32, "token");
            output::print_done(format, &gone, &format!("Retired {name}: removed {records}, and revoked {tokens}."))
        }
    }
}
