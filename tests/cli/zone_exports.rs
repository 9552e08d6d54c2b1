//! Zones as transfers, providers and other servers write them.

use crate::support::*;

const CUT: &str = include_str!("../data/cases/axfrcut.zone");
const WITHOUT_DOT: &str = include_str!("../data/cases/soadot.zone");
const WINDOWS: &str = include_str!("../data/cases/winage.zone");
const PSEUDO: &str = include_str!("../data/cases/pseudo.zone");

const SOA: &str = "example. 300 IN SOA ns.example.net. h.example. 1 7200 900 1209600 300\n";
const HOST: &str = "a.example. 300 IN A 192.0.2.1\n";
const DIG: &str = "; <<>> DiG 9.18.49 <<>> @192.0.2.53 example. AXFR\n";
const BROKE: &str = ";; communications error to 192.0.2.53#53: end of file\n";

fn unsigned(text: impl AsRef<[u8]>, flags: &str) -> Run {
    Scratch::new().write("z", text).run(&format!("zone sign z --plan unsigned -o - {flags}"))
}

#[test]
fn every_command_refuses_a_transfer_that_broke_off() {
    let scratch = Scratch::new();
    scratch.write("z", CUT).write("top", "$INCLUDE z");
    for command in [
        "zone forecast z",
        "zone verify z",
        "zone sign z --plan p256 -o signed",
        "zone sign top --plan p256 -o signed",
        "serve z --listen 127.0.0.1:0",
    ] {
        scratch.run(command).refused(&["z: line 15", "broke off", "communications error", "again"]);
    }
    assert!(!scratch.path("signed").exists());
}

#[test]
fn a_transfer_needs_its_closing_soa() {
    let newer = SOA.replace(" 1 ", " 2 ");
    let ixfr = DIG.replace("AXFR", "ixfr=1");
    for (parts, why) in [
        (&[DIG, SOA, HOST][..], "no closing SOA"),
        (&[DIG, SOA, "a.example. 300 IN A 192."], "no closing SOA"),
        (&[DIG, SOA, "example. 300 IN RRSIG SOA 13 1 300 1 1 1 example. AA==\n"], "no closing SOA"),
        (&[";; AXFR for example.\n", SOA, HOST, ";; Received 9 B\n"], "no closing SOA"),
        (&[";example.\t\tIN\tAXFR\n", SOA, HOST], "no closing SOA"),
        (&[DIG, SOA, HOST, DIG, SOA, HOST], "no closing SOA"),
        (&["Trying \"example\"\n", SOA, HOST, SOA], "output of `host`"),
        (&[DIG, "; Transfer failed.\n"], "Transfer failed"),
        (&[SOA, HOST, BROKE], "end of file"),
        (&[DIG, SOA, HOST, BROKE, SOA, HOST], "end of file"),
        (&[SOA, HOST, ";; ERROR: failed to query server 192.0.2.53@53(TCP)\n"], "failed to query"),
        (&[&ixfr, SOA, ";; XFR size: 1 records\n"], "incremental"),
        (&[&ixfr, &newer, SOA, &newer, HOST, &newer], "incremental"),
    ] {
        for ending in ["\n", "\r\n"] {
            unsigned(parts.concat().replace('\n', ending), "").refused(&[why]);
        }
    }
    let clean = unsigned([SOA, HOST].concat(), "").ok();
    for parts in [
        &[DIG, SOA, HOST, SOA][..],
        &[DIG, BROKE, SOA, HOST, SOA],
        &[DIG, SOA, BROKE, SOA, HOST, SOA],
        &[DIG, SOA, HOST, ";; XFR size: 3 records\n"],
        &[&DIG.replace("AXFR", "AXFR +onesoa"), SOA, HOST],
        &[&ixfr, SOA, HOST, SOA],
        &["; Made from an AXFR for example.\n", SOA, HOST],
    ] {
        assert_eq!(unsigned(parts.concat(), "").ok(), clean, "{parts:?}");
    }
}

#[test]
fn a_users_comment_is_not_taken_for_a_failed_transfer() {
    let clean = unsigned([SOA, HOST].concat(), "").ok();
    for comment in [
        "; Transfer failed. last week, so we moved the secondary",
        ";; communications error to the NOC: call 555",
        ";; Connection to the office goes through this host",
        ";; connection timed out too often, so this host is new",
        ";; ERROR: this address was wrong until May",
        ";; WARNING: can't connect from outside",
    ] {
        assert_eq!(unsigned([SOA, HOST, comment].concat(), "").ok(), clean, "{comment}");
    }
    for report in [
        "; Transfer failed.",
        "; Transfer failed.  Didn't start with SOA answer.",
        ";; Connection to ::1#53(::1) for example. failed: connection refused.",
        ";; ERROR: server replied with error 'NOTAUTH'",
        ";; WARNING: can't receive reply from ::1@53(TCP)",
    ] {
        unsigned([SOA, HOST, report].concat(), "").refused(&["broke off or failed"]);
    }
}

