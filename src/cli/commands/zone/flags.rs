//! The flags that the commands for zones share.

use std::path::PathBuf;

use clap::{Args, value_parser};
use data_encoding::HEXUPPER_PERMISSIVE;
use dnsgauge_wire::NameBuf;
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Denial, Nsec3Parameters};

use crate::error::Error;
use crate::keys;

/// The arguments that name a zone.
#[derive(Args)]
pub struct ZoneFile {
    /// A zone file, plain or compressed, or - for standard input
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// The zone's name, if the file has relative names before any $ORIGIN
    #[arg(long, value_name = "NAME")]
    pub origin: Option<NameBuf>,
}

impl ZoneFile {
    pub fn load(&self) -> Result<(Zone, Vec<String>), Error> {
        keys::load_zone(&self.file, self.origin.as_ref().map(NameBuf::name))
    }
}

/// The flags that choose the denial of existence.
#[derive(Args)]
pub struct DenialFlags {
    /// Use NSEC3 instead of NSEC for denial of existence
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

fn salt(text: &str) -> Result<Box<[u8]>, &'static str> {
    let salt = HEXUPPER_PERMISSIVE.decode(text.trim_matches('-').as_bytes()).ok();
    salt.filter(|salt| salt.len() < 256).map(Into::into).ok_or("give up to 255 bytes in hex, or -")
}
