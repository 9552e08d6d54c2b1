//! A zone without its DNSSEC records, which is where every plan starts.

use dnsgauge_algorithms::{KeyScheme, Plan};
use dnsgauge_forecast::Fetches;
use dnsgauge_wire::RrSet;
use dnsgauge_zone::PackedZone;
use dnsgauge_zone::dnssec::{Denial, Stripped};
use dnsgauge_zone::sizes::plan_of_keys;

use super::plans::ZonePlans;
use super::result::ZoneKeyFetches;
use super::settings::ZoneSettings;
use crate::warning::ZoneWarning;

/// A zone without its DNSSEC records, and what those records showed.
pub(super) struct StrippedZone {
    pub zone: PackedZone,
    pub stripped: Stripped,
    /// The plan of the keys that sign today, unless one has an unknown algorithm.
    pub current: Option<Plan>,
    /// The keys that sign the zone's data today. They decide what signing it costs.
    pub signing_today: Plan,
}

impl StrippedZone {
    pub fn new(mut zone: PackedZone) -> Self {
        let stripped = zone.strip();
        let current = plan_of_keys(stripped.roles().map(|key| key.0.data()));
        let signers = stripped.roles().filter(|key| key.1.is_some_and(|role| role.signs(false)));
        let signers =
            signers.filter_map(|key| Some(KeyScheme::Single(key.0.algorithm()?.into()))).collect();
        let signing_today = match current {
            None | Some(Plan::Unsigned) => Plan::Unsigned,
            Some(_) => Plan::Signed(signers),
        };
        Self { zone, stripped, current, signing_today }
    }

    fn published_keys(&self) -> impl Iterator<Item = &[u8]> {
        self.stripped.keys.iter().flat_map(RrSet::records)
    }

    pub fn rollover_from(&self, plans: &ZonePlans) -> Plan {
        let own = match self.signing_today {
            // A zone with keys and no signatures is a signer's input, to be signed with those keys.
            Plan::Unsigned => {
                plan_of_keys(self.published_keys()).filter(|it| *it != Plan::Unsigned)
            }
            _ => Some(Plan::Current),
        };
        plans.stated_from.clone().or(own).unwrap_or_else(|| plans.commonest.clone())
    }

    /// How long the signatures over the SOA are valid, which is taken to hold for all of them.
    pub fn signature_validity_seconds(&self) -> Option<u32> {
        let [over_soa, _] = &self.stripped.signatures;
        let validity = |rrsig: &[u8]| {
            // The expiration and the inception (RFC 4034 §3.1), in serial number arithmetic.
            let time = |at: usize| Some(u32::from_be_bytes(*rrsig.get(at..)?.first_chunk()?));
            Some(time(8)?.wrapping_sub(time(12)?)).filter(|it| (1..1 << 31).contains(it))
        };
        over_soa.iter().flat_map(RrSet::records).filter_map(validity).max()
    }

    /// The plan, with `current` replaced by the keys that sign the zone's data.
    pub fn signing_plan<'a>(&'a self, plan: &'a Plan) -> &'a Plan {
        if *plan == Plan::Current { &self.signing_today } else { plan }
    }

    /// The plan, with `current` replaced by all keys that sign.
    pub fn key_plan<'a>(&'a self, plan: &'a Plan) -> &'a Plan {
        self.current.as_ref().filter(|_| *plan == Plan::Current).unwrap_or(plan)
    }

    /// The denial of existence under a plan. An unsigned zone has none.
    pub fn denial<'a>(&'a self, plan: &Plan, settings: &'a ZoneSettings) -> Option<&'a Denial> {
        let denial = if *plan == Plan::Current { &self.stripped.denial } else { &settings.denial };
        (*self.signing_plan(plan) != Plan::Unsigned).then_some(denial)
    }

    pub fn key_fetches(&self, plan: &Plan, settings: &ZoneSettings) -> Option<ZoneKeyFetches> {
        let plan = self.key_plan(plan);
        let key_ttl = self.stripped.keys.as_ref().map_or(self.zone.soa().ttl, |keys| keys.ttl);
        let kept_seconds = settings.key_kept_seconds.max(key_ttl);
        let all_fetch_within =
            |seconds: u32| Fetches::new(plan, settings.resolvers.into(), seconds.max(1).into());
        plan.has_keys_out_of_band().then(|| ZoneKeyFetches {
            mean: all_fetch_within(kept_seconds),
            after_rollover: all_fetch_within(key_ttl),
            assumed_resolvers: settings.resolvers,
            assumed_kept_seconds: kept_seconds,
        })
    }

    /// The seconds that signing takes, which an unsigned zone does not have.
    #[cfg(feature = "measure")]
    pub fn measure(
        &self,
        plan: &Plan,
        settings: &ZoneSettings,
        monitor: &crate::Monitor,
    ) -> Result<Result<Option<f64>, ZoneWarning>, crate::Error> {
        let Some(denial) = self.denial(plan, settings) else { return Ok(Ok(None)) };
        if plan.ladders().is_some() {
            let reason = "nothing is signed with ladders, which follow drafts".into();
            return Ok(Err(ZoneWarning::NotMeasured { plan: plan.to_string(), reason }));
        }
        let keys = self.signing_plan(plan);
        let seconds =
            super::measure::signing_seconds(&self.zone, &self.stripped, keys, denial, monitor)?;
        Ok(seconds.map(Some).map_err(|refusal| ZoneWarning::NotMeasured {
            plan: plan.to_string(),
            reason: refusal.to_string(),
        }))
    }

    /// What the zone loses when a plan replaces its keys.
    pub fn about_new_keys(&self, denial: &Denial) -> impl Iterator<Item = ZoneWarning> {
        let drops_nsec3 = self.stripped.denial != *denial && *denial == Denial::Nsec;
        let count = self.published_keys().count();
        let extra_keys = (count > 2).then_some(ZoneWarning::ExtraKeys { count });
        drops_nsec3.then_some(ZoneWarning::Nsec3Dropped).into_iter().chain(extra_keys)
    }
}
