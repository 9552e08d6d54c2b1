//! Follows when each resolver last got a signed answer from each zone.

use std::hint::black_box;

use dnsgauge_capture::Address;
use dnsgauge_profile::{Kind, LastAnswer, Leg, Timestamp};
use xxhash_rust::xxh3::xxh3_64;

use super::Response;
use super::latest::Latest;
use super::resolvers::Resolvers;
use crate::dns::Batch;

/// The table takes 2 MiB for half a million pairs. One that it forgets starts anew.
const ROWS: usize = 1 << 16;
const PAIRS_IN_A_ROW: usize = 8;

/// The clock of a pair counts the shortest period.
const TICK_SECONDS: u64 = LastAnswer::PERIODS[0].1.as_secs();
const LONGEST_SECONDS: u64 = LastAnswer::PERIODS[LastAnswer::PERIODS.len() - 1].1.as_secs();

pub struct LastAnswers {
    /// Each pair is 16 bits of its hash and 16 of its latest tick. A row has the latest pair first.
    pairs: Vec<u32>,
    /// The pairs whose latest answer was not `Recent`, with when a retry over TCP would have ended.
    retrying: Latest<(Timestamp, LastAnswer), 4096>,
}

impl LastAnswers {
    pub fn new() -> Self {
        Self { pairs: vec![0; ROWS * PAIRS_IN_A_ROW], retrying: Latest::new() }
    }

    /// Brings the rows that a batch will most likely need into the processor's cache, all at once.
    pub fn prefetch(&self, batch: &Batch, resolvers: &Resolvers) {
        let signed = batch.messages.iter().filter(|it| it.rrsig_records > 0);
        for message in signed.filter(|it| !it.recursion_available()) {
            let Some(zone) = batch.records(message).iter().find_map(|set| set.signer) else {
                continue;
            };
            let asker = resolvers.first_address(message.client).unwrap_or(message.client);
            black_box(self.pairs[hash(asker.0, zone.key) as usize % ROWS * PAIRS_IN_A_ROW]);
        }
    }

    /// Notes a response. One with data of several zones goes by the one that was asked longest ago.
    #[inline]
    pub fn add(&mut self, response: &Response<'_>, resolvers: &Resolvers) -> LastAnswer {
        let Response { message, records, leg, own_query, .. } = *response;
        if message.rrsig_records == 0
            || leg == Leg::Client
            || message.is_truncated()
            || !matches!(message.kind, Kind::Positive | Kind::Negative | Kind::Referral)
        {
            return LastAnswer::Unrecorded;
        }
        let own = own_query.then(|| resolvers.first_address(message.client)).flatten();
        let asker = own.unwrap_or(message.client);
        let asked = response.query.map_or(message.time, |query| query.time);
        let (mut longest, mut previous) = (LastAnswer::Unrecorded, None);
        for zone in records.iter().filter_map(|set| Some(set.signer?.key)) {
            if previous.replace(zone) != Some(zone) {
                longest = longest.max(self.answered((asker, own_query), zone, asked, message.time));
            }
        }
        longest
    }

    #[inline]
    fn answered(
        &mut self,
        (asker, is_own): (Address, bool),
        zone: u64,
        asked: Timestamp,
        answered: Timestamp,
    ) -> LastAnswer {
        let pair = hash(asker.0, zone);
        let mut last = self.renew(pair, answered);
        if last == LastAnswer::Recent {
            // A query that was sent before the earlier answer could have come is no better off.
            return self.retrying.get(pair).filter(|it| asked < it.0).map_or(last, |it| it.1);
        }
        if let (LastAnswer::Never, Ok(ipv4)) = (last, u32::try_from(asker.0))
            && !is_own
            && self.renew(hash(!u64::from(ipv4 >> 8), zone), answered) != LastAnswer::Never
        {
            last = LastAnswer::ToNeighbour;
        }
        // A retry takes one round trip for the handshake, and one for the answer.
        self.retrying.insert(pair, (answered.after(2 * asked.distance(answered)), last));
        last
    }

    /// Stores the time of a pair's answer, and compares it with that of the one before.
    #[inline]
    fn renew(&mut self, pair: u64, time: Timestamp) -> LastAnswer {
        let tick = (time.second() + (pair >> 32) % LONGEST_SECONDS) / TICK_SECONDS;
        let check = ((pair >> 16) as u16).max(1);
        let row = &mut self.pairs[pair as usize % ROWS * PAIRS_IN_A_ROW..][..PAIRS_IN_A_ROW];
        let found = row.iter().position(|&it| (it >> 16) as u16 == check);
        let ticks_ago = found.map(|at| (tick as u16).wrapping_sub(row[at] as u16));
        // An answer that is a little out of order must not set the clock back.
        if ticks_ago == Some(u16::MAX) {
            return LastAnswer::Recent;
        }
        row.copy_within(..found.unwrap_or(PAIRS_IN_A_ROW - 1), 1);
        row[0] = u32::from(check) << 16 | u32::from(tick as u16);
        let Some(ticks_ago) = ticks_ago else { return LastAnswer::Never };
        let begun = LastAnswer::PERIODS.into_iter().take_while(|(_, length)| {
            tick % (length.as_secs() / TICK_SECONDS) < u64::from(ticks_ago)
        });
        begun.last().map_or(LastAnswer::Recent, |it| it.0)
    }
}

#[inline]
fn hash(asker: u64, zone: u64) -> u64 {
    xxh3_64([asker, zone].map(u64::to_le_bytes).as_flattened())
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u64 = 1_700_000_000;

    #[test]
    fn each_period_begins_between_two_answers_in_proportion_to_their_distance() {
        let (mut table, pairs, distance) = (LastAnswers::new(), 100_000, 240);
        let mut all = |second| {
            let time = Timestamp::new(second, 0);
            Vec::from_iter((0..pairs).map(|zone| table.renew(hash(1, zone), time)))
        };
        let unknown = all(START).into_iter().filter(|&it| it == LastAnswer::Never).count();
        assert!(unknown as u64 > pairs - 10);
        let later = all(START + distance);
        for (_, length) in LastAnswer::PERIODS {
            let begun = later.iter().filter(|it| it.period() >= Some(length)).count() as f64;
            let expected = (pairs * distance) as f64 / length.as_secs_f64();
            assert!((begun - expected).abs() < 4.0 * expected.sqrt(), "{length:?}: {begun}");
        }
    }

    #[test]
    fn a_query_that_is_sent_before_the_first_retry_could_end_is_a_first_one_too() {
        let mut table = LastAnswers::new();
        let answers = [0, 10, 59, 61].map(|asked| {
            let [asked, answered] = [asked, asked + 20].map(|ms| Timestamp::new(START, 1000 * ms));
            table.answered((Address(1), true), 7, asked, answered) == LastAnswer::Never
        });
        assert_eq!(answers, [true, true, true, false]);
    }

    #[test]
    fn a_busy_pair_outlasts_a_flood_of_others() {
        let (mut table, time) = (LastAnswers::new(), Timestamp::new(START, 0));
        table.renew(hash(0, 0), time);
        table.renew(hash(0, 1), time);
        for asker in 1..2_000_000 {
            table.renew(hash(asker, 0), time);
            if asker % 10_000 == 0 {
                assert_eq!(table.renew(hash(0, 0), time), LastAnswer::Recent);
            }
        }
        assert_eq!(table.renew(hash(0, 1), time), LastAnswer::Never);
    }
}
