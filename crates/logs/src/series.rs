//! A table of a resolver's rates, and one of top-level domains.

use std::collections::HashMap;

use dnsgauge_profile::Rates;

use crate::table::{Column, Numbers, Table, Times};
use crate::{CellProblem, LineProblem, LogWarning, Parsed, TextError};

pub(crate) const TIME: Column =
    &["time", "epoch_second", "timestamp", "epoch", "datetime", "date_time", "time_now", "date"];

const SERIES: [Column; 6] = [
    TIME,
    &["queries"],
    &["responses"],
    &["signed_responses", "signedresponses"],
    &["signatures"],
    &["verifications", "validations"],
];

const TLDS: [Column; 2] = [
    &["domains", "size", "zone_size", "total_domains", "registrations"],
    &[
        "signed_share",
        "signed_percent",
        "signed",
        "signed_domains",
        "deployment",
        "share",
        "percent",
    ],
];

const TLD_NAME: Column = &["tld", "top_level_domain", "zone", "extension", "suffix", "name"];

const LONGER_UNITS: [&str; 9] = ["m", "min", "minute", "h", "hr", "hour", "d", "day", "window"];

/// A column that rises this many times in a row is taken for a cumulative counter.
pub(crate) const RISES_OF_A_COUNTER: usize = 10;

/// Reads events per second. None if the text is no such table.
pub fn read_series(text: &str) -> Result<Option<Parsed<Rates>>, TextError> {
    let Some(table) = Table::find(text, &SERIES)? else { return Ok(None) };
    for heading in (1..6).map(|column| table.heading(column)) {
        let lower = heading.to_lowercase();
        if lower.split(|c: char| !c.is_alphabetic()).any(|word| LONGER_UNITS.contains(&word)) {
            return Err(TextError::NotPerSecond { heading: heading.into() });
        }
    }
    let (times, numbers) = (Times::of(&table, 0)?, Numbers::of(&table, 1..6)?);
    let (mut rows, mut gaps) = (Vec::new(), Vec::new());
    table.for_each_row(|row| {
        let start = times.read(&row)?;
        let mut values = [None; 5];
        for (column, value) in (1..).zip(&mut values) {
            *value = numbers.read(&row, column)?;
        }
        match values.contains(&None) {
            true => gaps.push(row.line),
            false => rows.push(Rates { start, per_second: values.map(Option::unwrap_or_default) }),
        }
        Ok(())
    })?;
    let gaps =
        gaps.first().map(|&first| LogWarning::RowsWithEmptyCells { count: gaps.len(), first });
    let rises = |pair: &[Rates]| {
        pair[0].per_second.iter().zip(pair[1].per_second).all(|(a, b)| *a <= b)
            && pair[0].per_second[0] < pair[1].per_second[0]
    };
    let only_rises = rows.len() > RISES_OF_A_COUNTER && rows.windows(2).all(rises);
    let counters = only_rises.then_some(LogWarning::LooksCumulative);
    Ok(Some(Parsed { rows, warnings: gaps.into_iter().chain(counters).collect() }))
}

/// Reads the size of each TLD, and its signed share if that is known.
///
/// The share may be a fraction, a percentage or a number of domains.
pub fn read_tlds(text: &str) -> Result<Parsed<(f64, Option<f64>)>, TextError> {
    let table = Table::find(text, &TLDS)?;
    let mut table = table.ok_or_else(|| LineProblem::NoTldHeader.at(1))?;
    let names = table.add_names(TLD_NAME);
    if let Some(names) = names {
        refuse_repeated_names(&table, names)?;
    }
    let (numbers, heading) = (Numbers::of(&table, 0..2)?, table.heading(1).to_lowercase());
    let (mut largest, mut has_percent) =
        (0.0f64, heading.contains('%') || heading.contains("percent"));
    table.for_each_row(|row| {
        has_percent |= row.cell(1).ends_with('%');
        largest = largest.max(numbers.read(&row, 1)?.unwrap_or(0.0));
        Ok(())
    })?;
    let is_count = !has_percent
        && !heading.contains("share")
        && (heading.contains("domains") || largest > 100.0);
    let is_guess = !has_percent && !is_count && largest > 1.0;
    let (mut rows, mut sum, mut total) = (Vec::new(), 0.0, None);
    table.for_each_row(|row| {
        let domains =
            numbers.read(&row, 0)?.ok_or_else(|| row.error(0, CellProblem::MissingSize))?;
        // A total may have any label. No TLD with a long name is as large as all others together.
        let name = names.map(|column| row.cell(column).trim_matches('.'));
        let is_short = name.is_none_or(|name| (2..=3).contains(&name.len()));
        total = (rows.len() >= 2 && domains == sum && !is_short).then_some(row.line);
        sum += domains;
        let whole = if is_count {
            domains.max(1.0)
        } else if has_percent || is_guess {
            100.0
        } else {
            1.0
        };
        match numbers.read(&row, 1)?.map(|signed| signed / whole) {
            Some(share) if share > 1.0 => Err(row.error(1, CellProblem::ShareAboveOne)),
            share => {
                rows.push((domains, share));
                Ok(())
            }
        }
    })?;
    let total = total.map(|line| {
        rows.pop();
        LogWarning::TotalRow { row: line }
    });
    let guess = is_guess.then_some(LogWarning::SharesReadAsPercentages);
    let is_named = heading.contains("signed") || heading.contains("deployment");
    let column =
        (!is_named).then(|| LogWarning::SignedColumnGuessed { heading: table.heading(1).into() });
    Ok(Parsed { rows, warnings: guess.into_iter().chain(column).chain(total).collect() })
}

