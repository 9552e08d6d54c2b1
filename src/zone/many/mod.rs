//! The forecast for many zones, from files and folders as a server keeps them.
//!
//! `find` lists the files, `read` turns each into a zone or says why not, and `choose` keeps one
//! file for each zone. `file_names` has all that is concluded from the name of a file.

mod choose;
mod file_names;
mod find;
mod read;
mod result;
mod warnings;

use rayon::prelude::*;

use self::find::{Candidate, Found};
use self::read::ReadFile;
pub use self::result::{
    ForecastZone, ManyZones, PlanTotals, SkipReason, SkippedFile, UnreadableFile,
};
pub use self::warnings::ManyZonesWarning;
use super::file::quiet;
use super::plans::ZonePlans;
use super::settings::ZoneSettings;
use crate::analyzer::Analyzer;
use crate::error::Error;
use crate::monitor::Stage;
use crate::source::{self, Source};

/// Progress is reported after this many files.
const BATCH: usize = 256;

/// A larger file is read alone, on all cores, so that memory does not grow with their number.
const SMALL_FILE_BYTES: u64 = 2 << 20;

impl Analyzer {
    /// Forecasts each zone in these files and folders as [`forecast_zone`](Self::forecast_zone)
    /// does, on all cores.
    ///
    /// Each zone counts once. Keys, journals, backups and included files are skipped, and a zone
    /// that does not state its name gets it from the name of its file. A file that cannot be read
    /// is listed in [`unreadable`](ManyZones::unreadable), and is an error only if no zone is left.
    ///
    /// ```
    /// use dnsgauge::{Analyzer, Verdict, ZoneSettings};
    ///
    /// let analyzer = Analyzer::new().plan("mldsa44")?;
    /// let all = analyzer.forecast_zones(["tests/data/example.zone"], &ZoneSettings::default())?;
    /// assert_eq!(all.zones[0].origin, "example.");
    /// assert_eq!(all.totals[0].verdict, Verdict::Caution);
    /// # Ok::<(), dnsgauge::Error>(())
    /// ```
    pub fn forecast_zones(
        &self,
        files_and_folders: impl IntoIterator<Item = impl Into<Source>>,
        settings: &ZoneSettings,
    ) -> Result<ManyZones, Error> {
        let plans = self.zone_plans(settings)?;
        let Found { candidates, mut left_out } =
            find::files(source::collect(files_and_folders)?, &self.monitor)?;
        if settings.origin.is_some() && candidates.len() > 1 {
            return Err(Error::OriginOfSeveralZones);
        }
        let files = self.read_all(&candidates, &plans, settings)?;
        let chosen = choose::one_for_each_zone(files, &mut left_out);
        if chosen.is_empty() {
            return Err(Error::NoZones(left_out.why_no_zone()));
        }
        let host = self.signing_host(chosen.iter().map(|it| &it.1.sized), settings)?;
        let zones = chosen.into_par_iter().map(|(file, zone)| {
            let forecast = self.judge_zone(zone.sized, &host, settings);
            ForecastZone::new(file, zone.is_origin_from_file_name, forecast)
        });
        let plans = plans.all.iter().map(|plan| plan.0.to_string()).collect();
        Ok(ManyZones::new(zones.collect(), plans, left_out))
    }

    fn read_all(
        &self,
        candidates: &[Candidate],
        plans: &ZonePlans,
        settings: &ZoneSettings,
    ) -> Result<Vec<ReadFile>, Error> {
        // The stages of single zones would overlap, so only the count of files is reported.
        let analyzer = self.clone().monitor(quiet(&self.monitor));
        let read = |candidate| analyzer.read_candidate(candidate, plans, settings);
        // A measurement needs the cores to itself.
        let is_small = |it: &Candidate| !settings.measure && it.bytes <= SMALL_FILE_BYTES;
        let groups = candidates.chunk_by(|a, b| is_small(a) && is_small(b));
        self.monitor.run(Stage::ForecastingZones, |stage| {
            let mut files = Vec::with_capacity(candidates.len());
            for batch in groups.flat_map(|group| group.chunks(BATCH)) {
                stage.count(files.len(), candidates.len());
                for file in Vec::from_par_iter(batch.par_iter().map(read)) {
                    files.push(file?);
                }
            }
            Ok(files)
        })
    }
}
