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

/// A uniform sample of the zones that signed responses. It tells how many there were and how busy,
/// once the table of layouts by zone has lost the rare ones.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Signers {
    /// Both samples get the same keys, and so hold the same zones in the same order.
    classes: Sample<false>,
    exchanges: Sample<true>,
}

impl Signers {
    /// Adds a zone by the key of its name, with some of its upstream exchanges.
    #[inline]
    pub fn add(&mut self, key: u64, class: ZoneClass, exchanges: u64) {
        self.classes.add(key, (class.level as u64) << 1 | u64::from(class.chosen));
        self.exchanges.add(key, exchanges);
    }

    /// An estimate of the number of zones in the classes that are `wanted`, and the upstream
    /// exchanges of each that was sampled.
    pub fn of_classes(&self, wanted: impl Fn(ZoneClass) -> bool) -> (u64, Vec<u64>) {
        let class = |value: u64| ZoneClass {
            level: Level::of((value >> 1).min(2) as u8),
            chosen: value & 1 == 1,
        };
        let classes = self.classes.values();
        let found = classes.iter().zip(self.exchanges.values()).filter(|it| wanted(class(*it.0)));
        let found = Vec::from_iter(found.map(|it| it.1));
        let share = found.len() as f64 / classes.len().max(1) as f64;
        ((self.classes.distinct() as f64 * share).round() as u64, found)
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.classes.merge(&other.classes);
        self.exchanges.merge(&other.exchanges);
    }
}
