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

/// An SK-DNSSEC server, with a request and a certificate that it accepts.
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

/// Makes one exchange. `there` changes the option of the query, and `back` that of the response.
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

/// XORs the bytes into a valid SK-DNSSEC option, as a search could never find one. The resolver must
/// reject a response whose option was changed.
pub fn symmetric(data: &[u8]) -> bool {
    let Some((&[choice, cut], mask)) = data.split_first_chunk().filter(|it| it.1.len() < 2000)
    else {
        return false;
    };
    let change = |option: &mut Vec<u8>| {
        option.resize(
            option.len().saturating_sub(cut.into()).max(mask.len() * usize::from(choice >> 2 & 1)),
            0,
        );
        option.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
    };
    // A request is only opened if it asks for the zone's own name.
    let name = if choice & 1 == 0 { "." } else { "a.child" };
    let name = name.parse::<NameBuf>().expect("it is a name");
    let has_changed = std::cell::Cell::new(false);
    let watched = |option: &mut Vec<u8>| {
        let before = option.clone();
        change(option);
        has_changed.set(*option != before);
    };
    let (server, credential) = (&SERVER.0, &SERVER.1[usize::from(choice & 1)]);
    if choice & 2 == 0 {
        let status = ask(server, credential, name.name(), watched, |_| {});
        assert!(status.is_some() || has_changed.get());
    } else {
        let status = ask(server, credential, name.name(), |_| {}, watched);
        assert_eq!(status.is_none(), has_changed.get());
    }
    true
}

pub fn message(data: &[u8]) -> bool {
    let is_read = Response::read(data).is_some() || matches!(Query::read(data), Some(Ok(_)));
    let mut reply = Vec::new();
    if SERVER.0.answer(data, Transport::Udp, || NOW, &mut reply) {
        assert!(reply.len() <= 1232);
    }
    crate::traffic::datagram(data);
    is_read
}

/// A reference and its URLs must be read back as they were written.
pub fn reference(data: &[u8]) -> bool {
    read_chunk(data);
    let record = [&[1, 1, 3, 253], data].concat();
    let Some(key) = Dnskey::new(&record).filter(|_| record.len() <= u16::MAX.into()) else {
        return false;
    };
    _ = (DecodedKey::of(key), dnsgauge_signing::is_supported(key));
    let Some(reference) = key.reference() else { return false };
    assert!(
        reference.field().eq_ignore_ascii_case(data)
            && FetchedKey::open(&reference, data).is_none()
    );
    for url in reference.locations.iter().flat_map(|it| it.url.parse::<Url>()) {
        assert_eq!(url.to_string().parse(), Ok(url.clone()));
        reference.locations.iter().for_each(|it| _ = url.join(&it.url));
    }
    true
}
