//! The alerts that a caller may see, and whether alerting itself works.

use adsum_model::access::Grant;
use adsum_model::api::{AlertList, Filter, Receiver};
use adsum_model::time::{Timestamp, short_age};

use super::error::QueryResult;
use crate::alerts::{AlertReader, Alerting};
use crate::fleet::admin::FleetError;
use crate::selection::Selection;
use crate::state::{SharedView, View};
use crate::writer::Writer;

pub(crate) struct AlertQuery {
    pub(crate) filter: Filter,
    pub(crate) with_resolved: bool,
    /// The console's address, for each alert's link.
    pub(crate) base_url: String,
}

pub(crate) fn list(
    shared: &SharedView,
    writer: &Writer,
    alerting: &Alerting,
    grant: Grant,
    query: &AlertQuery,
) -> QueryResult<AlertList> {
    // This comes first, so that the view is never older than `judgedAt`.
    let evaluation = alerting.last_evaluation();
    let view = shared.read();
    let selection = Selection::new(&query.filter, grant, &view)?;
    if let Some(unknown) = selection.unknown_locations(&view).next().filter(|_| !query.with_resolved) {
        return Err(FleetError::NoLocation(unknown.clone()).into());
    }
    let time = shared.now();
    let reader = AlertReader::new(&view, &selection, &shared.policy, time);
    Ok(AlertList {
        items: reader.list(query.with_resolved, &query.base_url),
        held: reader.pending(&evaluation),
        receivers: receivers(alerting, &view, selection.grant()),
        time,
        judged_at: evaluation.at,
        fault: writer.failure().map(not_judged).or_else(|| stall(shared, evaluation.at)),
    })
}

/// Only a token without limits is told of the receivers.
pub(super) fn receivers(alerting: &Alerting, view: &View, grant: &Grant) -> Option<Vec<Receiver>> {
    grant.is_unlimited().then(|| alerting.receivers.clients.iter().map(|it| it.status(view)).collect())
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
