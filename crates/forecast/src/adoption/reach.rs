//! The zones that one forecast changes.

use std::collections::{BTreeMap, BTreeSet};

use dnsgauge_profile::{
    Content, Delivery, KeyClass, KeyRole, Layout, Leg, Level, Profile, RrSet, ZoneClass, ZoneId,
};

use super::queue::{Queue, Row, first_signer};
use crate::consequences::spread;
use crate::model::Order;
use crate::{Scope, Settings, ratio};

/// The zones in a scope, or only those of them that have adopted the plan.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reach<'a> {
    /// The zones that may change.
    pub scope: Scope,
    /// None if they all do.
    pub adopters: Option<&'a Adopters<'a>>,
}

/// The front of the queue.
pub(crate) struct Adopters<'a> {
    pub(super) queue: &'a Queue<'a>,
    /// Their share of the queued zones.
    pub(super) share: f64,
    /// Their share of those zones' exchanges.
    pub exchanges_share: f64,
    /// Their share of the verifications of each class of key.
    verifications: BTreeMap<KeyClass, f64>,
}

impl From<Scope> for Reach<'_> {
    fn from(scope: Scope) -> Self {
        Self { scope, adopters: None }
    }
}

impl<'a> Reach<'a> {
    /// The zones that the settings change.
    pub fn stated(settings: &Settings, adopters: Option<&'a Adopters<'a>>) -> Self {
        match settings.adoption.share > 0.0 {
            true => Self { scope: settings.scope, adopters },
            false => settings.scope.above(Level::Root).into(),
        }
    }

    /// Whether not even the root has changed.
    pub fn is_empty(self) -> bool {
        self.scope.waiting == Some(Level::Root)
    }

    /// The scope for a zone that has changed, or for one that still `waits`.
    pub fn scope_if(self, waits: bool) -> Scope {
        let waiting = self.adopters.filter(|_| waits);
        waiting.map_or(self.scope, |it| self.scope.above(it.queue.level))
    }

    /// Whether a response stays as it is. `zone` signed its first signed RRset, if that is known.
    pub fn waits(self, layout: &Layout, zone: Option<ZoneId>, turn: usize) -> bool {
        self.adopters.is_some_and(|it| it.waits(first_signer(layout), zone, turn))
    }

    /// The same for one RRset.
    pub fn rrset_waits(self, set: &RrSet, zone: Option<ZoneId>, turn: usize) -> bool {
        self.adopters.is_some_and(|it| it.waits(Some(set.signer), zone, turn))
    }

    /// The scopes that apply to the verifications of a class of key, each with its share of them.
    pub fn scopes_of(self, class: &KeyClass) -> impl Iterator<Item = (Scope, f64)> + use<> {
        let changed =
            self.adopters.and_then(|it| it.verifications.get(class)).map_or(1.0, |&it| it);
        let both = [(self.scope, changed), (self.scope_if(true), 1.0 - changed)];
        both.into_iter().filter(|it| it.1 > 0.0)
    }
}

impl<'a> Adopters<'a> {
    /// None if no zone changes, or all do.
    pub fn if_some(profile: &Profile, queue: Option<&'a Queue<'a>>, share: f64) -> Option<Self> {
        queue.filter(|_| 0.0 < share && share < 1.0).map(|it| Self::new(profile, it, share))
    }

    pub fn new(profile: &Profile, queue: &'a Queue<'a>, share: f64) -> Self {
        let exchanges_share = queue.exchanges_share(|row| row.place <= share).unwrap_or(share);
        let classes = profile.verifications.by_key.keys().filter(|it| queue.holds(it.zone));
        let rsa_sizes = BTreeSet::from_iter(classes.clone().map(rsa_signature_bytes));
        let mut received: BTreeMap<(KeyRole, u32), [u64; 2]> = BTreeMap::new();
        for row in queue.rows.iter().filter(|row| is_verifiable(row)) {
            for set in row.layout.rrsets.iter().filter(|it| it.required && queue.holds(it.signer)) {
                let count = set.signatures.total().into();
                let Some(bytes) = set.signature_fields.0.checked_div(count) else { continue };
                let role = if set.content == Content::Keys { KeyRole::Ksk } else { KeyRole::Zsk };
                let size = if rsa_sizes.contains(&bytes) { bytes } else { 0 };
                let [changed, all] = received.entry((role, size)).or_default();
                *all = all.saturating_add(row.tally.count);
                *changed = changed.saturating_add(row.tally.count * u64::from(row.place <= share));
            }
        }
        // Verifications are not counted by zone, so they are shared out as the signed RRsets are.
        let verifications = classes.map(|&(mut class)| {
            let alike = received.get(&(class.role, rsa_signature_bytes(&class)));
            class.zone.chosen &= queue.scope.chosen;
            (class, alike.and_then(|it| ratio(it[0], it[1])).unwrap_or(exchanges_share))
        });
        Self { queue, share, exchanges_share, verifications: verifications.collect() }
    }

    /// Whether the busiest zones are first.
    pub fn are_popular(&self) -> bool {
        self.queue.order() == Order::Popular
    }

    /// Where the Profile does not name the zone, exchanges take turns.
    fn waits(&self, signer: Option<ZoneClass>, zone: Option<ZoneId>, turn: usize) -> bool {
        match (signer.is_some_and(|it| self.queue.holds(it)), zone) {
            (true, Some(zone)) => self.queue.place(zone) > self.share,
            (true, None) => spread(turn) >= self.exchanges_share,
            // Of a queued zone, its parent's response holds at most the DS RRset.
            (false, _) => spread(turn) >= self.share,
        }
    }
}

/// Only RSA shows its key in the size of a signature. This is 0 for any other algorithm.
fn rsa_signature_bytes(class: &KeyClass) -> u32 {
    u32::from(class.key.bits) / 8
}

fn is_verifiable(row: &Row<'_>) -> bool {
    row.layout.head.leg == Leg::Upstream && row.layout.head.delivery != Delivery::Truncated
}
