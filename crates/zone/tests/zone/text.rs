//! Zone text, and the key tags and digests that follow from it.

use data_encoding::HEXLOWER;
use dnsgauge_wire::Type;
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::text::write_record;
use dnsgauge_zone::{AnomalyKind, Zone};

use crate::{name, records, try_records};

#[test]
fn the_key_tag_and_the_digests_are_those_of_rfc_4034_section_5_4_and_rfc_4509() {
    let records = records(
        "dskey.example.com. DNSKEY 256 3 5 ( AQOeiiR0GOMYkDshWoSKz9XzfwJr1AYtsmx3TGkJaNXVbfi/
            2pHm822aJ5iI9BMzNXxeYCmZDRD99WYwYqUSdjMmmAphXdvxegXd/M5+X7OrzKBaMbCVdFLU
            Uh6DhweJBjEVv5f2wwjM9XzcnOf+EPbtG9DMBmADjFDc2w/rljwvFw== )
        dskey.example.com. DS 60485 5 1 2BB183AF5F22588179A53B0A98631FAD1A292118
        dskey.example.com. DS 60485 5 2 ( D4B7D520E7BB5F0F67674A0CCEB1E3E0614B93C4F9E99B83
            83F6A1E4469DA50A )",
    );
    let (key, owner) = (Dnskey::new(&records[0].data).unwrap(), name("DSKEY.Example.com"));
    assert_eq!(key.tag(), 60_485);
    assert_eq!(key.ds(owner.name(), 1).as_deref(), Some(&records[1].data[..]));
    assert_eq!(key.ds(owner.name(), 2).as_deref(), Some(&records[2].data[..]));
    assert_eq!(key.ds(owner.name(), 3), None);
}

