//! The NSEC and NSEC3 records that an answer needs (RFC 4035 §3.1.3, RFC 5155 §7.2).

use dnsgauge_wire::{Name, Section, Type};

use super::builder::Builder;
use super::lookup::Lookup;
use crate::node::Node;

impl<'a, Z: Lookup> Builder<'a, Z> {
    /// Proves which types a name has. With opt-out, it proves only that the name may be an insecure
    /// delegation.
    pub(super) fn prove_types(&mut self, name: Name<'_>) {
        self.prove_encloser(name, name);
    }

    /// Proves that neither a name nor the wildcard at its closest encloser exists.
    pub(super) fn prove_no_name(&mut self, name: Name<'_>, encloser: Name<'_>) {
        let proven = match self.zone.has_nsec3() {
            false => self.add_link(name).then_some(encloser),
            true => self.prove_encloser(name, encloser),
        };
        if let Some(star) = proven.and_then(|encloser| encloser.child(b"*")) {
            self.add_link(star.name());
        }
    }

    /// Proves that no closer name than the wildcard matches. If the wildcard lacks the type that
    /// was asked for, `empty` is its name, and its types are proved too.
    pub(super) fn prove_wildcard(
        &mut self,
        name: Name<'_>,
        encloser: Name<'_>,
        empty: Option<Name<'_>>,
    ) {
        match (self.zone.has_nsec3(), empty) {
            (false, _) => _ = self.add_link(name),
            (true, Some(_)) => _ = self.prove_encloser(name, encloser),
            (true, None) => _ = next_closer(name, encloser).map(|next| self.add_link(next)),
        }
        empty.into_iter().for_each(|wildcard| _ = self.add_link(wildcard));
    }

    /// Adds the record of the closest provable encloser, searching upwards from `start`, and the
    /// record that covers the next closer name. Returns that encloser.
    fn prove_encloser<'n>(&mut self, name: Name<'_>, start: Name<'n>) -> Option<Name<'n>> {
        let (zone, origin) = (self.zone, self.zone.apex().name());
        let candidates =
            start.ancestors().take_while(|it| self.style.dnssec && it.is_within(origin));
        let mut links = candidates.map_while(|candidate| Some((candidate, zone.link(candidate)?)));
        let (encloser, (node, _)) = links.find(|(_, link)| link.1)?;
        self.add_record_of(node);
        next_closer(name, encloser).into_iter().for_each(|next| _ = self.add_link(next));
        Some(encloser)
    }

    fn add_link(&mut self, name: Name<'_>) -> bool {
        let link = self.style.dnssec.then(|| self.zone.link(name));
        link.flatten().map(|(node, _)| self.add_record_of(node)).is_some()
    }

    fn add_record_of(&mut self, node: &'a Node) {
        let rtype = if self.zone.has_nsec3() { Type::NSEC3 } else { Type::NSEC };
        self.add(Section::Authority, node, rtype);
    }
}

/// The ancestor of `name` that is one label longer than `encloser`.
fn next_closer<'a>(name: Name<'a>, encloser: Name<'_>) -> Option<Name<'a>> {
    name.ancestors().nth(name.labels().checked_sub(encloser.labels() + 1)?)
}
