//! A backup, sent as it is read from the store.

use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::{Semaphore, mpsc};

use super::auth::{Admin, require_unlimited};
use super::error::ApiError;
use super::extract::Part;
use crate::limits::{Footprint, LongDownload};
use crate::query::Sources;

/// Each has a thread, and on PostgreSQL a connection.
const AT_ONCE: usize = 2;
const PIECES_ON_THE_WAY: usize = 4;
const BUFFER_BYTES: usize = 2 << 20;

pub(crate) struct BackupSlots(Arc<Semaphore>);

impl Default for BackupSlots {
    fn default() -> Self {
        Self(Semaphore::new(AT_ONCE).into())
    }
}

struct BodyWriter(mpsc::Sender<Bytes>);

impl Write for BodyWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Bytes::copy_from_slice(bytes)).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// All of the store, as a file for `adsum restore`
///
/// It needs an admin without limits. It holds the key that signs webhooks, so keep it private.
#[utoipa::path(
    get, path = "/v1/backup", operation_id = "getBackup", tag = "service",
    responses((status = OK, description = "The backup", content_type = "application/octet-stream"), ApiError)
)]
pub(super) async fn download(
    Admin(caller): Admin,
    State(sources): Part<Sources>,
    State(slots): Part<BackupSlots>,
) -> Result<Response, ApiError> {
    require_unlimited(&caller.token.access())?;
    let busy = |_| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "busy", "other backups are being taken; try again");
    let slot = slots.0.clone().try_acquire_owned().map_err(busy)?;
    tracing::info!(token = caller.token.id, name = caller.token.name, "a backup is being taken");
    let (sender, mut pieces) = mpsc::channel(PIECES_ON_THE_WAY);
    tokio::spawn(async move {
        // It fails only if the client has left.
        let _ = sources.store.back_up(BodyWriter(sender)).await;
        drop(slot);
    });
    let body = futures::stream::poll_fn(move |context| pieces.poll_recv(context).map(|it| it.map(Ok::<_, Infallible>)));
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Extension(Footprint(BUFFER_BYTES)), Extension(LongDownload), Body::from_stream(body)).into_response())
}
