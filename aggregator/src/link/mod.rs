//! The aggregator's end of a collector's link: the hello, the claim to a location, and its release.

mod active;
mod ingest;
mod ingest_sync;
mod requests;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::STORE_UNAVAILABLE;
use adsum_model::link::{FromAggregator, FromCollector, Hello, PROTOCOL, Refusal};
use adsum_model::{LocationName, Text, scrub};
use adsum_transport::{Channel, ChannelError};
use dashmap::DashMap;
use serde_json::Value;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use self::active::Exchange;
use self::requests::PendingRequest;
pub(crate) use self::requests::{ForwardedRequest, Unanswered};
use crate::limits::Limits;
use crate::peers::LocalPeer;
use crate::state::{self, Change, REFUSED, SharedView, StoredToken, View};
use crate::writer::{Isolation, Unavailable, Writer};

const HELLO_DEADLINE: Duration = Duration::from_secs(10);
/// Bounds the memory of messages in hand, so that a fleet which reconnects at once takes turns.
const MAX_INTAKE_BYTES: usize = 4 * adsum_model::link::MAX_MESSAGE_BYTES;
const CLAIM_INTERVAL: Duration = Duration::from_millis(250);
/// The most collectors that may wait for one location.
const MAX_STANDBYS: usize = 8;
/// The refusals that dialling again does not cure.
const LASTING_REFUSALS: [&str; 6] =
    ["malformed_message", "message_too_large", "token_expired", "token_revoked", "too_many_records", "too_many_scopes"];

/// Why a link ends.
enum LinkEnd {
    /// The connection is gone, so the collector cannot be told why.
    Lost(String),
    Refused(Refusal),
}

type Decision = Result<Vec<Change>, LinkEnd>;

fn refuse(code: &'static str, message: impl Into<String>) -> LinkEnd {
    LinkEnd::Refused(Refusal::new(code, message))
}

fn revoked() -> LinkEnd {
    refuse("token_revoked", "its token was revoked, or has left the fleet file; make another with `adsum token create`")
}

fn malformed(fault: &str) -> LinkEnd {
    refuse("malformed_message", format!("a message is malformed: {fault}; check that this is an adsum collector"))
}

impl From<ChannelError> for LinkEnd {
    fn from(error: ChannelError) -> Self {
        match error {
            ChannelError::TooLarge { .. } => refuse("message_too_large", error.to_string()),
            ChannelError::NotText => refuse("malformed_message", error.to_string()),
            _ => Self::Lost(error.to_string()),
        }
    }
}

impl From<Unavailable> for LinkEnd {
    fn from(error: Unavailable) -> Self {
        refuse(STORE_UNAVAILABLE, error.to_string())
    }
}

/// This aggregator's links, through which it can also ask any location's collector a question.
pub(crate) struct Links {
    shared: Arc<SharedView>,
    writer: Arc<Writer>,
    own: Arc<LocalPeer>,
    limits: Limits,
    /// The epoch of the link that holds each location here, and its queue of questions.
    registry: DashMap<LocationName, (u64, mpsc::Sender<PendingRequest>)>,
    /// A permit for each byte of the messages that are being parsed, or await their commit.
    intake: Semaphore,
}

impl Links {
    pub(crate) fn new(shared: Arc<SharedView>, writer: Arc<Writer>, own: Arc<LocalPeer>, limits: Limits) -> Self {
        Self { shared, writer, own, limits, registry: DashMap::new(), intake: Semaphore::new(MAX_INTAKE_BYTES) }
    }

    pub(crate) fn intake_bytes(&self) -> usize {
        MAX_INTAKE_BYTES - self.intake.available_permits()
    }
}

struct Link {
    links: Arc<Links>,
    channel: Channel,
    /// The location that the collector's token is for.
    location: LocationName,
    /// Differs from that of every other link, on any aggregator.
    epoch: u64,
    /// The view's generation. What was acknowledged under an earlier one may be gone from the store.
    generation: u32,
    token_ended: CancellationToken,
    /// The peer has sent a hello, so it is a collector and not `adsum doctor` testing the connection.
    has_sent_hello: bool,
    exchange: Exchange,
}

/// Serves one connection for `location`, until it ends or its token does. A collector in this process has none.
pub(crate) async fn serve(links: Arc<Links>, channel: Channel, location: LocationName, token: Option<StoredToken>) {
    let (token, token_ended) = token.map(|it| (Some(it.token), it.ended)).unwrap_or_default();
    let epoch = links.own.begin_epoch();
    let generation = links.shared.read().generation;
    let exchange = Exchange::default();
    let mut link = Link { links, channel, location, epoch, generation, token_ended, has_sent_hello: false, exchange };
    let ending = match link.token_ended.clone().run_until_cancelled(link.run()).await {
        Some(Err(ending)) => ending,
        None => token.and_then(|it| state::expiry(&it, link.links.shared.now())).map_or_else(revoked, LinkEnd::Refused),
    };
    let Link { links, channel, location, epoch, has_sent_hello, exchange, .. } = link;
    // Whoever waits for a reply learns at once that none will come.
    drop(exchange);
    let why = match &ending {
        LinkEnd::Lost(why) => scrub(why),
        LinkEnd::Refused(it) if LASTING_REFUSALS.contains(&it.code.as_str()) => {
            scrub(&format!("{REFUSED}{}", it.message))
        }
        LinkEnd::Refused(it) => scrub(&it.message),
    };
    let closing = async {
        match ending {
            LinkEnd::Lost(_) if !has_sent_hello => drop(channel),
            LinkEnd::Lost(why) => {
                tracing::info!(%location, "collector disconnected: {why}");
                drop(channel);
            }
            LinkEnd::Refused(refusal) => {
                tracing::warn!(%location, "collector refused: {refusal}");
                channel.close_with(FromAggregator::Refusal(refusal).encode()).await;
            }
        }
    };
    tokio::join!(leave(&links, &location, epoch, why), closing);
}

