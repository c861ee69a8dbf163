//! Clients that keep going through any fault, and panic when an invariant is broken.

pub mod reporter;
pub mod watcher;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::background::Background;

/// A connection that is silent for this long is taken to be half open.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const REDIAL: Duration = Duration::from_millis(200);

/// What ends one connection.
type ConnectionError = Box<dyn std::error::Error>;

/// A client on a thread of its own, which runs until it is dropped.
pub struct Checker<Seen> {
    seen: Arc<Mutex<Seen>>,
    work: Background,
}

impl<Seen: Send + 'static> Checker<Seen> {
    pub fn start(seen: Seen, work: impl AsyncFnOnce(&Mutex<Seen>) + Send + 'static) -> Self {
        let seen = Arc::new(Mutex::new(seen));
        Self { seen: seen.clone(), work: Background::start(async move || work(&seen).await) }
    }

    /// The same, for another thread.
    pub fn shared(&self) -> Arc<Mutex<Seen>> {
        self.seen.clone()
    }

    /// What the checker has seen so far. Fails if it has found an invariant broken.
    #[track_caller]
    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        assert!(!self.work.has_ended(), "a checker has panicked; its message is above");
        self.seen.lock().expect("a checker has panicked; its message is above")
    }
}
