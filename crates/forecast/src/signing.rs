//! How long signing takes: from a Host's rates, and from a signer's log (Beernink, 2022, equation 1).

use std::collections::{BTreeSet, HashMap};

use dnsgauge_algorithms::{Algorithm, Host, KeyScheme, Operation, Plan, Rate};
use dnsgauge_profile::SignerRun;
use serde::Serialize;

/// A run that made at least this share of a zone's signatures signed it anew.
const FULL: f64 = 0.5;

/// Below this share of today's cost, the signer's own work per signature is likely to show.
const MUCH_CHEAPER: f64 = 0.25;

/// What a zone's signatures cost on a Host.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SigningCost {
    /// To make them all, without reading and writing the zone.
    pub signing_seconds: Option<f64>,
    /// Answers that can be signed on the fly, each with one RRset.
    pub on_the_fly_answers_per_second: Option<f64>,
    /// Compact denials, each with an SOA and an NSEC (RFC 9824).
    pub on_the_fly_denials_per_second: Option<f64>,
    /// The rate of each ZSK's algorithm on one core.
    pub sign_rates: Vec<Option<Rate>>,
}

impl SigningCost {
    /// `sets` are the RRsets that a ZSK signs, and those that a KSK does.
    pub fn new(plan: &Plan, sets: [u64; 2], host: &Host, cores: f64) -> Self {
        let each = |key: fn(&KeyScheme) -> &Algorithm| -> Option<f64> {
            let rates = plan.schemes().iter().map(|scheme| host.sign_rate(key(scheme)));
            rates
                .map(|rate| Some(1.0 / rate?.per_second / cores))
                .try_fold(0.0, |sum, more| Some(sum + more?))
        };
        let (zsk, ksk) = (each(KeyScheme::zsk), each(KeyScheme::ksk));
        let per_second = zsk.filter(|&seconds| seconds > 0.0).map(f64::recip);
        Self {
            signing_seconds: zsk
                .zip(ksk)
                .map(|(zsk, ksk)| sets[0] as f64 * zsk + sets[1] as f64 * ksk),
            on_the_fly_answers_per_second: per_second,
            on_the_fly_denials_per_second: per_second.map(|rate| rate / 2.0),
            sign_rates: plan.schemes().iter().map(|scheme| host.sign_rate(scheme.zsk())).collect(),
        }
    }
}

/// What must fit between two publications. What is not given is taken from the log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    /// The seconds from one to the next.
    pub interval: Option<f64>,
    /// The seconds of all work but signing.
    pub other_work: Option<f64>,
}

/// A signer's runs under other plans.
#[derive(Clone, Debug, Serialize)]
pub struct SigningTime {
    /// How many runs the logs hold.
    pub runs: usize,
    /// Those that signed the whole zone.
    pub full_runs: usize,
    /// One for each plan, for the largest run.
    pub forecasts: Vec<RunForecast>,
    /// The algorithm that the runs were made with.
    pub current: String,
    /// The Host whose ratios of costs are used.
    pub host: String,
    /// The run that made the most signatures, or else took longest.
    pub largest_run: Run,
    /// The time from one publication to the next.
    pub interval_seconds: Option<f64>,
    /// The time of all work but signing.
    pub other_work_seconds: Option<f64>,
    /// Every run, in the order of the logs.
    pub all_runs: Vec<Run>,
    /// What makes the figures less sure.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// One run.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// What the log says.
    #[serde(flatten)]
    pub logged: SignerRun,
    /// Whether it signed the whole zone.
    pub is_full: bool,
    /// Its signing time under each plan.
    pub forecast_seconds: Vec<Option<f64>>,
}

/// The largest run under one plan.
#[derive(Clone, Debug, Serialize)]
pub struct RunForecast {
    /// The plan, in its canonical form.
    pub plan: String,
    /// Its signing time.
    pub seconds: Option<f64>,
    /// That as a multiple of today's.
    pub factor: Option<f64>,
    /// That of signing the whole zone, as a change of algorithm does. Unknown if the run did not, and
    /// the log does not say how many signatures it reused.
    pub whole_zone_seconds: Option<f64>,
    /// That, with the other work.
    pub total_seconds: Option<f64>,
    /// Whether that fits the interval.
    pub fits_interval: Option<bool>,
}

