//! `dnsgauge lab run consequences`: a forecast from a capture under ECDSA P-256, beside what the
//! lab measures under the plan itself.

use dnsgauge::details::forecast::{Forecast, Limit, Verdict};
use dnsgauge::details::profile::Leg;
use dnsgauge::details::software::{Configuration, Program, SettingError};
use dnsgauge::{Analysis, Analyzer, Source};
use dnsgauge_algorithms::Plan;
use dnsgauge_lab::Sandbox;
use dnsgauge_lab::experiment::{
    COLLAPSE_SHARE, Experiment, Load, Observation, PlanRun, Progress, Workload, bracket,
};
use dnsgauge_lab::hierarchy::p256;
use dnsgauge_render::number::{count, percent};

use crate::error::Error;
use crate::report::{Check, Comparison, Quantity, Ramp, Tolerance};

/// What the experiment found.
#[derive(Default)]
pub struct Findings {
    pub comparisons: Vec<Comparison>,
    pub warnings: Vec<String>,
    /// The first capture that a forecast was made from.
    pub capture: Option<Vec<u8>>,
}

/// Runs ECDSA P-256 and then each plan, and compares.
pub fn run(
    sandbox: &Sandbox,
    experiment: &Experiment,
    plans: &[Plan],
    progress: Progress<'_>,
) -> Result<Findings, Error> {
    let load = experiment.load.as_ref().ok_or(Error::Usage("the experiment has no rate"))?;
    let analyzer = Analyzer::new().parsed_plans(plans.to_vec());
    let of_resolver = configured(analyzer.clone(), experiment, load, sandbox)?;
    let (from, steps, mut findings) = (p256()?, plans.len() + 1, Findings::default());
    for repeat in 0..experiment.repeats {
        let workload = Workload::new(sandbox, experiment, load, repeat);
        progress(repeat * steps, experiment.repeats * steps);
        let before = workload.run(&from, false)?;
        let analysis = analyze(&of_resolver, &before.resolver)?;
        let of_server = before.server.as_ref().map(|observation| {
            analyze(&analyzer.clone().server(experiment.servers.name())?, observation)
        });
        let of_server = of_server.transpose()?;
        findings.warn_about(&from, &before, None);
        findings.comparisons.push(today(workload.seed(), &from, &before, &analysis));

        for (at, plan) in plans.iter().enumerate() {
            progress(repeat * steps + at + 1, experiment.repeats * steps);
            let after = workload.run(plan, load.ramp)?;
            findings.warn_about(plan, &after, Some(&before));
            let forecast = &analysis.details().forecasts[at];
            let mut comparison = planned(workload.seed(), plan, &after, forecast);
            comparison.checks.extend(cpu(&before, &after, &analysis, forecast));
            if comparison.has_collapsed {
                // A collapsed resolver repeats and abandons its work, which no figure forecasts.
                comparison.checks.iter_mut().for_each(Check::leave_unjudged);
            }
            comparison.ramp = load.ramp.then(|| ramp(load, &after, forecast));
            if let Some((observation, analysis)) = after.server.as_ref().zip(of_server.as_ref()) {
                comparison.checks.extend(server(observation, &analysis.details().forecasts[at]));
            }
            findings.comparisons.push(comparison);
        }
        findings.capture.get_or_insert(before.resolver.capture);
    }
    Ok(findings)
}

/// Tells the forecast what the lab's resolver is, and refuses settings that it would not follow.
fn configured(
    analyzer: Analyzer,
    experiment: &Experiment,
    load: &Load,
    sandbox: &Sandbox,
) -> Result<Analyzer, Error> {
    let mut analyzer = analyzer.resolver(&experiment.resolver.release(sandbox)?)?;
    let refused = |error: SettingError| Error::Input("--set".into(), error.to_string());
    let mut configuration = Configuration::default();
    for setting in load.set.iter().map(ToString::to_string) {
        configuration.set(&setting).map_err(refused)?;
        analyzer = analyzer.set(&setting)?;
    }
    // The analysis would find a setting of another program too, but only after the first run.
    let program = Program::RESOLVERS.into_iter().find(|it| it.name() == experiment.resolver.name());
    configuration.check(program.as_slice()).map_err(refused)?;
    Ok(analyzer)
}

