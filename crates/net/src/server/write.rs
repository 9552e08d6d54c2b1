//! Writing a zone's answer as a response.

use dnsgauge_wire::{OutgoingRrSet, Query, Rcode, ResponseWriter, Section, flag};
use dnsgauge_zone::answer::{Answer, Ending};

pub fn write(
    answer: &Answer<'_>,
    query: &Query<'_>,
    mut writer: ResponseWriter<'_>,
    out: &mut Vec<u8>,
) {
    // AA refers to the first name in the answer (RFC 1035 §4.1.1).
    let has_cname = answer.items.first().is_some_and(|item| item.section == Section::Answer);
    if answer.ending != Ending::Referral || has_cname {
        writer.flags |= flag::AA;
    }
    writer.rcode = match answer.ending {
        Ending::NxDomain => Rcode::NXDOMAIN,
        Ending::NameTooLong => Rcode::YXDOMAIN,
        _ => Rcode::NOERROR,
    };
    let parts = answer.items.iter().map(|item| OutgoingRrSet {
        section: item.section,
        owner: item.owner.name(),
        records: &item.set,
        signatures: item.signatures.as_deref(),
        ttl: item.ttl,
        is_required: item.is_required,
    });
    writer.write(query, parts, out);
}
