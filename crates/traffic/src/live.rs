//! Traffic that has no end, cut into one Profile for each interval.

use dnsgauge_capture::{Captured, LoggedMessage, Packet};
use dnsgauge_profile::{Profile, Timestamp};

use crate::pipeline::Pipeline;
use crate::settings::ReadSettings;

/// Takes traffic as it comes, and gives a Profile of each interval.
pub struct Stream(Pipeline);

impl Stream {
    /// Returns a stream that has seen no traffic.
    pub fn new(settings: &ReadSettings) -> Self {
        Self(Pipeline::new(settings))
    }

    /// Returns a stream whose Profiles hold half as many response layouts, and stretches half as long.
    /// `watch` has three in memory: the running interval, the one that is being saved, and the sum of
    /// the window.
    pub fn live(settings: &ReadSettings) -> Self {
        let mut pipeline = Pipeline::new(settings);
        pipeline.counts.keep_small();
        Self(pipeline)
    }

    /// Takes a whole IP packet.
    pub fn packet(&mut self, time: Timestamp, data: &[u8]) {
        self.0.add(Captured::Packet(Packet::raw_ip(time, data)));
    }

    /// Takes a dnstap message.
    pub fn message(&mut self, message: &LoggedMessage) {
        self.0.add(Captured::Message(message));
    }

    /// Converts a time of this machine to the traffic's clock, from which steps are removed.
    pub fn steady_time(&self, now: Timestamp) -> Timestamp {
        self.0.summariser.decoder.steady_time(now)
    }

    /// Returns the Profile since the last cut. Whatever still waits at `now` for a response, a retry
    /// or a client counts in a later Profile. Without a time, nothing waits any longer.
    pub fn cut(&mut self, now: Option<Timestamp>) -> Profile {
        self.0.cut(now)
    }
}
