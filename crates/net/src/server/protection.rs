//! Which zones and children a server protects with SK-DNSSEC.

use dnsgauge_wire::{Name, Type};
use dnsgauge_zone::Status;

use super::Server;

/// What a server's keys do for one zone that it serves.
pub struct Protection<'a> {
    /// The zone's name.
    pub zone: Name<'a>,
    /// Whether the server has its master key. Without it, the zone vouches for no child.
    pub has_master_key: bool,
    /// Its delegations, in canonical order.
    pub children: Vec<(Name<'a>, Child)>,
}

/// What a referral says of a child.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Child {
    /// The server has its master key, so resolvers demand MACs from it.
    Protected,
    /// It has a DS, and no master key here.
    Signed,
    /// It has neither.
    Insecure,
}

impl Server {
    /// One entry for each zone, in canonical order. There are none without SK-DNSSEC.
    pub fn protection(&self) -> Vec<Protection<'_>> {
        let Some(symmetric) = &self.symmetric else { return Vec::new() };
        let has_master_key = |zone| !symmetric.keyring.masters(zone).is_empty();
        let zones = self.zones.values().map(|served| served.authority.zone());
        let mut all = Vec::from_iter(zones.map(|zone| {
            let cuts = zone.nodes().iter().filter(|node| node.status == Status::Delegation);
            let children = cuts.map(|cut| match cut.name() {
                name if has_master_key(name) => (name, Child::Protected),
                name if cut.get(Type::DS).is_some() => (name, Child::Signed),
                name => (name, Child::Insecure),
            });
            Protection {
                zone: zone.origin(),
                has_master_key: has_master_key(zone.origin()),
                children: children.collect(),
            }
        }));
        all.sort_by_key(|it| it.zone);
        all
    }
}
