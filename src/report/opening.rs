//! The sentences that an analysis begins with: whose traffic it is, and what the plan that matters does.

use dnsgauge_forecast::{
    Analysis, Failures, FirstLimit, Forecast, Judgement, Latency, Limit, LimitBasis, TcpFirst,
    Verdict,
};
use dnsgauge_profile::Leg;
use dnsgauge_render::number::{count, decimal, duration, factor, moment, percent};

use super::labels::{is_server, limit};
use super::{resolvers, safety, statistics};

/// More files than these are counted, and not named.
const MOST_NAMED: usize = 3;

/// The plan that matters.
pub(super) fn focus(analysis: &Analysis) -> Option<&Forecast> {
    analysis.forecasts.get(analysis.focus?)
}

/// Whose traffic it is, and what the user's settings change for all plans.
pub(super) fn whose(analysis: &Analysis, files: &[String]) -> Vec<String> {
    let (traffic, settings) = (&analysis.traffic, &analysis.settings);
    let source = match files {
        [] => String::new(),
        _ if files.len() > MOST_NAMED => {
            format!(" in {} and {} other inputs", files[0], count(files.len() as u64 - 1))
        }
        _ => format!(" in {}", files.join(", ")),
    };
    let first = match &traffic.statistics {
        Some(it) => statistics::whose(analysis, it, &source),
        None => format!(
            "The traffic{source} looks like that of {}: {} queries and {} responses in {} from {}.",
            resolvers::vantage(analysis),
            count(analysis.observed.queries.unwrap_or_default()),
            count(analysis.observed.responses),
            duration(traffic.seconds),
            moment(traffic.start),
        ),
    };
    let tcp_first = settings.asking.tcp_first.map(|it| match it {
        TcpFirst::Keys => "keys",
        TcpFirst::Signed => "every signed answer",
    });
    let others = [
        (!settings.only.is_empty())
            .then(|| format!("Plans change only these zones: {}", settings.only.join(", "))),
        settings.udp_limit.map(|limit| format!("Plans use a UDP limit of {} bytes.", limit.0)),
        (settings.growth != 1.0)
            .then(|| format!("Plans meet {} today's traffic.", factor(settings.growth))),
        tcp_first.map(|what| match analysis.legs().contains(&Leg::Upstream) {
            true => format!("Under the plans, resolvers go straight to TCP for {what}."),
            false => "TCP first changes nothing, as no query to a server was captured.".into(),
        }),
        settings.asking.connections.map(|it| match analysis.resolvers.is_empty() {
            false => format!("Plans use {}.", super::roads::connections(it)),
            true => "Other connections change nothing, as no resolver's own queries were captured."
                .into(),
        }),
    ];
    [first].into_iter().chain(others.into_iter().flatten()).collect()
}

/// What happens under the plan that matters, which limit it meets first, and what to change.
pub(super) fn decision(analysis: &Analysis) -> Vec<String> {
    let changes_nothing =
        analysis.settings.adoption.as_ref().is_some_and(|it| it.adoption.share == 0.0);
    let Some(plan) = focus(analysis).filter(|_| !changes_nothing) else { return Vec::new() };
    let mut happens =
        vec![format!("Under {} the verdict is {}.", plan.plan, verdict(analysis, &plan.judgement))];
    // Validators may reject a forbidden plan, which the safety sentence then says.
    let is_open = plan.safety.conforms == Some(false) && plan.failures.causes.is_empty();
    happens.extend(failed(analysis, &plan.failures).filter(|_| !is_open));
    happens.extend(plan.failures.causes.iter().map(|cause| format!("{cause}.")));
    happens.extend(latency(analysis, plan.latency_ms).or_else(|| messages(analysis, plan)));
    let is_inferred = analysis.traffic.statistics.is_some();
    let is_floor = plan.first_limit.is_none_or(|it| it.is_lower_bound);
    happens.extend(statistics::needs(analysis, plan));
    happens.extend(first_limit(analysis, plan).filter(|_| !(is_inferred && is_floor)));
    let safety = safety::sentence(&plan.plan, &plan.safety);
    [happens.join(" ")].into_iter().chain(change(analysis, plan)).chain([safety]).collect()
}

/// The verdict with its cause, as in "critical (outgoing-num-tcp)".
pub(super) fn verdict(analysis: &Analysis, judgement: &Judgement) -> String {
    match limit(analysis, judgement) {
        cause if cause.is_empty() => judgement.verdict.name().into(),
        cause => format!("{} ({cause})", judgement.verdict.name()),
    }
}

/// Says how many lookups fail, unless that is unknown.
fn failed(analysis: &Analysis, failures: &Failures) -> Option<String> {
    let (share, low, high) = (failures.share?, failures.low?, failures.high?);
    let today = analysis.today.failures.share.unwrap_or(0.0);
    let what = if is_server(analysis) { "queries" } else { "lookups" };
    let range = format!("{} to {:.0}%", percent(low), (100.0 * high).ceil());
    Some(match high - today {
        ..0.001 if today == 0.0 => format!("No {what} fail."),
        ..0.001 => format!("No more {what} fail than today."),
        _ if failures.is_cliff || share == low => format!("From {range} of {what} fail."),
        _ if high - low > 0.01 => format!("About {} of {what} fail ({range}).", percent(share)),
        _ => format!("About {} of {what} fail.", percent(share)),
    })
}

