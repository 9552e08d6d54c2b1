//! How the zones of each case are signed.

use dnsgauge_algorithms::{Algorithm, Catalogue, PRIVATE_DNS};
use dnsgauge_signing::{Key, KeyError, SignError};
use dnsgauge_wire::{Name, RrSet, Type, Validity, rrsig_header};
use dnsgauge_zone::dnssec::digest_type::SHA256;
use dnsgauge_zone::dnssec::{Dnskey, Role};
use dnsgauge_zone::out_of_band::Hosting;

use crate::names::{UNASSIGNED_PRIVATE, control_of};
use crate::{BASELINE, PADDED, POST_QUANTUM, STRIPPED, UNASSIGNED};

/// An RRSIG record without its signer and its signature.
const RRSIG_BYTES: usize = 2 + 10 + 18;

/// Far from the numbers that IANA assigns next, and below the reserved ones (RFC 6014 §4).
const UNASSIGNED_NUMBER: u8 = 100;

/// No algorithm can have a name below `invalid.` (RFC 6761 §6.4).
const UNASSIGNED_PREFIX: &[u8] = b"\x0aunassigned\x07invalid\0";

/// One way of signing a trial's names. One combined key signs every zone of a case.
pub struct Case {
    pub name: String,
    pub key: Key,
    /// A key that is published and has a DS record, but signs nothing.
    unused_key: Option<Key>,
    /// The algorithm whose response sizes this case imitates.
    as_large_as: Option<Algorithm>,
    /// Set in a control, where it stands in for the key's own algorithm.
    unassigned: Option<Unassigned>,
}

/// An algorithm that nobody knows, so that its signatures need only have the right size.
struct Unassigned {
    /// The data of its DNSKEY record.
    dnskey: Vec<u8>,
    /// What its keys and signatures start with.
    prefix: &'static [u8],
}

impl Case {
    pub fn of_key(key: Key) -> Self {
        let prefix = if key.algorithm.is_out_of_band() { "oob-" } else { "" };
        Self {
            name: format!("{prefix}{}", key.algorithm.name),
            key,
            unused_key: None,
            as_large_as: None,
            unassigned: None,
        }
    }

    /// A control with the sizes of a key's algorithm, so that its answers take the same path.
    fn control(name: &str, key: Key, number: u8, prefix: &'static [u8]) -> Self {
        let public_key = [prefix, key.dnskey().public_key()].concat();
        let dnskey = Dnskey::data_of(Role::Csk, number, &public_key);
        Self {
            name: name.into(),
            unassigned: Some(Unassigned { dnskey, prefix }),
            ..Self::of_key(key)
        }
    }

    /// The baseline, the algorithms, the two special cases, and the controls that they need.
    pub fn all(algorithms: &[Algorithm], hosting: &Hosting) -> Result<Vec<Self>, SignError> {
        let catalogue = Catalogue::builtin();
        let find = |name: &str| catalogue.find(name).map_err(|_| KeyError::NoBackend(name.into()));
        let key = |algorithm: &Algorithm| Key::generate(Role::Csk, algorithm, hosting);
        let (baseline, post_quantum, mut all) =
            (find(BASELINE)?, find(POST_QUANTUM)?, Vec::<Self>::new());
        for algorithm in [&baseline].into_iter().chain(algorithms) {
            let case = Self::of_key(key(algorithm)?);
            if all.iter().all(|known| known.name != case.name) {
                all.push(case);
            }
        }
        let unused_key = Some(key(&post_quantum)?);
        all.push(Self {
            name: PADDED.into(),
            as_large_as: Some(post_quantum.clone()),
            ..Self::of_key(key(&baseline)?)
        });
        all.push(Self { name: STRIPPED.into(), unused_key, ..Self::of_key(key(&baseline)?) });
        for (name, number, prefix) in [
            (UNASSIGNED, UNASSIGNED_NUMBER, &[][..]),
            (UNASSIGNED_PRIVATE, PRIVATE_DNS, UNASSIGNED_PREFIX),
        ] {
            if all.iter().any(|case| control_of(&case.name) == Some(name)) {
                all.push(Self::control(name, key(&post_quantum)?, number, prefix));
            }
        }
        Ok(all)
    }

    /// The key that its signatures name.
    fn dnskey(&self) -> Dnskey<'_> {
        let unassigned = self.unassigned.as_ref().and_then(|it| Dnskey::new(&it.dnskey));
        unassigned.unwrap_or(self.key.dnskey())
    }

    fn keys(&self) -> impl Iterator<Item = Dnskey<'_>> {
        [self.dnskey()].into_iter().chain(self.unused_key.iter().map(Key::dnskey))
    }

    pub fn dnskeys(&self, ttl: u32) -> RrSet {
        RrSet::new(Type::DNSKEY, ttl, self.keys().map(Dnskey::data))
    }

    pub fn ds(&self, zone: Name<'_>, ttl: u32) -> RrSet {
        RrSet::new(Type::DS, ttl, self.keys().filter_map(|key| key.ds(zone, SHA256)))
    }

    /// Makes the RRSIGs over an RRset. They are valid for the owner name `signed`. If that is
    /// `None`, they only have the right size.
    pub fn sign(
        &self,
        zone: Name<'_>,
        owner: Name<'_>,
        signed: Option<Name<'_>>,
        set: &RrSet,
        validity: Validity,
    ) -> Result<RrSet, KeyError> {
        let (dnskey, own) = (self.dnskey(), &self.key.algorithm);
        let prefix = self.unassigned.as_ref().map_or(&[][..], |it| it.prefix);
        let filler = |tag, bytes| {
            let header = rrsig_header(dnskey.number(), tag, zone, owner, set, validity);
            [&header, prefix, &vec![0; bytes]].concat()
        };
        let mut all = vec![match signed.filter(|_| self.unassigned.is_none()) {
            Some(signed) => self.key.sign(zone, signed, set, validity)?,
            None => filler(dnskey.tag(), own.rrsig_field_bytes() as usize),
        }];
        // Validators ignore an RRSIG that matches no key (RFC 6840 §5.12). Unlike EDNS padding, it
        // passes through forwarders.
        all.extend(self.as_large_as.iter().map(|large| {
            let key = if set.rtype == Type::DNSKEY {
                large.public_key_bytes - own.public_key_bytes
            } else {
                0
            };
            let missing = (large.signature_bytes - own.signature_bytes + key) as usize;
            filler(!dnskey.tag(), missing - RRSIG_BYTES - zone.wire().len())
        }));
        Ok(RrSet::new(Type::RRSIG, set.ttl, all))
    }
}
