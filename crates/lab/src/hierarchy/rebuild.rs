//! Zones and questions from the messages of a capture.

use std::collections::HashMap;

use dnsgauge_wire::{Edns, Name, NameBuf, Query, Response, Transport, Type, USUAL_UDP_LIMIT, flag};

use super::sorter::ZoneSorter;
use super::zones::Hierarchy;
use crate::{LabError, Question};

const MAX_EXCHANGES: usize = 500_000;

/// Gathers what a capture shows.
#[derive(Default)]
pub struct Rebuilder {
    /// The EDNS of queries, by conversation and ID.
    queries: HashMap<(u64, u16), Option<Edns>>,
    /// The indexes of exchanges that await a retry over TCP, by client and question.
    truncated: HashMap<(u64, NameBuf, Type), usize>,
    exchanges: Vec<(Question, Option<Response>)>,
    /// Responses that could not be read, or that answer no ordinary query.
    skipped: u64,
}

/// A capture, ready to be run again.
pub struct Rebuilt {
    /// What its zones are known to hold.
    pub hierarchy: Hierarchy,
    /// Its questions. Those to servers name their zone.
    pub questions: Vec<Question>,
    /// Responses that could not be read, or that answer no ordinary query.
    pub skipped: u64,
    /// Responses with padding, which the lab does not add.
    pub padded: usize,
}

impl Rebuilder {
    /// Adds a message. `client` identifies the querier's address, and `conversation` both addresses
    /// and ports.
    pub fn add(&mut self, message: &[u8], transport: Transport, client: u64, conversation: u64) {
        if self.exchanges.len() > MAX_EXCHANGES {
            return;
        } else if let Some(query) = Query::read(message) {
            if self.queries.len() > MAX_EXCHANGES {
                self.queries.clear();
            }
            return self
                .queries
                .extend(query.ok().map(|query| ((conversation, query.id), query.edns)));
        }
        let is_ordinary = |it: &Response| {
            !it.has(flag::OPCODE)
                && it.question.as_ref().is_some_and(|it| !matches!(it.1, Type::AXFR | Type::IXFR))
        };
        let response = Response::read(message).filter(is_ordinary);
        let Some(((name, rtype), response)) =
            response.and_then(|it| Some((it.question.clone()?, it)))
        else {
            self.skipped += 1;
            return;
        };
        let key = (client, name.clone(), rtype);
        if let Some(at) =
            (transport == Transport::Tcp).then(|| self.truncated.remove(&key)).flatten()
        {
            self.exchanges[at].0.retries = true;
            self.exchanges[at].1 = Some(response);
            return;
        }
        let stated = response.edns.map_or(USUAL_UDP_LIMIT, |edns| edns.udp_limit);
        // Some servers advertise an EDNS buffer size of 512, and send larger responses.
        let limit = if stated <= 512 { USUAL_UDP_LIMIT } else { stated };
        let limit = limit.max(if transport == Transport::Udp { message.len() as u16 } else { 0 });
        let edns = self.queries.remove(&(conversation, response.id)).unwrap_or(response.edns);
        let edns = edns.map(|edns| Edns::new(edns.udp_limit.min(limit), edns.dnssec_ok));
        let is_truncated = response.has(flag::TC);
        if is_truncated {
            self.truncated.insert(key, self.exchanges.len());
        }
        // The root is a placeholder. The real zone is known only once all zone cuts are.
        let zone =
            (!(response.has(flag::RD) && response.has(flag::RA))).then(|| Name::ROOT.to_buf());
        self.exchanges.push((
            Question { name, rtype, edns, transport, retries: !is_truncated, zone },
            Some(response),
        ));
    }

    /// Sorts the records into zones.
    pub fn finish(mut self) -> Result<Rebuilt, LabError> {
        if !(1..=MAX_EXCHANGES).contains(&self.exchanges.len()) {
            return Err(LabError::ReplaySize(MAX_EXCHANGES));
        }
        let mut sorter = ZoneSorter::default();
        let responses = || self.exchanges.iter().flat_map(|it| &it.1);
        responses().for_each(|response| sorter.find_cuts(response));
        responses().for_each(|response| sorter.find_hidden_cut(response));
        let padded = responses().filter(|response| response.is_padded).count();
        // Servers come first, as a resolver's answers have older TTLs and often no signatures.
        let (upstream, client): (Vec<_>, Vec<_>) =
            self.exchanges.iter_mut().partition(|it| it.0.zone.is_some());
        for (question, response) in upstream.into_iter().chain(client) {
            response.take().into_iter().for_each(|response| sorter.take(question, &response));
        }
        let questions = self.exchanges.into_iter().map(|it| it.0).collect();
        Ok(Rebuilt { hierarchy: sorter.into_hierarchy(), questions, skipped: self.skipped, padded })
    }
}
