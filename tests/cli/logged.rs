//! Third-party dnstap and C-DNS, against the counts that other readers gave.

use std::io::Write;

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
