//! One report: one metric of one service, over one period.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::error::{ReportError, ReportProblem};
use super::yaml::{Entry, Value};
use super::{BIN_BYTES, MAX_COUNT, OPEN_BIN};

const VERSIONS: [&str; 5] = ["rssac002v1", "rssac002v2", "rssac002v3", "rssac002v4", "rssac002v5"];

/// In the order of their numbers (RFC 1035 §4.1.1).
const RCODES: [&str; 6] = ["NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"];

/// The start of the year 2100.
const LAST_SECOND: u64 = 4_102_444_800;
const LONGEST_PERIOD: u64 = 366 * 86_400;

/// Counts by the number of their bin, or by their rcode.
pub(super) type Table = BTreeMap<u16, u64>;

pub(super) struct Report {
    pub service: String,
    pub start: u64,
    /// The first second after the period. Reports from version 3 on do not state it.
    pub end: Option<u64>,
    pub metric: Metric,
}

/// The metrics that a forecast uses. Each pair is of UDP and of TCP.
#[derive(PartialEq)]
pub(super) enum Metric {
    Sizes {
        requests: [Table; 2],
        responses: [Table; 2],
    },
    /// Each count is of IPv4 and of IPv6.
    Volume {
        queries: [Option<[u64; 2]>; 2],
        responses: [Option<[u64; 2]>; 2],
    },
    Rcodes(Table),
}

/// The top level of a document.
struct Keys<'a> {
    entries: &'a [Entry],
    line: usize,
}

impl Report {
    /// None for an empty document, and for a metric that says nothing about responses.
    pub fn read(document: &Value, line: usize) -> Result<Option<Self>, ReportError> {
        let keys = match document {
            Value::Empty => return Ok(None),
            Value::Mapping(entries) => Keys { entries, line },
            _ => return Err(ReportProblem::NotStatistics.at(line)),
        };
        if keys.get("metric").or(keys.get("start-period")).is_none() {
            return Err(ReportProblem::NotStatistics.at(line));
        }
        check_unique(keys.entries)?;
        let metric = match keys.required("metric")?.0.to_ascii_lowercase().as_str() {
            "traffic-sizes" => keys.sizes()?,
            "traffic-volume" => keys.volume()?,
            "rcode-volume" => keys.rcodes()?,
            _ => return Ok(None),
        };
        if let Some((version, line)) = keys.text("version")
            && !VERSIONS.iter().any(|known| known.eq_ignore_ascii_case(version))
        {
            return Err(ReportProblem::Version(version.into()).at(line));
        }
        let (service, line) = keys.required("service")?;
        if service.len() > 255 || service.chars().any(char::is_control) {
            return Err(ReportProblem::Service(service.into()).at(line));
        }
        let start = second(keys.required("start-period")?)?;
        let end = keys.text("end-period").map(|text| end_of_period(start, text)).transpose()?;
        let service = service.strip_suffix('.').filter(|it| !it.is_empty()).unwrap_or(service);
        Ok(Some(Self { service: service.to_lowercase(), start, end, metric }))
    }
}

impl<'a> Keys<'a> {
    fn get(&self, key: &str) -> Option<&'a Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// The text of a key, with its line.
    fn text(&self, key: &str) -> Option<(&'a str, usize)> {
        match self.get(key)? {
            Entry { value: Value::Text(text), line, .. } => Some((text, *line)),
            _ => None,
        }
    }

    fn required(&self, key: &'static str) -> Result<(&'a str, usize), ReportError> {
        self.text(key).ok_or(ReportProblem::MissingKey(key).at(self.line))
    }

    fn sizes(&self) -> Result<Metric, ReportError> {
        if let Some(stray) = self.entries.iter().find(|entry| bin(&entry.key, true).is_some()) {
            return Err(ReportProblem::StrayBin(stray.key.clone()).at(stray.line));
        } else if self.get("udp-response-sizes").is_none() {
            return Err(ReportProblem::MissingKey("udp-response-sizes").at(self.line));
        }
        Ok(Metric::Sizes {
            requests: [self.histogram("udp-request-sizes")?, self.histogram("tcp-request-sizes")?],
            responses: [
                self.histogram("udp-response-sizes")?,
                self.histogram("tcp-response-sizes")?,
            ],
        })
    }

    fn histogram(&self, key: &'static str) -> Result<Table, ReportError> {
        let entries = match self.get(key) {
            None | Some(Entry { value: Value::Empty, .. }) => return Ok(Table::new()),
            Some(Entry { value: Value::Mapping(entries), .. }) => entries,
            Some(other) => return Err(ReportProblem::NotAHistogram(key).at(other.line)),
        };
        check_unique(entries)?;
        let mut table = Table::new();
        for entry in entries {
            let bin = bin(&entry.key, key.contains("request"));
            let bin = bin.ok_or_else(|| ReportProblem::Bin(entry.key.clone()).at(entry.line))?;
            add(&mut table, bin, count(entry)?.unwrap_or(0));
        }
        Ok(table)
    }

