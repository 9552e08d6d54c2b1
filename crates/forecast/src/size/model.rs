//! Forecasts one exchange under a plan.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Delivery, Head, Kind, Layout, Purpose, RrSet};
use dnsgauge_software::{Part, Room, Rules, Truncation};

use super::ladders::{End, LadderModel};
use super::optional::Learned;
use super::outcome::{Case, Outcome};
use super::resize::resized;
use super::rules::{Cause, Explanation, Limits, ServerRules, part, room};
use super::sk::{self, Options};
use super::{Remedy, optional};
use crate::adoption::Reach;
use crate::{Asking, Scope};

/// The block that RFC 8467 §4.1 recommends for responses, and others that are in use.
const PADDING_BLOCKS: [u32; 5] = [468, 512, 256, 128, 64];
/// The code and the length of an EDNS option.
const OPTION_HEADER: Bytes = Bytes(4);

/// Works out the outcome of exchanges under one plan.
#[derive(Clone)]
pub struct SizeModel<'a> {
    pub(super) plan: &'a Plan,
    /// The scope for the exchange at hand, which [`Self::for_zone`] takes from the reach.
    pub(super) scope: Scope,
    pub(crate) reach: Reach<'a>,
    pub(super) udp_limit: Option<Bytes>,
    servers: ServerRules<'a>,
    remedy: Option<Remedy>,
    is_minimal: bool,
    pub(crate) asking: Asking,
    ladders: Option<LadderModel>,
    /// The RRsets of the exchange at hand, with their sizes today and under the plan.
    rrsets: Vec<RrSet>,
    today: Vec<Part>,
    parts: Vec<Part>,
}

impl<'a> SizeModel<'a> {
    /// A model of `plan` in `scope`. `udp_limit` replaces the limits that were observed.
    pub fn new(
        plan: &'a Plan,
        scope: Scope,
        udp_limit: Option<Bytes>,
        servers: ServerRules<'a>,
    ) -> Self {
        let (rrsets, today, parts) = Default::default();
        Self {
            plan,
            scope,
            reach: scope.into(),
            udp_limit,
            servers,
            remedy: None,
            ladders: LadderModel::new(plan, servers.profile),
            is_minimal: false,
            asking: Asking::default(),
            rrsets,
            today,
            parts,
        }
    }

    /// The same model, for only the zones in `reach`.
    pub(crate) fn within(self, reach: Reach<'a>) -> Self {
        Self { scope: reach.scope, reach, ..self }
    }

    /// Takes the next exchanges to be of a zone that has changed, or of one that still `waits`.
    pub(crate) fn for_zone(&mut self, waits: bool) -> &mut Self {
        self.scope = self.reach.scope_if(waits);
        self
    }

    /// The same model, for resolvers that ask in another way.
    pub(crate) fn asked(self, asking: Asking) -> Self {
        Self { asking, ..self }
    }

    /// The same model, for servers that send minimal responses where they have such a setting.
    pub(crate) fn minimal(self, is_minimal: bool) -> Self {
        Self { is_minimal, ..self }
    }

    /// What is expected to become of an exchange.
    pub fn outcome(&mut self, layout: &Layout) -> Outcome {
        self.expected(layout, self.servers.cause(layout))
    }

    /// That outcome, and the worst that the server's rules allow.
    pub(crate) fn expected_and_worst(&mut self, layout: &Layout) -> (Outcome, Outcome) {
        let mut others = Vec::new();
        let expected = self.forecast(layout, self.servers.cause(layout), Some(&mut others));
        let worse = others.into_iter().find(|(case, it)| *case == Case::Alternative && it.fallback);
        (expected, worse.filter(|_| !expected.fallback).map_or(expected, |it| it.1))
    }

    /// The same model with a remedy applied.
    pub(super) fn with(&self, remedy: Remedy) -> Self {
        let udp_limit = remedy.udp_limit().or(self.udp_limit);
        Self { udp_limit, remedy: Some(remedy), ..self.clone() }
    }

