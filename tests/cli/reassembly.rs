//! Fragments, TCP streams and short snap lengths.

use serde_json::{Value, json};

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const FIN: u8 = 1;
const RST: u8 = 4;

fn with_flags(mut segment: Vec<u8>, flags: u8) -> Vec<u8> {
    segment[33] |= flags;
    segment
}

/// Twenty signed answers of growing size as one stream, and their total size.
fn stream() -> (Vec<u8>, u64) {
    let messages: Vec<_> = (0..20).map(|id| answer(id, 50 * usize::from(id))).collect();
    (messages.iter().flat_map(Message::framed).collect(), messages.iter().map(Message::len).sum())
}

/// The SYN and the segments of a stream whose sequence numbers wrap around.
fn segments(stream: &[u8], size: usize) -> Vec<Vec<u8>> {
    let origin = u32::MAX - 3000;
    let data = (0..).zip(stream.chunks(size)).map(|(index, part)| {
        tcp(SERVER, CLIENT, origin.wrapping_add(1 + index * size as u32), false, part)
    });
    [tcp(SERVER, CLIENT, origin, true, &[])].into_iter().chain(data).collect()
}

fn totals(report: &Value) -> [u64; 3] {
    ["responses", "rrsig_records", "response_bytes"].map(|key| count(&report["observed"][key]))
}

#[test]
fn shuffled_and_repeated_segments_give_each_message_once() {
    let (stream, bytes) = stream();
    for (seed, size) in [(1, 29), (2, 100), (3, 1460)] {
        let mut packets = segments(&stream, size);
        // Sent again in other sizes, so that segments overlap.
        packets.extend(segments(&stream, size * 3 + 1).into_iter().skip(1).step_by(2));
        fastrand::Rng::with_seed(seed).shuffle(&mut packets[1..]);
        let report = analyze(&raw(packets), "");
        assert_eq!((totals(&report), &report["traffic"]["damaged"]), ([20, 20, bytes], &json!({})));
    }
    assert_eq!(totals(&analyze(&raw(segments(&stream, 1).split_off(1)), "")), [20, 20, bytes]);
}

#[test]
fn a_connection_that_was_open_is_joined_at_the_next_message() {
    let (stream, bytes) = stream();
    for start in [1, 2, 13, 60, answer(0, 0).0.len() + 1] {
        let report = analyze(&raw(segments(&stream[start..], 100).split_off(1)), "");
        assert_eq!(totals(&report), [19, 19, bytes - answer(0, 0).len()], "from byte {start}");
    }
}

#[test]
fn a_gap_costs_only_the_messages_that_it_touches() {
    let (stream, _) = stream();
    let ends: Vec<usize> = (0..20)
        .scan(0, |end, id| {
            Some(*end + answer(id, 50 * usize::from(id)).framed().len()).inspect(|&e| *end = e)
        })
        .collect();
    for lost in [1, 7, 30, 55] {
        let mut packets = segments(&stream, 200);
        packets.remove(1 + lost);
        let message_at = |offset: usize| ends.partition_point(|&end| end <= offset);
        let touched = message_at(lost * 200 + 199) - message_at(lost * 200) + 1;
        let report = analyze(&raw(packets), "");
        assert_eq!(totals(&report)[0], 20 - touched as u64, "segment {lost}");
        assert_eq!(report["traffic"]["damaged"]["tcp_gap"], 1);
    }
}

#[test]
fn a_port_that_is_used_again_starts_a_new_stream() {
    let connection = |origin| {
        [
            tcp(SERVER, CLIENT, origin, true, &[]),
            tcp(SERVER, CLIENT, origin + 1, false, &answer(1, 9).framed()),
        ]
    };
    assert_eq!(
        totals(&analyze(&raw([connection(500), connection(500), connection(400)].concat()), ""))[0],
        2
    );
}

#[test]
fn data_that_is_captured_after_the_end_of_its_stream_counts_once() {
    let (stream, bytes) = stream();
    for flags in [FIN, RST] {
        let mut packets = segments(&stream, 700);
        let end = with_flags(tcp(SERVER, CLIENT, 0, false, &[]), flags);
        packets.insert(1, end.clone());
        packets.insert(9, end.clone());
        packets.push(end);
        packets.extend(segments(&stream, 900));
        let report = analyze(&raw(packets), "");
        assert_eq!((totals(&report), &report["traffic"]["damaged"]), ([20, 20, bytes], &json!({})));
    }
}

