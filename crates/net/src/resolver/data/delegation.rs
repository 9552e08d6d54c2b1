//! The servers of a zone.

use std::net::IpAddr;

use dnsgauge_sk::SkCut;
use dnsgauge_wire::{Name, NameBuf, Rcode, ReceivedRrSet, Record, Response, RrSet, Type};

use super::ds::has_private_algorithm;
use super::step::{MAX_TTL, StepData, address, bytes_of};

const MAX_ADDRESSES: usize = 32;

/// Limits the name servers without glue. Each costs queries, so a long list would amplify an attack
/// (CVE-2020-12662).
const MAX_GLUELESS: usize = 5;

#[derive(Clone)]
pub struct Delegation {
    pub zone: NameBuf,
    /// The zone whose server sent the referral.
    pub parent: NameBuf,
    /// The glue. It is used only for this delegation, and never as an answer.
    pub addresses: Vec<IpAddr>,
    /// The servers that came without an address.
    pub glueless: Vec<NameBuf>,
    /// The DS RRset or the proof of its absence, not yet validated.
    pub ds: Option<StepData>,
    /// What the parent said, if the referral had an SK-DNSSEC MAC.
    pub sk_cut: Option<SkCut>,
    /// Whether the zone may have a bootstrap key, which must be fetched before any other query.
    pub may_have_bootstrap_key: bool,
    pub expires: u32,
}

impl Delegation {
    pub fn of_hints(hints: &[Record], anchors: &[(NameBuf, RrSet)]) -> Option<Self> {
        let is_server = |name: Name<'_>| {
            hints.iter().any(|ns| {
                ns.rtype == Type::NS
                    && ns.owner.name() == Name::ROOT
                    && Name::split(&ns.data).is_some_and(|it| it.0 == name)
            })
        };
        let servers = hints.iter().filter(|record| is_server(record.owner.name()));
        let addresses = Vec::from_iter(servers.filter_map(|it| address(it.rtype, &it.data)));
        let (zone, parent) = (Name::ROOT.to_buf(), Name::ROOT.to_buf());
        (!addresses.is_empty()).then(|| Self {
            zone,
            parent,
            addresses,
            glueless: Vec::new(),
            ds: None,
            sk_cut: None,
            may_have_bootstrap_key: anchors
                .iter()
                .any(|it| it.0.name() == Name::ROOT && has_private_algorithm(&it.1)),
            expires: u32::MAX,
        })
    }

    /// Reads a referral, ignoring records outside the parent's bailiwick (RFC 5452 §6).
    pub fn of_referral(
        response: &Response,
        servers: &ReceivedRrSet,
        parent: &Self,
        now: u32,
    ) -> Self {
        let is_own = |set: &&ReceivedRrSet| set.owner.name().is_within(parent.zone.name());
        let (mut addresses, mut glueless, mut ttl) = (Vec::new(), Vec::new(), servers.records.ttl);
        for (host, _) in servers.records.records().filter_map(Name::split).take(MAX_ADDRESSES) {
            let before = addresses.len();
            for ReceivedRrSet { records, .. } in
                response.additional.iter().filter(|set| set.owner.name() == host).filter(is_own)
            {
                addresses.extend(records.records().filter_map(|data| address(records.rtype, data)));
                ttl = ttl.min(records.ttl);
            }
            if addresses.len() == before && glueless.len() < MAX_GLUELESS {
                glueless.push(host.to_buf());
            }
        }
        addresses.truncate(MAX_ADDRESSES);
        let zone = servers.owner.clone();
        let find = |wanted: &dyn Fn(&ReceivedRrSet) -> bool| {
            let sets = response.authority.iter().filter(is_own).filter(|set| wanted(set));
            Vec::from_iter(sets.take(3).cloned())
        };
        let answer = find(&|set| set.is(zone.name(), Type::DS));
        let may_have_bootstrap_key = answer.iter().any(|set| has_private_algorithm(&set.records));
        let authority =
            find(&|set| answer.is_empty() && matches!(set.records.rtype, Type::NSEC | Type::NSEC3));
        let ds = Some(StepData { rcode: Rcode::NOERROR, answer, authority, cname_target: None });
        let ds = ds.filter(|data| data.sets().any(|set| set.signatures.is_some()));
        let ttl = ttl.min(ds.as_ref().map_or(MAX_TTL, StepData::ttl));
        // A zone must not outlive its parent's delegation (CVE-2022-30698).
        let expires = now.saturating_add(ttl).min(parent.expires);
        Self {
            zone,
            parent: parent.zone.clone(),
            addresses,
            glueless,
            ds,
            sk_cut: None,
            may_have_bootstrap_key,
            expires,
        }
    }

    /// Whether the zone may have a server that is not among `known`.
    pub fn may_have_others(&self, known: &[IpAddr]) -> bool {
        !self.glueless.is_empty() || self.addresses.iter().any(|it| !known.contains(it))
    }

    pub fn bytes(&self) -> usize {
        let names = self.glueless.iter().chain([&self.zone, &self.parent]);
        size_of::<Self>()
            + size_of_val(&self.addresses[..])
            + names.map(|name| 32 + name.name().wire().len()).sum::<usize>()
            + bytes_of(self.ds.iter().flat_map(StepData::sets))
            + self.sk_cut.as_ref().map_or(0, SkCut::bytes)
    }
}
