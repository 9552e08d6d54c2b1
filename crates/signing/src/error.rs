//! Why keys or signing fail.

use dnsgauge_zone::dnssec::DenialError;

/// Why a key cannot be made or used.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub enum KeyError {
    /// Only the sizes of the algorithm are known.
    #[error(
        "dnsgauge has no code for {0}, only its sizes; `dnsgauge algorithms` shows which it has"
    )]
    NoBackend(String),
    /// The bytes are not a key of this algorithm.
    #[error("the key is damaged, or is not one of this algorithm")]
    Malformed,
    /// The private key file lacks this field.
    #[error("the key has no `{0}` field")]
    MissingField(&'static str),
    /// The cryptographic library returned an error.
    #[error("the cryptographic library failed; this is a fault in dnsgauge or in the key")]
    Library,
}

/// Why a zone cannot be signed as asked.
#[derive(Debug, thiserror::Error)]
pub enum SignError {
    /// A key cannot be made or used.
    #[error(transparent)]
    Key(#[from] KeyError),
    /// The public key is too large for a DNSKEY record.
    #[error(
        "a public key of {0} is larger than any record; keep it out of band, with the plan oob:{0}"
    )]
    KeyTooLarge(String),
    /// An out-of-band key has no URL to be published at.
    #[error(
        "keys out of band need a URL; make them with `zone keygen` or `zone sign`, and give one"
    )]
    NoKeyUrl,
    /// The algorithm forbids NSEC3.
    #[error("algorithm {0} cannot be used with NSEC3; use rsasha1-nsec3, or NSEC")]
    NsecOnly(u8),
    /// The NSEC3 chain cannot be made.
    #[error(transparent)]
    Denial(#[from] DenialError),
}
