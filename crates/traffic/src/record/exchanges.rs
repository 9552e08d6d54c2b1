//! Turns responses into exchanges: a truncated reply and its retry over TCP are one.

use std::time::Duration;

use dnsgauge_capture::{Address, Expiring};
use dnsgauge_profile::{
    Bytes, Delivery, DomainName, Eviction, Head, Kind, LastAnswer, Layout, MAX_RRSETS, Observed,
    Profile, QuestionType, RrSet, Timestamp, ZoneLayout,
};
use dnsgauge_wire::Type;

use super::layout_counts::LayoutCounts;
use super::layouts::Layouts;
use super::optional_records::OptionalRecordsSeen;
use super::{Response, behaviour};
use crate::dns::{Edns, Message};

/// A retry comes at once, but may lose its SYN a few times.
const LIFETIME: Duration = Duration::from_secs(10);
const MAX_QUESTIONS: usize = 50_000;
const MAX_PER_QUESTION: usize = 64;
/// Bounds the memory of the waiting replies. Each weighs its number of RRsets, plus four.
const MAX_WEIGHT: usize = 500_000;

const TRANSFER_LIFETIME: Duration = Duration::from_secs(120);
const MAX_TRANSFERS: usize = 10_000;

/// Fewer bytes than this cannot hold an RRSIG, the smallest being one of DSA at the root.
const SMALLEST_RRSIG: Bytes = Bytes(1 + 10 + 18 + 1 + 41);

/// A truncated reply that waits for its retry.
struct Truncated {
    first_try: FirstTry,
    layout: ZoneLayout,
    observed: Observed,
    details: Option<Box<Details>>,
}

/// The query over UDP that got a truncated reply.
#[derive(Clone, Copy)]
pub struct FirstTry {
    /// When it was sent, if it was captured.
    pub asked: Option<Timestamp>,
    /// When the reply came.
    pub answered: Timestamp,
    pub server: Address,
}

/// What an export shows of an exchange besides its layout.
pub struct Details {
    pub time: Timestamp,
    pub client: Address,
    pub server: Address,
    pub question: Option<(DomainName, u16)>,
    pub rcode: u16,
    /// The time from the first query to the first response, if that query was captured.
    pub round_trip: Option<Duration>,
    /// The OPT record of the query, if that was captured and had one.
    pub edns: Option<Option<Edns>>,
}

impl Truncated {
    fn weight(&self) -> usize {
        4 + self.layout.layout.rrsets.len()
    }
}

pub struct Exchanges {
    /// By client and question, as some resolvers retry at another server.
    truncated: Expiring<(Address, u64), Vec<Truncated>>,
    weight: usize,
    /// The counts of the truncated replies that are waiting for a retry, now and when the previous
    /// Profile ended.
    waiting: Observed,
    carried_over: Observed,
    transfers: Expiring<(Address, Address, u64), ()>,
    scratch: ZoneLayout,
    /// What the latest response was a retry of.
    first_try: Option<FirstTry>,
    pub layouts: Layouts,
    optional_records: OptionalRecordsSeen,
    /// The exchanges that have ended, if they are wanted.
    pub ended: Option<Vec<(Details, ZoneLayout)>>,
}

impl Exchanges {
    pub fn new() -> Self {
        Self {
            truncated: Expiring::new(LIFETIME, MAX_QUESTIONS),
            weight: 0,
            waiting: Observed::default(),
            carried_over: Observed::default(),
            transfers: Expiring::new(TRANSFER_LIFETIME, MAX_TRANSFERS),
            scratch: ZoneLayout::default(),
            first_try: None,
            layouts: Layouts::new(),
            optional_records: OptionalRecordsSeen::new(),
            ended: None,
        }
    }

    /// Records a response, and returns the part that it plays in its exchange.
    #[inline]
    pub(super) fn add(&mut self, response: &Response<'_>, last: LastAnswer) -> (Kind, Delivery) {
        let message = response.message;
        fill_layout(&mut self.scratch, response);
        self.scratch.layout.head.last_answer = last;
        self.first_try = None;
        let mut first_details = None;
        if message.over_tcp {
            self.link_transfer(response);
            first_details = self.link_retry(message);
        }
        let layout = &mut self.scratch.layout;
        let may_lack_records = layout.may_lack_optional_records()
            || layout.head.delivery == Delivery::Udp
                && self.layouts.servers.keeps_to_512(message.server);
        layout.head.optional = self.optional_records.learn(response, layout, may_lack_records);
        self.layouts.servers.learn(
            message,
            layout,
            behaviour::shown(response, layout, may_lack_records),
        );
        let Head { kind, delivery, .. } = self.scratch.layout.head;
        if delivery == Delivery::Truncated {
            self.wait_for_retry(response);
        } else {
            self.layouts.add(message.server, &self.scratch);
            if let Some(ended) = self.ended.as_mut().filter(|_| kind != Kind::TransferPart) {
                let mut details = details(response);
                if let Some(first) = first_details {
                    (details.round_trip, details.edns) = (first.round_trip, first.edns);
                }
                ended.push((details, self.scratch.clone()));
            }
        }
        (kind, delivery)
    }

