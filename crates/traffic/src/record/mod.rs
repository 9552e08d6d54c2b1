//! From summaries of messages to a Profile.

mod behaviour;
mod cache_hits;
mod excerpts;
mod exchanges;
mod forwarders;
mod identity;
mod last_answers;
mod latest;
mod layouts;
mod legs;
mod lone_forwarder;
mod optional_records;
mod resolvers;
mod response;
mod sampled_parts;
mod seconds;
mod servers;
mod service;
mod sketches;
mod tallies;
mod top_names;
mod unnamed_addresses;
mod verifications;

use std::mem::{replace, take};
use std::time::Duration;

use dnsgauge_capture::Address;
use dnsgauge_profile::{
    Counter, Delivery, Eviction, Head, Identity, Indicator, InputProblem, Kind, Leg, Metric,
    Pairing, PerLeg, Profile, Resolver, ResolverTraffic, Timestamp,
};
use dnsgauge_software::Recognition;

use self::cache_hits::CacheHits;
use self::excerpts::ExcerptRecorder;
pub use self::exchanges::Exchanges;
use self::identity::ServerAddresses;
use self::last_answers::LastAnswers;
use self::legs::Legs;
use self::resolvers::{Group, Resolvers};
use self::response::Response;
use self::sampled_parts::SampledParts;
use self::seconds::Seconds;
use self::service::{Observation, ServiceRecorder};
pub use self::sketches::Sketches;
use self::tallies::Tallies;
use self::unnamed_addresses::UnnamedAddresses;
use self::verifications::Inference;
use crate::dns::{Batch, Message};
use crate::pairing::{Paired, Query};

/// The first batches may not yet show whether the capture is of a resolver.
const UNDECIDED_RESPONSES: u64 = 1024;

/// A query that was sent this shortly before the last response may have got its own after the end.
const IN_FLIGHT: Duration = Duration::from_secs(2);

/// Counts messages and exchanges.
pub struct Recorder {
    profile: Profile,
    legs: Legs,
    pub exchanges: Exchanges,
    tallies: PerLeg<Tallies>,
    seconds: Seconds,
    sampled_parts: SampledParts,
    /// Whether a resolver is known to be captured, as of the latest batch.
    has_resolver: bool,
    latest_response: Timestamp,
    cache_hits: CacheHits,
    last_answers: LastAnswers,
    resolvers: Resolvers,
    server_addresses: ServerAddresses,
    inference: Inference,
    unnamed_addresses: UnnamedAddresses,
    service: ServiceRecorder,
    excerpts: ExcerptRecorder,
}

impl Recorder {
    /// `resolvers` are the addresses that the user named as resolvers.
    pub fn new(resolvers: Vec<Address>) -> Self {
        Self {
            profile: Profile::default(),
            legs: Legs::new(resolvers),
            exchanges: Exchanges::new(),
            tallies: PerLeg::from_fn(|_| Tallies::new()),
            seconds: Seconds::new(),
            sampled_parts: SampledParts::new(),
            has_resolver: false,
            latest_response: Timestamp::default(),
            cache_hits: CacheHits::new(),
            last_answers: LastAnswers::new(),
            resolvers: Resolvers::new(),
            server_addresses: ServerAddresses::default(),
            inference: Inference::new(),
            unnamed_addresses: UnnamedAddresses::default(),
            service: ServiceRecorder::new(),
            excerpts: ExcerptRecorder::new(),
        }
    }

    pub fn add(&mut self, paired: &mut Paired) {
        let Paired { batch, queries, unanswered, recorded, segments, .. } = paired;
        self.legs.look_ahead(&batch.messages, queries);
        self.has_resolver = self.legs.has_resolver();
        for segment in segments {
            let leg = self.legs.of_connection(segment.route.source, segment.route.destination);
            self.service.segment(segment, leg);
        }
        for (message, query) in batch.messages.iter().zip(queries) {
            recorded.push(self.response(message, query.as_ref(), batch));
        }
        self.latest_response = batch.messages.last().map_or(self.latest_response, |it| it.time);
        for (client, server, query) in unanswered {
            self.unanswered(*client, *server, query);
        }
    }

