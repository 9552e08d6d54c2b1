//! The stage that counts layouts, by themselves and by zone.

use dnsgauge_profile::{Fingerprint, KeyParts, Layout, PackedHistogram, Profile, ZoneLayout};

use super::Stage;
use super::layouts::ReadyLayouts;
use crate::pairing::Paired;

/// So many layouts are looked up together.
const AT_ONCE: usize = 64;

#[derive(Default)]
pub struct LayoutCounts {
    layouts: PackedHistogram<Layout>,
    zones: PackedHistogram<ZoneLayout>,
}

impl LayoutCounts {
    /// Halves the table of layouts, before any is counted.
    pub fn keep_small(&mut self) {
        self.layouts = PackedHistogram::small();
    }

    pub(super) fn count(&mut self, ready: &ReadyLayouts) {
        let mut rows =
            ready.lists().flat_map(|list| list.keys.iter().zip(&list.tallies)).peekable();
        let (mut layouts, mut zones) = (Vec::with_capacity(AT_ONCE), Vec::with_capacity(AT_ONCE));
        while rows.peek().is_some() {
            for (key, &tally) in rows.by_ref().take(AT_ONCE) {
                let layout = Fingerprint::of_layout(key.head, key.rrsets);
                layouts.push((KeyParts { family: &[], ..key }, layout, tally));
                if !key.family.is_empty() {
                    zones.push((key, layout.in_family(key.family), tally));
                }
            }
            self.layouts.add_all(&layouts);
            self.zones.add_all(&zones);
            layouts.clear();
            zones.clear();
        }
    }

    /// Moves the counts so far into the Profile.
    pub(super) fn cut(&mut self, profile: &mut Profile) {
        (profile.layouts, profile.zones) = (self.layouts.take(), self.zones.take());
    }
}

impl Stage for LayoutCounts {
    fn add(&mut self, paired: &Paired) {
        self.count(&paired.findings.layouts);
    }
}
