//! Recognises a resolver's software from its upstream queries.

use std::collections::BTreeSet;

use dnsgauge_profile::{Counts, QueryFeature, Resolver};

use crate::resolvers::{Asking, Expected, ResolverSoftware};

/// A capture with fewer exchanges of a resolver is not trusted to show that its software changed.
const LEAST_EXCHANGES_TO_BE_SURE: u64 = 100;

/// Once an operator has changed this many settings, further changes are no less likely.
const MANY_CHANGES: usize = 2;

/// A feature is judged only from this many queries that could have shown it.
const LEAST_QUERIES: u64 = 10;

/// A test for one feature. A resolver has the feature if over half of the `among` class do.
struct Test {
    feature: QueryFeature,
    among: QueryFeature,
    expected: fn(&Asking) -> Expected,
    /// How to say that a resolver has it, and that it has not.
    words: (&'static str, Option<&'static str>),
}

const TESTS: [Test; 7] = [
    Test {
        feature: QueryFeature::CheckingDisabled,
        among: QueryFeature::DnssecOk,
        expected: |asking| asking.checking_disabled,
        words: ("sets CD", Some("mostly leaves CD clear")),
    },
    Test {
        feature: QueryFeature::Cookie,
        among: QueryFeature::DnssecOk,
        expected: |asking| asking.cookies,
        words: ("sends cookies", Some("sends no cookies")),
    },
    Test {
        feature: QueryFeature::MixedCase,
        among: QueryFeature::DnssecOk,
        expected: |asking| asking.mixed_case,
        words: ("randomises letter case", Some("keeps letter case")),
    },
    Test {
        feature: QueryFeature::NsProbes,
        among: QueryFeature::Referrals,
        expected: |asking| asking.ns_probes,
        words: ("minimises names with type NS", None),
    },
    Test {
        feature: QueryFeature::AddressProbes,
        among: QueryFeature::Referrals,
        expected: |asking| asking.address_probes,
        words: ("minimises names with type A", None),
    },
    Test {
        feature: QueryFeature::DsQueries,
        among: QueryFeature::KeyQueries,
        expected: |asking| asking.ds_queries,
        words: ("asks for DS records by themselves", None),
    },
    Test {
        feature: QueryFeature::KeysBeforeData,
        among: QueryFeature::NewSignedZones,
        expected: |asking| asking.keys_before_data,
        words: (
            "waits for a zone's keys before it asks for data",
            Some("asks for data before keys"),
        ),
    },
];

/// What a resolver's queries say about its software.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Recognition {
    /// The software that fits best. It is all four if the queries are too few, or if none fits.
    pub candidates: BTreeSet<Resolver>,
    /// What its queries show, as phrases such as "sets CD".
    pub features: Vec<&'static str>,
    /// Whether it forwards most of its queries to another resolver.
    pub is_forwarder: bool,
}

impl Recognition {
    /// Software is ruled out if no setting could make it query like this. Of the rest, the
    /// candidates are those that need the fewest changes to their defaults.
    pub fn of(counts: &Counts<QueryFeature>) -> Self {
        let is_common = |feature, among| counts.get(feature) > counts.get(among) / 2;
        let is_forwarder = is_common(QueryFeature::Forwarded, QueryFeature::Exchanges);
        let asking = |resolver: Resolver| match is_forwarder {
            true => &ResolverSoftware::of(resolver).forwarding,
            false => &ResolverSoftware::of(resolver).iterating,
        };
        let tells_apart = |test: &Test| {
            Resolver::ALL.into_iter().any(|it| (test.expected)(asking(it)) != Expected::Either)
        };
        // A proxy's queries show the counts of its clients.
        let tests = TESTS.iter().filter(|it| tells_apart(it) && !Self::is_proxy(counts));
        let judged = tests.filter(|it| counts.get(it.among) >= LEAST_QUERIES);
        let shown = Vec::from_iter(judged.map(|it| (it, is_common(it.feature, it.among))));

        let changes = Resolver::ALL.map(|resolver| {
            let asking = asking(resolver);
            let each = shown.iter().map(|&(it, has)| changes_for((it.expected)(asking), has));
            each.sum::<Option<usize>>().map(|changes| changes.min(MANY_CHANGES))
        });
        let fewest = changes.into_iter().flatten().min();
        let best = Resolver::ALL.into_iter().filter(|&it| changes[it as usize] == fewest);
        let words = shown.iter().map(|&(it, has)| if has { Some(it.words.0) } else { it.words.1 });
        Self { candidates: best.collect(), features: words.flatten().collect(), is_forwarder }
    }

