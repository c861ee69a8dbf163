//! How loudly a collector says that it waits for its location.
//!
//! Every upgrade makes it wait a moment for its predecessor, so only a wait that lasts is worth a warning.

use std::time::Duration;

use tokio::time::Instant;

/// The default `--silent-after`, by which a dead collector has lost its location. The real setting comes only with the
/// welcome.
const WARN_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
pub(super) enum StandbyLog {
    Began,
    Lasts,
}

#[derive(Default)]
pub(super) enum Standby {
    #[default]
    NotWaiting,
    Since(Instant),
    Warned,
}

impl Standby {
    /// Takes one of the aggregator's notices, which it repeats every few seconds.
    pub(super) fn note(&mut self, now: Instant) -> Option<StandbyLog> {
        let (next, news) = match *self {
            Self::NotWaiting => (Self::Since(now), StandbyLog::Began),
            Self::Since(began) if now >= began + WARN_AFTER => (Self::Warned, StandbyLog::Lasts),
            Self::Since(_) | Self::Warned => return None,
        };
        *self = next;
        Some(news)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_news_as_it_begins_and_once_more_if_it_lasts() {
        let mut standby = Standby::default();
        let start = Instant::now();
        let news = [0, 5, 59, 60, 65, 600].map(|second| standby.note(start + Duration::from_secs(second)));
        assert_eq!(news, [Some(StandbyLog::Began), None, None, Some(StandbyLog::Lasts), None, None]);
    }
}
