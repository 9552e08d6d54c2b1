//! Finds where a resolver lost its whole cache, so that this is not taken for a cache that is small.
//!
//! A small cache still serves what it fetched a moment ago. After a restart or a flush, nothing
//! that was fetched before is served again, and much is fetched before it has expired.

use foldhash::HashMap;

use super::replay::Use;

/// So many answers must be fetched early across a moment that no cached answer spans.
const LEAST_EARLY_FETCHES: i64 = 10;

/// Cuts a resolver's requests at each restart. `is_early` takes a question and its answer's age.
pub(super) fn split(uses: &[Use], is_early: impl Fn(usize, f64) -> bool) -> Vec<&[Use]> {
    // How many hits, and how many early fetches, begin or cease to span the moment before each use.
    let mut changes = vec![[0_i64; 2]; uses.len() + 1];
    let mut fetched: HashMap<usize, usize> = HashMap::default();
    for (index, it) in uses.iter().enumerate() {
        let is_fetch = it.lookups == 0.0;
        let since = match is_fetch {
            true => fetched.insert(it.question, index),
            false => fetched.get(&it.question).copied(),
        };
        let counts =
            |&since: &usize| !is_fetch || is_early(it.question, it.time - uses[since].time);
        if let Some(since) = since.filter(counts) {
            changes[since + 1][usize::from(is_fetch)] += 1;
            changes[index + 1][usize::from(is_fetch)] -= 1;
        }
    }
    let (mut parts, mut start, mut hits, mut early) = (Vec::new(), 0, 0, 0);
    for (index, change) in changes[..uses.len()].iter().enumerate() {
        (hits, early) = (hits + change[0], early + change[1]);
        if hits == 0 && early >= LEAST_EARLY_FETCHES {
            parts.push(&uses[start..index]);
            start = index;
        }
    }
    parts.push(&uses[start..]);
    parts
}
