//! Experiments: their files, their results, and those that need no forecast.

mod compare;
mod consequences;
mod costs;
mod file;
mod out_of_band;
mod results;
mod settings;
mod starvation;
mod support;

pub use self::compare::compare;
pub use self::consequences::{COLLAPSE_SHARE, Observation, PlanRun, RampStep, Workload, bracket};
pub use self::costs::{Calibration, calibrate, validation_time};
pub use self::file::{Choices, SettingsError, built_in};
pub use self::out_of_band::{KeyCase, KeyDelays, Times, out_of_band};
pub use self::results::{Curve, Quantity, Results, Series};
pub use self::settings::{Experiment, Kind, Load, Progress, Traffic};
pub use self::starvation::cpu_starvation;
pub use self::support::{Classified, Population, support};
