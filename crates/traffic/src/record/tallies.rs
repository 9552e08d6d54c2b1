//! Counts what is asked and answered on one leg.

use dnsgauge_profile::{Counts, LegTraffic};

use super::Response;
use crate::dns::Material;
use crate::pairing::Query;

/// A count for every 16-bit value, which is faster than a map. Untouched pages cost no memory.
struct Dense {
    counts: Vec<u64>,
    seen: Vec<u16>,
}

impl Dense {
    fn new() -> Self {
        Self { counts: vec![0; 1 << 16], seen: Vec::new() }
    }

    #[inline]
    fn add(&mut self, key: u16, count: u64) {
        let total = &mut self.counts[usize::from(key)];
        if *total == 0 && count > 0 {
            self.seen.push(key);
        }
        *total += count;
    }

    fn counts(self) -> Counts<u16> {
        self.seen.iter().map(|&key| (key, self.counts[usize::from(key)])).collect()
    }
}

pub struct Tallies {
    traffic: LegTraffic,
    query_types: Dense,
    edns_sizes: Dense,
    rcodes: Dense,
}

impl Tallies {
    pub fn new() -> Self {
        Self {
            traffic: LegTraffic::default(),
            query_types: Dense::new(),
            edns_sizes: Dense::new(),
            rcodes: Dense::new(),
        }
    }

    #[inline]
    pub fn query(&mut self, query: &Query, copies: u64) {
        if let Some(rtype) = query.rtype {
            self.query_types.add(rtype.0, copies);
        }
        if let Some(edns) = query.edns {
            self.edns_sizes.add(edns.size, copies);
            self.traffic.dnssec_ok += if edns.dnssec_ok { copies } else { 0 };
        }
    }

    pub fn unanswered(&mut self, copies: u64, is_in_flight: bool) {
        self.traffic.unanswered += copies;
        self.traffic.in_flight += if is_in_flight { copies } else { 0 };
    }

    #[inline]
    pub fn response(&mut self, response: &Response<'_>) {
        let Response { message, batch, .. } = response;
        self.rcodes.add(message.rcode, 1);
        for material in batch.materials(message) {
            match *material {
                Material::Key(key_type) => self.traffic.keys.add(key_type, 1),
                Material::Signature(key_type) => self.traffic.signatures.add(key_type, 1),
            }
        }
    }

    pub fn finish(self) -> LegTraffic {
        LegTraffic {
            query_types: self.query_types.counts(),
            edns_sizes: self.edns_sizes.counts(),
            rcodes: self.rcodes.counts(),
            ..self.traffic
        }
    }
}
