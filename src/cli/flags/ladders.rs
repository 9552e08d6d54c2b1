//! The flags of plans with Merkle tree ladders.

use std::time::Duration;

use clap::Args;
use dnsgauge::{Analyzer, Error};

use super::values::period;

/// What a capture does not show of its zones.
#[derive(Args)]
pub struct LadderFlags {
    /// For an mtl: plan, the signed RRsets of each zone; with NSEC, two for each host [default: a
    /// range]
    #[arg(long, value_name = "N")]
    zone_size: Option<u64>,
    /// For an mtl: plan, how often each zone is re-signed and so gets a new ladder [default: 1d]
    #[arg(long, value_name = "TIME", value_parser = period)]
    resign_interval: Option<u32>,
}

impl LadderFlags {
    pub fn apply(&self, analyzer: Analyzer) -> Result<Analyzer, Error> {
        let analyzer = self.zone_size.into_iter().try_fold(analyzer, Analyzer::zone_size)?;
        let interval = self.resign_interval.map(|seconds| Duration::from_secs(seconds.into()));
        interval.into_iter().try_fold(analyzer, Analyzer::resign_interval)
    }
}
