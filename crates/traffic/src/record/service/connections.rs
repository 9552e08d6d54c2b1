//! Counts TCP connections from their segments: how many open, and how long they stay.

use std::collections::VecDeque;
use std::mem::take;
use std::time::Duration;

use dnsgauge_capture::{Expiring, Route, TcpSegment};
use dnsgauge_profile::{Leg, PerLeg, Timestamp, Transport};

/// A handshake that has not ended after this long has failed.
const HANDSHAKE: Duration = Duration::from_secs(3);

/// No server leaves a connection idle for longer by default, so its end was not captured.
const IDLE: Duration = Duration::from_secs(120);

const MAX_CONNECTIONS: usize = 50_000;

/// Openings are counted in steps of this many microseconds, for a second that slides over them.
const STEP: u64 = 1000;

#[derive(Clone, Copy)]
struct Connection {
    leg: Leg,
    opened: Timestamp,
    latest: Timestamp,
}

#[derive(Default)]
struct Counts {
    transport: Transport,
    opening: u64,
    established: u64,
    /// The steps of the last second in which connections were opened, and their sum.
    recent: VecDeque<(u64, u64)>,
    in_last_second: u64,
}

pub struct Connections {
    opening: Expiring<Route, Connection>,
    established: Expiring<Route, Connection>,
    legs: PerLeg<Counts>,
    latest: Timestamp,
}

impl Connections {
    pub fn new() -> Self {
        Self {
            opening: Expiring::new(HANDSHAKE, MAX_CONNECTIONS),
            established: Expiring::new(IDLE, MAX_CONNECTIONS),
            legs: PerLeg::default(),
            latest: Timestamp::default(),
        }
    }

    #[inline]
    pub fn add(&mut self, segment: &TcpSegment, leg: Leg) {
        let &TcpSegment { time, route, is_from_client, opens, closes } = segment;
        self.legs[leg].transport.segments += 1;
        self.latest = time;
        if closes {
            if let Some(connection) = self.established.remove(&route) {
                self.end(Connection { latest: time, ..connection });
            } else if let Some(connection) = self.opening.remove(&route) {
                self.legs[connection.leg].opening -= 1;
            }
        } else if !is_from_client {
        } else if opens {
            self.open(route, Connection { leg, opened: time, latest: time });
        } else if let Some(&mut connection) = self.established.get_mut(&route) {
            self.established.entry(route, || connection).latest = time;
        } else if let Some(connection) = self.opening.remove(&route) {
            self.established.entry(route, || connection);
            let counts = &mut self.legs[connection.leg];
            (counts.opening, counts.established) = (counts.opening - 1, counts.established + 1);
            counts.note_peaks();
        }
    }

    /// Returns the counts since the last cut. Without a time, the capture has ended.
    pub fn cut(&mut self, now: Option<Timestamp>) -> PerLeg<Transport> {
        match now {
            Some(now) => self.expire(now),
            None => {
                for (_, connection) in self.established.drain() {
                    self.end(Connection { latest: self.latest, ..connection });
                }
            }
        }
        PerLeg::from_fn(|leg| {
            let transport = take(&mut self.legs[leg].transport);
            self.legs[leg].note_peaks();
            transport
        })
    }

    fn open(&mut self, route: Route, connection: Connection) {
        self.expire(connection.opened);
        // A SYN that is sent again opens nothing new.
        if self.opening.get(&route).is_some() {
            return;
        } else if let Some(earlier) = self.established.remove(&route) {
            self.end(earlier);
        }
        self.opening.entry(route, || connection);
        let (counts, step) = (&mut self.legs[connection.leg], connection.opened.micros() / STEP);
        while let Some((_, count)) =
            counts.recent.pop_front_if(|it| it.0 + 1_000_000 / STEP <= step)
        {
            counts.in_last_second -= count;
        }
        match counts.recent.back_mut().filter(|it| it.0 >= step) {
            Some((_, count)) => *count += 1,
            None => counts.recent.push_back((step, 1)),
        }
        counts.in_last_second += 1;
        counts.opening += 1;
        let transport = &mut counts.transport;
        transport.opened += 1;
        transport.peak_per_second = transport.peak_per_second.max(counts.in_last_second);
        counts.note_peaks();
    }

    fn expire(&mut self, now: Timestamp) {
        for (_, connection) in self.opening.advance(now).into_iter().flatten() {
            self.legs[connection.leg].opening -= 1;
        }
        for (_, connection) in self.established.advance(now).into_iter().flatten() {
            self.end(connection);
        }
    }

    fn end(&mut self, Connection { leg, opened, latest }: Connection) {
        self.legs[leg].established -= 1;
        self.legs[leg].transport.lifetimes.add(opened.distance(latest));
    }
}

impl Counts {
    fn note_peaks(&mut self) {
        let transport = &mut self.transport;
        transport.peak_open = transport.peak_open.max(self.opening + self.established);
        transport.peak_established = transport.peak_established.max(self.established);
    }
}
