//! The DNSKEY, CDS and CDNSKEY RRsets that follow from a zone's key files.

use dnsgauge_wire::{RrSet, Rrsig, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::digest_type::{SHA1, SHA256, SHA384};
use dnsgauge_zone::dnssec::{Dnskey, ParentRecord};

use crate::key_timing::KeyUse;

/// The digest types that an existing CDS record may use.
const DIGEST_TYPES: [u8; 3] = [SHA1, SHA256, SHA384];

/// A key whose files were found.
#[derive(Clone, Copy)]
pub struct KnownKey<'a> {
    /// The key as it is published, with the REVOKE flag if its revocation is due.
    pub dnskey: Dnskey<'a>,
    /// The TTL in its `.key` file, or 0 if that has none.
    pub ttl: u32,
    /// What its timing metadata asks for.
    pub usage: KeyUse,
}

/// The DNSKEY, CDS and CDNSKEY RRsets of a zone, without those that are empty.
pub struct ApexKeys(Vec<RrSet>);

impl ApexKeys {
    /// Works out the RRsets for a zone that is not yet stripped, and that will be signed with the
    /// algorithms `numbers`.
    ///
    /// The zone also keeps the records that its author wrote for other keys, such as those of a
    /// second signer (RFC 8901). The keys of an earlier signer are removed. Those are the keys that
    /// signed the input, and all the keys of a signed zone that has none of `keys`.
    pub fn new(zone: &Zone, keys: &[KnownKey<'_>], numbers: &[u8]) -> Self {
        let (origin, apex) = (zone.origin(), zone.apex());
        let is_signed = zone.nodes().iter().any(|node| node.get(Type::RRSIG).is_some());
        let written = |rtype| {
            let records = apex.get(rtype).into_iter().flat_map(RrSet::records);
            Vec::from_iter(records.map(<[u8]>::to_vec))
        };
        let is_known =
            |other: Dnskey<'_>| keys.iter().any(|key| key.dnskey.revoked() == other.revoked());
        let has_known_key =
            written(Type::DNSKEY).iter().filter_map(|data| Dnskey::new(data)).any(is_known);
        let is_earlier_signers = |key: Dnskey<'_>| {
            let sets = [Type::SOA, Type::DNSKEY].into_iter().filter_map(|it| apex.signatures(it));
            let mut signatures = sets.flat_map(RrSet::records).filter_map(Rrsig::new);
            is_signed && !has_known_key
                || signatures.any(|it| (it.tag(), it.number()) == (key.tag(), key.number()))
        };
        let [mut dnskeys, mut cds, mut cdnskeys] =
            [Type::DNSKEY, Type::CDS, Type::CDNSKEY].map(written);
        dnskeys.retain(|data| {
            Dnskey::new(data).is_some_and(|other| {
                numbers.contains(&other.number()) && !is_known(other) && !is_earlier_signers(other)
            })
        });
        let of_others = Vec::from_iter(dnskeys.iter().filter_map(|data| Dnskey::new(data)));
        let published = || keys.iter().filter(|key| key.usage.is_published).map(|key| key.dnskey);
        let is_current = |record: ParentRecord<'_>| {
            // Each signer announces the KSKs of all signers to the parent, but its DNSKEY RRset has
            // only the ZSKs of the others (RFC 8901 §8).
            let may_be_of_others =
                of_others.iter().any(|key| record.number() == Some(key.number()))
                    && !keys.iter().any(|key| record.names(origin, key.dnskey));
            record.is_delete()
                || may_be_of_others
                || published().any(|key| record.names(origin, key))
        };
        cds.retain(|data| is_current(ParentRecord { rtype: Type::CDS, data }));
        cdnskeys.retain(|data| is_current(ParentRecord { rtype: Type::CDNSKEY, data }));
        for KnownKey { dnskey, usage, .. } in keys {
            dnskeys.extend(usage.is_published.then(|| dnskey.data().to_vec()));
            match usage.is_synced {
                Some(true) => {
                    cds.extend(dnskey.ds(origin, SHA256));
                    cdnskeys.push(dnskey.data().to_vec());
                }
                Some(false) => {
                    let digests = DIGEST_TYPES.map(|digest_type| dnskey.ds(origin, digest_type));
                    cds.retain(|data| !digests.iter().flatten().any(|digest| digest == data));
                    cdnskeys.retain(|data| data != dnskey.data());
                }
                None => {}
            }
        }

        let ttl_of = |rtype| apex.get(rtype).map(|set| set.ttl);
        let in_files = keys.iter().map(|key| key.ttl).filter(|&ttl| ttl > 0).min();
        let sets = [
            (Type::DNSKEY, in_files, dnskeys),
            (Type::CDS, ttl_of(Type::DNSKEY), cds),
            (Type::CDNSKEY, ttl_of(Type::DNSKEY), cdnskeys),
        ];
        let sets = sets.into_iter().filter(|set| !set.2.is_empty()).map(|(rtype, ttl, records)| {
            RrSet::new(rtype, ttl_of(rtype).or(ttl).unwrap_or(zone.soa().ttl), records)
        });
        Self(sets.collect())
    }

    /// Replaces the zone's DNSKEY, CDS and CDNSKEY RRsets by these.
    pub fn put(&self, zone: &mut Zone) {
        let apex = zone.apex_mut();
        apex.retain(|set| !set.rtype.is_signed_by_ksk());
        self.0.iter().for_each(|set| apex.put(set.clone()));
    }
}
