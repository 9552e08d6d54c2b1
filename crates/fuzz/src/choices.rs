//! What users type: plans, dates, and the lab's experiments and settings.

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_zone::text::parse_date;
use jiff::Timestamp;

pub fn plan(data: &[u8]) -> bool {
    Plan::parse_any(&String::from_utf8_lossy(data), &Catalogue::builtin()).is_ok()
}

/// Every date must be read back as it is written in reports.
pub fn date(data: &[u8]) -> bool {
    let read = |text: &str| parse_date(text, Timestamp::UNIX_EPOCH);
    let time = read(&String::from_utf8_lossy(data));
    time.inspect(|time| assert_eq!(read(&time.to_string()), Some(*time))).is_some()
}

/// The text is tried as an experiment's file, and as a setting for a resolver.
#[cfg(target_os = "linux")]
pub fn experiment(data: &[u8]) -> bool {
    use dnsgauge_lab::ResolverSetting;
    use dnsgauge_lab::experiment::Choices;

    let text = String::from_utf8_lossy(data);
    if let Ok(setting) = text.parse::<ResolverSetting>() {
        assert_eq!(setting.to_string().parse(), Ok(setting));
        return true;
    }
    Choices::parse(&text).and_then(Choices::check).is_ok()
}

/// Only Linux has the lab.
#[cfg(not(target_os = "linux"))]
pub fn experiment(_: &[u8]) -> bool {
    false
}
