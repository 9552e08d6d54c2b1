//! Runs forecasts on several cores, but only as many at once as the memory allows.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

/// The most forecasts that run at once. Each of a Profile with full tables takes over 10 MB.
pub const MAX_SIDE_BY_SIDE: usize = 4;

/// The results are in the order of the items.
pub(crate) fn side_by_side<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    forecast: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Mutex::new(items.enumerate());
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = |_| std::iter::from_fn(&next).map(|(place, item)| (place, forecast(item)));
    let workers = (0..MAX_SIDE_BY_SIDE.min(rayon::current_num_threads())).into_par_iter();
    let mut results: Vec<_> = workers.with_max_len(1).flat_map_iter(work).collect();
    results.sort_by_key(|it| it.0);
    results.into_iter().map(|it| it.1).collect()
}
