//! Why a rollover has no schedule, or why its schedule needs care.

use dnsgauge_render::number::count;

use super::words::period;
use crate::setting::Setting;

/// Why there is no schedule.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RolloverError {
    /// The analyzer has no plan, or several.
    #[error("a rollover leads to one plan; name exactly one")]
    NotOnePlan,
    /// The zone is signed, and its keys make no plan.
    #[error(
        "the zone has signatures, but its keys are missing, of an unknown algorithm, or sign only a \
         part of it; name the plan that it is signed with today"
    )]
    UnknownKeys,
    /// Both the zone and the plan are unsigned.
    #[error(
        "the zone has no keys and neither has the plan, so there is nothing to do; name an \
         algorithm, or the plan that a signer signs this file with today"
    )]
    NothingToDo,
    /// The root would be signed for the first time, or become unsigned.
    #[error(
        "the root has no parent, and resolvers follow its trust anchor only from one key to the \
         next; name a signed plan for both today and the end"
    )]
    RootWithoutKeys,
    /// The plan's algorithm cannot sign a zone that has NSEC3.
    #[error("the zone has NSEC3, which {0} cannot sign (RFC 5155 §2); choose another algorithm")]
    NsecOnly(String),
    /// The DNSKEY answer would pass 65,535 bytes.
    #[error(
        "on the way to {plan}, the DNSKEY answer would have {} bytes, and no DNS message holds over \
         65,535; choose smaller keys, one key with csk=, or keys out of band with oob:",
        count(*bytes)
    )]
    KeysTooLarge {
        /// The plan.
        plan: String,
        /// The size of the largest DNSKEY answer.
        bytes: u64,
    },
    /// The first step is before 1970, or the last after 9999.
    #[error("the steps must lie between the years 1970 and 9999; give another start")]
    Start,
}

/// A caveat about a schedule.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RolloverWarning {
    /// The file has no keys, and may be the input of a signer.
    #[error(
        "the file has no keys, so these steps sign the zone for the first time, and would break a \
         zone that has a DS; if a signer signs this file today, give the signed zone, or name its plan"
    )]
    TakenAsUnsigned,
    /// The file has no DNSKEY RRset, so this TTL is assumed.
    #[error("the file has no DNSKEY RRset, so its TTL is assumed to be {}", period((*.0).into()))]
    DnskeyTtlAssumed(u32),
    /// The waits leave no time for signing.
    #[error("the time to sign the zone under {0} is unknown, and the dates leave it out")]
    SigningTimeUnknown(String),
    /// The zone publishes this many keys that sign nothing.
    #[error(
        "keys that are published and sign nothing: {0}; the steps take them as old keys, so if they \
         are another signer's (RFC 8901), that signer must take the same steps"
    )]
    IdleKeys(usize),
    /// Some answers other than that for DNSKEY would pass 65,535 bytes.
    #[error("some answers would fit no DNS message, so their lookups would fail")]
    AnswersTooLarge,
    /// This algorithm cannot be put in a record.
    #[error("{0} has no DNSSEC algorithm number, so no signer can take these steps yet")]
    NoNumber(String),
}

impl RolloverError {
    pub(crate) fn setting(&self) -> Setting {
        match self {
            Self::UnknownKeys | Self::NothingToDo | Self::RootWithoutKeys => Setting::RolloverFrom,
            Self::NotOnePlan | Self::NsecOnly(_) | Self::KeysTooLarge { .. } => Setting::Plan,
            Self::Start => Setting::Start,
        }
    }
}

impl RolloverWarning {
    pub(crate) fn setting(&self) -> Option<Setting> {
        match self {
            Self::TakenAsUnsigned => Some(Setting::RolloverFrom),
            Self::DnskeyTtlAssumed(_) => Some(Setting::DnskeyTtl),
            Self::SigningTimeUnknown(_) => Some(Setting::SigningTime),
            Self::IdleKeys(_) | Self::AnswersTooLarge | Self::NoNumber(_) => None,
        }
    }
}
