//! The lookups that get no answer, or SERVFAIL, and why.

use dnsgauge_profile::{Counter, Kind, Leg, Metric, Profile, Retries, Timestamp};
use dnsgauge_software::Program;
use dnsgauge_statistics::wilson_interval;
use dnsgauge_wire::Rcode;
use serde::{Serialize, Serializer};

use super::ColdStart;
use super::runs::{Outcomes, Run, Runs, Step};
use crate::{LegForecast, Outcome, ratio};

/// The standard deviations that hold 95% of a normal distribution.
const Z: f64 = 1.96;

/// The lookups that fail, as shares of all. Today's are measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Failures {
    /// The estimate. It includes those that fail today.
    pub share: Option<f64>,
    /// The least.
    pub low: Option<f64>,
    /// The most.
    pub high: Option<f64>,
    /// Why lookups fail or may fail, beyond those that fail today for reasons of their own.
    pub causes: Vec<Cause>,
    /// Whether a quarter more or less traffic decides between no failure and a collapse.
    pub is_cliff: bool,
    /// The same for a resolver that starts with an empty cache.
    pub cold_start: ColdStart,
}

/// Why lookups fail. In JSON it is its sentence.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Cause {
    #[error(
        "{} {} of its {slots} TCP slots for asking servers ({setting}). It then closes connections \
         that are in use, and does not recover while the load lasts{}",
        program.title(),
        if *is_cliff { "is at the edge of running out" } else { "runs out" },
        if *is_cliff { ". This is a cliff: a little more or less traffic decides" } else { "" }
    )]
    OutgoingSlots { program: Program, setting: &'static str, slots: u64, is_cliff: bool },
    #[error("{} makes no TCP connections ({setting}), so it cannot fetch a truncated answer", program.title())]
    NoTcp { program: Program, setting: &'static str },
    #[error(
        "After a restart, {} runs out of its {slots} TCP slots for asking servers ({setting})",
        program.title()
    )]
    ColdStart { program: Program, setting: &'static str, slots: u64 },
    #[error(
        "Clients need {needed} TCP connections at once, and the limit is {slots}{}. The others wait \
         or are turned away",
        setting.map(|it| format!(" ({it})")).unwrap_or_default()
    )]
    IncomingSlots { setting: Option<&'static str>, slots: u64, needed: u64 },
    #[error("There is more traffic than the {resource} can carry, so queries wait or are dropped")]
    Overload { resource: &'static str },
    #[error("Some answers fit no DNS message")]
    Undeliverable,
    #[error(
        "{} fails a lookup that receives over {bytes} bytes{}",
        program.title(),
        setting.map(|it| format!(" ({it})")).unwrap_or_default()
    )]
    BytesPerLookup { program: Program, setting: Option<&'static str>, bytes: u32 },
    #[error("Some answers need TCP to servers to which TCP is seen to fail")]
    ServersWithoutTcp,
    #[error(
        "Some clients are seen never to retry over TCP, and lose the answers that are truncated"
    )]
    ClientsWithoutTcp,
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The share of lookups that one cause adds: the least, the estimate and the most.
#[derive(Clone, Debug)]
pub(super) struct Loss {
    pub cause: Cause,
    pub shares: [f64; 3],
}

impl Failures {
    /// `measured` is today's share, if the capture shows it. A cause that is only possible, with an
    /// estimate of zero, widens the range and is not named, unless it is a cliff.
    pub(super) fn new(measured: Option<f64>, losses: &[Loss], cold_start: ColdStart) -> Self {
        let is_cliff = |it: &Loss| matches!(it.cause, Cause::OutgoingSlots { is_cliff: true, .. });
        let share = |end: usize| {
            let survive: f64 =
                losses.iter().map(|it| 1.0 - it.shares[end].clamp(0.0, 1.0)).product();
            measured.map(|today| today + (1.0 - today) * (1.0 - survive))
        };
        let is_named = |it: &&Loss| {
            it.shares[1] > 0.0
                || matches!(
                    it.cause,
                    Cause::OutgoingSlots { .. } | Cause::ColdStart { .. } | Cause::Undeliverable
                )
        };
        Self {
            share: share(1),
            low: share(0),
            high: share(2),
            causes: losses.iter().filter(is_named).map(|it| it.cause.clone()).collect(),
            is_cliff: losses.iter().any(is_cliff),
            cold_start,
        }
    }
}

impl Failures {
    /// Adds what a resource drops that is used to these multiples, on average and at the peak. A
    /// queue may bridge a short peak, so the least stays as it is.
    pub(crate) fn add_overload(&mut self, resource: &'static str, [mean, peak]: [f64; 2]) {
        let add = |share: Option<f64>, load: f64| Some(1.0 - (1.0 - share?) / load.max(1.0));
        (self.share, self.high) = (add(self.share, mean), add(self.high, peak.max(mean)));
        self.causes.push(Cause::Overload { resource });
    }
}

/// The share of a leg's lookups that got SERVFAIL or no response.
pub(super) fn measured(profile: &Profile, leg: Leg) -> Option<f64> {
    let (traffic, totals) = (&profile.legs[leg], profile.timeline.totals());
    let exchanges = totals[Counter::On(leg, Metric::Exchanges)];
    let unanswered = traffic.unanswered.saturating_sub(traffic.in_flight);
    let failed = traffic.rcodes.get(Rcode::SERVFAIL.0).saturating_add(unanswered);
    ratio(failed, exchanges.saturating_add(unanswered)).map(|share| share.min(1.0))
}

