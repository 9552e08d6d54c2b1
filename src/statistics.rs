//! The zones behind traffic: they explain RSSAC002 statistics, and supply what a capture lacks.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use dnsgauge_capture::{Input, Sniffed, files_below, sniff};
use dnsgauge_files::{self as files, FileError};
use dnsgauge_inference::{Mismatch, Supplied, ZoneAnswers, infer, supply};
use dnsgauge_logs::rssac002::{Reports, looks_like_statistics};
use dnsgauge_profile::{Inferred, InputProblem, Profile};
use dnsgauge_wire::Name;

use crate::analyzer::Analyzer;
use crate::error::{Error, InputError};
use crate::monitor::Stage;
use crate::source::Source;
use crate::warning::ZoneWarning;
use crate::zone::ZoneFile;

const MAX_FILE_MIB: u64 = 16;

/// This much of a file in a folder shows whether it holds statistics.
const START_BYTES: u64 = 64 << 10;

/// A zone that the traffic is said to be of.
#[derive(Debug)]
pub(crate) struct ServedZone {
    file: String,
    answers: ZoneAnswers,
    pub warnings: Vec<ZoneWarning>,
}

/// What the inputs turned out to hold.
#[derive(Default)]
struct Found {
    reports: Reports,
    /// The names of the first input with statistics, and of the first with traffic.
    statistics: Option<String>,
    traffic: Option<String>,
    /// Why each of the other files in folders was passed over.
    skipped: Vec<String>,
}

impl Analyzer {
    /// Adds a zone that the authoritative service answers for, as a zone file or a saved
    /// transfer. Call it for each such zone. At least one must be signed.
    ///
    /// With it, [`read`](Self::read) takes RSSAC002 statistics too. Beside a capture,
    /// [`analyze`](Self::analyze) takes the records that the capture lacks from it.
    pub fn zone(self, source: impl Into<Source>) -> Result<Self, Error> {
        self.zone_at(source, None)
    }

    /// The same, for a file that has relative names before any `$ORIGIN`.
    pub fn zone_at(
        mut self,
        source: impl Into<Source>,
        origin: Option<Name<'_>>,
    ) -> Result<Self, Error> {
        let source = source.into();
        let ZoneFile { zone, warnings, .. } =
            ZoneFile::read(source.clone(), origin, &self.monitor)?;
        let answers = ZoneAnswers::of(zone);
        if self.zones.iter().any(|known| known.answers.origin == answers.origin) {
            return Err(source.error(InputError::ZoneGivenTwice(answers.origin.to_string())));
        }
        self.zones.push(Arc::new(ServedZone { file: source.name(), answers, warnings }));
        self.zones.sort_by(|a, b| a.answers.origin.cmp(&b.answers.origin));
        Ok(self)
    }

    /// The Profile that statistics stand for, or `None` if the inputs hold none. A pipe that holds
    /// traffic is replaced by an input that still has all its bytes.
    pub(crate) fn read_statistics(&self, inputs: &mut [Input]) -> Result<Option<Profile>, Error> {
        if self.zones.is_empty() {
            return Ok(None);
        }
        let mut found = Found::default();
        for input in inputs.iter_mut() {
            self.monitor.check()?;
            match &*input {
                Input::Path(folder) if folder.is_dir() => self.add_folder(folder, &mut found)?,
                _ => found.add_named(input, self.reading.is_independent)?,
            }
        }
        let Some(first) = found.statistics else { return Ok(None) };
        if let Some(traffic) = found.traffic {
            return Err(Error::input(first, InputError::StatisticsWithTraffic(traffic)));
        }
        let name = match &*inputs {
            [only] => only.name(),
            _ => "the statistics".into(),
        };
        let statistics = found.reports.sum().map_err(|error| Error::input(&name, error))?;
        let server = self.settings.server.map(|stated| stated.server);
        let mut profile = infer(&statistics, &self.answers()?, server, &self.reading.chosen_zones)
            .map_err(|error| Error::input(&name, error))?;
        self.monitor.check()?;
        let warnings =
            statistics.warnings.iter().map(|it| (InputProblem::Statistics, it.to_string()));
        for (problem, message) in
            warnings.chain(found.skipped.into_iter().map(|it| (InputProblem::Skipped, it)))
        {
            profile.reading.note(problem, message);
        }
        Ok(Some(profile))
    }

