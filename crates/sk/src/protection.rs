//! Which zones and children a server protects with SK-DNSSEC.

use dnsgauge_wire::{Name, Type};
use dnsgauge_zone::{Status, Zone};

use crate::server::SkServer;

/// What a server's keys do for one zone that it serves.
pub struct Protection<'a> {
    /// The zone's name.
    pub zone: Name<'a>,
    /// Whether the server has the zone's master key. Without it, no child is protected.
    pub has_master_key: bool,
    /// Its delegations, in canonical order.
    pub children: Vec<(Name<'a>, Child)>,
}

/// What a referral says of a child.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Child {
    /// The server has its master key, so resolvers demand MACs from it.
    Protected,
    /// The child has a DS record, and the server lacks its master key.
    Signed,
    /// The child has no DS record, and the server lacks its master key.
    Insecure,
}

impl SkServer {
    /// Says what the server's keys do for a zone and for each of its children.
    pub fn protection<'a>(&self, zone: &'a Zone) -> Protection<'a> {
        let has_master_key = |zone| !self.keyring.masters(zone).is_empty();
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
    }
}
