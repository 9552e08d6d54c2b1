//! Finds the warnings that apply to verifications and CPU shares.

use std::collections::BTreeSet;

use dnsgauge_profile::{Delivery, Indicator, Leg, Profile};

use super::own_exchanges::{NOTABLE_LOSS, failed_retries, is_mostly_cut, own_exchanges};
use super::prices::MAX_UNPRICED;
use super::{Prices, ResolverSummary, Verifications};
use crate::{Coverage, Traffic, Vantage, Warning, ratio};

/// Weak evidence for a smaller share of the RRsets is within the margin of the range.
const NOTABLE_SHARE: f64 = 0.05;

/// Why there are no verifications to show.
pub fn why_unknown(profile: &Profile) -> Warning {
    let indicators = &profile.verifications.indicators;
    if profile.lacks_records() {
        Warning::RecordsNotStored
    } else if !Coverage::of(profile, None).shows(Leg::Upstream) && !is_mostly_cut(profile) {
        Warning::UpstreamIncomplete
    } else if indicators.get(Indicator::Captures) > 0 {
        Warning::MostAnswersCut
    } else if indicators.get(Indicator::MixedCaptures) > 0 {
        Warning::ResolverMixedWithOthers
    } else {
        Warning::NoResolver
    }
}

/// The same, unless nobody would expect verifications or another warning gives the reason.
pub(crate) fn about_absence(profile: &Profile, traffic: &Traffic) -> Option<Warning> {
    let is_expected = traffic.vantage != Vantage::Authoritative;
    let is_unexplained = traffic.coverage.shows(Leg::Upstream);
    (is_expected && is_unexplained).then(|| why_unknown(profile))
}

/// What is uncertain about whose traffic it is.
pub(crate) fn about_fleet(profile: &Profile, resolvers: &[ResolverSummary]) -> Vec<Warning> {
    let mut warnings = Vec::from_iter(resolvers.iter().filter_map(ResolverSummary::warning));
    warnings.sort_by_cached_key(Warning::to_string);
    warnings.dedup();
    if resolvers.iter().any(|it| it.is_from_version_1) {
        warnings.push(Warning::Version1LacksResolvers);
    }
    if profile.fleet.is_full() {
        warnings.push(Warning::TooManyServers);
    }
    warnings
}

/// What makes the inferred verifications less certain.
pub fn about_inference(profile: &Profile, today: &Verifications) -> Vec<Warning> {
    let indicator = |indicator| profile.verifications.indicators.get(indicator);
    let notable = |part, whole| ratio(part, whole).filter(|&share| share > NOTABLE_SHARE);
    let may_be_on_demand = today.is_partly_on_demand() || today.resolver_is_assumed;
    let mut warnings = Vec::new();
    if today.resolver_is_assumed {
        warnings.push(Warning::ResolverUnrecognised);
    }
    if today.is_scaled {
        // The checks below would find that a sample has a warm cache and no clients.
        warnings.push(Warning::SampleHidesCache);
        return warnings;
    }
    if indicator(Indicator::SignsOfValidation) == 0 && today.range.estimate > 0 {
        warnings.push(Warning::MayNotValidate);
    }
    if indicator(Indicator::WarmCaptures) > 0 && indicator(Indicator::Rrsets) > 0 {
        let share_of_unknown_zones =
            notable(indicator(Indicator::RrsetsOfUnknownZones), indicator(Indicator::Rrsets));
        warnings.push(Warning::WarmCache { share_of_unknown_zones });
    }
    if may_be_on_demand && indicator(Indicator::EvictingCaptures) > 0 {
        let (refetched, answers) =
            (indicator(Indicator::EarlyRefetches), indicator(Indicator::Answers));
        warnings.push(Warning::CacheEvicts { refetched, answers });
    }
    let unseen =
        indicator(Indicator::ClientAnswers).saturating_sub(indicator(Indicator::ClientAnswersSeen));
    if let Some(share) =
        notable(unseen, indicator(Indicator::ClientAnswers)).filter(|_| may_be_on_demand)
    {
        warnings.push(Warning::ClientsNotCaptured { share });
    }
    let failed = failed_retries(profile);
    warnings.extend(failed.map(|share| Warning::RetriesFail { share }));
    let lacks_retry = |delivery| delivery == Delivery::Truncated && failed.is_none();
    let count = own_exchanges(profile, |head| head.partial || lacks_retry(head.delivery));
    if ratio(count, own_exchanges(profile, |_| true)) > Some(NOTABLE_LOSS) {
        warnings.push(Warning::AnswersIncomplete { count });
    }
    if indicator(Indicator::MixedCaptures) > 0 {
        warnings.push(Warning::ProfilesLeftOut);
    }
    if today.is_narrowed {
        warnings.push(Warning::RangeNarrowed);
    }
    warnings
}

/// The costs of verification that the Host lacks.
pub(crate) fn about_prices(prices: &Prices<'_>) -> Vec<Warning> {
    let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned());
    let host = || prices.host.name.clone();
    let mut warnings = Vec::new();
    if prices.host.is_relative() {
        warnings.push(Warning::RelativeCosts { host: host() });
    }
    if !prices.lacking.is_empty() {
        let algorithms = list(&prices.lacking);
        warnings.push(Warning::MissingCosts {
            host: host(),
            algorithms,
            tolerated_share: MAX_UNPRICED,
        });
    }
    if !prices.interpolated.is_empty() {
        warnings.push(Warning::InterpolatedCosts { algorithms: list(&prices.interpolated) });
    }
    warnings
}
