//! The one pipeline that turns traffic into a Profile, for `analyze`, `watch` and `export`.
//!
//! ```text
//!              Summariser                      Recorder               Sketches
//! Captured ─► decode ─► walk ─► pair ─► batch ─► exchanges, inference ─► names, TTLs ─► Profile
//! ```
//!
//! The stages share no state: everything passes between them in batches. So they give the same
//! Profile whether one thread runs them in turn ([`Pipeline::add`]) or two threads run them side by
//! side ([`Pipeline::read`]).

mod summariser;
mod threads;

use dnsgauge_capture::{Captured, Meter, ReadError, ReadWarning, Source, read_in_time_order};
use dnsgauge_profile::{Profile, Reading, Timestamp};

use self::summariser::Summariser;
use crate::connections::Connections;
use crate::pairing::Paired;
use crate::record::{Recorder, Sketches};
use crate::settings::ReadSettings;

/// All stages, with what they have learned so far.
pub struct Pipeline {
    pub summariser: Summariser,
    /// Only live traffic has connections.
    connections: Connections,
    pub recorder: Recorder,
    sketches: Sketches,
    settings: ReadSettings,
}

impl Pipeline {
    pub fn new(settings: &ReadSettings) -> Self {
        let resolvers = settings.resolver_addresses.iter().map(|&address| address.into());
        Self {
            summariser: Summariser::new(settings),
            connections: Connections::default(),
            recorder: Recorder::new(resolvers.collect()),
            sketches: Sketches::default(),
            settings: settings.clone(),
        }
    }

    /// Runs the stages on this thread for one packet or logged message.
    pub fn add(&mut self, captured: Captured<'_>) {
        let mut hand_over = in_turn(&mut self.connections, &mut self.recorder, &mut self.sketches);
        self.summariser.add(captured, &mut hand_over);
    }

    /// Returns the Profile of what was added since the last cut. Whatever still waits at `now`
    /// counts in a later Profile. Without a time, the traffic has ended and nothing waits.
    pub fn cut(&mut self, now: Option<Timestamp>) -> Profile {
        let hand_over = in_turn(&mut self.connections, &mut self.recorder, &mut self.sketches);
        let mut reading = self.summariser.flush(now, &mut { hand_over });
        if self.connections.take_undecided() {
            ReadWarning::UndecidedConnections.note_in(&mut reading);
        }
        let sketches = std::mem::take(&mut self.sketches);
        complete(self.recorder.cut(now), sketches, &reading, &self.settings)
    }

    /// Reads the sources to their end as one capture, on two threads. Fails if they hold no DNS.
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
        // The summariser moves to its thread, so that the two threads share no cache line.
        let mut summariser = self.summariser;
        let summarise = move |hand_over: &mut dyn FnMut(&mut Paired)| {
            let add = |captured: Captured<'_>| summariser.add(captured, hand_over);
            let warnings = read_in_time_order(sources, meter, add)?;
            let mut reading = summariser.flush(None, hand_over);
            warnings.into_iter().for_each(|warning| warning.note_in(&mut reading));
            Ok((summariser.decoder.explain_no_dns(&reading), reading))
        };
        let record = |batch: &mut Paired| {
            self.recorder.add(batch);
            observe(&mut self.recorder, batch);
        };
        let (if_no_dns, reading) = threads::run(summarise, record, &mut self.sketches)?;
        let profile = complete(self.recorder.cut(None), self.sketches, &reading, &self.settings);
        if profile.observed.queries + profile.observed.responses == 0 {
            return Err(if_no_dns.of(&name));
        }
        Ok((profile, self.recorder))
    }
}

/// Adds the results of the other stages to the recorder's Profile.
fn complete(
    mut profile: Profile,
    sketches: Sketches,
    reading: &Reading,
    settings: &ReadSettings,
) -> Profile {
    sketches.finish(&mut profile);
    profile.reading.merge(reading);
    profile.chosen_zones.clone_from(&settings.chosen_zones);
    profile
}

/// Returns a hand-over that runs the later stages at once, on the calling thread.
fn in_turn(
    connections: &mut Connections,
    recorder: &mut Recorder,
    sketches: &mut Sketches,
) -> impl FnMut(&mut Paired) {
    |batch| {
        connections.separate(&mut batch.batch);
        recorder.add(batch);
        sketches.add(batch);
    }
}
