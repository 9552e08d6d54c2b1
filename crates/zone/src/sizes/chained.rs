//! A stripped zone as it would be with its NSEC or NSEC3 chain.
//!
//! The chain of a large zone would double its memory, so a record is made only when an answer needs
//! it, by the same functions that `zone sign` uses.

use dnsgauge_wire::{Name, RrSet, Type};
use elsa::FrozenMap;
use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::totals::Size;
use crate::answer::Lookup;
use crate::dnssec::{Denial, DenialError, Hash, Nsec3Parameters, hashed_owner, nsec_set};
use crate::node::{Node, Status};
use crate::packed::{Entry, PackedZone, Types};

/// The mean number of NSEC3 records that are searched for a hash.
const LINKS_IN_SPAN: usize = 2;

pub(super) struct ChainedZone<'a> {
    pub zone: &'a PackedZone,
    /// The apex, with its DNSKEY RRset and its NSEC or NSEC3PARAM.
    pub apex: Node,
    pub chain: Option<Chain<'a>>,
    /// The TTL of the chain's records.
    pub ttl: u32,
    /// The size of the chain's record for the apex, and for a delegation without and with a DS.
    usual_sizes: [Size; 3],
}

pub(super) enum Chain<'a> {
    Nsec,
    Nsec3(HashedChain<'a>),
}

pub(super) struct HashedChain<'a> {
    pub parameters: &'a Nsec3Parameters,
    opt_out: bool,
    /// Each hash in order, with the index of its name.
    links: Vec<(Hash, u32)>,
    /// Hashes are spread evenly. For each of many equal spans, this is the place of its first link.
    span_starts: Vec<u32>,
    /// Whether each name has an NSEC3 record.
    pub is_linked: Vec<bool>,
}

impl<'a> ChainedZone<'a> {
    /// `apex` takes the place of the zone's own. Without a `denial`, the zone has no chain.
    pub fn new(
        zone: &'a PackedZone,
        mut apex: Node,
        denial: Option<&'a Denial>,
    ) -> Result<Self, DenialError> {
        zone.index_names();
        let ttl = zone.soa().negative_ttl();
        let chain = match denial {
            None => None,
            Some(Denial::Nsec) => Some(Chain::Nsec),
            Some(Denial::Nsec3 { parameters, opt_out }) => {
                apex.put(parameters.announcement(ttl));
                Some(Chain::Nsec3(HashedChain::new(zone, parameters, *opt_out)?))
            }
        };
        let mut chained = Self { zone, apex, chain, ttl, usual_sizes: Default::default() };
        let delegation = |types: &[Type]| {
            let sets = types.iter().map(|&rtype| RrSet::new(rtype, ttl, [[0; 0]; 0])).collect();
            Node::of_sorted(zone.origin().to_buf(), Status::Delegation, sets)
        };
        let usual = [&chained.apex, &delegation(&[Type::NS]), &delegation(&[Type::NS, Type::DS])];
        chained.usual_sizes = usual.map(|node| chained.size_without_next_name(node));
        if let Some(Chain::Nsec) = chained.chain {
            let nsec = nsec_set(&chained.apex, chained.next_name(0), ttl);
            chained.apex.put(nsec);
        }
        Ok(chained)
    }

    /// The size of the data of the NSEC or NSEC3 record for a name, if it has one.
    pub fn link_size(&self, at: usize) -> Option<Size> {
        let entry = self.zone.entries()[at];
        let next = match self.chain.as_ref()? {
            Chain::Nsec => has_nsec(&entry).then(|| Size::of_name(self.next_name(at)))?,
            Chain::Nsec3(chain) => chain.is_linked[at].then(Size::default)?,
        };
        let rest = match at {
            0 => self.usual_sizes[0],
            _ if is_plain_delegation(entry) => {
                self.usual_sizes[1 + usize::from(entry.types.has(Types::DS))]
            }
            _ => self.size_without_next_name(&self.zone.node(at)),
        };
        Some(next + rest)
    }

    fn size_without_next_name(&self, node: &Node) -> Size {
        let size = |set: RrSet| Size::of_data(set.rtype, set.first(), &mut String::new());
        match &self.chain {
            None => Size::default(),
            Some(Chain::Nsec) => size(nsec_set(node, Name::ROOT, 0)) - Size::of_name(Name::ROOT),
            Some(Chain::Nsec3(it)) => {
                size(it.parameters.set(node, &Hash::default(), it.opt_out, 0))
            }
        }
    }

    /// The name that follows one in the NSEC chain.
    fn next_name(&self, at: usize) -> Name<'_> {
        let later = self.zone.entries()[at + 1..].iter().position(has_nsec);
        self.zone.run(later.map_or(0, |steps| at + 1 + steps)).owner
    }

    /// The index of the name whose record in the chain matches or covers a name.
    pub fn covering(&self, name: Name<'_>) -> Option<usize> {
        match self.chain.as_ref()? {
            Chain::Nsec => self.nsec_for(name),
            Chain::Nsec3(chain) => Some(chain.covering(name)),
        }
    }

    /// The index of the name whose NSEC matches or covers a name.
    fn nsec_for(&self, name: Name<'_>) -> Option<usize> {
        let last = self.zone.find(name).or_else(|| self.zone.last_before(name))?;
        self.zone.entries()[..=last].iter().rposition(has_nsec)
    }
}

/// Whether a name is a zone cut that has nothing but its NS and DS records.
pub(super) fn is_plain_delegation(entry: Entry) -> bool {
    entry.status == Status::Delegation && entry.types.has_only(Types::OF_DELEGATION)
}

fn has_nsec(entry: &Entry) -> bool {
    entry.status != Status::Occluded && entry.types != Types::NONE
}

