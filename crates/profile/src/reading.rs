//! What went wrong, or was left out, while traffic was read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Counts;

/// Why a packet or message could not be read whole.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Damage {
    /// A packet on an interface whose link type is not supported.
    UnknownLinkType,
    /// A packet whose link, tunnel, IP, UDP or TCP header is cut or invalid.
    BadHeader,
    /// A fragment that contradicts the others of its datagram.
    BadFragment,
    /// A DNS datagram of which only some fragments were captured.
    IncompleteFragments,
    /// A hole in a TCP stream.
    TcpGap,
    /// A message over TCP of which only a part was captured.
    IncompleteTcpMessage,
    /// A stretch of a TCP stream in which no message starts.
    UnframedTcpData,
    /// A payload without a whole DNS header.
    ShortMessage,
    /// A message that is counted, but whose records cannot all be parsed.
    MalformedMessage,
    /// A message that is counted, but whose end was not captured.
    CutMessage,
    /// A response that is counted, but whose records C-DNS left out.
    RecordsNotStored,
    /// A packet or frame of live traffic that came too fast, or could not be decoded.
    Dropped,
}

/// A table that was full, so that something was forgotten early.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Eviction {
    /// Datagrams waiting for fragments.
    Fragments,
    /// TCP streams.
    Streams,
    /// Queries waiting for a response.
    PendingQueries,
    /// Truncated replies waiting for a retry.
    TruncatedReplies,
    /// What is known about each server.
    Servers,
    /// Which zones are secure.
    SecureZones,
    /// The RRsets that a resolver holds.
    HeldRrsets,
}

/// The record of how traffic was read.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Reading {
    /// All packets, DNS or not.
    pub packets: u64,
    /// Packets that were left out, as duplicates that the tap made.
    #[serde(default)]
    pub duplicates: u64,
    /// Damage, by cause.
    pub damage: Counts<Damage>,
    /// Entries that full tables lost, by table.
    pub evictions: Counts<Eviction>,
    /// Warnings about the inputs themselves.
    notes: BTreeSet<String>,
    /// Whether warnings were dropped.
    more_notes: bool,
}

impl Reading {
    /// The most warnings about inputs that are kept.
    pub const MAX_NOTES: usize = 1000;

    /// Keeps a warning about an input.
    pub fn note(&mut self, warning: String) {
        self.notes.insert(warning);
        if self.notes.len() > Self::MAX_NOTES {
            self.notes.pop_last();
            self.more_notes = true;
        }
    }

    /// The warnings about inputs.
    pub fn notes(&self) -> impl Iterator<Item = String> + '_ {
        let more = self.more_notes.then(|| {
            format!("only the first {} warnings about input files are shown", Self::MAX_NOTES)
        });
        self.notes.iter().cloned().chain(more)
    }

    /// Adds the record of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.packets += other.packets;
        self.duplicates = self.duplicates.saturating_add(other.duplicates);
        self.damage.merge(&other.damage);
        self.evictions.merge(&other.evictions);
        self.more_notes |= other.more_notes;
        other.notes.iter().for_each(|note| self.note(note.clone()));
    }
}
