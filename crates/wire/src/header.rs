//! The header of a message, and the sections that it counts (RFC 1035 §4.1.1).

use std::fmt;

/// The size of the header.
pub const HEADER_BYTES: usize = 12;

/// The Internet class, which is the only one that zones and responses are read in.
pub const CLASS_IN: u16 = 1;

/// The bits of the header's second 16-bit word.
#[allow(missing_docs)]
pub mod flag {
    pub const QR: u16 = 0x8000;
    pub const OPCODE: u16 = 0x7800;
    pub const AA: u16 = 0x0400;
    pub const TC: u16 = 0x0200;
    pub const RD: u16 = 0x0100;
    pub const RA: u16 = 0x0080;
    pub const AD: u16 = 0x0020;
    pub const CD: u16 = 0x0010;
    pub const RCODE: u16 = 0x000f;
}

/// A section of a message that holds records.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Section {
    /// The records that answer the question.
    Answer,
    /// NS and SOA records, and proofs of non-existence.
    Authority,
    /// Addresses and OPT.
    Additional,
}

/// A response code, including the upper eight bits that the OPT record holds.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Rcode(pub u16);

macro_rules! rcodes {
    ($($number:literal $name:ident,)*) => {
        #[allow(missing_docs)]
        impl Rcode {
            $(pub const $name: Self = Self($number);)*
        }

        /// Writes the mnemonic, or `RCODE` and the number.
        impl fmt::Display for Rcode {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0 {
                    $($number => f.write_str(stringify!($name)),)*
                    number => write!(f, "RCODE{number}"),
                }
            }
        }
    };
}

rcodes! {
    0 NOERROR, 1 FORMERR, 2 SERVFAIL, 3 NXDOMAIN, 4 NOTIMP, 5 REFUSED, 6 YXDOMAIN, 7 YXRRSET,
    8 NXRRSET, 9 NOTAUTH, 10 NOTZONE, 16 BADVERS, 23 BADCOOKIE,
}
