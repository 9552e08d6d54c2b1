//! Queries and responses that are damaged, forged or replayed on their way.

use super::*;

#[test]
fn slow_no_flipped_bit_of_a_query_or_a_response_is_taken_or_kept() {
    for suite in [Suite::Modern, Suite::Paper] {
        let resolver = Tree::new(false, suite).resolver(true);
        // An answer, a negative response and a referral.
        for (asked, outcome) in
            [(WWW, SECURE), ("no.z.tld", (Rcode::NXDOMAIN, true)), ("www.sub.z.tld", SECURE)]
        {
            for side in [0, 1] {
                for bit in 0.. {
                    resolver.runtime().now.update(|now| now + 300);
                    assert_eq!(resolver.outcome("ns.z.tld", Type::A), SECURE);
                    let is_within = Rc::new(Cell::new(false));
                    let flipped = is_within.clone();
                    edit(&resolver, side, move |query, message| {
                        let is_for_zone =
                            option_of(query).and_then(|it| Certificate::split(&it[17..]));
                        if is_for_zone.is_some_and(|it| it.0.terms.zone.labels() == 2)
                            && bit < 8 * message.len()
                        {
                            message[bit / 8] ^= 1 << (bit % 8);
                            flipped.set(true);
                        }
                    });
                    let found = resolver.outcome(asked, Type::A);
                    recover(&resolver);
                    assert_eq!(resolver.outcome(asked, Type::A), outcome);
                    if !is_within.get() {
                        assert!(bit > 500);
                        break;
                    }
                    assert_eq!(found, FAILED, "{asked}: bit {bit} of side {side}");
                }
            }
        }
    }
}

#[test]
fn a_datagram_with_a_bad_mac_does_not_end_the_wait_for_the_true_response() {
    let wrong_mac: fn(&mut Vec<u8>) = |reply| *reply.last_mut().unwrap() ^= 1;
    let refusal: fn(&mut Vec<u8>) = |reply| {
        let mut response = Response::read(reply).unwrap();
        (response.rcode, response.answer) = (Rcode::REFUSED, Vec::new());
        *reply = bytes_of(&response);
    };
    for (is_hybrid, forge) in [(false, wrong_mac), (false, refusal), (true, wrong_mac)] {
        let tree = Tree::new(is_hybrid, Suite::Modern);
        let (undisturbed, resolver) = (tree.resolver(false), tree.resolver(false));
        resolver.runtime().forger.replace(Some(Box::new(move |query, reply| {
            if option_of(query).is_some() {
                forge(reply);
            }
        })));
        assert_eq!([&undisturbed, &resolver].map(|it| it.outcome(WWW, Type::A)), [SECURE; 2]);
        assert!(resolver.count(Counter::FailedMacs) >= 2);
        assert_eq!(resolver.count(Counter::UpstreamUdp), undisturbed.count(Counter::UpstreamUdp));

        // If the true datagram is lost as well, TCP brings the answer.
        resolver.runtime().losses.set(1);
        assert_eq!(resolver.outcome(WWW, Type::TXT), SECURE);
        assert_eq!(
            resolver.count(Counter::UpstreamUdp),
            undisturbed.count(Counter::UpstreamUdp) + 1
        );
    }
}

#[test]
fn a_forged_datagram_about_the_bootstrap_key_fails_no_lookup() {
    let other = BootstrapKey::generate(name("."), Suite::Modern).unwrap().dnskey();
    for is_hybrid in [false, true] {
        let (tree, zone) =
            (Tree::new(is_hybrid, Suite::Modern), if is_hybrid { "z.tld" } else { "." });
        let real = keyring(&tree.files).bootstrap(name(zone).name()).unwrap().dnskey();
        for (rcode, keys) in [
            (Rcode::NOERROR, vec![]),
            (Rcode::NXDOMAIN, vec![]),
            (Rcode::REFUSED, vec![]),
            (Rcode::NOERROR, vec![other.clone()]),
            (Rcode::NOERROR, vec![real, tree.signing[0].dnskey().data().to_vec()]),
        ] {
            let resolver = tree.resolver(false);
            resolver.runtime().forger.replace(Some(Box::new(move |_, reply| {
                let mut response = Response::read(reply).unwrap();
                if response.question == Some((name(zone), Type::DNSKEY)) {
                    let records = dnsgauge_wire::RrSet::new(Type::DNSKEY, 300, &keys);
                    let set = ReceivedRrSet { owner: name(zone), records, signatures: None };
                    response.answer = Vec::from_iter((!keys.is_empty()).then_some(set));
                    (response.rcode, response.flags) = (rcode, flag::QR | flag::AA);
                    *reply = bytes_of(&response);
                }
            })));
            assert_eq!(resolver.outcome(WWW, Type::A), SECURE, "{zone} {rcode:?}");
        }
    }
}

#[test]
fn a_replayed_answer_is_rejected() {
    let resolver = Tree::new(false, Suite::Modern).resolver(false);
    resolver.ask("ns.z.tld", Type::A);
    let first = RefCell::new(None);
    edit(&resolver, 1, move |_, reply| {
        if Response::read(reply).unwrap().rcode == Rcode::NXDOMAIN {
            *reply = first.borrow_mut().get_or_insert(reply.clone()).clone();
        }
    });
    assert_eq!(resolver.outcome("no.z.tld", Type::A), (Rcode::NXDOMAIN, true));
    // The same ID, question and certificate: only the nonce is new.
    resolver.runtime().now.set(START + 61);
    assert_eq!(resolver.outcome("no.z.tld", Type::A), FAILED);
}

