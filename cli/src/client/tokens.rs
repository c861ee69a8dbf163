//! `adsum token`.

use std::time::Duration;

use adsum_model::api::{Filter, IssuedToken, NewToken, Token, TokenList};
use adsum_model::{LocationName, Role, Timestamp, parse_duration};
use anyhow::ensure;

use super::empty;
use super::list_item;
use super::selection::joined;
use crate::connection::Connection;
use crate::output::table::{Cell, Table, Tone};
use crate::output::{self, Format};
use crate::times::LocalTime;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum token create --role collector --location eu-1 --label env=prod > eu-1.token
  adsum token create --role reader --namespace shop --name ci
  adsum token create --role logs --namespace shop --ttl 24h
  adsum token list
  adsum token revoke 3f9c01d27a6b")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, and print it alone on standard output
    Create {
        /// collector, reader, logs, operator or admin
        #[arg(long)]
        role: Role,
        /// Limit it to this location; may be repeated. A collector's token needs exactly one
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        location: Vec<LocationName>,
        /// Limit it to this namespace; may be repeated
        #[arg(short, long, value_name = "NS", value_delimiter = ',', value_parser = list_item::any())]
        namespace: Vec<String>,
        /// Give a collector's location this label; may be repeated
        #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = list_item::any())]
        label: Vec<String>,
        /// A note on what it is for
        #[arg(long, default_value = "", hide_default_value = true)]
        name: String,
        /// How long it lasts, such as 24h or 90d [default: until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = parse_duration)]
        ttl: Option<Duration>,
    },
    /// List tokens, with their expiry and last use
    List {
        /// How to print
        #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list())]
        output: Format,
    },
    /// Revoke a token, and end its open streams, links and sessions
    Revoke {
        /// Its id, from `adsum token list`
        id: String,
    },
}

pub(crate) async fn run(Arguments { action, connection }: Arguments) -> anyhow::Result<()> {
    let endpoint = connection.for_client()?;
    match action {
        Action::Create { role, location, namespace, label, name, ttl } => {
            let labels = super::location::labels(&label)?;
            let ttl_seconds = ttl.map(|ttl| ttl.as_secs());
            let request =
                NewToken { role, locations: location, namespaces: namespace, name, labels, first: false, ttl_seconds };
            let IssuedToken { token, secret, hash } = endpoint.post("/v1/tokens", &request).await?;
            output::print_token(&format!("{secret}\n"), &token.id)?;
            let end = token.expires.map(|end| format!(", which expires at {}", LocalTime::now().show(end)));
            output::note(format!("Made token {}{}. It will not be shown again.", token.id, end.unwrap_or_default()));
            if role == Role::Collector {
                output::note(format!("For a fleet file, its hash is {hash}"));
            } else {
                // A limit may name what is yet to come, so a typo in one is not refused.
                let locations = Filter { location: joined(&request.locations), ..Filter::default() };
                let namespaces =
                    request.namespaces.into_iter().map(|it| Filter { namespace: Some(it), ..Filter::default() });
                for filter in namespaces.chain([locations]) {
                    empty::note("", &endpoint, &filter, &[]).await;
                }
            }
        }
        Action::List { output: format } => {
            let TokenList { items, time } = endpoint.get("/v1/tokens", &()).await?;
            let headings =
                ["ID", "ROLE", "LOCATIONS", "NAMESPACES", "CREATED", "EXPIRES", "LAST USED", "REVOKED", "NAME"];
            output::print_names(format, items.iter().map(|it| &it.id))?;
            output::print_list(format, &items, || {
                Table::new(headings).with_rows(items.iter().map(|it| row(it, time)))
            })?;
        }
        Action::Revoke { id } => {
            check_id(&id)?;
            let token: Token = endpoint.delete(&format!("/v1/tokens/{id}")).await?;
            output::note(format!("Revoked token {}.", token.id));
            for location in token.grant.locations.iter().filter(|_| token.grant.role == Role::Collector) {
                let new = format!("adsum token create --role collector --location {location}");
                output::note(format!("A collector that used it can no longer report. To give it another: {new}"));
            }
        }
    }
    Ok(())
}

/// A secret in a URL would reach every proxy's log.
pub(super) fn check_id(id: &str) -> anyhow::Result<()> {
    let is_id = id.len() == Token::ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_id, "that is not a token's id; `adsum token list` shows the ids");
    Ok(())
}

fn expiry(end: Timestamp, now: Timestamp) -> Cell {
    match end <= now {
        true => Cell::new(format!("expired {}", end.ago(now))).toned(Tone::Faint),
        false => Cell::new(end.to_seconds()),
    }
}

fn row(token: &Token, now: Timestamp) -> Vec<Cell> {
    let limit = |names: Vec<&str>| Cell::new(if names.is_empty() { "all".to_owned() } else { names.join(",") });
    vec![
        Cell::new(&token.id),
        Cell::new(token.grant.role.as_str()),
        limit(token.grant.locations.iter().map(LocationName::as_str).collect()),
        limit(token.grant.namespaces.iter().map(String::as_str).collect()),
        Cell::new(token.created.to_seconds()),
        token.expires.map_or(Cell::new("never"), |end| expiry(end, now)),
        Cell::or_dash(token.last_used.map(|time| time.ago(now))),
        Cell::or_dash(token.revoked_at.map(|time| time.to_seconds())),
        Cell::new(&token.name),
    ]
}
