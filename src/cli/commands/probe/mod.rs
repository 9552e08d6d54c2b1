//! `dnsgauge probe`

mod log;
mod report;
mod resolver;
mod serve;

use clap::Subcommand;

use crate::error::Error;

#[derive(Subcommand)]
pub enum Command {
    /// Test which algorithms one resolver validates
    Resolver(resolver::Arguments),
    /// Run a campaign: a name server for test zones, and a page and a script for visitors
    Serve(serve::Arguments),
    /// Count who supports each algorithm, from a campaign's logs
    Report(report::Arguments),
}

pub fn run(command: Command) -> Result<(), Error> {
    match command {
        Command::Resolver(arguments) => resolver::run(arguments),
        Command::Serve(arguments) => serve::run(arguments),
        Command::Report(arguments) => report::run(arguments),
    }
}