#[test]
fn a_signed_zone_shows_that_it_was_cut_without_any_comment() {
    let zone = [SOA, HOST, &HOST.replace("a.", "z.")].concat();
    let signed = Scratch::new().pipe("zone sign - --plan p256 -o -", zone.as_bytes()).ok();
    let start = &signed[..signed.find("\nz.example.").unwrap()];
    assert!(unsigned(start, "").stderr.contains("cut short: 1, the first at z.example."));
    assert!(!unsigned(&signed, "").stderr.contains("cut short"));
}

#[test]
fn an_soa_without_its_final_dot_is_at_the_apex() {
    let clean = unsigned(WITHOUT_DOT.replace("example.com\t", "example.com.\t"), "").ok();
    assert!(clean.lines().count() == 5 && clean.starts_with("example.com.\t"));
    let under = |origin: &str| format!("$ORIGIN {origin}\n{WITHOUT_DOT}");
    for (text, flags) in [
        (WITHOUT_DOT.into(), ""),
        (WITHOUT_DOT.into(), "--origin example.com"),
        (under("example.com."), ""),
        (under("example.com."), "--origin example.com."),
        (under("."), ""),
    ] {
        assert_eq!(unsigned(text, flags).ok(), clean);
    }
    unsigned(under("example.org."), "").refused(&["every other record", "final dot"]);

    let ambiguous = "$ORIGIN com.\ncom 60 SOA a. b. 1 2 3 4 5\n";
    unsigned(ambiguous, "").refused(&["line 2", "com. or com.com.", "--origin"]);
    assert!(unsigned(ambiguous, "--origin com.com").ok().starts_with("com.com.\t"));
    assert!(unsigned(ambiguous, "--origin com").ok().starts_with("com.\t"));

    let other_owner = WITHOUT_DOT.replace("www.example.com.", "www.example.com");
    assert!(unsigned(other_owner, "--origin example.com").stderr.contains("origin twice"));
}

#[test]
fn the_ages_of_windows_dns_are_passed_over() {
    let zone = unsigned(WINDOWS, "--origin example.").ok();
    assert_eq!(zone.lines().count(), 5);
    assert_eq!(zone.matches("pc7.example.\t1200\tIN\tA\t").count(), 2);
    assert_eq!(unsigned(WINDOWS.replace("AGE", "Aging"), "--origin example.").ok(), zone);
}

#[test]
fn pseudo_records_are_named() {
    unsigned(PSEUDO, "").refused(&["line 6", "\"ALIAS\" is a provider's pseudo-record", "AAAA"]);
    for line in [
        "@ ALIAS lb.example.net.",
        "@ 60 IN aname lb.example.net.",
        "www IN LUA A \"ifportup(443, {'192.0.2.1'})\"",
        "www URL301 https://example.net/",
        "@ 0 WINS L2 C900 ( 192.0.2.9 )",
    ] {
        unsigned(format!("$ORIGIN example.\n{SOA}{line}"), "").refused(&[
            "line 3",
            "is a provider's pseudo-record",
            "replace it by",
        ]);
    }
    let transferred = format!("{SOA}example. 60 TYPE65401 \\# 1 00");
    assert!(unsigned(transferred, "").stderr.contains("ALIAS and LUA"));
}

#[test]
fn octets_are_signed_as_they_are_or_refused() {
    let latin = [SOA.as_bytes(), b"example. TXT \"caf\xe9\xa0\" ; caf\xe9"].concat();
    for mark in [&b""[..], b"\xef\xbb\xbf"] {
        assert!(unsigned([mark, &latin].concat(), "").ok().contains(r#""caf\233\160""#));
    }
    let utf16 = |before: &str| {
        let text = format!("\u{feff}{SOA}{before}");
        let half_a_character = [0xd800, u16::from(b'x')];
        Vec::from_iter(text.encode_utf16().chain(half_a_character).flat_map(u16::to_le_bytes))
    };
    unsigned(utf16("example. TXT a"), "").refused(&["line 2, column 14", "U+FFFD"]);
    unsigned(utf16("example. TXT a ; "), "").ok();
}

#[test]
fn too_many_fields_are_not_blamed_on_a_missing_parenthesis() {
    let words = "a ".repeat(200_001);
    for (data, why) in [
        (words.clone(), "limit of 200000 words"),
        (format!("( {words} )"), "limit of 200000 words"),
        (format!("( {words}"), "close its parenthesis"),
    ] {
        unsigned(format!("{SOA}example. TXT {data}\n"), "").refused(&["line 2", why]);
    }
}