    /// The layout of the response that was added last, and the try that it followed if it is a retry.
    #[inline]
    pub(super) fn latest(&self) -> (&Layout, Option<FirstTry>) {
        (&self.scratch.layout, self.first_try)
    }

    /// Moves the exchanges that have ended by `now` into the Profile, or all if there is no time.
    pub fn cut(
        &mut self,
        now: Option<Timestamp>,
        counts: &mut LayoutCounts,
        profile: &mut Profile,
    ) {
        let waiting = match now {
            Some(now) => self.truncated.advance(now).unwrap_or_default(),
            None => self.truncated.drain(),
        };
        self.give_up(waiting.into_iter().flat_map(|(_, replies)| replies));
        // A reply is counted in the Profile that holds its exchange, so that each Profile adds up.
        profile.observed.merge(&std::mem::replace(&mut self.carried_over, self.waiting));
        profile.observed.remove(&self.waiting);
        profile.reading.evictions.add(Eviction::TruncatedReplies, self.truncated.evicted());
        profile.reading.evictions.add(Eviction::Streams, self.transfers.evicted());
        self.layouts.settle();
        counts.count(&std::mem::take(&mut self.layouts.ready));
        self.layouts.shrink();
        counts.cut(profile);
        self.layouts.servers.cut(profile);
        profile.servers.optional = self.optional_records.take_needed();
    }

    fn wait_for_retry(&mut self, response: &Response<'_>) {
        let message = response.message;
        let details = self.ended.is_some().then(|| Box::new(details(response)));
        let expired = match self.weight > MAX_WEIGHT {
            true => Some(self.truncated.evict(message.time)),
            false => self.truncated.advance(message.time),
        };
        self.give_up(expired.into_iter().flatten().flat_map(|(_, replies)| replies));
        let reply = Truncated {
            first_try: FirstTry {
                asked: response.query.map(|it| it.time),
                answered: message.time,
                server: message.server,
            },
            layout: self.scratch.clone(),
            observed: message.observed(),
            details,
        };
        self.weight += reply.weight();
        self.waiting.merge(&reply.observed);
        let replies = self.truncated.entry(retry_key(message), || Vec::with_capacity(1));
        replies.push(reply);
        if replies.len() > MAX_PER_QUESTION {
            let oldest = replies.remove(0);
            self.give_up([oldest]);
        }
    }

    fn give_up(&mut self, replies: impl IntoIterator<Item = Truncated>) {
        for reply in replies {
            self.weight -= reply.weight();
            self.waiting.remove(&reply.observed);
            self.layouts.add(reply.first_try.server, &reply.layout);
            if let Some((ended, details)) = self.ended.as_mut().zip(reply.details) {
                ended.push((*details, reply.layout));
            }
        }
    }

    /// Joins the answer in `scratch` with the latest truncated reply, from its server if possible.
    /// Returns that reply's details, if an export wants them.
    fn link_retry(&mut self, message: &Message) -> Option<Box<Details>> {
        let head = &mut self.scratch.layout.head;
        let key = retry_key(message);
        let replies = self.truncated.get_mut(&key).filter(|_| head.kind != Kind::TransferPart)?;
        let recent = |it: &Truncated| it.first_try.answered.distance(message.time) <= LIFETIME;
        let same_server =
            replies.iter().rposition(|r| recent(r) && r.first_try.server == message.server);
        let index = same_server.or_else(|| replies.iter().rposition(recent))?;
        let reply = replies.remove(index);
        if replies.is_empty() {
            self.truncated.remove(&key);
        }
        self.weight -= reply.weight();
        self.waiting.remove(&reply.observed);
        let (truncated, udp) = (reply.layout.layout.size(), reply.layout.layout.head);
        let Head { query, edns_size, server_limit, ipv6, .. } = udp;
        *head = Head {
            delivery: Delivery::Retried,
            truncated,
            query,
            edns_size,
            server_limit,
            ipv6,
            ..*head
        };
        self.first_try = Some(reply.first_try);
        reply.details
    }

