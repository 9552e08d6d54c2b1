//! Joining zones into one tree, and giving them servers.
//!
//! Zones keep their NS records, so that answers keep their sizes. Only the IPv4 addresses of the
//! servers change. Zones of one depth share a server, so that every step down is a real referral.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::Ipv4Addr;

use dnsgauge_wire::{Name, NameBuf, Record, Type};
use dnsgauge_zone::dnssec::Denial;
use indexmap::IndexMap;

use super::zones::{Hierarchy, TTL, UnsignedZone, below};

/// A set of classes of zone, one bit each. A zone's class is its depth modulo four, and whether its
/// servers send full responses.
type Classes = u8;
const WITH_FULL_RESPONSES: Classes = 0xf0;

/// The addresses of one server. If a name server has more A records, they repeat these.
const MAX_ADDRESSES: u8 = 4;

/// The first of the addresses that name servers have to themselves.
const FIRST_OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 16, 1);

/// One server process.
pub struct ServerInstance {
    pub addresses: Vec<Ipv4Addr>,
    pub origins: Vec<NameBuf>,
    pub is_minimal: bool,
}

impl ServerInstance {
    /// The TCP connections that it allows. A process with many addresses stands for as many servers,
    /// which would not share one limit.
    pub fn tcp_connections(&self) -> usize {
        (8 * self.addresses.len()).max(512)
    }
}

pub struct Placement {
    pub sites: Vec<ServerInstance>,
    /// The root's NS records and their addresses.
    pub hints: Vec<Record>,
    classes: HashMap<NameBuf, Classes>,
}

fn address(classes: Classes, number: u8) -> Ipv4Addr {
    Ipv4Addr::new(198, 19, classes, 1 + number % MAX_ADDRESSES)
}

impl Placement {
    /// A server of a zone that serves neither its parent nor its children.
    pub fn server_of(&self, zone: &NameBuf) -> Option<Ipv4Addr> {
        self.classes.get(zone).map(|&class| address(class, 0))
    }
}

fn target(record: &Record) -> Option<NameBuf> {
    Name::split(&record.data).filter(|_| record.rtype == Type::NS).map(|it| it.0.to_buf())
}

impl Hierarchy {
    pub(crate) fn place(&mut self) -> Placement {
        let hosts = self.complete();
        let class = |(origin, draft): (&NameBuf, &UnsignedZone)| {
            let depth = origin
                .name()
                .ancestors()
                .skip(1)
                .filter(|it| self.zones.contains_key(&it.to_buf()))
                .count();
            1 << (depth % 4 + 4 * usize::from(draft.has_full_responses))
        };
        let classes: Vec<Classes> = self.zones.iter().map(class).collect();
        let mut served: IndexMap<NameBuf, Classes> = IndexMap::new();
        for (hosts, class) in hosts.iter().zip(&classes) {
            hosts.iter().for_each(|host| *served.entry(host.clone()).or_default() |= class);
        }
        self.readdress(&hosts, &served);
        let own = if self.is_spread { self.give_own_addresses(&served) } else { Vec::new() };

        let mut sites: BTreeMap<Classes, BTreeSet<usize>> = BTreeMap::new();
        for (at, hosts) in hosts.iter().enumerate() {
            let all = hosts.iter().map(|host| served[host]).chain([classes[at]]);
            all.for_each(|site| _ = sites.entry(site).or_default().insert(at));
        }
        let origins = Vec::from_iter(self.zones.keys().cloned());
        let sites = sites.into_iter().map(|(classes, zones)| ServerInstance {
            addresses: (0..MAX_ADDRESSES)
                .map(|number| address(classes, number))
                .chain(own.iter().filter(|it| it.0 == classes).map(|it| it.1))
                .collect(),
            origins: zones.into_iter().map(|at| origins[at].clone()).collect(),
            is_minimal: classes & WITH_FULL_RESPONSES == 0,
        });
        let mut hints = UnsignedZone::new(None);
        for host in self.closest(Name::ROOT).iter().flat_map(|&root| &hosts[root]) {
            hints.add(Name::ROOT, Type::NS, host.name().wire());
            hints.add(host.name(), Type::A, &address(served[host], 0).octets());
        }
        Placement {
            sites: sites.collect(),
            hints: hints.records,
            classes: origins.iter().cloned().zip(classes).collect(),
        }
    }

    /// Moves each name server below the TLDs to an address of its own, and returns those addresses.
    fn give_own_addresses(
        &mut self,
        served: &IndexMap<NameBuf, Classes>,
    ) -> Vec<(Classes, Ipv4Addr)> {
        let hosts = served.iter().filter(|(host, _)| host.name().labels() > 2);
        let own: IndexMap<&NameBuf, (Classes, Ipv4Addr)> = hosts
            .zip(FIRST_OWN_ADDRESS.to_bits()..)
            .map(|((host, &classes), bits)| (host, (classes, Ipv4Addr::from_bits(bits))))
            .collect();
        for record in self.zones.values_mut().flat_map(|draft| &mut draft.records) {
            if let Some((_, address)) = own.get(&record.owner).filter(|_| record.rtype == Type::A) {
                record.data = address.octets().into();
            }
        }
        own.into_values().collect()
    }

