//! The range of one resolver's verifications, from the weakness of the evidence.

use dnsgauge_profile::{CapturedResolver, Profile, Resolver, Workload};
use dnsgauge_software::{Recognition, ResolverSoftware};
use serde::Serialize;

use super::own_exchanges::failed_retries;
use crate::traffic::{Coverage, SAMPLING_ERRORS};

/// The error of the rules themselves. In the lab they stay within half of this.
const MARGIN: f64 = 0.08;

/// A range whose ends differ by a larger factor is of no use, so it is narrowed to this.
const WIDEST: f64 = 6.0;

/// An estimate with its range.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
pub struct Range {
    /// The best guess.
    pub estimate: u64,
    /// The fewest that the evidence allows.
    pub low: u64,
    /// The most that it allows.
    pub high: u64,
}

/// What widens a range, besides the evidence of each RRset.
#[derive(Clone, Copy)]
pub(super) struct Uncertainty {
    /// How many packets each captured one stood for.
    sample_factor: f64,
    /// The share of what a resolver received that it may have dropped unverified.
    abandoned: f64,
    /// The most that it can have received, as a multiple of what was captured.
    received_at_most: f64,
}

impl Uncertainty {
    pub fn of(profile: &Profile, coverage: &Coverage) -> Self {
        let (sample_factor, received_at_most) = (coverage.factor(), coverage.upstream_at_most());
        // In a sample, most truncated replies lack their retry anyway.
        let failed = failed_retries(profile).filter(|_| sample_factor == 1.0);
        Self { sample_factor, abandoned: failed.unwrap_or(0.0), received_at_most }
    }
}

/// The rules that one resolver's verifications are inferred by.
pub(super) struct Rules {
    /// The software that it may be.
    pub possible: Vec<Resolver>,
    /// The one of them that verifies most, so that the verdict goes by the worse end.
    pub applied: Resolver,
}

impl Rules {
    pub fn of(resolver: &CapturedResolver, named: Option<Resolver>) -> Self {
        let possible = match named {
            Some(named) => vec![named],
            None => Vec::from_iter(Recognition::of(&resolver.traffic.features).candidates),
        };
        Self::among(possible, &resolver.traffic.work)
    }

    pub fn among(possible: Vec<Resolver>, work: &Workload) -> Self {
        let highest = possible.iter().copied().max_by_key(|&it| work[it].estimate);
        Self { applied: highest.unwrap_or(Resolver::Unbound), possible }
    }
}

/// The most verifications that the received RRSIGs allow. Software that verifies keys twice can make
/// more than it received, above all as a forwarder, which gets hardly any RRSIG that it does not need.
pub(super) fn most(work: &Workload, software: Resolver) -> f64 {
    work.signatures as f64 * f64::from(ResolverSoftware::of(software).verifying.key_passes)
}

impl Range {
    /// One resolver's estimate, in a range that spans all software that it may be. Also whether the
    /// range was narrowed.
    pub(super) fn of(work: &Workload, rules: &Rules, uncertainty: Uncertainty) -> (Self, bool) {
        let Uncertainty { sample_factor, abandoned, received_at_most } = uncertainty;
        let estimate = work[rules.applied].estimate.count().min(most(work, rules.applied)).round();
        let chance = SAMPLING_ERRORS * ((sample_factor - 1.0) / estimate.max(1.0)).sqrt();
        let bound = rules.possible.iter().map(|&each| most(work, each)).fold(estimate, f64::max);
        let (margin, bound) = (MARGIN + chance, (bound * (1.0 + chance)).floor());
        let spans = || rules.possible.iter().map(|&each| work[each]);
        let low =
            spans().map(|span| span.low.count() * (1.0 - margin).max(0.0) * (1.0 - abandoned));
        let high = spans().map(|span| span.high.count() * (1.0 + margin));
        let (low, high) = (low.fold(estimate, f64::min), high.fold(estimate, f64::max));
        let (low, high) = (low.floor(), high.ceil().min(bound));
        // Too low a `high` is the costlier mistake, so `low` is raised first.
        let raised = low.max((high / WIDEST).ceil()).min(estimate);
        let range = Self {
            estimate: estimate as u64,
            low: raised as u64,
            high: (high.min(raised * WIDEST) * received_at_most).ceil() as u64,
        };
        (range, high > low * WIDEST)
    }

    pub(super) fn add(&mut self, other: Self) {
        self.estimate = self.estimate.saturating_add(other.estimate);
        self.low = self.low.saturating_add(other.low);
        self.high = self.high.saturating_add(other.high);
    }
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::Resolver::{Knot, Pdns};
    use dnsgauge_profile::{Span, Thousandths};

    use super::*;

    #[test]
    fn a_range_keeps_to_what_the_signatures_allow_and_within_six_times() {
        for (software, [low, estimate, high], signatures, expected, is_narrowed) in [
            (Pdns, [100, 100, 100], 500, [92, 100, 108], false),
            (Pdns, [100, 200, 200], 150, [92, 150, 150], false),
            (Pdns, [0, 300, 1000], 900, [150, 300, 900], true),
            (Pdns, [0, 10, 1000], 900, [10, 10, 60], true),
            (Pdns, [0, 0, 0], 7, [0, 0, 0], false),
            // As a forwarder, Knot Resolver made 1,801 verifications here.
            (Knot, [1706; 3], 1723, [1569, 1706, 1843], false),
        ] {
            let mut total = Workload::default();
            total.signatures = signatures;
            let [low, estimate, high] = [low, estimate, high].map(|n| Thousandths(n * 1000));
            total[software] = Span { low, estimate, high };
            let rules = Rules::among(vec![software], &total);
            let (range, narrowed) = Range::of(
                &total,
                &rules,
                Uncertainty { sample_factor: 1.0, abandoned: 0.0, received_at_most: 1.0 },
            );
            assert_eq!(
                ([range.low, range.estimate, range.high], narrowed),
                (expected, is_narrowed)
            );
        }
    }
}
