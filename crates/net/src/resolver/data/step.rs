//! One step of an answer: what one zone says about one name and type.

use std::net::IpAddr;

use dnsgauge_sk::SkCut;
use dnsgauge_wire::{Name, NameBuf, Rcode, ReceivedRrSet, Response, RrSet, Type};

use super::security::Security;

/// Nothing is cached for longer than this, in seconds.
pub const MAX_TTL: u32 = 86_400;

const MAX_NEGATIVE_TTL: u32 = 3600;

/// Failures are cached for this many seconds (RFC 9520 §3.2).
pub const FAILURE_TTL: u32 = 5;

/// Limits the NSEC and NSEC3 RRsets of one response, since each must be verified. No proof needs
/// more than three.
const MAX_PROOFS: usize = 8;

/// A step as it is cached, after validation.
pub struct Step {
    pub data: StepData,
    pub security: Security,
    /// For a DS query, what the parent said under its SK-DNSSEC MAC.
    pub sk_cut: Option<SkCut>,
    pub expires: u32,
}

/// The part of a response that is relevant to the question and within the zone's bailiwick.
#[derive(Clone)]
pub struct StepData {
    pub rcode: Rcode,
    /// The RRset that was asked for, or a CNAME, or a DNAME and its synthesised CNAME.
    pub answer: Vec<ReceivedRrSet>,
    /// The SOA of a negative response, and any NSEC and NSEC3 records.
    pub authority: Vec<ReceivedRrSet>,
    /// The name that the next step resolves.
    pub cname_target: Option<NameBuf>,
}

impl StepData {
    /// Keeps only the first link of a CNAME chain. The rest is asked of its own zone, which alone
    /// is authoritative for it (RFC 2181 §5.4.1).
    pub fn of(response: Response, zone: Name<'_>, name: Name<'_>, rtype: Type) -> Self {
        let Response { mut rcode, mut answer, mut authority, .. } = response;
        let is_above = |set: &ReceivedRrSet| {
            name.is_within(set.owner.name()) && set.owner.name().is_within(zone)
        };
        let is_dname = |set: &ReceivedRrSet| {
            set.records.rtype == Type::DNAME && is_above(set) && set.owner.name() != name
        };
        let mut cname_target = None;
        if let Some(at) = answer.iter().position(is_dname) {
            answer = vec![answer.swap_remove(at)];
            let ReceivedRrSet { owner, records, .. } = &answer[0];
            cname_target =
                records.target().and_then(|target| name.replace_suffix(owner.name(), target));
            let made = cname_target
                .as_ref()
                .map(|to| RrSet::new(Type::CNAME, records.ttl, [to.name().wire()]));
            rcode = if made.is_some() { Rcode::NOERROR } else { Rcode::YXDOMAIN };
            answer.extend(made.map(|records| ReceivedRrSet {
                owner: name.to_buf(),
                records,
                signatures: None,
            }));
            cname_target = cname_target.filter(|_| rtype != Type::CNAME);
        } else {
            let is_asked = |set: &ReceivedRrSet| {
                set.is(name, rtype)
                    || rtype == Type::ANY
                        && set.owner.name() == name
                        && set.records.rtype != Type::RRSIG
            };
            if answer.iter().any(is_asked) {
                answer.retain(is_asked);
            } else {
                answer.retain(|set| set.is(name, Type::CNAME));
                cname_target =
                    answer.first().and_then(|set| set.records.target()).map(Name::to_buf);
            }
            if !answer.is_empty() || rcode == Rcode::YXDOMAIN {
                rcode = Rcode::NOERROR;
            }
        }
        let is_expanded =
            |set: &ReceivedRrSet| set.rrsigs().any(|it| it.labels() < set.owner.name().labels());
        let needs_proof = answer.is_empty() || answer.iter().any(is_expanded);
        authority.retain(|set| match set.records.rtype {
            Type::SOA => answer.is_empty() && is_above(set),
            Type::NSEC | Type::NSEC3 => needs_proof && set.owner.name().is_within(zone),
            _ => false,
        });
        authority.truncate(1 + MAX_PROOFS);
        Self { rcode, answer, authority, cname_target }
    }

    /// How long the data may be cached. A negative response without an SOA may not be
    /// (RFC 2308 §5).
    pub fn ttl(&self) -> u32 {
        let soa = self.authority.iter().find(|set| set.records.rtype == Type::SOA);
        let most = match soa {
            Some(soa) => soa.records.negative_ttl().min(MAX_NEGATIVE_TTL),
            None if self.answer.is_empty() && self.authority.is_empty() => 0,
            None => MAX_TTL,
        };
        self.sets().map(|set| set.records.ttl).fold(most, u32::min)
    }

    /// The addresses in the answer.
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        let sets = self.answer.iter().map(|set| &set.records);
        sets.flat_map(|set| set.records().filter_map(|data| address(set.rtype, data)))
    }

    pub fn sets(&self) -> impl Iterator<Item = &ReceivedRrSet> {
        self.answer.iter().chain(&self.authority)
    }
}

/// Estimates the memory that a step with these RRsets takes.
pub fn bytes_of<'a>(sets: impl Iterator<Item = &'a ReceivedRrSet>) -> usize {
    let bytes = |set: &ReceivedRrSet| {
        let all = [&set.records].into_iter().chain(&set.signatures);
        2 * size_of::<ReceivedRrSet>()
            + all.map(|it| it.wire_bytes(set.owner.name())).sum::<usize>()
    };
    size_of::<Step>() + sets.map(bytes).sum::<usize>()
}

/// Reads the data of an A or AAAA record.
pub fn address(rtype: Type, data: &[u8]) -> Option<IpAddr> {
    match rtype {
        Type::A => <[u8; 4]>::try_from(data).ok().map(Into::into),
        Type::AAAA => <[u8; 16]>::try_from(data).ok().map(Into::into),
        _ => None,
    }
}
