//! The console's cookie, and the check that a request which bears it comes from the console.
//!
//! `SameSite` is not enough: another port of the same host, or a sibling domain, counts as the same site.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri, header};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::address::addresses;
use super::error::ApiError;

const COOKIE_PREFIX: &str = "adsum_";
/// Holds an issuer's refresh token, so that neither the page nor the aggregator's store ever has one.
const REFRESH_PREFIX: &str = "adsum-refresh_";
const NOT_IN_A_COOKIE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');

pub(super) type SetCookie = (HeaderName, String);

fn all_cookies(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='))
}

/// The values of all cookies that may be ours. A browser also sends those of aggregators on other ports of the host.
pub(super) fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    all_cookies(headers).filter(|(name, _)| name.starts_with(COOKIE_PREFIX)).map(|(_, value)| value)
}

/// The origin of a page of this aggregator's own.
pub(super) struct OwnOrigin(Origin);

struct Origin {
    secure: bool,
    host: String,
    /// Absent if it is the scheme's usual one.
    port: Option<u16>,
}

impl Origin {
    fn of(url: &str) -> Option<Self> {
        let url: Uri = url.parse().ok()?;
        let secure = url.scheme_str().filter(|it| ["http", "https"].contains(it))? == "https";
        let port = url.port_u16().filter(|port| *port != if secure { 443 } else { 80 });
        Some(Self { secure, host: url.host()?.to_ascii_lowercase(), port })
    }

    /// A proxy may do TLS without saying so. But a plain page is never one of an aggregator that is known to have it.
    fn is_page_of(&self, own: &Self) -> bool {
        (&self.host, self.port) == (&own.host, own.port) && self.secure >= own.secure
    }
}

fn foreign() -> ApiError {
    let message = "the request does not come from this aggregator's own console; \
                   if a proxy in front changes the address, start the aggregator with --public-url";
    ApiError::new(StatusCode::FORBIDDEN, "foreign_origin", message)
}

impl OwnOrigin {
    fn of(parts: &Parts) -> Result<Self, ApiError> {
        let origin = parts.headers.get(header::ORIGIN).and_then(|value| Origin::of(value.to_str().ok()?));
        let is_own = |page: &Origin| addresses(parts).filter_map(|it| Origin::of(&it)).any(|it| page.is_page_of(&it));
        origin.filter(is_own).map(Self).ok_or_else(foreign)
    }

    fn cookie_name(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.0.port.map_or("console".to_owned(), |port| port.to_string()))
    }

    /// With no `Path`, a cookie goes to `/v1` under whatever prefix a proxy adds.
    fn set_cookie(&self, prefix: &str, value: &str, lifetime: Duration) -> SetCookie {
        let name = self.cookie_name(prefix);
        let seconds = lifetime.as_secs();
        let secure = if self.0.secure { "; Secure" } else { "" };
        (header::SET_COOKIE, format!("{name}={value}; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"))
    }

    pub(super) fn cookie(&self, value: &str, lifetime: Duration) -> SetCookie {
        self.set_cookie(COOKIE_PREFIX, value, lifetime)
    }

    pub(super) fn refresh_cookie(&self, token: &str, lifetime: Duration) -> SetCookie {
        self.set_cookie(REFRESH_PREFIX, &utf8_percent_encode(token, NOT_IN_A_COOKIE).to_string(), lifetime)
    }

    pub(super) fn refresh_token(&self, headers: &HeaderMap) -> Option<String> {
        let own = self.cookie_name(REFRESH_PREFIX);
        let (_, value) = all_cookies(headers).find(|(name, _)| *name == own)?;
        percent_decode_str(value).decode_utf8().ok().map(String::from)
    }
}

impl<S: Sync> FromRequestParts<S> for OwnOrigin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Self::of(parts)
    }
}

/// A browser names the origin of every websocket and of any read by a foreign script, but not of a page's own reads.
pub(super) fn check_origin(parts: &Parts) -> Result<(), ApiError> {
    if parts.headers.contains_key(header::UPGRADE) { OwnOrigin::of(parts).map(drop) } else { check_any_page(parts) }
}

/// Refuses a request that another site's page made. One that no browser sent passes.
pub(super) fn check_any_page(parts: &Parts) -> Result<(), ApiError> {
    if parts.headers.contains_key(header::ORIGIN) {
        return OwnOrigin::of(parts).map(drop);
    }
    match parts.headers.get("sec-fetch-site") {
        Some(site) if site != "same-origin" && site != "none" => Err(foreign()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_ours_only_at_the_same_host_and_port_and_never_with_less_security() {
        for (page, own, expected) in [
            ("http://127.0.0.1:7410", "http://127.0.0.1:7410", true),
            ("https://a.test", "https://A.test:443/adsum", true),
            ("https://a.test", "http://a.test", true),
            ("http://a.test", "https://a.test", false),
            ("http://127.0.0.1:7411", "http://127.0.0.1:7410", false),
            ("https://b.a.test", "https://a.test", false),
            ("null", "http://null", false),
        ] {
            let own = Origin::of(own).unwrap();
            assert_eq!(Origin::of(page).is_some_and(|it| it.is_page_of(&own)), expected, "{page}");
        }
    }
}
