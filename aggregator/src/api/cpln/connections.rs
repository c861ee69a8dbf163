//! The connections that `port-forward` has open.
//!
//! The CLI never says that a local connection has ended. So one ends when it has long been quiet, or sooner if it is
//! the quietest of a token that needs room for another.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::LocationName;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::secrets::TokenHash;

const QUIET_LIMIT: Duration = Duration::from_secs(15 * 60);
/// A connection that carried data more lately than this is in use, and is not evicted.
const LEAST_QUIET: Duration = Duration::from_millis(250);
/// The same limit for a connection whose client spoke last, and may be waiting for an answer.
const LEAST_WAIT: Duration = Duration::from_secs(30);

struct Connection {
    token: TokenHash,
    location: LocationName,
    /// When, and how long after that it counts as in use.
    last_heard: Mutex<(Instant, Duration)>,
    evicted: CancellationToken,
    gone: CancellationToken,
}

impl Connection {
    fn quiet_for(&self) -> Duration {
        self.last_heard.lock().0.elapsed()
    }

    fn is_in_use(&self) -> bool {
        let (time, allowance) = *self.last_heard.lock();
        time.elapsed() < allowance
    }
}

#[derive(Default)]
pub(super) struct Connections(Mutex<Vec<Arc<Connection>>>);

impl Connections {
    pub(super) fn add(&self, token: TokenHash, location: LocationName) -> Open<'_> {
        let evicted = CancellationToken::new();
        let gone = CancellationToken::new();
        let last_heard = Mutex::new((Instant::now(), LEAST_WAIT));
        let connection = Arc::new(Connection { token, location, last_heard, evicted, gone });
        self.0.lock().push(connection.clone());
        Open { all: self, connection }
    }

    /// Ends a token's quietest connection in a location. The returned signal fires once that has gone.
    pub(super) fn evict_quietest(&self, token: &TokenHash, location: &LocationName) -> Option<CancellationToken> {
        let mut all = self.0.lock();
        let own = all.iter().enumerate().filter(|(_, it)| (&it.token, &it.location) == (token, location));
        let (position, _) = own.filter(|(_, it)| !it.is_in_use()).max_by_key(|(_, it)| it.quiet_for())?;
        let quietest = all.swap_remove(position);
        quietest.evicted.cancel();
        Some(quietest.gone.clone())
    }
}

/// A registered connection. Drop it only after its session has ended.
pub(super) struct Open<'a> {
    all: &'a Connections,
    connection: Arc<Connection>,
}

impl Open<'_> {
    pub(super) fn client_spoke(&self) {
        *self.connection.last_heard.lock() = (Instant::now(), LEAST_WAIT);
    }

    pub(super) fn replica_spoke(&self) {
        *self.connection.last_heard.lock() = (Instant::now(), LEAST_QUIET);
    }

    /// Returns when the connection has been evicted, or quiet for too long.
    pub(super) async fn given_up(&self) {
        let quiet = async {
            while let Some(left) = QUIET_LIMIT.checked_sub(self.connection.quiet_for()).filter(|it| !it.is_zero()) {
                sleep(left).await;
            }
        };
        self.connection.evicted.run_until_cancelled(quiet).await;
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.all.0.lock().retain(|other| !Arc::ptr_eq(other, &self.connection));
        self.connection.gone.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: TokenHash = [1; 32];

    fn oslo() -> LocationName {
        "oslo".parse().unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn a_connection_ends_fifteen_minutes_after_it_was_last_heard() {
        let connections = Connections::default();
        let started = Instant::now();
        let open = connections.add(TOKEN, oslo());
        let speaking = async {
            sleep(Duration::from_mins(10)).await;
            open.replica_spoke();
        };
        tokio::join!(open.given_up(), speaking);
        assert_eq!(started.elapsed().as_secs(), 25 * 60);
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_tokens_own_connections_in_the_location_give_way_and_the_quietest_first() {
        let connections = Connections::default();
        let _others = [connections.add([2; 32], oslo()), connections.add(TOKEN, "rome".parse().unwrap())];
        let waiting = connections.add(TOKEN, oslo());
        let answered = connections.add(TOKEN, oslo());
        sleep(Duration::from_secs(1)).await;
        answered.replica_spoke();
        assert!(connections.evict_quietest(&TOKEN, &oslo()).is_none(), "both are in use");

        sleep(LEAST_WAIT).await;
        for open in [waiting, answered] {
            let gone = connections.evict_quietest(&TOKEN, &oslo()).unwrap();
            assert!(open.connection.evicted.is_cancelled() && !gone.is_cancelled());
            drop(open);
            assert!(gone.is_cancelled());
        }
        assert!(connections.evict_quietest(&TOKEN, &oslo()).is_none());
    }
}
