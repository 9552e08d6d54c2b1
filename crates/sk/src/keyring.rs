//! The keys that a server holds, and the certificates that it makes and opens with them.

use std::collections::HashMap;

use dnsgauge_wire::{Name, NameBuf};
use foldhash::fast::RandomState;

use crate::bootstrap::BootstrapKey;
use crate::certificate::{Certificate, Terms, Ticket};
use crate::suite::{Random, Secret, Suite};

/// A child whose clock is this far behind its parent's still accepts a certificate.
const CLOCK_SKEW: u32 = 3600;

/// A rollover needs two keys. The limit keeps the DNSKEY RRset well within one message.
const MAX_BOOTSTRAP_KEYS: usize = 8;

/// The key that a zone shares with its parent. The root shares its own with nobody.
pub struct MasterKey {
    /// The zone's name, in lower case.
    pub zone: NameBuf,
    /// The zone's cipher suite.
    pub suite: Suite,
    /// Distinguishes it from the zone's other master keys.
    pub id: u32,
    /// From when certificates are sealed with it, in seconds since 1970.
    pub activate: u32,
    /// For how many seconds after that the certificates of the previous key still work.
    pub overlap: u32,
    pub(crate) secret: Secret,
}

impl MasterKey {
    /// Generates a master key.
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

/// A key of either kind, as one key file holds it.
#[allow(missing_docs)]
pub enum StoredKey {
    Master(MasterKey),
    Bootstrap(BootstrapKey),
}

impl StoredKey {
    /// The zone that the key belongs to.
    pub fn zone(&self) -> Name<'_> {
        match self {
            Self::Master(key) => key.zone.name(),
            Self::Bootstrap(key) => key.zone.name(),
        }
    }

    /// The key's cipher suite.
    pub fn suite(&self) -> Suite {
        match self {
            Self::Master(key) => key.suite,
            Self::Bootstrap(key) => key.suite,
        }
    }
}

/// Why a key cannot join the other keys of its zone.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum KeyConflict {
    #[error("its zone has a key of the other suite; keep the keys of one")]
    MixedSuites,
    #[error("another file holds the same bootstrap key; keep one")]
    DuplicateBootstrapKey,
    #[error("a zone may have {MAX_BOOTSTRAP_KEYS} bootstrap keys; remove those that no DS names")]
    TooManyBootstrapKeys,
    #[error("its zone has a master key with the same ID or start; keep one")]
    DuplicateMasterKey,
}

#[derive(Default)]
struct ZoneKeys {
    /// In the order in which they become active.
    masters: Vec<MasterKey>,
    /// There are several during a rollover.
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
    /// Adds a key, unless it conflicts with the other keys of its zone.
    pub fn add(&mut self, key: StoredKey) -> Result<(), KeyConflict> {
        let keys = self.0.entry(key.zone().to_buf()).or_default();
        let suites = keys.masters.iter().map(|it| it.suite);
        if suites.chain(keys.bootstraps.iter().map(|it| it.suite)).any(|it| it != key.suite()) {
            return Err(KeyConflict::MixedSuites);
        }
        match key {
            StoredKey::Bootstrap(key) => {
                if keys.bootstraps.iter().any(|it| it.id == key.id) {
                    return Err(KeyConflict::DuplicateBootstrapKey);
                } else if keys.bootstraps.len() == MAX_BOOTSTRAP_KEYS {
                    return Err(KeyConflict::TooManyBootstrapKeys);
                }
                keys.bootstraps.push(key);
            }
            StoredKey::Master(key) => {
                if keys.masters.iter().any(|it| it.id == key.id || it.activate == key.activate) {
                    return Err(KeyConflict::DuplicateMasterKey);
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

    /// A zone's first bootstrap key.
    pub fn bootstrap(&self, zone: Name<'_>) -> Option<&BootstrapKey> {
        self.bootstraps(zone).first()
    }

    /// The bootstrap key whose ID starts a request's nonce, or else the zone's first.
    pub(crate) fn requested(&self, zone: Name<'_>, nonce: &[u8]) -> Option<&BootstrapKey> {
        let named = self.bootstraps(zone).iter().find(|key| nonce.starts_with(&key.id));
        named.or(self.bootstrap(zone))
    }

    /// Issues a ticket for a zone to a resolver. It expires no later than `latest`.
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
