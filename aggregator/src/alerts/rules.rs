//! Which alerts are raised, and how long each waits.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::time::Duration;

use adsum_model::api::AlertKind;
use adsum_model::{Selector, excerpt, parse_duration};

use crate::state::{Location, View};

const UNSEEN_DELAY: Duration = Duration::from_mins(5);
const WORKLOAD_DELAY: Duration = Duration::from_mins(2);
/// Longer than a replica takes to come back from a crash or to move to another node.
const DEGRADED_DELAY: Duration = Duration::from_mins(10);
/// By default, most of the fleet makes a fleet alert, within these bounds.
const MAX_FLEET_THRESHOLD: usize = 5;
const MIN_FLEET_THRESHOLD: usize = 3;

/// A delay for some kinds of alert in some locations: `[KIND,...=]TIME[@SELECTOR]`, where the time may be `off`.
#[derive(Clone, Debug)]
pub struct AlertDelay {
    /// All if empty.
    kinds: Vec<AlertKind>,
    /// Absent for `off`.
    wait: Option<Duration>,
    selector: Option<Selector>,
}

impl AlertDelay {
    /// The kinds that it names.
    pub fn kinds(&self) -> &[AlertKind] {
        &self.kinds
    }

    fn names(&self, kind: AlertKind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }
}

fn parse_kind(word: &str) -> Result<AlertKind, String> {
    let delayed = || AlertKind::RAISED.into_iter().filter(|kind| *kind != AlertKind::Fleet);
    delayed().find(|kind| kind.as_str() == word.trim()).ok_or_else(|| {
        let known = Vec::from_iter(delayed().map(AlertKind::as_str)).join(", ");
        format!(
            "{:?} is not a kind with a delay; they are {known}. A selector goes last, as 2h@tier=edge",
            excerpt(word)
        )
    })
}

impl FromStr for AlertDelay {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (delay, selector) = text.split_once('@').map_or((text, None), |(delay, selector)| (delay, Some(selector)));
        if selector.is_some_and(|selector| selector.trim().is_empty()) {
            return Err("a selector must follow the @, as in 2h@tier=edge".to_owned());
        }
        let (kinds, wait) = delay.split_once('=').map_or((None, delay), |(kinds, wait)| (Some(kinds), wait));
        let kinds = kinds.into_iter().flat_map(|kinds| kinds.split(',')).map(parse_kind).collect::<Result<_, _>>()?;
        let wait = Some(wait.trim()).filter(|wait| *wait != "off").map(parse_duration).transpose();
        Ok(Self {
            kinds,
            wait: wait.map_err(|how| format!("{how}, or off"))?,
            selector: selector.map(str::parse::<Selector>).transpose().map_err(|error| error.to_string())?,
        })
    }
}

/// Which alerts are raised, and how long each waits.
#[derive(Clone, Debug, Default)]
pub struct AlertRules {
    /// Which of the kinds that concern workloads are raised. The others always are.
    pub on: BTreeSet<AlertKind>,
    /// Of those that apply, one with a selector wins, then one that names kinds, then the last.
    pub delays: Vec<AlertDelay>,
    /// How many unseen locations make one fleet alert. By default five, or as few as three if that is most of them.
    pub together: Option<usize>,
}

impl AlertRules {
    /// With the usual delays.
    pub fn raising(kinds: impl IntoIterator<Item = AlertKind>) -> Self {
        Self { on: kinds.into_iter().collect(), ..Self::default() }
    }

    /// Whether this kind is switched on.
    pub fn raises(&self, kind: AlertKind) -> bool {
        self.on.contains(&kind) || !AlertKind::OF_WORKLOADS.contains(&kind)
    }

    /// Whether it is switched on, and `--alert-delay` does not switch it off again for every location.
    pub fn raises_anywhere(&self, kind: AlertKind) -> bool {
        if kind == AlertKind::Fleet {
            return [AlertKind::Silent, AlertKind::Blind, AlertKind::Stale]
                .into_iter()
                .any(|it| self.raises_anywhere(it));
        }
        let mut selective = self.delays.iter().filter(|it| it.names(kind) && it.selector.is_some());
        self.delay_where(kind, |_| false).is_some() || (self.raises(kind) && selective.any(|it| it.wait.is_some()))
    }

