//! The keys that a server holds, and the certificates that it makes and opens with them.

use std::collections::HashMap;

use dnsgauge_wire::{Name, NameBuf};
use foldhash::fast::RandomState;

use super::{BootstrapKey, Certificate, Random, Secret, StoredKey, Suite, Terms, Ticket};

/// A child whose clock is this far behind its parent's still takes a certificate.
const CLOCK_SKEW: u32 = 3600;

/// A roll needs two. The limit keeps the DNSKEY set far within a message.
const MAX_BOOTSTRAP_KEYS: usize = 8;

/// The key that a zone shares with its parent. The root shares its own with nobody.
pub struct MasterKey {
    /// In lower case.
    pub zone: NameBuf,
    /// The zone's primitives.
    pub suite: Suite,
    /// Tells it from the zone's other keys.
    pub id: u32,
    /// From when certificates are sealed with it, in seconds since 1970.
    pub activate: u32,
    /// For how many seconds after that those of the key before it still work.
    pub overlap: u32,
    pub(super) secret: Secret,
}

impl MasterKey {
    /// A new one.
    pub fn generate(
        zone: Name<'_>,
        suite: Suite,
        activate: u32,
        overlap: u32,
        random: Random,
    ) -> Self {
        let mut id = [0; 4];
        random(&mut id);
        let (zone, id, secret) = (zone.to_lowercase(), u32::from_be_bytes(id), Secret::new(random));
        Self { zone, suite, id, activate, overlap, secret }
    }
}

#[derive(Default)]
struct ZoneKeys {
    /// In the order in which they become active.
    masters: Vec<MasterKey>,
    /// There are several during a roll.
    bootstraps: Vec<BootstrapKey>,
}

impl ZoneKeys {
    /// When the certificates of a master key stop working.
    fn end_of(&self, at: usize) -> u32 {
        let later = self.masters[at + 1..].iter();
        later.map(|next| next.activate.saturating_add(next.overlap)).min().unwrap_or(u32::MAX)
    }
}

/// The keys of any number of zones.
#[derive(Default)]
pub struct Keyring(HashMap<NameBuf, ZoneKeys, RandomState>);

impl Keyring {
    /// Adds a key, or says why it does not go with the others.
    pub fn add(&mut self, key: StoredKey) -> Result<(), &'static str> {
        let keys = self.0.entry(key.zone().to_buf()).or_default();
        let suites = keys.masters.iter().map(|it| it.suite);
        if suites.chain(keys.bootstraps.iter().map(|it| it.suite)).any(|it| it != key.suite()) {
            return Err("its zone has a key of the other suite; keep the keys of one");
        }
        match key {
            StoredKey::Bootstrap(key) => {
                if keys.bootstraps.iter().any(|it| it.id == key.id) {
                    return Err("another file holds the same bootstrap key; keep one");
                } else if keys.bootstraps.len() == MAX_BOOTSTRAP_KEYS {
                    return Err("a zone may have 8 bootstrap keys; remove those that no DS names");
                }
                keys.bootstraps.push(key);
            }
            StoredKey::Master(key) => {
                if keys.masters.iter().any(|it| it.id == key.id || it.activate == key.activate) {
                    return Err("its zone has a master key with the same ID or start; keep one");
                }
                keys.masters.push(key);
                keys.masters.sort_by_key(|it| it.activate);
            }
        }
        Ok(())
    }

    /// A zone's master keys, in the order in which they become active.
    pub fn masters(&self, zone: Name<'_>) -> &[MasterKey] {
        self.of(zone).map_or(&[], |keys| &keys.masters)
    }

    /// A zone's bootstrap keys.
    pub fn bootstraps(&self, zone: Name<'_>) -> &[BootstrapKey] {
        self.of(zone).map_or(&[], |keys| &keys.bootstraps)
    }

    /// The first of them.
    pub fn bootstrap(&self, zone: Name<'_>) -> Option<&BootstrapKey> {
        self.bootstraps(zone).first()
    }

    /// The bootstrap key whose ID starts a request's nonce, or else the zone's first.
    pub(crate) fn requested(&self, zone: Name<'_>, nonce: &[u8]) -> Option<&BootstrapKey> {
        let named = self.bootstraps(zone).iter().find(|key| nonce.starts_with(&key.id));
        named.or(self.bootstrap(zone))
    }

    /// A fresh key for a holder and a zone, with its certificate. It ends by `latest`.
    pub fn issue(
        &self,
        zone: Name<'_>,
        holder: [u8; 8],
        now: u32,
        latest: u32,
        random: Random,
    ) -> Option<Ticket> {
        let keys = self.of(zone)?;
        let at = keys.masters.iter().rposition(|key| key.activate <= now).unwrap_or(0);
        let MasterKey { zone, suite, id, secret, .. } = keys.masters.get(at)?;
        let (inception, expiration) = (now.saturating_sub(CLOCK_SKEW), latest.min(keys.end_of(at)));
        let terms =
            Terms { suite: *suite, key_id: *id, inception, expiration, holder, zone: zone.name() };
        let (clear, key) = (terms.to_bytes(), Secret::new(random));
        let mut certificate = Vec::with_capacity(clear.len() + suite.sealed_bytes());
        certificate.extend_from_slice(&clear);
        suite.seal(secret, &clear, &key, random, &mut certificate)?;
        Some(Ticket { certificate, key })
    }

    /// The key in a certificate, if that is genuine and valid now.
    pub fn open(&self, certificate: Certificate<'_>, now: u32) -> Option<Secret> {
        let Terms { suite, key_id, inception, expiration, zone, .. } = certificate.terms;
        let keys = self.of(zone)?;
        let at = keys.masters.iter().position(|key| (key.id, key.suite) == (key_id, suite))?;
        let is_valid = (inception..expiration.min(keys.end_of(at))).contains(&now);
        certificate.open(&keys.masters[at].secret).filter(|_| is_valid)
    }

    fn of(&self, zone: Name<'_>) -> Option<&ZoneKeys> {
        self.0.get(&zone.to_buf())
    }
}
