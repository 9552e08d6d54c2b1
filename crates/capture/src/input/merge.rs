//! Merges several captures into one sequence in time order.

use std::collections::VecDeque;

use dnsgauge_profile::Timestamp;

use super::discover::Source;
use super::meter::Meter;
use super::open::Contents;
use super::senders::Senders;
use crate::captured::Captured;
use crate::error::{ReadError, ReadErrorKind};
use crate::formats::CaptureFile;
use crate::warning::ReadWarning;

/// The most captures that are open at once, each with its decompressor.
const MAX_OVERLAPPING: usize = 64;

/// The most files that are decompressed before their turn, one on each further core.
const MAX_AHEAD: usize = 15;

/// Passes on the packets of `sources`, which are sorted by their start, and returns the warnings.
///
/// A file is opened when the others reach its first packet, so rotated files are read one by one,
/// and those that overlap, such as one per direction, are interleaved.
pub fn read_in_time_order(
    sources: Vec<Source>,
    meter: &Meter,
    mut each: impl FnMut(Captured<'_>),
) -> Result<Vec<ReadWarning>, ReadError> {
    let mut waiting = VecDeque::from(sources);
    let mut open: Vec<(String, Box<CaptureFile>)> = Vec::new();
    let (mut warnings, cores) =
        (Vec::new(), std::thread::available_parallelism().map_or(1, usize::from));
    let ahead = (cores - 1).min(MAX_AHEAD);
    let (mut senders, mut opened) = (Senders::default(), 0u16);
    loop {
        meter.check_cancelled()?;
        for (name, ended) in open.extract_if(.., |(_, capture)| capture.time().is_none()) {
            warnings
                .extend(ended.into_faults().map(|fault| ReadWarning::File(name.clone(), fault)));
        }
        open.sort_by_key(|(_, capture)| capture.time());
        let now = open.first().and_then(|(_, capture)| capture.time());
        if let Some(source) =
            waiting.pop_front_if(|source| now.is_none_or(|now| source.start < now))
        {
            let name = source.name.clone();
            if open.len() == MAX_OVERLAPPING {
                return Err(ReadErrorKind::TooManyOverlapping { limit: MAX_OVERLAPPING }.of(&name));
            }
            match source.open(meter)? {
                Contents::Capture(mut capture) => {
                    senders.assign(&mut capture, open.iter_mut().map(|other| &mut *other.1));
                    (capture.number, opened) = (opened, opened.wrapping_add(1));
                    open.push((name, capture));
                }
                Contents::Profile(_) => return Err(ReadErrorKind::BadFileHeader.of(&name)),
            }
            waiting.iter_mut().take(ahead).for_each(|next| next.open_ahead(meter));
            continue;
        }
        let others = [open.get(1).and_then(|next| next.1.time()), waiting.front().map(|s| s.start)];
        let until = others.into_iter().flatten().min().unwrap_or(Timestamp::MAX);
        let Some((_, capture)) = open.first_mut() else {
            warnings.extend(senders.warning());
            return Ok(warnings);
        };
        capture.read_until(until, &mut each);
    }
}
