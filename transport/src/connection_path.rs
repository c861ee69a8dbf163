//! Tries the connection to an aggregator one step at a time, since a failed request does not say which step failed.

use std::net::SocketAddr;
use std::time::Duration;

use adsum_model::{excerpt, root_cause};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_STATUS_BYTES: u64 = 1 << 10;

/// An aggregator's host, and the proxy that the environment puts before it.
#[derive(Clone, Debug)]
pub struct ConnectionPath {
    /// `HOST:PORT`.
    target: String,
    proxy: Option<Intercept>,
    /// Whether it has TLS.
    pub is_secure: bool,
}

async fn with_deadline<T>(doing: impl Future<Output = std::io::Result<T>>) -> Result<T, String> {
    match timeout(DEADLINE, doing).await {
        Ok(outcome) => outcome.map_err(|error| root_cause(&error)),
        Err(_) => Err(format!("no answer within {} s", DEADLINE.as_secs())),
    }
}

impl ConnectionPath {
    /// It chooses as the HTTP client does. Plain HTTP takes no proxy, which would see the token.
    pub(crate) fn to(url: &Url) -> Self {
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or_default();
        let is_secure = url.scheme() == "https";
        let proxy = url.as_str().parse().ok().filter(|_| is_secure).and_then(|uri| Matcher::from_env().intercept(&uri));
        Self { target: format!("{host}:{port}"), proxy, is_secure }
    }

    /// The proxy's `HOST:PORT`.
    pub fn proxy(&self) -> Option<String> {
        let uri = self.proxy.as_ref()?.uri();
        let usual = if uri.scheme_str() == Some("https") { 443 } else { 80 };
        Some(format!("{}:{}", uri.host()?, uri.port_u16().unwrap_or(usual)))
    }

    /// The `HOST:PORT` that this machine connects to.
    pub fn first_hop(&self) -> String {
        self.proxy().unwrap_or_else(|| self.target.clone())
    }

    /// The first hop's addresses.
    pub async fn resolve(&self) -> Result<Vec<SocketAddr>, String> {
        Ok(with_deadline(lookup_host(self.first_hop())).await?.collect())
    }

    /// Connects to whichever answers first, and has a plain HTTP proxy connect onward. Says whether that was all the way.
    pub async fn connect(&self, addresses: &[SocketAddr]) -> Result<bool, String> {
        let hop = self.first_hop();
        if addresses.is_empty() {
            return Err(format!("{hop} has no address"));
        }
        let each = addresses.iter().map(|address| Box::pin(TcpStream::connect(address)));
        let connected = with_deadline(futures::future::select_ok(each)).await;
        let fix = if self.proxy.is_some() { "check HTTPS_PROXY" } else { "check the port, and any firewall" };
        let (socket, _) = connected.map_err(|why| format!("cannot connect to {hop}: {why}; {fix}"))?;
        match &self.proxy {
            Some(proxy) if proxy.uri().scheme_str() == Some("http") => {
                self.ask_for_tunnel(socket, proxy).await.map(|()| true)
            }
            other => Ok(other.is_none()),
        }
    }

    /// The HTTP client keeps the proxy's status to itself, and that is what tells a password from a rule.
    async fn ask_for_tunnel(&self, mut socket: TcpStream, proxy: &Intercept) -> Result<(), String> {
        let hop = self.first_hop();
        let target = &self.target;
        let mut line = String::new();
        let password = proxy.basic_auth().and_then(|value| value.to_str().ok());
        let password = password.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
        let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{password}\r\n");
        let asking = async {
            socket.write_all(request.as_bytes()).await?;
            BufReader::new(socket.take(MAX_STATUS_BYTES)).read_line(&mut line).await
        };
        with_deadline(asking).await.map_err(|why| format!("{hop} opens no tunnel to {target}: {why}"))?;
        let status = line.strip_prefix("HTTP/").and_then(|rest| rest.split_once(' '));
        let (_, status) = status.ok_or_else(|| format!("{hop} does not answer as an HTTP proxy; check HTTPS_PROXY"))?;
        let fix = match status.get(..3).unwrap_or_default() {
            "200" => return Ok(()),
            "401" | "407" => "put the right USER:PASSWORD@ in HTTPS_PROXY",
            "403" => "have it allow that host and port, or add the host to NO_PROXY",
            _ => "check that it can resolve and reach that host",
        };
        Err(format!("{hop} opens no tunnel to {target}: it answered {}; {fix}", excerpt(status)))
    }
}
