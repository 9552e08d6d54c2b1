//! The size of an RRset under a plan.

use dnsgauge_algorithms::{KeyScheme, Plan};
use dnsgauge_profile::{Bytes, Content, Level, Roles, RrSet};
use dnsgauge_software::Part;

use super::rules::part;
use super::{ladders, sk};
use crate::Scope;

/// A DNSKEY record without its key: the owner, the record's fields, and the key's own. The owner is a
/// pointer, unless it is the root's name of one byte (RFC 1035 §3.1, §4.1.4).
fn dnskey_overhead(zone: Level) -> Bytes {
    Bytes(if zone == Level::Root { 1 } else { 2 } + 10 + 4)
}

/// The sizes of an RRset and of its RRSIGs once the zones in `scope` follow `plan`.
pub(crate) fn resized(set: &RrSet, plan: &Plan, scope: Scope) -> Part {
    let today = part(set);
    let (signer_changes, subject_changes) = (scope.covers(set.signer), scope.covers(set.subject));
    if !set.is_dnssec() || !(signer_changes || subject_changes) {
        return today;
    }
    let unsigned = |records| Part { records, signatures: Bytes(0), ..today };
    match plan {
        Plan::Current => today,
        Plan::Unsigned => match set.content {
            Content::Data | Content::Glue if signer_changes => unsigned(set.data),
            _ => unsigned(Bytes(0)),
        },
        Plan::Symmetric(_) if sk::covers(plan, scope, set.signer) => {
            unsigned(sk::resized(set, plan, scope))
        }
        Plan::Signed(schemes) | Plan::Symmetric(schemes) if !schemes.is_empty() => {
            let one = of_one_algorithm(set);
            let each =
                |size: fn(&RrSet, &KeyScheme) -> Bytes| schemes.iter().map(|s| size(&one, s)).sum();
            let records = match set.content {
                Content::Keys | Content::ChildKeys if subject_changes && set.keys.total() > 0 => {
                    each(key_records)
                }
                Content::Ds if sk::covers(plan, scope, set.subject) => one.data,
                // A DS keeps its size, but each algorithm of a zone needs its own.
                Content::Ds | Content::ChildKeys if subject_changes => {
                    one.data * schemes.len() as u16
                }
                _ => today.records,
            };
            let signatures =
                if signer_changes { each(signature_records) } else { today.signatures };
            Part { records, signatures, ..today }
        }
        Plan::Signed(_) | Plan::Symmetric(_) => today,
    }
}

/// A zone that is in a rollover has its keys, DS records and signatures once for each algorithm,
/// and a plan replaces them all.
#[inline]
pub(super) fn of_one_algorithm(set: &RrSet) -> RrSet {
    if set.more_record_algorithms == 0 && set.more_signature_algorithms == 0 {
        return *set;
    }
    let share = |roles: Roles, more: u8| {
        let [ksk, zsk] = [roles.ksk, roles.zsk].map(|count| count.div_ceil(1 + u16::from(more)));
        Roles { ksk, zsk }
    };
    let part = |bytes: Bytes, kept: u16, all: u16| {
        Bytes((bytes.count() * u64::from(kept)).checked_div(all.into()).unwrap_or(0) as u32)
    };
    let keys = share(set.keys, set.more_record_algorithms);
    let signatures = share(set.signatures, set.more_signature_algorithms);
    let data = match set.keys.total() {
        0 => part(set.data, 1, 1 + u16::from(set.more_record_algorithms)),
        all => part(set.data, keys.total(), all),
    };
    let signature_headers = part(set.signature_headers, signatures.total(), set.signatures.total());
    RrSet { data, keys, signatures, signature_headers, ..*set }
}

fn key_records(set: &RrSet, scheme: &KeyScheme) -> Bytes {
    let keys = match scheme {
        KeyScheme::Combined(_) => Roles { ksk: set.keys.ksk.max(1), zsk: 0 },
        // A zone with a combined key needs a second one to split it.
        KeyScheme::Split { .. } if set.content == Content::Keys => {
            Roles { zsk: set.keys.zsk.max(1), ..set.keys }
        }
        _ => set.keys,
    };
    let each = dnskey_overhead(set.subject.level);
    let overhead = set.data + each * keys.total() - each * set.keys.total();
    overhead
        + Bytes(scheme.ksk().dnskey_field_bytes()) * keys.ksk
        + Bytes(scheme.zsk().dnskey_field_bytes()) * keys.zsk
}

