//! The gate on several workloads: a release, a system, or those that the caller names.

mod demands;
mod evidence;
mod location;
mod pins;
mod rows;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::demands::Demands;
pub use self::evidence::{MembersAnswer, SeveralEvidence, SeveralLocation, Subject};
use self::location::LocationCheck;
use super::tally::tally;
use super::terms::GateTerms;
use crate::api::Gate;
use crate::delivery::{Progress, ReleaseEvidence, TargetSearch};
use crate::names::LocationName;
use crate::time::Timestamp;

/// The verdict on several workloads, which `title` names.
pub fn decide_several(title: &str, terms: &GateTerms, evidence: &SeveralEvidence<'_>, now: Timestamp) -> Gate {
    let search = TargetSearch::new(evidence.releases, &terms.target.criteria);
    let mut by_location: BTreeMap<&LocationName, Vec<Progress<'_>>> = BTreeMap::new();
    for release in evidence.releases {
        by_location.entry(release.location).or_default().push(search.progress(release));
    }
    let demands = Demands::of(evidence.subject, terms, &by_location);
    let assessed = evidence.locations.iter().map(|location| {
        let releases = by_location.get(location.name).map_or(&[][..], Vec::as_slice);
        LocationCheck::new(location, releases, terms, &demands, now).assess()
    });
    let proofs = evidence.locations.iter().filter_map(|location| {
        let members = by_location.get(location.name)?.iter().flat_map(|it| &it.release.members);
        members.filter_map(|member| member.confirmed_at).min().max(location.answer.reread_at())
    });
    let mut gate = tally(title, terms, assessed, proofs.min(), now);
    let without_tool = evidence.releases.iter().find_map(ReleaseEvidence::why_without_tool);
    if let Some(why) = without_tool.filter(|_| gate.passed && evidence.subject == Subject::Release) {
        gate.reason += &format!("; {why}, so only its workloads were checked");
    }
    let mut hooks =
        by_location.iter().flat_map(|(name, it)| it.iter().flat_map(|it| &it.hooks).map(move |it| (name, it)));
    if let Some((name, hook)) = hooks.find(|(_, it)| gate.passed && it.is_later && it.has_failed()) {
        gate.reason += &format!("; a later attempt in {name} changed nothing, since {}", hook.message());
    }
    Gate { other_commits: search.other_commits(), ..gate }
}
