//! `dnsgauge zone forecast`

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, value_parser};
use dnsgauge_algorithms::{Operation, Plan};
use dnsgauge_forecast::SigningCost;
use dnsgauge_zone::dnssec::{Denial, Key, SignError, Signer, Stripped, Validity, strip};
use dnsgauge_zone::sizes::{Outline, plan_of_keys};
use dnsgauge_zone::{RrSet, Zone};

use super::{DenialFlags, NSEC3_DROPPED, ZoneFile};
use crate::cli::algorithms::UserAlgorithms;
use crate::cli::number_from;
use crate::cli::output::FullOutput;
use crate::cli::progress::Bar;
use crate::error::{Error, Failure};
use crate::hosts;
use crate::report::{PlanForecast, ZoneFacts, ZoneForecast};

/// What an unsigned zone is taken to roll its algorithm from.
const COMMONEST_PLAN: &str = "ecdsap256";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    zone: ZoneFile,
    /// A plan to forecast; `current` is that of the zone's own keys; repeatable
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    /// The plan that an algorithm rollover starts from [default: the zone's own, or ecdsap256]
    #[arg(long, value_name = "PLAN")]
    from: Option<String>,
    #[command(flatten)]
    denial: DenialFlags,
    /// The largest reply over UDP
    #[arg(long, value_name = "BYTES", default_value_t = 1232, value_parser = value_parser!(u16).range(512..))]
    udp_limit: u16,
    /// Whose costs to use [default: reference, and `here` with --measure]
    #[arg(long, value_name = "NAME|FILE|here")]
    host: Option<PathBuf>,
    /// How many cores sign [default: 1, and all of this machine's with --measure]
    #[arg(long, value_name = "N", value_parser = number_from(0.001..=1e6))]
    cores: Option<f64>,
    /// Also sign for real on all cores, in memory, and time it
    #[arg(long)]
    measure: bool,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    output: FullOutput,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let mut analyzer = arguments.algorithms.with_plans(&arguments.plans)?;
    analyzer = arguments
        .host
        .as_deref()
        .or(arguments.measure.then_some("here".as_ref()))
        .into_iter()
        .try_fold(analyzer, |it, host| it.host(host))?;
    let parse = |text| Plan::parse(text, &analyzer.catalogue).map_err(Failure::Plan);
    let from = arguments.from.as_deref().map(parse).transpose()?;
    arguments.output.check([&arguments.zone.file], None)?;
    let (mut zone, mut warnings) = arguments.zone.load()?;
    let (facts, stripped, denial) =
        (ZoneFacts::of(&zone), strip(&mut zone), arguments.denial.denial());
    warnings.extend((stripped.had_nsec3 && denial == Denial::Nsec).then(|| NSEC3_DROPPED.into()));

    let own_keys = stripped.keys.iter().filter(|_| stripped.was_signed).flat_map(RrSet::records);
    let current = plan_of_keys(own_keys);
    let before = from
        .filter(|plan| *plan != Plan::Current)
        .or(current.clone().filter(|plan| *plan != Plan::Unsigned));
    let before = before.unwrap_or(parse(COMMONEST_PLAN)?);
    let named = if analyzer.plans.is_empty() {
        Plan::defaults(&analyzer.catalogue)
    } else {
        analyzer.plans.clone()
    };
    let mut plans = Vec::new();
    for plan in &named {
        match if *plan == Plan::Current { current.as_ref() } else { Some(plan) } {
            Some(resolved) => plans.push((plan.to_string(), resolved)),
            None => warnings.push(
                "the zone has a key of an unknown algorithm, so `current` is left out".into(),
            ),
        }
    }
    let host = analyzer
        .host
        .with(&[Operation::Sign], plans.iter().flat_map(|plan| plan.1.algorithms()).cloned())?;
    let cores =
        arguments.cores.unwrap_or(if arguments.measure { hosts::cores() as f64 } else { 1.0 });

    let outline = |is_signed: bool| {
        let is_needed = plans.iter().any(|plan| plan.1.schemes().is_empty() != is_signed);
        is_needed
            .then(|| Outline::new(zone.clone(), &stripped, is_signed.then_some(&denial)))
            .transpose()
            .map_err(Failure::Sign)
    };
    let (outlines, mut forecasts) = ([outline(false)?, outline(true)?], Vec::new());
    for (label, plan) in plans {
        let Some(outline) = &outlines[usize::from(!plan.schemes().is_empty())] else { continue };
        let measured = (arguments.measure && !plan.schemes().is_empty())
            .then(|| measure(&zone, &stripped, plan, &denial));
        let measured = measured.and_then(|result| {
            result.map_err(|why| warnings.push(format!("{label} is not measured: {why}"))).ok()
        });
        forecasts.push(PlanForecast {
            plan: label,
            sizes: outline.sizes(plan, &before, &stripped, arguments.udp_limit.into()),
            cost: SigningCost::new(plan, outline.signed_sets(), &host, cores),
            measured_seconds: measured,
        });
    }
    let unknown = Vec::from_iter(
        forecasts.iter().filter(|it| it.cost.signing_seconds.is_none()).map(|it| it.plan.as_str()),
    );
    warnings.extend(
        (!unknown.is_empty())
            .then(|| format!("host {} has no signing rate for {}", host.name, unknown.join(", "))),
    );
    let report = ZoneForecast {
        zone: facts,
        forecasts,
        current_plan: current.map(|plan| plan.to_string()),
        rollover_from: before.to_string(),
        denial: denial.name(),
        udp_limit: arguments.udp_limit,
        host: host.name,
        cores,
        warnings,
    };
    arguments.output.print(&report, None)
}

/// The seconds that the signatures alone take.
fn measure(
    zone: &Zone,
    stripped: &Stripped,
    plan: &Plan,
    denial: &Denial,
) -> Result<f64, SignError> {
    let (mut zone, keys) = (zone.clone(), Key::generate_all(plan, &[])?);
    let signer =
        Signer::new(zone.origin(), &keys, Validity { inception: 0, expiration: 1, jitter: 0 });
    signer.prepare(&mut zone, stripped, &[], denial)?;
    let (names, mut bar, started) = (zone.nodes().len(), Bar::new(), Instant::now());
    signer.sign_and_discard(&zone, &mut |done| bar.steps(done, names))?;
    Ok(started.elapsed().as_secs_f64())
}
