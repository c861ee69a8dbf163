//! Which URLs can be an aggregator's, and which of them stay on this machine.

use std::net::IpAddr;

use reqwest::Url;

pub(crate) fn parse_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let is_bare = url.username().is_empty() && url.password().is_none() && url.query().or(url.fragment()).is_none();
    is_bare.then_some(url)
}

/// An aggregator's URL, ready for a path to be added; nothing if it cannot be one.
pub fn base_url(text: &str) -> Option<String> {
    Some(parse_url(text)?.as_str().trim_end_matches('/').to_owned())
}

/// Whether two URLs name the same aggregator.
pub fn same_address(one: &str, other: &str) -> bool {
    let normal = |url: &str| url.trim_end_matches('/').replace("//localhost:", "//127.0.0.1:");
    normal(one) == normal(other)
}

/// Whether a URL leads to this machine alone.
pub fn is_on_this_machine(url: &str) -> bool {
    parse_url(url).is_some_and(|url| url.host_str().is_some_and(is_loopback))
}

/// Whether a host, as a URL has it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
