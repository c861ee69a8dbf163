//! The parts of the aggregator that routes use. A handler names those that it needs, as `Part<Writer>`.

use std::sync::Arc;

use axum::extract::FromRef;

use super::metrics::ProcessMetrics;
use super::sockets::Sockets;
use crate::alerts::Alerting;
use crate::auth::Auth;
use crate::fleet::FleetFileStatus;
use crate::link::Links;
use crate::metrics::Metrics;
use crate::peers::LocalPeer;
use crate::query::Sources;
use crate::query::live::SharedScans;
use crate::sessions::Sessions;
use crate::state::SharedView;
use crate::tasks::Tasks;
use crate::writer::Writer;

macro_rules! router_state {
    ($($field:ident: $part:ty,)*) => {
        /// Only the router holds this.
        #[derive(Clone)]
        pub(crate) struct ApiParts {
            $(pub(crate) $field: $part,)*
        }

        $(impl FromRef<ApiParts> for $part {
            fn from_ref(parts: &ApiParts) -> Self {
                parts.$field.clone()
            }
        })*
    };
}

router_state! {
    shared: Arc<SharedView>,
    writer: Arc<Writer>,
    auth: Arc<Auth>,
    links: Arc<Links>,
    sessions: Arc<Sessions>,
    alerting: Arc<Alerting>,
    fleet_file: Arc<FleetFileStatus>,
    own: Arc<LocalPeer>,
    tasks: Tasks,
    sources: Arc<Sources>,
    scans: SharedScans,
    metrics: Metrics,
    sockets: Arc<Sockets>,
    process: Arc<ProcessMetrics>,
}
