//! Makes a Profile of statistics, from the mix of a zone's answers that explains them best.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use dnsgauge_logs::rssac002::{BIN_BYTES, Period, Statistics};
use dnsgauge_profile::{
    Bytes, Counter, Counters, Delivery, DomainName, Inferred, Leg, Metric, Micros, Observed,
    Profile, Stretch, Timestamp, TracedExchange, TracedServer, ZoneId, ZoneLayout, name_key,
};
use dnsgauge_software::Server;
use dnsgauge_wire::Name;
use rayon::prelude::*;

use crate::Mismatch;
use crate::answers::{Extras, ZoneAnswers};
use crate::exchanges::{Answering, Exchange, Typical};
use crate::fit::{BINS, Fit, Lean};
use crate::layouts::{Lists, usual_extras};
use crate::mix::{Mix, Row};

/// With a larger share of responses unexplained, the zone is not the one behind the statistics.
const MOST_UNEXPLAINED: f64 = 0.2;

/// Unsigned answers can explain most sizes of signed ones. So a zone whose signatures are larger than
/// those that were served shows in hardly any query seeming to set DO.
const LEAST_WITH_DO: f64 = 0.2;

/// A way of answering stays possible if it leaves at most this much more unexplained than the best.
const AS_GOOD: f64 = 0.02;

/// The layouts of the estimate, and of each of the other mixes.
const ROWS: usize = 3000;
const ROWS_OF_OTHERS: usize = 800;

/// The UDP limits that are in use (RFC 9715 §3). 1472 bytes fill an Ethernet frame.
const USUAL_LIMITS: [Bytes; 4] = [Bytes(1232), Bytes(1400), Bytes(1472), Bytes(4096)];

/// A smaller share of the responses is taken for strays, which show no limit.
const STRAY_SHARE: f64 = 1e-5;

/// The exchanges in the stretch that connections are replayed on.
const TRACED: f64 = 8192.0;

/// Infers the traffic behind statistics. `server` is the software, if the user named it, and `chosen`
/// are the zones that plans may be limited to.
pub fn infer(
    statistics: &Statistics,
    zones: &[&ZoneAnswers],
    server: Option<&'static Server>,
    chosen: &BTreeSet<DomainName>,
) -> Result<Profile, Mismatch> {
    let is_root_server = |service: &&String| service.ends_with(".root-servers.net");
    if let Some(service) = statistics.services.iter().find(is_root_server)
        && zones.iter().all(|zone| zone.origin.name() != Name::ROOT)
    {
        return Err(Mismatch::NotTheRoot(service.clone()));
    }
    let answers = Typical::all(zones, chosen);
    let (udp_limit, is_udp_limit_shown) = udp_limit(statistics);
    let ways = ways_of_answering(server, udp_limit);
    let exchanges: Vec<_> =
        ways.par_iter().map(|it| Exchange::all(&answers, it, statistics)).collect();
    let fits: Vec<_> =
        exchanges.par_iter().map(|it| Fit::new(it, answers.len(), statistics)).collect();
    let mut fits = Vec::from_iter(fits.iter().zip(ways));
    fits.sort_by(|a, b| a.0.divergence().total_cmp(&b.0.divergence()));
    let (best, answering) = fits[0];
    let unexplained_share = best.unexplained_share();
    if unexplained_share > MOST_UNEXPLAINED {
        return Err(mismatch(best, zones));
    }

    let ipv6_share = statistics.ipv6_share.unwrap_or(Inferred::IPV6_SHARE);
    let mix =
        Mix { fit: best, answers: &answers, answering, lean: None, is_udp_limit_shown, ipv6_share };
    let mut lists = Lists::default();
    let mut profile = profile_of(&mix.rows(ROWS, &mut lists), statistics, chosen);
    let share = profile.legs.upstream.dnssec_ok as f64 / profile.observed.responses as f64;
    if share < LEAST_WITH_DO {
        return Err(Mismatch::FewSignatures { zones: names(zones), share });
    }
    fits.retain(|it| it.0.unexplained_share() <= unexplained_share + AS_GOOD);
    let both_ways = fits.par_iter().flat_map(|&(fit, answering)| {
        [Lean::FewerFallbacks, Lean::MoreFallbacks].map(|lean| (fit.leaning(lean), answering, lean))
    });
    let others: Vec<_> = both_ways.collect();
    let other_mixes = others.iter().map(|&(ref fit, answering, lean)| {
        let other = Mix { fit, answering, lean: Some(lean), ipv6_share: 0.0, ..mix };
        other.rows(ROWS_OF_OTHERS, &mut lists).into_iter().map(|it| (it.layout, it.tally)).collect()
    });
    profile.inferred = Some(Box::new(Inferred {
        services: statistics.services.clone(),
        zones: zones.iter().map(|zone| zone.origin.clone()).collect(),
        signed_rrsets: zones.iter().map(|zone| zone.signed_rrsets).max().unwrap_or(1),
        has_queries: statistics.queries.is_some(),
        has_families: statistics.ipv6_share.is_some(),
        server: server.map(|it| it.name),
        udp_limit,
        is_udp_limit_shown,
        unexplained_share,
        other_mixes: other_mixes.collect(),
    }));
    lists.add_to(&mut profile.servers);
    Ok(profile)
}

