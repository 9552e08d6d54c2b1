//! The stage that gathers the evidence about a service: its connections, its clients' lookups and its cache.

mod chains;
mod cold_start;
mod connections;
mod domain;
mod peers;
mod requests;
mod retries;
mod tracer;

use std::mem::take;

use dnsgauge_profile::{Delivery, Kind, Layout, Leg, Lookups, Micros, PerLeg, Service, Timestamp};

use self::chains::Chains;
use self::cold_start::ColdStarts;
use self::connections::Connections;
use self::domain::domain_of;
use self::peers::Peers;
use self::requests::RequestSampler;
use self::retries::RetryWatcher;
use self::tracer::Tracer;
use super::exchanges::{FirstTry, fill_rrsets};
use super::findings::{ExchangeFinding, Finding};
use super::identity::hash_of;
use super::resolvers::{AskerId, Group, MAX_ASKERS, ResolverTable};
use super::servers::ServersSeen;
use super::{Response, Stage};
use crate::pairing::Paired;

/// A response, with what the recorder made of it.
pub struct Observation<'a> {
    pub response: &'a Response<'a>,
    /// Its layout, joined with the truncated reply before it if there was one. It has its RRsets only
    /// if the exchange may use TCP.
    pub layout: &'a Layout,
    pub first_try: Option<FirstTry>,
    /// The address of a resolver that got it from a server, or that sent it to a client.
    pub asker: Option<AskerId>,
    /// Whether it answers a query of a captured resolver. That is unknown at the start of a capture.
    pub is_outgoing: Option<bool>,
    /// Whether its client waited for a server.
    pub waited: bool,
}

impl Observation<'_> {
    /// When its exchange began.
    #[inline]
    fn asked(&self) -> Option<Timestamp> {
        self.first_try.map_or(self.response.query.map(|query| query.time), |first| first.asked)
    }
}

pub struct ServiceRecorder {
    connections: Connections,
    peers: Peers,
    retries: PerLeg<RetryWatcher>,
    tracer: Tracer,
    chains: Chains,
    lookups: Lookups,
    cold_starts: ColdStarts,
    requests: RequestSampler,
    /// What the recorder knew when it saw the response at hand.
    pub(super) resolvers: ResolverTable,
    servers: ServersSeen,
}

impl Stage for ServiceRecorder {
    fn add(&mut self, Paired { batch, queries, unanswered, findings, segments, .. }: &Paired) {
        for (segment, &leg) in segments.iter().zip(&findings.segments) {
            self.connections.add(segment, leg);
            if segment.opens && leg == Leg::Upstream {
                self.peers.handshake(segment);
            }
        }
        let found = findings.responses.iter().zip(&findings.exchanges);
        let responses = batch.messages.iter().zip(queries).zip(found);
        responses.clone().filter(|it| it.1.1.is_outgoing != Some(false)).for_each(|it| {
            self.peers.prefetch(it.0.0.server);
        });
        findings.servers.iter().for_each(|it| self.servers.prefetch(it.1.server()));
        let (mut tables, mut changes) =
            (findings.resolvers.iter().peekable(), findings.servers.iter().peekable());
        let mut layout = Layout::default();
        for (index, ((message, query), (&finding, &exchange))) in responses.enumerate() {
            if let Some((_, table)) = tables.next_if(|it| it.0 == index) {
                self.resolvers.clone_from(table);
            }
            while let Some(&(_, change)) = changes.next_if(|it| it.0 == index) {
                self.servers.apply(change);
            }
            let Finding { leg, own_query, asker, .. } = finding;
            let ExchangeFinding { head, first_try, may_use_tcp, is_outgoing } = exchange;
            let (records, query) = (batch.records(message), query.as_ref());
            let response = &Response { message, records, batch, query, leg, own_query };
            layout.head = head;
            layout.rrsets.clear();
            if may_use_tcp {
                fill_rrsets(&mut layout.rrsets, response);
            }
            let (layout, waited) = (&layout, finding.waited());
            let it = Observation { response, layout, first_try, asker, is_outgoing, waited };
            self.response(&it, may_use_tcp);
        }
        for ((_, server, query), &(leg, is_in_flight)) in
            unanswered.iter().zip(&findings.unanswered)
        {
            if leg == Leg::Upstream && !is_in_flight {
                self.peers.unanswered(*server, query.copies.into());
            }
        }
    }
}

