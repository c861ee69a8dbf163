//! What is wrong with the aggregator itself, which a console shows above everything else.

use std::sync::Arc;

use adsum_model::access::Grant;

use super::{alerts, locations};
use crate::alerts::Alerting;
use crate::fleet::FleetFileStatus;
use crate::state::SharedView;
use crate::writer::Writer;

pub(crate) struct OwnFaults {
    pub(crate) writer: Arc<Writer>,
    pub(crate) fleet_file: Arc<FleetFileStatus>,
    pub(crate) alerting: Arc<Alerting>,
}

impl OwnFaults {
    pub(super) fn list(&self, shared: &SharedView, grant: &Grant) -> Vec<String> {
        let store = self.writer.failure().map(|why| why.to_string());
        let mut faults = Vec::from_iter(store.or_else(|| alerts::stall(shared, self.alerting.last_evaluation().at)));
        let refused = |why| format!("the fleet file was refused, and the last good one is in force: {why}");
        faults.extend(locations::fleet_file_error(&self.fleet_file, grant).map(refused));
        let receivers = alerts::receivers(&self.alerting, &shared.read(), grant).into_iter().flatten();
        faults.extend(receivers.filter_map(|it| Some(format!("alerts are not reaching {}: {}", it.name, it.error?))));
        faults
    }
}
