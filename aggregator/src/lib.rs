//! Collector links in, records out.
//!
//! This file builds the parts and starts their tasks, and nothing imports it. docs/architecture.md shows the layers
//! below it, and a test holds the modules to them.

mod alerts;
mod api;
mod auth;
mod clock;
mod files;
mod fleet;
#[doc(hidden)]
pub mod fuzzing;
mod grouping;
mod http_client;
mod limits;
mod link;
mod mcp;
mod metrics;
mod peers;
mod query;
mod roster;
mod secrets;
mod selection;
mod sessions;
mod state;
mod store;
mod tasks;
mod tls;
mod writer;
mod yaml;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use adsum_model::{LocationName, Thresholds};
use adsum_transport::{Channel, EndpointError, Tunnel};
use parking_lot::RwLock;
use secrecy::{ExposeSecret, SecretString};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use self::alerts::{
    AlertDelay, AlertRules, AlertSettings, InvalidReceiver, ReceiverFormat, ReceiverUrl, Receivers, SigningKeys,
};
use self::alerts::{AlertTasks, Alerting};
use self::api::{ApiParts, ProcessMetrics, Sockets};
pub use self::api::{PublicAddress, cpln_paths, openapi, while_loading};
use self::auth::{Auth, sign_ins};
pub use self::clock::{Clock, SystemClock};
use self::files::WatchedFiles;
pub use self::fleet::{FleetFile, FleetFileError};
use self::fleet::{FleetFileFollower, FleetFileStatus};
pub use self::limits::Limits;
use self::link::Links;
pub use self::mcp::{McpServer, ToolAnswer};
use self::metrics::Metrics;
use self::peers::{LocalPeer, PeerHeartbeat};
use self::query::Sources;
pub use self::sessions::SessionLimits;
use self::sessions::{SessionSlots, Sessions, Tickets};
use self::state::{FreshnessPolicy, PeerAddress, SharedView};
use self::store::Store;
pub use self::store::{
    Backup, Database, InvalidDatabase, KEY_FILE, Restored, Retention, Storage, StoreError, check_backup, copy_store,
    has_store, restore,
};
use self::tasks::Tasks;
pub use self::tls::{Tls, TlsError};
pub use self::writer::Unavailable;
use self::writer::Writer;
pub use self::yaml::bytes as read_yaml_file;

/// How long a stop waits for sessions to end, and again for each of its last writes.
const STOP_DEADLINE: Duration = Duration::from_secs(2);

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

/// A running aggregator.
#[derive(Clone)]
pub struct Aggregator {
    parts: ApiParts,
    heartbeat: Arc<PeerHeartbeat>,
    alert_tasks: AlertTasks,
    limits: Limits,
    public_address: Arc<PublicAddress>,
    advertise: Option<String>,
}

