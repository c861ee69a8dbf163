//! A link that holds its location: beats and requests out, reports and heartbeats in.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::Duration;

use adsum_model::link::{
    ClusterIdentity, FromAggregator, FromCollector, Gap, Heartbeat, JUDGES_ANY_KIND, KNOWS_RELEASES, MAX_MESSAGE_BYTES,
    PROTOCOL, READS_SHORT_HEARTBEATS, Reply, Request, StoredDigests, Welcome, link_timeout,
};
use adsum_model::{Timestamp, Tool, millis, scrub};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::requests::PendingRequest;
use super::{Decision, Link, LinkEnd, ingest, ingest_sync, malformed, refuse};
use crate::state::{Change, DatedProof, Location, View};
use crate::writer::Isolation;

const DIGESTS_PER_PAGE: usize = 250;
/// A heartbeat that answers an older beat than these proves nothing.
const REMEMBERED_BEATS: usize = 8;
const MAX_SCOPES: usize = 10_240;
const MAX_OPEN_REQUESTS: usize = 64;
/// However short the heartbeat interval, a link is not given up on sooner than this.
const MIN_LINK_TIMEOUT: Duration = Duration::from_secs(2);

static FIRST_BEAT: LazyLock<std::time::Instant> = LazyLock::new(std::time::Instant::now);

/// What a link keeps track of once it holds its location.
#[derive(Default)]
pub(super) struct Exchange {
    /// The collector has been sent the stored digests. Before that, its reports and proofs are not taken.
    synced: bool,
    committed: u64,
    /// The latest beats, and when each was sent.
    beats: VecDeque<(u64, Timestamp)>,
    /// The last full heartbeat, which a short one refers to.
    heartbeat: Option<Heartbeat>,
    open_requests: HashMap<u64, oneshot::Sender<Reply>>,
    last_request: u64,
}

/// Links drift into step, a little sooner each time, so that the heartbeats of a fleet share their commits.
fn until_next_beat(since_first: Duration, interval: Duration) -> Duration {
    let behind = Duration::from_nanos_u128(since_first.as_nanos() % interval.as_nanos().max(1));
    interval - behind.min(interval / 8)
}

fn superseded() -> LinkEnd {
    refuse("superseded", "a newer link has taken over, or this aggregator was taken for dead")
}

impl Link {
    pub(super) async fn hold(&mut self) -> Result<Infallible, LinkEnd> {
        let interval = self.links.shared.policy.thresholds.heartbeat_interval();
        let (queue, mut requests) = mpsc::channel(16);
        // A link that this one replaces finds its queue closed, and ends.
        self.links.registry.insert(self.location.clone(), (self.epoch, queue));
        let capabilities = vec![READS_SHORT_HEARTBEATS.into(), JUDGES_ANY_KIND.into(), KNOWS_RELEASES.into()];
        let welcome = Welcome { protocol: PROTOCOL, heartbeat_interval_ms: millis(interval), capabilities };
        self.send(FromAggregator::Welcome(welcome)).await?;

        self.beat().await?;
        let next_beat = || Instant::now() + until_next_beat(FIRST_BEAT.elapsed(), interval);
        let mut beats = std::pin::pin!(sleep_until(next_beat()));
        let mut heard = Instant::now();
        loop {
            tokio::select! {
                biased;
                () = &mut beats => {
                    self.beat().await?;
                    beats.as_mut().reset(next_beat());
                }
                asked = requests.recv() => self.ask(asked.ok_or_else(superseded)?).await?,
                text = self.channel.receive() => {
                    self.handle(text?).await?;
                    heard = Instant::now();
                }
                () = sleep_until(heard + link_timeout(interval).max(MIN_LINK_TIMEOUT)) => {
                    return Err(LinkEnd::Lost("it missed two heartbeats".to_owned()));
                }
            }
        }
    }

    async fn send(&mut self, message: FromAggregator) -> Result<(), LinkEnd> {
        Ok(self.channel.send(message.encode()).await?)
    }

    /// Commits what `decide` returns, unless another link has taken the location since.
    async fn commit(
        &mut self,
        decide: impl FnOnce(&View, &Location, Timestamp) -> Decision + Send + 'static,
    ) -> Result<(), LinkEnd> {
        let name = self.location.clone();
        let epoch = self.epoch;
        let generation = self.generation;
        let outcome = self.links.writer.attempt(Isolation::Location(name.clone()), move |view, now| {
            if view.generation != generation {
                let why = "the aggregator has loaded its store again, and must compare anew";
                return Err(refuse("store_reloaded", why));
            }
            let location =
                view.location(&name).ok_or_else(|| refuse("location_retired", "the location was retired"))?;
            if !location.is_held_by(epoch) {
                return Err(superseded());
            }
            Ok((decide(view, location, now)?, ()))
        });
        outcome.await?
    }

