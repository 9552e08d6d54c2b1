//! The labels that all parts of an analysis share.

use dnsgauge_forecast::{Analysis, Forecast, Verdict};
use dnsgauge_profile::Leg;
use dnsgauge_render::{Cell, Tone};

/// Today and each plan, with their labels. `current` is left out where it would repeat today.
pub(crate) fn shown(analysis: &Analysis) -> Vec<(&str, &Forecast)> {
    let plans = analysis
        .forecasts
        .iter()
        .filter(|plan| plan.plan != "current" || analysis.settings.udp_limit.is_some());
    [("today", &analysis.today)]
        .into_iter()
        .chain(plans.map(|plan| (plan.plan.as_str(), plan)))
        .collect()
}

/// The name of a leg at the start of a heading.
pub(super) fn leg_title(leg: Leg) -> &'static str {
    match leg {
        Leg::Upstream => "Upstream",
        Leg::Client => "Client",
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