    /// How long a problem must last before it fires; nothing if it never does.
    pub(super) fn delay(&self, kind: AlertKind, location: &Location) -> Option<Duration> {
        self.delay_where(kind, |selector| location.matches(selector))
    }

    fn delay_where(&self, kind: AlertKind, matches: impl Fn(&Selector) -> bool) -> Option<Duration> {
        let fits = |it: &&AlertDelay| it.names(kind) && it.selector.as_ref().is_none_or(&matches);
        let given = self.delays.iter().filter(fits).max_by_key(|it| (it.selector.is_some(), !it.kinds.is_empty()));
        let usual = match kind {
            AlertKind::Silent | AlertKind::Blind => UNSEEN_DELAY,
            AlertKind::Failed | AlertKind::Down | AlertKind::Missing | AlertKind::Certificate => WORKLOAD_DELAY,
            AlertKind::Degraded => DEGRADED_DELAY,
            _ => Duration::ZERO,
        };
        given.map_or(Some(usual), |it| it.wait).filter(|_| self.raises(kind))
    }

    /// The selectors that match no location, unless the roster is empty.
    pub(crate) fn unmatched_selectors(&self, view: &View) -> Vec<String> {
        let selectors = self.delays.iter().filter_map(|it| it.selector.as_ref());
        let is_unmatched = |it: &&Selector| view.locations().map(|location| location.matches(it)).max() == Some(false);
        selectors.filter(is_unmatched).map(|it| it.as_str().to_owned()).collect()
    }

    pub(super) fn fleet_threshold(&self, roster: usize) -> usize {
        self.together.unwrap_or((roster / 2 + 1).clamp(MIN_FLEET_THRESHOLD, MAX_FLEET_THRESHOLD))
    }
}

#[cfg(test)]
mod tests {
    use adsum_model::Timestamp;

    use super::*;

    fn minutes(delays: &[&str], kind: AlertKind, tier: &str) -> Option<u64> {
        let rules = AlertRules { delays: delays.iter().map(|it| it.parse().unwrap()).collect(), ..Default::default() };
        let mut location = Location::new("eu-1".parse().unwrap(), Timestamp::default());
        location.labels.set("tier", tier).unwrap();
        rules.delay(kind, &location).map(|delay| delay.as_secs() / 60)
    }

    #[test]
    fn the_most_specific_delay_counts_whatever_the_order() {
        let delays = ["blind=off@tier in (edge,lab)", "2h@tier=edge", "silent=1m", "9m", "10m"];
        assert_eq!(minutes(&[], AlertKind::Silent, "core"), Some(5));
        assert_eq!(minutes(&delays, AlertKind::Silent, "core"), Some(1));
        assert_eq!(minutes(&delays, AlertKind::Blind, "core"), Some(10));
        assert_eq!(minutes(&delays, AlertKind::Silent, "edge"), Some(120));
        assert_eq!(minutes(&delays, AlertKind::Blind, "edge"), None);
        assert_eq!(minutes(&delays, AlertKind::Down, "core"), None);
    }

    #[test]
    fn a_malformed_delay_says_how_to_write_one() {
        for (text, hint) in [
            ("tier=edge:2h", "A selector goes last"),
            ("fleet=1m", "not a kind with a delay"),
            ("5", "with its unit"),
            ("", "with its unit"),
            ("5m@", "must follow the @"),
            ("5m@a in (", "bad selector"),
        ] {
            let error = text.parse::<AlertDelay>().unwrap_err();
            assert!(error.contains(hint), "{text}: {error}");
        }
    }

    #[test]
    fn the_fleet_threshold_is_five_or_most_of_a_small_fleet() {
        assert_eq!(
            [2, 3, 5, 6, 8, 500].map(|roster| AlertRules::default().fleet_threshold(roster)),
            [3, 3, 3, 4, 5, 5]
        );
    }
}
