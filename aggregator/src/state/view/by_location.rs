//! One workload's entries, sorted by location, in runs that snapshots share.
//!
//! A change to what a snapshot holds copies one run and the list of runs. So what slow readers keep alive grows with
//! the changes made meanwhile, by a kilobyte or two each, and not with the number of readers or of locations.

use std::sync::Arc;

use adsum_model::LocationName;

use crate::state::RecordEntry;

const LONGEST_RUN: usize = 32;

pub(crate) type AtLocation<T = Arc<RecordEntry>> = (LocationName, T);

#[derive(Clone)]
pub(crate) struct ByLocation<T = Arc<RecordEntry>> {
    /// No run is empty. Each comes with a lower bound of its names, which sorts after all earlier runs.
    runs: Vec<(LocationName, Arc<Vec<AtLocation<T>>>)>,
    len: usize,
}

impl<T> Default for ByLocation<T> {
    fn default() -> Self {
        Self { runs: Vec::new(), len: 0 }
    }
}

impl<T: Clone> ByLocation<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &AtLocation<T>> {
        self.runs.iter().flat_map(|(_, run)| run.iter())
    }

    fn run_for(&self, name: &LocationName) -> usize {
        self.runs.partition_point(|(least, _)| least <= name).saturating_sub(1)
    }

    /// Says whether the location is new here.
    pub(super) fn put(&mut self, name: &LocationName, value: T) -> bool {
        let at = self.run_for(name);
        if self.runs.is_empty() {
            // Most workloads are in few locations.
            self.runs = vec![(name.clone(), Vec::with_capacity(1).into())];
        }
        let (least, run) = &mut self.runs[at];
        let run = Arc::make_mut(run);
        match run.binary_search_by(|(other, _)| other.cmp(name)) {
            Ok(position) => {
                run[position].1 = value;
                return false;
            }
            Err(position) => run.insert(position, (name.clone(), value)),
        }
        if name < least {
            *least = name.clone();
        }
        if run.len() == LONGEST_RUN {
            let later = run.split_off(LONGEST_RUN / 2);
            run.shrink_to_fit();
            self.runs.insert(at + 1, (later[0].0.clone(), later.into()));
        }
        self.len += 1;
        true
    }

    pub(super) fn remove(&mut self, name: &LocationName) {
        let at = self.run_for(name);
        let Some((_, run)) = self.runs.get_mut(at) else { return };
        let Ok(position) = run.binary_search_by(|(other, _)| other.cmp(name)) else { return };
        Arc::make_mut(run).remove(position);
        self.len -= 1;
        if run.is_empty() {
            self.runs.remove(at);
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
