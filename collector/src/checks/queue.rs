//! The checks that wait for their turn. Each priority has a rate of its own, so a backlog in one delays no other.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

/// The least time between the starts of two checks that have no settled answer.
const UNANSWERED_SPACING: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Priority {
    /// It has no answer, or its last run disagrees with the one that it has.
    Unanswered,
    /// It has lately begun to fail.
    Retry,
    Routine,
}

/// Finds a queued item again.
#[derive(Clone, Copy)]
pub(super) struct Ticket(Priority, (Instant, u64));

struct Level<T> {
    /// By when each is due, and then by a serial number.
    items: BTreeMap<(Instant, u64), T>,
    spacing: Duration,
    next_start: Instant,
}

pub(super) struct Queue<T> {
    levels: [Level<T>; 3],
    pushed: u64,
}

impl<T> Queue<T> {
    pub(super) fn new(spacing: Duration) -> Self {
        let level = |spacing| Level { items: BTreeMap::new(), spacing, next_start: Instant::now() };
        Self { levels: [UNANSWERED_SPACING, spacing, spacing].map(level), pushed: 0 }
    }

    pub(super) fn push(&mut self, priority: Priority, delay: Duration, item: T) -> Ticket {
        self.pushed += 1;
        let position = (Instant::now() + delay, self.pushed);
        self.levels[priority as usize].items.insert(position, item);
        Ticket(priority, position)
    }

    pub(super) fn cancel(&mut self, ticket: Option<Ticket>) {
        if let Some(Ticket(priority, position)) = ticket {
            self.levels[priority as usize].items.remove(&position);
        }
    }

    /// An item that is due, if its rate allows it.
    pub(super) fn pop(&mut self) -> Option<T> {
        let now = Instant::now();
        self.levels.iter_mut().enumerate().filter(|(_, level)| level.next_start <= now).find_map(|(number, level)| {
            let mut due = level.items.range(..=(now, u64::MAX));
            // After a start, a new rollout must not wait behind every host of the cluster.
            let (&position, _) = if number == Priority::Unanswered as usize { due.next_back() } else { due.next() }?;
            level.next_start = now + level.spacing;
            level.items.remove(&position)
        })
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        self.levels.iter().filter_map(|level| Some(level.items.first_key_value()?.0.0.max(level.next_start))).min()
    }
}
