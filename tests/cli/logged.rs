//! Third-party dnstap and C-DNS, against the counts that other readers gave.

use std::io::Write;

use crate::support::message::*;
use crate::support::*;

fn each_sample(mut check: impl FnMut(&[u8], [u64; 8], &str)) {
    for kind in ["dnstap", "cdns"] {
        let Some(folder) = shared(&format!("corpus/{kind}")) else { return };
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
fn both_versions_of_c_dns_give_one_forecast() {
    let Some(folder) = shared("corpus/cdns") else { return };
    let [draft, rfc] = ["draft-0.5", "rfc8618"]
        .map(|it| analyze_file(&folder.join(format!("server-4945-items-{it}.cdns")), ""));
    assert!(draft["forecasts"] == rfc["forecasts"] && draft["traffic"] == rfc["traffic"]);
}

/// A file of dnstap, from each frame's identity, type and message.
fn dnstap(frames: &[(&str, u8, Message)]) -> Vec<u8> {
    let field = |tag: u8, bytes: &[u8]| {
        let length = [bytes.len() as u8 | 0x80, (bytes.len() >> 7) as u8];
        [&[tag << 3 | 2], &length[..], bytes].concat()
    };
    let mut file = [0, 4, 2].map(u32::to_be_bytes).concat();
    for (identity, kind, message) in frames {
        let inner = [vec![8, *kind], field(if kind % 2 == 1 { 10 } else { 14 }, &message.0)];
        let frame = [field(1, identity.as_bytes()), field(14, &inner.concat())].concat();
        file.extend((frame.len() as u32).to_be_bytes().into_iter().chain(frame));
    }
    file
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
    assert!(!warns(&report, "one resolver") && warns(&analyze(&log("b"), ""), "one resolver"));
}
