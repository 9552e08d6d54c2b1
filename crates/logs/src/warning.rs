//! What a reader left out or assumed.

use crate::error::quoted;

/// The rows that were read, with the warnings about them.
#[derive(Debug)]
pub struct Parsed<T> {
    /// The rows, in the order of the file.
    pub rows: Vec<T>,
    /// What was left out or assumed.
    pub warnings: Vec<LogWarning>,
}

/// Something in a table or a log that was left out or assumed.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum LogWarning {
    // Tables
    #[error("rows left out as gaps, since a cell is empty: {count}, the first being row {first}")]
    RowsWithEmptyCells { count: usize, first: usize },
    #[error("every column only rises, as counters do; the table must hold events per second")]
    LooksCumulative,
    #[error("some signed shares are above 1, so all are read as percentages")]
    SharesReadAsPercentages,
    #[error("the column {} is taken as the signed share", quoted(heading))]
    SignedColumnGuessed { heading: String },
    #[error("row {row} is left out as a total, since it has the domains of all rows above it")]
    TotalRow { row: usize },

    // Counters
    #[error("num.valops is read as {}", if *is_cumulative { "cumulative" } else { "resetting" })]
    CounterKindGuessed { is_cumulative: bool },
    #[error("readings left out, as the counter was reset or the resolver restarted: {count}")]
    CounterResets { count: usize },

    // Logs
    #[error("lines about a run that are cut or lack its start: {count}; the first is line {first}")]
    DamagedSignerLines { count: usize, first: usize },
    #[error("the clock went back an hour {times} times, and later times are shown that much ahead")]
    ClockWentBack { times: u64 },
    #[error(
        "syslog combined up to {most} equal queries into one line without their times; as the worst \
         case, they all count in the second of that line"
    )]
    RepeatsWithoutTimes { most: u64 },
    #[error(
        "{count} queries to {program} are left out, as the forwarder in front of it logged them too"
    )]
    ForwardedQueries { count: u64, program: &'static str },
    #[error(
        "the queries of {} are added up; if one forwards to the other, give only its lines",
        programs.join(" and ")
    )]
    ProgramsAddedUp { programs: Vec<&'static str> },
}
