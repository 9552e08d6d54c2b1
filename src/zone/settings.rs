//! The choices that only a zone forecast has.

use dnsgauge_forecast::SignerSoftware;
use dnsgauge_wire::NameBuf;
use dnsgauge_zone::dnssec::Denial;
use dnsgauge_zone::out_of_band::Location;

/// How a zone would be signed. The [`Analyzer`](crate::Analyzer) has the plans, the Host, the
/// cores, the UDP limit and the server.
#[derive(Clone, Debug)]
pub struct ZoneSettings {
    /// The zone's name, for a file that has relative names before any `$ORIGIN`.
    pub origin: Option<NameBuf>,
    /// The plan that an algorithm rollover starts from. The default is the zone's own, or
    /// `ecdsap256` if it has no keys.
    pub rollover_from: Option<String>,
    /// The denial of existence under new plans. The default is NSEC.
    pub denial: Denial,
    /// The program that signs. The default is BIND, or dnsgauge with `measure`.
    pub signer: Option<SignerSoftware>,
    /// Also signs the zone in memory on all cores, and times that. It takes the `measure` feature,
    /// and makes this machine with all its cores the default Host.
    pub measure: bool,
    /// The folders that keys out of band are published in. If there are none, one of a usual
    /// length is assumed.
    pub key_locations: Vec<Location>,
    /// How many validating resolvers fetch those keys. The default is 100,000.
    pub resolvers: u32,
    /// How long each of them keeps a key. The default is 30 days.
    pub key_kept_seconds: u32,
}

impl Default for ZoneSettings {
    fn default() -> Self {
        Self {
            origin: None,
            rollover_from: None,
            denial: Denial::Nsec,
            signer: None,
            measure: false,
            key_locations: Vec::new(),
            resolvers: 100_000,
            key_kept_seconds: 30 * 86_400,
        }
    }
}
