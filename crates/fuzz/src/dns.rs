//! What the server and the resolver take from the network.

use std::sync::LazyLock;

use dnsgauge_net::server::Server;
use dnsgauge_out_of_band::read_chunk;
use dnsgauge_signing::{DecodedKey, FetchedKey};
use dnsgauge_sk::{
    BootstrapKey, ChildStatus, Credential, Keyring, MasterKey, SkServer, StoredKey, Suite,
};
use dnsgauge_web::Url;
use dnsgauge_wire::{Edns, Name, NameBuf, Query, Response, Transport, Type, write_query};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::text::{NoIncludes, read_records};

const ZONE: &str =
    ". SOA ns a 1 1 1 1 1\n. NS ns\nns A 192.0.2.1\nchild NS ns\n*.x CNAME y\nd DNAME x\n";
const NOW: u32 = 1_800_000_000;

/// A server of SK-DNSSEC, with a request and a certificate that it takes.
static SERVER: LazyLock<(Server, [Credential; 2])> =
    LazyLock::new(|| serve().expect("the keys are made"));

fn serve() -> Option<(Server, [Credential; 2])> {
    let (mut keyring, random) = (Keyring::default(), |bytes: &mut [u8]| bytes.fill(7));
    let bootstrap = BootstrapKey::generate(Name::ROOT.to_buf(), Suite::Modern)?;
    let request = Credential::request(Name::ROOT, &bootstrap.dnskey())?;
    keyring.add(StoredKey::Bootstrap(bootstrap)).ok()?;
    for zone in [Name::ROOT.to_buf(), Name::ROOT.child(b"child")?] {
        keyring
            .add(StoredKey::Master(MasterKey::generate(zone.name(), Suite::Modern, 0, 0, random)))
            .ok()?;
    }
    let mut server = Server::with_sk(false, 1232, SkServer::new(keyring, u32::MAX, random));
    let records =
        read_records("", ZONE.as_bytes(), Some(Name::ROOT), Some(1), &mut NoIncludes).ok()?;
    server.add(Zone::new(records, None).ok()?.0, None).ok()?;
    let ChildStatus::Grant(ticket) = ask(&server, &request, Name::ROOT, |_| {}, |_| {})? else {
        return None;
    };
    Some((server, [request, Credential::of(ticket)?]))
}

/// The two functions change the option on its way there, and on its way back.
fn ask(
    server: &Server,
    credential: &Credential,
    name: Name<'_>,
    there: impl Fn(&mut Vec<u8>),
    back: impl Fn(&mut Vec<u8>),
) -> Option<ChildStatus> {
    let (mut option, mut reply) = (credential.option(Default::default()), Vec::new());
    there(&mut option);
    let query = write_query(&Query {
        id: 1,
        flags: 0,
        name,
        rtype: Type::SOA,
        edns: Some(Edns::new(1232, true)),
        sk: Some(&option),
    });
    server.answer(&query, Transport::Tcp, || NOW, &mut reply);
    let mut option = Response::read(&reply).expect("every reply can be read").sk?.into_vec();
    reply.truncate(reply.len() - option.len());
    back(&mut option);
    reply.extend(&option);
    credential.check(&query, &reply, &option)
}

/// The bytes are laid over a valid option, as the search cannot find one. A changed one must fail.
pub fn symmetric(data: &[u8]) {
    let Some((&[choice, cut], mask)) = data.split_first_chunk().filter(|it| it.1.len() < 2000)
    else {
        return;
    };
    let change = |option: &mut Vec<u8>| {
        option.resize(
            option.len().saturating_sub(cut.into()).max(mask.len() * usize::from(choice >> 2 & 1)),
            0,
        );
        option.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
    };
    let (has_changed, name) =
        (std::cell::Cell::new(false), "a.child".parse::<NameBuf>().expect("it is a name"));
    let watched = |option: &mut Vec<u8>| {
        let before = option.clone();
        change(option);
        has_changed.set(*option != before);
    };
    let (server, credential) = (&SERVER.0, &SERVER.1[usize::from(choice & 1)]);
    if choice & 2 == 0 {
        ask(server, credential, name.name(), change, |_| {});
    } else {
        let word = ask(server, credential, name.name(), |_| {}, watched);
        assert!(word.is_none() || !has_changed.get());
    }
}

pub fn message(data: &[u8]) {
    Response::read(data);
    let mut reply = Vec::new();
    if SERVER.0.answer(data, Transport::Udp, || NOW, &mut reply) {
        assert!(reply.len() <= 1232);
    }
    crate::traffic::datagram(data);
}

/// A reference and its URLs must be read back as they were written.
pub fn reference(data: &[u8]) {
    read_chunk(data);
    let record = [&[1, 1, 3, 253], data].concat();
    let Some(key) = Dnskey::new(&record).filter(|_| record.len() <= u16::MAX.into()) else {
        return;
    };
    _ = (DecodedKey::of(key), dnsgauge_signing::is_supported(key));
    let Some(reference) = key.reference() else { return };
    assert!(
        reference.field().eq_ignore_ascii_case(data)
            && FetchedKey::open(&reference, data).is_none()
    );
    for url in reference.locations.iter().flat_map(|it| it.url.parse::<Url>()) {
        assert_eq!(url.to_string().parse(), Ok(url.clone()));
        reference.locations.iter().for_each(|it| _ = url.join(&it.url));
    }
}
