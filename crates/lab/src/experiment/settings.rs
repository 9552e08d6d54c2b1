//! The settings of an experiment, once they are checked.

use std::time::Duration;

use dnsgauge_algorithms::Plan;
use dnsgauge_wire::USUAL_UDP_LIMIT;
use serde::{Deserialize, Serialize};

use crate::hierarchy::{Hierarchy, HierarchySpec, normal_mix};
use crate::{
    KeySetup, KeyTransport, Lab, LabError, ResolverKind, ResolverSetting, Sandbox, ServerKind,
    Setup, Totals, Tuning,
};

/// Called with the steps that are done, and their number.
pub type Progress<'a> = &'a mut dyn FnMut(usize, usize);

/// What an experiment does. docs/research/experiments.md describes each.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Kind {
    CheckForecast,
    Replay,
    ValidationTime,
    CpuStarvation,
    Calibrate,
    Compare,
    OutOfBand,
    Support,
    Consequences,
}

/// Every setting of one experiment. The fields are those of [`Choices`].
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Experiment {
    pub kind: Kind,
    pub from: Option<String>,
    pub plans: Vec<String>,
    pub resolver: ResolverKind,
    pub servers: ServerKind,
    pub rtt_ms: f64,
    pub loss: f64,
    pub sign_on_the_fly: bool,
    pub full_responses: bool,
    /// Whether installed servers answer as their software does by default.
    pub default_responses: bool,
    pub sk_paper_suite: bool,
    pub key_transports: Vec<KeyTransport>,
    pub key_rtts_ms: Vec<f64>,
    pub key_bytes: u32,
    pub full: bool,
    pub seed: u64,
    pub zones: usize,
    pub hosts: usize,
    pub signed_share: f64,
    pub queries: usize,
    pub repeats: usize,
    /// Only `consequences` has this.
    #[serde(flatten)]
    pub load: Option<Load>,
}

/// The lowest and the highest rate of a [`Load`], in queries per second.
pub(super) const MIN_RATE: f64 = 1.0;
pub(super) const MAX_RATE: f64 = 5000.0;

/// Queries at a set rate, and the settings of the resolver that gets them.
#[derive(Clone, Debug, Serialize)]
pub struct Load {
    /// Queries per second.
    pub rate: f64,
    /// The TTL of the records that are asked for, in seconds.
    pub ttl: u32,
    /// The resolver's settings, each name once.
    pub set: Vec<ResolverSetting>,
    /// Whether the rate is then changed until the resolver collapses.
    pub ramp: bool,
}

/// What a normal mix of queries did in one lab.
pub struct Traffic {
    /// Both sides of the resolver, as pcap.
    pub capture: Vec<u8>,
    /// What the client counted.
    pub client: Totals,
    /// The resolver's own count of verifications, if it keeps one.
    pub verifications: Option<u64>,
}

impl Experiment {
    /// The setup of its labs.
    pub fn setup(&self) -> Setup {
        let Self { resolver, servers, loss, seed, sign_on_the_fly, full_responses, .. } = *self;
        let round_trip = Duration::from_secs_f64(self.rtt_ms / 1000.0);
        Setup {
            resolver,
            servers,
            round_trip,
            loss,
            seed,
            sign_on_the_fly,
            full_responses,
            default_responses: self.default_responses,
            sk_paper_suite: self.sk_paper_suite,
            udp_limit: USUAL_UDP_LIMIT,
            tuning: Tuning::default(),
            blocks_tcp: false,
            is_padded: false,
            keys: KeySetup {
                transport: self.key_transports.first().copied().unwrap_or_default(),
                round_trip: self.key_rtts_ms.first().map(|ms| Duration::from_secs_f64(ms / 1000.0)),
                padded_to: self.key_bytes,
                is_withheld: false,
            },
        }
    }

    /// The parameters of its generated hierarchies.
    pub fn spec(&self) -> HierarchySpec {
        HierarchySpec {
            seed: self.seed,
            zones: self.zones,
            hosts: self.hosts,
            signed_share: self.signed_share,
        }
    }

    /// Captures a cold resolver. Each repeat has zones and questions of its own.
    pub fn capture(
        &self,
        sandbox: &Sandbox,
        plan: &Plan,
        repeat: usize,
    ) -> Result<Traffic, LabError> {
        let spec = HierarchySpec { seed: self.seed.wrapping_add(repeat as u64), ..self.spec() };
        let mut lab = Lab::start(sandbox, Hierarchy::generate(spec), plan, self.setup())?;
        lab.start_capture()?;
        lab.restart_resolver()?;
        let client = lab.ask(normal_mix(spec, self.queries).iter())?;
        match lab.finish_capture()? {
            (capture, 0) => Ok(Traffic { capture, client, verifications: lab.verifications()? }),
            (_, lost) => Err(LabError::PacketsLost(lost)),
        }
    }
}

/// Puts `unsigned` first, as the baseline that the other plans are compared with.
pub(super) fn with_unsigned(plans: &[Plan]) -> Vec<&Plan> {
    [&Plan::Unsigned]
        .into_iter()
        .chain(plans.iter().filter(|plan| **plan != Plan::Unsigned))
        .collect()
}
