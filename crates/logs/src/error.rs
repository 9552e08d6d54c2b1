//! Why a table or a log cannot be used. Each message says where the fault is and how to mend it.

/// Text that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum TextError {
    #[error("it cannot be read to its end: {0}")]
    Read(std::io::Error),
    #[error(
        "line {line} does not end within the limit of {limit_mib} MiB, so this is no log; check the \
         path"
    )]
    EndlessLine { line: usize, limit_mib: usize },
    #[error("the column {} is not per second; convert it", quoted(heading))]
    NotPerSecond { heading: String },
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: LineProblem },
    #[error("row {row}, column {column} ({heading}): {} {problem}", quoted(text))]
    Cell { row: usize, column: usize, heading: String, text: String, problem: CellProblem },
}

/// What is wrong with one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum LineProblem {
    // Tables
    #[error("{0}")]
    Csv(csv::Error),
    #[error("no header follows; it needs tld, domains, signed_share")]
    NoTldHeader,
    #[error("the header has no column `{missing}`; it needs {}", needed.join(", "))]
    MissingColumn { missing: &'static str, needed: Vec<&'static str> },
    #[error("two columns are called {}; remove one", quoted(heading))]
    RepeatedColumn { heading: String },
    #[error("the column {} is empty in every row; fill it in", quoted(heading))]
    EmptyColumn { heading: String },
    #[error("no row follows this header; add the table's rows")]
    NoRows,
    #[error(
        "the row has {cells} cells and the header {columns}; put numbers that hold the delimiter in \
         quotes"
    )]
    TooManyCells { cells: usize, columns: usize },

    // Unbound's statistics
    #[error("{} is no number; correct it", quoted(text))]
    NotANumber { text: String },
    #[error("this num.valops has no time; keep the time.now line of each reading")]
    CountWithoutTime,
    #[error(
        "the statistics have no num.valops, which takes Unbound 1.24 and `extended-statistics: yes`"
    )]
    NoVerificationCounter,

    // Logs
    #[error(
        "the month {} is in an unknown language; export the log with `journalctl -o short-iso`, or \
         with LC_ALL=C",
        quoted(name)
    )]
    UnknownMonth { name: String },
    #[error("binary data starts here; give a log as text, as `journalctl` prints it")]
    Binary,
    #[error(
        "no {wanted} follows within the limit of {limit_lines} lines and {limit_mib} MiB; check the \
         path, or pick out the program's lines with grep"
    )]
    NothingWanted { wanted: &'static str, limit_lines: usize, limit_mib: usize },
    #[error("this passes the limit of {limit} runs; give a shorter log")]
    TooManyRuns { limit: usize },
}

/// What is wrong with one cell of a table. Each message follows the text of the cell.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum CellProblem {
    #[error(
        "may have a decimal mark or a mark for thousands; save the table without marks for \
         thousands, and with four decimals"
    )]
    AmbiguousMark,
    #[error("is below zero; correct it, or leave the cell empty")]
    Negative,
    #[error(
        "is no number with `{decimal_mark}` as its decimal mark; correct it, or leave the cell empty"
    )]
    NotANumber { decimal_mark: char },
    #[error("may have the day or the month first; write times as 2026-12-25 10:04:05")]
    AmbiguousDate,
    #[error("is no time; write it as 2026-12-25 10:04:05, or in seconds since 1970")]
    NotATime,
    #[error("is no size; fill it in")]
    MissingSize,
    #[error("is more than all of the TLD; correct it")]
    ShareAboveOne,
    #[error("is listed twice, here and in row {first_row}; keep one row for each TLD")]
    RepeatedTld { first_row: usize },
    #[error(
        "and row {first_row} write international names in two forms, so a TLD may be listed twice; \
         write them all with xn-- or all without"
    )]
    MixedLabelForms { first_row: usize },
}

impl LineProblem {
    pub(crate) fn at(self, line: usize) -> TextError {
        TextError::Line { line, problem: self }
    }
}

// The cause is part of the message, so `#[from]` would have it reported twice.
impl From<std::io::Error> for TextError {
    fn from(error: std::io::Error) -> Self {
        Self::Read(error)
    }
}

/// The start of some text in quotes, for a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", text.trim().chars().take(50).collect::<String>())
}
