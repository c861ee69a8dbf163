//! One connection to the aggregator, from its greeting to its end.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use adsum_model::api::ReplicaList;
use adsum_model::link::{
    ALLOWS_EXEC, ALLOWS_LOGS, BASE_CAPABILITIES, ClusterIdentity, FromAggregator, FromCollector, Heartbeat,
    HeartbeatWriter, Hello, KNOWS_RELEASES, MembersRequest, PROTOCOL, Question, Refusal, Reply, ReplyBody, Request,
    link_timeout,
};
use adsum_model::{Text, WorkloadKey, millis, scrub};
use adsum_transport::{Channel, ChannelError};
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

use super::confirm::{Asked, Confirmations, STILL_READING};
use super::outbox::{Capabilities, Outbox, Outgoing};
use super::parts::Link;
use super::standby::{Standby, StandbyLog};
use crate::context::ClusterSnapshot;
use crate::observe::list_replicas;
use crate::session::Sessions;
use crate::settings::Settings;
use crate::watch::ProofSet;

/// Messages of reports that may await their acknowledgement. Beyond this, changes pile up in the outbox and merge.
const WINDOW: usize = 4;
/// The least time that the aggregator is given to say something.
const MIN_SILENCE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub(super) enum LinkError {
    #[error("lost the link to the aggregator: {0}")]
    Channel(#[from] ChannelError),
    #[error("the aggregator refused this collector: {0}")]
    Refused(Refusal),
    #[error("the aggregator sent a malformed message: {0}; check the endpoint")]
    Malformed(Text),
    #[error("the aggregator speaks link protocol {0}, and this collector {PROTOCOL}; upgrade the older one")]
    Protocol(u32),
    #[error("the aggregator has gone quiet")]
    Silent,
}

/// The reports on one cluster. Until the cluster has answered there is nothing to compare, and so no sync.
struct ClusterSync {
    cluster: ClusterIdentity,
    outbox: Outbox,
    /// The aggregator has sent the last page of its digests, so reports may follow.
    has_digests: bool,
}

struct Connection<'a, 'b> {
    link: Link<'a>,
    channel: Channel,
    welcomed: bool,
    capabilities: Capabilities,
    standby: Standby,
    sync: Option<ClusterSync>,
    acknowledged: u64,
    /// When each later message of reports was sent.
    in_flight: VecDeque<Instant>,
    /// The last beat, and when it came.
    beat: Option<(u64, Instant)>,
    heartbeat_due: bool,
    heartbeats: HeartbeatWriter,
    /// The revision of the watch health that was last sent while there was no outbox.
    reported_revision: u64,
    last_heard: Instant,
    confirmations: Confirmations<'a>,
    sessions: &'a mut Sessions<'b>,
    /// The replies that wait for a tunnel to open.
    pending_replies: FuturesUnordered<BoxFuture<'static, Reply>>,
}

pub(super) async fn run(link: Link<'_>, channel: Channel, instance: &Text, sessions: &mut Sessions<'_>) -> LinkError {
    let mut connection = Connection {
        link,
        channel,
        welcomed: false,
        capabilities: Capabilities::default(),
        standby: Standby::default(),
        sync: None,
        acknowledged: 0,
        in_flight: VecDeque::new(),
        beat: None,
        heartbeat_due: false,
        heartbeats: HeartbeatWriter::default(),
        reported_revision: 0,
        last_heard: Instant::now(),
        confirmations: Confirmations::new(link),
        sessions,
        pending_replies: FuturesUnordered::new(),
    };
    let Err(error) = connection.serve(instance).await;
    error
}

impl Connection<'_, '_> {
    async fn serve(&mut self, instance: &Text) -> Result<Infallible, LinkError> {
        let Settings { allow_exec, allow_logs, .. } = *self.link.settings;
        let allowed = [allow_exec.then_some(ALLOWS_EXEC), allow_logs.then_some(ALLOWS_LOGS)].into_iter().flatten();
        let hello = Hello {
            protocol: PROTOCOL,
            location: self.link.settings.location.clone(),
            instance: instance.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            capabilities: BASE_CAPABILITIES
                .into_iter()
                .chain([KNOWS_RELEASES])
                .chain(allowed)
                .map(Text::from)
                .collect(),
            sample: self.link.settings.sample,
        };
        self.send(FromCollector::Hello(hello)).await?;
        loop {
            while let Some(message) = self.next_message() {
                self.send(message).await?;
            }
            let cache = self.link.cache;
            let silent_at = self.last_heard + link_timeout(cache.heartbeat_interval()).max(MIN_SILENCE_TIMEOUT);
            let recheck_in = self
                .sync
                .as_ref()
                .filter(|it| it.has_digests)
                .map(|it| it.outbox.next_recheck(cache.state.lock().clock.now()));
            let wake = recheck_in.map_or(silent_at, |it| silent_at.min(Instant::now() + it.min(MIN_SILENCE_TIMEOUT)));
            tokio::select! {
                biased;
                text = self.channel.receive() => {
                    self.last_heard = Instant::now();
                    if let Some(message) = FromAggregator::decode(&text?).map_err(LinkError::Malformed)? {
                        self.handle(message).await?;
                    }
                }
                Some((id, asked, keys)) = self.confirmations.open.next() => self.confirm(id, &asked, keys).await?,
                Some(reply) = self.pending_replies.next() => self.send(FromCollector::Reply(reply)).await?,
                () = sleep_until(wake) => if wake == silent_at {
                    return Err(LinkError::Silent);
                },
                () = cache.changed.notified() => {}
            }
        }
    }

    async fn send(&mut self, message: FromCollector) -> Result<(), LinkError> {
        if let FromCollector::Reports(reports) = &message {
            self.in_flight.push_back(Instant::now());
            self.link.metrics.unacknowledged.inc();
            self.link.metrics.reports.inc_by(reports.len() as u64);
        }
        Ok(self.channel.send(message.encode()).await?)
    }

    fn acknowledge(&mut self, count: u64) {
        while self.acknowledged < count
            && let Some(sent) = self.in_flight.pop_front()
        {
            self.acknowledged += 1;
            self.link.metrics.unacknowledged.dec();
            self.link.metrics.ack_duration.observe(sent.elapsed().as_secs_f64());
        }
    }

    async fn handle(&mut self, message: FromAggregator) -> Result<(), LinkError> {
        match message {
            FromAggregator::Refusal(refusal) => return Err(LinkError::Refused(refusal)),
            FromAggregator::Welcome(welcome) if welcome.protocol != PROTOCOL => {
                return Err(LinkError::Protocol(welcome.protocol));
            }
            FromAggregator::Welcome(welcome) => {
                let interval = Duration::from_millis(welcome.heartbeat_interval_ms.clamp(100, 900_000));
                let replace = |current: &mut Duration| std::mem::replace(current, interval) != interval;
                self.link.cache.heartbeat_interval.send_if_modified(replace);
                self.welcomed = true;
                self.capabilities = Capabilities::from(&welcome);
                self.heartbeats = HeartbeatWriter::new(&welcome);
                self.link.metrics.connected.set(1);
                self.link.metrics.connections.inc();
                tracing::info!("connected to the aggregator");
            }
            FromAggregator::Standby(why) => match self.standby.note(Instant::now()) {
                Some(StandbyLog::Began) => tracing::info!("{}", scrub(&why)),
                Some(StandbyLog::Lasts) => tracing::warn!("{}", scrub(&why)),
                None => {}
            },
            FromAggregator::StoredDigests(page) => {
                if let Some(sync) = self.sync.as_mut().filter(|sync| !sync.has_digests) {
                    sync.outbox.held.extend(page.records);
                    sync.has_digests = page.last;
                }
            }
            FromAggregator::Ack(count) => self.acknowledge(count),
            FromAggregator::Beat(number) => {
                self.beat = Some((number, Instant::now()));
                self.heartbeat_due = true;
            }
            FromAggregator::Request(request) => self.answer(request).await?,
        }
        Ok(())
    }

    /// A confirmation or a dial-back takes time, so it is only started here.
    async fn answer(&mut self, Request { id, deadline_ms, question }: Request) -> Result<(), LinkError> {
        let body = match question {
            Question::Confirm(asked) => return self.start_confirming(id, Asked::One(asked), deadline_ms).await,
            Question::ConfirmMembers(asked) => {
                return self.start_confirming(id, Asked::Several(*asked), deadline_ms).await;
            }
            Question::DialBack(dial_back) => {
                let started = self.sessions.start(*dial_back);
                self.pending_replies.push(Box::pin(async move {
                    let dialled = async { started?.await }.await;
                    Reply { id, body: dialled.map_or_else(ReplyBody::from, |()| ReplyBody::Done {}) }
                }));
                return Ok(());
            }
            Question::ChooseReplica(spec) => {
                self.sessions.choose(&spec).map_or_else(ReplyBody::from, |it| ReplyBody::Chosen(it.target.into()))
            }
            Question::Replicas(key) => self.replicas(&key).map_or_else(ReplyBody::failed, ReplyBody::Replicas),
            Question::Unknown {} => ReplyBody::failed("this collector is too old for that request"),
        };
        self.send(FromCollector::Reply(Reply { id, body })).await
    }

    async fn start_confirming(&mut self, id: u64, asked: Asked, deadline_ms: u64) -> Result<(), LinkError> {
        match self.confirmations.start(id, asked, Duration::from_millis(deadline_ms)) {
            Ok(()) => Ok(()),
            Err(why) => self.send(FromCollector::Reply(Reply { id, body: ReplyBody::failed(why) })).await,
        }
    }

    fn next_message(&mut self) -> Option<FromCollector> {
        if !self.welcomed {
            return None;
        }
        let state = &mut *self.link.cache.state.lock();
        let interval = self.link.cache.heartbeat_interval();
        if self.sync.take_if(|sync| sync.has_digests && state.cluster.as_ref() != Some(&sync.cluster)).is_some() {
            state.index.stop_tracking();
        }
        let due = std::mem::take(&mut self.heartbeat_due);
        let proof_set = match (&mut self.sync, &state.cluster) {
            (None, Some(cluster)) => {
                self.heartbeat_due = due;
                let outbox = Outbox::new(self.capabilities);
                self.sync = Some(ClusterSync { cluster: cluster.clone(), outbox, has_digests: false });
                return Some(FromCollector::Sync(cluster.clone()));
            }
            (Some(ClusterSync { outbox, has_digests: true, .. }), _) => {
                outbox.refill(state, interval, due);
                let next = outbox.next(self.link, state, self.in_flight.len() < WINDOW);
                self.link.metrics.outbox_queue.set(outbox.queued() as i64);
                match next? {
                    Outgoing::Reports(reports) => return Some(FromCollector::Reports(reports)),
                    Outgoing::Heartbeat(proof_set) => proof_set,
                }
            }
            _ if due || self.reported_revision != state.health.revision() => {
                self.reported_revision = state.health.revision();
                state.health.proof_set(interval).unconfirmed()
            }
            _ => return None,
        };
        self.heartbeat(proof_set)
    }

    fn heartbeat(&mut self, proof_set: ProofSet) -> Option<FromCollector> {
        let (beat, received) = self.beat?;
        let since_beat_ms = millis(received.elapsed());
        Some(self.heartbeats.write(Heartbeat { beat, since_beat_ms, proofs: proof_set.proofs(), gaps: proof_set.gaps }))
    }

    /// The aggregator commits each message before it reads the next, so the reply finds the reports committed.
    async fn confirm(&mut self, id: u64, asked: &Asked, keys: Result<Vec<WorkloadKey>, Text>) -> Result<(), LinkError> {
        let (reports, answer) = {
            let state = &mut *self.link.cache.state.lock();
            match (keys, &mut self.sync) {
                (Ok(mut keys), Some(sync)) if sync.has_digests && state.cluster.as_ref() == Some(&sync.cluster) => {
                    let answer = self.link.confirmation(asked, &keys, state);
                    if let Asked::Several(MembersRequest { namespaces, .. }) = asked {
                        sync.outbox.refill(state, self.link.cache.heartbeat_interval(), false);
                        keys.extend(sync.outbox.waiting().filter(|key| namespaces.contains(&key.namespace)).cloned());
                    }
                    (sync.outbox.report_now(self.link, &keys, state), answer)
                }
                (Ok(_), _) => (Vec::new(), Err(STILL_READING)),
                (Err(why), _) => (Vec::new(), Err(why)),
            }
        };
        for message in reports {
            self.send(FromCollector::Reports(message)).await?;
        }
        let reply = Reply { id, body: answer.unwrap_or_else(ReplyBody::failed) };
        self.send(FromCollector::Reply(reply)).await
    }

    fn replicas(&self, key: &WorkloadKey) -> Result<ReplicaList, Text> {
        let state = self.link.cache.state.lock();
        let snapshot = ClusterSnapshot::live(&state, self.link.settings);
        state.require_visible(key)?;
        let subject = self.link.kinds.recorded(&snapshot, key).ok_or("the workload no longer exists")?;
        let (ctx, versions) = self.link.kinds.resolve(&snapshot, &subject)?;
        Ok(list_replicas(&ctx, &versions))
    }
}
