//! The k-th smallest slope of all pairs of points, without holding the pairs.
//!
//! With points in order of x, the pairs whose slope is below θ are the inversions of y − θx, which
//! a merge sort counts (Dillencourt, Mount and Netanyahu, 1992). Random pairs suggest values of θ
//! until few slopes lie between two of them, and those few are listed.

/// At most this many slopes are held at once.
const MAX_LISTED: u64 = 1 << 19;
const SAMPLE: usize = 1 << 18;

/// Slopes that agree this closely differ only by rounding.
const TIE: f64 = 1e-13;

pub struct Slopes {
    /// In order of x, then y.
    points: Vec<(f64, f64)>,
    /// Pairs whose x differ.
    pub pairs: u64,
    /// Values just below and above each sampled slope, in order.
    fences: Vec<f64>,
    /// Values with the number of slopes below each, in order.
    counted: Vec<(f64, u64)>,
    max_listed: u64,
}

impl Slopes {
    pub fn new(points: &[(f64, f64)]) -> Self {
        Self::with_limit(points, MAX_LISTED)
    }

    fn with_limit(points: &[(f64, f64)], max_listed: u64) -> Self {
        let mut points = points.to_vec();
        points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let pairs_of = |count: usize| count as u64 * (count as u64).saturating_sub(1) / 2;
        let ties: u64 = points.chunk_by(|a, b| a.0 == b.0).map(|run| pairs_of(run.len())).sum();
        let pairs = pairs_of(points.len()) - ties;
        let counted = vec![(f64::NEG_INFINITY, 0), (f64::INFINITY, pairs)];
        let mut slopes = Self { points, pairs, fences: Vec::new(), counted, max_listed };
        if pairs > max_listed {
            // The seed changes how long it takes, and never the result.
            let mut random = fastrand::Rng::with_seed(1);
            let mut point = || random.usize(..slopes.points.len());
            let sample = (0..SAMPLE).filter_map(|_| slopes.between(point(), point()));
            let mut fences: Vec<f64> = sample.flat_map(|s| [s - slack(s), s + slack(s)]).collect();
            fences.sort_unstable_by(f64::total_cmp);
            fences.dedup();
            slopes.fences = fences;
        }
        slopes
    }

    /// The slope at a rank from zero to below `pairs`.
    pub fn nth(&mut self, rank: u64) -> f64 {
        loop {
            let above = self.counted.partition_point(|known| known.1 <= rank);
            let ((low, fewer), (high, more)) = (self.counted[above - 1], self.counted[above]);
            if more - fewer <= self.max_listed {
                let mut listed = self.list(low, high);
                // Rounding may put a slope on the other side of a fence that it nearly touches.
                let Some(last) = listed.len().checked_sub(1) else { return low.midpoint(high) };
                let place = ((rank - fewer) as usize).min(last);
                return *listed.select_nth_unstable_by(place, f64::total_cmp).1;
            }
            let inside = &self.fences[self.fences.partition_point(|&fence| fence <= low)..];
            let inside = &inside[..inside.partition_point(|&fence| fence < high)];
            let middle = match inside.get(inside.len() / 2) {
                Some(&fence) => fence,
                None if low.is_infinite() => high.min(0.0) * 2.0 - 1.0,
                None if high.is_infinite() => low.max(0.0) * 2.0 + 1.0,
                None if high - low <= 4.0 * slack(high) => return low.midpoint(high),
                None => low.midpoint(high),
            };
            let below = self.count_below(middle).clamp(fewer, more);
            self.counted.insert(above, (middle, below));
        }
    }

    fn between(&self, a: usize, b: usize) -> Option<f64> {
        let (a, b) = (self.points[a], self.points[b]);
        (a.0 != b.0).then(|| (b.1 - a.1) / (b.0 - a.0))
    }

    /// The height of a point above the line through the origin. Only the order matters.
    fn height(&self, index: usize, slope: f64) -> f64 {
        let (x, y) = self.points[index];
        // Adding zero turns −0 into 0, which sorting would tell apart.
        (if slope.is_finite() { (-slope).mul_add(x, y) } else { -slope.signum() * x }) + 0.0
    }

    fn count_below(&self, slope: f64) -> u64 {
        let heights = (0..self.points.len()).map(|index| (self.height(index, slope), ()));
        let mut count = 0;
        inversions(heights.collect(), |passed, _| count += passed.len() as u64);
        count
    }

    /// The slopes from `low` to below `high`: those of the pairs that change order between the two.
    fn list(&self, low: f64, high: f64) -> Vec<f64> {
        let mut order: Vec<_> =
            (0..self.points.len()).map(|at| (self.height(at, low), at)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let heights = order.into_iter().map(|(_, index)| (self.height(index, high), index));
        let mut slopes = Vec::new();
        inversions(heights.collect(), |passed, right| {
            let left = passed.iter().map(|item| item.1).filter(|&left| left < right);
            slopes.extend(left.filter_map(|left| self.between(left, right)));
        });
        slopes
    }
}

fn slack(slope: f64) -> f64 {
    TIE * slope.abs().max(1e-3)
}

/// Sorts by merging, and shows each item with the larger ones that it passes.
fn inversions<T: Copy>(mut items: Vec<(f64, T)>, mut passes: impl FnMut(&[(f64, T)], T)) {
    let (mut merged, mut width) = (Vec::with_capacity(items.len()), 1);
    while width < items.len() {
        for run in items.chunks(2 * width) {
            let (mut left, mut right) = run.split_at(width.min(run.len()));
            while let ([a, lefts @ ..], [b, rights @ ..]) = (left, right) {
                if b.0 < a.0 {
                    passes(left, b.1);
                    merged.push(*b);
                    right = rights;
                } else {
                    merged.push(*a);
                    left = lefts;
                }
            }
            merged.extend_from_slice(left);
            merged.extend_from_slice(right);
        }
        std::mem::swap(&mut items, &mut merged);
        merged.clear();
        width *= 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rank_is_what_sorting_all_pairs_gives() {
        let mut random = fastrand::Rng::with_seed(4);
        for case in 0..12 {
            let mut point = || match (case % 4, f64::from(random.u8(..30))) {
                (0, _) => (random.f64() * 1e3, random.f64() * 1e3),
                (1, x) => (x, f64::from(random.u8(..5))),
                (2, x) => (x / 120.0, 0.9 * x / 120.0 + 3.0),
                (_, x) => (x, if random.u8(..9) == 0 { 1e6 * random.f64() } else { -x }),
            };
            let points: Vec<_> = (0..150).map(|_| point()).collect();
            let mut slopes = Slopes::with_limit(&points, 50);
            let pairs = (0..150).flat_map(|a| (0..a).map(move |b| (a, b)));
            let mut all: Vec<f64> = pairs.filter_map(|(a, b)| slopes.between(a, b)).collect();
            all.sort_by(f64::total_cmp);
            assert_eq!(slopes.pairs, all.len() as u64);
            for rank in (0..all.len()).step_by(397).chain([all.len() - 1]) {
                let error = (slopes.nth(rank as u64) - all[rank]).abs();
                assert!(error <= 1e-11 * all[rank].abs().max(1.0), "case {case}, rank {rank}");
            }
        }
    }
}
