//! What a zone forecast finds.

use std::collections::BTreeMap;

use dnsgauge_algorithms::Safety;
use dnsgauge_forecast::{Fetches, SignerSoftware, SigningCost};
use dnsgauge_wire::Name;
use dnsgauge_zone::sizes::{AnswerSizes, ZoneSizes};
use dnsgauge_zone::{Counts, Zone};
use serde::Serialize;

use super::verdict::{self, ZoneLimit};
use crate::analysis::Verdict;
use crate::warning::Warning;

/// A zone, and what each plan would make of it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ZoneForecast {
    /// The zone as it is today.
    pub zone: ZoneFacts,
    /// One forecast for each plan, in the order given.
    pub forecasts: Vec<ZonePlanForecast>,
    /// The plan that the zone's own keys make up, unless one has an unknown algorithm.
    pub current_plan: Option<String>,
    /// How long the signatures over the SOA are valid today, if it has any.
    pub signature_validity_seconds: Option<u32>,
    /// The plan that algorithm rollovers start from.
    pub rollover_from: String,
    /// The denial of existence under new plans.
    pub denial: &'static str,
    /// The largest response over UDP.
    pub udp_limit: u16,
    /// The software whose answers these are. `None` stands for minimal responses.
    pub server: Option<&'static str>,
    /// The program that signing times are for.
    pub signer: SignerSoftware,
    /// The name of the Host that they are for.
    pub host: String,
    /// The number of cores that sign.
    pub cores: f64,
    /// The caveats about these figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// What one plan would make of a zone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ZonePlanForecast {
    /// The plan, in its canonical form.
    pub plan: String,
    /// How the zone's service would fare.
    #[serde(serialize_with = "verdict::serialize")]
    pub verdict: Verdict,
    /// What decided a verdict other than `ok`.
    pub limited_by: Option<ZoneLimit>,
    /// The sizes of the zone, of its keys and of its answers.
    #[serde(flatten)]
    pub sizes: ZoneSizes,
    /// The time that signing takes.
    #[serde(flatten)]
    pub cost: SigningCost,
    /// The time that signing really took, if it was measured.
    pub measured_seconds: Option<f64>,
    /// The load on the key servers, if the plan has keys out of band.
    pub key_fetches: Option<ZoneKeyFetches>,
    /// What the plan protects against, and who validates it.
    pub safety: Safety,
}

/// The load on a zone's key servers. No traffic is known, so all of it rests on assumptions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ZoneKeyFetches {
    /// The load between rollovers.
    #[serde(flatten)]
    pub mean: Fetches,
    /// The load after a rollover, when every resolver fetches within the TTL of the DNSKEY RRset.
    pub after_rollover: Fetches,
    /// How many resolvers are assumed to fetch.
    pub assumed_resolvers: u32,
    /// How long each is assumed to keep a key.
    pub assumed_kept_seconds: u32,
}

/// A zone as it was read, without duplicate records and records outside it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ZoneFacts {
    /// The zone's name.
    pub origin: String,
    /// The number of its records.
    pub records: u64,
    /// The number of names that own a record.
    pub names: usize,
    /// The number of its delegations.
    pub delegations: usize,
    /// Its size in wire format.
    pub wire_bytes: u64,
    /// The number of records of each type.
    pub records_by_type: BTreeMap<String, u64>,
}

impl ZoneForecast {
    /// The forecast for the plan with this canonical name.
    pub fn plan(&self, plan: &str) -> Option<&ZonePlanForecast> {
        self.forecasts.iter().find(|it| it.plan == plan)
    }
}

/// The plan that a report opens with: ML-DSA-44, or else the first that changes anything.
pub(crate) fn main_plan<'a>(plans: impl Iterator<Item = &'a String> + Clone) -> Option<&'a String> {
    let first = |is_it: fn(&str) -> bool| plans.clone().find(|plan| is_it(plan));
    first(|it| it == "mldsa44").or(first(|it| it != "current")).or(first(|_| true))
}

impl ZonePlanForecast {
    /// The bytes of its largest answer of any kind, between rollovers.
    pub fn largest_of_all_answers(&self) -> Option<u64> {
        let answers = self.sizes.answers.iter().map(|answers| answers.largest.bytes);
        answers.chain(self.largest_answer("DNSKEY")).max()
    }

    /// The answers of one kind, if the zone has any: `positive`, `referral`, `nodata` or
    /// `nxdomain`.
    pub fn answers(&self, kind: &str) -> Option<&AnswerSizes> {
        self.sizes.answers.iter().find(|answers| answers.kind == kind)
    }

    /// The bytes of the largest answer of such a kind. The kind `DNSKEY` gives the size of that
    /// answer between rollovers.
    pub fn largest_answer(&self, kind: &str) -> Option<u64> {
        match kind {
            "DNSKEY" => self.sizes.dnskey_answers.first().map(|phase| phase.bytes),
            _ => self.answers(kind).map(|answers| answers.largest.bytes),
        }
    }
}

impl ZoneFacts {
    /// Counts the names and records of a zone.
    pub fn of(zone: &Zone) -> Self {
        Self::new(zone.origin(), zone.counts())
    }

    pub(super) fn new(origin: Name<'_>, counts: Counts) -> Self {
        let Counts { names, delegations, wire_bytes, records_by_type } = counts;
        Self {
            origin: origin.to_string(),
            records: records_by_type.values().sum(),
            names,
            delegations,
            wire_bytes,
            records_by_type: records_by_type.iter().map(|it| (it.0.to_string(), *it.1)).collect(),
        }
    }
}
