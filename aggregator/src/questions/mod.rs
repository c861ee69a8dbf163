//! Questions about the fleet as a whole. Each reads the view through a [`crate::view::Selection`].

pub(crate) mod causes;
pub(crate) mod deletions;
pub(crate) mod gate;
pub(crate) mod history;
mod last_worked;
pub(crate) mod locations;
pub(crate) mod matrix;
pub(crate) mod why;

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// What is alike, grouped: the largest group first.
pub(crate) fn grouped<K: Ord, V>(items: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: BTreeMap<K, Vec<V>> = BTreeMap::new();
    items.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, members)| Reverse(members.len()));
    groups
}
