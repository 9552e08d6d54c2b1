//! Measuring this machine, for the Host `here`.

use std::path::Path;
use std::time::Duration;

use dnsgauge_algorithms::{Algorithm, Cost, Host, Operation, Source, TcpCost};
use dnsgauge_signing::bench::{Effort, OpenSsl, Workload};
use dnsgauge_software::CryptoLibrary;

use super::describe::this_machine;
use crate::error::Error;
use crate::monitor::Monitor;

/// Long enough for a forecast, and short enough not to be noticed.
const EFFORT: Effort = Effort { duration: Duration::from_millis(50), runs: 3 };

/// Times dnsgauge's own libraries, and for verifying also the libraries that resolvers use.
pub(super) fn measure(
    operations: &[Operation],
    mut algorithms: Vec<Algorithm>,
    monitor: &Monitor,
) -> Result<Host, Error> {
    let mut seen = std::collections::BTreeSet::new();
    algorithms.retain(|algorithm| seen.insert(algorithm.name.clone()));
    let verifies = operations.contains(&Operation::Verify) && !algorithms.is_empty();
    monitor.run(crate::Stage::MeasuringHost, |stage| {
        let mut host = Host { tcp_fallback: Some(TcpCost::DEFAULT), ..this_machine("here") };
        let steps = algorithms.len() + usize::from(verifies);
        for (done, algorithm) in algorithms.iter().enumerate() {
            monitor.check()?;
            stage.count(done, steps);
            if let Some(implementation) = dnsgauge_signing::implementation(algorithm) {
                let mut cost = Cost::new(algorithm, &implementation, Source::Measured);
                let workload = Workload::new(algorithm).map_err(Error::Measure)?;
                workload.measure(&mut cost, operations, EFFORT).map_err(Error::Measure)?;
                host.costs.push(cost);
            }
        }
        if verifies {
            stage.count(algorithms.len(), steps);
            add_rates_of_resolvers(&mut host, &algorithms, monitor);
            monitor.check()?;
        }
        Ok(host)
    })
}

/// AWS-LC verifies ML-DSA five times as fast as OpenSSL does, so its rates must not stand in for
/// those of a library that cannot be timed here. They are scaled instead.
fn add_rates_of_resolvers(host: &mut Host, algorithms: &[Algorithm], monitor: &Monitor) {
    if let Ok(openssl) = OpenSsl::new(Path::new("openssl")) {
        host.costs.extend(openssl.time_verifying(algorithms, &|| monitor.is_cancelled()));
    }
    let reference = Host::bundled("reference").unwrap_or_default();
    for library in [CryptoLibrary::OpenSsl, CryptoLibrary::GnuTls] {
        host.add_scaled_rates(library.name(), &reference);
    }
    // Each algorithm's rows stand together, with dnsgauge's own library first.
    host.costs.sort_by_key(|cost| algorithms.iter().position(|it| it.name == cost.algorithm));
}
