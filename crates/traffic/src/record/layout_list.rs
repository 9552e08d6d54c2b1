//! A list of layouts that needs no allocation for each, so that it is cheap to pass between threads.

use dnsgauge_profile::{Head, RrSet, Tally, ZoneLayout};

#[derive(Default)]
pub struct LayoutList {
    pub rows: Vec<Row>,
    rrsets: Vec<RrSet>,
    zones: Vec<u8>,
}

pub struct Row {
    pub head: Head,
    pub tally: Tally,
    rrset_count: u16,
    zone_bytes: u8,
}

impl LayoutList {
    #[inline]
    pub fn push(&mut self, ZoneLayout { zone, layout }: &ZoneLayout, tally: Tally) {
        self.rrsets.extend_from_slice(&layout.rrsets);
        self.zones.extend_from_slice(zone.wire());
        let (rrset_count, zone_bytes) = (layout.rrsets.len() as u16, zone.wire().len() as u8);
        self.rows.push(Row { head: layout.head, tally, rrset_count, zone_bytes });
    }

    /// The RRsets of all layouts together.
    pub fn rrset_count(&self) -> usize {
        self.rrsets.len()
    }

    /// Shows each layout in turn, with its tally.
    #[inline]
    pub fn for_each(&self, mut each: impl FnMut(&ZoneLayout, Tally)) {
        let (mut key, mut rrsets, mut zones) =
            (ZoneLayout::default(), &self.rrsets[..], &self.zones[..]);
        for row in &self.rows {
            let (own, zone);
            (own, rrsets) = rrsets.split_at(row.rrset_count.into());
            (zone, zones) = zones.split_at(row.zone_bytes.into());
            key.layout.head = row.head;
            own.clone_into(&mut key.layout.rrsets);
            key.zone.set_wire(zone);
            each(&key, row.tally);
        }
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.rrsets.clear();
        self.zones.clear();
    }
}
