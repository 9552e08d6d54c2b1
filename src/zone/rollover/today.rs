//! Where a rollover starts: the keys and the TTLs of the zone file.

use dnsgauge_algorithms::{Algorithm, KeyScheme, Plan};
use dnsgauge_wire::{NameBuf, RrSet};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Dnskey, Role, Stripped};
use dnsgauge_zone::rollover::{Change, RolledKey, largest_ttl};
use dnsgauge_zone::sizes::plan_of_keys;

use super::problems::{RolloverError, RolloverWarning};
use super::settings::RolloverSettings;
use crate::zone::ZoneFacts;
use crate::zone::stripped::StrippedZone;

/// A zone before its rollover.
pub(super) struct Today {
    pub origin: NameBuf,
    pub facts: ZoneFacts,
    pub zone: StrippedZone,
    /// The plan that it is signed with.
    pub plan: Plan,
    /// Whether the file's own keys and signatures show that plan.
    pub is_signed_here: bool,
    pub largest_ttl: u32,
    /// The RRset or the field that has the largest TTL.
    pub largest_ttl_of: String,
    pub dnskey_ttl: u32,
    pub warnings: Vec<RolloverWarning>,
}

impl Today {
    /// A `stated` plan takes the place of the zone's own keys.
    pub fn new(
        zone: Zone,
        stated: Option<Plan>,
        settings: &RolloverSettings,
    ) -> Result<Self, RolloverError> {
        let (origin, facts) = (zone.origin().to_buf(), ZoneFacts::of(&zone));
        let (largest_ttl, rrset) = largest_ttl(&zone);
        let zone = StrippedZone::new((&zone).into());
        let (stripped, stated) = (&zone.stripped, stated.filter(|plan| *plan != Plan::Current));
        let is_signed_here = stripped.was_signed && stated.is_none();

        let own = match stripped.was_signed {
            true => plan_of_signers(stripped),
            false => plan_of_keys(stripped.keys.iter().flat_map(RrSet::records)),
        };
        let own = own.filter(|_| !is_signed_here || zone.current.is_some());
        let mut warnings = Vec::new();
        if stated.is_none() && own == Some(Plan::Unsigned) {
            warnings.push(RolloverWarning::TakenAsUnsigned);
        }
        let plan = stated.or(own).ok_or(RolloverError::UnknownKeys)?;
        if let idle @ 1.. = stripped.roles().filter(|it| it.1.is_none() && is_signed_here).count() {
            warnings.push(RolloverWarning::IdleKeys(idle));
        }

        let known = settings.dnskey_ttl_seconds.or(stripped.keys.as_ref().map(|keys| keys.ttl));
        let dnskey_ttl = match known {
            Some(ttl) => ttl,
            // No cache holds keys of an unsigned zone.
            None if plan == Plan::Unsigned => zone.zone.soa().ttl,
            None => {
                let assumed = largest_ttl.max(RolloverSettings::LEAST_ASSUMED_DNSKEY_TTL);
                warnings.push(RolloverWarning::DnskeyTtlAssumed(assumed));
                assumed
            }
        };
        let largest_ttl_of = rrset.map_or_else(
            || "the SOA's MINIMUM field, for negative answers".into(),
            |(name, rtype)| format!("{name} {rtype}"),
        );
        Ok(Self {
            origin,
            facts,
            zone,
            plan,
            is_signed_here,
            largest_ttl,
            largest_ttl_of,
            dnskey_ttl,
            warnings,
        })
    }

    /// The file's keys that have the role and the algorithm of one of today's.
    pub fn records_of(&self, key: &RolledKey) -> Vec<Dnskey<'_>> {
        let published = self.zone.stripped.keys.iter().flat_map(RrSet::records);
        let found = published.filter_map(Dnskey::new).filter(|it| {
            key.change != Change::Added
                && it.algorithm().is_some_and(|algorithm| algorithm.is_like(&key.algorithm))
                && (key.role == Role::Csk || it.is_entry_point() == key.signs_keys())
        });
        found.collect()
    }
}

/// The plan of a signed zone. A key counts only for what it really signs, so that no step is left
/// out because of a key that is merely published.
fn plan_of_signers(stripped: &Stripped) -> Option<Plan> {
    let signers = Vec::from_iter(stripped.roles().filter_map(|(key, role)| Some((key, role?))));
    let signs = |algorithm: &Algorithm, keys: bool| {
        let mut of_role = signers.iter().filter(|it| it.1.signs(keys));
        of_role.any(|it| it.0.algorithm().is_some_and(|own| own.is_like(algorithm)))
    };
    let is_whole = |it: &KeyScheme| signs(it.ksk(), true) && signs(it.zsk(), false);
    let plan = plan_of_keys(signers.iter().map(|it| it.0.data()))?;
    match plan.schemes() {
        [] => None,
        schemes if schemes.iter().all(is_whole) => Some(plan),
        [KeyScheme::Combined(one), KeyScheme::Combined(other)] => {
            let splits = [(one, other), (other, one)]
                .map(|(ksk, zsk)| KeyScheme::Split { ksk: ksk.clone(), zsk: zsk.clone() });
            let split = splits.into_iter().find(|it| is_whole(it) && !signs(it.ksk(), false))?;
            Some(Plan::Signed(vec![split]))
        }
        _ => None,
    }
}
