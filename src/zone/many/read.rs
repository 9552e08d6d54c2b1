//! Reads one of many files: finds the name of its zone, and sizes the zone or says why not.

use std::io::Read;
use std::path::PathBuf;

use dnsgauge_capture::ReadErrorKind;
use dnsgauge_files::FileError;
use dnsgauge_wire::{Name, NameBuf};
use dnsgauge_zone::text::{is_raw_zone, looks_like_zone};
use dnsgauge_zone::{AnomalyKind, ZoneError};

use super::file_names::origin_of;
use super::find::Candidate;
use crate::analyzer::Analyzer;
use crate::error::{Error, InputError};
use crate::source::Source;
use crate::warning::ZoneWarning;
use crate::zone::file::PackedFile;
use crate::zone::forecast::SizedZone;
use crate::zone::plans::ZonePlans;
use crate::zone::settings::ZoneSettings;

/// This much of a file that failed is searched for a sign that it was meant to be a zone.
const START_BYTES: u64 = 64 << 10;

/// What one file turned out to be.
pub(super) struct ReadFile {
    pub source: Source,
    /// The real paths of the files that it includes, directly or not.
    pub included: Vec<PathBuf>,
    pub content: Content,
}

pub(super) enum Content {
    Zone(Box<ReadZone>),
    /// It is meant to be a zone, and cannot be read.
    Broken(Box<Error>),
    /// A zone in BIND's binary format.
    Raw(Box<Error>),
    /// Neither its text nor its name is clearly that of a zone file.
    Other(Box<Error>),
}

pub(super) struct ReadZone {
    pub origin: NameBuf,
    pub is_origin_from_file_name: bool,
    pub serial: u32,
    pub sized: SizedZone,
}

impl Analyzer {
    /// Fails only for what must stop all the work.
    pub(super) fn read_candidate(
        &self,
        candidate: &Candidate,
        plans: &ZonePlans,
        settings: &ZoneSettings,
    ) -> Result<ReadFile, Error> {
        let (source, mut included) = (&candidate.source, Vec::new());
        if candidate.bytes == 0 && !candidate.is_surely_zone() {
            // It is not opened, as it may be where the shell sends the report.
            let content = Content::Other(source.error(ZoneError::NoSoa).into());
            return Ok(ReadFile { source: source.clone(), included, content });
        }
        let mut read = |origin: Option<&NameBuf>| {
            let origin = origin.map(NameBuf::name);
            PackedFile::read(source, origin, &self.monitor, &mut included)
        };
        let file = match read(settings.origin.as_ref()) {
            Err(Error::ZoneText(error)) if error.needs_origin() => {
                read_as_named(source, read).unwrap_or(Err(Error::ZoneText(error)))
            }
            file => file.map(|file| (file, false)),
        };
        let zone = file.and_then(|(file, is_origin_from_file_name)| {
            let origin = file.zone.origin().to_buf();
            // The serial is the first of the five numbers that end an SOA.
            let numbers = file.zone.soa().first().last_chunk::<20>();
            let serial = numbers.map_or(0, |it| u32::from_be_bytes([it[0], it[1], it[2], it[3]]));
            let sized = self.size_file(file, plans, settings)?;
            Ok(ReadZone { origin, is_origin_from_file_name, serial, sized })
        });
        let content = match zone {
            Ok(zone) => Content::Zone(zone.into()),
            Err(error @ (Error::Cancelled | Error::File(FileError::WouldDestroy(..)))) => {
                return Err(error);
            }
            Err(error) => self.explain(candidate, error),
        };
        Ok(ReadFile { source: source.clone(), included, content })
    }

    /// Tells a zone that failed from a file that is no zone. If in doubt, it failed.
    fn explain(&self, candidate: &Candidate, error: Error) -> Content {
        if !candidate.source.path().is_some_and(|path| path.is_file()) {
            return Content::Broken(error.into());
        }
        let mut start = Vec::new();
        let read = |text: &mut dyn Read| text.take(START_BYTES).read_to_end(&mut start);
        let is_other = match candidate.source.read_text(&self.monitor, read) {
            Ok(_) if is_raw_zone(&start) => return Content::Raw(error.into()),
            Ok(read) => read.is_ok() && !looks_like_zone(&start),
            Err(Error::Read(error)) => matches!(error.kind, ReadErrorKind::Packed { .. }),
            Err(error) => matches!(error, Error::Input { cause: InputError::NotText, .. }),
        };
        let is_transfer = matches!(error, Error::Input { cause: InputError::Transfer(_), .. });
        match is_other && !(is_transfer || candidate.is_surely_zone()) {
            true => Content::Other(error.into()),
            false => Content::Broken(error.into()),
        }
    }
}

/// Reads a file again, as the zone that it is called after. The flag is false if its SOA names
/// another. Returns `None` if the name of the file does not help.
fn read_as_named(
    source: &Source,
    mut read: impl FnMut(Option<&NameBuf>) -> Result<PackedFile, Error>,
) -> Option<Result<(PackedFile, bool), Error>> {
    let origin = origin_of(source.path().filter(|path| path.is_file())?)?;
    match read(Some(&origin)) {
        Ok(file) if contradicts(&file.warnings, origin.name()) => None,
        Err(Error::Input {
            cause: InputError::Zone(ZoneError::OtherOrigin(stated, _)), ..
        }) => read(Some(&stated)).ok().map(|file| Ok((file, false))),
        Err(Error::Input { cause: InputError::Zone(ZoneError::NothingInside(..)), .. }) => None,
        file => Some(file.map(|file| (file, true))),
    }
}

/// Whether a record was left out that starts like the origin and ends otherwise, as
/// `www.example.com.` does in a file called `db.example` or `example.com.internal`.
fn contradicts(warnings: &[ZoneWarning], origin: Name<'_>) -> bool {
    let starts_alike = |name: Name<'_>| {
        let pairs = name.ancestors().zip(origin.ancestors()).take(origin.labels().min(2));
        pairs.map(|(a, b)| a.first_label().eq_ignore_ascii_case(b.first_label())).min()
            == Some(true)
    };
    warnings.iter().any(|warning| {
        matches!(warning, ZoneWarning::Records(anomaly)
            if anomaly.kind == AnomalyKind::OutsideZone
                && anomaly.first.name().ancestors().any(starts_alike))
    })
}
