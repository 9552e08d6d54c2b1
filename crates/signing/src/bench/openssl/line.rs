//! One line of `openssl speed` output.
//!
//! Tables gained columns in 3.2. With `-mr`, version 1.0 gives seconds where later ones give rates,
//! and 4.0 numbers its lines anew.

use dnsgauge_algorithms::Operation::{self, Keygen, Sign, VerifyKept};

use super::catalogue_name;

/// What a line says.
#[derive(Debug, PartialEq)]
pub enum Line {
    /// The library and its version.
    Version(String),
    /// `-multi` started the child with this number.
    Child(u32),
    /// The heading of a table, and whether the table is about signatures.
    Heading(bool),
    /// A row of a table, with the summed rates of all child processes.
    Row(&'static str, Vec<(Operation, f64)>),
    /// The same row from version 1.0 with `-mr`, in seconds with six decimals.
    Seconds(&'static str, Vec<(Operation, f64)>),
    /// The rate of one child process, from the progress lines that `-mr` prints on standard error.
    Progress(&'static str, Operation, f64),
    /// A result of `-mr` whose algorithm is named only in the progress lines.
    Nameless,
    /// The line starts like a row of a table, and cannot be read as one.
    Damaged,
    Other,
}

impl Line {
    pub fn parse(line: &str) -> Self {
        let words: Vec<&str> = line.split_whitespace().collect();
        let is_version = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
        match words[..] {
            [name @ ("OpenSSL" | "LibreSSL"), version, ..] if is_version(version) => {
                Self::Version(format!("{name} {version}"))
            }
            ["version:", version] if is_version(version) => {
                Self::Version(format!("OpenSSL {version}"))
            }
            ["Forked", "child", number] => number.parse().map_or(Self::Other, Self::Child),
            [.., last] if last.ends_with("/s") => Self::Heading(words.contains(&"verify/s")),
            [fields] if fields.starts_with('+') => {
                Self::machine_readable(&Vec::from_iter(fields.split(':')))
            }
            ["rsa", bits, "bits", ref values @ ..] => {
                Self::row(&format!("rsa{bits}"), values, &[4, 8])
            }
            [_, "bit" | "bits", "ecdsa" | "EdDSA" | "EC", curve, ref values @ ..] => {
                Self::row(curve.trim_matches(['(', ')']), values, &[4])
            }
            [name, first, ..] if is_version(first) => Self::row(name, &words[1..], &[6]),
            _ => Self::Other,
        }
    }

    /// Reads a row. The first half of its values are times, and the second half are the same as
    /// rates.
    fn row(name: &str, values: &[&str], lengths: &[usize]) -> Self {
        let Some(name) = catalogue_name(name) else { return Self::Other };
        let (times, rates) = values.split_at(values.len() / 2);
        let is_time = |time: &&str| time.strip_suffix('s').and_then(number).is_some();
        let operations: &[_] =
            if values.len() == 6 { &[Keygen, Sign, VerifyKept] } else { &[Sign, VerifyKept] };
        match numbers(rates) {
            Some(rates) if lengths.contains(&values.len()) && times.iter().all(is_time) => {
                Self::Row(name, operations.iter().copied().zip(rates).collect())
            }
            _ => Self::Damaged,
        }
    }

    fn machine_readable(fields: &[&str]) -> Self {
        // Brainpool and binary curves have the same sizes as the NIST curves, but higher indexes.
        let is_nist = |index: &str| index.parse().is_ok_and(|index: u8| index <= 5);
        let (name, values) = match *fields {
            ["+F2", _, bits, ref values @ ..] => (format!("rsa{bits}"), values),
            ["+F4", index, bits @ ("256" | "384"), ref values @ ..] if is_nist(index) => {
                (format!("ecdsap{bits}"), values)
            }
            ["+F4", _, "253", ref values @ ..] => ("ed25519".into(), values),
            ["+F4", _, "456", ref values @ ..] => ("ed448".into(), values),
            ["+F6", _, _, name, ref values @ ..] => (name.into(), values),
            ["+F9" | "+F10", _, _, _, _] => return Self::Nameless,
            ["+R2", count, bits, seconds] => {
                return Self::progress(&format!("rsa{bits}"), VerifyKept, count, seconds);
            }
            ["+R18", count, name, seconds] => return Self::progress(name, Keygen, count, seconds),
            ["+R19", count, name, seconds] => return Self::progress(name, Sign, count, seconds),
            ["+R20", count, name, seconds] => {
                return Self::progress(name, VerifyKept, count, seconds);
            }
            _ => return Self::Other,
        };
        let Some(name) = catalogue_name(&name) else { return Self::Other };
        match numbers(values).as_deref() {
            // No machine needs a second for one of these verifications, so a value below 1 is a
            // time and any other is a rate.
            Some(&[sign, verify]) if verify < 1.0 => {
                Self::Seconds(name, vec![(Sign, sign), (VerifyKept, verify)])
            }
            Some(&[sign, verify] | &[sign, verify, _, _]) => {
                Self::Row(name, vec![(Sign, sign), (VerifyKept, verify)])
            }
            _ => Self::Damaged,
        }
    }

    fn progress(name: &str, operation: Operation, count: &str, seconds: &str) -> Self {
        match (catalogue_name(name), number(count).zip(number(seconds))) {
            (Some(name), Some((count, seconds))) => {
                Self::Progress(name, operation, count / seconds)
            }
            (Some(_), None) => Self::Damaged,
            (None, _) => Self::Other,
        }
    }
}

/// Reads a number. OpenSSL prints `inf` for what it could not time, and that is accepted.
fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|&value| value >= 0.0)
}

fn numbers(texts: &[&str]) -> Option<Vec<f64>> {
    texts.iter().copied().map(number).collect()
}
