//! A location as the API shows it, within the namespaces that the caller may see.

use adsum_model::api::{self, LinkState, Unseen, WorkloadCounts};
use adsum_model::{Freshness, Timestamp};

use super::{Coverage, FreshnessPolicy, Location};

struct LocationHealth<'a> {
    freshness: Freshness,
    confirmed: Option<Timestamp>,
    partial: bool,
    /// Why some of its data is not live, or soon will not be.
    trouble: Option<&'a str>,
}

impl Location {
    fn health(&self, sees: impl Fn(&str) -> bool, policy: &FreshnessPolicy, now: Timestamp) -> LocationHealth<'_> {
        let visible = || self.watched_in(&sees);
        let freshness = |coverage: &Coverage| coverage.freshness(policy.at(now));
        let best = visible().map(freshness).min();
        let lagging = visible().find(|coverage| freshness(coverage) != Freshness::Live);
        let trouble = match (&self.collector, lagging.or_else(|| visible().find(|it| it.obstacle.is_some()))) {
            (None, _) => Some(Unseen::NEVER_CONNECTED),
            _ if self.holder.is_none() => Some(self.why_disconnected()),
            (_, Some(coverage)) => Some(self.obstacle(coverage)),
            _ if best.is_some() => None,
            _ if self.coverage.is_empty() => Some("waiting for its collector's first report"),
            _ => Some("its collector does not watch these namespaces"),
        };
        let partial = best == Some(Freshness::Live) && lagging.is_some();
        LocationHealth {
            freshness: best.filter(|_| !partial).unwrap_or(Freshness::Silent),
            confirmed: visible().filter_map(|coverage| coverage.confirmed).max(),
            partial,
            trouble: policy.at(now).own_obstacle().or(trouble),
        }
    }

    /// Why a list may be wrong about this location, if it may.
    pub(crate) fn unseen(
        &self,
        sees: impl Fn(&str) -> bool,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> Option<Unseen> {
        let health = self.health(sees, policy, now);
        let message = health.trouble.filter(|_| health.freshness != Freshness::Live)?;
        Some(Unseen { location: self.name.clone(), message: message.to_owned() })
    }

    pub(crate) fn never_connected(&self) -> bool {
        self.collector.is_none()
    }

    /// What the cluster's owner has switched on.
    pub(crate) fn allows(&self) -> Vec<String> {
        self.collector.iter().flat_map(|collector| &collector.allows).map(ToString::to_string).collect()
    }

    pub(crate) fn summary(
        &self,
        sees: impl Fn(&str) -> bool,
        workloads: WorkloadCounts,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> api::Location {
        let LocationHealth { freshness, confirmed, partial, trouble } = self.health(&sees, policy, now);
        // Two collectors overlap briefly in every upgrade.
        let conflict = self.contested_since().is_some_and(|since| now.since(since) >= policy.thresholds.silent_after());
        let lingering = self.coverage.iter().any(|coverage| coverage.incarnation != self.incarnation);
        let notes = [
            trouble,
            conflict.then_some("two collectors claim this location; give each cluster its own"),
            lingering.then_some("cluster replaced"),
        ];
        let gaps = self.gaps.iter().filter(|gap| gap.namespace.as_deref().is_none_or(&sees));
        api::Location {
            name: self.name.clone(),
            labels: self.labels.clone(),
            environments: Vec::new(),
            declared: self.declared,
            link: match &self.collector {
                None => LinkState::Never,
                Some(_) if self.holder.is_some() => LinkState::Connected,
                Some(_) => LinkState::Disconnected,
            },
            freshness,
            partial,
            confirmed_at: confirmed,
            age_seconds: confirmed.map(|confirmed| now.since(confirmed).as_secs()),
            message: notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
            conflict,
            sample: self.collector.as_ref().is_some_and(|collector| collector.sample),
            collector_version: self.collector.as_ref().map(|collector| collector.version.to_string()),
            allows: self.allows(),
            kubernetes_version: self.cluster.version.as_ref().map(ToString::to_string),
            cluster_uid: self.cluster.uid.as_ref().map(ToString::to_string),
            cluster_replaced_at: self.replaced_at,
            gaps: gaps.map(|gap| gap.message.to_string()).collect(),
            workloads,
            last_ran: None,
        }
    }
}
