//! A real API server. `kube` supplies TLS, proxies and credentials; retries and deadlines are ours.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use adsum_model::{Text, Timestamp, root_cause, scrub};
use adsum_transport::{Tunnel, upgrade_headers};
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};
use http::header;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use kube::client::{AuthError, Body};
use kube::config::KubeConfigOptions;
use kube::{Client, Config};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::api::{ApiServer, NO_ANSWER, Response, SPDY, Upgrade, parse_retry_after};
use super::kubeconfig::Kubeconfig;
use super::{plugin, spdy};

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);
const HEADER_DEADLINE: Duration = Duration::from_secs(20);
/// A credential is renewed this long before it expires.
const RENEWAL_MARGIN: Duration = Duration::from_secs(30);
/// How long a sign-in, good or failed, stands at least, so that eight watches do not run a plugin eight times.
const MIN_CLIENT_AGE: Duration = Duration::from_secs(5);

#[derive(Clone)]
enum Source {
    InCluster,
    Context { paths: Vec<PathBuf>, name: String, plugin_deadline: Duration },
}

impl Source {
    async fn connect(self) -> Result<(Client, Option<Timestamp>), String> {
        let (mut config, expires) = match self {
            Self::InCluster => {
                let fix = "give the pod a service account token";
                (Config::incluster().map_err(|error| format!("no in-cluster credentials: {error}; {fix}"))?, None)
            }
            Self::Context { paths, name, plugin_deadline } => {
                let kubeconfig = Kubeconfig::read(paths).map_err(|error| error.to_string())?;
                let options = KubeConfigOptions { context: Some(name), ..KubeConfigOptions::default() };
                let config = Config::from_custom_kubeconfig(kubeconfig.merged, &options).await;
                let mut config = config.map_err(|error| format!("the kubeconfig's context is unusable: {error}"))?;
                let expires = plugin::resolve(&mut config.auth_info, plugin_deadline).await?;
                (config, expires)
            }
        };
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_DEADLINE);
        // A command may leave its input unread for as long as it likes.
        config.write_timeout = None;
        // The retired `gcp` provider still runs a command in here.
        let building = tokio::task::spawn_blocking(|| Client::try_from(config).map_err(|error| unusable(&error)));
        match timeout(HEADER_DEADLINE, building).await {
            Ok(Ok(client)) => Ok((client?, expires)),
            _ => Err("the kubeconfig's auth provider gave no answer".to_owned()),
        }
    }
}

struct CachedClient {
    client: Result<Client, Text>,
    at: Instant,
    /// `None` if the credential does not expire.
    renew_at: Option<Timestamp>,
}

impl CachedClient {
    async fn new(source: Source) -> Self {
        let (client, renew_at) = match source.connect().await {
            Ok((client, expires)) => (Ok(client), expires.map(|expires| expires - RENEWAL_MARGIN)),
            Err(why) => (Err(scrub(&why)), Some(Timestamp::default())),
        };
        Self { client, at: Instant::now(), renew_at }
    }

    fn is_due(&self) -> bool {
        self.at.elapsed() >= MIN_CLIENT_AGE && self.renew_at.is_some_and(|at| at <= SystemTime::now().into())
    }
}

#[derive(Default)]
struct ClientCache {
    last: Option<CachedClient>,
    /// Kept here, so that a request which gives up leaves a slow plugin for the next to wait on.
    connecting: Option<BoxFuture<'static, CachedClient>>,
}

/// A Kubernetes cluster. Nothing is contacted until the first request.
pub struct Kubernetes {
    source: Source,
    clients: Mutex<ClientCache>,
}

impl Kubernetes {
    /// The cluster that this pod runs in, if it is one.
    pub fn in_cluster() -> Option<Self> {
        std::env::var_os("KUBERNETES_SERVICE_HOST")?;
        Some(Self { source: Source::InCluster, clients: Mutex::default() })
    }

    /// A context. Its files are read again after a failure, so a renewed credential is picked up.
    pub fn context(kubeconfig: &Kubeconfig, name: String, plugin_deadline: Duration) -> Self {
        let source = Source::Context { paths: kubeconfig.paths.clone(), name, plugin_deadline };
        Self { source, clients: Mutex::default() }
    }

    async fn client(&self) -> Result<Client, Text> {
        let mut clients = self.clients.lock().await;
        if let Some(cached) = clients.last.as_ref().filter(|cached| !cached.is_due()) {
            return cached.client.clone();
        }
        let cached = clients.connecting.get_or_insert_with(|| Box::pin(CachedClient::new(self.source.clone()))).await;
        clients.connecting = None;
        clients.last.insert(cached).client.clone()
    }

