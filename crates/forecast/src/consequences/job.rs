//! The queries over TCP that a replay is made of.

use std::hash::{Hash, Hasher};

/// A time in a replay, in seconds from its start.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moment {
    /// When some lookup began. More traffic makes this sooner.
    pub arrives: f64,
    /// The time since then, which the network sets.
    pub delay: f64,
}

impl Moment {
    /// It lies before every other.
    pub const EARLIEST: Self = Self { arrives: 0.0, delay: f64::NEG_INFINITY };

    /// When it comes at a multiple of the traffic.
    pub fn at(self, speed: f64) -> f64 {
        self.arrives / speed + self.delay
    }

    pub fn plus(self, seconds: f64) -> Self {
        Self { delay: self.delay + seconds, ..self }
    }

    /// The one that comes later in the captured traffic.
    pub fn or_later(self, other: Self) -> Self {
        if other.at(1.0) > self.at(1.0) { other } else { self }
    }
}

/// One query that needs TCP. Times are in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Job {
    /// The job whose response it waits for, which comes earlier in the list.
    pub after: Option<u32>,
    /// When it needs a connection. If it waits for a job, only the delay counts, from that response.
    pub due: Moment,
    /// It needs none before the resolver has learned of its server.
    pub not_before: Moment,
    /// Nor before this time, at any load, as when it waits for the keys of a resolver that starts.
    pub held_until: f64,
    pub round_trip: f64,
    /// The round trips that its response takes on an open connection.
    pub rounds: u8,
    /// Whether a packet of its handshake is lost, and whether one of its response is.
    pub loses_syn: bool,
    pub loses_data: bool,
    pub server: u32,
    /// The longest that the server leaves a connection idle.
    pub server_idle: f32,
    /// The mean time between queries over TCP to its server before the replay, if there were any.
    pub earlier_gap: Option<f32>,
    pub pool: u32,
}

impl Job {
    /// The earliest time at which it can need a connection, at a multiple of the traffic.
    pub fn earliest(&self, speed: f64) -> f64 {
        self.not_before.at(speed).max(self.held_until)
    }

    /// The same query to the zone's other address, of which nothing is known. Most zones have two.
    pub fn at_other_address(self) -> Self {
        Self { server: u32::MAX - self.server, earlier_gap: None, ..self }
    }
}

impl Hash for Job {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { due, not_before, held_until, round_trip, server_idle, earlier_gap, .. } = *self;
        let times =
            [due.arrives, due.delay, not_before.arrives, not_before.delay, held_until, round_trip];
        (times.map(f64::to_bits), server_idle.to_bits(), earlier_gap.map(f32::to_bits)).hash(state);
        let Self { after, rounds, loses_syn, loses_data, server, pool, .. } = *self;
        (after, rounds, loses_syn, loses_data, server, pool).hash(state);
    }
}