/// A latency that leaves out a collapse would mislead here.
fn latency(analysis: &Analysis, latency: Latency) -> Option<String> {
    let (mean, today) = latency.mean.zip(analysis.today.latency_ms.mean)?;
    (!latency.is_lower_bound).then(|| {
        format!(
            "A lookup takes {} ms on average, against {} ms today.",
            decimal(mean),
            decimal(today)
        )
    })
}

/// What becomes of the messages of a service whose latency is not known.
fn messages(analysis: &Analysis, plan: &Forecast) -> Option<String> {
    let side = analysis.legs().first().copied().filter(|_| plan.latency_ms.mean.is_none())?;
    let leg = &plan.legs[side];
    let fragmented = leg.fragmented as f64 / leg.exchanges.max(1) as f64;
    let fragments = match fragmented > analysis.settings.thresholds.fragments.caution {
        true => format!(", {} are fragmented,", percent(fragmented)),
        false => String::new(),
    };
    let [low, high] = leg.tcp_fallbacks_range.map(|it| percent(it as f64 / leg.exchanges as f64));
    let range = analysis.traffic.statistics.as_ref().map(|_| format!(" ({low} to {high})"));
    let range = range.unwrap_or_default();
    Some(format!(
        "{} of answers{range} fall back to TCP{fragments} and responses take {} today's bytes.",
        percent(leg.tcp_fallback_share?),
        factor(leg.bytes_factor?),
    ))
}

fn first_limit(analysis: &Analysis, plan: &Forecast) -> Option<String> {
    let (growth, FirstLimit { limit, leg, setting, is_lower_bound }) =
        plan.breaks_at_growth.zip(plan.first_limit)?;
    if growth == 0.0 {
        return Some("Some answers are lost however little traffic there is.".into());
    }
    let asked = if analysis.today.legs.client.exchanges > 0 { Leg::Client } else { Leg::Upstream };
    let rate = growth * analysis.today.legs[asked].exchanges as f64 / analysis.traffic.seconds;
    let is_one = analysis.traffic.servers.is_none_or(|servers| servers == 1);
    let rate =
        is_one.then(|| format!(", which is about {} queries a second", count(rate.round() as u64)));
    let range = leg.and_then(|leg| plan.legs[leg].connections.breaks_at_growth_range);
    let range = range.filter(|_| !is_lower_bound).map(|it| it.map(factor));
    let range = range.map(|[low, high]| format!(" By chance it may lie between {low} and {high}."));
    Some(format!(
        "The first limit, {}, is met at {}{} today's traffic{}.{}",
        setting.unwrap_or(limit.title()),
        if is_lower_bound { "no less than " } else { "" },
        factor(growth),
        rate.unwrap_or_default(),
        range.unwrap_or_default(),
    ))
}

fn change(analysis: &Analysis, plan: &Forecast) -> Option<String> {
    if plan.advice.is_empty() {
        let is_unnamed = analysis.traffic.statistics.is_some()
            && analysis.servers.iter().all(|it| !it.is_stated)
            && analysis.limits.iter().all(|it| it.basis != LimitBasis::Stated);
        return match (plan.judgement.verdict, plan.judgement.limited_by?) {
            (Verdict::Critical, Limit::Undeliverable) => {
                Some("No setting helps, so choose another plan.".into())
            }
            (Verdict::Critical, Limit::Cpu) => {
                Some("It needs more cores, or a plan that takes less CPU.".into())
            }
            (Verdict::Critical, Limit::Link) => {
                Some("It needs a faster link, or a plan with smaller signatures.".into())
            }
            _ if is_unnamed => Some("Name the servers' software to get settings for it.".into()),
            (Verdict::Caution, _) => Some("No setting is forecast to help.".into()),
            _ => None,
        };
    }
    let settings = plan.advice.iter().map(|it| format!("{} to {}", it.setting, it.value));
    let mut text = format!("Set {}, as the lines below do.", listed(settings.collect()));
    if analysis.traffic.statistics.is_some() {
        text += " Any count is that of all servers together.";
    }
    if let Some(then) = &plan.with_advice {
        text += &format!(" The verdict is then {}.", verdict(analysis, &then.judgement));
        let is_broken = plan.judgement.verdict == Verdict::Critical;
        let results = [
            failed(analysis, &then.failures).filter(|_| is_broken),
            latency(analysis, then.latency_ms),
        ];
        results.into_iter().flatten().for_each(|result| text += &format!(" {result}"));
    }
    Some(text)
}

/// Joins words as in "a, b and c".
fn listed(mut words: Vec<String>) -> String {
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} and {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}
