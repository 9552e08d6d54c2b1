//! Connections of one dnstap sender without an identity, made from captures of a real Unbound.
#![allow(clippy::unwrap_used)]

use std::io::{Cursor, sink};
use std::path::Path;
use std::time::Duration;

use dnsgauge_capture::{
    Decoder, Input, Meter, Payload, Ports, Sink, discover, read_in_time_order, receive_dnstap,
};
use dnsgauge_profile::{Damage, Profile, Reading, Resolver, Span, Timestamp};
use dnsgauge_traffic::{ReadSettings, Stream};

const LAB_RUN: &str = "tests/data/runs/resolvers/unbound-p256/capture.pcap.zst";
const SMALL_CACHE: &str = "tests/data/runs/resolvers/unbound-cache-128k-p256/capture.pcap.xz";

/// A message as the resolver would log it.
#[derive(Clone)]
struct Logged {
    time: Timestamp,
    is_of_client: bool,
    is_response: bool,
    /// The address and port of the client or the server.
    peer: (u32, u16),
    over_tcp: bool,
    conversation: u64,
    data: Vec<u8>,
    identity: &'static str,
    connection: u8,
}

#[derive(Default)]
struct Log(Vec<Logged>);

impl Sink for Log {
    fn payload(&mut self, payload: Payload<'_>) {
        let (route, is_of_client) = (payload.route_of_query(), payload.recursion_desired());
        self.0.push(Logged {
            time: payload.time,
            is_of_client,
            is_response: payload.data[2] & 0x80 != 0,
            peer: match is_of_client {
                true => (route.source.0 as u32, route.source_port),
                false => (route.destination.0 as u32, route.destination_port),
            },
            over_tcp: payload.over_tcp,
            conversation: payload.conversation(),
            data: payload.data.into(),
            identity: "",
            connection: 1,
        });
    }

    fn damage(&mut self, _: Damage) {}
}

