//! Classifies a response, and marks which of its RRsets are required.

use dnsgauge_profile::{Content, Kind};
use dnsgauge_wire::{Rcode, Section, Type};

use super::{Message, Records};

const NXDOMAIN: u16 = Rcode::NXDOMAIN.0;

/// Returns the kind of a response, and marks the RRsets that a server may drop without setting TC.
///
/// Those are an NS set beside an answer, and the additional section (RFC 2181 §9) except for the
/// glue of a referral that lies inside the delegated zone (RFC 9471 §3.1).
#[inline]
pub(super) fn classify(message: &Message, records: &mut [Records], arena: &[u8]) -> Kind {
    let asked = message.question.map(|question| question.rtype);
    if !message.is_standard() {
        return Kind::Other;
    } else if message.over_tcp
        && message.rcode == 0
        && matches!(asked, Some(Type::AXFR | Type::IXFR))
    {
        return Kind::Transfer;
    }
    let (mut has_answer, mut has_keys, mut has_soa, mut delegation) = (false, false, false, None);
    for set in records.iter() {
        match (set.section, set.rtype) {
            (Section::Answer, rtype) => {
                has_answer = true;
                has_keys |= rtype == Type::DNSKEY;
            }
            (Section::Authority, Type::SOA) => has_soa = true,
            (Section::Authority, Type::NS) => delegation = Some(set.owner),
            _ => {}
        }
    }
    let is_whole = !message.is_truncated() && message.unread.0 == 0;
    let kind = match message.rcode {
        NXDOMAIN => Kind::Negative,
        1.. => Kind::Other,
        0 if has_soa => Kind::Negative,
        0 if asked == Some(Type::DNSKEY) && (has_keys || !is_whole && delegation.is_none()) => {
            Kind::Dnskey
        }
        0 if has_answer => Kind::Positive,
        0 if delegation.is_some() && !message.is_authoritative() => Kind::Referral,
        0 if is_whole && asked.is_some() => Kind::Negative,
        0 => Kind::Other,
    };
    for set in records {
        match (set.section, set.rtype, delegation) {
            (Section::Authority, Type::NS, _) => set.layout.required = !has_answer,
            (Section::Additional, Type::A | Type::AAAA, Some(zone)) if kind == Kind::Referral => {
                set.layout.content = Content::Glue;
                set.layout.required = set.owner.name(arena).is_within(zone.name(arena));
            }
            (Section::Additional, ..) => set.layout.required = false,
            _ => {}
        }
    }
    kind
}
