//! The record types of the IANA registry, with the fields of each. To add a type, add a row.

use std::fmt;

use self::Field::*;

/// One field of a record's data. `Texts` and the variants after it take all the remaining bytes.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Field {
    U8,
    U16,
    U32,
    /// Seconds, which may be written with units.
    Period,
    /// An algorithm number or its mnemonic.
    Algorithm,
    /// A certificate type or its mnemonic (RFC 4398 §2.1).
    CertificateType,
    Rtype,
    /// A time in an RRSIG (RFC 4034 §3.2).
    Time,
    Ipv4,
    Ipv6,
    /// Groups of hex digits: the number of groups, the bytes in each, and the separator.
    Groups(usize, usize, char),
    /// A name that messages compress (RFC 3597 §4), and that signatures cover in lower case.
    CompressedName,
    /// An uncompressed name that signatures cover in lower case (RFC 4034 §6.2, RFC 6840 §5.1).
    CaseInsensitiveName,
    /// An uncompressed name that signatures cover as it is.
    ExactName,
    /// A character string.
    Text,
    /// A character string that is written without quotes.
    Tag,
    /// A length byte and then bytes that are written in hex, or as `-` if there are none.
    Salt,
    /// A length byte and then bytes that are written in base32.
    Hash,
    Texts,
    /// One more character string, or none.
    OptionalText,
    /// A string without a length byte.
    LongText,
    Base64,
    Hex,
    Bitmap,
    Location,
    ServiceParameters,
    /// Data with a syntax of its own. Zone text is read by code for that type, and written in the
    /// generic form.
    Rare,
}

/// The type of a record or a question.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Type(pub u16);

macro_rules! types {
    ($($number:literal $name:ident $fields:expr;)*) => {
        #[allow(missing_docs)]
        impl Type {
            $(pub const $name: Self = Self($number);)*

            /// The fields of this type. The list is empty if the format of its data is unknown.
            pub fn fields(self) -> &'static [Field] {
                match self.0 {
                    $($number => &$fields,)*
                    _ => &[],
                }
            }
        }

        const NAMES: &[(u16, &str)] = &[$(($number, stringify!($name)),)*];
    };
}

const KEY: [Field; 4] = [U16, U8, Algorithm, Base64];
const DS: [Field; 4] = [U16, Algorithm, U8, Hex];
const RRSIG: [Field; 9] = [Rtype, Algorithm, U8, U32, Time, Time, U16, CaseInsensitiveName, Base64];
const SVCB: [Field; 3] = [U16, ExactName, ServiceParameters];

