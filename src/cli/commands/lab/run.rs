//! `dnsgauge lab run`

use std::path::{Path, PathBuf};

use clap::Args;
use dnsgauge::hosts;
use dnsgauge_algorithms::{Cost, Figure, Host, KeyScheme, Plan, Source, TcpCost};
use dnsgauge_files as files;
use dnsgauge_lab::experiment::{self, Calibration, Choices, Experiment, Kind, built_in};
use dnsgauge_lab::{ResolverKind, ResolverSetting, Sandbox};

use super::consequences;
use super::flags::{LabFlags, NO_KEYS_OUT_OF_BAND};
use crate::error::{Error, Status};
use crate::experiments;
use crate::flags::values::parse_lab_plan;
use crate::output::FullOutput;
use crate::progress::Bar;
use crate::report::{ConsequenceReport, KeyDelayReport, LabReport, PopulationReport};

const MAX_FILE_MIB: u64 = 1;

#[derive(Args)]
pub struct Arguments {
    /// consequences, check-forecast, replay, validation-time, cpu-starvation, calibrate, compare, out-of-band, support, or a TOML file
    #[arg(value_name = "EXPERIMENT")]
    experiment: PathBuf,
    /// For replay: captures, or folders of them
    #[arg(value_name = "CAPTURE")]
    captures: Vec<PathBuf>,
    /// A plan to measure; repeatable [default: the experiment's, as for every flag below]
    #[arg(long, value_name = "PLAN", alias = "to")]
    plan: Vec<String>,
    /// For check-forecast: the plan that is captured
    #[arg(long, value_name = "PLAN")]
    from: Option<String>,
    /// The number of queries in one run
    #[arg(long, value_name = "N")]
    queries: Option<usize>,
    /// How often each measurement is repeated
    #[arg(long, value_name = "N")]
    repeats: Option<usize>,
    /// For consequences: the queries per second
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// For consequences: how long each plan gets that rate
    #[arg(long, value_name = "SECONDS", conflicts_with = "queries")]
    seconds: Option<f64>,
    /// For consequences: the TTL of the records that are asked for
    #[arg(long, value_name = "SECONDS")]
    ttl: Option<u32>,
    /// For consequences: one of the resolver's own settings, as outgoing-num-tcp=100; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<ResolverSetting>,
    /// For consequences: also find the rate at which lookups begin to fail
    #[arg(long)]
    ramp: bool,
    /// For compare: use the SK-DNSSEC paper's sizes and times, which take about an hour
    #[arg(long)]
    full: bool,
    /// For replay: a port that DNS is on, in place of 53; repeatable
    #[arg(long, value_name = "N", requires = "captures")]
    port: Vec<u16>,
    /// For calibrate: save a Host, for --host; for support: the log, for `probe report`
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    save: Option<PathBuf>,
    /// For consequences: keep the capture that the forecast is made from, for `analyze`
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    capture: Option<PathBuf>,
    #[command(flatten)]
    lab: LabFlags,
    #[command(flatten)]
    output: FullOutput,
}

