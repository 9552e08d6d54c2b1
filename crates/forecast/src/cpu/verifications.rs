//! Today's verifications: one estimate with its range, and what it is made of.

use std::collections::BTreeMap;

use dnsgauge_algorithms::Catalogue;
use dnsgauge_profile::{Clue, Counters, KeyClass, KeyRole, Level, Profile, Resolver, Workload};
use serde::{Serialize, Serializer};

use crate::Window;
use crate::traffic::key_type;

/// What the rules themselves may miss. In the lab they stay within half of this.
const MARGIN: f64 = 0.08;

/// A range wider than this says nothing, so its ends are drawn in.
const WIDEST: f64 = 6.0;

/// The verifications that the resolver in view is inferred to have made.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verifications {
    /// The best guess and its range.
    #[serde(flatten)]
    pub range: Range,
    /// In the busiest second.
    pub peak_per_second: f64,
    /// Over the whole capture.
    pub mean_per_second: f64,
    /// The RRSIGs that the resolver received, which is the most that it can have verified.
    pub all_signatures: u64,
    /// The resolver whose rules gave the estimate.
    pub resolver: Resolver,
    /// Whether it was chosen for having the highest estimate, as none was named.
    pub resolver_is_assumed: bool,
    /// What the rules of each resolver give.
    pub by_resolver: BTreeMap<Resolver, Range>,
    /// By root, TLD and lower zones.
    pub by_level: Vec<Part>,
    /// By KSK and ZSK.
    pub by_role: Vec<Part>,
    /// By both.
    pub by_level_and_role: Vec<Part>,
    /// By algorithm and key size.
    pub by_algorithm: Vec<Part>,
    /// The mean rate in each window of `traffic.over_time`.
    pub per_second: Vec<f64>,
    /// Whether the ends of the range were drawn in.
    #[serde(skip)]
    pub(crate) is_narrowed: bool,
    /// Below one if the rules gave more than there were signatures.
    #[serde(skip)]
    scale: f64,
}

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

/// The verifications of some keys.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Part {
    /// What the keys have in common.
    pub name: String,
    /// Their verifications.
    pub estimate: f64,
    /// Their share of all verifications.
    pub share: Option<f64>,
    /// Their RRSIGs.
    pub all_signatures: u64,
}

impl Verifications {
    /// None if no resolver is in view, or if its signatures were not captured.
    pub fn infer(profile: &Profile, named: Option<Resolver>, windows: &[Window]) -> Option<Self> {
        let total = profile.verifications.total();
        if profile.verifications.clues.get(Clue::Captures) == 0
            || profile.lacks_records()
            || super::is_mostly_cut(profile)
        {
            return None;
        }
        let highest = Resolver::ALL.into_iter().max_by_key(|&resolver| total[resolver].estimate);
        let resolver = named.or(highest)?;
        let (range, is_narrowed) = match named {
            Some(_) => Range::of(&total, resolver, &[resolver]),
            None => Range::of(&total, resolver, &Resolver::ALL),
        };
        let scale = (total.signatures as f64 / total[resolver].estimate.count()).min(1.0);
        let rate = |counters: &Counters| counters.verifications(resolver) * scale;
        let parts = |name: &dyn Fn(&KeyClass) -> String| parts(profile, resolver, scale, name);
        let level = |class: &KeyClass| match class.zone.level {
            Level::Root => "root",
            Level::Tld => "tld",
            Level::Lower => "lower",
        };
        let role = |class: &KeyClass| if class.role == KeyRole::Ksk { "ksk" } else { "zsk" };
        let catalogue = Catalogue::builtin();
        let mean_per_second = rate(&profile.timeline.totals()) / profile.timeline.seconds();
        let peaks = profile.timeline.buckets().map(|bucket| rate(bucket.max()));
        Some(Self {
            range,
            peak_per_second: peaks.fold(mean_per_second, f64::max),
            mean_per_second,
            all_signatures: total.signatures,
            resolver,
            resolver_is_assumed: named.is_none(),
            by_resolver: Resolver::ALL
                .map(|each| (each, Range::of(&total, each, &[each]).0))
                .into(),
            by_level: parts(&|class| level(class).into()),
            by_role: parts(&|class| role(class).into()),
            by_level_and_role: parts(&|class| format!("{} {}", level(class), role(class))),
            by_algorithm: parts(&|class| key_type(class.key, &catalogue)),
            per_second: windows.iter().map(|w| rate(&w.totals) / w.seconds as f64).collect(),
            is_narrowed,
            scale,
        })
    }

