//! Profiles that wait on disk, compressed, in files without a name. Even a killed process leaves none.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dnsgauge_profile::{Histogram, Profile};
use serde::de::DeserializeOwned;

use crate::error::Error;

/// Profiles share files, since one each would pass the usual limit on open files. A file's space
/// is free again once all its Profiles are dropped, which happens roughly in order.
const FILE_BYTES: u64 = 32 << 20;

/// Writes Profiles, one after another.
pub struct Spool {
    file: Arc<File>,
    length: u64,
}

/// A Profile on disk.
#[derive(Clone)]
pub struct Spooled {
    file: Arc<File>,
    offset: u64,
    length: usize,
}

/// Many systems keep /tmp in memory, and /var/tmp is meant for what is large (file-hierarchy(7)).
fn folder() -> PathBuf {
    let on_disk = Path::new("/var/tmp");
    match std::env::var_os("TMPDIR").filter(|it| !it.is_empty()) {
        Some(chosen) => chosen.into(),
        None if nix::unistd::access(on_disk, nix::unistd::AccessFlags::W_OK).is_ok() => {
            on_disk.into()
        }
        None => "/tmp".into(),
    }
}

fn failed(error: io::Error) -> Error {
    let fault = format!(
        "the window's intervals cannot be kept here ({}); make room, or set TMPDIR to another folder",
        error.kind()
    );
    Error::about(&folder(), fault)
}

impl Spool {
    pub fn new() -> Result<Self, Error> {
        Ok(Self { file: tempfile::tempfile_in(folder()).map_err(failed)?.into(), length: 0 })
    }

    pub fn store(&mut self, profile: Profile) -> Result<Spooled, Error> {
        if self.length >= FILE_BYTES {
            *self = Self::new()?;
        }
        let bytes = compress(profile).map_err(failed)?;
        self.file.write_all_at(&bytes, self.length).map_err(failed)?;
        let stored = Spooled { file: self.file.clone(), offset: self.length, length: bytes.len() };
        self.length += bytes.len() as u64;
        Ok(stored)
    }
}

/// The first line has the Profile without its stretches and response layouts, and the number of
/// stretches. Each of those then has a line, and each layout after them. They are most of a large
/// Profile, and this lets them be added to a sum one by one.
fn compress(mut profile: Profile) -> io::Result<Vec<u8>> {
    let layouts = std::mem::take(&mut profile.layouts);
    let stretches = profile.service.trace.take_stretches();
    let mut lines = BufWriter::new(zstd::Encoder::new(Vec::new(), 1)?);
    serde_json::to_writer(&mut lines, &(profile, stretches.len()))?;
    for stretch in stretches {
        lines.write_all(b"\n")?;
        serde_json::to_writer(&mut lines, &stretch)?;
    }
    for row in layouts.iter() {
        lines.write_all(b"\n")?;
        serde_json::to_writer(&mut lines, &row)?;
    }
    lines.into_inner()?.finish()
}

impl Spooled {
    /// Merges it into the sum so far, without ever holding all of it in memory.
    pub fn add_to(&self, sum: Option<Profile>) -> Result<Profile, Error> {
        let mut bytes = vec![0; self.length];
        self.file.read_exact_at(&mut bytes, self.offset).map_err(failed)?;
        let text = zstd::Decoder::with_buffer(&bytes[..]).map_err(failed)?;
        let mut lines = BufReader::new(text).lines();
        let (head, stretches): (Profile, usize) = parse(lines.next().unwrap_or(Ok(String::new())))?;
        let (mut sum, unmerged) = match sum {
            None => (Profile { layouts: Histogram::small(), ..head }, None),
            Some(sum) => (sum, Some(head)),
        };
        for line in lines.by_ref().take(stretches) {
            sum.service.trace.add(parse(line)?);
        }
        for line in lines {
            let (layout, tally) = parse(line)?;
            sum.layouts.add(&layout, tally);
        }
        // Those go first, as merging the rest may change what they refer to.
        if let Some(head) = unmerged {
            sum.merge(&head)
                .map_err(|error| Error::Input("the window".into(), error.to_string()))?;
        }
        Ok(sum)
    }
}

fn parse<T: DeserializeOwned>(line: io::Result<String>) -> Result<T, Error> {
    line.and_then(|line| Ok(serde_json::from_str(&line)?)).map_err(failed)
}
