//! The CPU time that a plan takes, as a Model's queries and signed responses change.

use dnsgauge_algorithms::{Catalogue, KeyScheme, Plan};
use dnsgauge_profile::KeyType;

use super::responses::{Fallbacks, UnderPlan};
use super::{KskShare, Model};
use crate::cpu::{Bill, Prices};

/// Hageman's table 8.2, for Models that have none of their own.
const PUBLISHED: KskShare = KskShare { all: 0.069_502, below_tlds: 0.0681 };

/// What one plan costs on one Host.
#[derive(Clone, Debug)]
pub(super) struct Load {
    /// Whether anything is signed.
    verifies: bool,
    /// The share of all cores that one verification a second takes, if the Host says.
    pub verification_share: Option<f64>,
    /// The same for one TCP fallback a second.
    fallback_share: Option<f64>,
    /// None if the Model holds no responses.
    responses: Option<UnderPlan>,
    /// The queries of the Model's busiest window, to which its busiest seconds belong.
    peak_queries: f64,
    /// The share of responses that are signed today.
    signed_today: f64,
}

impl Load {
    pub fn new(
        model: &Model,
        plan: &Plan,
        responses: Option<UnderPlan>,
        prices: &mut Prices<'_>,
        cores: f64,
    ) -> Self {
        let fetching =
            model.responses.as_ref().map_or(Some(0.0), |it| it.fetching_seconds(plan, prices));
        let each = model.verification_seconds(plan, prices).zip(fetching);
        Self {
            verifies: *plan != Plan::Unsigned,
            verification_share: each.map(|(verifying, fetching)| (verifying + fetching) / cores),
            fallback_share: prices.host.tcp_fallback.map(|cost| cost.seconds / cores),
            responses,
            peak_queries: model.peak_queries_per_second,
            signed_today: model.stages[1].slope,
        }
    }

    /// The verifications under the plan, given the value of the Model's line.
    pub fn verifications(&self, on_line: f64) -> f64 {
        if self.verifies { on_line.max(0.0) } else { 0.0 }
    }

    /// The fallbacks at a rate of queries, with a share of responses signed or else today's.
    pub fn fallbacks(&self, queries: f64, signed_share: Option<f64>) -> Option<f64> {
        Some(queries * self.with_share(self.responses.as_ref()?.fallbacks, signed_share))
    }

    /// The signed responses as a multiple of today's, if they differ.
    fn times_signed(&self, signed_share: Option<f64>) -> Option<f64> {
        signed_share.filter(|_| self.signed_today > 0.0).map(|share| share / self.signed_today)
    }

    fn with_share(&self, fallbacks: Fallbacks, signed_share: Option<f64>) -> f64 {
        self.times_signed(signed_share)
            .map_or(fallbacks.today, |times| fallbacks.with_signed(times))
    }

    /// The share of all cores in a window. It counts fallbacks where the Model and the Host allow.
    pub fn window_share(
        &self,
        queries: f64,
        on_line: f64,
        signed_share: Option<f64>,
    ) -> Option<f64> {
        let fallbacks = self.fallbacks(queries, signed_share).zip(self.fallback_share);
        let for_fallbacks = fallbacks.map_or(0.0, |(count, each)| count * each);
        Some(self.verifications(on_line) * self.verification_share? + for_fallbacks)
    }

    /// The share of all cores in a window, or in the Model's busiest second if that is higher.
    ///
    /// That second grows in proportion to the queries, as in the headroom of an analysis.
    pub fn cpu_share(&self, queries: f64, on_line: f64, signed_share: Option<f64>) -> Option<f64> {
        let (each, times) =
            (self.verification_share?, self.times_signed(signed_share).unwrap_or(1.0));
        let growth = if self.peak_queries > 0.0 { queries / self.peak_queries } else { 0.0 };
        let seconds = self.responses.iter().flat_map(|responses| &responses.busiest);
        let shares = seconds.map(|&(verifications, fallbacks)| {
            let for_fallbacks =
                self.with_share(fallbacks, signed_share) * self.fallback_share.unwrap_or(0.0);
            growth * (verifications * times * each + for_fallbacks)
        });
        Some(shares.fold(self.window_share(queries, on_line, signed_share)?, f64::max))
    }

    /// The query rate that fills all cores, if any does. `line` maps queries to verifications, and
    /// need not be straight.
    pub fn limit(&self, line: impl Fn(f64) -> f64, signed_share: Option<f64>) -> Option<f64> {
        Self::filled_at(|queries| self.cpu_share(queries, line(queries), signed_share))
    }

    /// The queries at which a share of the cores reaches all of them, if it does.
    pub fn filled_at(share: impl Fn(f64) -> Option<f64>) -> Option<f64> {
        let is_full = |queries| share(queries) >= Some(1.0);
        let (mut low, mut high) =
            (0.0, (0..60).map(|power| 2f64.powi(power)).find(|&queries| is_full(queries))?);
        for _ in 0..53 {
            let middle = f64::midpoint(low, high);
            *(if is_full(middle) { &mut high } else { &mut low }) = middle;
        }
        Some(low)
    }
}

impl Model {
    pub(super) fn ksk_share_or_published(&self) -> KskShare {
        self.ksk_share.unwrap_or(PUBLISHED)
    }

    /// What a mean verification costs, given the Model's mix of keys.
    ///
    /// A combined key saves none, as resolvers verify a DNSKEY set of one key too.
    fn verification_seconds(&self, plan: &Plan, prices: &mut Prices<'_>) -> Option<f64> {
        let mut bill = Bill::default();
        match plan {
            Plan::Unsigned => return Some(0.0),
            Plan::Symmetric(_) => return None,
            Plan::Current => {
                let catalogue = Catalogue::builtin();
                for (name, &share) in &self.algorithms {
                    let bits = name.strip_prefix("rsa").and_then(|bits| bits.parse().ok());
                    let rsa = bits.and_then(|bits| prices.of_key(KeyType { algorithm: 8, bits }));
                    bill.add(share, rsa.or_else(|| prices.of(&catalogue.find(name).ok()?)));
                }
            }
            Plan::Signed(schemes) => {
                let by_ksk = self.ksk_share_or_published().all;
                bill.add(by_ksk, prices.of_dearest(schemes.iter().map(KeyScheme::ksk)));
                bill.add(1.0 - by_ksk, prices.of_dearest(schemes.iter().map(KeyScheme::zsk)));
            }
        }
        let is_priced = bill.count > 0.0 && !prices.host.is_relative();
        bill.total().filter(|_| is_priced).map(|total| total / bill.count)
    }
}
