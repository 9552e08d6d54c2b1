//! The few seconds of a capture in which the CPU can peak, whatever the prices of a plan.
//!
//! A second in which less of everything happened than in another is never the busiest. A day has
//! 86,400 seconds, and each forecast looks for several peaks, so those are left out once for all.

use dnsgauge_profile::{Bucket, Counter, Counters, Leg, Metric, Profile};

use super::Verifications;

/// Fewer queries without a response in one second may simply be on their way.
const LEAST_UNANSWERED: u64 = 30;

/// Each second is compared with at most so many of the busiest.
const MAX_RIVALS: usize = 256;

type Amount<'a> = &'a dyn Fn(&Counters) -> f64;

pub(crate) struct BusySeconds<'a> {
    profile: &'a Profile,
    /// The time that means are taken over. None for several servers, whose rates add up.
    length: Option<f64>,
    /// In the order of time.
    pub of_the_clock: Vec<Counters>,
    /// The spans of one second that begin at any moment, if they are known.
    spans: Option<Vec<Counters>>,
    with_unanswered: Vec<Counters>,
}

/// The upstream queries that got no response in a second, unless they are few.
pub(super) fn unanswered(counters: &Counters) -> u64 {
    let count = |metric| counters[Counter::On(Leg::Upstream, metric)];
    let missing = count(Metric::Queries).saturating_sub(count(Metric::Responses));
    if missing < LEAST_UNANSWERED { 0 } else { missing }
}

impl<'a> BusySeconds<'a> {
    pub fn new(profile: &'a Profile, verifications: Option<&Verifications>) -> Self {
        let (servers, mut spans) = (profile.server_count(), profile.busy_spans().peekable());
        let has_spans = servers.is_some() && spans.peek().is_some();
        let spans = Vec::from_iter(spans);
        let of_the_clock = Vec::from_iter(profile.timeline.buckets().map(Bucket::max));
        let with_unanswered = profile.timeline.whole_seconds().filter(|it| unanswered(it) > 0);
        Self {
            profile,
            length: (servers <= Some(1)).then(|| profile.timeline.seconds()),
            with_unanswered: with_unanswered.collect(),
            of_the_clock: unsurpassed(&of_the_clock, verifications),
            spans: has_spans.then(|| unsurpassed(&Vec::from_iter(&spans), verifications)),
        }
    }

    /// The mean of [`Profile::per_second`].
    pub fn mean(&self, total: f64, amount: Amount<'_>) -> f64 {
        self.length.map_or_else(|| self.profile.per_second(total, amount).mean, |it| total / it)
    }

    /// As [`Profile::burst`], for an amount that rises with every kind of work.
    pub fn burst(&self, amount: Amount<'_>) -> Option<f64> {
        let Some(length) = self.length else { return self.profile.burst(amount) };
        let seconds = self.spans.as_ref()?.iter().chain(&self.of_the_clock);
        Some(seconds.map(amount).fold(amount(&self.profile.timeline.totals()) / length, f64::max))
    }

    /// The same for an amount that is `raised` where there are [`unanswered`] queries. Seconds with
    /// leftovers of an earlier interval only seem to have them.
    pub fn burst_with_unanswered(&self, amount: Amount<'_>, raised: Amount<'_>) -> Option<f64> {
        let must_add_servers = self.length.is_none() && !self.with_unanswered.is_empty();
        let burst = self.burst(if must_add_servers { raised } else { amount })?;
        let mean = self.length.map(|length| raised(&self.profile.timeline.totals()) / length);
        Some(self.with_unanswered.iter().map(raised).chain(mean).fold(burst, f64::max))
    }
}

