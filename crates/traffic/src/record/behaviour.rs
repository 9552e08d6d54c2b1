//! What one response shows of the software that sent it.

use dnsgauge_profile::{
    Behaviour, Behaviours, Bytes, Content, Delivery, Kind, Layout, Purpose, QuestionType, RrSet,
};
use dnsgauge_wire::{Rcode, Section, Type};

use super::Response;
use super::optional_records::is_ordinary_answer;
use crate::dns::Records;

/// `layout` is the response's, joined with the truncated reply before it if there was one.
#[inline]
pub(super) fn shown(
    response: &Response<'_>,
    layout: &Layout,
    may_lack_records: bool,
) -> Behaviours {
    let (message, head) = (response.message, &layout.head);
    let mut behaviours = Behaviours::default();
    match head.delivery {
        // BIND empties a truncated reply only if it has an OPT record to put back.
        _ if message.edns.is_none() => {}
        Delivery::Truncated => {
            behaviours.note(Behaviour::FilledTruncation, !layout.rrsets.is_empty())
        }
        Delivery::Retried if !head.partial => behaviours |= of_retry(layout),
        _ => {}
    }
    if !message.over_tcp && message.size > Bytes::CLASSIC_UDP {
        behaviours.note(Behaviour::SendsOver512, true);
        behaviours.note(Behaviour::SendsOver1232, message.size > Bytes::DEFAULT_UDP);
        behaviours.note(
            Behaviour::SendsOverStatedLimit,
            message.size > head.server_limit.max(Bytes::DEFAULT_UDP),
        );
    }
    if message.recursion_desired() && message.recursion_available() {
        // A resolver lays records out as its cache holds them, which says nothing of its rules.
        behaviours.note(Behaviour::Recursive, true);
        return behaviours;
    }
    let is_lookup = matches!(head.kind, Kind::Positive | Kind::Referral | Kind::Negative);
    if !is_lookup || message.unread.0 > 0 || message.question.is_none_or(asks_for_signatures) {
        return behaviours;
    }
    if message.rrsig_records > 0 {
        behaviours |= of_order(response.records, message.rcode == Rcode::NXDOMAIN.0);
    }
    if head.kind == Kind::Positive && message.is_authoritative() && !message.is_truncated() {
        let has_servers = layout.rrsets.iter().any(|set| set.purpose() == Purpose::ZoneServers);
        // BIND leaves the NS RRset out if RD is set.
        let could_have = !may_lack_records && !message.recursion_desired();
        behaviours.note(Behaviour::SendsZoneServers, has_servers);
        behaviours.note(
            Behaviour::MinimalAnswers,
            !has_servers && could_have && is_ordinary_answer(response),
        );
    }
    behaviours
}

/// Their RRSIGs are answers in their own right, and stand wherever the server stores them.
fn asks_for_signatures(question: crate::dns::Question) -> bool {
    matches!(question.rtype, Type::RRSIG | Type::ANY)
}

/// Where the RRSIGs stand, and where the SOA does.
#[inline]
fn of_order(records: &[Records], is_nxdomain: bool) -> Behaviours {
    let mut behaviours = Behaviours::default();
    let is_signed = |set: &Records| set.first_signature_at > 0 && set.last_record_at > 0;
    let is_shuffled = |set: &Records| is_signed(set) && set.first_signature_at < set.last_record_at;
    behaviours.note(Behaviour::ShuffledRecords, records.iter().any(is_shuffled));
    for (set, next) in records.iter().zip(records.iter().skip(1)) {
        if set.section != next.section || !is_signed(set) || next.last_record_at == 0 {
            continue;
        }
        let is_inline = set.first_signature_at < next.last_record_at;
        let is_address = matches!(next.rtype, Type::A | Type::AAAA);
        match (set.section, is_inline) {
            (Section::Additional, true) => {
                behaviours.note(Behaviour::InlineAdditionalSignatures, is_address)
            }
            (Section::Additional, false) => {
                behaviours.note(Behaviour::AdditionalSignaturesLast, is_address)
            }
            (_, true) => behaviours.note(Behaviour::InlineSignatures, true),
            (section, false) => {
                behaviours.note(Behaviour::AuthoritySignaturesLast, section == Section::Authority)
            }
        }
    }
    if is_nxdomain
        && let [first, .., last] = records
        && first.section == Section::Authority
    {
        let is_proof = |set: &Records| set.layout.content == Content::Denial;
        behaviours.note(Behaviour::SoaBeforeProofs, first.rtype == Type::SOA && is_proof(last));
        behaviours.note(Behaviour::SoaAfterProofs, is_proof(first) && last.rtype == Type::SOA);
    }
    behaviours
}

/// The retry shows the whole answer, and so why the first reply was truncated.
#[cold]
fn of_retry(layout: &Layout) -> Behaviours {
    let (head, mut behaviours) = (&layout.head, Behaviours::default());
    let Some(first) = layout.rrsets.first() else { return behaviours };
    let fits = |wanted: fn(Purpose) -> bool| {
        let sets = layout.rrsets.iter().filter(|set| wanted(set.purpose()));
        head.empty_reply() + sets.map(RrSet::size).sum() <= layout.sure_udp_limit()
    };
    let fitted_as_stated = head.edns_size.is_some() && layout.size() <= layout.udp_limit();
    let is_any = head.question_type == QuestionType::Any;
    behaviours
        .note(Behaviour::TruncatesBelowStatedLimit, fitted_as_stated && !fits(|_| true) && !is_any);
    // The options of the two replies may differ, as when only one of them is padded.
    let held = head.truncated - (head.empty_reply() - head.padding);
    if held >= first.size() - first.signature_size() && held > Bytes(0) {
        behaviours.note(Behaviour::PartialTruncation, held < first.size());
    } else if is_any {
        // Several servers send ANY to TCP whatever its size.
    } else if fits(|_| true) {
        let is_small = layout.size() <= Bytes::CLASSIC_UDP;
        behaviours.note(
            if is_small { Behaviour::RateLimits } else { Behaviour::TruncatesBelow1232 },
            true,
        );
    } else if head.empty_reply() + first.size() <= layout.sure_udp_limit() {
        behaviours.note(Behaviour::EmptyTruncation, true);
        if head.kind == Kind::Positive && fits(|purpose| !purpose.is_optional()) {
            let servers_fit = fits(|purpose| purpose != Purpose::Additional);
            behaviours.note(Behaviour::TruncatesForZoneServers, !servers_fit);
            behaviours.note(Behaviour::TruncatesForAdditional, servers_fit);
        }
    }
    behaviours
}
