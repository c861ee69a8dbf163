//! An API server that plays a recording, and misbehaves on request.

use std::sync::Arc;

use adsum_collector::cluster::{ApiServer, Replay, Response, Upgrade};
use adsum_model::Text;
use adsum_transport::{CHUNK_BYTES, Tunnel};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::io::DuplexStream;

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    /// Answers with this HTTP status.
    Status(u16),
    /// The same, with this body.
    Answer(u16, &'static str),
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

pub(crate) struct Faulty {
    replay: Replay,
    /// Each applies to the requests whose path contains its text.
    faults: Mutex<Vec<(&'static str, Fault)>>,
    /// Its own ends of the websockets that it has granted.
    pub(crate) upgraded: Mutex<Vec<DuplexStream>>,
}

impl Faulty {
    pub(crate) fn new(recording: &str) -> Arc<Self> {
        Arc::new(Self { replay: Replay::new(recording).unwrap(), faults: Mutex::default(), upgraded: Mutex::default() })
    }

    pub(crate) fn set(&self, faults: &[(&'static str, Fault)]) {
        *self.faults.lock() = faults.to_vec();
    }
}

impl ApiServer for Faulty {
    fn get<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Response, Text>> {
        let fault = self.faults.lock().iter().find(|(part, _)| path.contains(part)).map(|(_, fault)| *fault);
        Box::pin(async move {
            let mut response = self.replay.get(path).await?;
            response.body = match fault {
                None => response.body,
                Some(Fault::Status(status)) => {
                    response.status = status;
                    stream::empty().boxed()
                }
                Some(Fault::Answer(status, body)) => {
                    response.status = status;
                    stream::iter([Ok(Bytes::from(body))]).boxed()
                }
                Some(Fault::HangUp(seconds)) => {
                    tokio::time::sleep(std::time::Duration::from_secs(seconds)).await;
                    return Err("cannot reach the API server: connection closed before message completed".into());
                }
                Some(Fault::Silence) => stream::pending().boxed(),
                Some(Fault::Delay(seconds)) => {
                    let late = move |chunk| tokio::time::sleep(std::time::Duration::from_secs(seconds)).map(|()| chunk);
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

    fn upgrade<'a>(&'a self, _path: &'a str, protocols: &'a str) -> BoxFuture<'a, Result<Upgrade, Text>> {
        let (own, theirs) = tokio::io::duplex(CHUNK_BYTES);
        self.upgraded.lock().push(own);
        Box::pin(Tunnel::to_hasty_server(theirs).map(|tunnel| Ok(Upgrade::Done { tunnel, protocol: protocols.into() })))
    }
}
