//! What is wrong with an input that can still be used.

use std::io;
use std::time::Duration;

use dnsgauge_profile::{InputProblem, Reading, Timestamp};

use crate::error::ReadError;

/// A warning about an input. A Profile stores its kind and its text, so that a saved one still shows it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadWarning {
    /// The input with this name was listed more than once.
    #[error("{0}: it was given twice, and is counted once")]
    GivenTwice(String),
    /// One of several inputs cannot be used.
    #[error("{}: skipped, as {}", .0.input, .0.kind)]
    Skipped(ReadError),
    /// A file in a folder holds no traffic.
    #[error("{0}: skipped, as it is not a capture")]
    NotACapture(String),
    /// A file in a folder has no bytes.
    #[error("{0}: skipped, as it is empty")]
    Empty(String),
    /// A folder holds a Profile beside the captures that it was probably made from.
    #[error("{0}: skipped, as a Profile among captures may repeat them; name it to count it")]
    ProfileAmongCaptures(String),
    /// Settings for reading captures were given together with a Profile.
    #[error("{0}: ports and resolver addresses do not change a saved Profile")]
    SettingsIgnored(String),
    /// A part of the file with this name could not be used.
    #[error("{0}: {1}")]
    File(String, FileFault),
    /// Files of dnstap were attributed to this many servers.
    #[error(
        "files of dnstap without an identity are taken as those of {0} servers, as they \
         overlap in time or have different addresses; have each server send its identity"
    )]
    SendersWithoutIdentity(usize),
    /// It is not known whether the connections of one sender are one resolver.
    #[error(
        "several dnstap connections without an identity do not show whether they share a cache; \
         they are taken as one resolver, and the range of verifications also holds the case that \
         each is its own, so have each server send its identity"
    )]
    UndecidedConnections,
    /// The clock of the capture was set while it ran.
    #[error(transparent)]
    ClockStep(ClockStep),
}

impl ReadWarning {
    /// Keeps this warning in the record that a Profile stores.
    pub fn note_in(self, reading: &mut Reading) {
        let problem = match &self {
            Self::GivenTwice(_) => InputProblem::GivenTwice,
            Self::Skipped(_)
            | Self::NotACapture(_)
            | Self::Empty(_)
            | Self::ProfileAmongCaptures(_) => InputProblem::Skipped,
            Self::SettingsIgnored(_) => InputProblem::SettingsIgnored,
            Self::File(_, FileFault::EndsEarly { .. }) => InputProblem::EndsEarly,
            Self::File(..) => InputProblem::IncompleteMessages,
            Self::SendersWithoutIdentity(_) | Self::UndecidedConnections => {
                InputProblem::ResolversUncertain
            }
            Self::ClockStep(_) => InputProblem::ClockStep,
        };
        reading.note(problem, self.to_string());
    }
}

/// What was wrong with a part of a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileFault {
    /// Reading stopped before the end of the file.
    #[error(
        "the file is {cause} at byte {offset}; the {records} {unit}s before that were analysed"
    )]
    EndsEarly {
        /// Why it stopped.
        cause: EarlyEnd,
        /// Where it stopped, after decompression.
        offset: u64,
        /// The number of records that were read.
        records: u64,
        /// What a record is: "packet" or "message".
        unit: &'static str,
    },
    /// This many dnstap frames were of no use.
    #[error("frames skipped, as they are damaged or hold no DNS message: {0}")]
    SkippedFrames(u64),
    /// Some C-DNS items were not stored in full.
    #[error("{}", incomplete_items(*unusable, *without_size))]
    IncompleteItems {
        /// The messages that were skipped.
        unusable: u64,
        /// The responses whose size is unknown.
        without_size: u64,
    },
}

/// Why a file could not be read to its end.
#[derive(Debug, thiserror::Error)]
pub enum EarlyEnd {
    /// It ends inside a record, which is a packet or a message.
    #[error("cut short in the middle of a {0}")]
    Cut(&'static str),
    /// A record is invalid, for this reason.
    #[error("damaged ({0})")]
    Damaged(&'static str),
    /// Reading or decompressing it failed.
    #[error("cut short or damaged ({0})")]
    Unreadable(io::Error),
}

/// A step of a capture's clock.
#[derive(Debug, thiserror::Error)]
#[error(
    "the clock was set {} by {:.0} s{} at {} seconds since 1970; the step was taken out of all \
     later times, so that rates are right",
    if *is_forward { "forward" } else { "back" },
    size.as_secs_f64(),
    if *is_forward { ", or capturing paused," } else { "" },
    time.second()
)]
pub struct ClockStep {
    /// When it happened, with earlier steps taken out.
    pub time: Timestamp,
    /// Whether the clock was set to a later time.
    pub is_forward: bool,
    /// By how much.
    pub size: Duration,
}

fn incomplete_items(unusable: u64, without_size: u64) -> String {
    const UNUSABLE: &str = "messages skipped, as qr-dns-flags or qr-transport-flags are not \
                            stored, or fields contradict each other";
    const WITHOUT_SIZE: &str =
        "responses stored without their size, which is taken as the least that it can be";
    let counts = [(UNUSABLE, unusable), (WITHOUT_SIZE, without_size)];
    let texts = counts.iter().filter(|it| it.1 > 0).map(|(what, count)| format!("{what}: {count}"));
    Vec::from_iter(texts).join("; ")
}
