//! Finds out what the named inputs hold, before any is read whole.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use dnsgauge_profile::{Profile, Timestamp};

use super::location::Input;
use super::meter::Meter;
use super::open::{CHUNKS_OF_NEXT, Contents, open, open_with};
use crate::error::{ReadError, ReadErrorKind};
use crate::warning::ReadWarning;

const MAX_FILES: usize = 1_000_000;

/// A capture or Profile that is yet to be read.
pub struct Source {
    /// The name by which errors and warnings refer to it.
    pub name: String,
    /// The time of the first packet.
    pub(super) start: Timestamp,
    /// Its size, unless it is a pipe or a reader.
    pub bytes: Option<u64>,
    input: Input,
    /// A pipe cannot be opened twice, so it stays open.
    held: Option<Contents>,
}

impl Source {
    /// Returns one name for several sources that are read as one capture.
    pub fn name_of_all(sources: &[Self]) -> String {
        match sources {
            [] => "the list of inputs".into(),
            [only] => only.name.clone(),
            [first, others @ ..] => format!("{} and {} more", first.name, others.len()),
        }
    }

    /// Starts to decompress it on a thread of its own. Any failure is reported when it is opened.
    pub(super) fn open_ahead(&mut self, meter: &Meter) {
        if self.held.is_none() {
            self.held = open_with(&self.input, Some((meter, CHUNKS_OF_NEXT))).ok();
        }
    }

    /// Reads it as a saved Profile.
    pub fn read_profile(self, meter: &Meter) -> Result<Profile, ReadError> {
        let name = self.name.clone();
        self.open(meter)?.into_profile().map_err(|kind| kind.of(&name))
    }

    pub(super) fn open(self, meter: &Meter) -> Result<Contents, ReadError> {
        let opened = self.held.map_or_else(|| open(&self.input, Some(meter)), Ok);
        opened.map_err(|kind| kind.of(&self.name))
    }
}

/// Everything that the named inputs hold.
#[derive(Default)]
pub struct Discovered {
    /// The captures and logs, earliest first.
    pub captures: Vec<Source>,
    /// The saved Profiles.
    pub profiles: Vec<Source>,
    /// The size of all inputs, unless any of them is a pipe or a reader.
    pub bytes: Option<u64>,
    /// Warnings about files that were skipped.
    pub warnings: Vec<ReadWarning>,
    seen: HashSet<PathBuf>,
}

/// Looks at the start of every input.
///
/// Files in a folder that are no captures are skipped. A file that is named must be usable, except
/// that with `is_lenient` it is enough for one of the inputs to be.
pub fn discover(
    inputs: &[Input],
    meter: &Meter,
    is_lenient: bool,
) -> Result<Discovered, ReadError> {
    let mut found = Discovered { bytes: Some(0), ..Discovered::default() };
    for input in inputs {
        meter.check_cancelled()?;
        if let Input::Path(path) = input
            && path.is_dir()
        {
            found.add_folder(path, meter, is_lenient)?;
        } else if let Err(kind) = found.add(input.clone(), meter) {
            if !is_lenient || matches!(kind, ReadErrorKind::Io(_) | ReadErrorKind::AlreadyRead) {
                return Err(kind.of(&input.name()));
            }
            found.warnings.push(ReadWarning::Skipped(kind.of(&input.name())));
        }
    }
    if found.captures.is_empty()
        && found.profiles.is_empty()
        && let Some(failure) = found.take_first_failure(0)
    {
        return Err(failure);
    }
    found.captures.sort_by(|a, b| (a.start, &a.name).cmp(&(b.start, &b.name)));
    Ok(found)
}

impl Discovered {
    /// Fails if a Profile was found, for work that needs the messages themselves.
    pub fn without_profiles(self) -> Result<Self, ReadError> {
        match self.profiles.first() {
            Some(profile) => Err(ReadErrorKind::NoMessages.of(&profile.name)),
            None => Ok(self),
        }
    }