    fn volume(&self) -> Result<Metric, ReportError> {
        let both = |what: &str| {
            let of = |family| self.get(&format!("dns-{what}-{family}")).map_or(Ok(None), count);
            Ok(of("ipv4")?.zip(of("ipv6")?).map(Into::into))
        };
        Ok(Metric::Volume {
            queries: [both("udp-queries-received")?, both("tcp-queries-received")?],
            responses: [both("udp-responses-sent")?, both("tcp-responses-sent")?],
        })
    }

    /// Some operators put the rcodes under the key `rcodes`, and the others beside it.
    fn rcodes(&self) -> Result<Metric, ReportError> {
        let nested = match self.get("rcodes") {
            Some(Entry { value: Value::Mapping(entries), .. }) => &entries[..],
            Some(Entry { value: Value::Other, line, .. }) => {
                return Err(ReportProblem::Nested.at(*line));
            }
            _ => &[],
        };
        check_unique(nested)?;
        let mut table = Table::new();
        for entry in self.entries.iter().chain(nested) {
            let named = RCODES.iter().position(|name| name.eq_ignore_ascii_case(&entry.key));
            let Some(rcode) = named.map(|it| it as u16).or(entry.key.parse().ok()) else {
                continue;
            };
            match count(entry)? {
                Some(count) => add(&mut table, rcode, count),
                // Without NOERROR or NXDOMAIN, the shares of the others would be far too large.
                None if matches!(rcode, 0 | 3) => return Ok(Metric::Rcodes(Table::new())),
                None => {}
            }
        }
        Ok(Metric::Rcodes(table))
    }
}

pub(super) fn add(table: &mut Table, key: u16, count: u64) {
    if count > 0 {
        let sum = table.entry(key).or_default();
        *sum = sum.saturating_add(count);
    }
}

fn check_unique(entries: &[Entry]) -> Result<(), ReportError> {
    let mut seen = HashSet::new();
    match entries.iter().find(|entry| !seen.insert(&entry.key)) {
        Some(entry) => Err(ReportProblem::RepeatedKey(entry.key.clone()).at(entry.line)),
        None => Ok(()),
    }
}

/// The number of a bin such as `1024-1039`. The last bin of responses starts at 4,096 bytes and
/// takes in any later ones. That of requests starts at 288.
fn bin(range: &str, is_request: bool) -> Option<u16> {
    let (first, last) = range.split_once('-')?;
    let (first, last) = (first.trim().parse::<u16>().ok()?, last.trim());
    let number = (first / BIN_BYTES).min(OPEN_BIN);
    let may_be_open = number == OPEN_BIN || is_request;
    let is_valid = match last.parse::<u32>() {
        Ok(last) if may_be_open => last >= first.into(),
        Ok(last) => last == u32::from(first) + u32::from(BIN_BYTES - 1),
        Err(_) => last.is_empty() && may_be_open,
    };
    (is_valid && first.is_multiple_of(BIN_BYTES)).then_some(number)
}

fn count(entry: &Entry) -> Result<Option<u64>, ReportError> {
    let text = match &entry.value {
        Value::Empty => return Ok(None),
        Value::Text(text) => text,
        _ => return Err(ReportProblem::Nested.at(entry.line)),
    };
    let count = text.strip_suffix(".0").unwrap_or(text).parse().ok().filter(|&it| it <= MAX_COUNT);
    count.map(Some).ok_or_else(|| ReportProblem::Count(text.clone()).at(entry.line))
}

/// YAML allows a space before the offset, and takes a time without one as UTC.
fn second((text, line): (&str, usize)) -> Result<u64, ReportError> {
    let joined = text.replace(" Z", "Z").replace(" +", "+").replace(" -", "-").replace(" UTC", "Z");
    let in_utc = || TimeZone::UTC.to_timestamp(joined.parse::<DateTime>().ok()?).ok();
    let time = joined.parse::<Timestamp>().ok().or_else(in_utc);
    let second = time.and_then(|it| it.as_second().try_into().ok()).filter(|&it| it < LAST_SECOND);
    second.ok_or_else(|| ReportProblem::Time(text.into()).at(line))
}

/// Reports name the last second of their period, as in 23:59:59.
fn end_of_period(start: u64, text: (&str, usize)) -> Result<u64, ReportError> {
    let length = second(text)?.saturating_sub(start);
    match length + u64::from(length % 60 == 59) {
        length @ 1..=LONGEST_PERIOD => Ok(start + length),
        _ => Err(ReportProblem::Period.at(text.1)),
    }
}
