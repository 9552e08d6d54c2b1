//! The packed zone and its short cuts, against a zone that really has its chain.

use dnsgauge_wire::{Name, NameBuf, RrSet, Type};
use fastrand::Rng;

use super::chained::{ChainedZone, View, is_plain_delegation};
use super::layout::Layout;
use super::referral::Referrals;
use crate::Zone;
use crate::answer::{Authority, Style, answer};
use crate::dnssec::{Denial, Nsec3Parameters};
use crate::packed::PackedZone;
use crate::text::{NoIncludes, read_records};

/// Few labels make the names meet: as glue, as siblings, below cuts and as empty non-terminals.
fn random_zone(random: &mut Rng, origin: Name<'_>) -> Zone {
    let name = |random: &mut Rng| {
        let labels = ["a", "B", "b", "long-label", "c", "d", "*", r"\000"];
        Vec::from_iter((0..random.usize(1..4)).map(|_| labels[random.usize(..8)])).join(".")
    };
    let mut text = String::from("@ SOA a b 1 2 3 4 5\n@ NS a\n@ A 192.0.2.1\n");
    for _ in 0..random.usize(1..60) {
        let (owner, target) = (name(random), name(random));
        text += &match random.u8(..20) {
            0..5 => format!("{owner} NS {target}\n{target} A 192.0.2.1\n"),
            5..8 => format!("{owner} NS ns.{owner}\nns.{owner} AAAA ::1\n{owner} NS {target}\n"),
            8..11 => format!("{owner} NS {target}.elsewhere.\n{owner} DS 1 13 9 ab\n"),
            11..13 => format!("{owner} NS @\n"),
            13..16 => format!("{owner} AAAA ::1\n{owner} AAAA ::2\n"),
            16 => format!("{owner} CAA 0 issue a\n"),
            17 => format!("{owner} DNAME {target}\n"),
            _ => format!("{owner} CNAME {target}\n"),
        };
    }
    let records = read_records("", text.as_bytes(), Some(origin), Some(60), &mut NoIncludes);
    Zone::new(records.unwrap(), None).unwrap().0
}

#[test]
fn every_layout_is_that_of_a_zone_with_its_chain() {
    let (mut random, mut short_cuts) = (Rng::with_seed(1), 0);
    let parameters = Nsec3Parameters { iterations: 1, salt: vec![7] };
    let nsec3 = |opt_out| Some(Denial::Nsec3 { parameters: parameters.clone(), opt_out });
    for round in 0..400 {
        let denial = [None, Some(Denial::Nsec), nsec3(false), nsec3(true)][round % 4].clone();
        let origin: NameBuf = [".", "Example", "co.example"][round % 3].parse().unwrap();
        let (origin, style) = (origin.name(), Style { dnssec: denial.is_some(), minimal: false });
        let mut zone = random_zone(&mut random, origin);
        zone.apex_mut().put(RrSet::new(Type::DNSKEY, 60, [[1; 4]]));
        let packed = PackedZone::from(&zone);
        let chained = ChainedZone::new(&packed, packed.apex.clone(), denial.as_ref()).unwrap();
        denial.iter().for_each(|denial| zone.add_denial(denial).unwrap());
        let (real, view) = (Authority::new(zone), View::new(&chained));
        let expected = |name: Name<'_>, rtype| {
            Layout::of(&real.answer(name, rtype, style), (name, rtype), origin)
        };

        for (at, &entry) in packed.entries().iter().enumerate() {
            let name = packed.run(at).owner;
            if is_plain_delegation(entry) {
                let mut referrals = Referrals::new();
                assert!(
                    *referrals.layout(&chained, at) == expected(name, Type::A),
                    "{round} {name}"
                );
                short_cuts += 1;
            }
            let below = name.child(b"missing").unwrap();
            for (name, rtype) in [(name, Type::AAAA), (name, Type::NS), (below.name(), Type::A)] {
                let found = Layout::of(&answer(&view, name, rtype, style), (name, rtype), origin);
                assert!(found == expected(name, rtype), "{round} {name} {rtype}");
            }
        }
    }
    assert!(short_cuts > 1000, "{short_cuts}");
}
