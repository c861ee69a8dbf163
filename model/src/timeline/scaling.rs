//! Changes of the wanted count. An autoscaler makes hundreds a day, so most of those are summed up in a later entry.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::api::{Scaling, TransitionDetail, TransitionEvent};
use crate::observation::Observation;
use crate::record::Judgement;
use crate::text::Text;
use crate::time::{Timestamp, short_age};

/// How long an entry counts against the next, and how far ahead they may add up. So an autoscaler gets three entries
/// at once and then four a day, which leaves most of a workload's history to its rollouts.
const AUTOMATIC: (Duration, Duration) = (Duration::from_hours(6), Duration::from_hours(18));
const BY_HAND: (Duration, Duration) = (Duration::from_mins(20), Duration::from_hours(24));

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct ScalingLog {
    logged_until: Timestamp,
    /// The changes that the history has not been told of.
    pending: Option<Pending>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pending {
    scaling: Scaling,
    steps: u32,
    least: u32,
    most: u32,
    by: Option<Text>,
    last: Timestamp,
}

/// Nothing if the count only mirrors the pods, or a canary's steps move it, since nobody chose that.
fn wanted_count(observation: &Observation) -> Option<u32> {
    let is_on_trial = observation.operator.is_some() && observation.wanted.role.is_some();
    observation.desired.filter(|_| !observation.count_unknown && observation.batch.is_none() && !is_on_trial)
}

/// Who set the count, and whether that is automatic.
fn scaler(observation: &Observation) -> (Option<Text>, bool) {
    let manager = observation.spec.as_ref().and_then(|spec| spec.scaled_by.clone());
    match &observation.autoscaler {
        _ if manager.as_ref().is_some_and(|manager| manager.starts_with("kubectl")) => (manager, false),
        Some(autoscaler) => (Some(format!("autoscaler {}", autoscaler.name).into()), true),
        None if observation.per_node => (Some("the number of nodes".into()), true),
        None if observation.on_demand => (Some("its autoscaler".into()), true),
        None => (manager, false),
    }
}

impl Pending {
    fn transition(self, after: &Judgement, now: Timestamp) -> TransitionDetail {
        let Self { scaling: scaling @ Scaling { from, to, .. }, steps, least, most, by, last } = self;
        let steps = if steps > 1 { format!(", in {steps} steps between {least} and {most}") } else { String::new() };
        let by = by.map(|by| format!(", by {by}")).unwrap_or_default();
        let delay =
            if now > last { format!("; it has had {to} for {}", short_age(now.since(last))) } else { String::new() };
        let message = format!("from {from} to {to}{steps}{by}{delay}");
        TransitionDetail {
            message,
            scaling: Some(scaling),
            state: None,
            ..after.transition(TransitionEvent::Scaled, None)
        }
    }
}

impl ScalingLog {
    /// `is_due` says that something else is about to be logged, which the scaling before it may explain.
    pub(super) fn update(
        log: &mut Option<Box<Self>>,
        (before, after): (&Observation, &Judgement),
        is_due: bool,
        now: Timestamp,
    ) -> Vec<TransitionDetail> {
        let counts = wanted_count(before).zip(wanted_count(&after.observation)).filter(|(from, to)| from != to);
        let mut logged = Vec::new();
        if let Some((from, to)) = counts {
            let pending = &mut log.get_or_insert_default().pending;
            let (by, automatic) = scaler(&after.observation);
            logged.extend(pending.take_if(|earlier| earlier.scaling.automatic && !automatic));
            let first = Pending {
                scaling: Scaling { from, to, automatic },
                steps: 0,
                least: from,
                most: from,
                by: None,
                last: now,
            };
            let Pending { scaling, steps, least, most, .. } = pending.take().unwrap_or(first);
            let scaling = Scaling { to, automatic, ..scaling };
            *pending = Some(Pending {
                scaling,
                steps: steps.saturating_add(1),
                least: least.min(to),
                most: most.max(to),
                by,
                last: now,
            });
        }
        if let Some(log) = log.as_deref_mut()
            && let Some(pending) = &log.pending
        {
            let (cost, limit) = if pending.scaling.automatic { AUTOMATIC } else { BY_HAND };
            let until = log.logged_until.max(now) + cost;
            let has_room = until <= now + limit;
            log.logged_until = if has_room { until } else { log.logged_until };
            logged.extend(log.pending.take_if(|_| has_room || is_due));
        }
        logged.into_iter().map(|pending| pending.transition(after, now)).collect()
    }
}
