//! The result of verifying a zone.

use std::collections::BTreeMap;

use serde::Serialize;

use super::finding::Finding;

/// The overall result of verifying a zone, from best to worst.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Everything was checked, and is valid.
    Valid,
    /// Nothing is wrong, but something needs an algorithm that dnsgauge has no code for.
    CannotCheck,
    /// The zone has no keys and no signatures.
    Unsigned,
    /// A validator would refuse some answer.
    Bogus,
}

/// The result of checking a zone.
#[derive(Debug, Default)]
pub struct Verification {
    /// What is wrong, in the order of the zone.
    pub problems: Vec<Finding>,
    /// What could not be checked, and has no other valid signature.
    pub unchecked: Vec<Finding>,
    /// What validators accept, and an operator should still know.
    pub remarks: Vec<Finding>,
    /// For each algorithm number, the counts of RRSIGs that are valid, invalid and unchecked.
    pub signatures: BTreeMap<u8, [u64; 3]>,
    /// Whether a DS that was given leads to the zone's keys.
    pub chains_to_parent: Option<bool>,
    /// Whether its ZONEMD matches, if it has one of a known kind.
    pub digest_matches: Option<bool>,
    pub(super) is_unsigned: bool,
}

impl Verification {
    /// The overall result.
    pub fn outcome(&self) -> Outcome {
        match (self.is_unsigned, &self.problems[..], &self.unchecked[..]) {
            (true, ..) => Outcome::Unsigned,
            (_, [], []) => Outcome::Valid,
            (_, [], _) => Outcome::CannotCheck,
            _ => Outcome::Bogus,
        }
    }

    pub(super) fn join(mut self, other: Self) -> Self {
        self.problems.extend(other.problems);
        self.unchecked.extend(other.unchecked);
        self.remarks.extend(other.remarks);
        for (number, counts) in other.signatures {
            let sums = self.signatures.entry(number).or_default();
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        self
    }
}
