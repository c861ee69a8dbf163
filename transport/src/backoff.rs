//! Waits between attempts that never give up.

use std::time::Duration;

/// Doubling waits, each cut short at random so that a fleet does not retry in step.
#[derive(Debug, Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    const FIRST: Duration = Duration::from_millis(500);

    /// The wait after one more failure. It is never longer than `limit`.
    pub fn next(&mut self, limit: Duration) -> Duration {
        let ceiling = Self::FIRST.saturating_mul(2_u32.saturating_pow(self.failures)).min(limit);
        self.failures = self.failures.saturating_add(1);
        ceiling.mul_f64(rand::random_range(0.25..=1.0))
    }

    /// Starts again from the shortest wait.
    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_to_the_limit_and_differ() {
        let mut backoff = Backoff::default();
        let limit = Duration::from_secs(30);
        let waits: Vec<_> = (0..100).map(|_| backoff.next(limit)).collect();
        assert!(waits[0] <= Backoff::FIRST);
        assert!(waits[10..].iter().all(|wait| (limit / 4..=limit).contains(wait)));
        assert!(waits[10..].iter().any(|wait| *wait != waits[10]));
    }
}
