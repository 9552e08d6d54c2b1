//! Withholds a verdict that the capture cannot support.

use dnsgauge_profile::{Leg, PerLeg};
use dnsgauge_statistics::wilson_interval;

use crate::traffic::{Coverage, Gap, SAMPLING_ERRORS};
use crate::{Cpu, Judgement, LegForecast, Limit, Thresholds, Verdict, Verifications};

/// With fewer exchanges, the true share of fallbacks may be near the default threshold even if the
/// capture has none.
const ENOUGH_EXCHANGES: f64 = 100.0;

/// Fewer than this are a handful of lookups and no sample of a service, whatever they show.
const LEAST_EXCHANGES: f64 = 30.0;

/// The standard deviations that hold 95% of a normal distribution.
const Z: f64 = 1.96;

/// A verdict's evidence.
pub(crate) struct Evidence<'a> {
    pub coverage: &'a Coverage,
    pub thresholds: &'a Thresholds,
    pub legs: &'a PerLeg<LegForecast>,
    pub cpu: &'a Cpu,
    /// The least factor by which the real machine is less busy than the assumed one.
    pub cpu_relief: f64,
    pub findings: &'a [Judgement],
    pub verifications: Option<&'a Verifications>,
}

impl Evidence<'_> {
    /// Turns the verdict into `unknown` if the capture is incomplete or too small, unless it is
    /// critical beyond doubt.
    pub fn qualify(&self, judgement: Judgement) -> Judgement {
        let is_few = |leg| self.captured(leg) < ENOUGH_EXCHANGES;
        let cause = match self.coverage.gap {
            Some(Gap::Sampled) => Limit::SampledCapture,
            Some(Gap::OneWay) => Limit::OneWayCapture,
            None if judgement.verdict == Verdict::Unknown => return judgement,
            None if Leg::ALL.into_iter().all(is_few) => Limit::FewExchanges,
            None if judgement.limited_on.is_some_and(is_few) => Limit::FewExchanges,
            None if judgement.verdict == Verdict::Ok && self.sample_may_hide_a_limit() => {
                Limit::SampledCapture
            }
            None if judgement.verdict == Verdict::Ok && self.coverage.may_be_sampled => {
                Limit::OneWayCapture
            }
            None if self.missed_responses_may_fill_the_cpu(judgement.verdict) => {
                Limit::OneWayCapture
            }
            None => return judgement,
        };
        if self.coverage.gap.is_none() && self.missed_responses_may_fill_the_cpu(judgement.verdict)
        {
            return Judgement::unknown(cause);
        }
        if judgement.verdict == Verdict::Critical && self.is_certain(&judgement) {
            return judgement;
        }
        // The measure that gave the verdict is uncertain, but another may give the same verdict.
        let is_whole = |it: &Judgement| {
            let is_enough =
                it.limited_on.map_or(!Leg::ALL.into_iter().all(is_few), |leg| !is_few(leg));
            self.coverage.gap.is_none() && is_enough
        };
        let holds =
            |it: &Judgement| is_whole(it) || it.verdict == Verdict::Critical && self.is_certain(it);
        let is_alike =
            |it: &Judgement| it.verdict == judgement.verdict && it.verdict != Verdict::Unknown;
        let other = self
            .findings
            .iter()
            .filter(|it| is_alike(it) && holds(it))
            .max_by_key(|it| it.limited_by)
            .cloned();
        other.unwrap_or(Judgement::unknown(cause))
    }

    /// The exchanges of a leg that the capture really holds.
    fn captured(&self, leg: Leg) -> f64 {
        self.legs[leg].exchanges as f64 / self.factor(leg)
    }

    /// How many of a leg's exchanges each captured one stands for.
    fn factor(&self, leg: Leg) -> f64 {
        self.coverage.factor() * self.legs[leg].scale
    }

    /// The interval of the share that so many of a leg's exchanges make.
    fn share(&self, leg: Leg, count: u64) -> [f64; 2] {
        wilson_interval(count as f64 / self.factor(leg), self.captured(leg), Z)
    }

    fn is_certain(&self, critical: &Judgement) -> bool {
        let Some(leg) = critical.limited_on else {
            return Leg::ALL.into_iter().any(|leg| self.captured(leg) >= ENOUGH_EXCHANGES);
        };
        let forecast = &self.legs[leg];
        let (count, threshold) = match critical.limited_by {
            Some(Limit::Fallbacks) => (forecast.tcp_fallbacks, self.thresholds.fallbacks),
            Some(Limit::Fragments) => (forecast.fragmented, self.thresholds.fragments),
            Some(Limit::Undeliverable) => (forecast.undeliverable, self.thresholds.undeliverable),
            _ => return self.captured(leg) >= ENOUGH_EXCHANGES,
        };
        self.captured(leg) >= LEAST_EXCHANGES
            && Some(self.share(leg, count)[0]) > threshold.critical
    }

    /// Whether the verdict would be worse, had the unanswered queries been answered by another path.
    fn missed_responses_may_fill_the_cpu(&self, verdict: Verdict) -> bool {
        if self.verifications.is_none() {
            return false;
        }
        let factor = self.coverage.upstream_at_most();
        // The busiest second may have lost more than its share by chance.
        let peak = self.verifications.map_or(1.0, |it| it.peak_per_second.max(1.0));
        let chance = SAMPLING_ERRORS * ((1.0 - factor.recip()) / peak).sqrt();
        let most = self.cpu.judged_share().map(|share| share * factor * (1.0 + chance));
        // The loss may also lie in a few seconds. In a scaled sample, chance would look like that.
        let local = self.cpu.burst_if_answered.filter(|_| self.coverage.sample_rate.is_none());
        [most, local].into_iter().any(|share| self.judge_cpu(share) > verdict)
    }

    fn judge_cpu(&self, share: Option<f64>) -> Verdict {
        self.thresholds.cpu.judge(share.map(|it| it / self.cpu_relief))
    }

    /// Whether the traffic that a scaled sample stands for may call for caution.
    fn sample_may_hide_a_limit(&self) -> bool {
        let may_fall_back = |leg| {
            self.captured(leg) >= ENOUGH_EXCHANGES
                && self.share(leg, self.legs[leg].tcp_fallbacks)[1]
                    > self.thresholds.fallbacks.caution
        };
        let range = self.verifications.map(|it| it.range);
        let most = range.map_or(1.0, |it| it.high as f64 / it.estimate.max(1) as f64);
        let may_be_busy = self.judge_cpu(self.cpu.judged_share().map(|it| it * most)) > Verdict::Ok;
        self.coverage.sample_rate.is_some()
            && (may_be_busy || Leg::ALL.into_iter().any(may_fall_back))
    }
}