pub fn run(sandbox: &Sandbox, arguments: Arguments) -> Result<Status, Error> {
    let Arguments { captures, save, output, .. } = &arguments;
    let (experiment, warnings) = settle(&arguments)?;
    let plans =
        experiment.plans.iter().map(|plan| parse_lab_plan(plan)).collect::<Result<Vec<_>, _>>()?;
    let plans = Vec::from_iter(
        plans
            .iter()
            .enumerate()
            .filter(|(at, it)| !plans[..*at].contains(it))
            .map(|it| it.1.clone()),
    );
    check_usage(&arguments, experiment.kind, &plans).map_err(Error::Usage)?;
    output.check(captures.iter().chain([&arguments.experiment]), save.as_deref())?;
    arguments.capture.as_deref().map(files::check_capture_writable).transpose()?;
    let (resolver, mut bar) = (experiment.resolver.title(sandbox)?, Bar::new());
    let progress = &mut |done, total| bar.steps(done, total);
    let mut results = match experiment.kind {
        Kind::CheckForecast => {
            let from = parse_lab_plan(experiment.from.as_deref().unwrap_or_default())?;
            experiments::check_forecast(sandbox, &experiment, &from, &plans, progress)?
        }
        Kind::Replay => {
            experiments::replay(sandbox, &experiment, captures, &arguments.port, &plans, progress)?
        }
        Kind::ValidationTime => {
            experiment::validation_time(sandbox, &experiment, &plans, progress)?
        }
        Kind::CpuStarvation => experiment::cpu_starvation(sandbox, &experiment, &plans, progress)?,
        Kind::Compare => experiment::compare(sandbox, &experiment, &plans, progress)?,
        Kind::OutOfBand => {
            let delays = experiment::out_of_band(sandbox, &experiment, &plans, progress)?;
            drop(bar);
            output.print(&KeyDelayReport::new(experiment, resolver, delays), None)?;
            return Ok(Status::Done);
        }
        Kind::Support => {
            let population = experiment::support(sandbox, &experiment, &plans[0], progress)?;
            drop(bar);
            save.iter().try_for_each(|path| {
                files::write(path, |file| file.write_all(population.log.as_bytes()))
            })?;
            let report = PopulationReport::new(population);
            output.print(&report, save.as_deref())?;
            return Ok(if report.is_exact { Status::Done } else { Status::CheckFailed });
        }
        Kind::Consequences => {
            let found = consequences::run(sandbox, &experiment, &plans, progress)?;
            drop(bar);
            if let Some((path, capture)) = arguments.capture.as_ref().zip(found.capture) {
                files::write_capture(path, &capture)?;
            }
            let report =
                ConsequenceReport::new(experiment, resolver, found.comparisons, found.warnings);
            output.print(&report, None)?;
            return Ok(Status::Done);
        }
        Kind::Calibrate => {
            let (results, calibration) =
                experiment::calibrate(sandbox, &experiment, &plans, progress)?;
            if let Some(path) = save {
                let host = host(path, &resolver, experiment.resolver, &plans, &calibration);
                files::write(path, |file| file.write_all(host.to_toml().as_bytes()))?;
            }
            results
        }
    };
    drop(bar);
    results.warnings.splice(..0, warnings);
    output.print(&LabReport::new(experiment, resolver, results), save.as_deref())?;
    Ok(Status::Done)
}

/// The experiment's settings. Flags override its file, and the file overrides the defaults.
fn settle(arguments: &Arguments) -> Result<(Experiment, Vec<String>), Error> {
    let path = &arguments.experiment;
    let known = built_in().into_iter().find(|it| path.as_os_str().eq_ignore_ascii_case(it.0));
    let text = match known {
        Some((_, text)) => text.into(),
        None if files::is_dash(path) || path.exists() => files::read_text(path, MAX_FILE_MIB)?,
        None => {
            let names = built_in().map(|it| it.0).join(", ");
            return Err(Error::about(
                path,
                format!("it is no file and no experiment; the experiments are {names}"),
            ));
        }
    };
    let file = Choices::parse(&text).map_err(|error| Error::about(path, error))?;
    let Arguments { queries, repeats, rate, seconds, ttl, .. } = *arguments;
    let (plans, from) =
        (Some(arguments.plan.clone()).filter(|plans| !plans.is_empty()), arguments.from.clone());
    let flags = Choices {
        plans,
        from,
        queries,
        repeats,
        rate,
        seconds,
        ttl,
        set: Some(arguments.set.clone()).filter(|set| !set.is_empty()),
        ramp: arguments.ramp.then_some(true),
        full: arguments.full.then_some(true),
        ..arguments.lab.choices()
    };
    let (mut experiment, mut warnings) = (flags.or(file).check()?, Vec::new());
    let needs_known_algorithms =
        experiment.resolver != ResolverKind::Builtin && experiment.kind != Kind::Consequences;
    if known.is_some() && arguments.plan.is_empty() && needs_known_algorithms {
        let is_classic = |plan: &String| {
            parse_lab_plan(plan).is_ok_and(|it| it.algorithms().all(|it| !it.post_quantum))
        };
        experiment.plans.retain(is_classic);
        if experiment.plans.is_empty() {
            experiment.plans = vec!["rsa2048".into(), "rsa4096".into()];
        }
        warnings.push("post-quantum plans are left out, as this resolver may not know them; name them with --plan".into());
    }
    Ok((experiment, warnings))
}

