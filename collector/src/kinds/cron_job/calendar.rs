//! When a schedule is due, as Kubernetes' controller reads it.
//!
//! Without a time zone, a schedule is in the controller's own, which no object tells. Every offset from UTC is then
//! possible, except those that the last run rules out, and a run is late only once it is late in all of them.

use std::time::Duration;

use adsum_model::{Text, Timestamp, excerpt, parse_duration};
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::ZonedDateTime;
use jiff::tz::{Offset, TimeZone};

/// The offsets in use that are no whole hours, in minutes.
const ODD_OFFSETS: [i32; 12] = [-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765];

#[derive(Debug, thiserror::Error)]
pub(super) enum CalendarError {
    #[error("its schedule {0:?} cannot be read")]
    Schedule(Text),
    #[error("its time zone {0:?} is not known")]
    TimeZone(Text),
}

#[derive(Clone)]
pub(super) enum Calendar {
    /// Such as 31 February, which is how a CronJob is kept for runs by hand.
    Never,
    Every(Duration),
    Pattern {
        cron: Box<Cron>,
        /// The time zones that the schedule may be in, with the likeliest first.
        zones: Vec<TimeZone>,
        /// How much later a run may come because an unknown zone has left summer time.
        clock_change: Duration,
        /// The pattern names hours or days, and its time zone is not known.
        unzoned_hours: bool,
    },
}

/// Kubernetes takes `?` for `*` in any field, skips empty items, and counts a list with `*` or `*/1` as unrestricted.
fn standard_field(field: &str) -> String {
    let field = field.replace('?', "*");
    let items = || field.split(',').filter(|item| !item.is_empty());
    match items().any(|item| item == "*" || item == "*/1") {
        true => "*".to_owned(),
        false => Vec::from_iter(items()).join(","),
    }
}

fn zone_named(name: &str) -> Result<TimeZone, CalendarError> {
    TimeZone::get(name).map_err(|_| CalendarError::TimeZone(excerpt(name)))
}

fn every_offset() -> Vec<TimeZone> {
    let minutes = (0..=14).chain(-12..0).map(|hours| hours * 60).chain(ODD_OFFSETS);
    minutes.filter_map(|minutes| Offset::from_seconds(minutes * 60).ok()).map(TimeZone::fixed).collect()
}

fn in_zone(time: Timestamp, zone: &TimeZone) -> Option<ZonedDateTime> {
    Some(jiff::Timestamp::from_second(time.millis() / 1_000).ok()?.to_zoned_datetime(zone.clone()))
}

fn matches(cron: &Cron, time: &ZonedDateTime) -> bool {
    cron.is_time_matching(time).unwrap_or(false)
}

/// Kubernetes skips a time that the start of summer time leaves out, where the library would move it.
fn next_in(cron: &Cron, zone: &TimeZone, after: Timestamp) -> Option<Timestamp> {
    let next = cron.iter_after(in_zone(after, zone)?).take(3).find(|time| matches(cron, time))?;
    Some(Timestamp::from_millis(next.timestamp().as_millisecond()))
}

impl Calendar {
    pub(super) fn new(schedule: &str, time_zone: Option<&str>) -> Result<Self, CalendarError> {
        let unreadable = || CalendarError::Schedule(excerpt(schedule));
        let prefixed = ["CRON_TZ=", "TZ="].iter().find_map(|prefix| schedule.strip_prefix(prefix)?.split_once(' '));
        let (zone, pattern) = prefixed.map_or((time_zone, schedule), |(zone, rest)| (Some(zone), rest.trim()));
        let zone = zone.filter(|name| *name != "Local").map(zone_named).transpose()?;
        if let Some(interval) = pattern.strip_prefix("@every ") {
            let seconds = parse_duration(interval).map_err(|_| unreadable())?.as_secs();
            return Ok(Self::Every(Duration::from_secs(seconds.max(1))));
        }
        let fields = Vec::from_iter(pattern.split_whitespace().map(standard_field));
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
        let cron = parser.build().parse(&fields.join(" ")).map_err(|_| unreadable())?;
        // The library searches up to the year 5000, so this tries ten years and not three thousand.
        if cron.find_next_occurrence(&jiff::civil::date(4990, 1, 1).at(0, 0, 0, 0), true).is_err() {
            return Ok(Self::Never);
        }
        let hourly = pattern == "@hourly" || (fields.len() > 1 && fields[1..].iter().all(|field| field == "*"));
        Ok(Self::Pattern {
            cron: cron.into(),
            unzoned_hours: zone.is_none() && !hourly,
            zones: zone.map_or_else(every_offset, |zone| vec![zone]),
            clock_change: Duration::ZERO,
        })
    }

