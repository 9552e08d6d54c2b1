//! Why a file cannot be read or written.

use std::io;
use std::path::PathBuf;

/// A file cannot be read or written. Each variant starts with the file's path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file cannot be opened or read.
    #[error("{}: cannot be read ({}); check the path and its permissions", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// The file is larger than the limit for its kind, which is given in MiB.
    #[error("{}: it is larger than the limit of {} MiB for such a file; check the path", .0.display(), .1)]
    TooLarge(PathBuf, u64),
    /// The file cannot be created or written.
    #[error("{}: cannot be written ({}); check the folder, its permissions and its free space", .0.display(), .1)]
    Write(PathBuf, io::Error),
    /// The path holds something that is never replaced, such as a capture or a private key.
    #[error("{}: writing there would destroy {}; choose another name", .0.display(), .1)]
    WouldDestroy(PathBuf, &'static str),
    /// A new file cannot be given the owner, group and mode of the one that it would replace.
    #[error(
        "{}: a new file could not keep its owner, group and mode ({}); run this as its owner, \
         remove the file first, or choose another name", .0.display(), .1
    )]
    Permissions(PathBuf, io::Error),
    /// A merged Profile would be saved in the folder of the Profiles that were merged.
    #[error(
        "{}: it lies among the Profiles that it is the sum of, and would be counted with them \
         from now on; save it outside that folder", .0.display()
    )]
    SumAmongInputs(PathBuf),
}
