//! Answering resolvers, within the limits.

use std::net::IpAddr;
use std::time::Duration;

use dnsgauge_net::sockets::Responder;
use dnsgauge_wire::{
    ExtendedError, OutgoingRrSet, Query, Rcode, ResponseWriter, RrSet, Transport, Type,
    USUAL_UDP_LIMIT, Validity, flag,
};

use super::limits::Bucket;
use super::zones::Draft;
use super::{Door, Server};
use crate::{Label, TrialId, What};

/// Users' resolvers may have clocks that are this far off.
const CLOCK_SKEW: u32 = 86_400;

/// Over UDP and TCP each, one case may sign for an eighth of the time and all for half of it.
const SIGNING_PERIODS: [u32; 2] = [8, 2];

/// And for this long at once.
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
        let reply = ResponseWriter::new(transport, USUAL_UDP_LIMIT, 0);
        match Query::read(message) {
            None => return false,
            Some(Err(refusal)) => reply.refuse(refusal, out),
            Some(Ok(query)) if !query.name.is_within(self.zones.origin.name()) => {
                reply.fail(&query, Rcode::REFUSED, ExtendedError::NOT_AUTHORITATIVE, out);
            }
            Some(Ok(query)) if query.rtype == Type::RRSIG => {
                reply.fail(&query, Rcode::REFUSED, ExtendedError::NOT_SUPPORTED, out)
            }
            Some(Ok(query)) => {
                self.answer_query(&query, client, ResponseWriter { flags: flag::AA, ..reply }, out)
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
        reply: ResponseWriter<'_>,
        out: &mut Vec<u8>,
    ) {
        let is_tcp = reply.transport == Transport::Tcp;
        let door = if is_tcp { Door::Tcp } else { Door::Udp };
        let text = self
            .zones
            .child(query.name)
            .map(|it| String::from_utf8_lossy(it.first_label()).to_ascii_lowercase());
        let label = text.as_deref().and_then(|text| self.zones.label(text));
        if self.admits(door, label.map(|it| it.0), client, 1) {
            if let Some(Label(trial, subject)) = label {
                let edns_size = query.edns.map_or(0, |edns| edns.udp_limit);
                self.record(
                    trial,
                    client,
                    What::Dns { subject, rtype: query.rtype, is_tcp, edns_size },
                );
            }
            let seen = || label.map(|label| self.seen(label.0)).unwrap_or_default();
            let draft = self.zones.draft(query, label.map(|it| it.1), seen);
            if self
                .write(query, &draft, ResponseWriter { rcode: draft.rcode, ..reply }, label, out)
                .is_some()
            {
                return;
            }
        }
        label.iter().for_each(|label| self.spoil(label.0, client));
        if is_tcp {
            ResponseWriter { flags: 0, ..reply }.fail(
                query,
                Rcode::SERVFAIL,
                ExtendedError::TOO_MANY_REQUESTS,
                out,
            );
        } else {
            truncate(query, reply, out);
        }
    }

    /// None if there is no time left for signing.
    fn write(
        &self,
        query: &Query<'_>,
        draft: &Draft<'_>,
        reply: ResponseWriter<'_>,
        label: Option<Label<'_>>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        // What will not fit is not signed.
        if !write_parts(query, draft, &self.sign(query, draft, false)?, reply, out) {
            if reply.transport == Transport::Udp {
                truncate(query, reply, out);
            }
        } else if let Some(case) = draft.signer.filter(|_| query.dnssec_ok()) {
            let (start, door) = ((self.clock)(), usize::from(reply.transport == Transport::Tcp));
            let place = self
                .zones
                .cases
                .iter()
                .position(|it| std::ptr::eq(it, case))
                .unwrap_or(self.zones.cases.len());
            let each_bucket = |visit: &mut dyn FnMut(&mut Bucket, usize)| {
                let mut state = self.state();
                visit(&mut state.lane(label.map(|it| it.0)).signing[place][door], 0);
                visit(&mut state.signing[door], 1);
            };
            let mut has_room = true;
            each_bucket(&mut |bucket, at| {
                has_room &= bucket.has_room(start, SIGNING_BURSTS[at] * SIGNING_PERIODS[at])
            });
            let signatures = has_room.then(|| self.sign(query, draft, true))?;
            let cost = (self.clock)().saturating_sub(start);
            each_bucket(&mut |bucket, at| {
                bucket.spend(start, cost.min(MAX_CHARGES[at]) * SIGNING_PERIODS[at])
            });
            write_parts(query, draft, &signatures?, reply, out);
        }
        Some(())
    }

    /// The RRSIGs of each RRset, real or only of the right size.
    fn sign(&self, query: &Query<'_>, draft: &Draft<'_>, is_real: bool) -> Option<Vec<RrSet>> {
        let Some(case) = draft.signer.filter(|_| query.dnssec_ok()) else {
            return Some(Vec::new());
        };
        let now = (self.clock)().as_secs() as u32;
        let validity = Validity {
            inception: now.wrapping_sub(CLOCK_SKEW),
            expiration: now.wrapping_add(2 * CLOCK_SKEW),
            jitter: 0,
        };
        // A signature for a neighbour is well-formed and wrong. The keys stay valid, so that
        // validation gets as far as the answer.
        let neighbour = self.zones.origin.name().child(b"x")?;
        let signatures = draft.sets.iter().map(|(_, owner, set)| {
            let is_wrong = draft.is_badly_signed && set.rtype != Type::DNSKEY;
            let signed = is_real.then(|| if is_wrong { neighbour.name() } else { *owner });
            case.sign(draft.zone, *owner, signed, set, validity).ok()
        });
        signatures.collect()
    }

    /// What `probe resolver` cannot see from its side.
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

/// The reply is no larger than the query, and so of no use for an attack on a forged source.
fn truncate(query: &Query<'_>, reply: ResponseWriter<'_>, out: &mut Vec<u8>) {
    ResponseWriter { flags: reply.flags | flag::TC, ..reply }.write(query, [], out);
}

fn write_parts(
    query: &Query<'_>,
    draft: &Draft<'_>,
    signatures: &[RrSet],
    reply: ResponseWriter<'_>,
    out: &mut Vec<u8>,
) -> bool {
    let parts =
        draft.sets.iter().enumerate().map(|(at, (section, owner, records))| OutgoingRrSet {
            section: *section,
            owner: *owner,
            records,
            signatures: signatures.get(at),
            ttl: records.ttl,
            is_required: true,
        });
    reply.write(query, parts, out)
}
