//! Tests that move the clock or tamper with responses. Those in tests/peers compare the resolver with
//! Unbound and NSD.
#![allow(clippy::unwrap_used)]

mod out_of_band;
mod sk;
mod world;

use dnsgauge_net::resolver::{Counter, Settings};
use dnsgauge_signing::Key;
use dnsgauge_wire::*;
use dnsgauge_zone::dnssec::{Denial, Dnskey, Nsec3Parameters};

use self::world::*;

const WWW: &str = "www.z.tld";
const SECURE: (Rcode, bool) = (Rcode::NOERROR, true);
const FAILED: (Rcode, bool) = (Rcode::SERVFAIL, false);

fn nsec3(iterations: u16) -> Denial {
    Denial::Nsec3 { parameters: Nsec3Parameters { iterations, salt: vec![1] }, opt_out: false }
}

fn without(set: &RrSet, is_dropped: impl Fn(&[u8]) -> bool) -> RrSet {
    RrSet::new(set.rtype, set.ttl, set.records().filter(|data| !is_dropped(data)))
}

#[test]
fn positive_and_negative_answers_are_cached_for_their_ttl_and_never_past_their_signatures() {
    let resolver = plain(&Denial::Nsec);
    let at = |seconds, name| {
        resolver.runtime().now.set(START + seconds);
        let before = resolver.count(Counter::UpstreamUdp);
        let response = resolver.ask(name, Type::A);
        let ttl =
            response.answer.iter().chain(&response.authority).next().map(|set| set.records.ttl);
        (ttl, resolver.count(Counter::UpstreamUdp) - before)
    };
    // Three DNSKEY sets, two DS sets and the answer.
    assert_eq!((at(0, WWW), resolver.count(Counter::Verifications)), ((Some(300), 6), 6));
    assert_eq!(
        [at(100, "WWW.z.tld"), at(100, "no.z.tld"), at(159, "no.z.tld")],
        [(Some(200), 0), (Some(60), 1), (Some(1), 0)]
    );
    assert_eq!(
        [at(160, "no.z.tld"), at(900, WWW), at(1001, WWW)],
        [(Some(60), 1), (Some(100), 6), (None, 2)]
    );
    assert!(resolver.send(&query(WWW, Type::A, flag::RD)).ends_with(&[0, 15, 0, 2, 0, 7]));
}

#[test]
fn an_answer_outlives_the_keys_that_proved_it() {
    let resolver = plain(&Denial::Nsec);
    resolver.ask(WWW, Type::A);
    resolver.runtime().now.set(START + 290);
    assert_eq!(resolver.ask("ns.z.tld", Type::A).answer[0].records.ttl, 300);
}

#[test]
fn a_cname_without_its_signature_is_bogus_and_no_loop() {
    let resolver = plain(&Denial::Nsec);
    *resolver.runtime().tamper.borrow_mut() = Some(Box::new(|response| {
        let aliases = response.answer.iter_mut().filter(|set| set.records.rtype == Type::CNAME);
        aliases.for_each(|set| set.signatures = None);
    }));
    let reply = resolver.send(&query("alias.z.tld", Type::A, flag::RD));
    assert!(reply.ends_with(&[0, 15, 0, 2, 0, 10]));
}

#[test]
fn a_dname_cannot_lead_around_a_trust_anchor() {
    let resolver = anchored_at("z.tld.");
    assert_eq!(resolver.outcome(WWW, Type::A), SECURE);
    let resolver = anchored_at("z.tld.");
    resolver.tamper(Type::A, |response| {
        if response.question.as_ref().is_some_and(|it| it.0.to_string() == "ns.z.tld.") {
            (response.answer, response.authority) = (vec![set("z.tld. DNAME x.")], Vec::new());
            response.answer[0].owner = "tld".parse().unwrap();
            response.flags |= flag::AA;
        }
    });
    assert_eq!(resolver.outcome("ns.z.tld", Type::A), FAILED);
}

#[test]
fn equal_queries_share_their_messages_and_verifications() {
    let (resolver, query) = (plain(&Denial::Nsec), query(WWW, Type::A, flag::RD));
    let answer = || resolver.answer(&query, Transport::Udp);
    let (first, second) = block_on(async { tokio::join!(answer(), answer()) });
    assert!(first == second && Response::read(&first).unwrap().has(flag::AD));
    assert_eq!([Counter::UpstreamUdp, Counter::Verifications].map(|it| resolver.count(it)), [6, 6]);
}

#[test]
fn lost_queries_are_sent_again_and_failures_are_kept_briefly() {
    let resolver = plain(&Denial::Nsec);
    resolver.runtime().losses.set(5 + 3);
    assert_eq!([resolver.outcome(WWW, Type::A), resolver.outcome(WWW, Type::A)], [FAILED; 2]);
    resolver.runtime().now.set(START + 5);
    assert_eq!((resolver.outcome(WWW, Type::A), resolver.count(Counter::Timeouts)), (SECURE, 8));
}

