//! Domain names in uncompressed wire format. A name keeps its letter case, but comparisons ignore
//! it.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use crate::escape::{BadEscape, take_byte};

/// The size limits of RFC 1035 §2.3.4.
const MAX_NAME_BYTES: usize = 255;
const MAX_LABEL_BYTES: usize = 63;

/// A borrowed name. Names sort in canonical order (RFC 4034 §6.1).
#[derive(Clone, Copy)]
pub struct Name<'a>(&'a [u8]);

/// An owned name.
#[derive(Clone)]
pub struct NameBuf(Box<[u8]>);

/// Why some text is not a domain name.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum NameError {
    /// The text is empty.
    Empty,
    /// The name has no final dot, and there is no origin to append.
    Relative,
    /// Two dots follow each other, or the name starts with one.
    EmptyLabel,
    /// A label is longer than 63 bytes.
    LabelTooLong,
    /// The name is longer than 255 bytes in wire format.
    TooLong,
    /// A backslash does not start a valid escape.
    BadEscape,
    /// A name that a user typed has characters outside ASCII.
    NotAscii,
}

impl NameError {
    /// What is wrong, in words that follow the quoted text.
    pub fn description(self) -> &'static str {
        match self {
            Self::Empty => "is empty; write . for the root",
            Self::Relative => {
                "is relative, and no origin is set; add an $ORIGIN line above it, or state the origin"
            }
            Self::EmptyLabel => "has an empty label; remove the extra dot",
            Self::LabelTooLong => "has a label of over 63 bytes; shorten it",
            Self::TooLong => "is longer than 255 bytes; shorten it",
            Self::BadEscape => BadEscape::DESCRIPTION,
            Self::NotAscii => "is not ASCII; write an international name in its xn-- form",
        }
    }
}

impl fmt::Display for NameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.description())
    }
}

impl std::error::Error for NameError {}

impl<'a> Name<'a> {
    /// The root.
    pub const ROOT: Name<'static> = Name(&[0]);

    /// Splits an uncompressed name off the start of some data.
    #[inline]
    pub fn split(data: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let mut end = 0;
        while let length @ 1.. = usize::from(*data.get(end)?) {
            end += length + 1;
            if length > MAX_LABEL_BYTES || end >= MAX_NAME_BYTES {
                return None;
            }
        }
        let (name, rest) = data.split_at(end + 1);
        Some((Self(name), rest))
    }

    /// Takes a name that the caller has already checked, where checking again would cost time.
    #[inline]
    pub fn from_checked_wire(wire: &'a [u8]) -> Self {
        debug_assert!(Self::split(wire).is_some_and(|(_, rest)| rest.is_empty()));
        Self(wire)
    }

    /// The name in wire format.
    #[inline]
    pub fn wire(self) -> &'a [u8] {
        self.0
    }

    /// The first label, which is empty for the root.
    #[inline]
    pub fn first_label(self) -> &'a [u8] {
        &self.0[1..=usize::from(self.0[0]).min(self.0.len() - 1)]
    }

    /// The name without its first label, or `None` for the root.
    #[inline]
    pub fn parent(self) -> Option<Self> {
        (self.0[0] > 0).then(|| Self(&self.0[usize::from(self.0[0]) + 1..]))
    }

    /// The name itself, its parent, and so on to the root.
    #[inline]
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |name| name.parent())
    }

    /// The number of labels, not counting the root.
    pub fn labels(self) -> usize {
        self.ancestors().count() - 1
    }

    /// Whether the name is `zone` or lies below it.
    #[inline]
    pub fn is_within(self, zone: Name<'_>) -> bool {
        self.ancestors().find(|name| name.0.len() <= zone.0.len()).is_some_and(|name| name == zone)
    }

    /// Whether the first label is `*`.
    pub fn is_wildcard(self) -> bool {
        self.first_label() == b"*"
    }

    /// Puts a label before the name. Returns `None` if the label or the result is not valid.
    pub fn child(self, label: &[u8]) -> Option<NameBuf> {
        let fits = (1..=MAX_LABEL_BYTES).contains(&label.len())
            && 1 + label.len() + self.0.len() <= MAX_NAME_BYTES;
        fits.then(|| NameBuf([&[label.len() as u8], label, self.0].concat().into()))
    }

    /// Replaces the ancestor `old` by `new`, as a DNAME does. Returns `None` if the result is too
    /// long.
    pub fn replace_suffix(self, old: Name<'_>, new: Name<'_>) -> Option<NameBuf> {
        let wire = [&self.0[..self.0.len() - old.0.len()], new.0].concat();
        (wire.len() <= MAX_NAME_BYTES).then(|| NameBuf(wire.into()))
    }

    /// Copies the name.
    pub fn to_buf(self) -> NameBuf {
        NameBuf(self.0.into())
    }

    /// Copies the name in lower case. Length bytes are below 64, so they are never letters.
    pub fn to_lowercase(self) -> NameBuf {
        NameBuf(self.0.to_ascii_lowercase().into())
    }

    /// Returns the offset of each label, and the number of labels.
    fn starts(self) -> ([u8; 128], usize) {
        let (mut starts, mut count, mut at) = ([0; 128], 0, 0);
        while self.0[at] > 0 {
            starts[count] = at as u8;
            count += 1;
            at += usize::from(self.0[at]) + 1;
        }
        (starts, count)
    }
}

