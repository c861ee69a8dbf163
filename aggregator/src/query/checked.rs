//! The records whose hosts have checks. They may be most of the fleet, so they are visited after the view is unlocked.

use std::collections::HashMap;
use std::sync::Arc;

use adsum_model::observation::HostCheck;
use adsum_model::record::HostCertificate;
use adsum_model::verdict::ConditionStatus;
use adsum_model::{Freshness, Judgement, LocationName, WorkloadKey};

use crate::selection::{SelectedView, Selection};
use crate::state::{ByLocation, Facet, FreshnessBasis, Location, listed};

pub(crate) struct CheckedRecords {
    locations: HashMap<LocationName, Arc<Location>>,
    workloads: Vec<Arc<ByLocation>>,
}

pub(crate) struct CheckedRecord<'a> {
    pub(crate) location: &'a LocationName,
    pub(crate) key: &'a WorkloadKey,
    judged: &'a Judgement,
    /// Why it is not current, if it is not.
    obstacle: Option<&'static str>,
}

impl CheckedRecords {
    pub(crate) fn gather(selected: SelectedView<'_>) -> Self {
        let workloads = selected.view.workloads_with(Facet::checked());
        let workloads = workloads.filter(|(key, _)| selected.selection.may_have_workload(key));
        Self {
            locations: selected.locations().map(|it| (it.name.clone(), it.clone())).collect(),
            workloads: workloads.map(|(_, entries)| entries.clone()).collect(),
        }
    }

    /// Those that are listed.
    pub(crate) fn iter<'a>(
        &'a self,
        selection: &'a Selection,
        basis: FreshnessBasis<'a>,
    ) -> impl Iterator<Item = CheckedRecord<'a>> {
        let entries = self.workloads.iter().flat_map(|entries| entries.iter());
        entries.filter(|(name, entry)| entry.has_checks() && selection.has_entry(name, entry)).filter_map(
            move |(location, entry)| {
                let obstacle = match listed(self.locations.get(location)?, entry, basis)?.freshness {
                    Freshness::Live => entry.unreadable.as_ref().map(|_| "its workload cannot be read"),
                    _ => Some("its location is not seen"),
                };
                Some(CheckedRecord { location, key: &entry.key, judged: entry.judged.as_ref()?, obstacle })
            },
        )
    }
}

impl CheckedRecord<'_> {
    pub(crate) fn certificates(&self) -> impl Iterator<Item = HostCertificate> {
        self.judged.certificates().map(|mut certificate| {
            self.obstacle.iter().for_each(|why| certificate.mark_unknown(why));
            certificate
        })
    }

    /// Each check of each host, with how it stands.
    pub(crate) fn checks(&self) -> impl Iterator<Item = (&HostCheck, ConditionStatus)> {
        let status =
            |check: &HostCheck| if self.obstacle.is_some() { ConditionStatus::Unknown } else { check.outcome.status() };
        self.judged.memo.checks().iter().map(move |kept| (&kept.check, status(&kept.check)))
    }
}
