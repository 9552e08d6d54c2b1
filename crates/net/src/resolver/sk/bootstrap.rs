//! Checking bootstrap keys. They sign nothing, so only a DS record can prove one.

use std::rc::Rc;

use dnsgauge_sk::{SkCut, Suite, bootstrap_suite};
use dnsgauge_wire::{Name, ReceivedRrSet, Response, RrSet, Type};
use dnsgauge_zone::dnssec::Dnskey;

use crate::resolver::data::ds::{MAX_DS, dnskeys, matches_ds};
use crate::resolver::data::{CacheKey, Delegation, FirstTicket, Security};
use crate::resolver::runtime::Runtime;
use crate::resolver::state::Resolver;

/// During a rollover, a zone publishes a bootstrap key that has no DS record. Nothing proves that
/// key, so it is neither used nor passed on to clients.
pub fn drop_unproven_bootstrap_keys(set: &mut ReceivedRrSet, ds: &RrSet) {
    let is_proved =
        |key: &Dnskey<'_>| ds.records().any(|ds| matches_ds(*key, set.owner.name(), ds));
    let proved = Vec::from_iter(dnskeys(set).filter(is_proved).map(Dnskey::data));
    if !proved.is_empty() {
        set.records = RrSet::new(Type::DNSKEY, set.records.ttl, proved);
    }
}

impl<R: Runtime> Resolver<R> {
    pub(in crate::resolver) fn allows(&self, suite: Suite) -> bool {
        suite == Suite::Modern || self.settings.sk_paper_suite
    }

    pub(in crate::resolver) fn is_bootstrap_key(&self, key: Dnskey<'_>) -> bool {
        bootstrap_suite(key).is_some_and(|suite| self.allows(suite))
    }

    pub(in crate::resolver) fn first_ticket(&self, zone: Name<'_>) -> Option<Rc<FirstTicket>> {
        self.sk_tickets.get(&CacheKey::new(zone, Type::DNSKEY), self.seconds())
    }

    /// Returns the bootstrap key of a cached ticket if it still matches every DS record. That saves
    /// fetching the key again, which takes TCP.
    pub(in crate::resolver) fn current_bootstrap_key(
        &self,
        zone: Name<'_>,
        ds: &RrSet,
    ) -> Option<Rc<[u8]>> {
        let held = self.first_ticket(zone)?;
        let key = Dnskey::new(&held.key)?;
        ds.records().all(|ds| matches_ds(key, zone, ds)).then(|| held.key.clone())
    }

    /// Returns the first key if all keys of the RRset are bootstrap keys that match a DS record.
    pub(in crate::resolver) fn bootstrap_key<'a>(
        &self,
        set: &'a ReceivedRrSet,
        ds: &RrSet,
    ) -> Option<Dnskey<'a>> {
        let is_proved = |data| {
            Dnskey::new(data).is_some_and(|key| {
                self.is_bootstrap_key(key)
                    && ds.records().any(|ds| matches_ds(key, set.owner.name(), ds))
            })
        };
        dnskeys(set).next().filter(|_| set.records.records().all(is_proved))
    }

    /// A new DS RRset may arrive while the keys that the old one proved are still cached.
    pub(in crate::resolver) fn forget_replaced_bootstrap_keys(&self, zone: Name<'_>, ds: &RrSet) {
        let key = CacheKey::new(zone, Type::DNSKEY);
        let is_replaced = |set: &ReceivedRrSet| {
            self.has_only_bootstrap_keys(set) && self.bootstrap_key(set, ds).is_none()
        };
        let cached =
            self.steps.get(&key, self.seconds()).filter(|it| it.security == Security::Secure);
        if cached.is_some_and(|step| step.data.answer.first().is_some_and(is_replaced)) {
            self.steps.remove(&key);
        }
    }

    /// Whether a DNSKEY response contradicts the zone's DS RRset. No MAC can cover the response
    /// that carries a bootstrap key, so only this check reveals a forged one.
    pub(in crate::resolver) fn contradicts_ds(
        &self,
        delegation: &Delegation,
        response: &Response,
    ) -> bool {
        let zone = delegation.zone.name();
        let ds = match (self.anchor(zone), &delegation.sk_cut, &delegation.ds) {
            (Some((anchor, ds)), ..) if anchor.name() == zone => Some(ds),
            (_, Some(SkCut::Plain(ds)), _) => ds.as_ref(),
            (.., data) => data.as_ref().and_then(|it| Some(&it.answer.first()?.records)),
        };
        let Some(keys) = response.answer.iter().find(|set| set.is(zone, Type::DNSKEY)) else {
            return true;
        };
        let has_named_key = |ds: &RrSet| {
            let records = || ds.records().filter(|ds| ds.len() > 4).take(MAX_DS);
            dnskeys(keys).any(|key| records().any(|ds| matches_ds(key, zone, ds)))
        };
        let is_mixed = dnskeys(keys).any(|key| self.is_bootstrap_key(key))
            && !self.has_only_bootstrap_keys(keys);
        is_mixed || !ds.is_none_or(has_named_key)
    }

    pub(in crate::resolver) fn has_only_bootstrap_keys(&self, set: &ReceivedRrSet) -> bool {
        let mut keys = set.records.records().map(Dnskey::new);
        keys.all(|key| key.is_some_and(|key| self.is_bootstrap_key(key)))
    }
}
