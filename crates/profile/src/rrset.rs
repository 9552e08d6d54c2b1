//! The sizes of one RRset in a response, and why the server sent it.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::Bytes;

/// How deep a zone lies.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The root zone.
    Root,
    /// A top-level domain.
    Tld,
    /// Anything deeper.
    #[default]
    Lower,
}

impl Level {
    /// The level of a zone whose name has this many labels.
    pub fn of(labels: u8) -> Self {
        match labels {
            0 => Self::Root,
            1 => Self::Tld,
            _ => Self::Lower,
        }
    }
}

/// A zone's depth, and whether the user selected it. These decide whether a plan changes it.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct ZoneClass {
    /// Its depth.
    pub level: Level,
    /// Whether it lies within the zones that were chosen when reading.
    pub chosen: bool,
}

/// What an RRset holds, where that changes how it is treated.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Ordinary records.
    #[default]
    Data,
    /// Addresses in the additional section of a referral.
    Glue,
    /// NSEC or NSEC3.
    Denial,
    /// DNSKEY.
    Keys,
    /// CDS or CDNSKEY, which key-signing keys sign too (RFC 7344 §4.1).
    ChildKeys,
    /// DS.
    Ds,
}

/// The section of a response that an RRset is in.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    /// Version 1 of the Profile did not store it.
    #[default]
    Unrecorded,
    /// The answer section.
    Answer,
    /// The authority section.
    Authority,
    /// The additional section.
    Additional,
}

impl From<dnsgauge_wire::Section> for Section {
    #[inline]
    fn from(section: dnsgauge_wire::Section) -> Self {
        match section {
            dnsgauge_wire::Section::Answer => Self::Answer,
            dnsgauge_wire::Section::Authority => Self::Authority,
            dnsgauge_wire::Section::Additional => Self::Additional,
        }
    }
}

/// Why an RRset is in a response. Servers differ in which of these they drop when room runs out.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Purpose {
    /// It answers the question.
    Answer,
    /// A delegation with its DS, an SOA, or NSEC and NSEC3 records.
    Authority,
    /// The zone's NS RRset beside an answer (RFC 2181 §9).
    ZoneServers,
    /// Addresses of a server inside the delegated zone (RFC 9471 §2.1).
    InDomainGlue,
    /// Addresses of any other server in a referral (RFC 9471 §2.2).
    SiblingGlue,
    /// The additional section of any other response.
    Additional,
}

impl Purpose {
    /// Whether it is the additional section of a referral.
    pub fn is_glue(self) -> bool {
        matches!(self, Self::InDomainGlue | Self::SiblingGlue)
    }

    /// Whether some server leaves it out without setting TC.
    #[inline]
    pub fn is_optional(self) -> bool {
        !matches!(self, Self::Answer | Self::Authority)
    }
}

/// Keys or signatures, counted by the role of the key. A combined key counts as a KSK.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Roles {
    /// Those of key-signing keys.
    pub ksk: u16,
    /// Those of zone-signing keys.
    pub zsk: u16,
}

impl Roles {
    /// Both roles together.
    pub fn total(self) -> u16 {
        self.ksk.saturating_add(self.zsk)
    }
}

/// One RRset with its RRSIGs, which a server sends whole or not at all.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(from = "RrSetRow", into = "RrSetRow")]
pub struct RrSet {
    /// What it holds.
    pub content: Content,
    /// Whether TC must be set when it does not fit (RFC 2181 §9, RFC 9471 §3.1).
    pub required: bool,
    /// Its section.
    pub section: Section,
    /// The zone that signed it.
    pub signer: ZoneClass,
    /// For a DS, the zone whose key it names; otherwise the signer again.
    pub subject: ZoneClass,
    /// Its records, without their public key fields.
    pub data: Bytes,
    /// How many public keys it holds.
    pub keys: Roles,
    /// The public key fields.
    pub key_fields: Bytes,
    /// How many RRSIGs it has.
    pub signatures: Roles,
    /// Its RRSIG records, without their signature fields.
    pub signature_headers: Bytes,
    /// The signature fields.
    pub signature_fields: Bytes,
    /// How many algorithms its keys or DS records have beyond the first, as in a rollover.
    pub more_record_algorithms: u8,
    /// The same, of its RRSIGs.
    pub more_signature_algorithms: u8,
}

impl RrSet {
    /// Its size on the wire.
    pub fn size(&self) -> Bytes {
        self.data + self.key_fields + self.signature_headers + self.signature_fields
    }

    /// The size of its RRSIG records.
    #[inline]
    pub fn signature_size(&self) -> Bytes {
        self.signature_headers + self.signature_fields
    }

