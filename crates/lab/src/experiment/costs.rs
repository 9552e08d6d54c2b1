//! The experiments that time a resolver under dnsperf.

use dnsgauge_algorithms::Plan;
use dnsgauge_statistics::mean;
use dnsgauge_wire::{Edns, NameBuf, Type, USUAL_UDP_LIMIT};

use super::results::{Quantity, Results};
use super::settings::{Experiment, Progress, with_unsigned};
use crate::dnsperf::{OUTSTANDING, check_installed};
use crate::hierarchy::{Hierarchy, HierarchySpec, host, zone_name};
use crate::{Lab, LabError, Question, Sandbox};

/// One zone with a host for each query, and those queries. The lab's own check takes the first host.
fn new_names(experiment: &Experiment) -> (Hierarchy, Vec<Question>) {
    let spec = HierarchySpec { zones: 1, hosts: experiment.queries + 1, ..experiment.spec() };
    (
        Hierarchy::generate(spec),
        (1..spec.hosts).map(|it| Question::new(host(0, it), Type::A)).collect(),
    )
}

/// Measures the elapsed time for one query after another, as Huston and Damas did.
///
/// It is the time spent waiting for answers, as dnsperf sometimes sleeps between two queries.
pub fn validation_time(
    sandbox: &Sandbox,
    experiment: &Experiment,
    plans: &[Plan],
    progress: Progress<'_>,
) -> Result<Results, LabError> {
    check_installed()?;
    let ((hierarchy, questions), plans) = (new_names(experiment), with_unsigned(plans));
    let (mut results, mut unsigned) = (Results::default(), None);
    for (done, plan) in plans.iter().enumerate() {
        progress(done, plans.len());
        let mut lab = Lab::start(sandbox, hierarchy.clone(), plan, experiment.setup())?;
        let loads = (0..experiment.repeats)
            .map(|_| lab.load(&questions, 1))
            .collect::<Result<Vec<_>, _>>()?;
        let waited = Vec::from_iter(loads.iter().map(|load| load.waited_seconds));
        let unsigned = *unsigned.get_or_insert(mean(&waited).unwrap_or(f64::NAN));
        for load in &loads {
            let mut add =
                |key, title, value| results.add(plan, Quantity::new(key, title), Some(value), None);
            add("elapsed_seconds", "Elapsed seconds", load.waited_seconds);
            add("factor_of_unsigned", "Multiple of unsigned", load.waited_seconds / unsigned);
            add(
                "cpu_microseconds_per_query",
                "Resolver CPU per query, in µs",
                load.cpu_microseconds(),
            );
        }
    }
    Ok(results)
}

/// A resolver's costs in seconds, one for each repeat. Those that drown in noise are left out.
pub struct Calibration {
    /// The cost of one TCP fallback.
    pub fallback: Vec<f64>,
    /// The cost of one verification, for each plan.
    pub verifications: Vec<Vec<f64>>,
}

/// Measures a resolver's costs. Each is the CPU time of queries that incur it, minus that of
/// queries that do not.
pub fn calibrate(
    sandbox: &Sandbox,
    experiment: &Experiment,
    plans: &[Plan],
    progress: Progress<'_>,
) -> Result<(Results, Calibration), LabError> {
    check_installed()?;
    let (mut hierarchy, questions) = new_names(experiment);
    // Five strings just fit a datagram, and six do not.
    let [fitting, overflowing] = [5, 6].map(|strings| {
        let parent = host(0, strings - 5);
        let child = |label: String| parent.name().child(label.as_bytes());
        let data = [220; 221].repeat(strings);
        child("*".into())
            .iter()
            .for_each(|wildcard| hierarchy.add(wildcard.name(), Type::TXT, &data));
        let names = (0..experiment.queries).filter_map(|number| child(number.to_string()));
        Vec::from_iter(names.map(|name: NameBuf| Question::new(name, Type::TXT)))
    });
    let (mut results, mut plain, mut fallback) = (Results::default(), Vec::new(), Vec::new());
    progress(0, plans.len() + 1);
    let mut lab = Lab::start(sandbox, hierarchy.clone(), &Plan::Unsigned, experiment.setup())?;
    for _ in 0..experiment.repeats {
        let mut cpu = |questions: &[Question]| {
            lab.load(questions, OUTSTANDING).map(|load| load.cpu_microseconds())
        };
        plain.push(cpu(&questions)?);
        fallback.push(cpu(&overflowing)? - cpu(&fitting)?);
    }
    drop(lab);
    let per_query = Quantity::new("cpu_microseconds_per_query", "CPU per query, in µs");
    plain.iter().for_each(|&cost| results.add(&Plan::Unsigned, per_query, Some(cost), None));
    let quantity = Quantity::new("cpu_microseconds_per_fallback", "CPU per TCP fallback, in µs");
    let mut calibration = Calibration {
        fallback: keep(&mut results, &Plan::Unsigned, quantity, &fallback),
        verifications: Vec::new(),
    };

    for (done, plan) in plans.iter().enumerate() {
        progress(done + 1, plans.len() + 1);
        let mut lab = Lab::start(sandbox, hierarchy.clone(), plan, experiment.setup())?;
        let upstream = Question {
            edns: Some(Edns::new(USUAL_UDP_LIMIT, true)),
            zone: Some(zone_name(0)),
            ..questions[0].clone()
        };
        let other_work = mean(&plain).unwrap_or(f64::NAN)
            + lab.ask([&upstream].into_iter())?.tcp_fallbacks as f64
                * mean(&fallback).unwrap_or(f64::NAN);
        let mut costs = Vec::new();
        for _ in 0..experiment.repeats {
            let load = lab.load(&questions, OUTSTANDING)?;
            results.add(plan, per_query, Some(load.cpu_microseconds()), None);
            // If the resolver does not count its verifications, each answer is taken to need one.
            costs.push(
                (load.cpu_microseconds() - other_work)
                    / load.verifications.map_or(1.0, |count| count as f64 / load.answers),
            );
        }
        let quantity =
            Quantity::new("cpu_microseconds_per_verification", "CPU per verification, in µs");
        calibration.verifications.push(keep(&mut results, plan, quantity, &costs));
    }
    Ok((results, calibration))
}

/// Reports differences in microseconds and returns them in seconds, if all are above zero.
fn keep(results: &mut Results, plan: &Plan, quantity: Quantity, costs: &[f64]) -> Vec<f64> {
    let is_clear = costs.iter().all(|&cost| cost > 0.0 && cost.is_finite());
    costs
        .iter()
        .for_each(|&cost| results.add(plan, quantity.inferred(), is_clear.then_some(cost), None));
    if !is_clear {
        results.warn(format!("under {plan}, {} is lost in the noise, and so unknown; use more queries, or use an idle machine", quantity.key));
    }
    costs.iter().filter(|_| is_clear).map(|cost| cost / 1e6).collect()
}
