//! Finds the answer to a question in a zone (RFC 1034 §4.3.2, RFC 4035 §3.1).

use std::borrow::Cow;

use dnsgauge_wire::rdata::{Field, fields};
use dnsgauge_wire::{Name, RrSet, Section, Type};

use super::builder::Builder;
use super::types::{Answer, Ending, Item, Owner, Style};
use crate::node::{Node, Status};

/// A longer chain of CNAMEs is left for the resolver to follow.
const MAX_CNAMES: usize = 16;

/// Finds the nodes of a zone. The same node must be found at the same address each time.
pub(crate) trait Lookup {
    fn apex(&self) -> &Node;

    fn node(&self, name: Name<'_>) -> Option<&Node>;

    /// Whether its chain is of NSEC3 records, and not of NSEC records.
    fn has_nsec3(&self) -> bool;

    /// The node whose record in the chain matches or covers a name. The flag is false only for an
    /// NSEC3 that covers the name without matching it.
    fn link(&self, name: Name<'_>) -> Option<(&Node, bool)>;
}

/// Where the walk from the apex down to a name stops.
enum Stop<'a> {
    At(&'a Node),
    Cut(&'a Node),
    Dname(&'a Node, &'a RrSet),
    /// The closest encloser of a name that does not exist.
    ClosestEncloser(&'a Node),
}

/// Answers a question about a name in the zone.
pub(crate) fn answer<'a>(
    zone: &'a impl Lookup,
    name: Name<'a>,
    rtype: Type,
    style: Style,
) -> Answer<'a> {
    let mut builder = Builder { zone, style, items: Vec::with_capacity(8) };
    let mut name = Owner::Borrowed(name);
    let ending = loop {
        let next = match builder.step(&name, rtype) {
            Ok(ending) => break ending,
            Err(next) => next,
        };
        let cnames = builder.items.iter().filter(|item| item.set.rtype == Type::CNAME);
        let is_over = cnames.clone().count() >= MAX_CNAMES
            || cnames.clone().any(|it| it.owner.name() == next.name());
        name = next;
        if is_over || !name.name().is_within(zone.apex().name()) {
            break Ending::Positive;
        }
    };
    let apex = zone.apex();
    let has_ns = builder.items.iter().any(|item| item.set.rtype == Type::NS);
    if ending == Ending::Positive
        && !style.minimal
        && !has_ns
        && !matches!(rtype, Type::DNSKEY | Type::DS | Type::ANY)
    {
        builder
            .add(Section::Authority, apex, Type::NS)
            .into_iter()
            .for_each(|item| item.is_required = false);
    }
    builder.add_addresses(ending);
    builder.items.sort_by_key(|item| (item.section, !item.is_required));
    Answer { ending, items: builder.items, last_name: name }
}

fn descend<'a>(zone: &'a impl Lookup, name: Name<'_>, rtype: Type) -> Stop<'a> {
    let (mut node, below) =
        (zone.apex(), name.labels().saturating_sub(zone.apex().name().labels()));
    for left in (0..below).rev() {
        if let Some(dname) = node.get(Type::DNAME) {
            return Stop::Dname(node, dname);
        }
        match name.ancestors().nth(left).and_then(|name| zone.node(name)) {
            None => return Stop::ClosestEncloser(node),
            // The DS belongs to the parent's side of a cut.
            Some(cut) if cut.status == Status::Delegation && (left > 0 || rtype != Type::DS) => {
                return Stop::Cut(cut);
            }
            Some(next) => node = next,
        }
    }
    Stop::At(node)
}

impl<'a, Z: Lookup> Builder<'a, Z> {
    /// Adds the RRsets for one name. After a CNAME or DNAME, `Err` holds the next name to look up.
    fn step(&mut self, owner: &Owner<'a>, rtype: Type) -> Result<Ending, Owner<'a>> {
        let (zone, name) = (self.zone, owner.name());
        match descend(zone, name, rtype) {
            Stop::At(node) => {
                let ending = self.add_data(node, owner, rtype)?;
                if ending == Ending::NoData {
                    self.add_soa();
                    self.prove_types(node.name());
                }
                Ok(ending)
            }
            Stop::Cut(node) => {
                self.add(Section::Authority, node, Type::NS);
                if self.style.dnssec && self.add(Section::Authority, node, Type::DS).is_none() {
                    self.prove_types(node.name());
                }
                Ok(Ending::Referral)
            }
            Stop::Dname(node, dname) => {
                self.add(Section::Answer, node, Type::DNAME);
                let Some(target) =
                    dname.target().and_then(|to| name.replace_suffix(node.name(), to))
                else {
                    return Ok(Ending::NameTooLong);
                };
                self.items.push(Item {
                    section: Section::Answer,
                    owner: owner.clone(),
                    set: Cow::Owned(RrSet::new(Type::CNAME, dname.ttl, [target.name().wire()])),
                    ttl: dname.ttl,
                    signatures: None,
                    is_signed: false,
                    is_required: true,
                });
                if rtype == Type::CNAME { Ok(Ending::Positive) } else { Err(Owner::Made(target)) }
            }
            Stop::ClosestEncloser(encloser) => {
                let star = encloser.name().child(b"*");
                let wildcard = star.as_ref().and_then(|star| zone.node(star.name()));
                let Some(wildcard) = wildcard.filter(|node| node.status == Status::Authoritative)
                else {
                    self.add_soa();
                    self.prove_no_name(name, encloser.name());
                    return Ok(Ending::NxDomain);
                };
                let ending = self.add_data(wildcard, owner, rtype);
                let has_data = !matches!(ending, Ok(Ending::NoData));
                if !has_data {
                    self.add_soa();
                }
                self.prove_wildcard(name, encloser.name(), (!has_data).then(|| wildcard.name()));
                ending
            }
        }
    }

    fn add_data(
        &mut self,
        node: &'a Node,
        owner: &Owner<'a>,
        rtype: Type,
    ) -> Result<Ending, Owner<'a>> {
        let cname = node.get(Type::CNAME);
        let found = match rtype {
            // A response to ANY may hold a single RRset (RFC 8482 §4.1).
            Type::ANY => node
                .sets()
                .iter()
                .find(|set| !matches!(set.rtype, Type::RRSIG | Type::NSEC | Type::NSEC3)),
            _ => node.get(rtype).filter(|_| rtype != Type::NSEC3),
        };
        let Some(set) = found.or(cname) else { return Ok(Ending::NoData) };
        for set in node.sets().iter().filter(|other| other.rtype == set.rtype) {
            self.push(Section::Answer, owner.clone(), node, set);
        }
        match set.target() {
            Some(target) if found.is_none() => Err(Owner::Borrowed(target)),
            _ => Ok(Ending::Positive),
        }
    }

    fn add_soa(&mut self) {
        if let Some(item) = self.add(Section::Authority, self.zone.apex(), Type::SOA) {
            item.ttl = item.set.negative_ttl();
        }
    }

    /// Adds the addresses of name servers. Unless responses are minimal, it adds those of MX and
    /// SRV targets too.
    fn add_addresses(&mut self, ending: Ending) {
        let mut hosts = Vec::new();
        for item in &self.items {
            let Cow::Borrowed(set) = item.set else { continue };
            let is_ns = set.rtype == Type::NS;
            if is_ns || !self.style.minimal && matches!(set.rtype, Type::MX | Type::SRV) {
                let names = set.records().flat_map(|data| fields(set.rtype, data));
                let names = names.filter(|field| {
                    matches!(field.0, Field::CompressedName | Field::CaseInsensitiveName)
                });
                let nodes = names.filter_map(|field| self.zone.node(Name::split(field.1)?.0));
                let is_glue = |node: &Node| {
                    ending == Ending::Referral && is_ns && node.name().is_within(item.owner.name())
                };
                hosts.extend(
                    nodes
                        .filter(|node| is_ns || node.status == Status::Authoritative)
                        .map(|it| (it, is_glue(it))),
                );
            }
        }
        for rtype in [Type::A, Type::AAAA] {
            for &(node, is_glue) in &hosts {
                self.add(Section::Additional, node, rtype)
                    .into_iter()
                    .for_each(|item| item.is_required = is_glue);
            }
        }
    }
}