    /// Returns the Profile of the exchanges that have ended by `now`, or of all if there is no time.
    /// What was learned about servers, zones and caches is kept for the next Profile.
    pub fn cut(&mut self, now: Option<Timestamp>) -> Profile {
        let mut profile = take(&mut self.profile);
        let groups = self.resolvers.cut();
        let mut resolvers =
            self.inference.cut(now, groups, &self.resolvers, &mut self.seconds, &mut profile);
        take(&mut self.unnamed_addresses).finish(&mut profile.reading);
        profile.reading.evictions.add(Eviction::Servers, self.legs.take_evicted());
        profile.legs =
            PerLeg::from_fn(|leg| replace(&mut self.tallies[leg], Tallies::new()).finish());
        profile.timeline = replace(&mut self.seconds, Seconds::new()).finish();
        self.exchanges.cut(now, &mut profile);
        // This may yet turn out to be no resolver's capture, in which case there are no groups.
        let has_groups =
            self.legs.has_resolver() && (self.legs.has_named() || self.legs.all_upstream_is_own());
        let groups = Vec::from_iter(resolvers.iter().map(|it| &it.0).filter(|_| has_groups));
        profile.service = self.service.cut(now, &groups, &self.exchanges.layouts.servers);
        if self.legs.all_upstream_is_own() {
            let mark =
                |head: &mut Head| head.leg == Leg::Upstream && !replace(&mut head.own_query, true);
            profile.layouts.rewrite(|layout| mark(&mut layout.head));
            profile.zones.rewrite(|key| mark(&mut key.layout.head));
            profile.service.trace.layouts_mut().for_each(|layout| _ = mark(&mut layout.head));
        }
        let has_resolver = self.legs.has_resolver();
        let excerpts = self.excerpts.cut(now);
        if !has_resolver {
            // Of a resolver's capture, they would show its own queries.
            profile.service.excerpts = excerpts;
            // Without the upstream leg, every answer would look like a hit.
            profile.timeline.clear(&[Counter::CacheHits, Counter::CacheMisses]);
        }
        if !has_groups {
            profile.timeline.clear(&Resolver::ALL.map(Counter::Verifications));
            profile.verifications = Default::default();
            profile.verifications.indicators.add(Indicator::MixedCaptures, has_resolver.into());
            resolvers.clear();
        }
        self.add_fleet(&resolvers, &mut profile);
        profile
    }

    /// Records which server and which resolvers the Profile is of.
    fn add_fleet(&mut self, resolvers: &[(Group, ResolverTraffic)], profile: &mut Profile) {
        let addresses = resolvers.iter().flat_map(|(group, _)| &group.addresses);
        let sampled = replace(&mut self.sampled_parts, SampledParts::new()).finish();
        profile.set_server(self.server_addresses.cut(addresses.copied()), sampled);
        for (group, traffic) in resolvers.iter().filter(|it| it.1 != ResolverTraffic::default()) {
            let mut identity = Identity::default();
            group.addresses.iter().for_each(|&address| identity.add(identity::hash_of(address)));
            let software = Recognition::certain_software(&traffic.features);
            profile.fleet.add_resolver(identity, software, traffic);
        }
        if !resolvers.is_empty() && self.resolvers.is_full() {
            let message = "the capture has too many resolver addresses to tell apart, so the last ones \
                are taken as one resolver with one cache; if they are not, verifications are too low, \
                so capture fewer at a time and merge their Profiles";
            profile.reading.note(InputProblem::ResolversUncertain, message.into());
        }
    }

    /// A query is counted once its leg is known: with its response, or when none came.
    #[inline]
    fn count_query(&mut self, query: &Query, leg: Leg, copies: u64) {
        self.profile.observed.queries += copies;
        self.tallies[leg].query(query, copies);
        self.seconds.at(query.time)[Counter::On(leg, Metric::Queries)] += copies;
    }

    /// Counts messages for the end of the exchange that was captured: the asker if it is a resolver.
    #[inline]
    fn count_pairing(
        &mut self,
        leg: Leg,
        [client, server]: [Address; 2],
        seen: (Timestamp, u16),
        messages: Pairing,
    ) {
        let captured = if leg == Leg::Upstream && self.has_resolver { client } else { server };
        self.sampled_parts.add(leg, captured, seen, messages);
    }