#[test]
fn responses_to_other_queries_are_not_taken() {
    let changes: [fn(&mut Response); 3] = [
        |it| it.id += 1,
        |it| it.flags &= !flag::QR,
        |it| it.question = Some(("other".parse().unwrap(), Type::A)),
    ];
    for change in changes {
        let resolver = plain(&Denial::Nsec);
        resolver.tamper(Type::A, change);
        assert_eq!(resolver.outcome(WWW, Type::A), FAILED);
    }
}

#[test]
fn a_server_speaks_only_for_its_own_zone() {
    let resolver = plain(&Denial::Nsec);
    resolver.tamper(Type::A, |response| {
        if !response.answer.is_empty() {
            response.answer.extend(["ns.tld. A 192.0.2.66", "tld. DNAME evil."].map(set));
            response.authority.push(set("tld. NS evil."));
            response.additional.push(set("evil. A 192.0.2.66"));
        }
    });
    assert_eq!(resolver.ask(WWW, Type::A).answer.len(), 1);
    *resolver.runtime().tamper.borrow_mut() = None;
    let real = resolver.ask("ns.tld", Type::A);
    assert!(real.has(flag::AD) && real.answer[0].records.first() == [192, 0, 2, 1]);

    // Only the root may give glue for the name of its own server.
    let resolver = plain(&Denial::Nsec);
    resolver.tamper(Type::A, |response| {
        if response.additional.iter().any(|glue| glue.owner == set("ns.z.tld. A 0.0.0.0").owner) {
            response.authority[0] = set("z.tld. NS ns.");
            response.additional = vec![set("ns. A 192.0.2.2")];
        }
    });
    assert_eq!(resolver.outcome(WWW, Type::A), FAILED);
}

#[test]
fn signed_records_cannot_be_made_to_prove_something_else() {
    for denial in [Denial::Nsec, nsec3(1)] {
        let zone = plain(&denial);
        for (from, rtype, victim) in [
            ("no.z.tld", Type::A, WWW),
            ("no.z.tld", Type::A, "x.wild.z.tld"),
            ("no.z.tld", Type::A, "wild.z.tld"),
            (WWW, Type::TXT, WWW),
            ("wild.z.tld", Type::A, "x.wild.z.tld"),
            ("x.wild.z.tld", Type::TXT, "x.wild.z.tld"),
            ("x.wild.z.tld", Type::A, "real.wild.z.tld"),
            ("alias.z.tld", Type::NSEC3, "alias.z.tld"),
            ("zz.tld", Type::A, WWW),
        ] {
            // Past what the last round left in the cache.
            zone.runtime().now.update(|now| now + 6);
            *zone.runtime().tamper.borrow_mut() = None;
            let genuine = zone.ask(from, rtype);
            assert!(genuine.has(flag::AD), "{from}");
            zone.tamper(Type::A, move |response| {
                let mut answer = genuine.answer.clone();
                answer.retain(|set| set.records.rtype == Type::A);
                answer.iter_mut().for_each(|set| set.owner = victim.parse().unwrap());
                (response.rcode, response.answer, response.authority) =
                    (genuine.rcode, answer, genuine.authority.clone());
            });
            assert_eq!(zone.outcome(victim, Type::A), FAILED, "{from} for {victim}");
        }
    }
}

#[test]
fn bogus_data_goes_only_to_those_who_disable_checking() {
    let resolver = plain(&Denial::Nsec);
    resolver.tamper(Type::A, |response| {
        response.answer.iter_mut().for_each(|set| set.signatures = None)
    });
    let unchecked =
        Response::read(&resolver.send(&query(WWW, Type::A, flag::RD | flag::CD))).unwrap();
    assert!(unchecked.answer.len() == 1 && unchecked.has(flag::CD) && !unchecked.has(flag::AD));
    assert!(resolver.send(&query(WWW, Type::A, flag::RD)).ends_with(&[0, 15, 0, 2, 0, 10]));
    assert_eq!(resolver.outcome(WWW, Type::A), FAILED);
}

