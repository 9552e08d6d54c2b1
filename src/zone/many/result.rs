//! What the forecast for many zones finds.

use std::cmp::Reverse;

use dnsgauge_algorithms::Safety;
use serde::Serialize;

use super::warnings;
use crate::analysis::Verdict;
use crate::error::Error;
use crate::warning::Warning;
use crate::zone::result::{ZoneForecast, ZonePlanForecast, main_plan};
use crate::zone::verdict::{self, ranked};

/// An error that ends all the work quotes this many of the files that failed.
const MOST_QUOTED: usize = 5;

/// Many zones, and what each plan would make of them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ManyZones {
    /// The sums over all zones, for each plan in the order given.
    pub totals: Vec<PlanTotals>,
    /// One forecast for each zone, the worst first. There is at least one.
    pub zones: Vec<ForecastZone>,
    /// The files that could not be read. Their zones are missing from the totals.
    pub unreadable: Vec<UnreadableFile>,
    /// The files that hold no zone of their own.
    pub skipped: Vec<SkippedFile>,
    /// The caveats about these figures. One that holds for several zones is given once.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// One of many zones.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ForecastZone {
    /// The zone's name.
    pub origin: String,
    /// The file that it was read from.
    pub file: String,
    /// Whether the file does not state the zone's name, so that it was taken from the file's own.
    pub origin_from_file_name: bool,
    /// What a forecast of this zone alone gives.
    #[serde(flatten)]
    pub forecast: ZoneForecast,
    /// The messages of that forecast's warnings.
    pub warnings: Vec<String>,
}

/// What one plan would make of all zones together. A sum is unknown if any part of it is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlanTotals {
    /// The plan, in its canonical form.
    pub plan: String,
    /// The worst verdict of any zone.
    #[serde(serialize_with = "verdict::serialize")]
    pub verdict: Verdict,
    /// The number of zones whose verdict is `ok`.
    pub zones_ok: usize,
    /// The number whose verdict is `caution`.
    pub zones_caution: usize,
    /// The number whose verdict is `critical`.
    pub zones_critical: usize,
    /// The number whose verdict is `unknown`, or that have no forecast for this plan.
    pub zones_unknown: usize,
    /// The number of RRSIG records.
    pub signatures: Option<u64>,
    /// The size of all records without compression, which servers must hold in memory.
    pub wire_bytes: Option<u64>,
    /// The size of the signed zone files.
    pub text_bytes: Option<u64>,
    /// The time to sign all zones, one after another.
    pub signing_seconds: Option<f64>,
    /// The time that signing really took, if it was measured.
    pub measured_seconds: Option<f64>,
    /// The plan's safety, unless it differs between the zones, as that of `current` may.
    pub safety: Option<Safety>,
}

/// A file that should hold a zone, and cannot be read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UnreadableFile {
    /// Its path.
    pub file: String,
    /// The message of the error, which names the file.
    pub error: String,
}

/// A file that holds no zone of its own.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SkippedFile {
    /// Its path.
    pub file: String,
    /// What it is.
    pub reason: SkipReason,
    /// For a second file of one zone, the file that counts.
    pub counted_file: Option<String>,
}

/// Why a file was skipped.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipReason {
    /// Another file holds the same zone.
    SameZone,
    /// A signed file holds the same zone, with a lower serial.
    NewerThanSigned,
    /// It is the signed copy of a zone that was read, in BIND's binary format.
    RawSignedCopy,
    /// It is a symbolic link to a folder.
    LinkToFolder,
    /// Its name is that of a backup.
    Backup,
    /// Another file includes it.
    Included,
    /// It is a key, a journal, a configuration or anything else.
    NotAZone,
}

/// The files that give no zone.
#[derive(Default)]
pub(super) struct LeftOut {
    pub unreadable: Vec<UnreadableFile>,
    pub skipped: Vec<SkippedFile>,
}

