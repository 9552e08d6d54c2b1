//! Finds the warnings that apply to response sizes. Those about CPU are in `cpu::caveats`.

use std::collections::BTreeSet;

use dnsgauge_algorithms::{Plan, Status};
use dnsgauge_profile::{Delivery, Head, Inferred, Layout, Profile, Section};

use crate::{Scope, ServerGroup, Settings, Warning};

/// The right zone leaves a smaller share of the responses in statistics unexplained.
const NOTABLY_UNEXPLAINED: f64 = 0.15;

/// A larger share of the queries to a server usually sets DO.
const USUALLY_WITH_DO: f64 = 0.65;

/// The warnings that apply to sizes under any plan.
pub fn about_traffic(profile: &Profile, scope: Scope) -> Vec<Warning> {
    match &profile.inferred {
        Some(inferred) => {
            [about_reading(profile), about_statistics(profile, inferred, scope)].concat()
        }
        None => {
            [about_reading(profile), about_capture(profile, scope), about_tables(profile)].concat()
        }
    }
}

fn about_statistics(profile: &Profile, inferred: &Inferred, scope: Scope) -> Vec<Warning> {
    let share = inferred.unexplained_share;
    let with_do = profile.legs.upstream.dnssec_ok as f64 / profile.observed.responses as f64;
    let warnings = [
        (
            !scope.has_signatures(profile),
            Warning::NoSignatures { is_scoped: scope != Scope::default() },
        ),
        (share > NOTABLY_UNEXPLAINED, Warning::StatisticsUnexplained { share }),
        (with_do < USUALLY_WITH_DO, Warning::StatisticsWithLittleDo { share: with_do }),
        (profile.legs.upstream.rcodes.total() == 0, Warning::StatisticsWithoutRcodes),
    ];
    warnings.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}

/// What went wrong while the traffic was read.
pub fn about_reading(profile: &Profile) -> Vec<Warning> {
    let reading = &profile.reading;
    let damaged = reading.damage.iter().map(|(cause, count)| Warning::Damaged { cause, count });
    let evicted = reading.evictions.iter().map(|(table, count)| Warning::Evicted { table, count });
    let inputs = reading.notes().map(|(problem, message)| Warning::Input { problem, message });
    inputs.chain(damaged).chain(evicted).collect()
}

fn about_capture(profile: &Profile, scope: Scope) -> Vec<Warning> {
    let exchanges = |wanted: fn(&Head) -> bool| -> u64 {
        profile.layouts.iter().filter(|row| wanted(&row.0.head)).map(|row| row.1.count).sum()
    };
    let mut warnings = Vec::new();
    if profile.observed.responses == 0 {
        warnings.push(Warning::NoResponses);
    } else if !scope.has_signatures(profile) && !profile.lacks_records() {
        warnings.push(Warning::NoSignatures { is_scoped: scope != Scope::default() });
    }
    // Only a zone gives a truncated reply a list of RRsets.
    if let count @ 1.. = exchanges(|it| it.delivery == Delivery::Truncated && it.optional.is_none())
    {
        warnings.push(Warning::TruncatedWithoutRetry { count });
    }
    if let bytes @ 1.. = profile.bytes_without_layouts.unsigned_abs() {
        warnings.push(Warning::ExchangesSpanIntervals { bytes });
    }
    if let count @ 1.. = exchanges(|head| head.partial) {
        warnings.push(Warning::PartialAnswers { count });
    }
    if let count @ 1.. =
        exchanges(|head| head.delivery != Delivery::Tcp && head.edns_size.is_none())
    {
        warnings.push(Warning::UnknownEdnsSize { count });
    }
    if let stretches @ 2.. = profile.timeline.stretches().len() {
        warnings.push(Warning::SeparateStretches { stretches });
    }
    warnings
}

fn about_tables(profile: &Profile) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let exchanges @ 1.. = profile.layouts.total().combined {
        warnings.push(Warning::LayoutsCombined { exchanges });
    }
    if let exchanges @ 1.. = profile.zones.total().combined {
        warnings.push(Warning::ZonesCombined { exchanges });
    }
    let (upstream, client) = (&profile.legs.upstream.top_names, &profile.legs.client.top_names);
    if let max_error @ 1.. = upstream.max_error.max(client.max_error) {
        warnings.push(Warning::NamesEvicted { max_error });
    }
    if profile.timeline.has_estimated_maxima() {
        warnings.push(Warning::PeaksEstimated { seconds: profile.timeline.width() });
    }
    warnings
}

pub(crate) fn about_plans(plans: &[Plan]) -> Vec<Warning> {
    let broken = plans.iter().flat_map(Plan::algorithms).filter(|row| row.status == Status::Broken);
    let names = BTreeSet::from_iter(broken.map(|row| row.name.clone()));
    names.into_iter().map(|algorithm| Warning::BrokenAlgorithm { algorithm }).collect()
}

/// Dropped queries lower a plan's totals, which must not pass for a saving.
pub(crate) fn about_new_drops(forecast: &crate::Forecast) -> Option<Warning> {
    let queries = forecast.legs.upstream.signs.new_drops;
    (queries > 0).then(|| Warning::RateLimitDropsMore { plan: forecast.plan.clone(), queries })
}

/// Rate limiting, and a named server that the capture does not bear out. `hidden_slips` is the most
/// truncated replies that rate limiting may have caused without a retry to prove it.
pub(crate) fn about_servers(
    profile: &Profile,
    groups: &[ServerGroup],
    settings: &Settings,
    hidden_slips: u64,
) -> Vec<Warning> {
    let mut warnings = Vec::from_iter(groups.iter().filter_map(ServerGroup::about_contradiction));
    let is_applied = groups.is_empty() || groups.iter().any(|group| group.is_stated);
    if settings.server.is_some() && !is_applied {
        warnings.push(Warning::ServerIgnored);
    }
    let rate_limited: u64 = groups.iter().map(|group| group.rate_limited).sum();
    if rate_limited > 0 {
        warnings.push(Warning::RateLimiting { replies: rate_limited });
    }
    let lacks_sections =
        |layout: &Layout| layout.rrsets.iter().any(|set| set.section == Section::Unrecorded);
    if profile.layouts.iter().any(|(layout, _)| lacks_sections(layout)) {
        warnings.push(Warning::Version1LacksServers);
    }
    if hidden_slips > 0 && rate_limited == 0 {
        warnings.push(Warning::PossibleRateLimiting { replies: hidden_slips });
    }
    warnings
}