/// The least of the usual limits that the UDP responses keep to, and whether they show it: by coming
/// close to it, while larger responses go over TCP.
fn udp_limit(statistics: &Statistics) -> (Bytes, bool) {
    const CLOSE_BINS: usize = 4;
    let [udp, tcp] = &statistics.responses;
    let strays = (udp.iter().sum::<u64>() as f64 * STRAY_SHARE) as u64;
    let has_some = |bins: &[u64]| bins.iter().sum::<u64>() > strays;
    let next_bin = |limit: Bytes| limit.0 as usize / usize::from(BIN_BYTES) + 1;
    let limit = USUAL_LIMITS.into_iter().find(|&it| !has_some(&udp[next_bin(it)..]));
    let limit = limit.unwrap_or(USUAL_LIMITS[3]);
    let (below, above) = (next_bin(limit) - CLOSE_BINS..next_bin(limit), next_bin(limit)..BINS - 1);
    (limit, has_some(&udp[below]) && tcp.get(above).is_some_and(has_some))
}

/// Each program by default, and one with minimal responses.
fn ways_of_answering(stated: Option<&'static Server>, udp_limit: Bytes) -> Vec<Answering> {
    let servers = stated.map_or_else(|| Server::authoritative().collect(), |it| vec![it]);
    let minimal =
        servers.iter().find(|it| it.rules.has_minimal_setting).map(|&it| (it, Extras::Minimal));
    let ways = servers.iter().map(|&it| (it, usual_extras(&it.rules))).chain(minimal);
    ways.map(|(server, extras)| Answering { server, extras, udp_limit }).collect()
}

fn mismatch(fit: &Fit<'_>, zones: &[&ZoneAnswers]) -> Mismatch {
    let worst = fit.excess().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0);
    let (first, transport) =
        (worst % BINS * usize::from(BIN_BYTES), if worst < BINS { "UDP" } else { "TCP" });
    let worst = match worst % BINS + 1 {
        BINS => format!("those of {first} bytes or more over {transport}"),
        next => format!(
            "those of {first} to {} bytes over {transport}",
            next * usize::from(BIN_BYTES) - 1
        ),
    };
    Mismatch::Unexplained { zones: names(zones), share: fit.unexplained_share(), worst }
}

fn names(zones: &[&ZoneAnswers]) -> String {
    Vec::from_iter(zones.iter().map(|zone| format!("\"{}\"", zone.origin))).join(" and ")
}

