//! `dnsgauge zone forecast`

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use dnsgauge::{Analyzer, NameBuf, SignerSoftware, ZoneSettings};

use super::flags::DenialFlags;
use super::key_urls::KeyUrls;
use crate::error::{Error, Status};
use crate::flags::forecast::UserAlgorithms;
use crate::flags::values::{number_from, period};
use crate::hints;
use crate::output::FullOutput;

#[derive(Args)]
pub struct Arguments {
    /// Zone files, plain or compressed, or folders of them, or - for standard input
    #[arg(value_name = "FILE|FOLDER", required = true)]
    zones: Vec<PathBuf>,
    /// The zone's name, if one file has relative names before any $ORIGIN [default: with several
    /// files or a folder, what each file's name says]
    #[arg(long, value_name = "NAME")]
    origin: Option<NameBuf>,
    /// A plan to forecast; `current` is the zone with its own keys and its own NSEC or NSEC3; repeatable
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    /// The plan that an algorithm rollover starts from [default: the zone's own, or ecdsap256]
    #[arg(long, value_name = "PLAN")]
    from: Option<String>,
    #[command(flatten)]
    denial: DenialFlags,
    /// The largest response over UDP
    #[arg(long, value_name = "BYTES", default_value_t = 1232, value_parser = value_parser!(u16).range(512..))]
    udp_limit: u16,
    /// The authoritative server, with its default settings: nsd, knot, bind or pdns [default: one
    /// with minimal responses]
    #[arg(long, value_name = "NAME[:VERSION]")]
    server: Option<String>,
    /// The machine whose costs are used [default: reference, and `here` with --measure]
    #[arg(long, value_name = "NAME|FILE|here")]
    host: Option<PathBuf>,
    /// The program that signs [default: bind, and dnsgauge with --measure]
    #[arg(long, value_enum, ignore_case = true)]
    signer: Option<SignerName>,
    /// How many cores sign [default: 1, and all of this machine's with --measure]
    #[arg(long, value_name = "N", value_parser = number_from(0.001..=1e6))]
    cores: Option<f64>,
    /// Also sign for real on all cores, in memory, and time it
    #[arg(long)]
    measure: bool,
    #[command(flatten)]
    urls: KeyUrls,
    /// For an oob: plan, how many validating resolvers ask for the zone
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    resolvers: u32,
    /// For an oob: plan, how long each resolver keeps a key before it restarts or the key is rolled
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = period)]
    key_kept: u32,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    output: FullOutput,
}

#[derive(Clone, Copy, ValueEnum)]
enum SignerName {
    Bind,
    Knot,
    Opendnssec,
    Dnsgauge,
}

pub fn run(arguments: Arguments) -> Result<Status, Error> {
    let mut analyzer = arguments.algorithms.with_plans(&arguments.plans)?;
    analyzer = analyzer.udp_limit(arguments.udp_limit.into())?;
    analyzer = arguments.server.as_deref().into_iter().try_fold(analyzer, Analyzer::server)?;
    analyzer = arguments.host.iter().try_fold(analyzer, Analyzer::host)?;
    analyzer = arguments.cores.into_iter().try_fold(analyzer, Analyzer::cores)?;
    let settings = ZoneSettings {
        origin: arguments.origin,
        rollover_from: arguments.from,
        denial: arguments.denial.denial(),
        signer: arguments.signer.map(|signer| match signer {
            SignerName::Bind => SignerSoftware::Bind,
            SignerName::Knot => SignerSoftware::Knot,
            SignerName::Opendnssec => SignerSoftware::OpenDnssec,
            SignerName::Dnsgauge => SignerSoftware::Dnsgauge,
        }),
        measure: arguments.measure,
        key_locations: arguments.urls.given()?.map(|it| it.folders).unwrap_or_default(),
        resolvers: arguments.resolvers,
        key_kept_seconds: arguments.key_kept,
    };
    arguments.output.check(&arguments.zones, None)?;
    // Huge pages would add a third to the memory of a large zone, and save no time.
    crate::memory::avoid_huge_pages();
    if let [file] = &arguments.zones[..]
        && (dnsgauge_files::is_dash(file) || !file.is_dir())
    {
        crate::memory::return_freed_tables_at_once();
        let forecast = analyzer.forecast_zone(file, &settings)?;
        arguments.output.print(&hints::report(&forecast), None)?;
        return Ok(Status::Done);
    }
    let zones = analyzer.forecast_zones(&arguments.zones, &settings)?;
    arguments.output.print(&hints::report(&zones), None)?;
    Ok(if zones.unreadable.is_empty() { Status::Done } else { Status::CheckFailed })
}
