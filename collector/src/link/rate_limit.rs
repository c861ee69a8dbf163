//! How often a workload is observed, where that would otherwise be for each of many pods' changes.
//!
//! Its first change is reported at once. Those that follow closely wait, and are reported together.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use adsum_model::{Observation, Timestamp, WorkloadKey};

/// About a hundred times as long as it takes to observe a pod.
const INTERVAL_PER_POD: Duration = Duration::from_micros(200);
/// A workload with fewer is observed at each change.
const MANY_PODS: u32 = 100;
const MAX_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct RateLimit {
    not_before: HashMap<WorkloadKey, Timestamp>,
    /// Those among them that have changed.
    waiting: HashSet<WorkloadKey>,
}

impl RateLimit {
    /// A group of runs with generated names changes with each of its pods, however few there are at a time.
    pub(super) fn observed(&mut self, key: &WorkloadKey, seen: &Observation, is_generated: bool, now: Timestamp) {
        let pods: u32 = seen.versions().map(|version| version.active + version.terminating).sum();
        if is_generated || pods >= MANY_PODS {
            let interval = if is_generated { MAX_INTERVAL } else { MAX_INTERVAL.min(INTERVAL_PER_POD * pods) };
            self.not_before.insert(key.clone(), now + interval);
        }
    }

    /// Takes in workloads that have changed, and returns all that may be observed now.
    pub(super) fn admit(&mut self, mut changed: Vec<WorkloadKey>, now: Timestamp) -> Vec<WorkloadKey> {
        // The cluster's clock may be set back.
        self.not_before.retain(|_, time| now < *time && *time <= now + MAX_INTERVAL);
        self.waiting.extend(changed.extract_if(.., |key| self.not_before.contains_key(key)));
        changed.extend(self.waiting.extract_if(|key| !self.not_before.contains_key(key)));
        changed
    }

    pub(super) fn admit_all(&mut self) -> impl Iterator<Item = WorkloadKey> {
        self.waiting.drain()
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = &WorkloadKey> {
        self.waiting.iter()
    }

    pub(super) fn next_due(&self) -> Option<Timestamp> {
        self.waiting.iter().filter_map(|key| self.not_before.get(key)).min().copied()
    }
}

#[cfg(test)]
mod tests {
    use adsum_model::{Kind, Version};

    use super::*;

    #[test]
    fn only_a_large_workload_waits_and_no_longer_than_its_size_calls_for() {
        let at = Timestamp::from_millis;
        let [small, large] = ["small", "large"].map(|name| WorkloadKey::new("shop", name, Kind::DEPLOYMENT));
        let with = |active| Observation { wanted: Version { active, ..Version::default() }, ..Observation::default() };
        let mut limit = RateLimit::default();
        limit.observed(&small, &with(99), false, at(5_000));
        limit.observed(&large, &with(500), false, at(5_000));
        assert_eq!(limit.admit(vec![large.clone(), small.clone()], at(5_001)), [small]);
        assert_eq!((limit.admit(Vec::new(), at(5_099)), limit.next_due()), (Vec::new(), Some(at(5_100))));
        assert_eq!((limit.admit(Vec::new(), at(5_100)), limit.next_due()), (vec![large.clone()], None));

        limit.observed(&large, &with(50_000), false, at(5_100));
        assert_eq!((limit.admit(vec![large.clone()], at(5_101)), limit.next_due()), (Vec::new(), Some(at(6_100))));
        assert_eq!(limit.admit(Vec::new(), at(1_000)), [large], "the clock was set back");
    }
}