impl NameBuf {
    /// Reads a name as zone files write it. Without a final dot, it is relative to `origin`.
    pub fn parse(text: &[u8], origin: Option<Name<'_>>) -> Result<Self, NameError> {
        match text {
            b"@" => return origin.map(Name::to_buf).ok_or(NameError::Relative),
            b"." => return Ok(Name::ROOT.to_buf()),
            _ => {}
        }
        let mut wire = Vec::with_capacity(text.len() + 1 + origin.map_or(0, |name| name.0.len()));
        let (mut start, mut rest) = (0, text);
        wire.push(0);
        while let Some(&first) = rest.first() {
            if first == b'.' {
                if wire[start] == 0 {
                    return Err(NameError::EmptyLabel);
                }
                (start, rest) = (wire.len(), &rest[1..]);
                wire.push(0);
            } else if usize::from(wire[start]) == MAX_LABEL_BYTES {
                return Err(NameError::LabelTooLong);
            } else {
                wire.push(take_byte(&mut rest).map_err(|BadEscape| NameError::BadEscape)?);
                wire[start] += 1;
            }
        }
        if wire[start] > 0 {
            wire.extend_from_slice(origin.ok_or(NameError::Relative)?.0);
        }
        match wire.len() {
            1 => Err(NameError::Empty),
            ..=MAX_NAME_BYTES => Ok(Self(wire.into())),
            _ => Err(NameError::TooLong),
        }
    }

    /// Borrows the name.
    #[inline]
    pub fn name(&self) -> Name<'_> {
        Name(&self.0)
    }
}

impl PartialEq<Name<'_>> for Name<'_> {
    fn eq(&self, other: &Name<'_>) -> bool {
        self.0.len() == other.0.len() && (self.0 == other.0 || self.0.eq_ignore_ascii_case(other.0))
    }
}

impl Eq for Name<'_> {}

impl Hash for Name<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for chunk in self.0.chunks(16) {
            let mut block = [0; 16];
            block[..chunk.len()].copy_from_slice(chunk);
            state.write_u128(u128::from_le_bytes(block) | u128::from_le_bytes([0x20; 16]));
        }
    }
}

impl Ord for Name<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let ((mine, my_count), (theirs, their_count)) = (self.starts(), other.starts());
        for (&a, &b) in mine[..my_count].iter().rev().zip(theirs[..their_count].iter().rev()) {
            let (a, b) =
                (Name(&self.0[a.into()..]).first_label(), Name(&other.0[b.into()..]).first_label());
            let lower = u8::to_ascii_lowercase;
            match if a == b {
                Ordering::Equal
            } else {
                a.iter().map(lower).cmp(b.iter().map(lower))
            } {
                Ordering::Equal => {}
                unequal => return unequal,
            }
        }
        my_count.cmp(&their_count)
    }
}

impl PartialOrd for Name<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for NameBuf {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for NameBuf {}

impl Hash for NameBuf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

/// Escapes everything except letters, digits and `-_*/`, so that a name from the network cannot
/// carry markup or terminal controls into a report.
impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for name in self.ancestors().filter(|name| name.0[0] > 0) {
            for &byte in name.first_label() {
                match byte.is_ascii_alphanumeric() || b"-_*/".contains(&byte) {
                    true => f.write_char(byte.into())?,
                    false => write!(f, "\\{byte:03}")?,
                }
            }
            f.write_char('.')?;
        }
        if self.0[0] == 0 { f.write_char('.') } else { Ok(()) }
    }
}

impl fmt::Display for NameBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl fmt::Debug for NameBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl std::str::FromStr for NameBuf {
    type Err = NameError;

    /// Reads a name that a user typed, in which the final dot is optional.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !text.is_ascii() {
            return Err(NameError::NotAscii);
        }
        Self::parse(text.trim().as_bytes(), Some(Name::ROOT))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_as_in_rfc_4034() {
        let names = r"example a.example yljkjljk.a.example Z.a.example zABC.a.EXAMPLE z.example
                      \001.z.example *.z.example \200.z.example";
        let names: Vec<NameBuf> =
            names.split_whitespace().map(|name| name.parse().unwrap()).collect();
        assert!(names.is_sorted_by(|a, b| a.name() < b.name()));
        assert!(names.iter().all(|name| name.name().is_within(names[0].name())));
        assert!(names.iter().all(|name| name.to_string().parse().as_ref() == Ok(name)));
    }

    #[test]
    fn impossible_names_are_refused() {
        for text in ["", "a..b", ".a", r"\256", r"a\", r"\12", &"a".repeat(64), &"abc.".repeat(64)]
        {
            assert!(text.parse::<NameBuf>().is_err(), "{text}");
        }
        assert_eq!(NameBuf::parse(b"www", None), Err(NameError::Relative));
        assert!(!NameBuf::parse(br"a\002nl.", None).unwrap().name().is_within(Name(b"\x02nl\0")));
    }
}
