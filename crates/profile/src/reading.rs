//! What went wrong, or was left out, while traffic was read.

use std::collections::BTreeMap;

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

/// What a warning about an input says, for programs that must not depend on its wording.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InputProblem {
    /// It comes from a Profile of version 1, which stores only the text.
    Unrecorded,
    /// A file was left out.
    Skipped,
    /// A file was listed twice, and counted once.
    GivenTwice,
    /// A file is cut short or damaged, and only its start was read.
    EndsEarly,
    /// Some dnstap frames or C-DNS items were skipped or incomplete.
    IncompleteMessages,
    /// Settings for reading captures had no effect on a saved Profile.
    SettingsIgnored,
    /// The resolvers could not be told apart for certain.
    ResolversUncertain,
    /// Much of the traffic involves none of the addresses that were named.
    UnnamedAddresses,
    /// The clock was set during the capture.
    ClockStep,
    /// The input is the built-in demo.
    Demo,
    /// Some statistics were left out, repeated or at odds with others.
    Statistics,
    /// There were more warnings than are kept.
    TooMany,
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
    #[serde(flatten)]
    notes: Notes,
    /// Whether warnings were dropped.
    more_notes: bool,
}

impl Reading {
    /// The most warnings about inputs that are kept.
    pub const MAX_NOTES: usize = 1000;

    /// Keeps a warning about an input.
    pub fn note(&mut self, problem: InputProblem, message: String) {
        let known = self.notes.0.entry(message).or_insert(problem);
        *known = problem.max(*known);
        if self.notes.0.len() > Self::MAX_NOTES {
            self.notes.0.pop_last();
            self.more_notes = true;
        }
    }

    /// The warnings about inputs.
    pub fn notes(&self) -> impl Iterator<Item = (InputProblem, String)> + '_ {
        let more = self.more_notes.then(|| {
            let message =
                format!("only the first {} warnings about input files are shown", Self::MAX_NOTES);
            (InputProblem::TooMany, message)
        });
        self.notes.0.iter().map(|(message, &problem)| (problem, message.clone())).chain(more)
    }

    /// Adds the record of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.packets += other.packets;
        self.duplicates = self.duplicates.saturating_add(other.duplicates);
        self.damage.merge(&other.damage);
        self.evictions.merge(&other.evictions);
        self.more_notes |= other.more_notes;
        other.notes.0.iter().for_each(|(message, &problem)| self.note(problem, message.clone()));
    }
}

/// The problem of each message.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(from = "StoredNotes", into = "StoredNotes")]
struct Notes(BTreeMap<String, InputProblem>);

/// Two lists in the same order. Version 1 has only the first.
#[derive(Deserialize, Serialize)]
struct StoredNotes {
    notes: Vec<String>,
    #[serde(default)]
    note_problems: Vec<InputProblem>,
}

impl From<StoredNotes> for Notes {
    fn from(StoredNotes { notes, note_problems }: StoredNotes) -> Self {
        let problems = note_problems.into_iter().chain(std::iter::repeat(InputProblem::Unrecorded));
        Self(notes.into_iter().zip(problems).collect())
    }
}

impl From<Notes> for StoredNotes {
    fn from(Notes(by_message): Notes) -> Self {
        let (notes, note_problems) = by_message.into_iter().unzip();
        Self { notes, note_problems }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_keep_their_problem_when_stored_and_those_of_version_1_their_text() {
        let mut reading = Reading::default();
        reading.note(InputProblem::EndsEarly, "a: cut".into());
        let mut stored = serde_json::to_value(&reading).unwrap();
        assert_eq!(Reading::deserialize(&stored).unwrap(), reading);
        stored.as_object_mut().unwrap().remove("note_problems");
        stored["notes"] = serde_json::json!(["a: cut", "b: skipped"]);
        reading.merge(&Reading::deserialize(&stored).unwrap());
        let problems = Vec::from_iter(reading.notes().map(|note| note.0));
        assert_eq!(problems, [InputProblem::EndsEarly, InputProblem::Unrecorded]);
    }
}
