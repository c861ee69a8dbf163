//! An API server that asks its client to come back later.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::time::Timestamp;
use adsum_transport::Backoff;
use tokio::time::{Instant, sleep};

use super::api::{ApiServer, Response};

/// The wait after a 429 that names none.
pub(crate) const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(1);
/// A proxy's mistake must not stop a collector for a day.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
const LONGEST_EXTRA_WAIT: Duration = Duration::from_secs(8);

/// Reads `Retry-After`, which is seconds or a date. `now` is the server's time.
pub(super) fn parse_retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    let seconds = header.trim().parse().ok().map(Duration::from_secs);
    seconds.or_else(|| Timestamp::from_http_date(header.trim()).map(|date| date.since(now)))
}

impl Response {
    /// How long to wait, if the request was turned away only for now.
    pub(crate) fn throttled_for(&self) -> Option<Duration> {
        match self.status {
            429 => Some(self.retry_after.unwrap_or(DEFAULT_RETRY_AFTER)),
            503 => self.retry_after,
            _ => None,
        }
    }
}

/// The waits between the attempts at one request.
pub(crate) struct Retries {
    began: Instant,
    backoff: Backoff,
}

impl Retries {
    pub(crate) fn new() -> Self {
        Self { began: Instant::now(), backoff: Backoff::default() }
    }

    /// The wait that the server asked for, plus jitter, so that requests that were throttled together do not retry
    /// together.
    pub(crate) fn next_wait(&mut self, asked: Duration) -> Duration {
        asked.min(LONGEST_RETRY_AFTER) + self.backoff.next(LONGEST_EXTRA_WAIT)
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// Waits if the response is throttled and the wait ends within `limit` of the first attempt. Says whether it did.
    pub(crate) async fn wait_out(&mut self, throttled_for: Option<Duration>, limit: Duration) -> bool {
        let wait = throttled_for.map(|asked| self.next_wait(asked));
        let Some(wait) = wait.filter(|wait| self.elapsed() + *wait < limit) else { return false };
        sleep(wait).await;
        true
    }
}

/// GETs a path, and again while it is throttled. Past `limit`, the last response is returned as it is.
pub(crate) async fn get_with_retries(server: &dyn ApiServer, path: &str, limit: Duration) -> Result<Response, Text> {
    let mut retries = Retries::new();
    loop {
        let response = server.get(path).await?;
        if !retries.wait_out(response.throttled_for(), limit).await {
            return Ok(response);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = Timestamp::from_http_date("Wed, 21 Oct 2026 07:28:00 GMT").unwrap();
        let seconds = |header| parse_retry_after(header, now).map(|wait| wait.as_secs());
        assert_eq!(seconds(" 7"), Some(7));
        assert_eq!(seconds("Wed, 21 Oct 2026 07:28:30 GMT"), Some(30));
        assert_eq!(seconds("Wed, 21 Oct 2026 07:00:00 GMT"), Some(0));
        assert_eq!(seconds("soon"), None);
        assert!(Retries::new().next_wait(Duration::MAX) <= LONGEST_RETRY_AFTER + LONGEST_EXTRA_WAIT);
    }
}
