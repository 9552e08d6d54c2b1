//! The sizes of keys, and of the DNSKEY answer through rollovers (RFC 6781 §4.1).

use dnsgauge_algorithms::{Algorithm, KeyScheme, Plan};
use dnsgauge_wire::{HEADER_BYTES, Name, OPT_BYTES, RECORD_FIELDS_BYTES, RrSet};
use serde::Serialize;

use super::totals::{Tally, base64_length};
use crate::dnssec::{Dnskey, Role, Stripped, keys_of};
use crate::text::key_file;

/// The size of the header, the QTYPE and QCLASS, and the OPT record.
const FRAME_BYTES: u64 = (HEADER_BYTES + 4 + OPT_BYTES) as u64;

const RECORD_FIELDS: u64 = RECORD_FIELDS_BYTES as u64;

/// The size of the fields before a DNSKEY's public key, and before an RRSIG's signer name.
const DNSKEY_FIELDS: u64 = 4;
const RRSIG_FIELDS: u64 = 18;

/// The sizes of one key.
#[derive(Clone, Debug, Serialize)]
pub struct KeySizes {
    /// What the key signs.
    pub role: Role,
    /// The name of its algorithm.
    pub algorithm: String,
    /// The size of its `.key` file.
    pub public_file_bytes: u64,
    /// The size of its `.private` file, which is unknown if dnsgauge has no code for the algorithm.
    pub private_file_bytes: Option<u64>,
    /// The size of its DNSKEY record in a message.
    pub dnskey_record_bytes: u64,
    /// The size of one of its RRSIG records in a message.
    pub rrsig_record_bytes: u64,
}

/// The DNSKEY answer in the steady state, or in one phase of a rollover.
#[derive(Clone, Debug, Serialize)]
pub struct Phase {
    /// `steady`, or what is rolled: `zsk`, `ksk` or `algorithm`.
    pub rollover: &'static str,
    /// The step that has just been taken.
    pub phase: &'static str,
    /// The size of the answer.
    pub bytes: u64,
    /// Whether that is within the UDP limit.
    pub fits_udp: bool,
    /// Whether the answer fits in 65,535 bytes.
    pub deliverable: bool,
}

/// Describes a zone's keys as a plan, from its first KSK and its first ZSK of each algorithm.
///
/// Returns `None` if the algorithm of a key is unknown.
pub fn plan_of_keys<'a>(keys: impl Iterator<Item = &'a [u8]>) -> Option<Plan> {
    let keys = keys.filter_map(Dnskey::new).map(|key| Some((key, key.algorithm()?)));
    let (keys, mut schemes) = (keys.collect::<Option<Vec<_>>>()?, Vec::new());
    for (_, algorithm) in &keys {
        let first = |is_ksk| {
            let is_it = |key: &&(Dnskey<'_>, Algorithm)| {
                key.0.is_entry_point() == is_ksk && key.1.is_like(algorithm)
            };
            keys.iter().find(is_it).map(|key| Box::new(key.1.clone()))
        };
        let scheme = match (first(true), first(false)) {
            (Some(ksk), Some(zsk)) if ksk == zsk => KeyScheme::Single(ksk),
            (Some(ksk), Some(zsk)) => KeyScheme::Split { ksk, zsk },
            (ksk, zsk) => KeyScheme::Combined(ksk.or(zsk)?),
        };
        schemes.extend((!schemes.contains(&scheme)).then_some(scheme));
    }
    Some(if schemes.is_empty() { Plan::Unsigned } else { Plan::Signed(schemes) })
}

/// The keys of one zone under one plan.
pub(super) struct KeySet<'a> {
    origin: Name<'a>,
    ttl: u32,
    keys: Vec<(Role, Algorithm)>,
    /// The RDATA sizes of the keys that are published and sign nothing.
    others: Vec<u64>,
}

impl<'a> KeySet<'a> {
    /// The plan `current` keeps all the zone's own keys. Any other plan replaces them.
    pub fn new(origin: Name<'a>, ttl: u32, plan: &Plan, stripped: &Stripped) -> Self {
        let (keys, others) = match plan {
            Plan::Current if stripped.was_signed => {
                let signing =
                    stripped.roles().filter_map(|(key, role)| Some((role?, key.algorithm()?)));
                let published = stripped.roles().filter(|key| key.1.is_none());
                (signing.collect(), published.map(|key| key.0.data()).collect())
            }
            Plan::Current => (Vec::new(), stripped.keys.iter().flat_map(RrSet::records).collect()),
            _ => {
                let signing =
                    keys_of(plan).into_iter().map(|(role, algorithm)| (role, algorithm.clone()));
                (signing.collect(), Vec::new())
            }
        };
        Self { origin, ttl, keys, others: others.iter().map(|data| data.len() as u64).collect() }
    }

    /// The algorithm of each signature over an RRset of keys, if `is_of_keys` is true, or else over
    /// any other RRset.
    pub fn signers(&self, is_of_keys: bool) -> impl Iterator<Item = &Algorithm> {
        self.keys.iter().filter(move |key| key.0.signs(is_of_keys)).map(|key| &key.1)
    }

    /// The size of an RRSIG record without its owner name.
    pub fn signature_bytes(&self, algorithm: &Algorithm) -> u64 {
        RECORD_FIELDS
            + RRSIG_FIELDS
            + self.origin.wire().len() as u64
            + u64::from(algorithm.rrsig_field_bytes())
    }

