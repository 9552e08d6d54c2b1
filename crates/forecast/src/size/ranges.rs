//! The low and high ends of a leg's totals, where the capture leaves several outcomes open.

use dnsgauge_profile::{Bytes, Delivery, Layout, Tally};

use super::outcome::{Case, Outcome, is_fragmented};

/// Near its threshold, a rate limit drops queries only in bursts, so their number varies far more than
/// a count of independent events. Runs of one load have differed by 11 times its square root.
const DROPS_VARY_BY: u64 = 20;

/// Sums over exchanges.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sums {
    pub tcp_fallbacks: u64,
    pub undeliverable: u64,
    pub fragmented: u64,
    pub response_bytes: u64,
}

/// Each exchange adds its own best and worst case, so the ends hold for any mix of servers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Ranges {
    pub low: Sums,
    /// The worst that the servers' rules allow. Verdicts go by it.
    pub worst: Sums,
    /// As `worst`, but also with the worst case for queries and records that were not captured.
    pub high: Sums,
    /// The exchanges that fall back only if a query that was not captured had a small EDNS size.
    pub fallbacks_by_edns_size: u64,
}

impl Sums {
    #[inline]
    pub(super) fn add(&mut self, layout: &Layout, tally: Tally, outcome: &Outcome) {
        *self = self.combine(Self::of(layout, tally, outcome), u64::saturating_add);
    }

    #[inline]
    fn of(layout: &Layout, tally: Tally, outcome: &Outcome) -> Self {
        let count_if = |holds: bool| if holds { tally.count } else { 0 };
        Self {
            tcp_fallbacks: count_if(outcome.fallback),
            undeliverable: count_if(outcome.undeliverable),
            fragmented: count_if(is_fragmented(layout, outcome)),
            response_bytes: outcome.bytes(tally),
        }
    }

    #[inline]
    fn combine(self, other: Self, with: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            tcp_fallbacks: with(self.tcp_fallbacks, other.tcp_fallbacks),
            undeliverable: with(self.undeliverable, other.undeliverable),
            fragmented: with(self.fragmented, other.fragmented),
            response_bytes: with(self.response_bytes, other.response_bytes),
        }
    }
}

/// What a plan may do to answers that were not captured whole.
#[derive(Clone, Copy)]
pub(super) struct Unseen {
    /// An answer that was seen only truncated may fit under the plan.
    pub may_shrink: bool,
    /// An answer that the snap length cut may overflow under the plan.
    pub may_grow: bool,
}

impl Ranges {
    /// Allows for replies that a rate limit may have truncated, and that would then stay truncated.
    /// Each adds at most `bytes_each`, for the truncated reply and for what only TCP has room for.
    pub fn add_slips(&mut self, count: u64, bytes_each: Bytes) {
        let response_bytes = count.saturating_mul(bytes_each.count());
        let slips = Sums { tcp_fallbacks: count, response_bytes, ..Sums::default() };
        self.worst = self.worst.combine(slips, u64::saturating_add);
        self.high = self.high.combine(slips, u64::saturating_add);
    }

    /// A rate limit drops queries by their timing, which a plan changes through the retries that it
    /// causes. The ranges allow for anything from no drops to twice as many as today, and for more
    /// if there are few today.
    pub fn allow_for_drops(&mut self, dropped: u64, bytes_each: u64, exchanges: u64) {
        let count = dropped.max(dropped.saturating_mul(DROPS_VARY_BY.pow(2)).isqrt());
        let response_bytes = count.saturating_mul(bytes_each);
        let change = Sums { tcp_fallbacks: count, response_bytes, ..Sums::default() };
        self.low = self.low.combine(change, u64::saturating_sub);
        self.high = self.high.combine(change, u64::saturating_add);
        // Shares are of today's exchanges, and must not pass 100%.
        self.high.tcp_fallbacks = self.high.tcp_fallbacks.min(exchanges);
    }

    /// Moves each end by as much as some `others` differ from the `expected` totals, and by `margin`.
    pub fn allow_for(&mut self, expected: Sums, others: &[Sums], margin: Sums) {
        let end = |of: fn(u64, u64) -> u64| {
            others.iter().fold(expected, |end, &other| end.combine(other, of))
        };
        let change =
            |from: Sums, to| from.combine(to, u64::abs_diff).combine(margin, u64::saturating_add);
        self.low = self.low.combine(change(end(u64::min), expected), u64::saturating_sub);
        self.high = self.high.combine(change(end(u64::max), expected), u64::saturating_add);
    }

    /// Allows for fallbacks that only the plan brings under a rate limit. By default, a server drops
    /// every second response that it limits.
    pub fn allow_for_new_drops(&mut self, layout: &Layout, tally: Tally, outcome: &Outcome) {
        let limited = Sums::of(layout, tally, outcome);
        self.low =
            self.low.combine(limited, |low, limited| low.saturating_sub(limited.div_ceil(2)));
    }

    pub fn add(
        &mut self,
        (layout, tally): (&Layout, Tally),
        expected: &Outcome,
        others: &[(Case, Outcome)],
        unseen: Unseen,
    ) {
        let expected = Sums::of(layout, tally, expected);
        let (mut low, mut worst, mut high) = (expected, expected, expected);
        for (case, outcome) in others {
            let other = Sums::of(layout, tally, outcome);
            (low, high) = (low.combine(other, u64::min), high.combine(other, u64::max));
            if *case != Case::SmallestEdnsSize {
                worst = worst.combine(other, u64::max);
            }
        }
        self.fallbacks_by_edns_size += high.tcp_fallbacks - worst.tcp_fallbacks;
        if layout.head.delivery == Delivery::Truncated && layout.rrsets.is_empty() {
            // An empty reply may be a rate limit's, whatever the zone's answer is.
            high.tcp_fallbacks = tally.count;
        }
        match layout.head.delivery {
            Delivery::Truncated if unseen.may_shrink => low.tcp_fallbacks = 0,
            Delivery::Udp if layout.head.partial && unseen.may_grow => {
                high.tcp_fallbacks = tally.count
            }
            _ => {}
        }
        self.low = self.low.combine(low, u64::saturating_add);
        self.worst = self.worst.combine(worst, u64::saturating_add);
        self.high = self.high.combine(high, u64::saturating_add);
    }
}
