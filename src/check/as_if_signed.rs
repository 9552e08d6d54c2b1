//! Gives the answers of an unsigned zone the records that signing would add.
//!
//! The zone is assumed to get one KSK, one ZSK and NSEC. The keys and signatures have no bytes here,
//! as each plan gives them its own.

use dnsgauge_profile::{Bytes, Content, Kind, Layout, Level, Roles, RrSet, Section, ZoneClass};
use dnsgauge_survey::{Answer, Reply, Sample, Topic};
use dnsgauge_wire::{Name, RECORD_FIELDS_BYTES, Rcode, Type};

/// The fields of an RRSIG before its signer's name, and of a DNSKEY before its key (RFC 4034).
const RRSIG_FIELDS: usize = 18;
const DNSKEY_FIELDS: usize = 4;

/// The zone's other names are unknown. They are assumed to have a label like `mail`.
const LABEL_BYTES: usize = 1 + 4;

/// The type bitmaps of the apex, which reaches to DNSKEY, and of other names (RFC 4034 §4.1.2).
const APEX_BITMAP: usize = 2 + 7;
const OTHER_BITMAP: usize = 2 + 6;

/// `layout` is that of `reply`, which is the whole answer to a question about `topic`. Returns it
/// signed, and also with one NSEC record less if the zone's unseen names may make that enough.
pub(super) fn sign(
    mut layout: Layout,
    (reply, topic): (&Reply, Topic),
    sample: &Sample,
    origin: Name<'_>,
) -> (Layout, Option<Layout>) {
    let signer = Signer::new(origin);
    if topic == Topic::Keys {
        (layout.head.kind, layout.rrsets) = (Kind::Dnskey, vec![signer.keys()]);
        return (layout, None);
    }
    let is_referral = layout.head.kind == Kind::Referral;
    for (set, (_, owner, _)) in layout.rrsets.iter_mut().zip(reply.rrsets_in_order()) {
        // Neither a delegation nor its glue is signed (RFC 4035 §2.2).
        if !is_referral && owner.name().is_within(origin) && set.signatures.total() == 0 {
            *set = signer.signed(*set);
        }
    }
    let is_negative = reply.response.authority.iter().any(|set| set.is(origin, Type::SOA));
    // Besides the type, a proof may have to deny the name or the wildcard (RFC 4035 §3.1.3).
    let denies_name = topic == Topic::MissingName
        || reply.response.rcode == Rcode::NXDOMAIN
        || topic == Topic::Host && is_like_a_wildcard(reply, sample);
    let is_at_apex = matches!(topic, Topic::Apex | Topic::MissingType);
    let proofs = match (is_negative, denies_name) {
        (true, true) => vec![signer.nsec(false), signer.nsec(true)],
        (true, false) => vec![signer.nsec(is_at_apex)],
        _ if denies_name || is_referral => vec![signer.nsec(false)],
        _ => Vec::new(),
    };
    let at = layout.rrsets.iter().take_while(|set| !set.purpose().is_optional()).count();
    layout.rrsets.splice(at..at, proofs);
    // One record may cover both a name and the wildcard, and a name may have a wildcard's data itself.
    let fewer = (topic == Topic::Host && denies_name).then(|| {
        let mut fewer = layout.clone();
        fewer.rrsets.remove(at);
        fewer
    });
    (layout, fewer)
}

/// Whether the name that should not exist got the same data.
fn is_like_a_wildcard(reply: &Reply, sample: &Sample) -> bool {
    fn data(reply: &Reply) -> Option<Vec<&[u8]>> {
        let first = reply.response.answer.first().into_iter();
        let mut records = Vec::from_iter(first.flat_map(|set| set.records.records()));
        records.sort_unstable();
        (reply.response.rcode == Rcode::NOERROR).then_some(records)
    }
    let missing = sample.answers.iter().find(|it| it.topic == Topic::MissingName);
    missing.and_then(Answer::whole).and_then(data).is_some_and(|it| Some(it) == data(reply))
}

struct Signer {
    zone: ZoneClass,
    origin_bytes: usize,
}

impl Signer {
    fn new(origin: Name<'_>) -> Self {
        let zone = ZoneClass { level: Level::of(origin.labels() as u8), chosen: true };
        Self { zone, origin_bytes: origin.wire().len() }
    }

    /// A record without its data. Its owner is a compression pointer.
    fn record(&self, data_bytes: usize) -> Bytes {
        Bytes::of(self.origin_bytes.min(2) + RECORD_FIELDS_BYTES + data_bytes)
    }

    fn signed(&self, set: RrSet) -> RrSet {
        RrSet {
            signer: self.zone,
            subject: self.zone,
            signatures: Roles { ksk: 0, zsk: 1 },
            signature_headers: self.record(RRSIG_FIELDS + self.origin_bytes),
            ..set
        }
    }

    fn keys(&self) -> RrSet {
        let set = RrSet {
            content: Content::Keys,
            required: true,
            section: Section::Answer,
            data: self.record(DNSKEY_FIELDS) * 2,
            keys: Roles { ksk: 1, zsk: 1 },
            ..RrSet::default()
        };
        RrSet { signatures: Roles { ksk: 1, zsk: 0 }, ..self.signed(set) }
    }

    /// The next name is never compressed (RFC 4034 §4.1.1).
    fn nsec(&self, is_of_apex: bool) -> RrSet {
        let own = if is_of_apex { APEX_BITMAP } else { LABEL_BYTES + OTHER_BITMAP };
        self.signed(RrSet {
            content: Content::Denial,
            required: true,
            section: Section::Authority,
            data: self.record(own + LABEL_BYTES + self.origin_bytes),
            ..RrSet::default()
        })
    }
}
