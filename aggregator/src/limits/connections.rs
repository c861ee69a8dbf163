//! The cap on connections. At the cap, the one that has kept the aggregator waiting longest makes room.
//!
//! A cap by address would not do, since behind a proxy all have the same.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

/// The connections that wait for their client, longest waiting first.
#[derive(Default)]
struct Waiting {
    last: u64,
    evictions: BTreeMap<u64, CancellationToken>,
}

pub(crate) struct Connections {
    slots: Arc<Semaphore>,
    waiting: Arc<Mutex<Waiting>>,
}

/// Counts against the cap until it is dropped.
pub(crate) struct Connection {
    waiting: Arc<Mutex<Waiting>>,
    position: AtomicU64,
    /// Fires when the connection must close to make room for a new one.
    pub(crate) evicted: CancellationToken,
    _slot: OwnedSemaphorePermit,
}

impl Connections {
    pub(crate) fn new(max: u32) -> Self {
        Self { slots: Semaphore::new(max as usize).into(), waiting: Arc::default() }
    }

    /// Closes the connection that has waited longest for its client. Returns `false` if none waits.
    pub(crate) fn evict_one(&self) -> bool {
        self.waiting.lock().evictions.pop_first().inspect(|(_, evicted)| evicted.cancel()).is_some()
    }

    /// Returns `None` if the cap is reached and every connection is being answered.
    pub(crate) async fn admit(&self) -> Option<Connection> {
        if self.slots.available_permits() == 0 && !self.evict_one() {
            return None;
        }
        let _slot = self.slots.clone().acquire_owned().await.ok()?;
        let evicted = CancellationToken::new();
        let connection = Connection { waiting: self.waiting.clone(), position: AtomicU64::new(0), evicted, _slot };
        connection.await_client();
        Some(connection)
    }
}

impl Connection {
    pub(crate) fn await_client(&self) {
        let waiting = &mut *self.waiting.lock();
        waiting.last += 1;
        waiting.evictions.remove(&self.position.swap(waiting.last, Ordering::Relaxed));
        waiting.evictions.insert(waiting.last, self.evicted.clone());
    }

    pub(crate) fn begin_answer(&self) {
        self.waiting.lock().evictions.remove(&self.position.load(Ordering::Relaxed));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.begin_answer();
    }
}
