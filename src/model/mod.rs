//! Capacity planning: fitting a Model of a resolver's verifications, and predicting from it.

mod deployment;
mod fit;
mod home;
mod predict;
mod prices;

pub use self::deployment::Deployment;
pub use self::fit::{FitSettings, ModelFit};
pub use self::home::{HomeForecast, HomeQueries, QueriesSeen};
pub use self::predict::{PredictSettings, Prediction, Signed};
