//! Finding the Host that `--host` names.

use std::path::Path;
use std::time::Duration;

use dnsgauge_algorithms::{Algorithm, Cost, Host, Operation, Source, TcpCost};
use dnsgauge_signing::bench::{Effort, Workload};

use crate::cli::progress::during;
use crate::error::{Error, Failure};
use crate::files;

/// A Host of a thousand algorithms takes a quarter of this.
const LIMIT_MIB: u64 = 1;

/// Enough for a forecast, and short enough not to be noticed.
const GLANCE: Effort = Effort { duration: Duration::from_millis(50), runs: 3 };

/// The middle of what Unbound was seen to pay for a fallback on a new connection.
const USUAL_TCP_COST: TcpCost = TcpCost { seconds: 150e-6, source: Source::Assumed };

#[derive(Clone, Debug)]
pub(crate) enum HostChoice {
    Known(Host),
    /// This machine, of which only what is needed is measured.
    Here,
}

impl Default for HostChoice {
    fn default() -> Self {
        Self::Known(Host::bundled("reference").unwrap_or_default())
    }
}

impl HostChoice {
    /// `here`, a bundled Host by its name, or a stored one by its path. `./here` is a path.
    pub fn load(path: &Path) -> Result<Self, Error> {
        if path.as_os_str().eq_ignore_ascii_case("here") {
            return Ok(Self::Here);
        } else if let Some(host) = path.to_str().and_then(Host::bundled) {
            return Ok(Self::Known(host));
        } else if !files::is_dash(path) && matches!(path.try_exists(), Ok(false)) {
            return Err(Failure::UnknownHost(path.into()).into());
        }
        let text = files::read_text(path, LIMIT_MIB)?;
        Ok(Self::Known(Host::parse(&text).map_err(|error| Failure::about(path, error))?))
    }

    /// The Host, with these operations of these algorithms if it has to be measured.
    pub fn with(
        &self,
        operations: &[Operation],
        algorithms: impl IntoIterator<Item = Algorithm>,
    ) -> Result<Host, Error> {
        match self {
            Self::Known(host) => Ok(host.clone()),
            // The library prints nothing.
            Self::Here if !files::is_command() => measure(operations, algorithms),
            Self::Here => during("measuring this machine", || measure(operations, algorithms)),
        }
    }
}

fn measure(
    operations: &[Operation],
    algorithms: impl IntoIterator<Item = Algorithm>,
) -> Result<Host, Error> {
    let mut host = this_machine("here");
    for algorithm in algorithms {
        let is_new = host.costs.iter().all(|cost| cost.algorithm != algorithm.name);
        if is_new && let Some(implementation) = dnsgauge_signing::implementation(&algorithm) {
            let mut cost = Cost::new(&algorithm, &implementation, Source::Measured);
            Workload::new(&algorithm)?.measure(&mut cost, operations, GLANCE)?;
            host.costs.push(cost);
        }
    }
    Ok(host)
}

/// A Host without rates that describes the machine that this runs on.
pub(crate) fn this_machine(name: &str) -> Host {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find(|line| line.starts_with("model name"));
    let model = model.and_then(|line| line.split_once(':')).map(|field| field.1.trim());
    let processor = model.unwrap_or(std::env::consts::ARCH);
    Host {
        name: name.into(),
        description: Some(format!("One core of a machine with {} ({processor}).", cores())),
        tcp_fallback: Some(USUAL_TCP_COST),
        ..Host::default()
    }
}

/// How many cores this process may use.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, Into::into)
}