#[test]
fn closed_connections_fill_no_table() {
    // Twice as many streams as the table holds, while one connection is in the middle of a message.
    let lasting = segments(&answer(1, 900).framed(), 600);
    let mut packets = lasting[..2].to_vec();
    for index in 0..100_000u32 {
        let client = (index.to_be_bytes(), 4000);
        packets.extend([tcp(client, SERVER, 0, true, &[]), tcp(SERVER, client, 0, true, &[])]);
        let last = tcp(client, SERVER, 1, false, &[]);
        match index % 2 {
            0 => packets
                .extend([last, tcp(SERVER, client, 1, false, &[])].map(|it| with_flags(it, FIN))),
            _ => packets.push(with_flags(last, RST)),
        }
    }
    packets.push(lasting[2].clone());
    let frames: Vec<_> = packets.into_iter().map(|packet| Frame::new(1, packet)).collect();
    let report = analyze(&pcap(RAW_IP, &frames), "--plan current");
    assert_eq!((totals(&report)[0], &report["traffic"]["evicted"]), (1, &json!({})));
}

#[test]
fn fragments_in_any_order_give_the_whole_answer() {
    let message = answer(1, 3000).edns(4096);
    for ipv6 in [false, true] {
        let mut packets: Vec<_> = (0..5)
            .flat_map(|id| fragments(&udp(SERVER, CLIENT, &message.0), id, 504, ipv6))
            .collect();
        fastrand::Rng::with_seed(4).shuffle(&mut packets);
        let report = analyze(&raw(packets.clone()), "--plan current");
        assert_eq!(totals(&report), [5, 5, 5 * message.len()]);
        assert_eq!(report["forecasts"][0]["upstream"]["fragmented"], 5);

        let mut lossy = fragments(&udp(SERVER, CLIENT, &message.0), 9, 504, ipv6);
        lossy.truncate(1);
        let report = analyze(&raw([packets, lossy].concat()), "");
        assert_eq!(
            (totals(&report)[0], &report["traffic"]["damaged"]),
            (5, &json!({"incomplete_fragments": 1}))
        );
    }
}

#[test]
fn a_short_snap_length_keeps_true_sizes_and_flags_the_forecast() {
    let frames = lab_run();
    let whole = analyze(&pcap(RAW_IP, &frames), "--plan current --plan mldsa44");
    for snap in [96, 256] {
        let cut: Vec<_> = frames.iter().map(|frame| frame.snapped(snap)).collect();
        let report = analyze(&pcap(RAW_IP, &cut), "--plan current --plan mldsa44 --plan rsa2048");
        for key in ["queries", "responses", "responses_tcp", "responses_tc", "response_bytes"] {
            assert_eq!(report["observed"][key], whole["observed"][key], "{key} at {snap}");
        }
        let upstream = |report: &Value, plan: usize, key: &str| {
            count(&report["forecasts"][plan]["upstream"][key])
        };
        assert_eq!(upstream(&report, 0, "response_bytes"), upstream(&whole, 0, "response_bytes"));
        let (known, uncertain) =
            (upstream(&report, 1, "tcp_fallbacks"), upstream(&report, 1, "lower_bounds"));
        assert!((known..=known + uncertain).contains(&upstream(&whole, 1, "tcp_fallbacks")));
        assert!(warns(&report, "snap length") && warns(&report, "lower bounds"));
        assert_eq!(report["forecasts"][2]["verdict"], "unknown");
    }
}

#[test]
fn a_snap_length_leaves_fragments_and_segments_their_true_size() {
    let (message, snap) = (answer(1, 3000), |frames: Vec<Frame>| {
        frames.iter().map(|f| f.snapped(128)).collect::<Vec<_>>()
    });
    let mut packets = fragments(&udp(SERVER, CLIENT, &message.0), 1, 1480, false);
    packets.extend(segments(&message.framed(), 1460));
    let observed = &analyze(&pcap(RAW_IP, &snap(timed(packets))), "")["observed"];
    assert_eq!([&observed["responses"], &observed["response_bytes"]], [2, 2 * message.len()]);
}

#[test]
fn full_tables_report_their_evictions() {
    let from = |index: u32| (index.to_be_bytes(), 4000);
    let mut packets: Vec<_> =
        (0..210_000).map(|index| udp(from(index), SERVER, &query(1).0)).collect();
    packets.extend((0..110_000).map(|index| tcp(from(index), SERVER, 1, true, &[])));
    packets.extend((0..21_000).map(|index| {
        fragments(&udp(from(index), SERVER, &query(1).0), 1, 16, false).swap_remove(0)
    }));
    let truncated = Message::new(2, RESPONSE | TC, "a.", A);
    packets.extend((0..51_000).map(|index| udp(SERVER, from(index), &truncated.0)));
    let frames: Vec<_> = packets.into_iter().map(|packet| Frame::new(1, packet)).collect();
    let report = analyze(&pcap(RAW_IP, &frames), "--plan current");
    let evicted = json!({"fragments": 10_000, "streams": 51_024, "pending_queries": 98 * 1024, "truncated_replies": 25_000});
    assert_eq!(report["traffic"]["evicted"], evicted);
    assert_eq!(
        [&report["observed"]["queries"], &report["today"]["upstream"]["tcp_fallbacks"]],
        [210_000, 51_000]
    );
    assert!(warns(&report, "pending queries was full"));
}