fn signature_records(set: &RrSet, scheme: &KeyScheme) -> Bytes {
    let (mut signatures, mut headers) = (set.signatures, set.signature_headers);
    // With a combined key there is no ZSK to sign the keys a second time.
    if matches!(scheme, KeyScheme::Combined(_)) && signatures.ksk > 0 {
        headers = Bytes(headers.0 / u32::from(signatures.total())) * signatures.ksk;
        signatures.zsk = 0;
    }
    let in_ladder = scheme.zsk().ladders.map(|it| ladders::usual_signature(it, set.signer.level));
    headers
        + Bytes(scheme.ksk().rrsig_field_bytes()) * signatures.ksk
        + in_ladder.unwrap_or(Bytes(scheme.zsk().rrsig_field_bytes())) * signatures.zsk
}

#[cfg(test)]
mod tests {
    use dnsgauge_algorithms::Catalogue;
    use dnsgauge_profile::ZoneClass;

    use super::*;

    const TLD: ZoneClass = ZoneClass { level: Level::Tld, chosen: false };
    const ROOT: ZoneClass = ZoneClass { level: Level::Root, chosen: false };

    /// A P-256 DNSKEY set of a TLD, signed by each of its keys.
    fn keys(zsk: u16) -> RrSet {
        let roles = Roles { ksk: 1, zsk };
        RrSet {
            content: Content::Keys,
            signer: TLD,
            subject: TLD,
            data: Bytes(16) * roles.total(),
            keys: roles,
            key_fields: Bytes(64) * roles.total(),
            signatures: roles,
            signature_headers: Bytes(34) * roles.total(),
            signature_fields: Bytes(64) * roles.total(),
            ..RrSet::default()
        }
    }

    fn size(set: RrSet, plan: &str, scope: Scope) -> u32 {
        resized(&set, &Plan::parse(plan, &Catalogue::builtin()).unwrap(), scope).size().0
    }

    #[test]
    fn a_key_of_the_root_has_an_owner_of_one_byte() {
        let two_keys = RrSet { signer: ROOT, subject: ROOT, data: Bytes(2 * 15), ..keys(1) };
        assert_eq!(size(two_keys, "csk=mldsa44", Scope::default()), 15 + 1312 + 34 + 2420);
    }

    #[test]
    fn each_form_of_plan_gives_its_own_key_set() {
        let (p256, mldsa) = (16 + 64 + 34 + 64, 16 + 1312 + 34 + 2420);
        for (zsk, plan, expected) in [
            (1, "current", 2 * p256),
            (1, "ecdsap256", 2 * p256),
            (1, "unsigned", 0),
            (1, "mldsa44", 2 * mldsa),
            (0, "mldsa44", mldsa),
            (1, "csk=mldsa44", mldsa),
            (1, "ksk=mldsa44,zsk=ecdsap256", mldsa + p256),
            (0, "ksk=mldsa44,zsk=ecdsap256", mldsa + 16 + 64),
            (1, "ecdsap256+csk=mldsa44", 2 * p256 + mldsa),
            (0, "falcon512", 16 + 3 + 897 + 34 + 3 + 666),
        ] {
            assert_eq!(size(keys(zsk), plan, Scope::default()), expected, "{plan}");
        }
    }

    #[test]
    fn a_ds_follows_the_child_and_its_signature_the_parent() {
        let ds = RrSet {
            content: Content::Ds,
            signer: ROOT,
            subject: TLD,
            data: Bytes(48),
            signatures: Roles { ksk: 0, zsk: 1 },
            signature_headers: Bytes(31),
            signature_fields: Bytes(256),
            ..RrSet::default()
        };
        let (root, tld) =
            (Scope { root: true, ..Scope::default() }, Scope { tld: true, ..Scope::default() });
        assert_eq!(size(ds, "mldsa44", root), 48 + 31 + 2420);
        assert_eq!(size(ds, "mldsa44", tld), 48 + 31 + 256);
        assert_eq!(size(ds, "ecdsap256+mldsa44", tld), 2 * 48 + 31 + 256);
        assert_eq!(size(ds, "ecdsap256+mldsa44", root), 48 + 31 + 64 + 31 + 2420);
        assert_eq!(size(ds, "unsigned", tld), 0);
    }
}
