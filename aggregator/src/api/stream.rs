//! One client's stream: a snapshot, a marker, then numbered changes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::StreamMessage;
use adsum_model::{Digest, Freshness, Record, Timestamp, millis};
use adsum_transport::{Channel, ChannelError};
use serde::Serialize;
use tokio::sync::watch::Receiver;
use tokio::task::consume_budget;
use tokio::time::{Instant, sleep, sleep_until};

use super::error::ApiError;
use crate::metrics::Metrics;
use crate::query::Reader;
use crate::selection::{FilterError, SelectedView, Selection, Snapshot};
use crate::state::{
    Cursor, CursorError, FeedEvent, FeedItem, FeedSubscription, LocatedEntry, Location, SharedView, View, listed,
};
use crate::tasks::TICK;
use crate::writer::StoreHealth;

const LIMITS_SEPARATOR: char = '~';
const HEARTBEAT: Duration = Duration::from_secs(5);
/// Changes taken from the feed at a time.
const BATCH: usize = 1_024;
/// Ageing is announced well within this, unless the store was away or the process frozen.
const OVERDUE_AFTER: Duration = Duration::from_secs(1);

pub(super) enum StreamEnd {
    Closed,
    Failed(ApiError),
}

impl From<ChannelError> for StreamEnd {
    fn from(_: ChannelError) -> Self {
        Self::Closed
    }
}

impl From<FilterError> for StreamEnd {
    fn from(error: FilterError) -> Self {
        Self::Failed(error.into())
    }
}

struct WatchStream {
    shared: Arc<SharedView>,
    metrics: Metrics,
    channel: Channel,
    selection: Selection,
    feed: FeedSubscription,
    /// The last change that the stream has dealt with.
    position: Cursor,
    /// A suffix for each cursor. A client that resumed under other limits would keep records that it is no longer told of.
    limits: String,
    /// The view's generation, when the feed was last read.
    generation: u32,
    /// Whether the client's records are known to be of the locations that the selection picks now.
    locations_synced: bool,
    /// The last change that a heartbeat has spoken of, so that each holds only what is new.
    confirmed: Option<u64>,
}

/// One reading of the feed.
struct FeedBatch {
    changes: Vec<Arc<FeedItem>>,
    /// Where the stream is once it has sent them.
    reached: Cursor,
    heartbeat: Option<StreamMessage>,
}

pub(super) async fn serve(
    reader: Reader,
    metrics: Metrics,
    channel: Channel,
    selection: Selection,
    cursor: Option<String>,
) {
    let areas = Vec::from_iter(reader.access().grants().iter().map(|it| (&it.locations, &it.namespaces)));
    let limits = match reader.access().is_unlimited() {
        true => String::new(),
        false => format!("{LIMITS_SEPARATOR}{}", Digest::of(encode(&areas).as_bytes())),
    };
    let Reader { caller, shared, sources, .. } = reader;
    let generation = shared.read().generation;
    let feed = shared.read().subscribers.subscribe(selection.topics());
    let mut stream = WatchStream {
        shared,
        metrics,
        channel,
        selection,
        feed,
        position: Cursor::default(),
        limits,
        generation,
        locations_synced: false,
        confirmed: None,
    };
    let running = stream.run(cursor, sources.store_health.clone());
    let ApiError(error) = match caller.ended.run_until_cancelled(running).await {
        Some(Err(StreamEnd::Closed)) => return,
        Some(Err(StreamEnd::Failed(error))) => error,
        None => ApiError::ended(caller.why_ended(stream.shared.now())),
    };
    stream.channel.close_with(encode(&StreamMessage::Error(error))).await;
}

pub(super) fn encode(message: &impl Serialize) -> String {
    serde_json::to_string(message).expect("messages have only string keys")
}

