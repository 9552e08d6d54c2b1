//! How the zones of each case are signed.

use dnsgauge_algorithms::{Algorithm, Catalogue};
use dnsgauge_signing::KeyError;
use dnsgauge_zone::dnssec::{Hosting, Key, Role, SignError, Validity, rrsig_header};
use dnsgauge_zone::{Name, RrSet, Type};

use crate::{BASELINE, PADDED, POST_QUANTUM, STRIPPED};

const SHA256: u8 = 2;

/// An RRSIG record without its signer and its signature.
const RRSIG_BYTES: usize = 2 + 10 + 18;

/// One combined key signs every zone of a case.
pub struct Case {
    pub name: String,
    pub key: Key,
    /// A key that is published, and named by a DS, and signs nothing.
    silent: Option<Key>,
    /// The algorithm whose answers it matches in size.
    as_large_as: Option<Algorithm>,
}

impl Case {
    pub fn of_key(key: Key) -> Self {
        let prefix = if key.algorithm.is_out_of_band() { "oob-" } else { "" };
        Self {
            name: format!("{prefix}{}", key.algorithm.name),
            key,
            silent: None,
            as_large_as: None,
        }
    }

    /// The baseline, the algorithms, and the two special cases.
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
        let silent = Some(key(&post_quantum)?);
        all.push(Self {
            name: PADDED.into(),
            as_large_as: Some(post_quantum),
            ..Self::of_key(key(&baseline)?)
        });
        all.push(Self { name: STRIPPED.into(), silent, ..Self::of_key(key(&baseline)?) });
        Ok(all)
    }

    fn keys(&self) -> impl Iterator<Item = &Key> {
        [&self.key].into_iter().chain(&self.silent)
    }

    pub fn dnskeys(&self, ttl: u32) -> RrSet {
        RrSet::new(Type::DNSKEY, ttl, self.keys().map(|key| key.dnskey().data()))
    }

    pub fn ds(&self, zone: Name<'_>, ttl: u32) -> RrSet {
        RrSet::new(Type::DS, ttl, self.keys().filter_map(|key| key.dnskey().ds(zone, SHA256)))
    }

    /// The RRSIGs over an RRset. `signed` is the owner that they are right for, and without one they
    /// only have the right size.
    pub fn sign(
        &self,
        zone: Name<'_>,
        owner: Name<'_>,
        signed: Option<Name<'_>>,
        set: &RrSet,
        validity: Validity,
    ) -> Result<RrSet, KeyError> {
        let (dnskey, own) = (self.key.dnskey(), &self.key.algorithm);
        let filler = |tag, bytes| {
            [rrsig_header(dnskey.number(), tag, zone, owner, set, validity), vec![0; bytes]]
                .concat()
        };
        let mut all = vec![match signed {
            Some(signed) => self.key.sign(zone, signed, set, validity)?,
            None => filler(dnskey.tag(), own.rrsig_field_bytes() as usize),
        }];
        // Validators ignore an RRSIG of no key (RFC 6840 §5.12), and unlike padding in OPT, it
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
