//! The number and the size of a zone's records, apart from what depends on the algorithm.

use std::ops::Add;

use dnsgauge_wire::{Name, RECORD_FIELDS_BYTES, RrSet, Type, Validity, rrsig_header};

use crate::node::Node;
use crate::text::{write_node, write_record};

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

impl Totals {
    /// Measures one name. `scratch` saves an allocation for each name.
    pub fn of(node: &Node, origin: Name<'_>, scratch: &mut String) -> Self {
        let mut totals = Self::default();
        scratch.clear();
        write_node(node, scratch);
        totals.data.text_bytes = scratch.len() as u64;
        for set in node.sets() {
            totals.data.records += set.records().count() as u64;
            totals.data.wire_bytes += set.wire_bytes(node.name()) as u64;
            if node.is_signed(set.rtype) {
                let by_ksk = set.rtype.is_signed_by_ksk() && node.name() == origin;
                let sum =
                    if by_ksk { &mut totals.ksk_signatures } else { &mut totals.zsk_signatures };
                *sum = *sum + bare_rrsig(origin, node.name(), set, scratch);
            }
        }
        totals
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

/// Measures the part of an RRSIG over an RRset that is the same for every algorithm.
fn bare_rrsig(origin: Name<'_>, owner: Name<'_>, set: &RrSet, scratch: &mut String) -> Tally {
    let validity = Validity { inception: 0, expiration: 0, jitter: 0 };
    let mut data = rrsig_header(0, u16::MAX, origin, owner, set, validity);
    let wire_bytes = (owner.wire().len() + RECORD_FIELDS_BYTES + data.len()) as u64;
    // An empty signature cannot be written as text, so three bytes stand in. Their characters, and
    // the one digit of algorithm 0, are subtracted again.
    data.extend([0; 3]);
    scratch.clear();
    write_record(owner, set.ttl, Type::RRSIG, &data, scratch);
    Tally { records: 1, wire_bytes, text_bytes: scratch.len() as u64 - base64_length(3) - 1 }
}
