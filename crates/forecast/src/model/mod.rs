//! Capacity planning with Hageman's model (2015, chapters 7 and 8): a line from a resolver's
//! upstream queries to its verifications, in four stages.

mod busiest;
mod definition;
mod deployment;
mod file;
mod fit;
mod home;
mod load;
mod predict;
mod responses;
mod slopes;
mod stage;
mod validation;
mod warning;
mod windows;

pub use self::definition::{KskShare, Model, ModelBasis};
pub use self::deployment::{Deployment, Order, PopularityCurve, Tld};
pub use self::file::{ModelError, ModelProblem};
pub use self::fit::{Fit, FitError, FitSettings, FittedStage, STAGES, Split};
pub use self::home::{Capacity, Home, HomeScenario};
pub use self::predict::{Interval, Prediction, Question, Scenario, Signed};
pub use self::responses::Responses;
pub use self::stage::{Line, Stage};
pub use self::validation::Validation;
pub use self::warning::{ModelWarning, NoFallbacks};
pub use self::windows::{WindowError, Windows};
