//! Taps that show each packet more than once.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

/// Each packet that `is_duplicated` picks is seen again `delay` microseconds later, one hop on.
fn with_duplicates(
    frames: &[Frame],
    delay: u64,
    mut is_duplicated: impl FnMut(&Frame) -> bool,
) -> Vec<Frame> {
    let duplicates = frames.iter().filter(|frame| is_duplicated(frame)).map(|frame| {
        let mut data = frame.data.clone();
        if data[0] >> 4 == 6 {
            data[7] -= 1;
        } else {
            data[8] -= 1;
            data[10] ^= 1;
        }
        Frame::new(frame.micros + delay, data)
    });
    by_time(frames.iter().cloned().chain(duplicates))
}

fn over_ipv6(frames: &[Frame]) -> Vec<Frame> {
    let convert = |ip: &[u8]| as_ipv6(ip, ip[9], &[], &ip[20..]);
    frames.iter().map(|frame| Frame::new(frame.micros, convert(&frame.data))).collect()
}

fn report(frames: &[Frame]) -> Value {
    analyze(&pcap(RAW_IP, frames), "--plan falcon512")
}

#[track_caller]
fn assert_only_duplicates_differ(mut found: Value, original: &Value) {
    let duplicates = count(&found["traffic"]["packets"]) - count(&original["traffic"]["packets"]);
    assert_eq!(found["traffic"]["duplicates"], duplicates);
    for key in ["packets", "duplicates"] {
        found["traffic"][key] = original["traffic"][key].clone();
    }
    assert!(found == *original);
}

#[test]
fn duplicate_packets_are_counted_and_change_nothing_else() {
    let ipv4 = by_time(lab_run().into_iter().take(3000));
    for frames in [over_ipv6(&ipv4), ipv4] {
        let original = report(&frames);
        assert!(count(&original["observed"]["responses_tcp"]) > 0);
        assert_eq!(original["traffic"]["duplicates"], 0);
        for delay in [0, 40, 3000] {
            assert_only_duplicates_differ(
                report(&with_duplicates(&frames, delay, |_| true)),
                &original,
            );
        }
        let twice = with_duplicates(&frames, 7, |_| true);
        assert_only_duplicates_differ(report(&with_duplicates(&twice, 90, |_| true)), &original);
        let mut random = fastrand::Rng::with_seed(1);
        let some = with_duplicates(&frames, 25, |_| random.u8(..10) == 0);
        assert_only_duplicates_differ(report(&some), &original);
    }
}

#[test]
fn a_duplicate_may_have_another_link_header_and_be_cut_elsewhere() {
    let frames = &lab_run()[..200];
    let framed = |frame: &Frame, tags: &[u8]| {
        Frame::new(frame.micros, [&[tags.len() as u8; 12], tags, &[8, 0], &frame.data].concat())
    };
    for snap in [80, 128, 65_535] {
        let both = frames.iter().flat_map(|it| [framed(it, &[]), framed(it, &[0x81, 0, 0, 5])]);
        let found = analyze(&pcap(ETHERNET, &Vec::from_iter(both.map(|it| it.snapped(snap)))), "");
        assert_eq!(found["traffic"]["duplicates"], 200, "{snap}");
    }
}

#[test]
fn duplicate_fragments_give_one_answer_and_no_damage() {
    for ipv6 in [false, true] {
        let pieces = |id| fragments(&udp(SERVER, CLIENT, &answer(id, 3000).0), id, 1200, ipv6);
        let frames = timed((1..4).flat_map(pieces).rev());
        for delay in [5, 20_000] {
            assert_only_duplicates_differ(
                report(&with_duplicates(&frames, delay, |_| true)),
                &report(&frames),
            );
        }
    }
}

#[test]
fn retransmissions_are_kept_also_where_the_tap_duplicates_packets() {
    // These packets all have the IP ID zero. Each query is sent three times, and answered once.
    let exchange = |id: u16| {
        let (start, asked) = (1_000_000 * u64::from(id), udp(CLIENT, SERVER, &query(id).0));
        let sent = [0, 50_000, 400_000].map(|delay| Frame::new(start + delay, asked.clone()));
        sent.into_iter().chain([Frame::new(start + 400_030, udp(SERVER, CLIENT, &answer(id, 9).0))])
    };
    let ipv4 = Vec::from_iter((1..=20).flat_map(exchange));
    for frames in [over_ipv6(&ipv4), ipv4] {
        let found = report(&frames);
        assert_eq!([&found["observed"]["queries"], &found["traffic"]["duplicates"]], [60, 0]);
        assert_only_duplicates_differ(report(&with_duplicates(&frames, 40, |_| true)), &found);
    }
}

#[test]
fn a_quick_repeat_with_a_new_ip_id_and_a_flood_of_one_packet_are_real() {
    let asked = udp(CLIENT, SERVER, &query(1).0);
    let numbered = |id: u8| [&asked[..5], &[id], &asked[6..]].concat();
    for packets in [Vec::from_iter((1..=200).map(numbered)), vec![asked.clone(); 200]] {
        let frames = Vec::from_iter((1..).zip(packets).map(|(at, it)| Frame::new(20 * at, it)));
        let found = report(&frames);
        assert_eq!([&found["observed"]["queries"], &found["traffic"]["duplicates"]], [200, 0]);
    }
}

#[test]
fn duplicates_from_a_real_bridge_are_counted_and_saved_in_the_profile() {
    let scratch = Scratch::new();
    scratch.write("in", case("any-bridge.pcap.zst")).run("analyze in --save saved").ok();
    let found = scratch.run("analyze saved --format json").json();
    assert_eq!([&found["observed"]["queries"], &found["observed"]["responses"]], [200, 200]);
    assert_eq!(found["traffic"]["duplicates"], 400);
}
