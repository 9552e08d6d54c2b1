//! Adds up the reports of many periods and services.

use std::collections::{BTreeMap, BTreeSet};

use super::error::{SumError, SumWarning};
use super::report::{Metric, Report, Table, add};
use super::{MAX_COUNT, OPEN_BIN, Reports};

const DAY: u64 = 86_400;

/// The sizes and the volume are counted apart, and differ by up to one response in this many.
const USUAL_DIFFERENCE_ONE_IN: u64 = 50;

/// The sum of all reports.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The names of the services.
    pub services: Vec<String>,
    /// The periods, in order. Every service reports each of them.
    pub periods: Vec<Period>,
    /// The responses in each bin, over UDP and over TCP.
    pub responses: [Vec<u64>; 2],
    /// The requests in each bin, over both.
    pub requests: Vec<u64>,
    /// The queries, if every report counts them.
    pub queries: Option<u64>,
    /// The responses by rcode, in the periods that report them.
    pub rcodes: BTreeMap<u16, u64>,
    /// The share of UDP responses that went over IPv6, if it is reported.
    pub ipv6_share: Option<f64>,
    /// What was left out or corrected.
    pub warnings: Vec<SumWarning>,
}

/// The time that one report covers.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Period {
    /// Its first second, since 1970.
    pub start: u64,
    /// The first second after it.
    pub end: u64,
    /// The responses of all services.
    pub responses: u64,
}

/// The metrics of one service in one period. Each pair is of UDP and of TCP.
struct Metrics<'a> {
    service: &'a str,
    start: u64,
    end: Option<u64>,
    requests: &'a [Table; 2],
    responses: &'a [Table; 2],
    queries: [Option<[u64; 2]>; 2],
    sent: [Option<[u64; 2]>; 2],
    rcodes: Option<&'a Table>,
}

/// The counts that show how well the metrics agree.
#[derive(Default)]
struct Totals {
    in_sizes: u64,
    in_volume: u64,
    difference: u64,
    tcp_without_sizes: u64,
    udp_by_family: [u64; 2],
}

impl Reports {
    /// Adds up the periods for which every service reports its sizes. In any other, the sum of their
    /// rates would be too low.
    pub fn sum(&self) -> Result<Statistics, SumError> {
        let mut warnings = Vec::from_iter(self.repeated.first().map(|first| {
            SumWarning::Repeated { count: self.repeated.len(), first: first.clone() }
        }));
        let (mut usable, mut unusable) = (Vec::new(), Vec::new());
        for (key, reports) in &self.by_period {
            match Metrics::of(reports.iter().map(|it| &it.0)) {
                Some(metrics) => usable.push(metrics),
                None => unusable.push(key),
            }
        }
        warnings.extend(unusable.first().map(|(service, start)| SumWarning::WithoutSizes {
            count: unusable.len(),
            service: service.clone(),
            start: *start,
        }));
        let services = BTreeSet::from_iter(usable.iter().map(|it| it.service));
        let (common, partial): (Vec<_>, Vec<_>) =
            by_period(&usable)?.into_iter().partition(|it| it.1.len() == services.len());
        if usable.is_empty() {
            return Err(SumError::NoSizes);
        } else if common.is_empty() {
            return Err(SumError::NoCommonPeriod(services.len()));
        }
        warnings.extend(
            partial.first().map(|&((start, _), _)| SumWarning::NotOfAllServices {
                count: partial.len(),
                start,
            }),
        );
        let gaps = Vec::from_iter(common.windows(2).filter(|pair| pair[0].0.1 < pair[1].0.0));
        warnings.extend(
            gaps.first().map(|it| SumWarning::Gaps { count: gaps.len(), start: it[0].0.1 }),
        );

        let bins = vec![0; usize::from(OPEN_BIN) + 1];
        let mut sum = Statistics {
            services: services.into_iter().map(Into::into).collect(),
            responses: [bins.clone(), bins.clone()],
            requests: bins,
            queries: Some(0),
            warnings,
            ..Statistics::default()
        };
        let mut totals = Totals::default();
        for ((start, end), all) in common {
            let responses = total(all.iter().map(|metrics| sum.add(metrics, &mut totals)));
            sum.periods.push(Period { start, end, responses });
        }
        if total(sum.periods.iter().map(|it| it.responses)) > MAX_COUNT {
            return Err(SumError::TooMany);
        }
        sum.conclude(&totals);
        Ok(sum)
    }
}

