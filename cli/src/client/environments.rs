//! `adsum env`.

use adsum_model::api::{Environment, EnvironmentList, Filter, Location, LocationList, NewEnvironment};
use adsum_model::{Selector, Text, first_few, names};
use adsum_transport::Endpoint;

use super::empty;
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
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list(), global = true)]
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
            output::print_names(format, list.items.iter().map(|it| &it.name))?;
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
            output::print_names(format, [&name])?;
            output::print_done(format, &set, &format!("{name} selects {selected}."))?;
            if set.locations.is_empty() {
                empty::note("", &endpoint, &Filter { selector: Some(selector.into()), ..Filter::default() }, &[]).await;
            }
            Ok(())
        }
        Action::Delete { name } => {
            let deleted: Environment = endpoint.delete(&format!("/v1/environments/{name}")).await?;
            output::print_names(format, [&name])?;
            output::print_done(format, &deleted, &format!("Deleted {name}, which was {}", deleted.selector))
        }
    }
}

/// Says why some of the selected locations are in no environment, and how to put them in one.
pub(super) async fn note_ungrouped(endpoint: &Endpoint, filter: &Filter) {
    let Filter { location, selector, env, .. } = filter.clone();
    let places = Filter { location, selector, env, ..Filter::default() };
    let (Ok(LocationList { items: mut locations, .. }), Ok(EnvironmentList { items: environments, .. })) =
        tokio::join!(endpoint.get("/v1/locations", &places), endpoint.get("/v1/environments", &()))
    else {
        return;
    };
    locations.retain(|location| location.environments.is_empty());
    if locations.is_empty() {
        return;
    }
    let names = first_few(locations.iter().map(|it| &it.name));
    let is_new = |name: &str| environments.iter().all(|it| it.name != name);
    let selectors = environments.iter().filter(|it| !it.selector.is_empty());
    let hint = match locations.iter().find_map(|location| label_as_environment(location, is_new)) {
        Some(hint) => hint,
        None if environments.is_empty() => "Define one with `adsum env set NAME SELECTOR`.".to_owned(),
        None if selectors.clone().next().is_none() => "`adsum env list` shows the environments.".to_owned(),
        None => {
            let selectors = first_few(selectors.map(|it| format!("{} is {}", it.name, it.selector)));
            format!("An environment selects by labels ({selectors}), which `adsum location label` sets.")
        }
    };
    output::note(format!("In no environment: {names}. {hint}"));
}

/// A hint for a label such as `env=prod`, if `is_new` says that there is no environment of that name.
fn label_as_environment(location: &Location, is_new: impl Fn(&str) -> bool) -> Option<String> {
    let is_about_it = |key: &str| matches!(key.rsplit('/').next(), Some("env" | "environment" | "stage"));
    let fits = |(key, value): &(&str, &str)| is_about_it(key) && names::environment(value).is_ok() && is_new(value);
    let (key, value) = location.labels.iter().find(fits)?;
    Some(format!("The label {key}={value} does not make one; define it with `adsum env set {value} {key}={value}`."))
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
