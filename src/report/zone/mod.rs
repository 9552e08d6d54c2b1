//! The reports of `dnsgauge zone`.

mod forecast;
mod keys;
mod signing_time;
mod verify;

use std::collections::BTreeMap;

use dnsgauge_zone::sizes::Outline;
use dnsgauge_zone::{Status, Zone};
use serde::Serialize;

pub use self::forecast::{PlanForecast, ZoneForecast, ZoneKeyFetches};
pub use self::keys::{KeyReport, KeyRow, Signed};
pub use self::verify::VerifyReport;

/// A zone as it was read, without duplicates and records outside it.
#[derive(Serialize)]
pub struct ZoneFacts {
    origin: String,
    records: u64,
    names: usize,
    delegations: usize,
    wire_bytes: u64,
    records_by_type: BTreeMap<String, u64>,
}

impl ZoneFacts {
    pub fn of(zone: &Zone) -> Self {
        let (nodes, mut by_type) = (zone.nodes(), BTreeMap::new());
        for set in nodes.iter().flat_map(|node| node.sets()) {
            *by_type.entry(set.rtype).or_default() += set.records().count() as u64;
        }
        Self {
            origin: zone.origin().to_string(),
            records: by_type.values().sum(),
            names: nodes.iter().filter(|node| !node.sets().is_empty()).count(),
            delegations: nodes.iter().filter(|node| node.status == Status::Delegation).count(),
            wire_bytes: Outline::wire_bytes(zone),
            records_by_type: by_type
                .into_iter()
                .map(|(rtype, count)| (rtype.to_string(), count))
                .collect(),
        }
    }
}