impl<'a> HashedChain<'a> {
    fn new(
        zone: &PackedZone,
        parameters: &'a Nsec3Parameters,
        opt_out: bool,
    ) -> Result<Self, DenialError> {
        let is_linked = linked_names(zone.entries(), opt_out);
        let linked = (0..).zip(&is_linked).filter(|it| *it.1);
        let mut links = Vec::with_capacity(linked.clone().count());
        links.extend(linked.map(|(at, _)| (Hash::default(), at)));
        let hash =
            |link: &mut (Hash, u32)| link.0 = parameters.hash(zone.run(link.1 as usize).owner);
        links.par_iter_mut().with_min_len(1024).for_each(hash);
        links.par_sort_unstable_by_key(|link| as_numbers(&link.0));
        if links.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(DenialError::HashCollision);
        }
        hashed_owner(&Hash::default(), zone.origin())?;
        let (spans, mut span_starts) = (links.len() / LINKS_IN_SPAN + 1, Vec::new());
        for (position, link) in (0..).zip(&links) {
            span_starts.resize(span_of(&link.0, spans) + 1, position);
        }
        span_starts.resize(spans + 1, links.len() as u32);
        Ok(Self { parameters, opt_out, links, span_starts, is_linked })
    }

    /// The index of the name whose NSEC3 matches or covers a name.
    pub fn covering(&self, name: Name<'_>) -> usize {
        self.links[self.position(name).0].1 as usize
    }

    /// The place in the chain of the record for a name, and whether it matches rather than covers.
    fn position(&self, name: Name<'_>) -> (usize, bool) {
        let hash = self.parameters.hash(name);
        let (sought, span) = (as_numbers(&hash), span_of(&hash, self.span_starts.len() - 1));
        let [start, end] = [span, span + 1].map(|span| self.span_starts[span] as usize);
        let after =
            start + self.links[start..end].partition_point(|it| as_numbers(&it.0) <= sought);
        let position = after.checked_sub(1).unwrap_or(self.links.len() - 1);
        (position, self.links[position].0 == hash)
    }
}

fn span_of(hash: &Hash, spans: usize) -> usize {
    (((as_numbers(hash).0 >> 64) * spans as u128) >> 64) as usize
}

/// A hash as numbers that sort like it, and faster.
fn as_numbers(hash: &Hash) -> (u128, u32) {
    let [high @ .., a, b, c, d] = *hash;
    (u128::from_be_bytes(high), u32::from_be_bytes([a, b, c, d]))
}

/// Opt-out leaves out insecure delegations, and the empty non-terminals that lead only to them
/// (RFC 5155 §7.1).
fn linked_names(entries: &[Entry], opt_out: bool) -> Vec<bool> {
    let (mut is_linked, mut shared_with_next_link) = (vec![false; entries.len()], 0);
    for (entry, is_linked) in entries.iter().zip(&mut is_linked).rev() {
        *is_linked = match entry.status {
            Status::Occluded => false,
            _ if !opt_out => true,
            Status::Delegation => entry.types.has(Types::DS),
            Status::Authoritative => {
                entry.types != Types::NONE || shared_with_next_link >= entry.labels
            }
        };
        shared_with_next_link = match *is_linked {
            true => entry.shared_labels,
            false => entry.shared_labels.min(shared_with_next_link),
        };
    }
    is_linked
}

/// The nodes of a chained zone that some answers have needed so far.
pub(super) struct View<'a> {
    pub chained: &'a ChainedZone<'a>,
    by_index: FrozenMap<usize, Box<Node>, RandomState>,
    by_place_in_chain: FrozenMap<usize, Box<Node>, RandomState>,
}

impl<'a> View<'a> {
    pub fn new(chained: &'a ChainedZone<'a>) -> Self {
        Self { chained, by_index: Default::default(), by_place_in_chain: Default::default() }
    }

    pub fn node_at(&self, at: usize) -> &Node {
        let ChainedZone { zone, apex, chain, ttl, .. } = self.chained;
        if at == 0 {
            return apex;
        }
        self.by_index.get(&at).unwrap_or_else(|| {
            let mut node = zone.node(at);
            if matches!(chain, Some(Chain::Nsec)) && has_nsec(&zone.entries()[at]) {
                node.put(nsec_set(&node, self.chained.next_name(at), *ttl));
            }
            self.by_index.insert(at, node.into())
        })
    }

    fn hashed_node(&self, chain: &HashedChain<'_>, position: usize) -> Option<&Node> {
        self.by_place_in_chain.get(&position).or_else(|| {
            let (hash, at) = chain.links[position];
            let (next, _) = chain.links[(position + 1) % chain.links.len()];
            let original = self.node_at(at as usize);
            let mut node = Node::new(hashed_owner(&hash, self.apex().name()).ok()?);
            node.put(chain.parameters.set(original, &next, chain.opt_out, self.chained.ttl));
            Some(self.by_place_in_chain.insert(position, node.into()))
        })
    }
}

impl Lookup for View<'_> {
    fn apex(&self) -> &Node {
        &self.chained.apex
    }

    fn node(&self, name: Name<'_>) -> Option<&Node> {
        self.chained.zone.find(name).map(|at| self.node_at(at))
    }

    fn has_nsec3(&self) -> bool {
        matches!(self.chained.chain, Some(Chain::Nsec3(_)))
    }

    fn link(&self, name: Name<'_>) -> Option<(&Node, bool)> {
        match self.chained.chain.as_ref()? {
            Chain::Nsec => Some((self.node_at(self.chained.nsec_for(name)?), true)),
            Chain::Nsec3(chain) => {
                let (position, is_match) = chain.position(name);
                Some((self.hashed_node(chain, position)?, is_match))
            }
        }
    }
}
