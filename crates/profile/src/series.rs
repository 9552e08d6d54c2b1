//! A resolver's load as its own counters give it.

/// The means of one window of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    /// In seconds since 1970.
    pub start: f64,
    /// Upstream queries, responses, signed responses, signatures and verifications.
    pub per_second: [f64; 5],
}

/// The verifications that a resolver counted between two moments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    /// In seconds since 1970.
    pub start: f64,
    /// Later than the start.
    pub end: f64,
    /// How many there were.
    pub count: f64,
}
