//! Adds up the outcomes of a leg's exchanges, in one pass.

use std::collections::BTreeMap;

use dnsgauge_profile::{Bytes, Delivery, Kind, Tally};
use foldhash::HashMap;

use super::exchanges::may_be_a_slip;
use super::known::Outcomes;
use super::leg::Amplification;
use super::outcome::{Case, exchanges, is_fragmented};
use super::ranges::{Ranges, Sums, Unseen};
use super::{Explained, Impact, OnTheWire, Outcome, Remedy, Saving, SizeModel, sk};
use crate::{Distribution, SizeSummary, difference};

#[derive(Default)]
pub(super) struct Totals {
    pub all: Impact,
    /// By the number of each [`Kind`].
    kinds: [Impact; Kind::TransferPart as usize + 1],
    pub fragmented: u64,
    pub ranges: Ranges,
    pub wire: OnTheWire,
    pub query_bytes: u64,
    /// The work of SK-DNSSEC, and the bytes of its requests for certificates.
    pub macs: u64,
    pub request_bytes: u64,
    pub is_changed: bool,
    pub lower_bounds: u64,
    /// Answers that were read only in part, and stay on UDP as far as is known.
    pub may_fall_back: u64,
    /// The fallbacks and the exchanges in each class that has a chance of its own.
    pub classes: [[u64; 2]; 3],
    /// The empty truncated replies that the plan ends, and the most bytes that one adds if it stays.
    pub ended_slips: u64,
    pub bytes_of_a_slip: Bytes,
    /// The exchanges of each size, among those that end over UDP today and over TCP today.
    sizes: [HashMap<u32, u64>; 2],
    /// The bytes of queries over UDP and of their replies, and the largest ratio of the two.
    amplified: (u128, u128, f64),
    /// None if the remedies were not weighed.
    remedied: Option<[Sums; Remedy::ALL.len()]>,
    others: Vec<(Case, Outcome)>,
}

impl Totals {
    /// Adds some exchanges. They are forecast with their remedies, unless their outcomes are `known`.
    #[inline]
    pub fn add(
        &mut self,
        (it, tally): (&Explained<'_>, Tally),
        model: &mut SizeModel<'_>,
        known: Option<Outcomes<'_>>,
        unseen: Unseen,
    ) -> Outcome {
        let (outcome, others, remedied) = match known {
            Some((outcome, others)) => (outcome, others, None),
            None => {
                self.others.clear();
                let (outcome, remedied) = model.forecast_with_remedies(it, &mut self.others);
                (outcome, &self.others[..], remedied)
            }
        };
        let (layout, head, count) = (it.layout, &it.layout.head, exchanges(it.layout, tally));
        let count_if = |holds: bool| if holds { count } else { 0 };
        self.all.add(&outcome, tally, count);
        self.kinds[head.kind as usize].add(&outcome, tally, count);
        self.fragmented += if is_fragmented(layout, &outcome) { tally.count } else { 0 };
        self.ranges.add((layout, tally), &outcome, others, unseen);
        self.wire.add(layout, tally, &outcome);
        self.query_bytes = self.query_bytes.saturating_add(outcome.query_bytes(tally));
        let symmetric = sk::options(layout, model.plan, model.scope).unwrap_or_default();
        self.macs = self.macs.saturating_add(symmetric.macs * tally.count);
        let requests = symmetric.request.count().saturating_mul(tally.count);
        self.request_bytes = self.request_bytes.saturating_add(requests);
        self.is_changed |= outcome.changed;
        self.lower_bounds += count_if(head.is_lower_bound());
        self.may_fall_back += count_if(head.partial && outcome.udp.is_some() && !outcome.fallback);
        let [fallbacks, of_class] = &mut self.classes[match head.delivery {
            Delivery::Truncated | Delivery::Retried => 0,
            Delivery::Udp if it.is_signed => 1,
            Delivery::Udp | Delivery::Tcp => 2,
        }];
        (*fallbacks, *of_class) = (*fallbacks + count_if(outcome.fallback), *of_class + count);
        if may_be_a_slip(layout) && !outcome.fallback && others.iter().all(|it| !it.1.fallback) {
            self.ended_slips += tally.count;
            let added = head.truncated + outcome.complete - outcome.udp.unwrap_or_default();
            self.bytes_of_a_slip = self.bytes_of_a_slip.max(added);
        }
        let is_tcp_today = matches!(head.delivery, Delivery::Tcp | Delivery::Retried);
        *self.sizes[usize::from(is_tcp_today)].entry(outcome.complete.0).or_default() += count;
        if let (Some(Bytes(query @ 1..)), Some(Bytes(reply))) = (head.query, outcome.udp) {
            let (asked, sent, max) = &mut self.amplified;
            *asked += u128::from(query) * u128::from(tally.count);
            *sent += u128::from(reply) * u128::from(tally.count);
            *max = max.max(f64::from(reply) / f64::from(query));
        }
        if let Some(remedied) = &remedied {
            let sums = self.remedied.get_or_insert_default();
            sums.iter_mut().zip(remedied).for_each(|(sum, it)| sum.add(layout, tally, it));
        }
        outcome
    }

    /// The sizes of all answers, of those that end over UDP today, and of the others.
    pub fn sizes(&self) -> [Option<SizeSummary>; 3] {
        [&self.sizes[..], &self.sizes[..1], &self.sizes[1..]].map(|counts| {
            let weighted = counts.iter().flatten().map(|(&size, &count)| (size, count));
            Distribution::from_iter(weighted).into_sizes()
        })
    }

    pub fn amplification(&self) -> Option<Amplification> {
        let (asked, sent, max) = self.amplified;
        (asked > 0).then(|| Amplification { mean: sent as f64 / asked as f64, max })
    }

    /// Each kind of answer, the worst first. A rate limit may leave a kind with other exchanges than
    /// `today`'s, so what it adds is the difference of the totals.
    pub fn kinds(&self, today: &BTreeMap<Kind, u64>) -> Vec<Impact> {
        let mut named: BTreeMap<&str, Impact> = BTreeMap::new();
        for (kind, &bytes_today) in today {
            let own = &self.kinds[*kind as usize];
            let sum = named.entry(kind.name()).or_default();
            sum.exchanges += own.exchanges;
            sum.tcp_fallbacks += own.tcp_fallbacks;
            sum.undeliverable += own.undeliverable;
            sum.response_bytes = sum.response_bytes.saturating_add(own.response_bytes);
            let added = difference(own.response_bytes, bytes_today);
            sum.added_bytes = sum.added_bytes.saturating_add(added);
        }
        let with_name = |(name, impact): (&str, Impact)| Impact { name: name.into(), ..impact };
        let mut kinds = Vec::from_iter(named.into_iter().map(with_name));
        kinds.sort_by_key(Impact::rank);
        kinds
    }

    /// The remedies that help. One that does not apply has the same totals as the plan alone.
    pub fn savings(&self) -> Vec<Saving> {
        let saving = |(remedy, with): (Remedy, Sums)| Saving {
            remedy,
            tcp_fallbacks_saved: difference(self.all.tcp_fallbacks, with.tcp_fallbacks),
            response_bytes_saved: difference(self.all.response_bytes, with.response_bytes),
            fragmented: with.fragmented,
        };
        Remedy::ALL
            .into_iter()
            .zip(self.remedied.into_iter().flatten())
            .map(saving)
            .filter(Saving::helps)
            .collect()
    }
}
