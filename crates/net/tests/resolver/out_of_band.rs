//! Keys out of band, with a web that exists only in this test.

use std::cell::Cell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_net::resolver::{Counter, Resolver, Settings};
use dnsgauge_out_of_band::*;
use dnsgauge_signing::Key;
use dnsgauge_web::{Download, Url};
use dnsgauge_wire::*;
use dnsgauge_zone::dnssec::*;
use dnsgauge_zone::out_of_band::*;

use crate::world::*;

const SECURE: (Rcode, bool) = (Rcode::NOERROR, true);
const HINTED: &str = "https://keys.z.tld,192.0.2.9";
const LEAF: &str = "www A 192.0.2.80\nkeys CNAME web\nweb A 192.0.2.7\ninner A 10.0.0.1\n";

struct Setting {
    resolver: Resolver<World>,
    files: Rc<HashMap<String, Vec<u8>>>,
}

fn keys(plan: &str, folders: &[&str]) -> Vec<Key> {
    let folder = |text: &&str| {
        let mut parts = text.split(',');
        Location {
            url: parts.next().unwrap().into(),
            hints: parts.map(|it| it.parse().unwrap()).collect(),
        }
    };
    let hosting = Hosting { folders: folders.iter().map(folder).collect(), padded_to: 5000 };
    Key::generate_all(&Plan::parse(plan, &Catalogue::builtin()).unwrap(), &[], &hosting).unwrap()
}

/// The keys of `z.tld.`, of `tld.` and of the root. The leaf publishes `spare` too.
fn with_keys(all: [Vec<Key>; 3], spare: &[Vec<u8>]) -> Setting {
    let files = all.iter().flatten().filter_map(|key| key.file.clone());
    let files = Rc::new(HashMap::from_iter(files.map(|file| (key_file_name(&file), file))));
    let (mut servers, anchors) = signed_tree(&all, LEAF, spare, &Denial::Nsec, 10_000);
    let mut hosted = KeyFiles::default();
    files.values().for_each(|file| hosted.add(file.clone()));
    let host: NameBuf = "chunks.z.tld".parse().unwrap();
    servers[2].add(hosted.zone(host.name()).unwrap(), None).unwrap();
    let allowed_key_servers = vec!["192.0.2.0/24".parse().unwrap()];
    let resolver =
        over(servers, &anchors[2], Settings { allowed_key_servers, ..Settings::default() });
    let setting = Setting { resolver, files };
    setting.web(|_, file| Some(Ok(Download::File(file))));
    setting
}

fn everywhere(plan: &str, folders: &[&str]) -> Setting {
    with_keys([(); 3].map(|()| keys(plan, folders)), &[])
}

fn at_the_leaf(plan: &str, folders: &[&str]) -> Setting {
    with_keys([keys(plan, folders), keys("p256", &[]), keys("p256", &[])], &[])
}

impl Setting {
    /// `answer` gets the host with the address, and the right file.
    fn web(&self, answer: impl Fn(&str, Vec<u8>) -> Option<io::Result<Download>> + 'static) {
        let files = self.files.clone();
        *self.resolver.runtime().web.borrow_mut() = Box::new(move |url: &Url, address| {
            let file = files.get(url.file_name()).cloned().unwrap_or_default();
            answer(&format!("{} {address}", url.host), file)
        });
    }

    fn fetches(&self) -> Vec<String> {
        self.resolver.runtime().fetches.borrow().clone()
    }

    fn fails_with(&self, ExtendedError(code, text): ExtendedError) {
        let reply = self.resolver.send(&query("www.z.tld", Type::A, flag::RD));
        assert_eq!(Response::read(&reply).unwrap().rcode, Rcode::SERVFAIL);
        let error = [&code.to_be_bytes(), text.as_bytes()].concat();
        assert!(reply.ends_with(&error), "{}", String::from_utf8_lossy(&reply));
    }

    fn is_secure(&self) -> bool {
        self.resolver.outcome("www.z.tld", Type::A) == SECURE
    }

    fn wait(&self, seconds: u32) {
        self.resolver.runtime().now.update(|now| now + seconds);
    }
}

#[test]
fn each_key_is_fetched_once_whatever_the_ttl() {
    for (plan, count) in [("oob:p256", 3), ("oob:ksk=ed25519,zsk=falcon512", 6), ("oob:rsa1024", 3)]
    {
        let it = everywhere(plan, &[HINTED]);
        assert!(it.is_secure(), "{plan}");
        assert_eq!(it.resolver.count(Counter::UpstreamUdp), 6);
        assert_eq!(it.resolver.count(Counter::Verifications), 6);
        it.wait(5000);
        assert_eq!(it.resolver.outcome("none.z.tld", Type::A), (Rcode::NXDOMAIN, true));
        assert_eq!(it.fetches().len(), count);
    }
}

