//! Instants and waits as values. Reading a clock is left to the callers.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch; RFC 3339 in UTC on the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Timestamp", into = "Timestamp")]
pub struct Time(pub i64);

impl Time {
    /// How long after `earlier` this is, or zero if it is before.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    pub fn in_zone(self, zone: &TimeZone) -> jiff::ZonedDateTime {
        Timestamp::from(self).to_zoned_datetime(zone.clone())
    }

    /// The date and time for a person to read, such as `Tue 2027-06-01 03:00 CEST`.
    pub fn describe(self, zone: &TimeZone) -> String {
        self.in_zone(zone).strftime("%a %Y-%m-%d %H:%M %Z").to_string()
    }
}

impl JsonSchema for Time {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, wait: Duration) -> Time {
        Time(self.0.saturating_add(i64::try_from(wait.as_millis()).unwrap_or(i64::MAX)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    fn sub(self, wait: Duration) -> Time {
        Time(self.0.saturating_sub(i64::try_from(wait.as_millis()).unwrap_or(i64::MAX)))
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Time(timestamp.as_millisecond())
    }
}

impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        Timestamp::from_millisecond(time.0).unwrap_or(Timestamp::MAX)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(&TimeZone::UTC))
    }
}

/// An instant that is shown as the clocks of one time zone show it.
#[derive(Clone, Debug)]
pub struct LocalTime {
    pub time: Time,
    pub zone: TimeZone,
}

impl fmt::Display for LocalTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.time.describe(&self.zone))
    }
}

/// A length of time written as people do: `30s`, `5m`, `1h 30m`, or `none` for no end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HumanDuration(pub Duration);

impl TryFrom<String> for HumanDuration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "none" {
            return Ok(HumanDuration(Duration::MAX));
        }
        let parsed = text.parse::<SignedDuration>().ok().and_then(|wait| wait.try_into().ok());
        parsed
            .map(HumanDuration)
            .ok_or_else(|| format!("{text:?} is not a wait such as \"30s\" or \"5m\""))
    }
}

impl From<HumanDuration> for String {
    fn from(wait: HumanDuration) -> Self {
        wait.to_string()
    }
}

impl fmt::Display for HumanDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match SignedDuration::try_from(self.0) {
            Ok(length) => write!(f, "{length:#}"),
            Err(_) => f.write_str("none"),
        }
    }
}

/// Finds a time zone by its name.
pub fn zone(name: &str) -> Result<TimeZone, String> {
    TimeZone::get(name).map_err(|_| {
        format!("{name:?} is not a time zone. Give a name such as Europe/Berlin or UTC.")
    })
}

/// A length of time for a person to read, in its two largest units: `2.5s`, `2m 47s` or `3d 4h`.
pub fn span(length: Duration) -> String {
    const MINUTE: u64 = 60;
    const HOUR: u64 = 60 * MINUTE;
    const DAY: u64 = 24 * HOUR;
    let two_units = |large: u64, large_unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    };
    let seconds = length.as_secs();
    match seconds {
        0..10 => format!("{}s", (length.as_secs_f64() * 10.0).round() / 10.0),
        10..MINUTE => format!("{seconds}s"),
        MINUTE..HOUR => two_units(seconds / MINUTE, "m", seconds % MINUTE, "s"),
        HOUR..DAY => two_units(seconds / HOUR, "h", seconds % HOUR / MINUTE, "m"),
        DAY.. => two_units(seconds / DAY, "d", seconds % DAY / HOUR, "h"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_keeps_its_two_largest_units() {
        for (seconds, expected) in [
            (0.0, "0s"),
            (0.05, "0.1s"),
            (2.0, "2s"),
            (2.34, "2.3s"),
            (9.99, "10s"),
            (59.9, "59s"),
            (60.0, "1m"),
            (167.0, "2m 47s"),
            (3599.0, "59m 59s"),
            (10_740.0, "2h 59m"),
            (86_400.0, "1d"),
            (255_600.0, "2d 23h"),
        ] {
            assert_eq!(span(Duration::from_secs_f64(seconds)), expected);
        }
    }

    #[test]
    fn a_date_names_its_day_year_and_zone() {
        let time = Time::from("2027-05-31T23:30:00Z".parse::<Timestamp>().unwrap());
        assert_eq!(time.to_string(), "Mon 2027-05-31 23:30 UTC");
        assert_eq!(time.describe(&zone("Europe/Berlin").unwrap()), "Tue 2027-06-01 01:30 CEST");
    }
}
