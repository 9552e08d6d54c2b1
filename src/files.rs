//! Reading small text files, and writing any file whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use dnsgauge_algorithms::decode_text;
use dnsgauge_traffic::{Input, is_capture};
use tempfile::NamedTempFile;

use crate::error::{Error, Failure};

/// Reads a text file of at most `limit_mib`, in any usual encoding. `-` is standard input.
pub fn read_text(path: &Path, limit_mib: u64) -> Result<String, Error> {
    match is_dash(path) {
        true => read_text_from(path, io::stdin(), limit_mib),
        false => {
            let file = File::open(path).map_err(|error| Failure::Open(path.into(), error))?;
            read_text_from(path, file, limit_mib)
        }
    }
}

/// The same, for a file that is open already.
pub fn read_text_from(path: &Path, source: impl Read, limit_mib: u64) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let result = source.take((limit_mib << 20) + 1).read_to_end(&mut bytes);
    if result.map_err(|error| Failure::Open(path.into(), error))? as u64 > limit_mib << 20 {
        return Err(Failure::TooLarge(path.into(), limit_mib).into());
    }
    Ok(decode_text(&bytes))
}

/// Whether a path stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name of a file without its folder and its ending.
pub fn stem(path: &Path) -> Option<String> {
    Some(path.file_stem().filter(|_| !is_dash(path))?.to_string_lossy().into_owned())
}

/// Fails now if writing to `path` would fail later, so that no long work is lost.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    Target::of(path, false).map(drop)
}

/// The same for a capture, which may replace an earlier one.
pub fn check_capture_writable(path: &Path) -> Result<(), Error> {
    Target::of(path, true).map(drop)
}

/// Fails if one of `outputs` would replace `input`.
pub fn check_not_input<'a>(
    outputs: impl IntoIterator<Item = &'a Path>,
    input: &Path,
) -> Result<(), Error> {
    match outputs.into_iter().find(|output| is_same_file(input, output)) {
        Some(output) => Err(Failure::WouldDestroy(output.into(), "an input").into()),
        None => Ok(()),
    }
}

/// Writes a file through a temporary one beside it. `-` is standard output.
pub fn write(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    write_to(Target::of(path, false)?, path, contents)
}

/// Writes a file that does not exist yet, with these permissions from its start.
pub fn write_new(path: &Path, text: &str, mode: u32) -> Result<(), Error> {
    let opened = OpenOptions::new().write(true).create_new(true).mode(mode).open(path);
    let written = opened.and_then(|mut file| {
        let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
        written.inspect_err(|_| _ = fs::remove_file(path))
    });
    written.map_err(|error| Failure::Write(path.into(), error).into())
}

/// Writes a capture, which may replace an earlier one.
pub fn write_capture(path: &Path, capture: &[u8]) -> Result<(), Error> {
    write_to(Target::of(path, true)?, path, |file| file.write_all(capture))
}

fn write_to(
    target: Target,
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let buffered = |output: &mut dyn Write| {
        let mut output = BufWriter::new(output);
        contents(&mut output).and_then(|()| output.flush())
    };
    let result = match target {
        Target::Stdout => buffered(&mut io::stdout().lock()),
        Target::Device => File::create(path).and_then(|mut device| buffered(&mut device)),
        Target::File(mut temporary, path) => buffered(&mut temporary)
            .and_then(|()| temporary.as_file().sync_all())
            .and_then(|()| Ok(temporary.persist(path).map(drop)?)),
    };
    match result {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| Failure::Write(path.into(), error).into()),
    }
}

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    !is_dash(a) && resolved(a) == resolved(b)
}

enum Target {
    Stdout,
    /// A pipe or a device, which must not be replaced.
    Device,
    File(NamedTempFile, PathBuf),
}

impl Target {
    fn of(path: &Path, is_for_capture: bool) -> Result<Self, Error> {
        let failed = |error| Error::from(Failure::Write(path.into(), error));
        let existing = fs::metadata(path).ok();
        match &existing {
            _ if is_dash(path) => return Ok(Self::Stdout),
            Some(metadata) if metadata.is_dir() => {
                return Err(failed(io::ErrorKind::IsADirectory.into()));
            }
            Some(metadata) if !metadata.is_file() => return Ok(Self::Device),
            Some(_) if !is_for_capture && is_capture(&Input::Path(path.into())) => {
                return Err(Failure::WouldDestroy(path.into(), "a capture").into());
            }
            _ => {}
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failed)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".dnsgauge-");
        match existing {
            Some(metadata) => _ = builder.permissions(metadata.permissions()),
            #[cfg(unix)]
            None => _ = builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666)),
            #[cfg(not(unix))]
            None => {}
        }
        let temporary = builder.tempfile_in(path.parent().unwrap_or(&path));
        // The kind alone, as the message would name the temporary file.
        Ok(Self::File(temporary.map_err(|error| failed(error.kind().into()))?, path))
    }
}
