//! `adsum location add`: a location's token, and all that is needed to put it to use.

use std::collections::BTreeMap;
use std::path::Path;

use adsum_model::api::{IssuedToken, Location, NewToken, Token, TokenList};
use adsum_model::{Labels, LocationName, Role, first_few};
use adsum_transport::{Endpoint, EndpointError};
use serde::Serialize;

use super::list_item;
use crate::connection::Connection;
use crate::output::{self, Format, note};

/// Where a release's charts are published. Any other build has only those of the checkout.
const PUBLISHED_CHARTS: Option<&str> = option_env!("ADSUM_CHARTS");

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The location
    name: LocationName,
    /// Give it this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = list_item::any())]
    label: Vec<String>,
    /// The aggregator's URL as the cluster reaches it [default: the one that this command uses]
    #[arg(long, value_name = "URL", value_parser = crate::connection::public_url)]
    collector_endpoint: Option<String>,
    /// Make a token although it has one, which works until it is revoked
    #[arg(long)]
    rotate: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Enrolment {
    name: LocationName,
    labels: Labels,
    endpoint: String,
    token: String,
    token_id: String,
    token_hash: String,
    helm_command: String,
    /// YAML, to go under `locations:`.
    fleet_file_entry: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(skip_serializing_if = "Labels::is_empty")]
    labels: &'a Labels,
    token_hashes: [&'a str; 1],
}

fn shell_quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// `printf` is the shell's own, so no list of processes shows the token.
fn helm_command(name: &LocationName, token: &str, endpoint: &str, ca_file: Option<&Path>) -> String {
    let chart = match PUBLISHED_CHARTS.filter(|repository| !repository.is_empty()) {
        Some(repository) => format!("{repository}/adsum-collector --version {}", env!("CARGO_PKG_VERSION")),
        None => "deploy/helm/adsum-collector".to_owned(),
    };
    // Helm splits a value at its commas.
    let set =
        |flag, key, value: &str| format!("{flag} {}", shell_quoted(&format!("{key}={}", value.replace(',', r"\,"))));
    let mut lines = vec![
        format!("printf %s {} |", shell_quoted(token)),
        format!("helm upgrade --install adsum-collector {chart} --namespace adsum --create-namespace"),
        [set("--set-string", "location", name.as_str()), set("--set-string", "endpoint", endpoint)].join(" "),
    ];
    match ca_file {
        _ if endpoint.starts_with("http:") => lines.push("--set allowPlaintext=true".to_owned()),
        Some(path) => lines.push(set("--set-file", "ca.pem", &path.display().to_string())),
        None => {}
    }
    // Otherwise a new token would drop the other values, and a collector that was confined would see everything.
    lines.push("--set-file token=/dev/stdin --reset-then-reuse-values".to_owned());
    lines.join(" \\\n  ")
}

async fn earlier_tokens(aggregator: &Endpoint, name: &LocationName) -> Result<Vec<String>, EndpointError> {
    let TokenList { items, time } = aggregator.get("/v1/tokens", &()).await?;
    let reports = |it: &Token| it.grant.role == Role::Collector && it.grant.sees_location(name) && it.is_good(time);
    Ok(items.into_iter().filter(reports).map(|it| it.id).collect())
}

async fn present_labels(aggregator: &Endpoint, name: &LocationName) -> Result<Labels, EndpointError> {
    match aggregator.get::<Location>(&format!("/v1/locations/{name}"), &()).await {
        Err(EndpointError::Refused(refusal)) if refusal.status == 404 => Ok(Labels::default()),
        location => Ok(location?.labels),
    }
}

/// Whatever can fail comes before the token is made, since that is shown only once.
pub(super) async fn add(arguments: Arguments, format: Format, connection: Connection) -> anyhow::Result<()> {
    let Arguments { name, label, collector_endpoint, rotate } = arguments;
    let given = super::location::labels(&label)?;
    let aggregator = connection.for_client()?;
    let earlier = if rotate { earlier_tokens(&aggregator, &name).await? } else { Vec::new() };
    let mut labels = present_labels(&aggregator, &name).await?;
    given.iter().try_for_each(|(key, value)| labels.set(key, value))?;
    let ca_file = aggregator.ca_file.as_ref().filter(|_| collector_endpoint.is_none());
    let ca_file = ca_file.map(std::path::absolute).transpose()?;
    let endpoint = collector_endpoint.unwrap_or_else(|| aggregator.url().to_owned());

    let role = Role::Collector;
    let locations = vec![name.clone()];
    let request = NewToken {
        role,
        locations,
        namespaces: Vec::new(),
        name: String::new(),
        labels: given,
        first: !rotate,
        ttl_seconds: None,
    };
    let IssuedToken { token, secret, hash } = aggregator.post("/v1/tokens", &request).await?;
    let entry = serde_saphyr::to_string(&BTreeMap::from([(&name, Entry { labels: &labels, token_hashes: [&hash] })]))?;
    let enrolment = Enrolment {
        helm_command: helm_command(&name, &secret, &endpoint, ca_file.as_deref()),
        fleet_file_entry: textwrap::indent(&entry, "  "),
        name,
        labels,
        endpoint,
        token: secret,
        token_id: token.id,
        token_hash: hash,
    };
    let text = if format.is_table() {
        instructions(&enrolment)
    } else {
        output::render(format, &enrolment, Default::default)?
    };
    output::print_token(&text, &enrolment.token_id)?;

    let Enrolment { name, endpoint, .. } = enrolment;
    if adsum_transport::is_on_this_machine(&endpoint) {
        note(format!("No cluster can reach {endpoint}; change it in the command, as --collector-endpoint does."));
    } else if endpoint.starts_with("http:") {
        note("The collector will send its token in plain text.");
    }
    if aggregator.ca_file.is_some() && ca_file.is_none() {
        note("If a private CA signed that endpoint's certificate too, add --set-file ca.pem=FILE to the command.");
    }
    if !earlier.is_empty() {
        note(format!(
            "Once {name} has the new token, revoke the old with `adsum token revoke`: {}",
            first_few(earlier)
        ));
    }
    Ok(())
}

/// Nothing is wrapped, so that each part can be pasted.
fn instructions(Enrolment { name, token, helm_command, fleet_file_entry, .. }: &Enrolment) -> String {
    let text = format!(
        "The token of {name}, shown this once:\n\n{token}\n\n\
         Install its collector, with kubectl's context set to that cluster:\n\n{helm_command}\n\n\
         If you keep a fleet file, put this under `locations:`\n\n{fleet_file_entry}"
    );
    output::printable_lines(text.lines())
}