    fn unanswered(&mut self, client: Address, server: Address, query: &Query) {
        let leg = self.legs.of_unanswered(client, server, query);
        self.server_addresses.add(server);
        self.count_query(query, leg, query.copies.into());
        let is_in_flight = query.time.distance(self.latest_response) < IN_FLIGHT;
        if !is_in_flight {
            self.service.unanswered(leg, server, query.copies.into());
        }
        self.tallies[leg].unanswered(query.copies.into(), is_in_flight);
        if leg == Leg::Upstream && !self.has_resolver {
            self.excerpts.unanswered(client, server, query);
        }
        let messages = Pairing { queries: query.copies.into(), ..Pairing::default() };
        self.count_pairing(leg, [client, server], (query.time, query.file), messages);
    }

    /// Counts a response. Returns its leg, and whether it starts an exchange.
    #[inline]
    fn response(&mut self, message: &Message, query: Option<&Query>, batch: &Batch) -> (Leg, bool) {
        self.profile.observed.merge(&message.observed());
        let is_signed = message.rrsig_records > 0;

        let (leg, own_query) = self.legs.of_response(message, query);
        if let Some(query) = query {
            self.count_query(query, leg, 1);
        }
        self.server_addresses.add(message.server);
        let records = batch.records(message);
        let response = Response { message, records, batch, query, leg, own_query };
        self.unnamed_addresses.add(self.legs.is_between_others(message));
        let last_answer = self.last_answers.add(&response, &self.resolvers);
        let (kind, delivery) = self.exchanges.add(&response, last_answer);
        let is_new = kind != Kind::TransferPart && delivery != Delivery::Retried;
        self.tallies[leg].response(&response);
        if kind != Kind::TransferPart {
            let pairs = query.is_some().into();
            let messages = Pairing { queries: pairs, responses: 1, pairs, own_exchanges: 0 };
            self.count_pairing(
                leg,
                [message.client, message.server],
                (message.time, message.file),
                messages,
            );
        }

        let counters = self.seconds.at(message.time);
        let mut count = |metric, amount: u64| counters[Counter::On(leg, metric)] += amount;
        count(Metric::Responses, 1);
        count(Metric::SignedResponses, is_signed.into());
        count(Metric::Signatures, message.rrsig_records.into());
        count(Metric::ResponseBytes, message.size.count());
        count(Metric::Exchanges, is_new.into());
        count(Metric::Fallbacks, (delivery == Delivery::Truncated).into());
        count(Metric::SignedOverUdp, (is_signed && delivery == Delivery::Udp).into());
        let (asker, waited) = match leg {
            Leg::Upstream => {
                self.cache_hits.fetched(&response);
                let may_be_own = own_query || !self.legs.has_named();
                let asker =
                    may_be_own.then(|| self.resolvers.received(&response, is_new)).flatten();
                if let Some(asker) = asker {
                    self.inference.received(&response, asker, &self.resolvers, &mut self.seconds);
                }
                (asker, false)
            }
            Leg::Client => {
                let outcome = self.cache_hits.outcome(&response);
                if let Some(outcome) = outcome.filter(|_| is_new) {
                    counters[outcome] += 1;
                }
                let waited = outcome != Some(Counter::CacheHits);
                let listener = self.resolvers.answered(&response, waited);
                self.inference.answered(&response, waited, listener, &self.resolvers);
                (listener, waited)
            }
        };
        let (layout, first_try) = self.exchanges.latest();
        if leg == Leg::Upstream && !self.has_resolver {
            self.excerpts.response(&response, layout, first_try);
        }
        let observation = Observation {
            response: &response,
            layout,
            first_try,
            asker,
            is_outgoing: match leg == Leg::Upstream && asker.is_some() {
                true if self.has_resolver => Some(true),
                true if self.profile.observed.responses < UNDECIDED_RESPONSES => None,
                _ => Some(false),
            },
            waited,
        };
        self.service.add(&observation, &self.resolvers, &self.exchanges.layouts.servers);
        (leg, is_new)
    }
}
