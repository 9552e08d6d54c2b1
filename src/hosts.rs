//! Finding the Host that `--host` names.

use std::path::Path;

use dnsgauge_algorithms::{Algorithm, Host};

use crate::error::{Error, Failure};
use crate::files;

/// A Host of a thousand algorithms takes a quarter of this.
const LIMIT_MIB: u64 = 1;

#[derive(Clone, Debug)]
pub(crate) enum HostChoice {
    Known(Host),
}

impl Default for HostChoice {
    fn default() -> Self {
        Self::Known(Host::bundled("reference").unwrap_or_default())
    }
}

impl HostChoice {
    /// A bundled Host by its name, or a stored one by its path. `./reference` is a path.
    pub fn load(path: &Path) -> Result<Self, Error> {
        if let Some(host) = path.to_str().and_then(Host::bundled) {
            return Ok(Self::Known(host));
        } else if !files::is_dash(path) && matches!(path.try_exists(), Ok(false)) {
            return Err(Failure::UnknownHost(path.into()).into());
        }
        let text = files::read_text(path, LIMIT_MIB)?;
        Ok(Self::Known(Host::parse(&text).map_err(|error| Failure::Host(path.into(), error))?))
    }

    pub fn for_verifying(&self, _: impl Iterator<Item = Algorithm>) -> Result<Host, Error> {
        let Self::Known(host) = self;
        Ok(host.clone())
    }
}
