//! The lifetimes, rollovers and limits of keys and certificates.

use super::*;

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
