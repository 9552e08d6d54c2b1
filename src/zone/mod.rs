//! The forecast for a zone: its size, its answers and its signing time, without signing it.

mod file;
mod forecast;
mod many;
#[cfg(feature = "measure")]
mod measure;
mod plans;
mod result;
pub(crate) mod rollover;
mod safety;
mod settings;
mod stripped;
pub(crate) mod verdict;

pub use self::file::ZoneFile;
pub use self::many::{
    ForecastZone, ManyZones, ManyZonesWarning, PlanTotals, SkipReason, SkippedFile, UnreadableFile,
};
pub(crate) use self::result::main_plan;
pub use self::result::{ZoneFacts, ZoneForecast, ZoneKeyFetches, ZonePlanForecast};
pub use self::settings::ZoneSettings;
pub use self::verdict::ZoneLimit;
