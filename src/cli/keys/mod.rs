//! Folders of keys, and the zone files that they sign.

mod choice;
mod folder;
pub mod key_files;
pub mod permissions;
mod sk_folder;

use std::path::Path;
use std::time::SystemTime;

use dnsgauge::ZoneFile;
use dnsgauge_wire::Name;
use dnsgauge_zone::Zone;

pub use self::choice::Chosen;
pub use self::folder::KeyFolder;
pub use self::sk_folder::{SkFile, SkFolder};
use crate::error::Error;
use crate::progress::monitor;

/// Seconds since 1970, as DNSSEC counts them.
pub fn now() -> u32 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32)
}

/// Reads a zone under a progress bar, and returns it with the text of its warnings.
pub fn load_zone(path: &Path, origin: Option<Name<'_>>) -> Result<(Zone, Vec<String>), Error> {
    let file = ZoneFile::read(path, origin, &monitor())?;
    Ok((file.zone, file.warnings.iter().map(ToString::to_string).collect()))
}
