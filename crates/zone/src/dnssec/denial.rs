//! Builds the NSEC and NSEC3 chains, which give authenticated denial of existence.

use data_encoding::BASE32_DNSSEC;
use dnsgauge_wire::{Name, NameBuf, RrSet, Type, bitmap};
use rayon::prelude::*;
use sha1::{Digest, Sha1};

use crate::{Node, Status, Zone};

const SHA1: u8 = 1;

/// An NSEC chain is made in at most this many parts, side by side.
const NSEC_PARTS: usize = 64;

/// The length of a hash in base32.
pub(crate) const HASHED_LABEL_BYTES: usize = 32;

/// The SHA-1 hash of a name.
pub type Hash = [u8; 20];

/// Why an NSEC3 chain cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum DenialError {
    /// Two names have the same hash.
    #[error("two names have the same NSEC3 hash; choose another salt")]
    HashCollision,
    /// A hashed owner name would be longer than 255 bytes.
    #[error("the origin is too long for the hashed names of NSEC3; use NSEC")]
    OriginTooLong,
}

/// The kind of denial of existence records that a zone has.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub enum Denial {
    /// NSEC, which lists the names (RFC 4034 §4).
    #[default]
    Nsec,
    /// NSEC3, which lists their hashes (RFC 5155).
    Nsec3 {
        /// How names are hashed.
        parameters: Nsec3Parameters,
        /// Whether delegations without a DS are left out.
        opt_out: bool,
    },
}

/// How NSEC3 hashes names. The default is what RFC 9276 §3.1 recommends.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Nsec3Parameters {
    /// The number of additional times that the hash is applied.
    pub iterations: u16,
    /// The salt, of at most 255 bytes.
    pub salt: Vec<u8>,
}

/// The data of an NSEC3 record.
#[derive(Clone, Debug)]
pub struct Nsec3<'a> {
    /// How the names of its chain are hashed.
    pub parameters: Nsec3Parameters,
    /// Whether it may cover delegations that have no DS.
    pub opt_out: bool,
    /// The next hashed owner name.
    pub next: &'a [u8],
    /// The bitmap of the types at the original name.
    pub bitmap: &'a [u8],
}

impl Denial {
    /// The words used in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Nsec => "NSEC",
            Self::Nsec3 { opt_out: false, .. } => "NSEC3",
            Self::Nsec3 { opt_out: true, .. } => "NSEC3 with opt-out",
        }
    }
}

impl Nsec3Parameters {
    /// Reads the start of an NSEC3 or NSEC3PARAM record. Returns the parameters, the flags and the
    /// remaining data, or `None` if the hash algorithm is not SHA-1.
    pub fn split(data: &[u8]) -> Option<(Self, u8, &[u8])> {
        let (&[SHA1, flags, high, low, length], rest) = data.split_first_chunk()? else {
            return None;
        };
        let (salt, rest) = rest.split_at_checked(length.into())?;
        Some((Self { iterations: u16::from_be_bytes([high, low]), salt: salt.into() }, flags, rest))
    }

    /// Returns the parameters of a zone's NSEC3PARAM record, or else of its first NSEC3 record.
    pub fn of(zone: &Zone) -> Option<Self> {
        let announced = zone.apex().get(Type::NSEC3PARAM).into_iter().flat_map(RrSet::records);
        let used = zone.nodes().iter().filter_map(|node| Some(node.get(Type::NSEC3)?.first()));
        announced.chain(used).find_map(Self::split).map(|parts| parts.0)
    }

    /// Hashes a name (RFC 5155 §5).
    pub fn hash(&self, name: Name<'_>) -> Hash {
        let once =
            |data: &[u8]| Sha1::new_with_prefix(data).chain_update(&self.salt).finalize().into();
        let lower = &mut [0; 255][..name.wire().len()];
        lower.copy_from_slice(name.wire());
        lower.make_ascii_lowercase();
        (0..self.iterations).fold(once(lower), |hash: Hash, _| once(&hash))
    }

    /// The NSEC3PARAM RRset.
    pub(crate) fn announcement(&self, ttl: u32) -> RrSet {
        RrSet::new(Type::NSEC3PARAM, ttl, [self.data(0)])
    }

    /// The NSEC3 RRset for a name.
    pub(crate) fn set(&self, node: &Node, next: &Hash, opt_out: bool, ttl: u32) -> RrSet {
        let mut data = [&self.data(opt_out.into()), &[next.len() as u8][..], next].concat();
        bitmap(listed_types(node), &mut data);
        RrSet::new(Type::NSEC3, ttl, [data])
    }

    fn data(&self, flags: u8) -> Vec<u8> {
        [&[SHA1, flags], &self.iterations.to_be_bytes(), &[self.salt.len() as u8][..], &self.salt]
            .concat()
    }
}

impl<'a> Nsec3<'a> {
    /// Returns `None` if the data is cut short, or the hash algorithm is not SHA-1.
    pub fn new(data: &'a [u8]) -> Option<Self> {
        let (parameters, flags, rest) = Nsec3Parameters::split(data)?;
        let (next, bitmap) = rest.get(1..)?.split_at_checked(rest[0].into())?;
        Some(Self { parameters, opt_out: flags & 1 == 1, next, bitmap })
    }

    /// Decodes the hash in the owner name of an NSEC3 record.
    pub fn hash_in(owner: Name<'_>) -> Option<Hash> {
        BASE32_DNSSEC.decode(owner.first_label()).ok()?.try_into().ok()
    }
}

