//! The share of a resolver's or a server's CPU that its traffic takes under a plan.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Counter, Counters, Leg, Metric, PerLeg, Profile};
use dnsgauge_software::Costs;
use serde::Serialize;

use super::busy_seconds::{BusySeconds, unanswered};
use super::signatures::{KeySaving, SignatureCosts, SignatureWork};
use super::{OtherWork, Verifications};
use crate::LegForecast;
use crate::consequences::Machines;

/// The costs of a loaded process fit its measurements up to this share of a core (docs/costs.md).
const LOADED_UP_TO: f64 = 0.75;

/// What the traffic costs. Shares are fractions of all cores.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Cpu {
    /// Over the whole capture.
    pub mean_share: Option<f64>,
    /// In the busiest second of the clock.
    pub peak_share: Option<f64>,
    /// In the busiest span of one second, which may begin at any moment. It is never below
    /// `peak_share`, and a Profile of version 1 does not show it.
    pub burst_share: Option<f64>,
    /// Whether those shares leave out answers that were not captured whole.
    pub is_lower_bound: bool,
    /// The part that verifications take, with any MACs and key fetches.
    pub verification: Shares,
    /// The part that retries over TCP take, on both legs.
    pub tcp_fallback: Shares,
    /// The part that the software spends on every query, exchange, signature and byte.
    pub ordinary: Shares,
    /// The cores that the busiest second would fill without a moment of idling.
    pub cores_needed: Option<f64>,
    /// The multiple of today's traffic at which the busiest second would fill all cores.
    pub headroom: Option<f64>,
    /// The cost of verifications as a multiple of today's.
    pub verification_factor: Option<f64>,
    /// The most that combined keys below the TLDs could save.
    pub combined_key_saving: Option<KeySaving>,
    /// The share that the verdict would go by, at the prices of a machine that is not saturated.
    #[serde(skip)]
    unsaturated_share: f64,
    /// The burst, had every unanswered upstream query of its second been answered by another path.
    #[serde(skip)]
    pub(crate) burst_if_answered: Option<f64>,
    #[serde(skip)]
    each: Each,
    /// The share by which today's work costs more, as the resolver sleeps between queries.
    #[serde(skip)]
    idling: f64,
    /// The part of the work that the busiest of several resolvers does, if each has the cores.
    #[serde(skip)]
    pub busiest_resolver: Option<f64>,
}

/// One part of the CPU share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Shares {
    /// Over the whole capture.
    pub mean_share: Option<f64>,
    /// In the second of the clock in which the sum of all parts peaks.
    pub peak_share: Option<f64>,
    /// In this part's own busiest span of one second.
    pub burst_share: Option<f64>,
}

/// The share that one of today's events in a second takes under the plan.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Each {
    verification: f64,
    /// What the software adds to the price of the library's work.
    around_verification: f64,
    fallback: PerLeg<f64>,
    exchange: PerLeg<f64>,
    byte: PerLeg<f64>,
}

/// Forecasts the CPU of the captured machines on one Host.
#[derive(Clone, Copy)]
pub(crate) struct CpuModel<'a, 'host> {
    pub profile: &'a Profile,
    pub seconds: &'a BusySeconds<'a>,
    pub machines: &'a Machines,
    /// None for an authoritative server, which verifies nothing.
    pub signatures: Option<SignatureCosts<'a, 'host>>,
    /// The cost of a retry in seconds, if the Host states one in place of the software's.
    pub stated_fallback: Option<f64>,
    /// The software's costs on this Host, as a multiple of those that were measured.
    pub slowness: f64,
    pub cores: f64,
    /// Whether those are the cores of each resolver, as the user stated none for all together.
    pub are_cores_each: bool,
    /// Whether the machine is only assumed: neither its Host nor its cores were stated or advised.
    pub is_assumed: bool,
}

impl Each {
    /// Raises the software's prices by a share. That of a verification stays the Host's, and so does
    /// a stated one of a fallback. A slower algorithm pays no more for a cold CPU than today's does.
    fn with_excess(self, excess: f64, today_verification: f64, keeps_fallback: bool) -> Self {
        let raised = |prices: PerLeg<f64>| PerLeg::from_fn(|leg| prices[leg] * (1.0 + excess));
        Self {
            verification: self.verification,
            around_verification: self.around_verification * (1.0 + excess)
                + self.verification.min(today_verification) * excess,
            fallback: if keeps_fallback { self.fallback } else { raised(self.fallback) },
            exchange: raised(self.exchange),
            byte: raised(self.byte),
        }
    }
}

