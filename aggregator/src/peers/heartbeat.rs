//! Joining, staying and leaving.
//!
//! An aggregator is taken for dead once another has committed several heartbeats without seeing one of its. Counting
//! heartbeats and not seconds means that neither a store that was away nor a clock can make a running aggregator look dead.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use adsum_model::api::AuditEntry;
use adsum_model::hex;
use adsum_model::session::code;
use secrecy::ExposeSecret;

use super::LocalPeer;
use crate::files::WatchedFiles;
use crate::state::alerts::ReceiverId;
use crate::state::{AGGREGATOR_STOPPED, Change, FreshnessPolicy, Peer, PeerId, SharedView, View, fingerprint};
use crate::tls::Tls;
use crate::writer::{Isolation, Unavailable, Writer};
use crate::{roster, secrets};

const EVERY: Duration = Duration::from_secs(1);
/// How long a new certificate waits for the other aggregators to be told of it.
const CERTIFICATE_NOTICE_DEADLINE: Duration = Duration::from_secs(5);
const MAX_MISSED_HEARTBEATS: u32 = 8;

impl LocalPeer {
    fn as_peer(&self, view: &View) -> Peer {
        let last_in = view.peers.all().map(|peer| peer.seniority.saturating_add(1)).max().unwrap_or(0);
        Peer {
            id: self.id,
            seniority: view.peers.get(self.id).map_or(last_in, |before| before.seniority),
            heartbeat: view.feed.head().number,
            address: self.address.lock().clone(),
            secret_hash: hex(&secrets::hash(self.secret.expose_secret())).into(),
            settings_digest: self.settings_digest(),
            receiver_errors: BTreeMap::new(),
        }
    }
}

/// For the sessions that a crash left open.
fn abandoned(open: AuditEntry, holder: PeerId) -> Vec<Change> {
    let message = Some("the aggregator stopped while it was open".into());
    Change::audit(AuditEntry { reason: Some(code::AGGREGATOR_STOPPED.into()), message, ..open }, holder)
}

/// Removes some aggregators, and closes the sessions that they or any earlier ones left open.
fn remove_peers(view: &View, is_gone: impl Fn(PeerId) -> bool) -> Vec<Change> {
    let removed = view.peers.all().filter(|peer| is_gone(peer.id)).map(|peer| Change::PeerLeft(peer.id));
    let open = view.open_sessions().filter(|(holder, _)| is_gone(*holder));
    removed.chain(open.flat_map(|(holder, entry)| abandoned(entry.clone(), *holder))).collect()
}

/// The first commit of a start. `deserted` says that whichever aggregators are listed have stopped.
pub(crate) fn join(own: &LocalPeer, view: &View, policy: &FreshnessPolicy, deserted: bool) -> Vec<Change> {
    let mut changes = vec![Change::Peer(own.as_peer(view).into())];
    if deserted || view.peers.leader().is_none() {
        changes.extend(remove_peers(view, |_| true));
        changes.extend(roster::after_restart(view, policy));
    }
    changes
}

fn remove_peers_and_links(view: &View, own: &LocalPeer, is_gone: impl Fn(PeerId) -> bool, why: &str) -> Vec<Change> {
    let mut changes = remove_peers(view, &is_gone);
    let open = own.epochs.lock();
    // A database that has gone back names links of this aggregator that ended since.
    let is_own = |epoch| PeerId::of_epoch(epoch) == own.id;
    let has_ended = |epoch| is_gone(PeerId::of_epoch(epoch)) || (is_own(epoch) && !open.contains(&epoch));
    changes.extend(roster::without_links(view, has_ended, why));
    changes
}

/// Commits this aggregator's heartbeats.
pub(crate) struct PeerHeartbeat {
    pub(crate) own: Arc<LocalPeer>,
    pub(crate) shared: Arc<SharedView>,
    pub(crate) writer: Arc<Writer>,
    /// Why the last request to each alert receiver failed, for the other aggregators to show.
    pub(crate) receiver_errors: Box<dyn Fn() -> BTreeMap<ReceiverId, String> + Send + Sync>,
}

