//! What each type of record holds.

mod bitmap;
mod types;

use std::borrow::Cow;

pub use self::bitmap::{bitmap, types_in};
pub use self::types::Type;
use crate::Name;

/// One part of a record's data. Those from `Texts` on take all that is left.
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
    /// RFC 4034 §3.2
    Time,
    Ipv4,
    Ipv6,
    /// This many groups of this many bytes, in hex with this between them.
    Groups(usize, usize, char),
    /// A name that messages compress (RFC 3597 §4), and signatures cover in lower case.
    CompressedName,
    /// A name that signatures cover in lower case (RFC 4034 §6.2, RFC 6840 §5.1).
    FoldedName,
    /// A name that signatures cover as it is.
    ExactName,
    /// A character string.
    Text,
    /// One that is written without quotes.
    Tag,
    /// Hex after a length byte, or `-`.
    Salt,
    /// Base32 after a length byte.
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
    /// Read by the code for this type, and written in the generic form.
    Rare,
}

impl Field {
    /// Its length at the start of `data`.
    pub fn length(self, data: &[u8]) -> Option<usize> {
        Some(match self {
            Self::U8 | Self::Algorithm => 1,
            Self::U16 | Self::CertificateType | Self::Rtype => 2,
            Self::U32 | Self::Period | Self::Time | Self::Ipv4 => 4,
            Self::Ipv6 => 16,
            Self::Groups(count, bytes, _) => count * bytes,
            Self::CompressedName | Self::FoldedName | Self::ExactName => {
                Name::split(data)?.0.wire().len()
            }
            Self::Text | Self::Tag | Self::Salt | Self::Hash => 1 + usize::from(*data.first()?),
            _ => data.len(),
        })
    }
}

/// The fields of a record with their bytes, as far as they are whole.
pub fn fields(rtype: Type, mut data: &[u8]) -> impl Iterator<Item = (Field, &[u8])> {
    rtype.fields().iter().map_while(move |&field| {
        let bytes;
        (bytes, data) = data.split_at_checked(field.length(data)?)?;
        Some((field, bytes))
    })
}

/// Whether the data has exactly the fields of its type. That of an unknown type always has.
pub fn is_well_formed(rtype: Type, data: &[u8]) -> bool {
    let (count, bytes) =
        fields(rtype, data).fold((0, 0), |sum, field| (sum.0 + 1, sum.1 + field.1.len()));
    rtype.fields().is_empty() || count == rtype.fields().len() && bytes == data.len()
}

/// The data as signatures cover it.
pub fn canonical(rtype: Type, data: &[u8]) -> Cow<'_, [u8]> {
    let (mut canonical, mut at) = (Cow::Borrowed(data), 0);
    for (field, bytes) in fields(rtype, data) {
        if matches!(field, Field::CompressedName | Field::FoldedName)
            && bytes.iter().any(u8::is_ascii_uppercase)
        {
            canonical.to_mut()[at..][..bytes.len()].make_ascii_lowercase();
        }
        at += bytes.len();
    }
    canonical
}
