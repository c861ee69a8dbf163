//! Alerts: what fires, when it resolves, and how receivers are notified.
//!
//! The `evaluator` decides, from the view and the clock alone. An alert is committed together with its notifications,
//! so a crash can neither lose one nor queue it twice. `delivery` sends what is queued, and `render` shows alerts to
//! the API's clients.

mod causes;
mod certificates;
mod context;
mod delivery;
mod environments;
mod evaluator;
mod firing;
mod history;
mod messages;
mod missing;
mod notifier;
mod ownership;
mod past_outages;
mod problems;
mod recovery;
mod render;
mod rules;
pub(crate) mod silences;
mod summary;
#[cfg(test)]
mod tests;
mod visibility;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use adsum_model::api::{Alert, AlertStatus};
use adsum_model::{Digest, LocationName, Thresholds};
use parking_lot::Mutex;

use self::context::ViewAt;
pub use self::delivery::{InvalidReceiver, ReceiverFormat, ReceiverUrl, Receivers, SigningKeys};
use self::evaluator::Evaluator;
pub(crate) use self::problems::LastEvaluation;
pub use self::rules::{AlertDelay, AlertRules};
pub(crate) use self::visibility::AlertReader;
use crate::peers::LocalPeer;
use crate::state::alerts::AlertChange;
use crate::state::{SharedView, View};
use crate::tasks::TICK;
use crate::writer::{Isolation, Writer};

/// After an evaluation, the task sleeps this many times as long as it took, which bounds its use of a core.
const IDLE_FACTOR: u32 = 100;
/// A busy machine may delay any task this long, so a shorter gap between evaluations is never a stall.
const MIN_STALL: Duration = Duration::from_secs(2);

/// An aggregator's settings for alerts.
#[derive(Default)]
pub struct AlertSettings {
    /// Which alerts fire, and when.
    pub rules: AlertRules,
    /// Where they are sent.
    pub receivers: Receivers,
}

/// What the API shares with the background tasks.
pub(crate) struct Alerting {
    pub(crate) rules: AlertRules,
    pub(crate) receivers: Receivers,
    last_evaluation: Mutex<Arc<LastEvaluation>>,
}

impl Alerting {
    /// `stored_key` is a shared store's key for signing webhooks, which is used if the settings have none.
    pub(crate) fn new(settings: AlertSettings, stored_key: Option<&str>) -> Result<Self, InvalidReceiver> {
        let AlertSettings { rules, mut receivers } = settings;
        if let Some(key) = stored_key.filter(|_| receivers.lack_signing_key()) {
            receivers.keys = SigningKeys::parse(key, "webhook_key in the table adsum_store")?;
        }
        Ok(Self { rules, receivers, last_evaluation: Mutex::default() })
    }

    /// Of the settings that all aggregators of a store must share.
    pub(crate) fn settings_digest(&self, org: &str, thresholds: Thresholds) -> Digest {
        Digest::of(format!("{org} {thresholds:?} {:?} {:?}", self.rules, self.receivers.ids()).as_bytes())
    }

    pub(crate) fn last_evaluation(&self) -> Arc<LastEvaluation> {
        self.last_evaluation.lock().clone()
    }
}

/// What the background tasks use: the one that evaluates, and each receiver's worker.
#[derive(Clone)]
pub(crate) struct AlertTasks {
    pub(crate) alerting: Arc<Alerting>,
    pub(crate) shared: Arc<SharedView>,
    pub(crate) writer: Arc<Writer>,
    pub(crate) own: Arc<LocalPeer>,
}

impl AlertTasks {
    /// Evaluates alerts every tick, away from the writer's thread.
    ///
    /// Only the leader commits the result. The other aggregators evaluate too, so that they can list pending alerts,
    /// and can take over with the delays already running.
    pub(crate) async fn keep_evaluating(self) {
        let Self { alerting, shared, writer, own } = &self;
        let mut evaluator = Evaluator::new(alerting.rules.clone(), alerting.receivers.ids(), shared.policy.clone());
        let stall = (shared.policy.thresholds.silent_after() / 2).max(MIN_STALL);
        let mut last_run = SystemTime::now();
        loop {
            let now = shared.now();
            let was_stalled = std::mem::replace(&mut last_run, SystemTime::now()).elapsed().is_ok_and(|it| it > stall);
            // The view must hold every heartbeat up to `now`, also those that went to another aggregator or await the disk.
            let store_fails = writer.failure().is_some() || writer.catch_up().await.is_err();
            if was_stalled || store_fails {
                evaluator.resume(now);
            }
            let began = Instant::now();
            let (changes, pending, to_log, version) = {
                let view = shared.read();
                let (mut changes, pending) = evaluator.evaluate(&view, now);
                changes.retain(|_| view.peers.is_led_by(own.id));
                let to_log = render::fired_or_resolved(ViewAt { view: &view, policy: &shared.policy, now }, &changes);
                (changes, pending, to_log, alerts_version(&view))
            };
            let idle = TICK.max(began.elapsed() * IDLE_FACTOR).min(stall / 2);
            if self.commit(changes, version).await && !store_fails {
                to_log.iter().for_each(log);
                *alerting.last_evaluation.lock() = Arc::new(LastEvaluation { at: Some(now), pending });
            }
            tokio::time::sleep(idle).await;
        }
    }

    /// Returns false, and commits nothing, if the leader or the stored alerts have changed since the evaluation. A
    /// delivery worker changes alerts when it summarises them.
    async fn commit(&self, changes: Vec<AlertChange>, version: (u32, u64)) -> bool {
        if changes.is_empty() {
            return true;
        }
        let own_id = self.own.id;
        let decide = move |view: &View, now| match view.peers.is_led_by(own_id) && alerts_version(view) == version {
            true => (history::with_entries(view, changes, now), true),
            false => (Vec::new(), false),
        };
        self.writer.submit(Isolation::Exclusive, decide).await.unwrap_or(false)
    }
}

fn alerts_version(view: &View) -> (u32, u64) {
    (view.generation, view.alerts.revision)
}

fn log(Alert { id, kind, location, status, message, .. }: &Alert) {
    let kind = kind.as_str();
    let location = location.as_ref().map(LocationName::as_str);
    match status {
        AlertStatus::Firing => tracing::warn!(alert = id, kind, location, "alert firing: {message}"),
        AlertStatus::Resolved => tracing::info!(alert = id, kind, location, "alert resolved: {message}"),
    }
}
