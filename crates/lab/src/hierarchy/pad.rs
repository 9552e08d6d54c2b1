//! Responses of a plan's sizes, for resolvers that do not know its algorithms.
//!
//! The zones are signed with ECDSA P-256. Each RRset then gets a second RRSIG that matches no key,
//! which validators ignore (RFC 6840 §5.12). It is as long as the bytes that the plan would add.

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_signing::Key;
use dnsgauge_wire::{Name, RrSet, Rrsig, Type};
use dnsgauge_zone::dnssec::keys_of;
use dnsgauge_zone::{Node, Zone};

use crate::LabError;

/// A record's type, class, TTL and length (RFC 1035 §4.1.3).
const RECORD_FIELDS_BYTES: usize = 10;
/// A DNSKEY's flags, protocol and algorithm (RFC 4034 §2.1).
const DNSKEY_FIELDS_BYTES: usize = 4;
/// Where the key tag lies in an RRSIG's data (RFC 4034 §3.1).
const KEY_TAG: std::ops::Range<usize> = 16..18;

/// The plan that really signs padded zones.
pub fn p256() -> Result<Plan, LabError> {
    Ok(Plan::parse("ecdsap256", &Catalogue::builtin())?)
}

/// Fails unless a plan differs from ECDSA P-256 only in the records that it puts into DNS.
pub fn check_paddable(plan: &Plan) -> Result<(), LabError> {
    match matches!(plan, Plan::Signed(_)) && !plan.has_keys_out_of_band() {
        true => Ok(()),
        false => Err(LabError::CannotPad(plan.to_string())),
    }
}

/// Pads every signed RRset of a zone that `keys` have signed.
pub fn pad(zone: &mut Zone, keys: &[Key], plan: &Plan) -> Result<(), LabError> {
    // The highest tag sorts last, so a validator that goes in order stops before the padding.
    let is_free = |tag: &u16| keys.iter().all(|key| key.dnskey().tag() != *tag);
    let tag = (0..=u16::MAX).rfind(is_free).unwrap_or_default();
    let origin = zone.origin().to_buf();
    for node in zone.nodes_mut() {
        let signed = node.sets().iter().filter_map(|set| Some((set, node.signatures(set.rtype)?)));
        let padded = signed.map(|(set, real)| padded(node, set, real, origin.name(), plan, tag));
        let padded: Option<Vec<RrSet>> = padded.collect();
        for signatures in padded.ok_or_else(|| LabError::CannotPad(plan.to_string()))? {
            node.put(signatures);
        }
    }
    Ok(())
}

/// The RRSIGs that give an RRset its size under the plan, or `None` if no RRSIG has the right size.
fn padded(
    node: &Node,
    set: &RrSet,
    signatures: &RrSet,
    origin: Name<'_>,
    plan: &Plan,
    tag: u16,
) -> Option<RrSet> {
    let real = Rrsig::new(signatures.first())?;
    let mut filler = real.data()[..real.data().len() - real.signature.len()].to_vec();
    filler[KEY_TAG].copy_from_slice(&tag.to_be_bytes());

    // A repeated owner name is a pointer of two bytes, and the root is one byte.
    let overhead = node.name().wire().len().min(2) + RECORD_FIELDS_BYTES;
    let bytes_of = |set: &RrSet| set.records().map(|data| overhead + data.len()).sum::<usize>();
    let keys = keys_of(plan);
    let signers = |of_keys: bool| keys.iter().filter(move |key| key.0.signs(of_keys));
    let records = match set.rtype {
        Type::DNSKEY => {
            let fields = keys.iter().map(|key| key.1.dnskey_field_bytes() as usize);
            fields.map(|field| overhead + DNSKEY_FIELDS_BYTES + field).sum()
        }
        Type::DS => bytes_of(set) * signers(true).count(),
        _ => bytes_of(set),
    };
    let is_of_keys = node.name() == origin && set.rtype.is_signed_by_ksk();
    let planned_signatures =
        signers(is_of_keys).map(|key| overhead + filler.len() + key.1.rrsig_field_bytes() as usize);
    let planned = records + planned_signatures.sum::<usize>();

    let missing = planned.checked_sub(bytes_of(set) + bytes_of(signatures))?;
    if missing == 0 {
        return Some(signatures.clone());
    }
    let length = missing.checked_sub(overhead).filter(|&length| length > filler.len())?;
    filler.resize(Some(length).filter(|_| planned <= u16::MAX.into())?, 0);
    Some(RrSet::new(Type::RRSIG, signatures.ttl, signatures.records().chain([&filler[..]])))
}
