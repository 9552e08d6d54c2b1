//! Keeps one file for each zone, so that totals count no zone twice.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;

use dnsgauge_wire::{Name, NameBuf};

use super::file_names::FileName;
use super::read::{Content, ReadFile, ReadZone};
use super::result::{LeftOut, SkipReason};
use crate::source::Source;

/// The zones in canonical order, each with the name of its file.
pub(super) fn one_for_each_zone(
    files: Vec<ReadFile>,
    left_out: &mut LeftOut,
) -> Vec<(String, ReadZone)> {
    let (fragments, mut zones, mut raw) = (fragments(&files), Vec::new(), Vec::new());
    let endings = top_level_domains(&files);
    for file in files {
        let name = file.source.name();
        if real_path(&file).is_some_and(|it| fragments.contains(&it)) && !stands_alone(&file) {
            left_out.skip(name, SkipReason::Included);
            continue;
        }
        match file.content {
            Content::Zone(zone) => zones.push((name, *zone)),
            Content::Broken(error) => left_out.fail(name, &error),
            Content::Raw(error) => raw.push((name, error)),
            // Among zones under com., an empty or damaged file called `example.com` is one too.
            Content::Other(error) if is_called_after_zone(&file.source, &endings) => {
                left_out.fail(name, &error);
            }
            Content::Other(_) => left_out.skip(name, SkipReason::NotAZone),
        }
    }

    // With inline signing, BIND keeps a binary copy beside each zone.
    let read = HashSet::<&str>::from_iter(zones.iter().map(|zone| &*zone.0));
    for (name, error) in raw {
        match name.strip_suffix(".signed").is_some_and(|source| read.contains(source)) {
            true => left_out.skip(name, SkipReason::RawSignedCopy),
            false => left_out.fail(name, &error),
        }
    }

    zones.sort_by(|a, b| {
        a.1.origin.name().cmp(&b.1.origin.name()).then_with(|| preference(a).cmp(&preference(b)))
    });
    zones.dedup_by(|later, kept| {
        let is_same = later.1.origin == kept.1.origin;
        if is_same {
            left_out.skip_for(later.0.clone(), kept.0.clone(), later.1.serial > kept.1.serial);
        }
        is_same
    });
    zones
}

/// The signed file comes first, as it shows today's keys, and then the one with the highest serial.
fn preference((file, zone): &(String, ReadZone)) -> impl Ord {
    let is_unsigned = zone.sized.forecast.signature_validity_seconds.is_none();
    (is_unsigned, Reverse(zone.serial), file.len(), file)
}

fn top_level_domains(files: &[ReadFile]) -> HashSet<NameBuf> {
    let zones = files.iter().filter_map(|file| match &file.content {
        Content::Zone(zone) => top_level_domain(&zone.origin),
        _ => None,
    });
    zones.collect()
}

/// The last label of a name that has several.
fn top_level_domain(name: &NameBuf) -> Option<NameBuf> {
    name.name().ancestors().skip(1).find(|it| it.labels() == 1).map(Name::to_buf)
}

fn is_called_after_zone(source: &Source, endings: &HashSet<NameBuf>) -> bool {
    let name = source.path().map(FileName::of).filter(|it| !it.may_configure());
    let origin = name.and_then(|name| name.origin());
    origin.as_ref().and_then(top_level_domain).is_some_and(|it| endings.contains(&it))
}

/// The files that are part of another. Broken files that only include each other are not, so that
/// their errors are shown.
fn fragments(files: &[ReadFile]) -> HashSet<PathBuf> {
    let including = || files.iter().filter(|file| !file.included.is_empty());
    let all = HashSet::<&PathBuf>::from_iter(including().flat_map(|file| &file.included));
    let wholes = including().filter(|file| {
        matches!(file.content, Content::Zone(_))
            || real_path(file).is_none_or(|path| !all.contains(&path))
    });
    wholes.flat_map(|file| file.included.iter().cloned()).collect()
}

/// Whether an included file is a zone in its own right, as when one zone is an alias of another. A
/// shared SOA in `common.zone` or `soa.inc` is not.
fn stands_alone(file: &ReadFile) -> bool {
    let Content::Zone(zone) = &file.content else { return false };
    let is_fragment = file.source.path().is_some_and(|path| FileName::of(path).is_of_fragment());
    !zone.is_origin_from_file_name || zone.origin.name().labels() > 1 && !is_fragment
}

fn real_path(file: &ReadFile) -> Option<PathBuf> {
    file.source.path()?.canonicalize().ok()
}
