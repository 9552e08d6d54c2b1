//! A signed RRset as it reaches a resolver.

use dnsgauge_profile::{Kind, Level, Timestamp};
use dnsgauge_wire::{Section, Type};

use super::Response;
use crate::dns::{Question, Records};
use crate::record::resolvers::AskerId;

/// Resolvers keep nothing for longer by default.
const MAX_TTL: u32 = 86_400;

/// The part that an RRset plays in its response.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Part {
    /// A zone's keys.
    Keys,
    /// What was asked for.
    Answer,
    /// A CNAME or DNAME in its place.
    Cname,
    /// The NS set of the root, asked for at start-up (RFC 9609).
    Priming,
    /// An NS set beside an answer.
    NsBesideAnswer,
    /// The proof that an answer came from a wildcard.
    WildcardProof,
    /// The SOA and the proof of a NODATA.
    NoData,
    /// The SOA and the proof of an NXDOMAIN.
    NxDomain,
    /// The DS of a referral.
    ReferralDs,
    /// The proof that a referral has no DS.
    ReferralProof,
}

/// A signed RRset that some resolver may verify.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub time: Timestamp,
    /// Equal for the same RRset of the same zone.
    pub identity: u64,
    pub signer: u64,
    pub signature_check: u32,
    pub ttl: u32,
    /// Where its verifications are counted.
    pub class: u16,
    /// The type of the question.
    pub asked_type: Type,
    /// The address that it was sent to.
    pub asker: AskerId,
    /// The number of its dnstap connection, if that may have a cache of its own. Otherwise 0.
    pub connection: u8,
    pub level: Level,
    pub part: Part,
    /// Whether a client was seen waiting for it.
    pub awaited: bool,
}

impl Part {
    /// None for what no resolver verifies: the additional section, and the rest of a chain of
    /// CNAMEs, which is asked for again (RFC 2181 §5.4.1).
    #[inline]
    fn of(set: &Records, question: Question, response: &Response<'_>) -> Option<Self> {
        let message = response.message;
        // A forwarder gets whole chains, and has nobody else to ask.
        let is_first = set.owner.key == question.name.key || message.recursion_available();
        Some(match (set.section, set.rtype, message.kind) {
            (Section::Additional, ..) => return None,
            (Section::Answer, Type::DNAME, _) => Self::Cname,
            (Section::Answer, ..) if !is_first => return None,
            (Section::Answer, Type::DNSKEY, _) => Self::Keys,
            (Section::Answer, Type::CNAME, _) => Self::Cname,
            (Section::Answer, Type::NS, _) if set.owner.labels == 0 => Self::Priming,
            (Section::Answer, ..) => Self::Answer,
            (_, Type::NS, _) => Self::NsBesideAnswer,
            (_, Type::DS, _) => Self::ReferralDs,
            (_, _, Kind::Referral) => Self::ReferralProof,
            (_, _, Kind::Negative) if !message.recursion_available() && ends_a_chain(response) => {
                return None;
            }
            (_, _, Kind::Negative) if message.rcode == 0 => Self::NoData,
            (_, _, Kind::Negative) => Self::NxDomain,
            _ => Self::WildcardProof,
        })
    }

    /// Whether it comes along with an answer, and so may be in the cache already.
    pub fn is_incidental(self) -> bool {
        !matches!(self, Self::Keys | Self::Answer | Self::Cname | Self::Priming)
    }
}

fn ends_a_chain(response: &Response<'_>) -> bool {
    response.records.first().is_some_and(|set| set.section == Section::Answer)
}

impl Arrival {
    #[inline]
    pub fn of(set: &Records, response: &Response<'_>, class: u16, asker: AskerId) -> Option<Self> {
        let (message, signer) = (response.message, set.signer?.key);
        let question = message.question?;
        let is_usable =
            matches!(message.kind, Kind::Positive | Kind::Dnskey | Kind::Negative | Kind::Referral);
        if !is_usable || message.is_truncated() {
            return None;
        }
        Some(Self {
            time: message.time,
            identity: (set.owner.key ^ signer.rotate_left(17)).wrapping_add(set.rtype.0.into()),
            signer,
            signature_check: set.signature_check,
            ttl: set.ttl.min(MAX_TTL),
            class,
            asked_type: question.rtype,
            asker,
            connection: message.connection,
            level: set.layout.signer.level,
            part: Part::of(set, question, response)?,
            awaited: false,
        })
    }

    /// Whether the resolver may have asked without any client: to find a zone cut (RFC 9156), or the
    /// address of a name server.
    pub fn may_be_a_probe(&self) -> bool {
        matches!(self.asked_type, Type::A | Type::AAAA)
            && matches!(self.part, Part::Answer | Part::WildcardProof | Part::NoData)
    }
}
