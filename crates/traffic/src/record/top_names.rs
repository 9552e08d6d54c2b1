//! Finds the most asked names, by the method of Misra and Gries (1982).
//!
//! Names are looked up by the key that they already have. A general sketch would hash and compare
//! their bytes again for every response.

use std::collections::HashMap;

use dnsgauge_profile::{DomainName, TopNames};
use foldhash::fast::RandomState;

const MAX_NAMES: usize = 14_000;

#[derive(Default)]
pub struct NameCounter {
    /// The count of each name, and where its bytes lie.
    counts: HashMap<u64, (u64, u32, u8), RandomState>,
    wire: Vec<u8>,
    /// What has been subtracted from every count, which bounds the error.
    taken: u64,
}

impl NameCounter {
    #[inline]
    pub fn add(&mut self, key: u64, wire: &[u8]) {
        let entry = self.counts.entry(key).or_insert_with(|| {
            self.wire.extend_from_slice(wire);
            (0, (self.wire.len() - wire.len()) as u32, wire.len() as u8)
        });
        entry.0 += 1;
        if self.counts.len() == MAX_NAMES {
            self.take_median();
        }
    }

    pub fn finish(self) -> TopNames {
        let name = |start: u32, length: u8| {
            DomainName::from_wire(&self.wire[start as usize..][..length.into()])
        };
        let names =
            self.counts.values().map(|&(count, start, length)| (name(start, length), count));
        TopNames::new(names.collect(), self.taken)
    }

    /// Takes the median count from every name, which frees at least half of the table.
    #[cold]
    fn take_median(&mut self) {
        let mut counts: Vec<u64> = self.counts.values().map(|entry| entry.0).collect();
        let median = *counts.select_nth_unstable(MAX_NAMES / 2).1;
        self.taken += median;
        let old = std::mem::take(&mut self.wire);
        let kept: Vec<_> = self.counts.drain().filter(|(_, entry)| entry.0 > median).collect();
        for (key, (count, start, length)) in kept {
            self.counts.insert(key, (count - median, self.wire.len() as u32, length));
            self.wire.extend_from_slice(&old[start as usize..][..length.into()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dns::name_key;

    #[test]
    fn every_true_count_lies_within_the_stated_error() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut counter, mut truth) = (NameCounter::default(), HashMap::new());
        for _ in 0..300_000 {
            let name: DomainName =
                format!("{}.nl.", 1e6f64.powf(random.f64()) as u32).parse().unwrap();
            counter.add(name_key(name.wire()), name.wire());
            *truth.entry(name).or_insert(0) += 1;
        }
        let top = counter.finish();
        let listed: HashMap<_, _> = top.names.into_iter().collect();
        assert!((1..50).contains(&top.max_error));
        for (name, count) in truth {
            let least = listed.get(&name).copied().unwrap_or(0);
            assert!((least..=least + top.max_error).contains(&count), "{name}");
        }
    }
}
