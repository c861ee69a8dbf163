//! What failing members of a group have, and the others lack, unless chance explains it.
//!
//! Each trait gets Fisher's exact test. With hundreds of traits one will fit by luck, so the best is told only if a
//! random choice of failing members would seldom fit any trait as well.

use std::collections::{BTreeMap, HashMap};
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::Text;

/// How often one answer may claim a trait where failures are random. An answer that makes several tests divides it.
pub const FALSE_CLAIM_RATE: f64 = 0.04;

/// A member's traits in words, each under its dimension, such as `Kubernetes 1.31` under `kubernetes`. A member with
/// no entry for a dimension is not known in it, and counts neither way. Of equal traits, earlier ones are named first.
pub type Traits = Vec<(Text, Text)>;

/// How many members have a trait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TraitCounts {
    /// The members that fail.
    pub failing: u32,
    /// Those of them that have it.
    pub failing_with: u32,
    /// The members that work, and are known to have or to lack it.
    pub others: u32,
    /// Those of them that have it.
    pub others_with: u32,
}

/// The traits that best tell the failing members from the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Separation {
    pub counts: TraitCounts,
    pub traits: Vec<Text>,
    /// How often random failures would fit some trait as well, at most.
    pub chance: f32,
}

/// A chance has no hash, and follows from the rest.
impl Hash for Separation {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.traits.hash(hasher);
    }
}

impl TraitCounts {
    /// For each number of failing members with the trait, from the highest down: the chance of at least so many.
    fn tails(self) -> impl Iterator<Item = (u32, f64)> {
        let with = self.failing_with + self.others_with;
        let all = self.failing + self.others;
        let highest = with.min(self.failing);
        let ln_choose =
            |n: u32, k: u32| (0..k.min(n - k)).map(|i| (f64::from(n - i) / f64::from(i + 1)).ln()).sum::<f64>();
        let first = ln_choose(self.failing, highest) + ln_choose(self.others, with - highest) - ln_choose(all, with);
        (with.saturating_sub(self.others)..=highest).rev().scan((first, 0.0), move |(ln_term, sum), count| {
            *sum += f64::exp(*ln_term);
            let fewer = f64::from(count) * f64::from(self.others + count - with);
            *ln_term += (fewer / f64::from(self.failing - count + 1) / f64::from(with - count + 1)).ln();
            Some((count, *sum))
        })
    }

    /// The chance that at least so many of the failing members have the trait, if they were picked at random.
    pub fn chance(self) -> f64 {
        self.tails().find(|(count, _)| *count == self.failing_with).map_or(1.0, |(_, chance)| chance)
    }

    /// Three in four of the failing members have it, and three in four of those that have it fail. So a few failures
    /// with another cause hide nothing.
    fn separates(self) -> bool {
        self.failing_with * 4 >= self.failing * 3 && self.others_with * 3 <= self.failing_with
    }
}

impl Separation {
    /// The best traits, however likely it is that chance explains them. Each member says whether it fails.
    pub fn find<'a>(members: impl IntoIterator<Item = (bool, &'a Traits)>) -> Option<Self> {
        let partitions = partitions(members);
        let candidates = partitions.iter().filter(|(counts, _)| counts.separates());
        let (least, best) =
            candidates.map(|(counts, _)| (counts.chance(), *counts)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut by_size = HashMap::new();
        let fits_as_well = |counts: &TraitCounts| {
            // Equal chances that were summed in another order must count as equal.
            let as_well = counts.tails().map(|(_, chance)| chance).take_while(|chance| *chance <= least * 1.000_001);
            *by_size.entry((counts.failing_with + counts.others_with, counts.others)).or_insert_with(|| as_well.last())
        };
        let chance = partitions.iter().map(|(counts, _)| counts).filter_map(fits_as_well).sum::<f64>() as f32;
        let traits = partitions.into_iter().filter(|(counts, _)| *counts == best).flat_map(|(_, traits)| traits);
        Some(Self { counts: best, traits: traits.collect(), chance })
    }
}

/// Each distinct way in which a trait divides the members, with the traits that divide them so.
fn partitions<'a>(members: impl IntoIterator<Item = (bool, &'a Traits)>) -> Vec<(TraitCounts, Vec<Text>)> {
    let mut fails = Vec::new();
    let mut known = HashMap::<&Text, Vec<u32>>::new();
    let mut holders = HashMap::<&(Text, Text), (usize, Vec<u32>)>::new();
    for (member, (is_failing, traits)) in (0..).zip(members) {
        fails.push(is_failing);
        for (position, own) in traits.iter().enumerate() {
            for list in [known.entry(&own.0).or_default(), &mut holders.entry(own).or_insert((position, Vec::new())).1]
            {
                list.extend((list.last() != Some(&member)).then_some(member));
            }
        }
    }
    let count = |members: &[u32]| {
        let failing = members.iter().filter(|member| fails[**member as usize]).count() as u32;
        (failing, members.len() as u32 - failing)
    };
    let all_failing = fails.iter().filter(|fails| **fails).count() as u32;
    let totals: HashMap<_, _> = known.into_iter().map(|(dimension, members)| (dimension, count(&members))).collect();
    let mut holders = Vec::from_iter(holders.into_iter().map(|(own, (position, members))| (position, own, members)));
    holders.sort();
    let mut positions = BTreeMap::new();
    let mut partitions: Vec<(TraitCounts, Vec<Text>)> = Vec::new();
    for (_, (dimension, words), members) in holders {
        let (failing, others) = totals[dimension];
        let (failing_with, others_with) = count(&members);
        if failing == all_failing && failing > 0 && failing_with + others_with < failing + others {
            let position = *positions.entry((members, others)).or_insert(partitions.len());
            if position == partitions.len() {
                partitions.push((TraitCounts { failing, failing_with, others, others_with }, Vec::new()));
            }
            partitions[position].1.push(words.clone());
        }
    }
    partitions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chance_is_that_of_fishers_exact_test() {
        // The tea-tasting experiment: all four right, and at least three.
        for (right, expected) in [(4, 1.0 / 70.0), (3, 17.0 / 70.0), (0, 1.0)] {
            let counts = TraitCounts { failing: 4, failing_with: right, others: 4, others_with: 4 - right };
            assert!((counts.chance() - expected).abs() < 1e-12, "{right}: {}", counts.chance());
        }
        let large = TraitCounts { failing: 5_000, failing_with: 2_500, others: 5_000, others_with: 2_500 };
        assert!((0.5..0.52).contains(&large.chance()), "{}", large.chance());
    }

    #[test]
    fn a_trait_that_every_member_has_its_own_of_is_no_finding() {
        let members = Vec::from_iter((0..60).map(|it| vec![("name".into(), format!("name={it}").into())]));
        let found = Separation::find(members.iter().enumerate().map(|(position, it)| (position == 3, it))).unwrap();
        assert!(found.chance > 0.99, "{found:?}");
    }
}
