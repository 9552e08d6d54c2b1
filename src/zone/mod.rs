//! The forecast for a zone: its size, its answers and its signing time, without signing it.

mod file;
mod forecast;
#[cfg(feature = "measure")]
mod measure;
mod result;
pub(crate) mod rollover;
mod safety;
mod settings;

pub use self::file::ZoneFile;
pub use self::result::{ZoneFacts, ZoneForecast, ZoneKeyFetches, ZonePlanForecast};
pub use self::settings::ZoneSettings;