fn profile_of(rows: &[Row<'_>], statistics: &Statistics, chosen: &BTreeSet<DomainName>) -> Profile {
    let mut profile = Profile { chosen_zones: chosen.clone(), ..Profile::default() };
    let mut totals = Counters::default();
    for &Row { ref layout, tally, zone, dnssec_ok } in rows {
        profile.layouts.add(layout, tally);
        let (delivery, signatures) = (layout.head.delivery, u64::from(layout.signatures()));
        for (metric, each) in [
            (Metric::Exchanges, 1),
            (Metric::Fallbacks, delivery.is_fallback().into()),
            (Metric::Signatures, signatures),
            (Metric::SignedResponses, (signatures > 0).into()),
            (Metric::SignedOverUdp, (signatures > 0 && delivery == Delivery::Udp).into()),
        ] {
            totals[on(metric)] += each * tally.count;
        }
        totals[on(Metric::ResponseBytes)] += tally.bytes;
        let queries = tally.count * (1 + u64::from(delivery == Delivery::Retried));
        profile.legs.upstream.dnssec_ok += if dnssec_ok { queries } else { 0 };
        if let Some(zone) = zone.filter(|_| signatures > 0) {
            profile
                .zones
                .add(&ZoneLayout { zone: zone.origin.clone(), layout: layout.clone() }, tally);
            profile.signers.add(name_key(zone.origin.wire()), zone.class(chosen), tally.count);
            let each = (signatures * tally.count).div_ceil(zone.algorithms.len().max(1) as u64);
            zone.algorithms.iter().for_each(|&it| profile.legs.upstream.signatures.add(it, each));
        }
    }
    let responses = statistics.periods.iter().map(|it| it.responses).sum();
    let queries = statistics.queries.unwrap_or(responses);
    (totals[on(Metric::Queries)], totals[on(Metric::Responses)]) = (queries, responses);
    profile.observed = Observed {
        queries,
        responses,
        responses_tcp: statistics.responses[1].iter().sum(),
        response_bytes: totals[on(Metric::ResponseBytes)],
        ..Observed::default()
    };
    profile.legs.upstream.rcodes = statistics.rcodes.iter().map(|(&code, &n)| (code, n)).collect();
    profile.service.responses = responses;
    let peak = add_days(&mut profile, &totals, &statistics.periods);
    add_stretch(&mut profile, rows, peak, statistics.periods[0].start);
    profile
}

fn on(metric: Metric) -> Counter {
    Counter::On(Leg::Upstream, metric)
}

/// Spreads the totals over the days, each with the same mix. Returns the share of all traffic that
/// the busiest second is assumed to have.
fn add_days(profile: &mut Profile, totals: &Counters, periods: &[Period]) -> f64 {
    const DAY: u64 = 86_400;
    let responses = totals[on(Metric::Responses)] as f64;
    let part = |share: f64| totals.map(|count| (count as f64 * share).round() as u64);
    let (mut passed, mut busiest) = (0.0, 0.0f64);
    for period in periods {
        let each_second = period.responses as f64 / responses / (period.end - period.start) as f64;
        let peak = (each_second * Inferred::PEAK_FACTOR).max(responses.recip());
        busiest = busiest.max(each_second * Inferred::PEAK_FACTOR);
        for day in period.start / DAY..period.end.div_ceil(DAY) {
            let (start, end) = (period.start.max(day * DAY), period.end.min((day + 1) * DAY));
            // Rounding the running sum keeps the totals exact.
            let before = passed;
            passed += each_second * (end - start) as f64;
            let sum = totals
                .map(|it| ((it as f64 * passed).round() - (it as f64 * before).round()) as u64);
            let times = (Timestamp::new(start, 0), Timestamp::new(end - 1, 999_999));
            profile.timeline.add_day(times, sum, part(peak));
        }
    }
    busiest
}

/// Adds a stretch in which exchanges arrive at random, at the rate of the busiest second.
fn add_stretch(profile: &mut Profile, rows: &[Row<'_>], share_each_second: f64, start: u64) {
    let is_traced = |it: &&Row<'_>| it.dnssec_ok || it.layout.head.delivery != Delivery::Udp;
    let rows = Vec::from_iter(rows.iter().filter(is_traced));
    let ends = Vec::from_iter(rows.iter().scan(0, |sum, row| {
        *sum += row.tally.count;
        Some(*sum)
    }));
    let Some(&all) = ends.last() else { return };
    let rate = all as f64 * share_each_second;
    let count = TRACED.min(rate * Stretch::MAX_LENGTH.as_secs_f64()).ceil();
    let length = Duration::from_secs_f64(count / rate).min(Stretch::MAX_LENGTH);
    let start = Timestamp::new(start, 0);
    let (end, servers) = (start.after(length), vec![TracedServer::default()]);
    let mut stretch = Stretch { start, end, servers, ..Stretch::default() };
    let (mut random, mut indexes) = (fastrand::Rng::with_seed(1), BTreeMap::new());
    for step in 0..count as u64 {
        // Even steps through the rows give each its exact share.
        let rank = ((step as f64 + 0.5) / count * all as f64) as u64;
        let number = ends.partition_point(|&end| end <= rank).min(rows.len() - 1);
        let layout = *indexes.entry(number).or_insert_with(|| {
            stretch.layouts.push(rows[number].layout.clone());
            stretch.layouts.len() as u16 - 1
        });
        stretch.exchanges.push(TracedExchange {
            answered: Micros(random.u32(..=length.as_micros() as u32)),
            layout,
            zone: rows[number].zone.map(|zone| ZoneId::of(&zone.origin)),
            ..TracedExchange::default()
        });
    }
    stretch.exchanges.sort_unstable();
    profile.service.trace.exchanges.upstream = all;
    profile.service.trace.add(stretch);
}
