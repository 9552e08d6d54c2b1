//! How long the runs in a signer's log would take under other plans.
//!
//! Beernink (2022, equation 1) scales a run by the ratio of the algorithms' costs. Here the
//! signer's own work for each signature is added to both sides of that ratio, as it does not change.

use std::collections::{BTreeSet, HashMap, HashSet};

use dnsgauge_algorithms::{Host, KeyScheme, Operation, Plan, Safety};
use dnsgauge_profile::SignerRun;
use serde::Serialize;

use super::signers::{SignerOnHost, SignerSoftware};
use super::warning::SigningWarning;
use super::zone::SigningCost;

/// A run that made at least this share of a zone's signatures spent its time on making them.
///
/// dnssec-signzone verifies each signature that it keeps, which can cost three times as much as a new one.
fn least_share_of_a_full_run(signer: SignerSoftware) -> f64 {
    if signer == SignerSoftware::OpenDnssec { 0.5 } else { 0.95 }
}

/// A logged run is taken to have had so many cores. dnssec-signzone uses all by default, and its use
/// of more was not measured.
const ASSUMED_CORES_OF_A_RUN: f64 = 2.0;

/// Unless its cores are stated, whether a plan fits must hold for both of these.
const POSSIBLE_CORES_OF_A_RUN: [f64; 2] = [1.0, 64.0];

/// A zone's publication schedule. Values that are not given are taken from the log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    /// The seconds from one publication to the next.
    pub interval: Option<f64>,
    /// The seconds of all work but signing.
    pub other_work: Option<f64>,
    /// Whether the user knows that the largest run signed the whole zone, where the log does not say.
    pub is_whole_zone: bool,
    /// The cores that the signer uses.
    pub cores: Option<f64>,
}

/// Where the time for the whole zone comes from.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WholeZoneBasis {
    /// The time of a run that signed it.
    Run,
    /// The number of all its signatures, and the Host's rates.
    Host,
}

/// A signer's runs under other plans.
#[derive(Clone, Debug, Serialize)]
pub struct SigningTime {
    /// How many runs the logs hold.
    pub runs: usize,
    /// How many of them signed the whole zone.
    pub full_runs: usize,
    /// One for each plan, for the largest run.
    pub forecasts: Vec<RunForecast>,
    /// The algorithm that the runs were made with.
    pub current: String,
    /// The Host whose ratios of costs are used.
    pub host: String,
    /// Whether that Host has only relative costs, so that the signer's own work cannot be counted.
    #[serde(skip)]
    pub is_pure_ratio: bool,
    /// The run that made the most signatures, or else took longest. Full runs go before others.
    pub largest_run: Run,
    /// Where the times for the whole zone come from, unless they are unknown.
    pub whole_zone_basis: Option<WholeZoneBasis>,
    /// The cores that those times are for, if they come from the Host.
    pub cores: Option<f64>,
    /// The cores that a full run is taken to have had, if they matter and were not stated.
    pub assumed_cores: Option<f64>,
    /// The time from one publication to the next.
    pub interval_seconds: Option<f64>,
    /// The time of all work but signing.
    pub other_work_seconds: Option<f64>,
    /// Every run, in the order of the logs.
    pub all_runs: Vec<Run>,
    /// What makes the figures less sure.
    #[serde(skip)]
    pub warnings: Vec<SigningWarning>,
}

/// One run.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// What the log says.
    #[serde(flatten)]
    pub logged: SignerRun,
    /// The program that made it.
    pub signer: SignerSoftware,
    /// Whether the log shows that it signed the whole zone.
    pub is_full: bool,
    /// Its signing time under each plan. Unknown if the time may have gone into other work.
    pub forecast_seconds: Vec<Option<f64>>,
}

