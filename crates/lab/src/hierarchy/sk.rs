//! The keys of the zones that have SK-DNSSEC.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use dnsgauge_algorithms::Plan;
use dnsgauge_net::sockets::fill_random;
use dnsgauge_sk::{BootstrapKey, Keyring, MasterKey, StoredKey, Suite};

use super::zones::Hierarchy;
use crate::LabError;
use crate::error::Doing;

impl Hierarchy {
    /// Makes and writes the keys of the zones that use SK-DNSSEC, and marks those zones as
    /// unsigned.
    pub(super) fn make_sk_keys(
        &mut self,
        plan: &Plan,
        suite: Suite,
        folder: &Path,
    ) -> Result<Keyring, LabError> {
        let (mut keyring, failed) =
            (Keyring::default(), || LabError::CannotMake("an SK-DNSSEC key"));
        for at in 0..self.zones.len() {
            let Some((origin, draft)) = self.zones.get_index(at) else { continue };
            if draft.denial.is_none() || !plan.is_symmetric_at(origin.name().labels()) {
                continue;
            }
            let parent =
                origin.name().parent().and_then(|it| self.zones.get_index(self.closest(it)?));
            let mut keys = vec![StoredKey::Master(MasterKey::generate(
                origin.name(),
                suite,
                0,
                0,
                fill_random,
            ))];
            if parent.is_none_or(|parent| !plan.is_symmetric_at(parent.0.name().labels())) {
                keys.push(StoredKey::Bootstrap(
                    BootstrapKey::generate(origin.clone(), suite).ok_or_else(failed)?,
                ));
            }
            // An island of security has no link to its parent, and so no use for keys.
            for (number, key) in keys.into_iter().filter(|_| draft.has_ds).enumerate() {
                let file = folder.join(format!("{}.{number}.sk", self.file_name(origin)));
                let text = key.to_text().ok_or_else(failed)?;
                let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(file);
                file.and_then(|mut it| it.write_all(text.as_bytes())).doing("write its keys")?;
                keyring.add(key).map_err(|_| failed())?;
            }
            self.zones[at].denial = None;
        }
        Ok(keyring)
    }
}
