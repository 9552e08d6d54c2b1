//! How many of a resolver's own exchanges were captured whole.

use dnsgauge_profile::{Delivery, Head, Profile};

/// How many exchanges of the captured resolver are `wanted`.
pub(super) fn own_exchanges(profile: &Profile, wanted: impl Fn(&Head) -> bool) -> u64 {
    let own = profile.layouts.iter().filter(|row| row.0.head.own_query && wanted(&row.0.head));
    own.map(|row| row.1.count).sum()
}

/// Smaller shares of the resolver's exchanges are within the margin of the range.
pub(super) const NOTABLE_LOSS: f64 = 0.01;

/// The share of the resolver's exchanges whose retry over TCP failed. That can be told from a retry
/// that was not captured only if other retries were.
pub(super) fn failed_retries(profile: &Profile) -> Option<f64> {
    let count = |delivery| own_exchanges(profile, |head| head.delivery == delivery);
    let share = crate::ratio(count(Delivery::Truncated), own_exchanges(profile, |_| true));
    share.filter(|&share| share > NOTABLE_LOSS && count(Delivery::Retried) > 0)
}

/// Whether more of the resolver's answers hide their signatures than show them all.
pub(super) fn is_mostly_cut(profile: &Profile) -> bool {
    let layouts = profile.layouts.iter().filter(|row| row.0.head.own_query && !row.0.head.partial);
    let whole: u64 = layouts.filter(|row| row.0.signatures() > 0).map(|row| row.1.count).sum();
    own_exchanges(profile, |head| head.partial) > whole
}
