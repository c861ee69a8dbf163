//! Which rows of the history are of which workload and location.
//!
//! It stands in for indexes by name, in which each new row would rewrite two pages of the file. A search looks
//! through all of it, which takes a millisecond or two for a million rows.

use std::collections::VecDeque;
use std::collections::hash_map::Entry as MapEntry;
use std::hash::Hash;

use adsum_model::Text;
use foldhash::{HashMap, HashSet};

use crate::state::NamespacedName;
use crate::store::logs::{HistoryFilter, MAX_TRANSITIONS_PER_WORKLOAD, SNAPSHOT};

/// The numbers of a location and of a workload.
type Pair = (u32, u32);

#[derive(Clone, Copy)]
struct IndexedRow {
    pair: Pair,
    /// How far on the next row of the same pair is.
    to_next: u32,
}

/// Where the table has no row.
const GAP: IndexedRow = IndexedRow { pair: (u32::MAX, u32::MAX), to_next: 0 };

/// The rows of one pair. Ids are kept modulo 2^32, which is more than the history ever spans.
struct Chain {
    oldest: u32,
    newest: u32,
    length: u32,
}

#[derive(Default)]
pub(super) struct HistoryIndex {
    /// The id of the first of `rows`.
    first: i64,
    rows: VecDeque<IndexedRow>,
    chains: HashMap<Pair, Chain>,
    locations: Interner<Text>,
    workloads: Interner<NamespacedName>,
}

impl HistoryIndex {
    pub(super) fn new() -> Self {
        Self { first: 1, ..Self::default() }
    }

    pub(super) fn next_id(&self) -> i64 {
        self.first + self.rows.len() as i64
    }

    fn position(&self, id: u32) -> usize {
        id.wrapping_sub(self.first as u32) as usize
    }

    /// Ids must rise. Returns the id of a row that this one evicts, which is no longer found.
    pub(super) fn add(&mut self, id: i64, location: &str, namespace: &str, name: &str) -> Option<i64> {
        if self.rows.is_empty() {
            self.first = id;
        }
        self.rows.resize(self.position(id as u32), GAP);
        let pair = (self.locations.take(location.into()), self.workloads.take((namespace.into(), name.into())));
        self.rows.push_back(IndexedRow { pair, to_next: 0 });
        let chain = self.chains.entry(pair).or_insert(Chain { oldest: id as u32, newest: id as u32, length: 0 });
        let before = std::mem::replace(&mut chain.newest, id as u32);
        chain.length += 1;
        let surplus = (chain.length > MAX_TRANSITIONS_PER_WORKLOAD).then_some(chain.oldest);
        let position = self.position(before);
        self.rows[position].to_next = (id as u32).wrapping_sub(before);
        let position = self.position(surplus?);
        self.forget(position);
        Some(self.first + position as i64)
    }

    /// The row must be the oldest of its pair.
    fn forget(&mut self, position: usize) {
        let IndexedRow { pair, to_next } = std::mem::replace(&mut self.rows[position], GAP);
        let MapEntry::Occupied(mut slot) = self.chains.entry(pair) else { return };
        let chain = slot.get_mut();
        chain.oldest = chain.oldest.wrapping_add(to_next);
        chain.length -= 1;
        if chain.length == 0 {
            slot.remove();
        }
        self.locations.release(pair.0);
        self.workloads.release(pair.1);
    }

    pub(super) fn forget_before(&mut self, id: i64) {
        while self.first < id && !self.rows.is_empty() {
            self.forget(0);
            self.rows.pop_front();
            self.first += 1;
        }
    }

