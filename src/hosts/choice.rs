//! Finding the Host that a name stands for, or measuring this machine.

use std::path::Path;

use dnsgauge_algorithms::{Algorithm, Host, Operation};
use dnsgauge_files as files;

#[cfg(feature = "measure")]
use super::here::measure;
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

#[cfg(not(feature = "measure"))]
fn measure(_: &[Operation], _: Vec<Algorithm>, _: &Monitor) -> Result<Host, Error> {
    Err(Error::CannotMeasure)
}