    /// Why it is in its response.
    #[inline]
    pub fn purpose(&self) -> Purpose {
        // With a compressed owner, an A record takes 16 bytes and an AAAA record 28.
        let has_size_of_addresses = [16, 28].iter().any(|&size| self.data.0.is_multiple_of(size));
        match (self.content, self.required, self.section) {
            (Content::Glue, true, _) => Purpose::InDomainGlue,
            (Content::Glue, false, _) => Purpose::SiblingGlue,
            (_, true, Section::Answer | Section::Unrecorded) => Purpose::Answer,
            (_, true, _) => Purpose::Authority,
            (_, false, Section::Authority) => Purpose::ZoneServers,
            (_, false, Section::Unrecorded) if !has_size_of_addresses => Purpose::ZoneServers,
            (_, false, _) => Purpose::Additional,
        }
    }

    /// Whether some plan would change it.
    pub fn is_dnssec(&self) -> bool {
        self.signatures.total() > 0 || !matches!(self.content, Content::Data | Content::Glue)
    }

    /// Makes this RRset stand for `other` too.
    pub fn absorb(&mut self, other: &Self) {
        let sum = |a: Roles, b: Roles| Roles {
            ksk: a.ksk.saturating_add(b.ksk),
            zsk: a.zsk.saturating_add(b.zsk),
        };
        if self.signatures.total() == 0 {
            self.signer = other.signer;
            self.more_signature_algorithms = other.more_signature_algorithms;
        }
        self.subject = self.signer;
        self.content = Content::Data;
        self.required |= other.required;
        self.data += other.data + other.key_fields + self.key_fields;
        (self.keys, self.key_fields) = Default::default();
        self.signatures = sum(self.signatures, other.signatures);
        self.signature_headers += other.signature_headers;
        self.signature_fields += other.signature_fields;
    }
}

// Every response is hashed, so fields are packed into words. All must take part: see `Fingerprint`.
impl Hash for RrSet {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            content,
            required,
            section,
            signer,
            subject,
            data,
            keys,
            key_fields,
            signatures,
            signature_headers,
            signature_fields,
            more_record_algorithms,
            more_signature_algorithms,
        } = *self;
        let place = |place: ZoneClass| place.level as u64 | u64::from(place.chosen) << 2;
        let roles = |roles: Roles| u64::from(roles.ksk) | u64::from(roles.zsk) << 16;
        let flags = content as u64
            | u64::from(required) << 4
            | (section as u64) << 5
            | place(signer) << 8
            | place(subject) << 12;
        let more = u64::from(more_record_algorithms) | u64::from(more_signature_algorithms) << 8;
        state.write_u64(data.count() | flags << 32 | more << 48);
        if (keys, signatures, key_fields + signature_headers + signature_fields)
            != Default::default()
        {
            state.write_u64(signature_headers.count() | signature_fields.count() << 32);
            state.write_u64(roles(keys) | roles(signatures) << 32);
            state.write_u64(!key_fields.count());
        }
    }
}

/// Fields that most layouts do not use are left out, as they were in version 1.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// An RRset as an array, since field names would be most of a large Profile.
#[derive(Deserialize, Serialize)]
struct RrSetRow(
    Content,
    bool,
    [(Level, bool); 2],
    [Bytes; 4],
    [u16; 4],
    [u8; 2],
    #[serde(default, skip_serializing_if = "is_default")] Section,
);

impl From<RrSet> for RrSetRow {
    fn from(set: RrSet) -> Self {
        Self(
            set.content,
            set.required,
            [set.signer, set.subject].map(|place| (place.level, place.chosen)),
            [set.data, set.key_fields, set.signature_headers, set.signature_fields],
            [set.keys.ksk, set.keys.zsk, set.signatures.ksk, set.signatures.zsk],
            [set.more_record_algorithms, set.more_signature_algorithms],
            set.section,
        )
    }
}

impl From<RrSetRow> for RrSet {
    fn from(RrSetRow(content, required, places, sizes, counts, more, section): RrSetRow) -> Self {
        let [signer, subject] = places.map(|(level, chosen)| ZoneClass { level, chosen });
        let [data, key_fields, signature_headers, signature_fields] = sizes;
        let [keys, signatures] = [0, 2].map(|at| Roles { ksk: counts[at], zsk: counts[at + 1] });
        Self {
            content,
            required,
            section,
            signer,
            subject,
            data,
            keys,
            key_fields,
            signatures,
            signature_headers,
            signature_fields,
            more_record_algorithms: more[0],
            more_signature_algorithms: more[1],
        }
    }
}