impl WatchStream {
    async fn run(
        &mut self,
        cursor: Option<String>,
        mut health: Receiver<StoreHealth>,
    ) -> Result<Infallible, StreamEnd> {
        let check_store = |health: &mut Receiver<StoreHealth>| match health.borrow_and_update().failure.clone() {
            // Ageing cannot be announced now, so the stream would go on showing records as live.
            Some(failure) => Err(StreamEnd::Failed(failure.into())),
            None => Ok(()),
        };
        check_store(&mut health)?;
        while self.is_overdue(&self.shared.read(), self.shared.now()) {
            sleep(TICK).await;
            check_store(&mut health)?;
        }
        self.start(cursor).await?;
        let began = std::time::Instant::now();
        let mut heartbeat_due = Instant::now();
        loop {
            check_store(&mut health)?;
            let generation = std::mem::replace(&mut self.generation, self.shared.read().generation);
            let Ok(FeedBatch { changes, reached, heartbeat }) = self.read_feed(Instant::now() >= heartbeat_due) else {
                if generation == self.generation {
                    self.metrics.stream_overruns.inc();
                    self.snapshot(Some("the client fell too far behind")).await?;
                } else {
                    self.snapshot(Some("the aggregator has loaded its store again")).await?;
                }
                continue;
            };
            if self.is_outdated_by(&changes)? {
                self.snapshot(Some("the selection now has other locations or workloads")).await?;
                continue;
            }
            let mut oldest_sent = None;
            for change in &changes {
                let sent = self.forward(change).await?;
                // What a resumed stream catches up on was late through no fault of ours.
                oldest_sent = oldest_sent.or((sent && change.at >= began).then_some(change.at));
                self.position = change.cursor;
            }
            self.position = reached;
            if let Some(heartbeat) = heartbeat {
                self.channel.feed(encode(&heartbeat)).await?;
                heartbeat_due = Instant::now() + HEARTBEAT.min(self.shared.policy.thresholds.heartbeat_interval());
            } else if changes.len() < BATCH && heartbeat_due <= Instant::now() {
                heartbeat_due = Instant::now() + TICK;
            }
            self.channel.flush().await?;
            oldest_sent.inspect(|at| self.metrics.stream_delay.observe(at.elapsed().as_secs_f64()));
            if changes.len() == BATCH {
                tokio::task::yield_now().await;
                continue;
            }
            tokio::select! {
                () = self.feed.changed() => {}
                closed = health.changed() => closed.map_err(|_| StreamEnd::Closed)?,
                () = sleep_until(heartbeat_due) => {}
                message = self.channel.receive() => drop(message?),
            }
        }
    }

    async fn start(&mut self, cursor: Option<String>) -> Result<(), StreamEnd> {
        let Some(cursor) = cursor else { return self.snapshot(None).await };
        let Some(bare) = cursor.strip_suffix(&self.limits).filter(|bare| !bare.contains(LIMITS_SEPARATOR)) else {
            return self.snapshot(Some("the cursor is of a token with other limits")).await;
        };
        let known = bare.parse().and_then(|position| self.shared.read().feed.after(position).map(|_| position));
        match known {
            Ok(position) => {
                self.position = position;
                Ok(self.channel.feed(encode(&StreamMessage::Synced { cursor })).await?)
            }
            Err(CursorError::Unknown) => self.snapshot(Some("the cursor is from before a restart or a restore")).await,
            Err(CursorError::Forgotten) => self.snapshot(Some("the changes since the cursor are no longer kept")).await,
        }
    }

    async fn snapshot(&mut self, reason: Option<&str>) -> Result<(), StreamEnd> {
        let mut snapshot = {
            let view = self.shared.read();
            self.selection.reselect(&view)?;
            self.position = view.feed.head();
            self.locations_synced = true;
            self.confirmed = None;
            Snapshot::of(&self.selection, &view)
        };
        self.channel.feed(encode(&StreamMessage::Reset { reason: reason.map(str::to_owned) })).await?;
        while let Some(entries) = snapshot.next_workload(&self.selection) {
            // A client that reads quickly never makes this wait, and other tasks need the thread.
            consume_budget().await;
            for found in entries {
                let Some(record) = self.record(&found) else { continue };
                self.channel.feed(encode(&StreamMessage::Snapshot { record: record.into() })).await?;
                consume_budget().await;
            }
        }
        Ok(self.channel.feed(encode(&StreamMessage::Synced { cursor: self.cursor_text(self.position) })).await?)
    }

    /// The next changes, unless some were dropped. A heartbeat speaks of the present, so it waits for the last.
    fn read_feed(&mut self, heartbeat_due: bool) -> Result<FeedBatch, CursorError> {
        let shared = self.shared.clone();
        let view = shared.read();
        let mut changes = Vec::new();
        if let Some(unread) = self.feed.unread() {
            let after = view.feed.after(view.feed.skip_to(*unread.start(), self.position))?;
            changes.extend(after.take_while(|it| it.cursor.number <= *unread.end()).take(BATCH).cloned());
        }
        if changes.len() < BATCH {
            self.feed.mark_all_read();
        }
        let time = (heartbeat_due && changes.len() < BATCH).then(|| shared.now());
        let heartbeat = time.filter(|time| !self.is_overdue(&view, *time)).map(|time| self.heartbeat(&view, time));
        let reached = changes.get(BATCH - 1).map_or(view.feed.head(), |last| last.cursor);
        Ok(FeedBatch { changes, reached, heartbeat })
    }

    /// Whether a record would be sent, or vouched for, as fresher than it is.
    fn is_overdue(&self, view: &View, now: Timestamp) -> bool {
        let policy = &self.shared.policy;
        let then = now - OVERDUE_AFTER;
        let mut followed =
            view.locations_not_fully_live(policy, then).filter(|it| self.selection.has_location(&it.name));
        followed.any(|location| location.has_aged_unannounced(policy, then))
    }