/// `nl`, `.nl` and `NL.` are one TLD, which would count twice. So are an A-label and its U-label
/// (RFC 5890 §2.3.2.1), and a table must therefore keep to one of those forms.
fn refuse_repeated_names(table: &Table<'_>, column: usize) -> Result<(), TextError> {
    let (mut first_rows, mut first_international) = (HashMap::new(), None);
    table.for_each_row(|row| {
        let name = row.cell(column).trim_matches(['.', '*']).to_lowercase();
        let is_a_label = name.contains("xn--");
        if is_a_label || name.chars().any(|c| !c.is_ascii() && c.is_alphabetic()) {
            let (first_is_a_label, first) =
                *first_international.get_or_insert((is_a_label, row.line));
            if is_a_label != first_is_a_label {
                return Err(row.error(column, CellProblem::MixedLabelForms { first_row: first }));
            }
        }
        let is_a_name = name.contains(char::is_alphabetic);
        match first_rows.insert(name, row.line).filter(|_| is_a_name) {
            Some(first_row) => Err(row.error(column, CellProblem::RepeatedTld { first_row })),
            None => Ok(()),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "time,queries,responses,signed_responses,signatures,verifications\n\
                         1798193040,1234.5,1100,200.25,440,80\n\
                         1798193160,900,850,150,330.125,0.5\n";

    fn rows(text: &str) -> Vec<Rates> {
        read_series(text).unwrap().unwrap().rows
    }

    #[test]
    fn a_table_as_people_save_it_reads_as_the_clean_one() {
        let european = CLEAN.replace(',', ";").replace('.', ",");
        let times = |a, b| CLEAN.replace("1798193040", a).replace("1798193160", b);
        for text in [
            european.replace("1234", "1.234").replace("1100", "1.100"),
            format!("sep=;\nLoad; December\n\n{european};;;;;\nTotal;2134,5\n"),
            CLEAN.replace(',', "\t").to_uppercase().replace('_', " "),
            CLEAN.replace("1234.5", "\"1,234.5\"").replace("queries", "Queries (1/s)"),
            CLEAN.replace(',', " , ").replace('\n', ",note\n\n"),
            CLEAN
                .replace("1100", "1.1E+03")
                .replace(",80\n", &format!(",80\n{}\n", CLEAN.lines().next().unwrap())),
            times("1798193040000", "1798193160000"),
            times("2026-12-25T10:04:00Z", "2026-12-25 11:06:00 +01:00"),
            times("25.12.2026 10:04", "25.12.2026 10:06"),
            times("12/25/2026 10:04:00 AM", "12/25/26 10:06 AM"),
            times("25-Dec-2026 10:04", "\"Dec 25, 2026 10:06\""),
            times("46381.4194444444", "46381.4208333333"),
        ] {
            assert_eq!(rows(&text), rows(CLEAN), "{text}");
        }
        assert_eq!(rows(CLEAN)[1].per_second, [900.0, 850.0, 150.0, 330.125, 0.5]);
    }

    #[test]
    fn what_is_ambiguous_or_wrong_is_named_by_row_and_column() {
        let header = CLEAN.lines().next().unwrap();
        let dates = format!("{header}\n01/02/2026,1,1,1,1,1\n02/03/2026,1,1,1,1,1");
        for (text, expected) in [
            (
                format!("{}\n\n1;1,234;5;5;5;5", header.replace(',', ";")),
                "row 3, column 2 (queries): \"1,234\" may",
            ),
            (dates, "row 2, column 1 (time): \"01/02/2026\" may have the day"),
            (CLEAN.replace("850", "lots"), "row 3, column 3 (responses)"),
            (CLEAN.replace("queries", "queries/min"), "is not per second"),
            (CLEAN.replace("850", "-1"), "below zero"),
            (CLEAN.replace("850", "inf"), "is no number"),
            (CLEAN.replace("850", "\"8,5\""), "is no number"),
            (CLEAN.replace("0.5", "0,5"), "line 3: the row has 7 cells"),
            (CLEAN.replace("1798193160", "noon"), "row 3, column 1"),
            (
                CLEAN.replace("signatures", "rrsigs"),
                "line 1: the header has no column `signatures`",
            ),
        ] {
            let message = read_series(&text).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
        let warnings = read_series(&CLEAN.replace("850", "")).unwrap().unwrap().warnings;
        assert_eq!(warnings, [LogWarning::RowsWithEmptyCells { count: 1, first: 3 }]);
    }

    #[test]
    fn a_signed_share_is_a_fraction_a_percentage_or_a_count() {
        for (heading, signed) in
            [("signed_share", "0.25"), ("Signed", "25%"), ("signed (%)", "25"), ("signed", "500")]
        {
            let text = format!("tld,domains,share,{heading}\nnl,2000,0.9,{signed}\nno,10,0.1,\n");
            assert_eq!(read_tlds(&text).unwrap().rows, [(2000.0, Some(0.25)), (10.0, None)]);
        }
    }
}
