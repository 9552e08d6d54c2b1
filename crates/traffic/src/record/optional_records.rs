//! Learns which optional records a server sends when it has room for them.
//!
//! A reply over UDP may lack records that a retry over TCP, or a plan with smaller signatures, would
//! bring. Other responses show them: those without DO, those over TCP, and those with more room.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use dnsgauge_capture::Expiring;
use dnsgauge_profile::{Fullness, Kind, Layout, OptionalKey, OptionalRecords, Servers};
use dnsgauge_wire::{Section, Type};
use xxhash_rust::xxh3::xxh3_64;

use super::Response;
use crate::dns::Records;

/// Zones change, so what was learned is learned again after this long.
const LIFETIME: Duration = Duration::from_secs(3600);
const MAX_REMEMBERED: usize = 30_000;

struct Remembered {
    records: OptionalRecords,
    fullness: Fullness,
    /// Whether a layout of this Profile or an earlier one refers to it.
    is_needed: bool,
}

pub struct OptionalRecordsSeen {
    remembered: Expiring<OptionalKey, Remembered>,
    /// What the running Profile will hold.
    needed: BTreeMap<OptionalKey, OptionalRecords>,
}

impl OptionalRecordsSeen {
    pub fn new() -> Self {
        Self { remembered: Expiring::new(LIFETIME, MAX_REMEMBERED), needed: BTreeMap::new() }
    }

    /// Learns from a response. Returns the key of its optional records if it may lack some.
    #[inline]
    pub fn learn(
        &mut self,
        response: &Response<'_>,
        layout: &Layout,
        may_lack_records: bool,
    ) -> Option<OptionalKey> {
        let message = response.message;
        let optional = layout.rrsets.iter().filter(|set| set.purpose().is_optional());
        let optional = optional.take(OptionalRecords::MAX_RRSETS);
        let is_signed = message.rrsig_records > 0;
        let is_needed = may_lack_records && is_signed;
        // No plan changes a zone that sends no RRSIGs when it is asked for them.
        let is_unsigned_zone = !is_signed && message.edns.is_some_and(|edns| edns.dnssec_ok);
        if is_unsigned_zone || !is_needed && optional.clone().next().is_none() {
            return None;
        }
        let key = key_of(response)?;
        let is_complete = !may_lack_records;
        let fullness = Fullness::of(is_complete, is_signed, optional.clone());
        let records =
            || OptionalRecords { is_complete, is_signed, rrsets: optional.copied().collect() };
        let (entry, is_fuller) = match self.remembered.get_mut(&key) {
            Some(entry) if entry.fullness >= fullness => (entry, false),
            Some(entry) => {
                (entry.records, entry.fullness) = (records(), fullness);
                (entry, true)
            }
            None => {
                self.remembered.advance(message.time);
                let is_needed = self.needed.contains_key(&key);
                let make = || Remembered { records: records(), fullness, is_needed };
                (self.remembered.entry(key, make), true)
            }
        };
        if !(is_needed || entry.is_needed && is_fuller) {
            return None;
        }
        let has_room = self.needed.len() < Servers::MAX_OPTIONAL;
        match self.needed.get_mut(&key) {
            Some(held) if is_fuller && held.fullness() < fullness => {
                held.clone_from(&entry.records)
            }
            Some(_) => {}
            None if has_room => _ = self.needed.insert(key, entry.records.clone()),
            None => return None,
        }
        entry.is_needed = true;
        is_needed.then_some(key)
    }

    /// The lists that layouts since the last call refer to, and fuller ones for earlier layouts.
    pub fn take_needed(&mut self) -> BTreeMap<OptionalKey, OptionalRecords> {
        std::mem::take(&mut self.needed)
    }
}

/// Whether it is an answer beside which a server sends its zone's NS RRset and nothing else.
#[inline]
pub(super) fn is_ordinary_answer(response: &Response<'_>) -> bool {
    last_answer(response.records).is_some_and(|set| !has_own_optional_records(set.rtype))
}

/// These types bring the addresses of their targets, or are answered without the NS RRset.
#[inline]
fn has_own_optional_records(rtype: Type) -> bool {
    matches!(
        rtype,
        Type::NS
            | Type::MX
            | Type::SRV
            | Type::NAPTR
            | Type::SVCB
            | Type::HTTPS
            | Type::CNAME
            | Type::DS
            | Type::DNSKEY
            | Type::CDS
            | Type::CDNSKEY
    )
}

/// The end of a chain of CNAMEs. Some servers shuffle the section, so it need not stand last.
#[inline]
fn last_answer(records: &[Records]) -> Option<&Records> {
    let mut answers = records.iter().take_while(|set| set.section == Section::Answer);
    let is_final = |set: &&Records| !matches!(set.rtype, Type::CNAME | Type::DNAME);
    answers.clone().find(is_final).or_else(|| answers.find(|set| set.rtype == Type::CNAME))
}

/// None for a response that has no optional records, or may not show them truly.
#[inline]
fn key_of(response: &Response<'_>) -> Option<OptionalKey> {
    let Response { message, records, .. } = *response;
    if message.is_truncated() || message.unread.0 > 0 {
        return None;
    }
    let servers =
        records.iter().find(|set| (set.section, set.rtype) == (Section::Authority, Type::NS));
    let (name, rtype) = match (message.kind, message.question?.rtype) {
        (Kind::Referral, _) => (servers?.owner, Type::A),
        (Kind::Positive, asked) => {
            let answer = last_answer(records)?;
            let zone = answer.signer.or(servers.map(|set| set.owner));
            match answer.rtype {
                _ if matches!(asked, Type::ANY | Type::RRSIG) => (zone?, asked),
                Type::CNAME | Type::DS => (zone?, answer.rtype),
                rtype if has_own_optional_records(rtype) => (answer.owner, rtype),
                _ => (zone?, Type::SOA),
            }
        }
        _ => return None,
    };
    // BIND sends fewer records if RD is set.
    let kind = u64::from(rtype.0) << 1 | u64::from(message.recursion_desired());
    let words = [message.server.0, name.key, kind].map(u64::to_le_bytes);
    NonZeroU64::new(xxh3_64(words.as_flattened())).map(OptionalKey)
}
