//! Counts what is asked and answered on one leg.

use dnsgauge_profile::{Counts, DomainName, LegTraffic};

use super::Response;

use super::top_names::NameCounter;
use crate::dns::{Batch, Material, Name, name_key};
use crate::pairing::Query;

/// Reverse names keep only their network, so that a Profile names no host: a /24 or a /48.
const REVERSE_ZONES: [(&[u8], u8); 2] =
    [(b"\x07in-addr\x04arpa\0", 2 + 3), (b"\x03ip6\x04arpa\0", 2 + 12)];

/// A count for every 16-bit value, which is faster than a map. Untouched pages cost no memory.
struct Dense(Vec<u64>);

impl Dense {
    fn new() -> Self {
        Self(vec![0; 1 << 16])
    }

    #[inline]
    fn add(&mut self, key: u16, count: u64) {
        self.0[usize::from(key)] += count;
    }

    fn counts(self) -> Counts<u16> {
        (0..=u16::MAX).zip(self.0).collect()
    }
}

pub struct Tallies {
    traffic: LegTraffic,
    query_types: Dense,
    edns_sizes: Dense,
    rcodes: Dense,
    top_names: NameCounter,
    asked: Vec<Name>,
}

impl Tallies {
    pub fn new() -> Self {
        Self {
            traffic: LegTraffic::default(),
            query_types: Dense::new(),
            edns_sizes: Dense::new(),
            rcodes: Dense::new(),
            top_names: NameCounter::default(),
            asked: Vec::new(),
        }
    }

    #[inline]
    pub fn query(&mut self, query: &Query, copies: u64) {
        if let Some(rtype) = query.rtype {
            self.query_types.add(rtype, copies);
        }
        if let Some(edns) = query.edns {
            self.edns_sizes.add(edns.size, copies);
            self.traffic.dnssec_ok += if edns.dnssec_ok { copies } else { 0 };
        }
    }

    pub fn unanswered(&mut self, copies: u64) {
        self.traffic.unanswered += copies;
    }

    #[inline]
    pub fn response(&mut self, response: &Response<'_>, starts_exchange: bool) {
        let Response { message, batch, records, .. } = response;
        self.rcodes.add(message.rcode, 1);
        for material in batch.materials(message) {
            match *material {
                Material::Key(key_type) => self.traffic.keys.add(key_type, 1),
                Material::Signature(key_type) => self.traffic.signatures.add(key_type, 1),
            }
        }
        for set in *records {
            // The multiplier spreads the type over the upper bits, by which the sample is drawn.
            let identity = set.owner.key ^ u64::from(set.rtype).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            self.traffic.ttls.add(identity, set.ttl.into());
        }
        if let Some(question) = message.question.filter(|_| starts_exchange) {
            self.asked.push(question.name);
        }
    }

    /// Counts the names that were asked in a batch. In a loop of their own, look-ups that miss the
    /// processor's cache overlap.
    pub fn end_batch(&mut self, batch: &Batch) {
        for name in self.asked.drain(..) {
            let (mut wire, mut key) = (batch.wire(name), name.key);
            if wire.ends_with(b"arpa\0")
                && let Some((_, kept)) = REVERSE_ZONES.iter().find(|zone| wire.ends_with(zone.0))
            {
                let dropped = name.labels.saturating_sub(*kept);
                wire = DomainName::ancestors(wire).nth(dropped.into()).unwrap_or(wire);
                key = name_key(wire);
            }
            self.traffic.names.add(key, 1);
            self.top_names.add(key, wire);
        }
    }

    pub fn finish(self) -> LegTraffic {
        LegTraffic {
            query_types: self.query_types.counts(),
            edns_sizes: self.edns_sizes.counts(),
            rcodes: self.rcodes.counts(),
            top_names: self.top_names.finish(),
            ..self.traffic
        }
    }
}
