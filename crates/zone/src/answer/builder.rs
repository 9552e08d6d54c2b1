//! Collects the RRsets of one answer.

use std::borrow::Cow;

use dnsgauge_wire::{RrSet, Section, Type};

use super::lookup::Lookup;
use super::types::{Item, Owner, Style};
use crate::node::Node;

/// The RRsets of an answer so far.
pub(super) struct Builder<'a, Z> {
    pub zone: &'a Z,
    pub style: Style,
    pub items: Vec<Item<'a>>,
}

impl<'a, Z: Lookup> Builder<'a, Z> {
    /// Adds an RRset under its own name. Returns `None` if the node lacks it, or it was added
    /// before.
    pub fn add(&mut self, section: Section, node: &'a Node, rtype: Type) -> Option<&mut Item<'a>> {
        let set = node.get(rtype)?;
        let is_there =
            |item: &Item<'_>| std::ptr::eq(&*item.set, set) && item.owner.name() == node.name();
        if self.items.iter().any(is_there) {
            return None;
        }
        self.push(section, Owner::Borrowed(node.name()), node, set);
        self.items.last_mut()
    }

    /// Adds an RRset of a node under any name, with its RRSIGs if they are wanted.
    pub fn push(&mut self, section: Section, owner: Owner<'a>, node: &'a Node, set: &'a RrSet) {
        let is_signed = self.style.dnssec && node.is_signed(set.rtype);
        let signatures =
            if is_signed { node.signatures(set.rtype).map(Cow::Borrowed) } else { None };
        self.items.push(Item {
            section,
            owner,
            set: Cow::Borrowed(set),
            ttl: set.ttl,
            signatures,
            is_signed,
            is_required: true,
        });
    }
}
