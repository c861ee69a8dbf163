//! One console's stream: it takes subscriptions, and sends the parts of each frame that have changed.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{Deletion, LiveFrame, LiveMessage, Subscription, Token};
use adsum_model::digest::Digest;
use adsum_model::link::Refusal;
use adsum_model::session::code;
use adsum_model::text::json_error;
use adsum_model::time::Timestamp;
use adsum_transport::Channel;
use futures::FutureExt;
use serde::Serialize;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::error::ApiError;
use super::stream::{StreamEnd, encode};
use crate::query::faults::OwnFaults;
use crate::query::live::{self, Chronicled};
use crate::query::{deletions, history, why};
use crate::state::{SharedView, StoredToken, Topic};
use crate::store::{PageBounds, StoreReader};

const MIN_FRAME_INTERVAL: Duration = Duration::from_millis(100);
/// Data ages without any change being committed.
const MAX_FRAME_INTERVAL: Duration = Duration::from_secs(1);
/// A stream rests this many times as long as its frame took, so with many consoles each is slower and none starves.
const INTERVAL_FACTOR: u32 = 4;
const TRANSITIONS: usize = 200;
/// Between readings of a history whose workload looks the same.
const HISTORY_INTERVAL: Duration = Duration::from_secs(2);
/// Nothing is sent before the first subscription, so a peer that had died would hold its place for ever.
const FIRST_SUBSCRIPTION_DEADLINE: Duration = Duration::from_secs(30);

/// What every console's stream reads from.
pub(crate) struct Consoles {
    pub(crate) shared: Arc<SharedView>,
    pub(crate) store_reader: Arc<StoreReader>,
    pub(crate) faults: OwnFaults,
    pub(crate) surveys: Arc<tokio::sync::Mutex<live::Surveys>>,
}

struct ConsoleStream {
    consoles: Arc<Consoles>,
    channel: Channel,
    token: Token,
    /// What the client has of this subscription, by part.
    sent: HashMap<&'static str, Digest>,
    /// After which change the history was last read, and when.
    history_read: Option<(u64, Instant)>,
    /// As of that reading.
    deleted: Option<Vec<Deletion>>,
}

pub(super) async fn serve(consoles: Arc<Consoles>, channel: Channel, caller: StoredToken) {
    let token = caller.token.clone();
    let mut stream =
        ConsoleStream { consoles, channel, token, sent: HashMap::new(), history_read: None, deleted: None };
    let ApiError(error) = match caller.ended.run_until_cancelled(stream.run()).await {
        Some(Err(StreamEnd::Gone)) => return,
        Some(Err(StreamEnd::Told(error))) => error,
        None => match caller.why_ended(stream.consoles.shared.now()) {
            // To a console, its sign-in is over either way.
            why if why.code == code::TOKEN_REVOKED => ApiError::ended(Refusal::new(code::SIGNED_OUT, why.message)),
            why => ApiError::ended(why),
        },
    };
    stream.channel.close_with(encode(&LiveMessage::Error(error))).await;
}

impl ConsoleStream {
    async fn run(&mut self) -> Result<Infallible, StreamEnd> {
        let hello = LiveMessage::Hello { token: self.token.clone(), version: env!("CARGO_PKG_VERSION").into() };
        self.channel.send(encode(&hello)).await?;
        let (mut health, feed) = (
            self.consoles.faults.writer.health(),
            self.consoles.shared.read().subscribers.subscribe(vec![Topic::Everything]),
        );
        let late = |_| StreamEnd::Told(ApiError::bad_request("no subscription came; send one after `hello`"));
        let mut subscription = timeout(FIRST_SUBSCRIPTION_DEADLINE, self.subscription()).await.map_err(late)??;
        let mut last_sent = Instant::now();
        loop {
            health.mark_unchanged();
            let began = Instant::now();
            let frame = self.frame(&subscription).await?;
            let rest = (began.elapsed() * INTERVAL_FACTOR).clamp(MIN_FRAME_INTERVAL, MAX_FRAME_INTERVAL);
            if frame.has_parts() || last_sent.elapsed() >= MAX_FRAME_INTERVAL {
                self.channel.send(encode(&LiveMessage::Frame(frame.into()))).await?;
                last_sent = Instant::now();
            }
            let changed = async {
                sleep(rest).await;
                tokio::select! {
                    closed = health.changed() => closed,
                    () = feed.changed() => Ok(()),
                }
            };
            tokio::select! {
                closed = changed => closed.map_err(|_| StreamEnd::Gone)?,
                () = sleep_until(last_sent + MAX_FRAME_INTERVAL) => {}
                next = self.subscription() => subscription = next?,
            }
        }
    }