/// The largest run under one plan.
#[derive(Clone, Debug, Serialize)]
pub struct RunForecast {
    /// The plan, in its canonical form.
    pub plan: String,
    /// Its signing time.
    pub seconds: Option<f64>,
    /// The time that signing an RRset takes, as a multiple of today's.
    pub factor: Option<f64>,
    /// The time for signing the whole zone, as a change of algorithm does.
    pub whole_zone_seconds: Option<f64>,
    /// That time plus the time of the other work.
    pub total_seconds: Option<f64>,
    /// Whether the total fits between two publications.
    pub fits_interval: Option<bool>,
    /// What the plan protects against, and who validates it.
    pub safety: Safety,
}

impl Run {
    /// `factors` are the multiples of today's time that a signature takes under each plan.
    fn new(
        signer: SignerSoftware,
        logged: SignerRun,
        factors: &[Option<f64>],
        host: &Host,
    ) -> Self {
        let is_full = is_full(signer, &logged);
        // The thesis scales every run of OpenDNSSEC.
        let is_as_in_thesis = host.is_relative()
            && signer == SignerSoftware::OpenDnssec
            && logged.signatures > Some(0);
        // Any other run may have spent its time on the signatures that it kept.
        let scales = |factor: &f64| is_full || is_as_in_thesis || *factor == 1.0;
        let forecast =
            |factor: &Option<f64>| Some(factor.filter(scales)? * logged.signing_seconds?);
        Self { signer, is_full, forecast_seconds: factors.iter().map(forecast).collect(), logged }
    }

    /// What the Host would take for all signatures that the run made or kept.
    ///
    /// OpenDNSSEC's costs are only assumed, and are often an HSM's, so no time rests on them alone.
    fn seconds_on_host(&self, plan: &Plan, current: &Plan, host: &Host, cores: f64) -> Option<f64> {
        let signatures = self.logged.signatures? + self.logged.reused?;
        let rrsets = signatures.checked_div(current.schemes().len() as u64)?;
        let plan = if *plan == Plan::Current { current } else { plan };
        let cost = SigningCost::new(plan, [rrsets, 0], self.signer, host, cores);
        cost.signing_seconds.filter(|_| rrsets > 0 && self.signer != SignerSoftware::OpenDnssec)
    }
}

