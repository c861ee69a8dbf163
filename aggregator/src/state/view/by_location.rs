//! One workload's entries, sorted by location, in chunks that snapshots share.
//!
//! A change to what a snapshot holds copies one chunk and the list of chunks. So what slow readers keep alive grows with
//! the changes made meanwhile, by a kilobyte or two each, and not with the number of readers or of locations.

use std::sync::Arc;

use adsum_model::LocationName;

use crate::state::RecordEntry;

const LONGEST_CHUNK: usize = 32;

pub(crate) type AtLocation<T = Arc<RecordEntry>> = (LocationName, T);

#[derive(Clone)]
pub(crate) struct ByLocation<T = Arc<RecordEntry>> {
    /// No chunk is empty. Each comes with a lower bound of its names, which sorts after all earlier chunks.
    chunks: Vec<(LocationName, Arc<Vec<AtLocation<T>>>)>,
    len: usize,
}

impl<T> Default for ByLocation<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), len: 0 }
    }
}

impl<T: Clone> ByLocation<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &AtLocation<T>> {
        self.chunks.iter().flat_map(|(_, chunk)| chunk.iter())
    }

    fn chunk_for(&self, name: &LocationName) -> usize {
        self.chunks.partition_point(|(least, _)| least <= name).saturating_sub(1)
    }

    /// Says whether the location is new here.
    pub(super) fn put(&mut self, name: &LocationName, value: T) -> bool {
        let at = self.chunk_for(name);
        if self.chunks.is_empty() {
            // Most workloads are in few locations.
            self.chunks = vec![(name.clone(), Vec::with_capacity(1).into())];
        }
        let (least, chunk) = &mut self.chunks[at];
        let chunk = Arc::make_mut(chunk);
        match chunk.binary_search_by(|(other, _)| other.cmp(name)) {
            Ok(position) => {
                chunk[position].1 = value;
                return false;
            }
            Err(position) => chunk.insert(position, (name.clone(), value)),
        }
        if name < least {
            *least = name.clone();
        }
        if chunk.len() == LONGEST_CHUNK {
            let later = chunk.split_off(LONGEST_CHUNK / 2);
            chunk.shrink_to_fit();
            self.chunks.insert(at + 1, (later[0].0.clone(), later.into()));
        }
        self.len += 1;
        true
    }

    pub(super) fn remove(&mut self, name: &LocationName) {
        let at = self.chunk_for(name);
        let Some((_, chunk)) = self.chunks.get_mut(at) else { return };
        let Ok(position) = chunk.binary_search_by(|(other, _)| other.cmp(name)) else { return };
        Arc::make_mut(chunk).remove(position);
        self.len -= 1;
        if chunk.is_empty() {
            self.chunks.remove(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_agrees_with_a_sorted_map_and_no_change_reaches_an_earlier_copy() {
        let mut entries = ByLocation::default();
        let mut map = BTreeMap::new();
        let mut random = StdRng::seed_from_u64(1);
        let mut copies = Vec::new();
        // It fills, all but empties, and fills again.
        for (step, share_put) in [0.9, 0.02, 0.6].into_iter().flat_map(|it| [it; 1_500]).enumerate() {
            let name: LocationName = format!("place-{}", random.random_range(0..300)).parse().unwrap();
            if random.random_bool(share_put) {
                assert_eq!(entries.put(&name, step), map.insert(name, step).is_none());
            } else {
                entries.remove(&name);
                map.remove(&name);
            }
            copies.extend(step.is_multiple_of(20).then(|| (entries.clone(), map.clone())));
        }
        for (entries, map) in copies {
            assert_eq!((entries.len(), Vec::from_iter(entries.iter().cloned())), (map.len(), Vec::from_iter(map)));
        }
    }
}