    /// Signs in again at the next request: the credential, the address or the CA may have changed.
    async fn renew(&self) {
        if let Some(cached) = self.clients.lock().await.last.as_mut() {
            cached.renew_at = Some(Timestamp::default());
        }
    }

    async fn send(&self, request: http::request::Builder) -> Result<http::Response<Body>, Text> {
        let request = request
            .header(header::USER_AGENT, concat!("adsum-collector/", env!("CARGO_PKG_VERSION")))
            .body(Body::empty())
            .map_err(|error| scrub(&error.to_string()))?;
        let client = self.client().await?;
        let response = match timeout(HEADER_DEADLINE, client.send(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => {
                let cause = root_cause(&error);
                if cause.contains("certificate") || cause.contains("refused") {
                    self.renew().await;
                }
                let timed_out = cause.contains("deadline has elapsed") || cause.contains("timed out");
                let failure = || scrub(&format!("cannot reach the API server: {cause}"));
                return Err(if timed_out { NO_ANSWER } else { failure() });
            }
            Err(_) => return Err(NO_ANSWER),
        };
        if response.status() == http::StatusCode::UNAUTHORIZED {
            self.renew().await;
        }
        Ok(response)
    }
}

fn into_response(response: http::Response<Body>) -> Response {
    let value_of = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let date = value_of(header::DATE).and_then(Timestamp::from_http_date);
    let now = date.unwrap_or_else(|| SystemTime::now().into());
    Response {
        status: response.status().as_u16(),
        date,
        retry_after: value_of(header::RETRY_AFTER).and_then(|value| parse_retry_after(value, now)),
        body: response.into_body().into_data_stream().map_err(io::Error::other).boxed(),
    }
}

fn unusable(error: &kube::Error) -> String {
    match error {
        // This error quotes what the command printed.
        kube::Error::Auth(AuthError::AuthExecRun { cmd, .. }) => format!("the auth provider {cmd} failed"),
        other => format!("the cluster's credentials are unusable: {other}"),
    }
}

impl ApiServer for Kubernetes {
    fn get<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Response, Text>> {
        let request = http::Request::get(path).header(header::ACCEPT, "application/json");
        Box::pin(async { self.send(request).await.map(into_response) })
    }

    fn upgrade<'a>(&'a self, path: &'a str, protocols: &'a str) -> BoxFuture<'a, Result<Upgrade, Text>> {
        Box::pin(async move {
            let response = self.send(upgrade_request(path, protocols)).await?;
            if response.status() != http::StatusCode::SWITCHING_PROTOCOLS {
                return Ok(Upgrade::Refused(into_response(response)));
            }
            let chosen = response.headers().get(header::SEC_WEBSOCKET_PROTOCOL);
            let protocol = chosen.and_then(|it| it.to_str().ok()).unwrap_or_default().into();
            let connection = hyper::upgrade::on(response).await.map_err(|error| scrub(&root_cause(&error)))?;
            let connection = TokioIo::new(connection);
            Ok(match protocols {
                SPDY => Upgrade::Done(spdy::open(connection).await.map_err(|it| scrub(&root_cause(&it)))?, SPDY.into()),
                _ => Upgrade::Done(Tunnel::without_pings(connection).await, protocol),
            })
        })
    }
}

fn upgrade_request(path: &str, protocols: &str) -> http::request::Builder {
    if protocols == SPDY {
        let request = http::Request::post(path).header(header::CONNECTION, "Upgrade").header(header::UPGRADE, SPDY);
        return request.header("x-stream-protocol-version", "v4.channel.k8s.io");
    }
    let mut request = http::Request::get(path).header(header::SEC_WEBSOCKET_PROTOCOL, protocols);
    request.headers_mut().into_iter().for_each(|headers| headers.extend(upgrade_headers()));
    request
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_request_that_gives_up_does_not_start_a_slow_plugin_over() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        let runs = folder.path().join("runs");
        let script = "echo run >>$0; until grep -q go $0; do sleep 0.05; done; cat $0 >&2; exit 1";
        let config = json!({
            "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"}}],
            "users": [{"name": "a", "user": {"exec": {"command": "sh", "args": ["-c", script, runs]}}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        });
        std::fs::write(&path, config.to_string()).unwrap();
        let cluster = Kubernetes::context(&Kubeconfig::read(vec![path]).unwrap(), "a".into(), Duration::from_secs(60));
        let started = async {
            while std::fs::read_to_string(&runs).unwrap_or_default().is_empty() {
                tokio::task::yield_now().await;
            }
        };
        tokio::select! {
            _ = cluster.client() => panic!("the plugin was not told to end"),
            () = started => {}
        }
        std::fs::write(&runs, "run go ").unwrap();
        assert_eq!(cluster.client().await.err().unwrap(), "credential plugin sh failed (exit status: 1): run go");
    }
}
