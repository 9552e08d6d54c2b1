//! The keys of one zone in a folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use dnsgauge_algorithms::{Algorithm, Plan};
use dnsgauge_zone::dnssec::{Dnskey, Key, KeyFiles, Role, Timing, file_prefix};
use dnsgauge_zone::{Name, NameBuf};

use crate::error::{Error, Failure};
use crate::files;

/// UOV's private keys are the largest, at half of this.
const MAX_KEY_MIB: u64 = 1;

pub struct KeyFolder {
    path: PathBuf,
    origin: NameBuf,
    keys: Vec<Stored>,
}

struct Stored {
    files: KeyFiles,
    data: Vec<u8>,
    /// None without a private file, when the key can only be published.
    timing: Option<Timing>,
}

/// The keys that sign, the DNSKEY data of those that are only published, and what was odd.
#[derive(Default)]
pub struct Chosen {
    pub signing: Vec<Key>,
    pub published: Vec<Vec<u8>>,
    /// The file of each of them that is out of band.
    pub files: Vec<Vec<u8>>,
    pub warnings: Vec<String>,
}

impl Stored {
    fn dnskey(&self) -> Option<Dnskey<'_>> {
        Dnskey::new(&self.data)
    }

    /// Whether it is of an algorithm, with any size.
    fn is_like(&self, wanted: &Algorithm) -> bool {
        let found = self.dnskey().and_then(Dnskey::algorithm);
        found.is_some_and(|found| found.is_like(wanted))
    }
}

impl KeyFolder {
    pub fn open(path: &Path, origin: Name<'_>) -> Result<Self, Error> {
        let failed = |error| Error::from(Failure::Open(path.into(), error));
        let entries =
            fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(failed)?;
        let (prefix, mut keys) = (file_prefix(origin).to_ascii_lowercase(), Vec::new());
        let mut names =
            Vec::from_iter(entries.iter().filter_map(|entry| entry.file_name().into_string().ok()));
        names.sort();
        let names = names.iter().filter(|name| name.to_ascii_lowercase().starts_with(&prefix));
        for name in names.filter_map(|name| name.strip_suffix(".key")) {
            let [public, private] =
                ["key", "private"].map(|ending| path.join(format!("{name}.{ending}")));
            let private =
                private.exists().then(|| files::read_text(&private, MAX_KEY_MIB)).transpose()?;
            let has_private = private.is_some();
            let files = KeyFiles {
                name: path.join(name).display().to_string(),
                public: files::read_text(&public, MAX_KEY_MIB)?,
                private: private.unwrap_or_default(),
            };
            let timing =
                has_private.then(|| files.timing()).transpose().map_err(Failure::KeyFile)?;
            keys.push(Stored {
                data: files.dnskey(origin).map_err(Failure::KeyFile)?,
                files,
                timing,
            });
        }
        Ok(Self { path: path.into(), origin: origin.to_buf(), keys })
    }

    /// The tags of its keys.
    pub fn tags(&self) -> Vec<u16> {
        self.keys.iter().filter_map(Stored::dnskey).map(Dnskey::tag).collect()
    }

    /// Writes the two files of a key, and never over others. Returns their name.
    pub fn add(&self, key: &Key, now: u32) -> Result<String, Error> {
        let files = KeyFiles::of(key, self.origin.name(), now)?;
        // The public file comes last, as a key counts only once that is there.
        for (ending, text, mode) in
            [("private", &files.private, 0o600), ("key", &files.public, 0o644)]
        {
            let path = self.path.join(format!("{}.{ending}", files.name));
            files::write_new(&path, text, mode)?;
        }
        Ok(files.name)
    }

    /// The keys of a plan that are active `now`; without a plan, all that are.
    pub fn choose(&self, plan: Option<&Plan>, now: u32) -> Result<Chosen, Error> {
        let active = Vec::from_iter(
            self.keys.iter().filter(|key| key.timing.is_some_and(|it| it.is_active(now))),
        );
        let own_plan = dnsgauge_zone::sizes::plan_of_keys(active.iter().map(|key| &key.data[..]));
        let lacking = |what: String| {
            let remedy = format!(
                "make it with `dnsgauge zone keygen {} --plan PLAN --key-dir` and this folder",
                self.origin
            );
            Failure::about(
                &self.path,
                format!("it holds no active {what} of {}; {remedy}", self.origin),
            )
        };
        let plan = plan.or(own_plan.as_ref()).filter(|plan| !plan.schemes().is_empty());
        let plan = plan.ok_or_else(|| lacking("key with a known algorithm".into()))?;
        let mut chosen = Chosen::default();
        for (role, algorithm) in dnsgauge_zone::dnssec::keys_of(plan) {
            let alike = active.iter().filter(|key| key.is_like(algorithm));
            let flagged = |is_ksk| {
                Vec::from_iter(
                    alike
                        .clone()
                        .filter(|key| key.dnskey().is_some_and(|it| it.is_entry_point() == is_ksk)),
                )
            };
            let mut found = flagged(role != Role::Zsk);
            if found.is_empty() && role == Role::Csk {
                found = flagged(false);
            } else if found.is_empty() {
                return Err(lacking(format!(
                    "{} of {} (for one key that signs everything, the plan is csk={1})",
                    role.name(),
                    algorithm.name
                )));
            }
            let is_exact = |key: &&&Stored| {
                key.dnskey().and_then(Dnskey::algorithm).is_some_and(|it| it.name == algorithm.name)
            };
            if found.iter().any(is_exact) {
                found.retain(is_exact);
            } else if found.is_empty() {
                return Err(lacking(format!("key of {}", algorithm.name)));
            } else {
                chosen.warnings.push(format!(
                    "no {} has the size of {}, so one of another size signs",
                    role.name(),
                    algorithm.name
                ));
            }
            for stored in found {
                chosen
                    .signing
                    .push(stored.files.key(self.origin.name(), role).map_err(Failure::KeyFile)?);
            }
        }
        let idle = self
            .keys
            .iter()
            .filter(|key| chosen.signing.iter().all(|signing| signing.dnskey().data() != key.data));
        for stored in idle.filter(|key| key.timing.is_none_or(|timing| timing.is_published(now))) {
            let is_of_plan = plan.algorithms().any(|algorithm| stored.is_like(algorithm));
            let fate = if is_of_plan {
                "is published, and signs nothing"
            } else {
                "is of no algorithm of the plan, and is left out"
            };
            chosen.warnings.push(format!("{} {fate}", stored.files.name));
            chosen.published.extend(is_of_plan.then(|| stored.data.clone()));
            chosen.files.extend(stored.files.hosted_file().filter(|_| is_of_plan));
        }
        chosen.files.extend(chosen.signing.iter().filter_map(|key| key.file.clone()));
        Ok(chosen)
    }
}
