//! What is wrong with the aggregator itself, which a console shows above everything else.

use std::sync::Arc;

use adsum_model::access::Grant;

use crate::alerts::Alerting;
use crate::fleet::FleetFileStatus;
use crate::state::View;
use crate::writer::Writer;

pub(crate) struct OwnFaults {
    pub(crate) writer: Arc<Writer>,
    pub(crate) fleet_file: Arc<FleetFileStatus>,
    pub(crate) alerting: Arc<Alerting>,
}

impl OwnFaults {
    /// Only a token without limits is told of the fleet file and the receivers.
    pub(crate) fn list(&self, view: &View, grant: &Grant) -> Vec<String> {
        let mut faults = Vec::from_iter(self.writer.failure().map(|why| why.to_string()));
        if grant.is_unlimited() {
            let refused = |why| format!("the fleet file was refused, and the last good one is in force: {why}");
            faults.extend(self.fleet_file.error().map(refused));
            let receivers = self.alerting.sender.receivers().iter().map(|it| it.status(view));
            faults
                .extend(receivers.filter_map(|it| Some(format!("alerts are not reaching {}: {}", it.name, it.error?))));
        }
        faults
    }
}