    /// The software, if enough queries leave only one candidate.
    pub fn certain_software(counts: &Counts<QueryFeature>) -> Option<Resolver> {
        let candidates = Self::of(counts).candidates;
        let has_enough = counts.get(QueryFeature::Exchanges) >= LEAST_EXCHANGES_TO_BE_SURE;
        candidates.first().copied().filter(|_| has_enough && candidates.len() == 1)
    }

    /// Whether it forwards without validating. A validator sets DO on every query (RFC 4035 §4.1),
    /// except the few to servers without EDNS.
    pub fn is_proxy(counts: &Counts<QueryFeature>) -> bool {
        counts.get(QueryFeature::Forwarded) > counts.get(QueryFeature::Exchanges) / 2
            && counts.get(QueryFeature::WithoutDnssec) > counts.get(QueryFeature::DnssecOk) / 10
    }
}

/// How many settings must differ from the default for a feature to be so. None if it cannot be.
fn changes_for(expected: Expected, has_feature: bool) -> Option<usize> {
    match (expected, has_feature) {
        (Expected::Always, false) | (Expected::Never, true) => None,
        (Expected::NearlyAlways, false) => Some(MANY_CHANGES),
        (Expected::Usually, false) | (Expected::Seldom, true) => Some(1),
        _ => Some(0),
    }
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::QueryFeature::*;
    use dnsgauge_profile::Resolver::*;

    use super::*;

    #[test]
    fn the_order_of_keys_and_data_outweighs_all_but_the_whole_of_knots_defaults() {
        for settings in [&[][..], &[MixedCase], &[NsProbes], &[MixedCase, NsProbes]] {
            for (waits, expected) in [(0, Unbound), (100, Knot)] {
                let common = [Exchanges, DnssecOk, CheckingDisabled, Referrals, NewSignedZones];
                let counts = common.iter().chain(settings).map(|&it| (it, 100));
                let found = Recognition::of(&counts.chain([(KeysBeforeData, waits)]).collect());
                let is_tie = expected == Unbound && settings.len() == 2;
                let expected = if is_tie { vec![Unbound, Knot] } else { vec![expected] };
                assert_eq!(Vec::from_iter(found.candidates), expected, "{settings:?}");
            }
        }
    }

    #[test]
    fn changed_settings_are_recognised_and_a_tie_keeps_both() {
        let cases: [(&[QueryFeature], &[Resolver]); 9] = [
            (&[CheckingDisabled, AddressProbes], &[Unbound]),
            (&[CheckingDisabled], &[Unbound]),
            (&[CheckingDisabled, MixedCase, AddressProbes], &[Unbound]),
            (&[CheckingDisabled, MixedCase], &[Unbound, Knot]),
            (&[CheckingDisabled, MixedCase, NsProbes], &[Knot]),
            (&[CheckingDisabled, NsProbes], &[Unbound, Knot]),
            (&[NsProbes, DsQueries], &[Bind]),
            (&[DsQueries], &[Bind, Pdns]),
            // No known software queries like this.
            (&[Cookie, MixedCase], &Resolver::ALL),
        ];
        for (counts, expected) in cases {
            let all = [Exchanges, DnssecOk, Referrals, KeyQueries].iter().chain(counts);
            let recognised = |count| Recognition::of(&all.clone().map(|&it| (it, count)).collect());
            assert_eq!(Vec::from_iter(recognised(100).candidates), expected, "{counts:?}");
            assert_eq!(Vec::from_iter(recognised(9).candidates), Resolver::ALL);
        }
    }
}
