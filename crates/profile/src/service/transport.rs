//! What a capture shows of TCP on one leg.

use serde::{Deserialize, Serialize};

use super::Durations;

/// The TCP connections of one leg, and the clients that do without them.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Transport {
    /// TCP segments in both directions, with or without data. A log shows none.
    pub segments: u64,
    /// Connections whose SYN was captured.
    pub opened: u64,
    /// The most that were opened within a second.
    pub peak_per_second: u64,
    /// The most that were between their SYN and their first FIN or reset at once.
    pub peak_open: u64,
    /// The most of those that had completed their handshake. A limit cannot be below this.
    pub peak_established: u64,
    /// How long each established connection stayed open, or had been when the capture ended.
    pub lifetimes: Durations,
    /// The queries that went unanswered although their server answers others.
    pub lost_queries: u64,
    /// Whether clients retry a truncated reply.
    pub retries: Retries,
}

/// Clients by what they did after a truncated reply. Past a limit, it counts a sample of them.
///
/// Each array is in this order: clients that used TCP; clients that left one truncated reply and
/// never used TCP; clients that left several; and all others, which were never put to the test.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Retries {
    /// The clients themselves.
    pub clients: [u64; 4],
    /// Their signed answers over UDP, which a plan may truncate.
    pub signed: [u64; 4],
    /// Their truncated replies.
    pub truncated: [u64; 4],
}

impl Transport {
    pub(super) fn merge(&mut self, other: &Self) {
        self.segments = self.segments.saturating_add(other.segments);
        self.opened = self.opened.saturating_add(other.opened);
        self.peak_per_second = self.peak_per_second.max(other.peak_per_second);
        self.peak_open = self.peak_open.max(other.peak_open);
        self.peak_established = self.peak_established.max(other.peak_established);
        self.lifetimes.merge(&other.lifetimes);
        self.lost_queries = self.lost_queries.saturating_add(other.lost_queries);
        let sum = |a: [u64; 4], b: [u64; 4]| std::array::from_fn(|at| a[at].saturating_add(b[at]));
        let (mine, theirs) = (self.retries, other.retries);
        self.retries = Retries {
            clients: sum(mine.clients, theirs.clients),
            signed: sum(mine.signed, theirs.signed),
            truncated: sum(mine.truncated, theirs.truncated),
        };
    }
}
