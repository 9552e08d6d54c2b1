//! Forecast sizes against the sizes of messages and files that are really written.

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_wire::*;
use dnsgauge_zone::Zone;
use dnsgauge_zone::answer::{Authority, Style};
use dnsgauge_zone::dnssec::{Denial, Dnskey, Nsec3Parameters, keys_of, strip};
use dnsgauge_zone::sizes::Outline;
use dnsgauge_zone::text::write_node;
use fastrand::Rng;

use crate::{name, zone};

/// A zone with hosts, mail servers, CNAMEs, wildcards and both kinds of delegation.
fn random_zone(random: &mut Rng) -> Zone {
    let mut text = String::from("@ SOA ns hostmaster 1 2 3 4 5\n@ NS ns\nns A 192.0.2.1\n");
    for index in 0..30 {
        let parent = ["", ".one", ".two.deep"][random.usize(..3)];
        let owner = format!("{}{index}{parent}", "x".repeat(random.usize(1..20)));
        let delegation = format!("{owner} NS ns.{owner}\nns.{owner} AAAA 2001:db8::1");
        text += &match random.u8(..7) {
            0 => format!("{owner} A 192.0.2.2\n{owner} A 192.0.2.3"),
            1 => format!("{owner} MX 10 ns\n{owner} MX 20 mail.example.net."),
            2 => format!("{owner} CNAME ns"),
            3 => format!("*.{owner} TXT {}", "t".repeat(random.usize(1..200))),
            4 => format!("{owner} SRV 0 0 53 ns"),
            5 => format!("{delegation}\n{owner} DS 1 13 2 {}", "ab".repeat(32)),
            _ => delegation,
        };
        text.push('\n');
    }
    zone(&text)
}

/// Adds keys and signatures that have the right sizes and meaningless contents.
fn with_placeholders(mut zone: Zone, plan: &Plan, denial: &Denial) -> Zone {
    let (keys, origin) = (keys_of(plan), zone.origin().to_buf());
    let dnskeys = keys.iter().map(|(role, algorithm)| {
        let public_key = vec![7; algorithm.dnskey_field_bytes() as usize];
        Dnskey::data_of(*role, algorithm.number.expect("it has a number"), &public_key)
    });
    let ttl = zone.soa().ttl;
    zone.apex_mut().put(RrSet::new(Type::DNSKEY, ttl, dnskeys));
    zone.add_denial(denial).expect("the hashes differ");
    let validity = Validity { inception: 1_800_000_000, expiration: 1_900_000_000, jitter: 0 };
    for node in zone.nodes_mut() {
        for set in Vec::from_iter(node.sets().iter().filter(|it| node.is_signed(it.rtype)).cloned())
        {
            let signers = keys.iter().filter(|(role, _)| role.signs(set.rtype == Type::DNSKEY));
            let signatures = Vec::from_iter(signers.map(|(_, algorithm)| {
                let number = algorithm.number.expect("it has a number");
                let header =
                    rrsig_header(number, 12_345, origin.name(), node.name(), &set, validity);
                [header, vec![7; algorithm.rrsig_field_bytes() as usize]].concat()
            }));
            node.put(RrSet::new(Type::RRSIG, set.ttl, signatures));
        }
    }
    zone
}

/// The size of a minimal response over TCP to a query with the DO bit.
fn response_bytes(authority: &Authority, name: Name<'_>, rtype: Type) -> u64 {
    let answer = authority.answer(name, rtype, Style { dnssec: true, minimal: true });
    let sets = answer.items.iter().map(|item| OutgoingRrSet {
        section: item.section,
        owner: item.owner.name(),
        records: &item.set,
        signatures: item.signatures.as_deref(),
        ttl: item.ttl,
        is_required: item.is_required,
    });
    let query = Query { id: 0, flags: 0, name, rtype, edns: Some(Edns::new(1232, true)), sk: None };
    let mut message = Vec::new();
    assert!(ResponseWriter::new(Transport::Tcp, 1232, flag::AA).write(&query, sets, &mut message));
    message.len() as u64
}

#[test]
fn forecast_sizes_equal_encoded_sizes() {
    let (mut random, catalogue) = (Rng::with_seed(1), Catalogue::builtin());
    let salted = Nsec3Parameters { iterations: 1, salt: vec![1, 2, 3] };
    for denial in [
        Denial::Nsec,
        Denial::Nsec3 { parameters: Nsec3Parameters::default(), opt_out: false },
        Denial::Nsec3 { parameters: salted, opt_out: true },
    ] {
        let mut unsigned = random_zone(&mut random);
        let stripped = strip(&mut unsigned);
        let outline = Outline::new(unsigned.clone(), &stripped, Some(&denial), &mut |_, _| {});
        let outline = outline.unwrap();
        for text in [
            "ecdsap256",
            "rsa2048",
            "csk=falcon512",
            "ksk=mldsa44,zsk=ed25519",
            "ecdsap256+mldsa44",
        ] {
            let plan = Plan::parse(text, &catalogue).unwrap();
            let forecast = outline.sizes(&plan, &Plan::Unsigned, &stripped, 1232, None);
            let signed = Authority::new(with_placeholders(unsigned.clone(), &plan, &denial));
            let (zone, case) = (signed.zone(), format!("{text} with {}", denial.name()));

            let mut file = String::new();
            zone.nodes().iter().for_each(|node| write_node(node, &mut file));
            assert_eq!(forecast.records, zone.count(|_| true), "{case}");
            assert_eq!(forecast.signatures, zone.count(|rtype| rtype == Type::RRSIG), "{case}");
            assert_eq!(forecast.wire_bytes, Outline::wire_bytes(zone), "{case}");
            assert_eq!(forecast.text_bytes, file.len() as u64, "{case}");

            let dnskey_response = response_bytes(&signed, zone.origin(), Type::DNSKEY);
            assert_eq!(forecast.dnskey_answers[0].bytes, dnskey_response, "{case}");
            assert_eq!(forecast.answers.len(), 4, "{case}");
            for example in
                forecast.answers.iter().flat_map(|it| [&it.smallest, &it.median, &it.largest])
            {
                let rtype = Type::parse(example.rtype.as_bytes()).unwrap();
                let encoded = response_bytes(&signed, name(&example.name).name(), rtype);
                assert_eq!(example.bytes, encoded, "{case}: {example:?}");
            }
        }
    }
}