    pub(super) fn expected(&mut self, layout: &Layout, cause: Cause) -> Outcome {
        self.forecast(layout, cause, None)
    }

    /// Returns the expected outcome, and adds to `others` every outcome that the capture also allows.
    pub(super) fn forecast(
        &mut self,
        layout: &Layout,
        cause: Cause,
        mut others: Option<&mut Vec<(Case, Outcome)>>,
    ) -> Outcome {
        let expected = self.with_udp_first(layout, cause, others.as_deref_mut());
        others.into_iter().flatten().for_each(|it| it.1 = self.asking.apply(layout, it.1));
        self.asking.apply(layout, expected)
    }

    /// The same for resolvers that ask as they do today.
    fn with_udp_first(
        &mut self,
        layout: &Layout,
        cause: Cause,
        mut others: Option<&mut Vec<(Case, Outcome)>>,
    ) -> Outcome {
        if let Some((ladders, others)) = self.ladders.zip(others.as_deref_mut()) {
            for end in [End::High, End::Low] {
                self.ladders = Some(ladders.at(end));
                let outcome = self.by_servers_rules(layout, cause, Some(others));
                others.push((Case::Alternative, outcome));
            }
            self.ladders = Some(ladders);
        }
        self.by_servers_rules(layout, cause, others)
    }

    /// The same for signatures of known sizes.
    fn by_servers_rules(
        &mut self,
        layout: &Layout,
        cause: Cause,
        others: Option<&mut Vec<(Case, Outcome)>>,
    ) -> Outcome {
        let head = &layout.head;
        let Some(options) = sk::options(layout, self.plan, self.scope) else {
            return Outcome { complete: head.empty_reply(), changed: true, ..Outcome::default() };
        };
        let is_limited_alike = !matches!(cause, Cause::SlipUnderPlan | Cause::NoSlipUnderPlan);
        let has_same_rules = is_limited_alike
            && self.udp_limit.is_none()
            && self.remedy.is_none()
            && !self.is_minimal;
        if !layout.is_dnssec() && head.optional.is_none() && has_same_rules {
            return Outcome::observed(layout);
        }
        let options = self.ladders.map_or(options, |ladders| ladders.options(layout, self.scope));
        let Limits { expected: limit, other: other_limit, .. } = self.servers.limits(layout);
        let learned = Learned::new(layout, self.servers.optional_records(head), limit);
        optional::restore(layout, learned, &mut self.rrsets);
        self.resize(layout);
        let is_same = is_limited_alike && self.parts == self.today && options == Options::default();
        if is_same && (head.delivery == Delivery::Tcp || self.limit(layout, limit) == limit) {
            return Outcome::observed(layout);
        }
        let mut ways = self.servers.explanations(layout, &self.today, cause);
        let Some(first) = ways.next() else { return Outcome::observed(layout) };
        let expected = self.under(layout, first, cause, options);
        let Some(others) = others else { return expected };

        // A larger limit is ruled out if today's truncated answer would have fitted it.
        let is_possible =
            |&other: &Bytes| other < limit || !head.delivery.is_fallback() || layout.size() > other;
        if let Some(limit) = other_limit.filter(is_possible) {
            let way = Explanation { limit, ..first };
            others.push((Case::Alternative, self.under(layout, way, cause, options)));
        }
        if head.edns_size.is_none() && head.delivery != Delivery::Tcp {
            let least = Explanation { limit: layout.sure_udp_limit(), ..first };
            others.push((Case::SmallestEdnsSize, self.under(layout, least, cause, options)));
        }
        others.extend(ways.map(|way| (Case::Alternative, self.under(layout, way, cause, options))));
        if optional::add_unseen(layout, learned, self.servers.behaviours(head), &mut self.rrsets) {
            self.resize(layout);
            let has_servers = self.today.iter().any(|part| part.purpose == Purpose::ZoneServers);
            let ways = self.servers.explanations(layout, &self.today, cause);
            let ways = ways.filter(|way| way.rules.zone_servers.is_some() || !has_servers);
            others.extend(
                ways.map(|way| (Case::Alternative, self.under(layout, way, cause, options))),
            );
        }
        expected
    }