impl Cpu {
    /// The share that the verdict goes by. The clock's seconds can split a burst in two.
    pub fn judged_share(&self) -> Option<f64> {
        Some(self.burst_share.or(self.peak_share)? * self.busiest_resolver.unwrap_or(1.0))
    }

    /// The least factor by which the share is lower on so many times the cores. That is less than their
    /// multiple, as a machine with room pays more for each query.
    pub(crate) fn relief_by(&self, multiple: f64) -> f64 {
        multiple * self.judged_share().map_or(1.0, |it| (it / self.unsaturated_share).min(1.0))
    }

    /// The share in a second with these counters, as verification, fallbacks and ordinary work.
    pub fn share_among(
        &self,
        today: Option<&Verifications>,
        legs: &PerLeg<LegForecast>,
        counters: &Counters,
    ) -> [f64; 3] {
        let (each, verifications) = (&self.each, today.map_or(0.0, |it| it.among(counters)));
        let fallbacks = |leg: Leg| legs[leg].fallbacks_among(leg, counters) * each.fallback[leg];
        let ordinary = |leg: Leg| {
            let on = |metric| counters[Counter::On(leg, metric)] as f64;
            on(Metric::Exchanges) * each.exchange[leg] + on(Metric::ResponseBytes) * each.byte[leg]
        };
        [
            verifications * each.verification,
            fallbacks(Leg::Upstream) + fallbacks(Leg::Client),
            ordinary(Leg::Upstream)
                + ordinary(Leg::Client)
                + verifications * each.around_verification,
        ]
    }
}

impl CpuModel<'_, '_> {
    /// The number of verifications under a plan, and its CPU. The legs hold any `growth` already.
    pub fn forecast(
        &self,
        plan: &Plan,
        legs: &PerLeg<LegForecast>,
        work: OtherWork,
        growth: f64,
        today: Option<&Cpu>,
    ) -> (Option<u64>, Cpu) {
        let scale = legs.upstream.scale;
        let signatures = self.signatures.as_ref().map(|it| it.under(plan, work, scale));
        let SignatureWork { seconds_each, count_each, ecdsa_each, factor, saving, .. } =
            signatures.unwrap_or_default();
        let verification = if signatures.is_some() { seconds_each } else { Some(0.0) };
        let priced = |saturation| {
            let cost = |of| self.machines.cost(Leg::Upstream, saturation, of) * self.slowness;
            let around = count_each * cost(|it| it.verification_overhead)
                + ecdsa_each * cost(|it| it.ecdsa_overhead);
            let prices = PerLeg::from_fn(|leg| {
                self.prices(leg, &legs[leg], saturation).map(|it| it / self.cores)
            });
            Each {
                verification: verification.unwrap_or(0.0) * scale / self.cores,
                around_verification: around * scale / self.cores,
                fallback: PerLeg::from_fn(|leg| prices[leg][0]),
                exchange: PerLeg::from_fn(|leg| prices[leg][1]),
                byte: PerLeg::from_fn(|leg| prices[leg][2]),
            }
        };
        // A plan leaves the resolver as many queries to wake up for.
        let idling = today.map_or_else(|| self.idling(priced(0.0), legs), |it| it.idling);
        let today_verification = today.map_or(f64::INFINITY, |it| it.each.verification * scale);
        let each = |saturation: f64| {
            let (excess, is_stated) = (idling * (1.0 - saturation), self.stated_fallback.is_some());
            priced(saturation).with_excess(excess, today_verification, is_stated)
        };
        let [loaded, saturated] = [0.0, 1.0].map(|saturation| self.busiest(each(saturation), legs));
        // Machines that are taken to share fewer cores are still no busier than each is by itself.
        let busiest_resolver = self.machines.busiest_share().filter(|_| self.are_cores_each);
        let sharing =
            busiest_resolver.map_or((self.machine_count() / self.cores).max(1.0), f64::recip);
        let at_load =
            |[loaded, saturated]: [f64; 2]| each(saturation(loaded / sharing, saturated / sharing));
        let usual = at_load([0.0, 1.0].map(|saturation| self.mean(each(saturation), legs)));
        let each = at_load([loaded, saturated]);
        let saturated =
            if sharing > 1.0 && busiest_resolver.is_none() { loaded } else { saturated };
        let fullest = saturated * busiest_resolver.unwrap_or(1.0);
        let mut cpu = Cpu {
            verification_factor: factor.map(|it| it * scale / growth),
            combined_key_saving: saving,
            cores_needed: verification.map(|_| saturated * self.cores),
            unsaturated_share: loaded * busiest_resolver.unwrap_or(1.0),
            headroom: verification.filter(|_| saturated > 0.0).map(|_| growth / fullest),
            busiest_resolver,
            each,
            idling,
            ..Cpu::default()
        };
        self.add_shares(&mut cpu, usual, verification.is_some(), legs);
        (signatures.map(|it| it.count.round() as u64), cpu)
    }

