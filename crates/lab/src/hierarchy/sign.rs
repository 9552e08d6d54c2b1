//! Signing a hierarchy into files.
//!
//! Zones share their keys, since RSA keys are slow to make. Out-of-band keys are not shared,
//! because that would spare the resolver some fetches.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use dnsgauge_algorithms::{KeyScheme, Plan};
use dnsgauge_signing::{Key, KeyFiles, SignError, Signer};
use dnsgauge_sk::{BootstrapKey, Keyring, Suite};
use dnsgauge_wire::{Name, NameBuf, Record, Type, Validity};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::digest_type::SHA256;
use dnsgauge_zone::dnssec::{Dnskey, Role, strip};
use dnsgauge_zone::out_of_band::{Hosting, key_file_name};

use super::pad::{check_paddable, p256, pad};
use super::zones::{Hierarchy, TTL, UnsignedZone};
use crate::error::Doing;
use crate::names::KEY_FOLDER;
use crate::{LabError, Setup};

const VALIDITY: u32 = 30 * 86_400;

/// A zone that had more keys than a KSK and a ZSK publishes up to this many more.
const MAX_SPARE_KEYS: usize = 4;

/// The keys of a plan, for zones with any number of keys.
struct Keys {
    usual: Vec<Key>,
    combined: Vec<Key>,
    spare: Vec<Vec<u8>>,
}

impl Keys {
    fn new(plan: &Plan, counts: &[usize], hosting: &Hosting) -> Result<Self, LabError> {
        let mut keys = Self {
            usual: Key::generate_all(plan, &[], hosting)?,
            combined: Vec::new(),
            spare: Vec::new(),
        };
        let signers = keys.usual.iter().filter(|key| key.role.signs(true));
        let signatures = signers.map(|key| key.algorithm.signature_bytes as usize);
        let bytes: usize =
            keys.usual.iter().map(|key| key.dnskey().data().len()).chain(signatures).sum();
        if bytes > u16::MAX.into() {
            return Err(LabError::KeysTooLarge(plan.to_string()));
        }
        if let [KeyScheme::Single(algorithm)] = plan.schemes() {
            if counts.contains(&1) {
                keys.combined.push(Key::generate(Role::Csk, algorithm, hosting)?);
            }
            for _ in 2..counts.iter().max().map_or(0, |&most| most.min(2 + MAX_SPARE_KEYS)) {
                keys.spare
                    .push(Key::generate(Role::Zsk, algorithm, hosting)?.dnskey().data().into());
            }
        }
        Ok(keys)
    }

    /// The keys that sign a zone, and those that it only publishes.
    fn of(&self, draft: &UnsignedZone) -> (&[Key], &[Vec<u8>]) {
        match draft.keys.unwrap_or(2) {
            _ if draft.denial.is_none() => (&[], &[]),
            1 if !self.combined.is_empty() => (&self.combined, &[]),
            count => (&self.usual, &self.spare[..count.saturating_sub(2).min(self.spare.len())]),
        }
    }

    fn ds(&self, origin: &NameBuf, draft: &UnsignedZone, bootstrap: Option<&[u8]>) -> Vec<Record> {
        let entry_points =
            self.of(draft).0.iter().filter(|key| draft.has_ds && key.role.signs(true));
        let all = entry_points.map(Key::dnskey).chain(bootstrap.and_then(Dnskey::new));
        let all = all.filter_map(|key| key.ds(origin.name(), SHA256));
        all.map(|ds| Record { owner: origin.clone(), rtype: Type::DS, ttl: TTL, data: ds.into() })
            .collect()
    }
}

impl Hierarchy {
    /// The name of a zone's file. A name from a capture may hold anything, so odd ones get a number.
    pub(crate) fn file_name(&self, origin: &NameBuf) -> String {
        let text = origin.to_string().to_lowercase();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
        match text.as_str() {
            "." => "_root.zone".into(),
            _ if text.len() < 200 && text.chars().all(is_plain) && !text.starts_with('-') => {
                text + "zone"
            }
            _ => format!("_{}.zone", self.zones.get_index_of(origin).unwrap_or_default()),
        }
    }

