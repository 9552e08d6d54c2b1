//! Widens the ranges of a forecast from statistics, which several mixes of answers can explain.

use dnsgauge_profile::{Bytes, Delivery, Layout, Leg, Profile, Tally};

use super::outcome::{Outcome, is_fragmented};
use super::ranges::{Ranges, Sums, Unseen};
use super::{Explained, LegForecast, ServerRules, SizeModel};

/// No mix has the very names that were asked, so each end is moved by this share as well: of the
/// fallbacks, and of the bytes that a plan adds or saves. Those depend more on rare answers with many
/// signatures, such as the ones to ANY.
const MARGINS: [f64; 2] = [0.02, 0.05];

/// Which of the possible answers a few responses had is a matter of chance.
const STANDARD_DEVIATIONS: f64 = 2.0;

const HALF_A_BIN: f64 = 8.0;

impl LegForecast {
    /// Makes the ranges span the other mixes. The verdict goes by the worst of those in which the plan
    /// adds anything, so that what is unknown of today counts against no plan.
    pub(crate) fn allow_for_other_mixes(
        &mut self,
        (profile, leg): (&Profile, Leg),
        servers: &ServerRules<'_>,
        model: &mut SizeModel<'_>,
    ) {
        let Some(inferred) = profile.inferred.as_ref().filter(|_| leg == Leg::Upstream) else {
            return;
        };
        for mix in &inferred.other_mixes {
            let (today, Ranges { low, worst, high, .. }) = totals(mix, servers, model);
            span(&mut self.tcp_fallbacks_range, [low.tcp_fallbacks, high.tcp_fallbacks]);
            span(&mut self.response_bytes_range, [low.response_bytes, high.response_bytes]);
            let mut raise = |of: fn(&mut Sums) -> &mut u64| {
                let (planned, judged) = (*of(&mut { worst }), of(&mut self.worst));
                if planned > *of(&mut { today }) {
                    *judged = planned.max(*judged);
                }
            };
            raise(|it| &mut it.tcp_fallbacks);
            raise(|it| &mut it.response_bytes);
            raise(|it| &mut it.undeliverable);
            // A limit of 4,096 bytes that nobody stated or saw is too unlikely to be warned of.
            if model.udp_limit.is_some() || inferred.is_udp_limit_shown {
                raise(|it| &mut it.fragmented);
            }
        }
        // Any large response over TCP may be the retry of a reply that was truncated by other rules.
        let may_be_retry =
            |it: &Layout| it.head.delivery == Delivery::Tcp && it.size() > Bytes::CLASSIC_UDP;
        let retries: u64 =
            profile.layouts.iter().filter(|it| may_be_retry(it.0)).map(|it| it.1.count).sum();
        let doubt = |count: u64, margin: f64| {
            let count = count as f64;
            (margin + inferred.unexplained_share) * count + STANDARD_DEVIATIONS * count.sqrt()
        };
        let [low, high] = widened(self.tcp_fallbacks_range, |end| doubt(end, MARGINS[0]));
        self.tcp_fallbacks_range = [low, high.saturating_add(retries).min(self.exchanges)];
        // Today's bytes are known to within half a bin for each response.
        let (today, by_bins) = (self.today.responses, HALF_A_BIN * self.exchanges as f64);
        self.response_bytes_range = widened(self.response_bytes_range, |end| {
            by_bins + doubt(end.abs_diff(today), MARGINS[1])
        });
    }
}

/// The sums of a mix today, and its ranges under the plan.
fn totals(
    mix: &[(Layout, Tally)],
    servers: &ServerRules<'_>,
    model: &mut SizeModel<'_>,
) -> (Sums, Ranges) {
    let (mut today, mut ranges, mut others) = (Sums::default(), Ranges::default(), Vec::new());
    for (turn, (layout, tally)) in mix.iter().enumerate() {
        let observed = Outcome::observed(layout);
        today.tcp_fallbacks += if observed.fallback { tally.count } else { 0 };
        today.fragmented += if is_fragmented(layout, &observed) { tally.count } else { 0 };
        today.response_bytes += tally.bytes;
        others.clear();
        let waits = model.reach.waits(layout, None, turn);
        let outcome =
            model.for_zone(waits).forecast(&Explained::new(layout, servers), Some(&mut others));
        let unseen = Unseen { may_shrink: false, may_grow: false };
        ranges.add((layout, *tally), &outcome, &others, unseen);
    }
    (today, ranges)
}

fn span(range: &mut [u64; 2], [low, high]: [u64; 2]) {
    *range = [range[0].min(low), range[1].max(high)];
}

fn widened([low, high]: [u64; 2], by: impl Fn(u64) -> f64) -> [u64; 2] {
    [low.saturating_sub(by(low) as u64), high.saturating_add(by(high) as u64)]
}
