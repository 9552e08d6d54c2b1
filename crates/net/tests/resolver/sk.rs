//! SK-DNSSEC on a hostile wire. tests/peers checks its bytes against another implementation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_net::resolver::{Counter, Resolver, Settings};
use dnsgauge_net::server::{OnlineSigner, Server};
use dnsgauge_signing::Key;
use dnsgauge_sk::*;
use dnsgauge_wire::*;
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::Dnskey;

use super::world::*;
use super::{FAILED, SECURE, WWW};

const INSECURE: (Rcode, bool) = (Rcode::NOERROR, false);
const DAY: u32 = 86_400;

/// Each zone with the number of its server.
const ZONES: [(&str, u8); 7] = [
    (".", 0),
    ("tld.", 1),
    ("z.tld.", 2),
    ("y.tld.", 2),
    ("sub.z.tld.", 2),
    ("plain.z.tld.", 3),
    ("signed.z.tld.", 3),
];

fn name(text: &str) -> NameBuf {
    text.parse().unwrap()
}

fn master(zone: &str, suite: Suite, activate: u32, overlap: u32) -> String {
    let key = MasterKey::generate(name(zone).name(), suite, activate, overlap, seeded);
    StoredKey::Master(key).to_text().unwrap()
}

fn keyring(files: &[String]) -> Keyring {
    let mut keyring = Keyring::default();
    files.iter().for_each(|text| keyring.add(StoredKey::parse(text).unwrap()).unwrap());
    keyring
}

/// The zones, their key files, and the key of those with signatures.
struct Tree {
    files: Vec<String>,
    signing: std::sync::Arc<[Key]>,
    is_hybrid: bool,
    /// Whether the server of the TLD also has `z.tld.`.
    is_shared: bool,
    requests_per_second: u32,
}

impl Tree {
    fn new(is_hybrid: bool, suite: Suite) -> Self {
        let symmetric = &ZONES[if is_hybrid { 2 } else { 0 }..5];
        let mut files = Vec::from_iter(symmetric.iter().map(|it| master(it.0, suite, 0, 0)));
        for zone in if is_hybrid { &["z.tld.", "y.tld."][..] } else { &["."] } {
            let key = BootstrapKey::generate(name(zone), suite).unwrap();
            files.push(StoredKey::Bootstrap(key).to_text().unwrap());
        }
        let plan = Plan::parse("csk=p256", &Catalogue::builtin()).unwrap();
        let signing = Key::generate_all(&plan, &[], &Default::default()).unwrap().into();
        Self { files, signing, is_hybrid, is_shared: false, requests_per_second: 100 }
    }

    fn is_signed(&self, zone: &str) -> bool {
        zone.starts_with("signed") || self.is_hybrid && name(zone).name().labels() < 2
    }

    fn ds(&self, zone: &str) -> Vec<Record> {
        let bootstrap = keyring(&self.files).bootstrap(name(zone).name()).map(BootstrapKey::dnskey);
        let key =
            bootstrap.or(self.is_signed(zone).then(|| self.signing[0].dnskey().data().into()));
        let ds = key.map(|key| Dnskey::new(&key).unwrap().ds(name(zone).name(), 2).unwrap());
        Vec::from_iter(ds.map(|ds| Record {
            owner: name(zone),
            rtype: Type::DS,
            ttl: 300,
            data: ds.into(),
        }))
    }

    fn servers(&self) -> Vec<Server> {
        let symmetric = || SkServer::new(keyring(&self.files), self.requests_per_second, seeded);
        let mut servers = Vec::from_iter((0..3).map(|_| Server::with_sk(true, 1232, symmetric())));
        servers.push(Server::new(true, 1232));
        let cut = |zone: &str, at: u8| format!("$ORIGIN {zone}\n@ NS ns\nns A 192.0.2.{at}\n");
        for (origin, at) in ZONES.into_iter().chain(self.is_shared.then_some(("z.tld.", 1))) {
            let mut all = records(
                &(cut(origin, at) + "@ SOA ns a 1 1 1 1 60\nwww A 192.0.2.80\nto CNAME www.sub\n"),
            );
            for (child, at) in ZONES
                .into_iter()
                .filter(|it| name(it.0).name().parent() == Some(name(origin).name()))
            {
                all.extend(records(&cut(child, at)).into_iter().chain(self.ds(child)));
            }
            let mut zone = Zone::new(all, None).unwrap().0;
            let signer = self
                .is_signed(origin)
                .then(|| OnlineSigner::new(&mut zone, self.signing.clone(), &[]));
            servers[usize::from(at)].add(zone, signer).unwrap();
        }
        servers
    }

