//! `dnsgauge sk`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use dnsgauge_files::FileError;
use dnsgauge_net::sockets::fill_random;
use dnsgauge_signing::KeyError;
use dnsgauge_sk::{BootstrapKey, Keyring, MasterKey, StoredKey, Suite};
use dnsgauge_wire::{Name, NameBuf};
use dnsgauge_zone::text::format_time;

use crate::error::Error;
use crate::flags::values::period;
use crate::keys::{SkFolder, now};
use crate::output::Output;
use crate::report::SkReport;

#[derive(Subcommand)]
pub enum Command {
    /// Make a zone's first master key, and its bootstrap key if it needs one
    Keygen {
        #[command(flatten)]
        target: ZoneKeys,
        /// Also make a bootstrap key, for a zone whose parent has public-key DNSSEC; the root always gets one
        #[arg(long)]
        bootstrap: bool,
        /// Use the SK-DNSSEC paper's AES-CBC, HMAC-MD5 and RSA, which are weak and for measurement only
        #[arg(long)]
        sk_paper_suite: bool,
    },
    /// Make a zone's next master key, or its next bootstrap key
    Roll {
        #[command(flatten)]
        target: ZoneKeys,
        /// Make a bootstrap key, which works beside the old one, and print its DS
        #[arg(long, conflicts_with_all = ["activate_in", "overlap"])]
        bootstrap: bool,
        /// When the new key starts; give it to the servers of the zone and of its parent before then
        #[arg(long, value_name = "TIME", default_value = "1h", value_parser = period)]
        activate_in: u32,
        /// How long certificates under the old key keep working after the new key starts
        #[arg(long, value_name = "TIME", default_value = "1d", value_parser = period)]
        overlap: u32,
    },
    /// Print the DS record of each of a zone's bootstrap keys
    Ds {
        #[command(flatten)]
        target: ZoneKeys,
    },
}

#[derive(Args)]
pub struct ZoneKeys {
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
    let (Command::Keygen { target, .. } | Command::Roll { target, .. } | Command::Ds { target }) =
        &command;
    let (zone, key_dir) = (target.origin.name(), &target.key_dir);
    if let Command::Keygen { .. } = command {
        std::fs::create_dir_all(key_dir)
            .map_err(|error| FileError::Write(key_dir.clone(), error))?;
    }
    let mut folder = SkFolder::read(key_dir, true)?;
    let mut report = SkReport::new(zone, std::mem::take(&mut folder.warnings));
    match command {
        Command::Keygen { bootstrap, sk_paper_suite, .. } => {
            check_has_no_keys(target, &folder.keyring)?;
            let suite = if sk_paper_suite { Suite::Paper } else { Suite::Modern };
            let master = StoredKey::Master(MasterKey::generate(zone, suite, 0, 0, fill_random));
            let bootstrap = (bootstrap || zone == Name::ROOT).then(|| bootstrap_key(zone, suite));
            for key in [master].into_iter().chain(bootstrap.transpose()?) {
                report.add(folder.add(key_dir, key)?, None);
            }
        }
        Command::Roll { bootstrap: true, .. } => {
            let key = bootstrap_key(zone, last_master(target, &folder.keyring)?.suite)?;
            report.add(folder.add(key_dir, key)?, None);
        }
        Command::Roll { activate_in, overlap, .. } => {
            let activate = now().saturating_add(activate_in);
            let key = next_master(target, &folder.keyring, activate, overlap)?;
            report.add(folder.add(key_dir, key)?, Some((activate, overlap)));
        }
        Command::Ds { .. } => {
            check_has_bootstrap_key(target, &folder.keyring)?;
            let own = folder.files.into_iter().filter(|file| file.zone.name() == zone);
            own.filter(|file| file.dnskey.is_some()).for_each(|file| report.add(file, None));
        }
    }
    target.output.print(&report)
}

fn check_has_no_keys(
    ZoneKeys { origin, key_dir, .. }: &ZoneKeys,
    keys: &Keyring,
) -> Result<(), Error> {
    if keys.masters(origin.name()).is_empty() && keys.bootstrap(origin.name()).is_none() {
        return Ok(());
    }
    let remedy = "`dnsgauge sk roll` makes the next, and `dnsgauge sk ds` prints the DS";
    Err(Error::about(key_dir, format!("it holds keys of {origin} already; {remedy}")))
}

fn check_has_bootstrap_key(target: &ZoneKeys, keys: &Keyring) -> Result<(), Error> {
    let ZoneKeys { origin, key_dir, .. } = target;
    if keys.bootstrap(origin.name()).is_some() {
        return Ok(());
    }
    last_master(target, keys)?;
    Err(Error::about(
        key_dir,
        format!(
            "it holds no bootstrap key of {origin}, and a master key has no DS; below a parent \
             with public-key DNSSEC, make one with `dnsgauge sk roll --bootstrap`"
        ),
    ))
}

fn bootstrap_key(zone: Name<'_>, suite: Suite) -> Result<StoredKey, Error> {
    Ok(StoredKey::Bootstrap(BootstrapKey::generate(zone.to_buf(), suite).ok_or(KeyError::Library)?))
}

fn last_master<'a>(target: &ZoneKeys, keys: &'a Keyring) -> Result<&'a MasterKey, Error> {
    let ZoneKeys { origin, key_dir, .. } = target;
    keys.masters(origin.name()).last().ok_or_else(|| {
        let remedy = "`dnsgauge sk keygen` makes the first";
        Error::about(key_dir, format!("it holds no master key of {origin}; {remedy}"))
    })
}

fn next_master(
    target: &ZoneKeys,
    keys: &Keyring,
    activate: u32,
    overlap: u32,
) -> Result<StoredKey, Error> {
    let (ZoneKeys { origin, key_dir, .. }, last) = (target, last_master(target, keys)?);
    if last.activate >= activate {
        let start = format_time(last.activate);
        return Err(Error::about(
            key_dir,
            format!("a key of {origin} starts at {start} UTC already; give a later --activate-in"),
        ));
    }
    let key = MasterKey::generate(origin.name(), last.suite, activate, overlap, fill_random);
    Ok(StoredKey::Master(key))
}
