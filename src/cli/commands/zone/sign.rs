//! `dnsgauge zone keygen` and `dnsgauge zone sign`

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use dnsgauge::{Warning, ZoneWarning};
use dnsgauge_algorithms::{Plan, Safety, Standing, Status};
use dnsgauge_files::{self as files, FileError};
use dnsgauge_signing::{Key, Signer, check_parent_records};
use dnsgauge_wire::{NameBuf, Type, Validity};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Denial, Dnskey, strip};
use dnsgauge_zone::out_of_band::key_file_name;

use super::flags::{DenialFlags, ZoneFile};
use super::key_urls::KeyUrls;
use crate::error::Error;
use crate::flags::values::{parse_plan, period, time};
use crate::hints;
use crate::keys::{Chosen, KeyFolder, key_files, now};
use crate::output::Output;
use crate::progress::{Bar, during};
use crate::report::{KeyReport, KeyRow, Signed};

/// Signatures start this early, so that a validator whose clock is a little behind accepts them.
const CLOCK_SKEW: u32 = 3600;

#[derive(Args)]
pub struct KeygenArguments {
    /// The zone's name
    #[arg(value_name = "ORIGIN")]
    origin: NameBuf,
    /// The plan, such as ecdsap256, csk=mldsa44, ksk=rsa4096,zsk=rsa2048, ecdsap256+mldsa44 or oob:uov1s
    #[arg(long, value_name = "PLAN")]
    plan: String,
    /// The folder for the key files, which is made if it is missing
    #[arg(long, value_name = "DIR")]
    key_dir: PathBuf,
    #[command(flatten)]
    urls: KeyUrls,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    zone: ZoneFile,
    /// The plan, such as ecdsap256, csk=mldsa44, ksk=rsa4096,zsk=rsa2048, ecdsap256+mldsa44 or oob:uov1s;
    /// `unsigned` only removes the DNSSEC records [default: the keys of --key-dir]
    #[arg(long, value_name = "PLAN", required_unless_present = "key_dir")]
    plan: Option<String>,
    /// The folder with the zone's keys, used as by `dnssec-signzone -S`; without it, keys are made
    /// and thrown away
    #[arg(long, value_name = "DIR", conflicts_with = "key_url")]
    key_dir: Option<PathBuf>,
    #[command(flatten)]
    urls: KeyUrls,
    /// Where to write the files of keys out of band, to be published [default: the output's name
    /// with .keys]
    #[arg(long, value_name = "DIR")]
    key_files: Option<PathBuf>,
    #[command(flatten)]
    denial: DenialFlags,
    /// How long signatures are valid from now, or from --inception
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = period)]
    validity: u32,
    /// Let each signature expire at a random time up to this much earlier
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = period)]
    jitter: u32,
    /// When signatures become valid [default: an hour ago]
    #[arg(long, value_name = "YYYYMMDDHHMMSS", value_parser = time)]
    inception: Option<u32>,
    /// Where to write the signed zone, or - for standard output
    #[arg(short, long = "output", value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run_keygen(arguments: KeygenArguments) -> Result<(), Error> {
    let KeygenArguments { origin, plan, key_dir, urls, output } = arguments;
    let plan = Some(parse_plan(&plan)?).filter(|plan| *plan != Plan::Unsigned);
    let plan = plan.ok_or(Error::Usage("the plan `unsigned` has no keys; name an algorithm"))?;
    let mut warnings = Vec::new();
    let hosting = urls.hosting(&plan, origin.name(), &mut warnings)?;
    std::fs::create_dir_all(&key_dir).map_err(|error| FileError::Write(key_dir.clone(), error))?;
    let folder = KeyFolder::open(&key_dir, origin.name())?;
    let keys = during("making keys", || Key::generate_all(&plan, &folder.tags(), &hosting));
    let keys = keys?;
    warnings.extend(about_keys(&keys));
    let mut report =
        KeyReport { origin: origin.to_string(), keys: Vec::new(), signed: None, warnings };
    for key in &keys {
        report.keys.push(KeyRow::new(key, origin.name(), Some(folder.add(key, now())?)));
    }
    if let older @ 1.. = folder.tags().len() {
        report.warnings.push(format!(
            "the folder held {older} keys of this zone already; they stay, and sign as their dates say"
        ));
    }
    output.print(&report)
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let (started, out) = (Instant::now(), &arguments.out);
    let plan = arguments.plan.as_deref().map(parse_plan).transpose()?;
    if arguments.jitter >= arguments.validity {
        return Err(Error::Usage(
            "signatures would never be valid; give a --validity that is longer than --jitter",
        ));
    }
    files::check_writable(out)?;
    let (mut zone, mut warnings) = arguments.zone.load()?;
    let origin = zone.origin().to_buf();
    let chosen = match (&plan, &arguments.key_dir) {
        (Some(Plan::Unsigned), _) | (None, None) => Chosen::default(),
        (_, Some(folder)) => {
            KeyFolder::open(folder, origin.name())?.choose_for(&zone, plan.as_ref(), now())?
        }
        (Some(plan), None) => {
            warnings.push("the keys are throw-away ones and are not kept, so this zone cannot be signed again with them; for real use, add --key-dir".into());
            let hosting = arguments.urls.hosting(plan, origin.name(), &mut warnings)?;
            let signing = during("making keys", || Key::generate_all(plan, &[], &hosting));
            let signing = signing?;
            let files = signing.iter().filter_map(|key| key.file.clone()).collect();
            Chosen { signing, files, ..Chosen::default() }
        }
    };
    let Chosen { signing: keys, apex, files: hosted, warnings: about_choice } = chosen;
    warnings.extend(about_choice);
    let validity = Validity {
        inception: arguments.inception.unwrap_or(now().wrapping_sub(CLOCK_SKEW)),
        expiration: arguments.inception.unwrap_or(now()).wrapping_add(arguments.validity),
        jitter: arguments.jitter,
    };
    let (signer, stripped, denial) =
        (Signer::new(origin.name(), &keys, validity), strip(&mut zone), arguments.denial.denial());
    if !keys.is_empty() {
        let prepared = during("making the NSEC or NSEC3 chain", || match &apex {
            Some(apex) => {
                apex.put(&mut zone);
                signer.add_chain(&mut zone, &denial)
            }
            None => signer.prepare(&mut zone, &stripped, &[], &denial),
        });
        prepared?;
        warnings.extend(
            (stripped.denial != denial && denial == Denial::Nsec)
                .then(|| hints::warning(&Warning::Zone(ZoneWarning::Nsec3Dropped))),
        );
    }
    warnings.extend(stripped.caveats(&zone));
    let refused = check_parent_records(&zone).into_iter();
    warnings.extend(refused.map(|it| format!("check the {} set: {}", it.rtype, it.problem)));
    warnings.extend(about_keys(&keys));
    if zone
        .apex()
        .get(Type::DNSKEY)
        .is_some_and(|set| set.wire_bytes(origin.name()) > u16::MAX.into())
    {
        warnings
            .push("the DNSKEY set is larger than any DNS message, so no server can send it".into());
    }
    // The key files are written first, so that no zone ever refers to a file that is not there.
    let folder =
        arguments.key_files.or(key_files::usual_folder(out)).filter(|_| !hosted.is_empty());
    write_key_files(&zone, &hosted, folder.as_deref(), &mut warnings)?;

    let (unsigned_records, names, mut bar, mut signatures) =
        (zone.count(|_| true), zone.nodes().len(), Bar::new(), 0);
    files::write(out, |file| {
        let written = signer.sign_to_text(zone, |done, text| {
            bar.share("signing", done, names);
            file.write_all(text.as_bytes())
        });
        written.map(|count| signatures = count)
    })?;
    drop(bar);
    let report = KeyReport {
        origin: origin.to_string(),
        keys: keys.iter().map(|key| KeyRow::new(key, origin.name(), None)).collect(),
        signed: Some(Signed {
            records: unsigned_records + signatures,
            signatures,
            key_files: folder.map(|it| it.display().to_string()),
            seconds: started.elapsed().as_secs_f64(),
        }),
        warnings,
    };
    arguments.output.print_unless(files::is_dash(out), &report)
}

