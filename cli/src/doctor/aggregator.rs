//! The steps to an aggregator. Each needs those before it. None claims a location, so a running collector is not disturbed.

use std::time::SystemTime;

use adsum_model::api::Token;
use adsum_model::{LocationName, Role, Timestamp, first_few, link};
use adsum_transport::{ConnectionPath, Endpoint, EndpointError};

use super::findings::{Findings, Outcome, Step};
use crate::connection::Connection;

/// Returns the token, if the aggregator took it.
pub(super) async fn examine(
    connection: Connection,
    location: Option<&LocationName>,
    findings: &mut Findings,
) -> Option<Token> {
    let endpoint = if location.is_some() { connection.address.for_collector() } else { connection.for_client() };
    let endpoint = findings.need(Step::Settings, endpoint)?;
    findings.pass(Step::Settings, format!("the aggregator is {}", endpoint.url()));
    let path = endpoint.connection_path.as_ref()?;
    let is_reached = connect(path, findings).await?;
    probe(&endpoint, path, is_reached, findings).await?;
    let token = token(&endpoint, location, findings).await?;

    let socket_path = if token.grant.role == Role::Collector { link::PATH } else { "/v1/live" };
    let opened = endpoint.upgrade(socket_path, &()).await.map_err(|error| match error {
        EndpointError::Refused(refusal) if refusal.status == 429 => refusal.message,
        other => format!("{other}; whatever is in front of the aggregator must pass websockets"),
    });
    findings.need(Step::Websocket, opened).inspect(|_| findings.pass(Step::Websocket, "it opens"));
    Some(token)
}

async fn connect(path: &ConnectionPath, findings: &mut Findings) -> Option<bool> {
    let hop = path.first_hop();
    let proxy = path.proxy();
    let host = hop.rsplit_once(':').map_or(hop.as_str(), |(host, _)| host);
    let whose = if proxy.is_some() { "the proxy " } else { "" };
    let resolved = path.resolve().await.map_err(|why| format!("cannot resolve {whose}{host}: {why}"));
    let addresses = findings.need(Step::Dns, resolved)?;
    findings.pass(Step::Dns, format!("{whose}{host} is {}", first_few(addresses.iter().map(|it| it.ip()))));
    if proxy.is_none() {
        findings.skip(Step::Proxy, "none applies to this endpoint");
    }
    findings.need(if proxy.is_some() { Step::Proxy } else { Step::Connection }, path.connect(&addresses).await)
}

/// `is_reached` is false behind a proxy that only a real request can try, such as one with TLS of its own.
async fn probe(endpoint: &Endpoint, path: &ConnectionPath, is_reached: bool, findings: &mut Findings) -> Option<()> {
    let answer = endpoint.probe_health().await;
    let is_connected = answer.as_ref().err().is_none_or(|(_, is_connected)| *is_connected);
    let answer = answer.map_err(|(error, _)| error);
    match path.proxy() {
        Some(_) if !is_reached && !is_connected => return findings.need(Step::Proxy, answer).map(drop),
        Some(proxy) => {
            findings.pass(Step::Proxy, format!("through {proxy}"));
            findings.pass(Step::Connection, "the proxy makes it");
        }
        None => findings.pass(Step::Connection, format!("{} accepts it", path.first_hop())),
    }
    match path.is_secure {
        false => findings.skip(Step::Tls, "the endpoint is plain HTTP"),
        true if is_connected => findings.pass(Step::Tls, "its certificate is trusted"),
        true => return findings.need(Step::Tls, answer).map(drop),
    }
    let (status, time) = findings.need(Step::Aggregator, answer)?;
    if let Some(time) = time {
        findings.compare_clocks("the aggregator's", time.millis() - Timestamp::from(SystemTime::now()).millis());
    }
    // A proxy that signs people in may keep even this route from whoever shows no token.
    let why = format!("/healthz answers {status}; check the endpoint's path, and what is in front of the aggregator");
    findings.need(Step::Aggregator, if matches!(status, 200 | 300..=308 | 401 | 403) { Ok(()) } else { Err(why) })
}

async fn token(endpoint: &Endpoint, location: Option<&LocationName>, findings: &mut Findings) -> Option<Token> {
    let mut token: Token = match endpoint.get("/v1/whoami", &()).await {
        Err(error @ (EndpointError::NotAnAggregator { .. } | EndpointError::Unreachable { .. })) => {
            return findings.need(Step::Aggregator, Err(error));
        }
        Err(error @ EndpointError::Setting(_)) => return findings.need(Step::Token, Err(error)),
        Err(EndpointError::Refused(refusal)) if refusal.status == 404 => {
            findings.note(Step::Aggregator, Outcome::Failed, "the endpoint's path is wrong");
            return None;
        }
        answer => {
            findings.pass(Step::Aggregator, "it answers");
            findings.need(Step::Token, answer)?
        }
    };
    let reports = token.act_as(Role::Collector) && location.is_none_or(|it| token.grant.sees_location(it));
    let role = token.grant.role.as_str();
    let locations = first_few(&token.grant.locations);
    let who = if token.identity.is_some() { token.name.clone() } else { format!("token {}", token.id) };
    let what = format!("{who} has the role {role}{}{locations}", if locations.is_empty() { "" } else { " for " });
    let wrong = location.filter(|_| !reports).map(|name| {
        format!("{what}, and cannot report for {name}; `adsum location add {name} --rotate` makes a token that can")
    });
    findings.need(Step::Token, wrong.map_or(Ok(()), Err))?;
    findings.pass(Step::Token, what);
    Some(token)
}