/// Gives up the location, or the wait for it. Until this is committed no other collector can take over.
async fn leave(links: &Links, location: &LocationName, epoch: u64, why: Text) {
    links.registry.remove_if(location, |_, (holder, _)| *holder == epoch);
    let name = location.clone();
    let decide = move |view: &View, now| {
        let involved = view.location(&name).filter(|it| it.is_held_by(epoch) || it.is_awaited_by(epoch));
        Vec::from_iter(involved.map(|it| Change::Location(it.without(epoch, why, Some(now)).into())))
    };
    links.writer.commit_with_retry(Isolation::Location(location.clone()), decide).await;
    links.own.end_epoch(epoch);
}

impl Link {
    async fn run(&mut self) -> Result<Infallible, LinkEnd> {
        let first = timeout(HELLO_DEADLINE, self.channel.receive()).await;
        let hello = self.read_hello(&first.map_err(|_| malformed("no hello came in time"))??)?;
        self.has_sent_hello = true;
        self.claim(&hello).await?;
        tracing::info!(location = %self.location, version = %hello.version, "collector connected");
        self.hold().await
    }

    fn read_hello(&self, text: &str) -> Result<Hello, LinkEnd> {
        // The version is read first, since another protocol's hello may have any other fields.
        let protocol = serde_json::from_str::<Value>(text).ok().and_then(|it| it.pointer("/hello/protocol")?.as_u64());
        if let Some(other) = protocol.filter(|protocol| *protocol != u64::from(PROTOCOL)) {
            let message = format!(
                "the collector speaks link protocol {other}, and the aggregator {PROTOCOL}; upgrade the older one"
            );
            return Err(refuse("unknown_protocol", message));
        }
        let Some(FromCollector::Hello(hello)) = FromCollector::decode(text).map_err(|fault| malformed(&fault))? else {
            return Err(malformed("the first must be a hello"));
        };
        if hello.location != self.location {
            let own = &self.location;
            let asked = &hello.location;
            let message =
                format!("the token is for location {own}, not {asked}; fix --location, or use the token of {asked}");
            return Err(refuse("wrong_location", message));
        }
        Ok(Hello { instance: scrub(&hello.instance), version: scrub(&hello.version), ..hello })
    }

    /// Waits until the location is this link's.
    async fn claim(&mut self, hello: &Hello) -> Result<(), LinkEnd> {
        let mut next_notice = Instant::now();
        while !self.try_claim(hello.clone()).await? {
            if Instant::now() >= next_notice {
                next_notice += self.links.shared.policy.thresholds.heartbeat_interval().min(HELLO_DEADLINE / 2);
                let why = format!(
                    "location {} has another collector, so this one waits; if they watch different clusters, give each its own --location",
                    self.location
                );
                self.channel.send(FromAggregator::Standby(why.into()).encode()).await?;
            }
            // Only a read shows that this waiting collector has hung up.
            if let Ok(message) = timeout(CLAIM_INTERVAL, self.channel.receive()).await {
                message?;
                return Err(malformed("it came before the welcome"));
            }
        }
        Ok(())
    }

    async fn try_claim(&mut self, hello: Hello) -> Result<bool, LinkEnd> {
        let epoch = self.epoch;
        let token_ended = self.token_ended.clone();
        let claim = self.links.writer.attempt(Isolation::Location(self.location.clone()), move |view, now| {
            // A claim that queued behind the location's retirement would put it back on the roster.
            if token_ended.is_cancelled() {
                return Err(revoked());
            }
            if view.fleet_config().retired.contains(&hello.location) {
                return Err(refuse("location_retired", "the fleet file has this location as retired"));
            }
            let mut location = view.location_or_new(&hello.location, now);
            let granted = location.is_free_for(&hello.instance);
            if granted {
                location.grant(epoch, &hello, now);
            } else if location.is_awaited_by(epoch) {
                return Ok((Vec::new(), false));
            } else if location.queue(epoch, now) > MAX_STANDBYS {
                let message = "too many collectors claim this location; give each cluster its own --location";
                return Err(refuse("location_taken", message));
            }
            Ok((vec![Change::Location(location.into())], granted))
        });
        claim.await?
    }
}
