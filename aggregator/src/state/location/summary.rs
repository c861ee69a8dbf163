//! A location as the API shows it, within the namespaces that the caller may see.

use std::borrow::Cow;

use adsum_model::api::{self, LinkState, Unseen, WorkloadCounts};
use adsum_model::{Freshness, Timestamp, all_obstacles};

use super::{Coverage, FreshnessPolicy, Location};

struct LocationHealth<'a> {
    freshness: Freshness,
    confirmed: Option<Timestamp>,
    partial_since: Option<Timestamp>,
    /// Why some of its data is not live, or soon will not be.
    trouble: Option<Cow<'a, str>>,
}

impl Location {
    fn health(&self, sees: impl Fn(&str) -> bool, policy: &FreshnessPolicy, now: Timestamp) -> LocationHealth<'_> {
        let visible = || self.watched_in(&sees);
        let freshness = |coverage: &Coverage| coverage.freshness(policy.at(now));
        let best = visible().map(freshness).min();
        let lagging = || visible().filter(|coverage| freshness(coverage) != Freshness::Live);
        let troubled = lagging().chain(visible().filter(|it| it.obstacle.is_some()));
        let trouble = match &self.collector {
            None => Some(Unseen::NEVER_CONNECTED.into()),
            _ if self.holder.is_none() => Some(self.why_disconnected().into()),
            _ if best.is_some() => all_obstacles(troubled.map(|it| self.obstacle(it))).map(Cow::Owned),
            _ if self.coverage.is_empty() => Some("waiting for its collector's first report".into()),
            _ => Some("its collector does not watch these namespaces".into()),
        };
        let partial_since =
            lagging().map(Coverage::proven_or_first_seen).min().filter(|_| best == Some(Freshness::Live));
        LocationHealth {
            freshness: best.filter(|_| partial_since.is_none()).unwrap_or(Freshness::Silent),
            confirmed: visible().filter_map(|coverage| coverage.confirmed).max(),
            partial_since,
            trouble: policy.at(now).own_obstacle().map(Cow::Borrowed).or(trouble),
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
        Some(Unseen { location: self.name.clone(), message: message.into_owned() })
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
        let LocationHealth { freshness, confirmed, partial_since, trouble } = self.health(&sees, policy, now);
        // Two collectors overlap briefly in every upgrade.
        let conflict = self.contested_since().is_some_and(|since| now.since(since) >= policy.thresholds.silent_after());
        let lingering = self.coverage.iter().any(|coverage| coverage.incarnation != self.incarnation);
        let notes = [
            trouble.as_deref(),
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
            partial: partial_since.is_some(),
            partial_since,
            confirmed_at: confirmed,
            age_seconds: confirmed.map(|confirmed| now.since(confirmed).as_secs()),
            message: notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
            silence: None,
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
