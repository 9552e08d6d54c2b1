//! One module for each command.

mod algorithms;
mod analyze;
mod bench;
mod check;
mod export;
mod hosts;
#[cfg(target_os = "linux")]
mod lab;
mod manual;
mod merge;
mod model;
mod probe;
mod resolve;
mod serve;
mod sk;
mod watch;
mod zone;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Error, Status};

/// Forecasts what a change of DNSSEC algorithm does to your DNS service.
#[derive(Parser)]
#[command(name = "dnsgauge", version, max_term_width = 100)]
#[command(after_help = "Try it on built-in lab traffic: dnsgauge analyze --demo")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Forecast answer sizes, TCP fallback and resolver CPU from captures, dnstap, C-DNS or Profiles
    Analyze(Box<analyze::Arguments>),
    /// Forecast zones by their names, from a few dozen ordinary queries
    Check(check::Arguments),
    /// Merge saved Profiles into one
    Merge(merge::Arguments),
    /// Write one row for each exchange, with observed and forecast sizes, as Parquet or CSV
    Export(export::Arguments),
    /// Forecast from a live interface or dnstap socket, for a terminal and for Prometheus
    Watch(Box<watch::Arguments>),
    /// List the algorithms that plans can name
    Algorithms(algorithms::Arguments),
    /// Measure key generation, signing and verification on this machine
    Bench(bench::Arguments),
    /// List, show or compare the machines whose costs forecasts can use
    Hosts(hosts::Arguments),
    /// Plan capacity: fit a model of verifications, and extrapolate it
    #[command(subcommand)]
    Model(model::Command),
    /// Sign and check zones, and forecast their size and signing time
    #[command(subcommand)]
    Zone(zone::Command),
    /// Serve zones of any algorithm, for experiments
    Serve(serve::Arguments),
    /// Resolve and validate with any algorithm, for experiments
    Resolve(resolve::Arguments),
    /// Make and roll the keys of SK-DNSSEC, which uses MACs in place of signatures
    #[command(subcommand)]
    Sk(sk::Command),
    /// Run a private DNS hierarchy, and check forecasts in it with real packets
    #[cfg(target_os = "linux")]
    #[command(subcommand)]
    Lab(lab::Command),
    /// Run a private DNS hierarchy, which only works on Linux
    #[cfg(not(target_os = "linux"))]
    Lab {
        #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
        _arguments: Vec<std::ffi::OsString>,
    },
    /// Measure which resolvers validate an algorithm, and which fail on it
    #[command(subcommand)]
    Probe(probe::Command),
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder
    Man {
        /// The folder, which is made if it is missing
        folder: std::path::PathBuf,
    },
}

impl Arguments {
    pub fn run(self) -> Result<Status, Error> {
        run(self.command)
    }
}

fn run(command: Command) -> Result<Status, Error> {
    match command {
        Command::Analyze(arguments) => analyze::run(*arguments)?,
        Command::Check(arguments) => return check::run(arguments),
        Command::Merge(arguments) => merge::run(arguments)?,
        Command::Algorithms(arguments) => algorithms::run(arguments)?,
        Command::Bench(arguments) => bench::run(arguments)?,
        Command::Hosts(arguments) => hosts::run(arguments)?,
        Command::Model(command) => model::run(command)?,
        Command::Zone(command) => return zone::run(command),
        Command::Serve(arguments) => serve::run(arguments)?,
        Command::Resolve(arguments) => resolve::run(arguments)?,
        Command::Sk(command) => sk::run(command)?,
        #[cfg(target_os = "linux")]
        Command::Lab(command) => return lab::run(command),
        #[cfg(not(target_os = "linux"))]
        Command::Lab { .. } => {
            return Err(Error::Usage("the lab is made of Linux namespaces; run it on Linux"));
        }
        Command::Probe(command) => probe::run(command)?,
        Command::Export(arguments) => export::run(arguments)?,
        Command::Watch(arguments) => return watch::run(*arguments),
        Command::Completions { shell } => manual::completions(Arguments::command(), shell)?,
        Command::Man { folder } => manual::pages(Arguments::command(), &folder)?,
    }
    Ok(Status::Done)
}