impl ServiceRecorder {
    pub fn new() -> Self {
        Self {
            connections: Connections::new(),
            peers: Peers::new(),
            retries: PerLeg::default(),
            tracer: Tracer::new(),
            chains: Chains::new(),
            lookups: Lookups::default(),
            cold_starts: ColdStarts::default(),
            requests: RequestSampler::new(),
            resolvers: ResolverTable::default(),
            servers: ServersSeen::new(),
        }
    }

    pub fn keep_small(&mut self) {
        self.tracer.is_small = true;
    }

    #[inline]
    fn response(&mut self, it: &Observation<'_>, may_use_tcp: bool) {
        if it.layout.head.kind == Kind::TransferPart {
            return;
        }
        let message = it.response.message;
        self.tracer.advance(message.time, &self.servers, &self.peers);
        let may_be_outgoing = it.is_outgoing != Some(false);
        let idle_before = may_be_outgoing.then(|| self.peers.answered(message, may_use_tcp));
        it.first_try.iter().for_each(|first| self.peers.retried(first.server));
        let traced = may_use_tcp.then(|| self.tracer.exchange(it, idle_before.flatten()));
        let resolver = it.asker.map(|asker| self.resolvers.of(asker).id);
        if may_be_outgoing && it.layout.head.delivery != Delivery::Truncated {
            let cause = self.chains.add(it, resolver, traced);
            cause.zip(traced).into_iter().for_each(|(cause, own)| self.tracer.link(cause, own));
            self.requests.fetched(it, resolver.unwrap_or_default());
        }
        if may_use_tcp && it.is_outgoing != Some(true) {
            self.retries[it.response.leg].add(it);
        }
        if it.response.leg == Leg::Client && message.is_standard() {
            self.lookup(it, resolver, traced);
        }
    }

    /// Returns the evidence since the last cut. `groups` are the resolvers, if the capture is of any.
    pub fn cut(
        &mut self,
        now: Option<Timestamp>,
        groups: &[&Group],
        servers: &ServersSeen,
    ) -> Service {
        // Any other asker may be a client, of which a Profile holds no trace.
        let mut hashes = [None; MAX_ASKERS];
        for group in groups {
            let hash = group.addresses.iter().map(|&address| hash_of(address)).min();
            group.askers.iter().for_each(|asker| hashes[asker.index()] = hash.or(Some(0)));
        }
        let mut transport = self.connections.cut(now);
        transport.upstream.lost_queries = self.peers.take_lost();
        let end = self.tracer.latest();
        Leg::ALL.into_iter().for_each(|leg| transport[leg].retries = self.retries[leg].cut(end));
        Service {
            transport,
            lookups: Lookups { cold_start: self.cold_starts.cut(now), ..take(&mut self.lookups) },
            trace: self.tracer.cut(servers, &self.peers, &hashes),
            requests: self.requests.cut(&hashes),
            ..Service::default()
        }
    }

    #[inline]
    fn lookup(&mut self, it: &Observation<'_>, resolver: Option<AskerId>, own: Option<u64>) {
        let time = it.response.message.time;
        let Some(question) = it.response.message.question else { return };
        let domain = domain_of(it.response.batch, question.name);
        self.requests.served(it, domain, resolver.unwrap_or_default());
        let Some(asked) = it.asked() else { return };
        let latency = Micros::between(asked, time);
        if let Some(first) = it.first_try {
            // The lookup was counted with its truncated reply, and now turns out to take longer.
            let before = Micros::between(asked, first.answered).into();
            let Lookups { hits, misses, .. } = &mut self.lookups;
            let mut classes = if it.waited { [misses, hits] } else { [hits, misses] }.into_iter();
            classes.find_map(|class| class.remove(before).then(|| class.add(latency.into())));
            return own.into_iter().for_each(|own| self.tracer.lengthen_lookup(own, latency));
        }
        self.cold_starts.add(time, question, domain);
        let class = if it.waited { &mut self.lookups.misses } else { &mut self.lookups.hits };
        class.add(latency.into());
        let chain = if it.waited { self.chains.of(it, asked, resolver) } else { &[] };
        if own.is_some() || !chain.is_empty() {
            self.lookups.exposed += 1;
            self.tracer.lookup(time, latency, chain, own);
        }
    }
}
