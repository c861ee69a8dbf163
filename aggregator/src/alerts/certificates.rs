//! Detects certificates that are about to expire, or cannot be used.

use std::collections::{HashMap, HashSet};

use adsum_model::api::AlertKind;
use adsum_model::{LocationName, Timestamp, WorkloadKey};

use super::context::EvaluationContext;
use super::problems::DetectedProblem;
use crate::state::alerts::{AlertCondition, ProblemDetail};

const KIND: AlertKind = AlertKind::Certificate;

/// Since when each workload has had a problem with a certificate, in each location.
#[derive(Default)]
pub(super) struct CertificateProblems(HashMap<(WorkloadKey, LocationName), Timestamp>);

impl CertificateProblems {
    /// A certificate that has taken its workload down is left to that alert, if it has fired or is among `others`.
    pub(super) fn detect(
        &mut self,
        context: EvaluationContext<'_>,
        others: &[DetectedProblem],
    ) -> Vec<DetectedProblem> {
        let EvaluationContext { at, rules, fired, .. } = context;
        let all = others.iter().map(DetectedProblem::key).chain(fired.iter().copied());
        let covered = HashSet::<_>::from_iter(all.filter_map(|(condition, location)| match condition {
            AlertCondition::Workload { key, kind, reason } if *kind != KIND => Some((key, location, reason)),
            _ => None,
        }));
        let earlier = std::mem::take(&mut self.0);
        let troubled = at.view.troubled_certificates().filter(|_| rules.raises(AlertKind::Certificate));
        let problems = troubled.filter_map(|(name, entry)| {
            let location = at.view.location(name)?;
            let delay = rules.delay(KIND, location)?;
            let kept = entry.troubled_certificate()?;
            let reason = &kept.certificate_problem()?.reason.0;
            let id = (entry.key.clone(), name.clone());
            let since = earlier.get(&id).copied().unwrap_or(entry.modified.min(at.now));
            self.0.insert(id, since);
            let condition = AlertCondition::Workload { key: entry.key.clone(), kind: KIND, reason: reason.clone() };
            let is_duplicate = covered.contains(&(&entry.key, name, reason)) && !fired.contains(&(&condition, name));
            at.live_proof(location, entry).filter(|_| !is_duplicate)?;
            let detail = ProblemDetail { kind: KIND, cause: kept.message().into(), namespaces: Vec::new() };
            Some(DetectedProblem {
                due: Some(since + delay),
                ..DetectedProblem::new(condition, location, detail, since)
            })
        });
        problems.collect()
    }
}
