//! Asks a zone every question, and counts the answers that have the same layout.

use std::collections::HashMap;
use std::ops::Range;

use dnsgauge_wire::{Name, NameBuf, Type};
use foldhash::fast::RandomState;

use super::chained::{ChainedZone, View, is_plain_delegation};
use super::layout::Layout;
use super::referral::Referrals;
use crate::answer::{Lookup, Style, answer};
use crate::node::Status;
use crate::packed::Types;

/// The number of non-existent names that are tried below the apex. At most as many again are tried
/// below other names.
const MISSING_NAMES: usize = 500;
const MISSING_LABEL_BYTES: usize = 10;

/// The first of these that a name lacks is asked for.
const MISSING_TYPES: [Type; 3] = [Type::AAAA, Type::TXT, Type::HINFO];

/// The number of questions whose answers have one layout, and the first of those questions.
pub(super) type Asked = (u64, NameBuf, Type);

/// The questions that were tried so far, by the layout of their answers.
#[derive(Default)]
pub(super) struct Questions(HashMap<Layout, Asked, RandomState>);

impl Questions {
    /// Asks for every RRset and delegation of some names, and for one absent type at each.
    pub fn ask_names(&mut self, chained: &ChainedZone<'_>, names: Range<usize>) {
        let (zone, view, mut referrals) = (chained.zone, View::new(chained), Referrals::new());
        for at in names.filter(|&at| zone.entries()[at].status != Status::Occluded) {
            let name = zone.run(at).owner;
            if is_plain_delegation(zone.entries()[at]) && !name.is_wildcard() {
                self.count(referrals.layout(chained, at), name, MISSING_TYPES[0]);
                continue;
            }
            let node = view.node_at(at);
            let present = node.sets().iter().map(|set| set.rtype).filter(|&it| {
                node.status == Status::Authoritative
                    && !matches!(it, Type::DNSKEY | Type::NSEC | Type::NSEC3 | Type::NSEC3PARAM)
            });
            let missing = MISSING_TYPES.into_iter().find(|&it| node.get(it).is_none());
            // Clients ask for names that the wildcard matches, whose answers also need a proof.
            let parent = name.parent().filter(|_| name.is_wildcard());
            let matched = parent.and_then(|parent| parent.child(&[b'w'; MISSING_LABEL_BYTES]));
            let name = matched.as_ref().map_or(name, NameBuf::name);
            present.chain(missing).for_each(|rtype| self.ask(&view, name, rtype));
        }
    }

    /// Asks for names that do not exist, below the apex and below other names.
    pub fn ask_missing_names(&mut self, chained: &ChainedZone<'_>) {
        let (entries, view) = (chained.zone.entries(), View::new(chained));
        let mut random = fastrand::Rng::with_seed(1);
        let others = (1..entries.len()).filter(|&at| entries[at].status == Status::Authoritative);
        let others = others.clone().step_by(others.count() / MISSING_NAMES + 1);
        let mut by_link = HashMap::<_, _, RandomState>::default();
        for parent in std::iter::repeat_n(0, MISSING_NAMES).chain(others) {
            let label = [(); MISSING_LABEL_BYTES].map(|()| random.u8(b'a'..=b'z'));
            let Some(name) = chained.zone.run(parent).owner.child(&label) else { continue };
            let name = name.name();
            if entries[parent].types.has(Types::DNAME) || chained.zone.find(name).is_some() {
                self.ask(&view, name, Type::A);
            } else {
                // Such answers differ only in the record of the chain that covers the name.
                let known = by_link.entry((parent, chained.covering(name)));
                self.count(known.or_insert_with(|| layout(&view, name, Type::A)), name, Type::A);
            }
        }
    }

    /// Adds questions that were asked later.
    pub fn join(mut self, later: Self) -> Self {
        if self.0.is_empty() {
            return later;
        }
        for (layout, (count, name, rtype)) in later.0 {
            self.0.entry(layout).or_insert((0, name, rtype)).0 += count;
        }
        self
    }

    /// The layouts in their own order, which is the same in every run.
    pub fn into_sorted(self) -> Vec<(Layout, Asked)> {
        let mut layouts = Vec::from_iter(self.0);
        layouts.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        layouts
    }

    fn ask(&mut self, view: &View<'_>, name: Name<'_>, rtype: Type) {
        self.count(&layout(view, name, rtype), name, rtype);
    }

    fn count(&mut self, layout: &Layout, name: Name<'_>, rtype: Type) {
        match self.0.get_mut(layout) {
            Some(asked) => asked.0 += 1,
            None => _ = self.0.insert(layout.clone(), (1, name.to_buf(), rtype)),
        }
    }
}

fn layout(view: &View<'_>, name: Name<'_>, rtype: Type) -> Layout {
    let style = Style { dnssec: view.chained.chain.is_some(), minimal: false };
    Layout::of(&answer(view, name, rtype, style), (name, rtype), view.apex().name())
}
