//! The textbook statistics that forecasts, benchmarks and experiments share.
//!
//! Reports print these results in full, so a change to the order of the arithmetic shows in their
//! last digits. This crate knows nothing of DNS.

/// The number of standard deviations around the mean that hold 95% of a normal distribution.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// Returns the arithmetic mean, or `None` if there are no values.
pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| mean_of(values, |&value| value))
}

/// Returns the sample standard deviation, or `None` if there are fewer than two values.
pub fn standard_deviation(values: &[f64]) -> Option<f64> {
    let mean = mean(values).filter(|_| values.len() > 1)?;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some((squares / (values.len() - 1) as f64).sqrt())
}

/// Returns the median of sorted values, or `None` if there are no values.
pub fn median(sorted: &[f64]) -> Option<f64> {
    let lower = sorted.len().checked_sub(1)? / 2;
    Some(sorted[lower].midpoint(sorted[sorted.len() / 2]))
}

/// A straight line, fitted to points by ordinary least squares.
///
/// The fields are not finite if all the points have the same x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeastSquares {
    /// How much y grows when x grows by one.
    pub slope: f64,
    /// The value of y where x is zero.
    pub intercept: f64,
    /// The share of the variance of y that the line explains.
    pub r_squared: f64,
}

impl LeastSquares {
    /// Fits a line to points that are given as (x, y).
    pub fn fit(points: &[(f64, f64)]) -> Self {
        let (mean_x, mean_y) = (mean_of(points, |&(x, _)| x), mean_of(points, |&(_, y)| y));
        let covariance = mean_of(points, |(x, y)| (x - mean_x) * (y - mean_y));
        let slope = covariance / mean_of(points, |(x, _)| (x - mean_x).powi(2));
        let r_squared = slope * covariance / mean_of(points, |(_, y)| (y - mean_y).powi(2));
        Self { slope, intercept: mean_y - slope * mean_x, r_squared }
    }
}

/// Estimates the exponent of a Zipf distribution from counts in descending order.
///
/// It is the negated slope of the logarithm of the count against that of the rank, and at least 0.
pub fn zipf_exponent(counts: &[u64]) -> f64 {
    let point = |(rank, &count): (u32, &u64)| (f64::from(rank).ln(), (count as f64).ln());
    let points = Vec::from_iter((1..).zip(counts).map(point));
    let mean_x = mean_of(&points, |&(x, _)| x);
    let squares: f64 = points.iter().map(|(x, _)| (x - mean_x).powi(2)).sum();
    (points.iter().map(|(x, y)| (mean_x - x) * y).sum::<f64>() / squares).max(0.0)
}

/// Returns Wilson's score interval for a proportion, which is valid near 0 and 1 too.
///
/// `z` sets the confidence: it is [`Z_95`] for 95%.
pub fn wilson_interval(successes: f64, trials: f64, z: f64) -> [f64; 2] {
    let share = successes / trials;
    let centre = (successes + z * z / 2.0) / (trials + z * z);
    let half = z * (trials * share * (1.0 - share) + z * z / 4.0).sqrt() / (trials + z * z);
    [centre - half, centre + half]
}

/// Returns Pearson's correlation of points that are given as ([x, y], weight), or `None` if either
/// variable is constant.
pub fn weighted_correlation(points: &[([f64; 2], f64)]) -> Option<f64> {
    let sum = |term: &dyn Fn([f64; 2]) -> f64| {
        points.iter().map(|&(point, weight)| weight * term(point)).sum::<f64>()
    };
    let means = [0, 1].map(|axis| sum(&|point| point[axis]) / sum(&|_| 1.0));
    let moment = |a: usize, b: usize| sum(&|point| (point[a] - means[a]) * (point[b] - means[b]));
    let both_vary = moment(0, 0) > 1e-12 && moment(1, 1) > 1e-12;
    both_vary.then(|| (moment(0, 1) / (moment(0, 0) * moment(1, 1)).sqrt()).clamp(-1.0, 1.0))
}

fn mean_of<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    items.iter().map(value).sum::<f64>() / items.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first of Anscombe's four data sets (1973). Its statistics are well known.
    const X: [f64; 11] = [10.0, 8.0, 13.0, 9.0, 11.0, 14.0, 6.0, 4.0, 12.0, 7.0, 5.0];
    const Y: [f64; 11] = [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68];

    #[track_caller]
    fn assert_near(found: f64, expected: f64) {
        assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
    }

    #[test]
    fn anscombes_data_has_its_known_statistics() {
        assert_eq!((mean(&X), standard_deviation(&X)), (Some(9.0), Some(11f64.sqrt())));
        let line = LeastSquares::fit(&Vec::from_iter(X.into_iter().zip(Y)));
        assert_near(line.slope, 0.5001);
        assert_near(line.intercept, 3.0001);
        assert_near(line.r_squared, 0.6665);
        let points = Vec::from_iter(X.into_iter().zip(Y).map(|(x, y)| ([x, y], 2.0)));
        assert_near(weighted_correlation(&points).unwrap(), 0.8164);
    }

    #[test]
    fn too_few_values_give_no_result() {
        assert_eq!([mean(&[]), median(&[]), standard_deviation(&[1.0])], [None; 3]);
        assert_eq!(weighted_correlation(&[([1.0, 2.0], 1.0), ([1.0, 3.0], 1.0)]), None);
        assert!(LeastSquares::fit(&[(1.0, 2.0), (1.0, 3.0)]).slope.is_nan());
    }

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_values() {
        assert_eq!(median(&[1.0, 2.0, 9.0]), Some(2.0));
        assert_eq!(median(&[1.0, 2.0, 4.0, 9.0]), Some(3.0));
    }

    #[test]
    fn wilson_intervals_are_those_of_scipy() {
        // From `binomtest(successes, trials).proportion_ci(method="wilson")`.
        for (successes, trials, ends) in
            [(0.0, 100.0, [0.0, 0.037]), (81.0, 263.0, [0.2553, 0.3662])]
        {
            let [low, high] = wilson_interval(successes, trials, Z_95);
            assert_near(low, ends[0]);
            assert_near(high, ends[1]);
        }
    }

    #[test]
    fn the_exponent_of_an_exact_zipf_distribution_is_recovered() {
        for exponent in [0.0, 0.7, 1.5] {
            let counts = (1..=500).map(|rank| (1e9 * f64::from(rank).powf(-exponent)) as u64);
            assert_near(zipf_exponent(&Vec::from_iter(counts)), exponent);
        }
    }
}
