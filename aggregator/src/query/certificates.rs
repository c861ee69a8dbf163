//! The certificates of the selected workloads' hosts, the most urgent first.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{CertificateList, Filter, FleetCertificate};
use adsum_model::record::{CertificateState, HostCertificate};
use adsum_model::{LocationName, WorkloadKey};

use super::checked::CheckedRecords;
use super::error::QueryResult;
use super::reader::Reader;
use crate::selection::note_unseen;

/// It may take long, so it must not run on an async thread.
pub(crate) fn list(reader: &Reader, filter: &Filter, limit: usize) -> QueryResult<CertificateList> {
    let selection = reader.select_resolved(filter)?;
    let (records, unseen, suggestions, time) = selection.read(&reader.shared, |selected| {
        let mut unseen = selected.unseen_by_a_search();
        for location in selected.locations().filter(|it| it.predates_releases()) {
            note_unseen(&mut unseen, &location.name, "its collector is too old to know of certificates; upgrade it");
        }
        let is_unknown = selection.workload().is_some() && selected.entries(None).next().is_none();
        let suggestions = if is_unknown { selected.suggestions() } else { Vec::new() };
        (CheckedRecords::gather(selected), unseen, suggestions, selected.now)
    });
    let mut alike = BTreeMap::<HostCertificate, (BTreeSet<&LocationName>, BTreeSet<&WorkloadKey>)>::new();
    for record in records.iter(&selection, reader.shared.policy.at(time)) {
        for certificate in record.certificates() {
            let (locations, workloads) = alike.entry(certificate).or_default();
            locations.insert(record.location);
            workloads.insert(record.key);
        }
    }
    let mut alike = Vec::from_iter(alike);
    alike.sort_by_key(|(it, _)| (it.state >= CertificateState::Expiring, it.not_after.is_none(), it.not_after));
    let total = alike.len();
    let items = alike.into_iter().take(limit).map(|(certificate, (locations, workloads))| FleetCertificate {
        certificate,
        locations: locations.into_iter().cloned().collect(),
        workloads: workloads.into_iter().map(WorkloadKey::short_name).collect(),
    });
    Ok(CertificateList { items: items.collect(), total, unseen, suggestions, time })
}
