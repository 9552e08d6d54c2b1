//! Scales the totals of a leg, for more traffic or for more misses of a cache.

use super::{Impact, LegForecast};
use crate::Basis;

impl LegForecast {
    /// Multiplies every count and rate by both factors. Multiples of today's bytes leave the `growth`
    /// out, so that they still say what the plan does.
    pub(crate) fn grow(&mut self, growth: f64, refetches: f64) {
        let factor = growth * refetches;
        if factor == 1.0 && growth == 1.0 {
            return;
        }
        let (worst, signs) = (&mut self.worst, &mut self.signs);
        let counts = [
            &mut self.exchanges,
            &mut self.tcp_fallbacks,
            &mut self.undeliverable,
            &mut self.response_bytes,
            &mut self.query_bytes,
            &mut self.total_bytes,
            &mut self.fragmented,
            &mut self.lower_bounds,
            &mut self.macs,
            &mut worst.tcp_fallbacks,
            &mut worst.undeliverable,
            &mut worst.fragmented,
            &mut worst.response_bytes,
            &mut signs.may_fall_back,
            &mut signs.new_drops,
            &mut signs.fallbacks_by_edns_size,
        ];
        let ranges = self.tcp_fallbacks_range.iter_mut().chain(&mut self.response_bytes_range);
        counts.into_iter().chain(ranges).for_each(|count| multiply(count, factor));
        self.kinds.iter_mut().chain(&mut self.zones).for_each(|impact| impact.grow(factor));
        for saving in &mut self.remedies {
            multiply(&mut saving.fragmented, factor);
            for saved in [&mut saving.tcp_fallbacks_saved, &mut saving.response_bytes_saved] {
                *saved = (*saved as f64 * factor).round() as i64;
            }
        }
        for rate in [&mut self.tcp_fallbacks_per_second, &mut self.response_bytes_per_second] {
            (rate.mean, rate.peak) =
                (rate.mean.map(|it| it * factor), rate.peak.map(|it| it * factor));
            rate.peak_basis = Basis::Estimated;
        }
        for multiple in [&mut self.bytes_factor, &mut self.total_bytes_factor] {
            *multiple = multiple.map(|it| it * refetches);
        }
        multiply(&mut self.today.responses, growth);
        multiply(&mut self.today.queries, growth);
        self.wire.scale(factor);
        self.scale *= factor;
    }

    /// Raises the upper ends of the ranges, for misses that the capture cannot rule out.
    pub(crate) fn widen(&mut self, factor: f64) {
        if factor > 1.0 {
            multiply(&mut self.tcp_fallbacks_range[1], factor);
            multiply(&mut self.response_bytes_range[1], factor);
        }
    }
}

impl Impact {
    fn grow(&mut self, factor: f64) {
        let counts = [
            &mut self.exchanges,
            &mut self.tcp_fallbacks,
            &mut self.undeliverable,
            &mut self.response_bytes,
        ];
        counts.into_iter().for_each(|count| multiply(count, factor));
        self.added_bytes = (self.added_bytes as f64 * factor).round() as i64;
    }
}

/// What happens at all still does, however small the factor.
fn multiply(count: &mut u64, factor: f64) {
    *count = ((*count as f64 * factor).round() as u64).max((*count).min(1));
}
