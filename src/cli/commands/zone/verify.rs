//! `dnsgauge zone verify`

use std::path::{Path, PathBuf};

use clap::Args;
use dnsgauge_signing::{Outcome, verify_with_progress};
use dnsgauge_wire::{Name, Record, Type};
use dnsgauge_zone::text::{NoIncludes, read_records};

use super::flags::ZoneFile;
use crate::error::{Error, Status};
use crate::flags::values::time;
use crate::keys::{self, key_files};
use crate::output::Output;
use crate::progress::{Bar, monitor};
use crate::report::VerifyReport;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    zone: ZoneFile,
    /// Check at this time in UTC, instead of now
    #[arg(long, value_name = "YYYYMMDDHHMMSS", value_parser = time)]
    at: Option<u32>,
    /// The parent's DS: a file of DS or DNSKEY records, or one record in quotes; repeatable
    #[arg(long, value_name = "FILE|RECORD")]
    ds: Vec<String>,
    /// The folder with the files of keys out of band [default: the zone file's name with .keys]
    #[arg(long, value_name = "DIR")]
    key_files: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: Arguments) -> Result<Status, Error> {
    let (zone, warnings) = arguments.zone.load()?;
    let anchors = arguments.ds.iter().map(|source| anchors(source, zone.origin()));
    let anchors = anchors.collect::<Result<Vec<_>, _>>()?.concat();
    let now = arguments.at.unwrap_or_else(keys::now);
    let usual = key_files::usual_folder(&arguments.zone.file).filter(|it| it.is_dir());
    let files = arguments.key_files.or(usual).as_deref().map(key_files::read).transpose()?;
    let (names, mut bar) = (zone.nodes().len(), Bar::new());
    let mut verification =
        verify_with_progress(&zone, &anchors, &files.unwrap_or_default(), now, &mut |done| {
            bar.share("verifying", done, names)
        });
    drop(bar);
    for finding in verification.unchecked.iter_mut().filter(|finding| finding.needs_key_file) {
        finding.problem += "; name its folder with --key-files";
    }
    let status = match verification.outcome() {
        Outcome::Valid => Status::Done,
        Outcome::Bogus | Outcome::Unsigned => Status::CheckFailed,
        Outcome::CannotCheck => Status::Unusable,
    };
    arguments.output.print(&VerifyReport::new(&zone, verification, now, warnings))?;
    Ok(status)
}

fn anchors(source: &str, origin: Name<'_>) -> Result<Vec<Record>, Error> {
    let path = Path::new(source);
    let mut records = if path.exists() || !source.contains([' ', '\t']) {
        dnsgauge::ZoneFile::read_records(path, origin, &monitor())?
    } else {
        let is_whole = source
            .split_whitespace()
            .any(|word| ["DS", "DNSKEY"].contains(&word.to_ascii_uppercase().as_str()));
        let text = if is_whole { source.into() } else { format!("@ DS {source}") };
        read_records("--ds", text.as_bytes(), Some(origin), Some(0), &mut NoIncludes)
            .map_err(dnsgauge::Error::ZoneText)?
    };
    records.retain(|record| {
        matches!(record.rtype, Type::DS | Type::DNSKEY) && record.owner.name() == origin
    });
    match records.is_empty() {
        true => Err(Error::about(
            path,
            format!("it holds no DS or DNSKEY of {origin}; give the parent's DS for this zone"),
        )),
        false => Ok(records),
    }
}
