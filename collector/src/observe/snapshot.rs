//! What an observation is made from: the objects, what could not be seen, and the time.

use std::cell::Cell;

use adsum_model::Text;
use adsum_model::names::WorkloadKey;
use adsum_model::observation::Dns;
use adsum_model::time::Timestamp;

use crate::Settings;
use crate::clock::DeadlineClock;
use crate::index::Index;
use crate::objects::{Api, Object, Resource};
use crate::shared::ClusterState;

pub(crate) struct ClusterSnapshot<'a> {
    pub(crate) index: &'a Index,
    pub(crate) settings: &'a Settings,
    pub(crate) time: DeadlineClock,
    /// Absent for objects that were saved to a file.
    live: Option<&'a ClusterState>,
    host_to_check: Cell<Option<Text>>,
}

impl<'a> ClusterSnapshot<'a> {
    pub(crate) fn live(known: &'a ClusterState, settings: &'a Settings) -> Self {
        Self { live: Some(known), ..Self::saved(&known.index, settings, known.clock.now()) }
    }

    pub(crate) fn saved(index: &'a Index, settings: &'a Settings, at: Timestamp) -> Self {
        Self { index, settings, time: DeadlineClock::at(at), live: None, host_to_check: Cell::new(None) }
    }

    pub(crate) fn is_saved(&self) -> bool {
        self.live.is_none()
    }

    /// Whether finding no object of a resource means that there is none. A file holds only the kinds asked for.
    pub(crate) fn sees(&self, resource: Resource, namespace: &Text) -> bool {
        match self.live {
            Some(known) => known.health.sees(resource, namespace),
            None => self.index.all(resource, Some(namespace)).next().is_some(),
        }
    }

    /// Whether a workload gets a record, and is not just a part of another.
    pub(crate) fn has_record(&self, workload: &Object) -> bool {
        !Api::all().filter_map(|resource| resource.claims).any(|claims| claims(self, workload))
    }

    /// The workload of a key, if it gets a record.
    pub(crate) fn recorded(&self, key: &WorkloadKey) -> Option<&'a Object> {
        self.index.workload(key).filter(|workload| self.has_record(workload))
    }

    /// What DNS last said of a host. If it may be asked, it is, and the answer comes with a later observation.
    pub(super) fn dns(&self, host: &Text, may_ask: bool) -> Dns {
        match self.live.filter(|_| self.settings.resolver.is_some()) {
            None => Dns::Unchecked,
            Some(_) if !may_ask => Dns::Pending,
            Some(known) => {
                self.host_to_check.set(Some(host.clone()));
                known.lookups.answer(host)
            }
        }
    }

    /// What must happen for the last observation to stay true: the end of an allowance, and a host to keep checking.
    pub(crate) fn follow_ups(self) -> (Option<Timestamp>, Option<Text>) {
        (self.time.next_deadline(), self.host_to_check.into_inner())
    }
}
