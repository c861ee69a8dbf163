//! Making URLs, and taking them apart.

use std::net::IpAddr;

use adsum_model::Text;
use adsum_model::text::MAX_CHARS;
use http::Uri;

use crate::objects::ServicePort;
use crate::settings::Settings;

/// A URL that someone wrote, without its credentials and query. A bare host is taken to speak HTTPS.
pub(super) fn checked(written: &str) -> Option<Text> {
    let (scheme, rest) = written.trim().split_once("://").unwrap_or(("https", written.trim()));
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    // A password may hold any of those three, and then an `@` follows what looks like a port.
    if authority.contains(':') && !authority.contains('@') && path.contains('@') {
        return None;
    }
    let authority = authority.rsplit('@').next()?;
    let path = path.split(['?', '#']).next()?;
    let url = format!("{scheme}://{authority}{path}");
    let parsed: Uri = url.parse().ok().filter(|_| url.is_ascii() && url.len() <= MAX_CHARS)?;
    let host = parsed.host()?;
    let port = parsed.port();
    ((port.is_some() || authority == host) && !host.is_empty() && !host.contains('*')).then(|| url.into())
}

pub(super) fn host(url: &str) -> Option<Text> {
    Some(url.parse::<Uri>().ok()?.host()?.trim_end_matches('.').to_ascii_lowercase().into())
}

/// Whether DNS outside the cluster should know this host.
pub(super) fn is_public_name(host: &str, settings: &Settings) -> bool {
    let internal = [".svc", ".localhost", &format!(".{}", settings.cluster_domain)].iter().any(|it| host.ends_with(it));
    host.contains('.') && !internal && !host.starts_with('[') && host.parse::<IpAddr>().is_err()
}

/// The port is left out where it is the scheme's own.
pub(super) fn join(scheme: &str, host: &str, port: Option<u16>, path: &str) -> Text {
    let port = port.filter(|port| ![("http", 80), ("https", 443)].contains(&(scheme, *port)));
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    match host.contains(':') {
        true => format!("{scheme}://[{host}]{port}{path}").into(),
        false => format!("{scheme}://{host}{port}{path}").into(),
    }
}

/// A Service need not say what it speaks, so this falls back on the usual names and numbers.
pub(super) fn scheme(port: &ServicePort) -> &'static str {
    let declared = if port.app_protocol.is_empty() { &port.name } else { &port.app_protocol };
    match (port.protocol.as_str(), declared.split('-').next().unwrap_or_default(), port.port) {
        ("UDP", ..) => "udp",
        ("SCTP", ..) => "sctp",
        (_, "https", _) => "https",
        (_, "http" | "http2" | "web" | "kubernetes.io/h2c", _) => "http",
        (_, _, 443 | 8443) => "https",
        (_, _, 80 | 3000 | 8000 | 8080) => "http",
        _ => "tcp",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_url_is_completed_and_loses_its_secrets() {
        let written = ["web.test/shop", "tcp://db.test:5432", "https://me:pw@web.test/?key=1", "http://[::1]:80"];
        let expected = ["https://web.test/shop", "tcp://db.test:5432", "https://web.test/", "http://[::1]:80"];
        assert_eq!(written.map(|url| checked(url).unwrap()), expected);
        assert_eq!(checked("https://web.test/@team/app#token=1").unwrap(), "https://web.test/@team/app");
        let wrong = ["", "not a url", "javascript:alert(1)", "https://", "*.test", "https://me:12/3@web.test"];
        assert_eq!(wrong.map(checked), [const { None }; 6]);
    }

    #[test]
    fn only_names_outside_the_cluster_are_for_dns() {
        let settings = Settings::new("east".parse().unwrap());
        let hosts = ["web.test", "web", "web.shop.svc", "web.shop.svc.cluster.local", "10.0.0.1", "[::ffff:1.1.1.1]"];
        assert_eq!(hosts.map(|host| is_public_name(host, &settings)), [true, false, false, false, false, false]);
    }
}