impl Aggregator {
    /// Opens the store, loads it, and starts the tasks that need no socket.
    pub async fn start(settings: Settings) -> Result<Self, StoreError> {
        let Settings { thresholds, limits, session_limits, clock, org, advertise, .. } = settings;
        let (mut store, view) = Store::open(settings.storage, settings.retention, clock.clone()).await?;
        let view = Arc::new(RwLock::new(view));
        let stored_key = store.shared().map(|shared| shared.webhook_key.as_str());
        let alerting = Alerting::new(settings.alerts, stored_key).map_err(|why| StoreError::Key(why.to_string()))?;
        let alerting = Arc::new(alerting);
        let own = Arc::new(LocalPeer::new(store.shared().is_some(), alerting.settings_digest(&org, thresholds)));

        store.begin(&view).await?;
        let policy = FreshnessPolicy { thresholds, started: clock.now(), store_fails: Arc::default() };
        let deserted = store.shared().is_none_or(|shared| shared.was_deserted);
        let joining = peers::join(&own, &view.read(), &policy, deserted);
        let last = store.commit(&joining, &view, policy.started).await?;
        view.write().apply(last, joining);

        let tasks = Tasks::default();
        let metrics = Metrics::default();
        let fleet_file = Arc::new(FleetFileStatus::default());
        let sockets = Arc::new(Sockets::new(limits, tasks.clone()));
        let store_reader = store.reader();
        let writer =
            Arc::new(Writer::start(store, view.clone(), clock.clone(), metrics.clone(), policy.store_fails.clone())?);
        let shared = Arc::new(SharedView::new(view, clock, policy, org));
        let links = Arc::new(Links::new(shared.clone(), writer.clone(), own.clone(), limits));
        let auth = Arc::new(Auth::new(shared.clone(), writer.clone(), limits, own.is_shared));
        let sessions = Sessions {
            shared: shared.clone(),
            writer: writer.clone(),
            links: links.clone(),
            tasks: tasks.clone(),
            own_id: own.id,
            slots: SessionSlots::new(session_limits),
            tickets: Tickets::default(),
            draining: CancellationToken::new(),
        };
        let heartbeat_alerting = alerting.clone();
        let heartbeat = Arc::new(PeerHeartbeat {
            own: own.clone(),
            shared: shared.clone(),
            writer: writer.clone(),
            receiver_errors: Box::new(move || heartbeat_alerting.receivers.errors()),
        });

        tasks.spawn(roster::announce_ageing(shared.clone(), writer.clone()));
        match own.is_shared {
            true => tasks.spawn(heartbeat.clone().run()),
            false => tasks.spawn(writer::retry_failed_store(writer.clone())),
        };
        tasks.spawn(auth.clone().expire_credentials());
        let open_sockets = sockets.clone();
        tasks.spawn(auth.clone().keep_storing_uses(move || open_sockets.tokens_in_use()));
        let alert_tasks =
            AlertTasks { alerting: alerting.clone(), shared: shared.clone(), writer: writer.clone(), own: own.clone() };
        tasks.spawn(alert_tasks.clone().keep_evaluating());

        let sources = Sources {
            clock: shared.clock.clone(),
            store: store_reader,
            store_health: writer.health(),
            links: links.clone(),
            alerting: alerting.clone(),
            fleet_file: fleet_file.clone(),
            past: Default::default(),
        };
        let process = ProcessMetrics {
            metrics: metrics.clone(),
            writer: writer.clone(),
            own: own.clone(),
            sockets: sockets.clone(),
            watched_files: WatchedFiles::default(),
            tls: OnceLock::new(),
        };
        let parts = ApiParts {
            shared,
            writer,
            auth,
            links,
            alerting,
            fleet_file,
            own,
            tasks,
            sockets,
            sessions: sessions.into(),
            metrics,
            sources: sources.into(),
            scans: Arc::default(),
            backups: Arc::default(),
            process: process.into(),
        };
        Ok(Self { parts, heartbeat, alert_tasks, limits, public_address: settings.public_address.into(), advertise })
    }

    /// Makes `secret` the admin token given at start, in place of any given before.
    pub async fn adopt_admin_token(&self, secret: &SecretString) -> Result<(), Unavailable> {
        self.parts.auth.adopt_admin_token(secret.expose_secret()).await
    }

    /// Adopts the token of this file again whenever it changes.
    pub fn follow_admin_token_file(&self, path: PathBuf) -> Result<(), EndpointError> {
        let ApiParts { auth, tasks, process, .. } = &self.parts;
        tasks.spawn(auth.clone().follow_admin_token(path, process.watched_files.clone())?);
        Ok(())
    }

    /// Lets in whom this file's issuers vouch for, by its rules, as it changes.
    pub fn follow_oidc_file(&self, path: PathBuf) -> Result<(), String> {
        let ApiParts { auth, shared, tasks, process, .. } = &self.parts;
        auth.oidc.follow(path, shared.clock.clone(), process.watched_files.clone(), tasks)
    }

    /// Puts a fleet file in force, and again whenever it changes. It fails only if the store has no good one to keep.
    pub async fn follow_fleet_file(&self, path: PathBuf) -> Result<(), String> {
        let ApiParts { shared, writer, own, fleet_file, tasks, .. } = self.parts.clone();
        FleetFileFollower { path, shared, writer, own, status: fleet_file }.start(&tasks).await
    }

    /// Sets the labels, environments and expected workloads of a fleet file, and leaves them for the API to change. It
    /// does nothing while a file is followed.
    pub async fn import_fleet(&self, file: &[u8]) -> Result<(), String> {
        if self.parts.fleet_file.is_followed() { Ok(()) } else { fleet::import(&self.parts.writer, file).await }
    }

