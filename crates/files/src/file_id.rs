//! The identity of a stored file, whichever link or descriptor leads to it.

use std::path::Path;

pub use self::system::FileId;
use crate::paths::{is_dash, resolve};

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    if is_dash(a) || is_dash(b) {
        return false;
    }
    match (FileId::of(a), FileId::of(b)) {
        (Some(a), Some(b)) => a == b,
        _ => resolve(a).ok() == resolve(b).ok(),
    }
}

impl FileId {
    /// The file that an output leads to. `-` is standard output.
    pub fn of_output(path: &Path) -> Option<Self> {
        if is_dash(path) { Self::of_stream(std::io::stdout()) } else { Self::of(path) }
    }

    /// The file that an input leads to. `-` is standard input.
    pub fn of_input(path: &Path) -> Option<Self> {
        if is_dash(path) { Self::of_stream(std::io::stdin()) } else { Self::of(path) }
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{self, File, Metadata};
    use std::os::fd::AsFd;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    use std::path::Path;

    /// Pipes and terminals store nothing that could be destroyed, so they have no identity.
    #[derive(Clone, Eq, Hash, PartialEq)]
    pub struct FileId {
        device: u64,
        inode: u64,
    }

    impl FileId {
        pub fn of(path: &Path) -> Option<Self> {
            Self::from_metadata(fs::metadata(path).ok()?)
        }

        pub(super) fn of_stream(stream: impl AsFd) -> Option<Self> {
            let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
            Self::from_metadata(file.metadata().ok()?)
        }

        fn from_metadata(metadata: Metadata) -> Option<Self> {
            let is_stored = metadata.is_file() || metadata.file_type().is_block_device();
            is_stored.then(|| Self { device: metadata.dev(), inode: metadata.ino() })
        }
    }
}

#[cfg(not(unix))]
mod system {
    use std::path::{Path, PathBuf};

    /// Without inodes, a file is known by its path with all symbolic links resolved.
    #[derive(Clone, Eq, Hash, PartialEq)]
    pub struct FileId(PathBuf);

    impl FileId {
        pub fn of(path: &Path) -> Option<Self> {
            path.canonicalize().ok().filter(|path| path.is_file()).map(Self)
        }

        pub(super) fn of_stream<Stream>(_: Stream) -> Option<Self> {
            None
        }
    }
}
