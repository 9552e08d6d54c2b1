//! A hierarchy in which only some of the zones have changed to the plan.

use super::zones::Hierarchy;

/// Which zones change. Generated zones are numbered from the most popular to the least.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Adopting {
    /// The first ones.
    FirstZones,
    /// Zones at even distances, such as every second one.
    SpreadZones,
}

impl Hierarchy {
    /// Leaves all but a share of the signed zones below the TLDs with ECDSA P-256. The root and the
    /// TLDs change unless the share is 0.
    pub fn with_adoption(mut self, share: f64, adopting: Adopting) -> Self {
        let lower = self.zones.iter().filter(|it| it.0.name().labels() > 1);
        let signed = Vec::from_iter(lower.filter(|it| it.1.denial.is_some()).map(|it| it.0));
        let (all, changed) = (signed.len(), (share * signed.len() as f64).round() as usize);
        let is_left_out = |&(number, _): &(usize, _)| match adopting {
            Adopting::FirstZones => number >= changed,
            Adopting::SpreadZones => number * changed % all >= changed,
        };
        let left_out = signed.into_iter().enumerate().filter(is_left_out);
        self.unchanged = left_out.map(|it| it.1.clone()).collect();
        self.is_all_unchanged = share == 0.0;
        self
    }

    /// Whether the zone at an index is left out of the plan.
    pub(super) fn keeps_p256(&self, at: usize) -> bool {
        let origin = self.zones.get_index(at).map(|it| it.0);
        self.is_all_unchanged || origin.is_some_and(|it| self.unchanged.contains(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hierarchy::HierarchySpec;

    #[test]
    fn a_share_changes_so_many_zones() {
        let spec = HierarchySpec { seed: 1, zones: 8, hosts: 1, signed_share: 1.0 };
        let changed = |share, adopting| {
            let zones = Hierarchy::generate(spec).with_adoption(share, adopting);
            String::from_iter((0..10).map(|at| if zones.keeps_p256(at) { '.' } else { 'x' }))
        };
        // The two TLDs come first.
        assert_eq!(changed(0.0, Adopting::SpreadZones), "..........");
        assert_eq!(changed(0.5, Adopting::SpreadZones), "xxx.x.x.x.");
        assert_eq!(changed(0.25, Adopting::FirstZones), "xxxx......");
        assert_eq!(changed(1.0, Adopting::SpreadZones), "xxxxxxxxxx");
    }
}
