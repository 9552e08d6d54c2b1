//! An index of a zone's NSEC or NSEC3 chain.

use dnsgauge_wire::{Name, Type};

use crate::dnssec::{Hash, Nsec3, Nsec3Parameters};
use crate::zone::Zone;

/// The index of each node that holds a record of the chain, in the order of the chain.
pub enum Chain {
    Nsec(Vec<u32>),
    Nsec3(Nsec3Parameters, Vec<(Hash, u32)>),
}

impl Chain {
    pub fn of(zone: &Zone) -> Self {
        let nodes = zone.nodes().iter().zip(0..);
        let has_nsec =
            zone.apex().get(Type::NSEC).is_some() && zone.apex().get(Type::NSEC3PARAM).is_none();
        match Nsec3Parameters::of(zone).filter(|_| !has_nsec) {
            None => Self::Nsec(
                nodes.filter(|(node, _)| node.get(Type::NSEC).is_some()).map(|it| it.1).collect(),
            ),
            Some(parameters) => {
                let links = nodes.filter_map(|(node, at)| {
                    let record = Nsec3::new(node.get(Type::NSEC3)?.first())?;
                    Some((
                        Nsec3::hash_in(node.name()).filter(|_| record.parameters == parameters)?,
                        at,
                    ))
                });
                let links = links.collect();
                Self::Nsec3(parameters, links)
            }
        }
    }

    /// Finds the node whose record matches or covers a name. The flag is false only for an NSEC3
    /// that covers the name without matching it.
    pub fn link(&self, zone: &Zone, name: Name<'_>) -> Option<(u32, bool)> {
        match self {
            Self::Nsec(links) => {
                let after = links.partition_point(|&at| zone.nodes()[at as usize].name() <= name);
                Some((links[after.checked_sub(1)?], true))
            }
            Self::Nsec3(parameters, links) => {
                let hash = parameters.hash(name);
                let before =
                    links[..links.partition_point(|link| link.0 <= hash)].last().or(links.last())?;
                Some((before.1, before.0 == hash))
            }
        }
    }
}
