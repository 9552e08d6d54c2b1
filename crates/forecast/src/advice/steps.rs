//! The changes that a forecast calls for. Whether each helps is found out afterwards.

use std::time::Duration;

use dnsgauge_profile::Leg;
use dnsgauge_software::Change;

use super::{MOST_SPARE, ROOM, round_counts};
use crate::consequences::{Machine, Machines};
use crate::{Cause, Forecast, Limit, Remedy, ratio};

/// A cache that causes this multiple of the exchanges is worth changing.
const NOTABLE: f64 = 1.02;

/// A remedy is worth a line if it saves, or fragments befall, this share of the exchanges.
const NOTABLE_SHARE: f64 = 0.005;

/// The most connections that clients could hold need little more room.
const HELD_ROOM: f64 = 1.2;

/// A cache is advised with room for this multiple of the working set.
const CACHE_ROOM: f64 = 1.5;

/// A busy server keeps idle connections for "the order of seconds" (RFC 7766 §6.2.3).
const SHORT_IDLE: Duration = Duration::from_secs(3);

/// A service that needs more threads than these needs more machines.
const MOST_THREADS: u32 = 128;

/// These fit the smallest MTU of IPv6, and most paths (RFC 9715 §3).
const UNFRAGMENTED: u32 = 1232;
const LARGEST_UNFRAGMENTED: u32 = 1400;

/// What a step goes by.
pub(super) struct Situation<'a> {
    pub forecast: &'a Forecast,
    pub machines: &'a Machines,
    pub growth: f64,
    /// The cores that the user stated.
    pub cores: Option<f64>,
    /// Whether fragments may be traded for fallbacks.
    pub may_add_fallbacks: bool,
    /// Replays the traffic to find the slots for asking servers.
    pub slots_needed: &'a dyn Fn() -> Option<u32>,
}

pub(super) struct Proposal<'a> {
    pub machine: &'a Machine,
    pub change: Change,
    pub reason: String,
}

type Step = for<'a> fn(&Situation<'a>) -> Option<Proposal<'a>>;

pub(super) const STEPS: [Step; 9] = [
    minimal_responses,
    udp_limit,
    largest_entry,
    cache,
    bytes_per_lookup,
    threads,
    idle_time,
    incoming,
    outgoing,
];

impl<'a> Situation<'a> {
    /// The resolver, or the authoritative server.
    fn machine(&self) -> &'a Machine {
        self.machines.on(self.asked())
    }

    /// The leg on which clients ask that machine.
    fn asked(&self) -> Leg {
        let legs = &self.forecast.legs;
        let has_clients =
            self.machines.asks_upstream || legs.client.exchanges > legs.upstream.exchanges;
        if has_clients { Leg::Client } else { Leg::Upstream }
    }

    fn propose(&self, change: Change, reason: impl Into<String>) -> Option<Proposal<'a>> {
        Some(Proposal { machine: self.machine(), change, reason: reason.into() })
    }

    /// Whether a remedy saves a server a notable share of fallbacks.
    fn is_saved_by(&self, remedy: Remedy) -> bool {
        let leg = &self.forecast.legs.upstream;
        let saving = leg.remedies.iter().find(|it| it.remedy == remedy);
        let saved = saving.map_or(0, |it| it.tcp_fallbacks_saved) as f64;
        self.asked() == Leg::Upstream && saved > NOTABLE_SHARE * leg.exchanges as f64
    }

    /// Whether over half of a limit is used that is met at this multiple of today's traffic.
    fn is_tight(&self, breaks_at_growth: Option<f64>) -> bool {
        breaks_at_growth.is_some_and(|at| at <= 2.0 * self.growth)
    }

    /// Whether the verdict is open because clients may hold connections for long.
    fn may_be_held(&self) -> bool {
        self.forecast.judgement.limited_by == Some(Limit::UnseenConnections)
    }
}

fn minimal_responses<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let reason = "The NS RRset and the addresses beside an answer each bring a signature, and no resolver needs them.";
    it.propose(Change::MinimalResponses, reason)
        .filter(|_| it.is_saved_by(Remedy::MinimalResponses))
}

fn udp_limit<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let leg = &it.forecast.legs.upstream;
    if ratio(leg.fragmented, leg.exchanges) > Some(NOTABLE_SHARE) {
        let reason = "Larger responses are fragmented, and fragments are often lost and can be forged (RFC 9715).";
        let change = if it.machines.asks_upstream { Change::EdnsSize } else { Change::UdpLimit };
        return it.propose(change(UNFRAGMENTED), reason).filter(|_| it.may_add_fallbacks);
    }
    let reason = "Some answers miss the UDP limit by little, and this size still avoids fragments on most paths (RFC 9715).";
    it.propose(Change::UdpLimit(LARGEST_UNFRAGMENTED), reason)
        .filter(|_| it.is_saved_by(Remedy::UdpLimit1400))
}

