//! What the port answers while the store is being loaded.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::error::ApiError;
use crate::tls::Tls;

/// Most stores are loaded by then, and their clients are only kept waiting.
const QUIET_FOR: Duration = Duration::from_millis(500);
const CONNECTION_DEADLINE: Duration = Duration::from_secs(2);
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(100);
const MAX_CONNECTIONS: usize = 256;

/// Refuses every request, with the reason, until `loading` ends. That may block its thread.
pub async fn while_loading<T>(listener: Arc<TcpListener>, tls: Option<Tls>, loading: impl Future<Output = T>) -> T {
    let loaded = CancellationToken::new();
    let _ends_with_the_load = loaded.drop_guard_ref();
    tokio::spawn(loaded.clone().run_until_cancelled_owned(refuse_all(listener, tls)));
    loading.await
}

async fn refuse_all(listener: Arc<TcpListener>, tls: Option<Tls>) {
    sleep(QUIET_FOR).await;
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            sleep(ACCEPT_AGAIN_AFTER).await;
            continue;
        };
        let tls = tls.clone();
        tokio::spawn(timeout(CONNECTION_DEADLINE, async move {
            let _permit = permit;
            match tls {
                Some(tls) => refuse(tls.acceptor().accept(socket).await.ok()?).await,
                None => refuse(socket).await,
            }
        }));
    }
}

async fn refuse(socket: impl AsyncRead + AsyncWrite + Unpin) -> Option<()> {
    let answer = |_| async {
        let message = "the aggregator has just started, and is loading its store; try again in a few seconds";
        let error = ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message);
        Ok::<_, Infallible>(([(header::RETRY_AFTER, "2")], error).into_response())
    };
    http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service_fn(answer)).await.ok()
}
