//! Alerts: who is told what, and when.
//!
//! The `judge` looks for `symptoms` in the view, and once the `rules` say that one has lasted long enough it opens an
//! `episode`, unless one of the `silences` holds it back. The episode and its `delivery` to each receiver are committed
//! together, so neither a crash nor a restart can lose one or repeat it. `reading` and `wording` make an alert of one
//! reader's `share` of it.

pub(crate) mod delivery;
mod environments;
mod evaluator;
mod firing;
mod messages;
mod past_outages;
mod problems;
mod render;
mod rules;
pub(crate) mod silences;
mod visibility;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use adsum_model::api::{Alert, AlertStatus};
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;
use parking_lot::Mutex;

use self::delivery::AlertSender;
pub use self::delivery::{InvalidReceiver, ReceiverFormat, ReceiverUrl, Receivers, SigningKeys};
use self::evaluator::Evaluator;
use self::problems::DetectedProblem;
pub use self::rules::{AlertDelay, AlertRules};
pub(crate) use self::visibility::AlertReader;
use crate::state::alerts::AlertChange;
use crate::state::{PeerId, SharedView, View};
use crate::tasks::TICK;
use crate::writer::{Isolation, Writer};

/// Judging takes at most one part in this many of a core.
const IDLE_FACTOR: u32 = 20;
/// A busy machine may keep any task waiting this long.
const SHORTEST_ABSENCE: Duration = Duration::from_secs(2);

/// What an aggregator is told of alerts.
#[derive(Default)]
pub struct AlertSettings {
    /// Which fire, and when.
    pub rules: AlertRules,
    /// Where they go.
    pub receivers: Receivers,
}

/// What the judge last found.
#[derive(Default)]
pub(crate) struct LastEvaluation {
    pub(crate) at: Option<Timestamp>,
    /// The symptoms that have not fired.
    held: Vec<DetectedProblem>,
}

pub(crate) struct Alerting {
    pub(crate) rules: AlertRules,
    pub(crate) sender: AlertSender,
    last_evaluation: Mutex<Arc<LastEvaluation>>,
}

impl From<AlertSettings> for Alerting {
    fn from(AlertSettings { rules, receivers }: AlertSettings) -> Self {
        Self { rules, sender: receivers.into(), last_evaluation: Mutex::default() }
    }
}

impl Alerting {
    /// What must be the same for all aggregators of a store.
    pub(crate) fn terms(&self) -> String {
        format!("{:?} {:?}", self.rules, BTreeSet::from_iter(self.sender.receivers.iter().map(|receiver| &receiver.id)))
    }

    pub(crate) fn last_evaluation(&self) -> Arc<LastEvaluation> {
        self.last_evaluation.lock().clone()
    }
}

/// Only the leader's rounds are committed. The others judge too, to list what is about to fire and to take over with
/// their delays already running.
///
/// A round is made away from the writer's thread, and dropped if the episodes have changed by its turn.
pub(crate) async fn keep_judging(
    alerting: Arc<Alerting>,
    shared: Arc<SharedView>,
    writer: Arc<Writer>,
    own_id: PeerId,
) {
    let mut evaluator = Evaluator::new(shared.policy.clone());
    let absence = (shared.policy.thresholds.silent_after() / 2).max(SHORTEST_ABSENCE);
    let mut last_round = SystemTime::now();
    loop {
        let now = shared.now();
        // A process that was frozen, or could store no heartbeat, has been as deaf as one that was not running.
        let was_away = std::mem::replace(&mut last_round, SystemTime::now()).elapsed().is_ok_and(|it| it > absence);
        // The view must hold every heartbeat up to `now`, also those that another aggregator took or a slow disk holds up.
        let store_is_away = writer.failure().is_some() || writer.catch_up().await.is_err();
        if was_away || store_is_away {
            evaluator.wake(now);
        }
        let began = Instant::now();
        let (changes, held, news, basis) = {
            let view = shared.read();
            let (mut changes, held) = evaluator.round(&view, &alerting, now);
            changes.retain(|_| view.peers.is_led_by(own_id));
            let news = render::news(&view, &shared.policy, &changes, now);
            (changes, held, news, (view.generation, view.alerts.revision))
        };
        let rest = TICK.max(began.elapsed() * IDLE_FACTOR).min(absence / 2);
        if commit(&writer, own_id, changes, basis).await && !store_is_away {
            news.iter().for_each(log);
            *alerting.last_evaluation.lock() = Arc::new(LastEvaluation { at: Some(now), held });
        }
        tokio::time::sleep(rest).await;
    }
}

/// Says whether the round stands.
async fn commit(writer: &Writer, own: PeerId, changes: Vec<AlertChange>, basis: (u32, u64)) -> bool {
    if changes.is_empty() {
        return true;
    }
    let decide =
        move |view: &View, _| match view.peers.is_led_by(own) && (view.generation, view.alerts.revision) == basis {
            true => (changes.into_iter().map(Into::into).collect(), true),
            false => (Vec::new(), false),
        };
    // A courier changes episodes too, when it summarises them.
    writer.submit(Isolation::Exclusive, decide).await.unwrap_or(false)
}

fn log(Alert { id, kind, location, status, message, .. }: &Alert) {
    let (kind, location) = (kind.as_str(), location.as_ref().map(LocationName::as_str));
    match status {
        AlertStatus::Firing => tracing::warn!(alert = id, kind, location, "alert firing: {message}"),
        AlertStatus::Resolved => tracing::info!(alert = id, kind, location, "alert resolved: {message}"),
    }
}
