//! Which keys a rollover removes, keeps and adds.

use dnsgauge_algorithms::{Algorithm, Plan};

use crate::dnssec::{Role, keys_of};

/// All keys that a zone has at some time during a rollover.
#[derive(Clone, Debug)]
pub struct KeyChanges(Vec<RolledKey>);

/// One key of a rollover.
#[derive(Clone, Debug)]
pub struct RolledKey {
    /// What it signs.
    pub role: Role,
    /// Its algorithm.
    pub algorithm: Algorithm,
    /// What happens to it.
    pub change: Change,
}

/// What a rollover does to a key.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Change {
    /// Only today's zone has it.
    Removed,
    /// The plan has a key of the same role and algorithm, so it stays.
    Kept,
    /// Only the plan has it.
    Added,
}

/// Whose keys are in use for one purpose.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Side {
    /// Those of today.
    Old,
    /// All.
    Both,
    /// Those of the plan.
    New,
}

impl KeyChanges {
    /// Compares two plans. If they have the same keys, all of those are replaced.
    pub fn new(from: &Plan, to: &Plan) -> Self {
        let (old, new) = (keys_of(from), keys_of(to));
        let has = |keys: &[(Role, &Algorithm)], (role, algorithm): (Role, &Algorithm)| {
            keys.iter()
                .any(|it| it.0 == role && it.1.name == algorithm.name && it.1.is_like(algorithm))
        };
        let is_same = old.iter().all(|&it| has(&new, it)) && new.iter().all(|&it| has(&old, it));
        let key = |(role, algorithm): (Role, &Algorithm), change| RolledKey {
            role,
            algorithm: algorithm.clone(),
            change,
        };
        let today = old.iter().map(|&it| match has(&new, it) && !is_same {
            true => key(it, Change::Kept),
            false => key(it, Change::Removed),
        });
        let added = new.iter().filter(|&&it| is_same || !has(&old, it));
        Self(today.chain(added.map(|&it| key(it, Change::Added))).collect())
    }

    /// Today's keys, and then the added ones.
    pub fn all(&self) -> &[RolledKey] {
        &self.0
    }

    /// The keys with one fate.
    pub fn with(&self, change: Change) -> impl Iterator<Item = &RolledKey> + Clone {
        self.0.iter().filter(move |key| key.change == change)
    }

    /// The keys of today, of the plan, or of both.
    pub fn of(&self, side: Side) -> impl Iterator<Item = &RolledKey> + Clone {
        self.0.iter().filter(move |key| {
            !matches!((side, key.change), (Side::Old, Change::Added) | (Side::New, Change::Removed))
        })
    }

    /// Whether an algorithm comes or goes with the keys that are added or removed.
    pub fn changes_algorithm(&self, change: Change) -> bool {
        let others = || self.0.iter().filter(|other| other.change != change);
        self.with(change).any(|key| others().all(|other| !other.has_algorithm_of(key)))
    }
}

impl RolledKey {
    /// Algorithms that have no number yet would each get their own.
    fn has_algorithm_of(&self, other: &Self) -> bool {
        let (own, other) = (&self.algorithm, &other.algorithm);
        own.is_like(other) && (own.number.is_some() || own.name == other.name)
    }

    /// Whether it signs the DNSKEY RRset, and so has a DS.
    pub fn signs_keys(&self) -> bool {
        self.role.signs(true)
    }

    /// Whether it signs the other RRsets.
    pub fn signs_data(&self) -> bool {
        self.role.signs(false)
    }
}
