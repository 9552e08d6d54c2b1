//! A stream of names that do not exist (Curtmola, Del Sorbo and Ateniese, 2005, §4.3.1 and §4.3.4).
//!
//! A resolver that holds the NSEC record for a name has no new signature to verify. So, as in the
//! paper, there are as many hosts as queries, and each missing name follows a host of its own.

use dnsgauge_algorithms::Plan;

use super::results::{Quantity, Results, quantities};
use super::settings::{Experiment, Progress, with_unsigned};
use crate::dnsperf::{OUTSTANDING, check_installed};
use crate::hierarchy::{Hierarchy, existing_names, missing_names, normal_mix};
use crate::{Lab, LabError, ResolverKind, Sandbox, ServerKind};

const QUANTITIES: [[Quantity; 3]; 3] = [
    quantities!("normal", "Normal mix": rate, cpu, verifications),
    quantities!("existing", "Existing names": rate, cpu, verifications),
    quantities!("missing", "Missing names": rate, cpu, verifications),
];
const OF_NORMAL: Quantity =
    Quantity::new("missing_rate_of_normal", "Missing names: multiple of the normal mix's rate");
const OF_EXISTING: Quantity =
    Quantity::new("missing_rate_of_existing", "Missing names: multiple of existing names' rate");

/// What missing names cost a resolver, against a normal mix and against the paper's uncached hosts.
pub fn cpu_starvation(
    sandbox: &Sandbox,
    experiment: &Experiment,
    plans: &[Plan],
    progress: Progress<'_>,
) -> Result<Results, LabError> {
    check_installed()?;
    let (spec, mut plans, mut results) =
        (experiment.spec(), with_unsigned(plans), Results::default());
    let is_symmetric = |plan: &&Plan| matches!(plan, Plan::Symmetric(_));
    let speaks_sk = (experiment.resolver, experiment.servers, experiment.sign_on_the_fly)
        == (ResolverKind::Builtin, ServerKind::Builtin, false);
    if !speaks_sk && plans.iter().any(is_symmetric) {
        plans.retain(|plan| !is_symmetric(plan));
        results.warn("SK-DNSSEC is left out, as it takes the built-in resolver and servers, and no signing on the fly".into());
    }
    if spec.zones * spec.hosts < experiment.queries {
        results.warn("there are fewer hosts than queries, so the cache answers some existing names and holds the NSEC records of some missing ones; leave the numbers of zones and hosts unset".into());
    }
    let workloads =
        [normal_mix, existing_names, missing_names].map(|make| make(spec, experiment.queries));
    let hierarchy = Hierarchy::generate(spec).without_wildcards();
    for (done, plan) in plans.iter().enumerate() {
        progress(done, plans.len());
        let mut lab = Lab::start(sandbox, hierarchy.clone(), plan, experiment.setup())?;
        for _ in 0..experiment.repeats {
            let mut rates = [0.0; 3];
            for (at, [rate, cpu, verifications]) in QUANTITIES.into_iter().enumerate() {
                let load = lab.load(&workloads[at], OUTSTANDING)?;
                rates[at] = load.per_second();
                results.add(plan, rate, Some(load.per_second()), None);
                results.add(plan, cpu, Some(load.cpu_microseconds()), None);
                let each = load.verifications.map(|count| count as f64 / load.answers);
                results.add(plan, verifications, each, None);
            }
            let [normal, existing, missing] = rates;
            results.add(plan, OF_NORMAL, Some(missing / normal), None);
            results.add(plan, OF_EXISTING, Some(missing / existing), None);
        }
    }
    Ok(results)
}
