//! Which captures are of the same machine.

use std::collections::HashMap;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

/// Stands for a server or a resolver, so that its captures can be found among those of others.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Identity {
    /// Tells apart independent servers that have the same addresses. The first is 0.
    capture: u32,
    /// Hashes of its own addresses, in order. Those of clients are never among them.
    addresses: Vec<u32>,
}

impl Identity {
    /// Of more addresses, those with the smallest hashes are kept, which are the same in each file.
    const MAX_ADDRESSES: usize = 32;

    /// Adds the hash of one of its addresses.
    pub fn add(&mut self, hash: u32) {
        if let Err(index) = self.addresses.binary_search(&hash) {
            self.addresses.insert(index, hash);
            self.addresses.truncate(Self::MAX_ADDRESSES);
        }
    }

    pub(super) fn capture(&self) -> u32 {
        self.capture
    }

    pub(super) fn set_capture(&mut self, number: u32) {
        self.capture = number;
    }

    pub(super) fn shares_address(&self, other: &Self) -> bool {
        self.addresses.iter().any(|hash| other.addresses.binary_search(hash).is_ok())
    }

    /// Equal for any two identities of one machine that have an address in common.
    pub(super) fn keys(&self) -> impl Iterator<Item = (u32, u32)> {
        self.addresses.iter().map(|&hash| (self.capture, hash))
    }
}

/// Groups the identities that are linked by common addresses. Returns their indices.
pub(super) fn machines<'a>(identities: impl Iterator<Item = &'a Identity>) -> Vec<Vec<usize>> {
    linked_by_keys(identities.map(Identity::keys))
}

/// Groups the items that have a key in common, directly or through others.
pub(super) fn linked_by_keys<K: Eq + Hash>(
    items: impl Iterator<Item = impl IntoIterator<Item = K>>,
) -> Vec<Vec<usize>> {
    fn first_of(linked: &[usize], mut index: usize) -> usize {
        while linked[index] != index {
            index = linked[index];
        }
        index
    }
    let (mut linked, mut last_with) = (Vec::new(), HashMap::new());
    for (index, keys) in items.enumerate() {
        linked.push(index);
        for other in keys.into_iter().filter_map(|key| last_with.insert(key, index)) {
            let (a, b) = (first_of(&linked, index), first_of(&linked, other));
            linked[a.max(b)] = a.min(b);
        }
    }
    let mut groups = vec![Vec::new(); linked.len()];
    (0..linked.len()).for_each(|index| groups[first_of(&linked, index)].push(index));
    groups.retain(|group| !group.is_empty());
    groups
}
