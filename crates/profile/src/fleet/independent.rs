//! Joins captures that are of different servers even if they have the same addresses, as the sites
//! of an anycast service do. Only rotated files are of one server.

use std::collections::BTreeSet;

use super::servers::ServerTraffic;
use super::{Fleet, Identity};

/// A machine whose rows can be looked up while the fleet changes.
struct Site {
    identities: Vec<Identity>,
    traffic: ServerTraffic,
}

impl Site {
    fn number(&self) -> u32 {
        self.identities[0].capture()
    }

    fn shares_address(&self, identity: &Identity) -> bool {
        self.identities.iter().any(|own| own.shares_address(identity))
    }

    fn has_address_of(&self, other: &Self) -> bool {
        other.identities.iter().any(|identity| self.shares_address(identity))
    }
}

impl Fleet {
    /// Moves these machines to `sum` as new ones, even if it has their addresses. The exception is a
    /// capture that starts where another of the same address ends: that is a rotated file.
    pub fn set_apart_from(&mut self, sum: &mut Self) {
        for site in self.sites() {
            let is_address_taken = sum.servers.keys().any(|identity| site.shares_address(identity));
            let mut same_address = if is_address_taken { sum.sites() } else { Vec::new() };
            same_address.retain(|other| site.has_address_of(other));
            let nearest = |pause: &dyn Fn(&ServerTraffic) -> Option<f64>| {
                let pauses = same_address.iter().filter_map(|it| Some((it, pause(&it.traffic)?)));
                pauses.min_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
            };
            let before = nearest(&|other| other.rotation_to(&site.traffic));
            let after = nearest(&|other| site.traffic.rotation_to(other));
            // The lowest free number, so that a fleet's Profiles of two days have the same rows.
            let taken = BTreeSet::from_iter(same_address.iter().map(Site::number));
            let number = before.into_iter().chain(after).map(Site::number).min();
            let number = number.or_else(|| (0..).find(|it| !taken.contains(it))).unwrap_or(0);
            for neighbour in before.into_iter().chain(after).filter(|it| it.number() != number) {
                let rows = sum.take(neighbour);
                sum.add_as(rows, number);
            }
            sum.add_as(self.take(&site), number);
        }
    }

    /// Joins rotated files between which one is missing. This comes last, as any further input
    /// might have been that file.
    pub fn bridge_missing_files(&mut self) {
        let mut sites = self.sites();
        sites.sort_by_key(|site| site.traffic.span());
        let mut joined: Vec<Site> = Vec::new();
        for site in sites {
            let resumes = |earlier: &&mut Site| {
                earlier.traffic.lacks_a_file_before(&site.traffic) && earlier.has_address_of(&site)
            };
            match joined.iter_mut().find(resumes) {
                Some(earlier) => {
                    let rows = self.take(&site);
                    self.add_as(rows, earlier.number());
                    earlier.traffic.merge(&site.traffic);
                }
                None => joined.push(site),
            }
        }
    }

    fn sites(&self) -> Vec<Site> {
        let sites = self.machines().into_iter().map(|server| Site {
            identities: server.identities.into_iter().cloned().collect(),
            traffic: server.traffic,
        });
        sites.collect()
    }

    /// Takes out the rows of a machine and of its resolvers.
    fn take(&mut self, site: &Site) -> Self {
        let servers = site.identities.iter().filter_map(|it| self.servers.remove_entry(it));
        let servers = servers.collect();
        // A server's row has room for the addresses of only some of its resolvers.
        let is_of_another = |resolver: &Identity| {
            let mut others = self.servers.keys().filter(|it| it.capture() == site.number());
            others.any(|other| other.shares_address(resolver))
        };
        let resolvers = self.resolvers.extract_if(.., |key, _| {
            key.identity.capture() == site.number()
                && (site.shares_address(&key.identity) || !is_of_another(&key.identity))
        });
        Self { servers, resolvers: resolvers.collect() }
    }

    fn add_as(&mut self, rows: Self, number: u32) {
        for (mut identity, traffic) in rows.servers {
            identity.set_capture(number);
            super::add_row(&mut self.servers, identity, &traffic, ServerTraffic::merge);
        }
        for (mut key, traffic) in rows.resolvers {
            key.identity.set_capture(number);
            super::add_row(&mut self.resolvers, key, &traffic, super::ResolverTraffic::merge);
        }
    }
}
