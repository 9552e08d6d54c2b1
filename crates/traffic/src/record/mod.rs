//! From summaries of messages to a Profile.
//!
//! The [`Recorder`] works out the part that each response plays. The [`Counts`] only read its
//! findings, so each of them can run on another thread.

mod behaviour;
mod cache_hits;
mod excerpts;
mod exchanges;
mod findings;
mod forwarders;
mod identity;
mod last_answers;
mod latest;
mod layout_counts;
mod layouts;
mod legs;
mod lone_forwarder;
mod message_counts;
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

use std::collections::BTreeSet;
use std::mem::{replace, swap, take};
use std::time::Duration;

use dnsgauge_capture::Address;
use dnsgauge_profile::{
    Bytes, Counter, Delivery, Eviction, Head, Identity, Indicator, InputProblem, Leg, Losses,
    Profile, Resolver, ResolverTraffic, Seams, Timestamp,
};
use dnsgauge_software::Recognition;

use self::cache_hits::CacheHits;
use self::excerpts::ExcerptRecorder;
pub use self::exchanges::Exchanges;
pub use self::findings::Findings;
use self::findings::{ExchangeFinding, Finding};
use self::identity::ServerAddresses;
use self::last_answers::LastAnswers;
use self::layout_counts::LayoutCounts;
use self::legs::Legs;
use self::message_counts::MessageCounts;
use self::resolvers::{Group, Resolvers};
use self::response::Response;
use self::service::ServiceRecorder;
use self::sketches::Sketches;
use self::unnamed_addresses::UnnamedAddresses;
use crate::dns::{Batch, Message};
use crate::pairing::{Paired, Query};

/// The first batches may not yet show whether the capture is of a resolver.
const UNDECIDED_RESPONSES: u64 = 1024;

/// A query that was sent this shortly before the last response may have got its own after the end.
const IN_FLIGHT: Duration = Duration::from_secs(2);

/// A stage after the recorder. It gets every batch, in order.
pub trait Stage: Send {
    fn add(&mut self, paired: &Paired);
}

/// All stages after the recorder.
pub struct Counts {
    service: ServiceRecorder,
    messages: MessageCounts,
    layouts: LayoutCounts,
    sketches: Sketches,
}

impl Counts {
    pub fn new(software_left_out: &BTreeSet<Resolver>) -> Self {
        let (layouts, sketches) = Default::default();
        let messages = MessageCounts::new(software_left_out);
        Self { service: ServiceRecorder::new(), messages, layouts, sketches }
    }

    /// Halves the table of layouts and the stretches of the trace, before anything is counted.
    pub fn keep_small(&mut self) {
        self.layouts.keep_small();
        self.service.keep_small();
    }

    pub fn stages(&mut self) -> [&mut dyn Stage; 4] {
        [&mut self.service, &mut self.messages, &mut self.layouts, &mut self.sketches]
    }
}

/// Joins responses into exchanges, and tells legs and resolvers apart.
pub struct Recorder {
    profile: Profile,
    legs: Legs,
    pub exchanges: Exchanges,
    /// Whether a resolver is known to be captured, as of the latest batch.
    has_resolver: bool,
    latest_response: Timestamp,
    /// What that was at the last cut.
    cut_after: Option<Timestamp>,
    cache_hits: CacheHits,
    last_answers: LastAnswers,
    resolvers: Resolvers,
    server_addresses: ServerAddresses,
    unnamed_addresses: UnnamedAddresses,
    excerpts: ExcerptRecorder,
}

impl Recorder {
    /// `resolvers` are the addresses that the user named as resolvers.
    pub fn new(resolvers: Vec<Address>) -> Self {
        Self {
            profile: Profile::default(),
            legs: Legs::new(resolvers),
            exchanges: Exchanges::new(),
            has_resolver: false,
            latest_response: Timestamp::default(),
            cut_after: None,
            cache_hits: CacheHits::new(),
            last_answers: LastAnswers::new(),
            resolvers: Resolvers::new(),
            server_addresses: ServerAddresses::default(),
            unnamed_addresses: UnnamedAddresses::default(),
            excerpts: ExcerptRecorder::new(),
        }
    }

    pub fn add(&mut self, paired: &mut Paired) {
        let Paired { batch, queries, unanswered, findings, segments, .. } = paired;
        self.legs.look_ahead(&batch.messages, queries);
        self.has_resolver = self.legs.has_resolver();
        let routes = segments.iter().map(|segment| segment.route);
        findings
            .segments
            .extend(routes.map(|it| self.legs.of_connection(it.source, it.destination)));
        for message in &batch.messages {
            self.exchanges.layouts.servers.prefetch(message.server);
        }
        self.last_answers.prefetch(batch, &self.resolvers);
        for (index, (message, query)) in batch.messages.iter().zip(queries).enumerate() {
            let (finding, exchange) = self.response(message, query.as_ref(), batch);
            findings.responses.push(finding);
            findings.exchanges.push(exchange);
            findings.resolvers.extend(self.resolvers.take_changes().map(|table| (index, table)));
            let changes = &mut self.exchanges.layouts.servers.changes;
            if !changes.is_empty() {
                findings.servers.extend(changes.drain(..).map(|change| (index, change)));
            }
        }
        self.latest_response = batch.messages.last().map_or(self.latest_response, |it| it.time);
        for (client, server, query) in unanswered {
            findings.unanswered.push(self.unanswered(*client, *server, query));
        }
        findings.has_resolver = self.has_resolver;
        swap(&mut findings.layouts, &mut self.exchanges.layouts.ready);
    }

