//! One console's stream: it takes subscriptions, and paces and sends the frames that answer them.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{LiveMessage, Subscription};
use adsum_model::json_error;
use adsum_model::link::Refusal;
use adsum_model::session::code;
use adsum_transport::Channel;
use futures::FutureExt;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::error::ApiError;
use super::stream::{StreamEnd, encode};
use crate::query::Reader;
use crate::query::live::{FrameBuilder, SharedScans};
use crate::state::Topic;

const MIN_FRAME_INTERVAL: Duration = Duration::from_millis(100);
/// Data ages without any change being committed.
const MAX_FRAME_INTERVAL: Duration = Duration::from_secs(1);
/// A stream waits this many times as long as its frame took, so with many consoles each is slower and none starves.
const INTERVAL_FACTOR: u32 = 4;
/// Nothing is sent before the first subscription, so a peer that had died would stay connected for ever.
const FIRST_SUBSCRIPTION_DEADLINE: Duration = Duration::from_secs(30);

struct ConsoleStream {
    channel: Channel,
    frames: FrameBuilder,
}

pub(super) async fn serve(reader: Arc<Reader>, scans: SharedScans, channel: Channel) {
    let mut stream = ConsoleStream { channel, frames: FrameBuilder::new(reader.clone(), scans) };
    let ApiError(error) = match reader.caller.ended.run_until_cancelled(stream.run(&reader)).await {
        Some(Err(StreamEnd::Closed)) => return,
        Some(Err(StreamEnd::Failed(error))) => error,
        None => match reader.caller.why_ended(reader.shared.now()) {
            // To a console, its sign-in is over either way.
            why if why.code == code::TOKEN_REVOKED => ApiError::ended(Refusal::new(code::SIGNED_OUT, why.message)),
            why => ApiError::ended(why),
        },
    };
    stream.channel.close_with(encode(&LiveMessage::Error(error))).await;
}

impl ConsoleStream {
    async fn run(&mut self, reader: &Reader) -> Result<Infallible, StreamEnd> {
        let hello =
            LiveMessage::Hello { token: reader.caller.token.clone().into(), version: env!("CARGO_PKG_VERSION").into() };
        self.channel.send(encode(&hello)).await?;
        let mut health = reader.sources.store_health.clone();
        let feed = reader.shared.read().subscribers.subscribe(vec![Topic::Everything]);
        let late = |_| StreamEnd::Failed(ApiError::bad_request("no subscription came; send one after `hello`"));
        let mut subscription = timeout(FIRST_SUBSCRIPTION_DEADLINE, self.subscription()).await.map_err(late)??;
        let mut last_sent = Instant::now();
        loop {
            health.mark_unchanged();
            let began = Instant::now();
            let (mut frame, refusal) = self.frames.build(subscription.clone()).await.map_err(|_| StreamEnd::Closed)?;
            frame.refused = refusal.map(|why| ApiError::from(why).0);
            let interval = (began.elapsed() * INTERVAL_FACTOR).clamp(MIN_FRAME_INTERVAL, MAX_FRAME_INTERVAL);
            if frame.has_parts() || last_sent.elapsed() >= MAX_FRAME_INTERVAL {
                self.channel.send(encode(&LiveMessage::Frame(frame.into()))).await?;
                last_sent = Instant::now();
            }
            let changed = async {
                sleep(interval).await;
                tokio::select! {
                    closed = health.changed() => closed,
                    () = feed.changed() => Ok(()),
                }
            };
            tokio::select! {
                closed = changed => closed.map_err(|_| StreamEnd::Closed)?,
                () = sleep_until(last_sent + MAX_FRAME_INTERVAL) => {}
                next = self.subscription() => subscription = next?,
            }
        }
    }

    /// Waits for the next subscription, and skips those that a quick scroll has already replaced.
    async fn subscription(&mut self) -> Result<Arc<Subscription>, StreamEnd> {
        let mut text = self.channel.receive().await?;
        while let Some(later) = self.channel.receive().now_or_never() {
            text = later?;
        }
        self.frames.reset();
        serde_json::from_str(&text).map(Arc::new).map_err(|error| {
            StreamEnd::Failed(ApiError::bad_request(&format!("the subscription is malformed: {}", json_error(&error))))
        })
    }
}
