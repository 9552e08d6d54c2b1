//! The shape of an exchange: its sizes, without its names or addresses.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::format::RrSetRow;
use crate::{Bytes, DomainName};

/// The most RRsets that a shape tells apart. The last one stands for all that follow.
pub const MAX_RRSETS: usize = 256;

/// Who asked whom.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Leg {
    /// A resolver asked a server.
    #[default]
    Upstream,
    /// A stub asked a resolver.
    Client,
}

impl Leg {
    /// Both legs.
    pub const ALL: [Self; 2] = [Self::Upstream, Self::Client];

    /// The word used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Upstream => "upstream",
            Self::Client => "client",
        }
    }
}

/// What sort of answer was given.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The data that was asked for.
    Positive,
    /// A delegation.
    Referral,
    /// NXDOMAIN or NODATA.
    Denial,
    /// A zone's keys.
    Dnskey,
    /// An error, another opcode, or a reply too short to tell.
    #[default]
    Other,
    /// The first message of a zone transfer.
    Transfer,
    /// A later message of a zone transfer, which adds bytes but no exchange.
    TransferPart,
}

impl Kind {
    /// The word used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Positive => "positive",
            Self::Referral => "referral",
            Self::Denial => "denial",
            Self::Dnskey => "dnskey",
            Self::Other => "other",
            Self::Transfer | Self::TransferPart => "transfer",
        }
    }
}

/// How the answer travelled.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// Whole, over UDP.
    #[default]
    Udp,
    /// Over TCP, with no truncated reply in view.
    Tcp,
    /// Truncated, with no retry in view. The shape is that of the truncated reply.
    Truncated,
    /// Truncated, then whole over TCP.
    Retried,
}

impl Delivery {
    /// Whether the reply over UDP had TC set.
    pub fn is_fallback(self) -> bool {
        matches!(self, Self::Truncated | Self::Retried)
    }
}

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

/// As much about a zone as a scope needs.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Place {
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
    /// Whether TC is set when it does not fit.
    pub required: bool,
    /// The zone that signed it.
    pub signer: Place,
    /// For a DS, the zone whose key it names; otherwise the signer again.
    pub subject: Place,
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

/// The facts about an exchange that belong to no RRset.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Head {
    /// Who asked whom.
    pub leg: Leg,
    /// What sort of answer was given.
    pub kind: Kind,
    /// How it travelled.
    pub delivery: Delivery,
    /// Whether part of the answer could not be read, and may hold signatures.
    pub partial: bool,
    /// Whether it travelled over IPv6, whose header leaves less room.
    pub ipv6: bool,
    /// Whether the resolver in view asked it, so that the offer is the operator's to change.
    pub own_query: bool,
    /// The size of the query over UDP, if it was seen.
    pub query: Option<Bytes>,
    /// The largest UDP reply that the query allowed, if it was seen.
    pub offer: Option<Bytes>,
    /// The largest UDP reply that the server sends.
    pub server_limit: Bytes,
    /// The size of the truncated reply that came before a retry.
    pub truncated: Bytes,
    /// The header and the question.
    pub question: Bytes,
    /// OPT, TSIG, and whatever could not be read.
    pub trailer: Bytes,
}

/// All that a size forecast needs to know about an exchange.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Shape {
    /// The facts that belong to no RRset.
    pub head: Head,
    /// The RRsets of the final answer, in order.
    pub rrsets: Vec<RrSet>,
}

impl Shape {
    /// The size of the final answer.
    pub fn size(&self) -> Bytes {
        self.head.question + self.head.trailer + self.rrsets.iter().map(RrSet::size).sum()
    }

    /// How many RRSIGs the final answer holds.
    pub fn signatures(&self) -> u32 {
        self.rrsets.iter().map(|rrset| u32::from(rrset.signatures.total())).sum()
    }
}

/// The shape of a signed answer, with the zone that signed it.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct ZoneShape {
    /// The signer of the first signed RRset.
    pub zone: DomainName,
    /// The shape.
    pub shape: Shape,
}

// Every response is hashed, so fields are packed into words. All must take part: see `Fingerprint`.
impl Hash for RrSet {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            content,
            required,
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
        let place = |place: Place| place.level as u64 | u64::from(place.chosen) << 2;
        let roles = |roles: Roles| u64::from(roles.ksk) | u64::from(roles.zsk) << 16;
        let flags =
            content as u64 | u64::from(required) << 4 | place(signer) << 8 | place(subject) << 12;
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

impl Hash for Head {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            leg,
            kind,
            delivery,
            partial,
            ipv6,
            own_query,
            query,
            offer,
            server_limit,
            truncated,
            question,
            trailer,
        } = *self;
        let pair = |low: Bytes, high: Bytes| low.count() | high.count() << 32;
        let flags = [partial, ipv6, own_query, query.is_some(), offer.is_some()].map(u8::from);
        state.write_u64(pair(query.unwrap_or_default(), offer.unwrap_or_default()));
        state.write_u64(pair(server_limit, truncated));
        state.write_u64(pair(question, trailer));
        let [a, b, c, d, e] = flags;
        state.write_u64(u64::from_le_bytes([leg as u8, kind as u8, delivery as u8, a, b, c, d, e]));
    }
}
