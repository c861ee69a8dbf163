//! Times as people type and read them, in their own zone.

use adsum_model::{Timestamp, excerpt, parse_duration};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, ToSpan, ZonedDateTime};

use crate::exit::Exit;

const EXAMPLES: &str = "14:05, 'yesterday 9pm', '2026-12-31 14:05', '14:05 UTC' or '2h ago'";
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// A time may be this far ahead of the clock, and still mean the present.
const SLACK_MILLIS: i64 = 60_000;

/// The present, in the zone that `TZ` or the system gives.
pub(crate) struct LocalTime(ZonedDateTime);

fn timestamp(time: &ZonedDateTime) -> Timestamp {
    Timestamp::from_millis(time.timestamp().as_millisecond())
}

impl LocalTime {
    pub(crate) fn now() -> Self {
        Self(jiff::Timestamp::now().to_zoned_datetime(TimeZone::system()))
    }

    fn zoned(&self, time: Timestamp) -> ZonedDateTime {
        jiff::Timestamp::from_millisecond(time.millis())
            .unwrap_or(jiff::Timestamp::MAX)
            .to_zoned_datetime(self.0.time_zone().clone())
    }

    /// Such as `2026-12-31 14:05:09 CET`.
    pub(crate) fn show(&self, time: Timestamp) -> String {
        let zoned = self.zoned(time);
        // `TZ=UTC+3` names a zone that is not UTC.
        let is_misnamed = zoned.time_zone().iana_name().is_none() && !zoned.offset().is_zero();
        zoned.strftime(if is_misnamed { "%F %T %:z" } else { "%F %T %Z" }).to_string()
    }

    /// Such as `Europe/Oslo (UTC+01:00)`.
    pub(crate) fn zone_at(&self, time: Timestamp) -> String {
        let zoned = self.zoned(time);
        match zoned.time_zone().iana_name().filter(|name| !name.ends_with("UTC")) {
            Some(name) => format!("{name} (UTC{})", zoned.strftime("%:z")),
            None => format!("UTC{}", zoned.strftime("%:z")).replace("+00:00", ""),
        }
    }

    /// A time that has passed. A time of day, a weekday, or a date without a year means its last occurrence.
    pub(crate) fn past(&self, flag: &str, text: &str) -> Result<Timestamp, Exit> {
        let latest = timestamp(&self.0).millis() + SLACK_MILLIS;
        let mut time = self.read(flag, text, &self.0)?;
        if let Some(cycle) = recurrence(text).filter(|_| time.millis() > latest) {
            time = self.read(flag, text, &self.0.checked_sub(cycle).unwrap_or(self.0.clone()))?;
        }
        match time.millis() > latest {
            true => Err(Exit::usage(format!("{flag} is in the future: {}", self.show(time)))),
            false => Ok(time),
        }
    }

    /// The end of a period. A time of day means its first occurrence after the start, and a date all of that day.
    pub(crate) fn end(&self, flag: &str, text: &str, start: Option<Timestamp>) -> Result<Timestamp, Exit> {
        let end = match start.filter(|_| is_time_of_day(text)) {
            Some(start) => {
                let day = self.zoned(start);
                let same_day = self.read(flag, text, &day)?;
                let next_day = self.read(flag, text, &day.tomorrow().unwrap_or(day))?;
                if same_day >= start || next_day > timestamp(&self.0) { same_day } else { next_day }
            }
            None if text.trim().len() == "2026-12-31".len() && text.trim().parse::<Date>().is_ok() => {
                self.read(flag, &format!("{text} 23:59:59.999"), &self.0)?
            }
            None if recurrence(text).is_some() => self.past(flag, text)?,
            None => self.read(flag, text, &self.0)?,
        };
        match start.filter(|start| end < *start) {
            Some(start) => {
                Err(Exit::usage(format!("{flag} is {}, which is before {}", self.show(end), self.show(start))))
            }
            None => Ok(end),
        }
    }

    /// `day` gives whatever of the date is left out.
    fn read(&self, flag: &str, text: &str, day: &ZonedDateTime) -> Result<Timestamp, Exit> {
        let text = text.trim();
        if let Ok(ago) =
            parse_duration(text.trim_end_matches("ago").trim_start_matches("now").trim_start_matches('-').trim())
        {
            return Ok(timestamp(&self.0) - ago);
        }
        let (words, zone) = match text.rsplit_once(' ').and_then(|(words, zone)| Some((words, named_zone(zone)?))) {
            Some((words, zone)) => (words, zone),
            None => (text, day.time_zone().clone()),
        };
        let is_number = |digits: usize| words.len() == digits && words.bytes().all(|byte| byte.is_ascii_digit());
        let words = if is_number(10) { format!("@{words}") } else { in_digits(words) };
        let parsed = parse_datetime::parse_datetime_at_date(day.with_time_zone(zone), &words)
            .ok()
            .and_then(|it| it.into_zoned());
        let unknown = || Exit::usage(format!("{flag} {:?} is not a time; write one like {EXAMPLES}", excerpt(text)));
        // An empty text is what an unset variable leaves, and a short number could be an hour or an age.
        parsed.filter(|_| !words.bytes().all(|byte| byte.is_ascii_digit())).as_ref().map(timestamp).ok_or_else(unknown)
    }
}

fn named_zone(word: &str) -> Option<TimeZone> {
    TimeZone::get(word).ok().filter(|_| word.contains('/') || word.eq_ignore_ascii_case("UTC"))
}

