//! `dnsgauge merge`

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use dnsgauge::Analyzer;
use dnsgauge_files as files;

use crate::error::Error;
use crate::output::tell;
use crate::progress::monitor;

#[derive(Args)]
pub struct Arguments {
    /// Profiles that `analyze --save` or `merge` wrote
    #[arg(value_name = "PROFILE", required = true)]
    profiles: Vec<PathBuf>,
    /// Where to write the merged Profile; this may be one of the inputs
    #[arg(short, long, value_name = "PROFILE")]
    output: PathBuf,
    /// Treat Profiles of the same address as different servers, such as anycast sites, unless one starts
    /// where another ends
    #[arg(long)]
    independent: bool,
}

pub fn run(Arguments { profiles, output, independent }: Arguments) -> Result<(), Error> {
    files::allow_adding_to_profile(&output, &profiles)?;
    files::check_writable(&output)?;
    let mut seen = HashSet::new();
    for path in
        profiles.iter().filter(|path| path.canonicalize().is_ok_and(|path| !seen.insert(path)))
    {
        tell("warning", &format!("{}: it was given twice, and is counted twice", path.display()));
    }
    let analyzer = Analyzer::new().monitor(monitor());
    let analyzer = if independent { analyzer.independent() } else { analyzer };
    Ok(analyzer.merge_profiles(&profiles)?.save(output)?)
}
