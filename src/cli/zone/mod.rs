//! `dnsgauge zone`

mod forecast;
mod key_urls;
mod sign;
mod signing_time;
mod verify;

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use data_encoding::HEXUPPER_PERMISSIVE;
use dnsgauge_wire::NameBuf;
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Denial, Nsec3Parameters};
use dnsgauge_zone::text::{parse_period, parse_time};

use super::Status;
use crate::{Error, zones};

#[derive(Subcommand)]
pub enum Command {
    /// Make the keys of a plan, in BIND's format, and print their DS records
    Keygen(sign::KeygenArguments),
    /// Sign a zone
    Sign(sign::Arguments),
    /// Check a zone's signatures, its chain of denial and its link to the parent
    Verify(verify::Arguments),
    /// Forecast a zone's size, its answers and its signing time, without signing it
    Forecast(forecast::Arguments),
    /// Forecast signing time from the logs of OpenDNSSEC, Knot or `dnssec-signzone -t`
    SigningTime(signing_time::Arguments),
}

pub fn run(command: Command) -> Result<Status, Error> {
    match command {
        Command::Keygen(arguments) => sign::run_keygen(arguments)?,
        Command::Sign(arguments) => sign::run(arguments)?,
        Command::Verify(arguments) => return verify::run(arguments),
        Command::Forecast(arguments) => forecast::run(arguments)?,
        Command::SigningTime(arguments) => signing_time::run(arguments)?,
    }
    Ok(Status::Done)
}

/// The arguments that name a zone.
#[derive(Args)]
struct ZoneFile {
    /// A zone file, plain or compressed, or - for standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The zone's name, if the file has relative names before any $ORIGIN
    #[arg(long, value_name = "NAME")]
    origin: Option<NameBuf>,
}

impl ZoneFile {
    fn load(&self) -> Result<(Zone, Vec<String>), Error> {
        zones::load(&self.file, self.origin.as_ref().map(NameBuf::name))
    }
}

/// The flags that choose how existence is denied.
#[derive(Args)]
pub struct DenialFlags {
    /// Deny with NSEC3 instead of NSEC
    #[arg(long)]
    nsec3: bool,
    /// Leave delegations without a DS out of the NSEC3 chain
    #[arg(long, requires = "nsec3")]
    opt_out: bool,
    /// The NSEC3 salt [default: none, as RFC 9276 asks]
    #[arg(long, value_name = "HEX", requires = "nsec3", value_parser = salt)]
    salt: Option<Box<[u8]>>,
    /// Extra NSEC3 iterations; resolvers refuse more than 50 [default: 0]
    #[arg(long, value_name = "N", requires = "nsec3", value_parser = value_parser!(u16).range(..=150))]
    iterations: Option<u16>,
}

impl DenialFlags {
    pub fn denial(&self) -> Denial {
        let (iterations, salt) =
            (self.iterations.unwrap_or(0), self.salt.clone().unwrap_or_default());
        let parameters = Nsec3Parameters { iterations, salt: salt.into() };
        if self.nsec3 { Denial::Nsec3 { parameters, opt_out: self.opt_out } } else { Denial::Nsec }
    }
}

const NSEC3_DROPPED: &str = "the input has NSEC3, and the result has NSEC, which lets anyone list its names; add --nsec3 to keep it";

fn salt(text: &str) -> Result<Box<[u8]>, &'static str> {
    let salt = HEXUPPER_PERMISSIVE.decode(text.trim_matches('-').as_bytes()).ok();
    salt.filter(|salt| salt.len() < 256).map(Into::into).ok_or("give up to 255 bytes in hex, or -")
}

pub fn period(text: &str) -> Result<u32, &'static str> {
    let seconds = parse_period(text.as_bytes()).filter(|&seconds| seconds < 1 << 30);
    seconds.ok_or("give seconds, or a time like 30m, 12h or 14d, of under 34 years")
}

fn time(text: &str) -> Result<u32, &'static str> {
    // A date alone would pass for seconds since 1970.
    parse_time(text.as_bytes())
        .filter(|_| text.len() > 8)
        .ok_or("give YYYYMMDDHHMMSS in UTC, or seconds since 1970")
}