    /// Returns why the first unusable input was skipped, among the warnings from `start` on.
    fn take_first_failure(&mut self, start: usize) -> Option<ReadError> {
        self.warnings.drain(start..).find_map(|warning| match warning {
            ReadWarning::Skipped(error) => Some(error),
            _ => None,
        })
    }

    fn add(&mut self, input: Input, meter: &Meter) -> Result<(), ReadErrorKind> {
        let name = input.name();
        let (size, identity) = match &input {
            Input::Path(path) | Input::Copy(_, path) => {
                let metadata = fs::metadata(path).map_err(ReadErrorKind::Io)?;
                (metadata.is_file().then_some(metadata.len()), fs::canonicalize(path).ok())
            }
            Input::Stdin => (None, Some("-".into())),
            Input::Reader(..) => (None, None),
            Input::Memory(_, bytes) => (Some(bytes.len() as u64), None),
        };
        if identity.is_some_and(|identity| !self.seen.insert(identity)) {
            self.warnings.push(ReadWarning::GivenTwice(name));
            return Ok(());
        }
        let contents = open(&input, size.is_none().then_some(meter))?;
        let (list, start) = match &contents {
            Contents::Capture(capture) => (&mut self.captures, capture.time()),
            Contents::Profile(_) => (&mut self.profiles, None),
        };
        let held = size.is_none().then_some(contents);
        list.push(Source { name, start: start.unwrap_or_default(), bytes: size, input, held });
        self.bytes = self.bytes.zip(size).map(|(sum, size)| sum + size);
        Ok(())
    }

    fn add_folder(
        &mut self,
        folder: &Path,
        meter: &Meter,
        is_lenient: bool,
    ) -> Result<(), ReadError> {
        let (captures, profiles, seen) =
            (self.captures.len(), self.profiles.len(), self.seen.len());
        let files = files_below(folder)?;
        let (has_files, warnings) = (!files.is_empty(), self.warnings.len());
        for path in files {
            meter.check_cancelled()?;
            let name = path.display().to_string();
            match self.add(Input::Path(path), meter) {
                Ok(()) => {}
                Err(ReadErrorKind::UnknownFormat { .. } | ReadErrorKind::JsonReport) => {
                    self.warnings.push(ReadWarning::NotACapture(name));
                }
                Err(ReadErrorKind::Empty) => self.warnings.push(ReadWarning::Empty(name)),
                Err(kind) if is_lenient || kind.is_skipped_in_folder() => {
                    self.warnings.push(ReadWarning::Skipped(kind.of(&name)));
                }
                Err(kind) => return Err(kind.of(&name)),
            }
        }
        if self.captures.len() > captures {
            // A Profile beside captures was most likely made from them.
            for Source { name, .. } in self.profiles.drain(profiles..) {
                self.warnings.push(ReadWarning::ProfileAmongCaptures(name));
            }
        } else if self.profiles.len() == profiles && !(has_files && self.seen.len() == seen) {
            return Err(self
                .take_first_failure(warnings)
                .unwrap_or(ReadErrorKind::EmptyFolder.of(&folder.display().to_string())));
        }
        Ok(())
    }
}

/// Returns the files below a folder, sorted by name. Hidden entries and links to folders are left out.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>, ReadError> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_path_buf()]);
    while let Some(folder) = folders.pop() {
        let failed = |kind: ReadErrorKind| kind.of(&folder.display().to_string());
        for entry in fs::read_dir(&folder).map_err(ReadErrorKind::Io).map_err(failed)? {
            let entry = entry.map_err(ReadErrorKind::Io).map_err(failed)?;
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if entry.path().is_file() {
                files.push(entry.path());
            }
            if files.len() > MAX_FILES {
                return Err(failed(ReadErrorKind::TooManyFiles { limit: MAX_FILES }));
            }
        }
    }
    files.sort();
    Ok(files)
}