impl Zone {
    /// Adds the chain to a zone that has none. The apex must already have its DNSKEY RRset, so that
    /// its bitmap lists it.
    pub fn add_denial(&mut self, denial: &Denial) -> Result<(), DenialError> {
        match denial {
            Denial::Nsec => {
                self.add_nsec();
                Ok(())
            }
            Denial::Nsec3 { parameters, opt_out } => self.add_nsec3(parameters, *opt_out),
        }
    }

    fn add_nsec(&mut self) {
        let (ttl, origin) = (self.soa().negative_ttl(), self.origin().to_buf());
        // Each part of the zone leads to the first name of the chain in a later part.
        let first_from = |at: usize| {
            let first = self.nodes.iter().skip(at).find(|node| has_nsec(node));
            first.map_or(origin.name(), Node::name).to_buf()
        };
        let size = self.nodes.len().div_ceil(NSEC_PARTS).max(1024);
        let ends = (1..=self.nodes.len().div_ceil(size)).map(|part| first_from(part * size));
        let ends = Vec::from_iter(ends);
        self.nodes.par_chunks_mut(size).zip(&ends).for_each(|(part, end)| {
            let mut next = end.name();
            for node in part.iter_mut().rev().filter(|node| has_nsec(node)) {
                node.put(nsec_set(node, next, ttl));
                next = node.name();
            }
        });
    }

    fn add_nsec3(
        &mut self,
        parameters: &Nsec3Parameters,
        opt_out: bool,
    ) -> Result<(), DenialError> {
        let ttl = self.soa().negative_ttl();
        self.nodes[0].put(parameters.announcement(ttl));
        let needs = self.nsec3_needs();
        let named = self
            .nodes
            .par_iter()
            .zip(needs)
            .filter(|(_, need)| need.is_some_and(|must| must || !opt_out));
        let mut chain: Vec<(Hash, &Node)> =
            named.map(|(node, _)| (parameters.hash(node.name()), node)).collect();
        chain.par_sort_unstable_by_key(|link| link.0);
        if chain.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(DenialError::HashCollision);
        }
        let link = |(at, (hash, node)): (usize, &(Hash, &Node))| {
            let mut hashed = Node::new(hashed_owner(hash, self.origin())?);
            hashed.put(parameters.set(node, &chain[(at + 1) % chain.len()].0, opt_out, ttl));
            Ok(hashed)
        };
        let hashed =
            chain.par_iter().enumerate().map(link).collect::<Result<Vec<_>, DenialError>>()?;
        self.nodes.extend(hashed);
        self.nodes.sort_by(|a, b| a.name().cmp(&b.name()));
        // A name of the zone may itself look like a hash.
        self.nodes.dedup_by(|later, earlier| {
            let is_same = later.name() == earlier.name();
            later.sets().iter().filter(|_| is_same).for_each(|set| earlier.put(set.clone()));
            is_same
        });
        Ok(())
    }

    /// Says for each node whether it must have an NSEC3 record even with opt-out. The entry is
    /// `None` for a node that never has one.
    ///
    /// Opt-out leaves out insecure delegations, and the empty non-terminals that lead only to them
    /// (RFC 5155 §7.1).
    pub fn nsec3_needs(&self) -> Vec<Option<bool>> {
        let (mut needs, mut next_needed) = (vec![None; self.nodes.len()], None::<Name<'_>>);
        for (node, need) in self.nodes.iter().zip(&mut needs).rev() {
            let is_needed = match node.status {
                Status::Occluded => continue,
                Status::Delegation => node.get(Type::DS).is_some(),
                _ if node.is_hashed() => continue,
                _ => {
                    !node.sets().is_empty()
                        || next_needed.is_some_and(|it| it.is_within(node.name()))
                }
            };
            *need = Some(is_needed);
            next_needed = if is_needed { Some(node.name()) } else { next_needed };
        }
        needs
    }
}

/// The NSEC RRset for a name that has none yet.
pub(crate) fn nsec_set(node: &Node, next: Name<'_>, ttl: u32) -> RrSet {
    let mut data = Vec::with_capacity(next.wire().len() + 16);
    data.extend(next.wire().iter().map(u8::to_ascii_lowercase));
    bitmap(listed_types(node).into_iter().chain([Type::RRSIG, Type::NSEC]), &mut data);
    RrSet::new(Type::NSEC, ttl, [data])
}

/// The owner of the NSEC3 record with this hash.
pub(crate) fn hashed_owner(hash: &Hash, origin: Name<'_>) -> Result<NameBuf, DenialError> {
    let mut label = [0; HASHED_LABEL_BYTES];
    BASE32_DNSSEC.encode_mut(hash, &mut label);
    origin.child(&label).ok_or(DenialError::OriginTooLong)
}

/// Whether an NSEC chain passes through a name (RFC 4035 §2.3).
pub fn has_nsec(node: &Node) -> bool {
    let is_data = |set: &RrSet| !matches!(set.rtype, Type::RRSIG | Type::NSEC | Type::NSEC3);
    node.status != Status::Occluded && node.sets().iter().any(is_data)
}

/// The types that a name's bitmap lists, with RRSIG if one of them is signed.
pub fn listed_types(node: &Node) -> Vec<Type> {
    let types = node.sets().iter().map(|set| set.rtype).filter(|&rtype| rtype != Type::NSEC3);
    let mut types =
        Vec::from_iter(types.filter(|&rtype| rtype == Type::NS || node.is_signed(rtype)));
    types.extend(types.iter().any(|&rtype| node.is_signed(rtype)).then_some(Type::RRSIG));
    types
}
