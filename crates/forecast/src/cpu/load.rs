//! The share of a resolver's CPU that DNSSEC takes under a plan.

use std::collections::BTreeMap;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{
    Counter, Counters, KeyClass, KeyRole, Leg, Level, Metric, PerLeg, Profile, Workload,
};
use serde::Serialize;

use super::prices::{Bill, Prices};
use super::{OtherWork, Verifications};
use crate::{LegForecast, Scope};

/// Fewer queries without a response in one second may simply be on their way.
const LEAST_UNANSWERED: u64 = 30;

/// What verifications and TCP fallbacks cost. Shares are fractions of all cores.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Cpu {
    /// Over the whole capture.
    pub mean_share: Option<f64>,
    /// In the busiest second of the clock.
    pub peak_share: Option<f64>,
    /// In the busiest span of one second, which may begin at any moment. It is never below
    /// `peak_share`, and a Profile of version 1 does not show it.
    pub burst_share: Option<f64>,
    /// Whether those shares leave out fallbacks, as the Host has no cost for them.
    pub is_lower_bound: bool,
    /// The part that verifications take, with any MACs and key fetches.
    pub verification: Shares,
    /// The part that TCP fallbacks take, on both legs.
    pub tcp_fallback: Shares,
    /// The multiple of today's traffic at which the busiest second would fill all cores.
    pub headroom: Option<f64>,
    /// The cost of verifications as a multiple of today's.
    pub verification_factor: Option<f64>,
    /// The most that combined keys below the TLDs could save.
    pub combined_key_saving: Option<KeySaving>,
    /// The burst, had every unanswered upstream query of its second been answered by another path.
    #[serde(skip)]
    pub(crate) burst_if_answered: Option<f64>,
    /// The share that one verification and one fallback in a second take.
    #[serde(skip)]
    each: (f64, f64),
}

/// One part of the CPU share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Shares {
    /// Over the whole capture.
    pub mean_share: Option<f64>,
    /// In the second in which the sum of both parts peaks.
    pub peak_share: Option<f64>,
}

/// The verifications of KSKs below the TLDs, which Hageman (2015, §8.2.1) counts as saved.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct KeySaving {
    /// How many they are.
    pub verifications: u64,
    /// Their share of the cost of all verifications, if that is known.
    pub share_of_verification_cost: Option<f64>,
}

/// Forecasts the CPU of one resolver on one Host.
pub(crate) struct CpuModel<'a> {
    pub profile: &'a Profile,
    pub today: &'a Verifications,
    pub prices: Prices<'a>,
    pub cores: f64,
    pub scope: Scope,
}

impl Cpu {
    /// The share that the verdict goes by. The clock's seconds can split a burst in two.
    pub fn judged_share(&self) -> Option<f64> {
        self.burst_share.or(self.peak_share)
    }

    /// The share in a second with these counters, as verification and fallback.
    pub fn share_among(
        &self,
        today: &Verifications,
        legs: &PerLeg<LegForecast>,
        counters: &Counters,
    ) -> [f64; 2] {
        let fallbacks: f64 =
            Leg::ALL.map(|leg| legs[leg].fallbacks_among(leg, counters)).iter().sum();
        [today.among(counters) * self.each.0, fallbacks * self.each.1]
    }
}

