//! Changes of configuration that make answers fit.

use dnsgauge_profile::{Bytes, Content, Kind, Shape};
use serde::Serialize;

use super::fit::Part;

/// The header, and the type and class of the question.
const QUESTION_FIELDS: Bytes = Bytes(12 + 4);

/// A compact NSEC without the name that it repeats: a compressed owner, the record's fields, one
/// more label, and a bitmap that reaches NXNAME (RFC 9824 §3.1).
const COMPACT_NSEC: Bytes = Bytes(2 + 10 + 2 + 19);

/// A change of configuration.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
pub enum Remedy {
    /// Servers send no optional RRsets but glue.
    #[serde(rename = "minimal_responses")]
    MinimalResponses,
    /// Zones deny with one NSEC that is signed on the fly (RFC 9824).
    #[serde(rename = "compact_denial")]
    CompactDenial,
    /// The largest limit that avoids fragments on most paths (RFC 9715 §3).
    #[serde(rename = "udp_limit_1400")]
    UdpLimit1400,
    /// The limit that servers used to ship with, which needs fragments.
    #[serde(rename = "udp_limit_4096")]
    UdpLimit4096,
}

/// What a remedy saves under a plan. A negative saving is a cost.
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
    pub(super) fn apply(self, shape: &Shape, parts: &mut [Part]) {
        let kind = shape.head.kind;
        if !matches!(kind, Kind::Positive | Kind::Dnskey | Kind::Denial | Kind::Referral) {
            return;
        }
        let mut proofs = 0;
        for (index, (set, part)) in shape.rrsets.iter().zip(parts).enumerate() {
            match self {
                Self::MinimalResponses if !set.required && set.content != Content::Glue => {
                    part.size = Bytes(0);
                }
                // The first RRset of a positive answer is what was asked for, even if it is an NSEC.
                Self::CompactDenial
                    if set.content == Content::Denial && (index > 0 || kind == Kind::Denial) =>
                {
                    // An answer from a wildcard is signed as if its name existed, and needs no proof.
                    let is_needed = proofs == 0 && matches!(kind, Kind::Denial | Kind::Referral);
                    proofs += 1;
                    part.size = match is_needed && part.size > Bytes(0) {
                        true => {
                            part.size - set.data
                                + COMPACT_NSEC
                                + (shape.head.question - QUESTION_FIELDS)
                        }
                        false => Bytes(0),
                    };
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::{Head, RrSet};

    use super::*;

    fn sizes(remedy: Remedy, kind: Kind, sets: &[(Content, bool)]) -> Vec<u32> {
        let rrsets = sets.iter().map(|&(content, required)| RrSet {
            content,
            required,
            data: Bytes(80),
            ..RrSet::default()
        });
        let shape = Shape {
            head: Head { kind, question: Bytes(16 + 9), ..Head::default() },
            rrsets: rrsets.collect(),
        };
        let mut parts: Vec<_> =
            sets.iter().map(|set| Part { size: Bytes(1080), required: set.1 }).collect();
        remedy.apply(&shape, &mut parts);
        parts.iter().map(|part| part.size.0).collect()
    }

    #[test]
    fn minimal_responses_keep_glue() {
        let sets = [(Content::Data, true), (Content::Data, false), (Content::Glue, false)];
        assert_eq!(sizes(Remedy::MinimalResponses, Kind::Referral, &sets), [1080, 0, 1080]);
    }

    #[test]
    fn compact_denial_needs_one_proof_and_none_for_a_wildcard() {
        let sets = [(Content::Data, true), (Content::Denial, true), (Content::Denial, true)];
        assert_eq!(sizes(Remedy::CompactDenial, Kind::Denial, &sets), [1080, 1000 + 33 + 9, 0]);
        assert_eq!(sizes(Remedy::CompactDenial, Kind::Positive, &sets), [1080, 0, 0]);
    }
}
