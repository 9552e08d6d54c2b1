//! The shards give one Profile on any number of cores, and share one limit of waiting queries.

use dnsgauge_capture::Input;
use dnsgauge_profile::{Damage, Eviction, Profile};
use dnsgauge_traffic::{ReadSettings, read};

const START_MICROS: u64 = 1_700_000_000_000_000;
const RESOLVER: u32 = 0xc000_0201;

/// The most queries that wait for a response, of which the older half is evicted at once.
const MAX_QUERIES: u32 = 200_000;

/// One question. Its number gives its port and its ID.
#[derive(Clone, Copy)]
struct Exchange {
    number: u32,
    client: u32,
    server: u32,
    name: u32,
}

/// An IP packet, with its microseconds since the start.
type Packet = (u64, Vec<u8>);

impl Exchange {
    fn query(self) -> Vec<u8> {
        self.datagram(false, &self.message(0, 0))
    }

    /// A signed answer, whose size goes by the name.
    fn response(self) -> Vec<u8> {
        let mut message = self.message(0x84, 2);
        message.extend(b"\xc0\x0c\0\x01\0\x01\0\0\0\x3c\0\x04\xc0\0\x02\x07");
        let signature = vec![7; 64 << (self.name % 3)];
        let data = [b"\0\x01\x08\x02", &[0; 14][..], &self.zone(), &signature].concat();
        message.extend(b"\xc0\x0c\0\x2e\0\x01\0\0\0\x3c");
        message.extend((data.len() as u16).to_be_bytes().into_iter().chain(data));
        self.datagram(true, &message)
    }

    fn zone(self) -> Vec<u8> {
        format!("\x06{:06}\x04test\0", self.name).into()
    }

    fn message(self, flags: u8, answers: u8) -> Vec<u8> {
        let [_, _, high, low] = self.number.to_be_bytes();
        let header = [high, low, flags, 0, 0, 1, 0, answers, 0, 0, 0, 0];
        [&header[..], b"\x03www", &self.zone(), b"\0\x01\0\x01"].concat()
    }

    fn datagram(self, is_response: bool, message: &[u8]) -> Vec<u8> {
        let mut ends = [(self.client, 1024 + (self.number >> 16) as u16), (self.server, 53)];
        ends.rotate_left(is_response.into());
        let length = |headers: usize| ((headers + message.len()) as u16).to_be_bytes();
        let mut packet = [&[0x45, 0][..], &length(28), &[0, 0, 0, 0, 64, 17, 0, 0]].concat();
        packet.extend(ends.iter().flat_map(|end| end.0.to_be_bytes()));
        packet.extend(ends.iter().flat_map(|end| end.1.to_be_bytes()));
        [&packet[..], &length(8), &[0, 0], message].concat()
    }
}

fn pcap(name: &str, mut packets: Vec<Packet>) -> Input {
    packets.sort_by_key(|packet| packet.0);
    let header: [u32; 6] = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 101];
    let mut file = Vec::from_iter(header.into_iter().flat_map(u32::to_le_bytes));
    for (micros, packet) in packets {
        let (time, length) = (START_MICROS + micros, packet.len() as u32);
        let header = [(time / 1_000_000) as u32, (time % 1_000_000) as u32, length, length];
        file.extend(header.into_iter().flat_map(u32::to_le_bytes));
        file.extend_from_slice(&packet);
    }
    Input::Memory(name.into(), file.into())
}

/// Reads the inputs on each number of cores, and returns the Profile that all must give.
fn profile_on(cores: &[usize], inputs: &[Input]) -> Profile {
    let mut profiles = cores.iter().map(|&cores| {
        let settings = ReadSettings { cores: Some(cores), ..ReadSettings::default() };
        let (profile, mut json) =
            (read(inputs, &settings, &mut |_| {}).expect("a Profile"), Vec::new());
        profile.write_json(&mut json).expect("room in memory");
        (cores, profile, json)
    });
    let (_, profile, json) = profiles.next().expect("a number of cores");
    profiles.for_each(|other| assert!(other.2 == json, "{} cores differ", other.0));
    profile
}

#[test]
fn a_profile_of_many_servers_in_two_files_is_the_same_on_any_number_of_cores() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut queries, mut responses, mut lost, mut short) = (Vec::new(), Vec::new(), 0, 0);
    for number in 0..40_000 {
        let (time, name) = (u64::from(number) * 2000, random.u32(..20_000));
        let exchange =
            Exchange { number, client: RESOLVER, server: 0x0a00_0000 + name % 500, name };
        queries.push((time, exchange.query()));
        let answered = time + random.u64(100..50_000);
        match random.u8(..50) {
            0 => lost += 1,
            1 => {
                responses.push((answered, exchange.datagram(true, b"short")));
                short += 1;
            }
            _ => responses.push((answered, exchange.response())),
        }
    }
    let inputs = [pcap("queries", queries), pcap("responses", responses)];
    let profile = profile_on(&[1, 2, 3, 8, 16, 64], &inputs);
    assert!(profile.has_resolver() && profile.zones.iter().count() > 10_000);
    assert_eq!(profile.observed.responses_with_rrsig, 40_000 - lost - short);
    assert_eq!(profile.legs.upstream.unanswered, lost + short);
    assert_eq!(profile.reading.damage.get(Damage::ShortMessage), short);
}

/// Sends so many queries to so many servers before any is answered. Returns how many were evicted,
/// and how many stayed without a response.
fn evicted_and_unanswered(queries: u32, servers: u32) -> [u64; 2] {
    let all = (0..queries).map(|number| {
        let server = 0x0a00_0000 + number % servers;
        Exchange { number, client: RESOLVER, server, name: number % 100 }
    });
    let responses = all.clone().map(|it| it.datagram(true, &it.message(0x84, 0)));
    let packets = (0..).zip(all.map(Exchange::query).chain(responses));
    let profile = profile_on(&[2, 8], &[pcap("burst", packets.collect())]);
    [profile.reading.evictions.get(Eviction::PendingQueries), profile.legs.upstream.unanswered]
}

#[test]
fn a_single_pair_of_addresses_has_all_the_room_for_waiting_queries() {
    assert_eq!(evicted_and_unanswered(MAX_QUERIES, 1), [0, 0]);
}

#[test]
fn many_pairs_of_addresses_have_no_more_room_together() {
    // The limit is looked at once in 1,024 messages.
    let half = u64::from(MAX_QUERIES / 2).next_multiple_of(1024);
    assert_eq!(evicted_and_unanswered(MAX_QUERIES + 1024, 1000), [half; 2]);
}