fn largest_entry<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let cap = it.machine().limits.largest_cache_entry.value?;
    let largest = it.forecast.legs.upstream.sizes.as_ref()?.max;
    // The cache counts more than the bytes on the wire.
    let size = u32::try_from(u64::from(largest) + 2048).ok()?.checked_next_power_of_two()?;
    let reason =
        format!("An answer of over {cap} bytes is not cached, and so is fetched for every lookup.");
    it.propose(Change::LargestCacheEntry(size), reason)
        .filter(|_| size > cap && it.forecast.cache.exchanges_factor > Some(NOTABLE))
}

fn cache<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let (cache, share) = (it.forecast.cache, it.machine().limits.cache_usable_share);
    let (bytes, limit) = (cache.bytes? as f64, cache.limit?);
    if bytes <= limit as f64 * share {
        return None;
    }
    let wanted = CACHE_ROOM * bytes / share;
    let sizes = (1..10).chain(round_counts()).map(|mebibytes| u64::from(mebibytes) << 20);
    let size =
        [256 << 10, 512 << 10].into_iter().chain(sizes).find(|&size| size as f64 >= wanted)?;
    let reason = format!(
        "The working set takes {}{:.1} MiB, and the cache has {:.1} MiB.",
        if cache.is_lower_bound { "at least " } else { "" },
        bytes / f64::from(1 << 20),
        limit as f64 / f64::from(1 << 20),
    );
    it.propose(Change::CacheBytes(size), reason)
}

fn bytes_per_lookup<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let cap = it.forecast.failures.causes.iter().find_map(|cause| match cause {
        Cause::BytesPerLookup { bytes, .. } => Some(*bytes),
        _ => None,
    })?;
    let reason = format!("A lookup fails once it has received {cap} bytes.");
    it.propose(Change::BytesPerLookup(cap.saturating_mul(4)), reason)
}

/// Cores that the user stated are all that there are, and are of no use without threads.
fn threads<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let (needed, threads) = (it.forecast.cpu.cores_needed?, it.machine().threads);
    let most = it.cores.map_or(u32::MAX, |cores| cores.ceil() as u32);
    // Threads that are half idle pay more for each query than a saturated one does.
    let count = ((1.2 * ROOM * needed).ceil() as u32).min(most);
    let is_needed = 2.0 * needed > threads.into() && it.machines.resolvers.len() == 1;
    let reason = format!("The busiest second needs {needed:.1} cores, and a thread uses only one.");
    it.propose(Change::Threads(count), reason)
        .filter(|_| is_needed && (threads + 1..=MOST_THREADS).contains(&count))
}

fn idle_time<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let connections = &it.forecast.legs[it.asked()].connections;
    let is_needed = it.is_tight(connections.breaks_at_growth) || it.may_be_held();
    let reason = "Idle connections fill the slots. This closes them after 3 s, so a client that comes back later needs a new handshake.";
    it.propose(Change::IncomingIdle(SHORT_IDLE), reason)
        .filter(|_| is_needed && it.machine().limits.incoming_idle.value > SHORT_IDLE)
}

fn incoming<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let (connections, room) = (&it.forecast.legs[it.asked()].connections, it.machine().incoming);
    let (limit, each) =
        (connections.limit? as f64, room.setting.and(room.each).filter(|&it| it > 0)?);
    let held = connections.peak_open_at_most.map(|open| open as f64).filter(|&open| open > limit);
    let (open, wanted) = match held {
        Some(open) => (open, HELD_ROOM * open),
        None => {
            let breaks_at = connections.breaks_at_growth.filter(|&at| it.is_tight(Some(at)))?;
            // Software that drops idle clients when it is busy needs less than it would use.
            let open = connections.peak_open? as f64;
            (open, ROOM * open.max(limit * it.growth / breaks_at).min(1.5 * open))
        }
    };
    let as_setting = |connections: f64| connections / limit * f64::from(each);
    let ample = round_counts().find(|&count| f64::from(count) >= as_setting(wanted))?;
    let is_modest = |&count: &u32| f64::from(count) <= as_setting(f64::from(MOST_SPARE) * open);
    let count = round_counts().take_while(is_modest).last().map_or(ample, |most| most.min(ample));
    let reason = match held {
        Some(_) => format!(
            "Clients may hold {open} TCP connections at once, as the input does not show when they \
             close them. The limit is {limit}."
        ),
        None => format!("Clients need {open} TCP connections at once, and the limit is {limit}."),
    };
    it.propose(Change::Incoming(count), reason).filter(|_| count > each)
}

fn outgoing<'a>(it: &Situation<'a>) -> Option<Proposal<'a>> {
    let machine = it.machines.resolvers.iter().find(|machine| machine.outgoing.each > Some(0))?;
    let (forecast, slots) = (it.forecast, machine.outgoing.each?);
    let breaks_at = forecast.legs.upstream.connections.breaks_at_growth;
    let when = if breaks_at.is_some_and(|at| at <= it.growth) {
        "run out"
    } else if forecast.failures.cold_start.high > Some(0.0) {
        "run out after a restart"
    } else if it.is_tight(breaks_at) {
        "leave little room"
    } else {
        return None;
    };
    let count = it.machines.asks_upstream.then(it.slots_needed)?.filter(|&count| count > slots)?;
    let reason = format!("The {slots} TCP slots for asking servers {when}.");
    Some(Proposal { machine, change: Change::Outgoing(count), reason })
}