    /// The share by which a resolver's work costs more, as it sleeps between queries at the captured
    /// load. It is kept under growth, so that a small share stays in proportion.
    fn idling(&self, each: Each, legs: &PerLeg<LegForecast>) -> f64 {
        let load = self.mean(each, legs) * self.cores / self.machine_count();
        if load > 0.0 && self.signatures.is_some() {
            Costs::resolver_share(load) / load - 1.0
        } else {
            0.0
        }
    }

    /// The mean share at these prices.
    fn mean(&self, each: Each, legs: &PerLeg<LegForecast>) -> f64 {
        let (cpu, today) =
            (Cpu { each, ..Cpu::default() }, self.signatures.as_ref().map(|it| it.today));
        let all = |it: &Counters| cpu.share_among(today, legs, it).iter().sum();
        self.seconds.mean(all(&self.profile.timeline.totals()), &all)
    }

    fn machine_count(&self) -> f64 {
        self.profile.server_count().unwrap_or(1).max(self.machines.resolvers.len()) as f64
    }

    /// The share of the busiest second at these prices.
    fn busiest(&self, each: Each, legs: &PerLeg<LegForecast>) -> f64 {
        let (cpu, today) =
            (Cpu { each, ..Cpu::default() }, self.signatures.as_ref().map(|it| it.today));
        let all = |counters: &Counters| cpu.share_among(today, legs, counters).iter().sum();
        let by_the_clock =
            || self.profile.per_second(all(&self.profile.timeline.totals()), &all).peak;
        self.seconds.burst(&all).unwrap_or_else(by_the_clock)
    }

    /// The seconds for each fallback of the plan, and for each of today's exchanges and bytes.
    fn prices(&self, side: Leg, leg: &LegForecast, saturation: f64) -> [f64; 3] {
        let (machines, wire) = (self.machines, &leg.wire);
        let cost = |of| machines.cost(side, saturation, of) * self.slowness;
        let [exchange, new, reused] = match side == Leg::Upstream && machines.asks_upstream {
            true => [
                cost(|it| it.upstream_exchange),
                cost(|it| it.outgoing_tcp),
                cost(|it| it.outgoing_tcp_reused),
            ],
            false => {
                [cost(|it| it.query), cost(|it| it.incoming_tcp), cost(|it| it.incoming_tcp_reused)]
            }
        };
        let opened = leg
            .connections
            .opened
            .map_or(1.0, |it| (it as f64 / wire.tcp_exchanges.max(1.0)).min(1.0));
        let stated = self.stated_fallback.filter(|_| side == Leg::Client || machines.asks_upstream);
        let tcp = stated.unwrap_or(opened * new + (1.0 - opened) * reused);
        // A resolver retries every truncated reply, whereas some of a server's clients do not.
        let retried = match side == Leg::Upstream && !machines.asks_upstream {
            true => wire.retries / (leg.tcp_fallbacks as f64).max(1.0),
            false => 1.0,
        };
        let straight_to_tcp = (wire.tcp_exchanges - wire.retries) / wire.exchanges.max(1.0);
        let today_bytes = self.profile.timeline.totals()[Counter::On(side, Metric::ResponseBytes)];
        [
            tcp * retried,
            (exchange + straight_to_tcp * (tcp - exchange).max(0.0)) * leg.scale,
            cost(|it| it.per_kilobyte) / 1000.0 * leg.response_bytes as f64
                / today_bytes.max(1) as f64,
        ]
    }