    fn resolver(&self, sk_paper_suite: bool) -> Resolver<World> {
        over(self.servers(), &self.ds("."), Settings { sk_paper_suite, ..Settings::default() })
    }
}

fn edit(resolver: &Resolver<World>, side: usize, change: impl Fn(&[u8], &mut Vec<u8>) + 'static) {
    resolver.runtime().edits.borrow_mut()[side] = Some(Box::new(change));
}

/// Past the time for which a failure is kept, with an honest wire.
fn recover(resolver: &Resolver<World>) {
    resolver.runtime().edits.take();
    resolver.runtime().now.update(|now| now + 6);
}

fn option_of(query: &[u8]) -> Option<&[u8]> {
    Query::read(query)?.ok()?.sk
}

/// The response of a server to a query with a credential, and what the credential makes of it.
fn exchange(
    server: &Server,
    credential: &Credential,
    asked: &str,
    now: u32,
    transport: Transport,
) -> (Vec<u8>, Option<ChildStatus>) {
    let (asked, option, edns) =
        (name(asked), credential.option([9; 16]), Some(Edns::new(4096, true)));
    let query = write_query(&Query {
        id: 1,
        flags: 0,
        name: asked.name(),
        rtype: Type::A,
        edns,
        sk: Some(&option),
    });
    let mut reply = Vec::new();
    assert!(server.answer(&query, transport, || now, &mut reply));
    let word =
        Response::read(&reply).unwrap().sk.and_then(|it| credential.check(&query, &reply, &it));
    assert!(word.is_some() && !credential.is_request() || reply.len() <= query.len());
    (reply, word)
}

#[test]
fn every_kind_of_child_gets_the_security_that_its_parent_states() {
    for (is_hybrid, is_shared, suite) in [
        (false, false, Suite::Modern),
        (false, true, Suite::Paper),
        (true, false, Suite::Paper),
        (true, true, Suite::Modern),
    ] {
        let tree = Tree { is_shared, ..Tree::new(is_hybrid, suite) };
        let expected = [
            (WWW, Type::A, SECURE),
            (WWW, Type::TXT, SECURE),
            ("no.z.tld", Type::A, (Rcode::NXDOMAIN, true)),
            ("TO.z.tld", Type::A, SECURE),
            ("www.sub.z.tld", Type::A, SECURE),
            ("sub.z.tld", Type::DS, SECURE),
            ("z.tld", Type::DNSKEY, SECURE),
            ("www.plain.z.tld", Type::A, INSECURE),
            ("www.signed.z.tld", Type::A, SECURE),
        ];
        let warm = tree.resolver(true);
        for (asked, rtype, outcome) in expected {
            let found = [&warm, &tree.resolver(true)].map(|it| it.outcome(asked, rtype));
            assert_eq!(found, [outcome; 2], "{asked} {rtype} {is_hybrid} {is_shared}");
        }
        assert_eq!(
            [Counter::FirstCertificates, Counter::FailedMacs].map(|it| warm.count(it)),
            [1, 0]
        );
        let unflagged = if suite == Suite::Paper { INSECURE } else { SECURE };
        assert_eq!(tree.resolver(false).outcome(WWW, Type::A), unflagged);
    }
}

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

