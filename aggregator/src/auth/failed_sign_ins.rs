//! Slows down the guessing of tokens, without locking out those who share the guesser's address.
//!
//! Past its limit, an address learns nothing about a secret that is short enough to guess, unless that has already
//! worked from there. Longer ones, such as all that the aggregator makes, are still looked up.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use adsum_model::Timestamp;
use parking_lot::Mutex;

use crate::secrets::{self, TokenHash};

const WINDOW: Duration = Duration::from_secs(60);
const UNGUESSABLE_LENGTH: usize = 32;
/// Beyond this many, further addresses count as one.
const MAX_ADDRESSES: usize = 65_536;

#[derive(Debug, thiserror::Error)]
#[error("too many wrong tokens have come from this address; check the token, and try again in {seconds} s")]
pub(crate) struct Throttled {
    pub(crate) seconds: u64,
}

#[derive(Default)]
struct Window {
    began: Timestamp,
    failures: HashMap<Option<IpAddr>, u32>,
    proven: HashSet<(IpAddr, TokenHash)>,
}

pub(crate) struct FailedSignIns {
    limit: u32,
    window: Mutex<Window>,
}

/// One IPv6 host has a whole /64 to choose from.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        other => other,
    }
}

impl FailedSignIns {
    pub(crate) fn new(limit: u32) -> Self {
        Self { limit, window: Mutex::default() }
    }

    /// Notes a secret that came from an address. It fails if the sender must not learn whether the secret `is_known`.
    pub(crate) fn note(&self, from: IpAddr, secret: &str, is_known: bool, now: Timestamp) -> Result<(), Throttled> {
        if is_known && secret.len() >= UNGUESSABLE_LENGTH {
            return Ok(());
        }
        let from = network(from);
        let hash = secrets::hash(secret);
        let window = &mut *self.window.lock();
        if now.since(window.began) >= WINDOW {
            window.began = now;
            window.failures = HashMap::new();
        }
        let has_room = window.failures.len() < MAX_ADDRESSES || window.failures.contains_key(&Some(from));
        let failures = window.failures.entry(has_room.then_some(from)).or_default();
        if *failures >= self.limit && !(is_known && window.proven.contains(&(from, hash))) {
            return Err(Throttled { seconds: (window.began + WINDOW).since(now).as_secs().max(1) });
        }
        if !is_known {
            *failures += 1;
            if *failures == self.limit {
                tracing::warn!(%from, "{failures} wrong tokens have come from one address within a minute");
            }
        } else if window.proven.len() < MAX_ADDRESSES {
            window.proven.insert((from, hash));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_counts_as_one_address_and_so_do_all_past_the_most() {
        let failed_sign_ins = FailedSignIns::new(1);
        let wrong = |from: IpAddr| failed_sign_ins.note(from, "guess", false, Timestamp::default()).is_ok();
        let heard = ["2001:db8::1", "2001:db8::2", "2001:db8:0:1::1", "192.0.2.1", "::ffff:192.0.2.1"];
        assert_eq!(heard.map(|it| wrong(it.parse().unwrap())), [true, false, true, true, false]);
        let answered = (0..2 * MAX_ADDRESSES as u32).filter(|it| wrong(IpAddr::from(it.to_be_bytes()))).count();
        assert_eq!(answered + 3, MAX_ADDRESSES + 1);
    }
}
