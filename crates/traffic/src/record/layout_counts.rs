//! The stage that counts layouts, by themselves and by zone.

use std::mem::take;

use dnsgauge_profile::{Fingerprint, Histogram, Layout, Profile, ZoneLayout};

use super::Stage;
use super::layouts::ReadyLayouts;
use crate::pairing::Paired;

#[derive(Default)]
pub struct LayoutCounts {
    layouts: Histogram<Layout>,
    zones: Histogram<ZoneLayout>,
}

impl LayoutCounts {
    /// Halves the table of layouts, before any is counted.
    pub fn keep_small(&mut self) {
        self.layouts = Histogram::small();
    }

    pub(super) fn count(&mut self, ready: &ReadyLayouts) {
        for list in ready.lists() {
            list.for_each(|key, tally| {
                let layout = Fingerprint::of(&key.layout);
                self.layouts.add_known(&key.layout, layout, tally);
                if key.layout.signatures() > 0 {
                    self.zones.add_known(key, layout, tally);
                }
            });
        }
    }

    /// Moves the counts so far into the Profile.
    pub(super) fn cut(&mut self, profile: &mut Profile) {
        (profile.layouts, profile.zones) = (self.layouts.take(), take(&mut self.zones));
    }
}

impl Stage for LayoutCounts {
    fn add(&mut self, paired: &Paired) {
        self.count(&paired.findings.layouts);
    }
}
