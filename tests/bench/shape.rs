//! What the simulated fleet and the simulated cluster have in common: uneven sizes, chosen without randomness.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The replicas of twenty workloads. Half have one or two, and the mean is ten.
const REPLICAS: [u32; 20] = [2, 1, 3, 1, 10, 2, 1, 5, 2, 35, 1, 3, 2, 6, 1, 16, 2, 3, 4, 100];
pub const TEAMS: u32 = 41;

pub fn replicas(workload: u32) -> u32 {
    REPLICAS[workload as usize % REPLICAS.len()]
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Whether something is among so many in a hundred.
pub fn is_among(percent: u64, value: impl Hash) -> bool {
    hash(value) % 100 < percent
}

/// So many hexadecimal digits, as in a commit or a digest.
pub fn digits(count: usize, value: impl Hash) -> String {
    let mut text = String::from_iter((0..count.div_ceil(16)).map(|part| format!("{:016x}", hash((&value, part)))));
    text.truncate(count);
    text
}

pub fn node(number: u64) -> String {
    format!("ip-10-{}-{}-{}.eu-west-1.compute.internal", number >> 16 & 63, number >> 8 & 255, number & 255)
}

pub fn zone(node: u64) -> &'static str {
    ["eu-west-1a", "eu-west-1b", "eu-west-1c"][node as usize % 3]
}
