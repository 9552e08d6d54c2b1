//! Unusable input is refused with its name, the cause and the remedy; damage is counted.

use std::io::Write;

use serde_json::json;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

#[test]
fn unusable_files_are_refused() {
    let web = tcp(CLIENT, (SERVER.0, 443), 1, false, b"GET / HTTP/1.1\r\n\r\n");
    let moved = udp(CLIENT, (SERVER.0, 5300), &query(1).0);
    let frames = short_run();
    for (bytes, parts) in [
        (vec![], ["empty", "tcpdump -w"]),
        (zstd::encode_all(&[][..], 1).unwrap(), ["empty", "tcpdump -w"]),
        (b"10:04:05 IP 192.0.2.1 > 192.0.2.53".to_vec(), ["not pcap", "tcpdump -w"]),
        (b"BZh91AY&SY".to_vec(), ["cannot be decompressed", "copy it again"]),
        (vec![0x1f, 0x8b, 1, 2, 3, 4, 5, 6, 7, 8, 9], ["cannot be decompressed", "copy it again"]),
        (pcap(RAW_IP, &[])[..20].to_vec(), ["file header", "again"]),
        (pcap(RAW_IP, &[]), ["no packets", "filter"]),
        (pcap(127, &frames), ["link type 127", "-i any"]),
        (pcapng(127, &frames, false), ["link type 127", "-i any"]),
        (raw([web]), ["no DNS", "--port"]),
        (raw([moved]), ["no DNS", "--port 5300"]),
        (
            pcap(RAW_IP, &frames.iter().map(|frame| frame.snapped(34)).collect::<Vec<_>>()),
            ["no DNS", "-s 0"],
        ),
    ] {
        Scratch::new()
            .write("in.pcap", bytes)
            .run("analyze in.pcap")
            .refused(&["in.pcap", parts[0], parts[1]]);
    }
    let scratch = Scratch::new();
    scratch.run("analyze missing.pcap").refused(&["missing.pcap", "check the path"]);
    scratch.run("analyze -").refused(&["standard input", "empty"]);
    scratch.write("folder/notes", "text").run("analyze folder").refused(&["folder", "no capture"]);
}

#[test]
fn what_is_not_unpacked_is_named_also_in_a_folder() {
    let gzip = |bytes: Vec<u8>, _| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(&bytes).unwrap();
        encoder.finish().unwrap()
    };
    let capture = pcap(RAW_IP, &short_run());
    assert!(analyze(&(0..3).fold(capture.clone(), gzip), "") == analyze(&capture, ""));
    let tar = [&b"dns.pcap"[..], &[0; 249], b"ustar\0", &[0; 249], &capture].concat();
    // The header of a stream, and that of a block with a dictionary of 512 MiB.
    let xz = b"\xfd7zXZ\0\0\x04\xe6\xd6\xb4\x46\x02\0\x21\x01\x22\0\0\0\x82\x40\xac\xdc";
    for (bytes, parts) in [
        ((0..4).fold(capture.clone(), gzip), ["more than 3 times", "decompress it first"]),
        (b"\x28\xb5\x2f\xfd\0\xa8\x01\0\0".to_vec(), ["limit of 256 MiB", "zstd -d --long"]),
        (xz.to_vec(), ["limit of 256 MiB", "xz -d"]),
        (gzip(tar, 0), ["tar archive", "tar xf"]),
        (b"PK\x03\x04\x14\0".to_vec(), ["zip archive", "unzip"]),
        (b"LZIP\x01\x0c".to_vec(), ["with lzip", "lzip -d"]),
        (case("tapempty.dnstap"), ["sound but hold no DNS messages", "`full`"]),
    ] {
        let scratch = Scratch::new();
        scratch.write("day/odd", bytes);
        for input in ["day/odd", "day"] {
            scratch.run(&format!("analyze {input}")).refused(&["day/odd", parts[0], parts[1]]);
        }
        let report = scratch.write("day/good", &capture).run("analyze day --format json").json();
        assert!(warns(&report, "odd: skipped") && warns(&report, parts[0]), "{}", parts[0]);
    }
}

#[test]
fn bad_flags_are_refused() {
    for (flags, part) in [
        ("", "INPUT"),
        ("--demo --plan mldsa45", "dnsgauge algorithms"),
        ("--demo --plan ksk=mldsa44", "zsk="),
        ("--demo --only nl", "final dot"),
        ("--demo --udp-limit 100", "512 to 65535"),
        ("--demo --threshold fallbacks=5", "two values"),
        ("--demo --html nowhere/report.html", "cannot be written"),
        ("--demo --html same --save same", "choose another name"),
    ] {
        Scratch::new().run(&format!("analyze {flags}")).refused(&[part]);
    }
}

#[test]
fn a_file_cut_anywhere_is_analysed_up_to_the_cut() {
    let frames = &short_run()[..41];
    for build in
        [|frames: &[Frame]| pcap(RAW_IP, frames), |frames: &[Frame]| pcapng(RAW_IP, frames, false)]
    {
        let (before, whole) = (build(&frames[..40]), build(frames));
        let expected = analyze(&before, "");
        assert!(!warns(&expected, "cut short"));
        for end in [before.len() + 1, before.len() + 16, whole.len() - 1] {
            let report = analyze(&whole[..end], "");
            assert_eq!(report["observed"], expected["observed"]);
            assert!(warns(&report, &format!("at byte {}; the 40 packets", before.len())));
        }
        let report = analyze(&[&before[..], &[0xff; 64]].concat(), "");
        assert!(report["observed"] == expected["observed"] && warns(&report, "limit of"));
    }
}

#[test]
fn damage_is_counted_by_cause_and_costs_no_other_packet() {
    let good = udp(SERVER, CLIENT, &answer(1, 10).0);
    let mut looped = answer(2, 10);
    looped.0[12..14].copy_from_slice(&[0xc0, 12]);
    let trailing = [&answer(3, 10).0[..], b"junk"].concat();
    let packets = [
        vec![0x45, 0, 0],
        udp(SERVER, CLIENT, b"short"),
        udp(SERVER, CLIENT, &looped.0),
        udp(SERVER, CLIENT, &trailing),
        [&good[..], b"after the IP packet"].concat(),
        outer_ip(1, &[&[3, 3, 0, 0, 0, 0, 0, 0], &good[..]].concat()),
        (0..40).fold(good.clone(), |packet, _| outer_ip(4, &packet)),
    ];
    let report = analyze(&raw(packets), "");
    assert_eq!(
        report["traffic"]["damaged"],
        json!({"bad_header": 2, "short_message": 1, "malformed_message": 1})
    );
    let observed =
        ["responses", "rrsig_records", "response_bytes"].map(|key| count(&report["observed"][key]));
    assert_eq!(observed, [3, 2, 3 * answer(1, 10).len() + 4]);
}

#[test]
fn a_capture_is_never_overwritten() {
    let scratch = Scratch::new();
    scratch.write("a.pcap", LAB_RUN).write("b.pcap", LAB_RUN);
    scratch.run("analyze --save a.pcap b.pcap").refused(&["a.pcap", "destroy a capture"]);
    scratch.run("analyze a.pcap --html ./a.pcap").refused(&["destroy a capture"]);
    assert!(scratch.read("a.pcap") == LAB_RUN);
}

#[test]
fn a_failed_run_leaves_earlier_outputs_whole() {
    let scratch = Scratch::new();
    scratch.write("saved", "earlier").write("empty", "");
    scratch.run("analyze empty --save saved --html report").refused(&["empty"]);
    assert_eq!(scratch.read("saved"), b"earlier");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 2);
}
