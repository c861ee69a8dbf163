//! A link that holds its location: beats and requests out, reports and heartbeats in.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::Duration;

use adsum_model::link::{
    ClusterIdentity, FromAggregator, FromCollector, Gap, Heartbeat, MAX_MESSAGE_BYTES, PROTOCOL,
    READS_SHORT_HEARTBEATS, Reply, Request, StoredDigests, Welcome, link_timeout,
};
use adsum_model::text::scrub;
use adsum_model::time::{Timestamp, millis};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::requests::PendingRequest;
use super::{Link, LinkEnd, ingest, malformed, refuse};
use crate::state::{Change, DatedProof, Location, View};
use crate::writer::Isolation;

const DIGESTS_PER_PAGE: usize = 250;
/// A heartbeat that answers an older beat than these proves nothing.
const REMEMBERED_BEATS: usize = 8;
const MAX_SCOPES: usize = 8_192;
const MAX_OPEN_REQUESTS: usize = 64;
/// However short the heartbeat interval, a link is not given up on sooner than this.
const MIN_LINK_TIMEOUT: Duration = Duration::from_secs(2);

static FIRST_BEAT: LazyLock<std::time::Instant> = LazyLock::new(std::time::Instant::now);

struct ActiveLink<'a> {
    link: &'a mut Link,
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

pub(super) async fn run(link: &mut Link) -> Result<Infallible, LinkEnd> {
    let interval = link.links.shared.policy.thresholds.heartbeat_interval();
    let mut requests = link.links.registry.insert(link.location.clone(), link.epoch);
    let mut active = ActiveLink {
        link,
        synced: false,
        committed: 0,
        beats: VecDeque::new(),
        heartbeat: None,
        open_requests: HashMap::new(),
        last_request: 0,
    };
    active
        .send(FromAggregator::Welcome(Welcome {
            protocol: PROTOCOL,
            heartbeat_interval_ms: millis(interval),
            capabilities: vec![READS_SHORT_HEARTBEATS.into()],
        }))
        .await?;

    active.beat().await?;
    let next_beat = || Instant::now() + until_next_beat(FIRST_BEAT.elapsed(), interval);
    let mut beats = std::pin::pin!(sleep_until(next_beat()));
    let mut heard = Instant::now();
    loop {
        tokio::select! {
            biased;
            () = &mut beats => {
                active.beat().await?;
                beats.as_mut().reset(next_beat());
            }
            asked = requests.recv() => active.ask(asked.ok_or_else(superseded)?).await?,
            text = active.link.channel.receive() => {
                active.handle(text?).await?;
                heard = Instant::now();
            }
            () = sleep_until(heard + link_timeout(interval).max(MIN_LINK_TIMEOUT)) => {
                return Err(LinkEnd::Lost("it missed two heartbeats".to_owned()));
            }
        }
    }
}

/// Links drift into step, a little sooner each time, so that the heartbeats of a fleet share their commits.
fn until_next_beat(since_first: Duration, interval: Duration) -> Duration {
    let behind = Duration::from_nanos_u128(since_first.as_nanos() % interval.as_nanos().max(1));
    interval - behind.min(interval / 8)
}

fn superseded() -> LinkEnd {
    refuse("superseded", "a newer link has taken over, or this aggregator was taken for dead")
}

