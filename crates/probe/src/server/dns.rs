//! Answering resolvers, within the limits.

use std::net::IpAddr;
use std::time::Duration;

use dnsgauge_net::sockets::Responder;
use dnsgauge_wire::{
    ExtendedError, OutgoingRrSet, Query, Rcode, ResponseWriter, RrSet, Transport, Type,
    USUAL_UDP_LIMIT, Validity, flag,
};

use super::campaign::Server;
use super::limits::Bucket;
use super::state::Channel;
use super::zones::UnsignedAnswer;
use crate::{EventKind, Label, TrialId};

/// Users' resolvers may have clocks that are this far off.
const CLOCK_SKEW: u32 = 86_400;

/// One case may spend an eighth of the time on signing, and all cases together half. UDP and TCP
/// are limited separately.
const SIGNING_PERIODS: [u32; 2] = [8, 2];

/// The signing time that one case, and all cases, may use in a burst.
const SIGNING_BURSTS: [Duration; 2] = [Duration::from_secs(4), Duration::from_secs(8)];

/// A trial takes four signatures, which must fit one case's burst however slow they are.
const MAX_CHARGES: [Duration; 2] = [Duration::from_secs(1), Duration::MAX];

impl Responder for Server {
    fn answer(
        &self,
        message: &[u8],
        client: IpAddr,
        transport: Transport,
        out: &mut Vec<u8>,
    ) -> bool {
        let writer = ResponseWriter::new(transport, USUAL_UDP_LIMIT, 0);
        match Query::read(message) {
            None => return false,
            Some(Err(rejected)) => writer.refuse(rejected, out),
            Some(Ok(query)) if !query.name.is_within(self.zones.origin.name()) => {
                writer.fail(&query, Rcode::REFUSED, ExtendedError::NOT_AUTHORITATIVE, out);
            }
            Some(Ok(query)) if query.rtype == Type::RRSIG => {
                writer.fail(&query, Rcode::REFUSED, ExtendedError::NOT_SUPPORTED, out)
            }
            Some(Ok(query)) => {
                self.answer_query(&query, client, ResponseWriter { flags: flag::AA, ..writer }, out)
            }
        }
        true
    }
}

impl Server {
    fn answer_query(
        &self,
        query: &Query<'_>,
        client: IpAddr,
        writer: ResponseWriter<'_>,
        out: &mut Vec<u8>,
    ) {
        let is_tcp = writer.transport == Transport::Tcp;
        let channel = if is_tcp { Channel::Tcp } else { Channel::Udp };
        let text = self
            .zones
            .child(query.name)
            .map(|it| String::from_utf8_lossy(it.first_label()).to_ascii_lowercase());
        let label = text.as_deref().and_then(|text| self.zones.label(text));
        if self.admits(channel, label.map(|it| it.0), client, 1) {
            if let Some(Label(trial, subject)) = label {
                let edns_size = query.edns.map_or(0, |edns| edns.udp_limit);
                self.record(
                    trial,
                    client,
                    EventKind::Dns { subject, rtype: query.rtype, is_tcp, edns_size },
                );
            }
            let seen = || label.map(|label| self.seen(label.0)).unwrap_or_default();
            let answer = self.zones.unsigned_answer(query, label.map(|it| it.1), seen);
            if self
                .write(query, &answer, ResponseWriter { rcode: answer.rcode, ..writer }, label, out)
                .is_some()
            {
                return;
            }
        }
        label.iter().for_each(|label| self.note_rate_limited(label.0, client));
        if is_tcp {
            ResponseWriter { flags: 0, ..writer }.fail(
                query,
                Rcode::SERVFAIL,
                ExtendedError::TOO_MANY_REQUESTS,
                out,
            );
        } else {
            truncate(query, writer, out);
        }
    }