    /// The mean has the `usual` prices, since only the busiest seconds get those of a busy process.
    fn add_shares(&self, cpu: &mut Cpu, usual: Each, is_priced: bool, legs: &PerLeg<LegForecast>) {
        let (profile, today) = (self.profile, self.signatures.as_ref().map(|it| it.today));
        let among = |counters: &Counters| cpu.share_among(today, legs, counters);
        let (all, sum) =
            (|it: &Counters| among(it).iter().sum::<f64>(), |it: [f64; 3]| it.iter().sum::<f64>());
        let totals = profile.timeline.totals();
        let mut of_totals = Cpu { each: usual, ..Cpu::default() }.share_among(today, legs, &totals);
        // The worse end of a range has more fallbacks than the counters give.
        of_totals[1] =
            Leg::ALL.map(|leg| legs[leg].tcp_fallbacks as f64 * usual.fallback[leg]).iter().sum();
        let mean: [f64; 3] =
            std::array::from_fn(|part| self.seconds.mean(of_totals[part], &|it| among(it)[part]));
        let seconds = self.seconds.of_the_clock.iter().map(among);
        let mut peak = seconds.fold(mean, |a, b| if sum(b) > sum(a) { b } else { a });
        if profile.server_count() > Some(1) && sum(peak) > 0.0 {
            // The servers may peak in different seconds, so the busiest one gives only the proportions.
            let fleet = profile.per_second(all(&totals), &all).peak;
            let factor = (fleet / sum(peak)).max(1.0);
            peak = peak.map(|part| part * factor);
        }
        let burst =
            self.seconds.burst(&all).filter(|_| is_priced).map(|burst| burst.max(sum(peak)));
        let [verification, fallback, ordinary] = [0, 1, 2].map(|part| Shares {
            mean_share: Some(mean[part]),
            peak_share: Some(peak[part]),
            burst_share: self
                .seconds
                .burst(&|it| among(it)[part])
                .map(|burst| burst.max(peak[part])),
        });
        let if_answered = burst.and(today).and_then(|_| self.burst_if_answered(&all));
        cpu.burst_if_answered = if_answered.map(|it| it * cpu.busiest_resolver.unwrap_or(1.0));
        (cpu.tcp_fallback, cpu.ordinary, cpu.burst_share) = (fallback, ordinary, burst);
        if is_priced {
            (cpu.verification, cpu.mean_share, cpu.peak_share) =
                (verification, Some(sum(mean)), Some(sum(peak)));
        }
    }

    fn burst_if_answered(&self, share: &dyn Fn(&Counters) -> f64) -> Option<f64> {
        let count = |of: &Counters, metric| of[Counter::On(Leg::Upstream, metric)];
        let per_response = |of: &Counters| share(of) / count(of, Metric::Responses).max(1) as f64;
        let mean = per_response(&self.profile.timeline.totals());
        self.seconds.burst_with_unanswered(share, &|counters| {
            share(counters) + unanswered(counters) as f64 * per_response(counters).max(mean)
        })
    }
}

/// How far the costs have moved from those of a loaded process to those of one that is never idle.
///
/// A busy process handles many queries each time that it wakes, so each costs less. Its share is
/// taken to rise in a straight line from [`LOADED_UP_TO`] to the traffic at which it is saturated.
fn saturation(loaded: f64, saturated: f64) -> f64 {
    if saturated >= 1.0 {
        return 1.0;
    } else if loaded <= LOADED_UP_TO || loaded <= saturated {
        return 0.0;
    }
    let (bend, full) = (LOADED_UP_TO / loaded, saturated.recip());
    let share = LOADED_UP_TO + (1.0 - LOADED_UP_TO) * (1.0 - bend) / (full - bend);
    ((loaded - share) / (loaded - saturated)).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_share_rises_steadily_and_reaches_all_cores_at_saturation() {
        let share = |traffic: f64| {
            let (loaded, saturated) = (0.1 * traffic, 0.02 * traffic);
            loaded + (saturated - loaded) * saturation(loaded, saturated)
        };
        assert!((1..100).all(|it| share(it.into()) < share((it + 1).into())));
        assert_eq!([share(7.5), share(50.0)], [0.75, 1.0]);
    }
}
