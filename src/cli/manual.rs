//! `dnsgauge completions` and `dnsgauge man`

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Arguments;
use crate::error::{Error, Failure};
use crate::files;

pub fn completions(shell: Shell) -> Result<(), Error> {
    // The library panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "dnsgauge", &mut script);
    files::write("-".as_ref(), |out| out.write_all(&script))
}

pub fn pages(folder: &Path) -> Result<(), Error> {
    let written = std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder));
    written.map_err(|error| Failure::Write(folder.into(), error).into())
}
