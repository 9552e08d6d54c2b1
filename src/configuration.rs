//! Opens the configuration files of DNS software.

use std::io;
use std::path::{Path, PathBuf};

use dnsgauge_files::{self as files, FileError};
use dnsgauge_software::ConfigurationFiles;

/// A server that lists a few hundred thousand zones in one file stays below this.
const LIMIT_MIB: u64 = 64;

/// The files of this machine.
pub(crate) struct OnDisk;

impl ConfigurationFiles for OnDisk {
    fn read(&mut self, path: &Path) -> io::Result<String> {
        files::read_text(path, LIMIT_MIB).map_err(|error| match error {
            FileError::Read(_, cause) => cause,
            other => io::Error::other(other),
        })
    }

    fn glob(&mut self, pattern: &Path) -> io::Result<Vec<PathBuf>> {
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
        let found =
            glob::glob_with(&pattern.to_string_lossy(), options).map_err(io::Error::other)?;
        let found = found.map(|path| path.map_err(glob::GlobError::into_error));
        found.filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir())).collect()
    }
}
