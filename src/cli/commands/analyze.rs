//! `dnsgauge analyze`

use std::path::PathBuf;

use clap::Args;
use dnsgauge::NameBuf;
use dnsgauge_files as files;

use crate::error::Error;
use crate::flags::adoption::SweepFlag;
use crate::flags::forecast::ForecastFlags;
use crate::hints;
use crate::output::FullOutput;

#[derive(Args)]
pub struct Arguments {
    /// Captures (pcap, pcapng, dnstap or C-DNS; plain, gzip, zstd, xz, bzip2 or lz4), folders of them,
    /// saved Profiles, RSSAC002 statistics with --zone, or - for standard input
    #[arg(value_name = "INPUT", required_unless_present = "demo")]
    inputs: Vec<PathBuf>,
    /// Analyse built-in lab traffic instead
    #[arg(long, conflicts_with = "inputs")]
    demo: bool,
    /// Treat each file as a separate capture, such as one from each site, and add up their rates
    #[arg(long, conflicts_with = "demo")]
    independent: bool,
    /// A signed zone that the authoritative service answers for. It explains RSSAC002 statistics, and
    /// supplies the records that a capture lacks; repeatable
    #[arg(long = "zone", value_name = "FILE", conflicts_with = "demo")]
    zones: Vec<PathBuf>,
    /// The name of that zone, if its file has relative names before any $ORIGIN
    #[arg(long, value_name = "NAME", requires = "zones")]
    origin: Option<NameBuf>,
    #[command(flatten)]
    sweep: SweepFlag,
    #[command(flatten)]
    forecast: ForecastFlags,
    /// Save a Profile, which `analyze` and `merge` read in place of the captures
    #[arg(long, value_name = "PROFILE", help_heading = "Output")]
    save: Option<PathBuf>,
    #[command(flatten)]
    output: FullOutput,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    crate::memory::prepare_for_analysis(arguments.independent);
    if arguments.sweep.is_given() {
        crate::memory::avoid_huge_pages();
    }
    let analyzer = arguments.sweep.apply(arguments.forecast.analyzer()?)?;
    let analyzer = if arguments.independent { analyzer.independent() } else { analyzer };
    let save = arguments.save.as_deref();
    let shows_all_software = save.is_some() || arguments.output.is_complete();
    let analyzer = if shows_all_software { analyzer } else { analyzer.named_resolver_only() };
    save.iter().try_for_each(|save| files::allow_adding_to_profile(save, &arguments.inputs))?;
    save.iter().try_for_each(|save| files::check_sum_is_elsewhere(save, &arguments.inputs))?;
    arguments.output.check(&arguments.inputs, save)?;
    let origin = arguments.origin.as_ref().map(NameBuf::name);
    let analyzer =
        arguments.zones.iter().try_fold(analyzer, |it, zone| it.zone_at(zone, origin))?;

    let profile =
        if arguments.demo { analyzer.read_demo()? } else { analyzer.read(&arguments.inputs)? };
    // The process ends next, and freeing each response layout would only delay that.
    let profile = std::mem::ManuallyDrop::new(profile);
    if let Some(path) = save {
        profile.save(path)?;
    }
    if arguments.sweep.is_given() {
        crate::memory::keep_freed_tables();
    }
    // A report is passed on, so it leaves out the folders of the machine that made it.
    let names = arguments.inputs.iter().filter(|it| it.as_os_str() != "-");
    let names = names.filter_map(|it| Some(it.file_name()?.to_string_lossy().into_owned()));
    arguments.output.print(&hints::report(&analyzer.analyze(&profile)?.of_files(names)), save)
}
