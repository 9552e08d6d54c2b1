//! An authoritative server.

mod key_files;
mod online;
mod protection;
mod symmetric;

use std::cell::OnceCell;
use std::collections::HashMap;

use dnsgauge_signing::KeyError;
use dnsgauge_wire::{
    Edns, ExtendedError, Name, NameBuf, OutgoingRrSet, Query, Rcode, ResponseWriter, Section,
    Transport, Type, flag,
};
use dnsgauge_zone::Zone;
use dnsgauge_zone::answer::{Answer, Authority, Ending, Item, Style};
use foldhash::fast::RandomState;

pub use self::key_files::KeyFiles;
pub use self::online::{OnlineSigner, compact_nsec};
pub use self::protection::{Child, Protection};
pub use self::symmetric::Symmetric;

/// A longer chain of aliases is left for the resolver to follow.
const MAX_ZONES_IN_CHAIN: usize = 4;

/// Zones, and how they are served. Threads can share it.
pub struct Server {
    /// By the wire form of their origins, in lower case.
    zones: HashMap<Box<[u8]>, Served, RandomState>,
    most_labels: usize,
    minimal: bool,
    udp_limit: u16,
    symmetric: Option<Symmetric>,
}

struct Served {
    authority: Authority,
    signer: Option<OnlineSigner>,
    has_bootstrap_key: bool,
}

/// A zone that cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum AddError {
    /// Two zones have this origin.
    #[error("the zone {0} is given twice; keep one file of it")]
    Duplicate(NameBuf),
    /// Its DNSKEY set is taken.
    #[error(
        "the zone {0} has a bootstrap key and public-key DNSSEC; serve it unsigned, or remove that key"
    )]
    Signed(NameBuf),
}

impl Server {
    /// A server without zones.
    pub fn new(minimal: bool, udp_limit: u16) -> Self {
        Self { zones: HashMap::default(), most_labels: 0, minimal, udp_limit, symmetric: None }
    }

    /// The same, speaking SK-DNSSEC for the zones that it has keys of.
    pub fn with_symmetric(minimal: bool, udp_limit: u16, symmetric: Symmetric) -> Self {
        Self { symmetric: Some(symmetric), ..Self::new(minimal, udp_limit) }
    }

    /// Adds a zone as it is, or one that `signer` was made for.
    pub fn add(&mut self, mut zone: Zone, signer: Option<OnlineSigner>) -> Result<(), AddError> {
        let origin = zone.origin().to_lowercase();
        self.most_labels = self.most_labels.max(origin.name().labels());
        let has_bootstrap_key =
            self.symmetric.as_ref().map_or(Ok(false), |it| it.publish(&mut zone))?;
        let served = Served { authority: Authority::new(zone), signer, has_bootstrap_key };
        match self.zones.insert(origin.name().wire().into(), served) {
            Some(_) => Err(AddError::Duplicate(origin)),
            None => Ok(()),
        }
    }

    /// Writes the reply to a message, and returns whether there is one.
    ///
    /// `now` gives seconds since 1970, and is called only for signatures and certificates.
    pub fn answer(
        &self,
        message: &[u8],
        transport: Transport,
        now: impl Fn() -> u32,
        out: &mut Vec<u8>,
    ) -> bool {
        let reply = ResponseWriter::new(transport, self.udp_limit, 0);
        match Query::read(message) {
            None => return false,
            Some(Err(refusal)) => reply.refuse(refusal, out),
            Some(Ok(query)) if self.speaks_for(&query) => {
                self.answer_symmetric(message, &query, reply, now(), out);
            }
            Some(Ok(query)) => match self.zone_for(query.name, query.rtype) {
                None => reply.fail(&query, Rcode::REFUSED, ExtendedError::NOT_AUTHORITATIVE, out),
                // Its NSEC would have to deny a type that every name has.
                Some(Served { signer: Some(_), .. }) if query.rtype == Type::RRSIG => {
                    reply.fail(&query, Rcode::REFUSED, ExtendedError::NOT_SUPPORTED, out);
                }
                Some(zone) => self.answer_from(zone, &query, reply, now, out),
            },
        }
        true
    }

