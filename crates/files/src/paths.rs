//! What a path stands for.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// Whether a path stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name of a file without its folder and its extension.
pub fn stem(path: &Path) -> Option<String> {
    Some(path.file_stem().filter(|_| !is_dash(path))?.to_string_lossy().into_owned())
}

/// A path without symbolic links. The file need not exist.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| {
        let path = std::path::absolute(path)?;
        let folder = path.parent().and_then(|folder| fs::canonicalize(folder).ok());
        Ok(folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)))
    })
}
