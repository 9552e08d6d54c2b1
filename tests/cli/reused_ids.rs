//! Clients that reuse their port and their ID, so that only the question pairs their messages.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

fn is_udp(frame: &Frame) -> bool {
    frame.data[9] == 17
}

fn is_query(frame: &Frame) -> bool {
    frame.data[22..24] == [0, 53]
}

/// The demo's stub sends all its queries from one port.
fn without_ids(frames: &[Frame]) -> Vec<Frame> {
    let mut frames = frames.to_vec();
    frames.iter_mut().filter(|it| is_udp(it)).for_each(|it| it.data[28..30].fill(0));
    frames
}

/// What the demo's resolver would have logged of its datagrams.
fn dnstap(frames: &[Frame]) -> Vec<u8> {
    let varint = |value: u64| {
        let count = (value | 1).ilog2() / 7;
        Vec::from_iter(
            (0..=count).map(|at| (value >> (7 * at)) as u8 & 0x7f | u8::from(at < count) << 7),
        )
    };
    let number = |tag: u8, value: u64| [vec![tag << 3], varint(value)].concat();
    let bytes =
        |tag: u8, data: &[u8]| [&[tag << 3 | 2], &varint(data.len() as u64)[..], data].concat();
    let mut file = [0, 4, 2].map(u32::to_be_bytes).concat();
    for frame in frames.iter().filter(|it| is_udp(it)) {
        let (data, is_response) = (&frame.data, !is_query(frame));
        let (client, time) = if is_response { (1, 12) } else { (0, 8) };
        let address = |end: usize| &data[12 + 4 * end..][..4];
        let port = |end: usize| u16::from_be_bytes([data[20 + 2 * end], data[21 + 2 * end]]).into();
        let kind = if address(client) == [127, 0, 0, 53] { 3 } else { 5 };
        let nanoseconds = (frame.micros % 1_000_000 * 1000) as u32;
        let message = [
            number(1, kind + u64::from(is_response)),
            bytes(4, address(client)),
            bytes(5, address(1 - client)),
            number(6, port(client)),
            number(7, port(1 - client)),
            number(time, frame.micros / 1_000_000),
            [&[(time + 1) << 3 | 5], &nanoseconds.to_le_bytes()[..]].concat(),
            bytes(time + 2, &data[28..]),
        ];
        let logged = [bytes(1, b"resolver"), bytes(14, &message.concat())].concat();
        file.extend((logged.len() as u32).to_be_bytes().into_iter().chain(logged));
    }
    file
}

#[track_caller]
fn assert_alike(found: &Value, expected: &Value) {
    assert!(found["traffic"]["coverage"]["gap"].is_null());
    assert!(count(&found["traffic"]["client"]["unanswered_queries"]) <= 2);
    for key in
        ["/traffic/cache/hit_ratio", "/forecasts/0/client/tcp_fallbacks", "/verifications/estimate"]
    {
        let [found, expected] = [found, expected].map(|it| number(it.pointer(key).unwrap()));
        assert!((found / expected - 1.0).abs() < 0.005, "{key}: {found} for {expected}");
    }
}

#[test]
fn a_capture_or_a_log_in_which_every_id_is_zero_gives_the_same_result() {
    let (whole, plan) = (lab_run(), "--plan falcon512");
    for frames in [&whole[..], &whole[3001..]] {
        let (expected, frames) = (analyze(&pcap(RAW_IP, frames), plan), without_ids(frames));
        assert_alike(&analyze(&pcap(RAW_IP, &frames), plan), &expected);
        assert_alike(&analyze(&dnstap(&frames), plan), &expected);
        let late =
            |it: Frame| Frame { micros: it.micros + 30_000 * u64::from(is_query(&it)), ..it };
        assert_alike(
            &analyze(&pcap(RAW_IP, &by_time(frames.into_iter().map(late))), plan),
            &expected,
        );
    }
}

#[test]
fn one_response_without_its_query_does_not_make_a_repeated_question_seem_late() {
    let exchange = |index: u64| {
        let micros = 1_700_000_000_000_000 + 200_000 * index;
        [
            Frame::new(micros, udp(CLIENT, SERVER, &query(0).edns(1232).0)),
            Frame::new(micros + 100, udp(SERVER, CLIENT, &answer(0, 20).edns(1232).0)),
        ]
    };
    let frames = Vec::from_iter((0..200).flat_map(exchange).skip(1));
    let report = analyze(&pcap(RAW_IP, &frames), "--plan current");
    assert_eq!(report["traffic"]["upstream"]["unanswered_queries"], 0);
}
