//! RSSAC002 statistics.

use dnsgauge_logs::rssac002::{Reports, looks_like_statistics};

/// The periods must add up to the histograms.
pub fn reports(data: &[u8]) -> bool {
    let (text, mut reports) = (String::from_utf8_lossy(data), Reports::default());
    looks_like_statistics(&text);
    let Some(sum) = reports.add("", &text).ok().and_then(|()| reports.sum().ok()) else {
        return false;
    };
    let in_periods: u64 = sum.periods.iter().map(|period| period.responses).sum();
    assert_eq!(sum.responses.iter().flatten().sum::<u64>(), in_periods);
    true
}