/// The share of lookups that are asked from `time` on. Without clients, it is that of exchanges.
pub(super) fn share_from(profile: &Profile, time: Timestamp) -> f64 {
    let share = |leg| {
        let count = |from: u64| {
            let buckets = profile.timeline.buckets().filter(|it| it.last.second() >= from);
            buckets.map(|it| it.sum[Counter::On(leg, Metric::Exchanges)]).sum()
        };
        ratio(count(time.second()), count(0))
    };
    share(Leg::Client).or_else(|| share(Leg::Upstream)).unwrap_or(0.0)
}

/// The chains of the random sample, to count the lookups that something befalls.
pub(super) struct Chains<'a> {
    pub profile: &'a Profile,
    pub runs: &'a Runs<'a>,
    pub outcomes: &'a [Outcomes],
}

/// A step of a chain, with the number of its run, its own index and its outcome.
pub(super) struct Link<'a> {
    pub run: &'a Run<'a>,
    pub place: (usize, usize),
    pub step: &'a Step<'a>,
    pub outcome: &'a Outcome,
}

impl<'a> Chains<'a> {
    /// The share of all lookups whose chain passes a test. Without clients, each of a resolver's
    /// exchanges stands for a lookup.
    pub fn share(&self, test: impl Fn(&mut dyn Iterator<Item = Link<'a>>) -> bool) -> f64 {
        let (service, runs) = (&self.profile.service, self.runs.all.iter().enumerate());
        let link = |number: usize, index: usize| {
            let run = &self.runs.all[number];
            let step = &run.steps[index];
            Link { run, place: (number, index), step, outcome: &self.outcomes[number][step.shape] }
        };
        let lookups = service.lookups.hits.count().saturating_add(service.lookups.misses.count());
        if lookups == 0 {
            let steps =
                runs.flat_map(|(number, run)| (0..run.steps.len()).map(move |it| (number, it)));
            let sampled = steps.filter(|it| link(it.0, it.1).step.is_sampled);
            let count = sampled.filter(|it| test(&mut [link(it.0, it.1)].into_iter())).count();
            let all = self.profile.timeline.totals()[Counter::On(Leg::Upstream, Metric::Exchanges)];
            return count as f64 * self.runs.weight[Leg::Upstream] / all.max(1) as f64;
        }
        let sample = runs.flat_map(|(number, run)| run.lookups.iter().map(move |it| (number, it)));
        let passing = sample.clone().filter(|&(number, &(lookup, first))| {
            test(&mut lookup.chain.iter().map(|&index| link(number, first + usize::from(index))))
        });
        let of_sample = passing.count() as f64 / sample.count().max(1) as f64;
        of_sample * service.lookups.exposed as f64 / lookups as f64
    }

    /// The share of lookups with a step that passes a test.
    pub fn share_with(&self, test: impl Fn(&Link<'a>) -> bool) -> f64 {
        self.share(|links| Iterator::any(&mut &mut *links, |link| test(&link)))
    }
}

/// The lookups whose answers fit no message. `of_chains` is their share, if a trace shows it.
///
/// Keys that cannot be fetched are never cached, so every lookup in or below their zone fails. For a
/// plan that changes the root or the TLDs, that is every lookup.
pub(super) fn undeliverable(
    legs: [&LegForecast; 2],
    of_chains: Option<f64>,
    is_resolver: bool,
    changes_top: bool,
) -> Option<Loss> {
    let share =
        legs.iter().filter_map(|it| ratio(it.undeliverable, it.exchanges)).fold(0.0, f64::max);
    let at_worst = legs.iter().filter_map(|it| ratio(it.worst.undeliverable, it.exchanges));
    let most = at_worst.fold(share, f64::max);
    let least = of_chains.filter(|&it| it > 0.0).unwrap_or(share);
    let mut kinds = legs.iter().flat_map(|leg| &leg.kinds);
    let lacks_keys = kinds.any(|it| it.name == Kind::Dnskey.name() && it.undeliverable > 0);
    let estimate = if lacks_keys && is_resolver && changes_top { 1.0 } else { least };
    let shares = [least, estimate, if lacks_keys { 1.0 } else { least.max(most) }];
    (most > 0.0).then_some(Loss { cause: Cause::Undeliverable, shares })
}

/// The answers that clients without TCP lose today, and those that `added` further truncated replies
/// make them lose. Both are shares of the leg's `exchanges`.
///
/// A client that left one reply may have asked another server, so only those that left several count
/// at the low end. Today's truncations mostly befall clients with small buffers, which say little of the
/// others. So those that were never truncated count only at the high end.
pub(super) fn clients_without_tcp(
    retries: &Retries,
    has_tcp: bool,
    added: f64,
    exchanges: f64,
) -> [Loss; 2] {
    let [_, once, several, untested] = retries.signed.map(|count| count as f64);
    let signed = retries.signed.iter().map(|&count| count as f64).sum::<f64>().max(1.0);
    let [with_tcp, without @ .., _] = retries.clients.map(|count| count as f64);
    let (without, tested) = (without[0] + without[1], with_tcp + without[0] + without[1]);
    let most = if tested > 0.0 { wilson_interval(without, tested, Z)[1] } else { 1.0 };
    let seen = once + several;
    let of_signed = [several, seen, seen + untested * most].map(|it| it / signed);
    let [_, left_once, left_several, _] = retries.truncated.map(|count| count as f64);
    let today = [left_several, left_once + left_several, left_once + left_several];
    [today, of_signed.map(|share| share * added)].map(|counts| {
        let [low, estimate, high] = counts.map(|count| count / exchanges.max(1.0));
        // A capture without any TCP may simply have left it out.
        let shares = if has_tcp { [low, estimate, high] } else { [0.0, 0.0, high] };
        Loss { cause: Cause::ClientsWithoutTcp, shares }
    })
}
