//! Answering clients.

use std::net::IpAddr;
use std::rc::Rc;

use dnsgauge_wire::{
    ExtendedError, Name, OutgoingRrSet, Query, Rcode, ReceivedRrSet, ResponseWriter, Section,
    Transport, Type, flag,
};

use super::counters::Counter;
use super::data::{CacheKey, FAILURE_TTL, Security, Step};
use super::runtime::Runtime;
use super::state::Resolver;
use super::work::Work;

const MAX_CNAMES: usize = 12;

impl<R: Runtime> Resolver<R> {
    /// Answers a message if that takes no upstream query.
    ///
    /// Returns `Some(true)` if `out` holds the response, and `Some(false)` if the message gets
    /// none. After `None`, call [`answer`](Self::answer).
    pub fn answer_now(
        &self,
        message: &[u8],
        client: IpAddr,
        transport: Transport,
        out: &mut Vec<u8>,
    ) -> Option<bool> {
        let Some(query) = Query::read(message) else { return Some(false) };
        self.counters.add(Counter::Queries, 1);
        let (writer, client) = (self.response_writer(transport), client.to_canonical());
        match query {
            Err(rejected) => writer.refuse(rejected, out),
            Ok(query) if !self.settings.allowed.iter().any(|net| net.contains(&client)) => {
                writer.fail(&query, Rcode::REFUSED, ExtendedError::PROHIBITED, out);
            }
            // Answers without RD would show what other clients have asked.
            Ok(query) if !query.has(flag::RD) => {
                writer.fail(&query, Rcode::REFUSED, ExtendedError::NOT_AUTHORITATIVE, out);
            }
            Ok(query) => {
                let now = self.seconds();
                let steps = self.cached(query.name, query.rtype, now)?;
                self.counters.add(Counter::CacheHits, 1);
                self.write(&query, steps, writer, now, out);
                return Some(true);
            }
        }
        self.counters.add(Counter::Refused, 1);
        Some(true)
    }

    /// Resolves a query that [`answer_now`](Self::answer_now) left open.
    pub async fn answer(&self, message: &[u8], transport: Transport) -> Vec<u8> {
        let mut out = Vec::with_capacity(512);
        if let Some(Ok(query)) = Query::read(message) {
            let steps = self.resolve(query.name, query.rtype).await;
            let now = self.seconds();
            if let Err(reason) = steps {
                let key = CacheKey::new(query.name, query.rtype);
                self.failures.put(&key, reason, now + FAILURE_TTL, 0);
            }
            self.write(&query, steps, self.response_writer(transport), now, &mut out);
        }
        out
    }

    /// Answers SERVFAIL to a query that [`answer_now`](Self::answer_now) left open, because too
    /// many are waiting.
    pub fn answer_busy(&self, message: &[u8], transport: Transport, out: &mut Vec<u8>) {
        if let Some(Ok(query)) = Query::read(message) {
            self.write(&query, Err(ExtendedError::BUSY), self.response_writer(transport), 0, out);
        }
    }

    fn response_writer(&self, transport: Transport) -> ResponseWriter<'static> {
        ResponseWriter::new(transport, self.settings.udp_limit, flag::RA)
    }

    fn cached(
        &self,
        name: Name<'_>,
        rtype: Type,
        now: u32,
    ) -> Option<Result<Vec<Rc<Step>>, ExtendedError>> {
        let mut steps: Vec<Rc<Step>> = Vec::new();
        while let Some(next) = next_name(name, &steps).filter(|_| steps.len() <= MAX_CNAMES) {
            let Some(step) = self.steps.get(&CacheKey::new(next, rtype), now) else {
                break;
            };
            steps.push(step);
        }
        match next_name(name, &steps) {
            None => Some(Ok(steps)),
            Some(_) => self.failures.get(&CacheKey::new(name, rtype), now).map(Err),
        }
    }

    async fn resolve(&self, name: Name<'_>, rtype: Type) -> Result<Vec<Rc<Step>>, ExtendedError> {
        let (mut steps, mut work) =
            (Vec::new(), Work::new(self.runtime.now(), self.settings.expected_delay));
        while let Some(next) = next_name(name, &steps) {
            if steps.len() > MAX_CNAMES {
                return Err(ExtendedError::LOOP);
            }
            let step = self.step(next, rtype, &mut work).await?;
            steps.push(step);
        }
        Ok(steps)
    }

    fn write(
        &self,
        query: &Query<'_>,
        steps: Result<Vec<Rc<Step>>, ExtendedError>,
        mut writer: ResponseWriter<'_>,
        now: u32,
        out: &mut Vec<u8>,
    ) {
        let steps = match steps {
            Ok(steps) => steps,
            Err(reason) => {
                self.counters.add(Counter::Failed, 1);
                return writer.fail(query, Rcode::SERVFAIL, reason, out);
            }
        };
        match steps.iter().fold(Security::Secure, |all, step| all.and(step.security)) {
            Security::Secure => {
                self.counters.add(Counter::Secure, 1);
                // AD goes only to a client that understands it (RFC 6840 §5.8).
                writer.flags |= if query.dnssec_ok() || query.has(flag::AD) { flag::AD } else { 0 };
            }
            Security::Insecure(reason) => {
                self.counters.add(Counter::Insecure, 1);
                writer.reason = reason;
            }
            Security::Bogus(reason) => {
                self.counters.add(Counter::Bogus, 1);
                if !query.has(flag::CD) {
                    return writer.fail(query, Rcode::SERVFAIL, reason, out);
                }
                writer.reason = Some(reason);
            }
        }
        writer.rcode = steps.last().map_or(Rcode::SERVFAIL, |step| step.data.rcode);
        let dnssec = query.dnssec_ok();
        let answers = steps.iter().flat_map(|step| {
            step.data
                .answer
                .iter()
                .map(move |set| outgoing(Section::Answer, set, step, now, dnssec))
        });
        let authority = steps.iter().enumerate().flat_map(|(at, step)| {
            let earlier = steps[..at].iter().flat_map(|step| &step.data.authority);
            let is_sent = move |set: &&ReceivedRrSet| {
                (dnssec || set.records.rtype == Type::SOA)
                    && !earlier.clone().any(|it| it.is(set.owner.name(), set.records.rtype))
            };
            let sets = step.data.authority.iter().filter(is_sent);
            sets.map(move |set| outgoing(Section::Authority, set, step, now, dnssec))
        });
        let is_whole = writer.write(query, answers.chain(authority), out);
        self.counters.add(Counter::Truncated, (!is_whole).into());
    }
}

fn next_name<'a>(name: Name<'a>, steps: &'a [Rc<Step>]) -> Option<Name<'a>> {
    steps.last().map_or(Some(name), |step| step.data.cname_target.as_ref().map(|it| it.name()))
}

fn outgoing<'a>(
    section: Section,
    set: &'a ReceivedRrSet,
    step: &Step,
    now: u32,
    dnssec: bool,
) -> OutgoingRrSet<'a> {
    OutgoingRrSet {
        section,
        owner: set.owner.name(),
        records: &set.records,
        signatures: set.signatures.as_ref().filter(|_| dnssec),
        ttl: step.expires.saturating_sub(now),
        is_required: true,
    }
}
