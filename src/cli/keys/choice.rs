//! Which keys of a folder are published, and what each of them signs.
//!
//! Without a plan the result is that of `dnssec-signzone -S`. A plan narrows it to its own
//! algorithms and roles, so that the zone is the one that a forecast of that plan describes. Keys
//! from `zone keygen` were made for a plan, and keep its roles for the same reason.

use dnsgauge_algorithms::{Algorithm, Plan};
use dnsgauge_signing::{ApexKeys, Key, KeyUse, KnownKey};
use dnsgauge_wire::{RrSet, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Dnskey, Role, keys_of};

use super::folder::{KeyFolder, Stored};
use crate::error::Error;

/// The keys that sign, the records that publish them and others, and any warnings.
#[derive(Default)]
pub struct Chosen {
    pub signing: Vec<Key>,
    /// None unless the keys were chosen from a folder for a zone.
    pub apex: Option<ApexKeys>,
    /// The file of each published key that is out of band.
    pub files: Vec<Vec<u8>>,
    pub warnings: Vec<String>,
}

/// A key of the folder at one time.
struct Candidate<'a> {
    stored: &'a Stored,
    /// The RDATA of its DNSKEY, with the REVOKE flag if that is due.
    data: Vec<u8>,
    algorithm: Option<Algorithm>,
    is_ksk: bool,
    usage: KeyUse,
}

/// The role of each key that signs, by its index among the candidates.
type Roles = Vec<(usize, Role)>;

impl KeyFolder {
    /// The keys of a plan that sign `now`; without a plan, all that do.
    pub fn choose(&self, plan: Option<&Plan>, now: u32) -> Result<Chosen, Error> {
        self.choose_with(None, plan, now)
    }

    /// The same, with the records to publish in a zone that is not stripped yet.
    pub fn choose_for(&self, zone: &Zone, plan: Option<&Plan>, now: u32) -> Result<Chosen, Error> {
        self.choose_with(Some(zone), plan, now)
    }

    fn choose_with(
        &self,
        zone: Option<&Zone>,
        plan: Option<&Plan>,
        now: u32,
    ) -> Result<Chosen, Error> {
        let in_zone = zone.and_then(|zone| zone.apex().get(Type::DNSKEY));
        let mut keys = Vec::from_iter(self.keys.iter().map(|it| Candidate::new(it, in_zone, now)));
        drop_revoked_originals(&mut keys);
        let mut chosen = Chosen::default();
        let mut assign = |keys: &[Candidate<'_>]| match plan {
            Some(plan) => self.roles_in_plan(keys, plan, &mut chosen.warnings),
            None => self.roles_by_flags(keys),
        };
        // BIND would refuse a folder that needs its undated keys, which ldns and PowerDNS write.
        let mut roles = assign(&keys).or_else(|_| {
            for key in keys.iter_mut().filter(|key| key.stored.timing.is_undated()) {
                (key.usage.is_published, key.usage.signs) = (true, true);
            }
            assign(&keys)
        })?;

        for (index, key) in keys.iter_mut().enumerate() {
            let is_of_plan = plan.is_none_or(|plan| plan.algorithms().any(|it| key.is_like(it)));
            let may_sign_keys = is_of_plan && (key.is_ksk || plan.is_none());
            if may_sign_keys && key.usage.signs && key.dnskey().is_revoked() {
                roles.push((index, if key.is_ksk { Role::Ksk } else { Role::Zsk }));
            }
            let signs = roles.iter().any(|role| role.0 == index);
            let remark = key.remark(is_of_plan, signs);
            chosen.warnings.extend(remark.map(|it| format!("{} {it}", key.stored.files.name)));
            if !is_of_plan {
                key.usage = KeyUse { is_synced: Some(false), ..KeyUse::default() };
            } else if key.usage.is_published && key.dnskey().claims_reference() {
                chosen.files.extend(key.stored.files.hosted_file());
            }
        }
        for (index, role) in roles {
            let Candidate { stored, data, .. } = &keys[index];
            let mut key = stored.files.key(data, role)?;
            key.also_signs_keys = plan.is_none() && !stored.files.is_zsk_of_a_plan();
            chosen.signing.push(key);
        }
        let misnamed = self.misnamed.iter();
        chosen
            .warnings
            .extend(misnamed.map(|it| format!("{it} is not named as a key is, and is left out")));
        let numbers = Vec::from_iter(chosen.signing.iter().map(|key| key.dnskey().number()));
        let known = Vec::from_iter(keys.iter().map(Candidate::known));
        chosen.apex = zone.map(|zone| ApexKeys::new(zone, &known, &numbers));
        Ok(chosen)
    }

