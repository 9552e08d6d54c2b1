//! What sort of answer a response is, and which of its RRsets it cannot do without.

use dnsgauge_profile::{Content, DomainName, Kind};

use super::{Message, Records, Section, rtype};

const NXDOMAIN: u16 = 3;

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
        && matches!(asked, Some(rtype::AXFR | rtype::IXFR))
    {
        return Kind::Transfer;
    }
    let (mut has_answer, mut has_keys, mut has_soa, mut delegation) = (false, false, false, None);
    for set in records.iter() {
        match (set.section, set.rtype) {
            (Section::Answer, rtype) => {
                has_answer = true;
                has_keys |= rtype == rtype::DNSKEY;
            }
            (Section::Authority, rtype::SOA) => has_soa = true,
            (Section::Authority, rtype::NS) => delegation = Some(set.owner),
            _ => {}
        }
    }
    let is_whole = !message.is_truncated() && message.unread.0 == 0;
    let kind = match message.rcode {
        NXDOMAIN => Kind::Denial,
        1.. => Kind::Other,
        0 if has_soa => Kind::Denial,
        0 if asked == Some(rtype::DNSKEY) && (has_keys || !is_whole && delegation.is_none()) => {
            Kind::Dnskey
        }
        0 if has_answer => Kind::Positive,
        0 if delegation.is_some() && !message.is_authoritative() => Kind::Referral,
        0 if is_whole && asked.is_some() => Kind::Denial,
        0 => Kind::Other,
    };
    for set in records {
        match (set.section, set.rtype, delegation) {
            (Section::Authority, rtype::NS, _) => set.shape.required = !has_answer,
            (Section::Additional, rtype::A | rtype::AAAA, Some(zone)) if kind == Kind::Referral => {
                set.shape.content = Content::Glue;
                set.shape.required = DomainName::is_within(set.owner.wire(arena), zone.wire(arena));
            }
            (Section::Additional, ..) => set.shape.required = false,
            _ => {}
        }
    }
    kind
}