    /// Signs and writes a response. Returns `None` if the time for signing is used up.
    fn write(
        &self,
        query: &Query<'_>,
        answer: &UnsignedAnswer<'_>,
        writer: ResponseWriter<'_>,
        label: Option<Label<'_>>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        // Try with dummy signatures first, so that a response that will be truncated is not signed.
        if !write_parts(query, answer, &self.sign(query, answer, false)?, writer, out) {
            if writer.transport == Transport::Udp {
                truncate(query, writer, out);
            }
        } else if let Some(case) = answer.signer.filter(|_| query.dnssec_ok()) {
            let (start, channel) =
                ((self.clock)(), usize::from(writer.transport == Transport::Tcp));
            let index = self
                .zones
                .cases
                .iter()
                .position(|it| std::ptr::eq(it, case))
                .unwrap_or(self.zones.cases.len());
            let each_bucket = |visit: &mut dyn FnMut(&mut Bucket, usize)| {
                let mut state = self.state();
                visit(&mut state.pool(label.map(|it| it.0)).signing[index][channel], 0);
                visit(&mut state.signing[channel], 1);
            };
            let mut has_room = true;
            each_bucket(&mut |bucket, at| {
                has_room &= bucket.has_room(start, SIGNING_BURSTS[at] * SIGNING_PERIODS[at])
            });
            let signatures = has_room.then(|| self.sign(query, answer, true))?;
            let cost = (self.clock)().saturating_sub(start);
            each_bucket(&mut |bucket, at| {
                bucket.spend(start, cost.min(MAX_CHARGES[at]) * SIGNING_PERIODS[at])
            });
            write_parts(query, answer, &signatures?, writer, out);
        }
        Some(())
    }

    /// The RRSIGs of each RRset, real or only of the right size.
    fn sign(
        &self,
        query: &Query<'_>,
        answer: &UnsignedAnswer<'_>,
        is_real: bool,
    ) -> Option<Vec<RrSet>> {
        let Some(case) = answer.signer.filter(|_| query.dnssec_ok()) else {
            return Some(Vec::new());
        };
        let now = (self.clock)().as_secs() as u32;
        let validity = Validity {
            inception: now.wrapping_sub(CLOCK_SKEW),
            expiration: now.wrapping_add(2 * CLOCK_SKEW),
            jitter: 0,
        };
        // A signature made for another owner name is well-formed but wrong. The DNSKEY RRset stays
        // valid, so that validation gets as far as the answer.
        let neighbour = self.zones.origin.name().child(b"x")?;
        let signatures = answer.sets.iter().map(|(_, owner, set)| {
            let is_wrong = answer.is_badly_signed && set.rtype != Type::DNSKEY;
            let signed = is_real.then(|| if is_wrong { neighbour.name() } else { *owner });
            case.sign(answer.zone, *owner, signed, set, validity).ok()
        });
        signatures.collect()
    }

    /// What the server has seen of a trial, for a client that cannot see it from its side.
    fn seen(&self, trial: TrialId) -> Vec<String> {
        let trial = self.state().trial(trial).cloned().unwrap_or_default();
        let mut lines = vec![format!("edns {}", trial.edns_size)];
        lines.extend(trial.is_limited().then(|| "limited".into()));
        for (at, case) in self.zones.cases.iter().enumerate() {
            lines.extend(trial.used_tcp(at).then(|| format!("tcp {}", case.name)));
            lines.extend(trial.fetched_keys(at).then(|| format!("keys {}", case.name)));
        }
        lines
    }
}

/// Sends an empty truncated response. It is no larger than the query, and so useless for
/// amplification.
fn truncate(query: &Query<'_>, writer: ResponseWriter<'_>, out: &mut Vec<u8>) {
    ResponseWriter { flags: writer.flags | flag::TC, ..writer }.write(query, [], out);
}

fn write_parts(
    query: &Query<'_>,
    answer: &UnsignedAnswer<'_>,
    signatures: &[RrSet],
    writer: ResponseWriter<'_>,
    out: &mut Vec<u8>,
) -> bool {
    let parts =
        answer.sets.iter().enumerate().map(|(at, (section, owner, records))| OutgoingRrSet {
            section: *section,
            owner: *owner,
            records,
            signatures: signatures.get(at),
            ttl: records.ttl,
            is_required: true,
        });
    writer.write(query, parts, out)
}