    /// KSKs sign the keys and ZSKs the rest. An algorithm that has only one kind signs everything
    /// with it, as under `dnssec-signzone -z`, unless its other kind is just out of date.
    fn roles_by_flags(&self, keys: &[Candidate<'_>]) -> Result<Roles, Error> {
        let mut roles = Roles::new();
        for (index, key) in keys.iter().enumerate().filter(|(_, key)| key.is_active()) {
            let of_other_kind = Vec::from_iter(keys.iter().filter(|other| {
                other.is_ksk != key.is_ksk && key.algorithm.iter().any(|it| other.is_like(it))
            }));
            let is_declared_csk = key.is_ksk && key.stored.timing.is_zsk == Some(true);
            // The parent's DS may still name a KSK that is gone, and no DS names a ZSK.
            let is_missed = |other: &&Candidate<'_>| {
                other.is_ksk || other.usage.is_published || other.stored.timing.is_undated()
            };
            let own_role = if key.is_ksk { Role::Ksk } else { Role::Zsk };
            if of_other_kind.iter().any(|other| other.is_usable()) || !key.is_usable() {
                roles.push((index, own_role));
            } else if is_declared_csk || !of_other_kind.iter().any(is_missed) {
                roles.push((index, Role::Csk));
            } else if let Some(algorithm) = &key.algorithm {
                return Err(
                    self.lacks_role(if key.is_ksk { Role::Zsk } else { Role::Ksk }, algorithm)
                );
            }
        }
        if keys.iter().any(Candidate::is_usable) { Ok(roles) } else { Err(self.lacks("key")) }
    }

