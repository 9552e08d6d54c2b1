//! Times as logs and tables write them. A time without a time zone is taken as UTC.

use jiff::civil::{Date, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use crate::{LineProblem, TextError};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// How `journalctl` shortens the months in French, German, Dutch, Spanish, Italian, Portuguese and
/// the Scandinavian languages, where that does not start as the English name does.
const OTHER_MONTHS: [&[&str]; 12] = [
    &["jän", "ene", "gen"],
    &["févr", "fév", "fev"],
    &["mär", "mrz", "mrt"],
    &["avr", "avril", "abr"],
    &["mai", "mei", "mag", "maj"],
    &["juin", "giu"],
    &["juil", "lug"],
    &["août", "ago"],
    &["set"],
    &["okt", "ott", "out"],
    &[],
    &["déc", "dez", "dic", "des"],
];

/// A time without a year is put in a run of leap years, so that every day exists.
const FIRST_YEAR: i16 = 2040;
const LEAP_YEAR: f64 = 366.0 * 86_400.0;

/// A clock that goes back by about this many seconds has left summer time.
const SUMMER_TIME: std::ops::RangeInclusive<f64> = 3000.0..=3700.0;

/// A moment as it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// Since 1970.
    pub seconds: f64,
    pub has_zone: bool,
}

impl Moment {
    pub fn of(date: Date, time: Time, offset: Option<Offset>) -> Option<Self> {
        let stamp = offset.unwrap_or(Offset::UTC).to_timestamp(date.to_datetime(time)).ok()?;
        Some(Self { seconds: stamp.as_duration().as_secs_f64(), has_zone: offset.is_some() })
    }

    /// ISO 8601, also with a space for the T or before the zone.
    pub fn iso(text: &str) -> Option<Self> {
        let text =
            text.replace(" UTC", "Z").replace(" GMT", "Z").replace(" +", "+").replace(" -", "-");
        let pieces = Pieces::parse(&text).ok()?;
        Self::of(pieces.date(), pieces.time().unwrap_or_default(), pieces.to_numeric_offset())
    }

    /// Seconds since 1970, or thousandths, millionths or billionths of them.
    pub fn epoch(number: f64) -> Self {
        let unit = [1e9, 1e6, 1e3].into_iter().find(|unit| number / unit >= 1e8).unwrap_or(1.0);
        Self { seconds: number / unit, has_zone: true }
    }
}

/// `9:05`, `09:05:07.25` or `9:05:07 PM`.
pub fn time_of_day(text: &str) -> Option<Time> {
    let text = text.trim().to_ascii_lowercase().replace(',', ".");
    let half =
        [("am", 0), ("pm", 12)].into_iter().find_map(|(s, add)| Some((text.strip_suffix(s)?, add)));
    let mut parts = half.map_or(&text[..], |half| half.0).trim().split(':');
    let (hour, minute): (i8, i8) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let second: f64 = parts.next().map_or(Some(0.0), |second| second.parse().ok())?;
    let hour = half.map_or(hour, |half| hour % 12 + half.1);
    let time = Time::new(hour, minute, (second as i8).min(59), (second.fract() * 1e9) as i32);
    time.ok().filter(|_| parts.next().is_none() && (0.0..61.0).contains(&second))
}

/// A month by its name.
pub fn month(name: &str) -> Option<i8> {
    let name = name.trim_end_matches('.');
    if !name.chars().all(char::is_alphabetic) {
        return None;
    }
    let name = name.to_lowercase();
    let english = MONTHS.iter().position(|month| name.starts_with(month));
    let index = english.or_else(|| OTHER_MONTHS.iter().position(|it| it.contains(&name.as_str())));
    index.map(|index| index as i8 + 1)
}

/// Fails for a line such as `grudz. 05 10:00:01`, whose time is there but cannot be read.
pub fn refuse_unknown_month(line: usize, words: &[&str]) -> Result<(), TextError> {
    match words {
        [name, day, time, ..]
            if month(name).is_none()
                && name.contains(char::is_alphabetic)
                && matches!(day.parse(), Ok(1..=31u8))
                && time_of_day(time).is_some() =>
        {
            Err(LineProblem::UnknownMonth { name: (*name).into() }.at(line))
        }
        _ => Ok(()),
    }
}

/// Finds the time in each line of a log, and keeps it running across New Year and summer time.
#[derive(Default)]
pub struct LogClock {
    /// The year and month of the last time that had no year.
    yearless: Option<(i16, i8)>,
    last: Option<f64>,
    shift: f64,
    /// How often the clock was put back an hour.
    pub hours_repeated: u64,
}

impl LogClock {
    /// A time that this clock gave, as a log without years would write it. None for other logs.
    pub fn without_year(&self, seconds: u64) -> Option<String> {
        let first = Moment::of(Date::new(FIRST_YEAR, 1, 1).ok()?, Time::midnight(), None)?.seconds;
        let within = first + (seconds as f64 - first).rem_euclid(LEAP_YEAR);
        let time = jiff::Timestamp::from_second(within as i64).ok()?;
        self.yearless.map(|_| time.strftime("%b %-d %T").to_string())
    }

