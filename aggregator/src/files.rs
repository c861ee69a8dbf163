//! The files of an aggregator's own that it follows: its certificate, its first admin token, its issuers and its fleet.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use adsum_transport::{EndpointError, Reloading, TokenSource};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::auth::tokens;
use crate::{Core, STORE_RETRY};

const READ_EVERY: Duration = Duration::from_millis(500);

/// Whether each, as it now stands, was refused. It goes by the flag that names it.
#[derive(Default)]
pub(crate) struct Refusals(pub(crate) Mutex<BTreeMap<&'static str, bool>>);

/// Reads until two readings in a row agree, since half a file can be valid. `last` carries one from call to call.
pub(crate) async fn once_still<C: PartialEq + Send + 'static>(
    last: &mut Option<C>,
    read: impl Fn() -> C + Clone + Send + 'static,
) -> C {
    loop {
        sleep(READ_EVERY).await;
        let before = std::mem::replace(last, spawn_blocking(read.clone()).await.ok());
        if let Some(still) = before.filter(|before| last.as_ref() == Some(before)) {
            return still;
        }
    }
}

/// Waits until the files make something new.
pub(crate) async fn next<T: Clone + Send + 'static>(core: &Core, flag: &'static str, files: &Arc<Reloading<T>>) -> T {
    let mut last = None;
    loop {
        core.refused_files.0.lock().insert(flag, files.is_refused());
        let (reading, reloading) = (files.clone(), files.clone());
        let still = once_still(&mut last, move || reading.digests()).await;
        if let Ok(Some(new)) = spawn_blocking(move || reloading.reload(still)).await {
            return new;
        }
    }
}

/// Each new token in the file replaces the one before, as at a start.
pub(crate) fn follow_admin_token(core: &Arc<Core>, path: PathBuf) -> Result<(), EndpointError> {
    let source = TokenSource::File(path.clone());
    let file = Arc::new(Reloading::new([path], move || source.read())?);
    let following = core.clone();
    core.spawn(async move {
        loop {
            let token = next(&following, "token-file", &file).await;
            while tokens::adopt(&following, token.expose_secret()).await.is_err() {
                sleep(STORE_RETRY).await;
            }
        }
    });
    Ok(())
}
