//! How NSD measures the rate of responses that it limits (`rrl_update` in its rrl.c).

/// A smoothed rate in NSD's unit, which is twice the responses a second.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct SmoothedRate(pub u32);

impl SmoothedRate {
    /// The value at which a steady rate settles.
    pub const fn per_second(responses: u32) -> Self {
        Self(responses.saturating_mul(2))
    }
}

/// The responses of one kind to one client prefix. While their rate is at the limit, NSD limits all
/// of them, and not only the excess.
#[derive(Clone, Copy, Debug, Default)]
pub struct RateBucket {
    second: u32,
    in_second: u32,
    /// The sum over earlier seconds, each counting half as much as the one after it.
    earlier: u32,
}

impl RateBucket {
    /// Counts a response, and returns the rate that it is judged by.
    pub fn count(&mut self, second: u32) -> SmoothedRate {
        if let Some(idle) = second.checked_sub(self.second.saturating_add(1)) {
            let earlier = (self.earlier / 2).saturating_add(self.in_second);
            *self = Self { second, in_second: 0, earlier: earlier.checked_shr(idle).unwrap_or(0) };
        }
        self.in_second = self.in_second.saturating_add(1);
        SmoothedRate(self.earlier.max((self.earlier / 2).saturating_add(self.in_second)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_rate_is_approached_within_seconds_and_halves_in_each_idle_one() {
        let mut bucket = RateBucket::default();
        let ends = [0, 1, 2, 3].map(|second| (0..100).map(|_| bucket.count(second).0).max());
        assert_eq!(ends, [100, 150, 175, 187].map(Some));
        assert_eq!([bucket.count(6), bucket.count(99)], [46, 1].map(SmoothedRate));
    }
}
