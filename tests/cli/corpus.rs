//! Third-party captures, against the counts that tshark gave.

use crate::support::*;

#[test]
#[ignore = "needs the third-party corpus"]
fn observed_counts_equal_those_of_tshark() {
    let rows = table(&corpus("expected.tsv"), b'\t');
    assert!(rows.len() >= 50);
    for row in rows.iter().filter(|row| !row["note"].contains("DOUBTFUL")) {
        let path = corpus(&row["file"]);
        let arguments =
            ["analyze", path.to_str().unwrap(), "--format", "json", "--plan", "current"];
        let run = Scratch::new().run_with(arguments, &[]);
        if OBSERVED_KEYS.iter().all(|&key| row[key] == "0") {
            run.refused(&[&row["file"], "no DNS", "--port"]);
            continue;
        }
        let report = run.json();
        for key in OBSERVED_KEYS {
            assert_eq!(report["observed"][key].to_string(), row[key], "{key} of {}", row["file"]);
        }
        let bytes =
            ["upstream", "client"].map(|leg| count(&report["forecasts"][0][leg]["response_bytes"]));
        assert_eq!((bytes[0] + bytes[1]).to_string(), row["response_bytes"], "{}", row["file"]);
    }
}

#[test]
#[ignore = "needs the third-party corpus"]
fn a_real_root_servers_traffic_is_reproduced_and_forecast() {
    let path = corpus("captures/root-server-nsd-2016-60s.pcapng.xz");
    let report = analyze_file(&path, "--plan current");
    let current = &report["forecasts"][0];
    assert_eq!(current["upstream"]["response_bytes"], report["observed"]["response_bytes"]);
    assert_eq!(current["upstream"]["tcp_fallbacks"], report["observed"]["responses_tc"]);
    assert_eq!([&current["client"]["exchanges"], &report["traffic"]["client"]["queries"]], [0, 0]);
    assert_eq!(report["traffic"]["resolver_in_view"], false);
    assert!(report["traffic"]["cache"].is_null());

    let report = analyze_file(&path, "--plan mldsa44 --udp-limit 1232");
    assert!((7090..=7400).contains(&count(&report["forecasts"][0]["upstream"]["tcp_fallbacks"])));
}

#[test]
#[ignore = "needs the third-party corpus"]
fn messages_after_a_large_gap_are_found() {
    let path = corpus("captures/tcp-large-gap.pcap");
    // What tshark finds when it does not wait for the missing segments.
    let observed = &analyze_file(&path, "")["observed"];
    assert_eq!([&observed["responses"], &observed["response_bytes"]], [38, 3256]);
}

#[test]
#[ignore = "needs the third-party corpus"]
fn the_port_that_dns_is_on_is_suggested_and_works() {
    let path = corpus("captures/dns-not-on-port-53.pcap");
    Scratch::new().pipe("analyze -", &std::fs::read(&path).unwrap()).refused(&["try --port 53000"]);
    let observed = &analyze_file(&path, "--port 53000")["observed"];
    assert_eq!([&observed["queries"], &observed["responses"]], [70, 70]);
}
