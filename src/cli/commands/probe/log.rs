//! The file that a campaign appends to.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use dnsgauge_files::FileError;
use dnsgauge_probe::LOG_START;
use dnsgauge_probe::server::Log;

use crate::error::Error;
use crate::output::tell;

/// Opens the log. Each line is written at once, without a buffer, so a kill loses nothing.
pub fn open(path: &Path, limit_bytes: u64) -> Result<Log, Error> {
    let failed = |error| Error::from(FileError::Write(path.into(), error));
    let mut file = OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o640)
        .open(path)
        .map_err(failed)?;
    let length = file.metadata().map_err(failed)?.len();
    if length > 0 {
        let (mut start, mut last) = (vec![0; LOG_START.len().min(length as usize)], [0]);
        file.read_exact_at(&mut start, 0)
            .and_then(|()| file.read_exact_at(&mut last, length - 1))
            .map_err(failed)?;
        if !LOG_START.as_bytes().starts_with(&start) {
            return Err(Error::about(path, "it is no probe log; give --log another name"));
        } else if length >= limit_bytes {
            return Err(Error::about(
                path,
                "it is as large as --max-log-size; start another, or raise that",
            ));
        } else if last != [b'\n'] {
            // End the line that a crash cut short, so that it does not spoil the next one.
            file.write_all(b"\n").map_err(failed)?;
        }
    }
    let (name, mut had_room) = (path.display().to_string(), true);
    Ok(Box::new(move |text| {
        // The size is checked each time, because logrotate may have emptied it.
        let written = file.metadata().and_then(|it| match it.len() < limit_bytes {
            true => file.write_all(text.as_bytes()),
            false => Err(std::io::Error::other("it is as large as --max-log-size")),
        });
        if let (true, Err(error)) = (std::mem::replace(&mut had_room, written.is_ok()), written) {
            tell("warning", &format!("{name} takes no more events ({error}); make room"));
        }
        had_room
    }))
}
