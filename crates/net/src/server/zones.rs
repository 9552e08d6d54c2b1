//! The zones of a server, and the choice of the zone that answers a query.

use std::cell::OnceCell;
use std::collections::HashMap;

use dnsgauge_signing::KeyError;
use dnsgauge_sk::{Protection, SkServer, ZoneIsSigned};
use dnsgauge_wire::{
    Edns, ExtendedError, Name, NameBuf, Query, Rcode, ResponseWriter, Section, Transport, Type,
};
use dnsgauge_zone::Zone;
use dnsgauge_zone::answer::{Answer, Authority, Item, Style};
use foldhash::fast::RandomState;

use super::online::OnlineSigner;
use super::sk::SkZones;
use super::write::write;

/// A CNAME chain through more zones than this is left for the resolver to follow.
const MAX_ZONES_IN_CHAIN: usize = 4;

/// An authoritative server's zones and settings. Threads can share it.
pub struct Server {
    /// Keyed by the origin in wire format and lower case.
    zones: HashMap<Box<[u8]>, Served, RandomState>,
    most_labels: usize,
    minimal: bool,
    udp_limit: u16,
    sk: Option<SkServer>,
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
    /// The zone has both a bootstrap key and signatures.
    #[error(transparent)]
    Signed(#[from] ZoneIsSigned),
}

impl Server {
    /// Makes a server without zones. With `minimal`, it leaves out optional records.
    pub fn new(minimal: bool, udp_limit: u16) -> Self {
        Self { zones: HashMap::default(), most_labels: 0, minimal, udp_limit, sk: None }
    }

    /// Makes a server that also uses SK-DNSSEC, for the zones whose keys it has.
    pub fn with_sk(minimal: bool, udp_limit: u16, sk: SkServer) -> Self {
        Self { sk: Some(sk), ..Self::new(minimal, udp_limit) }
    }

    /// Adds a zone. With a `signer`, which must have been made for it, answers are signed on the
    /// fly.
    pub fn add(&mut self, mut zone: Zone, signer: Option<OnlineSigner>) -> Result<(), AddError> {
        let origin = zone.origin().to_lowercase();
        self.most_labels = self.most_labels.max(origin.name().labels());
        let has_bootstrap_key = self.sk.as_ref().map_or(Ok(false), |it| it.publish(&mut zone))?;
        let served = Served { authority: Authority::new(zone), signer, has_bootstrap_key };
        match self.zones.insert(origin.name().wire().into(), served) {
            Some(_) => Err(AddError::Duplicate(origin)),
            None => Ok(()),
        }
    }

    /// Writes the response to a message, and returns whether there is one.
    ///
    /// `now` gives seconds since 1970, and is called only for signatures and certificates.
    pub fn answer(
        &self,
        message: &[u8],
        transport: Transport,
        now: impl Fn() -> u32,
        out: &mut Vec<u8>,
    ) -> bool {
        let writer = ResponseWriter::new(transport, self.udp_limit, 0);
        match Query::read(message) {
            None => return false,
            Some(Err(rejected)) => writer.refuse(rejected, out),
            // A server without keys ignores the option, like any server that does not know it.
            Some(Ok(query)) if query.sk.is_some() && self.sk.is_some() => {
                let find = |origin: Name<'_>| self.zones.get(origin.wire()).map(|it| &it.authority);
                if let Some(keys) = &self.sk {
                    SkZones { keys, find: &find, minimal: self.minimal }.answer(
                        message,
                        &query,
                        writer,
                        now(),
                        out,
                    );
                }
            }
            Some(Ok(query)) => match self.zone_for(query.name, query.rtype) {
                None => writer.fail(&query, Rcode::REFUSED, ExtendedError::NOT_AUTHORITATIVE, out),
                // The NSEC record would have to deny a type that every name has.
                Some(Served { signer: Some(_), .. }) if query.rtype == Type::RRSIG => {
                    writer.fail(&query, Rcode::REFUSED, ExtendedError::NOT_SUPPORTED, out);
                }
                Some(zone) => self.answer_from(zone, &query, writer, now, out),
            },
        }
        true
    }

    /// Says what SK-DNSSEC does for each zone, in canonical order. Without it the list is empty.
    pub fn protection(&self) -> Vec<Protection<'_>> {
        let zones = self.zones.values().map(|served| served.authority.zone());
        let mut all =
            Vec::from_iter(zones.filter_map(|zone| Some(self.sk.as_ref()?.protection(zone))));
        all.sort_by_key(|it| it.zone);
        all
    }

    fn answer_from(
        &self,
        zone: &Served,
        query: &Query<'_>,
        writer: ResponseWriter<'_>,
        now: impl Fn() -> u32,
        out: &mut Vec<u8>,
    ) {
        // Bootstrap keys are large. Sending them only over TCP prevents amplification attacks.
        let is_for_key = zone.has_bootstrap_key && matches!(query.rtype, Type::DNSKEY | Type::ANY);
        let edns = query
            .edns
            .map(|it| Edns { udp_limit: if is_for_key { 0 } else { it.udp_limit }, ..it });
        let query = &Query { edns, ..*query };
        let names = [const { OnceCell::new() }; MAX_ZONES_IN_CHAIN];
        let Ok(answer) = self.follow(zone, query, now, &names) else {
            return writer.fail(query, Rcode::SERVFAIL, ExtendedError::CANNOT_SIGN, out);
        };
        write(&answer, query, writer, out);
    }

    /// Follows CNAMEs through the zones of this server. `names` holds the targets that the answer
    /// borrows.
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
