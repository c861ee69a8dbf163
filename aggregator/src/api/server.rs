//! The one port: TLS, and deadlines that the web framework's own server lacks.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::ConnectInfo;
use axum::http::Request;
use axum::response::Response;
use futures::future::select;
use futures::{FutureExt, StreamExt};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::address::{Listener, PublicAddress};
use super::error::{busy, too_slow};
use super::parts::ApiParts;
use crate::limits::{Connection, Connections, Limits, ResponseMemory, Responses};
use crate::tls::Tls;
use crate::writer::Writer;

/// How long an HTTP connection is kept. Websockets are not subject to it.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(600);
const LAST_REQUEST_DEADLINE: Duration = Duration::from_secs(60);
/// How long a request waits for what other aggregators have committed, before it is answered without. While the store
/// fails, it waits a tenth of that.
const CATCH_UP_DEADLINE: Duration = Duration::from_secs(1);

/// The kernel would take megabytes for a client that does not read. What is in flight is not limited by this.
#[cfg(target_os = "linux")]
const MOST_UNSENT_BYTES: u32 = 128 << 10;

/// `HOST:PORT` for a client on this machine.
pub(crate) fn local_authority(listener: &TcpListener) -> String {
    let mut address = listener.local_addr().unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    address.to_string()
}

pub(crate) async fn serve(
    parts: ApiParts,
    limits: Limits,
    public: Arc<PublicAddress>,
    listener: Arc<TcpListener>,
    tls: Option<Tls>,
) {
    let address = listener.local_addr().ok();
    let router = super::router(parts.clone(), Listener { public, address, tls: tls.is_some() });
    let connections = Connections::new(limits.connections);
    let memory = ResponseMemory::default();
    loop {
        match listener.accept().await {
            Ok((socket, from)) => {
                let Some(connection) = connections.admit().await else { continue };
                let client = Client {
                    request_timeout: limits.request_timeout,
                    shared_store: parts.own.is_shared.then(|| parts.writer.clone()),
                    router: TowerToHyperService::new(router.clone()),
                    connection,
                    responses: Responses::new(limits, memory.clone()),
                    from,
                };
                let tls = tls.clone();
                parts.tasks.spawn(async move {
                    client.connection.evicted.run_until_cancelled(client.serve(socket, tls)).await;
                });
            }
            // The process is likely out of file descriptors.
            Err(_) if connections.evict_one() => tokio::task::yield_now().await,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

struct Client {
    request_timeout: Duration,
    /// Present if other aggregators share the store, whose commits each request must first catch up with.
    shared_store: Option<Arc<Writer>>,
    router: TowerToHyperService<Router>,
    connection: Connection,
    responses: Responses,
    from: SocketAddr,
}

impl Client {
    async fn serve(&self, socket: TcpStream, tls: Option<Tls>) {
        let _ = socket.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&socket).set_tcp_notsent_lowat(MOST_UNSENT_BYTES);
        let Some(tls) = tls else { return self.requests(socket).await };
        match timeout(self.request_timeout, tls.acceptor().accept(socket)).await {
            Ok(Ok(socket)) => self.requests(socket).await,
            Ok(Err(error)) => tracing::debug!("a TLS handshake failed: {error}"),
            Err(_) => tracing::debug!("a TLS handshake timed out"),
        }
    }

    async fn requests(&self, socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(self.request_timeout).max_buf_size(64 << 10);
        let service = service_fn(|request| self.answer(request).boxed());
        let mut connection = pin!(builder.serve_connection(TokioIo::new(socket), service).with_upgrades());
        let serving = async {
            if timeout(CONNECTION_LIFETIME, connection.as_mut()).await.is_err() {
                connection.as_mut().graceful_shutdown();
                select(connection, pin!(self.last_request_is_overdue())).await;
            }
        };
        tokio::select! {
            // The connection goes first, so that a busy aggregator's delay is not put down to the client.
            biased;
            () = serving => {}
            () = self.responses.overdue() => tracing::debug!("a client was too slow to read a response"),
        }
    }

    /// A large response has deadlines of its own, and a backup may take as long as it is being read.
    async fn last_request_is_overdue(&self) {
        sleep(LAST_REQUEST_DEADLINE).await;
        self.responses.none_under_way().await;
        // Its end may still be in the connection's buffer.
        sleep(self.request_timeout).await;
    }

    async fn answer(&self, mut request: Request<Incoming>) -> Result<Response, Infallible> {
        let is_probe = ["/healthz", "/readyz"].contains(&request.uri().path());
        self.connection.begin_answer();
        // So a token that was made or revoked through another aggregator counts at once, and no list goes back in time.
        if let Some(writer) = self.shared_store.as_ref().filter(|_| !is_probe) {
            let deadline = writer.failure().map_or(CATCH_UP_DEADLINE, |_| CATCH_UP_DEADLINE / 10);
            let _ = timeout(deadline, writer.catch_up()).await;
        }
        request.extensions_mut().insert(ConnectInfo(self.from));
        let is_read = request.method().is_safe();
        let (arriving, arrived) = oneshot::channel::<Infallible>();
        let request = request.map(|body| match body.is_end_stream() {
            true => Body::empty(),
            false => {
                self.connection.await_client();
                // Whoever has read the body, or will not, drops it.
                Body::from_stream(Body::new(body).into_data_stream().inspect(move |_| _ = &arriving))
            }
        });
        let overdue = async {
            if timeout(self.request_timeout, arrived).await.is_ok() {
                self.connection.begin_answer();
                std::future::pending::<()>().await;
            }
        };
        let response = tokio::select! {
            response = self.router.call(request) => response,
            () = overdue => Ok(too_slow(self.request_timeout)),
        };
        self.connection.await_client();
        response.map(|response| self.responses.admit(response, is_read).unwrap_or_else(busy))
    }
}

#[cfg(test)]
mod tests {
    use axum::Extension;
    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::time::Instant;

    use super::*;
    use crate::limits::LongDownload;

    /// What a client is sent, and after how many minutes its connection is closed.
    async fn fetch(router: Router) -> (String, u64) {
        let limits = Limits::default();
        let client = Client {
            request_timeout: limits.request_timeout,
            shared_store: None,
            router: TowerToHyperService::new(router),
            connection: Connections::new(1).admit().await.unwrap(),
            responses: Responses::new(limits, ResponseMemory::default()),
            from: (Ipv4Addr::LOCALHOST, 0).into(),
        };
        let (mut own, socket) = tokio::io::duplex(1_024);
        own.write_all(b"GET / HTTP/1.1\r\nhost: adsum\r\n\r\n").await.unwrap();
        let began = Instant::now();
        let mut answer = String::new();
        tokio::join!(client.requests(socket), own.read_to_string(&mut answer)).1.unwrap();
        (answer, began.elapsed().as_secs() / 60)
    }

    #[tokio::test(start_paused = true)]
    async fn a_backup_that_is_being_read_outlasts_its_connections_lifetime_and_nothing_else_does() {
        let pieces = || futures::stream::repeat(Ok::<_, Infallible>("piece")).take(360);
        let slowly = move || pieces().then(|piece| sleep(Duration::from_secs(10)).map(move |()| piece));
        let backup = move || async move { (Extension(LongDownload), Body::from_stream(slowly())) };
        let (answer, minutes) = fetch(Router::new().route("/", get(backup))).await;
        assert_eq!((answer.matches("piece").count(), minutes), (360, 60));
        assert_eq!(fetch(Router::new().route("/", get(std::future::pending::<()>))).await, (String::new(), 11));
    }
}
