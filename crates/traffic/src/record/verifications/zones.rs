//! Which signed zones have a chain of trust. Signatures of the others are not verified.
//!
//! A capture that starts warm often lacks the DS, so weaker indications count too.

use std::collections::HashSet;

use dnsgauge_cache::RecentlyUsed;
use dnsgauge_capture::Address;
use dnsgauge_profile::{Content, Kind, Level};
use dnsgauge_wire::{Section, Type};
use foldhash::fast::RandomState;

use super::Response;
use super::arrival::Arrival;
use super::chance::Chance;
use crate::dns::{BatchName, Records};

/// Longer chains of trust are taken as secure from there on.
const MAX_DEPTH: usize = 8;

/// The most addresses that are remembered to set AD.
const MAX_VALIDATORS: usize = 1024;

/// Until the capture shows otherwise, nine in ten signed zones are taken to have a DS.
const PRIOR: (f32, f32) = (9.0, 10.0);

/// The strongest evidence of whether a zone is secure, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Indication {
    /// A referral to it was unsigned.
    UnsignedReferral,
    /// Its keys or a child's were fetched, which PowerDNS also does for insecure zones.
    KeysFetched,
    /// A negative response from it had AD, which PowerDNS 4.8 also sets on those that it makes from its cache.
    AuthenticatedNegative,
    /// A signed answer from it had no AD.
    NotAuthenticated,
    /// An answer from it had AD.
    Authenticated,
    /// Its parent proved that it has no DS.
    NoDs,
    /// This parent signed its DS.
    Ds(u64),
}

impl Indication {
    fn strength(self) -> u8 {
        match self {
            Self::UnsignedReferral => 0,
            Self::KeysFetched => 1,
            Self::AuthenticatedNegative => 2,
            Self::NotAuthenticated => 3,
            Self::Authenticated => 4,
            Self::NoDs | Self::Ds(_) => 5,
        }
    }
}

#[derive(Default)]
pub struct Zones {
    indications: RecentlyUsed<Indication, 200_000>,
    /// RRsets below the TLDs whose zone was found secure, and all whose zone was known.
    secure: u64,
    known: u64,
    /// The addresses that have set AD, so that its absence means something.
    validators: HashSet<Address, RandomState>,
    last_validator: Option<Address>,
    pub authenticated_answers: u64,
    pub key_fetches: u64,
    pub evicted: u64,
}

impl Zones {
    /// Learns from a response of a server.
    #[inline]
    pub fn received(&mut self, response: &Response<'_>) {
        let Response { message, records, .. } = *response;
        let Some(question) = message.question else { return };
        let find = |wanted: fn(&Records) -> bool| records.iter().find(|&set| wanted(set));
        let is_whole = !message.is_truncated() && message.unread.0 == 0;
        if message.rrsig_records > 0
            && let Some(Records { owner, signer: Some(parent), .. }) = find(|s| s.rtype == Type::DS)
        {
            self.note(owner.key, Indication::Ds(parent.key));
        } else if message.kind == Kind::Dnskey && message.rrsig_records > 0 {
            self.key_fetches += 1;
            self.note(question.name.key, Indication::KeysFetched);
            // A validator follows a DS only if the parent that signed it is secure.
            if let Some(Indication::Ds(parent)) = self.indications.get(question.name.key) {
                self.note(parent, Indication::KeysFetched);
            }
        } else if !is_whole {
        } else if message.kind == Kind::Negative && question.rtype == Type::DS {
            self.note(question.name.key, Indication::NoDs);
        } else if message.kind == Kind::Referral
            && let Some(Records { owner, .. }) = find(|set| set.rtype == Type::NS)
        {
            if find(|set| set.layout.content == Content::Denial).is_some() {
                self.note(owner.key, Indication::NoDs);
            } else if owner.labels > 1 && message.edns.is_some_and(|edns| edns.dnssec_ok) {
                self.note(owner.key, Indication::UnsignedReferral);
            }
        }
    }

    /// Learns from the AD bit of a response to a client (RFC 4035 §3.2.3).
    #[inline]
    pub fn answered(&mut self, response: &Response<'_>) {
        let message = response.message;
        self.authenticated_answers += u64::from(message.is_authenticated());
        if message.is_authenticated()
            && self.last_validator.replace(message.server) != Some(message.server)
            && self.validators.len() < MAX_VALIDATORS
        {
            self.validators.insert(message.server);
        }
        if message.rrsig_records == 0 {
            return;
        }
        let covered = response.records.iter().filter(|set| set.section != Section::Additional);
        let mut signers = covered.map(|set| set.signer.map(|name: BatchName| name.key));
        if message.is_authenticated() {
            signers.flatten().for_each(|zone| self.authenticated(zone, message.kind));
        } else if let Some(Some(zone)) = signers.next()
            && signers.all(|other| other == Some(zone))
            // Proofs under opt-out lack AD even in a secure zone (RFC 5155 §9.2).
            && !message.has_opt_out
            && matches!(message.kind, Kind::Positive | Kind::Negative)
            && !message.checking_disabled()
            && self.validators.contains(&message.server)
        {
            self.note(zone, Indication::NotAuthenticated);
        }
    }

    /// Notes that a client was told that this zone's data is authentic.
    pub fn authenticated(&mut self, zone: u64, kind: Kind) {
        let is_negative = kind == Kind::Negative;
        self.note(
            zone,
            if is_negative { Indication::AuthenticatedNegative } else { Indication::Authenticated },
        );
    }

    /// The chance that the signer of an RRset is secure, if anything is known of it.
    #[inline]
    pub fn security(&mut self, arrival: &Arrival) -> Option<Chance> {
        let indication = self.indications.get(arrival.signer);
        if arrival.level != Level::Lower {
            return Some(
                (arrival.level == Level::Root || indication != Some(Indication::NoDs)).into(),
            );
        }
        let mut indication = indication?;
        if indication == Indication::KeysFetched {
            return Some(Chance::undecided(self.guess().estimate.sqrt()));
        }
        for _ in 0..MAX_DEPTH {
            let Indication::Ds(parent) = indication else { break };
            indication = self.indications.get(parent).unwrap_or(Indication::Authenticated);
        }
        let is_secure = !matches!(
            indication,
            Indication::UnsignedReferral | Indication::NotAuthenticated | Indication::NoDs
        );
        self.known += 1;
        self.secure += u64::from(is_secure);
        Some(is_secure.into())
    }

    /// The chance that a zone of which nothing is known is secure.
    pub fn guess(&self) -> Chance {
        Chance::undecided((self.secure as f32 + PRIOR.0) / (self.known as f32 + PRIOR.1))
    }

    #[inline]
    fn note(&mut self, zone: u64, indication: Indication) {
        let known = self.indications.get(zone);
        if known
            .is_none_or(|known| known != indication && known.strength() <= indication.strength())
        {
            self.evicted += self.indications.set(zone, indication, |it| it.strength() > 0);
        }
    }
}