impl ActiveLink<'_> {
    async fn send(&mut self, message: FromAggregator) -> Result<(), LinkEnd> {
        Ok(self.link.channel.send(message.encode()).await?)
    }

    /// Commits what `decide` returns, unless another link has taken the location since.
    async fn commit(
        &mut self,
        decide: impl FnOnce(&View, &Location, Timestamp) -> Result<Vec<Change>, LinkEnd> + Send + 'static,
    ) -> Result<(), LinkEnd> {
        let name = self.link.location.clone();
        let epoch = self.link.epoch;
        let generation = self.link.generation;
        let outcome = self.link.links.writer.attempt(Isolation::Location(name.clone()), move |view, now| {
            if view.generation != generation {
                return Err(refuse(
                    "store_reloaded",
                    "the aggregator has loaded its store again, and must compare anew",
                ));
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
        let links = self.link.links.clone();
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
            FromCollector::Reports(_) if !self.synced => Err(malformed("reports came before the sync")),
            FromCollector::Reports(reports) => {
                let updates = ingest::read(&self.link.location, reports);
                let policy = links.shared.policy.clone();
                let most = links.records_per_location;
                self.commit(move |view, location, now| ingest::decide(view, location, updates, &policy, most, now))
                    .await?;
                drop(permit);
                self.committed += 1;
                self.send(FromAggregator::Ack(self.committed)).await
            }
            FromCollector::Heartbeat(heartbeat) => {
                self.heartbeat = Some(heartbeat.clone());
                self.confirm(heartbeat).await
            }
            FromCollector::ShortHeartbeat(again) => {
                let last = self.heartbeat.as_ref().ok_or_else(|| malformed("`again` came before any heartbeat"))?;
                self.confirm(again.expand(last)).await
            }
            FromCollector::Reply(reply) => {
                // Whoever asked may have given up.
                if let Some(asker) = self.open_requests.remove(&reply.id) {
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
            let view = self.link.links.shared.read();
            let name = &self.link.location;
            let incarnation = view.location(name).map(|location| location.incarnation);
            let current = view.entries(name).filter(|entry| Some(entry.incarnation) == incarnation);
            current.map(|entry| (entry.key.clone(), entry.digest)).collect()
        };
        for page in records.chunks(DIGESTS_PER_PAGE) {
            self.send(FromAggregator::StoredDigests(StoredDigests { records: page.to_vec(), last: false })).await?;
        }
        self.synced = true;
        self.send(FromAggregator::StoredDigests(StoredDigests { records: Vec::new(), last: true })).await
    }

    async fn beat(&mut self) -> Result<(), LinkEnd> {
        let number = self.beats.back().map_or(1, |(last, _)| last + 1);
        if self.beats.len() == REMEMBERED_BEATS {
            self.beats.pop_front();
        }
        self.beats.push_back((number, self.link.links.shared.now()));
        self.send(FromAggregator::Beat(number)).await
    }

    async fn confirm(&mut self, heartbeat: Heartbeat) -> Result<(), LinkEnd> {
        if !heartbeat.proofs.iter().all(|proof| proof.scope.is_valid())
            || heartbeat.proofs.len().max(heartbeat.gaps.len()) > MAX_SCOPES
        {
            return Err(malformed("a heartbeat's scopes are misnamed, or too many"));
        }
        // The heartbeat cannot have been written before this time, however long it then took to arrive.
        let asked = self.beats.iter().find(|(number, _)| self.synced && *number == heartbeat.beat);
        let written = asked.map(|(_, sent)| {
            (*sent + Duration::from_millis(heartbeat.since_beat_ms)).min(self.link.links.shared.now())
        });
        let proofs = heartbeat.proofs.into_iter().map(|proof| DatedProof {
            scope: proof.scope,
            confirmed: written.zip(proof.age_ms).map(|(written, age)| written - Duration::from_millis(age)),
            obstacle: proof.obstacle.as_deref().map(scrub),
        });
        let gaps = heartbeat
            .gaps
            .iter()
            .map(|gap| Gap { namespace: gap.namespace.as_deref().map(scrub), message: scrub(&gap.message) });
        let proofs = proofs.collect();
        let gaps = gaps.collect();
        let policy = self.link.links.shared.policy.clone();
        self.commit(move |_, before, now| {
            let mut location = before.clone();
            location.apply_heartbeat(proofs, gaps, &policy, now);
            if location.scope_count() > MAX_SCOPES {
                return Err(refuse(
                    "too_many_scopes",
                    "the location has too many scopes; watch all namespaces instead of listing them",
                ));
            }
            Ok(Change::replacing(before, location, None, now))
        })
        .await
    }

    async fn ask(&mut self, (question, deadline, asker): PendingRequest) -> Result<(), LinkEnd> {
        self.open_requests.retain(|_, asker| !asker.is_closed());
        if self.open_requests.len() >= MAX_OPEN_REQUESTS {
            return Ok(());
        }
        self.last_request += 1;
        self.open_requests.insert(self.last_request, asker);
        let request = Request { id: self.last_request, deadline_ms: millis(deadline), question };
        self.send(FromAggregator::Request(request)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_link_is_in_step_after_eight_beats_and_none_waits_longer_than_the_pace() {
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