fn check_usage(arguments: &Arguments, kind: Kind, plans: &[Plan]) -> Result<(), &'static str> {
    let is_single =
        |plan: &Plan| matches!(plan, Plan::Signed(it) if matches!(it[..], [KeyScheme::Single(_)]));
    let LabFlags { zones, hosts, signed_share, .. } = arguments.lab;
    let faults = [
        (
            kind == Kind::OutOfBand && !plans.iter().all(Plan::has_keys_out_of_band)
                || arguments.lab.are_about_keys() && !plans.iter().any(Plan::has_keys_out_of_band),
            NO_KEYS_OUT_OF_BAND,
        ),
        (
            kind == Kind::Consequences
                && plans
                    .iter()
                    .any(|it| it.has_keys_out_of_band() || matches!(it, Plan::Symmetric(_))),
            "no installed resolver knows SK-DNSSEC or keys out of band; choose another plan, or check-forecast",
        ),
        (
            !matches!(kind, Kind::CheckForecast | Kind::CpuStarvation | Kind::Consequences)
                && (zones.is_some()
                    || hosts.is_some() && kind != Kind::Compare
                    || signed_share.is_some()),
            "this experiment makes its own zones; leave out --zones, --hosts and --signed-share",
        ),
        (
            matches!(kind, Kind::Replay | Kind::Compare) && arguments.queries.is_some(),
            "this experiment has its own questions; leave out --queries",
        ),
        (
            kind == Kind::Replay && arguments.captures.is_empty(),
            "replay needs a capture; name one after it",
        ),
        (
            kind != Kind::Replay && !arguments.captures.is_empty(),
            "only replay takes a capture; leave it out",
        ),
        (
            arguments.captures.iter().any(|path| {
                path.exists() && !path.is_file() && !path.is_dir() || files::is_dash(path)
            }),
            "replay reads its capture twice; give a file, not a pipe",
        ),
        (
            kind != Kind::CheckForecast && arguments.from.is_some(),
            "only check-forecast takes --from; leave it out",
        ),
        (
            !matches!(kind, Kind::Calibrate | Kind::Support) && arguments.save.is_some(),
            "only calibrate and support have something to save; leave out --save",
        ),
        (
            kind != Kind::Consequences && arguments.capture.is_some(),
            "only consequences keeps its capture; leave out --capture",
        ),
        (
            arguments.capture.as_deref().is_some_and(files::is_dash),
            "standard output belongs to the report; give --capture a file",
        ),
        (
            kind == Kind::Support && (plans.len() > 1 || arguments.lab.resolver.is_some()),
            "support has its own resolvers, and one plan for the root; leave out --resolver and other plans",
        ),
        (
            kind == Kind::Calibrate && !plans.iter().all(is_single),
            "calibrate measures single algorithms; name one in each --plan",
        ),
    ];
    faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(fault.1))
}

fn host(
    path: &Path,
    implementation: &str,
    resolver: ResolverKind,
    plans: &[Plan],
    calibration: &Calibration,
) -> Host {
    let mut host = hosts::this_machine(&files::stem(path).unwrap_or("calibrated".into()));
    if let Some(Figure { per_second: seconds, .. }) = Figure::of_runs(&calibration.fallback) {
        host.tcp_fallback = Some(TcpCost { seconds, source: Source::Measured });
    }
    for (algorithm, seconds) in
        plans.iter().filter_map(|plan| plan.algorithms().next()).zip(&calibration.verifications)
    {
        let mut cost = Cost::new(algorithm, implementation, Source::Measured);
        let rate = Figure::of_runs(&Vec::from_iter(seconds.iter().map(|seconds| seconds.recip())));
        // The built-in resolver keeps decoded keys. Whether another one does is not known.
        *if resolver == ResolverKind::Builtin { &mut cost.verify_kept } else { &mut cost.verify } =
            rate;
        host.costs.extend(rate.map(|_| cost));
    }
    host
}
