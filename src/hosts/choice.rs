//! Finding the Host that a name stands for, or measuring this machine.

use std::path::Path;

use dnsgauge_algorithms::{Algorithm, Host, Operation};
use dnsgauge_files as files;

use crate::error::Error;
use crate::monitor::Monitor;

/// A Host of a thousand algorithms takes a quarter of this.
const LIMIT_MIB: u64 = 1;

#[derive(Clone, Debug)]
pub(crate) enum HostChoice {
    Known(Host),
    /// This machine. Only the costs that a forecast needs are measured.
    Here,
}

impl HostChoice {
    /// `here`, a bundled Host by its name, or a stored one by its path. `./here` is a path.
    pub fn load(path: &Path) -> Result<Self, Error> {
        if path.as_os_str().eq_ignore_ascii_case("here") {
            return Ok(Self::Here);
        } else if let Some(host) = path.to_str().and_then(Host::bundled) {
            return Ok(Self::Known(host));
        } else if !files::is_dash(path) && matches!(path.try_exists(), Ok(false)) {
            return Err(Error::UnknownHost(path.into()));
        }
        let host = Host::parse(&files::read_text(path, LIMIT_MIB)?);
        host.map(Self::Known).map_err(|error| crate::Source::from(path).error(error))
    }

    /// The Host. If it is this machine, these operations of these algorithms are measured.
    pub fn costs(
        self,
        operations: &[Operation],
        algorithms: impl IntoIterator<Item = Algorithm>,
        monitor: &Monitor,
    ) -> Result<Host, Error> {
        match self {
            Self::Known(host) => Ok(host),
            Self::Here => measure(operations, Vec::from_iter(algorithms), monitor),
        }
    }
}

#[cfg(feature = "measure")]
fn measure(
    operations: &[Operation],
    algorithms: Vec<Algorithm>,
    monitor: &Monitor,
) -> Result<Host, Error> {
    use dnsgauge_algorithms::{Cost, Source};
    use dnsgauge_signing::bench::{Effort, Workload};

    /// Long enough for a forecast, and short enough not to be noticed.
    const EFFORT: Effort = Effort { duration: std::time::Duration::from_millis(50), runs: 3 };

    monitor.run(crate::Stage::MeasuringHost, |stage| {
        let mut host = super::describe::this_machine("here");
        for (done, algorithm) in algorithms.iter().enumerate() {
            monitor.check()?;
            stage.count(done, algorithms.len());
            let is_new = host.costs.iter().all(|cost| cost.algorithm != algorithm.name);
            if is_new && let Some(implementation) = dnsgauge_signing::implementation(algorithm) {
                let mut cost = Cost::new(algorithm, &implementation, Source::Measured);
                let workload = Workload::new(algorithm).map_err(Error::Measure)?;
                workload.measure(&mut cost, operations, EFFORT).map_err(Error::Measure)?;
                host.costs.push(cost);
            }
        }
        Ok(host)
    })
}

#[cfg(not(feature = "measure"))]
fn measure(_: &[Operation], _: Vec<Algorithm>, _: &Monitor) -> Result<Host, Error> {
    Err(Error::CannotMeasure)
}
