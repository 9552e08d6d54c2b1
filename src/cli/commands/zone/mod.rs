//! `dnsgauge zone`

mod flags;
mod forecast;
mod key_urls;
mod rollover;
mod sign;
mod signing_time;
mod verify;

use clap::Subcommand;

use crate::error::{Error, Status};

#[derive(Subcommand)]
pub enum Command {
    /// Make the keys of a plan, in BIND's format, and print their DS records
    Keygen(sign::KeygenArguments),
    /// Sign a zone
    Sign(sign::Arguments),
    /// Check a zone's signatures, its NSEC or NSEC3 chain, and the parent's DS
    Verify(verify::Arguments),
    /// Forecast the size, answers and signing time of one zone or many, without signing
    Forecast(forecast::Arguments),
    /// Date the steps of an algorithm rollover, from the zone's own TTLs
    Rollover(rollover::Arguments),
    /// Forecast signing time from the logs of OpenDNSSEC, Knot or `dnssec-signzone -t`
    SigningTime(signing_time::Arguments),
}

pub fn run(command: Command) -> Result<Status, Error> {
    match command {
        Command::Keygen(arguments) => sign::run_keygen(arguments)?,
        Command::Sign(arguments) => sign::run(arguments)?,
        Command::Verify(arguments) => return verify::run(arguments),
        Command::Forecast(arguments) => return forecast::run(arguments),
        Command::Rollover(arguments) => rollover::run(arguments)?,
        Command::SigningTime(arguments) => signing_time::run(arguments)?,
    }
    Ok(Status::Done)
}