    /// Adds the zones, SOA and NS records that it takes to reach every zone. Returns the names of
    /// each zone's servers.
    fn complete(&mut self) -> Vec<Vec<NameBuf>> {
        self.zones.entry(Name::ROOT.to_buf()).or_insert(UnsignedZone::new(Some(Denial::Nsec)));
        let (mut cuts, mut secure) = (HashMap::<NameBuf, Vec<NameBuf>>::new(), HashSet::new());
        for (origin, draft) in &self.zones {
            for record in draft.records.iter().filter(|record| record.owner != *origin) {
                target(record)
                    .into_iter()
                    .for_each(|host| cuts.entry(record.owner.clone()).or_default().push(host));
                secure.extend((record.rtype == Type::DS).then(|| record.owner.clone()));
            }
        }
        let mut all: Vec<Vec<NameBuf>> = Vec::new();
        while let Some((origin, draft)) = self.zones.get_index_mut(all.len()) {
            let origin = origin.clone();
            let mut hosts = Vec::from_iter(
                draft.records.iter().filter(|it| it.owner == origin).filter_map(target),
            );
            if hosts.is_empty() {
                hosts =
                    cuts.get(&origin).cloned().unwrap_or_else(|| vec![below(origin.name(), "ns")]);
                hosts
                    .iter()
                    .for_each(|host| draft.add(origin.name(), Type::NS, host.name().wire()));
            }
            if !draft.records.iter().any(|record| record.rtype == Type::SOA) {
                let times = [1, TTL, TTL, 24 * TTL, TTL].map(u32::to_be_bytes);
                let soa = [
                    hosts[0].name().wire(),
                    below(origin.name(), "lab").name().wire(),
                    times.as_flattened(),
                ]
                .concat();
                draft.add(origin.name(), Type::SOA, &soa);
            }
            hosts.extend(cuts.get(&origin).into_iter().flatten().cloned());
            hosts.sort_by(|a, b| a.name().cmp(&b.name()));
            hosts.dedup();
            let on_the_way = hosts
                .iter()
                .chain([&origin])
                .flat_map(|name| name.name().ancestors().map(Name::to_buf));
            for cut in on_the_way.filter(|name| cuts.contains_key(name)) {
                let denial = secure.contains(&cut).then_some(Denial::Nsec);
                self.zones.entry(cut).or_insert(UnsignedZone::new(denial));
            }
            all.push(hosts);
        }
        for (at, hosts) in all.iter().enumerate() {
            let Some(origin) = self.zones.get_index(at).map(|zone| zone.0.clone()) else {
                continue;
            };
            if let Some(parent) = origin
                .name()
                .parent()
                .filter(|_| !cuts.contains_key(&origin))
                .and_then(|it| self.closest(it))
            {
                hosts.iter().for_each(|host| {
                    self.zones[parent].add(origin.name(), Type::NS, host.name().wire())
                });
            }
        }
        all
    }

    /// Gives every name server its addresses in the lab, in its own zone and as glue where that is
    /// needed.
    fn readdress(&mut self, hosts: &[Vec<NameBuf>], served: &IndexMap<NameBuf, Classes>) {
        let mut counts: HashMap<(usize, usize), u8> = HashMap::new();
        for (at, draft) in self.zones.values_mut().enumerate() {
            draft.records.retain(|record| {
                record.rtype != Type::CNAME || !served.contains_key(&record.owner)
            });
            for record in draft.records.iter_mut().filter(|record| record.rtype == Type::A) {
                if let Some((host, _, &classes)) = served.get_full(&record.owner) {
                    let count = counts.entry((at, host)).or_default();
                    record.data = address(classes, *count).octets().into();
                    *count = count.wrapping_add(1);
                }
            }
        }
        let mut needed =
            Vec::from_iter(served.keys().map(|host| (self.closest(host.name()), host)));
        for (origin, hosts) in self.zones.keys().zip(hosts) {
            let parent = origin.name().parent().and_then(|it| self.closest(it));
            needed.extend(
                hosts
                    .iter()
                    .filter(|host| host.name().is_within(origin.name()))
                    .map(|host| (parent, host)),
            );
        }
        for (zone, host) in needed {
            if let Some((zone, (number, _, &classes))) = zone.zip(served.get_full(host))
                && counts.insert((zone, number), 1).is_none()
            {
                self.zones[zone].add(host.name(), Type::A, &address(classes, 0).octets());
            }
        }
    }
}
