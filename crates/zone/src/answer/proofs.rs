//! The NSEC and NSEC3 records that an answer needs (RFC 4035 §3.1.3, RFC 5155 §7.2).

use dnsgauge_wire::{Name, Section, Type};

use super::builder::Builder;
use super::chain::Chain;

impl Builder<'_> {
    /// Proves which types a name has. With opt-out, it proves only that the name may be an insecure
    /// delegation.
    pub(super) fn prove_types(&mut self, name: Name<'_>) {
        self.prove_encloser(name, name);
    }

    /// Proves that neither a name nor the wildcard at its closest encloser exists.
    pub(super) fn prove_no_name(&mut self, name: Name<'_>, encloser: Name<'_>) {
        let proven = match self.authority.chain {
            Chain::Nsec(_) => self.add_link(name).then_some(encloser),
            Chain::Nsec3(..) => self.prove_encloser(name, encloser),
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
        match (&self.authority.chain, empty) {
            (Chain::Nsec(_), _) => _ = self.add_link(name),
            (Chain::Nsec3(..), Some(_)) => _ = self.prove_encloser(name, encloser),
            (Chain::Nsec3(..), None) => {
                _ = next_closer(name, encloser).map(|next| self.add_link(next))
            }
        }
        empty.into_iter().for_each(|wildcard| _ = self.add_link(wildcard));
    }

    /// Adds the record of the closest provable encloser, searching upwards from `start`, and the
    /// record that covers the next closer name. Returns that encloser.
    fn prove_encloser<'n>(&mut self, name: Name<'_>, start: Name<'n>) -> Option<Name<'n>> {
        let (chain, zone) = (&self.authority.chain, self.authority.zone());
        let candidates =
            start.ancestors().take_while(|it| self.style.dnssec && it.is_within(zone.origin()));
        let mut links =
            candidates.map_while(|candidate| Some((candidate, chain.link(zone, candidate)?)));
        let (encloser, (at, _)) = links.find(|(_, link)| link.1)?;
        self.add_at(at);
        next_closer(name, encloser).into_iter().for_each(|next| _ = self.add_link(next));
        Some(encloser)
    }

    fn add_link(&mut self, name: Name<'_>) -> bool {
        let link =
            self.style.dnssec.then(|| self.authority.chain.link(self.authority.zone(), name));
        link.flatten().map(|(at, _)| self.add_at(at)).is_some()
    }

    fn add_at(&mut self, at: u32) {
        let rtype =
            if matches!(self.authority.chain, Chain::Nsec(_)) { Type::NSEC } else { Type::NSEC3 };
        self.add(Section::Authority, &self.authority.zone().nodes()[at as usize], rtype);
    }
}

/// The ancestor of `name` that is one label longer than `encloser`.
fn next_closer<'a>(name: Name<'a>, encloser: Name<'_>) -> Option<Name<'a>> {
    name.ancestors().nth(name.labels().checked_sub(encloser.labels() + 1)?)
}