impl PeerHeartbeat {
    /// Commits one heartbeat. Of the `silent`, those that are still at the same heartbeat are removed.
    async fn beat(&self, silent: HashMap<PeerId, u64>) -> Result<(), Unavailable> {
        let began = Instant::now();
        let own = self.own.clone();
        let receiver_errors = (self.receiver_errors)();
        let decide = move |view: &View, _| {
            let is_alive = |id| view.peers.get(id).is_some_and(|peer| silent.get(&id) != Some(&peer.heartbeat));
            let mut changes = remove_peers_and_links(
                view,
                &own,
                |id| id != own.id && !is_alive(id),
                "its aggregator stopped answering",
            );
            let removed: Vec<_> = view.peers.all().filter(|peer| !is_alive(peer.id)).cloned().collect();
            changes.push(Change::Peer(Peer { receiver_errors, ..own.as_peer(view) }.into()));
            (changes, (removed, view.peers.get(own.id).is_none()))
        };
        let (removed, rejoined) = self.writer.submit(Isolation::Exclusive, decide).await?;
        *self.own.last_heartbeat.lock() = Some(began);
        for Peer { id, address, .. } in removed {
            tracing::warn!(%id, address = address.map(|it| it.url), "another aggregator has stopped answering");
        }
        if rejoined {
            tracing::warn!("the store no longer listed this aggregator, which has joined again");
        }
        Ok(())
    }

    pub(crate) async fn run(self: Arc<Self>) {
        // Each other aggregator's heartbeat, and how many of our own have been committed since it was first seen.
        let mut seen: HashMap<PeerId, (u64, u32)> = HashMap::new();
        let mut led = false;
        let mut settings_differed = false;
        loop {
            tokio::time::sleep(EVERY).await;
            let silent = seen.iter().filter(|(_, (_, missed))| *missed >= MAX_MISSED_HEARTBEATS);
            // The writer reports a failure, and the others could commit no heartbeat either.
            if self.beat(silent.map(|(id, (heartbeat, _))| (*id, *heartbeat)).collect()).await.is_err() {
                seen.clear();
                continue;
            }
            let view = self.shared.read();
            let others = view.peers.all().filter(|peer| peer.id != self.own.id);
            let missed = |peer: &Peer| seen.get(&peer.id).filter(|it| it.0 == peer.heartbeat).map_or(0, |it| it.1 + 1);
            seen = others.map(|peer| (peer.id, (peer.heartbeat, missed(peer)))).collect();
            let leads = view.peers.is_led_by(self.own.id);
            if leads && !led {
                tracing::info!("this aggregator now sends the alerts");
            }
            led = leads;
            let settings_differ = self.own.settings_differ(&view);
            if settings_differ && !settings_differed {
                tracing::warn!(
                    "another aggregator has other thresholds, alert rules or receivers, or another fleet file; give all the same flags"
                );
            }
            settings_differed = settings_differ;
        }
    }

    /// Tells any other aggregators of this one's address now. If that fails, the next heartbeat tells them.
    pub(crate) async fn publish_address(&self) {
        if self.own.is_shared {
            let _ = self.beat(HashMap::new()).await;
        }
    }

    /// Serves each new certificate. Other aggregators accept only one that the store names, so it is named there first.
    pub(crate) async fn follow_certificate(self: Arc<Self>, tls: Tls, watched: WatchedFiles) {
        loop {
            let new = tls.next(&watched).await;
            self.own.address.lock().iter_mut().for_each(|it| it.next_certificate = Some(fingerprint(&new.leaf)));
            let _ = tokio::time::timeout(CERTIFICATE_NOTICE_DEADLINE, self.publish_address()).await;
            tls.serve(new);
            self.own.address.lock().iter_mut().for_each(|it| it.certificate = it.next_certificate.take());
        }
    }

    /// Leaving spares the other aggregators the wait for missed heartbeats.
    pub(crate) async fn leave(&self) -> Result<(), Unavailable> {
        let own = self.own.clone();
        let decide = move |view: &View, _| remove_peers_and_links(view, &own, |id| id == own.id, AGGREGATOR_STOPPED);
        self.writer.commit(Isolation::Exclusive, decide).await
    }
}