impl ManyZones {
    /// The zones come in canonical order, which stays among those that fare alike.
    pub(super) fn new(mut zones: Vec<ForecastZone>, plans: Vec<String>, files: LeftOut) -> Self {
        let LeftOut { mut unreadable, mut skipped } = files;
        unreadable.sort_by(|a, b| a.file.cmp(&b.file));
        unreadable.dedup_by(|a, b| a.file == b.file);
        skipped.sort_by(|a, b| (a.reason, &a.file).cmp(&(b.reason, &b.file)));
        let warnings = warnings::of_all(&zones, &unreadable, &skipped);
        let totals = plans.iter().map(|plan| PlanTotals::of(plan, &zones)).collect();
        let main = main_plan(plans.iter());
        zones.sort_by_cached_key(|ForecastZone { forecast, .. }| {
            let mut all = Vec::from_iter(forecast.forecasts.iter().map(|it| ranked(it.verdict)));
            all.sort_by_key(|&verdict| Reverse(verdict));
            let main = main.and_then(|plan| forecast.plan(plan));
            let largest = main.and_then(ZonePlanForecast::largest_of_all_answers);
            Reverse((all.first().copied(), main.map(|it| ranked(it.verdict)), all, largest))
        });
        Self { totals, zones, unreadable, skipped, warnings }
    }
}

impl ForecastZone {
    pub(super) fn new(file: String, origin_from_file_name: bool, forecast: ZoneForecast) -> Self {
        Self {
            origin: forecast.zone.origin.clone(),
            file,
            origin_from_file_name,
            warnings: forecast.warnings.iter().map(Warning::to_string).collect(),
            forecast,
        }
    }

    /// The verdict under a plan, which is unknown if the plan was left out for this zone.
    pub fn verdict(&self, plan: &str) -> Verdict {
        self.forecast.plan(plan).map_or(Verdict::Unknown, |it| it.verdict)
    }
}

impl PlanTotals {
    fn of(plan: &str, zones: &[ForecastZone]) -> Self {
        let verdicts = || zones.iter().map(|zone| zone.verdict(plan));
        let count = |wanted| verdicts().filter(|&verdict| verdict == wanted).count();
        let all = || zones.iter().map(|zone| zone.forecast.plan(plan));
        let sum = |of: fn(&ZonePlanForecast) -> u64| all().map(|it| it.map(of)).sum();
        let is_measured = all().flatten().any(|it| it.measured_seconds.is_some());
        let measured = |it: &ZonePlanForecast| match it.sizes.signatures {
            0 => is_measured.then_some(0.0),
            _ => it.measured_seconds,
        };
        // The root sorts first, and its note says nothing of the zones above.
        let last = all().next_back().flatten().map(|it| &it.safety);
        let is_alike = |last: &&Safety| {
            all().all(|it| it.is_some_and(|it| it.safety.standing == last.standing))
        };
        Self {
            plan: plan.into(),
            verdict: verdicts().max_by_key(|&it| ranked(it)).unwrap_or(Verdict::Unknown),
            zones_ok: count(Verdict::Ok),
            zones_caution: count(Verdict::Caution),
            zones_critical: count(Verdict::Critical),
            zones_unknown: count(Verdict::Unknown),
            signatures: sum(|it| it.sizes.signatures),
            wire_bytes: sum(|it| it.sizes.wire_bytes),
            text_bytes: sum(|it| it.sizes.text_bytes),
            signing_seconds: all().map(|it| it?.cost.signing_seconds).sum(),
            measured_seconds: all().map(|it| measured(it?)).sum(),
            safety: last.filter(is_alike).cloned(),
        }
    }
}

impl LeftOut {
    pub fn skip(&mut self, file: String, reason: SkipReason) {
        self.skipped.push(SkippedFile { file, reason, counted_file: None });
    }

    /// Skips a file because the file `counted` holds the same zone.
    pub fn skip_for(&mut self, file: String, counted: String, is_newer: bool) {
        let reason = if is_newer { SkipReason::NewerThanSigned } else { SkipReason::SameZone };
        self.skipped.push(SkippedFile { file, reason, counted_file: Some(counted) });
    }

    pub fn fail(&mut self, file: String, error: &Error) {
        // An error in an included file, or in the chain, does not name the zone's own file.
        let error = match error.to_string() {
            message if message.contains(&file) => message,
            message => format!("{file}: {message}"),
        };
        self.unreadable.push(UnreadableFile { file, error });
    }

    pub fn why_no_zone(&self) -> String {
        let quoted = self.unreadable.iter().take(MOST_QUOTED).map(|it| it.error.as_str());
        let quoted = Vec::from_iter(quoted).join(". ");
        match (self.unreadable.len(), self.skipped.first()) {
            (0, None) => "the folder holds no files; name one that holds zone files".into(),
            (0, Some(first)) => format!(
                "{} and any other files are keys, backups or the like; name a folder that holds \
                 zone files",
                first.file
            ),
            (..=MOST_QUOTED, _) => quoted,
            (count, _) => format!("{quoted}. {} more files failed", count - MOST_QUOTED),
        }
    }
}