/// Replaces the words that the parser lacks.
fn in_digits(text: &str) -> String {
    let words = text.split_whitespace().filter_map(|word| match word.to_ascii_lowercase().as_str() {
        "at" => None,
        "noon" => Some("12:00"),
        "midnight" => Some("00:00"),
        "a" | "an" => Some("1"),
        _ => Some(word),
    });
    Vec::from_iter(words).join(" ")
}

/// How often the time that a text names comes round.
fn recurrence(text: &str) -> Option<Span> {
    match text {
        _ if is_time_of_day(text) => Some(1.day()),
        _ if names_one_of(&MONTHS, text) => Some(1.year()),
        _ => names_one_of(&WEEKDAYS, text).then(|| 1.week()),
    }
}

/// Such as `14:05`, `2pm` or `14:05:09 UTC`.
fn is_time_of_day(text: &str) -> bool {
    let text = in_digits(text).to_ascii_lowercase();
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit() || it == ':');
    let has_hour = text[..text.len() - rest.len()].contains(':')
        || (rest.len() < text.len() && ["am", "pm"].iter().any(|it| rest.trim().starts_with(it)));
    let words = Vec::from_iter(rest.split_whitespace().filter(|word| !["am", "pm"].contains(word)));
    has_hour
        && words.len() <= 1
        && !names_one_of(&WEEKDAYS, rest)
        && !rest.contains("day")
        && !words.iter().any(|it| it.matches('-').count() > 1)
}

fn names_one_of(names: &[&str], text: &str) -> bool {
    let is_one = |word: &str| names.iter().any(|name| word.starts_with(name) && !word.starts_with("month"));
    text.to_ascii_lowercase().split_whitespace().any(is_one)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Thursday.
    fn in_oslo() -> LocalTime {
        LocalTime("2026-12-31T10:00:00+01:00[Europe/Oslo]".parse().unwrap())
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        let local = in_oslo();
        for (typed, meant) in [
            ("now", "2026-12-31 10:00:00"),
            ("09:15", "2026-12-31 09:15:00"),
            (" 9:15:30 ", "2026-12-31 09:15:30"),
            ("14:05", "2026-12-30 14:05:00"),
            ("2pm", "2026-12-30 14:00:00"),
            ("9:05 AM", "2026-12-31 09:05:00"),
            ("08:05 UTC", "2026-12-31 09:05:00"),
            ("08:05Z", "2026-12-31 09:05:00"),
            ("03:05 America/New_York", "2026-12-31 09:05:00"),
            ("yesterday 9pm", "2026-12-30 21:00:00"),
            ("yesterday at 21:30", "2026-12-30 21:30:00"),
            ("today 08:00", "2026-12-31 08:00:00"),
            ("monday 9am", "2026-12-28 09:00:00"),
            ("Dec 30 14:05", "2026-12-30 14:05:00"),
            ("Dec 31 14:05", "2025-12-31 14:05:00"),
            ("noon", "2026-12-30 12:00:00"),
            ("midnight", "2026-12-31 00:00:00"),
            ("an hour ago", "2026-12-31 09:00:00"),
            ("2026-12-30", "2026-12-30 00:00:00"),
            ("2026-12-30 14:05", "2026-12-30 14:05:00"),
            ("2026-12-30 14:05:09 CET", "2026-12-30 14:05:09"),
            ("2026-12-30T14:05:09.250Z", "2026-12-30 15:05:09"),
            ("2026-12-30T14:05-05:00", "2026-12-30 20:05:00"),
            ("1798706700", "2026-12-31 09:45:00"),
            ("2h", "2026-12-31 08:00:00"),
            ("-90m", "2026-12-31 08:30:00"),
            ("now-1h", "2026-12-31 09:00:00"),
            ("2h ago", "2026-12-31 08:00:00"),
            ("10 minutes ago", "2026-12-31 09:50:00"),
        ] {
            let read = local.past("--at", typed).map(|time| local.show(time)).map_err(|it| it.to_string());
            assert_eq!(read, Ok(format!("{meant} CET")), "{typed}");
        }
    }

    #[test]
    fn what_is_no_past_time_is_refused_with_the_cause() {
        for (typed, cause) in [
            ("", "not a time"),
            ("30", "not a time"),
            ("soon", "not a time"),
            ("25:00", "not a time"),
            ("tomorrow", "in the future"),
            ("2027-01-05", "in the future"),
        ] {
            let error = in_oslo().past("--at", typed).unwrap_err().to_string();
            assert!(error.contains(cause), "{typed}: {error}");
        }
    }

    #[test]
    fn a_period_ends_at_the_first_such_time_of_day_after_its_start() {
        let local = in_oslo();
        let end = |from, to| local.end("--to", to, Some(local.past("--from", from).unwrap())).map(|it| local.show(it));
        assert_eq!(end("2026-12-20 14:00", "15:30").unwrap(), "2026-12-20 15:30:00 CET");
        assert_eq!(end("2026-12-20 23:00", "1am").unwrap(), "2026-12-21 01:00:00 CET");
        assert_eq!(end("09:00", "11:00").unwrap(), "2026-12-31 11:00:00 CET");
        assert_eq!(end("2026-12-20", "2026-12-20").unwrap(), "2026-12-20 23:59:59 CET");
        assert!(end("09:00", "08:00").unwrap_err().to_string().contains("before"));
        assert!(end("1h ago", "2h ago").unwrap_err().to_string().contains("before"));
    }
}
