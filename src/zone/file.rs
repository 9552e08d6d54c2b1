//! Reading a zone file and the files that it includes.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dnsgauge_files::FileError;
use dnsgauge_wire::{Name, Record};
use dnsgauge_zone::text::{Includes, TransferCheck, read_packed};
use dnsgauge_zone::{PackedZone, Records, Zone};

use crate::error::Error;
use crate::monitor::{Monitor, RunningStage, Stage};
use crate::source::Source;
use crate::warning::ZoneWarning;

/// What is read at a time while nothing is parsed.
const BLOCK_BYTES: usize = 1 << 20;

const MAX_FILE_MIB: u64 = 8192;

/// A zone that was read from text.
#[non_exhaustive]
pub struct ZoneFile {
    /// The zone.
    pub zone: Zone,
    /// What was corrected or left out.
    pub warnings: Vec<ZoneWarning>,
}

/// The same, in the memory that a forecast needs.
pub(super) struct PackedFile {
    pub zone: PackedZone,
    pub warnings: Vec<ZoneWarning>,
}

/// What a file is meant to hold.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    /// A whole zone, which a transfer that broke off does not give.
    Zone,
    /// Any records, which need no TTL.
    Records,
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
        let PackedFile { zone, warnings } =
            PackedFile::read(&source.into(), origin, monitor, &mut Vec::new())?;
        Ok(Self { zone: zone.unpack(), warnings })
    }

    /// Reads records that need not make a zone, such as root hints. They may lack a TTL.
    pub fn read_records(
        source: impl Into<Source>,
        origin: Name<'_>,
        monitor: &Monitor,
    ) -> Result<Vec<Record>, Error> {
        parse(&source.into(), Holds::Records, Some(origin), monitor, &mut Vec::new())
            .map(Records::unpack)
    }
}

impl PackedFile {
    /// Adds the real path of each included file to `included`, even if reading then fails.
    pub fn read(
        source: &Source,
        origin: Option<Name<'_>>,
        monitor: &Monitor,
        included: &mut Vec<PathBuf>,
    ) -> Result<Self, Error> {
        let records = parse(source, Holds::Zone, origin, monitor, included)?;
        let (zone, warnings) = monitor.run(Stage::SortingZone, |_| {
            PackedZone::new(records, origin).map_err(|error| source.error(error))
        })?;
        Ok(Self { zone, warnings: warnings.into_iter().map(ZoneWarning::Records).collect() })
    }
}

/// A monitor that is cancelled with this one, and reports nothing.
pub(super) fn quiet(monitor: &Monitor) -> Monitor {
    let mut quiet = Monitor::new();
    quiet.is_cancelled = monitor.is_cancelled.clone();
    quiet
}

/// Parses the text while it is read, so that it is never held whole.
fn parse(
    source: &Source,
    holds: Holds,
    origin: Option<Name<'_>>,
    monitor: &Monitor,
    included: &mut Vec<PathBuf>,
) -> Result<Records, Error> {
    let (name, ttl) = (source.name(), (holds == Holds::Records).then_some(0));
    let real_path = source.path().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    let stored_bytes = real_path.metadata().map_or(0, |file| file.len() as usize);
    source.read_text(&quiet(monitor), |bytes| {
        let (mut text, start) = monitor.run(Stage::Reading, |_| Ok(Text::open(bytes, holds)))?;
        monitor.run(Stage::ParsingZone, |stage| {
            let (opened, are_allowed) = (vec![(real_path, name.clone())], source.is_local());
            let mut files = IncludedFiles { opened, are_allowed, holds, stored_bytes, stage };
            let mut more = |buffer: &mut Vec<u8>, bytes| text.append_to(buffer, bytes);
            let records = read_packed(&name, start, &mut more, origin, ttl, &mut files);
            included.extend(files.opened.into_iter().skip(1).map(|file| file.0));
            // A damaged file or a broken transfer is the cause of any error in its last line.
            text.finish(source)?;
            records.map_err(Error::ZoneText)
        })
    })?
}

/// The text of a file as it is read. To the parser, a failure looks like the end of the file.
struct Text<'a> {
    bytes: io::Take<&'a mut dyn Read>,
    transfer: Option<TransferCheck>,
    failure: Option<io::Error>,
    has_ended: bool,
    is_binary: bool,
}

impl<'a> Text<'a> {
    /// Reads the first block, and returns that too.
    fn open(bytes: &'a mut dyn Read, holds: Holds) -> (Self, Vec<u8>) {
        let (bytes, mut start) = (bytes.take((MAX_FILE_MIB << 20) + 1), Vec::new());
        let mut text =
            Self { bytes, transfer: None, failure: None, has_ended: false, is_binary: false };
        text.append_to(&mut start, BLOCK_BYTES);
        text.transfer = (holds == Holds::Zone).then(|| TransferCheck::new(&start));
        (text, start)
    }

    fn append_to(&mut self, buffer: &mut Vec<u8>, bytes: usize) {
        if !self.has_ended {
            let start = buffer.len();
            self.failure = self.bytes.by_ref().take(bytes as u64).read_to_end(buffer).err();
            let new = &buffer[start..];
            self.has_ended = self.failure.is_some() || new.len() < bytes;
            self.is_binary |= new.contains(&0);
            self.transfer.iter_mut().for_each(|transfer| transfer.read(new));
        }
    }

    /// Reads what is left, and fails if the text was not whole. It stops at binary data, which may
    /// be endless.
    fn finish(mut self, source: &Source) -> Result<(), Error> {
        while !self.has_ended && !self.is_binary {
            self.append_to(&mut Vec::new(), BLOCK_BYTES);
        }
        let name = source.name().into();
        match (self.failure, self.transfer) {
            (Some(error), _) => Err(FileError::Read(name, error).into()),
            _ if self.bytes.limit() == 0 => Err(FileError::TooLarge(name, MAX_FILE_MIB).into()),
            (None, Some(transfer)) => transfer.finish().map_err(|error| source.error(error)),
            (None, None) => Ok(()),
        }
    }
}

/// The whole text of an included file.
fn read_whole(source: &Source, holds: Holds, monitor: &Monitor) -> Result<Vec<u8>, Error> {
    source.read_text(monitor, |bytes| {
        let (mut text, mut all) = Text::open(bytes, holds);
        while !text.has_ended && !text.is_binary {
            text.append_to(&mut all, BLOCK_BYTES);
        }
        if !text.has_ended {
            // The parser passes over a zero byte in a comment, and must not take a part for all.
            all.extend(b"\n\0");
        }
        text.finish(source).map(|()| all)
    })?
}

struct IncludedFiles<'a, 'b> {
    /// The real path of each file that was opened, with its name in messages.
    opened: Vec<(PathBuf, String)>,
    /// A zone that a program received from elsewhere must not read this machine's files.
    are_allowed: bool,
    holds: Holds,
    /// The size of the first file, whose text is at least as long.
    stored_bytes: usize,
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
        let text = read_whole(&real.into(), self.holds, self.stage.monitor);
        Ok((name, text.map_err(|error| format!("cannot be included: {error}"))?))
    }

    fn progress(&mut self, done: usize, total: usize) {
        self.stage.count(done, total.max(self.stored_bytes));
    }
}
