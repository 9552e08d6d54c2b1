//! The verifications that a resolver counted: Unbound's `num.valops`, or counts by the second.

use dnsgauge_profile::Period;

use crate::clock::LogClock;
use crate::series::{RISES_OF_A_COUNTER, TIME};
use crate::table::{Column, Numbers, Table, Times};
use crate::{LineProblem, LogWarning, Parsed, TextError};

const COUNT: Column = &["count"];
const VALOPS: Column = &["num_valops", "valops"];

/// What each reading of a counter covers.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum CounterKind {
    /// Everything since the resolver started, as with `stats_noreset`.
    Cumulative,
    /// What came since the last reading, as with `stats`.
    Resetting,
}

#[derive(Clone, Copy)]
struct Reading {
    time: f64,
    value: f64,
    uptime: Option<f64>,
}

/// Reads counts, in order of time. None if the text holds none.
///
/// Without a `kind`, a counter that nearly always rises is taken as cumulative.
pub fn read_counts(
    text: &str,
    kind: Option<CounterKind>,
) -> Result<Option<Parsed<Period>>, TextError> {
    if text.contains("num.valops=") || text.contains("time.now=") {
        Ok(Some(periods(statistics(text)?, kind)))
    } else if let Some(table) = Table::find(text, &[TIME, VALOPS])? {
        Ok(Some(periods(readings(&table)?, kind)))
    } else if let Some(table) = Table::find(text, &[TIME, COUNT])? {
        let readings = readings(&table)?;
        let only_rises = readings.is_sorted_by(|a, b| a.value <= b.value)
            && readings.windows(2).filter(|pair| pair[0].value < pair[1].value).count()
                >= RISES_OF_A_COUNTER;
        Ok(Some(match kind.map_or(only_rises, |kind| kind == CounterKind::Cumulative) {
            true => periods(readings, kind),
            false => by_the_second(readings),
        }))
    } else {
        Ok(None)
    }
}

fn readings(table: &Table<'_>) -> Result<Vec<Reading>, TextError> {
    let (times, numbers, mut readings) =
        (Times::of(table, 0)?, Numbers::of(table, 1..2)?, Vec::new());
    table.for_each_row(|row| {
        let time = times.read(&row)?;
        readings.extend(numbers.read(&row, 1)?.map(|value| Reading { time, value, uptime: None }));
        Ok(())
    })?;
    readings.sort_by(|a, b| a.time.total_cmp(&b.time));
    Ok(readings)
}

/// The output of `unbound-control stats`, whole or as single lines with a time before them.
fn statistics(text: &str) -> Result<Vec<Reading>, TextError> {
    let (mut readings, mut clock, mut time, mut uptime) =
        (Vec::new(), LogClock::default(), None, None);
    for (line, text) in (1..).zip(text.lines()) {
        let words: Vec<&str> =
            text.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()).collect();
        let prefix = words.iter().take_while(|word| !word.contains('=')).count();
        time = clock.read(&words[..prefix]).or(time);
        for (key, value) in words.iter().filter_map(|word| word.split_once('=')) {
            let number = || match value.parse() {
                Ok(number @ 0.0..1e19) => Ok(number),
                _ => Err(LineProblem::NotANumber { text: value.into() }.at(line)),
            };
            match key {
                "time.now" => time = Some(number()?),
                "time.up" => uptime = Some(number()?),
                "num.valops" => {
                    let time = time.take().ok_or_else(|| LineProblem::CountWithoutTime.at(line))?;
                    readings.push(Reading { time, value: number()?, uptime: uptime.take() });
                }
                _ => {}
            }
        }
    }
    if readings.is_empty() {
        return Err(LineProblem::NoVerificationCounter.at(1));
    }
    readings.sort_by(|a, b| a.time.total_cmp(&b.time));
    Ok(readings)
}

/// Each count covers a period that starts at its row's time. The shortest step between rows is
/// taken as the length of every period.
fn by_the_second(readings: Vec<Reading>) -> Parsed<Period> {
    let steps =
        readings.windows(2).map(|pair| pair[1].time - pair[0].time).filter(|&step| step > 0.0);
    let step = steps.reduce(f64::min).unwrap_or(1.0);
    let period = |same: &[Reading]| Period {
        start: same[0].time,
        end: same[0].time + step,
        count: same.iter().map(|reading| reading.value).sum(),
    };
    Parsed {
        rows: readings.chunk_by(|a, b| a.time == b.time).map(period).collect(),
        warnings: Vec::new(),
    }
}

fn periods(readings: Vec<Reading>, named: Option<CounterKind>) -> Parsed<Period> {
    let pairs =
        || readings.windows(2).map(|pair| (pair[0], pair[1])).filter(|(a, b)| b.time > a.time);
    let (rises, falls) =
        (pairs().filter(|(a, b)| b.value > a.value), pairs().filter(|(a, b)| b.value < a.value));
    let is_cumulative =
        named.map_or(rises.count() > 5 * falls.count(), |kind| kind == CounterKind::Cumulative);
    let restarted = |&(a, b): &(Reading, Reading)| {
        is_cumulative && b.value < a.value
            || b.uptime.is_some_and(|uptime| uptime + 1.0 < b.time - a.time)
    };
    let period = |(a, b): (Reading, Reading)| Period {
        start: a.time,
        end: b.time,
        count: if is_cumulative { b.value - a.value } else { b.value },
    };
    let mut warnings = Vec::new();
    if named.is_none() {
        warnings.push(LogWarning::CounterKindGuessed { is_cumulative });
    }
    if let count @ 1.. = pairs().filter(restarted).count() {
        warnings.push(LogWarning::CounterResets { count });
    }
    Parsed { rows: pairs().filter(|pair| !restarted(pair)).map(period).collect(), warnings }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Form = fn(u32, u32) -> String;

    fn counts(values: &[u32], line: Form, header: &str) -> (Vec<f64>, String) {
        let lines = (0..).zip(values).map(|(at, &value)| line(1_798_193_040 + 10 * at, value));
        let parsed =
            read_counts(&(header.to_owned() + &String::from_iter(lines)), None).unwrap().unwrap();
        (
            parsed.rows.iter().map(|period| period.count).collect(),
            String::from_iter(parsed.warnings.iter().map(ToString::to_string)),
        )
    }

    #[test]
    fn cumulative_and_resetting_counters_give_the_same_counts_in_every_form() {
        let forms: [(Form, &str); 4] = [
            (
                |time, n| {
                    format!(
                        "total.num.queries=9\ntime.now={time}.5\ntime.up=900.1\nnum.valops={n}\n"
                    )
                },
                "",
            ),
            (|time, n| format!("{time} num.valops={n}\n"), ""),
            (|time, n| format!("{time}\nnum.valops={n}\n"), ""),
            (|time, n| format!("{time};{n}\n"), "Time;num.valops\n"),
        ];
        for (line, header) in forms {
            for (values, kind) in
                [([100, 105, 108, 115, 116], "as cumulative"), ([100, 5, 3, 7, 1], "as resetting")]
            {
                let (counts, warnings) = counts(&values, line, header);
                assert!(counts == [5.0, 3.0, 7.0, 1.0] && warnings.contains(kind), "{counts:?}");
            }
        }
    }

    #[test]
    fn a_reset_of_a_cumulative_counter_is_a_gap() {
        let line = |time, n| format!("{time} num.valops={n}\n");
        let (counts, warnings) = counts(&[10, 11, 12, 13, 14, 1, 2, 3], line, "");
        assert!(counts == [1.0; 6] && warnings.contains("was reset"));
    }
}
