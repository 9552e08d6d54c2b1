//! The layout of a response: its sizes and structure, without names or addresses.

use std::hash::{Hash, Hasher};

use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Bytes, DomainName, LastAnswer, Leg, OptionalKey, Purpose, RrSet, ServerKey};

/// The most RRsets that a layout tells apart. The last one stands for all that follow.
pub const MAX_RRSETS: usize = 256;

/// What sort of answer was given.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The data that was asked for.
    Positive,
    /// A delegation.
    Referral,
    /// NXDOMAIN or NODATA.
    #[serde(rename = "denial")]
    Negative,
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
            Self::Negative => "denial",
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
    /// Over TCP, with no truncated reply in the capture.
    Tcp,
    /// Truncated, with no retry in the capture. The layout is that of the truncated reply.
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

/// The types of question that some server treats in a way of their own.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionType {
    /// Any type other than NS and ANY.
    #[default]
    Other,
    /// NS, whose addresses are sent even with minimal responses.
    Ns,
    /// ANY, which PowerDNS answers only over TCP.
    Any,
}

/// The facts about an exchange that belong to no RRset.
///
/// It is stored as a list of its fields, so a new one goes last and has a default. Version 1 stored
/// their names too, which add a quarter to the text of a large Profile.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd)]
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
    /// Whether the captured resolver sent the query, so that the operator can change its EDNS size.
    pub own_query: bool,
    /// The size of the query, if it was seen. After a retry, it is that of the UDP query.
    pub query: Option<Bytes>,
    /// The query's EDNS buffer size, or 512 without EDNS. None if the query was not seen.
    #[serde(rename = "offer")]
    pub edns_size: Option<Bytes>,
    /// The largest UDP reply that the server sends.
    pub server_limit: Bytes,
    /// The size of the truncated reply that came before a retry.
    pub truncated: Bytes,
    /// The header and the question.
    pub question: Bytes,
    /// OPT, TSIG, and whatever could not be read.
    pub trailer: Bytes,
    /// The part of the trailer that is an EDNS Padding option (RFC 7830), with its code and length.
    #[serde(default)]
    pub padding: Bytes,
    /// The type of the question.
    #[serde(default)]
    pub question_type: QuestionType,
    /// The server, if the answer is truncated or some plan would change it.
    #[serde(default)]
    pub server: ServerKey,
    /// Where to find the optional records, if the answer may lack some.
    #[serde(default)]
    pub optional: Option<OptionalKey>,
    /// When the resolver last got a signed answer from the same zone.
    #[serde(default)]
    pub last_answer: LastAnswer,
}

impl Serialize for Head {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_tuple(17)?;
        fields.serialize_element(&self.leg)?;
        fields.serialize_element(&self.kind)?;
        fields.serialize_element(&self.delivery)?;
        fields.serialize_element(&self.partial)?;
        fields.serialize_element(&self.ipv6)?;
        fields.serialize_element(&self.own_query)?;
        fields.serialize_element(&self.query)?;
        fields.serialize_element(&self.edns_size)?;
        fields.serialize_element(&self.server_limit)?;
        fields.serialize_element(&self.truncated)?;
        fields.serialize_element(&self.question)?;
        fields.serialize_element(&self.trailer)?;
        fields.serialize_element(&self.padding)?;
        fields.serialize_element(&self.question_type)?;
        fields.serialize_element(&self.server)?;
        fields.serialize_element(&self.optional)?;
        fields.serialize_element(&self.last_answer)?;
        fields.end()
    }
}

impl Head {
    /// Whether only a part of the answer was captured, so that its size is a lower bound.
    pub fn is_lower_bound(&self) -> bool {
        self.partial || self.delivery == Delivery::Truncated
    }

    /// The size of a reply without records.
    #[inline]
    pub fn empty_reply(&self) -> Bytes {
        self.question + self.trailer
    }
}

/// All that a size forecast needs to know about an exchange.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Layout {
    /// The facts that belong to no RRset.
    pub head: Head,
    /// The RRsets of the final answer, in order.
    pub rrsets: Vec<RrSet>,
}

impl Layout {
    /// The size of the final answer.
    pub fn size(&self) -> Bytes {
        self.head.question + self.head.trailer + self.rrsets.iter().map(RrSet::size).sum()
    }

    /// Whether some plan would change it.
    #[inline]
    pub fn is_dnssec(&self) -> bool {
        self.rrsets.iter().any(RrSet::is_dnssec)
    }

    /// The largest reply that could have been sent over UDP.
    pub fn udp_limit(&self) -> Bytes {
        let edns_size = self.head.edns_size.unwrap_or(Bytes::MAX_MESSAGE);
        // What did get through was evidently allowed.
        edns_size.min(self.head.server_limit).max(self.udp_reply()).max(Bytes::CLASSIC_UDP)
    }

