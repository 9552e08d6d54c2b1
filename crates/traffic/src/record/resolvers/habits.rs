//! Counts the features of one address's upstream queries.

use dnsgauge_profile::{Counts, Kind, QueryHabit};
use dnsgauge_wire::{Section, Type};

use crate::record::response::Response;

#[derive(Clone, Copy, Default)]
pub struct Habits([u64; QueryHabit::ALL.len()]);

impl Habits {
    /// Counts a response. `is_new` unless it answers the retry of an exchange that was counted.
    #[inline]
    pub fn add(&mut self, response: &Response<'_>, is_new: bool) {
        let Response { message, records, query, .. } = *response;
        let mut count =
            |habit: QueryHabit, happened: bool| self.0[habit as usize] += u64::from(happened);
        let Some(question) = message.question else { return count(QueryHabit::Exchanges, is_new) };
        if message.kind == Kind::Referral && !message.is_truncated() {
            let is_probe = records.iter().any(|set| {
                (set.section, set.rtype, set.owner.key)
                    == (Section::Authority, Type::NS, question.name.key)
            });
            count(QueryHabit::Referrals, true);
            count(QueryHabit::NsProbes, is_probe && question.rtype == Type::NS);
            count(QueryHabit::AddressProbes, is_probe && question.rtype == Type::A);
        }
        if !is_new {
            return;
        }
        count(QueryHabit::Exchanges, true);
        count(QueryHabit::Forwarded, message.recursion_desired());
        count(QueryHabit::KeyQueries, question.rtype == Type::DNSKEY);
        count(QueryHabit::DsQueries, question.rtype == Type::DS);
        if let Some(query) = query.filter(|query| query.is_whole) {
            let dnssec_ok = query.edns.is_some_and(|edns| edns.dnssec_ok);
            count(if dnssec_ok { QueryHabit::DnssecOk } else { QueryHabit::WithoutDnssec }, true);
            count(QueryHabit::CheckingDisabled, query.style.checking_disabled());
            count(QueryHabit::Cookie, query.style.has_cookie());
            count(QueryHabit::MixedCase, query.style.has_mixed_case());
        }
    }

    /// Counts a zone whose keys and data were both fetched.
    pub fn add_key_order(&mut self, waited_for_keys: bool) {
        self.0[QueryHabit::NewSignedZones as usize] += 1;
        self.0[QueryHabit::KeysBeforeData as usize] += u64::from(waited_for_keys);
    }

    pub fn exchanges(&self) -> u64 {
        self.0[QueryHabit::Exchanges as usize]
    }

    /// What was counted since `earlier`.
    pub fn since(&self, earlier: &Self) -> Counts<QueryHabit> {
        QueryHabit::ALL
            .into_iter()
            .map(|it| (it, self.0[it as usize] - earlier.0[it as usize]))
            .collect()
    }
}
