//! The address by which a client knows the aggregator, through whatever proxies.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use adsum_transport::is_loopback;
use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri};

use super::error::ApiError;

/// What an aggregator is told of how clients reach it.
#[derive(Clone, Debug, Default)]
pub struct PublicAddress {
    /// Its URL. If absent, each request's headers say.
    pub url: Option<String>,
    /// A proxy in front does TLS.
    pub behind_tls_proxy: bool,
}

/// The socket that a request came in on.
#[derive(Clone)]
pub(super) struct Listener {
    pub(super) public: Arc<PublicAddress>,
    pub(super) address: Option<SocketAddr>,
    pub(super) tls: bool,
}

/// The address that a request came from. Only a proxy that is known to be in front is believed, and only in what it
/// added itself, which is last.
#[derive(Clone, Copy)]
pub(super) struct ClientAddress(pub(super) IpAddr);

impl ClientAddress {
    pub(super) fn of(parts: &Parts) -> Self {
        let last_line = parts.headers.get_all("x-forwarded-for").into_iter().next_back();
        let said = last_line.filter(|_| listener(parts).public.behind_tls_proxy).and_then(|line| {
            let last = line.to_str().ok()?.rsplit(',').next()?.trim();
            last.parse().or_else(|_| last.parse().map(|it: SocketAddr| it.ip())).ok()
        });
        let remote = parts.extensions.get().map(|it: &ConnectInfo<SocketAddr>| it.ip());
        Self(said.or(remote).unwrap_or(Ipv4Addr::UNSPECIFIED.into()))
    }
}

impl<S: Sync> FromRequestParts<S> for ClientAddress {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self::of(parts))
    }
}

/// The URL by which this request's client knows the aggregator.
pub(super) struct BaseUrl(pub(super) String);

impl<S: Sync> FromRequestParts<S> for BaseUrl {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let listener = listener(parts);
        let public = listener.public.url.as_ref().map(|url| url.trim_end_matches('/').to_owned());
        Ok(Self(public.unwrap_or_else(|| requested_url(listener, &parts.headers))))
    }
}

fn listener(parts: &Parts) -> &Listener {
    parts.extensions.get().expect("the router adds it to every request")
}

/// The public URL and the one that the request was sent to, which differ through a port-forward.
pub(super) fn addresses(parts: &Parts) -> impl Iterator<Item = String> {
    let listener = listener(parts);
    listener.public.url.clone().into_iter().chain([requested_url(listener, &parts.headers)])
}

/// The headers are believed from anyone, since the answer goes only to whoever sent them, and no page can make
/// a browser send them to another origin.
fn requested_url(listener: &Listener, headers: &HeaderMap) -> String {
    // Each proxy appends its own, so the first is the client's.
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let forwarded = |field: &str| {
        let mut pairs = header("forwarded")?.split(';').filter_map(|pair| pair.trim().split_once('='));
        pairs.find(|(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, value)| value.trim_matches('"'))
    };
    let hosts = [forwarded("host"), header("x-forwarded-host"), header("host")].into_iter().flatten();
    let own = listener.address.map_or("localhost".to_owned(), |address| address.to_string());
    let host = hosts.chain([own.as_str()]).filter(|it| !it.contains('@')).find_map(|it| it.parse::<Authority>().ok());
    let (name, port) = host.as_ref().map_or(("localhost", None), |host| (host.host(), host.port_u16()));

    // The CLI sends its token there. So where TLS is known to be in front, a second proxy's `http` is not believed.
    let on_loopback = is_loopback(name);
    let direct = on_loopback && port == listener.address.map(|address| address.port());
    let said = forwarded("proto").or(header("x-forwarded-proto")).map(str::to_ascii_lowercase);
    let secure = match said.as_deref() {
        Some("https") => true,
        Some("http") if on_loopback => false,
        _ => listener.tls || (listener.public.behind_tls_proxy && !direct),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(behind_tls_proxy: bool, headers: &str) -> String {
        let pairs = headers.split('|').filter_map(|line| line.split_once(": "));
        let headers = pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let public = PublicAddress { url: None, behind_tls_proxy }.into();
        let listener = Listener { public, address: "127.0.0.1:7410".parse().ok(), tls: false };
        requested_url(&listener, &headers)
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
