//! The sizes of a zone and of its answers under a plan, without signing anything.
//!
//! The zone gets its real NSEC or NSEC3 chain, and its answers are really encoded. The sizes of
//! keys and signatures are then added. That is exact, because nothing in their data is compressed.

mod answers;
mod keys;
mod layout;

use dnsgauge_algorithms::Plan;
use dnsgauge_software::Server;
use dnsgauge_wire::{Name, RrSet, Type, Validity, rrsig_header};
use rayon::prelude::*;
use serde::Serialize;

use self::answers::Layouts;
pub use self::answers::{AnswerSizes, Example};
use self::keys::KeySet;
pub use self::keys::{KeySizes, Phase, plan_of_keys};
use crate::answer::{Authority, Style};
use crate::dnssec::{Denial, DenialError, Stripped};
use crate::text::{write_node, write_record};
use crate::{Node, Zone};

/// Progress is reported after this many names.
const BATCH: usize = 8192;

/// The sizes in a zone that do not depend on the algorithm. They are measured once for all plans.
pub struct Outline {
    authority: Authority,
    layouts: Layouts,
    totals: Totals,
}

/// Sums over a zone.
#[derive(Clone, Copy, Default)]
struct Totals {
    records: u64,
    wire_bytes: u64,
    text_bytes: u64,
    /// The first row is for RRsets that a ZSK signs, and the second for those that a KSK signs.
    /// Each holds the number of RRsets, and the wire and text bytes of one RRSIG over each of them.
    /// Those bytes leave out the signature and the digits of the algorithm number.
    signed: [[u64; 3]; 2],
}

/// The sizes of a zone under one plan.
#[derive(Clone, Debug, Serialize)]
pub struct ZoneSizes {
    /// The number of RRSIG records.
    pub signatures: u64,
    /// The number of all records.
    pub records: u64,
    /// The size of all records without compression.
    pub wire_bytes: u64,
    /// The size of the file that `zone sign` writes, with key tags of five digits.
    pub text_bytes: u64,
    /// The sizes of each key.
    pub keys: Vec<KeySizes>,
    /// The DNSKEY answer in the steady state, and in each phase of each rollover.
    pub dnskey_answers: Vec<Phase>,
    /// The other answers.
    pub answers: Vec<AnswerSizes>,
}

impl Outline {
    /// Measures a stripped zone. If `denial` is `None`, the zone stays unsigned.
    ///
    /// `progress` is told how many names are done, and how many there are.
    pub fn new(
        mut zone: Zone,
        stripped: &Stripped,
        denial: Option<&Denial>,
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<Self, DenialError> {
        if let Some(denial) = denial {
            // The RRset is empty, so that the bitmap lists DNSKEY and no size includes it.
            let ttl = stripped.keys.as_ref().map_or(zone.soa().ttl, |keys| keys.ttl);
            zone.nodes[0].put(RrSet::new(Type::DNSKEY, ttl, [[0; 0]; 0]));
            zone.add_denial(denial)?;
        }
        let (authority, style) =
            (Authority::new(zone), Style { dnssec: denial.is_some(), minimal: false });
        let (zone, mut totals, mut layouts) =
            (authority.zone(), Totals::default(), Layouts::default());
        for (done, batch) in (0..).step_by(BATCH).zip(zone.nodes().chunks(BATCH)) {
            progress(done, zone.nodes().len());
            let parts = batch
                .par_iter()
                .map_init(String::new, |text, node| Totals::of(node, zone.origin(), text));
            totals = totals.plus(parts.reduce(Totals::default, Totals::plus));
            layouts = layouts.join(Layouts::of_names(&authority, batch, style));
        }
        layouts.add_missing_names(&authority, style);
        Ok(Self { layouts, authority, totals })
    }

    /// The size of a zone's records without compression.
    pub fn wire_bytes(zone: &Zone) -> u64 {
        let sizes = zone
            .nodes()
            .iter()
            .flat_map(|node| node.sets().iter().map(|set| set.wire_bytes(node.name())));
        sizes.sum::<usize>() as u64
    }

    /// The sizes under a plan. An algorithm rollover starts from the plan `before`. Answers are
    /// those of `server` with its default settings, or else minimal responses.
    pub fn sizes(
        &self,
        plan: &Plan,
        before: &Plan,
        stripped: &Stripped,
        udp_limit: u64,
        server: Option<&Server>,
    ) -> ZoneSizes {
        let (zone, totals) = (self.authority.zone(), self.totals);
        let keys = KeySet::new(zone, plan, stripped);
        let [key_records, key_wire, key_text] = keys.record_totals();
        let mut sizes = ZoneSizes {
            signatures: 0,
            records: totals.records + key_records,
            wire_bytes: totals.wire_bytes + key_wire,
            text_bytes: totals.text_bytes + key_text,
            keys: keys.sizes(),
            dnskey_answers: keys.phases(&KeySet::new(zone, before, stripped), udp_limit),
            answers: self.layouts.sizes(&keys, udp_limit, server),
        };
        for (is_of_keys, [count, wire, text]) in [false, true].into_iter().zip(totals.signed) {
            for algorithm in keys.signers(is_of_keys) {
                let bytes = u64::from(algorithm.rrsig_field_bytes());
                let digits =
                    algorithm.number_in_records().unwrap_or(u8::MAX).to_string().len() as u64;
                sizes.signatures += count;
                sizes.wire_bytes += wire + count * bytes;
                sizes.text_bytes += text + count * (digits + bytes.div_ceil(3) * 4);
            }
        }
        sizes.records += sizes.signatures;
        sizes
    }

    /// How many RRsets a ZSK signs, and how many a KSK does.
    pub fn signed_sets(&self) -> [u64; 2] {
        self.totals.signed.map(|signed| signed[0])
    }
}

impl Totals {
    fn of(node: &Node, origin: Name<'_>, text: &mut String) -> Self {
        text.clear();
        write_node(node, text);
        let mut totals = Self { text_bytes: text.len() as u64, ..Self::default() };
        for set in node.sets() {
            totals.records += set.records().count() as u64;
            totals.wire_bytes += set.wire_bytes(node.name()) as u64;
            if node.is_signed(set.rtype) {
                let validity = Validity { inception: 0, expiration: 0, jitter: 0 };
                let mut data = rrsig_header(0, u16::MAX, origin, node.name(), set, validity);
                let wire = node.name().wire().len() + 10 + data.len();
                // An empty signature cannot be written as text, so three bytes stand in. Their four
                // characters, and the one of the algorithm number, are subtracted below.
                data.extend([0; 3]);
                text.clear();
                write_record(node.name(), set.ttl, Type::RRSIG, &data, text);
                let sums = &mut totals.signed
                    [usize::from(set.rtype.is_signed_by_ksk() && node.name() == origin)];
                sums.iter_mut()
                    .zip([1, wire, text.len() - 5])
                    .for_each(|(sum, more)| *sum += more as u64);
            }
        }
        totals
    }

    fn plus(mut self, other: Self) -> Self {
        self.records += other.records;
        self.wire_bytes += other.wire_bytes;
        self.text_bytes += other.text_bytes;
        let sums = self.signed.as_flattened_mut().iter_mut();
        sums.zip(other.signed.as_flattened()).for_each(|(sum, more)| *sum += more);
        self
    }
}