    /// Whether the store holds anything that a fleet file declared.
    pub fn has_declarations(&self) -> bool {
        let view = self.parts.shared.read();
        view.fleet_config().declares_anything() || view.locations().any(|location| location.declared)
    }

    /// The selectors of alert delays that pick no location on the roster, and so may be misspelt.
    pub fn idle_alert_selectors(&self) -> Vec<String> {
        self.parts.alerting.rules.unmatched_selectors(&self.parts.shared.read())
    }

    /// Makes an admin token.
    pub async fn issue_admin_token(&self) -> Result<SecretString, Unavailable> {
        self.parts.auth.issue_admin_token().await
    }

    /// Whether some token, ours or an issuer's, can manage all others.
    pub fn has_admin_token(&self) -> bool {
        self.parts.auth.has_full_admin()
    }

    /// Whether this secret can manage all tokens.
    pub fn is_admin_token(&self, secret: &SecretString) -> bool {
        self.parts
            .auth
            .stored_token(secret.expose_secret())
            .is_some_and(|token| token.is_full_admin(self.parts.shared.now()))
    }

    /// A link that signs a browser in as a token, once; nothing if the token cannot read.
    pub async fn sign_in_link(&self, url: &str, secret: &SecretString) -> Result<Option<String>, Unavailable> {
        let auth = &self.parts.auth;
        let Some(token) = auth.stored_token(secret.expose_secret()) else { return Ok(None) };
        let issued = auth.issue_link(token).await?;
        Ok(issued.ok().map(|it| sign_ins::link(self.public_address.url.as_deref().unwrap_or(url), &it.secret)))
    }

    /// A link for a collector in this process, which needs no token.
    pub fn link_in_process(&self, location: LocationName) -> Channel {
        let (ours, theirs) = Channel::pair();
        self.parts.tasks.spawn(link::serve(self.parts.links.clone(), ours, location, None));
        theirs
    }

    /// A session's tunnel for a collector in this process; nothing if the ticket is no good.
    pub async fn dial_back_in_process(&self, location: &LocationName, ticket: &str) -> Option<Tunnel> {
        let session = self.parts.sessions.tickets.redeem(ticket, location)?;
        let (theirs, tunnel) = Tunnel::pair().await;
        session.send(sessions::CollectorTunnel { tunnel, token_ended: CancellationToken::new() }).ok().map(|()| theirs)
    }

    /// Starts serving on a socket, and sending alerts. Returns the URL at which a client on this machine finds it.
    pub fn listen(&self, listener: impl Into<Arc<TcpListener>>, tls: Option<Tls>) -> String {
        let listener = listener.into();
        let ApiParts { own, tasks, process, .. } = &self.parts;
        let local = api::local_authority(&listener);
        let url = format!("{}://{local}", if tls.is_some() { "https" } else { "http" });
        let certificate = tls.as_ref().map(Tls::certificate);
        *own.address.lock() = Some(PeerAddress::new(self.advertise.as_ref().unwrap_or(&local), certificate.as_ref()));
        if let Some(tls) = &tls {
            let tls = process.tls.get_or_init(|| tls.clone()).clone();
            tasks.spawn(self.heartbeat.clone().follow_certificate(tls, process.watched_files.clone()));
        }
        let console_url = self.public_address.url.as_deref().unwrap_or(&url).trim_end_matches('/');
        self.alert_tasks.start_delivery(tasks, console_url);

        let Self { parts, heartbeat, limits, public_address, .. } = self.clone();
        tasks.spawn(async move {
            // The other aggregators must know the address before a link is held here.
            heartbeat.publish_address().await;
            api::serve(parts, limits, public_address, listener, tls).await;
        });
        url
    }

    /// Ends every connection, and closes the store.
    pub async fn stop(&self) {
        let ApiParts { sessions, tasks, own, writer, auth, sockets, .. } = &self.parts;
        auth.note_open(sockets.tokens_in_use());
        let _ = timeout(STOP_DEADLINE, sessions.drain()).await;
        tasks.stop().await;
        let _ = timeout(STOP_DEADLINE, auth.store_uses(Duration::ZERO)).await;
        if own.is_shared {
            let _ = timeout(STOP_DEADLINE, self.heartbeat.leave()).await;
        }
        writer.stop().await;
    }
}