#[test]
fn queries_go_on_to_their_answers_and_share_a_stalled_fetch() {
    let (it, is_open) = (everywhere("oob:p256", &[HINTED]), Rc::new(Cell::new(false)));
    let gate = is_open.clone();
    it.web(move |_, file| gate.get().then_some(Ok(Download::File(file))));
    let queries = ["www.z.tld", "web.z.tld"].map(|name| query(name, Type::A, flag::RD));
    let answer = |at: usize| it.resolver.answer(&queries[at], Transport::Tcp);
    let open = async {
        for _ in 0..500 {
            tokio::task::yield_now().await;
        }
        // Three sets of keys and three questions each. Only the root's key has a validated reference so far.
        assert_eq!((it.resolver.count(Counter::UpstreamUdp), it.fetches().len()), (9, 1));
        is_open.set(true);
    };
    let (first, second, ()) =
        with_jobs(&it.resolver, async { tokio::join!(answer(0), answer(1), open) });
    assert!([first, second].iter().all(|reply| Response::read(reply).unwrap().has(flag::AD)));
    assert_eq!(it.fetches().len(), 3);
}

#[test]
fn nothing_is_fetched_before_its_reference_is_validated() {
    let it = at_the_leaf("oob:ksk=p256,zsk=p256", &[HINTED]);
    it.resolver.tamper(Type::DNSKEY, |response| {
        let set = response.answer.iter_mut().find(|set| set.owner.name().labels() == 2);
        let Some(signatures) = set.and_then(|set| set.signatures.as_mut()) else { return };
        let mut data = signatures.first().to_vec();
        *data.last_mut().unwrap() ^= 1;
        *signatures = dnsgauge_wire::RrSet::new(Type::RRSIG, 300, [data]);
    });
    it.fails_with(ExtendedError::WRONG_SIGNATURE);
    assert_eq!(it.fetches().len(), 1, "the KSK, and not the ZSK");

    let (it, forged) = (at_the_leaf("oob:p256", &[HINTED]), keys("oob:p256", &[HINTED]));
    it.resolver.tamper(Type::DNSKEY, move |response| {
        for set in response.answer.iter_mut().filter(|set| set.owner.name().labels() == 2) {
            set.records = dnsgauge_wire::RrSet::new(Type::DNSKEY, 300, [forged[0].dnskey().data()]);
        }
    });
    assert!(!it.is_secure() && it.fetches().is_empty());
}

#[test]
fn a_wrong_key_is_bogus_and_is_asked_for_again_only_later() {
    let it = at_the_leaf("oob:p256", &[HINTED]);
    // The key itself is right, and only its padding is not.
    it.web(|_, file| Some(Ok(Download::File([&file[..4999], &[1]].concat()))));
    for _ in 0..3 {
        it.fails_with(ExtendedError::WRONG_KEY);
        it.wait(10);
    }
    assert_eq!(it.fetches(), ["keys.z.tld 192.0.2.9", "keys.z.tld 192.0.2.7"]);
    let unchecked = it.resolver.send(&query("web.z.tld", Type::A, flag::RD | flag::CD));
    assert_eq!(Response::read(&unchecked).unwrap().answer.len(), 1);
    it.web(|_, file| Some(Ok(Download::File(file))));
    it.wait(30);
    assert!(it.is_secure());
}

#[test]
fn the_next_address_and_the_next_url_are_tried() {
    let folders = ["gopher://old.tld", "http://wrong.tld,192.0.2.8", "ftp://keys.z.tld,192.0.2.9"];
    let it = at_the_leaf("oob:p256", &folders);
    it.web(|place, file| match place {
        "wrong.tld 192.0.2.8" => Some(Ok(Download::File(vec![0; 5000]))),
        "keys.z.tld 192.0.2.7" => Some(Ok(Download::File(file))),
        _ => Some(Ok(Download::Unavailable)),
    });
    assert!(it.is_secure());
    assert_eq!(
        it.fetches(),
        ["wrong.tld 192.0.2.8", "keys.z.tld 192.0.2.9", "keys.z.tld 192.0.2.7"]
    );
}

#[test]
fn a_cached_key_is_not_kept_waiting_by_one_that_stalls() {
    let it = at_the_leaf("falcon512+oob:p256", &[HINTED]);
    it.web(|_, _| None);
    assert!(it.is_secure());
    assert_eq!(it.resolver.count(Counter::FailedKeyFetches), 0);
}

#[test]
fn a_server_without_keys_is_asked_once_over_each_transport() {
    let (it, asked) = (at_the_leaf("falcon512", &[]), Rc::new(Cell::new(0)));
    let counter = asked.clone();
    it.resolver.tamper(Type::DNSKEY, move |response| {
        if response.question.as_ref().is_some_and(|it| it.0.name().labels() == 2) {
            response.rcode = Rcode::REFUSED;
            response.flags &= !flag::TC;
            counter.update(|it| it + 1);
        }
    });
    it.fails_with(ExtendedError::NO_KEY);
    // The datagram may have been forged, so TCP checks it.
    assert_eq!(asked.get(), 2);
}