    /// Whether the plan empties a positive reply, so that the server's rate limit may count it with
    /// all of the zone's NODATA responses.
    pub(super) fn may_be_limited_as_nodata(&self, layout: &Layout, outcome: &Outcome) -> bool {
        let head = &layout.head;
        let is_empty =
            |outcome: &Outcome| outcome.fallback && outcome.udp <= Some(head.empty_reply());
        matches!(head.kind, Kind::Positive | Kind::Dnskey)
            && is_empty(outcome)
            && !is_empty(&Outcome::observed(layout))
            && self.servers.may_limit_as_nodata(head)
    }

    /// Whether an exchange began over UDP, with a server whose rate limit a plan may affect.
    pub(super) fn may_be_rate_limited(&self, layout: &Layout) -> bool {
        layout.head.delivery != Delivery::Tcp && self.servers.may_limit_as_nodata(&layout.head)
    }

    /// Whether the first RRset of an answer fits a datagram under the plan.
    pub(super) fn has_room(&self, layout: &Layout) -> bool {
        let limit = self.limit(layout, self.servers.limits(layout).expected);
        let first = layout.rrsets.first().map(|set| resized(set, self.plan, self.scope).size());
        layout.head.empty_reply() + first.unwrap_or_default() <= limit
    }

    /// Works out the sizes of `rrsets`, today and under the plan.
    fn resize(&mut self, layout: &Layout) {
        self.today.clear();
        self.today.extend(self.rrsets.iter().map(part));
        self.parts.clear();
        self.parts.extend(self.rrsets.iter().map(|set| resized(set, self.plan, self.scope)));
        if let Some(ladders) = self.ladders {
            ladders.apply(&layout.head, self.scope, &self.rrsets, &mut self.parts);
        }
        let has_setting =
            || self.servers.candidates(&layout.head).first().rules.has_minimal_setting;
        if self.is_minimal && has_setting() {
            Remedy::MinimalResponses.apply(&layout.head, &self.rrsets, &mut self.parts);
        }
        match self.remedy {
            Some(Remedy::MinimalResponses) if !has_setting() => {}
            // What is signed on the fly is in no ladder that a resolver holds.
            Some(Remedy::CompactDenial) if self.ladders.is_some() => {}
            Some(remedy) => remedy.apply(&layout.head, &self.rrsets, &mut self.parts),
            None => {}
        }
    }

    /// The outcome under one set of rules and one UDP limit.
    fn under(&self, layout: &Layout, way: Explanation, cause: Cause, options: Options) -> Outcome {
        let (head, rules, parts) = (&layout.head, way.rules, &self.parts[..]);
        let mut room = room(head, self.limit(layout, way.limit));
        room.trailer += options.reply;
        let observed = Outcome::observed(layout);
        let (udp, fallback) = match (head.delivery, cause) {
            (Delivery::Tcp, _) => (None, false),
            // Without the zone its complete size is unknown, so nothing shows that it would ever fit.
            (Delivery::Truncated, _) if head.optional.is_none() => {
                (Some(still_truncated(rules, parts, room)), true)
            }
            (Delivery::Retried, Cause::RateLimit | Cause::Policy) => (observed.udp, true),
            (_, Cause::SlipUnderPlan) => (Some(room.empty_reply()), true),
            (Delivery::Udp | Delivery::Truncated | Delivery::Retried, _) => {
                let reply = rules.over_udp(parts, room);
                (Some(padded(layout, reply.size, room.limit)), reply.is_truncated)
            }
        };
        // A server splits a transfer into as many messages as it needs.
        let is_transfer = matches!(head.kind, Kind::Transfer | Kind::TransferPart);
        let complete = room.complete(parts);
        let whole =
            (complete > Bytes::MAX_MESSAGE && !is_transfer).then(|| rules.over_tcp(parts, room));
        let tcp = match head.delivery {
            Delivery::Truncated => None,
            Delivery::Udp | Delivery::Retried if !fallback => None,
            _ => {
                Some(padded(layout, whole.map_or(complete, |reply| reply.size), Bytes::MAX_MESSAGE))
            }
        };
        Outcome {
            complete: padded(layout, complete, Bytes::MAX_MESSAGE),
            query: observed.query + options.query,
            udp,
            tcp,
            fallback,
            undeliverable: whole.is_some_and(|reply| reply.is_truncated),
            changed: (udp, tcp) != (observed.udp, observed.tcp),
        }
    }

