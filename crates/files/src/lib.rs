//! Reading small text files, and writing any file whole or not at all.
//!
//! Every output of every command goes through this crate, which never replaces a file that the
//! command reads, a private key or a capture.

mod error;
mod file_id;
#[cfg(all(unix, feature = "signals"))]
mod interrupts;
mod ledger;
mod permissions;
mod private_keys;
mod replacement;
mod scratch;

#[cfg(not(all(unix, feature = "signals")))]
mod interrupts {
    pub use self::postpone as postpone_in_this_thread;

    pub fn postpone<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
}

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use dnsgauge_algorithms::decode_text;
use dnsgauge_traffic::{Input, is_capture};

pub use self::error::FileError;
use self::file_id::FileId;
#[cfg(all(unix, feature = "signals"))]
pub use self::interrupts::is_ignored;
pub use self::ledger::{
    allow_adding_to_profile, check_sum_is_elsewhere, note_input, note_traffic, start_command,
};
use self::replacement::Replacement;
pub use self::scratch::UnnamedFile;

/// Reads a text file of at most `limit_mib`. `-` is standard input.
pub fn read_text(path: &Path, limit_mib: u64) -> Result<String, FileError> {
    note_input(path)?;
    match is_dash(path) {
        true => read_text_from(path, io::stdin(), limit_mib),
        false => {
            let file = File::open(path).map_err(|error| FileError::Read(path.into(), error))?;
            read_text_from(path, file, limit_mib)
        }
    }
}

/// Like [`read_text`], for a file that is open already.
pub fn read_text_from(path: &Path, source: impl Read, limit_mib: u64) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    let result = source.take((limit_mib << 20) + 1).read_to_end(&mut bytes);
    if result.map_err(|error| FileError::Read(path.into(), error))? as u64 > limit_mib << 20 {
        return Err(FileError::TooLarge(path.into(), limit_mib));
    }
    Ok(decode_text(&bytes))
}

/// Whether a path stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name of a file without its folder and its extension.
pub fn stem(path: &Path) -> Option<String> {
    Some(path.file_stem().filter(|_| !is_dash(path))?.to_string_lossy().into_owned())
}

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    if is_dash(a) || is_dash(b) {
        return false;
    }
    match (FileId::of(a), FileId::of(b)) {
        (Some(a), Some(b)) => a == b,
        _ => resolve(a).ok() == resolve(b).ok(),
    }
}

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
    note_input(input)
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

/// A path without symbolic links. The file need not exist.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| {
        let path = std::path::absolute(path)?;
        let folder = path.parent().and_then(|folder| fs::canonicalize(folder).ok());
        Ok(folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)))
    })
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
