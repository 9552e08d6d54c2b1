//! Lists the files that may hold zones, without opening any.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use dnsgauge_files::FileError;

use super::file_names::FileName;
use super::result::{LeftOut, SkipReason};
use crate::error::Error;
use crate::monitor::Monitor;
use crate::source::Source;

const MAX_FILES: usize = 1_000_000;

/// A file that may hold a zone.
pub(super) struct Candidate {
    pub source: Source,
    /// Its size as it is stored, or zero if that is unknown.
    pub bytes: u64,
    /// Whether the user named it, as opposed to its folder.
    is_named: bool,
}

impl Candidate {
    /// Whether it is meant to be a zone file, whatever it holds.
    pub fn is_surely_zone(&self) -> bool {
        self.is_named || self.source.path().is_some_and(|path| FileName::of(path).is_of_zone())
    }
}

#[derive(Default)]
pub(super) struct Found {
    pub candidates: Vec<Candidate>,
    pub left_out: LeftOut,
}

/// The files among these sources, and below those that are folders.
pub(super) fn files(sources: Vec<Source>, monitor: &Monitor) -> Result<Found, Error> {
    let (mut found, mut seen) = (Found::default(), HashSet::new());
    for source in sources {
        match source.path() {
            Some(folder) if folder.is_dir() => found.add_below(folder, &mut seen, monitor)?,
            // A pattern such as `zones/*` names the keys too.
            Some(path) if path.is_file() && FileName::of(path).is_companion() => {
                found.left_out.skip(source.name(), SkipReason::NotAZone);
            }
            path => {
                let bytes = path.and_then(|it| it.metadata().ok()).map_or(0, |it| it.len());
                found.candidates.push(Candidate { source, bytes, is_named: true });
            }
        }
    }
    Ok(found)
}

impl Found {
    /// `seen` holds the real path of each folder that was searched.
    fn add_below(
        &mut self,
        top: &Path,
        seen: &mut HashSet<PathBuf>,
        monitor: &Monitor,
    ) -> Result<(), Error> {
        let mut folders = vec![top.to_path_buf()];
        while let Some(folder) = folders.pop() {
            monitor.check()?;
            if folder.canonicalize().is_ok_and(|real| !seen.insert(real)) {
                continue;
            }
            let paths = entries(&folder).unwrap_or_else(|error| {
                self.fail(&folder, error);
                Vec::new()
            });
            for path in paths {
                if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                    folders.push(path);
                } else {
                    self.add_entry(&path);
                }
            }
            if self.candidates.len() + self.left_out.skipped.len() > MAX_FILES {
                return Err(Error::NoZones(format!(
                    "{} holds more than the limit of {MAX_FILES} files; name fewer folders",
                    top.display()
                )));
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, path: &Path) {
        let name = FileName::of(path);
        let reason = match path.metadata() {
            // Following it could lead in a circle, or to all the files of the machine.
            Ok(target) if target.is_dir() => SkipReason::LinkToFolder,
            _ if name.is_companion() => SkipReason::NotAZone,
            _ if name.is_backup() => SkipReason::Backup,
            Ok(file) if file.is_file() => {
                let (source, bytes) = (path.into(), file.len());
                return self.candidates.push(Candidate { source, bytes, is_named: false });
            }
            // A link to nowhere may stand for a zone that is missing.
            Err(error) if name.is_of_zone() || !is_in_loop(path, &error) => {
                return self.fail(path, error);
            }
            // This includes pipes and devices, which could be read for ever.
            _ => SkipReason::NotAZone,
        };
        self.left_out.skip(path.display().to_string(), reason);
    }

    fn fail(&mut self, path: &Path, error: io::Error) {
        let error = FileError::Read(path.into(), error).into();
        self.left_out.fail(path.display().to_string(), &error);
    }
}

/// What a folder holds, by name. Hidden entries, such as `.git`, are left out.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// Whether a link cannot be followed although nothing is missing or forbidden.
fn is_in_loop(path: &Path, error: &io::Error) -> bool {
    use io::ErrorKind::{NotFound, PermissionDenied};
    path.is_symlink() && !matches!(error.kind(), NotFound | PermissionDenied)
}
