//! The labels that all parts of an analysis share.

use dnsgauge_algorithms::Safety;
use dnsgauge_forecast::{Analysis, Forecast, Judgement, Limit, Vantage, Verdict};
use dnsgauge_profile::Leg;
use dnsgauge_render::{Cell, Tone};

/// Today and each plan, with their labels. `current` is left out where it would repeat today.
pub(crate) fn shown(analysis: &Analysis) -> Vec<(&str, &Forecast)> {
    let (settings, today) = (&analysis.settings, &analysis.today);
    let differs = |plan: &Forecast| {
        settings.udp_limit.is_some()
            || settings.growth != 1.0
            || plan.cache != today.cache
            || plan.failures != today.failures
    };
    let plans = analysis.forecasts.iter().filter(|plan| plan.plan != "current" || differs(plan));
    [("today", &analysis.today)]
        .into_iter()
        .chain(plans.map(|plan| (plan.plan.as_str(), plan)))
        .collect()
}

/// The safety of today and of each plan, with their labels.
pub(super) fn safeties(analysis: &Analysis) -> Vec<(&str, &Safety)> {
    shown(analysis).into_iter().map(|(label, plan)| (label, &plan.safety)).collect()
}

/// The legs that the capture has any message of. Without any, the verdicts still need a row.
pub(super) fn present_legs(analysis: &Analysis) -> Vec<Leg> {
    let has_traffic = |&leg: &Leg| {
        let summary = &analysis.traffic.legs[leg];
        summary.queries > Some(0) || summary.responses > 0
    };
    let legs = Vec::from_iter(Leg::ALL.into_iter().filter(has_traffic));
    if legs.is_empty() { vec![Leg::Upstream] } else { legs }
}

/// Whether the capture is of an authoritative server, to which nothing is upstream.
pub(super) fn is_server(analysis: &Analysis) -> bool {
    analysis.traffic.vantage == Vantage::Authoritative
}

/// The name of a leg at the start of a heading.
pub(super) fn leg_title(analysis: &Analysis, leg: Leg) -> &'static str {
    match leg {
        Leg::Upstream if is_server(analysis) => "Server",
        Leg::Upstream => "Upstream",
        Leg::Client => "Client",
    }
}

/// What decides a verdict, by the software's own name if it has one.
pub(super) fn limit(analysis: &Analysis, judgement: &Judgement) -> String {
    let leg = judgement.limited_on.filter(|_| !is_server(analysis)).map(Leg::name);
    match (judgement.limited_by, judgement.limiting_setting) {
        (Some(Limit::Connections), Some(setting)) => setting.into(),
        (Some(Limit::UnknownLimit), Some(setting)) => format!("unknown {setting}"),
        (Some(Limit::UnknownLimit), None) if judgement.limited_on.is_none() => {
            "unknown cores".into()
        }
        (limit, _) => Vec::from_iter(leg.into_iter().chain(limit.map(Limit::title))).join(" "),
    }
}

pub(super) fn verdict(verdict: Verdict) -> Cell {
    let tone = match verdict {
        Verdict::Ok => Tone::Good,
        Verdict::Caution | Verdict::Unknown => Tone::Doubtful,
        Verdict::Critical => Tone::Bad,
    };
    Cell::toned(verdict.name(), tone)
}