impl CpuModel<'_> {
    /// The number of verifications under a plan, and its CPU.
    pub fn forecast(
        &mut self,
        plan: &Plan,
        legs: &PerLeg<LegForecast>,
        work: OtherWork,
    ) -> (u64, Cpu) {
        let (mut bill, today) = (self.bill(plan, |_| true), self.bill(&Plan::Current, |_| true));
        bill.other = work.cost(&mut self.prices);
        let scope = self.scope;
        let keys = self.bill(plan, |class| {
            class.role == KeyRole::Ksk
                && class.zone.level == Level::Lower
                && scope.covers(class.zone)
        });
        let share =
            |part: Bill, whole: Bill| Some(part.total()? / whole.total().filter(|&w| w > 0.0)?);
        let mut cpu = Cpu {
            verification_factor: share(bill, today),
            combined_key_saving: Some(KeySaving {
                verifications: keys.count.round() as u64,
                share_of_verification_cost: share(keys, bill),
            }),
            ..Cpu::default()
        };
        let seconds = bill.total().filter(|_| !self.prices.host.is_relative());
        let each =
            seconds.map(|seconds| if today.count > 0.0 { seconds / today.count } else { 0.0 });
        self.add_shares(&mut cpu, each, legs);
        (bill.count.round() as u64, cpu)
    }

    /// `verification` is the seconds that each of today's verifications takes under the plan.
    fn add_shares(&self, cpu: &mut Cpu, verification: Option<f64>, legs: &PerLeg<LegForecast>) {
        let timeline = &self.profile.timeline;
        let fallbacks = legs.upstream.tcp_fallbacks + legs.client.tcp_fallbacks;
        let fallback = self.prices.host.tcp_fallback.map(|cost| cost.seconds);
        let fallback = fallback.or((fallbacks == 0).then_some(0.0));
        let per_core = |seconds: Option<f64>| seconds.unwrap_or(0.0) / self.cores;
        cpu.each = (per_core(verification), per_core(fallback));

        let among = |counters: &Counters| cpu.share_among(self.today, legs, counters);
        let both = |counters: &Counters| among(counters).iter().sum::<f64>();
        let all_fallbacks = |counters: &Counters| {
            Leg::ALL.into_iter().map(|leg| legs[leg].fallbacks_among(leg, counters)).sum()
        };
        let mean = [
            self.today.mean_per_second * cpu.each.0,
            self.profile.per_second(fallbacks as f64, &all_fallbacks).mean * cpu.each.1,
        ];
        let seconds = timeline.buckets().map(|bucket| among(bucket.max()));
        let mut peak = seconds.fold(mean, |a, b| if b[0] + b[1] > a[0] + a[1] { b } else { a });
        if self.profile.server_count() > Some(1) && peak[0] + peak[1] > 0.0 {
            // The servers may peak in different seconds, so the busiest one gives only the proportions.
            let fleet = self.profile.per_second(both(&timeline.totals()), &both).peak;
            let growth = (fleet / (peak[0] + peak[1])).max(1.0);
            peak = peak.map(|part| part * growth);
        }
        let burst = verification.and_then(|_| self.profile.burst(&both));
        cpu.burst_if_answered = burst.and_then(|_| self.burst_if_answered(&both));
        cpu.burst_share = burst.map(|burst| burst.max(peak[0] + peak[1]));
        let part = |known: Option<f64>, index: usize| Shares {
            mean_share: known.map(|_| mean[index]),
            peak_share: known.map(|_| peak[index]),
        };
        (cpu.verification, cpu.tcp_fallback) = (part(verification, 0), part(fallback, 1));
        cpu.mean_share = verification.map(|_| mean[0] + mean[1]);
        cpu.peak_share = verification.map(|_| peak[0] + peak[1]);
        cpu.is_lower_bound = verification.is_some() && fallback.is_none();
        cpu.headroom = cpu.peak_share.filter(|&share| share > 0.0).map(f64::recip);
    }

    fn burst_if_answered(&self, share: &dyn Fn(&Counters) -> f64) -> Option<f64> {
        let count = |of: &Counters, metric| of[Counter::On(Leg::Upstream, metric)];
        let per_response = |of: &Counters| share(of) / count(of, Metric::Responses).max(1) as f64;
        let mean = per_response(&self.profile.timeline.totals());
        self.profile.burst(&|counters| {
            let (queries, responses) = (Metric::Queries, Metric::Responses);
            match count(counters, queries).saturating_sub(count(counters, responses)) {
                ..LEAST_UNANSWERED => share(counters),
                unanswered => {
                    share(counters) + unanswered as f64 * per_response(counters).max(mean)
                }
            }
        })
    }

    fn bill(&mut self, plan: &Plan, wanted: impl Fn(&KeyClass) -> bool) -> Bill {
        // Summed first, so that zones which were chosen and are not in scope change no rounding.
        let mut work: BTreeMap<KeyClass, Workload> = BTreeMap::new();
        for (&(mut class), &workload) in &self.profile.verifications.by_key {
            class.zone.chosen &= self.scope.chosen;
            *work.entry(class).or_default() += workload;
        }
        let mut bill = Bill::default();
        for (class, workload) in work.iter().filter(|row| wanted(row.0)) {
            let count = self.today.of(workload);
            let has_macs =
                self.scope.covers(class.zone) && plan.is_symmetric_at(class.zone.level as usize);
            if count == 0.0 || has_macs || *plan == Plan::Unsigned && self.loses_its_chain(class) {
                continue;
            }
            bill.add(count, self.price(plan, class));
        }
        bill
    }

    /// Nothing below an unsigned zone is verified (RFC 4035 §5.2).
    fn loses_its_chain(&self, class: &KeyClass) -> bool {
        self.scope.covers(class.zone)
            || self.scope.root
            || self.scope.tld && class.zone.level == Level::Lower
    }

    fn price(&mut self, plan: &Plan, class: &KeyClass) -> Option<f64> {
        if plan.schemes().is_empty() || !self.scope.covers(class.zone) {
            return self.prices.of_key(class.key);
        }
        let signers = plan.schemes().iter().map(|scheme| match class.role {
            KeyRole::Ksk => scheme.ksk(),
            KeyRole::Zsk => scheme.zsk(),
        });
        self.prices.of_dearest(signers)
    }
}
