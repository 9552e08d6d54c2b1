//! `dnsgauge completions` and `dnsgauge man`

use std::path::Path;

use clap::Command;
use clap_complete::Shell;
use dnsgauge_files::{self as files, FileError};

use crate::error::Error;

pub fn completions(mut program: Command, shell: Shell) -> Result<(), Error> {
    // clap_complete panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, "dnsgauge", &mut script);
    Ok(files::write("-".as_ref(), |out| out.write_all(&script))?)
}

pub fn pages(program: Command, folder: &Path) -> Result<(), Error> {
    std::fs::create_dir_all(folder).map_err(|error| FileError::Write(folder.into(), error))?;
    let mut root = program.disable_help_subcommand(true);
    root.build();
    let mut commands = vec![root];
    while let Some(command) = commands.pop() {
        commands.extend(command.get_subcommands().filter(|it| !it.is_hide_set()).cloned());
        let page = clap_mangen::Man::new(command);
        files::write(&folder.join(page.get_filename()), |out| page.render(out))?;
    }
    Ok(())
}
