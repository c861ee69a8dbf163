//! The files of an aggregator's own that it follows: its certificate, its first admin token, its issuers and its fleet.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_transport::Reloading;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

const READ_EVERY: Duration = Duration::from_millis(500);

/// Reads until two readings in a row agree, since half a file can be valid. `last` carries one from call to call.
pub(crate) async fn read_when_stable<C: PartialEq + Send + 'static>(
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

/// The files that are followed, by the flag that names each, and whether each was refused as it now stands.
#[derive(Clone, Default)]
pub(crate) struct WatchedFiles(Arc<Mutex<BTreeMap<&'static str, bool>>>);

impl WatchedFiles {
    /// Waits until the files have changed and were loaded without an error, and returns the new value.
    pub(crate) async fn next<T: Clone + Send + 'static>(&self, flag: &'static str, files: &Arc<Reloading<T>>) -> T {
        let mut last = None;
        loop {
            self.0.lock().insert(flag, files.is_refused());
            let reading = files.clone();
            let stable = read_when_stable(&mut last, move || reading.digests()).await;
            let reloading = files.clone();
            if let Ok(Some(new)) = spawn_blocking(move || reloading.reload(stable)).await {
                return new;
            }
        }
    }

    pub(crate) fn refusals(&self) -> BTreeMap<&'static str, bool> {
        self.0.lock().clone()
    }
}
