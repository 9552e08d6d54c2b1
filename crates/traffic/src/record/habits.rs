//! What one response shows of the software that sent it.

use dnsgauge_profile::{
    Bytes, Content, Delivery, Habit, Habits, Kind, Purpose, QuestionType, RrSet, Shape,
};
use dnsgauge_wire::{Section, Type};

use super::Response;
use super::optional_records::is_ordinary_answer;
use crate::dns::Records;

const NXDOMAIN: u16 = 3;

/// `shape` is the response's, joined with the truncated reply before it if there was one.
#[inline]
pub(super) fn shown(response: &Response<'_>, shape: &Shape, may_lack_records: bool) -> Habits {
    let (message, head) = (response.message, &shape.head);
    let mut habits = Habits::default();
    match head.delivery {
        // BIND empties a truncated reply only if it has an OPT record to put back.
        _ if message.edns.is_none() => {}
        Delivery::Truncated => habits.note(Habit::FilledTruncation, !shape.rrsets.is_empty()),
        Delivery::Retried if !head.partial => habits |= of_retry(shape),
        _ => {}
    }
    if !message.over_tcp && message.size > Bytes::CLASSIC_UDP {
        habits.note(Habit::SendsOver512, true);
        habits.note(Habit::SendsOver1232, message.size > Bytes::DEFAULT_UDP);
        habits.note(
            Habit::SendsOverStatedLimit,
            message.size > head.server_limit.max(Bytes::DEFAULT_UDP),
        );
    }
    if message.recursion_desired() && message.recursion_available() {
        // A resolver lays records out as its cache holds them, which says nothing of its rules.
        habits.note(Habit::Recursive, true);
        return habits;
    }
    let is_lookup = matches!(head.kind, Kind::Positive | Kind::Referral | Kind::Denial);
    if !is_lookup || message.unread.0 > 0 || message.question.is_none_or(asks_for_signatures) {
        return habits;
    }
    if message.rrsig_records > 0 {
        habits |= of_order(response.records, message.rcode == NXDOMAIN);
    }
    if head.kind == Kind::Positive && message.is_authoritative() && !message.is_truncated() {
        let has_servers = shape.rrsets.iter().any(|set| set.purpose() == Purpose::ZoneServers);
        // BIND leaves the NS RRset out if RD is set.
        let could_have = !may_lack_records && !message.recursion_desired();
        habits.note(Habit::SendsZoneServers, has_servers);
        habits.note(
            Habit::MinimalAnswers,
            !has_servers && could_have && is_ordinary_answer(response),
        );
    }
    habits
}

/// Their RRSIGs are answers in their own right, and stand wherever the server stores them.
fn asks_for_signatures(question: crate::dns::Question) -> bool {
    matches!(question.rtype, Type::RRSIG | Type::ANY)
}

/// Where the RRSIGs stand, and where the SOA does.
#[inline]
fn of_order(records: &[Records], is_nxdomain: bool) -> Habits {
    let mut habits = Habits::default();
    let is_signed = |set: &Records| set.first_signature_at > 0 && set.last_record_at > 0;
    let is_shuffled = |set: &Records| is_signed(set) && set.first_signature_at < set.last_record_at;
    habits.note(Habit::ShuffledRecords, records.iter().any(is_shuffled));
    for (set, next) in records.iter().zip(records.iter().skip(1)) {
        if set.section != next.section || !is_signed(set) || next.last_record_at == 0 {
            continue;
        }
        let is_inline = set.first_signature_at < next.last_record_at;
        let is_address = matches!(next.rtype, Type::A | Type::AAAA);
        match (set.section, is_inline) {
            (Section::Additional, true) => {
                habits.note(Habit::InlineAdditionalSignatures, is_address)
            }
            (Section::Additional, false) => {
                habits.note(Habit::AdditionalSignaturesLast, is_address)
            }
            (_, true) => habits.note(Habit::InlineSignatures, true),
            (section, false) => {
                habits.note(Habit::AuthoritySignaturesLast, section == Section::Authority)
            }
        }
    }
    if is_nxdomain
        && let [first, .., last] = records
        && first.section == Section::Authority
    {
        let is_proof = |set: &Records| set.shape.content == Content::Denial;
        habits.note(Habit::SoaBeforeProofs, first.rtype == Type::SOA && is_proof(last));
        habits.note(Habit::SoaAfterProofs, is_proof(first) && last.rtype == Type::SOA);
    }
    habits
}

/// The retry shows the whole answer, and so why the first reply was truncated.
#[cold]
fn of_retry(shape: &Shape) -> Habits {
    let (head, mut habits) = (&shape.head, Habits::default());
    let Some(first) = shape.rrsets.first() else { return habits };
    let fits = |wanted: fn(Purpose) -> bool| {
        let sets = shape.rrsets.iter().filter(|set| wanted(set.purpose()));
        head.empty_reply() + sets.map(RrSet::size).sum() <= shape.sure_udp_limit()
    };
    let fitted_as_stated = head.offer.is_some() && shape.size() <= shape.udp_limit();
    let is_any = head.question_type == QuestionType::Any;
    habits.note(Habit::TruncatesBelowStatedLimit, fitted_as_stated && !fits(|_| true) && !is_any);
    // The options of the two replies may differ, as when only one of them is padded.
    let held = head.truncated - (head.empty_reply() - head.padding);
    if held >= first.size() - first.signature_size() && held > Bytes(0) {
        habits.note(Habit::PartialTruncation, held < first.size());
    } else if is_any {
        // Several servers send ANY to TCP whatever its size.
    } else if fits(|_| true) {
        let is_small = shape.size() <= Bytes::CLASSIC_UDP;
        habits.note(if is_small { Habit::RateLimits } else { Habit::TruncatesBelow1232 }, true);
    } else if head.empty_reply() + first.size() <= shape.sure_udp_limit() {
        habits.note(Habit::EmptyTruncation, true);
        if head.kind == Kind::Positive && fits(|purpose| !purpose.is_optional()) {
            let servers_fit = fits(|purpose| purpose != Purpose::Additional);
            habits.note(Habit::TruncatesForZoneServers, !servers_fit);
            habits.note(Habit::TruncatesForAdditional, servers_fit);
        }
    }
    habits
}