    /// A size that surely fitted. A query that was not seen may have allowed only 512, and servers
    /// may state a larger limit than they keep to.
    pub fn sure_udp_limit(&self) -> Bytes {
        let sure =
            if self.head.edns_size.is_some() { Bytes::DEFAULT_UDP } else { Bytes::CLASSIC_UDP };
        self.udp_limit().min(sure.max(self.udp_reply()))
    }

    /// Whether the server may have left out optional records for lack of room.
    #[inline]
    pub fn may_lack_optional_records(&self) -> bool {
        self.may_lack_optional_records_under(self.udp_limit())
    }

    /// Whether it may have done so under a known real limit, which may be less than it states.
    #[inline]
    pub fn may_lack_optional_records_under(&self, limit: Bytes) -> bool {
        // Enough for the records of a large NS RRset, and for those of an RRset of glue.
        const ZONE_SERVERS: Bytes = Bytes(192);
        const GLUE: Bytes = Bytes(64);
        if self.head.delivery != Delivery::Udp {
            return false;
        }
        let signatures = |wanted: fn(Purpose) -> bool| {
            let sets = self.rrsets.iter().filter(|set| wanted(set.purpose()));
            sets.map(RrSet::signature_size).max().unwrap_or_default()
        };
        // NSD adds nothing optional past 1,232 bytes, and BIND nothing at all at 512.
        let limit = match self.head.edns_size {
            None if self.size() <= Bytes::CLASSIC_UDP => Bytes::CLASSIC_UDP,
            _ => limit.min(Bytes::DEFAULT_UDP),
        };
        match self.head.kind {
            Kind::Referral => limit - self.size() < GLUE + signatures(Purpose::is_glue),
            Kind::Positive => {
                limit == Bytes::CLASSIC_UDP
                    || limit - self.size() < ZONE_SERVERS + signatures(|_| true)
            }
            _ => false,
        }
    }

    fn udp_reply(&self) -> Bytes {
        if self.head.delivery == Delivery::Retried { self.head.truncated } else { self.size() }
    }

    /// How many RRSIGs the final answer holds.
    pub fn signatures(&self) -> u32 {
        self.rrsets.iter().map(|rrset| u32::from(rrset.signatures.total())).sum()
    }
}

/// The layout of a signed answer, with the zone that signed it.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct ZoneLayout {
    /// The signer of the first signed RRset.
    pub zone: DomainName,
    /// The layout.
    #[serde(rename = "shape")]
    pub layout: Layout,
}

// Packed into words, like an RRset. All fields must take part: see `Fingerprint`.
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
            edns_size,
            server_limit,
            truncated,
            question,
            trailer,
            padding,
            question_type,
            server,
            optional,
            last_answer,
        } = *self;
        let pair = |low: Bytes, high: Bytes| low.count() | high.count() << 32;
        let flags = [partial, ipv6, own_query, query.is_some(), edns_size.is_some()].map(u8::from);
        state.write_u64(pair(query.unwrap_or_default(), edns_size.unwrap_or_default()));
        state.write_u64(pair(server_limit, truncated));
        state.write_u64(pair(question, trailer));
        let [a, b, c, d, e] = flags;
        state.write_u64(u64::from_le_bytes([leg as u8, kind as u8, delivery as u8, a, b, c, d, e]));
        let (is_listed, server) = match server {
            ServerKey::Listed(key) => (1, key),
            ServerKey::Unlisted(behaviours) => (0, behaviours.0),
        };
        // Padding fits 17 bits, as it is the length of one option.
        let rest = padding.count() << 8 | (question_type as u64) << 1 | is_listed;
        let rest = rest | (last_answer as u64) << 4;
        state.write_u64(u64::from(server) << 32 ^ rest);
        state.write_u64(optional.map_or(0, |key| key.0.get()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_stored_in_the_order_in_which_its_fields_are_read() -> serde_json::Result<()> {
        for [partial, ipv6, own_query] in [[true, false, false], [false, true, false]] {
            let head = Head {
                leg: Leg::Client,
                kind: Kind::Negative,
                delivery: Delivery::Retried,
                partial,
                ipv6,
                own_query,
                query: Some(Bytes(1)),
                edns_size: Some(Bytes(2)),
                server_limit: Bytes(3),
                truncated: Bytes(4),
                question: Bytes(5),
                trailer: Bytes(6),
                padding: Bytes(7),
                question_type: QuestionType::Any,
                server: ServerKey::Listed(8),
                optional: std::num::NonZeroU64::new(9).map(OptionalKey),
                last_answer: LastAnswer::Recent,
            };
            assert_eq!(serde_json::from_str::<Head>(&serde_json::to_string(&head)?)?, head);
        }
        Ok(())
    }
}
