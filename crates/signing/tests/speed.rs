//! Reading what real versions of `openssl speed` printed.
#![allow(clippy::unwrap_used)]

use dnsgauge_algorithms::Source;
use dnsgauge_signing::bench::{Imported, read_speed};

fn file(name: &str) -> String {
    std::fs::read_to_string(format!("tests/speed/{name}")).unwrap()
}

fn read(text: &str) -> Imported {
    read_speed(text, Source::Imported).unwrap()
}

/// Signatures and verifications per second, rounded.
fn rates(imported: &Imported, algorithm: &str) -> [u32; 2] {
    let cost = imported.costs.iter().find(|cost| cost.algorithm == algorithm).unwrap();
    [cost.sign, cost.verify_kept].map(|figure| figure.unwrap().per_second.round() as u32)
}

#[test]
fn every_version_gives_the_rates_that_it_printed() {
    for (name, algorithm, expected) in [
        ("1.0.2.txt", "rsa1024", [9112, 136_675]),
        ("1.0.2.txt", "ecdsap256", [24_135, 9703]),
        ("1.0.2.mr", "rsa1024", [8696, 131_566]),
        ("1.0.2.mr", "ecdsap256", [22_222, 10_000]),
        ("1.1.1.txt", "ed25519", [25_357, 7839]),
        ("1.1.1.mr", "ed25519", [25_529, 7183]),
        ("3.6.5.txt", "rsa1024", [9192, 157_175]),
        ("3.6.5.txt", "slhdsa128f", [53, 846]),
        ("3.6.5.mr", "rsa1024", [8615, 122_993]),
        ("3.6.5.mr", "mldsa44", [856, 5006]),
        ("4.0.1.txt", "ecdsap256", [37_175, 11_500]),
        ("4.0.1.txt", "mldsa44", [1053, 5412]),
        ("4.0.1.mr", "ed25519", [25_887, 8073]),
        ("4.0.1.mr", "mldsa44", [1058, 4950]),
        ("4.0.1-multi.txt", "mldsa44", [865, 3890]),
    ] {
        assert_eq!(rates(&read(&file(name)), algorithm), expected, "{name} {algorithm}");
    }
}

#[test]
fn versions_in_one_file_stay_apart_and_repeats_are_runs() {
    let imported = read(&[file("1.0.2.txt"), file("4.0.1.txt"), file("1.0.2.txt")].concat());
    let rsa = imported.costs.iter().filter(|cost| cost.algorithm == "rsa1024");
    let rsa: Vec<_> = rsa.map(|cost| (&cost.implementation[..], cost.sign.unwrap().runs)).collect();
    assert_eq!(rsa, [("OpenSSL 1.0.2u", Some(2)), ("OpenSSL 4.0.1", Some(1))]);
}

#[test]
fn other_curves_of_the_same_size_are_left_out() {
    let text = "+F4:3:256:30.0:10.0\n+F4:16:256:3.0:2.0\n\
                 256 bits ecdsa (brainpoolP256r1)   0.0004s   0.0004s   2500.0   2600.0";
    assert_eq!(rates(&read(text), "ecdsap256"), [30, 10]);
}

#[test]
fn what_standard_output_alone_lacks_is_said() {
    let results =
        |name| Vec::from_iter(file(name).lines().filter(|line| line.starts_with("+F"))).join("\n");
    assert!(read(&results("4.0.1.mr")).warnings[0].contains("name no algorithm"));
    assert!(read(&results("1.0.2.mr")).warnings[0].contains("rsa1024 verify_kept"));
}

#[test]
fn a_damaged_or_foreign_file_names_its_line() {
    for (text, expected) in [
        (file("1.0.2.txt").replace("136674.7", ""), "line 9: \"rsa 1024 bits"),
        (file("1.1.1.mr").replace(":11000.0", ":x"), "line 14: \"+F4"),
        (file("1.0.2.txt").replace("9703.3", "-1"), "line 11"),
        ("\n\nDear operator,\n".into(), "line 3: from \"Dear operator,\""),
        (String::new(), "line 1"),
    ] {
        let message = read_speed(&text, Source::Imported).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}