    /// The Profile of a capture with what the zones add to it. The saved Profile stays as it was
    /// captured, and so gives the same result beside the same zones.
    pub(crate) fn with_zones<'a>(
        &self,
        profile: &'a Profile,
    ) -> Result<(Cow<'a, Profile>, Option<Supplied>), Error> {
        if profile.inferred.as_ref().is_some_and(|it| !self.would_infer(it)) {
            return Err(Error::StatisticsReadOtherwise);
        } else if self.zones.is_empty() || profile.inferred.is_some() {
            return Ok((Cow::Borrowed(profile), None));
        }
        let (mut profile, server) = (profile.clone(), self.settings.server.map(|it| it.server));
        let supplied =
            supply(&mut profile, &self.answers()?, server).map_err(Error::ZoneMismatch)?;
        Ok((Cow::Owned(profile), Some(supplied)))
    }

    /// The signed RRsets of the largest zone.
    pub(crate) fn largest_zone(&self) -> Option<u64> {
        self.zones.iter().map(|zone| zone.answers.signed_rrsets).max()
    }

    /// A service may also answer for unsigned zones, but no plan changes those.
    fn answers(&self) -> Result<Vec<&ZoneAnswers>, Error> {
        match self.zones.first().filter(|_| self.zones.iter().all(|it| !it.answers.is_signed())) {
            Some(first) => Err(Error::input(&first.file, Mismatch::Unsigned)),
            None => Ok(self.zones.iter().map(|zone| &zone.answers).collect()),
        }
    }

    /// Whether the mix was inferred with this analyzer's server, and with its zones if it has any.
    fn would_infer(&self, inferred: &Inferred) -> bool {
        let origins = self.zones.iter().map(|zone| &zone.answers.origin);
        let has_zones =
            origins.eq(&inferred.zones) && self.largest_zone() == Some(inferred.signed_rrsets);
        inferred.server == self.settings.server.map(|it| it.server.name)
            && (self.zones.is_empty() || has_zones)
    }

    fn add_folder(&self, folder: &Path, found: &mut Found) -> Result<(), Error> {
        let paths = files_below(folder)?;
        self.monitor.run(Stage::Reading, |stage| {
            for (done, path) in paths.iter().enumerate() {
                stage.count(done, paths.len());
                self.monitor.check()?;
                found.add_from_folder(path)?;
            }
            Ok(())
        })
    }
}

impl Found {
    /// An input that was named must be usable, unless it is one of several `independent` captures.
    fn add_named(&mut self, input: &mut Input, is_independent: bool) -> Result<(), Error> {
        let name = input.name();
        match sniff(input.clone()) {
            Ok(Sniffed::Traffic(traffic)) => *input = traffic,
            Ok(Sniffed::Other(bytes)) => {
                let text = files::read_text_from(name.as_ref(), bytes, MAX_FILE_MIB)?;
                if is_independent && !looks_like_statistics(&text) {
                    self.skip(&name, "it holds no RSSAC002 statistics");
                    return Ok(());
                }
                return self.add(name, &text);
            }
            Err(error) if is_independent => {
                self.skip(&name, error.kind);
                return Ok(());
            }
            Err(error) => return Err(error.into()),
        }
        self.traffic.get_or_insert(name);
        Ok(())
    }

    /// A folder may also hold the zone, a README or a download that failed.
    fn add_from_folder(&mut self, path: &Path) -> Result<(), Error> {
        let (name, mut start) = (path.display().to_string(), Vec::new());
        match sniff(Input::Path(path.into())) {
            Ok(Sniffed::Traffic(_)) => _ = self.traffic.get_or_insert(name),
            Ok(Sniffed::Other(mut bytes)) => {
                let read = bytes.by_ref().take(START_BYTES).read_to_end(&mut start);
                if looks_like_statistics(&files::decode_text(&start)) {
                    read.map_err(|error| FileError::Read(path.into(), error))?;
                    let text = files::read_text_from(path, start.chain(bytes), MAX_FILE_MIB)?;
                    return self.add(name, &text);
                }
                self.skip(&name, "it holds no RSSAC002 statistics");
            }
            Err(error) => self.skip(&name, error.kind),
        }
        Ok(())
    }

    fn add(&mut self, name: String, text: &str) -> Result<(), Error> {
        self.reports.add(&name, text).map_err(|error| Error::input(&name, error))?;
        self.statistics.get_or_insert(name);
        Ok(())
    }

    fn skip(&mut self, name: &str, why: impl std::fmt::Display) {
        self.skipped.push(format!("{name}: skipped, as {why}"));
    }
}
