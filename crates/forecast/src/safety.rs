//! The safety of today's traffic, and of a plan that changes only some zones.

use dnsgauge_algorithms::{Plan, Safety};
use dnsgauge_profile::{Leg, Profile};

use crate::adoption::Reach;
use crate::{Scope, Vantage};

/// The safety of the zones that a plan changes. That of `current` is today's.
pub(crate) fn under(plan: &Plan, profile: &Profile, reach: Reach<'_>, vantage: Vantage) -> Safety {
    if *plan == Plan::Current {
        let seen = Leg::ALL.into_iter().flat_map(|leg| profile.legs[leg].signatures.iter());
        return Safety::of_numbers(seen.filter(|it| it.1 > 0).map(|it| it.0.algorithm));
    }
    // Adoption starts at the root, so only the zones that were named can leave a parent out.
    let scope = Scope { waiting: None, ..reach.scope };
    let safety = if scope == Scope::default() {
        // A server's traffic shows its own zones, and not the chain of trust that leads to them.
        let is_server = vantage == Vantage::Authoritative;
        if is_server { Safety::of(plan).below_unseen_parents() } else { Safety::of(plan) }
    } else {
        let chosen = profile.chosen_zones.iter().filter(|_| scope.chosen);
        let chosen = Vec::from_iter(chosen.map(ToString::to_string));
        match parents_change(scope, &chosen) {
            true => Safety::of(plan),
            false => Safety::of(plan).below_unchanged_parents(),
        }
    };
    let changes_all = reach.scope == Scope::default() && reach.adopters.is_none();
    if changes_all { safety } else { safety.in_some_zones() }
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
            let scope = Scope { root, tld, chosen: !chosen.is_empty(), waiting: None };
            assert_eq!(parents_change(scope, &chosen), expected, "{scope:?} {chosen:?}");
        }
    }
}
