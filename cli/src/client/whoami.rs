//! `adsum whoami`.

use adsum_model::Grant;
use adsum_model::api::Token;
use serde::Serialize;

use crate::connection::Connection;
use crate::output::table::Tone;
use crate::output::{self, Format};
use crate::times::LocalTime;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum whoami
  adsum whoami --profile lab -o json")]
pub(crate) struct Arguments {
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Serialize)]
struct Caller<'a> {
    endpoint: &'a str,
    /// Null if the token came from a flag or a variable.
    profile: Option<String>,
    #[serde(flatten)]
    token: Token,
}

pub(crate) async fn run(Arguments { output: format, connection }: Arguments) -> anyhow::Result<()> {
    let (endpoint, profile) = connection.with_its_profile()?;
    let mut token: Token = endpoint.get("/v1/whoami", &()).await?;
    if let Some(highest) = token.identity.as_ref().and_then(|it| it.grants.last()) {
        token.grant = highest.clone();
    }
    let caller = Caller { endpoint: endpoint.url(), profile, token };
    if !format.is_table() {
        return output::print_data(format, &caller);
    }
    let lines = fields(&caller).into_iter().map(|(name, value)| (format!("{name:<10}{value}"), Tone::Plain));
    output::print_lines(&Vec::from_iter(lines))
}

fn fields(Caller { endpoint, profile, token }: &Caller<'_>) -> Vec<(&'static str, String)> {
    let profile = profile.as_deref().unwrap_or("none; the token is from a flag or a variable");
    let mut fields = vec![("Endpoint", endpoint.to_string()), ("Profile", profile.to_owned())];
    let Some(identity) = &token.identity else {
        let name = if token.name.is_empty() { String::new() } else { format!("{}, ", token.name) };
        fields.extend([("Who", format!("{name}token {}", token.id)), ("Role", role(&token.grant))]);
        fields.extend(token.expires.map(|end| ("Expires", LocalTime::now().show(end))));
        return fields;
    };
    fields.extend([
        ("Who", format!("{}, subject {}", token.name, identity.subject)),
        ("Issuer", identity.issuer.clone()),
    ]);
    fields.extend(identity.grants.iter().rev().map(|grant| ("Role", role(grant))));
    fields.push(("Expires", LocalTime::now().show(identity.expires)));
    fields
}

fn role(Grant { role, locations, namespaces }: &Grant) -> String {
    let limit = |noun: &str, names: Vec<&str>| match names[..] {
        [] => format!("all {noun}s"),
        [only] => format!("the {noun} {only}"),
        _ => format!("the {noun}s {}", names.join(", ")),
    };
    let locations = limit("location", locations.iter().map(|it| it.as_str()).collect());
    let namespaces = limit("namespace", namespaces.iter().map(String::as_str).collect());
    format!("{}, in {locations} and {namespaces}", role.as_str())
}
