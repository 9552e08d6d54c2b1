//! Asks each address of a zone, as a validating resolver would.
//!
//! Every address gets up to four queries, which show whether it serves the zone, whether TCP works,
//! and how it builds and truncates responses. Only the first of those that do so alike is asked
//! all questions.

use std::net::{IpAddr, SocketAddr};

use dnsgauge_wire::{Edns, Name, NameBuf, Rcode, Section, Type, USUAL_UDP_LIMIT, flag};
use serde::Serialize;

use crate::client::{Client, DNS_PORT, Style};
use crate::fault::{Fault, NoReply};
use crate::lookup::Delegation;
use crate::question::{Question, Topic};
use crate::reply::Reply;

/// The most addresses of one zone that are asked.
pub const MAX_ADDRESSES: usize = 32;

/// Smaller EDNS buffer sizes count as this (RFC 6891 §6.2.3).
const LEAST_UDP_LIMIT: usize = 512;

/// More servers than these are counted in a message, and not named.
const MOST_NAMED: usize = 4;

/// What an address does with a query for the zone.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ServerStatus {
    /// It answers with authority.
    #[error("answers")]
    Answers,
    /// It responds, but does not serve the zone.
    #[error("is lame")]
    Lame,
    /// It does not know EDNS, without which it cannot send signatures.
    #[error("lacks EDNS")]
    NoEdns,
    /// Nothing listens on its UDP port.
    #[error("has its port closed")]
    PortClosed,
    /// It does not respond over UDP.
    #[error("times out")]
    Timeout,
    /// This machine has no route to it.
    #[error("has no route from here")]
    NoRoute,
    /// The name has no address that a server could have.
    #[error("has no usable address")]
    NoAddress,
    /// The addresses of the name could not be looked up.
    #[error("could not be looked up")]
    LookupFailed,
    /// A limit on addresses, queries or time was reached first.
    #[error("was not asked")]
    NotAsked,
}

/// One address of a name server.
#[derive(Clone, Debug)]
pub struct Server {
    /// The name in the NS RRset.
    pub name: NameBuf,
    /// The address, if it has one.
    pub address: Option<IpAddr>,
    /// What it does over UDP.
    pub status: ServerStatus,
    /// Whether TCP works, if that is known.
    pub tcp: Option<Result<(), NoReply>>,
    /// The index of the sample that stands for it, if it answers.
    pub sample: Option<usize>,
}

/// The responses to one question.
#[derive(Clone, Debug)]
pub struct Answer {
    /// What the question stands for.
    pub topic: Topic,
    /// The question.
    pub question: Question,
    /// The response over UDP.
    pub udp: Reply,
    /// The response over TCP, if that works.
    pub tcp: Option<Reply>,
}

/// All answers of one address.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The address.
    pub address: IpAddr,
    /// Its answers, of which the first is the SOA.
    pub answers: Vec<Answer>,
    /// Answers to a long missing name, which show how it truncates.
    pub probes: Vec<Answer>,
    /// The questions that got no answer.
    pub unanswered: Vec<Question>,
}

/// What a zone's servers answered.
#[derive(Clone, Debug)]
pub struct Survey {
    /// Each address, by the name of its server.
    pub servers: Vec<Server>,
    /// One sample for each way of answering. There is at least one.
    pub samples: Vec<Sample>,
}

/// The size, the UDP limit and the order of the authority section of a response.
type Shape = (usize, Option<u16>, Vec<Type>);

impl ServerStatus {
    /// Whether resolvers elsewhere may get answers from it, although this machine did not.
    pub fn is_unseen(self) -> bool {
        matches!(self, Self::Timeout | Self::NoRoute | Self::LookupFailed | Self::NotAsked)
    }
}

impl Answer {
    /// The fullest response, unless only a truncated one came.
    pub fn whole(&self) -> Option<&Reply> {
        self.tcp.as_ref().or(Some(&self.udp)).filter(|reply| !reply.is_truncated())
    }
}

impl Sample {
    fn shapes(&self) -> Vec<Shape> {
        let shape = |Answer { udp, .. }: &Answer| {
            let authority = udp.records().filter(|it| it.0 == Section::Authority).map(|it| it.2);
            (udp.message.len(), udp.response.edns.map(|it| it.udp_limit), authority.collect())
        };
        self.answers.iter().chain(&self.probes).map(shape).collect()
    }
}

