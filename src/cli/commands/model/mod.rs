//! `dnsgauge model`

mod fit;
mod home;
mod predict;

use clap::Subcommand;

use crate::error::Error;

#[derive(Subcommand)]
pub enum Command {
    /// Fit and test a Model of how a resolver's verifications follow from its upstream queries
    Fit(fit::Arguments),
    /// Predict verifications, CPU and the highest query rate as queries and deployment grow
    Predict(predict::Arguments),
    /// Say which algorithms a small machine can validate for a home
    Home(home::Arguments),
    /// Estimate the share of all domains that is signed, from a table of TLDs
    Deployment(predict::DeploymentArguments),
}

pub fn run(command: Command) -> Result<(), Error> {
    match command {
        Command::Fit(arguments) => fit::run(arguments),
        Command::Predict(arguments) => predict::run(arguments),
        Command::Home(arguments) => home::run(arguments),
        Command::Deployment(arguments) => predict::run_deployment(arguments),
    }
}