impl SigningTime {
    /// None without runs.
    pub fn new(
        mut runs: Vec<(SignerSoftware, SignerRun)>,
        current: &Plan,
        plans: &[Plan],
        host: &Host,
        schedule: Schedule,
    ) -> Option<Self> {
        let largest = largest(&runs, schedule)?;
        if schedule.is_whole_zone && runs[largest].1.reused.is_none() {
            runs[largest].1.reused = Some(0);
        }
        let mut factors = HashMap::new();
        let mut all_runs = Vec::new();
        for (software, logged) in runs {
            let of_signer = factors.entry(software).or_insert_with(|| {
                let cores = schedule.cores.unwrap_or(ASSUMED_CORES_OF_A_RUN);
                Vec::from_iter(plans.iter().map(|it| factor(it, current, host, software, cores)))
            });
            all_runs.push(Run::new(software, logged, of_signer, host));
        }
        let largest = all_runs[largest].clone();
        let interval = schedule.interval.or_else(|| usual_interval(&all_runs, &largest));
        let other = schedule.other_work.or(largest.logged.other_seconds);
        let (is_full, cores) = (largest.is_full, schedule.cores.unwrap_or(1.0));
        let assumes_cores = largest.signer == SignerSoftware::Bind
            && is_full
            && schedule.cores.is_none()
            && !host.is_relative();
        let forecast = |(at, plan): (usize, &Plan)| {
            let estimate = factors[&largest.signer][at];
            let seconds = largest.forecast_seconds[at];
            let whole_zone_seconds = match is_full {
                true => seconds.zip(share_of_zone(&largest.logged)).map(|(it, share)| it / share),
                false => largest.seconds_on_host(plan, current, host, cores),
            };
            let total_seconds =
                whole_zone_seconds.zip(other).map(|(signing, other)| signing + other);
            let with_cores = |cores| {
                let with_those = factor(plan, current, host, largest.signer, cores);
                with_those.zip(estimate).map_or(1.0, |(it, estimate)| it / estimate)
            };
            // What the signer's unknown cores could multiply the time by, at both ends.
            let multiples = match (schedule.cores, is_full) {
                (Some(_), _) => [1.0; 2],
                (None, true) => POSSIBLE_CORES_OF_A_RUN.map(with_cores),
                // A plan that is too slow on one core may still fit if the signer has more.
                (None, false) => [0.0, 1.0],
            };
            let [one, another] =
                multiples.map(|it| it * whole_zone_seconds.unwrap_or(0.0) + other.unwrap_or(0.0));
            let fits_interval = interval.and_then(|interval| match total_seconds {
                Some(_) if one.max(another) <= interval => Some(true),
                _ => (one.min(another) > interval).then_some(false),
            });
            RunForecast {
                plan: plan.to_string(),
                seconds,
                factor: estimate,
                whole_zone_seconds,
                total_seconds,
                fits_interval,
                safety: Safety::of_or(plan, &Safety::of(current)).below_unseen_parents(),
            }
        };
        let forecasts = Vec::from_iter(plans.iter().enumerate().map(forecast));
        let whole_zone_basis = (forecasts.iter().any(|it| it.whole_zone_seconds.is_some()))
            .then_some(if is_full { WholeZoneBasis::Run } else { WholeZoneBasis::Host });
        let mut report = Self {
            runs: all_runs.len(),
            full_runs: all_runs.iter().filter(|run| run.is_full).count(),
            forecasts,
            whole_zone_basis,
            cores: (whole_zone_basis == Some(WholeZoneBasis::Host)).then_some(cores),
            assumed_cores: assumes_cores.then_some(ASSUMED_CORES_OF_A_RUN),
            current: current.to_string(),
            host: host.name.clone(),
            is_pure_ratio: host.is_relative(),
            largest_run: largest,
            interval_seconds: interval,
            other_work_seconds: other,
            all_runs,
            warnings: Vec::new(),
        };
        report.warnings = report.caveats(schedule);
        Some(report)
    }

    fn caveats(&self, schedule: Schedule) -> Vec<SigningWarning> {
        use SigningWarning::*;
        let lacking = self.forecasts.iter().filter(|forecast| forecast.factor.is_none());
        let plans = Vec::from_iter(lacking.map(|forecast| forecast.plan.clone()));
        let zones: HashSet<_> = self.all_runs.iter().map(|run| &run.logged.zone).collect();
        let Run { logged, signer, is_full, .. } = &self.largest_run;
        let (seconds, is_unknown) = (logged.signing_seconds, self.whole_zone_basis.is_none());
        let has_full_run =
            self.all_runs.iter().any(|it| it.is_full && it.logged.zone == logged.zone);
        let zone = logged.zone.as_deref().filter(|_| zones.len() > 1).unwrap_or("the zone");
        let no_full_run = match signer {
            SignerSoftware::Knot => NoProvenFullRun { zone: zone.into() },
            _ => NoFullRun { zone: zone.into() },
        };
        let has_interval = self.interval_seconds.is_some();
        let is_undecided =
            |it: &RunForecast| it.total_seconds.is_some() && it.fits_interval.is_none();
        let (host, current) = (self.host.clone(), self.current.clone());
        let caveats = [
            (is_unknown && !has_full_run, no_full_run),
            (is_unknown && has_full_run && !is_full, FullRunsTooShort { zone: zone.into() }),
            (has_interval && self.forecasts.iter().any(is_undecided), CoresUnknown),
            (seconds.is_none(), RunsTooShort),
            (seconds.is_some_and(|it| it < 10.0 && it.fract() == 0.0), WholeSeconds),
            (!plans.is_empty(), HostLacksCosts { host, current, plans }),
            (*signer == SignerSoftware::OpenDnssec && !self.is_pure_ratio, SoftwareSigningAssumed),
            (zones.len() > 1, SeveralZones { count: zones.len() }),
            (has_interval && schedule.interval.is_none(), IntervalAssumed),
            (has_interval && self.other_work_seconds.is_none(), OtherWorkUnknown),
        ];
        caveats.into_iter().filter(|caveat| caveat.0).map(|caveat| caveat.1).collect()
    }
}