    /// The newest ids above `floor` and below `before` that match the filter.
    pub(super) fn find(&self, filter: &HistoryFilter, floor: i64, before: i64, limit: usize) -> Vec<i64> {
        let HistoryFilter { name, namespaces, locations, where_it_ran } = filter;
        let workloads = self.workloads.flags(|_, (namespace, own)| {
            name.as_ref().map_or(own != SNAPSHOT, |name| name == own)
                && namespaces.as_ref().is_none_or(|wanted| wanted.iter().any(|it| it == namespace))
        });
        let asked: Option<HashSet<&str>> = locations.as_ref().map(|names| names.iter().map(|it| it.as_str()).collect());
        let ran = where_it_ran.as_ref().map(|(namespace, name, current)| {
            let current: HashSet<&str> = current.iter().map(|it| it.as_str()).collect();
            (self.workloads.numbers.get(&(namespace.clone(), name.clone())), current)
        });
        let locations = self.locations.flags(|number, location| {
            let has_run = |workload: &u32| self.chains.contains_key(&(number, *workload));
            let location = location.as_str();
            asked.as_ref().is_none_or(|asked| asked.contains(location))
                && ran.as_ref().is_none_or(|(it, current)| current.contains(location) || it.is_some_and(has_run))
        });
        if !workloads.contains(&true) {
            return Vec::new();
        }
        let is_set = |flags: &[bool], number: u32| flags.get(number as usize) == Some(&true);
        let position = |id: i64| id.saturating_sub(self.first).clamp(0, self.rows.len() as i64) as usize;
        let start = position(floor.saturating_add(1));
        let rows = self.rows.range(start..position(before).max(start)).enumerate().rev();
        let found = rows.filter(|(_, row)| is_set(&workloads, row.pair.1) && is_set(&locations, row.pair.0));
        found.take(limit).map(|(offset, _)| self.first + (start + offset) as i64).collect()
    }
}

/// Small numbers for names, each for as long as some row uses it.
#[derive(Default)]
struct Interner<T> {
    numbers: HashMap<T, u32>,
    /// By number, with how many rows use each.
    names: Vec<(T, u32)>,
    unused: Vec<u32>,
}

impl<T: Clone + Default + Eq + Hash> Interner<T> {
    fn take(&mut self, name: T) -> u32 {
        let number = *self.numbers.entry(name).or_insert_with_key(|name| {
            let number = self.unused.pop().unwrap_or_else(|| {
                self.names.push(Default::default());
                self.names.len() as u32 - 1
            });
            self.names[number as usize].0 = name.clone();
            number
        });
        self.names[number as usize].1 += 1;
        number
    }

    fn release(&mut self, number: u32) {
        let (name, uses) = &mut self.names[number as usize];
        *uses -= 1;
        if *uses == 0 {
            self.numbers.remove(&std::mem::take(name));
            self.unused.push(number);
        }
    }

    /// By number, whether each is wanted.
    fn flags(&self, is_wanted: impl Fn(u32, &T) -> bool) -> Vec<bool> {
        (0..).zip(&self.names).map(|(number, (name, uses))| *uses > 0 && is_wanted(number, name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_finds_what_a_plain_list_would_while_rows_come_and_go_and_ids_pass_32_bits() {
        let mut random = StdRng::seed_from_u64(1);
        let mut index = HistoryIndex::new();
        let mut plain = Vec::<(i64, &str, String)>::new();
        let mut id = i64::from(u32::MAX) - 2_000;
        let mut evicted = 0;
        for round in 0..6_000 {
            id += random.random_range(1..3);
            let location = ["oslo", "rome"][random.random_range(0..2)];
            let name = if random.random_bool(0.7) { "busy".to_owned() } else { format!("w{}", round / 50) };
            plain.push((id, location, name.clone()));
            let own = Vec::from_iter(plain.iter().filter(|it| (it.1, &it.2) == (location, &name)).map(|it| it.0));
            let surplus = (own.len() > MAX_TRANSITIONS_PER_WORKLOAD as usize).then(|| own[0]);
            assert_eq!(index.add(id, location, "shop", &name), surplus);
            evicted += usize::from(surplus.is_some());
            let oldest = if round == 3_000 { id + 1 } else { id - 1_500 };
            index.forget_before(oldest);
            plain.retain(|it| it.0 >= oldest && Some(it.0) != surplus);

            let locations = Some(vec![location.parse().unwrap()]);
            let filter = HistoryFilter { name: Some(name.as_str().into()), locations, ..HistoryFilter::default() };
            let expected = plain.iter().rev().filter(|it| (it.1, &it.2) == (location, &name)).map(|it| it.0);
            let expected = Vec::from_iter(expected.filter(|it| (id - 900 + 1..id).contains(it)).take(150));
            assert_eq!(index.find(&filter, id - 900, id, 150), expected);
        }
        assert!(evicted > 100 && index.workloads.names.len() < 30);
        index.forget_before(i64::MAX);
        assert_eq!((index.chains.len(), index.workloads.numbers.len(), index.next_id()), (0, 0, id + 1));
    }
}