impl SigningTime {
    /// None without runs.
    pub fn new(
        runs: Vec<SignerRun>,
        current: &Plan,
        plans: &[Plan],
        host: &Host,
        schedule: Schedule,
    ) -> Option<Self> {
        let factors = Vec::from_iter(plans.iter().map(|plan| factor(plan, current, host)));
        let size = |run: &SignerRun| {
            run.signatures.map(|count| count as f64).or(run.signing_seconds).unwrap_or(0.0)
        };
        let mut largest_of_zone: HashMap<Option<String>, f64> = HashMap::new();
        for run in &runs {
            let largest = largest_of_zone.entry(run.zone.clone()).or_default();
            *largest = size(run).max(*largest);
        }
        let judged = |logged: SignerRun| {
            let whole = logged
                .reused
                .map_or(largest_of_zone[&logged.zone], |reused| size(&logged) + reused as f64);
            Run {
                is_full: !logged.is_incremental && size(&logged) >= FULL * whole && whole > 0.0,
                forecast_seconds: factors
                    .iter()
                    .map(|&factor| Some(factor? * logged.signing_seconds?))
                    .collect(),
                logged,
            }
        };
        let all_runs: Vec<Run> = runs.into_iter().map(judged).collect();
        let rank =
            |run: &Run| (run.logged.signatures, run.logged.signing_seconds.map(f64::to_bits));
        let timed = all_runs.iter().filter(|run| run.logged.signing_seconds.is_some());
        let largest = timed
            .max_by_key(|run| rank(run))
            .or(all_runs.iter().max_by_key(|run| rank(run)))?
            .clone();
        let interval = schedule.interval.or_else(|| usual_interval(&all_runs, &largest));
        let other = schedule.other_work.or(largest.logged.other_seconds);
        let to_whole = match (largest.logged.signatures, largest.logged.reused) {
            _ if largest.is_full => Some(1.0),
            (Some(new @ 1..), Some(reused)) => Some(1.0 + reused as f64 / new as f64),
            _ => None,
        };
        let forecast = |((plan, &factor), &seconds): ((&Plan, &Option<f64>), &Option<f64>)| {
            let whole_zone_seconds = seconds.zip(to_whole).map(|(seconds, times)| seconds * times);
            let total_seconds =
                whole_zone_seconds.zip(other).map(|(signing, other)| signing + other);
            let fits = |seconds: Option<f64>| Some(seconds? <= interval?);
            let fits_interval =
                fits(total_seconds).or(fits(whole_zone_seconds.or(seconds)).filter(|fits| !fits));
            RunForecast {
                plan: plan.to_string(),
                seconds,
                factor,
                whole_zone_seconds,
                total_seconds,
                fits_interval,
            }
        };
        let mut report = Self {
            runs: all_runs.len(),
            full_runs: all_runs.iter().filter(|run| run.is_full).count(),
            forecasts: plans
                .iter()
                .zip(&factors)
                .zip(&largest.forecast_seconds)
                .map(forecast)
                .collect(),
            current: current.to_string(),
            host: host.name.clone(),
            largest_run: largest,
            interval_seconds: interval,
            other_work_seconds: other,
            all_runs,
            warnings: Vec::new(),
        };
        report.warnings = report.doubts(schedule, largest_of_zone.len());
        Some(report)
    }

    fn doubts(&self, schedule: Schedule, zones: usize) -> Vec<String> {
        let plans = |wanted: fn(Option<f64>) -> bool| {
            let plans = self.forecasts.iter().filter(|forecast| wanted(forecast.factor));
            Vec::from_iter(plans.map(|forecast| forecast.plan.as_str())).join(", ")
        };
        let lacking = plans(|factor| factor.is_none());
        let cheaper =
            plans(|factor| factor.is_some_and(|factor| factor > 0.0 && factor < MUCH_CHEAPER));
        let seconds = self.largest_run.logged.signing_seconds;
        let doubts = [
            (!self.largest_run.is_full, "the largest run is no full re-sign, which a change of algorithm is; the whole zone is scaled from it where the log says how, and signers are slower per signature in small runs".into()),
            (seconds.is_none(), "no run lasted long enough for the log to time it, so the times are unknown".into()),
            (seconds.is_some_and(|it| it < 10.0 && it.fract() == 0.0), "the log has whole seconds, which is rough for so short a run".into()),
            (!lacking.is_empty(), format!("host {} cannot compare the signing cost of {} with that of {lacking}; the thesis's algorithms are in --host beernink", self.host, self.current)),
            (!cheaper.is_empty(), format!("times for {cheaper} are lower bounds: equation 1 also shrinks the signer's own work per signature, which stays")),
            (zones > 1, format!("the logs hold {zones} zones, and only the largest run is judged; --zone picks one")),
            (schedule.interval.is_none() && self.interval_seconds.is_some(), "the interval is the usual time between runs in the log; --interval sets it".into()),
            (self.interval_seconds.is_some() && self.other_work_seconds.is_none(), "the log does not say how long the other work takes; --other-work sets it".into()),
        ];
        doubts.into_iter().filter(|doubt| doubt.0).map(|doubt| doubt.1).collect()
    }
}

/// The ZSKs make all but a few signatures, so the KSKs are left out.
fn factor(plan: &Plan, current: &Plan, host: &Host) -> Option<f64> {
    if plan == current || *plan == Plan::Current {
        return Some(1.0);
    }
    let base = current.schemes().first()?.zsk();
    let cost = |plan: &Plan| {
        let ratios = plan
            .schemes()
            .iter()
            .map(|scheme| host.cost_ratio(Operation::Sign, scheme.zsk(), base));
        ratios.into_iter().try_fold(0.0, |sum, ratio| Some(sum + ratio?))
    };
    Some(cost(plan)? / cost(current)?)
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
