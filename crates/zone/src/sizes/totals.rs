//! The number and the size of a zone's records, apart from what depends on the algorithm.

use std::ops::{Add, Range, Sub};

use dnsgauge_wire::{Name, RECORD_FIELDS_BYTES, Type};

use super::chained::{Chain, ChainedZone};
use crate::dnssec::{Hash, hashed_owner};
use crate::node::Status;
use crate::text::{name_length, type_length, write_data};

/// A number of records, and their size.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub records: u64,
    /// The size without compression.
    pub wire_bytes: u64,
    /// The size in a zone file.
    pub text_bytes: u64,
}

/// Sums over some names of a zone.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// The records other than DNSKEY and RRSIG.
    pub data: Tally,
    /// One RRSIG for each RRset that a ZSK signs, without its signature and, in text, without its
    /// algorithm number.
    pub zsk_signatures: Tally,
    /// The same for the RRsets that a KSK signs.
    pub ksk_signatures: Tally,
}

/// The size of a part of a record, without compression and in a zone file.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub wire_bytes: u64,
    text_bytes: u64,
}

/// What the sizes of a name's records depend on.
#[derive(Clone, Copy)]
struct Owner {
    name: Size,
    /// The Labels field of its RRSIGs.
    labels: u32,
    status: Status,
    is_apex: bool,
    /// The signer's name in its RRSIGs.
    origin: Size,
}

impl Totals {
    /// Measures some names, with their records in the chain.
    pub(super) fn of_names(chained: &ChainedZone<'_>, names: Range<usize>) -> Self {
        let (zone, origin) = (chained.zone, Size::of_name(chained.zone.origin()));
        let owner_of = |name: Name<'_>, labels: u8, status, is_apex| {
            let labels = u32::from(labels) - u32::from(name.is_wildcard());
            Owner { name: Size::of_name(name), labels, status, is_apex, origin }
        };
        let hashed = hashed_owner(&Hash::default(), zone.origin()).ok().map(|name| {
            owner_of(name.name(), zone.entries()[0].labels + 1, Status::Authoritative, false)
        });
        let (mut totals, mut text) = (Self::default(), String::new());
        for at in names {
            let entry = zone.entries()[at];
            let owner = owner_of(zone.run(at).owner, entry.labels, entry.status, at == 0);
            if at == 0 {
                for set in chained.apex.sets().iter().filter(|set| set.rtype != Type::NSEC) {
                    let data = set.records().map(|data| Size::of_data(set.rtype, data, &mut text));
                    totals.add_set(owner, set.rtype, set.ttl, data);
                }
            } else {
                for (first, set) in zone.sets(at) {
                    let data = set.records().map(|it| Size::of_data(it.rtype, it.data, &mut text));
                    totals.add_set(owner, first.rtype, first.ttl, data);
                }
            }
            match (chained.link_size(at), &chained.chain, hashed) {
                (Some(link), Some(Chain::Nsec3(_)), Some(hashed)) => {
                    totals.add_set(hashed, Type::NSEC3, chained.ttl, [link]);
                }
                (Some(link), ..) => totals.add_set(owner, Type::NSEC, chained.ttl, [link]),
                (None, ..) => {}
            }
        }
        totals
    }

    fn add_set(
        &mut self,
        owner: Owner,
        rtype: Type,
        ttl: u32,
        data: impl IntoIterator<Item = Size>,
    ) {
        let type_text = type_length(rtype) as u64;
        // A line is the owner, the TTL, IN, the type and the data, with four tabs and its ending.
        let record = |type_text: u64, data: Size| Tally {
            records: 1,
            wire_bytes: owner.name.wire_bytes + RECORD_FIELDS_BYTES as u64 + data.wire_bytes,
            text_bytes: owner.name.text_bytes + digits(ttl) + 2 + type_text + data.text_bytes + 5,
        };
        self.data = data.into_iter().fold(self.data, |sum, data| sum + record(type_text, data));
        if owner.status.is_signed(rtype) {
            // Two times of 14 digits, a key tag of five, and eight spaces (RFC 4034 §3.2).
            let text_bytes = type_text + digits(owner.labels) + digits(ttl) + 2 * 14 + 5 + 8;
            let fields = Size { wire_bytes: 18, text_bytes };
            let by_ksk = owner.is_apex && rtype.is_signed_by_ksk();
            let sum = if by_ksk { &mut self.ksk_signatures } else { &mut self.zsk_signatures };
            *sum = *sum + record("RRSIG".len() as u64, fields + owner.origin);
        }
    }
}

impl Size {
    pub fn of_name(name: Name<'_>) -> Self {
        Self { wire_bytes: name.wire().len() as u64, text_bytes: name_length(name) as u64 }
    }

    /// Measures the data of a record. `scratch` saves an allocation for each.
    pub fn of_data(rtype: Type, data: &[u8], scratch: &mut String) -> Self {
        if rtype == Type::NS
            && let Some((name, [])) = Name::split(data)
        {
            return Self::of_name(name);
        }
        scratch.clear();
        write_data(rtype, data, scratch);
        Self { wire_bytes: data.len() as u64, text_bytes: scratch.len() as u64 }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            wire_bytes: self.wire_bytes + other.wire_bytes,
            text_bytes: self.text_bytes + other.text_bytes,
        }
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            wire_bytes: self.wire_bytes - other.wire_bytes,
            text_bytes: self.text_bytes - other.text_bytes,
        }
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            records: self.records + other.records,
            wire_bytes: self.wire_bytes + other.wire_bytes,
            text_bytes: self.text_bytes + other.text_bytes,
        }
    }
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            data: self.data + other.data,
            zsk_signatures: self.zsk_signatures + other.zsk_signatures,
            ksk_signatures: self.ksk_signatures + other.ksk_signatures,
        }
    }
}

/// The length of this many bytes in base64.
pub fn base64_length(bytes: u64) -> u64 {
    bytes.div_ceil(3) * 4
}

fn digits(number: u32) -> u64 {
    u64::from(number.checked_ilog10().unwrap_or(0)) + 1
}
