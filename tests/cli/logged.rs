//! Third-party dnstap and C-DNS, against the counts that other readers gave.

use std::io::Write;

use crate::support::capture::case;
use crate::support::message::*;
use crate::support::*;

fn each_sample(mut check: impl FnMut(&[u8], [u64; 8], &str)) {
    for kind in ["dnstap", "cdns"] {
        let folder = corpus(kind);
        let rows = table(&folder.join("expected.tsv"), b'\t');
        assert!(rows.len() >= 3);
        for row in rows {
            let bytes = std::fs::read(folder.join(&row["file"])).unwrap();
            check(&bytes, OBSERVED_KEYS.map(|key| row[key].parse().unwrap()), &row["file"]);
        }
    }
}

fn observed(bytes: &[u8]) -> [u64; 8] {
    let report = analyze(bytes, "--plan current");
    let legs = ["upstream", "client"].map(|leg| count(&report["today"][leg]["response_bytes"]));
    assert_eq!(legs[0] + legs[1], report["observed"]["response_bytes"]);
    OBSERVED_KEYS.map(|key| count(&report["observed"][key]))
}

#[test]
#[ignore = "needs the third-party corpus"]
fn counts_are_the_expected_ones_plain_compressed_and_joined() {
    each_sample(|bytes, expected, name| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(bytes).unwrap();
        for form in [bytes, &gzip.finish().unwrap(), &zstd::encode_all(bytes, 1).unwrap()] {
            assert_eq!(observed(form), expected, "{name}");
        }
        assert_eq!(observed(&bytes.repeat(2)), expected.map(|it| 2 * it), "{name}");
    });
}

#[test]
#[ignore = "needs the third-party corpus"]
fn a_cut_file_is_read_up_to_the_cut_and_says_so() {
    each_sample(|bytes, expected, name| {
        if !name.ends_with(".xz") {
            let report = analyze(&[bytes, &bytes[..50]].concat(), "--plan current");
            assert_eq!(report["observed"]["responses"], expected[1], "{name}");
            assert!(warns(&report, "messages before"), "{name}");
        }
    });
}

#[test]
#[ignore = "needs the third-party corpus"]
fn both_versions_of_c_dns_give_one_forecast() {
    let folder = corpus("cdns");
    let [draft, rfc] = ["draft-0.5", "rfc8618"]
        .map(|it| analyze_file(&folder.join(format!("server-4945-items-{it}.cdns")), ""));
    assert!(draft["forecasts"] == rfc["forecasts"] && draft["traffic"] == rfc["traffic"]);
}

/// The fields of a frame that hold a query and a response.
const QUERY: u8 = 10;
const REPLY: u8 = 14;

/// A file of dnstap, from each frame's identity, type and message.
fn dnstap(frames: &[(&str, u8, Message)]) -> Vec<u8> {
    file_of(frames.iter().map(|(identity, kind, message)| {
        frame(identity, *kind, &[(if kind % 2 == 1 { QUERY } else { REPLY }, &message.0)])
    }))
}

fn frame(identity: &str, kind: u8, fields: &[(u8, &[u8])]) -> Vec<u8> {
    let field = |&(tag, bytes): &(u8, &[u8])| {
        let length = [bytes.len() as u8 | 0x80, (bytes.len() >> 7) as u8];
        [&[tag << 3 | 2], &length[..], bytes].concat()
    };
    let message = Vec::from_iter([8, kind].into_iter().chain(fields.iter().flat_map(field)));
    [field(&(1, identity.as_bytes())), field(&(14, &message))].concat()
}

fn file_of(frames: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut file = [0, 4, 2].map(u32::to_be_bytes).concat();
    for frame in frames {
        file.extend((frame.len() as u32).to_be_bytes().into_iter().chain(frame));
    }
    file
}

#[test]
fn queries_in_the_frames_of_responses_and_without_an_id_are_found() {
    for (name, leg) in [("tapboth.dnstap", "client"), ("tapid0.dnstap", "upstream")] {
        let report = analyze(&case(name), "--plan falcon512");
        assert_eq!(report["observed"]["queries"], 6, "{name}");
        assert_eq!(report["traffic"][leg]["unanswered_queries"], 0, "{name}");
        assert_eq!(report["forecasts"][0][leg]["tcp_fallbacks"], 6, "{name}");
    }
}

#[test]
fn a_query_that_is_logged_by_itself_and_with_its_response_counts_once() {
    let alone = |id| frame("a", 1, &[(QUERY, &query(id).0)]);
    let both = |id| frame("a", 2, &[(QUERY, &query(id).0), (REPLY, &answer(id, 9).0)]);
    let report = analyze(&file_of([alone(1), both(1), both(2), alone(2), both(3), alone(4)]), "");
    assert_eq!([&report["observed"]["queries"], &report["observed"]["responses"]], [4, 3]);
    assert_eq!(report["traffic"]["upstream"]["unanswered_queries"], 1);
}