#[test]
fn keys_with_one_tag_and_many_signatures_cost_four_verifications() {
    // Swapping two words of a key keeps its tag, and any bytes are a key of ML-DSA.
    let twins = |key: &Key| {
        let twin = |at: usize| {
            let mut data = key.dnskey().data().to_vec();
            data[100..].rotate_left(2 * at);
            assert_eq!(Dnskey::new(&data).unwrap().tag(), key.dnskey().tag());
            data
        };
        (1..20).map(twin).collect()
    };
    let resolver = resolver("mldsa44", &Denial::Nsec, twins, Settings::default());
    resolver.tamper(Type::A, |response| {
        for signatures in response.answer.iter_mut().flat_map(|set| &mut set.signatures) {
            let forged = (0..20).map(|at| [&signatures.first()[..100], &[at; 2345]].concat());
            *signatures = RrSet::new(Type::RRSIG, 300, Vec::from_iter(forged));
        }
    });
    assert_eq!(
        (resolver.outcome(WWW, Type::A), resolver.count(Counter::FailedVerifications)),
        (FAILED, 4)
    );
}

#[test]
fn negative_responses_with_too_many_iterations_are_insecure() {
    for (iterations, is_secure) in [(50, true), (51, false)] {
        let (resolver, long) = (plain(&nsec3(iterations)), "a.".repeat(120) + "z.tld");
        assert_eq!(
            [resolver.outcome(&long, Type::A), resolver.outcome(WWW, Type::A)],
            [(Rcode::NXDOMAIN, is_secure), SECURE]
        );
    }
}

#[test]
fn a_stripped_post_quantum_signature_is_bogus_unless_any_path_is_accepted() {
    for plan in ["p256+mldsa44", "p256+falcon512"] {
        for (stripped, settings, expected) in [
            (Type::A, Settings { require_post_quantum: false, ..Settings::default() }, SECURE),
            (Type::A, Settings::default(), FAILED),
            (Type::DNSKEY, Settings::default(), FAILED),
            (Type::MX, Settings::default(), SECURE),
        ] {
            let resolver = resolver(plan, &Denial::Nsec, |_| Vec::new(), settings);
            resolver.tamper(stripped, |response| {
                for set in response.answer.iter_mut().flat_map(|set| &mut set.signatures) {
                    *set = without(set, |rrsig| rrsig[2] != 13);
                }
            });
            assert_eq!(resolver.outcome(WWW, Type::A), expected, "{plan} {stripped}");
        }
    }
}

#[test]
fn only_allowed_clients_are_served() {
    let (resolver, mut out) = (plain(&Denial::Nsec), Vec::new());
    for (client, flags, expected) in [
        ("192.0.2.9", flag::RD, Some(true)),
        ("::1", 0, Some(true)),
        ("::ffff:127.0.0.2", flag::RD, None),
    ] {
        let handled = resolver.answer_now(
            &query(WWW, Type::A, flags),
            client.parse().unwrap(),
            Transport::Udp,
            &mut out,
        );
        assert_eq!((handled, Response::read(&out).unwrap().rcode), (expected, Rcode::REFUSED));
    }
}

#[test]
fn damaged_responses_never_make_a_wrong_answer_secure() {
    for denial in [Denial::Nsec, nsec3(0)] {
        let questions = [WWW, "alias.z.tld", "no.z.tld", "x.wild.z.tld", "real.wild.z.tld"];
        let mut failures = 0;
        for seed in 0..100 {
            let resolver = plain(&denial);
            let facts = |name| {
                let response = resolver.ask(name, Type::A);
                let data =
                    response.answer.iter().map(|set| set.records.first().to_ascii_lowercase());
                (response.rcode, response.has(flag::AD), Vec::from_iter(data))
            };
            let right = questions.map(facts);
            *resolver.runtime().noise.borrow_mut() = Some(fastrand::Rng::with_seed(seed));
            resolver.runtime().now.set(START + 400);
            for (name, right) in questions.into_iter().zip(&right) {
                let found = facts(name);
                assert!(found == *right || found.0 == Rcode::SERVFAIL, "{name}: {found:?}");
                failures += u32::from(found != *right);
            }
        }
        assert!(failures > 0);
    }
}

#[test]
fn damaged_queries_get_small_responses_or_none() {
    let (resolver, mut random, mut out) =
        (plain(&nsec3(0)), fastrand::Rng::with_seed(2), Vec::new());
    for _ in 0..20_000 {
        let mut message = query("x.wild.z.tld", Type::A, flag::RD);
        for _ in 0..random.u8(1..4) {
            let at = random.usize(..message.len());
            message[at] = if random.bool() { random.u8(..) } else { random.u8(..3) };
        }
        message.truncate(random.usize(..3 * message.len()));
        let is_query = message.len() >= 12 && message[2] < 0x80;
        assert_eq!(
            resolver.runtime().servers.borrow()[2].answer(
                &message,
                Transport::Udp,
                || START,
                &mut out
            ),
            is_query
        );
        assert!(!is_query || out[..2] == message[..2] && out[2] >= 0x80 && out.len() <= 1232);
        assert_eq!(
            resolver.answer_now(&message, CLIENT, Transport::Udp, &mut out) != Some(false),
            is_query
        );
    }
}