    /// The seconds between two times. Where a log without years jumps from 28 February to
    /// 1 March, the year is taken to have no leap day.
    pub fn between(&self, start: f64, end: f64) -> f64 {
        let is_on =
            |time: f64, day| self.without_year(time as u64).is_some_and(|it| it.starts_with(day));
        end - start - if is_on(start, "Feb 28") && is_on(end, "Mar 1 ") { 86_400.0 } else { 0.0 }
    }

    /// Starts a further file, which may be older than the last.
    pub fn start_file(&mut self) {
        self.last = None;
    }

    /// The seconds since 1970 of the first time among the words before a message.
    pub fn read(&mut self, words: &[&str]) -> Option<f64> {
        let moment = (0..words.len()).find_map(|at| self.moment(&words[at..]))?;
        if moment.has_zone {
            return Some(moment.seconds);
        }
        let last = self.last.replace(moment.seconds);
        if last.is_some_and(|last| SUMMER_TIME.contains(&(last - moment.seconds))) {
            self.shift += 3600.0;
            self.hours_repeated += 1;
        }
        Some(moment.seconds + self.shift)
    }

    fn moment(&mut self, words: &[&str]) -> Option<Moment> {
        // Syslog's priority is joined to what follows it.
        let first = words[0].split_once('>').map_or(words[0], |parts| parts.1);
        let first = first.trim_matches(['[', ']', '"', ':']);
        let word = |at: usize| words.get(at).map(|word| word.trim_end_matches([']', ':']));
        if let Some(month) = month(first) {
            let day = word(1)?.parse().ok()?;
            let Some(time) = time_of_day(word(2)?) else {
                let date = Date::new(word(2)?.parse().ok()?, month, day).ok()?;
                return Moment::of(date, time_of_day(word(3)?)?, None);
            };
            let years = self.years_since_first(month);
            let moment = Moment::of(Date::new(FIRST_YEAR, month, day).ok()?, time, None)?;
            return Some(Moment {
                seconds: moment.seconds + f64::from(years) * LEAP_YEAR,
                ..moment
            });
        } else if !first.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        } else if let Ok(number @ 1e8..) = first.parse() {
            return Some(Moment::epoch(number));
        } else if first.contains('T')
            && let Some(moment) = Moment::iso(first)
        {
            return Some(moment);
        }
        let mut parts = first.split(['-', '/']);
        let (a, b, c) = (parts.next()?, parts.next()?, parts.next()?);
        let date = match month(b) {
            Some(month) => Date::new(c.parse().ok()?, month, a.parse().ok()?),
            None if a.len() == 4 => Date::new(a.parse().ok()?, b.parse().ok()?, c.parse().ok()?),
            None => return None,
        };
        let date = date.ok()?;
        let plain = time_of_day(word(1)?).and_then(|time| Moment::of(date, time, None));
        plain.or_else(|| Moment::iso(&format!("{date}T{}", word(1)?)))
    }

    /// The year that puts a month nearest to the last one.
    fn years_since_first(&mut self, month: i8) -> i16 {
        let (year, last) = self.yearless.unwrap_or((0, month));
        let year = match month - last {
            ..-6 => year + 1,
            7.. => year - 1,
            _ => year,
        };
        self.yearless.insert((year.clamp(-60, 60), month)).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(clock: &mut LogClock, prefix: &str) -> Option<f64> {
        clock.read(&Vec::from_iter(prefix.split_whitespace()))
    }

    #[test]
    fn every_form_of_a_time_is_the_same_moment() {
        for prefix in [
            "[1798193045] unbound[1:0]",
            "dns-1  | [1798193045] unbound[1:0]",
            "25-Dec-2026 10:04:05.000 queries: info:",
            "<30>1 2026-12-25T11:04:05+01:00 gate unbound 7 -",
            "2026-12-25T11:04:05+0100 info:",
            "2026-12-25 10:04:05,000",
            "2026-12-25 10:04:05Z",
            "Dec 25 2026 10:04:05",
        ] {
            assert_eq!(read(&mut LogClock::default(), prefix), Some(1_798_193_045.0), "{prefix}");
        }
        assert_eq!(read(&mut LogClock::default(), "client @0x7f 192.0.2.1#1 mar 5"), None);
    }

    #[test]
    fn time_runs_on_over_new_year_a_leap_day_and_the_end_of_summer_time() {
        let mut clock = LogClock::default();
        let lines = [
            "Oct 25 02:59:59",
            "<30>Oct 25 02:00:00",
            "Dec 31 23:59:59",
            "Jan  1 00:00:00",
            "Feb 29 12:00:00",
        ];
        let times = lines.map(|line| read(&mut clock, line).unwrap());
        assert!(times.is_sorted() && times[1] == times[0] + 1.0 && times[3] == times[2] + 1.0);
        assert_eq!(clock.without_year(times[4] as u64 - 3600).unwrap(), "Feb 29 12:00:00");
    }
}
