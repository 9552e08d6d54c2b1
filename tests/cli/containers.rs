//! The same traffic gives the same result however it was captured and stored.

use std::io::Write;
use std::process::Command;

use serde_json::Value;

use crate::support::capture::*;
use crate::support::*;

type Wrap = Box<dyn Fn(&[u8]) -> Vec<u8>>;

fn ethernet(tags: &[u8], ip: &[u8]) -> Vec<u8> {
    [&[2; 12], tags, &[8, 0], ip, &[0xee; 4]].concat()
}

/// Every way to carry an IP packet, with its link type.
fn wrappings() -> Vec<(&'static str, u32, Wrap)> {
    let prefixed = |header: Vec<u8>| -> Wrap { Box::new(move |ip| [&header, ip].concat()) };
    let tagged = |tags: &'static [u8]| -> Wrap { Box::new(move |ip| ethernet(tags, ip)) };
    let gre = |header: Vec<u8>| -> Wrap {
        Box::new(move |ip| outer_ip(47, &[header.clone(), ethernet(&[], ip)].concat()))
    };
    let over_udp = |port: u16, header: &'static [u8]| -> Wrap {
        Box::new(move |ip| {
            udp(
                ([203, 0, 113, 1], 50_000),
                ([203, 0, 113, 2], port),
                &[header, &ethernet(&[], ip)].concat(),
            )
        })
    };
    let gtp = |flags: u8, optional: &'static [u8]| -> Wrap {
        Box::new(move |ip| {
            let [high, low] = ((optional.len() + ip.len()) as u16).to_be_bytes();
            let packet = [&[flags, 255, high, low, 0, 0, 0, 7], optional, ip].concat();
            udp(([203, 0, 113, 1], 2152), ([203, 0, 113, 2], 2152), &packet)
        })
    };
    // A prefix of three bytes, which is padded, and then the packet.
    let nflog: Wrap = Box::new(|ip| {
        let [low, high] = (ip.len() as u16 + 4).to_le_bytes();
        let padding = vec![0; ip.len().next_multiple_of(4) - ip.len()];
        [&[2, 0, 0, 5, 7, 0, 10, 0, b'i', b'n', 0, 0, low, high, 9, 0], ip, &padding].concat()
    });
    let erspan3 = |flags: u8, extra: usize| {
        [&[0x10, 0, 0x22, 0xeb, 0, 0, 0, 1, 0x20][..], &[0; 10], &[flags], &vec![0; extra]].concat()
    };
    vec![
        ("Ethernet", ETHERNET, tagged(&[])),
        ("VLAN", ETHERNET, tagged(&[0x81, 0, 0, 5])),
        ("QinQ", ETHERNET, tagged(&[0x88, 0xa8, 0, 5, 0x81, 0, 0, 6])),
        (
            "MPLS",
            ETHERNET,
            prefixed([&[2; 12][..], &[0x88, 0x47, 0, 1, 0, 64, 0, 2, 1, 64]].concat()),
        ),
        ("cooked v1", 113, prefixed([&[0, 0, 0, 1, 0, 6][..], &[2; 8], &[8, 0]].concat())),
        ("cooked v2", 276, prefixed([&[8, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 6][..], &[2; 8]].concat())),
        ("BSD loopback", 0, prefixed(vec![2, 0, 0, 0])),
        ("OpenBSD loopback", 108, prefixed(vec![0, 0, 0, 2])),
        ("PPP", 9, prefixed(vec![0xff, 3, 0, 0x21])),
        ("NFLOG", 239, nflog),
        ("pflog", 117, prefixed([&[61, 2][..], &[0; 62]].concat())),
        ("GTP-U", RAW_IP, gtp(0x30, &[])),
        ("GTP-U with a sequence number", RAW_IP, gtp(0x32, &[0, 9, 0, 0])),
        ("GTP-U of 5G", RAW_IP, gtp(0x34, &[0, 0, 0, 0x85, 1, 0x10, 9, 0])),
        ("TZSP", RAW_IP, over_udp(37_008, &[1, 0, 0, 1, 0, 41, 2, 0, 1, 1])),
        ("IP in IP", RAW_IP, Box::new(|ip| outer_ip(4, ip))),
        (
            "GRE",
            RAW_IP,
            Box::new(|ip| outer_ip(47, &[&[0xa0, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0, 9], ip].concat())),
        ),
        ("Ethernet in GRE", RAW_IP, gre(vec![0, 0, 0x65, 0x58])),
        ("ERSPAN I", RAW_IP, gre(vec![0, 0, 0x88, 0xbe])),
        (
            "ERSPAN II",
            RAW_IP,
            gre(vec![0x10, 0, 0x88, 0xbe, 0, 0, 0, 1, 0x10, 0, 0, 1, 0, 0, 0, 0]),
        ),
        ("ERSPAN III", RAW_IP, gre(erspan3(0, 0))),
        ("ERSPAN III with a subheader", RAW_IP, gre(erspan3(1, 8))),
        ("VXLAN", RAW_IP, over_udp(4789, &[8, 0, 0, 0, 0, 0, 1, 0])),
        ("Geneve", RAW_IP, over_udp(6081, &[0, 0, 0x65, 0x58, 0, 0, 1, 0])),
        (
            "IPv6 with options",
            RAW_IP,
            Box::new(|ip| as_ipv6(ip, 60, &[ip[9], 0, 1, 4, 0, 0, 0, 0], &ip[20..])),
        ),
    ]
}

