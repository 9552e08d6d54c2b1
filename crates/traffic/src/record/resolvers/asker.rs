//! An asker is one source address of upstream queries. A resolver may have several.

/// The most addresses that are told apart. Further ones count as one.
pub const MAX_ADDRESSES: usize = 250;

/// There are two more entries: one for all further addresses that are known to be a resolver's, and
/// one for all further addresses that are not.
pub const MAX_ASKERS: usize = MAX_ADDRESSES + 2;

/// The index of an address in the table of askers.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct AskerId(pub(super) u8);

impl AskerId {
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}
