//! The links of the chain of trust.

use std::cell::OnceCell;
use std::rc::Rc;

use dnsgauge_algorithms::PRIVATE_DNS;
use dnsgauge_signing::DecodedKey;
use dnsgauge_sk::{Lease, SkCut};
use dnsgauge_wire::{ExtendedError, RrSet, Type};
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::dnssec::digest_type::{SHA1, SHA256, SHA384};

use super::ds::MAX_DS;
use super::security::Security;

/// How a zone's data is authenticated, and until when that is known.
#[derive(Clone)]
pub struct Trust {
    pub proof: Proof,
    pub security: Security,
    pub expires: u32,
}

/// What authenticates a zone's data.
#[derive(Clone)]
pub enum Proof {
    /// Signatures by these keys. There are none unless the zone is secure.
    Signatures(Rc<[ZoneKey]>),
    /// SK-DNSSEC, with a ticket that is requested under this bootstrap DNSKEY.
    Bootstrap(Rc<[u8]>),
    /// SK-DNSSEC, with a ticket from the parent.
    Ticket(Lease),
}

impl Trust {
    pub fn uses_macs(&self) -> bool {
        !matches!(self.proof, Proof::Signatures(_))
    }
}

/// What a parent zone says about a name below it.
pub enum ParentLink {
    Ds(RrSet),
    /// The child uses SK-DNSSEC.
    Symmetric(Lease),
    /// The name is not a zone cut.
    NoCut,
    /// The chain ends here: the delegation is insecure, or the parent's response is bogus.
    Broken(Security),
}

impl ParentLink {
    pub fn of_sk_cut(sk_cut: &SkCut) -> Self {
        match sk_cut {
            SkCut::NoCut => Self::NoCut,
            SkCut::Plain(Some(ds)) => Self::of_ds(ds),
            SkCut::Plain(None) => Self::Broken(Security::Insecure(None)),
            SkCut::UnknownSuite => {
                Self::Broken(Security::Insecure(Some(ExtendedError::UNKNOWN_ALGORITHM)))
            }
            SkCut::Symmetric(lease) => Self::Symmetric(lease.clone()),
        }
    }

    /// Keeps the DS records that can be used. If all have unknown algorithms or digest types, the
    /// zone is insecure (RFC 6840 §5.2).
    pub fn of_ds(all: &RrSet) -> Self {
        let is_supported = |number| {
            number == PRIVATE_DNS
                || Dnskey::new(&[0, 0, 0, number, 0]).is_some_and(dnsgauge_signing::is_supported)
        };
        let known = Vec::from_iter(all.records().filter(|ds| ds.len() > 4 && is_supported(ds[2])));
        // SHA-1 counts only where there is nothing better (RFC 4509 §3).
        let has_better = known.iter().any(|ds| matches!(ds[3], SHA256 | SHA384));
        let ds = known
            .iter()
            .filter(|ds| matches!(ds[3], SHA256 | SHA384) || ds[3] == SHA1 && !has_better);
        match ds.clone().next() {
            Some(_) => Self::Ds(RrSet::new(Type::DS, all.ttl, ds.rev().take(MAX_DS))),
            None if known.is_empty() => {
                Self::Broken(Security::Insecure(Some(ExtendedError::UNKNOWN_ALGORITHM)))
            }
            None => Self::Broken(Security::Insecure(Some(ExtendedError::UNKNOWN_DIGEST))),
        }
    }
}

/// A DNSKEY, which is decoded when it is first needed.
pub struct ZoneKey {
    pub data: Box<[u8]>,
    pub tag: u16,
    decoded: OnceCell<DecodedKey>,
}

impl ZoneKey {
    pub fn new(key: Dnskey<'_>) -> Self {
        Self { data: key.data().into(), tag: key.tag(), decoded: OnceCell::new() }
    }

    pub fn dnskey(&self) -> Option<Dnskey<'_>> {
        Dnskey::new(&self.data)
    }

    pub fn decoded(&self) -> &DecodedKey {
        self.decoded
            .get_or_init(|| Dnskey::new(&self.data).map_or(DecodedKey::Invalid, DecodedKey::of))
    }
}

/// An SK-DNSSEC ticket that was requested under a bootstrap key.
#[derive(Clone)]
pub struct FirstTicket {
    /// The DNSKEY data of the bootstrap key.
    pub key: Rc<[u8]>,
    pub lease: Lease,
}
