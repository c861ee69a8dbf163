//! `adsum env`.

use adsum_model::api::{Environment, EnvironmentList, NewEnvironment};
use adsum_model::{Selector, Text, first_few, names};

use crate::connection::Connection;
use crate::output::table::{Cell, Table};
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  adsum env set prod 'env=prod,!lab'
  adsum env set stores '{"type": "name", "operator": "starts-with", "value": "store-"}'
  adsum env list
  adsum env delete stores"#)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", global = true)]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each environment, and the locations that it selects now
    List,
    /// Define an environment, or change it
    Set {
        /// Its name
        #[arg(value_parser = names::environment)]
        name: Text,
        /// A label selector, or Ctrlplane's JSON conditions
        selector: Selector,
    },
    /// Delete an environment. Its locations stay
    Delete {
        /// Its name
        #[arg(value_parser = names::environment)]
        name: Text,
    },
}

pub(crate) async fn run(Arguments { action, output: format, connection }: Arguments) -> anyhow::Result<()> {
    let endpoint = connection.for_client()?;
    match action.unwrap_or(Action::List) {
        Action::List => {
            let list: EnvironmentList = endpoint.get("/v1/environments", &()).await?;
            let headings = ["ENVIRONMENT", "SELECTOR", "FROM", "COUNT", "LOCATIONS"];
            output::print(format, &list, || Table::new(headings).with_rows(list.items.iter().map(row)))?;
            if list.items.is_empty() {
                output::note("No environments. Define one with `adsum env set NAME SELECTOR`.");
            }
            output::note_unseen(&list.unseen);
            Ok(())
        }
        Action::Set { name, selector } => {
            let body = NewEnvironment { selector: selector.as_str().into() };
            let set: Environment = endpoint.put(&format!("/v1/environments/{name}"), &body).await?;
            let selected =
                if set.locations.is_empty() { "no location yet".to_owned() } else { first_few(&set.locations) };
            output::print_done(format, &set, &format!("{name} selects {selected}."))
        }
        Action::Delete { name } => {
            let deleted: Environment = endpoint.delete(&format!("/v1/environments/{name}")).await?;
            output::print_done(format, &deleted, &format!("Deleted {name}, which was {}", deleted.selector))
        }
    }
}

fn row(environment: &Environment) -> Vec<Cell> {
    vec![
        Cell::new(&environment.name),
        Cell::new(&environment.selector),
        Cell::new(if environment.declared { "fleet file" } else { "admin" }),
        Cell::new(environment.locations.len()),
        Cell::new(first_few(&environment.locations)),
    ]
}
