//! The command line.

mod algorithms;
mod analyze;
mod merge;
mod output;
mod progress;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Error;

/// Bad usage or unusable input. Clap uses the same status.
const UNUSABLE: u8 = 2;

/// Forecasts what a change of DNSSEC algorithm does to your DNS service.
#[derive(Parser)]
#[command(name = "dnsgauge", version, max_term_width = 100)]
#[command(after_help = "Try it on built-in lab traffic: dnsgauge analyze --demo")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Forecast answer sizes, TCP fallback and resolver CPU from captures or saved Profiles
    Analyze(Box<analyze::Arguments>),
    /// Join saved Profiles into one
    Merge(merge::Arguments),
    /// List the algorithms that plans can name
    Algorithms(algorithms::Arguments),
}

/// Runs the `dnsgauge` command. It is public only for the binary, and is no part of the API.
pub fn run_command_line() -> ExitCode {
    let result: Result<(), Error> = match Arguments::parse().command {
        Command::Analyze(arguments) => analyze::run(*arguments),
        Command::Merge(arguments) => merge::run(arguments),
        Command::Algorithms(arguments) => algorithms::run(arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell("error", &error.to_string());
            ExitCode::from(UNUSABLE)
        }
    }
}
