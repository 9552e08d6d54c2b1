//! `dnsgauge sk`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use dnsgauge_net::sk::{BootstrapKey, MasterKey, StoredKey, Suite};
use dnsgauge_net::sockets::fill_random;
use dnsgauge_signing::KeyError;
use dnsgauge_zone::text::format_time;
use dnsgauge_zone::{Name, NameBuf};

use super::output::Output;
use super::zone::period;
use crate::error::{Error, Failure};
use crate::report::SkReport;
use crate::zones::{now, read_keyring, write_sk_key};

#[derive(Subcommand)]
pub enum Command {
    /// Make a zone's first master key, and its bootstrap key if it needs one
    Keygen {
        #[command(flatten)]
        place: Place,
        /// Also make a bootstrap key, for a zone whose parent has public-key DNSSEC; the root always gets one
        #[arg(long)]
        bootstrap: bool,
        /// Use the paper's AES-CBC, HMAC-MD5 and RSA, which are weak and for measurement only
        #[arg(long)]
        sk_paper_suite: bool,
    },
    /// Make a zone's next master key
    Roll {
        #[command(flatten)]
        place: Place,
        /// The time to give it to the servers of the zone and of its parent
        #[arg(long, value_name = "TIME", default_value = "1h", value_parser = period)]
        activate_in: u32,
        /// How long certificates under the old key work after that
        #[arg(long, value_name = "TIME", default_value = "1d", value_parser = period)]
        overlap: u32,
    },
}

#[derive(Args)]
pub struct Place {
    /// The zone's name
    #[arg(value_name = "ORIGIN")]
    origin: NameBuf,
    /// The folder of the key files
    #[arg(long, value_name = "DIR")]
    key_dir: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(command: Command) -> Result<(), Error> {
    let (keys, Place { origin, key_dir, output }) = match command {
        Command::Keygen { place, bootstrap, sk_paper_suite } => {
            let suite = if sk_paper_suite { Suite::Paper } else { Suite::Modern };
            (first_keys(&place, bootstrap || place.origin.name() == Name::ROOT, suite)?, place)
        }
        Command::Roll { place, activate_in, overlap } => {
            (vec![next_key(&place, now().saturating_add(activate_in), overlap)?], place)
        }
    };
    let mut report = SkReport::new(origin.name());
    for key in &keys {
        report.add(key, write_sk_key(&key_dir, key)?);
    }
    output.print(&report)
}

fn first_keys(
    Place { origin, key_dir, .. }: &Place,
    needs_bootstrap: bool,
    suite: Suite,
) -> Result<Vec<StoredKey>, Error> {
    std::fs::create_dir_all(key_dir).map_err(|error| Failure::Write(key_dir.clone(), error))?;
    let (keyring, zone) = (read_keyring(key_dir, true)?, origin.name());
    if !keyring.masters(zone).is_empty() || keyring.bootstrap(zone).is_some() {
        return Err(Failure::about(
            key_dir,
            format!("it holds keys of {origin} already; `dnsgauge sk roll` makes the next"),
        ));
    }
    let mut keys = vec![StoredKey::Master(MasterKey::generate(zone, suite, 0, 0, fill_random))];
    if needs_bootstrap {
        keys.push(StoredKey::Bootstrap(
            BootstrapKey::generate(origin.clone(), suite).ok_or(KeyError::Library)?,
        ));
    }
    Ok(keys)
}

fn next_key(
    Place { origin, key_dir, .. }: &Place,
    activate: u32,
    overlap: u32,
) -> Result<StoredKey, Error> {
    let fault = match read_keyring(key_dir, true)?.masters(origin.name()).last() {
        None => format!("it holds no master key of {origin}; `dnsgauge sk keygen` makes the first"),
        Some(last) if last.activate >= activate => {
            format!(
                "a key of {origin} starts at {} UTC already; give a later --activate-in",
                format_time(last.activate)
            )
        }
        Some(last) => {
            let key =
                MasterKey::generate(origin.name(), last.suite, activate, overlap, fill_random);
            return Ok(StoredKey::Master(key));
        }
    };
    Err(Failure::about(key_dir, fault))
}
