//! From what a server logged to the messages that it sent and received.

use std::time::Duration;

use dnsgauge_profile::Timestamp;

use crate::address::{Address, Route};
use crate::logged::{LoggedMessage, Role};
use crate::payload::{OwnedPayload, Payload, Sink};
use crate::recent::{RecentKeys, sibling};

/// Longer than resolvers and stubs wait.
const MAX_WAIT: Duration = Duration::from_secs(30);

pub struct Logs {
    /// The recent queries, so that one which is logged twice counts once. A query with a frame of its
    /// own is stored under its transaction, and one from a response's frame under the sibling key.
    queries: RecentKeys,
    /// A resolver's queries that were logged with ID 0, by their server and question.
    without_id: Option<RecentKeys>,
}

impl Logs {
    pub fn new() -> Self {
        Self { queries: RecentKeys::new(), without_id: None }
    }

    /// Passes on a message, after its query if only this frame holds that.
    pub fn pass(&mut self, message: &LoggedMessage, time: Timestamp, sink: &mut impl Sink) {
        let payload = Payload { time, ..payload_of(message) };
        // A response may lack the question, so a query in the same frame gives the key.
        let transaction = match &message.query {
            Some((_, query)) => {
                Payload { data: query, route: payload.route_of_query(), ..payload }.transaction()
            }
            None => payload.transaction(),
        };
        if !payload.is_response() {
            let taken = self.queries.take(sibling(transaction));
            if !taken.is_some_and(|it| time <= it.time && it.time.distance(time) <= MAX_WAIT) {
                self.queries.insert(transaction, time, 0);
                self.pass_with_id(payload, sink);
            }
            return;
        }
        let logged = self.queries.take(transaction);
        if let Some((asked, query)) = &message.query
            && logged.is_none_or(|it| it.time.distance(time) > MAX_WAIT)
        {
            self.queries.insert(sibling(transaction), time, 0);
            let waited = message.time.micros().saturating_sub(asked.micros());
            let query = Payload {
                time: Timestamp::new(0, time.micros().saturating_sub(waited)),
                route: payload.route_of_query(),
                data: query,
                length: query.len(),
                ..payload
            };
            self.pass_with_id(query, sink);
        }
        self.pass_with_id(payload, sink);
    }

    /// Old versions of Unbound log a query before they choose its ID. Such a query and its response
    /// are both given an ID that is made from their question.
    fn pass_with_id(&mut self, payload: Payload<'_>, sink: &mut impl Sink) {
        let route = payload.route_of_query();
        let may_lack_id = match payload.is_response() {
            true => self.without_id.is_some() && payload.data.len() > 2,
            false => payload.data.starts_with(&[0, 0]),
        };
        if !may_lack_id || !route.source.is_logger() {
            return sink.payload(payload);
        }
        let key = route.hash((payload.question(), payload.over_tcp));
        let waiting = self.without_id.get_or_insert_with(RecentKeys::new);
        if !payload.is_response() {
            waiting.insert(key, payload.time, 0);
        } else if waiting.take(key).is_none_or(|it| it.time.distance(payload.time) > MAX_WAIT) {
            return sink.payload(payload);
        }
        let mut payload = OwnedPayload::from(payload);
        payload.data[..2].copy_from_slice(&(key as u16).to_be_bytes());
        sink.payload(payload.borrow());
    }
}

/// Returns a logged message as a payload. The resolver that logged it has one address on both legs.
pub fn payload_of(message: &LoggedMessage) -> Payload<'_> {
    let LoggedMessage { time, client, server, role, metadata, length, ref data, .. } = *message;
    let logger = Address::logger(message.sender);
    let route = Route {
        source: if role == Role::Client { logger } else { client.ip().into() },
        destination: if role == Role::Server { logger } else { server.ip().into() },
        source_port: client.port(),
        destination_port: server.port(),
    };
    let payload = Payload { time, route, over_tcp: message.over_stream, data, length, metadata };
    Payload { route: if payload.is_response() { route.reversed() } else { route }, ..payload }
}
