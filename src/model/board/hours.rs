//! Operating hours, written as people do: `Mon-Fri 09:00-18:00, Sat 10:00-14:00`.

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::time::Time;

const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MINUTES_IN_A_DAY: i64 = 24 * 60;

/// The times of the week at which the board starts work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Hours {
    source: String,
    shifts: Vec<Shift>,
}

/// One stretch of open hours, in minutes on the wall clock from the start of its day. A night shift
/// ends on the next.
#[derive(Clone, Debug, PartialEq)]
struct Shift {
    weekday: usize,
    start: i64,
    end: i64,
}

impl Hours {
    /// When they next open, or `None` while they are open.
    pub fn closed_until(&self, now: Time, zone: &TimeZone) -> Option<Time> {
        let instant = |day: Date, minutes: i64| {
            zone.to_timestamp(day.at(0, 0, 0, 0) + minutes.minutes()).ok().map(Time::from)
        };
        let yesterday = now.in_zone(zone).date() - 1.day();
        let mut starts = Vec::new();
        // Two weeks, since the change to summer time can swallow a shift.
        for day in yesterday.series(1.day()).take(16) {
            let weekday = day.weekday().to_monday_zero_offset() as usize;
            for shift in self.shifts.iter().filter(|shift| shift.weekday == weekday) {
                if let Some(start) = instant(day, shift.start)
                    && let Some(end) = instant(day, shift.end)
                    && start < end
                    && now < end
                {
                    starts.push(start);
                }
            }
        }
        starts.into_iter().min().filter(|start| *start > now)
    }
}

impl TryFrom<String> for Hours {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let Some(shifts) = parse(&source.to_lowercase()) else {
            let example = "Mon-Fri 09:00-18:00, Sat 22:00-06:00";
            return Err(format!("{source:?} cannot be read as hours. Write them like {example:?}"));
        };
        Ok(Hours { source, shifts })
    }
}

impl From<Hours> for String {
    fn from(hours: Hours) -> String {
        hours.source
    }
}

/// Days, then the times that hold on them. Times with no days before them hold on every day.
fn parse(source: &str) -> Option<Vec<Shift>> {
    let source = source.split(['-', '–']).map(str::trim).collect::<Vec<_>>().join("-");
    let mut shifts = Vec::new();
    let mut days: Vec<usize> = (0..7).collect();
    let mut awaits_times = false;
    for word in source.split([',', ';', ' ']).filter(|word| !word.is_empty()) {
        let (from, to) = word.split_once('-').unwrap_or((word, word));
        if let Some((first, last)) = day(from).zip(day(to)) {
            if !awaits_times {
                days.clear();
            }
            awaits_times = true;
            days.extend((first..=first + (last + 7 - first) % 7).map(|day| day % 7));
            continue;
        }
        let start = minutes(from)?;
        let end = minutes(to)?;
        if start == end {
            return None;
        }
        let end = if end < start { end + MINUTES_IN_A_DAY } else { end };
        shifts.extend(days.iter().map(|&weekday| Shift { weekday, start, end }));
        awaits_times = false;
    }
    (!awaits_times && !shifts.is_empty()).then_some(shifts)
}

fn day(word: &str) -> Option<usize> {
    DAYS.iter().position(|day| word.len() >= 3 && day.starts_with(word))
}

fn minutes(word: &str) -> Option<i64> {
    let (hour, minute) = word.split_once(':')?;
    let hour: u8 = hour.parse().ok()?;
    let minute: u8 = minute.parse().ok()?;
    let minutes = i64::from(hour) * 60 + i64::from(minute);
    (minute < 60 && minutes <= MINUTES_IN_A_DAY).then_some(minutes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_follow_the_wall_clock() {
        let time =
            |text: &str| Time::from(format!("2027-{text}Z").parse::<jiff::Timestamp>().unwrap());
        for (hours, now, opens) in [
            ("Mon-Fri 09:00-18:00", "01-15T08:00", None),
            ("Mon-Fri 09:00-18:00", "01-15T17:00", Some("01-18T08:00")),
            ("mon, Wednesday 9:00 - 12:00, 13:00–18:00", "01-20T11:30", Some("01-20T12:00")),
            ("Fri 22:00-06:00", "01-16T04:59", None),
            ("Sat-Mon 00:00-24:00", "01-18T22:59", None),
            ("09:00-18:00", "03-27T17:00", Some("03-28T07:00")),
            ("09:00-18:00", "10-30T16:00", Some("10-31T08:00")),
            ("Sun 02:30-03:00", "03-27T12:00", Some("04-04T00:30")),
        ] {
            let closed_until = Hours::try_from(hours.to_owned())
                .unwrap()
                .closed_until(time(now), &TimeZone::get("Europe/Berlin").unwrap());
            assert_eq!(closed_until, opens.map(time), "{hours} at {now}");
        }
        for wrong in
            ["Mon-Fri", "9-5", "09:00-25:00", "09:00-09:00", "Mo 09:00-10:00", "09:00-10:00 Sat"]
        {
            assert!(Hours::try_from(wrong.to_owned()).is_err(), "{wrong}");
        }
    }
}