fn analyze(analyzer: &Analyzer, observation: &Observation) -> Result<Analysis, Error> {
    let source = Source::bytes("the lab's capture", &observation.capture[..]);
    Ok(analyzer.analyze(&analyzer.read([source])?)?)
}

const MEAN: Quantity = ("latency_mean_ms", "Mean latency, in ms");
const P95: Quantity = ("latency_p95_ms", "95% of lookups within, in ms");
const FAILED: Quantity = ("failed_share", "Failed lookups");

fn within(quantity: Quantity, measured: Option<f64>, forecast: Option<f64>, share: f64) -> Check {
    Check::new(quantity, measured, forecast, Some(Tolerance::Share(share)))
}

fn counted(quantity: Quantity, measured: u64, forecast: Option<u64>, share: Option<f64>) -> Check {
    let forecast = forecast.map(|count| count as f64);
    Check::new(quantity, Some(measured as f64), forecast, share.map(Tolerance::Share))
}

/// What every run is checked for, with the tolerances of its mean and its 95th percentile.
fn compare(
    seed: u64,
    plan: &Plan,
    run: &PlanRun,
    forecast: &Forecast,
    shares: [f64; 2],
) -> Comparison {
    let (lookups, verdict) = (&run.resolver.lookups, forecast.judgement.verdict);
    let has_collapsed = lookups.failed_share() > COLLAPSE_SHARE;
    // Padded signatures cost what those of P-256 do, so the lab cannot show a plan run out of CPU.
    let is_beyond_lab = run.is_padded
        && !has_collapsed
        && verdict == Verdict::Critical
        && forecast.judgement.limited_by == Some(Limit::Cpu);
    let agrees = verdict != Verdict::Unknown && has_collapsed == (verdict == Verdict::Critical);
    Comparison {
        plan: plan.to_string(),
        seed,
        is_captured: false,
        is_padded: run.is_padded,
        lookups: lookups.count(),
        authenticated: lookups.authenticated(),
        has_collapsed,
        verdict,
        causes: forecast.failures.causes.iter().map(ToString::to_string).collect(),
        limiting_setting: forecast.judgement.limiting_setting,
        verdict_agrees: (!is_beyond_lab).then_some(agrees),
        checks: vec![
            Check::new(FAILED, Some(lookups.failed_share()), forecast.failures.share, None),
            within(MEAN, lookups.mean_ms(), forecast.latency_ms.mean, shares[0]),
            within(P95, lookups.quantile_ms(0.95), forecast.latency_ms.p95, shares[1]),
        ],
        ramp: None,
    }
}

fn today(seed: u64, plan: &Plan, run: &PlanRun, analysis: &Analysis) -> Comparison {
    let comparison = compare(seed, plan, run, &analysis.details().today, [0.05, 0.05]);
    Comparison { is_captured: true, ..comparison }
}

fn planned(seed: u64, plan: &Plan, run: &PlanRun, forecast: &Forecast) -> Comparison {
    let Observation { servers, clients, .. } = run.resolver;
    let (upstream, client) = (&forecast.legs[Leg::Upstream], &forecast.legs[Leg::Client]);
    let mut comparison = compare(seed, plan, run, forecast, [0.15, 0.25]);
    comparison.checks.extend([
        counted(
            ("upstream_exchanges", "Upstream exchanges"),
            servers.exchanges,
            Some(upstream.exchanges),
            Some(0.12),
        ),
        counted(
            ("upstream_tcp_fallbacks", "Upstream TCP fallbacks"),
            servers.tcp_fallbacks,
            Some(upstream.tcp_fallbacks),
            None,
        ),
        counted(
            ("upstream_response_bytes", "Upstream response bytes"),
            servers.response_bytes,
            Some(upstream.response_bytes),
            None,
        ),
        counted(
            ("upstream_packets", "Upstream packets"),
            servers.packets,
            upstream.packets,
            Some(0.15),
        ),
        counted(
            ("upstream_connections_opened", "Upstream connections opened"),
            servers.connections,
            upstream.connections.opened,
            Some(0.2),
        ),
        counted(
            ("upstream_connections_peak_open", "Upstream connections at once"),
            servers.peak_open,
            upstream.connections.peak_open,
            Some(0.35),
        ),
        counted(
            ("client_connections_opened", "Client connections opened"),
            clients.connections,
            client.connections.opened,
            Some(0.2),
        ),
    ]);
    comparison
}

