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
}

impl Scope {
    /// Whether a zone changes.
    pub fn covers(self, zone: ZoneClass) -> bool {
        self == Self::default()
            || self.root && zone.level == Level::Root
            || self.tld && zone.level == Level::Tld
            || self.chosen && zone.chosen
    }

    /// Whether these zones sent any key or signature, without which no plan changes anything.
    pub(crate) fn has_signatures(self, profile: &Profile) -> bool {
        let is_covered =
            |set: &RrSet| set.is_dnssec() && (self.covers(set.signer) || self.covers(set.subject));
        profile.layouts.iter().any(|(layout, _)| layout.rrsets.iter().any(is_covered))
    }
}