    async fn handle(&mut self, text: String) -> Result<(), LinkEnd> {
        let links = self.links.clone();
        let permit = links.intake.acquire_many(text.len().min(MAX_MESSAGE_BYTES) as u32).await;
        let Some(message) = FromCollector::decode(&text).map_err(|fault| malformed(&fault))? else { return Ok(()) };
        drop(text);
        match message {
            FromCollector::Hello(_) => Err(malformed("a second hello")),
            FromCollector::Sync(cluster) => {
                // No permit is held while sending, since the peer may not be reading.
                drop(permit);
                self.sync(cluster).await
            }
            FromCollector::Reports(_) if !self.exchange.synced => Err(malformed("reports came before the sync")),
            FromCollector::Reports(reports) => {
                let (syncs, records) = reports.into_iter().partition(|it| Tool::of_sync_kind(&it.key.kind).is_some());
                let syncs = ingest_sync::read(syncs);
                let records = ingest::read(&self.location, records);
                let links = links.clone();
                self.commit(move |view, location, now| {
                    let mut changes = ingest::decide(&links, view, location, records, now)?;
                    changes.extend(ingest_sync::decide(&links, view, location, syncs, now)?);
                    Ok(changes)
                })
                .await?;
                drop(permit);
                self.exchange.committed += 1;
                self.send(FromAggregator::Ack(self.exchange.committed)).await
            }
            FromCollector::Heartbeat(heartbeat) => {
                self.exchange.heartbeat = Some(heartbeat.clone());
                self.commit_heartbeat(heartbeat).await
            }
            FromCollector::ShortHeartbeat(again) => {
                let last =
                    self.exchange.heartbeat.as_ref().ok_or_else(|| malformed("`again` came before any heartbeat"))?;
                self.commit_heartbeat(again.expand(last)).await
            }
            FromCollector::Reply(reply) => {
                // Whoever asked may have given up.
                if let Some(asker) = self.exchange.open_requests.remove(&reply.id) {
                    let _ = asker.send(reply);
                }
                Ok(())
            }
        }
    }

    async fn sync(&mut self, cluster: ClusterIdentity) -> Result<(), LinkEnd> {
        let cluster =
            ClusterIdentity { uid: cluster.uid.as_deref().map(scrub), version: cluster.version.as_deref().map(scrub) };
        self.commit(move |_, before, now| {
            let mut location = before.clone();
            if location.set_cluster(cluster, now) {
                tracing::warn!(location = %location.name, "cluster replaced; the workloads that it lacks will age out");
            }
            Ok(Change::replacing(before, location, None, now))
        })
        .await?;

        // What an earlier cluster left is not mentioned, so the collector will not delete it.
        let records: Vec<_> = {
            let view = self.links.shared.read();
            let name = &self.location;
            let incarnation = view.location(name).map(|location| location.incarnation);
            let current = view.entries(name).filter(|entry| Some(entry.incarnation) == incarnation);
            let syncs = view.syncs_in(name).filter(|sync| Some(sync.incarnation) == incarnation);
            current
                .map(|entry| (entry.key.clone(), entry.digest))
                .chain(syncs.map(|it| (it.key(), it.digest)))
                .collect()
        };
        for page in records.chunks(DIGESTS_PER_PAGE) {
            self.send(FromAggregator::StoredDigests(StoredDigests { records: page.to_vec(), last: false })).await?;
        }
        self.exchange.synced = true;
        self.send(FromAggregator::StoredDigests(StoredDigests { records: Vec::new(), last: true })).await
    }

    async fn beat(&mut self) -> Result<(), LinkEnd> {
        let number = self.exchange.beats.back().map_or(1, |(last, _)| last + 1);
        if self.exchange.beats.len() == REMEMBERED_BEATS {
            self.exchange.beats.pop_front();
        }
        self.exchange.beats.push_back((number, self.links.shared.now()));
        self.send(FromAggregator::Beat(number)).await
    }

    async fn commit_heartbeat(&mut self, heartbeat: Heartbeat) -> Result<(), LinkEnd> {
        if !heartbeat.proofs.iter().all(|proof| proof.scope.is_valid())
            || heartbeat.proofs.len().max(heartbeat.gaps.len()) > MAX_SCOPES
        {
            return Err(malformed("a heartbeat's scopes are misnamed, or too many"));
        }
        // The heartbeat cannot have been written before this time, however long it then took to arrive.
        let asked = self.exchange.beats.iter().find(|(number, _)| self.exchange.synced && *number == heartbeat.beat);
        let since_beat = Duration::from_millis(heartbeat.since_beat_ms);
        let written = asked.map(|(_, sent)| (*sent + since_beat).min(self.links.shared.now()));
        let proofs = heartbeat.proofs.into_iter().map(|proof| DatedProof {
            scope: proof.scope,
            confirmed: written.zip(proof.age_ms).map(|(written, age)| written - Duration::from_millis(age)),
            obstacle: proof.obstacle.as_deref().map(scrub),
        });
        let proofs = proofs.collect();
        let scrubbed = |gap: &Gap| Gap { namespace: gap.namespace.as_deref().map(scrub), message: scrub(&gap.message) };
        let gaps = heartbeat.gaps.iter().map(scrubbed).collect();
        let policy = self.links.shared.policy.clone();
        self.commit(move |_, before, now| {
            let mut location = before.clone();
            location.apply_heartbeat(proofs, gaps, &policy, now);
            if location.scope_count() > MAX_SCOPES {
                let why = "the location has too many scopes; watch all namespaces instead of listing them";
                return Err(refuse("too_many_scopes", why));
            }
            Ok(Change::replacing(before, location, None, now))
        })
        .await
    }

    async fn ask(&mut self, (question, deadline, asker): PendingRequest) -> Result<(), LinkEnd> {
        self.exchange.open_requests.retain(|_, asker| !asker.is_closed());
        if self.exchange.open_requests.len() >= MAX_OPEN_REQUESTS {
            return Ok(());
        }
        self.exchange.last_request += 1;
        self.exchange.open_requests.insert(self.exchange.last_request, asker);
        let request = Request { id: self.exchange.last_request, deadline_ms: millis(deadline), question };
        self.send(FromAggregator::Request(request)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_link_is_in_step_after_eight_beats_and_none_waits_longer_than_the_interval() {
        let interval = Duration::from_secs(15);
        for mut time in [0, 1, 7_400, 14_999, 61_000].map(Duration::from_millis) {
            for _ in 0..8 {
                let wait = until_next_beat(time, interval);
                assert!((interval * 7 / 8..=interval).contains(&wait));
                time += wait;
            }
            assert_eq!(time.as_millis() % interval.as_millis(), 0);
        }
    }
}
