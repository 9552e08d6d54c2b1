//! Widens a leg's ranges for the queries that a rate limit may drop under a plan.

use dnsgauge_profile::{Layout, Tally};

use super::exchanges::Alike;
use super::ranges::{Ranges, Sums};
use super::rate_limit::UnderPlan;
use super::{Impact, Outcome, SizeModel, exchanges};

/// Some exchanges, with their outcome under the plan.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub layout: &'a Layout,
    pub tally: Tally,
    pub outcome: Outcome,
}

fn total<'a>(rows: impl Iterator<Item = Row<'a>>) -> Impact {
    let mut total = Impact::default();
    rows.for_each(|it| total.add(&it.outcome, it.tally, exchanges(it.layout, it.tally)));
    total
}

/// Widens the ranges for a server whose rate limit drops queries.
pub(super) fn allow_for_drops(
    ranges: &mut Ranges,
    rows: &[Row<'_>],
    dropped: u64,
    model: &SizeModel<'_>,
) {
    ranges.allow_for_drops(dropped, bytes_of_a_drop(rows), total(rows.iter().copied()).exchanges);
    for row in rows.iter().filter(|row| model.may_be_limited_as_nodata(row.layout, &row.outcome)) {
        ranges.allow_for_new_drops(row.layout, row.tally, &row.outcome);
    }
}

/// Widens the ranges to the lowest and the highest limit that a replayed server may have.
pub(super) fn allow_for_other_limits(
    ranges: &mut Ranges,
    rows: &[Row<'_>],
    (limits, exchanges): (&UnderPlan, &[Alike<'_>]),
    model: &mut SizeModel<'_>,
) {
    let sums = |Impact { tcp_fallbacks, response_bytes, .. }| Sums {
        tcp_fallbacks,
        response_bytes,
        ..Sums::default()
    };
    let mut others = Vec::new();
    for effects in &limits.others {
        let Some(alikes) = effects.apply(exchanges, model) else { continue };
        let row = |Alike { layout, tally, cause, waits }| {
            let exchange = model.explain(layout, cause);
            Row { layout, tally, outcome: model.for_zone(waits).expected(&exchange) }
        };
        others.push(sums(total(alikes.into_iter().map(row))));
    }
    let (all, count) = (total(rows.iter().copied()), limits.others[0].margin());
    let response_bytes = count.saturating_mul(bytes_of_a_drop(rows));
    let (exchanges, margin) =
        (all.exchanges, Sums { tcp_fallbacks: count, response_bytes, ..Sums::default() });
    ranges.allow_for(sums(all), &others, margin);
    ranges.high.tcp_fallbacks = ranges.high.tcp_fallbacks.min(exchanges);
}

/// Dropped queries are like those that the limit truncates, which are among the fallbacks.
fn bytes_of_a_drop(rows: &[Row<'_>]) -> u64 {
    let all = total(rows.iter().copied());
    let fallbacks = total(rows.iter().copied().filter(|row| row.outcome.fallback));
    let mean = |sum: &Impact| sum.response_bytes / sum.exchanges.max(1);
    mean(&all).max(mean(&fallbacks))
}