    fn heartbeat(&mut self, view: &View, time: Timestamp) -> StreamMessage {
        let proofs = view.proofs_after(self.confirmed.replace(view.feed.head().number));
        let followed = proofs.filter(|(name, _)| self.selection.lists_location(view, name));
        let confirmed = followed.map(|(name, time)| (name.clone(), time)).collect();
        let selected = SelectedView { now: time, ..SelectedView::new(&self.shared, view, &self.selection) };
        let unseen = selected.unseen();
        let silent_after_ms = millis(self.shared.policy.thresholds.silent_after());
        let cursor = self.cursor_text(view.feed.head());
        let missing = selected.missing();
        StreamMessage::Heartbeat { cursor, time, silent_after_ms, confirmed, unseen, missing }
    }

    fn record(&self, found: &LocatedEntry) -> Option<Record> {
        found.record(&self.shared.org, self.shared.policy.as_announced())
    }

    fn cursor_text(&self, cursor: Cursor) -> String {
        format!("{cursor}{}", self.limits)
    }

    fn change(&self, cursor: Cursor, record: Record) -> String {
        encode(&StreamMessage::Change { cursor: self.cursor_text(cursor), record: record.into() })
    }

    fn follows(&self, LocatedEntry { location, entry }: &LocatedEntry) -> bool {
        self.selection.has_location(&location.name) && self.selection.has_entry(&location.name, entry)
    }

    /// Whether records have entered or left the selection with no change of their own.
    fn is_outdated_by(&mut self, changes: &[Arc<FeedItem>]) -> Result<bool, StreamEnd> {
        let selection = &mut self.selection;
        let mut labels_changed = false;
        for change in changes {
            match &change.event {
                FeedEvent::Retired(name) if selection.has_location(name) => return Ok(true),
                FeedEvent::Reassigned(LocatedEntry { location, entry })
                    if selection.selects_by_membership()
                        && selection.has_location(&location.name)
                        && selection.has_workload(&location.name, &entry.key) =>
                {
                    return Ok(true);
                }
                FeedEvent::Retired(_) | FeedEvent::SelectorsChanged => {
                    labels_changed = selection.selects_by_labels() || selection.release().is_some()
                }
                _ => {}
            }
        }
        Ok(labels_changed && (selection.reselect(&self.shared.read())? || !self.locations_synced))
    }

    /// Says whether the change concerned this stream.
    async fn forward(&mut self, change: &FeedItem) -> Result<bool, StreamEnd> {
        let (found, deleted) = match &change.event {
            FeedEvent::Aged { before, after } => return self.expand(change.cursor, before, after).await,
            FeedEvent::SelectorsChanged | FeedEvent::Retired(_) => return Ok(false),
            FeedEvent::Changed(found) | FeedEvent::Reassigned(found) => (found, false),
            FeedEvent::Deleted(found) => (found, true),
        };
        if !self.follows(found) {
            return Ok(false);
        }
        // The cursors of a token with limits are its own.
        let text = match self.limits.is_empty() {
            true => change.encoded(|| self.message(change.cursor, found, deleted)),
            false => self.message(change.cursor, found, deleted),
        };
        let Some(text) = text else { return Ok(false) };
        self.channel.feed(text).await?;
        Ok(true)
    }

    fn message(&self, cursor: Cursor, found: &LocatedEntry, deleted: bool) -> Option<String> {
        let subject = found.subject(&self.shared.org);
        let basis = self.shared.policy.as_announced();
        let record = if deleted {
            subject.removal(found.listed(basis).is_none())
        } else if found.has_expired(basis) {
            // A stream that is behind passed over this entry when it expired, and counts on hearing of it here.
            subject.removal(true)
        } else {
            self.record(found)?
        };
        Some(self.change(cursor, record))
    }

    /// Turns a location's one change into a message for each record that now reads differently.
    async fn expand(&mut self, cursor: Cursor, before: &Location, after: &Arc<Location>) -> Result<bool, StreamEnd> {
        if !self.selection.has_location(&after.name) {
            return Ok(false);
        }
        let affected: Vec<LocatedEntry> = {
            let view = self.shared.read();
            let basis = self.shared.policy.as_announced();
            // An entry that has changed since is further on in the feed, with the freshness that it had then.
            let followed = view
                .entries(&after.name)
                .filter(|it| it.number < cursor.number && self.selection.has_entry(&after.name, it));
            let differs = followed.filter(|entry| {
                let [was, is] = [before, after].map(|location| {
                    listed(location, entry, basis)
                        .map(|it| (it.freshness, it.since, (it.freshness != Freshness::Live).then_some(it.obstacle)))
                });
                was != is
            });
            differs.map(|entry| LocatedEntry { location: after.clone(), entry: entry.clone() }).collect()
        };
        for (count, found) in (1..).zip(&affected) {
            let record = self.record(found).unwrap_or_else(|| found.subject(&self.shared.org).removal(true));
            // A client that drops out halfway must be given the whole of it again.
            let resume_at = if count == affected.len() { cursor } else { self.position };
            self.channel.feed(self.change(resume_at, record)).await?;
        }
        Ok(!affected.is_empty())
    }
}
