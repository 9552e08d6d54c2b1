//! The one pipeline that turns traffic into a Profile, for `analyze`, `watch` and `export`.
//!
//! ```text
//!                  Summariser                 Recorder                    Counts
//!                    ┌─► shard ─┐
//! Captured ─► decode ┼─► shard ─┼─► batch ─► legs, exchanges ─► service ─► messages ─► layouts ─► sketches
//!                    └─► shard ─┘
//! ```
//!
//! The stages share no state: everything passes between them in batches. So they give the same
//! Profile whether one thread runs them in turn ([`Pipeline::add`]) or several run them side by side
//! ([`Pipeline::read`]).

mod batcher;
mod dealer;
mod round;
mod shard;
mod summariser;
mod threads;

use dnsgauge_capture::{Captured, Meter, ReadError, ReadWarning, Source};
use dnsgauge_profile::{Profile, Reading, Timestamp};

use self::summariser::Summariser;
use crate::connections::Connections;
use crate::pairing::Paired;
use crate::record::{Counts, Recorder};
use crate::settings::ReadSettings;

/// All stages, with what they have learned so far.
pub struct Pipeline {
    pub summariser: Summariser,
    /// Only live traffic has connections.
    connections: Connections,
    pub recorder: Recorder,
    pub counts: Counts,
    settings: ReadSettings,
}

impl Pipeline {
    pub fn new(settings: &ReadSettings) -> Self {
        let resolvers = settings.resolver_addresses.iter().map(|&address| address.into());
        Self {
            summariser: Summariser::new(settings),
            connections: Connections::default(),
            recorder: Recorder::new(resolvers.collect()),
            counts: Counts::new(&settings.software_left_out),
            settings: settings.clone(),
        }
    }

    /// Runs the stages on this thread for one packet or logged message.
    pub fn add(&mut self, captured: Captured<'_>) {
        let mut hand_over = in_turn(&mut self.connections, &mut self.recorder, &mut self.counts);
        self.summariser.add(captured, &mut hand_over);
    }

    /// Returns the Profile of what was added since the last cut. Whatever still waits at `now`
    /// counts in a later Profile. Without a time, the traffic has ended and nothing waits.
    pub fn cut(&mut self, now: Option<Timestamp>) -> Profile {
        let hand_over = in_turn(&mut self.connections, &mut self.recorder, &mut self.counts);
        let mut reading = self.summariser.flush(now, &mut { hand_over });
        if self.connections.take_undecided() {
            ReadWarning::UndecidedConnections.note_in(&mut reading);
        }
        complete(self.recorder.cut(now, &mut self.counts), &reading, &self.settings)
    }

    /// Reads the sources to their end as one capture, on all cores. Fails if they hold no DNS.
    ///
    /// `observe` is called on this thread with each batch once it is recorded, and with an empty
    /// batch whenever none has come for a while. The recorder is returned for what it has learned.
    pub fn read(
        mut self,
        sources: Vec<Source>,
        meter: &Meter,
        mut observe: impl FnMut(&mut Recorder, &Paired),
    ) -> Result<(Profile, Recorder), ReadError> {
        let name = Source::name_of_all(&sources);
        // Two cores are kept busy without dealing messages out, which would only add work.
        let spare_cores = self.settings.cores().saturating_sub(2);
        let walkers = spare_cores.div_ceil(3);
        // The summariser moves to its thread, so that it shares no cache line with the recorder.
        let summariser = self.summariser;
        let summarise = move |hand_over: &mut dyn FnMut(&mut Paired)| {
            summariser.read((sources, meter), walkers, hand_over)
        };
        let record = |batch: &mut Paired| {
            self.recorder.add(batch);
            observe(&mut self.recorder, batch);
        };
        let (reading, if_no_dns) =
            threads::run(summarise, record, self.counts.stages(), spare_cores.saturating_sub(1))?;
        let profile = complete(self.recorder.cut(None, &mut self.counts), &reading, &self.settings);
        if profile.observed.queries + profile.observed.responses == 0 {
            return Err(if_no_dns.of(&name));
        }
        Ok((profile, self.recorder))
    }
}

/// Adds the summariser's totals to the recorder's Profile.
fn complete(mut profile: Profile, reading: &Reading, settings: &ReadSettings) -> Profile {
    profile.reading.merge(reading);
    profile.chosen_zones.clone_from(&settings.chosen_zones);
    profile
}

/// Returns a hand-over that runs the later stages at once, on the calling thread.
fn in_turn(
    connections: &mut Connections,
    recorder: &mut Recorder,
    counts: &mut Counts,
) -> impl FnMut(&mut Paired) {
    |batch| {
        connections.separate(&mut batch.batch);
        recorder.add(batch);
        counts.stages().into_iter().for_each(|stage| stage.add(batch));
    }
}
