//! The steps to a collector's cluster.

use adsum_collector::{Rights, try_rights};
use adsum_model::LocationName;

use super::findings::{Findings, Outcome, Step};
use crate::servers::collector::ClusterFlags;

pub(super) async fn examine(cluster_flags: &ClusterFlags, location: Option<LocationName>, findings: &mut Findings) {
    let Some(cluster) = findings.need(Step::Cluster, cluster_flags.cluster()) else { return };
    let Some(kinds) = findings.need(Step::Cluster, cluster_flags.kinds()) else { return };
    let rights = try_rights(&cluster_flags.settings(location), &kinds, &cluster).await;
    let Some(Rights { version, ahead_ms, required, optional }) = findings.need(Step::Cluster, rights) else { return };
    findings.pass(Step::Cluster, format!("Kubernetes {}", version.as_deref().unwrap_or("answers")));
    if let Some(ahead_ms) = ahead_ms {
        findings.compare_clocks("the cluster's", ahead_ms);
    }
    if !required.is_empty() {
        findings.note(Step::Rbac, Outcome::Failed, format!("it must be allowed to {}", required.join(", ")));
    }
    if !optional.is_empty() {
        findings.note(Step::Rbac, Outcome::Warning, format!("it does without the rights to {}", optional.join(", ")));
    } else if required.is_empty() {
        findings.pass(Step::Rbac, "it has every right that it uses");
    }
}