fn wrapped(frames: &[Frame], link_type: u32, wrap: &Wrap) -> Vec<u8> {
    pcap(
        link_type,
        &frames.iter().map(|frame| Frame::new(frame.micros, wrap(&frame.data))).collect::<Vec<_>>(),
    )
}

#[test]
fn every_link_type_and_tunnel_gives_the_same_result() {
    let frames = short_run();
    let plain = analyze(&pcap(RAW_IP, &frames), "");
    assert!(
        count(&plain["observed"]["responses_tcp"]) > 0
            && count(&plain["observed"]["rrsig_records"]) > 0
    );
    for (name, link_type, wrap) in wrappings() {
        let found = analyze(&wrapped(&frames, link_type, &wrap), "");
        let keys = ["/observed", "/verifications", "/today/latency_ms", "/today/upstream/packets"];
        assert!(keys.iter().all(|key| found.pointer(key) == plain.pointer(key)), "{name}");
        // The headers of IPv6 are longer, so its bits per second differ.
        assert!(found == plain || name.contains("IPv6"), "{name}");
    }
}

#[test]
fn the_samples_of_tunnels_and_firewall_logs_are_read() {
    for (name, queries) in [("gtp.pcap", 12), ("tzsp.pcap", 6), ("nflog.pcap", 6)] {
        assert_eq!(analyze(&case(name), "")["observed"]["queries"], queries, "{name}");
    }
}

/// Shows that the captures which these tests build are what their names say.
#[test]
fn slow_tshark_reads_the_built_captures_as_we_do() {
    let script = in_repository("scripts/tshark_counts.py");
    let (scratch, frames) = (Scratch::new(), short_run());
    let mut files: Vec<_> = wrappings()
        .iter()
        .map(|(name, link, wrap)| (*name, wrapped(&frames, *link, wrap)))
        .collect();
    files.push(("big-endian pcapng", pcapng(RAW_IP, &frames, true)));
    files.push((
        "snap length",
        pcap(RAW_IP, &frames[..200].iter().map(|frame| frame.snapped(256)).collect::<Vec<_>>()),
    ));
    for (name, file) in files {
        let path = scratch.write("capture", &file).path("capture");
        let output = Command::new("python3").arg(&script).arg(path).output().unwrap();
        assert!(output.status.success(), "`make test` installs tshark: {output:?}");
        let (theirs, ours): (Value, _) =
            (serde_json::from_slice(&output.stdout).unwrap(), analyze(&file, ""));
        for key in OBSERVED_KEYS {
            assert_eq!(ours["observed"][key], theirs[key], "{key} of {name}");
        }
    }
}

