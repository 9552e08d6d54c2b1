//! A file that gets its name only when it is complete.
//!
//! Until then it has no name at all, so nothing is left behind however the process ends.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use crate::{interrupts, permissions};

/// The mode of a file that replaces none, before the umask is applied.
#[cfg(unix)]
const NEW_MODE: u32 = 0o666;

/// The next content of a path.
pub struct Replacement {
    content: File,
    destination: PathBuf,
}

impl Replacement {
    /// `destination` must be absolute, and must not be a symbolic link.
    pub fn new(destination: PathBuf) -> io::Result<Self> {
        let folder = folder_of(&destination);
        // NFS and systems other than Linux lack O_TMPFILE. There the file is unlinked at once.
        let content = linkable::create(folder)
            .or_else(|_| interrupts::postpone_in_this_thread(|| tempfile::tempfile_in(folder)));
        // Only the kind of error is kept, because its message would name the temporary file.
        Ok(Self { content: content.map_err(|error| error.kind())?, destination })
    }

    /// Where to write the content.
    pub fn file(&mut self) -> &mut File {
        &mut self.content
    }

    /// Gives the new file the permissions of the one that it will replace.
    pub fn copy_permissions(&self) -> io::Result<()> {
        permissions::copy(&self.destination, &self.content)
    }

    /// Gives the new file its name in one step.
    pub fn put_in_place(mut self) -> io::Result<()> {
        self.content.sync_all()?;
        let (folder, mut names) = (folder_of(&self.destination), tempfile::Builder::new());
        names.prefix(".dnsgauge-");
        // A link cannot replace a file, so the file has a temporary name for a moment.
        interrupts::postpone(|| {
            if let Ok(linked) = names.make_in(folder, |name| linkable::link(&self.content, name)) {
                return Ok(linked.persist(&self.destination)?);
            }
            // A file that was unlinked cannot be linked again, so it is copied.
            #[cfg(unix)]
            names.permissions(std::os::unix::fs::PermissionsExt::from_mode(
                if self.destination.exists() { 0o600 } else { NEW_MODE },
            ));
            let mut copy = names.tempfile_in(folder)?;
            self.content.rewind()?;
            io::copy(&mut self.content, copy.as_file_mut())?;
            permissions::copy(&self.destination, copy.as_file())?;
            copy.as_file().sync_all()?;
            Ok(copy.persist(&self.destination).map(drop)?)
        })
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Files that have no name and can be given one later (O_TMPFILE in open(2)).
#[cfg(target_os = "linux")]
mod linkable {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat};

    use super::{File, NEW_MODE, Path, io};

    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE.bits() as i32;
        File::options().read(true).write(true).mode(NEW_MODE).custom_flags(flags).open(folder)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod linkable {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::{self, Permissions};
    use std::io::Write;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    #[test]
    fn without_o_tmpfile_the_content_is_copied_into_place() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let destination = folder.path().join("zone");
        fs::write(&destination, "old")?;
        fs::set_permissions(&destination, Permissions::from_mode(0o664))?;
        let unlinked = tempfile::NamedTempFile::new_in(&folder)?.into_file();
        let mut replacement = Replacement { content: unlinked, destination: destination.clone() };
        replacement.file().write_all(b"new")?;
        replacement.put_in_place()?;
        assert_eq!(fs::read(&destination)?, b"new");
        assert_eq!(fs::metadata(&destination)?.mode() & 0o7777, 0o664);
        assert_eq!(fs::read_dir(&folder)?.count(), 1);
        Ok(())
    }
}
