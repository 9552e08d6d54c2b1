//! Reading a zone file and the files that it includes.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dnsgauge_files::FileError;
use dnsgauge_wire::{Name, Record};
use dnsgauge_zone::Zone;
use dnsgauge_zone::text::{Includes, check_transfer, read_records};

use crate::error::Error;
use crate::monitor::{Monitor, RunningStage, Stage};
use crate::source::Source;
use crate::warning::ZoneWarning;

const MAX_FILE_MIB: u64 = 8192;

/// A zone that was read from text.
#[non_exhaustive]
pub struct ZoneFile {
    /// The zone.
    pub zone: Zone,
    /// What was corrected or left out.
    pub warnings: Vec<ZoneWarning>,
}

impl ZoneFile {
    /// Reads a zone file or a saved zone transfer. Relative names before any `$ORIGIN` are below
    /// `origin`.
    ///
    /// `$INCLUDE` opens the files that it names, except in a source that is bytes or a reader.
    pub fn read(
        source: impl Into<Source>,
        origin: Option<Name<'_>>,
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        Self::read_noting_includes(&source.into(), origin, monitor, &mut Vec::new())
    }

    /// Adds the real path of each included file to `included`, even if reading then fails.
    pub(super) fn read_noting_includes(
        source: &Source,
        origin: Option<Name<'_>>,
        monitor: &Monitor,
        included: &mut Vec<PathBuf>,
    ) -> Result<Self, Error> {
        let records = parse(source, read_zone_text, origin, None, monitor, included)?;
        let (zone, warnings) = monitor.run(Stage::SortingZone, |_| {
            Zone::new(records, origin).map_err(|error| source.error(error))
        })?;
        Ok(Self { zone, warnings: warnings.into_iter().map(ZoneWarning::Records).collect() })
    }

    /// Reads records that need not make a zone, such as root hints. They may lack a TTL.
    pub fn read_records(
        source: impl Into<Source>,
        origin: Name<'_>,
        monitor: &Monitor,
    ) -> Result<Vec<Record>, Error> {
        parse(&source.into(), read_text, Some(origin), Some(0), monitor, &mut Vec::new())
    }
}

type ReadText = fn(&Source, &Monitor) -> Result<Vec<u8>, Error>;

fn parse(
    source: &Source,
    read: ReadText,
    origin: Option<Name<'_>>,
    default_ttl: Option<u32>,
    monitor: &Monitor,
    included: &mut Vec<PathBuf>,
) -> Result<Vec<Record>, Error> {
    let (name, text) = (source.name(), read(source, monitor)?);
    let real_path = source.path().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    monitor.run(Stage::ParsingZone, |stage| {
        let opened = vec![(real_path, name.clone())];
        let mut files = IncludedFiles { opened, are_allowed: source.is_local(), read, stage };
        let records = read_records(&name, &text, origin, default_ttl, &mut files);
        included.extend(files.opened.into_iter().skip(1).map(|file| file.0));
        records.map_err(Error::ZoneText)
    })
}

fn read_zone_text(source: &Source, monitor: &Monitor) -> Result<Vec<u8>, Error> {
    let text = read_text(source, monitor)?;
    check_transfer(&text).map_err(|error| source.error(error))?;
    Ok(text)
}

fn read_text(source: &Source, monitor: &Monitor) -> Result<Vec<u8>, Error> {
    let limit = MAX_FILE_MIB << 20;
    match source.read_text(monitor, |text| read_until_binary(text.take(limit + 1)))? {
        Ok(text) if text.len() as u64 <= limit => Ok(text),
        Ok(_) => Err(FileError::TooLarge(source.name().into(), MAX_FILE_MIB).into()),
        Err(error) => Err(FileError::Read(source.name().into(), error).into()),
    }
}

/// Stops soon after a zero byte, so that the parser refuses endless binary data at its start.
fn read_until_binary(mut text: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let start = bytes.len();
        if text.by_ref().take(1 << 20).read_to_end(&mut bytes)? == 0 || bytes[start..].contains(&0)
        {
            return Ok(bytes);
        }
    }
}

struct IncludedFiles<'a, 'b> {
    /// The real path of each file that was opened, with its name in messages.
    opened: Vec<(PathBuf, String)>,
    /// A zone that a program received from elsewhere must not read this machine's files.
    are_allowed: bool,
    read: ReadText,
    stage: &'a mut RunningStage<'b>,
}

impl Includes for IncludedFiles<'_, '_> {
    /// Looks beside the including file, then beside the first one, then in the working folder.
    fn open(&mut self, parent: &str, path: &str) -> Result<(String, Vec<u8>), String> {
        if !self.are_allowed {
            return Err("cannot be included, as this zone is not read from a file".into());
        }
        let beside = |file: &str| Path::new(file).parent().unwrap_or(Path::new("")).join(path);
        let candidates = [beside(parent), beside(&self.opened[0].1), Path::new(".").join(path)];
        let found = candidates.into_iter().find(|candidate| candidate.is_file());
        let found = found
            .ok_or("is no file beside this one, or in the working folder; correct the path")?;
        let real = found.canonicalize().unwrap_or(found.clone());
        let known = self.opened.iter().find(|file| file.0 == real).map(|file| file.1.clone());
        let name = known.unwrap_or_else(|| {
            self.opened.push((real.clone(), found.display().to_string()));
            found.display().to_string()
        });
        let text = (self.read)(&real.into(), self.stage.monitor);
        Ok((name, text.map_err(|error| format!("cannot be included: {error}"))?))
    }

    fn progress(&mut self, done: usize, total: usize) {
        self.stage.count(done, total);
    }
}
