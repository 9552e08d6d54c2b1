//! A temporary file that can be opened again by its path.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A file in the folder for temporary files, which is removed when this is dropped.
///
/// On Linux no folder lists it, so it is also removed if the process is killed.
pub struct UnnamedFile {
    file: Box<dyn Write + Send + Sync>,
    path: PathBuf,
}

impl UnnamedFile {
    /// Creates an empty file.
    #[cfg(target_os = "linux")]
    pub fn new() -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
        Ok(Self { file: Box::new(file), path: path.into() })
    }

    /// Creates an empty file. It needs a name, because opening /dev/fd/N would share its offset.
    #[cfg(not(target_os = "linux"))]
    pub fn new() -> io::Result<Self> {
        let file = tempfile::NamedTempFile::new()?;
        Ok(Self { path: file.path().into(), file: Box::new(file) })
    }

    /// A path by which this process can open the file again.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Write for UnnamedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