#[test]
fn a_stripped_option_is_bogus_and_never_a_downgrade() {
    for (is_hybrid, side) in [(false, 0), (false, 1), (true, 0), (true, 1)] {
        for asked in [WWW, "www.sub.z.tld", "www.plain.z.tld"] {
            let resolver = Tree::new(is_hybrid, Suite::Modern).resolver(false);
            edit(&resolver, side, |_, message| {
                if let Some(length) = Response::read(message).unwrap().sk.map(|it| it.len()) {
                    message.truncate(message.len() - length - 6);
                    message.extend([0, 0]);
                }
            });
            let unchecked = resolver.send(&query(asked, Type::A, flag::RD | flag::CD));
            assert!(unchecked.ends_with(ExtendedError::WRONG_MAC.1.as_bytes()));
            assert_eq!(resolver.outcome(asked, Type::A), FAILED);
            recover(&resolver);
            assert_eq!(resolver.outcome(asked, Type::A).0, Rcode::NOERROR);
        }
    }
}

#[test]
fn hiding_or_replacing_a_bootstrap_key_is_no_downgrade() {
    let tree = Tree::new(true, Suite::Modern);
    let other = BootstrapKey::generate(name("z.tld"), Suite::Modern).unwrap().dnskey();
    for asked in [WWW, "www.sub.z.tld"] {
        // The referral loses its DS, so the zone is first asked without a ticket.
        let resolver = tree.resolver(false);
        edit(&resolver, 1, |query, reply| {
            if option_of(query).is_none() {
                let mut response = Response::read(reply).unwrap();
                response.authority.retain(|set| !set.is(name("z.tld").name(), Type::DS));
                response
                    .answer
                    .iter_mut()
                    .filter(|it| it.records.rtype == Type::A)
                    .for_each(|it| it.records = set("a. A 192.0.2.66").records);
                *reply = bytes_of(&response);
            }
        });
        let response = resolver.ask(asked, Type::A);
        assert!(
            response.rcode == Rcode::SERVFAIL
                || response.has(flag::AD) && response.answer[0].records.first()[3] == 80
        );
    }
    for keeps_real_key in [false, true] {
        let (resolver, other) = (tree.resolver(false), other.clone());
        edit(&resolver, 1, move |_, reply| {
            let mut response = Response::read(reply).unwrap();
            if let Some(keys) =
                response.answer.iter_mut().find(|it| it.is(name("z.tld").name(), Type::DNSKEY))
            {
                let all = keys.records.records().filter(|_| keeps_real_key).chain([&other[..]]);
                keys.records = dnsgauge_wire::RrSet::new(Type::DNSKEY, 300, all);
                *reply = bytes_of(&response);
            }
        });
        if keeps_real_key {
            // As in a roll, the key that the DS does not name is neither used nor passed on.
            let real = keyring(&tree.files).bootstrap(name("z.tld").name()).unwrap().dnskey();
            assert_eq!(resolver.outcome(WWW, Type::A), SECURE);
            let keys = resolver.ask("z.tld", Type::DNSKEY).answer.remove(0).records;
            assert_eq!(Vec::from_iter(keys.records()), [real]);
            continue;
        }
        assert_eq!(unchecked(&resolver, WWW), Rcode::SERVFAIL);
        assert_eq!(resolver.outcome(WWW, Type::A), FAILED);
        recover(&resolver);
        assert_eq!(resolver.outcome(WWW, Type::A), SECURE);
    }
}

fn unchecked(resolver: &Resolver<World>, asked: &str) -> Rcode {
    Response::read(&resolver.send(&query(asked, Type::A, flag::RD | flag::CD))).unwrap().rcode
}

#[test]
fn without_the_roots_bootstrap_key_nothing_is_asked() {
    let other = Tree::new(false, Suite::Modern).ds(".");
    let resolver = over(Tree::new(false, Suite::Modern).servers(), &other, Settings::default());
    assert_eq!(unchecked(&resolver, WWW), Rcode::SERVFAIL);
    assert_eq!(resolver.count(Counter::UpstreamUdp), 1);
    // The response ends with the extended error 9, DNSKEY Missing (RFC 8914 §4.10).
    assert!(resolver.send(&query(WWW, Type::A, flag::RD)).ends_with(&[0, 15, 0, 2, 0, 9]));
}

#[test]
fn a_forged_response_without_a_mac_does_no_lasting_harm() {
    let answer_for_the_child: fn(&mut Response) = |response| {
        if response.authority.iter().any(|it| it.is(name("z.tld").name(), Type::DS)) {
            response.flags |= flag::AA;
            response.answer = vec![set("www.sub.z.tld. A 192.0.2.66")];
            (response.authority, response.additional) = (Vec::new(), Vec::new());
        }
    };
    let refer_to_nowhere: fn(&mut Response) = |response| {
        response.authority.retain(|it| !it.is(name("z.tld").name(), Type::DS));
        if !std::mem::take(&mut response.answer).is_empty() {
            response.authority = vec![set("sub.z.tld. NS ns.sub.z.tld.")];
            response.additional = vec![set("ns.sub.z.tld. A 192.0.2.66")];
        }
    };
    for forge in [answer_for_the_child, refer_to_nowhere] {
        let resolver = Tree::new(true, Suite::Modern).resolver(false);
        edit(&resolver, 1, move |query, reply| {
            let mut response = Response::read(reply).unwrap();
            if option_of(query).is_none() && response.question.as_ref().unwrap().1 == Type::A {
                forge(&mut response);
                *reply = bytes_of(&response);
            }
        });
        let response = resolver.ask("www.sub.z.tld", Type::A);
        assert!(response.answer.iter().all(|it| it.records.first()[3] == 80));
        recover(&resolver);
        assert_eq!(resolver.outcome("www.sub.z.tld", Type::A), SECURE);
    }
}
