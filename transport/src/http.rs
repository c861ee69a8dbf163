//! The parts of an HTTP client that need no token: its deadlines, its roots, an upgrade, and a bounded read.

use std::path::Path;
use std::time::Duration;

use reqwest::header::{CONNECTION, HeaderMap, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{Certificate, ClientBuilder, Response};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;

/// The content type of either server's metrics.
pub const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const ANSWER_DEADLINE: Duration = Duration::from_secs(30);
/// Less than the aggregator allows, or a request could meet its closing of the connection.
const IDLE_DEADLINE: Duration = Duration::from_secs(10);

/// The headers of a request for a websocket.
pub fn upgrade_headers() -> HeaderMap {
    let key = generate_key();
    let headers =
        [(CONNECTION, "Upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_VERSION, "13"), (SEC_WEBSOCKET_KEY, &key)];
    headers.into_iter().filter_map(|(name, value)| Some((name, value.parse().ok()?))).collect()
}

pub(crate) fn client() -> ClientBuilder {
    let http = reqwest::Client::builder()
        .http1_only()
        .user_agent(concat!("adsum/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_DEADLINE)
        .read_timeout(ANSWER_DEADLINE)
        .pool_idle_timeout(IDLE_DEADLINE)
        .redirect(reqwest::redirect::Policy::none());
    // The default would cut a session whose reader has paused for 30 s. Our own pings find a dead peer.
    #[cfg(target_os = "linux")]
    let http = http.tcp_user_timeout(None);
    http
}

/// An answer's whole body; nothing if it has more than `limit` bytes.
pub async fn body_within(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

/// The certificates of a PEM file, or why there are none. `flag` is the one that named it.
pub fn read_roots(flag: &str, path: &Path) -> Result<Vec<Certificate>, String> {
    let pem = std::fs::read(path).map_err(|error| format!("cannot read {flag} {}: {error}", path.display()))?;
    let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
    roots.ok_or_else(|| format!("{flag} {} holds no PEM certificate", path.display()))
}
