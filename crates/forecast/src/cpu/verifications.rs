//! Today's verifications: one estimate with its range, and what it is made of.

use std::collections::BTreeMap;

use dnsgauge_algorithms::Catalogue;
use dnsgauge_profile::{
    Counters, Indicator, KeyClass, KeyRole, Leg, Level, Profile, Resolver, Workload,
};
use dnsgauge_software::{Recognition, ResolverSoftware};
use serde::{Serialize, Serializer};

use super::own_exchanges::is_mostly_cut;
use super::range::{Range, Rules, Uncertainty, most};
use crate::Window;
use crate::traffic::{Coverage, key_type};

/// The verifications that the captured resolvers are inferred to have made.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verifications {
    /// The best guess and its range.
    #[serde(flatten)]
    pub range: Range,
    /// In the busiest second.
    pub peak_per_second: f64,
    /// Over the whole capture.
    pub mean_per_second: f64,
    /// The RRSIGs that they received. Only Knot Resolver verifies some of them twice.
    pub all_signatures: u64,
    /// The software whose rules gave the estimate, or the largest part of it.
    pub resolver: Resolver,
    /// Whether some software was chosen for having the highest estimate, as it was neither named
    /// nor recognised.
    pub resolver_is_assumed: bool,
    /// What the rules of each software would give for all resolvers, if the Profile has them.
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
    /// Whether the range was narrowed, as it was too wide to be of use.
    #[serde(skip)]
    pub(crate) is_narrowed: bool,
    /// Whether they were scaled up from a sample.
    #[serde(skip)]
    pub(crate) is_scaled: bool,
    /// The timeline counts all resolvers by the rules of every software. This is the share of each
    /// count that applies, in the order of [`Resolver::ALL`].
    #[serde(skip)]
    weights: [f64; 4],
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
    /// None if the capture is not of a resolver, or if its answers were not captured whole. Each resolver is
    /// taken by the rules of its own software, unless one is `named` for all.
    pub fn infer(profile: &Profile, named: Option<Resolver>, windows: &[Window]) -> Option<Self> {
        Self::with_coverage(profile, &Coverage::of(profile, None), named, windows)
    }

    /// The same for a Profile that may have been scaled up from a sample.
    pub(crate) fn with_coverage(
        profile: &Profile,
        coverage: &Coverage,
        named: Option<Resolver>,
        windows: &[Window],
    ) -> Option<Self> {
        if profile.verifications.indicators.get(Indicator::Captures) == 0
            || profile.lacks_records()
            || is_mostly_cut(profile)
            || !coverage.shows(Leg::Upstream)
        {
            return None;
        }
        let mut sum = Self::sum_of_resolvers(profile, named, coverage);
        let among = |counters: &Counters| sum.among(counters);
        let rate = profile.per_second(among(&profile.timeline.totals()), &among);
        let per_second = windows.iter().map(|it| among(&it.totals) / it.seconds as f64).collect();
        (sum.mean_per_second, sum.peak_per_second) = (rate.mean, rate.peak);
        sum.per_second = per_second;

        let level = |class: &KeyClass| match class.zone.level {
            Level::Root => "root",
            Level::Tld => "tld",
            Level::Lower => "lower",
        };
        let role = |class: &KeyClass| if class.role == KeyRole::Ksk { "ksk" } else { "zsk" };
        let catalogue = Catalogue::builtin();
        sum.by_level = sum.parts(profile, &|class| level(class).into());
        sum.by_role = sum.parts(profile, &|class| role(class).into());
        sum.by_level_and_role = sum.parts(profile, &|it| format!("{} {}", level(it), role(it)));
        sum.by_algorithm = sum.parts(profile, &|class| key_type(class.key, &catalogue));
        Some(sum)
    }

    /// The verifications among what these counters cover.
    pub fn among(&self, counters: &Counters) -> f64 {
        self.weighted(|software| counters.verifications(software))
    }

    /// The verifications of one class of key.
    pub fn of(&self, workload: &Workload) -> f64 {
        self.weighted(|software| workload[software].estimate.count())
    }

    fn weighted(&self, count: impl Fn(Resolver) -> f64) -> f64 {
        Resolver::ALL.into_iter().zip(self.weights).map(|(it, weight)| count(it) * weight).sum()
    }

    /// The totals, without rates and parts.
    fn sum_of_resolvers(profile: &Profile, named: Option<Resolver>, coverage: &Coverage) -> Self {
        let (total, resolvers) = (profile.verifications.total(), profile.resolvers());
        let uncertainty = Uncertainty::of(profile, coverage);
        let mut range = Range { estimate: 0, low: 0, high: 0 };
        let (mut done, mut is_narrowed, mut is_assumed) = ([0.0; 4], false, false);
        for resolver in &resolvers {
            let (work, rules) = (&resolver.traffic.work, Rules::of(resolver, named));
            let (own, narrowed) = Range::of(work, &rules, uncertainty);
            range.add(own);
            is_narrowed |= narrowed;
            is_assumed |=
                rules.possible.len() > 1 && !Recognition::is_proxy(&resolver.traffic.features);
            done[rules.applied as usize] +=
                work[rules.applied].estimate.count().min(most(work, rules.applied));
        }
        let largest = Resolver::ALL
            .into_iter()
            .max_by(|&a, &b| done[a as usize].total_cmp(&done[b as usize]));
        let first = resolvers.first().map(|it| Rules::of(it, named).applied);
        let weight = |it: Resolver| match total[it].estimate.count() {
            0.0 => 0.0,
            all => (done[it as usize] / all).min(1.0),
        };
        let left_out = &profile.verifications.left_out;
        let alone = |it| (it, Range::of(&total, &Rules::among(vec![it], &total), uncertainty).0);
        let known = Resolver::ALL.into_iter().filter(|it| !left_out.contains(it));
        Self {
            range,
            peak_per_second: 0.0,
            mean_per_second: 0.0,
            all_signatures: total.signatures,
            resolver: named
                .or(largest.filter(|_| range.estimate > 0))
                .or(first)
                .unwrap_or(Resolver::Unbound),
            resolver_is_assumed: is_assumed || resolvers.is_empty() && named.is_none(),
            by_resolver: known.map(alone).collect(),
            by_level: Vec::new(),
            by_role: Vec::new(),
            by_level_and_role: Vec::new(),
            by_algorithm: Vec::new(),
            per_second: Vec::new(),
            is_narrowed,
            is_scaled: coverage.sample_rate.is_some(),
            weights: Resolver::ALL.map(weight),
        }
    }

    /// Whether some of the estimate is by the rules of software that validates on demand.
    pub(crate) fn is_partly_on_demand(&self) -> bool {
        self.weighted(|it| u8::from(ResolverSoftware::of(it).verifying.on_demand).into()) > 0.0
    }

    fn parts(&self, profile: &Profile, name: &dyn Fn(&KeyClass) -> String) -> Vec<Part> {
        let mut sums: Vec<(String, Workload)> = Vec::new();
        let mut places = BTreeMap::new();
        for (class, &workload) in &profile.verifications.by_key {
            let place = *places.entry(name(class)).or_insert_with_key(|name| {
                sums.push((name.clone(), Workload::default()));
                sums.len() - 1
            });
            sums[place].1 += workload;
        }
        let all = self.of(&profile.verifications.total());
        let part = |(name, sum): (String, Workload)| Part {
            name,
            estimate: self.of(&sum),
            share: (all > 0.0).then(|| self.of(&sum) / all),
            all_signatures: sum.signatures,
        };
        sums.into_iter().map(part).collect()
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