    fn answer_from(
        &self,
        zone: &Served,
        query: &Query<'_>,
        reply: ResponseWriter<'_>,
        now: impl Fn() -> u32,
        out: &mut Vec<u8>,
    ) {
        // Anybody can ask for a bootstrap key, so it must not be a large reply to a forged source.
        let is_for_key = zone.has_bootstrap_key && matches!(query.rtype, Type::DNSKEY | Type::ANY);
        let edns = query
            .edns
            .map(|it| Edns { udp_limit: if is_for_key { 0 } else { it.udp_limit }, ..it });
        let query = &Query { edns, ..*query };
        let names = [const { OnceCell::new() }; MAX_ZONES_IN_CHAIN];
        let Ok(answer) = self.follow(zone, query, now, &names) else {
            return reply.fail(query, Rcode::SERVFAIL, ExtendedError::CANNOT_SIGN, out);
        };
        write(&answer, query, reply, out);
    }

    /// Follows aliases through every zone that is served here. `names` keeps where they lead.
    fn follow<'a>(
        &'a self,
        mut zone: &'a Served,
        query: &Query<'a>,
        now: impl Fn() -> u32,
        names: &'a [OnceCell<NameBuf>],
    ) -> Result<Answer<'a>, KeyError> {
        let style = Style { dnssec: query.dnssec_ok(), minimal: self.minimal };
        let answer_in = |zone: &'a Served, name| -> Result<_, KeyError> {
            let mut answer = zone.authority.answer(name, query.rtype, style);
            if let Some(signer) = zone.signer.as_ref().filter(|_| style.dnssec) {
                signer.complete(&zone.authority, query, &mut answer, now())?;
            }
            Ok(answer)
        };
        let mut answer = answer_in(zone, query.name)?;
        for kept in names {
            let last = answer.last_name.name();
            let is_answered =
                |item: &Item<'_>| item.section == Section::Answer && item.owner.name() == last;
            let is_open = last != query.name && !answer.items.iter().any(is_answered);
            match is_open.then(|| self.zone_for(last, query.rtype)).flatten() {
                Some(other) if !std::ptr::eq(other, zone) => zone = other,
                _ => break,
            }
            let mut items = std::mem::take(&mut answer.items);
            items.retain(|it| {
                it.section == Section::Answer || matches!(it.set.rtype, Type::NSEC | Type::NSEC3)
            });
            answer = answer_in(zone, kept.get_or_init(|| answer.last_name.name().to_buf()).name())?;
            answer.items.splice(..0, items);
            answer.items.sort_by_key(|item| (item.section, !item.is_required));
        }
        Ok(answer)
    }

    /// The closest zone. A DS comes from the parent if that is served too (RFC 4035 §3.1.4.1).
    fn zone_for(&self, name: Name<'_>, rtype: Type) -> Option<&Served> {
        let mut lower = [0; 255];
        let lower = &mut lower[..name.wire().len()];
        lower.copy_from_slice(name.wire());
        lower.make_ascii_lowercase();
        let ancestors = name.ancestors().skip(name.labels().saturating_sub(self.most_labels));
        let mut zones =
            ancestors.filter_map(|it| self.zones.get(&lower[lower.len() - it.wire().len()..]));
        let closest = zones.next()?;
        if rtype == Type::DS && closest.authority.zone().origin() == name {
            return zones.next().or(Some(closest));
        }
        Some(closest)
    }
}

fn write(answer: &Answer<'_>, query: &Query<'_>, mut reply: ResponseWriter<'_>, out: &mut Vec<u8>) {
    // AA is about the first name (RFC 1035 §4.1.1).
    let has_alias = answer.items.first().is_some_and(|item| item.section == Section::Answer);
    if answer.ending != Ending::Referral || has_alias {
        reply.flags |= flag::AA;
    }
    reply.rcode = match answer.ending {
        Ending::NoName => Rcode::NXDOMAIN,
        Ending::NameTooLong => Rcode::YXDOMAIN,
        _ => Rcode::NOERROR,
    };
    let parts = answer.items.iter().map(|item| OutgoingRrSet {
        section: item.section,
        owner: item.owner.name(),
        records: &item.set,
        signatures: item.signatures.as_deref(),
        ttl: item.ttl,
        is_required: item.is_required,
    });
    reply.write(query, parts, out);
}
