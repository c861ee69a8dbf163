//! The alerts that a caller may see, and whether alerting itself works.

use adsum_model::api::{AlertList, Filter, Receiver};
use adsum_model::{Timestamp, short_age};

use super::error::QueryResult;
use super::reader::Reader;
use crate::alerts::AlertReader;
use crate::fleet::admin::FleetError;
use crate::selection::SelectedView;
use crate::state::{SharedView, View};

const MAX_PENDING: usize = 1_000;

/// `base_url` is the console's address, for each alert's link.
pub(crate) fn list(reader: &Reader, filter: &Filter, with_resolved: bool, base_url: &str) -> QueryResult<AlertList> {
    // This comes first, so that the view is never older than `judgedAt`.
    let evaluation = reader.sources.alerting.last_evaluation();
    let store_failure = reader.sources.store_health.borrow().failure.clone();
    reader.read(filter, |SelectedView { view, selection, policy, now, .. }| {
        if let Some(unknown) = selection.unknown_locations(view).next().filter(|_| !with_resolved) {
            return Err(FleetError::no_location(view, reader.access(), unknown).into());
        }
        let alerts = AlertReader::new(view, selection, policy, now);
        Ok(AlertList {
            items: alerts.list(with_resolved, base_url),
            held: alerts.pending(&evaluation).take(MAX_PENDING).collect(),
            receivers: receivers(reader, view),
            time: now,
            judged_at: evaluation.at,
            fault: store_failure.map(not_judged).or_else(|| stall(&reader.shared, evaluation.at)),
        })
    })
}

/// Only a token without limits is told of the receivers.
pub(super) fn receivers(reader: &Reader, view: &View) -> Option<Vec<Receiver>> {
    let receivers = &reader.sources.alerting.receivers.clients;
    reader.access().is_unlimited().then(|| receivers.iter().map(|it| it.status(view)).collect())
}

/// Says so if alerts have not been judged for long. An empty list must not pass for good news while nothing can fire.
pub(super) fn stall(shared: &SharedView, judged_at: Option<Timestamp>) -> Option<String> {
    let idle = shared.now().since(judged_at.unwrap_or(shared.policy.started));
    let why = || format!("they last were {} ago; check the aggregator's store", short_age(idle));
    (idle > shared.policy.thresholds.startup_grace()).then(why).map(not_judged)
}

fn not_judged(why: impl std::fmt::Display) -> String {
    format!("alerts are not being judged: {why}")
}
