//! What a zone's keys, signatures and DS records show. No signature is verified here.

use dnsgauge_algorithms::{Safety, ZoneKey};
use dnsgauge_survey::{Answer, Survey, Topic};
use dnsgauge_wire::{Name, ReceivedRrSet, RrSet, Rrsig, Type};
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::sizes::plan_of_keys;

use super::problems::BogusReason;
use super::result::CheckedKey;

/// The DNSSEC records of one zone, from all its servers.
pub(super) struct Keys<'a> {
    origin: Name<'a>,
    survey: &'a Survey,
    ds: Option<&'a RrSet>,
}

impl<'a> Keys<'a> {
    pub fn new(origin: Name<'a>, survey: &'a Survey, ds: Option<&'a RrSet>) -> Self {
        Self { origin, survey, ds }
    }

    /// `None` if no server sent its whole answer for them.
    pub fn described(&self) -> Option<Vec<CheckedKey>> {
        self.answers().find(|it| it.topic == Topic::Keys && it.whole().is_some())?;
        let described = self.keys().map(|key| CheckedKey {
            tag: key.tag(),
            number: key.number(),
            algorithm: key.algorithm().map(|it| it.name),
            has_ds: self.has_ds(key),
            signs_keys: self.signs(key, Type::DNSKEY),
            signs_data: self.signs(key, Type::SOA),
        });
        Some(described.collect())
    }

    /// The plan of the keys that sign.
    pub fn plan(&self) -> Option<String> {
        self.key_set()?;
        Some(plan_of_keys(self.signing_keys().map(Dnskey::data))?.to_string())
    }

    pub fn ds_algorithms(&self) -> Option<Vec<u8>> {
        Some(self.ds?.records().filter_map(|data| data.get(2).copied()).collect())
    }

    /// The safety of a signed zone today.
    pub fn safety(&self) -> Safety {
        let keys = self.signing_keys().map(|key| {
            let [signs_keys, signs_data] = [Type::DNSKEY, Type::SOA].map(|it| self.signs(key, it));
            let has_ds = signs_keys && self.has_ds(key).unwrap_or(true);
            Some(ZoneKey { algorithm: key.algorithm()?, has_ds, signs_keys, signs_data })
        });
        match keys.collect::<Option<Vec<_>>>() {
            Some(keys) if keys.iter().any(|key| key.signs_data) => Safety::of_keys(&keys),
            _ => Safety::of_numbers(self.signatures(Type::SOA).map(Rrsig::number)),
        }
    }

    /// The kind of denial of existence.
    pub fn denial(&self) -> Option<&'static str> {
        let missing = self.answers().filter(|it| it.topic == Topic::MissingName);
        missing.filter_map(|it| Some((it, it.whole()?))).find_map(|(answer, reply)| {
            reply.response.authority.iter().find_map(|set| match set.records.rtype {
                // The NSEC record is made for the missing name itself (RFC 9824 §3.1).
                Type::NSEC if set.owner == answer.question.name => Some("compact"),
                Type::NSEC => Some("nsec"),
                Type::NSEC3 => Some("nsec3"),
                _ => None,
            })
        })
    }

    /// A fault for which any resolver that follows the DS RRset rejects the zone.
    pub fn fault(&self, is_signed: bool, now: u32) -> Option<BogusReason> {
        self.ds?.records().next()?;
        let is_entry = |key| self.has_ds(key) != Some(false) && self.signs(key, Type::DNSKEY);
        let has_expired = |rtype| {
            let expired = self.signatures(rtype).map(|it| it.time_left(now).is_err());
            expired.reduce(|all, it| all && it).unwrap_or(false)
        };
        if !is_signed {
            Some(BogusReason::NoSignatures)
        } else if self.described().is_some() && !self.keys().any(is_entry) {
            Some(BogusReason::NoMatchingKey)
        } else {
            [Type::DNSKEY, Type::SOA].into_iter().any(has_expired).then_some(BogusReason::Expired)
        }
    }

    /// `None` if the DS RRset was not seen, or has the key's tag with a digest of an unknown type.
    fn has_ds(&self, key: Dnskey<'_>) -> Option<bool> {
        let with_tag = self.ds?.records().filter(|data| data.starts_with(&key.tag().to_be_bytes()));
        let matches = with_tag.map(|data| Some(key.ds(self.origin, *data.get(3)?)? == data));
        let matches = Vec::from_iter(matches);
        if matches.contains(&Some(true)) {
            Some(true)
        } else {
            matches.into_iter().min().unwrap_or(Some(false))
        }
    }

    fn signs(&self, key: Dnskey<'_>, rtype: Type) -> bool {
        let (tag, number) = (key.tag(), key.number());
        self.signatures(rtype).any(|it| (it.tag(), it.number()) == (tag, number))
    }

    fn signing_keys(&self) -> impl Iterator<Item = Dnskey<'a>> {
        self.keys().filter(|&key| self.signs(key, Type::DNSKEY) || self.signs(key, Type::SOA))
    }

    fn keys(&self) -> impl Iterator<Item = Dnskey<'a>> {
        self.key_set().into_iter().flat_map(RrSet::records).filter_map(Dnskey::new)
    }

    /// A signed RRset is preferred, as one server may have an unsigned copy of the zone.
    fn key_set(&self) -> Option<&'a RrSet> {
        Some(&self.at_apex(Type::DNSKEY).min_by_key(|set| set.signatures.is_none())?.records)
    }

    fn signatures(&self, rtype: Type) -> impl Iterator<Item = Rrsig<'a>> {
        self.at_apex(rtype).flat_map(ReceivedRrSet::rrsigs)
    }

    fn at_apex(&self, rtype: Type) -> impl Iterator<Item = &'a ReceivedRrSet> {
        let sets = self.answers().filter_map(Answer::whole).flat_map(|it| &it.response.answer);
        sets.filter(move |set| set.is(self.origin, rtype))
    }

    fn answers(&self) -> impl Iterator<Item = &'a Answer> {
        self.survey.samples.iter().flat_map(|sample| &sample.answers)
    }
}
