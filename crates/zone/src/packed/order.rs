//! Sorts runs into the canonical order of their owners (RFC 4034 §6.1), eight bytes at a time.
//!
//! Comparing two names means finding their labels, in memory that is far apart. So each name is
//! turned into a string of bytes that sorts the same way, of which a run carries one small part.

use dnsgauge_wire::Name;
use rayon::prelude::*;

use super::records::Place;
use super::run_at;

/// A run, with the part of its owner's string that is being compared.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Keyed {
    key: u64,
    pub place: Place,
}

/// Fewer runs than this are not worth sharing between cores.
const LEAST_SHARED: usize = 4096;

impl Keyed {
    pub fn new(owner: Name<'_>, origin: Name<'_>, place: Place) -> Self {
        Self { key: key(owner, origin, 0), place }
    }

    /// After sorting: whether the run before this one has another owner.
    pub fn starts_name(self) -> bool {
        self.key != 0
    }
}

/// Runs of one owner stay in the order in which they were read.
pub(super) fn sort(runs: &mut [Keyed], blocks: &[Box<[u8]>], origin: Name<'_>) {
    sort_from(0, runs, blocks, origin);
}

/// Sorts runs whose strings agree in the bytes before `start`, and whose keys follow those.
fn sort_from(start: usize, runs: &mut [Keyed], blocks: &[Box<[u8]>], origin: Name<'_>) {
    let settle = |tied: &mut [Keyed]| {
        if tied.len() == 1 || tied[0].key == 0 {
            // A key of zero lies past the end of the string, so these all have one owner.
            tied[0].key = 1;
            return;
        }
        let next = |Keyed { key: old, place }: &mut Keyed| {
            *old = key(run_at(blocks, *place).owner, origin, start + 8);
        };
        match tied.len() < LEAST_SHARED {
            true => tied.iter_mut().for_each(next),
            false => tied.par_iter_mut().for_each(next),
        }
        sort_from(start + 8, tied, blocks, origin);
    };
    if runs.len() < LEAST_SHARED {
        runs.sort_unstable();
        runs.chunk_by_mut(|a, b| a.key == b.key).for_each(settle);
    } else {
        runs.par_sort_unstable();
        runs.par_chunk_by_mut(|a, b| a.key == b.key).for_each(settle);
    }
}

/// Eight bytes of a name's string, from `start` on, filled up with zeros.
///
/// The string has the labels below the origin from right to left, in lower case, each followed by a
/// zero. Within a label, 0 is written as 1 1, and 1 as 1 2, so that a shorter label sorts first.
fn key(name: Name<'_>, origin: Name<'_>, start: usize) -> u64 {
    let wire = name.wire();
    let (mut labels, mut count, mut at) = ([0u8; 128], 0, 0);
    while at + origin.wire().len() < wire.len() {
        (labels[count], count) = (at as u8, count + 1);
        at += 1 + usize::from(wire[at]);
    }
    let (mut key, mut position) = ([0; 8], 0usize);
    let mut push = |byte: u8| {
        key.get_mut(position.wrapping_sub(start)).into_iter().for_each(|it| *it = byte);
        position += 1;
        position >= start + 8
    };
    'labels: for &at in labels[..count].iter().rev() {
        let at = usize::from(at);
        for &byte in &wire[at + 1..][..wire[at].into()] {
            let is_full = match byte {
                0 | 1 => push(1) || push(byte + 1),
                _ => push(byte.to_ascii_lowercase()),
            };
            if is_full {
                break 'labels;
            }
        }
        push(0);
    }
    u64::from_be_bytes(key)
}