#[test]
fn a_certificate_works_only_in_its_time_for_its_zone_and_under_its_master_key() {
    let tree = Tree::new(false, Suite::Modern);
    let server = tree.servers().remove(2);
    let credential = |keyring: &Keyring, zone: &str| {
        Credential::of(
            keyring.issue(name(zone).name(), [1; 8], START, START + 100, seeded).unwrap(),
        )
        .unwrap()
    };
    let real = keyring(&tree.files);
    let id = real.masters(name("z.tld").name())[0].id;
    let mut wrong = MasterKey::generate(name("z.tld").name(), Suite::Modern, 0, 0, seeded);
    wrong.id = id;
    let wrong = keyring(&[StoredKey::Master(wrong).to_text().unwrap()]);
    for (keyring, zone, now, works) in [
        (&real, "z.tld", START + 99, true),
        (&real, "z.tld", START + 100, false),
        (&real, "z.tld", START - 3601, false),
        (&real, "y.tld", START, false),
        (&real, "sub.z.tld", START, false),
        (&real, "tld", START, false),
        (&wrong, "z.tld", START, false),
    ] {
        let (reply, word) = exchange(&server, &credential(keyring, zone), WWW, now, Transport::Udp);
        let reply = Response::read(&reply).unwrap();
        assert_eq!(
            [word.is_some(), !reply.answer.is_empty(), reply.rcode != Rcode::REFUSED],
            [works; 3],
            "{zone} {now}"
        );
    }
}

#[test]
fn a_child_with_another_master_key_is_bogus_until_it_has_the_right_one() {
    let mut tree = Tree::new(false, Suite::Modern);
    let resolver = tree.resolver(false);
    tree.files[2] = master("z.tld.", Suite::Modern, 0, 0);
    resolver.runtime().servers.borrow_mut()[2] = tree.servers().remove(2);
    assert_eq!(resolver.outcome(WWW, Type::A), FAILED);
    // Even the root loses its master key, and the resolver needs no restart.
    tree.files[0] = master(".", Suite::Modern, 0, 0);
    resolver.runtime().servers.replace(tree.servers());
    recover(&resolver);
    assert_eq!([resolver.outcome(WWW, Type::A), resolver.outcome("www", Type::A)], [SECURE; 2]);
    assert_eq!(resolver.count(Counter::FirstCertificates), 2);
}

#[test]
fn old_certificates_work_through_the_overlap_of_a_rollover() {
    let mut files = vec![master("z.tld.", Suite::Modern, 0, 0)];
    let issue = |files: &[String], now| {
        keyring(files).issue(name("z.tld").name(), [1; 8], now, START + DAY, seeded).unwrap()
    };
    let before = issue(&files, START);
    files.push(master("z.tld.", Suite::Modern, START + 100, 50));
    let [announced, new] = [99, 100].map(|it| issue(&files, START + it));
    let id = |ticket: &Ticket| ticket.terms().unwrap().key_id;
    assert!(id(&before) == id(&announced) && id(&before) != id(&new));
    assert_eq!(announced.terms().unwrap().expiration, START + 150);
    let server = Tree { files, ..Tree::new(false, Suite::Modern) }.servers().remove(2);
    let works = |ticket: &Ticket, now| {
        exchange(
            &server,
            &Credential::of(ticket.clone()).unwrap(),
            WWW,
            START + now,
            Transport::Udp,
        )
        .1
        .is_some()
    };
    assert_eq!(
        [works(&before, 149), works(&before, 150), works(&new, 90), works(&new, 150)],
        [true, false, true, true]
    );
}

#[test]
fn a_bootstrap_key_rolls_without_a_failure() {
    for (is_hybrid, suite) in [(true, Suite::Modern), (true, Suite::Paper), (false, Suite::Modern)]
    {
        // The DS names the first bootstrap key among the files.
        let (zone, old_at) = if is_hybrid { ("z.tld.", 3) } else { (".", 5) };
        let mut tree = Tree::new(is_hybrid, suite);
        let (old, others) = (tree.files.remove(old_at), tree.files.clone());
        let new = BootstrapKey::generate(name(zone), suite).unwrap();
        let new = StoredKey::Bootstrap(new).to_text().unwrap();
        let mut with = |keys: &[&String]| {
            tree.files = keys.iter().copied().chain(&others).cloned().collect();
            (tree.servers(), tree.ds("."))
        };
        let settings = || Settings { sk_paper_suite: true, ..Settings::default() };
        let (servers, anchor) = with(&[&old]);
        let (warm, mut lookups) = (over(servers, &anchor, settings()), 0);
        let stages = [
            (&[&old][..], &[&old][..]),
            (&[&old], &[&old, &new]),
            (&[&old], &[&new, &old]),
            (&[&new], &[&old, &new]),
            (&[&new], &[&new]),
        ];
        for (named, published) in stages {
            let mut world = || {
                let ((mut servers, anchor), at) = (with(named), if is_hybrid { 2 } else { 0 });
                servers[at] = with(published).0.remove(at);
                (servers, anchor)
            };
            let (servers, anchor) = world();
            assert_eq!(over(servers, &anchor, settings()).outcome(WWW, Type::A), SECURE);
            // A resolver whose trust anchor is the old key keeps its certificate throughout.
            warm.runtime().servers.replace(world().0);
            // Each stage outlasts the TTL of the DS.
            for _ in 0..8 {
                lookups += 1;
                let found = warm.outcome(&format!("n{lookups}.z.tld"), Type::A);
                assert_eq!(found, (Rcode::NXDOMAIN, true), "{zone} {lookups}");
                warm.runtime().now.update(|now| now + 50);
            }
        }
        assert_eq!(warm.count(Counter::FailedMacs), 0);
        assert_eq!(warm.count(Counter::FirstCertificates), 1 + u64::from(is_hybrid));
    }
}

