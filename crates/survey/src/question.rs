//! The questions that a zone's servers are asked.

use dnsgauge_wire::{Name, NameBuf, Type};
use serde::Serialize;

/// A fixed label gives the same result each time, and tells an operator who asked. It sorts among
/// the usual names, so that its proof needs as many NSEC records as most do.
const MISSING_LABEL: &[u8] = b"nx-dnsgauge";

const MAX_LABEL_BYTES: usize = 63;

/// What a question stands for.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// An RRset at the apex, other than the keys.
    Apex,
    /// The DNSKEY RRset.
    Keys,
    /// The address of a name in the zone.
    Host,
    /// A name that should not exist.
    MissingName,
    /// A type that the apex should not have.
    MissingType,
}

/// A name and a type.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Question {
    /// The QNAME.
    pub name: NameBuf,
    /// The QTYPE.
    pub rtype: Type,
}

impl Question {
    pub(crate) fn new(name: Name<'_>, rtype: Type) -> Self {
        Self { name: name.to_buf(), rtype }
    }

    /// `None` if the origin leaves no room for a label.
    pub(crate) fn missing_name(origin: Name<'_>) -> Option<Self> {
        Some(Self { name: origin.child(MISSING_LABEL)?, rtype: Type::A })
    }

    /// The questions besides the SOA and the missing name. `name` is the one that the user gave.
    pub(crate) fn others(origin: Name<'_>, name: Name<'_>) -> Vec<(Topic, Self)> {
        let host = if name == origin { origin.child(b"www") } else { Some(name.to_buf()) };
        let apex = [Type::NS, Type::A, Type::AAAA, Type::MX, Type::TXT];
        let mut all = vec![(Topic::Keys, Self::new(origin, Type::DNSKEY))];
        all.extend(apex.map(|rtype| (Topic::Apex, Self::new(origin, rtype))));
        all.extend(host.map(|name| (Topic::Host, Self { name, rtype: Type::A })));
        all.push((Topic::MissingType, Self::new(origin, Type::SRV)));
        all
    }

    /// The same question for a name below this one, which is about `bytes` longer if there is room.
    /// A missing name and those below it have the same proof, so the response grows by as much.
    pub(crate) fn lengthened(&self, bytes: usize) -> Self {
        let (mut name, mut left) = (self.name.clone(), bytes.max(2));
        while left > 0 {
            let room = 255usize.saturating_sub(name.name().wire().len() + 1);
            let length = (left - 1).clamp(1, MAX_LABEL_BYTES).min(room);
            let Some(longer) = name.name().child(&vec![b'x'; length]) else { break };
            (name, left) = (longer, left.saturating_sub(length + 1));
        }
        Self { name, ..*self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_grows_as_asked_up_to_the_longest_there_is() {
        let origin: NameBuf = "example".parse().unwrap();
        let missing = Question::missing_name(origin.name()).unwrap();
        let length = |bytes| missing.lengthened(bytes).name.name().wire().len();
        assert_eq!([0, 2, 64, 65, 200, 1000].map(length), [23, 23, 85, 87, 221, 255]);
    }
}