fn write_key_files(
    zone: &Zone,
    hosted: &[Vec<u8>],
    folder: Option<&Path>,
    warnings: &mut Vec<String>,
) -> Result<(), Error> {
    let keys = zone.apex().get(Type::DNSKEY).into_iter().flat_map(|set| set.records());
    for reference in keys.filter_map(|data| Dnskey::new(data)?.reference()) {
        let name = reference.file_name();
        match (hosted.iter().find(|file| key_file_name(file) == name), folder) {
            (Some(file), Some(folder)) => key_files::write(folder, &reference, file)?,
            (Some(_), None) => {
                return Err(Error::Usage("the key files cannot go to standard output; name a folder with --key-files"));
            }
            (None, _) => warnings.push(format!("the key file {name} is not written, as its private file is not here; publish it yourself")),
        }
    }
    Ok(())
}

fn about_keys(keys: &[Key]) -> Vec<String> {
    let mut warnings = Vec::new();
    for Key { algorithm, role, .. } in keys {
        let is_alone = |is_of_keys| {
            keys.iter().all(|key| {
                key.algorithm.number_in_records() != algorithm.number_in_records()
                    || !key.role.signs(is_of_keys)
            })
        };
        let caveats = [
            (
                algorithm.is_out_of_band(),
                "is out of band and uses 253, which other validators treat as insecure",
            ),
            (
                algorithm.prefix.is_some() && !algorithm.is_out_of_band(),
                "has no IANA number and uses 253, which other validators treat as insecure",
            ),
            (
                algorithm.prefix.is_none()
                    && !algorithm.is_out_of_band()
                    && Safety::of(&Plan::single(algorithm.clone())).standing == Standing::Ignored,
                "is validated by no released resolver; to them, a zone that has no other algorithm is unsigned",
            ),
            (algorithm.status == Status::Deprecated, "is deprecated"),
            (algorithm.status == Status::Broken, "is broken, and fit only for experiments"),
            (
                is_alone(!role.signs(true)),
                "signs only a part of the zone, which RFC 4035 §2.2 forbids and some checkers refuse",
            ),
        ];
        let caveats = caveats
            .into_iter()
            .filter(|caveat| caveat.0)
            .map(|caveat| format!("{} {}", algorithm.name, caveat.1));
        warnings.extend(Vec::from_iter(caveats.filter(|caveat| !warnings.contains(caveat))));
    }
    warnings
}