    fn roles_in_plan(
        &self,
        keys: &[Candidate<'_>],
        plan: &Plan,
        warnings: &mut Vec<String>,
    ) -> Result<Roles, Error> {
        let (mut roles, mut other_sizes) = (Roles::new(), Vec::new());
        for (role, algorithm) in keys_of(plan) {
            let of_kind = |is_ksk: bool| {
                let fits = |key: &Candidate<'_>| key.is_ksk == is_ksk && key.is_like(algorithm);
                let found = keys.iter().enumerate().filter(|(_, key)| fits(key) && key.is_active());
                Some(Vec::from_iter(found)).filter(|found| found.iter().any(|it| it.1.is_usable()))
            };
            let mut found = match role {
                Role::Csk => of_kind(true)
                    .or_else(|| of_kind(false))
                    .ok_or_else(|| self.lacks(&format!("key of {}", algorithm.name)))?,
                _ => of_kind(role == Role::Ksk).ok_or_else(|| self.lacks_role(role, algorithm))?,
            };
            let has_size =
                |key: &Candidate<'_>| key.algorithm.iter().any(|it| it.name == algorithm.name);
            if found.iter().any(|(_, key)| has_size(key) && key.is_usable()) {
                found.retain(|(_, key)| has_size(key));
            } else {
                other_sizes.push(format!(
                    "no {} has the size of {}, so one of another size signs",
                    role.name(),
                    algorithm.name
                ));
            }
            roles.extend(found.into_iter().map(|(index, _)| (index, role)));
        }
        warnings.extend(other_sizes);
        Ok(roles)
    }

    fn lacks_role(&self, role: Role, algorithm: &Algorithm) -> Error {
        let (role, name) = (role.name(), &algorithm.name);
        self.lacks(&format!(
            "{role} of {name} (for one key that signs everything, the plan is csk={name})"
        ))
    }

    fn lacks(&self, what: &str) -> Error {
        let origin = &self.origin;
        let fault = format!(
            "it holds no active {what} of {origin}; make it with `dnsgauge zone keygen {origin} \
             --plan PLAN --key-dir` and this folder, or date one with `dnssec-settime -P now -A now`"
        );
        Error::about(&self.path, fault)
    }
}

impl<'a> Candidate<'a> {
    fn new(stored: &'a Stored, in_zone: Option<&RrSet>, now: u32) -> Self {
        let (dnskey, timing) = (as_dnskey(&stored.record.data), &stored.timing);
        let mut usage = timing.at(now, dnskey.is_entry_point());
        let revoked = dnskey.revoked();
        let written = in_zone.into_iter().flat_map(RrSet::records).filter_map(Dnskey::new);
        let written = Vec::from_iter(written.filter(|other| other.revoked() == revoked));
        if !written.is_empty() {
            // A key that the zone has stays in it until it is deleted, and is never unrevoked.
            usage.is_published = !usage.is_deleted;
            usage.signs |= timing.is_old_format;
            usage.is_revoked |= written.iter().any(|other| other.is_revoked());
            usage.is_synced = usage.is_synced.filter(|&is_synced| !(is_synced && usage.is_deleted));
        }
        Self {
            stored,
            data: if usage.is_revoked { revoked } else { dnskey.data().to_vec() },
            algorithm: dnskey.algorithm(),
            is_ksk: timing.is_ksk.unwrap_or(dnskey.is_entry_point()),
            usage,
        }
    }

    fn dnskey(&self) -> Dnskey<'_> {
        as_dnskey(&self.data)
    }

    fn known(&self) -> KnownKey<'_> {
        KnownKey { dnskey: self.dnskey(), ttl: self.stored.record.ttl, usage: self.usage }
    }

    /// Whether it has this algorithm, whatever its size.
    fn is_like(&self, wanted: &Algorithm) -> bool {
        self.algorithm.as_ref().is_some_and(|own| own.is_like(wanted))
    }

    /// Whether it signs more than its own revocation.
    fn is_active(&self) -> bool {
        self.usage.signs && !self.dnskey().is_revoked()
    }

    /// Whether validators can rely on its signatures.
    fn is_usable(&self) -> bool {
        self.is_active() && self.usage.is_published
    }

    /// A warning about the key, if its use may surprise an operator.
    fn remark(&self, is_of_plan: bool, signs: bool) -> Option<&'static str> {
        let KeyUse { is_published, is_synced, .. } = self.usage;
        Some(match (is_published, signs) {
            (true, _) if !is_of_plan => "is of no algorithm of the plan, and is left out",
            _ if !is_of_plan => return None,
            (true, false) => "is published, and signs nothing",
            (false, true) => "signs before it is published; check its Publish date",
            (false, _) if is_synced == Some(true) => {
                "has a CDS, though it is not published; check its SyncPublish and SyncDelete dates"
            }
            (false, _) if self.stored.timing.is_undated() => {
                "has no dates, and is left out; to use it, run `dnssec-settime -f -P now -A now` on it"
            }
            _ => return None,
        })
    }
}

/// `dnssec-revoke` writes new files for a key and leaves the old ones, which then no longer count.
fn drop_revoked_originals(keys: &mut Vec<Candidate<'_>>) {
    keys.sort_by_key(|key| !as_dnskey(&key.stored.record.data).is_revoked());
    let mut seen = std::collections::HashSet::new();
    keys.retain(|key| seen.insert(key.dnskey().revoked()));
}

fn as_dnskey(data: &[u8]) -> Dnskey<'_> {
    Dnskey::new(data).expect("a key file is read only with a whole DNSKEY")
}
