//! Which zones a plan applies to.

use dnsgauge_profile::{Level, Profile, RrSet, ZoneClass};

/// The zones that change. With nothing set, all do.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Scope {
    /// The root zone.
    pub root: bool,
    /// The top-level domains, without the zones below them.
    pub tld: bool,
    /// The zones that were chosen when the capture was read.
    pub chosen: bool,
    /// The level from which zones stay as they are all the same, because their turn has not come.
    /// A forecast sets it for itself.
    pub waiting: Option<Level>,
}

impl Scope {
    /// Whether a zone changes.
    pub fn covers(self, zone: ZoneClass) -> bool {
        let is_selected = self.selects_all()
            || self.root && zone.level == Level::Root
            || self.tld && zone.level == Level::Tld
            || self.chosen && zone.chosen;
        is_selected && self.waiting.is_none_or(|level| zone.level < level)
    }

    /// Only those of these zones that lie nearer the root than `level`.
    pub(crate) fn above(self, level: Level) -> Self {
        Self { waiting: Some(level), ..self }
    }

    /// Whether it covers every zone of a level.
    pub(crate) fn covers_all(self, level: Level) -> bool {
        self.covers(ZoneClass { level, chosen: false })
    }

    /// Whether it can cover a zone of a level. Choosing the root would choose all zones.
    pub(crate) fn may_cover(self, level: Level) -> bool {
        self.covers(ZoneClass { level, chosen: level != Level::Root })
    }

    /// The deepest level that it can cover.
    pub(crate) fn deepest_level(self) -> Level {
        let deepest = [Level::Lower, Level::Tld].into_iter().find(|&level| self.may_cover(level));
        deepest.unwrap_or(Level::Root)
    }

    /// Whether these zones sent any key or signature, without which no plan changes anything.
    pub(crate) fn has_signatures(self, profile: &Profile) -> bool {
        let is_covered =
            |set: &RrSet| set.is_dnssec() && (self.covers(set.signer) || self.covers(set.subject));
        profile.layouts.iter().any(|(layout, _)| layout.rrsets.iter().any(is_covered))
    }

    fn selects_all(self) -> bool {
        !(self.root || self.tld || self.chosen)
    }
}
