//! Taps whose clocks differ from each other, or are set while they capture.

use dnsgauge_profile::{Profile, Timestamp};
use dnsgauge_traffic::Stream;
use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const SECOND: i64 = 1_000_000;
const START: u64 = 1_700_000_000_000_000;

fn report(frames: &[Frame]) -> Value {
    analyze(&pcap(RAW_IP, frames), "--plan falcon512")
}

fn moved(frame: &Frame, micros: i64) -> Frame {
    Frame { micros: frame.micros.checked_add_signed(micros).unwrap(), ..frame.clone() }
}

/// The clock is set by so many seconds before the packet at `at`.
fn stepped(frames: &[Frame], at: usize, seconds: i64) -> Vec<Frame> {
    let after = frames[at..].iter().map(|frame| moved(frame, seconds * SECOND));
    frames[..at].iter().cloned().chain(after).collect()
}

fn is_query(frame: &Frame) -> bool {
    frame.data[22..24] == [0, 53]
}

/// A query at a time since the start, and its response a millisecond later.
fn exchange(id: u16, micros: u64) -> [Frame; 2] {
    [
        Frame::new(START + micros, udp(CLIENT, SERVER, &query(id).edns(512).0)),
        Frame::new(START + micros + 1000, udp(SERVER, CLIENT, &answer(id, 9).edns(1232).0)),
    ]
}

#[track_caller]
fn assert_undisturbed(found: &Value, original: &Value, what: &str) {
    assert_eq!(found["observed"], original["observed"], "{what}");
    for path in [
        "/traffic/seconds",
        "/traffic/cache/hit_ratio",
        "/traffic/client/unanswered_queries",
        "/traffic/upstream/unanswered_queries",
        "/today/upstream/exchanges",
        "/today/verifications",
        "/forecasts/0/client/tcp_fallbacks",
        "/forecasts/0/upstream/tcp_fallbacks",
        "/forecasts/0/upstream/response_bytes_per_second/mean",
    ] {
        let [found, original] = [found, original].map(|it| number(it.pointer(path).unwrap()));
        assert!((found - original).abs() <= 0.01 * original, "{what}: {path} {found} {original}");
    }
}

#[test]
fn two_taps_with_their_own_clocks_give_the_undisturbed_result() {
    let frames = &lab_run()[..8000];
    let original = report(frames);
    let resolver =
        frames.iter().find(|it| is_query(it) && it.data[9] == 17 && it.data[30] & 1 == 1);
    let resolver = &resolver.unwrap().data[16..20];
    for name in ["queries", "inbound", "outbound"] {
        let is_late = |frame: &Frame| match name {
            "queries" => is_query(frame),
            "inbound" => frame.data[16..20] == *resolver,
            _ => frame.data[12..16] == *resolver,
        };
        for skew in [2000, 30_000, 250_000] {
            let late = frames.iter().map(|it| moved(it, if is_late(it) { skew } else { 0 }));
            let found = report(&by_time(late));
            let what = format!("{name} late by {skew}");
            assert_undisturbed(&found, &original, &what);
            assert!(!warns(&found, "clock"), "{what}");
        }
    }
}

#[test]
fn packets_that_were_written_out_of_order_give_the_undisturbed_result() {
    let mut frames = lab_run()[..8000].to_vec();
    let original = report(&frames);
    // As from a card with two queues: some queries are written after the packet that follows them.
    let mut random = fastrand::Rng::with_seed(2);
    for at in (1..frames.len()).rev() {
        if is_query(&frames[at - 1]) && frames[at].data[9] == 17 && random.u8(..4) == 0 {
            frames.swap(at - 1, at);
        }
    }
    assert_undisturbed(&report(&frames), &original, "swapped");
}

#[test]
fn a_retry_that_was_captured_ahead_of_its_truncated_reply_is_joined_to_it() {
    let found = analyze(
        &raw([
            tcp(CLIENT, SERVER, 1, false, &query(2).framed()),
            tcp(SERVER, CLIENT, 1, false, &answer(2, 1500).framed()),
            udp(SERVER, CLIENT, &Message::new(1, RESPONSE | TC, "WWW.example.", TXT).0),
            udp(CLIENT, SERVER, &query(1).0),
        ]),
        "",
    );
    let today = &found["today"]["upstream"];
    assert_eq!([&today["exchanges"], &today["tcp_fallbacks"]], [1, 1]);
    assert_eq!(found["traffic"]["upstream"]["unanswered_queries"], 0);
}

#[test]
fn a_step_of_the_clock_is_taken_out_and_named() {
    let frames = &lab_run()[..8000];
    let original = report(frames);
    for (at, seconds) in
        [(4000, -3600), (4001, 1800), (4002, 45), (1500, -4), (7000, 3600), (90, -86_400)]
    {
        let found = report(&stepped(frames, at, seconds));
        assert_undisturbed(&found, &original, &format!("{seconds} s at {at}"));
        let way = if seconds < 0 { "back" } else { "forward" };
        assert!(warns(&found, &format!("clock was set {way} by {} s", seconds.abs())));
    }
    let twice = report(&stepped(&stepped(frames, 3000, 600), 6000, -600));
    assert_undisturbed(&twice, &original, "there and back");
}

