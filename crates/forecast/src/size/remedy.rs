//! Changes of configuration that make answers fit.

use dnsgauge_profile::{Bytes, Content, Head, Kind, Purpose, QuestionType, RrSet};
use dnsgauge_software::Part;
use serde::Serialize;

/// The header, and the type and class of the question.
const QUESTION_FIELDS: Bytes = Bytes(12 + 4);

/// A compact NSEC without the name that it repeats: a compressed owner, the record's fields, one
/// more label, and a bitmap that reaches NXNAME (RFC 9824 §3.1).
const COMPACT_NSEC: Bytes = Bytes(2 + 10 + 2 + 19);

/// A change of configuration.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
pub enum Remedy {
    /// Servers that have such a setting send no NS RRset and no addresses beside an answer.
    #[serde(rename = "minimal_responses")]
    MinimalResponses,
    /// Negative responses hold one NSEC, which is signed on the fly (RFC 9824).
    #[serde(rename = "compact_denial")]
    CompactDenial,
    /// The largest limit that avoids fragments on most paths (RFC 9715 §3).
    #[serde(rename = "udp_limit_1400")]
    UdpLimit1400,
    /// The default of older servers, which relies on IP fragmentation.
    #[serde(rename = "udp_limit_4096")]
    UdpLimit4096,
}

/// What a remedy saves under a plan. Saving fallbacks can cost bytes, which is a negative saving.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Saving {
    /// The change.
    pub remedy: Remedy,
    /// How many fewer exchanges fall back.
    pub tcp_fallbacks_saved: i64,
    /// How many fewer bytes are sent.
    pub response_bytes_saved: i64,
    /// How many datagrams are then fragmented.
    pub fragmented: u64,
}

impl Saving {
    /// Whether it saves fallbacks, or bytes without causing any.
    pub(super) fn helps(&self) -> bool {
        (self.tcp_fallbacks_saved, self.response_bytes_saved) > (0, 0)
    }
}

impl Remedy {
    pub(super) const ALL: [Self; 4] =
        [Self::MinimalResponses, Self::CompactDenial, Self::UdpLimit1400, Self::UdpLimit4096];

    /// The words used in reports.
    pub fn title(self) -> &'static str {
        match self {
            Self::MinimalResponses => "minimal responses",
            Self::CompactDenial => "compact denial",
            Self::UdpLimit1400 => "UDP limit 1400",
            Self::UdpLimit4096 => "UDP limit 4096",
        }
    }

    pub(super) fn udp_limit(self) -> Option<Bytes> {
        match self {
            Self::UdpLimit1400 => Some(Bytes(1400)),
            Self::UdpLimit4096 => Some(Bytes(4096)),
            Self::MinimalResponses | Self::CompactDenial => None,
        }
    }

    /// Takes out of an answer what the remedy makes needless.
    pub(super) fn apply(self, head: &Head, rrsets: &[RrSet], parts: &mut [Part]) {
        let kind = head.kind;
        if !matches!(kind, Kind::Positive | Kind::Dnskey | Kind::Negative | Kind::Referral) {
            return;
        }
        let mut proofs = 0;
        for (index, (set, part)) in rrsets.iter().zip(parts).enumerate() {
            let is_needless = match self {
                Self::MinimalResponses => match part.purpose {
                    Purpose::ZoneServers => true,
                    Purpose::Additional => head.question_type != QuestionType::Ns,
                    _ => false,
                },
                // The first RRset of a positive answer is what was asked for, even if it is an NSEC.
                Self::CompactDenial
                    if set.content == Content::Denial && (index > 0 || kind == Kind::Negative) =>
                {
                    proofs += 1;
                    if part.size() > Bytes(0) {
                        part.records = COMPACT_NSEC + (head.question - QUESTION_FIELDS);
                    }
                    // An answer from a wildcard is signed as if its name existed, and needs no proof.
                    proofs > 1 || !matches!(kind, Kind::Negative | Kind::Referral)
                }
                _ => false,
            };
            if is_needless {
                (part.records, part.signatures) = (Bytes(0), Bytes(0));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(remedy: Remedy, kind: Kind, sets: &[(Content, bool)]) -> Vec<u32> {
        let rrsets = sets.iter().map(|&(content, required)| RrSet {
            content,
            required,
            data: Bytes(80),
            signature_fields: Bytes(1000),
            ..RrSet::default()
        });
        let rrsets = Vec::from_iter(rrsets);
        let mut parts = Vec::from_iter(rrsets.iter().map(crate::size::rules::part));
        remedy.apply(
            &Head { kind, question: Bytes(16 + 9), ..Head::default() },
            &rrsets,
            &mut parts,
        );
        parts.iter().map(|part| part.size().0).collect()
    }

    #[test]
    fn minimal_responses_keep_glue() {
        let sets = [(Content::Data, true), (Content::Data, false), (Content::Glue, false)];
        assert_eq!(sizes(Remedy::MinimalResponses, Kind::Referral, &sets), [1080, 0, 1080]);
    }

    #[test]
    fn compact_denial_needs_one_proof_and_none_for_a_wildcard() {
        let sets = [(Content::Data, true), (Content::Denial, true), (Content::Denial, true)];
        assert_eq!(sizes(Remedy::CompactDenial, Kind::Negative, &sets), [1080, 1000 + 33 + 9, 0]);
        assert_eq!(sizes(Remedy::CompactDenial, Kind::Positive, &sets), [1080, 0, 0]);
    }
}
