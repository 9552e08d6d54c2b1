//! The Host and the plans that a capacity forecast compares.

use dnsgauge_algorithms::{Algorithm, Host, Operation, Plan};
use dnsgauge_forecast::{UNIT_OF_WORK, algorithm_of};

use crate::analyzer::Analyzer;
use crate::error::Error;

/// RSA/SHA-256, ECDSA P-384 and Ed448, which are compared beside the default algorithms.
const ALSO_COMPARED: [u8; 3] = [8, 14, 16];

/// Returns the Host and the plans that were named. If none were, there is a plan for each usual
/// algorithm that the Host has a cost for. `in_use` are the algorithms of today's traffic.
pub(super) fn host_and_plans(
    analyzer: &Analyzer,
    default_host: &str,
    in_use: Vec<Algorithm>,
) -> Result<(Host, Vec<Plan>), Error> {
    let is_usual = |row: &&Algorithm| {
        row.default || row.number.is_some_and(|number| ALSO_COMPARED.contains(&number))
    };
    let mut plans = analyzer.plans.clone();
    if plans.is_empty() {
        plans.extend((!in_use.is_empty()).then_some(Plan::Current));
        plans.extend(analyzer.catalogue.rows().iter().filter(is_usual).cloned().map(Plan::single));
    }
    // Key fetches are priced as a multiple of this algorithm's verification.
    let unit = algorithm_of(UNIT_OF_WORK, &analyzer.catalogue)
        .filter(|_| plans.iter().any(Plan::has_keys_out_of_band));
    let needed = plans.iter().flat_map(Plan::algorithms).cloned().chain(in_use).chain(unit);
    let host =
        analyzer.host_or(default_host)?.costs(&[Operation::Verify], needed, &analyzer.monitor)?;
    if analyzer.plans.is_empty() && !host.is_relative() {
        plans.retain(|plan| plan.algorithms().all(|it| host.verify_rate(it).is_some()));
        if plans.is_empty() {
            return Err(Error::NoUsualAlgorithm(host.name));
        }
    }
    Ok((host, plans))
}