/// All that has a price. No price is negative.
fn work(counters: &Counters, verifications: Option<&Verifications>) -> [f64; 11] {
    let mut work = [verifications.map_or(0.0, |it| it.among(counters)); _];
    for (leg, of_leg) in Leg::ALL.into_iter().zip(work.chunks_exact_mut(5)) {
        let on = |metric| counters[Counter::On(leg, metric)];
        let (all, truncated, signed) =
            (on(Metric::Exchanges), on(Metric::Fallbacks), on(Metric::SignedOverUdp));
        let others = all.saturating_sub(truncated + signed);
        let counts = [on(Metric::ResponseBytes), all, truncated, signed, others];
        of_leg.copy_from_slice(&counts.map(|count| count as f64));
    }
    work
}

/// Leaves out the seconds that another surpasses or equals in every kind of work.
fn unsurpassed(seconds: &[&Counters], verifications: Option<&Verifications>) -> Vec<Counters> {
    let works = Vec::from_iter(seconds.iter().map(|it| work(it, verifications)));
    let sums = Vec::from_iter(works.iter().map(|it| it.iter().sum::<f64>()));
    let mut busiest_first = Vec::from_iter(0..seconds.len());
    busiest_first.sort_by(|&a, &b| sums[b].total_cmp(&sums[a]));
    let mut kept: Vec<usize> = Vec::new();
    for at in busiest_first {
        let surpasses = |&rival: &usize| works[rival].iter().zip(&works[at]).all(|(a, b)| a >= b);
        if !kept.iter().take(MAX_RIVALS).any(surpasses) {
            kept.push(at);
        }
    }
    kept.sort_unstable();
    kept.into_iter().map(|at| *seconds[at]).collect()
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::{Seams, Timestamp};

    use super::*;

    #[test]
    fn queries_in_flight_when_an_interval_began_are_not_unanswered() {
        let [queries, responses] =
            [Metric::Queries, Metric::Responses].map(|it| Counter::On(Leg::Upstream, it));
        let mut profile = Profile::default();
        // The first second has the most bytes, and so no other surpasses it.
        for (second, asked, answered, bytes) in
            [(9, 60, 0, 9), (10, 900, 960, 1), (11, 900, 900, 1)]
        {
            let mut tick = Counters::default();
            (tick[queries], tick[responses]) = (asked, answered);
            tick[Counter::On(Leg::Upstream, Metric::ResponseBytes)] = bytes;
            profile.timeline.add_second(Bucket::at(Timestamp::new(second, 0)), &[tick]);
        }
        let most_unanswered = |mut profile: Profile| {
            profile.set_server(Default::default(), Default::default());
            let raised = |it: &Counters| unanswered(it) as f64;
            BusySeconds::new(&profile, None).burst_with_unanswered(&|_| 0.0, &raised)
        };
        assert_eq!(most_unanswered(profile.clone()), Some(60.0));
        profile.timeline.seams = Seams::of(Some(Timestamp::new(9, 990_000)), None);
        assert_eq!(most_unanswered(profile), Some(0.0));
    }

    #[test]
    fn the_peak_at_any_prices_is_among_the_seconds_that_are_kept() {
        let mut random = fastrand::Rng::with_seed(5);
        let metrics = [Metric::Exchanges, Metric::Fallbacks, Metric::ResponseBytes];
        let counters = Leg::ALL.map(|leg| metrics.map(|metric| Counter::On(leg, metric))).concat();
        let seconds = Vec::from_iter((0..5000).map(|_| {
            let (mut second, load) = (Counters::default(), random.u64(..1000));
            counters.iter().for_each(|&it| second[it] = load + random.u64(..100));
            second
        }));
        let kept = unsurpassed(&Vec::from_iter(&seconds), None);
        assert!(kept.len() < 500, "{}", kept.len());
        for _ in 0..50 {
            let prices = [(); 11].map(|()| random.f64().powi(8));
            let cost = |it: &Counters| work(it, None).iter().zip(prices).map(|(a, b)| a * b).sum();
            let peak = |seconds: &[Counters]| seconds.iter().map(cost).fold(0.0, f64::max);
            assert_eq!(peak(&kept), peak(&seconds));
        }
    }
}