/// BIND 9.18 with four threads answered 3,000 queries. Its frames are up to 0.85 s out of order,
/// and its clock ticks every 4 ms. A packet capture of the same run gives a hit ratio of 0.636.
#[test]
fn the_log_of_a_real_bind_gives_the_cache_hit_ratio_of_its_packets() {
    let traffic = &analyze(include_bytes!("../data/bind-four-threads.dnstap.xz"), "")["traffic"];
    assert!((number(&traffic["cache"]["hit_ratio"]) - 0.636).abs() < 0.01, "{}", traffic["cache"]);
    assert_eq!(
        ["upstream", "client"].map(|leg| count(&traffic[leg]["unanswered_queries"])),
        [0, 0]
    );
}

#[test]
fn what_a_forwarder_asks_is_upstream() {
    let (asked, told) =
        (Message::new(1, RD, "a.", A), Message::new(1, RESPONSE | RD | RA, "a.", A));
    let log = [("a", 5, asked.clone()), ("a", 7, asked), ("a", 8, told.clone()), ("a", 6, told)];
    let report = analyze(&dnstap(&log), "");
    assert_eq!(["upstream", "client"].map(|leg| count(&report["today"][leg]["exchanges"])), [1, 1]);
    assert_eq!(report["traffic"]["cache"]["hit_ratio"], 0.0);
}

#[test]
fn a_resolver_is_known_by_its_identity_and_exported_by_its_address() {
    let (asked, told) =
        (Message::new(1, RD, "a.", A), Message::new(1, RESPONSE | RD | RA, "a.", A));
    let anycast: (u8, &[u8]) = (5, &[192, 0, 2, 53]);
    let log =
        [frame("a", 5, &[anycast, (QUERY, &asked.0)]), frame("b", 6, &[anycast, (REPLY, &told.0)])];
    let scratch = Scratch::new();
    let report = scratch.write("log", file_of(log)).run("analyze log --format json").json();
    let unanswered = |leg: &str| count(&report["traffic"][leg]["unanswered_queries"]);
    assert_eq!(unanswered("client") + unanswered("upstream"), 1);
    scratch.run("export log -o out.csv").ok();
    assert_eq!(table(&scratch.path("out.csv"), b',')[0]["server"], "192.0.2.53");
}

#[test]
fn dnstap_tells_clients_and_resolvers_apart() {
    let log = |other| {
        let asked = Message::new(9, RD, "example", A);
        dnstap(&[
            ("a", 5, asked),
            ("a", 3, query(1)),
            ("a", 4, answer(1, 64)),
            (other, 4, answer(2, 64)),
        ])
    };
    let report = analyze(&log("a"), "");
    assert_eq!(["upstream", "client"].map(|leg| count(&report["traffic"][leg]["queries"])), [1, 1]);
    let resolvers = |report: &serde_json::Value| report["resolvers"].as_array().unwrap().len();
    assert_eq!([resolvers(&report), resolvers(&analyze(&log("b"), ""))], [1, 2]);
}

/// A resolver's log without an identity: an answer from upstream in each of these seconds.
fn unnamed_log(address: u8, seconds: std::ops::Range<u8>, kind: u8) -> Vec<u8> {
    file_of(seconds.map(|second| {
        let message = if kind == 3 {
            (QUERY, query(second.into()))
        } else {
            (REPLY, answer(second.into(), 64))
        };
        let mut frame = frame("", kind, &[(4, &[192, 0, 2, address]), (message.0, &message.1.0)]);
        // A second copy of the field is merged into the first, and gives it a time.
        frame.extend([14 << 3 | 2, 2, 12 << 3, second]);
        frame
    }))
}

#[test]
fn files_without_an_identity_are_told_apart_by_overlap_and_address() {
    for (case, files, expected) in [
        ("at once", vec![(1, 0..40, 4), (1, 1..40, 4)], 2),
        ("at two addresses", vec![(1, 0..20, 4), (2, 20..40, 4)], 2),
        ("rotated", vec![(1, 0..20, 4), (1, 18..40, 4), (1, 50..60, 4)], 1),
        ("both rotated", vec![(1, 0..20, 4), (1, 0..25, 4), (1, 19..40, 4), (1, 25..40, 4)], 2),
        ("queries apart", vec![(1, 0..40, 3), (1, 0..40, 4)], 1),
    ] {
        let scratch = Scratch::new();
        for (at, (address, seconds, kind)) in files.into_iter().enumerate() {
            scratch.write(&format!("logs/{at}"), unnamed_log(address, seconds, kind));
        }
        let report = scratch.run("analyze logs --plan current --format json").json();
        assert_eq!(report["resolvers"].as_array().unwrap().len(), expected, "{case}");
        assert_eq!(warns(&report, "without an identity"), expected > 1, "{case}");
    }
}
