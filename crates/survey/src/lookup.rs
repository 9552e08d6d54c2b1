//! What the resolver is asked: which zone holds a name, whether it validates, and who serves it.
//!
//! All lookups but one have CD set, so that a bogus zone can be told from one that does not answer.

use std::net::{IpAddr, SocketAddr};

use dnsgauge_wire::{
    Edns, Name, NameBuf, Rcode, ReceivedRrSet, Response, RrSet, Type, USUAL_UDP_LIMIT, flag,
    types_in,
};

use crate::client::{Client, Style};
use crate::fault::{Fault, NoReply};
use crate::question::Question;
use crate::reply::Reply;

/// The most names in an NS RRset whose addresses are looked up.
const MAX_SERVER_NAMES: usize = 16;

/// Without DO, responses stay small, and so reach a client that has no TCP to its resolver.
const UNCHECKED: Style = Style {
    flags: flag::RD | flag::CD,
    edns: Edns { udp_limit: USUAL_UDP_LIMIT, dnssec_ok: false, compact_ok: false },
};

/// AD in a query asks for AD in the response (RFC 6840 §5.7).
const CHECKED: Style = Style { flags: flag::RD | flag::AD, ..UNCHECKED };

/// What the resolver makes of a zone's signatures.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Validation {
    /// It sets AD.
    Secure,
    /// It answers without AD. The zone is insecure, or the resolver does not validate.
    NotValidated,
    /// It answers only if CD is set.
    Bogus,
    /// It gave no response.
    Unknown,
}

/// A zone as the resolver sees it.
#[derive(Clone, Debug)]
pub struct Delegation {
    /// Whether it validates.
    pub validation: Validation,
    /// Its DS RRset, which may be empty. `None` if that is unknown, and for the root.
    pub ds: Option<RrSet>,
    /// The names in its NS RRset, each with its addresses, and whether both lookups succeeded.
    pub(crate) servers: Vec<(NameBuf, Vec<IpAddr>, bool)>,
}

