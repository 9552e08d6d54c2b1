//! Zones and questions from a seed.

use dnsgauge_wire::{Edns, Name, NameBuf, Type, USUAL_UDP_LIMIT};
use dnsgauge_zone::dnssec::{Denial, Nsec3Parameters};
use fastrand::Rng;
use indexmap::IndexMap;

use super::zones::{Hierarchy, UnsignedZone, below};
use crate::Question;

/// No resolver treats these specially, as they do `test.` and `example.`.
const TLDS: [&str; 2] = ["alfa", "bravo"];

/// The parameters of a generated hierarchy.
#[derive(Clone, Copy, Debug)]
pub struct HierarchySpec {
    /// Decides which zones are signed, and how.
    pub seed: u64,
    /// How many zones there are below the TLDs.
    pub zones: usize,
    /// How many hosts each has.
    pub hosts: usize,
    /// The probability that a zone is signed. The first always is, with NSEC.
    pub signed_share: f64,
}

pub fn zone_name(zone: usize) -> NameBuf {
    below(below(Name::ROOT, TLDS[zone % TLDS.len()]).name(), &format!("zone{zone}"))
}

pub fn host(zone: usize, host: usize) -> NameBuf {
    below(zone_name(zone).name(), &format!("host{host}"))
}

fn word(random: &mut Rng, length: usize) -> String {
    std::iter::repeat_with(|| random.lowercase()).take(length).collect()
}

fn nsec3(opt_out: bool) -> Denial {
    Denial::Nsec3 { parameters: Nsec3Parameters::default(), opt_out }
}

impl Hierarchy {
    /// A root, two TLDs and zones with the usual kinds of record.
    pub fn generate(spec: HierarchySpec) -> Self {
        let (mut random, mut zones) = (Rng::with_seed(spec.seed), IndexMap::new());
        for (tld, denial) in TLDS.into_iter().zip([nsec3(true), Denial::Nsec]) {
            zones.insert(below(Name::ROOT, tld), UnsignedZone::new(Some(denial)));
        }
        for zone in 0..spec.zones {
            let denial = if zone == 0 || random.bool() { Denial::Nsec } else { nsec3(false) };
            let mut draft = UnsignedZone::new(
                (zone == 0 || random.f64() < spec.signed_share).then_some(denial),
            );
            let (origin, first) = (zone_name(zone), host(zone, 0));
            let (apex, first) = (origin.name(), first.name().wire());
            // Some are hosted by the first zone's server, and so have no glue.
            let provider = zone_name(if random.u8(..5) == 0 { 0 } else { zone });
            draft.add(apex, Type::NS, below(provider.name(), "ns").name().wire());
            draft.add(apex, Type::MX, &[&[0, 10], first].concat());
            for _ in 0..random.u8(1..=4) {
                let length = random.u8(20..200);
                draft.add(
                    apex,
                    Type::TXT,
                    &[&[length], word(&mut random, length.into()).as_bytes()].concat(),
                );
            }
            draft.add(below(apex, "www").name(), Type::CNAME, first);
            if zone > 0 && random.u8(..10) == 0 {
                draft.add(below(apex, "*").name(), Type::A, &[192, 0, 2, 0]);
            }
            for number in 0..spec.hosts {
                let name = host(zone, number);
                draft.add(name.name(), Type::A, &[192, 0, 2, random.u8(1..255)]);
                if number % 4 == 0 && number < 64 {
                    draft.add(
                        name.name(),
                        Type::AAAA,
                        &(0x2001_0db8 << 96 | u128::from(random.u32(..))).to_be_bytes(),
                    );
                }
            }
            zones.insert(origin, draft);
        }
        Self::new(zones, (host(0, 0), Type::A))
    }
}

/// A number below `count`, by Zipf's law with an exponent of about one.
fn popular(random: &mut Rng, count: usize) -> usize {
    (((count + 1) as f64).powf(random.f64()) as usize).clamp(1, count) - 1
}

/// A mix like that from stub resolvers: mostly popular names, some absent types, and a few typing
/// errors.
pub fn normal_mix(spec: HierarchySpec, count: usize) -> Vec<Question> {
    let mut random = Rng::with_seed(!spec.seed);
    let question = |_| {
        let zone = popular(&mut random, spec.zones);
        let (apex, host) = (zone_name(zone), host(zone, popular(&mut random, spec.hosts)));
        let (name, rtype) = match random.u8(..100) {
            0..45 => (host, Type::A),
            45..65 => (host, Type::AAAA),
            65..80 => (below(apex.name(), "www"), Type::A),
            80..86 => (apex, Type::MX),
            86..92 => (apex, Type::TXT),
            roll => {
                let parent = apex.name().ancestors().nth(usize::from(roll.saturating_sub(97)));
                (below(parent.unwrap_or(Name::ROOT), &word(&mut random, 10)), Type::A)
            }
        };
        let edns = match random.u8(..10) {
            0..3 => None,
            roll => Some(Edns::new(USUAL_UDP_LIMIT, roll >= 8)),
        };
        Question { edns, ..Question::new(name, rtype) }
    };
    (0..count).map(question).collect()
}

/// Each host once, as far as there are enough, from all zones in turn and in a random order.
pub fn existing_names(spec: HierarchySpec, count: usize) -> Vec<Question> {
    let name = |number| host(number % spec.zones, number / spec.zones % spec.hosts);
    let mut questions = Vec::from_iter((0..count).map(|it| Question::new(name(it), Type::A)));
    Rng::with_seed(!spec.seed).shuffle(&mut questions);
    questions
}

/// For each of those hosts, a new name that only the host's own NSEC record denies.
pub fn missing_names(spec: HierarchySpec, count: usize) -> Vec<Question> {
    let question = |(number, host): (usize, Question)| {
        let host = host.name.name();
        // A hyphen sorts before the digits, so `host1-5` lies between `host1` and `host10`.
        let label = format!("{}-{number}", String::from_utf8_lossy(host.first_label()));
        Question::new(below(host.parent().unwrap_or(Name::ROOT), &label), Type::A)
    };
    existing_names(spec, count).into_iter().enumerate().map(question).collect()
}
