//! `status.remote`: where it points, and the list of replicas behind it.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Extension, Json};
use serde_json::Value;

use super::{Intents, Named, link};
use crate::Core;
use crate::api::auth::Reader;
use crate::api::error::ApiError;
use crate::api::{Shared, locations};

/// Stands for a replica where none can be named. No pod has such a name.
pub(super) const ANY_REPLICA: &str = "(any)";

/// What an aggregator is told of how clients reach it.
#[derive(Clone, Debug, Default)]
pub struct PublicAddress {
    /// Its URL. If absent, each request's headers say.
    pub url: Option<String>,
    /// A proxy in front does TLS.
    pub behind_tls_proxy: bool,
}

/// The socket that a request came in on.
#[derive(Clone, Copy)]
pub(crate) struct Served {
    pub(crate) address: Option<SocketAddr>,
    pub(crate) tls: bool,
}

/// The URL by which this request's client knows the aggregator.
pub(in crate::api) struct Base(pub(super) String);

impl FromRequestParts<Arc<Core>> for Base {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, core: &Arc<Core>) -> Result<Self, ApiError> {
        let served = parts.extensions.get().copied().unwrap_or(Served { address: None, tls: true });
        Ok(Self(base(&core.public_address, served, &parts.headers)))
    }
}

/// The headers are believed from anyone, since the answer goes only to whoever sent them.
fn base(public: &PublicAddress, served: Served, headers: &HeaderMap) -> String {
    if let Some(url) = &public.url {
        return url.trim_end_matches('/').to_owned();
    }
    // Each proxy appends its own, so the first is the client's.
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let forwarded = |field: &str| {
        let mut pairs = header("forwarded")?.split(';').filter_map(|pair| pair.trim().split_once('='));
        pairs.find(|(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, value)| value.trim_matches('"'))
    };
    let hosts = [forwarded("host"), header("x-forwarded-host"), header("host")].into_iter().flatten();
    let own = served.address.map_or("localhost".to_owned(), |address| address.to_string());
    let host = hosts.chain([own.as_str()]).filter(|it| !it.contains('@')).find_map(|it| it.parse::<Authority>().ok());
    let (name, port) = host.as_ref().map_or(("localhost", None), |host| (host.host(), host.port_u16()));

    // The CLI sends its token there. So where TLS is known to be in front, a second proxy's `http` is not believed.
    let on_loopback =
        name == "localhost" || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback());
    let direct = on_loopback && port == served.address.map(|address| address.port());
    let said = forwarded("proto").or(header("x-forwarded-proto")).map(str::to_ascii_lowercase);
    let secure = match said.as_deref() {
        Some("https") => true,
        Some("http") if on_loopback => false,
        _ => served.tls || (public.behind_tls_proxy && !direct),
    };
    let port = port.or_else(|| header("x-forwarded-port")?.parse().ok().filter(|port| ![80, 443].contains(port)));
    let is_path = |path: &&str| path.starts_with('/') && path.parse::<Uri>().is_ok_and(|it| it.path() == *path);
    format!(
        "{}://{name}{}{}",
        if secure { "https" } else { "http" },
        port.map(|port| format!(":{port}")).unwrap_or_default(),
        header("x-forwarded-prefix").filter(is_path).unwrap_or_default().trim_end_matches('/'),
    )
}

/// The CLI goes to the first, so ready ones lead, and among those the wanted version.
pub(super) async fn replicas(
    Reader(caller): Reader,
    State(core): Shared,
    named: Named,
    Extension(intents): Extension<Intents>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Value>, ApiError> {
    let (workload, location) = (named.workload().unwrap_or_default(), named.location.unwrap_or_default().parse()?);
    // Exec must get as far as its websocket, where its refusal is audited.
    let for_exec = intents.is_exec(&uri, &headers);
    let listed = locations::ask_for_replicas(&core, caller.grant, workload, &location).await;
    if for_exec && listed.as_ref().map_or_else(|error| error.0.status == StatusCode::CONFLICT, |it| it.items.is_empty())
    {
        return Ok(super::list("replicas", vec![ANY_REPLICA.into()], None));
    }
    let mut replicas = match listed {
        Ok(list) => list.items,
        // `replica get` gives up on all locations if one fails.
        Err(error) if error.0.status == StatusCode::CONFLICT => {
            let mut list = super::list("replicas", Vec::new(), None);
            list["links"] = vec![link("unseen", format!("/org/{}/location/{location}", core.org))].into();
            return Ok(list);
        }
        Err(error) => return Err(error),
    };
    replicas.sort_by_key(|it| (!it.replica.ready, !it.message.is_empty(), it.replica.terminating));
    Ok(super::list("replicas", replicas.iter().map(|it| it.replica.name.as_str().into()).collect(), None))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(behind_tls_proxy: bool, headers: &str) -> String {
        let pairs = headers.split('|').filter_map(|line| line.split_once(": "));
        let headers = pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let served = Served { address: "127.0.0.1:7410".parse().ok(), tls: false };
        base(&PublicAddress { url: None, behind_tls_proxy }, served, &headers)
    }

    #[test]
    fn the_address_is_the_one_that_the_client_used() {
        for (behind, headers, expected) in [
            (false, "", "http://127.0.0.1:7410"),
            (false, "host: [::1]:9", "http://[::1]:9"),
            (true, "host: localhost:7410", "http://localhost:7410"),
            (true, "host: localhost:8443", "https://localhost:8443"),
            (true, "host: a.test|x-forwarded-proto: http|x-forwarded-port: 80", "https://a.test"),
            (false, "host: a.test|x-forwarded-proto: HTTPS|x-forwarded-port: 8443", "https://a.test:8443"),
            (false, "host: b:1|x-forwarded-host: a.test, b|x-forwarded-prefix: /adsum/", "http://a.test/adsum"),
            (false, r#"host: b:1|forwarded: for=1.2.3.4;Host="a.test:9";proto=https, proto=http"#, "https://a.test:9"),
            (false, "host: b:1|x-forwarded-host: me@a.test|x-forwarded-prefix: /a?b", "http://b:1"),
        ] {
            assert_eq!(seen(behind, headers), expected, "{headers}");
        }
    }
}
