//! The tree and the queries of Curtmola, Del Sorbo and Ateniese (2005), sections 4.1 and 4.4.1.

use dnsgauge_wire::{Name, NameBuf, Type};
use dnsgauge_zone::dnssec::Denial;
use fastrand::Rng;

use super::zones::{Hierarchy, UnsignedZone, below};
use crate::Question;

/// `univ.edu.`, or the zone of that name below it.
pub fn paper_zone(label: Option<&str>) -> NameBuf {
    let university = below(below(Name::ROOT, "edu").name(), "univ");
    label.map_or(university.clone(), |label| below(university.name(), label))
}

/// A host of `ee.univ.edu.`, which all queries are for.
pub fn paper_host(number: usize) -> NameBuf {
    below(paper_zone(Some("ee")).name(), &format!("host{number}"))
}

impl Hierarchy {
    /// Three zones with two servers each, and two MX records at every tenth host.
    pub(crate) fn of_paper(hosts: usize) -> Self {
        let mut zones = [(below(Name::ROOT, "edu"), UnsignedZone::new(Some(Denial::Nsec)))]
            .into_iter()
            .collect::<indexmap::IndexMap<_, _>>();
        for origin in [None, Some("cs"), Some("ee")].map(paper_zone) {
            let (mut draft, apex) = (UnsignedZone::new(Some(Denial::Nsec)), origin.name());
            let host = |number: usize| below(apex, &format!("host{number}"));
            for server in ["ns1", "ns2"] {
                draft.add(apex, Type::NS, below(apex, server).name().wire());
            }
            // A lame delegation: its server answers with an upward referral.
            draft.add(
                below(apex, "lame").name(),
                Type::NS,
                below(paper_zone(None).name(), "ns1").name().wire(),
            );
            for number in 0..hosts {
                let name = host(number);
                draft.add(name.name(), Type::A, &(0x0a00_0000 + number as u32).to_be_bytes());
                if number % 10 == 0 {
                    for (preference, exchange) in [(10, host(0)), (20, host(hosts - 1))] {
                        draft.add(
                            name.name(),
                            Type::MX,
                            &[&[0, preference], exchange.name().wire()].concat(),
                        );
                    }
                    draft.add(
                        name.name(),
                        Type::AAAA,
                        &(0x2001_0db8 << 96 | number as u128).to_be_bytes(),
                    );
                }
            }
            zones.insert(origin, draft);
        }
        Self::new(zones, (paper_host(0), Type::A))
    }
}

/// The paper's table 5 in hundredths of a percent, with A in place of PTR. The columns are answers,
/// NODATA, NXDOMAIN and failures.
const MIX: [(Type, [u32; 4]); 3] = [
    (Type::A, [5526 + 1535, 0, 497 + 102, 21 + 23]),
    (Type::MX, [597, 111, 8, 15]),
    (Type::AAAA, [61, 1148, 155, 152]),
];

/// As many queries as there are hosts, with the types and outcomes of tables 4 and 5.
pub fn paper_mix(hosts: usize, seed: u64) -> Vec<Question> {
    let (mut random, zone) = (Rng::with_seed(seed), paper_zone(Some("ee")));
    let cases =
        MIX.iter().flat_map(|(rtype, shares)| (0..).zip(shares).map(move |it| (*rtype, it)));
    let cases = Vec::from_iter(cases.flat_map(|(rtype, (outcome, &share))| {
        std::iter::repeat_n((rtype, outcome), share as usize)
    }));
    let question = |number: usize| {
        let (rtype, outcome) = cases[random.usize(..cases.len())];
        let name = match outcome {
            0 if rtype == Type::A => paper_host(number),
            0 => paper_host(number / 10 * 10),
            1 => paper_host((number | 1).min(hosts - 1)),
            2 => below(zone.name(), &format!("host{number}x")),
            _ => below(below(zone.name(), "lame").name(), &format!("host{number}")),
        };
        Question::new(name, rtype)
    };
    (0..hosts).map(question).collect()
}
