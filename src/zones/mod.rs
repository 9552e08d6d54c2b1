//! Zone files and folders of keys.

mod key_choice;
pub mod key_files;
mod key_folder;
mod sk_folder;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dnsgauge_wire::{Name, Record};
use dnsgauge_zone::Zone;
use dnsgauge_zone::text::{Includes, check_transfer, read_records};

pub use self::key_choice::Chosen;
pub use self::key_folder::KeyFolder;
pub use self::sk_folder::{SkFile, SkFolder};
use crate::cli::progress::{Bar, during};
use crate::error::{Error, Failure};
use crate::inputs;

const MAX_FILE_MIB: u64 = 8192;

/// Seconds since 1970, as DNSSEC counts them.
pub fn now() -> u32 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32)
}

/// Reads a zone, with what was odd about it.
pub fn load(path: &Path, origin: Option<Name<'_>>) -> Result<(Zone, Vec<String>), Error> {
    let records = Files::new(path, read_whole_zone).records(path, origin, None)?;
    during("sorting the zone", || Zone::new(records, origin))
        .map_err(|error| Failure::about(path, error))
}

/// Reads the records of a file that need be no zone. Those before any TTL get `ttl`.
pub fn load_records(
    path: &Path,
    origin: Option<Name<'_>>,
    ttl: Option<u32>,
) -> Result<Vec<Record>, Error> {
    Files::new(path, read).records(path, origin, ttl)
}

fn read_whole_zone(path: &Path) -> Result<Vec<u8>, Error> {
    let text = read(path)?;
    check_transfer(&text).map_err(|fault| Failure::about(path, fault))?;
    Ok(text)
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let (mut text, mut bytes) = (inputs::text(path)?.take((MAX_FILE_MIB << 20) + 1), Vec::new());
    // In parts, so that endless binary data is refused at its start.
    loop {
        let start = bytes.len();
        let count = text.by_ref().take(1 << 20).read_to_end(&mut bytes);
        if count.map_err(|error| Failure::Open(path.into(), error))? == 0
            || bytes[start..].contains(&0)
        {
            break;
        }
    }
    if text.limit() == 0 {
        Err(Failure::TooLarge(path.into(), MAX_FILE_MIB).into())
    } else {
        Ok(bytes)
    }
}

type ReadFile = fn(&Path) -> Result<Vec<u8>, Error>;

/// A file and those that it includes.
struct Files {
    /// The real path of each file that was opened, with its name in messages.
    opened: Vec<(PathBuf, String)>,
    read: ReadFile,
    bar: Bar,
}

impl Files {
    fn new(path: &Path, read: ReadFile) -> Self {
        let first =
            (path.canonicalize().unwrap_or(path.into()), crate::profile::input(path).name());
        Self { opened: vec![first], read, bar: Bar::new() }
    }

    fn records(
        mut self,
        path: &Path,
        origin: Option<Name<'_>>,
        ttl: Option<u32>,
    ) -> Result<Vec<Record>, Error> {
        let (name, text) = (self.opened[0].1.clone(), (self.read)(path)?);
        Ok(read_records(&name, &text, origin, ttl, &mut self).map_err(Failure::ZoneText)?)
    }
}

impl Includes for Files {
    /// Looks beside the including file, then beside the first one, then in the working folder.
    fn open(&mut self, parent: &str, path: &str) -> Result<(String, Vec<u8>), String> {
        let beside = |file: &str| Path::new(file).parent().unwrap_or(Path::new("")).join(path);
        let places = [beside(parent), beside(&self.opened[0].1), Path::new(".").join(path)];
        let found = places.into_iter().find(|place| place.is_file());
        let found = found
            .ok_or("is no file beside this one, or in the working folder; correct the path")?;
        let real = found.canonicalize().unwrap_or(found.clone());
        let known = self.opened.iter().find(|file| file.0 == real).map(|file| file.1.clone());
        let name = known.unwrap_or_else(|| {
            self.opened.push((real.clone(), found.display().to_string()));
            found.display().to_string()
        });
        Ok((name, (self.read)(&real).map_err(|error| format!("cannot be included: {error}"))?))
    }

    fn progress(&mut self, done: usize, total: usize) {
        self.bar.share("reading the zone", done, total);
    }
}
