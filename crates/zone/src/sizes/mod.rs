//! The sizes of a zone and of its answers under a plan, without signing anything.
//!
//! The zone's answers are really encoded, with the records of its real NSEC or NSEC3 chain. The sizes
//! of keys and signatures are then added. That is exact, because nothing in their data is compressed.

mod answers;
mod chained;
mod keys;
mod ladders;
mod layout;
mod questions;
mod referral;
#[cfg(test)]
mod tests;
mod totals;

use dnsgauge_algorithms::Plan;
use dnsgauge_software::Server;
use dnsgauge_wire::{NameBuf, RrSet, Type};
use rayon::prelude::*;
use serde::Serialize;

use self::answers::Layouts;
pub use self::answers::{AnswerSizes, Example};
use self::chained::ChainedZone;
use self::keys::KeySet;
pub use self::keys::{KeySizes, Phase, plan_of_keys};
pub use self::ladders::LadderSizes;
use self::ladders::PerResponse;
use self::questions::Questions;
use self::totals::{Totals, base64_length};
use crate::dnssec::{Denial, DenialError, Stripped};
use crate::packed::PackedZone;
use crate::zone::Zone;

/// Progress is reported after this many names.
const BATCH: usize = 1 << 17;

/// The sizes in a zone that do not depend on the algorithm. They are measured once for all plans.
pub struct Outline {
    origin: NameBuf,
    /// The TTL of the DNSKEY RRset.
    key_ttl: u32,
    layouts: Layouts,
    totals: Totals,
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
    /// For Merkle tree ladders, the answers to each kind of asker.
    pub ladder: Option<LadderSizes>,
}

impl Outline {
    /// Measures a stripped zone. If `denial` is `None`, the zone stays unsigned.
    ///
    /// `progress` is told how many names are done, and how many there are.
    pub fn new(
        zone: Zone,
        stripped: &Stripped,
        denial: Option<&Denial>,
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<Self, DenialError> {
        Self::of_packed(&PackedZone::from(&zone), stripped, &[], denial, progress)
    }

    /// The same for a packed zone, whose apex also gets the RRsets `restored`.
    pub fn of_packed(
        zone: &PackedZone,
        stripped: &Stripped,
        restored: &[RrSet],
        denial: Option<&Denial>,
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<Self, DenialError> {
        let key_ttl = stripped.keys.as_ref().map_or(zone.soa().ttl, |keys| keys.ttl);
        let mut apex = zone.apex.clone();
        restored.iter().for_each(|set| apex.put(set.clone()));
        if denial.is_some() {
            // The RRset is empty, so that the bitmap lists DNSKEY and no size includes it.
            apex.put(RrSet::new(Type::DNSKEY, key_ttl, [[0; 0]; 0]));
        }
        let (chained, names) = (ChainedZone::new(zone, apex, denial)?, zone.entries().len());
        let join = |a: (Totals, Questions), b: (Totals, Questions)| (a.0 + b.0, a.1.join(b.1));
        let mut found = Default::default();
        for done in (0..names).step_by(BATCH) {
            progress(done, names);
            let tasks = zone.tasks(done..names.min(done + BATCH));
            let parts = tasks.fold(Default::default, |part, task| {
                let (totals, mut questions): (Totals, Questions) = part;
                questions.ask_names(&chained, task.clone());
                (totals + Totals::of_names(&chained, task), questions)
            });
            found = join(found, parts.reduce(Default::default, join));
        }
        let (totals, mut questions) = found;
        questions.ask_missing_names(&chained);
        let layouts = Layouts(questions.into_sorted());
        Ok(Self { origin: zone.origin().to_buf(), key_ttl, layouts, totals })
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
        match plan.ladders() {
            Some(mode) => {
                self.sizes_with_ladders((plan, mode), before, stripped, udp_limit, server)
            }
            None => self.sizes_of_constant_signatures(plan, before, stripped, udp_limit, server),
        }
    }

    fn sizes_of_constant_signatures(
        &self,
        plan: &Plan,
        before: &Plan,
        stripped: &Stripped,
        udp_limit: u64,
        server: Option<&Server>,
    ) -> ZoneSizes {
        let (keys, totals) = (self.keys(plan, stripped), self.totals);
        let without_signatures = totals.data + keys.dnskey_records();
        let mut sizes = ZoneSizes {
            signatures: 0,
            records: without_signatures.records,
            wire_bytes: without_signatures.wire_bytes,
            text_bytes: without_signatures.text_bytes,
            keys: keys.sizes(),
            dnskey_answers: keys.phases(&self.keys(before, stripped), udp_limit),
            answers: self.layouts.sizes(&keys, PerResponse::default(), udp_limit, server),
            ladder: None,
        };
        for (is_of_keys, rrsigs) in [(false, totals.zsk_signatures), (true, totals.ksk_signatures)]
        {
            for algorithm in keys.signers(is_of_keys) {
                let bytes = u64::from(algorithm.rrsig_field_bytes());
                let digits =
                    algorithm.number_in_records().unwrap_or(u8::MAX).to_string().len() as u64;
                sizes.signatures += rrsigs.records;
                sizes.wire_bytes += rrsigs.wire_bytes + rrsigs.records * bytes;
                sizes.text_bytes +=
                    rrsigs.text_bytes + rrsigs.records * (digits + base64_length(bytes));
            }
        }
        sizes.records += sizes.signatures;
        sizes
    }

    fn keys(&self, plan: &Plan, stripped: &Stripped) -> KeySet<'_> {
        KeySet::new(self.origin.name(), self.key_ttl, plan, stripped)
    }

    /// How many RRsets a ZSK signs, and how many a KSK does.
    pub fn signed_sets(&self) -> [u64; 2] {
        [self.totals.zsk_signatures.records, self.totals.ksk_signatures.records]
    }
}
