//! A hierarchy of SK-DNSSEC zones for these tests. Those in tests/peers check the bytes against
//! another implementation.

mod keys;
mod tampering;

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
