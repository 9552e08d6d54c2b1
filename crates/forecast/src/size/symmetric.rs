//! Sizes under SK-DNSSEC, as docs/sk-format.md gives them for the modern suite.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Content, Kind, Leg, Place, RrSet, Shape};

use crate::Scope;

/// The option's code and length, its kind and status, and the MAC.
const OPTION: Bytes = Bytes(4 + 2 + 16);

/// A certificate without its name, and the key for the resolver.
const GRANT: Bytes = Bytes(21 + 72 + 72);

/// The header, and the type and class of the question.
const QUESTION_FIELDS: Bytes = Bytes(12 + 4);

/// A DNSKEY record with `sk.`, the suite and a key of ML-KEM-768.
const BOOTSTRAP_KEY: Bytes = Bytes(16 + 4 + 1 + 1184);

/// Whether a zone has MACs in place of signatures.
pub(super) fn covers(plan: &Plan, scope: Scope, zone: Place) -> bool {
    scope.covers(zone) && plan.is_symmetric_at(zone.level as usize)
}

/// An RRset of such a zone.
pub(super) fn resized(set: &RrSet, plan: &Plan, scope: Scope) -> Bytes {
    match set.content {
        Content::Data | Content::Glue => set.data,
        Content::Ds if !covers(plan, scope, set.subject) => set.data,
        Content::Keys if !plan.schemes().is_empty() => BOOTSTRAP_KEY,
        _ => Bytes(0),
    }
}

/// What the option adds to a reply. None if the question is no longer asked.
pub(super) fn option(shape: &Shape, plan: &Plan, scope: Scope) -> Option<Bytes> {
    let head = &shape.head;
    let is_own = |set: &&RrSet| set.is_dnssec() && covers(plan, scope, set.signer);
    if !matches!(plan, Plan::Symmetric(_))
        || head.leg == Leg::Client
        || !shape.rrsets.iter().any(|set| is_own(&set))
    {
        return Some(Bytes(0));
    } else if head.kind == Kind::Dnskey {
        return (!plan.schemes().is_empty()).then_some(Bytes(0));
    }
    let mut own = shape.rrsets.iter().filter(is_own);
    let has_grant = own.any(|set| set.content == Content::Ds && covers(plan, scope, set.subject));
    Some(if has_grant { OPTION + GRANT + head.question - QUESTION_FIELDS } else { OPTION })
}
