//! Splits the data of a record (RDATA) into the fields that its type has.

use std::borrow::Cow;

use crate::name::Name;
pub use crate::types::Field;
use crate::types::Type;

impl Field {
    /// Returns the length of this field, when it is at the start of `data`.
    pub fn length(self, data: &[u8]) -> Option<usize> {
        Some(match self {
            Self::U8 | Self::Algorithm => 1,
            Self::U16 | Self::CertificateType | Self::Rtype => 2,
            Self::U32 | Self::Period | Self::Time | Self::Ipv4 => 4,
            Self::Ipv6 => 16,
            Self::Groups(count, bytes, _) => count * bytes,
            Self::CompressedName | Self::CaseInsensitiveName | Self::ExactName => {
                Name::split(data)?.0.wire().len()
            }
            Self::Text | Self::Tag | Self::Salt | Self::Hash => 1 + usize::from(*data.first()?),
            _ => data.len(),
        })
    }
}

/// Lists the fields of a record with their bytes. A field that is cut short ends the list.
pub fn fields(rtype: Type, mut data: &[u8]) -> impl Iterator<Item = (Field, &[u8])> {
    rtype.fields().iter().map_while(move |&field| {
        let bytes;
        (bytes, data) = data.split_at_checked(field.length(data)?)?;
        Some((field, bytes))
    })
}

/// Whether the data has exactly the fields of its type. Any data is valid for an unknown type.
pub fn is_well_formed(rtype: Type, data: &[u8]) -> bool {
    let (count, bytes) =
        fields(rtype, data).fold((0, 0), |sum, field| (sum.0 + 1, sum.1 + field.1.len()));
    rtype.fields().is_empty() || count == rtype.fields().len() && bytes == data.len()
}

/// Returns the data in canonical form, which signatures cover (RFC 4034 §6.2).
pub fn canonical(rtype: Type, data: &[u8]) -> Cow<'_, [u8]> {
    let (mut canonical, mut at) = (Cow::Borrowed(data), 0);
    for (field, bytes) in fields(rtype, data) {
        if matches!(field, Field::CompressedName | Field::CaseInsensitiveName)
            && bytes.iter().any(u8::is_ascii_uppercase)
        {
            canonical.to_mut()[at..][..bytes.len()].make_ascii_lowercase();
        }
        at += bytes.len();
    }
    canonical
}