/// The share of the zone's signatures that a run made, if the log shows it and it is above zero.
fn share_of_zone(run: &SignerRun) -> Option<f64> {
    match (run.signatures, run.reused?) {
        (Some(0), _) => None,
        (_, 0) => Some(1.0),
        (new, reused) => new.map(|new| new as f64 / (new + reused) as f64),
    }
}

fn is_full(signer: SignerSoftware, run: &SignerRun) -> bool {
    share_of_zone(run) >= Some(least_share_of_a_full_run(signer))
}

/// The index of the run that says most about signing the whole of the largest zone.
fn largest(runs: &[(SignerSoftware, SignerRun)], schedule: Schedule) -> Option<usize> {
    let is_timed_and_full = |at: usize| {
        let (signer, run) = &runs[at];
        run.signing_seconds.is_some() && is_full(*signer, run)
    };
    let size = |run: &SignerRun| {
        (run.signing_seconds.is_some(), run.signatures, run.signing_seconds.map(f64::to_bits))
    };
    let all = || runs.iter().map(|run| &run.1).enumerate();
    let (largest, SignerRun { zone, .. }) = all().max_by_key(|run| size(run.1))?;
    let full = all()
        .filter(|run| run.1.zone == *zone && is_timed_and_full(run.0) && !schedule.is_whole_zone);
    Some(full.max_by_key(|run| size(run.1)).map_or(largest, |run| run.0))
}

/// The time that an RRset takes under a plan, as a multiple of today's.
///
/// The ZSKs make all but a few signatures, so the KSKs are left out.
fn factor(
    plan: &Plan,
    current: &Plan,
    host: &Host,
    software: SignerSoftware,
    cores: f64,
) -> Option<f64> {
    if plan == current || *plan == Plan::Current {
        return Some(1.0);
    }
    let signer = SignerOnHost::new(software, host);
    let [for_cryptography, for_own_work] = software.busy_cores(cores);
    let from_rates = |plan: &Plan| {
        let cryptography =
            signer.cryptography_seconds(plan.schemes().iter().map(KeyScheme::zsk))?;
        let own_work = signer.own_work_seconds() * plan.schemes().len() as f64;
        Some(cryptography / for_cryptography + own_work / for_own_work)
    };
    let from_ratios = |plan: &Plan| {
        let mut keys = plan.schemes().iter().map(KeyScheme::zsk);
        keys.try_fold(0.0, |sum, key| Some(sum + host.relative_cost(Operation::Sign, key)?))
    };
    let ratio = |cost: &dyn Fn(&Plan) -> Option<f64>| Some(cost(plan)? / cost(current)?);
    ratio(&from_rates).or_else(|| ratio(&from_ratios))
}

/// The median time between the runs of one zone, if there are three.
fn usual_interval(runs: &[Run], of: &Run) -> Option<f64> {
    let runs = runs.iter().map(|run| &run.logged).filter(|run| run.zone == of.logged.zone);
    let starts = runs.filter_map(|run| {
        Some(run.time? - run.signing_seconds.unwrap_or(0.0) - run.other_seconds.unwrap_or(0.0))
    });
    let starts = Vec::from_iter(BTreeSet::from_iter(starts.map(|start| start as u64)));
    let mut steps = Vec::from_iter(starts.windows(2).map(|pair| pair[1] - pair[0]));
    steps.sort_unstable();
    (steps.len() >= 2).then(|| steps[(steps.len() - 1) / 2] as f64)
}
