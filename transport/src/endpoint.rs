//! An aggregator's address and credential, and the requests made with them.

use std::path::PathBuf;
use std::sync::Arc;

use adsum_model::api::ErrorBody;
use adsum_model::link::MAX_MESSAGE_BYTES;
use adsum_model::{Timestamp, json_error, root_cause, scrub};
use reqwest::header::DATE;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Upgraded};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Message, Role};

use crate::address::{is_loopback, parse_url};
use crate::channel::{Channel, Frame, SOCKET_BUFFER_BYTES, socket_config};
use crate::connection_path::ConnectionPath;
use crate::error::EndpointError;
use crate::http::{body_within, client, read_roots, upgrade_headers};
use crate::reloading::Reloading;
use crate::token::TokenSource;
use crate::tunnel::Tunnel;

const MAX_BODY_BYTES: usize = 256 << 20;

/// How to reach an aggregator.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct EndpointSettings {
    pub url: String,
    pub token: TokenSource,
    /// Certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Send the token over plain HTTP to another host.
    pub allow_plaintext: bool,
}

/// An aggregator.
#[derive(Clone, Debug)]
pub struct Endpoint {
    base: String,
    /// Its host, and any proxy before it. Absent for another aggregator.
    pub connection_path: Option<ConnectionPath>,
    token: TokenSource,
    /// The certificates that it is trusted by, if not the system's.
    pub ca_file: Option<PathBuf>,
    /// Made again when the CA's file changes.
    http: Arc<Reloading<reqwest::Client>>,
}

#[expect(missing_docs, reason = "the names say it")]
impl Endpoint {
    /// Checks the settings. Nothing is sent yet.
    pub fn new(settings: EndpointSettings) -> Result<Self, EndpointError> {
        let EndpointSettings { url, token, ca_file, allow_plaintext } = settings;
        let url = parse_url(&url).ok_or_else(|| {
            EndpointError::Setting(format!("{:?} is not an endpoint: write it as https://HOST[:PORT]", scrub(&url)))
        })?;
        if matches!(token, TokenSource::Value(_) | TokenSource::File(_)) {
            token.read()?;
        }
        let connection_path = ConnectionPath::to(&url);
        let secure = connection_path.is_secure;
        if !secure && !url.host_str().is_some_and(is_loopback) && !allow_plaintext {
            let fix = "use https, or pass --allow-plaintext on a network that you trust";
            return Err(EndpointError::Setting(format!("{url} would carry the token in plain text; {fix}")));
        }
        let roots = ca_file.clone();
        let http = Reloading::new(ca_file.clone(), move || {
            let http = match &roots {
                // A proxy would see the token. No roots are needed either, and a small image may have none.
                _ if !secure => client().no_proxy().tls_certs_only([]),
                Some(path) => client().tls_certs_only(read_roots("--ca-file", path)?),
                None => client(),
            };
            http.build().map_err(|error| format!("cannot set up TLS: {}; check --ca-file", root_cause(&error)))
        });
        let base = url.as_str().trim_end_matches('/').to_owned();
        let http = http.map_err(EndpointError::Setting)?.into();
        Ok(Self { base, connection_path: Some(connection_path), token, ca_file, http })
    }

    /// Another aggregator, past any proxy, and with TLS as the caller has set it up.
    pub fn direct(url: &str, token: SecretString, tls: rustls::ClientConfig) -> Result<Self, EndpointError> {
        let make =
            move || client().no_proxy().tls_backend_preconfigured(tls.clone()).build().map_err(|it| root_cause(&it));
        let http = Reloading::new([], make).map_err(EndpointError::Setting)?.into();
        Ok(Self { base: url.to_owned(), connection_path: None, token: TokenSource::Value(token), ca_file: None, http })
    }

    pub fn url(&self) -> &str {
        &self.base
    }