fn log_of(capture: &str) -> Vec<Logged> {
    let input = Input::Path(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(capture));
    let (meter, mut decoder, mut log) =
        (Meter::default(), Decoder::new(Ports(&[])), Log::default());
    let captures = discover(&[input], &meter, false).unwrap().captures;
    read_in_time_order(captures, &meter, |captured| decoder.add(captured, &mut log)).unwrap();
    decoder.flush(None, &mut log, &mut Reading::default());
    log.0
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn frame(message: &Logged) -> Vec<u8> {
    let number = |tag: u8, value| [vec![tag << 3], varint(value)].concat();
    let bytes = |tag: u8, it: &[u8]| [&[tag << 3 | 2], &varint(it.len() as u64)[..], it].concat();
    let (peer, response) = (u8::from(!message.is_of_client), u8::from(message.is_response));
    let nanoseconds = (message.time.micros() % 1_000_000 * 1000) as u32;
    let fields = [
        number(1, (5 - 2 * peer + response).into()),
        number(3, 1 + u64::from(message.over_tcp)),
        bytes(4 + peer, &message.peer.0.to_be_bytes()),
        number(6 + peer, message.peer.1.into()),
        number(8 + 4 * response, message.time.second()),
        [&[(9 + 4 * response) << 3 | 5], &nanoseconds.to_le_bytes()[..]].concat(),
        bytes(10 + 4 * response, &message.data),
    ];
    let frame = [bytes(1, message.identity.as_bytes()), bytes(14, &fields.concat())].concat();
    [&(frame.len() as u32).to_be_bytes(), &frame[..]].concat()
}

fn watch(log: &[Logged]) -> Profile {
    let start = [0, 4, 2].map(u32::to_be_bytes).concat();
    let bytes = Vec::from_iter(start.into_iter().chain(log.iter().flat_map(frame)));
    let (mut stream, mut logged) = (Stream::new(&ReadSettings::default()), log.iter());
    let received = receive_dnstap(Cursor::new(bytes), sink(), |message| {
        let mut message = message.unwrap();
        let connection = logged.next().unwrap().connection;
        if !message.has_identity() {
            message.set_connection(connection);
        }
        stream.message(&message);
    });
    received.unwrap();
    stream.cut(None)
}

fn verifications(profile: &Profile) -> Span {
    profile.verifications.total()[Resolver::Unbound]
}

fn is_undecided(profile: &Profile) -> bool {
    profile.reading.notes().any(|note| note.1.contains("taken as one resolver"))
}

/// The log, and that of a second resolver whose clients ask the same some time later.
fn two_resolvers(log: &[Logged], delay: Duration, identities: [&'static str; 2]) -> Vec<Logged> {
    let first = log.iter().map(|it| Logged { identity: identities[0], ..it.clone() });
    let second = log.iter().map(|it| {
        let time = it.time.after(delay);
        let mut message = Logged { time, identity: identities[1], connection: 2, ..it.clone() };
        message.data[0] ^= 0x55;
        message
    });
    let mut both = Vec::from_iter(first.chain(second));
    both.sort_by_key(|message| message.time);
    both
}

/// Gives each client's query to one of the threads, which also sends the queries that follow it.
fn threads(log: &[Logged], count: u8) -> Vec<Logged> {
    let (mut random, mut thread) = (fastrand::Rng::with_seed(1), 1);
    let mut askers = std::collections::HashMap::new();
    let assign = |message: &Logged| {
        if message.is_of_client && !message.is_response {
            thread = random.u8(1..=count);
        }
        let connection = *askers.entry(message.conversation).or_insert(thread);
        Logged { connection, ..message.clone() }
    };
    log.iter().map(assign).collect()
}

fn upstream_only(log: &[Logged]) -> Vec<Logged> {
    log.iter().filter(|message| !message.is_of_client).cloned().collect()
}

#[test]
fn two_resolvers_each_get_a_cache_of_their_own() {
    let demo = log_of(LAB_RUN);
    for log in [upstream_only(&demo), demo] {
        let [found, named] = [["", ""], ["a", "b"]]
            .map(|identities| watch(&two_resolvers(&log, Duration::from_secs(3), identities)));
        assert_eq!(found.resolvers().len(), 2);
        let (found, expected) = (verifications(&found), verifications(&named).estimate);
        assert!((found.low..=found.high).contains(&expected), "{found:?} {expected:?}");
        assert!(
            (found.estimate.count() / expected.count() - 1.0).abs() < 0.05,
            "{found:?} {expected:?}"
        );
    }
}

#[test]
fn the_threads_of_one_resolver_stay_one_even_if_its_cache_is_too_small() {
    for capture in [LAB_RUN, SMALL_CACHE] {
        let whole = log_of(capture);
        let expected = verifications(&watch(&whole));
        for count in [2, 8] {
            let log = threads(&whole, count);
            let found = watch(&log);
            assert_eq!(found.resolvers().len(), 1, "{capture} {count}");
            assert_eq!(verifications(&found).estimate, expected.estimate, "{capture} {count}");
            assert_eq!(watch(&upstream_only(&log)).resolvers().len(), 1, "{capture} {count}");
        }
    }
}

#[test]
fn answers_from_a_shared_cache_end_the_doubt() {
    let demo = log_of(LAB_RUN);
    let (alone, threaded) = (verifications(&watch(&demo)), watch(&threads(&demo, 2)));
    let widened = verifications(&threaded).high.count() / alone.high.count();
    assert!(widened < 1.1, "{widened}");
}

#[test]
fn a_resolver_that_restarts_before_its_old_connection_closes_stays_one() {
    let demo = log_of(LAB_RUN);
    let length = demo[0].time.distance(demo[demo.len() - 1].time);
    let found = watch(&two_resolvers(&demo, length + Duration::from_secs(1), ["", ""]));
    assert_eq!(found.resolvers().len(), 1);
}

/// Resolvers that fetch everything at the same moment look like threads that race.
#[test]
fn without_evidence_the_range_holds_both_cases() {
    let demo = log_of(LAB_RUN);
    let [found, one, two] = [["", ""], ["a", "a"], ["a", "b"]]
        .map(|identities| watch(&two_resolvers(&demo, Duration::from_millis(300), identities)));
    assert!(is_undecided(&found) && !is_undecided(&one) && !is_undecided(&two));
    let [found, one, two] = [&found, &one, &two].map(verifications);
    assert!(one.high < two.estimate, "{one:?} {two:?}");
    assert!(found.low <= one.low && two.high <= found.high, "{found:?} {one:?} {two:?}");
}
