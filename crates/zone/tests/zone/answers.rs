//! Denial of existence chains and answers, for the example zones of RFC 4035, 4592 and 5155.

use std::collections::BTreeSet;

use dnsgauge_wire::{Section, Type};
use dnsgauge_zone::answer::Ending::{self, *};
use dnsgauge_zone::answer::{Authority, Style};
use dnsgauge_zone::dnssec::{Denial, Nsec3Parameters, strip};

use crate::{name, records, zone};

/// What the zones in Appendix A of RFC 4035 and of RFC 5155 share. The key is a placeholder.
const COMMON: &str = "
    @ SOA ns1 bugs.x.w 1 3600 300 3600000 3600
    @ NS ns1
    @ NS ns2
    @ MX 1 xx
    @ DNSKEY 256 3 5 AQAB
    a NS ns1.a
    a NS ns2.a
    a DS 57855 5 1 B6DCD485719ADCA18E5F3D48A2331627FDD3636B
    ns1.a A 192.0.2.5
    ns2.a A 192.0.2.6
    ai A 192.0.2.9
    ai HINFO KLH-10 ITS
    ai AAAA 2001:db8::f00:baa9
    ns1 A 192.0.2.1
    ns2 A 192.0.2.2
    *.w MX 1 ai
    x.w MX 1 xx
    x.y.w MX 1 xx
    xx A 192.0.2.10
    xx HINFO KLH-10 TOPS-20
    xx AAAA 2001:db8::f00:baaa";

fn rfc_4035_zone() -> Authority {
    let mut zone = zone(&format!(
        "{COMMON}
        b NS ns1.b
        b NS ns2.b
        ns1.b A 192.0.2.7
        ns2.b A 192.0.2.8"
    ));
    zone.add_denial(&Denial::Nsec).expect("an NSEC chain always fits");
    Authority::new(zone)
}

fn rfc_5155_denial() -> Denial {
    let parameters = Nsec3Parameters { iterations: 12, salt: vec![0xaa, 0xbb, 0xcc, 0xdd] };
    Denial::Nsec3 { parameters, opt_out: true }
}

fn rfc_5155_zone() -> Authority {
    let mut zone = zone(&format!(
        "{COMMON}
        2t7b4g4vsa5smi47k61mv5bv1a22bojr A 192.0.2.127
        c NS ns1.c
        c NS ns2.c
        ns1.c A 192.0.2.7
        ns2.c A 192.0.2.8"
    ));
    zone.add_denial(&rfc_5155_denial()).expect("the hashes differ");
    Authority::new(zone)
}

#[track_caller]
fn assert_chain(authority: &Authority, rtype: Type, expected: &str) {
    let nodes = authority.zone().nodes().iter();
    let found = nodes.filter_map(|node| Some((node.name(), node.get(rtype)?.first())));
    let expected = records(expected);
    let expected = expected.iter().map(|record| (record.owner.name(), &record.data[..]));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
}

/// Each case is a question, its outcome, and the required RRsets of the three sections.
///
/// An RRset is written as `owner/TYPE`, without the origin, and a hash as its first four letters.
#[track_caller]
fn assert_answers(authority: &Authority, cases: &[(&str, Type, Ending, [&str; 3])]) {
    for &(asked, rtype, ending, expected) in cases {
        let asked = name(asked);
        let answer = authority.answer(asked.name(), rtype, Style { dnssec: true, minimal: true });
        let found = [Section::Answer, Section::Authority, Section::Additional].map(|section| {
            let items = answer.items.iter().filter(|it| it.section == section && it.is_required);
            BTreeSet::from_iter(items.map(|item| {
                let owner = item.owner.name().to_string();
                let owner = owner.strip_suffix(".example.").unwrap_or("@");
                let owner = if item.set.rtype == Type::NSEC3 { &owner[..4] } else { owner };
                format!("{owner}/{}", item.set.rtype)
            }))
        });
        let expected = expected.map(|sets| sets.split_whitespace().map(String::from).collect());
        assert_eq!((answer.ending, found), (ending, expected), "{asked} {rtype}");
    }
}

