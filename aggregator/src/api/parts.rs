//! The parts of the aggregator that routes use. A handler names those that it needs, as `Part<Writer>`.

use std::sync::Arc;

use axum::extract::FromRef;

use super::backup::BackupSlots;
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

/// Only the router holds this.
#[derive(Clone, FromRef)]
pub(crate) struct ApiParts {
    pub(crate) shared: Arc<SharedView>,
    pub(crate) writer: Arc<Writer>,
    pub(crate) auth: Arc<Auth>,
    pub(crate) links: Arc<Links>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) alerting: Arc<Alerting>,
    pub(crate) fleet_file: Arc<FleetFileStatus>,
    pub(crate) own: Arc<LocalPeer>,
    pub(crate) tasks: Tasks,
    pub(crate) sources: Arc<Sources>,
    pub(crate) scans: SharedScans,
    pub(crate) backups: Arc<BackupSlots>,
    pub(crate) metrics: Metrics,
    pub(crate) sockets: Arc<Sockets>,
    pub(crate) process: Arc<ProcessMetrics>,
}
