//! Sizes under SK-DNSSEC, as docs/research/sk-format.md gives them for the modern suite.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Content, Kind, Layout, Leg, RrSet, ZoneClass};

use crate::Scope;

/// The option's code and length, its kind and status, and the MAC.
const REPLY_OPTION: Bytes = Bytes(4 + 2 + 16);

/// The option's code and length, its kind, and the nonce.
const QUERY_OPTION: Bytes = Bytes(4 + 1 + 16);

/// A key as it is sealed: the salt, the key and the tag.
const SEALED_KEY: Bytes = Bytes(24 + 32 + 16);

/// A certificate without its zone's name.
const CERTIFICATE: Bytes = Bytes(21 + SEALED_KEY.0);

/// The header, and the type and class of the question.
const QUESTION_FIELDS: Bytes = Bytes(12 + 4);

/// An RRSIG record without its signer's name and its signature, if its owner is compressed.
const RRSIG_FIELDS: Bytes = Bytes(2 + 10 + 18);

/// Opening a sealed key takes two HMACs for HKDF and a decryption, beside the reply's own MAC.
const MACS_FOR_GRANT: u64 = 4;

/// A request for a certificate holds a ciphertext of ML-KEM-768, and its reply the zone's SOA.
const CIPHERTEXT: Bytes = Bytes(1088);
const SOA: Bytes = Bytes(50);

/// An encapsulation takes about a third of the time of a P-256 verification.
const MACS_FOR_REQUEST: u64 = 33 + MACS_FOR_GRANT;

/// A DNSKEY record with `sk.`, the suite and a key of ML-KEM-768.
const BOOTSTRAP_KEY: Bytes = Bytes(16 + 4 + 1 + 1184);

/// Whether a zone has MACs in place of signatures.
pub(super) fn covers(plan: &Plan, scope: Scope, zone: ZoneClass) -> bool {
    scope.covers(zone) && plan.is_symmetric_at(zone.level as usize)
}

/// The size of an RRset in a zone that has MACs.
pub(super) fn resized(set: &RrSet, plan: &Plan, scope: Scope) -> Bytes {
    match set.content {
        Content::Data | Content::Glue => set.data,
        Content::Ds if !covers(plan, scope, set.subject) => set.data,
        Content::Keys if !plan.schemes().is_empty() => BOOTSTRAP_KEY,
        _ => Bytes(0),
    }
}

/// What the protocol adds to one exchange.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(super) struct Options {
    pub query: Bytes,
    pub reply: Bytes,
    /// Both messages of the request for a certificate that follows a bootstrap key.
    pub request: Bytes,
    /// The resolver's work on the reply, in MACs.
    pub macs: u64,
}

/// What SK-DNSSEC adds to an exchange. None if the plan makes its query unnecessary.
pub(super) fn options(layout: &Layout, plan: &Plan, scope: Scope) -> Option<Options> {
    let head = &layout.head;
    if !matches!(plan, Plan::Symmetric(_)) || head.leg == Leg::Client {
        return Some(Options::default());
    }
    let is_own = |set: &&RrSet| set.is_dnssec() && covers(plan, scope, set.signer);
    let mut own = layout.rrsets.iter().filter(is_own);
    let Some(set) = own.clone().max_by_key(|set| set.signatures.total() > 0) else {
        return Some(Options::default());
    };
    let grant = CERTIFICATE + (head.question - QUESTION_FIELDS) + SEALED_KEY;
    if head.kind == Kind::Dnskey {
        let request =
            head.empty_reply() * 2 + QUERY_OPTION + CIPHERTEXT + SOA + REPLY_OPTION + grant;
        let options = Options { request, macs: MACS_FOR_REQUEST, ..Options::default() };
        return (!plan.schemes().is_empty()).then_some(options);
    }
    // The query's certificate names the zone, as today's RRSIGs do. The root's name is one byte.
    let rrsig = set.signature_headers.0.checked_div(set.signatures.total().into());
    let zone = rrsig.map_or(head.question - QUESTION_FIELDS, |size| Bytes(size) - RRSIG_FIELDS);
    let query = QUERY_OPTION + CERTIFICATE + zone.max(Bytes(1));
    let options = Options { query, reply: REPLY_OPTION, request: Bytes(0), macs: 1 };
    Some(match own.any(|set| set.content == Content::Ds && covers(plan, scope, set.subject)) {
        true => Options { reply: REPLY_OPTION + grant, macs: MACS_FOR_GRANT, ..options },
        false => options,
    })
}
