//! What a rollover's schedule needs to know beyond the zone file.

use std::time::SystemTime;

use dnsgauge_wire::NameBuf;
use dnsgauge_zone::dnssec::Denial;

const HOUR: u32 = 3600;
const DAY: u32 = 24 * HOUR;

/// When a rollover starts, and the delays that a zone file does not show. The
/// [`Analyzer`](crate::Analyzer) has the plan, the UDP limit, the server, the Host and the cores.
#[derive(Clone, Debug)]
pub struct RolloverSettings {
    /// The zone's name, for a file that has relative names before any `$ORIGIN`.
    pub origin: Option<NameBuf>,
    /// The plan that the zone is signed with today. The default is that of its own keys.
    pub from: Option<String>,
    /// The denial of existence of a file without signatures. A signed zone keeps its own.
    pub denial: Denial,
    /// The time of the first step. The default is the next whole minute.
    pub start: Option<SystemTime>,
    /// The TTL of the DNSKEY RRset. The default is that in the file, or else its largest TTL and at
    /// least a day.
    pub dnskey_ttl_seconds: Option<u32>,
    /// The TTL of the DS RRset at the parent. The default is a day.
    pub ds_ttl_seconds: u32,
    /// The time to sign the whole zone. The default is the forecast for BIND.
    pub signing_seconds: Option<u32>,
    /// The time until all the zone's servers have a change. The default is an hour.
    pub propagation_seconds: u32,
    /// The time that the parent takes to act on a request. The default is a day.
    pub registration_seconds: u32,
    /// The time from then until all the parent's servers have it. The default is an hour.
    pub parent_propagation_seconds: u32,
    /// What is added to every wait. The default is an hour.
    pub margin_seconds: u32,
}

impl RolloverSettings {
    /// The least TTL that is assumed for a DNSKEY RRset that the file lacks.
    pub(super) const LEAST_ASSUMED_DNSKEY_TTL: u32 = DAY;
}

impl Default for RolloverSettings {
    fn default() -> Self {
        Self {
            origin: None,
            from: None,
            denial: Denial::Nsec,
            start: None,
            dnskey_ttl_seconds: None,
            ds_ttl_seconds: DAY,
            signing_seconds: None,
            propagation_seconds: HOUR,
            registration_seconds: DAY,
            parent_propagation_seconds: HOUR,
            margin_seconds: HOUR,
        }
    }
}