    /// Writes every zone into a folder, and returns the root's DS records and the SK-DNSSEC keys.
    /// For signing on the fly, it writes keys in place of signatures.
    pub(crate) fn sign(
        &mut self,
        plan: &Plan,
        setup: Setup,
        now: u32,
        folder: &Path,
    ) -> Result<(Vec<Record>, Keyring), LabError> {
        let padded_to = setup.is_padded.then_some(plan);
        padded_to.map(check_paddable).transpose()?;
        let plan = &if setup.is_padded { p256()? } else { plan.clone() };
        let suite = if setup.sk_paper_suite { Suite::Paper } else { Suite::Modern };
        let keyring = self.make_sk_keys(plan, suite, folder)?;
        let counts = Vec::from_iter(self.zones.values().filter_map(|draft| draft.keys));
        let make = |plan| Keys::new(plan, &counts, &setup.keys.hosting());
        let all_keys = match plan.has_keys_out_of_band() {
            true => {
                let plans = self
                    .zones
                    .values()
                    .map(|it| it.denial.as_ref().map_or(&Plan::Unsigned, |_| plan));
                plans.map(make).collect::<Result<_, _>>()?
            }
            false => vec![make(plan)?],
        };
        let keeps_p256 = Vec::from_iter((0..self.zones.len()).map(|at| self.keeps_p256(at)));
        let old_plan = p256()?;
        let old_keys = keeps_p256.contains(&true).then(|| make(&old_plan)).transpose()?;
        let keys_of = |at: usize| {
            old_keys.as_ref().filter(|_| keeps_p256[at]).unwrap_or(&all_keys[at % all_keys.len()])
        };
        for file in all_keys.iter().flat_map(|keys| &keys.usual).filter_map(|key| key.file.as_ref())
        {
            let folder = folder.join(KEY_FOLDER);
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(folder.join(key_file_name(file)), file))
                .doing("write its keys")?;
        }
        let origins = Vec::from_iter(self.zones.keys().cloned());
        for at in 0..origins.len() {
            let mut records = std::mem::take(&mut self.zones[at].records);
            records.retain(|it| {
                it.rtype != Type::DS
                    || !plan.schemes().is_empty() && !self.zones.contains_key(&it.owner)
            });
            self.zones[at].records = records;
        }
        for (child, ds) in std::mem::take(&mut self.external_ds) {
            self.add(child.name(), Type::DS, &ds);
        }
        let mut anchor = Vec::new();
        for (at, origin) in origins.iter().enumerate() {
            let bootstrap = keyring.bootstrap(origin.name()).map(BootstrapKey::dnskey);
            let ds = keys_of(at).ds(origin, &self.zones[at], bootstrap.as_deref());
            match Name::parent(origin.name()).and_then(|parent| self.closest(parent)) {
                Some(parent) => self.zones[parent].records.extend(ds),
                None => anchor = ds,
            }
        }
        let validity = Validity {
            inception: now.wrapping_sub(TTL),
            expiration: now.wrapping_add(VALIDITY),
            jitter: 0,
        };
        for (at, origin) in origins.iter().enumerate() {
            let mut records = std::mem::take(&mut self.zones[at].records);
            records.iter_mut().for_each(|record| record.ttl = self.ttl.unwrap_or(record.ttl));
            self.zones[at].has_dname = records.iter().any(|record| record.rtype == Type::DNAME);
            let zone = Zone::new(records, Some(origin.name()));
            let (mut zone, _) = zone.map_err(|error| LabError::Zone(origin.to_string(), error))?;
            let (draft, stripped) = (&self.zones[at], strip(&mut zone));
            let (mut signing, spare) = keys_of(at).of(draft);
            for key in if setup.sign_on_the_fly { std::mem::take(&mut signing) } else { &[] } {
                write_key_files(key, origin.name(), now, folder)?;
            }
            let signer = Signer::new(origin.name(), signing, validity);
            if let Some(denial) = draft.denial.as_ref().filter(|_| !signing.is_empty()) {
                signer.prepare(&mut zone, &stripped, spare, denial)?;
                if let Some(larger) = padded_to.filter(|_| !keeps_p256[at]) {
                    signer.sign(&mut zone, &mut |_| ()).map_err(SignError::Key)?;
                    pad(&mut zone, signing, larger)?;
                }
            }
            let write = || {
                let mut file = BufWriter::new(File::create(folder.join(self.file_name(origin)))?);
                signer.sign_to_text(zone, |_, text| file.write_all(text.as_bytes()))?;
                file.flush()
            };
            write().doing("write its zones")?;
            if keys_of(at).of(draft).0.is_empty() {
                self.zones[at].denial = None;
            }
        }
        Ok((anchor, keyring))
    }
}

/// Writes a key's `.key` and `.private` files, for a server that signs on the fly.
pub fn write_key_files(key: &Key, zone: Name<'_>, now: u32, folder: &Path) -> Result<(), LabError> {
    let KeyFiles { name, public, private } =
        KeyFiles::of(key, zone, now).map_err(SignError::Key)?;
    fs::write(folder.join(format!("{name}.key")), public).doing("write its keys")?;
    fs::write(folder.join(format!("{name}.private")), private).doing("write its keys")
}