types! {
    1 A [Ipv4];
    2 NS [CompressedName];
    3 MD [CompressedName];
    4 MF [CompressedName];
    5 CNAME [CompressedName];
    6 SOA [CompressedName, CompressedName, U32, Period, Period, Period, Period];
    7 MB [CompressedName];
    8 MG [CompressedName];
    9 MR [CompressedName];
    10 NULL [];
    11 WKS [Rare];
    12 PTR [CompressedName];
    13 HINFO [Text, Text];
    14 MINFO [CompressedName, CompressedName];
    15 MX [U16, CompressedName];
    16 TXT [Texts];
    17 RP [CaseInsensitiveName, CaseInsensitiveName];
    18 AFSDB [U16, CaseInsensitiveName];
    19 X25 [Text];
    20 ISDN [Text, OptionalText];
    21 RT [U16, CaseInsensitiveName];
    22 NSAP [Rare];
    23 NSAP_PTR [ExactName];
    24 SIG RRSIG;
    25 KEY KEY;
    26 PX [U16, CaseInsensitiveName, CaseInsensitiveName];
    27 GPOS [Text, Text, Text];
    28 AAAA [Ipv6];
    29 LOC [Location];
    31 EID [Hex];
    32 NIMLOC [Hex];
    33 SRV [U16, U16, U16, CaseInsensitiveName];
    35 NAPTR [U16, U16, Text, Text, Text, CaseInsensitiveName];
    36 KX [U16, CaseInsensitiveName];
    37 CERT [CertificateType, U16, Algorithm, Base64];
    38 A6 [];
    39 DNAME [CaseInsensitiveName];
    41 OPT [];
    42 APL [Rare];
    43 DS DS;
    44 SSHFP [U8, U8, Hex];
    45 IPSECKEY [Rare];
    46 RRSIG RRSIG;
    47 NSEC [ExactName, Bitmap];
    48 DNSKEY KEY;
    49 DHCID [Base64];
    50 NSEC3 [U8, U8, U16, Salt, Hash, Bitmap];
    51 NSEC3PARAM [U8, U8, U16, Salt];
    52 TLSA [U8, U8, U8, Hex];
    53 SMIMEA [U8, U8, U8, Hex];
    55 HIP [Rare];
    56 NINFO [Texts];
    57 RKEY KEY;
    58 TALINK [ExactName, ExactName];
    59 CDS DS;
    60 CDNSKEY KEY;
    61 OPENPGPKEY [Base64];
    62 CSYNC [U32, U16, Bitmap];
    63 ZONEMD [U32, U8, U8, Hex];
    64 SVCB SVCB;
    65 HTTPS SVCB;
    66 DSYNC [Rare];
    99 SPF [Texts];
    104 NID [U16, Groups(4, 2, ':')];
    105 L32 [U16, Ipv4];
    106 L64 [U16, Groups(4, 2, ':')];
    107 LP [U16, ExactName];
    108 EUI48 [Groups(6, 1, '-')];
    109 EUI64 [Groups(8, 1, '-')];
    128 NXNAME [];
    249 TKEY [];
    250 TSIG [];
    251 IXFR [];
    252 AXFR [];
    255 ANY [];
    256 URI [U16, U16, LongText];
    257 CAA [U8, Tag, LongText];
    258 AVC [Texts];
    260 AMTRELAY [Rare];
    261 RESINFO [Texts];
    262 WALLET [Texts];
    32768 TA DS;
    32769 DLV DS;
}

impl Type {
    /// Whether zone text gives this type by number (RFC 3597 §5), because other tools may not know
    /// its mnemonic.
    pub fn is_written_by_number(self) -> bool {
        matches!(self.0, 23 | 31 | 32 | 38 | 56..=58 | 66 | 128 | 249 | 258 | 260..=262 | 32768)
    }

    /// The mnemonic of the type, if the table has it.
    pub fn mnemonic(self) -> Option<&'static str> {
        match self {
            Self::NSAP_PTR => Some("NSAP-PTR"),
            _ => NAMES.iter().find(|row| row.0 == self.0).map(|row| row.1),
        }
    }

    /// Reads a mnemonic in any letter case, or `TYPE` and a number.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let is_it = |name: &str| name.as_bytes().eq_ignore_ascii_case(text);
        let number = match NAMES.iter().find(|row| is_it(row.1)) {
            Some(row) => row.0,
            None if is_it("NSAP-PTR") => Self::NSAP_PTR.0,
            None => {
                let (_, digits) =
                    text.split_at_checked(4).filter(|it| it.0.eq_ignore_ascii_case(b"TYPE"))?;
                std::str::from_utf8(digits).ok()?.parse().ok()?
            }
        };
        Some(Self(number))
    }

    /// Whether a KSK signs this type at the apex. That includes CDS and CDNSKEY, because the parent
    /// trusts them only from a key that its DS refers to (RFC 7344 §4.1).
    pub fn is_signed_by_ksk(self) -> bool {
        matches!(self, Self::DNSKEY | Self::CDS | Self::CDNSKEY)
    }

    /// Whether this is a query type or a meta-type, which no zone can hold (RFC 6895 §3.1).
    pub fn is_meta(self) -> bool {
        matches!(self.0, 0 | 41 | 128..=255)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mnemonic().filter(|_| !self.is_written_by_number()) {
            Some(mnemonic) => f.write_str(mnemonic),
            None => write!(f, "TYPE{}", self.0),
        }
    }
}
