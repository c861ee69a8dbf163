//! One copy of what many records have alike: a version's spec, its containers, its name, an address.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, LazyLock};

use adsum_model::api::VersionInfo;
use adsum_model::{Autoscaler, Container, Exposure, Observation, Origin, RolloutTimeline, Spec, Strategy, Text};
use foldhash::quality::RandomState;
use parking_lot::Mutex;

const SHARDS: usize = 64;
const TEXT_SLOTS: usize = 1 << 17;
/// Bounds what those slots keep alive.
const LONGEST_TEXT: usize = 256;

static TABLES: LazyLock<Tables> = LazyLock::new(Tables::default);

#[derive(Default)]
struct Tables {
    specs: Interner<Spec>,
    origins: Interner<Origin>,
    exposures: Interner<Exposure>,
    strategies: Interner<Strategy>,
    autoscalers: Interner<Autoscaler>,
    containers: Interner<[Container]>,
    versions: Interner<VersionInfo>,
    texts: RecentTexts,
}

/// Values by their hashes. A collision costs only a copy.
struct Interner<T: ?Sized> {
    hasher: RandomState,
    shards: [Mutex<Shard<T>>; SHARDS],
}

struct Shard<T: ?Sized> {
    values: HashMap<u64, Arc<T>, RandomState>,
    /// At this length, it lets go of the values that no record has any more.
    sweep_at: usize,
}

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        let shards = std::array::from_fn(|_| Mutex::new(Shard { values: HashMap::default(), sweep_at: 0 }));
        Self { hasher: RandomState::default(), shards }
    }
}

impl<T: ?Sized + Hash + PartialEq> Interner<T> {
    fn share(&self, value: &mut Arc<T>) {
        let hash = self.hasher.hash_one(&**value);
        let Shard { values, sweep_at } = &mut *self.shards[hash as usize % SHARDS].lock();
        if values.len() >= *sweep_at {
            values.retain(|_, held| Arc::strong_count(held) > 1);
            *sweep_at = values.len() + values.len() / 8 + 8;
        }
        let held = values.entry(hash).or_insert_with(|| value.clone());
        if !Arc::ptr_eq(held, value) && **held == **value {
            *value = held.clone();
        }
    }
}

/// A text does not tell how many share it. So each slot has the last that hashed to it, and nothing needs sweeping.
struct RecentTexts {
    hasher: RandomState,
    slots: Vec<Mutex<Text>>,
}

impl Default for RecentTexts {
    fn default() -> Self {
        Self { hasher: RandomState::default(), slots: (0..TEXT_SLOTS).map(|_| Mutex::default()).collect() }
    }
}

impl RecentTexts {
    fn share(&self, text: &mut Text) {
        if text.is_heap_allocated() && text.len() <= LONGEST_TEXT {
            let mut recent = self.slots[self.hasher.hash_one(text.as_str()) as usize % TEXT_SLOTS].lock();
            if *recent == *text { *text = recent.clone() } else { *recent = text.clone() }
        }
    }
}

pub(crate) fn share(mut observation: Observation) -> Observation {
    let Observation { wanted, previous, endpoint, spec, origin, exposure, strategy, autoscaler, .. } = &mut observation;
    let tables = &*TABLES;
    spec.iter_mut().for_each(|it| tables.specs.share(it));
    origin.iter_mut().for_each(|it| tables.origins.share(it));
    strategy.iter_mut().for_each(|it| tables.strategies.share(it));
    autoscaler.iter_mut().for_each(|it| tables.autoscalers.share(it));
    // A host is mostly one location's own.
    if exposure.as_ref().is_none_or(|it| it.host.is_none()) {
        exposure.iter_mut().for_each(|it| tables.exposures.share(it));
        endpoint.iter_mut().for_each(|it| tables.texts.share(it));
    }
    for version in std::iter::once(wanted).chain(previous) {
        tables.texts.share(&mut version.name);
        tables.containers.share(&mut version.containers);
    }
    observation
}

pub(crate) fn share_timeline(mut timeline: RolloutTimeline) -> RolloutTimeline {
    let new = timeline.last_working.iter_mut().filter(|it| Arc::strong_count(&it.version) == 1);
    new.for_each(|it| TABLES.versions.share(&mut it.version));
    timeline
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_texts_become_one_and_none_changes() {
        let texts = RecentTexts::default();
        let long = |number: usize| Text::from(format!("http://service-{number}.shop.svc.cluster.local"));
        let shared = |number| {
            let mut text = long(number);
            texts.share(&mut text);
            text
        };
        let [first, second] = [0, 0].map(shared);
        assert_eq!(first.as_ptr(), second.as_ptr());
        // So many that some collide.
        assert!((0..10_000).all(|number| shared(number) == long(number)));
    }

    #[test]
    fn equal_values_become_one_and_those_that_nothing_holds_are_let_go() {
        let interner = Interner::default();
        let shared = |number: u32| {
            let mut value = Arc::new(number);
            interner.share(&mut value);
            value
        };
        let kept = shared(0);
        assert!((1..100_000).all(|number| *shared(number) == number));
        assert!(Arc::ptr_eq(&kept, &shared(0)));
        assert!(interner.shards.iter().map(|shard| shard.lock().values.len()).sum::<usize>() < 1_000);
    }
}
