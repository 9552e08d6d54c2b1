//! Why a check cannot start, why one name fails, and what a zone's figures leave out.

use std::net::IpAddr;

use dnsgauge_survey::{Fault, NoReply, RESOLV_CONF, ServerStatus, SpellingError};

use super::{MAX_NAMES, MAX_TIMEOUT, MIN_TIMEOUT};

/// Why no name can be checked.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// The system has no resolver, and none was given.
    #[error("{RESOLV_CONF} is missing or names no resolver; give the address of one")]
    NoResolver,
    /// There are too many names.
    #[error("one check takes at most {MAX_NAMES} names; split them, or forecast their zone files")]
    TooManyNames,
    /// The timeout is out of range.
    #[error("the timeout must be from {MIN_TIMEOUT:?} to {MAX_TIMEOUT:?}")]
    Timeout,
}

/// Why one name cannot be checked.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NameProblem {
    /// The text holds no domain name.
    #[error("this {0}")]
    Spelling(#[from] SpellingError),
    /// Its zone was not found, or none of the zone's servers answered.
    #[error(transparent)]
    Lookup(#[from] Fault),
    /// Its zone fails validation today.
    #[error("the zone {zone} is bogus, so validating resolvers answer SERVFAIL for it: {reason}")]
    Bogus {
        /// The zone.
        zone: String,
        /// Why.
        reason: BogusReason,
    },
}

/// Why a zone fails validation.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum BogusReason {
    /// It has a DS RRset and is not signed.
    #[error("its parent has a DS record, and it has no signatures; sign it, or remove the DS")]
    NoSignatures,
    /// No DS record is of a key that signs its DNSKEY RRset.
    #[error("no DS record at its parent matches a key that signs its DNSKEY RRset; correct the DS")]
    NoMatchingKey,
    /// Its signatures are not valid at this time.
    #[error("its signatures have expired, or are not yet valid; sign it again")]
    Expired,
    /// The resolver rejects it, and its keys and dates do not show why.
    #[error("a signature is wrong, in it or in a zone above it; DNSViz can show which")]
    Rejected,
}

/// A caveat about one zone of a check.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckWarning {
    /// A server gave no answers.
    #[error("{server} {status}, so {}", consequence(*status))]
    Server {
        /// Its name and its address.
        server: String,
        /// What it did.
        status: ServerStatus,
    },
    /// This machine cannot reach some addresses, as when it has no IPv6.
    #[error("this machine has no route to {count} of its addresses, so TCP is untested there")]
    NoRoute {
        /// Their number.
        count: usize,
    },
    /// A server answers only over UDP.
    #[error("{server} does not answer over TCP ({cause}), which RFC 7766 §5 requires")]
    NoTcp {
        /// Its name and its address.
        server: String,
        /// What became of the query.
        cause: NoReply,
    },
    /// A server left some questions unanswered.
    #[error("{address} gave no answer for {}", questions.join(", "))]
    Unanswered {
        /// Its address.
        address: IpAddr,
        /// The name and the type of each.
        questions: Vec<String>,
    },
    /// One server of a signed zone sends no RRSIGs.
    #[error(
        "{address} sends no signatures, although other servers do; it is forecast as if it did"
    )]
    ServerWithoutSignatures {
        /// Its address.
        address: IpAddr,
    },
    /// A server truncates answers of less than the size that it advertises.
    #[error(
        "{address} keeps to a UDP limit of its own, which lies between {least} and {most} bytes; \
         raising it to 1232 keeps more answers on UDP"
    )]
    LowUdpLimit {
        /// Its address.
        address: IpAddr,
        /// The largest response that it sent over UDP.
        least: u32,
        /// One byte less than the smallest answer that it truncated.
        most: u32,
    },
    /// A server truncated answers that fit, as a rate limit does.
    #[error(
        "{address} truncated answers that fit, as a rate limit does; they are shown as they come \
         at a lower rate"
    )]
    RateLimit {
        /// Its address.
        address: IpAddr,
    },
    /// The zone is signed, and has no chain of trust.
    #[error("it is signed, but its parent has no DS record, so resolvers treat it as unsigned")]
    NoDs,
    /// The zone is bogus, because its keys cannot be fetched.
    #[error("it is bogus today: its DNSKEY answer needs TCP, which does not work")]
    KeysNeedTcp,
}

fn consequence(status: ServerStatus) -> &'static str {
    match status.is_unseen() {
        true => "its answers and its TCP are unknown",
        false => "it is left out of the forecast; repair it, or remove it from the NS RRset",
    }
}

impl NameProblem {
    /// One word for scripts, such as `nxdomain`, `lame`, `timeout` or `bogus`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Spelling(_) => "spelling",
            Self::Bogus { .. } => "bogus",
            Self::Lookup(Fault::NoSuchName { .. }) => "nxdomain",
            Self::Lookup(Fault::ResolverDown { .. } | Fault::ResolverRefuses { .. }) => "resolver",
            Self::Lookup(Fault::LookupTimeout(_) | Fault::NoServerAnswers { .. }) => "timeout",
            Self::Lookup(Fault::Lame { .. } | Fault::NoServers(_)) => "lame",
            Self::Lookup(Fault::NoEdns { .. }) => "no_edns",
            Self::Lookup(Fault::Unresolvable(_)) => "servfail",
            Self::Lookup(_) => "limit",
        }
    }
}
