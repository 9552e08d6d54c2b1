//! The warnings about many zones, each said once.

use std::mem::discriminant;

use super::result::{ForecastZone, SkipReason, SkippedFile, UnreadableFile};
use crate::setting::Setting;
use crate::warning::{Warning, ZoneWarning};

/// A caveat about some of many zones, or about their files.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ManyZonesWarning {
    /// A file cannot be read. The text names it and says why.
    #[error("{0}")]
    Unreadable(String),
    /// Some zones have the same kind of warning.
    #[error("zone {first}: {warning}{}", more(*count, "; likewise in", "zone"))]
    InZones {
        /// The first of those zones.
        first: String,
        /// The warning about that zone.
        warning: Box<Warning>,
        /// The number of those zones.
        count: usize,
    },
    /// Some files do not state the name of their zone.
    #[error(
        "{file} does not state the name of its zone, so it is read as {origin}{}",
        more(*count, "; likewise for", "file")
    )]
    OriginFromFileName {
        /// The first of those files.
        file: String,
        /// The name that its zone was given.
        origin: String,
        /// The number of those files.
        count: usize,
    },
    /// Some files were skipped for the same reason.
    #[error("{file} {what}{}", more(*count, "; likewise for", "file"))]
    Skipped {
        /// The reason.
        reason: SkipReason,
        /// The first of those files.
        file: String,
        /// What that file is, and what follows from it.
        what: String,
        /// The number of those files.
        count: usize,
    },
}

impl ManyZonesWarning {
    /// The setting that would remove this warning, if there is one.
    pub fn setting(&self) -> Option<Setting> {
        match self {
            Self::InZones { warning, .. } => warning.setting(),
            _ => None,
        }
    }
}

/// The files that failed come last, where they are seen. `skipped` is sorted by its reasons.
pub(super) fn of_all(
    zones: &[ForecastZone],
    unreadable: &[UnreadableFile],
    skipped: &[SkippedFile],
) -> Vec<Warning> {
    let mut guessed = zones.iter().filter(|zone| zone.origin_from_file_name);
    let guessed = guessed.next().map(|first| ManyZonesWarning::OriginFromFileName {
        file: first.file.clone(),
        origin: first.origin.clone(),
        count: 1 + guessed.count(),
    });
    let skipped = skipped.chunk_by(|a, b| a.reason == b.reason).filter_map(about_skipped);
    let unreadable = unreadable.iter().map(|it| ManyZonesWarning::Unreadable(it.error.clone()));
    let of_files = guessed.into_iter().chain(skipped).chain(unreadable).map(Warning::ManyZones);
    of_zones(zones).chain(of_files).collect()
}

fn of_zones(zones: &[ForecastZone]) -> impl Iterator<Item = Warning> {
    let mut groups: Vec<(&Warning, &str, usize)> = Vec::new();
    for zone in zones {
        for warning in &zone.forecast.warnings {
            match groups.iter_mut().find(|group| is_alike(group.0, warning)) {
                Some(group) => group.2 += 1,
                None => groups.push((warning, &zone.origin, 1)),
            }
        }
    }
    groups.into_iter().map(|(warning, first, count)| match warning {
        // These are about the plans and the settings.
        Warning::Traffic(_)
        | Warning::Zone(ZoneWarning::ServerVersion(_) | ZoneWarning::NoSigningRate { .. })
            if count >= zones.len() =>
        {
            warning.clone()
        }
        _ => {
            let (first, warning) = (first.into(), warning.clone().into());
            Warning::ManyZones(ManyZonesWarning::InZones { first, warning, count })
        }
    })
}

/// Whether two warnings differ at most in the names and the counts of their zones.
fn is_alike(one: &Warning, other: &Warning) -> bool {
    use ZoneWarning::{ExtraKeys, Records};
    match (one, other) {
        (Warning::Zone(Records(one)), Warning::Zone(Records(other))) => one.kind == other.kind,
        (Warning::Zone(one @ ExtraKeys { .. }), Warning::Zone(other)) => {
            discriminant(one) == discriminant(other)
        }
        _ => one == other,
    }
}

fn about_skipped(files: &[SkippedFile]) -> Option<ManyZonesWarning> {
    let SkippedFile { file, reason, counted_file } = files.first()?;
    let what = match reason {
        SkipReason::SameZone => {
            format!("holds the same zone as {}, which alone is counted", counted_file.as_ref()?)
        }
        SkipReason::NewerThanSigned => format!(
            "has a higher serial than the signed {}, which alone is counted; sign it again, or \
             remove the old file",
            counted_file.as_ref()?
        ),
        SkipReason::RawSignedCopy => {
            "is in BIND's raw format, so today's figures are those of the \
            unsigned file; convert it with named-compilezone"
                .into()
        }
        SkipReason::LinkToFolder => "is a link to a folder, which is searched only if named".into(),
        SkipReason::Backup => "is called like a backup, and is skipped".into(),
        SkipReason::NotAZone => "is no zone file, and is skipped".into(),
        // Its records are counted.
        SkipReason::Included => return None,
    };
    Some(ManyZonesWarning::Skipped {
        reason: *reason,
        file: file.clone(),
        what,
        count: files.len(),
    })
}

/// Mentions all but the first of `count` things.
fn more(count: usize, start: &str, thing: &str) -> String {
    match count {
        ..=1 => String::new(),
        2 => format!("{start} one more {thing}"),
        _ => format!("{start} {} more {thing}s", count - 1),
    }
}