#[test]
fn a_zone_cannot_spoil_the_key_of_another() {
    // The parent's key is the one that the child's spare reference names, at a place that lacks it.
    let parent = keys("oob:p256", &["http://good.tld,192.0.2.7"]);
    let mut reference = parent[0].dnskey().reference().unwrap();
    reference.locations[0].hints = vec!["192.0.2.66".parse().unwrap()];
    let spare = Dnskey::data_of(Role::Zsk, 253, &reference.field());
    let both = with_keys([keys("p256", &[]), parent, keys("p256", &[])], &[spare]);
    // The good place answers only after the bad one has.
    let has_failed = Cell::new(false);
    both.web(move |place, file| match place {
        "good.tld 192.0.2.7" => has_failed.get().then_some(Ok(Download::File(file))),
        _ => {
            has_failed.set(true);
            Some(Ok(Download::Unavailable))
        }
    });
    // With an anchor of its own, the child is validated without its parent.
    let mut anchors = Vec::new();
    for (at, zone) in [(0, "."), (2, "z.tld.")] {
        let mut reply = Vec::new();
        both.resolver.runtime().servers.borrow()[at].answer(
            &query(zone, Type::DNSKEY, 0),
            Transport::Tcp,
            || START,
            &mut reply,
        );
        let set = Response::read(&reply).unwrap().answer.remove(0);
        let record = |data: &[u8]| Record {
            owner: set.owner.clone(),
            rtype: Type::DNSKEY,
            ttl: 1,
            data: data.into(),
        };
        anchors.extend(set.records.records().filter(|data| data[1] == 1).map(record));
    }
    let settings = Settings {
        allowed_key_servers: vec!["192.0.2.0/24".parse().unwrap()],
        ..Settings::default()
    };
    let resolver = over(both.resolver.runtime().servers.take(), &anchors, settings);
    resolver.runtime().web.swap(&both.resolver.runtime().web);
    let it = Setting { resolver, ..both };
    let queries = ["www.z.tld", "ns.tld"].map(|name| query(name, Type::A, flag::RD));
    let answer = |at: usize| it.resolver.answer(&queries[at], Transport::Tcp);
    let replies: [_; 2] =
        with_jobs(&it.resolver, async { tokio::join!(answer(0), answer(1)) }).into();
    assert!(replies.iter().all(|reply| Response::read(reply).unwrap().has(flag::AD)));
    assert_eq!(it.fetches(), ["good.tld 192.0.2.7", "good.tld 192.0.2.66"]);
}

#[test]
fn names_of_key_servers_are_not_validated_and_reach_no_client() {
    let it = everywhere("oob:p256", &["https://keys.z.tld"]);
    it.resolver.tamper(Type::A, |response| {
        for forged in response.answer.iter_mut().filter(|it| it.owner.to_string() == "web.z.tld.") {
            *forged = set("web.z.tld. A 192.0.2.66");
        }
    });
    assert!(it.is_secure());
    assert_eq!(it.fetches(), ["keys.z.tld 192.0.2.66"; 3]);
    it.resolver.runtime().tamper.take();
    let answer = it.resolver.ask("web.z.tld", Type::A);
    assert!(answer.has(flag::AD) && answer.answer[0].records.first() == [192, 0, 2, 7]);
}

#[test]
fn addresses_that_are_not_public_are_refused_however_they_come() {
    for folder in [
        "http://127.0.0.1",
        "ftp://[::ffff:10.0.0.1]",
        "h3://a.tld,fe80::1",
        "https://inner.z.tld",
        "dns://a.tld,10.0.0.1",
    ] {
        let it = at_the_leaf("oob:p256", &[folder]);
        it.fails_with(ExtendedError::KEY_REFUSED);
        assert!(it.fetches().is_empty(), "{folder}");
    }
    for (target, reason, count) in [
        ("http://inner.z.tld/k", ExtendedError::KEY_REFUSED, 1),
        ("http://[::1]/k", ExtendedError::KEY_REFUSED, 1),
        ("https://keys.z.tld/again", ExtendedError::KEY_UNREACHABLE, 4),
    ] {
        let it = at_the_leaf("oob:p256", &[HINTED]);
        it.web(|_, _| Some(Ok(Download::Redirect(target.parse().unwrap()))));
        it.fails_with(reason);
        assert_eq!(it.fetches(), vec!["keys.z.tld 192.0.2.9"; count]);
    }
}

#[test]
fn chunks_come_from_a_hint_or_from_the_servers_of_their_zone() {
    for folder in ["dns://chunks.z.tld,192.0.2.2", "dns://chunks.z.tld"] {
        let it = everywhere("oob:p256", &[folder]);
        assert!(it.is_secure(), "{folder}");
        assert_eq!(it.resolver.count(Counter::KeyBytes), 15_000);
        assert_eq!(it.resolver.count(Counter::Fallbacks), 0);
    }
    // A server without the first chunk is asked for no other.
    let (it, asked) = (at_the_leaf("oob:p256", &["dns://z.tld,192.0.2.2"]), Rc::new(Cell::new(0)));
    let counter = asked.clone();
    it.resolver.tamper(Type::TXT, move |_| counter.update(|it| it + 1));
    it.fails_with(ExtendedError::KEY_UNREACHABLE);
    assert_eq!(asked.get(), 1);
}