    /// A transfer answers one query with many messages (RFC 5936 §2.2).
    fn link_transfer(&mut self, response: &Response<'_>) {
        let (message, head) = (response.message, &mut self.scratch.layout.head);
        if head.kind != Kind::Transfer && message.question.is_some() {
            return;
        }
        let key = (message.client, message.server, message.conversation);
        if response.query.is_none() && self.transfers.get_mut(&key).is_some() {
            head.kind = Kind::TransferPart;
        }
        if matches!(head.kind, Kind::Transfer | Kind::TransferPart) {
            self.transfers.advance(message.time);
            self.transfers.entry(key, || ());
        }
    }
}

fn details(Response { message, batch, query, .. }: &Response<'_>) -> Details {
    let Message { time, client, server, rcode, .. } = **message;
    let question =
        message.question.map(|it| (DomainName::from_wire(batch.wire(it.name)), it.rtype.0));
    let round_trip = query.map(|query| query.time.distance(time));
    let edns = query.filter(|it| it.is_whole || it.edns.is_some()).map(|query| query.edns);
    Details { time, client, server, question, rcode, round_trip, edns }
}

fn retry_key(message: &Message) -> (Address, u64) {
    (
        message.client,
        message.question.map_or(0, |asked| asked.name.key.wrapping_add(asked.rtype.0.into())),
    )
}

/// A message that was rebuilt from a log can be longer than the original, whose server compressed
/// more names. The logged size is a measurement, so the excess is taken out of the records.
#[cold]
fn shrink(rrsets: &mut [RrSet], mut excess: Bytes) {
    for field in 0..4 {
        for set in rrsets.iter_mut() {
            let RrSet { data, signature_headers, key_fields, signature_fields, .. } = set;
            let bytes = &mut *[data, signature_headers, key_fields, signature_fields][field];
            (*bytes, excess) = (*bytes - excess, excess - *bytes);
        }
    }
}

/// Lists the RRsets of a response's layout. Returns their bytes, with those of the question.
#[inline]
pub(super) fn fill_rrsets(rrsets: &mut Vec<RrSet>, response: &Response<'_>) -> Bytes {
    let Response { message, records, .. } = *response;
    rrsets.clear();
    let mut used = message.question_bytes;
    for set in records {
        used += set.layout.size();
        match rrsets.get_mut(MAX_RRSETS - 1) {
            Some(last) => last.absorb(&set.layout),
            None => rrsets.push(set.layout),
        }
    }
    if used > message.size {
        shrink(rrsets, used - message.size);
    }
    used
}

/// Describes one response as if it were a whole exchange.
#[inline]
fn fill_layout(key: &mut ZoneLayout, response: &Response<'_>) {
    let Response { message, records, batch, query, leg, own_query } = *response;
    let used = fill_rrsets(&mut key.layout.rrsets, response);
    if message.rrsig_records > 0
        && let Some(signer) = records.iter().find_map(|set| set.signer)
    {
        key.zone.set_wire(batch.wire(signer));
    }
    // Without DO, only a query for them brings keys or signatures (RFC 3225 §3).
    let may_be_signed = |query: &super::Query| {
        query.edns.map_or(!query.is_whole, |edns| edns.dnssec_ok)
            || matches!(query.rtype, Some(Type::DNSKEY | Type::RRSIG | Type::ANY | Type::AXFR))
    };
    let mut head = Head {
        leg,
        kind: message.kind,
        delivery: Delivery::Tcp,
        partial: message.unread >= SMALLEST_RRSIG && query.is_none_or(may_be_signed),
        own_query,
        question: message.question_bytes,
        trailer: message.size - used,
        padding: message.padding.min(message.size - used),
        question_type: match message.question.map(|question| question.rtype) {
            Some(Type::NS) => QuestionType::Ns,
            Some(Type::ANY) => QuestionType::Any,
            _ => QuestionType::Other,
        },
        query: query.map(|query| query.size),
        ..Head::default()
    };
    if !message.over_tcp {
        let stated = |size: u16| Bytes(size.into()).max(Bytes::CLASSIC_UDP);
        head.delivery = if message.is_truncated() { Delivery::Truncated } else { Delivery::Udp };
        head.ipv6 =
            message.server.is_ipv6() || message.server.is_logger() && message.client.is_ipv6();
        head.edns_size = match query {
            Some(query) if query.is_whole || query.edns.is_some() => {
                Some(stated(query.edns.map_or(0, |edns| edns.size)))
            }
            // A response has OPT if its query had (RFC 6891 §7).
            _ => (message.edns.is_none() && message.unread.0 == 0).then_some(Bytes::CLASSIC_UDP),
        };
        head.server_limit = message.edns.map_or(Bytes::DEFAULT_UDP, |edns| stated(edns.size));
    }
    key.layout.head = head;
}