#[test]
fn the_root_certificate_is_asked_for_once_and_renewed_before_it_ends() {
    let resolver = Tree::new(false, Suite::Modern).resolver(false);
    let query = query(WWW, Type::A, flag::RD);
    block_on(async {
        tokio::join!(
            resolver.answer(&query, Transport::Udp),
            resolver.answer(&query, Transport::Udp)
        )
    });
    // The key, the request, and one query for each zone.
    assert_eq!([Counter::UpstreamUdp, Counter::Fallbacks].map(|it| resolver.count(it)), [5, 1]);
    let at = |day| {
        resolver.runtime().now.set(START + day * DAY);
        (resolver.outcome(WWW, Type::A), resolver.count(Counter::FirstCertificates))
    };
    assert_eq!(at(26), (SECURE, 1));
    // While requests are lost, the old one still serves.
    edit(&resolver, 0, |query, message| {
        message.truncate(if query.len() > 1000 { 0 } else { query.len() })
    });
    assert_eq!(at(28), (SECURE, 1));
    recover(&resolver);
    assert_eq!([at(29), at(31)], [(SECURE, 2); 2]);
    assert_eq!(resolver.count(Counter::Fallbacks), 1);
}

#[test]
fn requests_are_limited_and_nobody_draws_a_large_response() {
    let tree = Tree { requests_per_second: 2, ..Tree::new(false, Suite::Modern) };
    let (root, key) = (
        tree.servers().remove(0),
        keyring(&tree.files).bootstrap(name(".").name()).unwrap().dnskey(),
    );
    let request = Credential::request(name(".").name(), &key).unwrap();
    let granted = |now, transport| {
        let (reply, word) = exchange(&root, &request, ".", now, transport);
        (matches!(word, Some(ChildStatus::Grant(_))), Response::read(&reply).unwrap().has(flag::TC))
    };
    let three = |transport| [(); 3].map(|()| granted(START, transport));
    assert_eq!(three(Transport::Udp), [(true, false), (true, false), (false, true)]);
    assert_eq!(three(Transport::Tcp), [(true, false), (true, false), (false, false)]);
    assert_eq!(granted(START + 1, Transport::Udp), (true, false));

    let (mut reply, mut tree) = (Vec::new(), Tree::new(false, Suite::Paper));
    tree.requests_per_second = 0;
    for root in [root, tree.servers().remove(0)] {
        for rtype in [Type::DNSKEY, Type::ANY] {
            root.answer(&query(".", rtype, 0), Transport::Udp, || START, &mut reply);
            assert!(reply.len() <= 512);
        }
    }
}

#[test]
fn a_damaged_key_file_is_refused_without_its_secret() {
    let text = master("z.tld.", Suite::Modern, 0, 0);
    let secret = text.split('"').nth_back(1).unwrap();
    for (damaged, words) in [
        (text.replace("overlap = 0", &format!("overlap = \"{secret}\"")), "line 8"),
        (text.replace(secret, &secret[4..]), "no whole key"),
        (text.replace("key/1", "key/2"), "upgrade"),
        (text[..text.len() - 3].into(), "line 9"),
    ] {
        let error = StoredKey::parse(&damaged).err().unwrap().to_string();
        assert!(error.contains(words) && !error.contains(&secret[4..20]), "{error}");
    }
}
