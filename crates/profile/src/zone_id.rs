//! Zones by the hashes of their names, where a Profile has no room for the names.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{DomainName, Level, Sample, ZoneClass};

/// Most names fit a block of this size, which is copied and hashed without a loop or a branch.
pub const NAME_BLOCK: usize = 32;

/// The key of a name in lower-case wire form: XXH3 of it, padded with zeros to at least a block.
/// Profiles store it, so it must never change.
#[inline]
pub fn name_key(wire: &[u8]) -> u64 {
    let mut block = [0; NAME_BLOCK];
    match block.get_mut(..wire.len()) {
        Some(start) => start.copy_from_slice(wire),
        None => return xxh3_64(wire),
    }
    xxh3_64(&block)
}

/// The lower half of the [`name_key`] of a zone's name.
#[derive(
    Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
pub struct ZoneId(pub u32);

impl ZoneId {
    /// That of the zone with this name.
    pub fn of(zone: &DomainName) -> Self {
        Self::of_key(name_key(zone.wire()))
    }

    /// That of the zone whose name has this key.
    #[inline]
    pub fn of_key(key: u64) -> Self {
        Self(key as u32)
    }
}

/// A uniform sample of the zones that signed anything. It tells how many there were, once the
/// table of layouts by zone has lost the rare ones.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Signers(Sample<false>);

impl Signers {
    /// Adds a zone by the key of its name.
    #[inline]
    pub fn add(&mut self, key: u64, class: ZoneClass) {
        self.0.add(key, (class.level as u64) << 1 | u64::from(class.chosen));
    }

    /// An estimate of the number of zones in the classes that are `wanted`.
    pub fn count(&self, wanted: impl Fn(ZoneClass) -> bool) -> u64 {
        let class = |value: u64| ZoneClass {
            level: Level::of((value >> 1).min(2) as u8),
            chosen: value & 1 == 1,
        };
        let values = self.0.values();
        let found = values.iter().filter(|&&value| wanted(class(value))).count();
        (self.0.distinct() as f64 * found as f64 / values.len().max(1) as f64).round() as u64
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }
}