    /// Asks with no token whether it is alive. Whatever answers, this is its status and its time. An error comes with
    /// whether the connection had been made, TLS included.
    pub async fn probe_health(&self) -> Result<(u16, Option<Timestamp>), (EndpointError, bool)> {
        let response = self.request(Method::GET, "/healthz").send().await;
        let response = response.map_err(|error| (self.unreachable(&error), !error.is_connect()))?;
        let date = response.headers().get(DATE).and_then(|date| Timestamp::from_http_date(date.to_str().ok()?));
        Ok((response.status().as_u16(), date))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T, EndpointError> {
        self.json(self.request(Method::GET, path).query(query)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, EndpointError> {
        self.json(self.request(Method::POST, path).json(body)).await
    }

    pub async fn post_with_query<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
        body: &impl Serialize,
    ) -> Result<T, EndpointError> {
        self.json(self.request(Method::POST, path).query(query).json(body)).await
    }

    pub async fn put<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, EndpointError> {
        self.json(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn patch<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, EndpointError> {
        self.json(self.request(Method::PATCH, path).json(body)).await
    }

    pub async fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T, EndpointError> {
        self.json(self.request(Method::DELETE, path)).await
    }

    /// Hands over an answer of any length as it arrives.
    pub async fn download<E: From<EndpointError>>(
        &self,
        path: &str,
        mut take: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut response = self.send(self.request(Method::GET, path), StatusCode::is_success).await?;
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(&error))? {
            take(&chunk)?;
        }
        Ok(())
    }

    /// Opens a websocket, and returns its bare connection.
    pub async fn upgrade(&self, path: &str, query: &impl Serialize) -> Result<Upgraded, EndpointError> {
        let request = self.request(Method::GET, path).query(query).headers(upgrade_headers());
        let response = self.send(request, StatusCode::is_informational).await?;
        response.upgrade().await.map_err(|error| self.unreachable(&error))
    }

    /// Opens a websocket for a session's data.
    pub async fn tunnel(&self, path: &str, query: &impl Serialize) -> Result<Tunnel, EndpointError> {
        Ok(Tunnel::over(self.upgrade(path, query).await?, Role::Client).await)
    }

    /// Opens a websocket for text.
    pub async fn open(&self, path: &str, query: &impl Serialize) -> Result<Channel, EndpointError> {
        let socket = self.upgrade(path, query).await?;
        let config = socket_config(SOCKET_BUFFER_BYTES, MAX_MESSAGE_BYTES);
        let socket = WebSocketStream::from_raw_socket(socket, Role::Client, Some(config)).await;
        Ok(Channel::over(socket, |message| match message {
            Message::Text(text) => Frame::Text(text.as_str().to_owned()),
            Message::Binary(_) => Frame::Binary,
            _ => Frame::Control,
        }))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.current().request(method, format!("{}{path}", self.base))
    }

    /// A token may expire between its reading and its use, so a refused one is followed by the next, if there is one.
    async fn send_with_token(&self, request: RequestBuilder) -> Result<Response, EndpointError> {
        let send = async |request: RequestBuilder, token: &SecretString| {
            request.bearer_auth(token.expose_secret()).send().await.map_err(|error| self.unreachable(&error))
        };
        if matches!(self.token, TokenSource::Anonymous) {
            return request.send().await.map_err(|error| self.unreachable(&error));
        }
        let token = self.token.current().await?;
        let again = request.try_clone();
        let response = send(request, &token).await?;
        if let Some(again) = again.filter(|_| response.status() == StatusCode::UNAUTHORIZED)
            && let Some(next) = self.token.after(&token).await?
        {
            return send(again, &next).await;
        }
        Ok(response)
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, EndpointError> {
        let body = self.body(self.send(request, StatusCode::is_success).await?).await?;
        serde_json::from_slice(&body).map_err(|error| self.not_an_aggregator(json_error(&error).to_string()))
    }

    async fn send(&self, request: RequestBuilder, good: fn(&StatusCode) -> bool) -> Result<Response, EndpointError> {
        let response = self.send_with_token(request).await?;
        let status = response.status();
        if good(&status) {
            return Ok(response);
        }
        Err(match serde_json::from_slice::<ErrorBody>(&self.body(response).await?) {
            Ok(refusal) => EndpointError::Refused(ErrorBody { message: scrub(&refusal.message).into(), ..refusal }),
            Err(_) => self.not_an_aggregator(format!("HTTP {status}")),
        })
    }

    async fn body(&self, response: Response) -> Result<Vec<u8>, EndpointError> {
        let body = body_within(response, MAX_BODY_BYTES).await.map_err(|error| self.unreachable(&error))?;
        body.ok_or_else(|| self.not_an_aggregator("an answer without end".to_owned()))
    }

    fn not_an_aggregator(&self, what: String) -> EndpointError {
        EndpointError::NotAnAggregator { url: self.base.clone(), what }
    }

    fn unreachable(&self, error: &reqwest::Error) -> EndpointError {
        let cause = root_cause(error);
        let proxy = self.connection_path.as_ref().and_then(ConnectionPath::proxy);
        let hint = if cause.contains("CaUsedAsEndEntity") {
            "its certificate is marked as a CA; issue one with basicConstraints=CA:FALSE"
        } else if cause.contains("not valid for name") {
            "use a name that its certificate lists"
        } else if cause.contains("certificate expired") || cause.contains("not valid yet") {
            "renew its certificate, or set this machine's clock"
        } else if cause.contains("certificate") {
            "if a private CA signed its certificate, pass that with --ca-file"
        } else if cause.contains("corrupt message") || cause.contains("invalid HTTP version") {
            "check whether it serves http or https"
        } else if proxy.is_some() {
            "check HTTPS_PROXY and the endpoint, as `adsum doctor` does"
        } else {
            "check that it is running, and that the endpoint is right"
        };
        let url = proxy.map_or_else(|| self.base.clone(), |proxy| format!("{} through the proxy {proxy}", self.base));
        EndpointError::Unreachable { url, cause, hint }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(url: &str, allow_plaintext: bool) -> String {
        let token = TokenSource::Value("token".into());
        let endpoint = Endpoint::new(EndpointSettings { url: url.into(), token, ca_file: None, allow_plaintext });
        endpoint.err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[test]
    fn plain_text_is_for_loopback_unless_allowed() {
        for url in ["http://localhost:1", "http://127.0.0.9:1", "http://[::1]:1"] {
            assert_eq!(fault(url, false), "");
        }
        assert!(fault("http://adsum.test", false).contains("--allow-plaintext"));
        assert_eq!(fault("http://adsum.test", true), "");
    }

    #[test]
    fn a_malformed_endpoint_is_named_without_its_password() {
        assert!(fault("adsum.test:443", false).contains("https://HOST"));
        assert!(fault("https://me:hunter2@adsum.test", false).starts_with(r#""https://adsum.test" is not"#));
    }
}
