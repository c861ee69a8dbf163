//! Joining, staying and leaving.
//!
//! An aggregator is taken for dead once another has committed several pulses without seeing one of its. Counting
//! pulses and not seconds means that neither a store that was away nor a clock can make the living look dead.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use adsum_model::api::AuditEntry;
use adsum_model::session::code;
use adsum_model::time::Timestamp;

use super::Own;
use crate::state::{AGGREGATOR_STOPPED, Change, Peer, PeerId, Policy, View};
use crate::writer::{Lane, Unavailable};
use crate::{Core, roster};

const EVERY: Duration = Duration::from_secs(1);
const MISSED_BY_THE_DEAD: u32 = 8;

impl Own {
    fn as_peer(&self, view: &View) -> Peer {
        let last_in = view.peers.all().map(|peer| peer.seniority.saturating_add(1)).max().unwrap_or(0);
        Peer {
            id: self.id,
            seniority: view.peers.get(self.id).map_or(last_in, |before| before.seniority),
            pulse: view.feed.head().number,
            address: self.address.lock().clone(),
            secret_hash: self.secret_hash.clone(),
            terms: self.terms(),
            receiver_errors: BTreeMap::new(),
        }
    }
}

/// Strikes off some aggregators, and closes the sessions that they or any earlier ones left open.
fn strike_off(view: &View, is_gone: impl Fn(PeerId) -> bool) -> Vec<Change> {
    let struck = view.peers.all().filter(|peer| is_gone(peer.id)).map(|peer| Change::PeerLeft(peer.id));
    let open = view.open_sessions().filter(|(holder, _)| is_gone(*holder));
    struck.chain(open.map(|(holder, entry)| abandoned(entry.clone(), *holder))).collect()
}

/// The first commit of a start. `deserted` says that whichever aggregators are listed have stopped.
pub(crate) fn join(own: &Own, view: &View, policy: &Policy, deserted: bool) -> Vec<Change> {
    let mut changes = vec![Change::Peer(own.as_peer(view).into())];
    if deserted || view.peers.leader().is_none() {
        changes.extend(strike_off(view, |_| true));
        changes.extend(roster::after_restart(view, policy));
    }
    changes
}

fn release(view: &View, own: &Own, is_gone: impl Fn(PeerId) -> bool, why: &str) -> Vec<Change> {
    let (mut changes, open) = (strike_off(view, &is_gone), own.epochs.lock());
    // A database that has gone back names links of this aggregator that ended since.
    let has_ended = |epoch| match PeerId::of_epoch(epoch) {
        id if is_gone(id) => true,
        id => id == own.id && !open.contains(&epoch),
    };
    changes.extend(roster::without_links(view, has_ended, why));
    changes
}

/// Commits one pulse. Of the `silent`, those that are still at the same pulse are struck off.
pub(crate) async fn beat(core: &Arc<Core>, silent: HashMap<PeerId, u64>) -> Result<(), Unavailable> {
    let (began, own, receiver_errors) = (Instant::now(), core.own.clone(), core.alerting.post.errors());
    let decide = move |view: &View, _: Timestamp| {
        let is_alive = |id| view.peers.get(id).is_some_and(|peer| silent.get(&id) != Some(&peer.pulse));
        let mut changes = release(view, &own, |id| id != own.id && !is_alive(id), "its aggregator stopped answering");
        let struck: Vec<_> = view.peers.all().filter(|peer| !is_alive(peer.id)).cloned().collect();
        changes.push(Change::Peer(Peer { receiver_errors, ..own.as_peer(view) }.into()));
        (changes, (struck, view.peers.get(own.id).is_none()))
    };
    let (struck, rejoined) = core.writer.submit(Lane::Alone, decide).await?;
    *core.own.pulsed.lock() = Some(began);
    for Peer { id, address, .. } in struck {
        tracing::warn!(%id, address = address.map(|it| it.url), "another aggregator has stopped answering");
    }
    if rejoined {
        tracing::warn!("the store no longer listed this aggregator, which has joined again");
    }
    Ok(())
}

pub(crate) async fn keep_beating(core: Arc<Core>) {
    // Each other's pulse, and how many of our own have been committed since it was first seen.
    let mut seen: HashMap<PeerId, (u64, u32)> = HashMap::new();
    let (mut led, mut was_at_odds) = (false, false);
    loop {
        tokio::time::sleep(EVERY).await;
        let silent = seen.iter().filter(|(_, (_, missed))| *missed >= MISSED_BY_THE_DEAD);
        // The writer reports a failure, and the others could commit no pulse either.
        if beat(&core, silent.map(|(id, (pulse, _))| (*id, *pulse)).collect()).await.is_err() {
            seen.clear();
            continue;
        }
        let view = core.view.read();
        let others = view.peers.all().filter(|peer| peer.id != core.own.id);
        let missed = |peer: &Peer| seen.get(&peer.id).filter(|it| it.0 == peer.pulse).map_or(0, |it| it.1 + 1);
        seen = others.map(|peer| (peer.id, (peer.pulse, missed(peer)))).collect();
        let (leads, is_at_odds) = (view.peers.is_led_by(core.own.id), core.own.is_at_odds(&view));
        if leads && !led {
            tracing::info!("this aggregator now sends the alerts");
        }
        if is_at_odds && !was_at_odds {
            tracing::warn!(
                "another aggregator has other thresholds, alert rules or receivers, or another fleet file; give all the same flags"
            );
        }
        (led, was_at_odds) = (leads, is_at_odds);
    }
}

/// Spares the others the wait.
pub(crate) async fn leave(core: &Core) -> Result<(), Unavailable> {
    let own = core.own.clone();
    core.writer
        .submit(Lane::Alone, move |view, _| (release(view, &own, |id| id == own.id, AGGREGATOR_STOPPED), ()))
        .await
}

/// For the sessions that a crash left open.
fn abandoned(open: AuditEntry, holder: PeerId) -> Change {
    let (reason, message) = (code::AGGREGATOR_STOPPED, "the aggregator stopped while it was open");
    Change::Audit(AuditEntry { reason: Some(reason.into()), message: Some(message.into()), ..open }.into(), holder)
}
