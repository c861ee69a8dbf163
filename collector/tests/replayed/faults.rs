//! An API server that plays a recording, and misbehaves on request.

use std::sync::Arc;
use std::time::Duration;

use adsum_collector::cluster::{ApiServer, Replay, Response, Upgrade};
use adsum_model::Text;
use adsum_transport::{CHUNK_BYTES, Tunnel};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::io::DuplexStream;
use tokio::time::Instant;

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    /// Answers with this HTTP status.
    Status(u16),
    /// The same, with this body.
    Answer(u16, &'static str),
    /// The same, with a `Retry-After` of this many seconds.
    RetryAfter(u16, u64),
    /// Answers 429 to one in this many of all requests.
    ThrottleOneIn(usize),
    /// Answers 429 to the first request for each path.
    ThrottleFirst,
    /// Closes the connection after this many seconds.
    HangUp(u64),
    /// Answers 200, and then says nothing for ever.
    Silence,
    /// Answers as recorded, with each part this many seconds late.
    Delay(u64),
    /// Answers 200 with this body.
    Body(&'static str),
    /// Answers as recorded, but with the first text replaced by the second.
    Rewrite(&'static str, &'static str),
}

pub(crate) struct FaultyServer {
    replay: Replay,
    /// Each applies to the requests whose path contains its text.
    faults: Mutex<Vec<(&'static str, Fault)>>,
    /// The path of each, and when it came.
    pub(crate) requests: Mutex<Vec<(String, Instant)>>,
    /// Its own ends of the websockets that it has granted.
    pub(crate) upgraded: Mutex<Vec<DuplexStream>>,
}

impl FaultyServer {
    pub(crate) fn new(recording: &str) -> Arc<Self> {
        Arc::new(Self {
            replay: Replay::new(recording).unwrap(),
            faults: Mutex::default(),
            requests: Mutex::default(),
            upgraded: Mutex::default(),
        })
    }

    pub(crate) fn set(&self, faults: &[(&'static str, Fault)]) {
        *self.faults.lock() = faults.to_vec();
    }

    /// Notes a request, and says what happens to it.
    fn receive(&self, path: &str) -> Option<Fault> {
        let fault = self.faults.lock().iter().find(|(part, _)| path.contains(part)).map(|(_, fault)| *fault);
        let mut requests = self.requests.lock();
        requests.push((path.to_owned(), Instant::now()));
        let is_throttled = match fault? {
            Fault::ThrottleOneIn(many) => requests.len().is_multiple_of(many),
            Fault::ThrottleFirst => requests.iter().filter(|(earlier, _)| earlier == path).count() == 1,
            other => return Some(other),
        };
        is_throttled.then_some(Fault::RetryAfter(429, 1))
    }
}

impl ApiServer for FaultyServer {
    fn get<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Response, Text>> {
        let fault = self.receive(path);
        Box::pin(async move {
            let mut response = self.replay.get(path).await?;
            response.body = match fault {
                None | Some(Fault::ThrottleOneIn(_) | Fault::ThrottleFirst) => response.body,
                Some(Fault::RetryAfter(status, seconds)) => {
                    response.status = status;
                    response.retry_after = Some(Duration::from_secs(seconds));
                    stream::empty().boxed()
                }
                Some(Fault::Status(status)) => {
                    response.status = status;
                    stream::empty().boxed()
                }
                Some(Fault::Answer(status, body)) => {
                    response.status = status;
                    stream::iter([Ok(Bytes::from(body))]).boxed()
                }
                Some(Fault::HangUp(seconds)) => {
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                    return Err("cannot reach the API server: connection closed before message completed".into());
                }
                Some(Fault::Silence) => stream::pending().boxed(),
                Some(Fault::Delay(seconds)) => {
                    let late = move |chunk| tokio::time::sleep(Duration::from_secs(seconds)).map(|()| chunk);
                    response.body.then(late).boxed()
                }
                Some(Fault::Body(body)) => stream::iter([Ok(Bytes::from(body))]).boxed(),
                Some(Fault::Rewrite(from, to)) => {
                    response.body.map_ok(move |chunk| String::from_utf8_lossy(&chunk).replace(from, to).into()).boxed()
                }
            };
            Ok(response)
        })
    }

    fn upgrade<'a>(&'a self, path: &'a str, protocols: &'a str) -> BoxFuture<'a, Result<Upgrade, Text>> {
        if let Some(Fault::RetryAfter(status, seconds)) = self.receive(path) {
            let retry_after = Some(Duration::from_secs(seconds));
            let refusal = Response { status, date: None, retry_after, body: stream::empty().boxed() };
            return Box::pin(std::future::ready(Ok(Upgrade::Refused(refusal))));
        }
        let (own, theirs) = tokio::io::duplex(CHUNK_BYTES);
        self.upgraded.lock().push(own);
        Box::pin(Tunnel::without_pings(theirs).map(|tunnel| Ok(Upgrade::Done(tunnel, protocols.into()))))
    }
}