    /// Waits for the next one. Those that a quick scroll has already replaced are passed over.
    async fn subscription(&mut self) -> Result<Arc<Subscription>, StreamEnd> {
        let mut text = self.channel.receive().await?;
        while let Some(later) = self.channel.receive().now_or_never() {
            text = later?;
        }
        self.sent.clear();
        serde_json::from_str(&text).map(Arc::new).map_err(|error| {
            StreamEnd::Told(ApiError::bad_request(&format!("the subscription is malformed: {}", json_error(&error))))
        })
    }

    async fn frame(&mut self, subscription: &Arc<Subscription>) -> Result<LiveFrame, StreamEnd> {
        // Frames are made one at a time, so all consoles together never take more than a shared.
        let mut surveys = self.consoles.surveys.clone().lock_owned().await;
        let shared = self.consoles.shared.clone();
        let grant = self.token.grant.clone();
        let subscription = subscription.clone();
        let faults = self.consoles.faults.list(&shared.read(), &grant);
        let making =
            tokio::task::spawn_blocking(move || live::frame(&shared, &mut surveys, &grant, faults, &subscription));
        let (mut frame, outcome) = making.await.map_err(|_| StreamEnd::Gone)?;
        match outcome {
            Ok(chronicled) => {
                self.keep_news(&mut frame);
                if let Some(chronicled) = chronicled.filter(|it| frame.workload.is_some() || self.history_may_lag(it)) {
                    self.deleted = deletions::recent(
                        &self.consoles.shared,
                        &self.consoles.store_reader,
                        &chronicled.selection,
                        &chronicled.workload,
                    )
                    .await;
                    self.add_history(&mut frame, chronicled).await;
                }
                self.finish_why(&mut frame);
            }
            Err(why) => {
                self.sent.clear();
                frame.refused = Some(ApiError::from(why).0);
            }
        }
        Ok(frame)
    }

    fn keep_news(&mut self, frame: &mut LiveFrame) {
        self.keep_if_new("roster", &mut frame.roster);
        self.keep_if_new("overview", &mut frame.overview);
        self.keep_if_new("grid", &mut frame.grid);
        self.keep_if_new("workload", &mut frame.workload);
        self.keep_if_new("locations", &mut frame.locations);
    }

    fn finish_why(&mut self, frame: &mut LiveFrame) {
        frame.why.iter_mut().for_each(|it| why::add_deletions(it, self.deleted.clone()));
        // A later time alone is no news.
        frame.why.iter_mut().for_each(|why| why.time = Timestamp::default());
        self.keep_if_new("why", &mut frame.why);
        frame.why.iter_mut().for_each(|why| why.time = frame.time);
    }

    fn keep_if_new(&mut self, name: &'static str, part: &mut Option<impl Serialize>) {
        part.take_if(|part| {
            let digest = Digest::of(encode(part).as_bytes());
            self.sent.insert(name, digest) == Some(digest)
        });
    }

    /// A record turns unknown by the clock, a moment before its location's silence is stored.
    fn history_may_lag(&self, now: &Chronicled) -> bool {
        self.history_read.is_none_or(|(position, time)| position != now.position && time.elapsed() >= HISTORY_INTERVAL)
    }

    /// If the store cannot be read, the rest is shown without it, and the next frame tries again.
    async fn add_history(&mut self, frame: &mut LiveFrame, Chronicled { selection, workload, position }: Chronicled) {
        let since = frame.time - self.consoles.store_reader.retention.age;
        let window = PageBounds { before: i64::MAX, since, limit: TRANSITIONS };
        frame.history =
            history::answer(&self.consoles.shared, &self.consoles.store_reader, &selection, Some(&workload), window)
                .await
                .ok();
        self.history_read = frame.history.is_some().then(|| (position, Instant::now()));
        frame.history.iter_mut().for_each(|history| history.time = Timestamp::default());
        self.keep_if_new("history", &mut frame.history);
        frame.history.iter_mut().for_each(|history| history.time = frame.time);
    }
}
