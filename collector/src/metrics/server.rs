//! The port that a collector listens on only if it is asked to.

use std::convert::Infallible;
use std::time::Duration;

use adsum_transport::OPEN_METRICS;
use futures::StreamExt;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Method, Request, Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

const MAX_CONNECTIONS: usize = 16;
/// For a whole connection, which carries one request.
const DEADLINE: Duration = Duration::from_secs(5);
const MAX_HEAD_BYTES: usize = 16 << 10;

type Scrape<'a> = dyn Fn() -> String + Sync + 'a;

pub(super) async fn serve(listener: &TcpListener, scrape: &Scrape<'_>) {
    let sockets = futures::stream::repeat(()).then(|()| accept(listener));
    sockets.for_each_concurrent(MAX_CONNECTIONS, |socket| connection(socket, scrape)).await;
}

async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => return socket,
            Err(error) => tracing::warn!("cannot accept a connection for metrics: {error}"),
        }
        sleep(Duration::from_secs(1)).await;
    }
}

async fn connection(socket: TcpStream, scrape: &Scrape<'_>) {
    let service = service_fn(|request| std::future::ready(Ok::<_, Infallible>(answer(&request, scrape))));
    let mut builder = http1::Builder::new();
    builder.keep_alive(false).max_buf_size(MAX_HEAD_BYTES);
    let _ = timeout(DEADLINE, builder.serve_connection(TokioIo::new(socket), service)).await;
}

fn answer<B>(request: &Request<B>, scrape: &Scrape<'_>) -> Response<String> {
    let (status, content_type, body) = match (request.method(), request.uri().path()) {
        (&Method::GET | &Method::HEAD, "/metrics") => (StatusCode::OK, OPEN_METRICS, scrape()),
        (&Method::GET | &Method::HEAD, "/healthz") => (StatusCode::OK, "text/plain", "ok\n".to_owned()),
        _ => (StatusCode::NOT_FOUND, "text/plain", "a collector serves only GET /metrics and /healthz\n".to_owned()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
