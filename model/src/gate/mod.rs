//! The gate: whether a named version is up wherever it must be.
//!
//! [`decide`] is a pure function of the [`GateTerms`] and each location's [`LocationEvidence`]. It keeps nothing between calls.
//! A caller that waits hands each location's pin back, so a wait outlives a restart and needs no one aggregator.
//! [`decide_several`] holds each of several workloads to the same rules, once [`crate::delivery`] has said which have the target.

mod evidence;
mod location;
mod rollout;
mod runs;
mod several;
mod tally;
mod terms;
#[cfg(test)]
mod tests;

pub use self::evidence::{CollectorAnswer, LiveRecord, LocationEvidence, RecordLookup};
pub use self::several::{MembersAnswer, SeveralEvidence, SeveralLocation, Subject, decide_several};
pub use self::terms::{GateTarget, GateTerms, InvalidGateTerms, manifest_criteria};
use crate::api::Gate;
use crate::time::Timestamp;

/// The verdict on a workload.
pub fn decide(workload: &str, terms: &GateTerms, evidence: &[LocationEvidence<'_>], now: Timestamp) -> Gate {
    // With no earlier version anywhere, nothing tells a location that it has yet to reach from one that it never will.
    let first_release = evidence.iter().filter_map(|it| it.had_earlier_version(terms)).max() == Some(false);
    let assessed = evidence.iter().map(|it| it.assess(terms, first_release, now));
    let oldest_proof = evidence.iter().filter_map(|it| it.confirmed_at.max(it.reread_at())).min();
    tally::tally(workload, terms, assessed, oldest_proof, now)
}