#[test]
fn a_step_in_one_rotated_file_holds_for_the_next() {
    let (scratch, frames) = (Scratch::new(), &lab_run()[..8000]);
    for (index, part) in stepped(frames, 4000, 1800).chunks(3000).enumerate() {
        scratch.write(&format!("ring/{index}"), pcap(RAW_IP, part));
    }
    let found = scratch.run("analyze ring --plan falcon512 --format json").json();
    assert_undisturbed(&found, &report(frames), "rotated");
}

#[test]
fn silence_on_a_quiet_server_counts_unless_an_exchange_spans_it() {
    let seconds = [0, 3, 70, 75, 400, 2200, 2230, 2300];
    let frames =
        Vec::from_iter((1..).zip(seconds).flat_map(|(id, at)| exchange(id, at * 1_000_000)));
    for (frames, has_step) in
        [(stepped(&frames, 5, 900), true), (stepped(&frames, 6, -3600), true), (frames, false)]
    {
        let found = report(&frames);
        assert_eq!(warns(&found, "clock"), has_step);
        // A step hides the pause in which it fell.
        assert!((1970.0..2301.0).contains(&number(&found["traffic"]["seconds"])));
        assert_eq!(found["traffic"]["upstream"]["unanswered_queries"], 0);
    }
}

#[test]
fn short_bursts_between_silences_are_not_taken_for_clock_steps() {
    let burst = |number: u64| {
        (0..300).flat_map(move |id| exchange(id, number * 300_000_000 + 3000 * u64::from(id)))
    };
    let found = report(&Vec::from_iter((0..4).flat_map(burst)));
    assert!(!warns(&found, "clock") && number(&found["traffic"]["seconds"]) > 900.0);
}

#[test]
fn separate_captures_keep_their_times() {
    let (scratch, frames) = (Scratch::new(), &lab_run()[..3000]);
    let later = |seconds| stepped(frames, 0, seconds);
    let joined = |seconds| [pcap(RAW_IP, frames), pcap(RAW_IP, &later(seconds))].concat();
    let appended = |seconds| pcap(RAW_IP, &[frames, &later(seconds)].concat());
    scratch.write("files/a", pcap(RAW_IP, frames)).write("files/b", pcap(RAW_IP, &later(1800)));
    scratch.write("joined", joined(1800)).write("joined-back", joined(-1800));
    scratch.write("next-day", appended(86_400)).write("same-time", appended(0));
    let alone = report(frames)["traffic"].clone();
    let span = |traffic: &Value| number(&traffic["end"]) - number(&traffic["start"]);
    for (name, apart) in [
        ("files", 1800),
        ("joined", 1800),
        ("joined-back", 1800),
        ("next-day", 86_400),
        ("same-time", 0),
    ] {
        let found = scratch.run(&format!("analyze {name} --format json")).json();
        assert!(!warns(&found, "clock"), "{name}");
        assert!((span(&found["traffic"]) - span(&alone) - f64::from(apart)).abs() < 0.01, "{name}");
    }
}

#[test]
fn one_stray_timestamp_moves_no_other() {
    let mut frames = lab_run()[..3000].to_vec();
    let original = report(&frames);
    frames[2000] = moved(&frames[2000], -5000 * SECOND);
    let found = report(&frames);
    assert!(!warns(&found, "clock") && found["traffic"]["end"] == original["traffic"]["end"]);
}

#[test]
fn live_traffic_is_repaired_as_a_file_is() {
    let frames = &lab_run()[..6000];
    let late = by_time(frames.iter().map(|it| moved(it, if is_query(it) { 30_000 } else { 0 })));
    let (mut stream, mut sum) = (Stream::new(&Default::default()), Profile::default());
    for (index, frame) in stepped(&late, 3100, -3600).iter().enumerate() {
        let time = Timestamp::new(0, frame.micros);
        (0..2).for_each(|_| stream.packet(time, &frame.data));
        if index % 500 == 499 {
            sum.merge(&stream.cut(Some(stream.steady_time(time)))).unwrap();
        }
    }
    sum.merge(&stream.cut(None)).unwrap();
    let original = report(frames);
    assert_eq!(sum.reading.duplicates, 6000);
    assert_eq!(sum.observed.queries, original["observed"]["queries"]);
    assert_eq!(sum.legs.client.unanswered, original["traffic"]["client"]["unanswered_queries"]);
    assert!((sum.timeline.seconds() - number(&original["traffic"]["seconds"])).abs() < 0.1);
}