#[test]
fn the_nsec_chain_is_that_of_rfc_4035_appendix_a() {
    let chain = "
        @ NSEC a NS SOA MX RRSIG NSEC DNSKEY
        a NSEC ai NS DS RRSIG NSEC
        ai NSEC b A HINFO AAAA RRSIG NSEC
        b NSEC ns1 NS RRSIG NSEC
        ns1 NSEC ns2 A RRSIG NSEC
        ns2 NSEC *.w A RRSIG NSEC
        *.w NSEC x.w MX RRSIG NSEC
        x.w NSEC x.y.w MX RRSIG NSEC
        x.y.w NSEC xx MX RRSIG NSEC
        xx NSEC @ A HINFO AAAA RRSIG NSEC";
    assert_chain(&rfc_4035_zone(), Type::NSEC, chain);
}

#[test]
fn the_responses_are_those_of_rfc_4035_appendix_b() {
    let cases = [
        ("x.w.example", Type::MX, Positive, ["x.w/MX", "", ""]),
        ("ml.example", Type::A, NxDomain, ["", "@/SOA b/NSEC @/NSEC", ""]),
        ("ns1.example", Type::MX, NoData, ["", "@/SOA ns1/NSEC", ""]),
        ("mc.a.example", Type::MX, Referral, ["", "a/NS a/DS", "ns1.a/A ns2.a/A"]),
        ("mc.b.example", Type::MX, Referral, ["", "b/NS b/NSEC", "ns1.b/A ns2.b/A"]),
        ("a.z.w.example", Type::MX, Positive, ["a.z.w/MX", "x.y.w/NSEC", ""]),
        ("a.z.w.example", Type::AAAA, NoData, ["", "@/SOA x.y.w/NSEC *.w/NSEC", ""]),
        ("example", Type::DS, NoData, ["", "@/SOA @/NSEC", ""]),
    ];
    assert_answers(&rfc_4035_zone(), &cases);
}

#[test]
fn the_nsec3_chain_is_that_of_rfc_5155_appendix_a() {
    let links = [
        ("0p9mhaveqvm6t7vbl5lop2u3t2rp3tom", "MX DNSKEY NS SOA NSEC3PARAM RRSIG"),
        ("2t7b4g4vsa5smi47k61mv5bv1a22bojr", "A RRSIG"),
        ("2vptu5timamqttgl4luu9kg21e0aor3s", "MX RRSIG"),
        ("35mthgpgcu1qg68fab165klnsnk3dpvl", "NS DS RRSIG"),
        ("b4um86eghhds6nea196smvmlo4ors995", "MX RRSIG"),
        ("gjeqe526plbf1g8mklp59enfd789njgi", "HINFO A AAAA RRSIG"),
        ("ji6neoaepv8b5o6k4ev33abha8ht9fgc", ""),
        ("k8udemvp1j2f7eg6jebps17vp3n8i58h", ""),
        ("kohar7mbb8dc2ce8a9qvl8hon4k53uhi", "A RRSIG"),
        ("q04jkcevqvmu85r014c7dkba38o0ji5r", "A RRSIG"),
        ("r53bq7cc2uvmubfu5ocmm6pers9tk9en", "MX RRSIG"),
        ("t644ebqk9bibcna874givr6joj62mlhv", "HINFO A AAAA RRSIG"),
    ];
    let chain = links.iter().zip(links.iter().cycle().skip(1));
    let chain = chain
        .map(|((hash, types), (next, _))| format!("{hash} NSEC3 1 1 12 aabbccdd {next} {types}\n"));
    assert_chain(&rfc_5155_zone(), Type::NSEC3, &String::from_iter(chain));
}

#[test]
fn the_responses_are_those_of_rfc_5155_appendix_b() {
    let cases = [
        ("a.c.x.w.example", Type::A, NxDomain, ["", "@/SOA 0p9m/NSEC3 b4um/NSEC3 35mt/NSEC3", ""]),
        ("ns1.example", Type::MX, NoData, ["", "@/SOA 2t7b/NSEC3", ""]),
        ("y.w.example", Type::A, NoData, ["", "@/SOA ji6n/NSEC3", ""]),
        ("mc.c.example", Type::MX, Referral, ["", "c/NS 35mt/NSEC3 0p9m/NSEC3", "ns1.c/A ns2.c/A"]),
        ("a.z.w.example", Type::MX, Positive, ["a.z.w/MX", "q04j/NSEC3", ""]),
        ("a.z.w.example", Type::AAAA, NoData, ["", "@/SOA k8ud/NSEC3 q04j/NSEC3 r53b/NSEC3", ""]),
        ("example", Type::DS, NoData, ["", "@/SOA 0p9m/NSEC3", ""]),
    ];
    assert_answers(&rfc_5155_zone(), &cases);
}

