//! `dnsgauge lab`

mod consequences;
mod exec;
mod flags;
mod run;

use clap::Subcommand;
use dnsgauge_lab::{Entered, Sandbox};

use crate::error::{Error, Status};

#[derive(Subcommand)]
pub enum Command {
    /// Run a command inside a private hierarchy of signed zones, servers and a resolver
    #[command(after_help = exec::ABOUT_ENVIRONMENT)]
    Exec(exec::Arguments),
    /// Run an experiment: consequences, check-forecast, replay, validation-time, cpu-starvation, calibrate, compare, out-of-band, support or a file
    Run(run::Arguments),
}

pub fn run(command: Command) -> Result<Status, Error> {
    match (Sandbox::enter()?, command) {
        (Entered::Outside(status), _) => Ok(Status::Passed(status)),
        (Entered::Inside(sandbox), Command::Exec(arguments)) => exec::run(&sandbox, arguments),
        (Entered::Inside(sandbox), Command::Run(arguments)) => run::run(&sandbox, arguments),
    }
}
