//! The one check of who can read a private key.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use nix::unistd::geteuid;

use crate::output::tell;

const GROUP_MAY_READ: u32 = 0o040;
const ALL_MAY_READ: u32 = 0o004;

/// A warning, if others can read the file of a secret.
///
/// The key still loads: refusing it would take a service down, and would not make it secret again.
pub fn exposure(path: &Path) -> Option<String> {
    let file = std::fs::metadata(path).ok().filter(|it| it.is_file())?;
    let readers = other_readers(file.mode(), file.uid() == geteuid().as_raw())?;
    Some(format!(
        "{}: {readers} can read this secret (mode {:03o}); run `chmod 600` on it, and replace the key if it may have been read",
        path.display(),
        file.mode() & 0o777
    ))
}

/// Gives that warning on standard error, once however often the file is read.
pub fn warn_if_exposed(path: &Path) {
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if let Some(warning) = exposure(path)
        && GIVEN.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone())
    {
        tell("warning", &warning);
    }
}

/// A group is the usual way to let a service read a key that root owns, so it counts only for a
/// file of our own.
fn other_readers(mode: u32, is_ours: bool) -> Option<&'static str> {
    if mode & ALL_MAY_READ != 0 {
        Some("every user")
    } else if mode & GROUP_MAY_READ != 0 && is_ours {
        Some("its group")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_may_lend_us_a_key_and_nobody_else_may_read_one() {
        let cases = [(0o600, true), (0o640, false), (0o640, true), (0o604, false)];
        let found = cases.map(|(mode, is_ours)| other_readers(mode, is_ours));
        assert_eq!(found, [None, None, Some("its group"), Some("every user")]);
    }
}