type Compress = fn(&[u8]) -> Vec<u8>;

fn compressors() -> [Compress; 5] {
    [
        |bytes| {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        },
        |bytes| zstd::encode_all(bytes, 1).unwrap(),
        |bytes| liblzma::encode_all(bytes, 1).unwrap(),
        |bytes| {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        },
        |bytes| {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            bytes.chunks(50_000).for_each(|chunk| encoder.write_all(chunk).unwrap());
            encoder.finish().unwrap()
        },
    ]
}

#[test]
fn every_container_and_compression_gives_the_same_result() {
    let frames = short_run();
    let (file, (first, second)) = (pcap(RAW_IP, &frames), frames.split_at(77));
    let mut files = vec![
        pcap_as(RAW_IP, &frames, true, false),
        pcap_as(RAW_IP, &frames, false, true),
        pcap_as(RAW_IP, &frames, true, true),
        [pcap(RAW_IP, first), pcap_as(RAW_IP, second, true, true)].concat(),
        [pcapng(RAW_IP, first, false), pcapng(RAW_IP, second, true)].concat(),
    ];
    files.extend(
        compressors().map(|compress| [compress(&file[..5001]), compress(&file[5001..])].concat()),
    );
    let plain = analyze(&file, "");
    for (index, file) in files.iter().enumerate() {
        assert!(analyze(file, "") == plain, "file {index}");
    }
}

#[test]
fn a_cut_compressed_file_is_analysed_up_to_the_cut() {
    let file = pcap(RAW_IP, &lab_run()[..8000]);
    for compress in compressors() {
        let whole = compress(&file);
        let report = analyze(&whole[..whole.len() / 2], "");
        assert!(warns(&report, "cut short"));
        assert!((2000..6000).contains(&count(&report["traffic"]["packets"])));
    }
}

#[test]
fn rotated_and_overlapping_files_are_one_capture() {
    let (scratch, frames) = (Scratch::new(), lab_run());
    let whole = analyze(&pcap(RAW_IP, &frames), "");
    // Names in the wrong order, as from a ring buffer, and files that end inside exchanges.
    let names = [("ring/9", 1), ("ring/10", 3), ("ring/sub/2", 4), ("ring/1", 1)];
    for (part, (name, compressor)) in frames.chunks(8101).zip(names) {
        scratch.write(name, compressors()[compressor](&pcap(RAW_IP, part)));
    }
    assert!(scratch.run("analyze ring --format json").json() == whole);
    assert!(scratch.run("analyze ring/1 ring/10 ring/9 ring/sub/2 --format json").json() == whole);

    let (replies, questions): (Vec<_>, Vec<_>) =
        frames.into_iter().partition(|frame| frame.data[20..22] == [0, 53]);
    scratch.write("out", pcap(RAW_IP, &replies)).write("in", pcapng(RAW_IP, &questions, false));
    let report = scratch.run("analyze out in --format json").json();
    assert!(report["observed"] == whole["observed"] && report["forecasts"] == whole["forecasts"]);
}

#[test]
fn other_files_in_a_folder_are_named_and_skipped() {
    let scratch = Scratch::new();
    scratch
        .write("day/a.pcap", pcap(RAW_IP, &short_run()))
        .write("day/notes", "text")
        .write("day/b.pcap", "");
    let alone = scratch.run("analyze day/a.pcap --save day/saved --format json").json();
    let report = scratch.run("analyze day day/a.pcap --format json").json();
    assert_eq!(report["observed"], alone["observed"]);
    for part in ["notes: skipped", "b.pcap: skipped", "saved: skipped", "counted once"] {
        assert!(warns(&report, part), "{part}");
    }
}
