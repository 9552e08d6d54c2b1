//! Progress and cancellation.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dnsgauge_forecast::Cancellation;

use crate::error::Error;

/// Follows long work, and can cancel it. Clones share one cancellation.
///
/// ```
/// use dnsgauge::{Analyzer, Error, Monitor};
///
/// let monitor = Monitor::new().on_progress(|progress| eprintln!("{progress:?}"));
/// let analyzer = Analyzer::new().monitor(monitor.clone());
/// monitor.cancel(); // Usually from another thread, or from the callback.
/// assert!(matches!(analyzer.read_demo(), Err(Error::Cancelled)));
/// ```
#[derive(Clone, Default)]
pub struct Monitor {
    callback: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub(crate) is_cancelled: Arc<AtomicBool>,
}

/// How far one stage of the work has come.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done.
    pub stage: Stage,
    /// How much is done, in the unit of the stage.
    pub done: u64,
    /// How much there is to do, if that is known.
    pub total: Option<u64>,
    /// Whether this is the last report of the stage, which has succeeded or failed.
    pub has_ended: bool,
}

/// A stage of the work. One that names no unit reports only its start and its end.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Stage {
    /// Reading inputs, in bytes.
    Reading,
    /// Adding up saved Profiles, in Profiles.
    MergingProfiles,
    /// Parsing a zone file, in bytes.
    ParsingZone,
    /// Putting a zone's names in canonical order.
    SortingZone,
    /// Working out the size of a zone's answers, in names.
    SizingAnswers,
    /// Reading and sizing many zones, in files.
    ForecastingZones,
    /// Timing this machine's cryptography, in algorithms.
    MeasuringHost,
    /// Generating keys.
    MakingKeys,
    /// Making the NSEC or NSEC3 chain.
    MakingChain,
    /// Signing a zone, in names.
    Signing,
}

impl Monitor {
    /// A monitor that reports nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `callback` when a stage starts, as it advances, and when it ends.
    ///
    /// The work waits for the callback, so it should return quickly.
    pub fn on_progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.callback = Some(Arc::new(callback));
        self
    }

    /// Makes all work that uses this monitor, now or later, fail with [`Error::Cancelled`].
    ///
    /// Reading stops at the next block of bytes, a forecast of traffic before its next plan, advice
    /// or point of a sweep, and any other stage at its next report of progress.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called on this monitor or on a clone.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs work that may end itself through the [`Cancellation`] that it is given.
    pub(crate) fn interruptible<T>(
        &self,
        work: impl FnOnce(Cancellation) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let result = Cancellation::catch(|| work(self.cancellation()));
        self.check().and(result.unwrap_or(Err(Error::Cancelled)))
    }

    fn cancellation(&self) -> Cancellation {
        Cancellation::from(self.is_cancelled.clone())
    }

    /// Runs one stage. A cancellation takes the place of its result, because a reader that was
    /// cut off reports a damaged input.
    pub(crate) fn run<T>(
        &self,
        stage: Stage,
        work: impl FnOnce(&mut RunningStage<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check()?;
        let progress = Progress { stage, done: 0, total: None, has_ended: false };
        let mut running = RunningStage { monitor: self, progress };
        running.report();
        let result = self.interruptible(|_| work(&mut running));
        running.progress.has_ended = true;
        running.report();
        self.check().and(result)
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

/// Lets a stage report its progress.
pub(crate) struct RunningStage<'a> {
    pub monitor: &'a Monitor,
    progress: Progress,
}

impl RunningStage<'_> {
    pub fn advance(&mut self, done: u64, total: Option<u64>) {
        (self.progress.done, self.progress.total) = (done, total);
        self.report();
    }

    /// Like [`advance`](Self::advance), and ends the stage here if the work has been cancelled.
    pub fn count(&mut self, done: usize, total: usize) {
        self.advance(done as u64, Some(total as u64));
        self.monitor.cancellation().stop_if_set();
    }

    fn report(&self) {
        if let Some(callback) = &self.monitor.callback {
            callback(self.progress);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::{Analyzer, Source, ZoneSettings};

    #[test]
    fn a_stage_ends_at_the_report_that_follows_a_cancellation() {
        let zone = "$ORIGIN example.\n@ 60 SOA ns a 1 1 1 1 60\n@ NS ns\n\
                    $GENERATE 1-65000 a$ A 192.0.2.1\n$GENERATE 1-65000 b$ A 192.0.2.1\n\
                    $GENERATE 1-65000 c$ A 192.0.2.1\n";
        let (canceller, reports) = (Monitor::new(), Arc::new(Mutex::new(Vec::new())));
        let seen = reports.clone();
        let monitor = canceller.clone().on_progress(move |progress| {
            if progress.stage == Stage::ParsingZone && progress.done > 0 {
                seen.lock().unwrap().push(progress.has_ended);
                canceller.cancel();
            }
        });
        let source = Source::bytes("zone", zone.as_bytes());
        let result =
            Analyzer::new().monitor(monitor).forecast_zone(source, &ZoneSettings::default());
        assert!(matches!(result, Err(Error::Cancelled)));
        assert_eq!(*reports.lock().unwrap(), [false, true]);
    }
}
