//! Forecasts one exchange under a plan.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Delivery, Kind, Layout, RrSet};
use dnsgauge_software::Part;

use super::ladders::{End, LadderModel};
use super::outcome::{Case, Outcome};
use super::reply::Reply;
use super::resize::resized;
use super::rules::{Cause, ServerRules};
use super::sk::{self, Options};
use super::{Explained, Remedy};
use crate::adoption::Reach;
use crate::{Asking, Scope};

/// Works out the outcome of exchanges under one plan.
#[derive(Clone)]
pub struct SizeModel<'a> {
    pub(super) plan: &'a Plan,
    /// The scope for the exchange at hand, which [`Self::for_zone`] takes from the reach.
    pub(super) scope: Scope,
    pub(crate) reach: Reach<'a>,
    pub(super) udp_limit: Option<Bytes>,
    servers: ServerRules<'a>,
    is_minimal: bool,
    skips_remedies: bool,
    pub(crate) asking: Asking,
    ladders: Option<LadderModel>,
    /// The sizes of the RRsets of the exchange at hand under the plan, and of a variant of it.
    parts: Vec<Part>,
    variant: Vec<Part>,
}

impl<'a> SizeModel<'a> {
    /// A model of `plan` in `scope`. `udp_limit` replaces the limits that were observed.
    pub fn new(
        plan: &'a Plan,
        scope: Scope,
        udp_limit: Option<Bytes>,
        servers: ServerRules<'a>,
    ) -> Self {
        Self {
            plan,
            scope,
            reach: scope.into(),
            udp_limit,
            servers,
            ladders: LadderModel::new(plan, servers.profile),
            is_minimal: false,
            skips_remedies: false,
            asking: Asking::default(),
            parts: Vec::new(),
            variant: Vec::new(),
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

    /// The same model, which weighs no remedy if it `skips_remedies`.
    pub(crate) fn without_remedies(self, skips_remedies: bool) -> Self {
        Self { skips_remedies, ..self }
    }

    /// What is expected to become of an exchange.
    pub fn outcome(&mut self, layout: &Layout) -> Outcome {
        self.expected(&Explained::new(layout, &self.servers))
    }

    pub(crate) fn expected(&mut self, exchange: &Explained<'_>) -> Outcome {
        self.forecast(exchange, None)
    }

    /// That outcome, and the others that the server's responses do not rule out.
    pub fn outcome_and_others(&mut self, layout: &Layout) -> (Outcome, Vec<Outcome>) {
        let mut others = Vec::new();
        let expected = self.forecast(&Explained::new(layout, &self.servers), Some(&mut others));
        (expected, others.into_iter().map(|it| it.1).collect())
    }

    /// That outcome, and the worst that the server's rules allow.
    pub(crate) fn expected_and_worst(&mut self, exchange: &Explained<'_>) -> (Outcome, Outcome) {
        let (expected, mut others) = (self.expected(exchange), Vec::new());
        if !expected.fallback {
            self.forecast(exchange, Some(&mut others));
        }
        let worse = others.into_iter().find(|(case, it)| *case == Case::Alternative && it.fallback);
        (expected, worse.map_or(expected, |it| it.1))
    }

    pub(super) fn explain<'b>(&self, layout: &'b Layout, cause: Cause) -> Explained<'b> {
        Explained::with_cause(layout, cause, &self.servers)
    }

    /// Returns the expected outcome, and adds to `others` every outcome that the capture also allows.
    pub(super) fn forecast(
        &mut self,
        exchange: &Explained<'_>,
        mut others: Option<&mut Vec<(Case, Outcome)>>,
    ) -> Outcome {
        if let Some((ladders, others)) = self.ladders.zip(others.as_deref_mut()) {
            for end in [End::High, End::Low] {
                self.ladders = Some(ladders.at(end));
                let outcome = self.by_servers_rules(exchange, Some(others));
                others.push((Case::Alternative, outcome));
            }
            self.ladders = Some(ladders);
        }
        let (expected, layout) =
            (self.by_servers_rules(exchange, others.as_deref_mut()), exchange.layout);
        others.into_iter().flatten().for_each(|it| it.1 = self.asking.apply(layout, it.1));
        self.asking.apply(layout, expected)
    }