    /// The verifications among what these counters cover.
    pub fn among(&self, counters: &Counters) -> f64 {
        counters.verifications(self.resolver) * self.scale
    }

    /// The verifications of one class of key.
    pub fn of(&self, workload: &Workload) -> f64 {
        workload[self.resolver].estimate.count() * self.scale
    }

    /// Keeps the keys that scripts read, as nulls, when nothing is known.
    pub(crate) fn serialize_known<S: Serializer>(
        known: &Option<Self>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        match known {
            Some(known) => known.serialize(serializer),
            None => serializer
                .collect_map(["estimate", "low", "high", "peak_per_second"].map(|key| (key, ()))),
        }
    }
}

impl Range {
    /// The estimate of one resolver, in a range that spans some. Also whether it was narrowed.
    fn of(total: &Workload, resolver: Resolver, spanned: &[Resolver]) -> (Self, bool) {
        let bound = total.signatures as f64;
        let estimate = total[resolver].estimate.count().min(bound).round();
        let spans = || spanned.iter().map(|&each| total[each]);
        let low = spans().map(|span| span.low.count() * (1.0 - MARGIN)).fold(estimate, f64::min);
        let high = spans().map(|span| span.high.count() * (1.0 + MARGIN)).fold(estimate, f64::max);
        let (low, high) = (low.floor(), high.ceil().min(bound));
        // Too low a `high` is the costlier mistake, so `low` gives way first.
        let raised = low.max((high / WIDEST).ceil()).min(estimate);
        let range = Self {
            estimate: estimate as u64,
            low: raised as u64,
            high: high.min(raised * WIDEST) as u64,
        };
        (range, high > low * WIDEST)
    }
}

fn parts(
    profile: &Profile,
    resolver: Resolver,
    scale: f64,
    name: &dyn Fn(&KeyClass) -> String,
) -> Vec<Part> {
    let mut sums: Vec<(String, Workload)> = Vec::new();
    let mut places = BTreeMap::new();
    for (class, &workload) in &profile.verifications.by_key {
        let place = *places.entry(name(class)).or_insert_with_key(|name| {
            sums.push((name.clone(), Workload::default()));
            sums.len() - 1
        });
        sums[place].1 += workload;
    }
    let all = profile.verifications.total()[resolver].estimate.0;
    let part = |(name, sum): (String, Workload)| Part {
        name,
        estimate: sum[resolver].estimate.count() * scale,
        share: crate::ratio(sum[resolver].estimate.0, all),
        all_signatures: sum.signatures,
    };
    sums.into_iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::{Span, Thousandths};

    use super::*;

    #[test]
    fn a_range_keeps_under_the_signatures_and_within_six_times() {
        for ([low, estimate, high], signatures, expected, is_narrowed) in [
            ([100, 100, 100], 500, [92, 100, 108], false),
            ([100, 200, 200], 150, [92, 150, 150], false),
            ([0, 300, 1000], 900, [150, 300, 900], true),
            ([0, 10, 1000], 900, [10, 10, 60], true),
            ([0, 0, 0], 7, [0, 0, 0], false),
        ] {
            let mut total = Workload::default();
            total.signatures = signatures;
            let [low, estimate, high] = [low, estimate, high].map(|n| Thousandths(n * 1000));
            total[Resolver::Knot] = Span { low, estimate, high };
            let (range, narrowed) = Range::of(&total, Resolver::Knot, &[Resolver::Knot]);
            assert_eq!(
                ([range.low, range.estimate, range.high], narrowed),
                (expected, is_narrowed)
            );
        }
    }
}
