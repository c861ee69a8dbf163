//! Collector links in, records out.
//!
//! The modules follow the flow. A `link` hands what its collector says to the `writer`, which decides on each
//! `change`, commits it to the `store` and applies it to the `view`. The `api` reads the view, and puts
//! the `questions` that need more than a list. The `fleet` is what admins, or their file, say there should be.
//! `sessions` lead from a client to one replica. `live` is what the console draws, and `sign_ins` let it in.
//! `alerts` tell people who are not looking. `peers` are the aggregators that share a store.
//! A caller has one of our `tokens`, or one that `oidc` takes from an issuer.

mod alerts;
mod api;
mod auth;
mod clock;
mod files;
mod fleet;
#[doc(hidden)]
pub mod fuzzing;
mod grouping;
mod limits;
mod link;
mod meters;
mod outbound;
mod peers;
mod query;
mod roster;
mod secrets;
mod selection;
mod sessions;
mod state;
mod store;
mod tls;
mod upkeep;
mod writer;
mod yaml;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use adsum_model::digest::Digest;
use adsum_model::freshness::Thresholds;
use adsum_model::names::LocationName;
use adsum_transport::{Channel, EndpointError, Tunnel};
use parking_lot::{Mutex, RwLock};
use secrecy::{ExposeSecret, SecretString};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::alerts::Alerting;
pub use self::alerts::{
    AlertDelay, AlertRules, AlertSettings, InvalidReceiver, ReceiverFormat, ReceiverUrl, Receivers, SigningKeys,
};
use self::api::server;
pub use self::api::{PublicAddress, cpln_paths, openapi};
use self::auth::guesses::Guesses;
use self::auth::{oidc, sign_ins, tokens};
pub use self::clock::{Clock, SystemClock};
pub use self::fleet::{FleetFile, FleetFileError};
pub use self::limits::Limits;
use self::limits::Quota;
use self::meters::Meters;
use self::query::live;
pub use self::sessions::SessionLimits;
use self::state::{Address, Policy, View};
use self::store::{Archive, Store};
pub use self::store::{Backup, Database, InvalidDatabase, Retention, Storage, StoreError, back_up};
pub use self::tls::{Tls, TlsError};
pub use self::writer::Unavailable;
use self::writer::Writer;
pub use self::yaml::is_over_yaml_budget;

/// How often the roster is checked for data that has aged a stage, alerts are judged, and their queues looked at.
const TICK: Duration = Duration::from_millis(250);
const STORE_RETRY: Duration = Duration::from_secs(1);
const MAX_STREAMS: u32 = 8_192;
const PARTING: Duration = Duration::from_secs(2);
const MAX_LINKS: u32 = 16_384;
/// Room for a holder, its rivals, and the links of theirs that have yet to be found dead.
const LINKS_PER_TOKEN: u32 = 64;
/// The most bytes of messages being parsed or awaiting their commit, so that a fleet reconnecting at once takes turns.
const MAX_BYTES_IN_HAND: usize = 4 * adsum_model::link::MAX_MESSAGE_BYTES;

/// What an aggregator is told.
pub struct Settings {
    /// Where it keeps its store.
    pub storage: Storage,
    /// `HOST:PORT` at which other aggregators of that store reach it, if not where it listens.
    pub advertise: Option<String>,
    /// The org in its paths.
    pub org: String,
    /// When data turns silent, stale and expired.
    pub thresholds: Thresholds,
    /// How much history it keeps, and how much of the audit log.
    pub retention: Retention,
    /// How many sessions may be open.
    pub session_limits: SessionLimits,
    /// Its other limits.
    pub limits: Limits,
    /// How clients reach it.
    pub public_address: PublicAddress,
    /// Which alerts fire, and where they go.
    pub alerts: AlertSettings,
    /// Its time.
    pub clock: Arc<dyn Clock>,
}

