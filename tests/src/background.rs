//! Asynchronous work beside a test that blocks.

use std::thread::JoinHandle;

use tokio::sync::oneshot;

/// A thread with a runtime of its own. Dropping it ends the work.
pub struct Background {
    thread: JoinHandle<()>,
    _stop: oneshot::Sender<()>,
}

impl Background {
    pub fn start(work: impl AsyncFnOnce() + Send + 'static) -> Self {
        let (_stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || {
            block_on(async {
                tokio::select! { _ = stopped => {}, () = work() => {} }
            });
        });
        Self { thread, _stop }
    }

    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}
