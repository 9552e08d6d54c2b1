//! Every input of an export is read twice, and a pipe cannot be.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dnsgauge_capture::Input;
use dnsgauge_files::{self as files, FileError, UnnamedFile};

use crate::{Error, Monitor, Source};

/// A cancellation is noticed after this many bytes of a pipe.
const BLOCK_BYTES: u64 = 1 << 16;

/// The inputs at these paths, with a copy in place of each pipe. The copies must outlive them.
pub fn readable_twice(
    paths: &[PathBuf],
    monitor: &Monitor,
) -> Result<(Vec<Input>, Vec<UnnamedFile>), Error> {
    let (mut inputs, mut copies) = (Vec::new(), Vec::new());
    for path in paths {
        let input = Input::from(Source::from(path));
        if !files::is_dash(path) && (path.is_file() || path.is_dir()) {
            inputs.push(input);
            continue;
        }
        let copy = copy(path, monitor).map_err(|error| FileError::Read(path.clone(), error))?;
        monitor.check()?;
        inputs.push(Input::Copy(input.name(), copy.path().into()));
        copies.push(copy);
    }
    Ok((inputs, copies))
}

fn copy(path: &Path, monitor: &Monitor) -> io::Result<UnnamedFile> {
    let mut pipe: Box<dyn Read> =
        if files::is_dash(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut copy = UnnamedFile::new()?;
    while !monitor.is_cancelled()
        && io::copy(&mut pipe.by_ref().take(BLOCK_BYTES), &mut copy)? == BLOCK_BYTES
    {}
    Ok(copy)
}
