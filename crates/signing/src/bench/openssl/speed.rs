//! Reads costs from saved `openssl speed` output.

use std::collections::BTreeMap;

use dnsgauge_algorithms::{Catalogue, Cost, Figure, Operation, Source};

use super::NAMES;
use super::line::Line;

/// Times are printed with six decimals, so a shorter time than this can be wrong by over 1%.
const LEAST_SECONDS: f64 = 5e-5;

const REMEDY: &str = "save all that `openssl speed rsa ecdsa 2>&1` prints";

/// The costs in one file.
#[derive(Debug)]
pub struct Imported {
    /// One row for each algorithm and version. A repeated row counts as another run.
    pub costs: Vec<Cost>,
    /// Caveats about the costs.
    pub warnings: Vec<String>,
}

/// Why a file gives no usable costs.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}; {REMEDY}")]
pub struct SpeedError {
    line: usize,
    cause: String,
}

/// Where a rate was read. If an operation has rates from several places, the earliest variant wins.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Origin {
    Table,
    /// From 3.2, RSA is timed a second time, and listed with the post-quantum schemes.
    SecondTable,
    Progress,
    RoundedSeconds,
}

/// The rates, by version, by index in [`NAMES`] and by operation.
type Rates = BTreeMap<(Option<String>, usize, usize), Vec<(Origin, f64)>>;

#[derive(Default)]
struct Reader {
    rates: Rates,
    version: Option<String>,
    /// The number of child processes of `-multi`, whose rates the tables add up.
    children: u32,
    most_children: u32,
    in_other_table: bool,
    has_results: bool,
    has_nameless: bool,
    has_names: bool,
}

/// Reads the output of versions 1.0 to 4.x, with or without `-mr`.
pub fn read_speed(text: &str, source: Source) -> Result<Imported, SpeedError> {
    let mut reader = Reader::default();
    let mut lines = (1..).zip(text.lines().map(str::trim)).filter(|line| !line.1.is_empty());
    let quoted = |line: &str| format!("{:?}", line.chars().take(60).collect::<String>());
    for (line, text) in lines.clone() {
        let parsed = Line::parse(text);
        if parsed == Line::Damaged {
            return Err(SpeedError { line, cause: format!("{} is cut or altered", quoted(text)) });
        }
        reader.add(parsed);
    }
    let imported = reader.finish(source);
    if imported.costs.is_empty() {
        let (line, start) = lines.next().unwrap_or((1, ""));
        let cause = format!(
            "from {} on, nothing is an `openssl speed` result for a DNSSEC algorithm",
            quoted(start)
        );
        return Err(SpeedError { line, cause });
    }
    Ok(imported)
}

impl Reader {
    fn add(&mut self, line: Line) {
        let children = f64::from(self.children.max(1));
        match line {
            Line::Version(version) => {
                // The version precedes each table, so a version after some results starts another
                // run.
                self.children *= u32::from(!std::mem::take(&mut self.has_results));
                self.version = Some(version);
            }
            Line::Child(number) => {
                let earlier = if std::mem::take(&mut self.has_results) { 0 } else { self.children };
                self.children = earlier.max(number.saturating_add(1));
                self.most_children = self.most_children.max(self.children);
            }
            Line::Heading(is_of_signatures) => self.in_other_table = !is_of_signatures,
            Line::Row(_, rates) if self.in_other_table && rates.len() == 3 => {}
            Line::Row(name, rates) => {
                self.has_results = true;
                let origin = if rates.len() == 3 { Origin::SecondTable } else { Origin::Table };
                for (operation, rate) in rates {
                    self.note(name, operation, origin, rate / children);
                }
            }
            Line::Seconds(name, times) => {
                self.has_results = true;
                for (operation, seconds) in times {
                    let is_rough = seconds < LEAST_SECONDS;
                    let origin = if is_rough { Origin::RoundedSeconds } else { Origin::Table };
                    self.note(name, operation, origin, 1.0 / seconds / children);
                }
            }
            Line::Progress(name, operation, rate) => {
                self.has_names |= operation == Operation::Keygen;
                self.note(name, operation, Origin::Progress, rate);
            }
            Line::Nameless => self.has_nameless = true,
            Line::Damaged | Line::Other => {}
        }
    }

    fn note(&mut self, name: &str, operation: Operation, origin: Origin, rate: f64) {
        let place = NAMES.iter().position(|row| row.0 == name).unwrap_or_default();
        if rate > 0.0 && rate.is_finite() {
            let key = (self.version.clone(), place, operation as usize);
            self.rates.entry(key).or_default().push((origin, rate));
        }
    }

    fn finish(self, source: Source) -> Imported {
        let (catalogue, mut warnings) = (Catalogue::builtin(), Vec::new());
        let first_version = self.rates.keys().find_map(|key| key.0.clone()).or(self.version);
        let mut named = Rates::new();
        for ((version, place, operation), rates) in self.rates {
            let key = (version.or(first_version.clone()), place, operation);
            named.entry(key).or_default().extend(rates);
        }
        let mut costs: Vec<Cost> = Vec::new();
        for ((version, place, operation), rates) in named {
            let Ok(algorithm) = catalogue.find(NAMES[place].0) else { continue };
            let implementation = version.as_deref().unwrap_or("OpenSSL (version unknown)");
            let best = rates.iter().map(|rate| rate.0).min();
            let rates: Vec<_> = rates.iter().filter(|r| Some(r.0) == best).map(|r| r.1).collect();
            let (Some(figure), operation) = (Figure::of_runs(&rates), Operation::ALL[operation])
            else {
                continue;
            };
            if best == Some(Origin::RoundedSeconds) {
                warnings.push(format!(
                    "{} {}: `-mr` rounds its time to microseconds, so the rate may be off by {:.0}%",
                    algorithm.name,
                    operation.name(),
                    (figure.per_second * 5e-5).ceil()
                ));
            }
            let is_same = |cost: &Cost| {
                cost.algorithm == algorithm.name && cost.implementation == implementation
            };
            if !costs.last().is_some_and(is_same) {
                costs.push(Cost::new(&algorithm, implementation, source));
            }
            if let Some(cost) = costs.last_mut() {
                *cost.figure_mut(operation) = Some(figure);
            }
        }
        if self.most_children > 1 {
            let children = self.most_children;
            warnings
                .push(format!("it ran with -multi {children}, and rates are those of one process"));
        }
        if self.has_nameless && !self.has_names {
            warnings
                .push(format!("some `-mr` results name no algorithm and are left out; {REMEDY}"));
        }
        Imported { costs, warnings }
    }
}