#[test]
fn record_data_has_the_wire_format_that_the_rfcs_give() {
    for (text, rtype, expected) in [
        // RFC 3597 §5, with the classes changed to IN.
        ("TYPE731 \\# 6 abcd (\n ef 01 23 45 )", Type(731), "abcdef012345"),
        (r"TYPE62347 \# 0", Type(62_347), ""),
        (r"IN A \# 4 0A000001", Type::A, "0a000001"),
        ("CLASS1 TYPE1 10.0.0.2", Type::A, "0a000002"),
        // RFC 9460 Appendix D.
        ("HTTPS 0 foo.example.com.", Type::HTTPS, "0000 03666f6f076578616d706c6503636f6d00"),
        ("SVCB 1 .", Type::SVCB, "0001 00"),
        (
            "SVCB 16 foo.example.com. port=53",
            Type::SVCB,
            "0010 03666f6f076578616d706c6503636f6d00 0003 0002 0035",
        ),
        (
            r#"SVCB 1 foo.example.com. key667="hello\210qoo""#,
            Type::SVCB,
            "0001 03666f6f076578616d706c6503636f6d00 029b 0009 68656c6c6fd2716f6f",
        ),
        // The remaining cases are from dnspython.
        ("LOC 42 21 54 N 71 06 18 W -24m 30m", Type::LOC, "0033161389172dd070be15f000988d20"),
        ("APL 1:192.168.32.0/21 !1:192.168.38.0/28", Type::APL, "00011503c0a82000011c83c0a826"),
        ("WKS 192.0.2.1 6 25 53", Type::WKS, "c00002010600000040000004"),
        ("IPSECKEY 10 1 2 192.0.2.38 AQNRU3mG", Type::IPSECKEY, "0a0102c0000226010351537986"),
        (
            "IPSECKEY 10 3 2 gateway.example. AQNRU3mG",
            Type::IPSECKEY,
            "0a03020767617465776179076578616d706c6500010351537986",
        ),
        ("AMTRELAY 10 1 2 2001:db8::15", Type::AMTRELAY, "0a8220010db8000000000000000000000015"),
        (
            "HIP 2 2001 AwEAAQ== rvs.example.",
            Type::HIP,
            "0202000420010301000103727673076578616d706c6500",
        ),
        ("NSAP 0x47.0005.80.005a00", Type::NSAP, "47000580005a00"),
        ("CERT PGP 0 RSASHA256 AQAB", Type::CERT, "0003000008010001"),
        ("EUI48 00-00-5e-00-53-2a", Type::EUI48, "00005e00532a"),
        ("NID 10 0014:4fff:ff20:ee64", Type::NID, "000a00144fffff20ee64"),
        (r#"CAA 0 issue "ca.example""#, Type::CAA, "0005697373756563612e6578616d706c65"),
        (r#"NAPTR 100 10 "u" "sip" "" ."#, Type::NAPTR, "0064000a0175037369700000"),
        (r#"TXT "a b" c\059"#, Type::TXT, "0361206202633b"),
    ] {
        let record = records(&format!("@ {text}")).remove(0);
        assert_eq!(record.rtype, rtype, "{text}");
        assert_eq!(HEXLOWER.encode(&record.data), expected.replace(' ', ""), "{text}");
    }
}

#[test]
fn any_record_data_is_read_back_from_the_text_that_it_is_written_as() {
    let (mut random, owner, mut in_own_form) = (fastrand::Rng::with_seed(1), name("example"), 0);
    for rtype in (1..=270).map(Type).filter(|rtype| !rtype.is_meta()) {
        for _ in 0..100 {
            // Small bytes often make valid lengths, and so valid names and strings.
            let length = random.usize(1..24);
            let byte = |_| if random.bool() { random.u8(..3) } else { random.u8(..) };
            let data = Vec::from_iter((0..length).map(byte));
            if !dnsgauge_wire::rdata::is_well_formed(rtype, &data) {
                continue;
            }
            let mut line = String::new();
            write_record(owner.name(), 60, rtype, &data, &mut line);
            assert_eq!(records(&line)[0].data[..], data, "{line}");
            in_own_form += u32::from(!line.contains(r"\#"));
        }
    }
    assert!(in_own_form > 1000, "only {in_own_form} records avoided the generic form");
}

#[test]
fn directives_set_the_origin_and_the_ttl_and_generate_records() {
    let short = "$TTL 1h30m
        $ORIGIN sub
        a A 192.0.2.1
        b IN 60 A 192.0.2.2
        $GENERATE 9-11/2 host-${1,3,x} A 192.0.2.$";
    let long = "a.sub.example. 5400 A 192.0.2.1
        b.sub.example. 60 A 192.0.2.2
        host-00a.sub.example. 5400 A 192.0.2.9
        host-00c.sub.example. 5400 A 192.0.2.11";
    assert_eq!(records(short), records(long));
}

#[test]
fn an_error_gives_the_line_the_column_and_the_cause() {
    for (text, expected) in [
        ("a A 192.0.2.1\nb A 192.0.2", "line 2, column 5: \"192.0.2\" is not an IPv4 address"),
        ("a A 192.0.2.1 more", "line 1, column 15: \"more\""),
        ("a MX 10", "line 1, column 6: \"10\" ends the record too early"),
        ("a TXT ( one\ntwo", "line 1, column 7: this record never ends"),
        ("a..b A 192.0.2.1", "has an empty label"),
        (r"a TYPE731 \# 3 abcd", "is not the length of the data, which is 2"),
        ("a 2147483648 A 192.0.2.1", "line 1, column 3"),
        ("$INCLUDE other", "cannot be included here"),
    ] {
        let message = try_records(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn data_that_servers_refuse_is_one_anomaly_of_its_kind() {
    for (text, expected) in [
        ("a CNAME b\na A 192.0.2.1", AnomalyKind::CnameAndOtherData),
        ("a CNAME b\na CNAME c", AnomalyKind::SeveralCnames),
        ("a NS b\na DS 1 13 2 abcd", AnomalyKind::WrongDigestLength),
        ("a 1 A 192.0.2.1\na 2 A 192.0.2.2", AnomalyKind::SeveralTtls),
        ("example.net. A 192.0.2.1", AnomalyKind::OutsideZone),
    ] {
        let records = records(&format!("@ SOA ns hostmaster 1 2 3 4 5\n@ NS ns\n{text}"));
        let (_, anomalies) = Zone::new(records, None).unwrap();
        assert_eq!(Vec::from_iter(anomalies.iter().map(|it| (it.kind, it.count))), [(expected, 1)]);
    }
}
