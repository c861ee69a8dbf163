//! What a collector needs from an API server, and how it waits for one that asks it to come back later.

use std::io;
use std::time::Duration;

use adsum_model::{Text, Timestamp};
use adsum_transport::{Backoff, Tunnel};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use tokio::time::{Instant, sleep};

pub(crate) const NO_ANSWER: Text = Text::new_static("the API server does not answer");
pub(crate) const SPDY: &str = "SPDY/3.1";
/// The wait after a 429 that names none.
pub(crate) const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(1);
/// A proxy's mistake must not stop a collector for a day.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
const LONGEST_EXTRA_WAIT: Duration = Duration::from_secs(8);

/// All that a collector asks of a cluster. It has no way to write an object.
pub trait ApiServer: Send + Sync {
    /// GETs a path, under a deadline of the implementation's own. The error says why there is no response.
    fn get<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Response, Text>>;

    /// Opens a websocket to a pod for a session, offering these protocols. If they are `SPDY/3.1`, it opens a SPDY
    /// connection and presents that as a websocket.
    fn upgrade<'a>(&'a self, _path: &'a str, _protocols: &'a str) -> BoxFuture<'a, Result<Upgrade, Text>> {
        Box::pin(std::future::ready(Err("it is a recording, in which no pod runs".into())))
    }
}

/// The answer to a request for a websocket.
pub enum Upgrade {
    /// The websocket is open, with the protocol that the server chose.
    Done(Tunnel, Text),
    /// The server answered otherwise.
    Refused(Response),
}

/// An HTTP response whose body is still to come.
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The server's time.
    pub date: Option<Timestamp>,
    /// The `Retry-After` header.
    pub retry_after: Option<Duration>,
    /// The body, as it arrives.
    pub body: BoxStream<'static, io::Result<Bytes>>,
}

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