impl Statistics {
    /// Returns the responses that were added.
    fn add(&mut self, metrics: &Metrics<'_>, totals: &mut Totals) -> u64 {
        let (mut added, mut queries) = (0u64, Some(0u64));
        for transport in 0..2 {
            let (sizes, requests) = (&metrics.responses[transport], &metrics.requests[transport]);
            let in_sizes = total(sizes.values().copied());
            let in_volume = metrics.sent[transport].map(total).filter(|&it| it > 0);
            let wanted = in_volume.unwrap_or(in_sizes);
            if in_sizes == 0 {
                increase(&mut totals.tcp_without_sizes, wanted);
            } else {
                increase(&mut totals.in_sizes, in_sizes);
                increase(&mut totals.in_volume, wanted);
                increase(&mut totals.difference, wanted.abs_diff(in_sizes));
                increase(&mut added, wanted);
            }
            // Scaling the running sum keeps the total exact.
            let (mut read, mut given) = (0u64, 0);
            for (&bin, &count) in sizes {
                increase(&mut read, count);
                let due = (u128::from(read) * u128::from(wanted) / u128::from(in_sizes)) as u64;
                increase(&mut self.responses[transport][usize::from(bin)], due - given);
                given = due;
            }
            for (&bin, &count) in requests {
                increase(&mut self.requests[usize::from(bin)], count);
            }
            let received = metrics.queries[transport].map(total).filter(|&it| it > 0);
            let received = received.unwrap_or_else(|| total(requests.values().copied()));
            let is_known = received > 0 || wanted == 0;
            queries = queries.filter(|_| is_known).map(|sum| sum.saturating_add(received));
        }
        self.queries = self.queries.zip(queries).map(|(sum, more)| sum.saturating_add(more));
        for (sum, count) in totals.udp_by_family.iter_mut().zip(metrics.sent[0].unwrap_or([0; 2])) {
            increase(sum, count);
        }
        for (&rcode, &count) in metrics.rcodes.into_iter().flatten() {
            add(&mut self.rcodes, rcode, count);
        }
        added
    }

    fn conclude(&mut self, totals: &Totals) {
        let Totals { in_sizes, in_volume, difference, tcp_without_sizes, udp_by_family } = *totals;
        if difference > in_volume / USUAL_DIFFERENCE_ONE_IN {
            self.warnings.push(SumWarning::Scaled { in_sizes, in_volume });
        }
        if tcp_without_sizes > 0 {
            self.warnings.push(SumWarning::TcpWithoutSizes { count: tcp_without_sizes });
        }
        let udp = total(udp_by_family);
        self.ipv6_share = (udp > 0).then(|| udp_by_family[1] as f64 / udp as f64);
    }
}

impl<'a> Metrics<'a> {
    /// None without the sizes of UDP responses.
    fn of(reports: impl Iterator<Item = &'a Report> + Clone) -> Option<Self> {
        let mut metrics = reports.clone().find_map(|report| match &report.metric {
            Metric::Sizes { requests, responses } if !responses[0].is_empty() => Some(Self {
                service: &report.service,
                start: report.start,
                end: report.end,
                requests,
                responses,
                queries: [None; 2],
                sent: [None; 2],
                rcodes: None,
            }),
            _ => None,
        })?;
        for report in reports {
            metrics.end = metrics.end.or(report.end);
            match &report.metric {
                Metric::Volume { queries, responses } => {
                    (metrics.queries, metrics.sent) = (*queries, *responses);
                }
                Metric::Rcodes(table) => metrics.rcodes = Some(table),
                Metric::Sizes { .. } => {}
            }
        }
        Some(metrics)
    }
}

type ByPeriod<'a, 'b> = BTreeMap<(u64, u64), Vec<&'a Metrics<'b>>>;

/// Groups metrics, which are in order of service and start, by their start and end.
///
/// A period that states no end lasts a day. If a service reports more often, as dnscap's plugin
/// does, each period lasts for the usual time between two of its reports. One that starts well within
/// another's period is refused, since its length would be a guess.
fn by_period<'a, 'b>(all: &'a [Metrics<'b>]) -> Result<ByPeriod<'a, 'b>, SumError> {
    let mut periods = ByPeriod::new();
    for of_service in all.chunk_by(|a, b| a.service == b.service) {
        let (usual, mut covered_until) = (usual_length(of_service), 0);
        for (index, metrics) in of_service.iter().enumerate() {
            let Metrics { service, start, end, .. } = *metrics;
            let next = of_service.get(index + 1).map(|it| it.start);
            let a_little_early = start + usual - usual / 10..start + usual;
            let end = end.or(next.filter(|next| a_little_early.contains(next)));
            if start < covered_until {
                return Err(SumError::Overlap { service: service.into(), start });
            }
            covered_until = end.unwrap_or(start + usual);
            periods.entry((start, covered_until)).or_default().push(metrics);
        }
    }
    Ok(periods)
}

fn usual_length(reports: &[Metrics<'_>]) -> u64 {
    let at_midnight = reports.iter().filter(|it| it.start.is_multiple_of(DAY)).count();
    let mut gaps = Vec::from_iter(reports.windows(2).map(|it| it[1].start - it[0].start));
    gaps.sort_unstable();
    let median = gaps.get(gaps.len().saturating_sub(1) / 2);
    median.filter(|_| 2 * at_midnight <= reports.len()).map_or(DAY, |&gap| gap.min(DAY))
}

fn total(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

fn increase(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}