/// What every task of an aggregator can reach.
struct Core {
    org: String,
    policy: Policy,
    clock: Arc<dyn Clock>,
    view: Arc<RwLock<View>>,
    writer: Writer,
    archive: Archive,
    fleet_file: Mutex<fleet::Following>,
    refused_files: files::Refusals,
    oidc: Arc<oidc::Oidc>,
    tls: OnceLock<Tls>,
    links: link::Registry,
    intake: Semaphore,
    own: Arc<peers::Own>,
    advertise: Option<String>,
    limits: Limits,
    guesses: Guesses,
    link_places: Quota,
    stream_places: Quota,
    session_places: sessions::Places,
    tickets: sessions::Tickets,
    surveys: Arc<tokio::sync::Mutex<live::Surveys>>,
    public_address: PublicAddress,
    alerting: Alerting,
    meters: Meters,
    tasks: TaskTracker,
    /// Fires a moment before `stopping`, so that sessions can tell their clients and record their ends.
    parting: CancellationToken,
    stopping: CancellationToken,
}

impl Core {
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(task));
    }
}

/// A running aggregator.
#[derive(Clone)]
pub struct Aggregator(Arc<Core>);

impl Aggregator {
    /// Opens the store and loads it.
    pub async fn start(settings: Settings) -> Result<Self, StoreError> {
        let Settings { thresholds, limits, clock, .. } = settings;
        let (mut store, view) = Store::open(settings.storage, settings.retention, &*clock).await?;
        let (view, meters, mut alerting) =
            (Arc::new(RwLock::new(view)), Meters::default(), Alerting::from(settings.alerts));
        if let Some(Err(why)) = store.shared().map(|shared| alerting.post.fall_back_on(&shared.webhook_key)) {
            return Err(StoreError::Key(why.to_string()));
        }
        let terms = format!("{} {thresholds:?} {}", settings.org, alerting.terms());
        let own = peers::Own::new(store.shared().is_some(), Digest::of(terms.as_bytes()));

        store.take_turn(&view, &*clock).await?;
        let policy = Policy { thresholds, started: clock.now(), store_fails: Arc::default() };
        let deserted = store.shared().is_none_or(|shared| shared.was_deserted);
        let joining = peers::join(&own, &view.read(), &policy, deserted);
        let last = store.commit(&joining, &view, policy.started).await?;
        view.write().apply(last, joining);

        let more_streams = "close some, or raise the aggregator's --streams-per-token";
        let core = Arc::new(Core {
            org: settings.org,
            archive: store.archive(),
            fleet_file: Mutex::default(),
            refused_files: files::Refusals::default(),
            oidc: Arc::default(),
            tls: OnceLock::new(),
            writer: Writer::start(store, view.clone(), clock.clone(), meters.clone(), policy.store_fails.clone())?,
            policy,
            clock,
            view,
            links: link::Registry::default(),
            intake: Semaphore::new(MAX_BYTES_IN_HAND),
            own: own.into(),
            advertise: settings.advertise,
            limits,
            guesses: Guesses::new(limits.failed_sign_ins),
            link_places: Quota::new("links", MAX_LINKS, LINKS_PER_TOKEN, "run one collector for each location"),
            stream_places: Quota::new("streams", MAX_STREAMS, limits.streams_per_token, more_streams),
            session_places: sessions::Places::new(settings.session_limits),
            tickets: sessions::Tickets::default(),
            surveys: Arc::default(),
            public_address: settings.public_address,
            alerting,
            meters,
            tasks: TaskTracker::new(),
            parting: CancellationToken::new(),
            stopping: CancellationToken::new(),
        });
        core.spawn(upkeep::announce_ageing(core.clone()));
        match core.own.is_shared {
            true => core.spawn(peers::keep_beating(core.clone())),
            false => core.spawn(upkeep::retry_failed_store(core.clone())),
        }
        core.spawn(sign_ins::sweep(core.clone()));
        core.spawn(alerts::keep_judging(core.clone()));
        Ok(Self(core))
    }

    /// Makes `secret` the admin token given at start, in place of any given before.
    pub async fn adopt_admin_token(&self, secret: &SecretString) -> Result<(), Unavailable> {
        tokens::adopt(&self.0, secret.expose_secret()).await
    }

    /// Adopts the token of this file again whenever it changes.
    pub fn follow_admin_token_file(&self, path: PathBuf) -> Result<(), EndpointError> {
        files::follow_admin_token(&self.0, path)
    }

    /// Lets in whom this file's issuers vouch for, by its rules, as it changes.
    pub fn follow_oidc_file(&self, path: PathBuf) -> Result<(), String> {
        oidc::follow(&self.0, path)
    }