fn server(observation: &Observation, forecast: &Forecast) -> [Check; 2] {
    let (counts, leg) = (observation.servers, &forecast.legs[Leg::Upstream]);
    [
        counted(("server_packets", "Server: packets"), counts.packets, leg.packets, Some(0.15)),
        counted(
            ("server_connections_opened", "Server: connections opened"),
            counts.connections,
            leg.connections.opened,
            Some(0.2),
        ),
    ]
}

/// The CPU time of the resolver's process for each lookup, and how much of it the plan adds.
fn cpu(before: &PlanRun, after: &PlanRun, analysis: &Analysis, forecast: &Forecast) -> [Check; 2] {
    let (details, today) = (analysis.details(), &analysis.details().today);
    let share_in_lab = || {
        let mut share = forecast.cpu.mean_share?;
        if after.is_padded {
            // The lab verified signatures of P-256, and more of them only for further exchanges.
            let exchanges = |it: &Forecast| it.legs[Leg::Upstream].exchanges as f64;
            share -= forecast.cpu.verification.mean_share?;
            share += today.cpu.verification.mean_share? * exchanges(forecast) / exchanges(today);
        }
        Some(share)
    };
    let microseconds_each = |seconds: f64| seconds * 1e6 / after.resolver.lookups.count() as f64;
    let [was, is] = [before, after].map(|run| microseconds_each(run.cpu.as_secs_f64()));
    let of_share = |share| microseconds_each(share * details.host.cores * details.traffic.seconds);
    let total = share_in_lab().map(of_share);
    let added = total.zip(today.cpu.mean_share.map(of_share)).map(|(total, today)| total - today);
    [
        Check::new(("cpu_microseconds_per_lookup", "CPU per lookup, in µs"), Some(is), total, None),
        within(
            ("added_cpu_microseconds_per_lookup", "Of that, added by the plan"),
            Some(is - was),
            added,
            0.35,
        ),
    ]
}

fn ramp(load: &Load, run: &PlanRun, forecast: &Forecast) -> Ramp {
    let [highest_carried, lowest_collapsed] = bracket(&run.ramp);
    let measured = highest_carried.zip(lowest_collapsed).map(|(low, high)| (low * high).sqrt());
    let rate = forecast.breaks_at_growth.map(|growth| growth * load.rate);
    let quantity = ("collapse_queries_per_second", "Collapses at, in queries a second");
    let check = Check::new(quantity, measured, rate, Some(Tolerance::Factor(1.5)));
    Ramp { steps: run.ramp.clone(), highest_carried, lowest_collapsed, check }
}

impl Findings {
    /// Warns of whatever makes a run's figures doubtful. `before` is the run that was captured.
    fn warn_about(&mut self, plan: &Plan, run: &PlanRun, before: Option<&PlanRun>) {
        let lookups = &run.resolver.lookups;
        let unvalidated =
            before.map_or(0, |it| lookups.no_longer_authenticated(&it.resolver.lookups));
        let warnings = [
            run.was_delayed.then(|| {
                format!("under {plan}, this machine was too busy for the times to be trusted; run on an idle one, or lower --rate")
            }),
            (before.is_none() && lookups.failed_share() > COLLAPSE_SHARE).then(|| {
                format!("{} of the lookups failed under {plan} already; lower --rate or --loss", percent(lookups.failed_share()))
            }),
            (unvalidated > 0).then(|| {
                format!("under {plan}, {} responses lacked the AD that they had under ecdsap256", count(unvalidated as u64))
            }),
        ];
        for warning in warnings.into_iter().flatten() {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}
