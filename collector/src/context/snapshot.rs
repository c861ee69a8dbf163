//! The cluster at one moment: its objects, what could not be seen, and the time.

use adsum_model::{Text, Timestamp};

use crate::index::Index;
use crate::objects::Resource;
use crate::settings::Settings;
use crate::watch::{ClusterState, WatchHealth};

pub(crate) struct ClusterSnapshot<'a> {
    pub(crate) index: &'a Index,
    pub(crate) settings: &'a Settings,
    pub(super) now: Timestamp,
    /// Absent for objects that were saved to a file.
    health: Option<&'a WatchHealth>,
}

impl<'a> ClusterSnapshot<'a> {
    pub(crate) fn live(state: &'a ClusterState, settings: &'a Settings) -> Self {
        Self { index: &state.index, settings, now: state.clock.now(), health: Some(&state.health) }
    }

    pub(crate) fn saved(index: &'a Index, settings: &'a Settings, now: Timestamp) -> Self {
        Self { index, settings, now, health: None }
    }

    pub(crate) fn is_saved(&self) -> bool {
        self.health.is_none()
    }

    /// Whether finding no object of a resource means that there is none. A file holds only the kinds asked for.
    pub(crate) fn sees(&self, resource: &Resource, namespace: &Text) -> bool {
        match self.health {
            Some(health) => health.sees(resource, namespace),
            None => self.index.all(resource, Some(namespace)).next().is_some(),
        }
    }
}
