//! Points in time. This is the only file that knows the date library.

use std::fmt;
use std::num::NonZero;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, SecondsFormat};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// A time to the millisecond, written as RFC 3339 in UTC.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, format = DateTime)]
// It counts from 1, so that an absent time takes no more room than a present one.
pub struct Timestamp(NonZero<u64>);

impl Default for Timestamp {
    fn default() -> Self {
        Self::from_millis(0)
    }
}

impl Timestamp {
    /// The end of year 9999. Arithmetic stops here and at 1970, so that every value can be written and read back.
    const LATEST_MILLIS: i64 = 253_402_300_799_999;

    /// From milliseconds since 1970.
    pub fn from_millis(millis: i64) -> Self {
        Self(NonZero::<u64>::MIN.saturating_add(millis.clamp(0, Self::LATEST_MILLIS).cast_unsigned()))
    }

    /// Milliseconds since 1970.
    pub fn millis(self) -> i64 {
        self.0.get().cast_signed() - 1
    }

    /// Reads an HTTP `Date` header.
    pub fn from_http_date(text: &str) -> Option<Self> {
        DateTime::parse_from_rfc2822(text).ok().map(|time| Self::from_millis(time.timestamp_millis()))
    }

    /// How long after `earlier` this is, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.get().saturating_sub(earlier.0.get()))
    }

    /// Such as `52m ago`.
    pub fn ago(self, now: Self) -> String {
        format!("{} ago", short_age(now.since(self)))
    }

    /// The time to the second, for sentences.
    pub fn to_seconds(self) -> String {
        self.format(SecondsFormat::Secs)
    }

    fn format(self, precision: SecondsFormat) -> String {
        DateTime::from_timestamp_millis(self.millis()).unwrap_or_default().to_rfc3339_opts(precision, true)
    }
}

/// A duration in whole milliseconds, as the link writes it.
pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// Reads a duration such as `45m`, or says how to write one. It is short enough to be multiplied, or added to an instant.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    const LONGEST: Duration = Duration::from_secs(1_000 * 31_557_600);
    const TOO_LONG: &str = "a duration can be at most 1,000 years";
    // The parser panics on some sums near 2^64 seconds, so each term is first read alone.
    let terms = text.as_bytes().chunk_by(|before, after| !before.is_ascii_alphabetic() || after.is_ascii_alphabetic());
    if terms.filter_map(|term| humantime::parse_duration(str::from_utf8(term).ok()?).ok()).any(|it| it > LONGEST) {
        return Err(TOO_LONG);
    }
    let read =
        humantime::parse_duration(text).map_err(|_| "write a duration with its unit, such as 20s, 45m or 24h")?;
    Some(read).filter(|it| *it <= LONGEST).ok_or(TOO_LONG)
}

/// An age in its largest whole unit, such as `52m`.
pub fn short_age(age: Duration) -> String {
    match age.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::default() + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.millis().saturating_add_unsigned(millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.millis().saturating_sub_unsigned(millis(duration)))
    }
}

impl FromStr for Timestamp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = DateTime::parse_from_rfc3339(text).map_err(|_| "expected an RFC 3339 time")?;
        Ok(Self::from_millis(time.timestamp_millis()))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format(SecondsFormat::Millis))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.format(SecondsFormat::Millis))
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::serde_support::parse_with(deserializer, "an RFC 3339 time", |text| text.parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_written_in_utc_with_milliseconds() {
        let time: Timestamp = "2026-01-02T04:04:05+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2026-01-02T03:04:05.000Z");
        assert_eq!(Timestamp::from_http_date("Fri, 02 Jan 2026 03:04:05 GMT"), Some(time));
    }

    #[test]
    fn extreme_arithmetic_gives_times_that_can_be_read_back() {
        for time in [Timestamp::from_millis(5) + Duration::MAX, Timestamp::from_millis(5) - Duration::MAX] {
            assert_eq!(time.to_string().parse::<Timestamp>().unwrap(), time);
        }
    }

    #[test]
    fn a_duration_that_could_overflow_is_refused() {
        let read = ["1h30m15.5s", "34560000000ms", "1000y"].map(|text| parse_duration(text).unwrap().as_secs());
        assert_eq!(read, [5_415, 34_560_000, 31_557_600_000]);
        for text in ["18446744073709551615s1000000000ns", "0.5s 1844674407 3709551615s 0.5s", "1001y", "600y 600y"] {
            assert!(parse_duration(text).unwrap_err().contains("1,000 years"), "{text}");
        }
    }

    #[test]
    fn ages_use_their_largest_useful_unit() {
        let ages = [0, 119, 3_120, 7_200, 259_200].map(|seconds| short_age(Duration::from_secs(seconds)));
        assert_eq!(ages, ["0s", "119s", "52m", "2h", "3d"]);
    }
}
