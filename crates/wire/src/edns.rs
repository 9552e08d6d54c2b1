//! The OPT record and its options (RFC 6891).

use crate::reader::RecordHeader;

/// The size of an OPT record without options.
pub const OPT_BYTES: usize = 11;

/// The codes of EDNS options.
pub mod option {
    /// DNS Cookies (RFC 7873).
    pub const COOKIE: u16 = 10;
    /// Padding (RFC 7830).
    pub const PADDING: u16 = 12;
    /// Extended DNS Errors (RFC 8914).
    pub const EXTENDED_ERROR: u16 = 15;
    /// SK-DNSSEC, whose code is from the range for local and experimental use.
    pub const SK_DNSSEC: u16 = 65_053;
}

/// The EDNS buffer size that most software has used since DNS Flag Day 2020.
pub const USUAL_UDP_LIMIT: u16 = 1232;

/// The DO and CO flags of the OPT record (RFC 3225 §3, RFC 9824 §5.1).
const DNSSEC_OK: u32 = 0x8000;
const COMPACT_OK: u32 = 0x4000;

/// The fixed fields of an OPT record.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Edns {
    /// The EDNS buffer size: the largest UDP response that the sender accepts.
    pub udp_limit: u16,
    /// The DO flag, which asks for DNSSEC records.
    pub dnssec_ok: bool,
    /// The CO flag, which allows NXDOMAIN in a response with compact denial of existence.
    pub compact_ok: bool,
}

impl Edns {
    /// Returns these fields with the CO flag clear.
    pub fn new(udp_limit: u16, dnssec_ok: bool) -> Self {
        Self { udp_limit, dnssec_ok, compact_ok: false }
    }

    pub(crate) fn of(record: &RecordHeader) -> Self {
        let has = |bit| record.ttl & bit != 0;
        Self { udp_limit: record.class, dnssec_ok: has(DNSSEC_OK), compact_ok: has(COMPACT_OK) }
    }

    pub(crate) fn flags(self) -> u32 {
        u32::from(self.dnssec_ok) * DNSSEC_OK + u32::from(self.compact_ok) * COMPACT_OK
    }
}

/// An Extended DNS Error, as its INFO-CODE and its EXTRA-TEXT (RFC 8914).
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct ExtendedError(pub u16, pub &'static str);

#[allow(missing_docs)]
impl ExtendedError {
    pub const TOO_LARGE: Self = Self(0, "the answer is larger than any message");
    pub const TOO_MUCH_WORK: Self = Self(0, "the query takes too much work");
    pub const BUSY: Self = Self(0, "too many queries are waiting");
    pub const NO_SOCKET: Self = Self(0, "the resolver has run out of sockets");
    pub const LOOP: Self = Self(0, "CNAMEs or delegations form a loop");
    pub const CANNOT_SIGN: Self = Self(0, "signing failed");
    pub const UNKNOWN_ALGORITHM: Self = Self(1, "");
    pub const UNKNOWN_DIGEST: Self = Self(2, "");
    pub const WRONG_SIGNATURE: Self = Self(6, "a signature is wrong");
    pub const WRONG_MAC: Self = Self(6, "a response lacks its MAC, or has a wrong one");
    pub const NO_ZONE: Self = Self(6, "the parent denies that this zone exists");
    pub const NOT_POST_QUANTUM: Self = Self(6, "the post-quantum path is missing");
    pub const EXPIRED: Self = Self(7, "");
    pub const NOT_YET_VALID: Self = Self(8, "");
    pub const NO_KEY: Self = Self(9, "");
    pub const WRONG_KEY: Self = Self(6, "the fetched key does not match its reference");
    pub const KEY_UNREACHABLE: Self = Self(9, "the key cannot be fetched");
    pub const KEY_REFUSED: Self = Self(9, "the key's address is not allowed");
    pub const KEY_TOO_LARGE: Self = Self(9, "the key is larger than 1 MiB");
    pub const NO_SIGNATURE: Self = Self(10, "");
    pub const NO_PROOF: Self = Self(12, "");
    pub const PROHIBITED: Self = Self(18, "");
    pub const BAD_CERTIFICATE: Self = Self(18, "bad certificate");
    pub const TOO_MANY_REQUESTS: Self = Self(18, "too many requests");
    pub const NOT_AUTHORITATIVE: Self = Self(20, "");
    pub const NOT_SUPPORTED: Self = Self(21, "");
    pub const UNREACHABLE: Self = Self(22, "");
    pub const TOO_MANY_ITERATIONS: Self = Self(27, "");
    pub const INVALID_TYPE: Self = Self(30, "");
}

/// One option of an OPT record (RFC 6891 §6.1.2).
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct EdnsOption<'a> {
    /// The option code.
    pub code: u16,
    /// The length that the option states for its data.
    pub length: usize,
    /// The data, or `None` if the record ends before the stated length.
    pub data: Option<&'a [u8]>,
}

/// Lists the options in the data of an OPT record.
#[inline]
pub fn edns_options(mut record: &[u8]) -> impl Iterator<Item = EdnsOption<'_>> {
    std::iter::from_fn(move || {
        let (&[code_high, code_low, high, low], rest) = record.split_first_chunk()?;
        let code = u16::from_be_bytes([code_high, code_low]);
        let length = usize::from(u16::from_be_bytes([high, low]));
        record = rest.get(length..).unwrap_or_default();
        Some(EdnsOption { code, length, data: rest.get(..length) })
    })
}

/// Returns the data of the first option with this code.
pub fn find_option(record: &[u8], code: u16) -> Option<&[u8]> {
    edns_options(record).find(|option| option.code == code)?.data
}

pub fn write_option(code: u16, parts: &[&[u8]], out: &mut Vec<u8>) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    out.extend([code, length as u16].map(u16::to_be_bytes).as_flattened());
    parts.iter().for_each(|part| out.extend_from_slice(part));
}
