//! `dnsgauge zone keygen` and `dnsgauge zone sign`

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use dnsgauge_algorithms::{Plan, Status};
use dnsgauge_zone::dnssec::{Denial, Key, Signer, Validity, strip};
use dnsgauge_zone::{NameBuf, Type};

use super::{DenialFlags, NSEC3_DROPPED, ZoneFile, period, time};
use crate::cli::output::Output;
use crate::cli::parse_plan;
use crate::cli::progress::Bar;
use crate::error::{Error, Failure};
use crate::files;
use crate::report::{KeyReport, KeyRow, Signed};
use crate::zones::{KeyFolder, now};

/// Clocks that are a little behind still take a new signature.
const CLOCK_SKEW: u32 = 3600;

#[derive(Args)]
pub struct KeygenArguments {
    /// The zone's name
    #[arg(value_name = "ORIGIN")]
    origin: NameBuf,
    /// Such as ecdsap256, csk=mldsa44, ksk=rsa4096,zsk=rsa2048 or ecdsap256+mldsa44
    #[arg(long, value_name = "PLAN")]
    plan: String,
    /// The folder for the key files, which is made if it is missing
    #[arg(long, value_name = "DIR")]
    key_dir: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    zone: ZoneFile,
    /// Such as ecdsap256, csk=mldsa44, ksk=rsa4096,zsk=rsa2048 or ecdsap256+mldsa44; `unsigned`
    /// only strips [default: the keys of --key-dir]
    #[arg(long, value_name = "PLAN", required_unless_present = "key_dir")]
    plan: Option<String>,
    /// The folder with the zone's keys; without it, keys are made and thrown away
    #[arg(long, value_name = "DIR")]
    key_dir: Option<PathBuf>,
    #[command(flatten)]
    denial: DenialFlags,
    /// How long signatures are valid from now, or from --inception
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = period)]
    validity: u32,
    /// Let each signature end up to this much earlier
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
    let KeygenArguments { origin, plan, key_dir, output } = arguments;
    let plan = Some(parse_plan(&plan)?).filter(|plan| *plan != Plan::Unsigned);
    let plan = plan.ok_or(Failure::Usage("the plan `unsigned` has no keys; name an algorithm"))?;
    std::fs::create_dir_all(&key_dir).map_err(|error| Failure::Write(key_dir.clone(), error))?;
    let folder = KeyFolder::open(&key_dir, origin.name())?;
    let keys = Key::generate_all(&plan, &folder.tags()).map_err(Failure::Sign)?;
    let mut report = KeyReport {
        origin: origin.to_string(),
        keys: Vec::new(),
        signed: None,
        warnings: about_keys(&keys),
    };
    for key in &keys {
        report.keys.push(KeyRow::new(key, origin.name(), Some(folder.add(key, now())?)));
    }
    if let older @ 1.. = folder.tags().len() {
        report.warnings.push(format!(
            "the folder held {older} keys of this zone already; they stay, and go on signing"
        ));
    }
    output.print(&report)
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let (started, out) = (Instant::now(), &arguments.out);
    let plan = arguments.plan.as_deref().map(parse_plan).transpose()?;
    if arguments.jitter >= arguments.validity {
        return Err(Failure::Usage(
            "signatures would never be valid; give a --validity that is longer than --jitter",
        )
        .into());
    }
    files::check_writable(out)?;
    files::check_not_input([out.as_path()], &arguments.zone.file)?;
    let (mut zone, mut warnings) = arguments.zone.load()?;
    let origin = zone.origin().to_buf();
    let (keys, published) = match (&plan, &arguments.key_dir) {
        (Some(Plan::Unsigned), _) | (None, None) => Default::default(),
        (_, Some(folder)) => {
            let chosen = KeyFolder::open(folder, origin.name())?.choose(plan.as_ref(), now())?;
            warnings.extend(chosen.warnings);
            (chosen.signing, chosen.published)
        }
        (Some(plan), None) => {
            warnings.push("the keys are throw-away ones and are not kept, so this zone cannot be signed again with them; for real use, add --key-dir".into());
            (Key::generate_all(plan, &[]).map_err(Failure::Sign)?, Vec::new())
        }
    };
    let validity = Validity {
        inception: arguments.inception.unwrap_or(now().wrapping_sub(CLOCK_SKEW)),
        expiration: arguments.inception.unwrap_or(now()).wrapping_add(arguments.validity),
        jitter: arguments.jitter,
    };
    let (signer, stripped, denial) =
        (Signer::new(origin.name(), &keys, validity), strip(&mut zone), arguments.denial.denial());
    if !keys.is_empty() {
        signer.prepare(&mut zone, &stripped, &published, &denial).map_err(Failure::Sign)?;
        warnings.extend(
            (stripped.denial != denial && denial == Denial::Nsec).then(|| NSEC3_DROPPED.into()),
        );
    }
    warnings.extend(stripped.doubt(&zone));
    warnings.extend(about_keys(&keys));
    if zone
        .apex()
        .get(Type::DNSKEY)
        .is_some_and(|set| set.wire_bytes(origin.name()) > u16::MAX.into())
    {
        warnings
            .push("the DNSKEY set is larger than any DNS message, so no server can send it".into());
    }

    let (unsigned_records, names, mut bar, mut signatures) =
        (zone.count(|_| true), zone.nodes().len(), Bar::new(), 0);
    files::write(out, |file| {
        let written = signer.sign_to_text(zone, |done, text| {
            bar.steps(done, names);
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
            seconds: started.elapsed().as_secs_f64(),
        }),
        warnings,
    };
    arguments.output.print_unless(files::is_dash(out), &report)
}

fn about_keys(keys: &[Key]) -> Vec<String> {
    let mut warnings = Vec::new();
    for Key { algorithm, role, .. } in keys {
        let is_alone = |is_of_keys| {
            keys.iter()
                .all(|key| key.algorithm.number != algorithm.number || !key.role.signs(is_of_keys))
        };
        let doubts = [
            (
                algorithm.prefix.is_some(),
                "has no IANA number and uses 253, which other validators treat as insecure",
            ),
            (algorithm.status == Status::Deprecated, "is deprecated"),
            (
                is_alone(!role.signs(true)),
                "signs only a part of the zone, which RFC 4035 §2.2 forbids and some checkers refuse",
            ),
        ];
        let doubts = doubts
            .into_iter()
            .filter(|doubt| doubt.0)
            .map(|doubt| format!("{} {}", algorithm.name, doubt.1));
        warnings.extend(Vec::from_iter(doubts.filter(|doubt| !warnings.contains(doubt))));
    }
    warnings
}
