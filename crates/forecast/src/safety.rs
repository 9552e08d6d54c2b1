//! The safety of today's traffic, and of a plan that changes only some zones.

use dnsgauge_algorithms::{Plan, Safety};
use dnsgauge_profile::{Leg, Profile};

use crate::{Scope, Vantage};

/// The safety of the zones in `scope` under a plan. That of `current` is today's.
pub(crate) fn under(plan: &Plan, profile: &Profile, scope: Scope, vantage: Vantage) -> Safety {
    if *plan == Plan::Current {
        let seen = Leg::ALL.into_iter().flat_map(|leg| profile.legs[leg].signatures.iter());
        return Safety::of_numbers(seen.filter(|it| it.1 > 0).map(|it| it.0.algorithm));
    }
    let safety = Safety::of(plan);
    if scope == Scope::default() {
        // A server's traffic shows its own zones, and not the chain of trust that leads to them.
        let is_server = vantage == Vantage::Authoritative;
        return if is_server { safety.below_unseen_parents() } else { safety };
    }
    let chosen = profile.chosen_zones.iter().filter(|_| scope.chosen);
    let chosen = Vec::from_iter(chosen.map(ToString::to_string));
    let safety = match parents_change(scope, &chosen) {
        true => safety,
        false => safety.below_unchanged_parents(),
    };
    safety.with_remark("This holds for the zones that change, and the others stay as today.")
}

/// Whether every zone above one that changes does so too. A chosen zone includes all below it.
fn parents_change(scope: Scope, chosen: &[String]) -> bool {
    let labels = |zone: &str| zone.split_terminator('.').filter(|it| !it.is_empty()).count();
    let is_below_another = |zone: &str| chosen.iter().any(|it| zone.ends_with(&format!(".{it}")));
    let has_changed_parents = |zone: &String| match labels(zone) {
        1 => true,
        2 if scope.tld => true,
        _ => is_below_another(zone),
    };
    chosen.iter().any(|zone| labels(zone) == 0)
        || scope.root && chosen.iter().all(has_changed_parents)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chain_changes_only_if_no_zone_on_it_is_left_out() {
        for (root, tld, chosen, expected) in [
            (true, false, &[][..], true),
            (true, true, &[], true),
            (false, true, &[], false),
            (false, false, &["."], true),
            (false, false, &["nl."], false),
            (true, false, &["nl.", "a.b.nl."], true),
            (true, false, &["example.nl."], false),
            (true, true, &["example.nl."], true),
            (true, true, &["example.co.uk."], false),
        ] {
            let chosen = Vec::from_iter(chosen.iter().map(ToString::to_string));
            let scope = Scope { root, tld, chosen: !chosen.is_empty() };
            assert_eq!(parents_change(scope, &chosen), expected, "{scope:?} {chosen:?}");
        }
    }
}
