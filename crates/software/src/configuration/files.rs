//! Reading a configuration file and those that it includes.

use std::io;
use std::path::{Path, PathBuf};

use super::Source;
use super::error::{ConfigurationError, Fault};

/// Where configuration files come from, so that this crate opens none itself.
pub trait ConfigurationFiles {
    /// The text of a file. It need not read more than 64 MiB and one byte, which is refused.
    fn read(&mut self, path: &Path) -> io::Result<String>;

    /// The files, not folders, that match a pattern such as `/etc/unbound/unbound.conf.d/*.conf`,
    /// in any order. A folder that does not exist has none; one that cannot be read is an error.
    fn glob(&mut self, pattern: &Path) -> io::Result<Vec<PathBuf>>;
}

pub(super) fn read(
    path: &Path,
    _files: &mut dyn ConfigurationFiles,
) -> Result<Source, ConfigurationError> {
    let fault = Fault::Unreadable(io::ErrorKind::Unsupported.into());
    Err(ConfigurationError { path: path.into(), line: None, fault })
}
