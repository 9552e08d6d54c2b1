//! The stage that counts messages, by second and by kind, and infers verifications.

use std::collections::BTreeSet;
use std::mem::replace;

use dnsgauge_capture::Address;
use dnsgauge_profile::{
    Counter, Delivery, Kind, Leg, Losses, Metric, Pairing, PerLeg, Profile, Resolver,
    ResolverTraffic, Timestamp,
};

use super::findings::Finding;
use super::resolvers::{Group, ResolverTable};
use super::sampled_parts::SampledParts;
use super::seconds::Seconds;
use super::tallies::Tallies;
use super::verifications::Inference;
use super::{Response, Stage};
use crate::pairing::{Paired, Query};

pub struct MessageCounts {
    tallies: PerLeg<Tallies>,
    seconds: Seconds,
    sampled_parts: SampledParts,
    inference: Inference,
    /// What the recorder knew when it saw the response at hand.
    has_resolver: bool,
    resolvers: ResolverTable,
}

impl Stage for MessageCounts {
    fn add(&mut self, Paired { batch, queries, unanswered, findings, .. }: &Paired) {
        self.has_resolver = findings.has_resolver;
        let mut tables = findings.resolvers.iter().peekable();
        let responses = batch.messages.iter().zip(queries).zip(&findings.responses);
        for (index, ((message, query), &finding)) in responses.enumerate() {
            if let Some((_, table)) = tables.next_if(|it| it.0 == index) {
                self.resolvers.clone_from(table);
            }
            let (Finding { leg, own_query, .. }, records) = (finding, batch.records(message));
            let query = query.as_ref();
            self.response(&Response { message, records, batch, query, leg, own_query }, finding);
        }
        for ((client, server, query), &(leg, is_in_flight)) in
            unanswered.iter().zip(&findings.unanswered)
        {
            let copies = query.copies.into();
            self.query(query, leg, copies);
            self.tallies[leg].unanswered(copies, is_in_flight);
            let messages = Pairing { queries: copies, ..Pairing::default() };
            self.pairing(leg, [*client, *server], (query.time, query.file), messages);
        }
    }
}

impl MessageCounts {
    pub fn new(software_left_out: &BTreeSet<Resolver>) -> Self {
        Self {
            tallies: PerLeg::from_fn(|_| Tallies::new()),
            seconds: Seconds::new(),
            sampled_parts: SampledParts::new(),
            inference: Inference::new(software_left_out),
            has_resolver: false,
            resolvers: ResolverTable::default(),
        }
    }

    /// Moves what is known by `now` into the Profile. Returns each resolver's part of it, and the
    /// parts of the capture that lack packets.
    pub(super) fn cut(
        &mut self,
        now: Option<Timestamp>,
        (groups, table): (Vec<Group>, Option<ResolverTable>),
        profile: &mut Profile,
    ) -> (Vec<(Group, ResolverTraffic)>, Losses) {
        table.into_iter().for_each(|table| self.resolvers = table);
        let resolvers =
            self.inference.cut(now, groups, &self.resolvers, &mut self.seconds, profile);
        profile.legs =
            PerLeg::from_fn(|leg| replace(&mut self.tallies[leg], Tallies::new()).finish());
        profile.timeline = replace(&mut self.seconds, Seconds::new()).finish();
        (resolvers, replace(&mut self.sampled_parts, SampledParts::new()).finish())
    }

    /// A query is counted once its leg is known: with its response, or when none came.
    #[inline]
    fn query(&mut self, query: &Query, leg: Leg, copies: u64) {
        self.tallies[leg].query(query, copies);
        self.seconds.at(query.time)[Counter::On(leg, Metric::Queries)] += copies;
    }

    /// Counts messages for the end of the exchange that was captured: the asker if it is a resolver.
    #[inline]
    fn pairing(
        &mut self,
        leg: Leg,
        [client, server]: [Address; 2],
        seen: (Timestamp, u16),
        messages: Pairing,
    ) {
        let captured = if leg == Leg::Upstream && self.has_resolver { client } else { server };
        self.sampled_parts.add(leg, captured, seen, messages);
    }

    #[inline]
    fn response(&mut self, response: &Response<'_>, finding: Finding) {
        let Response { message, query, leg, .. } = *response;
        if let Some(query) = query {
            self.query(query, leg, 1);
        }
        self.tallies[leg].response(response);
        if finding.kind != Kind::TransferPart {
            let pairs = query.is_some().into();
            let messages = Pairing { queries: pairs, responses: 1, pairs, own_exchanges: 0 };
            let (ends, seen) = ([message.client, message.server], (message.time, message.file));
            self.pairing(leg, ends, seen, messages);
        }

        let (is_signed, is_new) = (message.rrsig_records > 0, finding.starts_exchange());
        let counters = self.seconds.at(message.time);
        let mut count = |metric, amount: u64| counters[Counter::On(leg, metric)] += amount;
        count(Metric::Responses, 1);
        count(Metric::SignedResponses, is_signed.into());
        count(Metric::Signatures, message.rrsig_records.into());
        count(Metric::ResponseBytes, message.size.count());
        count(Metric::Exchanges, is_new.into());
        count(Metric::Fallbacks, (finding.delivery == Delivery::Truncated).into());
        count(Metric::SignedOverUdp, (is_signed && finding.delivery == Delivery::Udp).into());
        if let Some(outcome) = finding.cache.filter(|_| is_new) {
            counters[outcome] += 1;
        }
        match (leg, finding.asker) {
            (Leg::Upstream, None) => {}
            (Leg::Upstream, Some(asker)) => {
                self.inference.received(response, asker, &self.resolvers, &mut self.seconds);
            }
            (Leg::Client, listener) => {
                self.inference.answered(response, finding.waited(), listener, &self.resolvers);
            }
        }
    }
}
