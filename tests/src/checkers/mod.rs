//! Clients that keep going through any fault, and panic when a promise is broken.

pub mod reporter;
pub mod watcher;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::background::Background;

/// After this, a connection is taken to be half open.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const REDIAL: Duration = Duration::from_millis(200);

/// What ends one connection.
type ConnectionError = Box<dyn std::error::Error>;

/// It runs until it is dropped.
pub struct Checker<Seen> {
    seen: Arc<Mutex<Seen>>,
    work: Background,
}

impl<Seen: Send + 'static> Checker<Seen> {
    pub fn start(seen: Seen, work: impl AsyncFnOnce(&Mutex<Seen>) + Send + 'static) -> Self {
        let seen = Arc::new(Mutex::new(seen));
        Self { seen: seen.clone(), work: Background::start(async move || work(&seen).await) }
    }

    /// Fails if it has seen a promise broken.
    #[track_caller]
    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        assert!(!self.work.has_ended(), "a witness has panicked; its message is above");
        self.seen.lock().expect("a witness has panicked; its message is above")
    }
}
