//! The schedule of a rollover.

use std::time::SystemTime;

use dnsgauge_algorithms::Safety;
use dnsgauge_zone::dnssec::Role;
use dnsgauge_zone::rollover::{Action, Method};
use serde::{Serialize, Serializer};

use crate::warning::Warning;
use crate::zone::ZoneFacts;

/// The dated steps that take a zone from its keys to those of a plan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Rollover {
    /// The zone as it is today.
    pub zone: ZoneFacts,
    /// The plan that it is signed with today.
    pub from: String,
    /// The plan that it is signed with in the end.
    pub plan: String,
    /// The kind of rollover that this takes.
    pub method: Method,
    /// How safe the zone is in the end, and who validates it.
    pub safety: Safety,
    /// Every key that takes part.
    pub keys: Vec<RolloverKey>,
    /// The TTLs and delays that the waits are made of.
    pub timing: RolloverTiming,
    /// The size of the DNSKEY answer before the first step, unless the zone is unsigned.
    pub dnskey_bytes_today: Option<u64>,
    /// The size of the largest other answer before the first step.
    pub largest_answer_bytes_today: Option<u64>,
    /// What to check before the first step.
    pub checks: Vec<RolloverCheck>,
    /// The steps. The last one changes nothing, and marks the end.
    pub steps: Vec<RolloverStep>,
    /// The time from the first step to the last.
    pub total_seconds: u64,
    /// How to forecast traffic in the phase with the largest answers.
    pub worst_phase: Option<WorstPhase>,
    /// The largest response over UDP.
    pub udp_limit: u16,
    /// The software whose answers these are. `None` stands for minimal responses.
    pub server: Option<&'static str>,
    /// The caveats about this schedule.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// One step, and the phase that lasts until the next.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RolloverStep {
    /// The earliest time for it, if all steps before it were on time.
    #[serde(serialize_with = "as_rfc_3339")]
    pub at: SystemTime,
    /// What to do, in a few words.
    pub action: &'static str,
    /// The same for programs.
    pub kind: Action,
    /// What to do, in full.
    pub instruction: String,
    /// The time from this step to the next.
    pub wait_seconds: u64,
    /// The parts of that wait, which add up.
    pub wait: Vec<WaitPart>,
    /// Why the next step must wait.
    pub reason: Option<&'static str>,
    /// The size of the DNSKEY answer, unless the zone is unsigned.
    pub dnskey_bytes: Option<u64>,
    /// The size of the largest other answer.
    pub largest_answer_bytes: Option<u64>,
    /// Whether this is the first step that the zone's operator cannot simply take back.
    pub point_of_no_return: bool,
    /// The names of the keys in the DNSKEY RRset.
    pub published: Vec<String>,
    /// The names of the keys that sign the other RRsets.
    pub signing: Vec<String>,
    /// The names of the keys that the parent's DS RRset names, or that are trust anchors.
    pub trusted: Vec<String>,
    /// How to see that the step has taken effect.
    pub checks: Vec<RolloverCheck>,
}

/// A key that takes part in a rollover.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RolloverKey {
    /// What the steps call it, such as `new mldsa44 KSK`.
    pub name: String,
    /// `removed`, `kept` or `added`.
    pub change: &'static str,
    /// What it signs.
    pub role: Role,
    /// The name of its algorithm.
    pub algorithm: String,
    /// The number of its algorithm, if that has one.
    pub number: Option<u8>,
    /// The tags of today's keys of this role and algorithm, if the file has them.
    pub tags: Vec<u16>,
}

/// The TTLs and delays of a rollover.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RolloverTiming {
    /// The longest that a cache keeps anything from the zone, negative answers included.
    pub largest_ttl_seconds: u32,
    /// The RRset or the field that has this TTL.
    pub largest_ttl_of: String,
    /// The TTL of the DNSKEY RRset.
    pub dnskey_ttl_seconds: u32,
    /// The TTL of the DS RRset at the parent.
    pub ds_ttl_seconds: u32,
    /// The time to sign the whole zone, if it is known.
    pub signing_seconds: Option<u32>,
    /// The time until all the zone's servers have a change.
    pub propagation_seconds: u32,
    /// The time that the parent takes to act on a request.
    pub registration_seconds: u32,
    /// The time from then until all the parent's servers have it.
    pub parent_propagation_seconds: u32,
    /// What is added to every wait.
    pub margin_seconds: u32,
}

/// One part of a wait.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WaitPart {
    /// What is waited for, such as `the DNSKEY TTL`.
    pub name: &'static str,
    /// How long that takes.
    pub seconds: u64,
    /// Where the figure is from: `zone`, `forecast`, `rfc`, `stated` or `default`.
    pub basis: &'static str,
}

/// A command that shows whether a step has taken effect.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RolloverCheck {
    /// A line for a POSIX shell, which needs BIND's `dig`.
    pub command: String,
    /// What it must print.
    pub expect: String,
}

/// The phase with both the old and the new keys and signatures, as a forecast of traffic takes it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WorstPhase {
    /// The plan for [`Analyzer::plan`](crate::Analyzer::plan).
    pub plan: String,
    /// Whether that plan counts a key twice that the rollover keeps.
    pub is_upper_bound: bool,
    /// The command that forecasts it for a capture in the file `dns.pcap`.
    pub command: String,
}

impl RolloverStep {
    /// Its time in UTC, in a format of `strftime`.
    pub(crate) fn time(&self, format: &str) -> String {
        format_time(self.at, format)
    }
}

pub(crate) const RFC_3339: &str = "%FT%TZ";

fn format_time(time: SystemTime, format: &str) -> String {
    let time = jiff::Timestamp::try_from(time);
    time.map_or_else(|_| "an unknown time".into(), |time| time.strftime(format).to_string())
}

fn as_rfc_3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format_time(*time, RFC_3339))
}
