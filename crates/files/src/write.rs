//! Writing a file whole or not at all, and never over one that must be kept.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use dnsgauge_capture::{Input, is_capture};

use crate::error::FileError;
use crate::file_id::FileId;
use crate::paths::{is_dash, resolve};
use crate::replacement::Replacement;
use crate::{interrupts, ledger, private_keys};

/// Fails now if writing to `path` would fail later, so that no long work is lost.
///
/// From then on, the command also fails as soon as it opens that file as an input.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    Target::of(path, false).and_then(|_| ledger::note_output(path))
}

/// Like [`check_writable`], for a capture, which may replace an earlier one.
pub fn check_capture_writable(path: &Path) -> Result<(), FileError> {
    Target::of(path, true).and_then(|_| ledger::note_output(path))
}

/// Fails if one of `outputs` would replace `input`, before that is opened.
pub fn check_not_input<'a>(
    outputs: impl IntoIterator<Item = &'a Path>,
    input: &Path,
) -> Result<(), FileError> {
    outputs.into_iter().try_for_each(ledger::note_output)?;
    ledger::note_input(input)
}

/// Writes a file, which keeps the owner, group and mode of any that it replaces. `-` is standard
/// output.
pub fn write(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    write_to(Target::of(path, false)?, path, contents)
}

/// Writes a capture, which may replace an earlier one.
pub fn write_capture(path: &Path, capture: &[u8]) -> Result<(), FileError> {
    write_to(Target::of(path, true)?, path, |file| file.write_all(capture))
}

/// Writes a file that does not exist yet, with these permissions from its start.
#[cfg(unix)]
pub fn write_new(path: &Path, text: &str, mode: u32) -> Result<(), FileError> {
    write_all_new(&[(path, text, mode)])
}

/// Like [`write_new`], for files that belong together: either all are written or none is.
#[cfg(unix)]
pub fn write_all_new(files: &[(&Path, &str, u32)]) -> Result<(), FileError> {
    use std::os::unix::fs::OpenOptionsExt;

    interrupts::postpone_in_this_thread(|| {
        let mut created = Vec::new();
        let result = files.iter().try_for_each(|&(path, text, mode)| {
            let opened = File::options().write(true).create_new(true).mode(mode).open(path);
            let written = opened.and_then(|mut file| {
                created.push(path);
                file.write_all(text.as_bytes()).and_then(|()| file.sync_all())
            });
            written.map_err(|error| FileError::Write(path.into(), error))
        });
        result.inspect_err(|_| created.iter().for_each(|path| _ = fs::remove_file(path)))
    })
}

fn write_to(
    target: Target,
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    let buffered = |output: &mut dyn Write| {
        let mut output = BufWriter::new(output);
        contents(&mut output).and_then(|()| output.flush())
    };
    let result = match target {
        Target::Stdout => buffered(&mut io::stdout().lock()),
        Target::Device => File::create(path).and_then(|mut device| buffered(&mut device)),
        Target::File(mut replacement) => {
            buffered(replacement.file()).and_then(|()| replacement.put_in_place())
        }
    };
    match result {
        // The reader closed the pipe early, as `head` does, which is no failure.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| FileError::Write(path.into(), error)),
    }
}

enum Target {
    Stdout,
    /// A pipe or a device, which must not be replaced.
    Device,
    File(Replacement),
}

impl Target {
    fn of(path: &Path, is_for_capture: bool) -> Result<Self, FileError> {
        let failed = |error| FileError::Write(path.into(), error);
        let would_destroy = |what| Err(FileError::WouldDestroy(path.into(), what));
        let existing = fs::metadata(path).ok().filter(|_| !is_dash(path));
        if existing.as_ref().is_some_and(fs::Metadata::is_file) {
            match private_keys::is_in_file(path) {
                Ok(false) => {}
                Ok(true) => return would_destroy("a private key"),
                Err(_) => {
                    return would_destroy("a file that cannot be read, and may be a private key");
                }
            }
            if !is_for_capture && is_capture(&Input::Path(path.into())) {
                return would_destroy("a capture");
            }
        }
        ledger::check_not_read(path)?;
        // Replacing the file behind /dev/stdout would undo the shell's `>>`.
        let is_stdout = || {
            (path.starts_with("/dev") || path.starts_with("/proc"))
                && FileId::of(path).is_some_and(|id| Some(id) == FileId::of_output("-".as_ref()))
        };
        match existing {
            _ if is_dash(path) || is_stdout() => Ok(Self::Stdout),
            Some(metadata) if metadata.is_dir() => Err(failed(io::ErrorKind::IsADirectory.into())),
            Some(metadata) if !metadata.is_file() => Ok(Self::Device),
            _ => {
                let replacement =
                    Replacement::new(resolve(path).map_err(failed)?).map_err(failed)?;
                replacement
                    .copy_permissions()
                    .map_err(|error| FileError::Permissions(path.into(), error))?;
                Ok(Self::File(replacement))
            }
        }
    }
}
