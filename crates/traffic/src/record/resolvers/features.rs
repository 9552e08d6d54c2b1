//! Counts the features of one address's upstream queries.

use dnsgauge_profile::{Counts, Kind, QueryFeature};
use dnsgauge_wire::{Section, Type};

use crate::record::response::Response;

#[derive(Clone, Copy, Default)]
pub struct FeatureCounts([u64; QueryFeature::ALL.len()]);

impl FeatureCounts {
    /// Counts a response. `is_new` unless it answers the retry of an exchange that was counted.
    #[inline]
    pub fn add(&mut self, response: &Response<'_>, is_new: bool) {
        let Response { message, records, query, .. } = *response;
        let mut count =
            |feature: QueryFeature, happened: bool| self.0[feature as usize] += u64::from(happened);
        let Some(question) = message.question else {
            return count(QueryFeature::Exchanges, is_new);
        };
        if message.kind == Kind::Referral && !message.is_truncated() {
            let is_probe = records.iter().any(|set| {
                (set.section, set.rtype, set.owner.key)
                    == (Section::Authority, Type::NS, question.name.key)
            });
            count(QueryFeature::Referrals, true);
            count(QueryFeature::NsProbes, is_probe && question.rtype == Type::NS);
            count(QueryFeature::AddressProbes, is_probe && question.rtype == Type::A);
        }
        if !is_new {
            return;
        }
        count(QueryFeature::Exchanges, true);
        count(QueryFeature::Forwarded, message.recursion_desired());
        count(QueryFeature::KeyQueries, question.rtype == Type::DNSKEY);
        count(QueryFeature::DsQueries, question.rtype == Type::DS);
        if let Some(query) = query.filter(|query| query.is_whole) {
            let dnssec_ok = query.edns.is_some_and(|edns| edns.dnssec_ok);
            count(
                if dnssec_ok { QueryFeature::DnssecOk } else { QueryFeature::WithoutDnssec },
                true,
            );
            count(QueryFeature::CheckingDisabled, query.style.checking_disabled());
            count(QueryFeature::Cookie, query.style.has_cookie());
            count(QueryFeature::MixedCase, query.style.has_mixed_case());
        }
    }

    /// Counts a zone whose keys and data were both fetched.
    pub fn add_key_order(&mut self, waited_for_keys: bool) {
        self.0[QueryFeature::NewSignedZones as usize] += 1;
        self.0[QueryFeature::KeysBeforeData as usize] += u64::from(waited_for_keys);
    }

    pub fn exchanges(&self) -> u64 {
        self.0[QueryFeature::Exchanges as usize]
    }

    /// What was counted since `earlier`.
    pub fn since(&self, earlier: &Self) -> Counts<QueryFeature> {
        QueryFeature::ALL
            .into_iter()
            .map(|it| (it, self.0[it as usize] - earlier.0[it as usize]))
            .collect()
    }
}
