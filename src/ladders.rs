//! The settings of plans with Merkle tree ladders.

use std::time::Duration;

use dnsgauge_profile::LastAnswer;

use crate::analyzer::Analyzer;
use crate::error::{Error, check_range};
use crate::setting::Setting;

impl Analyzer {
    /// States how many signed RRsets each zone has, for the traffic forecast of an `mtl:` plan.
    /// Without it, the forecast is a range. A zone forecast counts them itself.
    pub fn zone_size(mut self, rrsets: u64) -> Result<Self, Error> {
        check_range(Setting::ZoneSize, rrsets as f64, 1.0..=1e12)?;
        self.ladders.zone_size = Some(rrsets);
        Ok(self)
    }

    /// States how often each zone is re-signed, for the traffic forecast of an `mtl:` plan. The least
    /// is five minutes, and the default is a day.
    pub fn resign_interval(mut self, interval: Duration) -> Result<Self, Error> {
        if interval < LastAnswer::PERIODS[0].1 {
            return Err(Error::ResignIntervalTooShort);
        }
        self.ladders.resign_interval = interval;
        Ok(self)
    }
}