    /// Puts a fleet file in force, and again whenever it changes. It fails only if the store has no good one to keep.
    pub async fn follow_fleet_file(&self, path: PathBuf) -> Result<(), String> {
        fleet::follow(&self.0, path).await
    }

    /// Whether the store holds anything that a fleet file declared.
    pub fn has_declarations(&self) -> bool {
        let view = self.0.view.read();
        view.plan().declares_anything() || view.locations().any(|location| location.declared)
    }

    /// The selectors of alert delays that pick no location on the roster, and so may be misspelt.
    pub fn idle_alert_selectors(&self) -> Vec<String> {
        self.0.alerting.rules.idle_selectors(&self.0.view.read())
    }

    /// Makes an admin token.
    pub async fn issue_admin_token(&self) -> Result<SecretString, Unavailable> {
        tokens::issue_first(&self.0).await
    }

    /// Whether some token, ours or an issuer's, can manage all others.
    pub fn has_admin_token(&self) -> bool {
        self.0.oidc.has_full_admin() || self.0.view.read().tokens().any(|token| token.is_full_admin())
    }

    /// Whether this secret can manage all tokens.
    pub fn is_admin_token(&self, secret: &SecretString) -> bool {
        self.0.view.read().token(&secrets::hash(secret.expose_secret())).is_some_and(|token| token.is_full_admin())
    }

    /// A link that signs a browser in as a token, once; nothing if the token cannot read.
    pub async fn sign_in_link(&self, url: &str, secret: &SecretString) -> Result<Option<String>, Unavailable> {
        let Some(token) = self.0.view.read().token(&secrets::hash(secret.expose_secret())).cloned() else {
            return Ok(None);
        };
        let issued = sign_ins::issue_link(&self.0, token).await?;
        Ok(issued.ok().map(|it| sign_ins::link(self.0.public_address.url.as_deref().unwrap_or(url), &it.secret)))
    }

    /// A link for a collector in this process, which needs no token.
    pub fn link_in_process(&self, location: LocationName) -> Channel {
        let (ours, theirs) = Channel::pair();
        self.0.spawn(link::serve(self.0.clone(), ours, location, None));
        theirs
    }

    /// A session's tunnel for the same; nothing if the ticket is no good.
    pub async fn dial_back_in_process(&self, location: &LocationName, ticket: &str) -> Option<Tunnel> {
        let (session, (theirs, tunnel)) = (self.0.tickets.redeem(ticket, location)?, Tunnel::pair().await);
        session.send(sessions::FarEnd { tunnel, token_ended: CancellationToken::new() }).ok().map(|()| theirs)
    }

    /// Starts serving on a socket, and sending alerts. Returns the URL at which a client on this machine finds it.
    pub fn listen(&self, listener: TcpListener, tls: Option<Tls>) -> String {
        let (core, local) = (self.0.clone(), server::local_authority(&listener));
        let url = format!("{}://{local}", if tls.is_some() { "https" } else { "http" });
        let certificate = tls.as_ref().map(Tls::certificate);
        *core.own.address.lock() = Some(Address::new(core.advertise.as_ref().unwrap_or(&local), certificate.as_ref()));
        if let Some(tls) = &tls {
            core.spawn(core.tls.get_or_init(|| tls.clone()).clone().follow(core.clone()));
        }
        alerts::delivery::start(&core, core.public_address.url.as_deref().unwrap_or(&url).trim_end_matches('/'));
        self.0.spawn(async move {
            // The others must know the address before a link is held here. If this fails, the next pulse tells them.
            if core.own.is_shared {
                let _ = peers::beat(&core, HashMap::new()).await;
            }
            server::serve(core, listener, tls).await;
        });
        url
    }

    /// Ends every connection, and closes the store.
    pub async fn stop(&self) {
        self.0.parting.cancel();
        let _ = tokio::time::timeout(PARTING, self.0.session_places.all_sockets_closed()).await;
        self.0.stopping.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
        if self.0.own.is_shared {
            let _ = tokio::time::timeout(PARTING, peers::leave(&self.0)).await;
        }
        self.0.writer.stop().await;
    }
}
