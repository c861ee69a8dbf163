//! Gathers the gate's evidence, from the view and from the collectors.
//!
//! A record is live for a minute after its last proof, which is too long to act on. So no verdict that ends a wait is
//! given before each collector has read the workload again. A verdict of `pending` costs the clusters nothing.

mod asking;
mod named;
mod one;
mod several;

use adsum_model::api::{Filter, Gate, GateCounts, GateQuery, Pins, UnknownName};
use adsum_model::delivery::Criterion;
use adsum_model::gate::GateTerms;

use super::error::QueryResult;
use super::reader::Reader;

/// Each costs a search of all names, and a caller asks twice a second.
const MAX_UNKNOWN_NAMES: usize = 3;

pub(crate) async fn decide(reader: &Reader, query: &GateQuery, pins: &Pins) -> QueryResult<Gate> {
    let terms = GateTerms::new(query, !pins.workloads.is_empty())?;
    let is_one = !query.workload.is_empty() && !query.workload.contains(',');
    // Whether one workload has a commit or a chart version is a question about its release.
    let mut gate = match is_one && !terms.target.criteria.iter().any(Criterion::is_of_releases) {
        true => one::decide(reader, query, &terms, pins).await?,
        false => several::decide(reader, query, &terms, pins).await?,
    };
    let GateCounts { passed, pending, failed, unknown, missing, .. } = gate.counts;
    if !gate.passed && (missing + unknown > 0 || passed + pending + failed == 0) {
        gate.unknown_names = unknown_names(reader, query);
    }
    Ok(gate)
}

fn unknown_names(reader: &Reader, query: &GateQuery) -> Vec<UnknownName> {
    let mut found = Vec::new();
    for name in query.workload.split(',') {
        let filter = Filter { workload: Some(name.to_owned()).filter(|it| !it.is_empty()), ..query.filter() };
        let unknown = reader.read(&filter, |selected| QueryResult::Ok(selected.unknown_names()));
        found.extend(Vec::from_iter(unknown.into_iter().flatten().filter(|it| !found.contains(it))));
        if found.len() >= MAX_UNKNOWN_NAMES {
            break;
        }
    }
    found
}