#[test]
fn a_name_that_owns_only_an_nsec3_does_not_exist_as_in_rfc_5155_section_7_2_8() {
    let (authority, style) = (rfc_5155_zone(), Style { dnssec: true, minimal: true });
    let ending = |text, rtype| authority.answer(name(text).name(), rtype, style).ending;
    assert_eq!(ending("0p9mhaveqvm6t7vbl5lop2u3t2rp3tom.example", Type::NSEC3), NxDomain);
    assert_eq!(ending("2t7b4g4vsa5smi47k61mv5bv1a22bojr.example", Type::A), Positive);
}

#[test]
fn stripping_removes_the_chain_and_reports_its_parameters() {
    let mut zone = rfc_5155_zone().zone().clone();
    assert_eq!(strip(&mut zone).denial, rfc_5155_denial());
    assert_eq!(zone.count(|it| matches!(it, Type::NSEC3 | Type::NSEC3PARAM | Type::DNSKEY)), 0);
    assert!(zone.nodes().iter().all(|node| !node.name().first_label().starts_with(b"0p9m")));
}

#[test]
fn wildcards_match_as_in_rfc_4592_section_2_2_1() {
    let zone = zone(
        r#"@ SOA ns.example.com. hostmaster 1 2 3 4 5
        @ NS ns.example.com.
        @ NS ns.example.net.
        * TXT "this is a wildcard"
        * MX 10 host1
        sub.* TXT "this is not a wildcard"
        host1 A 192.0.2.1
        _ssh._tcp.host1 SRV 0 0 22 host1
        _ssh._tcp.host2 SRV 0 0 22 host2
        subdel NS ns.example.com.
        subdel NS ns.example.net."#,
    );
    let negative = ["", "@/SOA", ""];
    let cases = [
        // The wildcard applies to these.
        ("host3.example", Type::MX, Positive, ["host3/MX", "", ""]),
        ("host3.example", Type::A, NoData, negative),
        ("foo.bar.example", Type::TXT, Positive, ["foo.bar/TXT", "", ""]),
        // It does not apply to these.
        ("host1.example", Type::MX, NoData, negative),
        ("sub.*.example", Type::MX, NoData, negative),
        ("_telnet._tcp.host1.example", Type::SRV, NxDomain, negative),
        ("host.subdel.example", Type::A, Referral, ["", "subdel/NS", ""]),
        ("ghost.*.example", Type::MX, NxDomain, negative),
    ];
    assert_answers(&Authority::new(zone), &cases);
}

#[test]
fn cnames_and_dnames_are_followed_within_the_zone_and_loops_end() {
    let zone = zone(
        "@ SOA ns hostmaster 1 2 3 4 5
        old DNAME new
        www.new CNAME host
        host A 192.0.2.1
        away CNAME example.net.
        ping CNAME pong
        pong CNAME ping",
    );
    let followed = "old/DNAME www.old/CNAME www.new/CNAME host/A";
    let cases = [
        ("www.old.example", Type::A, Positive, [followed, "", ""]),
        // A DNAME does not redirect its own name (RFC 6672 §2.3).
        ("old.example", Type::A, NoData, ["", "@/SOA", ""]),
        // The last name of the chain decides the response code (RFC 6604 §3).
        ("no.old.example", Type::A, NxDomain, ["old/DNAME no.old/CNAME", "@/SOA", ""]),
        ("away.example", Type::A, Positive, ["away/CNAME", "", ""]),
        ("ping.example", Type::A, Positive, ["ping/CNAME pong/CNAME", "", ""]),
    ];
    assert_answers(&Authority::new(zone), &cases);
}