    /// Returns the Profile of the exchanges that have ended by `now`, or of all if there is no time.
    /// What was learned about servers, zones and caches is kept for the next Profile.
    pub fn cut(&mut self, now: Option<Timestamp>, counts: &mut Counts) -> Profile {
        let mut profile = take(&mut self.profile);
        let groups = (self.resolvers.cut(), self.resolvers.take_changes());
        groups.1.iter().for_each(|table| counts.service.resolvers.clone_from(table));
        let (mut resolvers, sampled) = counts.messages.cut(now, groups, &mut profile);
        profile.timeline.seams = Seams::of(self.cut_after, now.map(|_| self.latest_response));
        self.cut_after = Some(self.latest_response);
        take(&mut counts.sketches).finish(&mut profile);
        take(&mut self.unnamed_addresses).finish(&mut profile.reading);
        profile.reading.evictions.add(Eviction::Servers, self.legs.take_evicted());
        self.exchanges.cut(now, &mut counts.layouts, &mut profile);
        // This may yet turn out to be no resolver's capture, in which case there are no groups.
        let has_groups =
            self.legs.has_resolver() && (self.legs.has_named() || self.legs.all_upstream_is_own());
        let groups = Vec::from_iter(resolvers.iter().map(|it| &it.0).filter(|_| has_groups));
        profile.service = counts.service.cut(now, &groups, &self.exchanges.layouts.servers);
        profile.service.responses = profile.observed.responses;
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
        self.add_fleet(&resolvers, sampled, &mut profile);
        profile
    }

    /// Records which server and which resolvers the Profile is of.
    fn add_fleet(
        &mut self,
        resolvers: &[(Group, ResolverTraffic)],
        sampled: Losses,
        profile: &mut Profile,
    ) {
        let addresses = resolvers.iter().flat_map(|(group, _)| &group.addresses);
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

    /// Returns the query's leg, and whether its response may come after the capture.
    fn unanswered(&mut self, client: Address, server: Address, query: &Query) -> (Leg, bool) {
        let leg = self.legs.of_unanswered(client, server, query);
        self.server_addresses.add(server);
        self.profile.observed.queries += u64::from(query.copies);
        let is_in_flight = query.time.distance(self.latest_response) < IN_FLIGHT;
        if leg == Leg::Upstream && !self.has_resolver {
            self.excerpts.unanswered(client, server, query);
        }
        (leg, is_in_flight)
    }

    #[inline]
    fn response(
        &mut self,
        message: &Message,
        query: Option<&Query>,
        batch: &Batch,
    ) -> (Finding, ExchangeFinding) {
        self.profile.observed.merge(&message.observed());
        self.profile.observed.queries += u64::from(query.is_some());
        let (leg, own_query) = self.legs.of_response(message, query);
        self.server_addresses.add(message.server);
        let records = batch.records(message);
        let response = Response { message, records, batch, query, leg, own_query };
        self.unnamed_addresses.add(self.legs.is_between_others(message));
        let last_answer = self.last_answers.add(&response, &self.resolvers);
        let (kind, delivery) = self.exchanges.add(&response, last_answer);
        let mut finding = Finding { leg, own_query, kind, delivery, asker: None, cache: None };
        if leg == Leg::Client {
            finding.cache = self.cache_hits.outcome(&response);
            finding.asker = self.resolvers.answered(&response, finding.waited());
        } else {
            self.cache_hits.fetched(&response);
            if own_query || !self.legs.has_named() {
                finding.asker = self.resolvers.received(&response, finding.starts_exchange());
            }
        }
        let (layout, first_try) = self.exchanges.latest();
        if leg == Leg::Upstream && !self.has_resolver {
            self.excerpts.response(&response, layout, first_try);
        }
        let may_use_tcp =
            delivery != Delivery::Udp || message.size > Bytes::CLASSIC_UDP || layout.is_dnssec();
        let is_outgoing = match leg == Leg::Upstream && finding.asker.is_some() {
            true if self.has_resolver => Some(true),
            true if self.profile.observed.responses < UNDECIDED_RESPONSES => None,
            _ => Some(false),
        };
        (finding, ExchangeFinding { head: layout.head, first_try, may_use_tcp, is_outgoing })
    }
}