impl Client<'_> {
    /// Finds the zone that holds a name. For a CNAME, that is the zone of its owner.
    pub fn zone_of(&mut self, name: Name<'_>) -> Result<NameBuf, Fault> {
        for candidate in name.ancestors() {
            let response = match self.require(candidate, Type::SOA) {
                // The target of a CNAME may be at fault, and not the zone that holds it.
                Err(fault @ (Fault::Unresolvable(_) | Fault::LookupTimeout(_))) => {
                    let alias = self.look_up(candidate, Type::CNAME, UNCHECKED).ok();
                    alias.filter(|it| find(it, candidate, Type::CNAME).is_some()).ok_or(fault)?
                }
                response => response?,
            };
            if find(&response, candidate, Type::CNAME).is_some() {
                // A CNAME at an apex is forbidden (RFC 1034 §3.6.2), so the zone lies above.
                continue;
            } else if find(&response, candidate, Type::SOA).is_some() {
                return Ok(candidate.to_buf());
            }
            let is_above = |it: &&ReceivedRrSet| {
                it.records.rtype == Type::SOA && candidate.is_within(it.owner.name())
            };
            let zone = response.authority.iter().find(is_above);
            let zone = zone.map(|it| it.owner.name().to_lowercase());
            if candidate == name && (response.rcode == Rcode::NXDOMAIN || self.is_nxname(name)) {
                return Err(Fault::NoSuchName { name: name.to_buf(), zone });
            } else if let Some(zone) = zone {
                return Ok(zone);
            }
        }
        Err(Fault::Unresolvable(name.to_buf()))
    }

    /// Looks up a zone's DS RRset and its servers, and whether it validates.
    pub fn delegation(&mut self, origin: Name<'_>) -> Result<Delegation, Fault> {
        let response = self.require(origin, Type::NS)?;
        let records = find(&response, origin, Type::NS).into_iter().flat_map(RrSet::records);
        let names = records.filter_map(Name::split).map(|it| it.0.to_lowercase());
        let (validation, ds) = (self.validation(origin), self.ds(origin));
        let servers = names.enumerate().map(|(index, name)| {
            let lookups = [Type::A, Type::AAAA].map(|rtype| {
                (index < MAX_SERVER_NAMES).then(|| self.addresses(name.name(), rtype)).flatten()
            });
            let is_complete = lookups.iter().all(Option::is_some);
            (name, lookups.into_iter().flatten().flatten().collect(), is_complete)
        });
        Ok(Delegation { validation, ds, servers: servers.collect() })
    }

    /// With compact denial, only the NSEC record shows that a name is missing (RFC 9824 §2).
    fn is_nxname(&mut self, name: Name<'_>) -> bool {
        let style = Style { edns: Edns::new(USUAL_UDP_LIMIT, true), ..UNCHECKED };
        let Ok(response) = self.look_up(name, Type::SOA, style) else { return false };
        response.authority.iter().any(|set| {
            let data = set.records.first();
            let bitmap = match set.records.rtype {
                Type::NSEC if set.owner.name() == name => Name::split(data).map(|it| it.1),
                Type::NSEC3 => nsec3_bitmap(data),
                _ => None,
            };
            types_in(bitmap.unwrap_or_default()).any(|rtype| rtype == Type::NXNAME)
        })
    }

    /// One SERVFAIL may be chance, so it takes two.
    fn validation(&mut self, origin: Name<'_>) -> Validation {
        for _ in 0..2 {
            match self.look_up(origin, Type::SOA, CHECKED) {
                Ok(it) if it.rcode == Rcode::SERVFAIL => {}
                Ok(it) if it.has(flag::AD) => return Validation::Secure,
                Ok(_) => return Validation::NotValidated,
                Err(_) => return Validation::Unknown,
            }
        }
        Validation::Bogus
    }

    fn ds(&mut self, origin: Name<'_>) -> Option<RrSet> {
        origin.parent()?;
        let response = self.look_up(origin, Type::DS, UNCHECKED).ok()?;
        // Only the parent can deny a DS RRset (RFC 4035 §3.1.4.1).
        let is_of_child = response.authority.iter().any(|set| set.is(origin, Type::SOA));
        let none = || RrSet::new(Type::DS, 0, [[]; 0]);
        (response.rcode == Rcode::NOERROR && !is_of_child)
            .then(|| find(&response, origin, Type::DS).cloned().unwrap_or_else(none))
    }

    /// `None` if the lookup failed.
    fn addresses(&mut self, name: Name<'_>, rtype: Type) -> Option<Vec<IpAddr>> {
        let response = self.look_up(name, rtype, UNCHECKED).ok()?;
        let sets = response.answer.iter().filter(|set| set.records.rtype == rtype);
        let addresses = sets.flat_map(|set| set.records.records()).filter_map(|data| {
            let ipv4 = <[u8; 4]>::try_from(data).map(IpAddr::from);
            ipv4.or_else(|_| <[u8; 16]>::try_from(data).map(IpAddr::from)).ok()
        });
        matches!(response.rcode, Rcode::NOERROR | Rcode::NXDOMAIN)
            .then(|| addresses.map(|it| it.to_canonical()).collect())
    }

    /// A lookup without which there is no survey.
    fn require(&mut self, name: Name<'_>, rtype: Type) -> Result<Response, Fault> {
        match self.look_up(name, rtype, UNCHECKED) {
            Ok(it) if it.rcode == Rcode::SERVFAIL => Err(Fault::Unresolvable(name.to_buf())),
            Err(Fault::ResolverDown { cause: NoReply::Timeout, .. }) if self.is_a_resolver_up() => {
                Err(Fault::LookupTimeout(name.to_buf()))
            }
            result => result,
        }
    }

    /// Without RD a query needs no server, so a resolver that is up responds, if only with REFUSED.
    fn is_a_resolver_up(&mut self) -> bool {
        let (question, style) =
            (Question::new(Name::ROOT, Type::NS), Style { flags: 0, ..UNCHECKED });
        self.resolvers.clone().into_iter().any(|it| self.over_udp(it, &question, style).is_ok())
    }

    /// Tries each resolver in turn, until one resolves.
    fn look_up(&mut self, name: Name<'_>, rtype: Type, style: Style) -> Result<Response, Fault> {
        let (question, mut fault) = (Question::new(name, rtype), Fault::LimitReached);
        for _ in 0..self.resolvers.len() {
            let resolver = self.resolvers[0];
            fault = match self.ask_resolver(resolver, &question, style) {
                Ok(reply) if is_resolved(&reply) => return Ok(reply.response),
                Ok(reply) => Fault::ResolverRefuses { resolver, rcode: reply.response.rcode },
                Err(NoReply::NotAsked) => return Err(Fault::LimitReached),
                Err(cause) => Fault::ResolverDown { resolver, cause },
            };
            self.resolvers.rotate_left(1);
        }
        Err(fault)
    }

    fn ask_resolver(
        &mut self,
        resolver: SocketAddr,
        question: &Question,
        style: Style,
    ) -> Result<Reply, NoReply> {
        match self.over_udp(resolver, question, style)? {
            reply if reply.is_truncated() => self.over_tcp(resolver, question, style),
            reply => Ok(reply),
        }
    }
}

/// A server of the zone itself will do too.
fn is_resolved(reply: &Reply) -> bool {
    reply.response.rcode == Rcode::SERVFAIL
        || reply.is_answer() && reply.response.has(flag::RA | flag::AA)
}

fn find<'a>(response: &'a Response, name: Name<'_>, rtype: Type) -> Option<&'a RrSet> {
    response.answer.iter().find(|set| set.is(name, rtype)).map(|set| &set.records)
}

/// What follows the fixed fields, the salt and the next hash (RFC 5155 §3.2).
fn nsec3_bitmap(data: &[u8]) -> Option<&[u8]> {
    let after_salt = data.get(5 + usize::from(*data.get(4)?)..)?;
    after_salt.get(1 + usize::from(*after_salt.first()?)..)
}