    /// For an RRset of data and for one of keys: the number of its RRSIGs, and their size without
    /// their owner names.
    pub fn signatures(&self) -> [(u64, u64); 2] {
        [false, true].map(|is_of_keys| {
            let add = |sum: (u64, u64), it| (sum.0 + 1, sum.1 + self.signature_bytes(it));
            self.signers(is_of_keys).fold((0, 0), add)
        })
    }

    /// The number and the size of the DNSKEY records.
    pub fn dnskey_records(&self) -> Tally {
        let record = |data: u64, algorithm: u8| {
            let start = format!("{}\t{}\tIN\tDNSKEY\t256 3 {algorithm} \n", self.origin, self.ttl);
            Tally {
                records: 1,
                wire_bytes: self.origin.wire().len() as u64 + RECORD_FIELDS + data,
                text_bytes: start.len() as u64 + base64_length(data - DNSKEY_FIELDS),
            }
        };
        let own = self.keys.iter().map(|(_, key)| {
            let data = DNSKEY_FIELDS + u64::from(key.dnskey_field_bytes());
            record(data, key.number_in_records().unwrap_or(u8::MAX))
        });
        // Only the sizes of other signers' keys are kept, so their algorithm is taken as P-256.
        let others = self.others.iter().map(|&data| record(data, 13));
        own.chain(others).fold(Tally::default(), |sum, it| sum + it)
    }

    pub fn sizes(&self) -> Vec<KeySizes> {
        let sizes = |&(role, ref algorithm): &(Role, Algorithm)| {
            // A three-byte key stands in, because the real one may be too large for a record.
            let data =
                Dnskey::data_of(role, algorithm.number_in_records().unwrap_or(u8::MAX), &[0x40; 3]);
            let around = key_file::public_text(self.origin, role, &data, &algorithm.name).len()
                as u64
                - base64_length(3);
            KeySizes {
                role,
                algorithm: algorithm.name.clone(),
                public_file_bytes: around + base64_length(algorithm.dnskey_field_bytes().into()),
                private_file_bytes: key_file::private_bytes(algorithm),
                dnskey_record_bytes: self.key_bytes(algorithm),
                rrsig_record_bytes: self.owner_bytes() + self.signature_bytes(algorithm),
            }
        };
        self.keys.iter().map(sizes).collect()
    }

    pub fn phases(&self, before: &Self, udp_limit: u64) -> Vec<Phase> {
        let frame = FRAME_BYTES + self.origin.wire().len() as u64;
        let published = |keys: &Self| {
            keys.others.iter().map(|data| self.owner_bytes() + RECORD_FIELDS + data).sum::<u64>()
        };
        let (new, old) = (self.bytes_of(|_| true), before.bytes_of(|_| true));
        let (zsk, ksk) =
            (self.bytes_of(|role| role == Role::Zsk), self.bytes_of(|role| role != Role::Zsk));
        let rolls_algorithm = old > 0 && !(self.has_all_of(before) && before.has_all_of(self));
        // The keys of an algorithm that stays are published only once.
        let leaving = before.keys.iter().filter(|key| !self.keeps(key));
        let both = new
            + Self { keys: leaving.cloned().collect(), others: Vec::new(), ..*before }
                .bytes_of(|_| true);
        let phases = [
            ("steady", "one set of keys", new, true),
            ("zsk", "new key published", new + zsk, zsk > 0),
            ("zsk", "new key signs", new + zsk, zsk > 0),
            ("ksk", "both keys sign", new + ksk, true),
            ("ksk", "DS changed", new + ksk, true),
            ("algorithm", "new signatures", old, rolls_algorithm),
            ("algorithm", "new keys", both, rolls_algorithm),
            ("algorithm", "DS changed", both, rolls_algorithm),
            ("algorithm", "old keys removed", new, rolls_algorithm),
        ];
        let phases = phases.into_iter().filter(|phase| phase.3 && new > 0).map(
            |(rollover, phase, bytes, _)| {
                let has_old_keys = rollover == "algorithm" && phase != "old keys removed";
                let bytes = frame
                    + bytes
                    + published(self).max(published(before) * u64::from(has_old_keys));
                Phase {
                    rollover,
                    phase,
                    bytes,
                    fits_udp: bytes <= udp_limit,
                    deliverable: bytes <= u16::MAX.into(),
                }
            },
        );
        phases.collect()
    }

    fn has_all_of(&self, other: &Self) -> bool {
        other.keys.iter().all(|key| self.has(key))
    }

    /// Whether an old key can stay in its role.
    fn keeps(&self, key: &(Role, Algorithm)) -> bool {
        self.keys.iter().any(|own| own.0 == key.0 && own.1.name == key.1.name)
    }

    fn has(&self, key: &(Role, Algorithm)) -> bool {
        self.keys.iter().any(|own| own.1.name == key.1.name && own.1.is_like(&key.1))
    }

    /// The bytes that the keys with some roles, and their signatures, add to the DNSKEY answer.
    fn bytes_of(&self, wanted: fn(Role) -> bool) -> u64 {
        let signature = |role: Role, algorithm| {
            u64::from(role.signs(true)) * (self.owner_bytes() + self.signature_bytes(algorithm))
        };
        self.keys
            .iter()
            .filter(|key| wanted(key.0))
            .map(|&(role, ref it)| self.key_bytes(it) + signature(role, it))
            .sum()
    }

    fn key_bytes(&self, algorithm: &Algorithm) -> u64 {
        self.owner_bytes()
            + RECORD_FIELDS
            + DNSKEY_FIELDS
            + u64::from(algorithm.dnskey_field_bytes())
    }

    /// The size of the apex name in a record: a compression pointer, or the root's one byte.
    fn owner_bytes(&self) -> u64 {
        self.origin.wire().len().min(2) as u64
    }
}