    /// This calendar, narrowed to the zones in which a run was due at `time`. `None` if there is no such zone.
    pub(super) fn with_a_run_at(&self, time: Timestamp) -> Option<Self> {
        let Self::Pattern { cron, zones, unzoned_hours, .. } = self else { return Some(self.clone()) };
        let fits = |zone: &&TimeZone| in_zone(time, zone).is_some_and(|time| matches(cron, &time));
        let zones: Vec<TimeZone> = zones.iter().filter(fits).cloned().collect();
        let only_utc = zones.iter().all(|zone| zone.to_fixed_offset().is_ok_and(|offset| offset == Offset::UTC));
        let clock_change = if *unzoned_hours && !only_utc { Duration::from_hours(1) } else { Duration::ZERO };
        let unzoned_hours = *unzoned_hours;
        (!zones.is_empty()).then(|| Self::Pattern { cron: cron.clone(), zones, clock_change, unzoned_hours })
    }

    /// The time by which the next run is due, whichever zone is the controller's.
    pub(super) fn due_after(&self, time: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Pattern { cron, zones, clock_change, .. } => {
                Some(zones.iter().filter_map(|zone| next_in(cron, zone, time)).max()? + *clock_change)
            }
            _ => self.expected_after(time),
        }
    }

    /// The next run in the likeliest zone, which is UTC unless the last run rules that out.
    pub(super) fn expected_after(&self, time: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Never => None,
            Self::Every(interval) => Some(time + *interval),
            Self::Pattern { cron, zones, .. } => next_in(cron, zones.first()?, time),
        }
    }

    /// The time between the next two runs.
    pub(super) fn interval_after(&self, time: Timestamp) -> Option<Duration> {
        let first = self.expected_after(time)?;
        Some(self.expected_after(first)?.since(first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> Timestamp {
        format!("2026-{time}:00Z").parse().unwrap()
    }

    #[test]
    fn a_schedule_is_read_as_kubernetes_reads_it() {
        // 2 January 2026 is a Friday.
        for (schedule, zone, after, expected) in [
            ("5-59/10 * * * *", "UTC", "01-02T03:05", "01-02T03:15"),
            ("7/20 ? * * ?", "UTC", "01-02T03:07", "01-02T03:27"),
            ("0 9 * * mon-fri", "Asia/Kolkata", "01-02T04:00", "01-05T03:30"),
            ("0 0 10 * SUN", "UTC", "01-04T00:00", "01-10T00:00"),
            ("0 0 */2 * 1", "UTC", "01-02T00:00", "01-03T00:00"),
            ("0 0 */1 * 1", "UTC", "01-02T00:00", "01-05T00:00"),
            ("0 0 3,* * 1", "UTC", "01-02T00:00", "01-05T00:00"),
            ("0,30, */24 * * *", "UTC", "01-02T00:30", "01-03T00:00"),
            ("*/90 * * * *", "UTC", "01-02T00:30", "01-02T01:00"),
            ("@weekly", "UTC", "01-02T00:00", "01-04T00:00"),
            ("@every 1h30m", "UTC", "01-02T03:05", "01-02T04:35"),
            ("CRON_TZ=Asia/Tokyo 0 9 * * *", "UTC", "01-02T03:00", "01-03T00:00"),
            ("TZ=America/New_York @daily", "UTC", "07-02T00:00", "07-02T04:00"),
            // Berlin has no 02:30 on 29 March.
            ("30 2 * * *", "Europe/Berlin", "03-28T01:30", "03-30T00:30"),
        ] {
            let due = Calendar::new(schedule, Some(zone)).unwrap().due_after(at(after));
            assert_eq!(due, Some(at(expected)), "{schedule}");
        }
    }

    #[test]
    fn an_impossible_date_is_never_due_and_a_leap_day_is() {
        let due = |schedule| Calendar::new(schedule, Some("UTC")).unwrap().due_after(at("01-02T00:00"));
        assert_eq!([due("0 0 31 2 *"), due("0 0 29 2 *")], [None, "2028-02-29T00:00:00Z".parse().ok()]);
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        for schedule in
            ["", "* * * *", "0 * * * * *", "61 * * * *", "*/0 * * * *", "@reboot", "@every soon", "TZ=UTC", "é"]
        {
            assert!(
                Calendar::new(schedule, None).is_err_and(|why| why.to_string().contains("cannot be read")),
                "{schedule}"
            );
        }
        assert!(
            Calendar::new("* * * * *", Some("Mars/Olympus")).is_err_and(|why| why.to_string().contains("Mars/Olympus"))
        );
    }

    #[test]
    fn the_last_run_tells_the_controllers_zone() {
        let due = |schedule, last| Calendar::new(schedule, None).unwrap().with_a_run_at(at(last))?.due_after(at(last));
        assert_eq!(due("0 3 * * *", "01-02T03:00"), Some(at("01-03T03:00")));
        assert_eq!(due("0 * * * *", "01-02T03:30"), Some(at("01-02T04:30")));
        // Not UTC, so its clocks may go back.
        assert_eq!(due("0 3 * * *", "01-02T08:00"), Some(at("01-03T09:00")));
        // In Berlin this was the last run of the day.
        assert_eq!(due("0 9-17 * * *", "01-02T16:00"), Some(at("01-03T09:00")));
        assert_eq!(due("0 3 * * *", "01-02T03:07"), None);
    }
}
