//! Forwarded connections whose local side has finished sending, while their replica is quiet.
//!
//! A program that waits for its answer looks the same as one that has closed its socket and gone. So each is waited
//! for, but they must not use up the token's sessions.

use std::collections::VecDeque;
use std::time::Duration;

use adsum_model::session::QUIET_AFTER_INPUT;
use tokio::sync::{Mutex, oneshot};
use tokio::time::{sleep, timeout};

/// Half of a token's default cap on sessions.
const MAX_WAITING: usize = 32;
/// For the aggregator to notice that a session has ended.
const SESSION_END_DELAY: Duration = Duration::from_millis(200);

/// The connection that has been quiet for longest comes first. Dropping a sender ends its wait.
#[derive(Default)]
pub(super) struct HalfClosed(Mutex<VecDeque<oneshot::Sender<()>>>);

impl HalfClosed {
    /// Returns when a connection has been quiet for too long, or has to make room.
    pub(super) async fn wait(&self) {
        let (sender, given_up) = oneshot::channel();
        let mut waiting = self.0.lock().await;
        waiting.retain(|it| !it.is_closed());
        if waiting.len() >= MAX_WAITING {
            waiting.pop_front();
        }
        waiting.push_back(sender);
        drop(waiting);
        let _ = timeout(QUIET_AFTER_INPUT, given_up).await;
    }

    /// Ends the connection that has been quiet for longest, and says whether there was one.
    pub(super) async fn make_room(&self) -> bool {
        let mut waiting = self.0.lock().await;
        waiting.retain(|it| !it.is_closed());
        let had_any = waiting.pop_front().is_some();
        drop(waiting);
        if had_any {
            sleep(SESSION_END_DELAY).await;
        }
        had_any
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn each_is_waited_for_and_the_quietest_makes_room() {
        let connections = &HalfClosed::default();
        let began = Instant::now();
        assert!(!connections.make_room().await);
        let waits = (0..=MAX_WAITING as u64).map(|number| async move {
            sleep(Duration::from_millis(number)).await;
            connections.wait().await;
            began.elapsed().as_secs()
        });
        let at_a_cap = async {
            sleep(Duration::from_secs(5)).await;
            connections.make_room().await
        };
        let (seconds, made_room) = tokio::join!(join_all(waits), at_a_cap);
        assert!(made_room);
        assert_eq!(seconds[..2], [0, 5]);
        assert!(seconds[2..].iter().all(|it| *it == QUIET_AFTER_INPUT.as_secs()), "{seconds:?}");
    }
}
