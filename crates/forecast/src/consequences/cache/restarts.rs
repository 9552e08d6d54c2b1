//! Finds where a resolver lost its whole cache, so that this is not taken for a cache that is small.
//!
//! A small cache steadily loses some answers before they expire. After a restart or a flush, it has
//! suddenly lost them all.

use foldhash::HashMap;

use super::replay::Use;

/// Of so many uses of answers that have not expired, this many more are fetches than just before.
const WINDOW: usize = 60;
const JUMP: usize = 36;

/// Cuts a resolver's requests at each restart. `is_fresh` takes a question and its answer's age.
pub(super) fn split(uses: &[Use], is_fresh: impl Fn(usize, f64) -> bool) -> Vec<&[Use]> {
    // The index of each such use, and how many of those before it were fetches.
    let (mut fresh, mut fetches) = (Vec::new(), 0);
    let mut fetched: HashMap<usize, f64> = HashMap::default();
    for (index, it) in uses.iter().enumerate() {
        let is_fetch = it.lookups == 0.0;
        if fetched.get(&it.question).is_some_and(|time| is_fresh(it.question, it.time - time)) {
            fresh.push((index, fetches));
            fetches += usize::from(is_fetch);
        }
        if is_fetch {
            fetched.insert(it.question, it.time);
        }
    }
    let jumps = Vec::from_iter(fresh.windows(2 * WINDOW + 1).map(|around| {
        let [first, (index, middle), last] = [0, WINDOW, 2 * WINDOW].map(|at| around[at]);
        (index, (last.1 - middle).saturating_sub(middle - first.1))
    }));
    let (mut parts, mut start) = (Vec::new(), 0);
    for around in jumps.chunk_by(|a, b| (a.1 >= JUMP) == (b.1 >= JUMP)) {
        if let Some(&(restart, JUMP..)) = around.iter().max_by_key(|it| it.1) {
            parts.push(&uses[start..restart]);
            start = restart;
        }
    }
    parts.push(&uses[start..]);
    parts
}
