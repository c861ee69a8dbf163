//! The receivers that an aggregator is given, each with its HTTP client and its counters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use adsum_model::{Timestamp, api};
use adsum_transport::{Reloading, read_roots};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use reqwest::{Client, RequestBuilder};

use super::receiver_url::{InvalidReceiver, ReceiverFormat, ReceiverUrl};
use super::signing::SigningKeys;
use crate::state::View;
use crate::state::alerts::ReceiverId;

const MAX_RECEIVERS: usize = 32;

/// One receiver, and how requests to it have gone since the start.
pub(crate) struct ReceiverClient {
    pub(super) id: ReceiverId,
    pub(super) name: String,
    pub(super) url: ReceiverUrl,
    /// The HTTP clients of all receivers, which are rebuilt together when the CA file changes.
    http_clients: Arc<Reloading<Vec<Client>>>,
    position: usize,
    /// Why the last request failed.
    pub(super) error: Mutex<Option<String>>,
    pub(super) delivered: Counter,
    pub(super) failed: Counter,
    pub(super) dropped: Counter,
}

impl ReceiverClient {
    pub(super) fn post(&self) -> RequestBuilder {
        self.http_clients.current()[self.position].post(self.url.url.clone())
    }

    pub(crate) fn status(&self, view: &View) -> api::Receiver {
        let waiting = view.alerts.queue(&self.id).len();
        api::Receiver { name: self.name.clone(), origin: self.url.origin(), waiting, error: self.error.lock().clone() }
    }

    /// When the oldest delivery in its queue was queued.
    pub(crate) fn waiting_since(&self, view: &View) -> Option<Timestamp> {
        view.alerts.queue(&self.id).next().map(|it| it.created)
    }

    /// By the metric's `outcome` label.
    pub(crate) fn delivery_counts(&self) -> [(&'static str, u64); 3] {
        [("delivered", self.delivered.get()), ("failed", self.failed.get()), ("dropped", self.dropped.get())]
    }
}

/// Where alerts are sent.
#[derive(Default)]
pub struct Receivers {
    pub(crate) clients: Vec<Arc<ReceiverClient>>,
    pub(crate) keys: SigningKeys,
    /// It may be known only once the aggregator listens.
    pub(super) console_url: OnceLock<String>,
}

impl Receivers {
    /// Nothing is sent yet. The certificates of `ca_file` are trusted beside the system's.
    pub fn new(urls: Vec<ReceiverUrl>, keys: SigningKeys, ca_file: Option<&Path>) -> Result<Self, InvalidReceiver> {
        if urls.len() > MAX_RECEIVERS {
            return Err(InvalidReceiver(format!("there can be {MAX_RECEIVERS} receivers; let Alertmanager fan out")));
        }
        let all = urls.clone();
        let file = ca_file.map(Path::to_owned);
        let http_clients = Arc::new(Reloading::new(file.clone(), move || {
            let roots = file.as_ref().map_or(Ok(Vec::new()), |path| read_roots("--alert-ca-file", path));
            let roots = roots.map_err(InvalidReceiver)?;
            all.iter().map(|url| url.http_client(&roots)).collect::<Result<Vec<_>, _>>()
        })?);
        let mut clients = Vec::<Arc<ReceiverClient>>::new();
        for url in urls {
            if clients.iter().any(|it| it.url == url) {
                return Err(InvalidReceiver(format!("a receiver at {} is given twice", url.origin())));
            }
            let number = clients.iter().filter(|it| it.url.format == url.format).count() + 1;
            clients.push(Arc::new(ReceiverClient {
                id: url.id(),
                name: format!("{}-{number}", url.format.as_str()),
                url,
                http_clients: http_clients.clone(),
                position: clients.len(),
                error: Mutex::default(),
                delivered: Counter::default(),
                failed: Counter::default(),
                dropped: Counter::default(),
            }));
        }
        Ok(Self { clients, keys, console_url: OnceLock::new() })
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    pub(crate) fn lack_signing_key(&self) -> bool {
        self.keys.0.is_empty() && self.clients.iter().any(|it| it.url.format == ReceiverFormat::Webhook)
    }

    pub(crate) fn ids(&self) -> BTreeSet<ReceiverId> {
        self.clients.iter().map(|it| it.id.clone()).collect()
    }

    pub(crate) fn errors(&self) -> BTreeMap<ReceiverId, String> {
        self.clients.iter().filter_map(|it| Some((it.id.clone(), it.error.lock().clone()?))).collect()
    }
}