impl Client<'_> {
    /// Asks the servers of the zone `origin`. `name` is the name in it that the user gave.
    pub fn survey(
        &mut self,
        origin: Name<'_>,
        name: Name<'_>,
        delegation: &Delegation,
    ) -> Result<Survey, Fault> {
        let mut servers = listed(delegation);
        // IPv4 goes first, so that a broken path over IPv6 cannot use up the time.
        let waiting = servers.iter_mut().filter_map(|server| Some((server.address?, server)));
        let mut waiting =
            Vec::from_iter(waiting.filter(|it| it.1.status == ServerStatus::NotAsked));
        waiting.sort_by_key(|it| it.0.is_ipv6());
        // With each sample, the shapes of its first answers, and whether it was also asked over TCP.
        let mut samples: Vec<(Sample, Vec<Shape>, bool)> = Vec::new();
        for (address, server) in waiting.into_iter().take(MAX_ADDRESSES) {
            let mut visit = Visit { client: self, address: (address, DNS_PORT).into(), tcp: None };
            match visit.first_questions(origin) {
                Ok(mut sample) => {
                    let (shapes, has_tcp) = (sample.shapes(), visit.has_tcp());
                    let at = samples.iter().position(|it| it.1 == shapes).unwrap_or(samples.len());
                    if samples.get(at).is_none_or(|known| has_tcp && !known.2) {
                        visit.other_questions(origin, name, &mut sample);
                        let entry = (sample, shapes, visit.has_tcp());
                        samples.splice(at..samples.len().min(at + 1), [entry]);
                    }
                    (server.status, server.sample) = (ServerStatus::Answers, Some(at));
                }
                Err(status) => server.status = status,
            }
            server.tcp = visit.tcp;
        }
        if samples.is_empty() {
            return Err(why_none_answers(origin, &servers));
        }
        Ok(Survey { servers, samples: samples.into_iter().map(|it| it.0).collect() })
    }
}

/// The queries to one address.
struct Visit<'a, 'b> {
    client: &'a mut Client<'b>,
    address: SocketAddr,
    tcp: Option<Result<(), NoReply>>,
}

impl Visit<'_, '_> {
    fn first_questions(&mut self, origin: Name<'_>) -> Result<Sample, ServerStatus> {
        let soa = self.soa(origin)?;
        let (address, answers) = (self.address.ip(), vec![soa]);
        let mut sample = Sample { address, answers, probes: Vec::new(), unanswered: Vec::new() };
        let Some(missing) = Question::missing_name(origin) else { return Ok(sample) };
        match self.over_udp(Topic::MissingName, &missing, USUAL_UDP_LIMIT) {
            Some(answer) => {
                sample.probes.extend(self.provoke_truncation(&answer));
                sample.answers.push(answer);
            }
            None => sample.unanswered.push(missing),
        }
        Ok(sample)
    }

    /// Over TCP a server sends all its optional records, which UDP may not have room for.
    fn other_questions(&mut self, origin: Name<'_>, name: Name<'_>, sample: &mut Sample) {
        for (topic, question) in Question::others(origin, name) {
            match self.over_udp(topic, &question, USUAL_UDP_LIMIT) {
                Some(answer) => sample.answers.push(answer),
                None => sample.unanswered.push(question),
            }
        }
        for answer in sample.answers.iter_mut().skip(1).chain(&mut sample.probes) {
            if self.has_tcp() {
                answer.tcp = self.over_tcp(&answer.question);
            }
        }
        // Some servers advertise 512 bytes and send more.
        let stated = sample.answers[0].udp.response.edns.map_or(0, |it| it.udp_limit);
        let long = sample.probes.first().filter(|_| stated < USUAL_UDP_LIMIT);
        let long = long.and_then(|it| self.over_udp(it.topic, &it.question, USUAL_UDP_LIMIT));
        sample.probes.extend(long);
    }

    fn soa(&mut self, origin: Name<'_>) -> Result<Answer, ServerStatus> {
        let question = Question::new(origin, Type::SOA);
        let udp = match self.client.over_udp(self.address, &question, style(USUAL_UDP_LIMIT)) {
            Ok(reply) => reply,
            Err(NoReply::Timeout) => return Err(ServerStatus::Timeout),
            Err(NoReply::NoRoute) => return Err(ServerStatus::NoRoute),
            Err(NoReply::NotAsked) => return Err(ServerStatus::NotAsked),
            Err(_) => return Err(ServerStatus::PortClosed),
        };
        let serves = |reply: &Reply| {
            let has_soa = reply.response.answer.iter().any(|set| set.is(origin, Type::SOA));
            reply.is_answer() && (reply.is_truncated() || has_soa && reply.response.has(flag::AA))
        };
        let lacks_edns = udp.response.edns.is_none() && !udp.is_truncated();
        if lacks_edns && (serves(&udp) || udp.response.rcode == Rcode::FORMERR) {
            return Err(ServerStatus::NoEdns);
        } else if !serves(&udp) {
            return Err(ServerStatus::Lame);
        }
        let tcp = self.over_tcp(&question);
        if udp.is_truncated() && tcp.as_ref().is_some_and(|reply| !serves(reply)) {
            return Err(ServerStatus::Lame);
        }
        Ok(Answer { topic: Topic::Apex, question, udp, tcp })
    }