    /// The largest reply that may be sent over UDP, given today's.
    ///
    /// A limit that the user sets replaces the server's. It also replaces the EDNS buffer size of the
    /// operator's own resolver, unless that was 512 or less. Other clients keep their buffer size.
    pub(super) fn limit(&self, layout: &Layout, today: Bytes) -> Bytes {
        let head = &layout.head;
        let edns_size = head
            .edns_size
            .map_or(Bytes::MAX_MESSAGE, |edns_size| edns_size.max(layout.udp_limit()));
        match self.udp_limit {
            None => today,
            Some(limit) if head.own_query && edns_size > Bytes::CLASSIC_UDP => limit,
            Some(limit) => edns_size.min(limit),
        }
    }
}

/// A reply that was seen truncated keeps as many of its records as fit.
fn still_truncated(rules: Rules, parts: &[Part], room: Room) -> Bytes {
    let truncation = match rules.truncation {
        Truncation::Empty => Truncation::WholeRrsets,
        other => other,
    };
    Rules { truncation, ..rules }.truncated_size(parts.iter(), room)
}

/// A padded response is padded anew, to a multiple of the block that today's size shows, and never
/// past the limit (RFC 7830 §4). Padding that follows no known block keeps its size.
fn padded(layout: &Layout, size: Bytes, limit: Bytes) -> Bytes {
    let Head { padding, .. } = layout.head;
    if padding == Bytes(0) {
        return size;
    }
    let fits =
        |block: &u32| layout.size().0.is_multiple_of(*block) && padding.0 < block + OPTION_HEADER.0;
    let wanted = match PADDING_BLOCKS.into_iter().find(fits) {
        Some(block) => Bytes((size + OPTION_HEADER).0.div_ceil(block).saturating_mul(block)),
        None => size + padding,
    };
    wanted.min(limit).max(size)
}

#[cfg(test)]
mod tests {
    use dnsgauge_algorithms::Catalogue;
    use dnsgauge_profile::{Behaviour, Behaviours, Profile, Roles, Section, ServerKey};

    use super::*;

    /// An RRset of 100 bytes, and a signature of the given size.
    fn set(required: bool, signature: u32) -> RrSet {
        RrSet {
            required,
            section: if required { Section::Answer } else { Section::Additional },
            data: Bytes(100),
            signatures: Roles { ksk: 0, zsk: 1 },
            signature_fields: Bytes(signature),
            ..RrSet::default()
        }
    }

    fn layout(delivery: Delivery, rrsets: &[RrSet]) -> Layout {
        let head = Head {
            delivery,
            edns_size: Some(Bytes(1232)),
            server_limit: Bytes(4096),
            question: Bytes(29),
            trailer: Bytes(11),
            truncated: Bytes(if delivery == Delivery::Retried { 40 } else { 0 }),
            ..Head::default()
        };
        Layout { head, rrsets: rrsets.to_vec() }
    }

    fn outcome(layout: &Layout, plan: &str, udp_limit: Option<u32>) -> Outcome {
        let (plan, profile) =
            (Plan::parse(plan, &Catalogue::builtin()).unwrap(), Profile::default());
        let servers = ServerRules::new(&profile, &Default::default(), None);
        SizeModel::new(&plan, Scope::default(), udp_limit.map(Bytes), servers).outcome(layout)
    }

