//! Whatever mix of old and new records a cache may hold during a rollover must validate.

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_zone::rollover::{Action, KeyChanges, RolledKey, Side, State, Term, Timing, steps};

const PLANS: [&str; 11] = [
    "unsigned",
    "ecdsap256",
    "csk=ecdsap256",
    "rsa2048",
    "ksk=rsa2048,zsk=rsa1024",
    "ksk=rsa4096,zsk=rsa2048",
    "mldsa44",
    "csk=mldsa44",
    "ecdsap256+mldsa44",
    "rsa2048+csk=mldsa44",
    "falcon512",
];

fn changes(from: &str, to: &str) -> KeyChanges {
    let plan = |text| Plan::parse(text, &Catalogue::builtin()).expect("a plan");
    KeyChanges::new(&plan(from), &plan(to))
}

/// The strictest validator, which wants a signature of every algorithm in the DS and DNSKEY RRsets.
fn validates(keys: &KeyChanges, [trusted, published, signing]: [Side; 3]) -> bool {
    let is_published = |key: &&RolledKey| keys.of(published).any(|it| std::ptr::eq(it, *key));
    let signers = keys.of(signing).filter(|key| key.signs_data()).filter(is_published);
    let has_signer =
        |key: &RolledKey| signers.clone().any(|it| it.algorithm.is_like(&key.algorithm));
    let mut ds = keys.of(trusted).filter(|key| key.signs_keys()).peekable();
    ds.peek().is_none() || ds.all(|key| is_published(&key)) && keys.of(published).all(has_signer)
}

/// Whether some cache goes bogus, if the wait after the step `hurried` is a second too short.
fn goes_bogus(keys: &KeyChanges, timing: &Timing, hurried: Option<usize>) -> bool {
    // Each state with the time that it begins, and that the next one does.
    let (mut phases, mut now) = (vec![(State::TODAY, i64::MIN, 0)], 0);
    for (index, step) in steps(keys, timing, true).iter().enumerate() {
        let wait = step.wait.iter().map(|&term| timing.seconds(term) as i64).sum::<i64>();
        let end = now + wait - i64::from(hurried == Some(index));
        phases.push((step.state, now, if step.action == Action::Done { now + 1 } else { end }));
        now = end;
    }
    let cached = |time: i64, side: fn(&State) -> Side, lingers: u32| {
        let held = phases.iter().filter(move |it| it.1 <= time && time < it.2 + i64::from(lingers));
        held.map(move |it| side(&it.0))
    };
    let ds_lingers = timing.registration + timing.parent_propagation + timing.ds_ttl;
    phases.iter().skip(1).any(|&(_, time, _)| {
        cached(time, |it| it.trusted, ds_lingers).any(|ds| {
            cached(time, |it| it.published, timing.propagation + timing.dnskey_ttl).any(|dnskeys| {
                cached(time, |it| it.signing, timing.propagation + timing.largest_ttl)
                    .any(|data| !validates(keys, [ds, dnskeys, data]))
            })
        })
    })
}

fn random_timing(random: &mut fastrand::Rng) -> Timing {
    let mut seconds = || {
        let most = 10u32.pow(random.u32(1..6));
        random.u32(1..most)
    };
    let dnskey_ttl = seconds();
    Timing {
        dnskey_ttl,
        largest_ttl: dnskey_ttl.max(seconds()),
        ds_ttl: seconds(),
        propagation: seconds(),
        registration: seconds(),
        parent_propagation: seconds(),
        signing: 0,
        margin: 0,
    }
}

#[test]
fn no_cache_goes_bogus_between_any_two_plans() {
    let mut random = fastrand::Rng::with_seed(1);
    for (from, to) in PLANS.iter().flat_map(|from| PLANS.map(|to| (*from, to))).skip(1) {
        let keys = changes(from, to);
        for timing in std::iter::repeat_with(|| random_timing(&mut random)).take(20) {
            assert!(!goes_bogus(&keys, &timing, None), "{from} to {to} with {timing:?}");
        }
    }
}

#[test]
fn no_wait_between_two_changes_could_be_a_second_shorter() {
    let timing = random_timing(&mut fastrand::Rng::with_seed(2));
    for (from, to, waits) in [
        ("ecdsap256", "mldsa44", 4),
        ("ecdsap256", "ecdsap256+mldsa44", 2),
        ("unsigned", "mldsa44", 1),
        ("mldsa44", "unsigned", 1),
        ("ksk=rsa2048,zsk=rsa1024", "rsa2048", 1),
    ] {
        for index in 0..waits {
            assert!(
                goes_bogus(&changes(from, to), &timing, Some(index)),
                "{from} to {to}: {index}"
            );
        }
    }
}

#[test]
fn only_the_steps_that_change_something_are_taken() {
    use Action::*;
    let timing = random_timing(&mut fastrand::Rng::with_seed(3));
    let cases: [(_, _, &[Action]); 8] = [
        ("13", "18", &[AddSignatures, AddKeys, ChangeDs, RemoveKeys, RemoveSignatures, Done]),
        ("13", "13+18", &[AddSignatures, AddKeys, ChangeDs, Done]),
        ("13+18", "18", &[Hold, ChangeDs, RemoveKeys, RemoveSignatures, Done]),
        ("13", "13", &[AddKeys, ChangeDs, RemoveKeys, Done]),
        ("13", "ksk=18,zsk=13", &[AddKeys, ChangeDs, RemoveKeys, Done]),
        ("ksk=rsa2048,zsk=rsa1024", "rsa2048", &[AddKeys, RemoveKeys, Done]),
        ("unsigned", "18", &[AddKeys, ChangeDs, Done]),
        ("18", "unsigned", &[ChangeDs, RemoveKeys, Done]),
    ];
    for (from, to, expected) in cases {
        let actions = steps(&changes(from, to), &timing, true).into_iter().map(|it| it.action);
        assert_eq!(Vec::from_iter(actions), expected, "{from} to {to}");
    }
}

#[test]
fn a_trust_anchor_is_held_down_and_revoked() {
    let timing = random_timing(&mut fastrand::Rng::with_seed(4));
    let timing = Timing { dnskey_ttl: 2 * 86_400, largest_ttl: 6 * 86_400, ..timing };
    let steps = steps(&changes("rsa2048", "mldsa44"), &timing, false);
    assert_eq!(steps[1].wait, [Term::Propagation, Term::HoldDown, Term::Margin]);
    assert_eq!(timing.seconds(Term::HoldDown), 32 * 86_400);
    assert_eq!(steps[2].action, Action::RevokeKeys);
}
