//! One copy of each long text that many records have: an image, an address, a node, a template.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use adsum_model::{Observation, Text};
use parking_lot::Mutex;

/// About twice the nodes of the largest fleet, in 8 MiB.
static NAMES: LazyLock<Recent> = LazyLock::new(|| Recent::new(1 << 18, 256));
static TEMPLATES: LazyLock<Recent> = LazyLock::new(|| Recent::new(1 << 14, 16 << 10));

/// Each slot has the last text that hashed to it. So nothing needs sweeping, and a collision costs only a copy.
struct Recent {
    hasher: RandomState,
    slots: Vec<Mutex<Text>>,
    /// Bounds what the slots keep alive.
    longest: usize,
}

impl Recent {
    fn new(slots: usize, longest: usize) -> Self {
        Self { hasher: RandomState::new(), slots: (0..slots).map(|_| Mutex::default()).collect(), longest }
    }

    fn share(&self, text: &mut Text) {
        if text.is_heap_allocated() && text.len() <= self.longest {
            let mut recent = self.slots[self.hasher.hash_one(text.as_str()) as usize % self.slots.len()].lock();
            if *recent == *text { *text = recent.clone() } else { *recent = text.clone() }
        }
    }
}

pub(crate) fn share(mut observation: Observation) -> Observation {
    let Observation { wanted, previous, endpoint, spec, .. } = &mut observation;
    spec.iter_mut().for_each(|spec| TEMPLATES.share(&mut spec.fields.0));
    endpoint.iter_mut().for_each(share_one);
    for version in std::iter::once(wanted).chain(previous) {
        share_one(&mut version.name);
        version.containers.iter_mut().for_each(|container| share_one(&mut container.image));
        version.replicas.iter_mut().flat_map(|replica| &mut replica.node).for_each(share_one);
    }
    observation
}

fn share_one(text: &mut Text) {
    NAMES.share(text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_texts_become_one_and_none_changes() {
        let long = |number: usize| Text::from(format!("http://service-{number}.shop.svc.cluster.local"));
        let shared = |number| share(Observation { endpoint: Some(long(number)), ..Observation::default() }).endpoint;
        let [first, second] = [0, 0].map(|number| shared(number).unwrap());
        assert_eq!(first.as_ptr(), second.as_ptr());
        // So many that some collide.
        assert!((0..10_000).all(|number| shared(number) == Some(long(number))));
    }
}