    /// The sizes over UDP and TCP, and whether the exchange falls back.
    fn sent(
        layout: &Layout,
        plan: &str,
        udp_limit: Option<u32>,
    ) -> (Option<u32>, Option<u32>, bool) {
        let outcome = outcome(layout, plan, udp_limit);
        (outcome.udp.map(|size| size.0), outcome.tcp.map(|size| size.0), outcome.fallback)
    }

    #[test]
    fn optional_rrsets_are_dropped_without_truncation() {
        let answer = layout(Delivery::Udp, &[set(true, 64), set(false, 64), set(false, 64)]);
        assert_eq!(sent(&answer, "rsa2048", None), (Some(40 + 3 * 356), None, false));
        assert_eq!(sent(&answer, "rsa3072", None), (Some(40 + 2 * 484), None, false));
        assert_eq!(sent(&answer, "mldsa44", None), (Some(40), Some(40 + 3 * 2520), true));
    }

    #[test]
    fn a_truncated_reply_keeps_the_rrsets_that_fit_unless_the_server_sends_none() {
        let mut negative = layout(Delivery::Udp, &[set(true, 64), set(true, 64)]);
        assert_eq!(sent(&negative, "rsa4096", None), (Some(40 + 612), Some(40 + 2 * 612), true));
        negative.head.server = ServerKey::Unlisted(Behaviours::of(&[Behaviour::EmptyTruncation]));
        assert_eq!(sent(&negative, "rsa4096", None), (Some(40), Some(40 + 2 * 612), true));
    }

    #[test]
    fn tcp_without_truncation_and_truncation_without_retry_keep_their_transport() {
        assert_eq!(
            sent(&layout(Delivery::Tcp, &[set(true, 64)]), "mldsa44", None),
            (None, Some(2560), false)
        );
        let truncated = layout(Delivery::Truncated, &[set(true, 256)]);
        assert_eq!(sent(&truncated, "ecdsap256", None), (Some(204), None, true));
        assert_eq!(sent(&truncated, "mldsa44", None), (Some(40), None, true));
    }

    #[test]
    fn a_retry_ends_only_if_size_caused_it() {
        let large = layout(Delivery::Retried, &[set(true, 512), set(true, 512)]);
        assert_eq!(sent(&large, "current", None), (Some(40), Some(1264), true));
        assert_eq!(sent(&large, "ecdsap256", None), (Some(368), None, false));
        let rate_limited = layout(Delivery::Retried, &[set(true, 256), set(true, 256)]);
        assert_eq!(sent(&rate_limited, "ecdsap256", None), (Some(40), Some(368), true));
    }

    #[test]
    fn a_server_that_truncates_below_its_stated_limit_has_the_usual_one() {
        let mut answer = layout(Delivery::Retried, &[set(true, 512), set(true, 512)]);
        answer.head.edns_size = Some(Bytes(4096));
        assert_eq!(sent(&answer, "rsa2048", None), (Some(752), None, false));
        assert!(sent(&answer, "falcon512", None).2);
    }

    #[test]
    fn a_set_limit_raises_only_the_edns_size_of_the_captured_resolver() {
        let mut answer = layout(Delivery::Udp, &[set(true, 64)]);
        assert_eq!(sent(&answer, "mldsa44", Some(4096)), (Some(40), Some(2560), true));
        assert_eq!(sent(&answer, "falcon512", Some(512)), (Some(40), Some(809), true));
        answer.head.own_query = true;
        assert_eq!(sent(&answer, "mldsa44", Some(4096)), (Some(2560), None, false));
    }

    #[test]
    fn only_required_rrsets_make_an_answer_undeliverable() {
        for required in [false, true] {
            let answer = layout(Delivery::Udp, &[set(true, 64), set(required, 64)]);
            let outcome = outcome(&answer, "picnic", None);
            assert_eq!((outcome.complete, outcome.tcp), (Bytes(68_240), Some(Bytes(34_140))));
            assert_eq!(outcome.undeliverable, required);
        }
    }
}
