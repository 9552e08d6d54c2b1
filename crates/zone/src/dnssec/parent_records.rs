//! CDS and CDNSKEY records, by which a zone tells its parent which DS records it wants (RFC 7344).

use dnsgauge_wire::{Name, RrSet, Type};

use super::keys::Dnskey;

/// One CDS or CDNSKEY record.
#[derive(Clone, Copy)]
pub struct ParentRecord<'a> {
    /// CDS or CDNSKEY.
    pub rtype: Type,
    /// The data of the record.
    pub data: &'a [u8],
}

impl<'a> ParentRecord<'a> {
    /// The two types.
    pub const TYPES: [Type; 2] = [Type::CDS, Type::CDNSKEY];

    /// Each record of a CDS or CDNSKEY RRset.
    pub fn all_of(set: &'a RrSet) -> impl Iterator<Item = Self> {
        set.records().map(|data| Self { rtype: set.rtype, data })
    }

    /// Its algorithm number.
    pub fn number(self) -> Option<u8> {
        self.data.get(if self.rtype == Type::CDS { 2 } else { 3 }).copied()
    }

    /// Whether it asks the parent to delete the DS RRset, and so refers to no key (RFC 8078 §4).
    pub fn is_delete(self) -> bool {
        self.number() == Some(0)
    }

    /// Whether it refers to this key. For an unknown digest type, only the key tag and the
    /// algorithm are compared.
    pub fn names(self, origin: Name<'_>, key: Dnskey<'_>) -> bool {
        match (self.rtype, self.data) {
            (Type::CDS, &[high, low, number, digest_type, ..]) => {
                (u16::from_be_bytes([high, low]), number) == (key.tag(), key.number())
                    && key.ds(origin, digest_type).is_none_or(|ds| ds == self.data)
            }
            _ => self.data == key.data(),
        }
    }
}
