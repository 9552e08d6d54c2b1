//! The experiments that compare a forecast with what the lab measures.

use std::path::PathBuf;

use dnsgauge::{Analysis, Analyzer, LegForecast, Source};
use dnsgauge_algorithms::Plan;
use dnsgauge_capture::{Input, read_messages};
use dnsgauge_lab::experiment::{Experiment, Progress, Quantity, Results};
use dnsgauge_lab::hierarchy::{Rebuilder, Rebuilt};
use dnsgauge_lab::{Lab, ResolverKind, Sandbox, Setup, Totals};
use dnsgauge_wire::Transport;

use crate::error::Error;

const UPSTREAM: [Quantity; 2] = [
    Quantity::new("upstream_tcp_fallbacks", "Upstream TCP fallbacks"),
    Quantity::new("upstream_response_bytes", "Upstream response bytes"),
];
const CLIENT: [Quantity; 2] = [
    Quantity::new("client_tcp_fallbacks", "Client TCP fallbacks"),
    Quantity::new("client_response_bytes", "Client response bytes"),
];
const BOTH_DIRECTIONS: Quantity =
    Quantity::new("upstream_total_bytes", "Upstream bytes, both directions");
const VERIFICATIONS: Quantity = Quantity::new("verifications", "Verifications");

/// A replayed query's EDNS buffer size is no more than its own server sent. So the queries set the
/// limit, and the lab's servers must not set a lower one.
const LARGEST_UDP_LIMIT: u16 = 4096;

fn compare(
    results: &mut Results,
    plan: &Plan,
    quantities: [Quantity; 2],
    measured: [u64; 2],
    forecast: LegForecast,
) {
    for ((quantity, measured), forecast) in
        quantities.into_iter().zip(measured).zip(figures(forecast))
    {
        results.add(plan, quantity, Some(measured as f64), Some(forecast as f64));
    }
}

fn figures(leg: LegForecast) -> [u64; 2] {
    [leg.tcp_fallbacks, leg.response_bytes]
}

/// A client's figures, with a warning if some of its responses were errors.
fn counted(results: &mut Results, plan: &Plan, totals: Totals) -> [u64; 2] {
    if totals.failures > 0 {
        results.warn(format!(
            "under {plan}, {} of {} answers in the lab were errors",
            totals.failures, totals.exchanges
        ));
    }
    [totals.tcp_fallbacks, totals.response_bytes]
}

/// Captures under one plan, forecasts the others from that, and runs them for real.
pub fn check_forecast(
    sandbox: &Sandbox,
    experiment: &Experiment,
    from: &Plan,
    plans: &[Plan],
    progress: Progress<'_>,
) -> Result<Results, Error> {
    if !matches!(from, Plan::Signed(_)) {
        return Err(Error::Usage(
            "a capture without signatures gives no forecast; name an algorithm with --from",
        ));
    }
    // The built-in resolver verifies what Unbound does: each RRset once within its TTL.
    let is_builtin = experiment.resolver == ResolverKind::Builtin;
    let analyzer = Analyzer::new().parsed_plans(plans.to_vec()).resolver(if is_builtin {
        "unbound"
    } else {
        experiment.resolver.name()
    })?;
    let analyze = |capture: Vec<u8>| -> Result<Analysis, Error> {
        Ok(analyzer.analyze(&analyzer.read([Source::bytes("the lab's capture", capture)])?)?)
    };
    let (mut results, runs) = (Results::default(), plans.len() + 1);
    for repeat in 0..experiment.repeats {
        progress(repeat * runs, experiment.repeats * runs);
        let before = analyze(experiment.capture(sandbox, from, repeat)?.capture)?;
        for (at, (plan, forecast)) in plans.iter().zip(before.forecasts()).enumerate() {
            progress(repeat * runs + at + 1, experiment.repeats * runs);
            let real = experiment.capture(sandbox, plan, repeat)?;
            let upstream = analyze(real.capture)?.today().upstream;
            compare(&mut results, plan, UPSTREAM, figures(upstream), forecast.upstream);
            if matches!(plan, Plan::Symmetric(_)) {
                let [real, forecast] =
                    [upstream, forecast.upstream].map(|leg| Some(leg.total_bytes as f64));
                results.add(plan, BOTH_DIRECTIONS, real, forecast);
            }
            let client = counted(&mut results, plan, real.client);
            compare(&mut results, plan, CLIENT, client, forecast.client);
            let [real, forecast] =
                [real.verifications, forecast.verifications].map(|it| it.map(|count| count as f64));
            results.add(plan, VERIFICATIONS, real, forecast);
        }
    }
    if !is_builtin {
        results.warn(
            "only the built-in resolver counts its verifications, so this one's are unknown".into(),
        );
    }
    Ok(results)
}

/// Rebuilds a capture's zones under each plan, and asks its questions again.
pub fn replay(
    sandbox: &Sandbox,
    experiment: &Experiment,
    captures: &[PathBuf],
    ports: &[u16],
    plans: &[Plan],
    progress: Progress<'_>,
) -> Result<Results, Error> {
    let inputs = Vec::from_iter(captures.iter().map(|path| Input::from(Source::from(path))));
    let analyzer = ports.iter().fold(Analyzer::new(), |analyzer, &port| analyzer.port(port));
    let analyzer = analyzer.parsed_plans(plans.to_vec());
    let analysis = analyzer.analyze(&analyzer.read(captures)?)?;
    let mut rebuilder = Rebuilder::default();
    let read = read_messages(&inputs, ports, |message| {
        let transport = if message.over_tcp { Transport::Tcp } else { Transport::Udp };
        rebuilder.add(message.data, transport, message.client, message.conversation);
    });
    read?;
    let Rebuilt { hierarchy, questions, skipped, padded } =
        rebuilder.finish().map_err(|error| Error::about(&captures[0], error))?;
    let mut results = Results::default();
    if skipped > 0 {
        results.warn(format!("{skipped} responses are cut short, damaged or not to an ordinary query; they count in the forecast, and are not replayed"));
    }
    if padded > 0 {
        results.warn(format!(
            "{padded} responses are padded; the forecast pads them anew, and the lab adds none"
        ));
    }
    let setup = Setup { udp_limit: LARGEST_UDP_LIMIT, ..experiment.setup() };
    for (at, (plan, forecast)) in plans.iter().zip(analysis.forecasts()).enumerate() {
        let mut lab = Lab::start(sandbox, hierarchy.clone(), plan, setup)?;
        for repeat in 0..experiment.repeats {
            progress(at * experiment.repeats + repeat, plans.len() * experiment.repeats);
            lab.restart_resolver()?;
            for (is_upstream, quantities, forecast) in
                [(true, UPSTREAM, forecast.upstream), (false, CLIENT, forecast.client)]
            {
                let totals =
                    lab.ask(questions.iter().filter(|it| it.zone.is_some() == is_upstream))?;
                if totals.exchanges > 0 {
                    let measured = counted(&mut results, plan, totals);
                    compare(&mut results, plan, quantities, measured, forecast);
                }
            }
        }
    }
    Ok(results)
}
