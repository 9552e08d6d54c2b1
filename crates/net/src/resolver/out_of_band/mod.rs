//! Where the resolver meets out-of-band keys. The fetching itself is in `dnsgauge_out_of_band`.
//!
//! A fetch belongs to no query. It runs as a job, and any number of queries wait for it. It looks
//! names up without validation, so it never waits for a key itself.

mod jobs;
mod keys;
mod lookup;
