//! Cutting traffic into intervals, and saving them.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, SyncSender};
use std::time::{Duration, Instant};

use dnsgauge::{Analyzer, Profile};
use dnsgauge_profile::Timestamp;
use dnsgauge_traffic::Stream;

use crate::error::Error;
use crate::live::{self, Console, Queue, Spool, Spooled, Stop};
use crate::memory;
use crate::report::Totals;

/// How soon a request to stop is noticed.
pub const TICK: Duration = Duration::from_millis(50);

/// An interval that has just ended.
pub struct Interval {
    start: Timestamp,
    end: Timestamp,
    profile: Profile,
    dropped: u64,
}

/// An interval that is ready for the window.
pub struct Saved {
    pub start: Timestamp,
    pub end: Timestamp,
    pub profile: Result<Spooled, Error>,
    /// The totals of this interval and all before it.
    pub totals: Totals,
}

/// Cuts the traffic into intervals until it is told to stop.
pub fn read(
    interval: Duration,
    duration: Option<Duration>,
    analyzer: &Analyzer,
    queue: &Queue,
    stop: &Stop,
    to_save: SyncSender<Interval>,
    has_freed: &AtomicBool,
) {
    let mut stream = Stream::live(analyzer.read_settings());
    let last = duration.map(|duration| Instant::now() + duration);
    let is_over = || stop.is_requested() || last.is_some_and(|last| Instant::now() >= last);
    let (mut is_last, mut start) = (false, live::now());
    while !is_last {
        let due = Instant::now() + interval;
        while !is_over() && Instant::now() < due {
            queue.pass_on(&mut stream, TICK);
            // The forecast that is about to begin needs the room of the last interval.
            if has_freed.swap(false, Ordering::Relaxed) {
                memory::return_freed_now();
            }
        }
        is_last = is_over();
        // Traffic that is already queued still counts, but draining it has a time limit.
        let drained = Instant::now() + 20 * TICK;
        while is_last && Instant::now() < drained && queue.pass_on(&mut stream, Duration::ZERO) {}
        let (end, dropped) = (stream.steady_time(live::now()), queue.take_dropped());
        let mut profile = stream.cut((!is_last).then_some(end));
        profile.reading.damage.add(dnsgauge_profile::Damage::Dropped, dropped);
        // The receiver outlasts this loop, unless it has panicked.
        _ = to_save.send(Interval {
            start: std::mem::replace(&mut start, end),
            end,
            profile: profile.into(),
            dropped,
        });
    }
}

/// Saves every interval, and hands it on. It goes on after a failure, and returns an error at the end.
pub fn save_all(
    intervals: Receiver<Interval>,
    folder: Option<&Path>,
    mut spool: Spool,
    to_forecast: Sender<Saved>,
    has_freed: &AtomicBool,
    console: &Console,
) -> Result<(), Error> {
    let mut totals = Totals::default();
    for interval in intervals {
        let failure = folder.and_then(|folder| save(folder, &interval).err());
        failure.iter().for_each(|error| console.tell("warning", &error.to_string()));
        let Interval { start, end, profile, dropped } = interval;
        totals.add(profile.details(), dropped, failure.is_some());
        let profile = spool.store(profile.into());
        memory::return_freed_now();
        has_freed.store(true, Ordering::Relaxed);
        // If forecasts have failed, the last interval is still saved.
        _ = to_forecast.send(Saved { start, end, profile, totals });
    }
    let Totals { failed_saves, intervals, .. } = totals;
    match folder.filter(|_| failed_saves > 0) {
        None => Ok(()),
        Some(folder) => Err(Error::about(
            folder,
            format!(
                "{failed_saves} of {intervals} intervals could not be saved here, and are lost; \
                 check the folder, its permissions and its free space"
            ),
        )),
    }
}

fn save(folder: &Path, Interval { end, profile, .. }: &Interval) -> Result<(), Error> {
    if *profile.details()
        == (dnsgauge_profile::Profile {
            chosen_zones: profile.details().chosen_zones.clone(),
            ..Default::default()
        })
    {
        return Ok(());
    }
    let time = jiff::Timestamp::from_microsecond(end.micros() as i64).unwrap_or_default();
    Ok(profile.save(folder.join(format!("{}.profile", time.strftime("%Y%m%dT%H%M%S%.6fZ"))))?)
}
