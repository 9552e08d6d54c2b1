//! Says what a change does, if it helps.

use dnsgauge_profile::Leg;
use dnsgauge_software::Change;

use crate::{Forecast, Verdict};

/// A change must lower a figure to this share of what it was.
const BETTER: f64 = 0.98;

/// A shorter idle time costs handshakes, so it must do more.
const MUCH_BETTER: f64 = 0.75;

/// A sentence on what the change does, or none if it does not help.
pub(super) fn of(change: Change, before: &Forecast, after: &Forecast) -> Option<String> {
    let both = |figure: &dyn Fn(&Forecast) -> Option<f64>| figure(before).zip(figure(after));
    let falls = |figure: &dyn Fn(&Forecast) -> Option<f64>, to: f64| {
        both(figure).filter(|(was, is)| *is < to * was)
    };
    let upstream = |count: fn(&crate::LegForecast) -> u64| {
        move |it: &Forecast| {
            Some(count(&it.legs.upstream) as f64 / it.legs.upstream.exchanges as f64)
        }
    };
    let text = match change {
        Change::MinimalResponses | Change::EdnsSize(_) | Change::UdpLimit(_) => {
            let (was, is) = both(&upstream(|it| it.tcp_fallbacks))?;
            let fallbacks = format!("from {} to {} of exchanges", percent(was), percent(is));
            match falls(&upstream(|it| it.fragmented), BETTER) {
                Some((before, after)) => format!(
                    "Fragments fall from {} to {}, and TCP goes {fallbacks}.",
                    percent(before),
                    percent(after)
                ),
                None => (is < was).then(|| format!("TCP falls {fallbacks}."))?,
            }
        }
        Change::CacheBytes(_) | Change::LargestCacheEntry(_) => {
            let (was, is) = falls(&|it| it.cache.exchanges_factor, BETTER)?;
            format!("It saves {} of the queries to servers.", percent(1.0 - is / was))
        }
        Change::Threads(_) => {
            let share = percent(after.cpu.judged_share()?);
            format!("The threads are then {share} busy, if each has a core of its own.")
        }
        Change::IncomingIdle(_) => {
            let open = |it: &Forecast| {
                let clients = it.legs.client.connections;
                let it = if clients.peak_open > Some(0) {
                    clients
                } else {
                    it.legs.upstream.connections
                };
                it.peak_open_at_most.or(it.peak_open).map(|open| open as f64)
            };
            let (was, is) = falls(&open, MUCH_BETTER)?;
            format!("The most that are open at once fall from {was} to {is}.")
        }
        Change::BytesPerLookup(_) => failures(before, after)?,
        Change::Incoming(_) | Change::Outgoing(_) => {
            let is_outgoing = matches!(change, Change::Outgoing(_));
            let has_clients = before.legs.client.exchanges > before.legs.upstream.exchanges
                || before.verifications.is_some();
            let leg = if has_clients && !is_outgoing { Leg::Client } else { Leg::Upstream };
            let room = match after.legs[leg].connections.breaks_at_growth {
                Some(growth) if growth < 100.0 => {
                    format!("The slots then last to {growth:.1}× today's traffic.")
                }
                _ => "The slots then last to over 100× today's traffic.".into(),
            };
            let restart = (before.failures.cold_start.high > Some(0.0)
                && after.failures.cold_start.high == Some(0.0))
            .then(|| "A restart gets through.".to_owned());
            Vec::from_iter(failures(before, after).into_iter().chain([room]).chain(restart))
                .join(" ")
        }
    };
    // Ending fragments moves traffic to TCP, whose limits the later steps see to.
    let may_get_worse = matches!(change, Change::EdnsSize(_) | Change::UdpLimit(_));
    let is_worse = after.judgement.verdict == Verdict::Critical
        && before.judgement.verdict != Verdict::Critical;
    (may_get_worse || !is_worse).then_some(text)
}

fn failures(before: &Forecast, after: &Forecast) -> Option<String> {
    let (was, is) = before.failures.share.zip(after.failures.share)?;
    (is < BETTER * was)
        .then(|| format!("Failed lookups fall from {} to {}.", percent(was), percent(is)))
}

fn percent(share: f64) -> String {
    let decimals = usize::from(share > 0.0 && share < 0.1);
    format!("{:.decimals$}%", 100.0 * share)
}
