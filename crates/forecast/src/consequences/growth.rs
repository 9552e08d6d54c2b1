//! Finds the multiple of today's traffic at which a limit is met.

/// The search goes no further than this in either direction.
const FURTHEST: f64 = 4096.0;

/// Each step halves the interval on a log scale. Five leave 4% of a factor of four.
const STEPS: usize = 5;

/// The least growth at which something `breaks`, unless it holds even at 4,096 times the traffic.
///
/// Today's traffic is tried first, so the result is above 1 exactly if today's traffic holds.
pub(super) fn least_growth(breaks: impl Fn(f64) -> bool) -> Option<f64> {
    let breaks_today = breaks(1.0);
    let step = if breaks_today { 0.25 } else { 4.0 };
    let (mut near, mut far) = (1.0, step);
    while breaks(far) == breaks_today {
        if !(FURTHEST.recip()..FURTHEST).contains(&far) {
            return breaks_today.then_some(far);
        }
        (near, far) = (far, far * step);
    }
    let (mut holds, mut broken): (f64, f64) = if breaks_today { (far, near) } else { (near, far) };
    for _ in 0..STEPS {
        let middle = (holds * broken).sqrt();
        *(if breaks(middle) { &mut broken } else { &mut holds }) = middle;
    }
    Some(broken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_turning_point_from_above_within_five_percent() {
        for point in [0.003, 0.4, 1.0, 1.01, 7.0, 4000.0] {
            let found = least_growth(|growth| growth >= point).unwrap();
            assert!(found >= point && found < point * 1.05, "{found} for {point}");
        }
        assert_eq!(least_growth(|_| false), None);
        assert!(least_growth(|_| true).unwrap() < 0.001);
    }
}