    /// The same, and the expected outcome with each of [`Remedy::ALL`].
    pub(super) fn forecast_with_remedies(
        &mut self,
        exchange: &Explained<'_>,
        others: &mut Vec<(Case, Outcome)>,
    ) -> (Outcome, Option<[Outcome; Remedy::ALL.len()]>) {
        // This leaves the sizes under the plan in `parts`.
        let (expected, layout) = (self.forecast(exchange, Some(others)), exchange.layout);
        if self.skips_remedies {
            return (expected, None);
        }
        let mut remedied = [expected; _];
        let Some(options) = self.options(layout) else { return (expected, Some(remedied)) };
        for (remedy, outcome) in Remedy::ALL.into_iter().zip(&mut remedied) {
            let is_shorter = match remedy {
                Remedy::MinimalResponses => exchange.has_extras && exchange.has_minimal_setting,
                // What is signed on the fly is in no ladder that a resolver holds.
                Remedy::CompactDenial => exchange.has_proofs && self.ladders.is_none(),
                Remedy::UdpLimit1400 | Remedy::UdpLimit4096 => false,
            };
            let (parts, limit) = if is_shorter {
                self.variant.clone_from(&self.parts);
                remedy.apply(&layout.head, &exchange.rrsets, &mut self.variant);
                (&self.variant, self.udp_limit)
            } else if remedy.udp_limit() > self.udp_limit
                && exchange.tells_apart([remedy.udp_limit(), self.udp_limit])
            {
                (&self.parts, remedy.udp_limit())
            } else {
                continue;
            };
            let reply = Reply { exchange, parts, options, udp_limit: limit };
            let with = reply.changed_way().map_or(exchange.observed, |way| reply.under(way));
            *outcome = self.asking.apply(layout, with);
        }
        (expected, Some(remedied))
    }

    /// The outcomes for signatures of known sizes, and resolvers that ask as they do today.
    fn by_servers_rules(
        &mut self,
        exchange: &Explained<'_>,
        others: Option<&mut Vec<(Case, Outcome)>>,
    ) -> Outcome {
        let Some(options) = self.options(exchange.layout) else {
            let complete = exchange.layout.head.empty_reply();
            return Outcome { complete, changed: true, ..Outcome::default() };
        };
        let spare = std::mem::take(&mut self.parts);
        self.parts = self.resize(exchange, &exchange.rrsets, spare);
        let reply = Reply { exchange, parts: &self.parts, options, udp_limit: self.udp_limit };
        let Some(likeliest) = reply.changed_way() else { return exchange.observed };
        let expected = reply.under(likeliest);
        let Some(others) = others else { return expected };
        others.extend(exchange.others.iter().map(|&(case, way)| (case, reply.under(way))));
        if let Some(fuller) = &exchange.fuller {
            let spare = std::mem::take(&mut self.variant);
            self.variant = self.resize(exchange, &fuller.rrsets, spare);
            let reply = Reply { parts: &self.variant, ..reply };
            others.extend(fuller.ways.iter().map(|&way| (Case::Alternative, reply.under(way))));
        }
        expected
    }

    /// The EDNS options that the plan adds. None if it makes the query unnecessary.
    fn options(&self, layout: &Layout) -> Option<Options> {
        let options = sk::options(layout, self.plan, self.scope)?;
        Some(self.ladders.map_or(options, |ladders| ladders.options(layout, self.scope)))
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
    pub(super) fn has_room(&self, exchange: &Explained<'_>) -> bool {
        let (layout, limit) =
            (exchange.layout, exchange.limit_with(self.udp_limit, exchange.limit));
        let first = layout.rrsets.first().map(|set| resized(set, self.plan, self.scope).size());
        layout.head.empty_reply() + first.unwrap_or_default() <= limit
    }

    /// Fills `parts` with the sizes of `rrsets` under the plan.
    fn resize(
        &self,
        exchange: &Explained<'_>,
        rrsets: &[RrSet],
        mut parts: Vec<Part>,
    ) -> Vec<Part> {
        let head = &exchange.layout.head;
        parts.clear();
        parts.extend(rrsets.iter().map(|set| resized(set, self.plan, self.scope)));
        if let Some(ladders) = self.ladders {
            ladders.apply(head, self.scope, rrsets, &mut parts);
        }
        if self.is_minimal && exchange.has_minimal_setting {
            Remedy::MinimalResponses.apply(head, rrsets, &mut parts);
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use dnsgauge_algorithms::Catalogue;
    use dnsgauge_profile::{Behaviour, Behaviours, Head, Profile, Roles, Section, ServerKey};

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