    /// Asks for a missing name again, with an EDNS buffer size just below that of its response. The
    /// name is made so long that this size is at least 512 bytes, which takes a signed zone.
    fn provoke_truncation(&mut self, missing: &Answer) -> Option<Answer> {
        let size = missing.whole()?.message.len();
        let question = missing.question.lengthened((LEAST_UDP_LIMIT + 1).saturating_sub(size));
        let length = |question: &Question| question.name.name().wire().len();
        let limit = size + length(&question) - length(&missing.question) - 1;
        let is_possible = (LEAST_UDP_LIMIT..=USUAL_UDP_LIMIT.into()).contains(&limit);
        is_possible.then(|| self.over_udp(missing.topic, &question, limit as u16))?
    }

    fn over_udp(&mut self, topic: Topic, question: &Question, edns_size: u16) -> Option<Answer> {
        let udp = self.client.over_udp(self.address, question, style(edns_size));
        let udp = udp.ok().filter(Reply::is_answer)?;
        Some(Answer { topic, question: question.clone(), udp, tcp: None })
    }

    /// TCP works only if every query over it is answered.
    fn over_tcp(&mut self, question: &Question) -> Option<Reply> {
        let reply = match self.client.over_tcp(self.address, question, style(USUAL_UDP_LIMIT)) {
            Err(NoReply::NotAsked) => return None,
            Ok(reply) if !reply.is_answer() || reply.is_truncated() => Err(NoReply::Unusable),
            reply => reply,
        };
        self.tcp = Some(reply.as_ref().map(|_| ()).map_err(|cause| *cause));
        reply.ok()
    }

    fn has_tcp(&self) -> bool {
        self.tcp == Some(Ok(()))
    }
}

/// RD is clear and DO is set, as in a validating resolver's queries.
fn style(edns_size: u16) -> Style {
    Style { flags: 0, edns: Edns::new(edns_size, true) }
}

/// One entry for each address, and one for each name that lacks some.
fn listed(delegation: &Delegation) -> Vec<Server> {
    let (mut servers, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for (name, addresses, is_complete) in &delegation.servers {
        let server = |address, status| Server {
            name: name.clone(),
            address,
            status,
            tcp: None,
            sample: None,
        };
        for &address in addresses.iter().filter(|&&address| seen.insert(address)) {
            let is_usable = can_be_a_server(address);
            let status = if is_usable { ServerStatus::NotAsked } else { ServerStatus::NoAddress };
            servers.push(server(Some(address), status));
        }
        if !is_complete {
            servers.push(server(None, ServerStatus::LookupFailed));
        } else if addresses.is_empty() {
            servers.push(server(None, ServerStatus::NoAddress));
        }
    }
    servers
}

/// The zone chooses these addresses, so it must not send queries to a whole network or a link.
fn can_be_a_server(address: IpAddr) -> bool {
    let is_of_link = match address {
        IpAddr::V4(it) => it.is_broadcast() || it.is_link_local(),
        IpAddr::V6(it) => it.is_unicast_link_local(),
    };
    !(is_of_link || address.is_unspecified() || address.is_multicast())
}

fn why_none_answers(origin: Name<'_>, all: &[Server]) -> Fault {
    let named =
        all.iter().take(MOST_NAMED).map(|Server { name, address, status, .. }| match address {
            Some(address) => format!("{name} ({address}) {status}"),
            None => format!("{name} {status}"),
        });
    let rest = (all.len() > MOST_NAMED).then(|| format!("and {} more", all.len() - MOST_NAMED));
    let (zone, servers) = (origin.to_buf(), Vec::from_iter(named.chain(rest)).join(", "));
    let has = |status| all.iter().any(|server| server.status == status);
    match all.iter().all(|server| server.status == ServerStatus::NoAddress) {
        true => Fault::NoServers(zone),
        false if has(ServerStatus::Lame) => Fault::Lame { zone, servers },
        false if has(ServerStatus::NoEdns) => Fault::NoEdns { zone, servers },
        false => Fault::NoServerAnswers { zone, servers },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unicast_addresses_beyond_the_link_are_asked() {
        let can = |text: &str| can_be_a_server(text.parse().unwrap());
        assert!(["192.0.2.1", "2001:db8::1"].into_iter().all(can));
        let others = ["0.0.0.0", "::", "224.0.0.251", "ff02::fb", "255.255.255.255", "169.254.0.1"];
        assert!(!others.into_iter().chain(["fe80::1"]).any(can));
    }
}
